import json
import shutil
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

pytest.importorskip("sb3_contrib")

from running import KINDS_OF_RUN, interrupt, same_weights
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecFrameStack

from multiwoz_agents import PPOBC, DialoguePolicy, ExpertPolicy, load
from multiwoz_agents.demonstrations import load_demonstrations
from multiwoz_agents.runs import Run
from multiwoz_agents.settings import PRESETS, make_settings, starting_point
from multiwoz_agents.training import resume, train
from multiwoz_agents.vec_env import MultiWOZVecEnv
from multiwoz_gym import InputError, World, evaluate, load_world
from multiwoz_gym.worlds.outlines import describe, read_outline


@pytest.fixture
def settings(small, bikes, tmp_path):
    return replace(small, world=bikes, demo_dialogues=100, out=tmp_path / "run")


def edit(table, old, new):
    table.write_text(table.read_text().replace(old, new))


@pytest.mark.parametrize("seed", range(20))
def test_an_outline_has_the_spaces_of_its_world_and_none_of_its_names(seed):
    world = load_world(f"generated:{seed}")
    text = json.dumps(describe(world))
    outline = read_outline(json.loads(text))
    assert (outline.features, outline.system_acts) == (world.features, world.system_acts)
    assert not any(json.dumps(d.cells[d.name_slot.key][0]) in text for d in world.domains.values())


def test_a_run_learns_its_world_and_plays_it_from_any_folder(cli, bikes, tmp_path, monkeypatch):
    monkeypatch.chdir(bikes.parent)
    run, world = Run(tmp_path / "run"), load_world(bikes)
    shown = cli("train", "--world", bikes.name, "--algo", "bc", "--out", run.folder)
    assert world.hash in shown and "strict" not in shown + run.curve_file.read_text()
    assert run.record()["inputs"] == {"world": world.hash}
    monkeypatch.chdir(run.folder)
    alone = shutil.copy(run.last_checkpoint, tmp_path)
    for source in (run.folder, run.sb3_zip, alone):
        report = evaluate(load(source), 100)
        assert report.world == world and report.summary["served"] > 0.95
    bikes.unlink()
    assert evaluate(load(run.folder), 10).world == world
    with pytest.raises(InputError, match=r"bikes\.csv, which can't be found"):
        evaluate(load(alone), 10)


@pytest.mark.parametrize("kind", KINDS_OF_RUN)
def test_a_run_resumes_exactly_though_its_table_is_gone(kind, settings, bikes, monkeypatch):
    settings = replace(settings, **kind)
    whole = train(replace(settings, out=settings.out.with_name("whole")))
    stopped = interrupt(settings, monkeypatch)
    bikes.unlink()
    assert same_weights(resume(stopped), whole)


def test_an_edited_table_is_played_with_a_warning_and_never_resumed(settings, bikes, monkeypatch):
    run = Run(interrupt(replace(settings, network="mlp"), monkeypatch))
    edit(bikes, "red", "pink")
    with pytest.raises(InputError, match="differs from the one that the run began with"):
        resume(run.folder)
    with pytest.warns(UserWarning, match=r"bikes\.csv has been edited"):
        assert evaluate(load(run.folder), 10).world == load_world(bikes)
    edit(bikes, "colour", "shade")
    with pytest.raises(InputError, match=r"before an edit.*never had the act bikes-inform-shade"):
        load(run.folder)
    assert Run(resume(run.folder, world=run.kept_world())).finished


@pytest.mark.parametrize("policy", ["MlpPolicy", DialoguePolicy])
def test_a_stock_model_knows_its_world_and_refuses_one_of_the_same_sizes(policy, bikes, tmp_path):
    env = gym.make("MultiWOZ-v1", world=bikes)
    model = MaskablePPO(policy, env, n_steps=32, batch_size=32, n_epochs=1, seed=0).learn(32)
    model.save(path := tmp_path / "model.zip")
    boats = load_world(shutil.copy(bikes, tmp_path / "boats.csv"))
    assert boats.action_space() == env.action_space
    played = evaluate(model, 20)
    assert played.world == load_world(bikes)
    for agent in (model, MaskablePPO.load(path), load(path)):
        assert evaluate(agent, 20).summary == played.summary
        for other in (boats, "cambridge"):
            with pytest.raises(InputError, match=r"made for the world bikes\.csv"):
                evaluate(agent, 5, world=other)


def test_ppo_bc_clones_the_script_of_its_world_through_a_memory(bikes):
    without_a_file = World(load_world(bikes).domains.values())
    env = VecFrameStack(MultiWOZVecEnv(8, world=without_a_file), 2)
    model = PPOBC("MlpPolicy", env, demos="scripted", n_steps=8, cloning={"epochs": 4}, seed=0)
    assert evaluate(model.learn(64), 100).summary["served"] > 0.9


def test_an_expert_plays_the_world_of_its_environment(bikes):
    env = MultiWOZVecEnv(4, seed=0, world=bikes)
    actions, _ = ExpertPolicy(load("serving"), env).predict(seen := env.reset())
    own, _ = load("serving", bikes).predict(seen, action_masks=env.action_masks())
    assert own.any() and np.array_equal(actions, own)


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_carries_over_to_v1(name, bikes):
    settings = make_settings({"preset": name, "world": bikes})
    assert settings == starting_point(name, None, str(bikes))[0]
    (env,) = settings.training_envs()
    played = MultiWOZVecEnv(1, **env.options()).options
    assert played.env_id == ("MultiWOZNoisy-v1" if PRESETS[name].error_rate else "MultiWOZ-v1")
    assert (played.world, played.user) == (load_world(bikes), "corpus")


@pytest.mark.parametrize(("error_rate", "script"), [(0, "serving"), (0.2, "threshold")])
def test_the_script_suits_the_noise(error_rate, script, bikes):
    options = {"world": bikes, "error_rate": error_rate}
    assert script in load_demonstrations("scripted", dialogues=10, env_options=options).notes[0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"env": "MultiWOZ-v0"}, "knows only Cambridge"),
        ({"user": "agenda"}, "knows only Cambridge"),
        ({"demos": "multiwoz21"}, "is about Cambridge"),
        ({"world": "nowhere.csv"}, "There is no world"),
    ],
)
def test_what_belongs_to_cambridge_is_refused_and_leaves_no_folder(change, cause, settings):
    with pytest.raises(InputError, match=cause):
        train(replace(settings, **change))
    assert not settings.out.exists()
