"""A run does what its settings say, or refuses them."""

import json
import os
import random
import shutil
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from running import interrupt, same_weights, write_config
from threadpoolctl import threadpool_info, threadpool_limits

import multiwoz_gym
from multiwoz_agents import load
from multiwoz_agents.cli import main
from multiwoz_agents.runs import Run
from multiwoz_agents.settings import PRESETS, Algorithm, starting_point
from multiwoz_agents.training import resume, train
from multiwoz_agents.training.checks import check_new_runs
from multiwoz_gym import OBSERVATION_NAMES, InputError, evaluate

torch = pytest.importorskip("torch")
pytest.importorskip("sb3_contrib")

from rich.console import Console  # noqa: E402

from multiwoz_agents.training.trainer import Trainer  # noqa: E402


class Leaver:
    """A user who leaves after the system's first turn."""

    def start(self, goal, rng):
        self.turns = 0

    def respond(self, system_acts):
        self.turns += 1
        return [["bye" if self.turns > 1 else "greet", "general", "", ""]]


def trainer_of(settings):
    return Trainer(settings, Console(quiet=True))


@pytest.mark.parametrize("limit", ["domains", "goals"])
def test_play_demonstrations_and_scores_keep_to_the_environments_domains(small, tmp_path, limit):
    goals = tmp_path / "goals.json"
    goals.write_text(json.dumps([{"police": {"info": {}, "reqt": ["phone"]}}]))
    change = {"domains": ("Police",)} if limit == "domains" else {"goals": str(goals)}
    settings = replace(small, steps=256, generated_worlds=0, out=tmp_path / "run", **change)
    trainer = trainer_of(settings)
    assert len(trainer.splits.train.within(["police"])) == len(trainer.splits.train)
    heard = {OBSERVATION_NAMES[bit] for bit in trainer.model.env.reset().any(axis=0).nonzero()[0]}
    said = [name.lower() for name in heard if name.startswith("user")]
    assert said and all("police" in name or "general" in name for name in said)
    run = Run(train(settings))
    options = {"domains": ["police"]} if limit == "domains" else {"goals": goals}
    report = evaluate(load(run.folder), 40, suite="dev", env_id="MultiWOZ-v0", **options)
    assert run.curve()[-1]["turns"] == report.summary["turns"]


@pytest.mark.parametrize(
    ("change", "plays_v1_too"),
    [({}, True), ({"env": "MultiWOZ-v0"}, False), ({"num_envs": 2}, False)],
)
def test_without_an_env_training_plays_v0_and_v1(small, tmp_path, change, plays_v1_too):
    run = Run(train(replace(small, out=tmp_path, steps=256, **change)))
    assert ("v1_served" in run.curve()[-1]) is plays_v1_too


def test_a_user_of_ones_own_is_played_recorded_and_scored(small, tmp_path):
    change = {"user": f"{__name__}:Leaver", "steps": 256, "demo_dialogues": 20}
    run = Run(train(replace(small, out=tmp_path, **change)))
    assert run.scores()["dev"]["turns"] == 1 and run.scores()["dialogues"] == 256


def test_new_policies_start_quietly_except_under_paper():
    def bias(name):
        settings = replace(PRESETS[name], algo="ppo", num_envs=2)
        actor = trainer_of(settings).model.policy.actor
        return actor.layers[-1].bias if settings.network == "mlp" else actor.acts_bias

    assert all((bias(name) == -3.5).all() for name in PRESETS.keys() - {"paper"})
    assert bias("paper").abs().max() < 0.2


def test_an_mlp_gains_a_memory_and_at_first_plays_as_before(small, from_init, tmp_path):
    mlp = train(replace(small, network="mlp", algo="bc", out=tmp_path / "mlp"))
    settings = replace(from_init, init=str(mlp), memory=3, steps=512, skip=False)
    run = Run(train(settings, changed_from=settings))
    start, last = load(run.start_checkpoint), load(run.folder)
    on_v0 = {"env_id": "MultiWOZ-v0", "engine": "compiled"}
    scores = [evaluate(agent, 40, **on_v0).summary for agent in (start, load(mlp))]
    assert scores[0] == scores[1]
    assert last.memory == 3 and last.tensors["layers.0.weight"][:, :361].any()
    assert run.settings().skip and run.settings().network == "mlp"


def test_a_run_among_generated_worlds_saves_a_model_for_cambridge(small, small_run):
    from multiwoz_agents import PPOBC
    from multiwoz_agents.vec_env import MultiWOZVecEnv

    assert trainer_of(small).model.policy.more_worlds
    assert not trainer_of(replace(small, env="MultiWOZ-v1")).model.policy.more_worlds
    model = PPOBC.load(small_run / "model.zip", MultiWOZVecEnv(16))
    assert same_weights(small_run / "model.zip", small_run)
    assert model.learn(256, reset_num_timesteps=False).num_timesteps == small.steps + 256


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--preset paper --steps 100", "steps would have no effect"),
        ("--round-dialogues 5", "counted in steps"),
        ("--init bc --no-skip", "skip would have no effect"),
        ("--init bc --units 9", "has its own"),
        ("--init bc --network mlp", "has its own"),
        ("--actor-layers 9", "without the preset mlp, this trains a slot network"),
        ("--preset mlp --init bc --critic-layers 9", "bc is a slot network"),
        ("--preset short --annoyance-penalty 3", "v1 alone"),
        ("--preset mlp --units 9", "is an MLP"),
        ("--env MultiWOZ-v1 --generated-worlds 2", "default environments"),
        ("--init bc --cloning.epochs 3", "doesn't begin by cloning"),
        ("--init bc --algo ppo", "starts from scratch"),
        ("--algo bc --cloning.epochs 0", "can't be 0"),
        ("--algo bc --learning-rate 1", "never plays"),
        ("--algo ppo --demos confirm", "uses no demonstrations"),
        ("--algo gdpl --act-penalty 7", "its own reward"),
        ("--algo reinforce --ppo-weight 0.1 0.2", "only ppo-bc"),
        ("--demos multiwoz21 --train-split Test", "kept for scores"),
        ("--round-turns 900000", "A rollout has"),
        ("--domains pub", "takes some of"),
        ("--user os:sep", "function or class"),
        ("--out file/run", "Can't write in"),
    ],
)
def test_what_would_be_ignored_or_fail_later_is_refused(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit, match=message):
        main(["train", *options.split()])
    assert os.listdir() == ["file"]


