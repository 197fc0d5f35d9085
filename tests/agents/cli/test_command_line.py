import io
import json
import os
import subprocess
import sys

import numpy as np
import pytest

from multiwoz_agents import extras, load
from multiwoz_agents.cli import COMMANDS
from multiwoz_agents.cli.play import parse_action
from multiwoz_agents.demonstrations import record
from multiwoz_agents.scripted import RulesAgent
from multiwoz_gym import SYSTEM_ACTS, InputError, action_to_acts, evaluate

SMALL = ("--dialogues", 30)


def test_help_and_built_in_agents_need_no_extra():
    """Hides the extras' modules, as if only the base package were installed."""
    blocked = {module for modules in extras.MODULES_OF_EXTRA.values() for module in modules}
    code = f"""
import sys
from importlib.machinery import PathFinder
find_spec = PathFinder.find_spec
hidden = {sorted(blocked | {"numba", "pydantic", "yaml"})}
PathFinder.find_spec = lambda name, *more: None if name in hidden else find_spec(name, *more)
from multiwoz_agents.cli import COMMANDS, main
for arguments in [[], *([command, "--help"] for command in COMMANDS)]:
    try:
        main(arguments)
    except SystemExit as exit:
        assert not exit.code, (arguments, exit.code)
main(["evaluate", "rules", "--dialogues", "2"])
main(["evaluate", "ppo-bc", "--dialogues", "2"])
main(["sweep"])
"""
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ended.stderr.startswith("multiwoz-gym sweep: error: This needs"), ended.stderr
    assert "pip install 'multiwoz-gym[experiments]'" in ended.stderr
    assert all(f"multiwoz-gym {command}" in ended.stdout for command in COMMANDS)
    assert "ppo-bc: the test suite" in ended.stdout


def test_evaluate_prints_the_librarys_summary_as_one_json_object(cli):
    result = json.loads(
        cli("evaluate", "rules", *SMALL, "--seed", 5, "--error-rate", 0.3, "--json")
    )
    summary = evaluate(RulesAgent(), 30, seed=5, error_rate=0.3).summary
    assert {name: result[name] for name in summary} == summary
    assert result["conditions"]["error_rate"] == 0.3
    assert sum(result["failures"].values()) == round(30 * (1 - result["strict_success"])) > 0


def test_what_an_agent_prints_stays_out_of_the_json(cli, tmp_path, monkeypatch):
    (tmp_path / "chatty.py").write_text(
        "from multiwoz_agents.scripted import RulesAgent as Agent\nprint('loading')"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert json.loads(cli("evaluate", "chatty:Agent", *SMALL, "--json"))["dialogues"] == 30


def test_evaluate_scores_against_human_acts(cli, corpus_file):
    arguments = ("evaluate", "rules", *SMALL, "--demos", corpus_file)
    human = json.loads(cli(*arguments, "--json"))["human_acts"]
    assert (human["turns"], human["recall"]) == (10, pytest.approx(1 / 3))
    assert 0.5 < human["act_mix_distance"] < 1
    assert "recall 0.333" in cli(*arguments)


def test_an_agent_that_takes_no_masks_works_in_every_command(
    cli, corpus_file, tmp_path, monkeypatch
):
    (tmp_path / "maskless.py").write_text(
        "from multiwoz_agents.scripted import RulesAgent\n"
        "class Agent(RulesAgent):\n"
        "    def predict(self, observation, state, episode_start, deterministic):\n"
        "        return super().predict(observation)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    for command in (["evaluate", "--demos", corpus_file, *SMALL], ["play", "--seed", 0]):
        expected = cli(*command, "rules").replace("rules", "maskless:Agent")
        assert cli(*command, "maskless:Agent") == expected
    recorded = (record(load(name), 5).actions for name in ("rules", "maskless:Agent"))
    np.testing.assert_array_equal(*recorded)


def test_evaluate_plays_each_given_goal_once(cli, tmp_path):
    goal = {"police": {"info": {}, "reqt": ["phone"]}, "domain_ordering": ["police"]}
    (tmp_path / "goals.json").write_text(json.dumps([goal] * 3))
    result = json.loads(cli("evaluate", "rules", "--goals", tmp_path / "goals.json", "--json"))
    assert (result["dialogues"], list(result["domains"])) == (3, ["police"])


def test_transcripts_take_their_format_from_the_name_and_overwrite_nothing(cli, tmp_path):
    def write(name, *more, agent="random"):
        cli("evaluate", agent, "--dialogues", 8, "--transcripts", tmp_path / name, *more)
        return (tmp_path / name).read_text(encoding="utf-8")

    outcomes = [json.loads(line)["outcome"] for line in write("all.jsonl").splitlines()]
    failures = sum(not (outcome["strict_success"] and outcome["served"]) for outcome in outcomes)
    assert len(outcomes) == 8 and any(outcome["strict_success"] for outcome in outcomes)
    assert write("all.HTML").count("<table") == 8
    assert write("new/failed.txt", "--failures-only").count("\nresult ") == failures
    assert write("few.txt", "--failures-only", agent="rules").count("\nresult ") < 4
    with pytest.raises(SystemExit, match="already exists"):
        write("all.jsonl")


def test_compare_pairs_the_goals(cli):
    itself = json.loads(cli("compare", "rules", "rules", *SMALL, "--json"))
    assert {change["difference"] for change in itself["differences"].values()} == {0}
    table = cli("compare", "inform-everything", "rules", *SMALL)
    assert "*" in next(line for line in table.splitlines() if "acts per turn" in line)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate rulez", "Did you mean rules"),
        ("evaluate rules --dialogues 0", "whole number from 1"),
        ("evaluate rules --env MultiWOZ-v2", "no environment"),
        ("evaluate rules --both-sides", "set `nlu`"),
        ("evaluate rules --failures-only", "add --transcripts"),
        ("evaluate rules --nlu default --engine compiled", "convlab engine only"),
        ("evaluate rules --demos absent.zip", "does not exist"),
        ("evaluate rules --split validation", "add --demos"),
        ("evaluate rules --suite dev --seed 1", "give only one"),
        ("evaluate rules --user math:pi", "function or class"),
        ("compare rules rules --domains pub", "takes some of"),
        ("export minari a/b-v0 --demos x --error-rate 0.1", "only applies with --agent"),
        ("export minari a/b-v0 --agent rules --split test", "only applies with --demos"),
        ("export minari a/b-v0", "either --agent or --demos"),
        ("play rules --dialogues 0", "must be positive"),
        ("export imitation out --agent rules --demos x", "either --agent or --demos"),
    ],
)
def test_bad_input_ends_in_one_clear_line(cli, arguments, message):
    with pytest.raises(
        SystemExit, match=f"multiwoz-gym {arguments.split()[0]}: error: .*{message}"
    ):
        cli(*arguments.split())


