import pytest
from hypothesis import given
from hypothesis import strategies as st

from multiwoz_gym import load_world
from multiwoz_gym.english import Meaning, spotter_of, words_of


def meanings(text, world=None):
    return {m for span in spotter_of(load_world(world)).spot(text) for m in span.meanings}


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("Try the ÁCORN  Guest-House!", ("name", "hotel", "name", "acorn guest house")),
        ("Call 01223\u2011353\u2011888.", ("value", "hotel", "phone", "01223353888")),
        ("Call +44 (0)1223 353888.", ("value", "hotel", "phone", "01223353888")),
        ("Call (01223) 353\u200b888.", ("value", "hotel", "phone", "01223353888")),
        ("Call 01223 999 999.", ("code", "hotel", "phone", "01223999999")),
        ("It is CB4\u00a01DA.", ("value", "hotel", "postcode", "cb41da")),
        ("It is ZZ9 9ZZ.", ("code", "hotel", "postcode", "zz99zz")),
        ("in the city center", ("value", "hotel", "area", "centre")),
        ("swimming pools", ("value", "attraction", "type", "swimmingpool")),
        ("a four-star place", ("value", "hotel", "stars", "4")),
        ("for 3 guests", ("value", "hotel", "book people", "3")),
        ("£23.6 each", ("value", "train", "price", "23.60 pounds")),
        ("1 hour and 28 mins", ("value", "train", "duration", "88 minutes")),
        ("at 7 p.m.", ("time", "", "", "19:00")),
        ("at 7.15am", ("time", "", "", "07:15")),
        ("on Mondays", ("day", "", "", "monday")),
        ("the post code", ("label", "hotel", "postcode", "")),
        ("it departs", ("cue", "train", "leave at", "")),
        ("a place to stay", ("domain", "hotel", "", "")),
    ],
)
def test_what_a_text_can_mean(text, meaning):
    assert Meaning(*meaning) in meanings(text)


def test_the_longer_of_two_spans_counts_and_has_its_place_in_the_text():
    text = "Très bien: North American food"
    span = spotter_of(load_world(None)).spot(text)[0]
    assert text[span.start : span.end] == "North American"
    assert {meaning.slot for meaning in span.meanings} == {"food"}


@pytest.mark.parametrize("world", [None, "generated:1", "generated:2", "generated:3"])
def test_every_text_value_is_spotted_as_it_is_said(world):
    for domain in load_world(world).domains.values():
        for slot in (slot for slot in domain.slots if slot.kind == "text"):
            for value in domain.values(slot)[:40]:
                found = meanings(f"Yes: {words_of(domain).slots[slot.name].value(value)}.", world)
                assert (domain.name, slot.name, value) in {meaning[1:] for meaning in found}


WORDS = "£ 9 : 30 pm TR1 cb2 1 ab + ( ) hours minutes İ ² - _ \u200b \n"


@given(st.text(max_size=200) | st.lists(st.sampled_from(WORDS.split(" "))).map("".join))
def test_spans_of_any_text_are_in_order_and_apart(text):
    places = [at for span in spotter_of(load_world(None)).spot(text) for at in span[:2]]
    assert places == sorted(places)
    assert all(0 <= at <= len(text) for at in places)
