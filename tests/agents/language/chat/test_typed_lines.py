import pytest

from multiwoz_agents.language.chat.consent import Answer, answer_in
from multiwoz_agents.language.chat.names import PLACE_DOMAINS
from multiwoz_agents.language.chat.quantities import with_digits
from multiwoz_agents.language.chat.spelling import respell
from multiwoz_agents.language.chat.spotting import clauses
from multiwoz_gym.cambridge.database import column_values


def parts(line):
    return clauses(with_digits(respell(line)))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("a cheep hotle in the nrth", "a cheap hotel in the north"),
        ("Wensday, 2 ppl pls", "wednesday, 2 people please"),
        ("we'd seen the policy with my colleagues", "we would seen the policy with my colleagues"),
        ("Caf\u00e9 Jello\u2019s", "cafe jellos"),
    ],
)
def test_slips_are_mended_and_real_words_are_not(typed, meant):
    assert respell(typed) == meant


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("half past seven", "7:30"),
        ("quarter to eight", "7:45"),
        ("five past nine", "9:05"),
        ("seven forty five pm", "7:45pm"),
        ("at 1930", "at 19:30"),
        ("7.15 p.m.", "7:15pm"),
        ("just me", "1 people"),
        ("that one for one night", "that one for 1 night"),
        ("my wife and I", "a party of 2 people"),
        ("2 adults and three kids", "a party of 5 people"),
        ("visiting with two kids", "visiting with 2 kids"),
    ],
)
def test_numbers_become_digits(typed, meant):
    assert with_digits(respell(typed)) == meant


@pytest.mark.parametrize("domain", PLACE_DOMAINS)
def test_every_place_is_known_by_its_name(domain):
    for name in set(column_values(domain, "name")) - {"the place"}:
        (spot,) = [spot for part in parts(f"{name}?") for spot in part.spots]
        assert spot.value[0] == (domain, name)


@pytest.mark.parametrize(
    "line", ["yes please", "Y", "Go ahead.", "Perfect, please.", "Yes, if you don't mind."]
)
def test_a_yes_is_consent(line):
    assert answer_in(parts(line)) is Answer.YES


@pytest.mark.parametrize(
    "line",
    [
        *(
            "Great, thanks!",
            "yes but later",
            "Yes. No, wait.",
            "yes if it has parking",
            "sure?",
            "not ok",
        ),
        *("ok, what's the address?", "don't book it", "maybe", "is that right?", "how do I book"),
    ],
)
def test_nothing_less_is(line):
    assert answer_in(parts(line)) is not Answer.YES
