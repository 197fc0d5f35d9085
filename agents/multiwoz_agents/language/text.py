"""Utterances as the model reads them, and the acts that they mention."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

Span = tuple[int, int]

# Times, prices and possessives stay whole: 10:45, 4.40, king's.
_WORD = re.compile(r"\w+(?:[:.']\w+)*|\S")
_LOOSE_ENDING = re.compile(r" (n't|' ?(?:m|s|d|ll|re|ve))\b", re.IGNORECASE)
_SENTENCE_BREAK = re.compile(r"(?<=[.?!]) ")
_APOSTROPHES = str.maketrans("\u2018\u2019`", "'''")
MAX_PASSAGE_WORDS = 64


class Mention(NamedTuple):
    """An act, with where its value stands in the text if it stands there word for word."""

    intent: str
    domain: str
    slot: str
    value: str
    span: Span | None = None


class Example(NamedTuple):
    """An utterance with its context and its acts."""

    context: str
    text: str
    mentions: tuple[Mention, ...]

    @property
    def speaker(self) -> str:
        return self.context.partition(" ")[0]


def tidy(text: str) -> str:
    """One spelling for typed and for tokenised English: `do n't` becomes `don't`."""
    text = unicodedata.normalize("NFKC", text).translate(_APOSTROPHES)
    text = "".join(filter(str.isprintable, " ".join(text.split())))
    return _LOOSE_ENDING.sub(lambda ending: ending[1].replace(" ", ""), text).strip()


def word_spans(text: str) -> list[Span]:
    return [word.span() for word in _WORD.finditer(text)]


def sentences(text: str) -> list[str]:
    return _SENTENCE_BREAK.split(text)


def passages(text: str) -> Iterator[str]:
    """The text in pieces as short as those of training, cut after a sentence where possible."""
    words = word_spans(text)
    first = 0
    while first < len(words):
        last = min(first + MAX_PASSAGE_WORDS, len(words)) - 1
        if last < len(words) - 1:
            stops = (index for index in range(last, first, -1) if text[words[index][0]] in ".?!")
            last = next(stops, last)
        yield text[words[first][0] : words[last][1]]
        first = last + 1


def squash(value: str) -> str:
    """A value as ConvLab compares it when it scores understanding."""
    return "".join(value.split()).lower()


def bare_slot(slot: str) -> str:
    """A slot as the model names it in every domain: `book day` is `day`, and `none` is empty."""
    return "" if slot == "none" else slot.removeprefix("book ")
