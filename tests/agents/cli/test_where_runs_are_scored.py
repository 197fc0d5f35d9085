"""A run is scored where it trained, and every table says where that was."""

import json
import shutil

import pytest

from multiwoz_agents import load
from multiwoz_agents.loading import SHIPPED
from multiwoz_agents.settings import TrainSettings
from multiwoz_gym import InputError, RuleTracker, compare, evaluate

SMALL = ("--dialogues", 20)
NOISY = {"env": "MultiWOZNoisy-v1", "error_rate": 0.25, "user": "agenda", "domains": ["hotel"]}


@pytest.fixture
def run_with(tmp_path):
    """Makes the folder of a run with some settings, around a shipped network."""

    def make(name="run", **settings):
        (folder := tmp_path / name).mkdir()
        (folder / "settings.json").write_text(json.dumps(TrainSettings().to_dict() | settings))
        shutil.copy(SHIPPED["bc"], folder / "last.safetensors")
        return folder

    return make


def played(cli, *arguments):
    conditions = json.loads(cli(*arguments, *SMALL, "--json"))["conditions"]
    return [conditions[name] for name in NOISY]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ["MultiWOZ-v1", 0, None, None]),
        ({"num_envs": 2}, ["MultiWOZ-v0", 0, None, None]),
        ({"dialogues": 1000}, ["MultiWOZ-v0", 0, None, None]),
        ({"error_rate": 0.25}, ["MultiWOZ-v0", 0.25, None, None]),
        ({"user": "agenda"}, ["MultiWOZ-v1", 0, "agenda", None]),
        (NOISY, list(NOISY.values())),
    ],
)
def test_a_run_is_scored_where_it_trained(cli, run_with, settings, expected):
    run = run_with(**settings)
    assert played(cli, "evaluate", run) == expected
    assert played(cli, "evaluate", run / "last.safetensors") == expected
    assert played(cli, "compare", "rules", run) == expected
    assert f"turns in {expected[0]}" in cli("play", run)
    options = dict(zip(("env_id", "error_rate", "user", "domains"), expected, strict=True))
    assert evaluate(load(run), 20).rows == evaluate(load("bc"), 20, **options).rows


def test_given_options_come_before_those_of_the_run(cli, run_with):
    run, v0 = run_with(**NOISY), ["MultiWOZ-v0", 0, None, None]
    assert played(cli, "evaluate", run, "--user", "both") == [NOISY["env"], 0.25, "both", ["hotel"]]
    assert played(cli, "evaluate", run, "--env", "MultiWOZ-v0") == v0
    assert played(cli, "evaluate", run, "--engine", "convlab") == v0
    assert played(cli, "evaluate", run, "--nlu", "shipped") == v0
    assert evaluate(load(run), 2, tracker=RuleTracker()).environment.startswith("MultiWOZ-v0")
    goals = [{"police": {"info": {}, "reqt": ["phone"]}}]
    assert list(evaluate(load(run), goals=goals).summary["domains"]) == ["police"]


def test_runs_of_different_environments_are_not_compared_unasked(cli, run_with):
    clean, noisy = run_with("clean", env="MultiWOZ-v0"), run_with("noisy", error_rate=0.25)
    with pytest.raises(SystemExit, match="different environments"):
        cli("compare", clean, noisy, *SMALL)
    assert played(cli, "compare", clean, noisy, "--env", "MultiWOZ-v1")[:2] == ["MultiWOZ-v1", 0]
    with pytest.raises(InputError, match="same env_id"):
        compare(evaluate(load(noisy), 5), evaluate(load("rules"), 5))


def test_a_runs_own_goals_and_code_are_not_used_unasked(cli, run_with, tmp_path):
    (goals := tmp_path / "goals.json").write_text('[{"police": {"info": {}, "reqt": ["phone"]}}]')
    assert len(evaluate(load(run_with("a", goals=str(goals))), 20).summary["domains"]) > 1
    run = run_with("b", user="multiwoz_gym:AgendaUser")
    with pytest.raises(SystemExit, match="trained with the user multiwoz_gym:AgendaUser"):
        cli("evaluate", run, *SMALL)
    assert played(cli, "evaluate", run, "--user", "multiwoz_gym:AgendaUser")[0] == "MultiWOZ-v0"


def test_a_run_of_the_first_release_is_scored_on_v0(cli, run_with):
    file = run_with() / "settings.json"
    file.write_text('{"dialogues": null, "num_envs": 16, "error_rate": 0.0}')
    assert played(cli, "evaluate", file.parent)[0] == "MultiWOZ-v0"
    file.write_text('{"dialogues": nu')
    with pytest.raises(SystemExit, match=r"settings\.json is damaged"):
        cli("evaluate", file.parent)


def test_tables_name_their_environment_and_fit_80_columns(cli, corpus_file, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    options = {"env_id": "MultiWOZNoisy-v1", "user": "agenda", "domains": ["hotel", "restaurant"]}
    flags = "--env", options["env_id"], "--user", "agenda", "--domains", *options["domains"], *SMALL
    for shown in (
        str(evaluate(load("rules"), 20, **options)),
        cli("evaluate", "rules", "--demos", corpus_file, *flags),
        cli("compare", "serving", "random", *flags),
    ):
        assert "MultiWOZNoisy-v1" in shown
        assert "agenda" in shown
        assert max(map(len, shown.splitlines())) <= 80
