import json
from dataclasses import replace

import numpy as np
import pytest
from running import same_weights, write_config

from multiwoz_agents import load
from multiwoz_agents.cli import main
from multiwoz_agents.runs import Run
from multiwoz_agents.settings import PRESETS, read_settings
from multiwoz_agents.training import resume, train
from multiwoz_gym import InputError, evaluate
from multiwoz_gym.engines.batch import DialogueBatch
from multiwoz_gym.seeds import SUITE_SIZE, SUITE_STARTS, drawn_seed

pytest.importorskip("sb3_contrib")

from multiwoz_agents.learning.ppo_bc import PPOBC
from multiwoz_agents.training import trainer


def test_a_run_holds_its_settings_versions_curve_scores_and_agents(small, small_run):
    run = Run(small_run)
    record = json.loads(run.record_file.read_text())
    assert record["format_version"] == 1
    assert {"python", "torch", "gymnasium", "stable-baselines3"} <= record["versions"].keys()
    assert read_settings(run.settings_file) == replace(small, test_dialogues=20)
    assert [row["steps"] for row in run.curve()] == [0, 512, 1024, 1536, 2048]
    assert same_weights(small_run, run.sb3_zip)
    assert not same_weights(small_run, run.start_checkpoint)
    assert run.scores()["test_v1"] == evaluate(load(small_run), 20).summary
    assert run.scores()["test"] == evaluate(load(small_run), 20, env_id="MultiWOZ-v0").summary
    start = evaluate(
        load(run.start_checkpoint), 40, suite="dev", env_id="MultiWOZ-v0", engine="compiled"
    ).summary
    assert run.curve()[0]["turns"] == start["turns"]


def test_a_run_never_overwrites_another(small, small_run, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="resume the run"):
        train(replace(small, out=small_run))
    monkeypatch.chdir(tmp_path)
    settings = replace(small, algo="ppo", steps=256)
    assert train(settings) != train(settings)


def test_two_processes_never_train_in_one_folder(small_run):
    import filelock

    with filelock.FileLock(small_run / ".lock"), pytest.raises(InputError, match="Another process"):
        resume(small_run)


@pytest.mark.parametrize(
    "change", [{"demos": "no such corpus.zip"}, {"init": "gone.pol.mdl"}, {"device": "abacus"}]
)
def test_a_bad_input_leaves_no_folder(from_init, change):
    with pytest.raises((ValueError, OSError), match=next(iter(change.values()))):
        train(replace(from_init, **change))
    assert not from_init.out.exists()


def test_a_run_that_diverges_keeps_its_last_sound_checkpoint(from_init):
    with pytest.raises(InputError, match="lower learning rate"):
        train(replace(from_init, learning_rate=1e30))
    assert same_weights(from_init.out, "bc")


def test_init_starts_from_exactly_that_network(from_init):
    run = Run(train(replace(from_init, keep_checkpoints=True, tensorboard=True)))
    assert same_weights(run.start_checkpoint, "bc")
    assert same_weights(run.kept_checkpoint(4), run.folder)
    assert list(run.folder.glob("tensorboard/events.*"))


def test_the_paper_preset_counts_dialogues(from_init):
    changes = {"dialogues": 20, "round_dialogues": 5, "dev_dialogues": 20, "test_dialogues": 0}
    folder = train(replace(PRESETS["paper"], init="bc", out=from_init.out, **changes))
    assert [row["dialogues"] for row in Run(folder).curve()] == [0, 5, 10, 15, 20]


def test_cloning_alone_learns_the_script(tmp_path):
    run = Run(train(replace(PRESETS["default"], algo="bc", test_dialogues=0, out=tmp_path)))
    assert run.scores()["steps"] == 0
    assert run.scores()["dev"]["strict_success"] > 0.9


def test_play_improves_on_cloning(tmp_path):
    settings = replace(
        PRESETS["default"], init="bc", algo="ppo-after-bc", steps=240_000, num_envs=128
    )
    curve = Run(train(replace(settings, checkpoints=1, test_dialogues=0, out=tmp_path))).curve()
    assert 1 - curve[-1]["strict_success"] < 0.6 * (1 - curve[0]["strict_success"])


def test_the_seed_fixes_cloning_and_play(small, small_run, tmp_path):
    assert same_weights(train(replace(small, out=tmp_path / "same")), small_run)
    assert not same_weights(train(replace(small, seed=1, out=tmp_path / "other")), small_run)


