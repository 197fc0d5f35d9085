"""A corpus's dialogues in the engine's terms: a goal, and acts spelled as in the database."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from multiwoz_agents.demonstrations.corpus import read_corpus, turn_acts
from multiwoz_gym import Act, Goal, InputError
from multiwoz_gym.cambridge.compiled.replay import RecordedExchange
from multiwoz_gym.cambridge.corpus_goals import corpus_goal
from multiwoz_gym.cambridge.goal_values import TIME_SLOTS, known_values, read_value
from multiwoz_gym.cambridge.ontology import goal_name
from multiwoz_gym.domain.values import squashed
from multiwoz_gym.text.values import ground

_TIME = re.compile(r"\d\d?:\d\d(?: ?[ap]\.?m\.?)?")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


class HumanDialogue(NamedTuple):
    """A dialogue between two people."""

    dialogue_id: str
    goal: Goal
    """The user's goal, with its domains in the order in which the user raised them."""
    exchanges: list[RecordedExchange]
    """The user's turns, each with the system's turn before it."""
    last_system_acts: list[Act]
    utterances: list[str]
    split: str


def read_dialogues(source: str | Path, splits: tuple[str, ...]) -> list[list[HumanDialogue]]:
    """Return the dialogues of each of a corpus's splits.

    :param source: `multiwoz21`, or the path of a corpus in ConvLab's unified format.
    :param splits: The names of the splits.
    """
    corpus = read_corpus(source)
    if lacking := [name for name in splits if name not in corpus]:
        raise InputError(f"The corpus has no split {lacking[0]!r}; it has {', '.join(corpus)}.")
    return [[human_dialogue(record) for record in corpus[name]] for name in splits]


def human_dialogue(record: dict) -> HumanDialogue:
    name, turns = str(record.get("dialogue_id")), record["turns"]
    try:
        goal = corpus_goal(record.get("goal"))
    except InputError as error:
        raise InputError(f"The goal of the dialogue {name} can't be read. {error}") from None
    acts = [[_respelled(*act) for act in _less_total(turn_acts(turn))] for turn in turns]
    raised = [domain for said in acts[::2] for _, domain, _, _ in said] + goal["domain_ordering"]
    ordering = [domain for domain in dict.fromkeys(raised) if domain in goal]
    exchanges = [
        RecordedExchange(acts[at - 1], turns[at - 2]["state"], acts[at])
        if at
        else RecordedExchange([], {}, acts[0])
        for at in range(0, len(turns), 2)
    ]
    closing = acts[-1] if len(turns) % 2 == 0 else []
    utterances = [turn["utterance"] for turn in turns]
    goal = {**goal, "domain_ordering": ordering}
    return HumanDialogue(name, goal, exchanges, closing, utterances, record["data_split"])


def _less_total(acts: list[Act]) -> list[Act]:
    """The price beside a train's reference is that of all the tickets, and not the fare."""
    is_booking = any(act[1:3] == ["train", "ref"] and act[0] != "request" for act in acts)
    return [act for act in acts if not (is_booking and act[1:3] == ["train", "price"])]


@lru_cache(maxsize=2**16)
def _respelled(intent: str, domain: str, slot: str, value: str) -> Act:
    """People say "the centre of town" and "10.10 GBP". A value that can't be placed stays."""
    if intent == "request" or not slot or domain == "general":
        return [intent, domain, slot, ""]
    column = goal_name(domain, slot)
    if column in ("parking", "internet") and value in ("", "none"):
        value = "yes"  # The labels give these no value, and people mention what a hotel has.
    if column in TIME_SLOTS and (time := _TIME.search(value.lower())):
        value = time[0]
    if column == "stars":
        value = re.split("[- ]", value)[0]
    spelled = read_value(domain, column, value) or _nearest(domain, slot, column, value)
    return [intent, domain, slot, spelled]


def _nearest(domain: str, slot: str, column: str, value: str) -> str:
    known, letters = known_values(domain, column), squashed(value).replace("center", "centre")
    if column in ("price", "duration", "entrance fee") and (number := _NUMBER.search(value)):
        return next((v for v in known.values() if _starts_with(v, float(number[0]))), value)
    if column in ("phone", "postcode", "trainID", "ref", "choice"):
        return value
    within = [key for key in known if key and key in letters]
    around = [key for key in known if len(letters) > 3 and letters in key]
    if within or len(around) == 1:
        return known[max(within or around, key=len)]
    return ground(["inform", domain, slot, value])[3]


def _starts_with(text: str, number: float) -> bool:
    found = _NUMBER.match(text)
    return found is not None and float(found[0]) == number
