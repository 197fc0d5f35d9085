"""Looking up stretches of text, whatever their case, accents, spacing and punctuation."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

_UNSEEN = "\u200b"
_WORD = re.compile(rf"[^\W_]+(?:(?:['{_UNSEEN}]+|(?<=\d)[.:](?=\d))[^\W_]+)*(?:\+\+?(?!\d))?|&")
_BREAK = re.compile(r"[\n|;!?]|.{4}")
_SPELLINGS = {"&": "and", "saint": "st", "street": "st", "road": "rd", "avenue": "ave"}
_SPELLINGS |= {"center": "centre", "theater": "theatre", "gray": "grey", "color": "colour"}
_ENDINGS = ("s", "es", "ly", "ern")
# Cyrillic and Greek letters and some marks, and the plain ones that they look like.
_LOOK_ALIKES = dict(
    zip(
        "\u0430\u0441\u0435\u043e\u0440\u0445\u0443\u0456\u0455\u0458\u043a\u043c\u043d\u0442\u0432"
        "\u043f\u03bf\u03b1\u03bd\u03c4\u03b9\u03c1\u03b7\u0578\u0131\u2018\u2019\u02bc\u201c\u201d"
        "\u2010\u2011\u2012\u2013\u2212",
        "aceopxyisjkmhtbnoavtipnni'''\"\"-----",
        strict=True,
    )
)


class Meaning(NamedTuple):
    """One thing that a stretch of text can stand for. What doesn't apply is empty."""

    kind: Literal[
        "name", "value", "code", "hint", "label", "cue", "domain", "number", "time", "day"
    ]
    """A `code` looks like a slot's values but is none of them. A `cue` only suggests a slot,
    and a `hint` a value."""
    domain: str = ""
    slot: str = ""
    """As acts name it."""
    value: str = ""
    """As the world spells it."""


class _Folding(dict[int, str]):
    def __missing__(self, code: int) -> str:
        letter = chr(code)
        if unicodedata.category(letter) in ("Cf", "Mn", "Me"):
            return _UNSEEN
        plain = unicodedata.normalize("NFKD", letter).lower()[0]
        plain = str(unicodedata.digit(plain)) if plain.isdigit() else plain
        return self.setdefault(code, _LOOK_ALIKES.get(plain, plain))


_FOLDING = _Folding()


def folded(text: str) -> str:
    """Return a text in plain lower-case letters, with each character in its place."""
    return text.lower() if text.isascii() else text.translate(_FOLDING)


def words_with_places(text: str) -> list[tuple[int, int, str]]:
    """Return the start, the end and the key of each word of a folded text."""
    return [(*word.span(), _key(word[0])) for word in _WORD.finditer(text)]


@lru_cache(maxsize=2**14)
def key_of(text: str) -> str:
    """Return what all ways to write a text have in common."""
    return "".join(map(_key, _WORD.findall(folded(text))))


def _key(word: str) -> str:
    return _SPELLINGS.get(word) or word.replace("'", "").replace(_UNSEEN, "")


class Lexicon:
    """Texts with their meanings. A look-up is a binary search, so its size hardly matters."""

    def __init__(self) -> None:
        self._meanings: dict[str, tuple[Meaning, ...]] = {}
        self._keys: list[str] = []

    def add(self, text: str, meaning: Meaning) -> None:
        """Give a text one more meaning."""
        if (key := key_of(text)) and meaning not in (known := self._meanings.get(key, ())):
            self._meanings[key] = (*known, meaning)

    def get(self, key: str) -> tuple[Meaning, ...]:
        """Return the meanings of a key."""
        return self._meanings.get(key, ())

    def find(
        self, text: str, words: Sequence[tuple[int, int, str]]
    ) -> Iterator[tuple[int, int, tuple[Meaning, ...]]]:
        """Yield the start, the end and the meanings of each entry in a folded text."""
        if len(self._keys) != len(self._meanings):
            self._keys = sorted(self._meanings)
        keys, entries, count = self._keys, self._meanings, len(words)
        for at, (start, end, key) in enumerate(words):
            while True:
                if key in entries:
                    yield start, end, entries[key]
                elif key.endswith(_ENDINGS) and (inflected := self._inflected(key, text[:end])):
                    yield start, end, inflected
                place, at = bisect_left(keys, key), at + 1
                if at == count or place == len(keys) or not keys[place].startswith(key):
                    break
                if words[at][0] > end + 1 and _BREAK.search(text, end, words[at][0]):
                    break
                end, key = words[at][1], key + words[at][2]

    def _inflected(self, key: str, text: str) -> tuple[Meaning, ...]:
        """A name takes no ending but `'s`."""
        stems = (key.removesuffix(ending) for ending in _ENDINGS)
        found = (m for stem in stems if len(stem) > 2 for m in self._meanings.get(stem, ()))
        return tuple(m for m in found if m.kind != "name" or text.endswith("'s"))
