"""How a dialogue is written as one sequence for a language model, and how that is read back.

A turn reads as follows. The model writes the belief, the acts and the reply. The tools supply what
follows `<matches>` and `<result>`, and only a turn that books has a `<result>`.

    <user> book it for 2.<belief>[train][book people] 2<matches>[level 3]
    <acts>[train][book]<result><booked><reply> your reference is[ref].<end>

A name in square brackets is one token. It takes the place of the space before it.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from multiwoz_gym import DOMAINS, SYSTEM_ACTS
from multiwoz_gym.cambridge.ontology import BELIEF_SLOTS, SLOTS
from multiwoz_gym.cambridge.spaces import MATCH_LEVELS
from multiwoz_gym.text.utterances import tidy

USER, BELIEF, MATCHES, ACTS = "<user>", "<belief>", "<matches>", "<acts>"
RESULT, BOOKED, REFUSED, REPLY, END = "<result>", "<booked>", "<refused>", "<reply>", "<end>"
SUCCESS, FAILURE = "<success>", "<failure>"
WITHDRAWN = "none"
"""The value with which a belief empties a slot."""

_INTENTS = sorted({act.intent for act in SYSTEM_ACTS})
_SLOTS = sorted({slot for slots in SLOTS.values() for slot in slots})
_LEVELS = [f"level {level}" for level in range(len(MATCH_LEVELS["train"]))]
TOKENS = (
    *(USER, BELIEF, MATCHES, ACTS, RESULT, BOOKED, REFUSED, REPLY, END, SUCCESS, FAILURE),
    *(f"[{name}]" for name in (*DOMAINS, "general", *_INTENTS, *_SLOTS, *_LEVELS)),
)
"""What a tokenizer must keep whole."""
NAME = re.compile(r"\[([a-z\d ]+)\]")
"""Finds a name in square brackets."""
_NAME_AND_VALUE = re.compile(rf"{NAME.pattern}([^\[<]*)")

Changes = dict[str, dict[str, str]]
"""The domains that a turn is about, each with the slots whose values have changed."""
BareAct = tuple[str, str, str]
"""An act without its value: the intent, the domain and the slot."""


class WrittenTurn(NamedTuple):
    """An exchange of a training dialogue."""

    context: str
    """The user's words, the belief and the matches, up to `<acts>`."""
    response: str
    """The system's acts and its reply, up to `<end>`."""
    reward: float = 0.0
    """How much the turn raised the score of the dialogue so far."""
    weight: float = 1.0


class WrittenDialogue(NamedTuple):
    """A training dialogue."""

    turns: list[WrittenTurn]
    served: bool


def plain(words: str) -> str:
    """Return a speaker's words in lower case, with nothing that could pass for a token."""
    return re.sub(r" (?=[.,?!:;])", "", tidy(re.sub(r"[<>\[\]]", " ", words))).lower()


def write_user(words: str) -> str:
    """Return the start of a turn, after which the belief is due."""
    return f"{USER} {plain(words)}{BELIEF}"


def write_changes(changes: Changes) -> str:
    return "".join(
        f"[{domain}]" + "".join(f"[{slot}] {plain(value)}" for slot, value in own.items())
        for domain, own in changes.items()
    )


def read_changes(text: str) -> Changes:
    """Return what a belief says. A slot that its domain doesn't track is passed over."""
    changes: Changes = {}
    domain = ""
    for name, value in _NAME_AND_VALUE.findall(text):
        if name in DOMAINS:
            changes.setdefault(domain := name, {})
        elif name in BELIEF_SLOTS.get(domain, ()) and value.strip():
            changes[domain][name] = value.strip()
    return changes


def write_matches(counts: Mapping[str, int]) -> str:
    """Return what follows a belief, after which the acts are due."""
    levels = (bisect_right(MATCH_LEVELS[domain], count) - 1 for domain, count in counts.items())
    return MATCHES + "".join(f"[{_LEVELS[level]}]" for level in levels) + ACTS


def write_acts(acts: Iterable[BareAct]) -> str:
    """Return acts, naming each domain and intent once for the slots that follow it."""
    names = []
    for domain, own in groupby(acts, lambda act: act[1]):
        names.append(domain)
        for intent, alike in groupby(own, lambda act: act[0]):
            names += [intent, *(slot for _, _, slot in alike if slot)]
    return "".join(f"[{name}]" for name in names)


def read_acts(text: str) -> Iterator[BareAct]:
    """Yield each intent with an empty slot, and then again with each of its slots."""
    domain = intent = ""
    for name in NAME.findall(text):
        if name in (*DOMAINS, "general"):
            domain = name
        elif name in _INTENTS:
            yield (intent := name), domain, ""
        elif name in SLOTS.get(domain, ()):
            yield intent, domain, name


def write_result(booked: Sequence[bool]) -> str:
    """Return what follows the acts, after which the reply is due."""
    outcomes = "".join(BOOKED if stands else REFUSED for stands in booked)
    return (RESULT + outcomes if booked else "") + REPLY


def write_reply(words: str) -> str:
    """Return the end of a turn, from a reply that has a slot in square brackets for each value."""
    return re.sub(r" +(?=\[)", "", f" {words}") + END
