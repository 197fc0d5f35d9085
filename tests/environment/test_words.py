import random

import pytest

import multiwoz_agents
from multiwoz_gym import SYSTEM_ACTS, USER_ACTS, InputError, evaluate
from multiwoz_gym.seeds import Stream
from multiwoz_gym.words import TEMPLATE_SETS, mined_templates, say

EVERY_ACT = [("user", act) for act in USER_ACTS] + [("system", act) for act in SYSTEM_ACTS]


@pytest.mark.parametrize("templates", TEMPLATE_SETS)
def test_every_act_is_said_with_its_value(templates):
    rng = Stream(0)
    for speaker, (domain, intent, slot, _) in EVERY_ACT * 5:
        if (intent, slot) == ("select", "none") or (domain, slot) == ("taxi", "ref"):
            continue
        text = say([[intent, domain, slot, "42"]], speaker, rng, templates)
        assert text and "#" not in text, (speaker, domain, intent, slot)
        if intent != "request" and slot not in ("none", "parking", "internet"):
            assert "42" in text, text


def test_the_stream_alone_picks_the_wording():
    acts, state = [["inform", "train", "day", "monday"]], random.getstate()
    texts = [say(acts, "user", Stream(seed)) for seed in range(20)]
    assert texts == [say(acts, "user", Stream(seed)) for seed in range(20)]
    assert len(set(texts)) > 3
    assert random.getstate() == state


def test_tuning_and_scoring_use_different_wordings():
    acts = [["inform", "train", "destination", "ely"]]
    dev, test, both = (
        {say(acts, "user", Stream(seed), templates) for seed in range(200)}
        for templates in ("dev", "test", "all")
    )
    assert not dev & test
    assert dev | test == both


def test_a_transcript_can_be_read_in_words():
    (transcript,) = evaluate(multiwoz_agents.load("rules"), 1, transcripts=True).transcripts
    in_words = transcript.in_words()
    assert all(turn.text and turn.text in str(in_words) for turn in in_words.turns)
    assert in_words.turns[0].text.endswith(" a train on Thursday arriving by 17:45.")


def test_mined_templates_have_the_names_of_our_acts():
    templates = [
        t for t in mined_templates() if t[:4] == ("user", "hotel", "inform", ("book stay",))
    ]
    assert templates and all("#book stay#" in template.text for template in templates)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([], "agent"), "speaker"),
        (([], "user", None, "train"), "templates"),
        (([["select", "hotel", "colour", "red"]], "system"), "colour"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        say(*arguments)
