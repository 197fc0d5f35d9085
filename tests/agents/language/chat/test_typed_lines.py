import datetime

import pytest

from multiwoz_agents.language.chat.consent import Consent, answer_in, is_plain_yes
from multiwoz_agents.language.chat.spelling import plain, simplified, with_times, with_weekdays
from multiwoz_agents.language.chat.spotting import spotter_of
from multiwoz_gym import load_world

MONDAY = datetime.date(2025, 1, 6)


def spotted(line):
    return spotter_of(load_world("cambridge")).clauses(line, MONDAY)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("a cheep hotle in the nrth", "a cheap hotel in the north"),
        ("Wensday, 2 ppl pls", "wednesday , 2 people please"),
        ("I'd seen the policy with my colleagues", "id seen the policy with my colleagues"),
        ("Caf\u00e9 Jello\u2019s", "cafe jello"),
    ],
)
def test_slips_are_mended_and_real_words_are_not(typed, meant):
    assert spotted(typed)[0] == meant


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("half past seven", "7:30"),
        ("quarter to eight", "7:45"),
        ("five past nine", "9:05"),
        ("seven forty five pm", "7:45 pm"),
        ("at 1930", "at 19:30"),
        ("7.15 p.m", "7:15 pm"),
        ("just me", "1 people"),
        ("that one for one night", "that one for 1 night"),
        ("my wife and I", "2 people"),
        ("2 adults and three kids", "5 people"),
        ("visiting with two kids", "visiting with 2 kids"),
        ("under a thousand two hundred", "under 1200"),
        ("on the 14th of March", "on friday"),
    ],
)
def test_numbers_become_digits(typed, meant):
    assert with_times(simplified(with_weekdays(" ".join(plain(typed)), MONDAY))) == meant


@pytest.mark.parametrize("domain", ["attraction", "hotel", "restaurant"])
def test_every_place_is_known_by_its_name(domain):
    for name in load_world("cambridge").domains[domain].cells["name"]:
        (clause,) = spotted(f"Tell me of {name.title()}?")[1]
        (mention,) = clause.own_mentions
        assert name in mention.slots(domain, "N")["name"]


@pytest.mark.parametrize(
    "line", ["yes please", "Y", "Go ahead.", "Perfect, please.", "Yes, if you don't mind."]
)
def test_a_yes_is_consent(line):
    assert answer_in(" ".join(plain(line))) is Consent.YES


@pytest.mark.parametrize(
    "line",
    [
        *("Great, thanks!", "yes but later", "Yes. No, wait.", "yes if it has parking", "sure?"),
        *("not ok", "ok, what's the address?", "don't book it", "maybe", "is that right?"),
        *("how do I book", "yes next week", "yes I have a question", "yes, that's for 4 right?"),
    ],
)
def test_nothing_less_is(line):
    text = " ".join(plain(line))
    assert answer_in(text) is not Consent.YES
    assert not is_plain_yes(text)
