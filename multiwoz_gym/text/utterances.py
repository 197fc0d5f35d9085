"""Utterances as an NLU reads them: their words, their context, and the acts that they mention."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from multiwoz_gym.cambridge.ontology import DOMAINS

Span = tuple[int, int]
"""Where some characters start and end in a text."""
History = Sequence[Sequence[Sequence[str]]]
"""The acts of the earlier turns as the listener knows them, alternating, the user's first."""

SAME = "same"
"""The value of "in the same area" or "on the same day", until the dialogue tells which."""
MAX_PASSAGE_WORDS = 64
_MAX_QUESTIONS = 4

# Times, prices and possessives stay whole: 10:45, 4.40, king's.
_WORD = re.compile(r"\w+(?:[:.']\w+)*|\S")
_LOOSE_ENDING = re.compile(r" (n't|' ?(?:m|s|d|ll|re|ve))\b", re.IGNORECASE)
_APOSTROPHES = str.maketrans("\u2018\u2019`", "'''")


class Mention(NamedTuple):
    """An act, with the span of its value if that stands in the text word for word."""

    intent: str
    domain: str
    slot: str
    value: str
    span: Span | None = None


def tidy(text: str) -> str:
    """Return one spelling for typed and for tokenised English: `do n't` becomes `don't`."""
    text = unicodedata.normalize("NFKC", text).translate(_APOSTROPHES)
    text = "".join(filter(str.isprintable, " ".join(text.split())))
    return _LOOSE_ENDING.sub(lambda ending: ending[1].replace(" ", ""), text).strip()


def word_spans(text: str) -> list[Span]:
    return [word.span() for word in _WORD.finditer(text)]


def passages(text: str) -> Iterator[str]:
    """Yield pieces as short as those of training, cut after a sentence where possible."""
    words = word_spans(text)
    first = 0
    while first < len(words):
        last = min(first + MAX_PASSAGE_WORDS, len(words)) - 1
        if last < len(words) - 1:
            stops = (index for index in range(last, first, -1) if text[words[index][0]] in ".?!")
            last = next(stops, last)
        yield text[words[first][0] : words[last][1]]
        first = last + 1


def bare_slot(slot: str) -> str:
    """Return a slot as an NLU names it: `book day` is `day`, and `none` is empty."""
    return "" if slot == "none" else slot.removeprefix("book ")


def context_of(turns: History) -> str:
    """Return who speaks next, about what so far, and what the listener just said.

    A few words stand for the whole history, which keeps sequences short and lets equal inputs
    share a result.
    """
    speaker = "system" if len(turns) % 2 else "user"
    earlier = (_domains(turn) for turn in reversed(turns[len(turns) % 2 :: 2]))
    topic = next(filter(None, earlier), ["none"])[-1]
    last = turns[-1] if turns else ()
    intents = sorted({intent for intent, *_ in last} - {"request", "recommend", "inform"})
    asked = sorted({bare_slot(act[2]) for act in last if act[0] in ("request", "select")})
    words = [speaker, topic, ":", *_domains(last)[-2:], *intents, *asked[:_MAX_QUESTIONS]]
    return " ".join(filter(None, words))


def recall(domain: str, slot: str, text: str, turns: History) -> str | None:
    """Return the value that "the same" refers to, or None if the dialogue has none.

    It is the slot's latest value, by preference in a domain that the text names, or else in
    any other domain.
    """
    told = [
        (other in text.lower() and other != domain, other != domain, number, value)
        for number, turn in enumerate(turns)
        for intent, other, other_slot, value in turn
        if intent in ("inform", "recommend")
        and bare_slot(other_slot) == bare_slot(slot)
        and value not in ("", "none", "dontcare")
    ]
    return max(told)[-1] if told else None


def _domains(turn: Sequence[Sequence[str]]) -> list[str]:
    return list(dict.fromkeys(domain for _, domain, *_ in turn if domain in DOMAINS))
