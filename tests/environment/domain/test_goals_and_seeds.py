import json
import os
import threading
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playing import any_goal

from multiwoz_gym import InputError, load_goals
from multiwoz_gym.domain import goal_files
from multiwoz_gym.domain.goals import CorpusGoal, checked_goal
from multiwoz_gym.seeds import SUITE_SIZE, SUITE_STARTS, Stream, drawn_seed, mix

SEEDS = st.integers(0, 2**64 - 1)
CLEAN = [
    {
        "train": {"info": {"leaveAt": "09:15", "day": "friday"}, "book": {"people": "2"}},
        "restaurant": {"info": {"name": "pizza express Fen Ditton"}, "reqt": ["phone"]},
        "domain_ordering": ["restaurant", "train"],
    },
    {"police": {"info": {}, "reqt": ["address"]}, "domain_ordering": ["police"]},
]
TEXT = json.dumps(CLEAN, indent=1)


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.upper().encode(),
        TEXT.replace("express ", "express\N{NO-BREAK SPACE} ").encode(),
        TEXT.replace("09:15", "9:15").replace('"2"', "2").encode(),
        "".join(json.dumps(goal) + "\r\n\r\n" for goal in CLEAN).encode(),
    ],
)
def test_a_goal_file_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    (file := tmp_path / "mes buts été.json").write_bytes(content)
    assert load_goals(file) == CLEAN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no goals"),
        (TEXT[:-9], "not a JSON list"),
        ("[" * 100_000, "nested too deeply"),
        ('[{"hotel": {"reqt": ' + "[" * 900 + "]" * 900 + "}}]", "unknown|nested"),
        (TEXT.replace('"day"', '"leaveat"'), "repeated"),
        (TEXT.replace("address", "adress"), "goal 2: .*'adress' is unknown; known: .*address"),
    ],
    ids=range(6),
)
def test_a_broken_goal_file_is_refused_with_the_cause(tmp_path, content, message):
    (file := tmp_path / "goals.json").write_text(content)
    with pytest.raises(InputError, match=message):
        load_goals(file)


def test_an_oversized_goal_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(goal_files, "MAX_GOAL_FILE_BYTES", 10)
    (file := tmp_path / "goals.json").write_text(TEXT)
    with pytest.raises(InputError, match="limit"):
        load_goals(file)


def test_the_limit_holds_for_what_a_pipe_or_an_archive_gives(tmp_path, monkeypatch):
    content = TEXT + " " * 10_000
    monkeypatch.setattr(goal_files, "MAX_GOAL_FILE_BYTES", 1000)
    os.mkfifo(pipe := tmp_path / "pipe.json")
    threading.Thread(target=pipe.write_text, args=[content], daemon=True).start()
    with zipfile.ZipFile(file := tmp_path / "data.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("dialogues.json", content)
    for path in (pipe, file):
        assert path.stat().st_size < 1000
        with pytest.raises(InputError, match="limit"):
            load_goals(path)


def test_a_file_that_would_swell_in_memory_is_refused_before_it_is_parsed(tmp_path):
    (file := tmp_path / "goals.json").write_text("[" + "{}," * goal_files.MAX_GOAL_FILE_OBJECTS)
    with pytest.raises(InputError, match="objects; split it"):
        load_goals(file)


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ([], "is a dict"),
        ({}, "asks for nothing"),
        ({"bus": {"reqt": ["phone"]}}, "domain 'bus' is unknown"),
        ({"hotel": {"info": {"colour": "red"}}}, "slot 'colour' is unknown"),
        ({"hotel": {"request": ["phone"]}}, "part 'request' is unknown"),
        ({"hotel": {"reqt": "phone"}}, "list of slots"),
        ({"hotel": {"info": {"parking": None}}}, "needs a short text"),
        ({"taxi": {"book": {"people": "2"}}}, "known: none"),
        ({"train": {"info": {"leaveAt": "noon"}}}, "needs a time"),
        ({"hotel": {"reqt": ["phone"]}, "domain_ordering": ["taxi"]}, "domain_ordering"),
    ],
)
def test_a_bad_goal_is_refused_with_the_cause(goal, message):
    with pytest.raises(InputError, match=message):
        checked_goal(goal)


@given(st.integers(0, 2**32))
def test_checking_a_goal_twice_changes_nothing(seed):
    goal = checked_goal(any_goal(np.random.default_rng(seed)))
    assert json.dumps(checked_goal(CorpusGoal(goal))) == json.dumps(goal)


def test_the_stream_is_splitmix64():
    stream = Stream(1234567)
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert [stream.random() for _ in published] == [(bits >> 11) / 2**53 for bits in published]


@given(SEEDS, st.integers(0, 2**40))
def test_a_drawn_seed_is_never_in_a_suite_and_is_the_same_in_an_array(sequence, position):
    seed = drawn_seed(sequence, position)
    assert max(SUITE_STARTS.values()) + SUITE_SIZE <= seed < 2**63
    arrays = np.array([[sequence], [position]], np.uint64)
    assert drawn_seed(*arrays).tolist() == [seed]
    assert mix(arrays[0]).tolist() == [mix(sequence)]


def test_neighbouring_seeds_share_no_dialogue():
    sequences, positions = np.indices((300, 1000), np.uint64)
    assert len(np.unique(drawn_seed(sequences, positions))) == 300_000