def test_a_preset_or_a_stored_run_may_list_what_it_ignores(small, tmp_path):
    paper, _ = starting_point("paper", None)
    check_new_runs([replace(paper, init="bc")], paper)
    stored = replace(small, init="bc")
    config = tmp_path / "settings.json"
    assert starting_point(None, write_config(stored, config)) == (stored, stored)
    config.write_text('{"preset": "paper", "steps": 100}')
    with pytest.raises(SystemExit, match="counted in dialogues"):
        main(["train", "--config", str(config)])


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("paper", {"steps": 100}, "steps would have no effect"),
        ("paper", {"steps": PRESETS["short"].steps}, "steps would have no effect"),
        ("default", {"init": "bc", "skip": False}, "skip would have no effect"),
        ("default", {"init": "bc", "algo": "ppo"}, "starts from scratch"),
    ],
)
def test_python_refuses_what_the_command_line_does(name, change, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(replace(PRESETS[name], out=tmp_path / "run", **change), changed_from=PRESETS[name])
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("name", PRESETS)
def test_without_a_starting_point_only_contradictions_are_refused(name, tmp_path):
    for algo in get_args(Algorithm):
        check_new_runs([replace(PRESETS[name], algo=algo, steps=100, round_dialogues=7)], None)
    with pytest.raises(InputError, match="starts from scratch"):
        train(replace(PRESETS[name], algo="ppo", init="bc", out=tmp_path))


def test_a_changed_user_is_refused_and_a_moved_one_followed(from_init, tmp_path, monkeypatch):
    shipped = Path(multiwoz_gym.__file__).with_name("domain") / "corpus_user.json"
    user, moved = (shutil.copy(shipped, tmp_path / name) for name in ("user.json", "moved.json"))
    folder = interrupt(replace(from_init, user=str(user)), monkeypatch)
    user.write_text(json.dumps(json.loads(user.read_bytes()) | {"patience": 1}))
    with pytest.raises(InputError, match="differs from the one"):
        resume(folder)
    main(["train", "--resume", str(folder), "--user", str(moved)])
    assert Run(folder).finished and Run(folder).settings().user == str(moved)


def test_a_changed_corpus_is_refused_and_a_moved_one_followed(
    from_init, dialogues, write_corpus, tmp_path, monkeypatch
):
    settings = replace(from_init, demos=str(write_corpus(dialogues)))
    unbroken = train(replace(settings, out=tmp_path / "unbroken"))
    folder = interrupt(settings, monkeypatch)
    moved = write_corpus(dialogues, "moved.json")
    write_corpus(dialogues[1:])
    with pytest.raises(InputError, match="differs from the one"):
        resume(folder)
    with pytest.raises(InputError, match="none to point to"):
        resume(folder, goals=moved)
    main(["train", "--resume", str(folder), "--demos", str(moved)])
    assert same_weights(folder, unbroken)
    assert Run(folder).settings().demos == str(moved)


def process_state():
    return (
        torch.get_default_dtype(),
        torch.get_default_device(),
        torch.is_grad_enabled(),
        torch.is_inference_mode_enabled(),
        torch.is_autocast_enabled("cpu"),
        torch.get_num_threads(),
        torch.backends.mkldnn.matmul.fp32_precision,
        (torch.tensor(1e-30, dtype=torch.float32, device="cpu") * 1e-10).item(),
        torch.get_rng_state().tolist(),
        np.random.get_state()[1].tolist(),
        random.getstate(),
    )


def test_the_callers_torch_settings_change_nothing_and_are_left_alone(small, small_run, tmp_path):
    torch.set_default_dtype(torch.float64)
    torch.set_flush_denormal(True)
    try:
        with torch.inference_mode(), torch.autocast("cpu"), torch.device("meta"):
            before = process_state()
            folder = train(replace(small, out=tmp_path))
            assert process_state() == before
    finally:
        torch.set_default_dtype(torch.float32)
        torch.set_flush_denormal(False)
    assert same_weights(folder, small_run)


def test_numpy_leaves_the_cores_to_torch_during_a_run():
    from multiwoz_agents.training.devices import isolated_torch

    def numpy_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        with isolated_torch("cpu", threads=2):
            assert (numpy_threads(), torch.get_num_threads()) == ({1}, 2)
        assert numpy_threads() == {2}


def test_a_run_is_finished_though_nobody_reads_its_output(from_init, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    config = write_config(replace(from_init, steps=512), tmp_path / "settings.json")
    with (
        suppress(SystemExit, BrokenPipeError),
        open(writer, "w") as pipe,
        redirect_stdout(pipe),
        redirect_stderr(pipe),
    ):
        main(["train", "--config", config])
    assert Run(from_init.out).finished