def test_neighbouring_seeds_share_no_dialogue_and_miss_the_suites():
    environments = np.arange(PRESETS["default"].num_envs, dtype=np.uint64)[:, None]
    positions = np.arange(20, dtype=np.uint64)
    drawn = np.stack(
        [
            drawn_seed(environments + trainer.seed_after_checkpoints(seed, stretch), positions)
            for seed in range(5)
            for stretch in range(1, 11)
        ]
    )
    assert len(np.unique(drawn)) == drawn.size
    assert drawn.min() > max(SUITE_STARTS.values()) + SUITE_SIZE


def test_the_dialogues_that_runs_really_play_are_their_own(small, tmp_path, monkeypatch):
    """Those of scripted demonstrations included."""
    played, step = [], DialogueBatch.step

    def noting_seeds(batch, *arguments):
        played[-1].update(batch.dialogue_seeds.tolist())
        return step(batch, *arguments)

    monkeypatch.setattr(DialogueBatch, "step", noting_seeds)
    for seed in (0, 1):
        played.append(set())
        train(replace(small, seed=seed, out=tmp_path / str(seed)))
    first, second = played
    assert len(first) > 1000
    assert not first & second
    assert min(first | second) > max(SUITE_STARTS.values()) + SUITE_SIZE


@pytest.mark.parametrize("steps", [20_000, pytest.param(1_000_000, marks=pytest.mark.long)])
def test_every_loss_of_a_long_run_is_finite(from_init, monkeypatch, steps):
    losses, descend = [], PPOBC._gradient_step
    monkeypatch.setattr(
        PPOBC,
        "_gradient_step",
        lambda model, loss, *rest: (losses.append(loss.item()), descend(model, loss, *rest)),
    )
    train(replace(from_init, steps=steps, num_envs=64, learning_rate=0.01, anneal=False))
    assert len(losses) >= steps // from_init.batch_size
    assert np.isfinite(losses).all()


def test_the_command_line_wins_over_the_file_and_ends_with_a_table(from_init, tmp_path, capsys):
    config = write_config(from_init, tmp_path / "settings.json")
    main(["train", "--config", config, "--steps", "512", "--cloning.dropout", "0.1"])
    saved = Run(from_init.out).settings()
    assert (saved.steps, saved.cloning.dropout, saved.num_envs) == (512, 0.1, from_init.num_envs)
    assert "strict success" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--gamma", "3"], "gamma must be from 0 to 1"),
        (["--preset", "best"], "no preset 'best'"),
        (["--resume", "nowhere"], "not a run's folder"),
        (["--resume", "nowhere", "--seed", "1"], "no other option"),
    ],
)
def test_a_bad_option_gets_one_message(options, message, capsys):
    with pytest.raises(SystemExit) as stop:
        main(["train", *options])
    assert message in f"{stop.value} {capsys.readouterr().err}"


@pytest.mark.long
def test_the_command_of_the_shipped_agent_meets_its_figures(shared, tmp_path):
    corpus = {"demos": str(shared / "corpus/data.zip"), "train_split": "validation"}
    settings = replace(PRESETS["default"], seed=23, test_dialogues=10_000, out=tmp_path, **corpus)
    scores = Run(train(settings)).scores()
    assert scores["test"]["strict_success"] >= 0.985
    assert scores["test"]["turns"] <= 5.4
    assert scores["test"]["served"] >= 0.99
    assert scores["test_v1"]["served"] >= 0.997
    assert scores["test_v1"]["turns"] <= 5.6
    assert scores["test"]["acts_per_turn"] <= 2.5
    assert scores["test"]["inform_f1"] >= 0.88
    assert scores["human"]["f1"] >= 0.37


@pytest.mark.long
def test_the_noisy_preset_beats_the_script_that_it_clones(tmp_path):
    agent = load(train(replace(PRESETS["noisy"], seed=10, test_dialogues=0, out=tmp_path)))
    for error_rate in (0.15, 0.3):
        ours, script = (
            evaluate(each, 10_000, engine="compiled", error_rate=error_rate).summary
            for each in (agent, load("confirm"))
        )
        assert ours["strict_success"] >= script["strict_success"] + 0.015
        assert ours["acts_per_turn"] <= script["acts_per_turn"]
