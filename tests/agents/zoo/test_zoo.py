import re
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import multiwoz_gym
from multiwoz_agents import load
from multiwoz_agents.cli import main

pytest.importorskip("rl_zoo3")

SMALL = ["--seed", "0", "--eval-episodes", "40", "--n-eval-envs", "20", "--device", "cpu"]


def success(agent):
    return multiwoz_gym.evaluate(agent, 300, engine="compiled").summary["strict_success"]


@pytest.mark.parametrize(
    ("options", "target"),
    [
        # One rollout leaves 12% strict success, and this budget gave 50% to 82% over six seeds.
        ("-n 61440 --eval-freq -1 --env-kwargs engine:'compiled'", 0.35),
        pytest.param("-n 300000", 0.8, marks=pytest.mark.long),
    ],
    ids=["short", "full"],
)
def test_the_stock_command_learns_with_our_hyperparameters(tmp_path, options, target):
    stock = "rl_zoo3.train --algo ppo --env MultiWOZ-v0 --gym-packages multiwoz_gym"
    ours = f"--conf-file multiwoz_agents.zoo.ppo --seed 0 {options}"
    subprocess.run([sys.executable, "-m", *stock.split(), *ours.split()], cwd=tmp_path, check=True)
    agent = load(tmp_path / "logs/ppo/MultiWOZ-v0_1/MultiWOZ-v0.zip")
    summary = multiwoz_gym.evaluate(agent, 300, deterministic=False, engine="compiled").summary
    assert summary["acts_per_turn"] < 30
    assert summary["strict_success"] > target


@pytest.fixture
def hyperparameters(tmp_path, monkeypatch):
    """Small ones. Without imitation, the agent learns from the cloning loss alone."""
    monkeypatch.chdir(tmp_path)
    epochs = 8 if find_spec("imitation") else 0
    return ["--hyperparams", "n_envs:32", "batch_size:128", f"cloning:dict(epochs={epochs})"]


def test_ppo_bc_clones_first_and_is_evaluated_and_watched_with_masks(
    hyperparameters, capsys, monkeypatch
):
    pytest.importorskip("imitation")
    from multiwoz_agents import PPOBC

    masked, predict = [], PPOBC.predict

    def spy(self, *args, **kwargs):
        masked.append(kwargs.get("action_masks") is not None)
        return predict(self, *args, **kwargs)

    monkeypatch.setattr(PPOBC, "predict", spy)
    main(["zoo", "train", "-n", "1024", "--eval-freq", "512", *SMALL, *hyperparameters])
    assert np.load("logs/ppo_bc/MultiWOZ-v0_1/evaluations.npz")["successes"][0].mean() > 0.5
    assert success(load("logs/ppo_bc/MultiWOZ-v0_1/best_model.zip")) > 0.5
    capsys.readouterr()
    main(["zoo", "enjoy", "-f", "logs", "-n", "40"])
    assert re.search(r"goal .*\nuser .*\nsystem ", capsys.readouterr().out, re.DOTALL)
    assert len(masked) > 40
    assert all(masked)


def test_the_zoo_trains_on_v1(hyperparameters):
    main(["zoo", "train", "--env", "MultiWOZ-v1", "-n", "1024", *SMALL, *hyperparameters])
    agent = load("logs/ppo_bc/MultiWOZ-v1_1/MultiWOZ-v1.zip")
    assert multiwoz_gym.evaluate(agent, 20, env_id="MultiWOZ-v1").summary["dialogues"] == 20


def test_optuna_searches_our_hyperparameters(hyperparameters, capsys):
    search = ["--optimize-hyperparameters", "--n-trials", "2", "--n-evaluations", "1"]
    main(["zoo", "train", "-n", "1024", *search, *SMALL, *hyperparameters])
    printed = capsys.readouterr().out
    assert re.search(r"Number of finished trials: +2", printed)
    assert "cloning_weight: " in printed


def test_a_wrapper_keeps_the_act_penalty_and_the_compiled_engine(hyperparameters, monkeypatch):
    from multiwoz_agents.zoo.launcher import BatchedExperimentManager

    made, create_envs = {}, BatchedExperimentManager.create_envs

    def spy(self, n_envs, eval_env=False, no_log=False):
        made[eval_env] = create_envs(self, n_envs, eval_env, no_log)
        return made[eval_env]

    monkeypatch.setattr(BatchedExperimentManager, "create_envs", spy)
    monkeypatch.setattr(BatchedExperimentManager, "learn", lambda *_: None)
    wrapper = "env_wrapper:'gymnasium.wrappers.RecordEpisodeStatistics'"
    main(["zoo", "train", *SMALL, *hyperparameters, wrapper])
    training, scoring = (made[each].envs[0].unwrapped.spec.kwargs for each in (False, True))
    assert (training["engine"], training["act_penalty"]) == ("compiled", 0.95)
    assert (scoring["engine"], scoring.get("act_penalty")) == ("compiled", None)


def test_what_the_zoo_refuses_ends_in_one_line(tmp_path):
    with pytest.raises(SystemExit, match=r"zoo: error: .*not found"):
        main(["zoo", "enjoy", "--folder", str(tmp_path / "absent")])


def test_the_extra_brings_pandas_for_the_zoos_search():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text("utf-8"))
    assert "pandas" in project["project"]["optional-dependencies"]["zoo"]


@pytest.mark.parametrize("written", ["world:bikes.csv", "world:'bikes.csv'"])
def test_ppo_bc_learns_a_world_and_is_watched_from_another_folder(
    written, hyperparameters, bikes, capsys, monkeypatch
):
    monkeypatch.chdir(bikes.parent)
    arguments = "-n", "512", "--eval-freq", "512", "--env-kwargs", written
    main(["zoo", "train", *arguments, *SMALL, *hyperparameters, "cloning:dict(epochs=4)"])
    monkeypatch.chdir(bikes.parent.parent)
    report = multiwoz_gym.evaluate(load("tables/logs/ppo_bc/MultiWOZ-v1_1/best_model.zip"), 100)
    assert report.world == multiwoz_gym.load_world(bikes) and report.summary["served"] > 0.9
    capsys.readouterr()
    main(["zoo", "enjoy", "--env", "MultiWOZ-v1", "-f", "tables/logs", "-n", "20"])
    assert "bikes-inform" in capsys.readouterr().out