@pytest.mark.parametrize("command", ["evaluate rules", "compare rules rules", "play rules"])
def test_every_command_checks_the_environments_options_as_train_does(cli, capsys, command):
    with pytest.raises(SystemExit) as stop:
        cli(*command.split(), "--error-rate", 15)
    # A newer tyro prints the message itself, and an older one leaves it to us.
    assert "from 0 to 1" in f"{capsys.readouterr().err}{stop.value}"


def test_a_bug_keeps_its_traceback(cli, monkeypatch):
    monkeypatch.setattr(RulesAgent, "predict", lambda *_, **__: int("a bug"))
    with pytest.raises(ValueError, match="a bug"):
        cli("evaluate", "rules", *SMALL)


def test_a_place_that_cannot_be_written_is_refused_before_the_work(cli, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr("multiwoz_gym.evaluate", None)
    with pytest.raises(SystemExit, match="Can't write in"):
        cli("evaluate", "rules", "--transcripts", tmp_path / "file/inside/all.txt")


def test_a_closed_pipe_ends_a_command_quietly_and_loses_no_file(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = ["evaluate", "rules", "--dialogues", "2", "--transcripts", "all.txt"]
    ended = subprocess.run(
        [sys.executable, "-m", "multiwoz_agents.cli", *command],
        stdout=writer,
        stderr=subprocess.PIPE,
        cwd=tmp_path,
    )
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (141, b"Wrote 2 transcripts to all.txt.\n")
    assert (tmp_path / "all.txt").exists()


def test_evaluate_and_compare_take_a_user_of_ones_own(cli, tmp_path, monkeypatch):
    (tmp_path / "leaving.py").write_text(
        "import multiwoz_gym\n"
        "class User(multiwoz_gym.AgendaUser):\n"
        "    def respond(self, system_acts):\n"
        "        return [['bye', 'general', '', '']]\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    options = ("--dialogues", 5, "--user", "leaving:User", "--json")
    result = json.loads(cli("evaluate", "rules", *options))
    assert (result["turns"], result["conditions"]["user"]) == (1, "leaving:User")
    assert json.loads(cli("compare", "rules", "random", *options))["b"]["turns"] == 1


def test_goals_that_nobody_can_win_are_counted_beside_the_score(cli, tmp_path):
    goal = {"hotel": {"info": {"area": "east"}, "reqt": ["phone"]}}
    lost = {"hotel": {"info": {"area": "east"}, "fail_info": {"area": "north"}, "reqt": ["phone"]}}
    (tmp_path / "goals.json").write_text(json.dumps([goal, goal, lost]))
    for command in (["evaluate", "rules"], ["compare", "rules", "rules"]):
        arguments = (*command, "--goals", tmp_path / "goals.json")
        result = json.loads(cli(*arguments, "--json"))
        assert result.get("a", result)["left_out"]["goals"] == 1
        assert "left out" in cli(*arguments).lower()


def test_every_act_can_be_typed():
    assert len({act.short_name for act in SYSTEM_ACTS}) == 208
    legal = np.ones(208, bool)
    action = parse_action("Hotel-Inform-price_range-2, hotel-book", legal)
    assert list(map(str, action_to_acts(action))) == [
        "hotel-book-none-none",
        "hotel-inform-price range-2",
    ]
    with pytest.raises(InputError, match="Did you mean hotel-book"):
        parse_action("hotel-bok", legal)
    with pytest.raises(InputError, match="not allowed now"):
        parse_action("hotel-book", ~legal)


def test_play_shows_a_served_dialogue_of_v1(cli):
    assert "served after" in cli("play", "serving", "--seed", 0, "--env", "MultiWOZ-v1")


def test_a_person_can_play_a_dialogue_to_success(cli, monkeypatch):
    answer = "police-inform-address police-inform-phone police-inform-postcode\n"
    monkeypatch.setattr("sys.stdin", io.StringIO("? police\nnonsense\n" + answer * 5))
    output = cli("play", "--seed", 0, "--domains", "police")
    assert "police-inform-name" in output
    assert "There is no act 'nonsense'" in output
    assert "success after" in output


@pytest.mark.parametrize("typed", ["", "\nquit\n"])
def test_leaving_early_keeps_the_goal_hidden(cli, monkeypatch, typed):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    output = cli("play", "--seed", 1, "--words")
    assert "\nuser " in output
    assert "\ngoal " not in output


def test_watching_an_agent_shows_each_dialogue(cli):
    output = cli("play", "rules", "--dialogues", 3, "--seed", 0)
    goals = [line for line in output.splitlines() if line.startswith("goal")]
    assert len(set(goals)) == 3
    assert output == cli("play", "rules", "--dialogues", 3, "--seed", 0)
