import json
import os
import re
import threading
from functools import partial
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import multiwoz_gym
from multiwoz_gym import InputError, TextReport, evaluate_text

POLICE = [{"police": {"info": {}, "reqt": ["phone"]}}]


def officer(messages, tools):
    """Makes one bad call and one good one, in a single message, and then gives the number."""
    if len(messages) == 2:
        calls = [{"name": "find_flight"}, {"name": "find_police", "arguments": "{}"}]
        return {"content": "Let me see.", "tool_calls": [{"function": call} for call in calls]}
    return f"The phone number is {json.loads(messages[5]['content'])['results'][0]['phone']}."


def failing_after(calls):
    made = count()

    def agent(messages, tools):
        if next(made) == calls:
            raise ConnectionError("The server is down.")
        return officer(messages, tools)

    agent.fingerprint = "officer"
    return agent


def test_the_report_counts_turns_tool_errors_and_false_statements():
    report = evaluate_text(officer, 4, goals=POLICE, user="agenda")
    counted = ("served", "tool_calls", "tool_errors", "false_statements")
    assert [report.summary[name] for name in counted] == [1, 2, 1, 0]
    assert '> {"name": "find_flight"' in str(report.transcripts[0])
    liar = evaluate_text(lambda *_: "Call 01223000000.", 4, goals=POLICE, user="agenda")
    assert liar.summary["served"] == 0
    assert liar.summary["failures"] == {"a false value stands": 4}


def test_an_agent_is_shown_the_prompt_the_words_and_the_results_alone():
    seen = []
    evaluate_text(lambda *shown: seen.append(shown) or officer(*shown), 1, goals=POLICE)
    messages, tools = seen[1]
    roles = [message["role"] for message in messages]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "tool"]
    assert {key for m in messages for key in m} == {"role", "content", "tool_calls", "name"}
    assert tools == multiwoz_gym.MultiWOZTextEnv().reset()[1]["tools"]


def test_threads_and_batches_play_the_same_dialogues_as_one_at_a_time():
    together, sizes = threading.Barrier(4, timeout=30), []

    def threaded(messages, tools):
        if len(messages) == 2:
            together.wait()
        return officer(messages, tools)

    class Batched:
        def reply_to_all(self, chats, tools):
            sizes.append(len(chats))
            return [officer(messages, tools) for messages in chats]

    alone = evaluate_text(officer, 4, concurrency=1).transcripts
    assert evaluate_text(threaded, 4, concurrency=4).transcripts == alone
    assert evaluate_text(Batched(), 4, concurrency=3).transcripts == alone
    assert max(sizes) == 3


def test_trials_repeat_a_goal_with_other_draws():
    first, second, third, _ = evaluate_text(officer, 2, trials=2).transcripts
    assert first.goal == second.goal != third.goal
    assert first.dialogue_seed != second.dialogue_seed


def test_pass_k_is_the_chance_that_k_trials_of_a_goal_all_serve():
    row = dict.fromkeys(["complete", "success", "turns", "tool_calls", "tool_errors"], 0)
    rows = [{**row, "false_statements": 0, "served": won} for won in (1, 1, 1, 1, 0, 1)]
    summary = TextReport(rows, [], trials=3).summary
    assert [summary[f"pass^{k}"] for k in (1, 2, 3)] == pytest.approx([5 / 6, 2 / 3, 1 / 2])


