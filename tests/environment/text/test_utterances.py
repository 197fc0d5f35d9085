import pytest
from hypothesis import given
from hypothesis import strategies as st

from multiwoz_gym.cambridge.database import TABLES
from multiwoz_gym.cambridge.ontology import SLOTS, goal_name
from multiwoz_gym.text.utterances import (
    MAX_PASSAGE_WORDS,
    context_of,
    passages,
    recall,
    tidy,
    word_spans,
)
from multiwoz_gym.text.values import ground


def test_typed_and_tokenised_english_read_alike():
    assert tidy("I ' m sure I  do n't\r\n") == tidy("\ufeffI\u2019m sure\u00a0I don't")


@given(st.text(alphabet="ab .?,:1", max_size=600))
def test_passages_are_short_and_lose_nothing(text):
    pieces = list(passages(text))
    assert "".join(pieces).replace(" ", "") == text.replace(" ", "")
    assert all(0 < len(word_spans(piece)) <= MAX_PASSAGE_WORDS for piece in pieces)


def test_the_context_keeps_the_topic_across_turns_that_name_none():
    asked = [["request", "hotel", "book day", "?"], ["inform", "hotel", "name", "avalon"]]
    turns = [[["inform", "hotel", "area", "north"]], [["reqmore", "general", "none", "none"]], []]
    assert context_of([]) == "user none :"
    assert context_of([*turns, asked]) == "user hotel : hotel day"
    assert context_of([*turns, asked, [["request", "taxi", "phone", ""]]]) == (
        "system hotel : taxi phone"
    )


def test_the_same_means_the_domain_named_or_else_the_latest():
    turns = [
        [["inform", "hotel", "area", "north"]],
        [["inform", "attraction", "area", "west"]],
        [["inform", "restaurant", "area", "dontcare"]],
    ]
    assert recall("restaurant", "area", "same area as the hotel", turns) == "north"
    assert recall("restaurant", "area", "same area", turns) == "west"
    assert recall("train", "day", "the same day", turns) is None


@pytest.mark.parametrize(
    ("domain", "slot", "heard", "meant"),
    [
        ("restaurant", "book time", "7 pm", "19:00"),
        ("taxi", "leave at", "12:30am", "00:30"),
        ("train", "arrive by", "9:15", "09:15"),
        ("train", "arrive by", "dontcare", "dontcare"),
        ("hotel", "book people", "Four", "4"),
        ("hotel", "type", "Guest House", "guesthouse"),
        ("restaurant", "name", "Café Uno", "caffe uno"),
        ("restaurant", "name", "Cote restaurant", "cote"),
        ("train", "destination", "Peterbrough", "peterborough"),
        ("restaurant", "food", "northern european", "northern european"),
        ("restaurant", "phone", "01223323738", "01223323738"),
    ],
)
def test_values_are_spelt_as_in_the_database(domain, slot, heard, meant):
    assert ground(["inform", domain, slot, heard]) == ["inform", domain, slot, meant]


def test_the_databases_own_values_keep_their_meaning():
    for domain, rows in TABLES.items():
        for slot in SLOTS[domain]:
            for value in {row.get(goal_name(domain, slot)) for row in rows} - {None}:
                assert ground(["inform", domain, slot, value])[3] == value
