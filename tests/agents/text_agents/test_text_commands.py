import json
import sys

import pytest

from multiwoz_agents.cli import main

OWN_AGENTS = """
from multiwoz_agents.text_agents import load_text_agent

def _make(spoil):
    script = load_text_agent("script")
    return lambda messages, tools: spoil(script(messages, tools))

def _keep(reply):
    return reply

def make_good():
    return _make(lambda reply: _keep(reply))

def make_bad():
    return _make(lambda reply: "Goodbye.")
"""


def test_a_journal_is_reused_by_the_same_code_alone(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    options = ["--env", "MultiWOZText-v1", "--dialogues", "2", "--journal", str(tmp_path / "kept")]

    def evaluate(name, code):
        (tmp_path / "own_agents.py").write_text(code)
        sys.modules.pop("own_agents", None)
        main(["evaluate", f"own_agents:{name}", *options])

    evaluate("make_good", OWN_AGENTS)
    evaluate("make_good", f"# A comment changes nothing.{OWN_AGENTS}")
    assert len((tmp_path / "kept").read_text().splitlines()) == 2
    edited = OWN_AGENTS.replace("return reply", "return reply[:9]")
    for other in (("make_bad", OWN_AGENTS), ("make_good", edited)):
        with pytest.raises(SystemExit, match="differs from this evaluation in its agent"):
            evaluate(*other)


def test_a_function_of_ones_own_is_scored_and_its_text_stays_text(tmp_path, monkeypatch, capsys):
    (tmp_path / "own_desk.py").write_text("def reply(messages, tools):\n    return '<b>Hi</b>'\n")
    monkeypatch.syspath_prepend(tmp_path)
    options = ["--env", "MultiWOZText-v1", "--dialogues", "2", "--trials", "2"]
    main(["evaluate", "own_desk:reply", *options, "--transcripts", str(tmp_path / "all.html")])
    assert "pass^2" in capsys.readouterr().out
    assert "&lt;b&gt;Hi" in (tmp_path / "all.html").read_text()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("evaluate script --error-rate 0.1", "doesn't apply"),
        ("evaluate script --env MultiWOZ-v1", "drop --env"),
        ("evaluate script --temperature 1", "takes no temperature"),
        ("play script --error-rate 0.1", "doesn't apply"),
        ("compare script rules", "no text agent"),
        ("compare a.jsonl b.jsonl", "a.jsonl is missing"),
        ("serve --port 70000", "0 to 65535"),
        ("evaluate rules --trials 2", "only applies"),
        ("evaluate rules --env MultiWOZText-v1", "no text agent"),
        ("export chats unwritten.jsonl --demos x", "only applies"),
    ],
)
def test_options_that_cannot_apply_are_refused(command, cause):
    with pytest.raises(SystemExit, match=cause):
        main(command.split())


def test_exported_chats_load_as_a_data_set_and_replace_no_file(tmp_path):
    path = tmp_path / "chats.jsonl"
    main(["export", "chats", str(path), "--dialogues", "5"])
    chats = list(map(json.loads, path.read_text().splitlines()))
    assert [chat["messages"][-1]["role"] for chat in chats] == ["assistant"] * 5
    with pytest.raises(SystemExit, match="already exists"):
        main(["export", "chats", str(path)])
    datasets = pytest.importorskip("datasets")
    loaded = datasets.Dataset.from_json(str(path), cache_dir=str(tmp_path / "cache"))
    assert list(loaded) == chats


@pytest.mark.parametrize("world", ["generated:3", "generated:0-9999"])
def test_the_commands_take_a_world_or_a_range(world, tmp_path, capsys):
    def run(*words):
        main([*map(str, words), "--world", world, "--dialogues", "4"])
        return capsys.readouterr().out

    journal, chats = tmp_path / "script.jsonl", tmp_path / "chats.jsonl"
    scores = json.loads(run("evaluate", "script", "--json", "--journal", journal))
    assert (scores["world"], scores["served"]) == (world, 1)
    compared = json.loads(run("compare", journal, "script", "--json"))
    assert compared["a"]["world_hash"] == scores["world_hash"]
    assert not any(change["difference"] for change in compared["differences"].values())
    assert "tool calls" in run("compare", "script", "script")
    assert run("play", "script").count("the world generated:") == 4
    run("export", "chats", chats)
    for chat in map(json.loads, chats.read_text().splitlines()):
        called = {each["name"] for each in chat["messages"] if each["role"] == "tool"}
        assert called
        assert called <= {tool["function"]["name"] for tool in chat["tools"]}