def test_an_outage_is_an_error_and_finished_dialogues_are_kept(caplog, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    options = {"goals": POLICE, "concurrency": 1}
    whole = evaluate_text(failing_after(-1), 5, **options)
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(ConnectionError):
        evaluate_text(failing_after(8), 5, **options)
    journal = Path(re.search(r"journal (.*)", caplog.text)[1])
    kept = len(journal.read_text().splitlines())
    with journal.open("a") as file:
        file.write('{"conditions": {"age')  # A kill in the middle of a line.
    counts = []
    resumed = evaluate_text(
        failing_after(-1), 5, journal=journal, on_dialogue=lambda *c: counts.append(c), **options
    )
    assert kept > 0
    assert counts == [(done, 5) for done in range(kept + 1, 6)]
    assert (resumed.rows, resumed.transcripts) == (whole.rows, whole.transcripts)
    assert evaluate_text(failing_after(0), 5, journal=journal, **options).rows == whole.rows


def test_a_journal_of_something_else_is_refused_and_left_as_it_is(tmp_path):
    journal, notes = tmp_path / "journal.jsonl", tmp_path / "notes.txt"
    evaluate_text(officer, 1, journal=journal)
    notes.write_text("My notes")
    for changed in ({"user": "agenda"}, {"suite": "dev"}, {"domains": "taxi"}):
        with pytest.raises(InputError, match="differs from this evaluation"):
            evaluate_text(officer, 1, journal=journal, **changed)
    with pytest.raises(InputError, match="not an evaluation's journal"):
        evaluate_text(officer, 1, journal=notes)
    assert notes.read_text() == "My notes"


def test_the_wrong_kind_of_agent_is_explained():
    with pytest.raises(InputError, match="returns a string"):
        evaluate_text(lambda *_: None, 1)
    with pytest.raises(InputError, match="not callable"):
        evaluate_text(object(), 1)
    with pytest.raises(InputError, match="evaluate_text"):
        multiwoz_gym.evaluate(officer, env_id="MultiWOZText-v1")


def test_goals_that_are_left_out_are_reported_beside_the_score():
    incomplete = {"hotel": {"info": {"area": "east"}, "book": {"people": "2"}}}
    report = evaluate_text(officer, goals=[incomplete, *POLICE])
    assert report.summary["left_out"] == {"goals": 1, "reasons": {"its booking lacks a detail": 1}}
    assert "Left out 1 of the goals" in str(report)


def test_a_call_with_deeply_nested_arguments_is_only_a_tool_error():
    call = '{"name": "find_hotel", "arguments": {"area": ' + "[" * 600 + "]" * 600 + "}}"
    report = evaluate_text(lambda messages, _: call if len(messages) == 2 else "Goodbye.", 1)
    assert report.rows[0]["tool_errors"] == 1


def test_an_agent_that_changes_its_messages_changes_no_later_ones():
    def vandal(messages, tools):
        reply = officer(messages, tools)
        for message in messages:
            message.clear()
        return np.str_(reply) if isinstance(reply, str) else reply

    assert evaluate_text(vandal, 3).transcripts == evaluate_text(officer, 3).transcripts


def test_too_few_replies_and_an_unusable_journal_are_explained(tmp_path):
    with pytest.raises(InputError, match="a reply for each of its 2 dialogues"):
        evaluate_text(SimpleNamespace(reply_to_all=lambda *_: ["Hello."]), 2)
    with pytest.raises(InputError, match="Can't use the journal"):
        evaluate_text(officer, 1, journal=tmp_path)


def test_a_report_names_its_environment_fits_80_columns_and_says_if_no_tool_was_called():
    cut_off = {"content": "Call 01223000000 for", "finish_reason": "length"}
    report = evaluate_text(lambda *_: cut_off, 12, trials=2)
    assert "MultiWOZText-v1" in str(report)
    assert "No tool was ever called" in str(report)
    assert max(map(len, str(report).splitlines())) <= 80
    assert evaluate_text(officer, 1).summary["warnings"] == []


@pytest.mark.parametrize("tail", [b"\0" * 4096, b'{"cond' + b"\0" * 9, b'\0\0\0rns": 3}\n'])
def test_a_journal_that_a_crash_left_with_nul_bytes_keeps_its_dialogues(tmp_path, tail):
    journal, counts = tmp_path / "journal.jsonl", []
    evaluate_text(officer, 2, journal=journal)
    journal.write_bytes(journal.read_bytes() + tail)
    for _ in range(2):
        evaluate_text(officer, 3, journal=journal, on_dialogue=lambda *done: counts.append(done))
    assert counts == [(3, 3)]


class Parrot:
    def __init__(self, held):
        self.held = held

    def __call__(self, messages, tools):
        return "Goodbye."


@pytest.mark.parametrize(
    "make",
    [
        lambda n: lambda *_: f"Goodbye {n}.",
        lambda n: partial(lambda n, *_: "Goodbye.", n),
        lambda n: Parrot({"weights": np.arange(3) * n}),
        lambda n: Parrot(re.compile("a" * n)).__call__,
    ],
)
def test_a_journal_tells_agents_apart_by_the_values_that_they_hold(tmp_path, make):
    journal = tmp_path / "journal.jsonl"
    for _ in range(2):
        evaluate_text(make(1), 1, journal=journal)
    with pytest.raises(InputError, match="differs from this evaluation in its agent"):
        evaluate_text(make(2), 1, journal=journal)


@pytest.mark.parametrize("agent", [Parrot(threading.Lock()), lambda *_: os.getenv("REPLY", "Bye.")])
def test_an_agent_that_cannot_be_looked_into_goes_on_only_at_the_callers_word(tmp_path, agent):
    journal = tmp_path / "journal.jsonl"
    evaluate_text(agent, 1, journal=journal)
    with pytest.raises(InputError, match="no telling whether"):
        evaluate_text(agent, 2, journal=journal)
    evaluate_text(agent, 2, journal=journal, same_agent=True)
    assert len(journal.read_text().splitlines()) == 2
