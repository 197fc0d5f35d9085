"""The English of `english.toml`, and the one way in which its patterns are matched."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

_ENGLISH = tomllib.loads(Path(__file__).with_name("english.toml").read_text(encoding="utf-8"))


def _patterns(section: str) -> dict[str, str]:
    return {name: "(?:{})".format(p.replace("\n", "")) for name, p in _ENGLISH[section].items()}


def _phrases(text: str) -> list[str]:
    return re.split(r",\s+", text) if text else []


class Scale(NamedTuple):
    """Something that entities have more or less of, and the words for it."""

    nouns: list[str]
    units: list[str]
    low: list[str]
    middle: list[str]
    high: list[str]


PATTERNS, SIGNALS = _patterns("patterns"), _patterns("signals")
CONSENT, SHORTHAND = _patterns("consent"), _patterns("shorthand")
FUNCTION_WORDS = frozenset(_ENGLISH["function_words"].split())
COMMON_WORDS = FUNCTION_WORDS | frozenset(_ENGLISH["common_words"].split())
KEYWORDS = frozenset(_ENGLISH["keywords"].split())
THESAURUS = [_phrases(group) for group in _ENGLISH["thesaurus"]]
CODES = {label: _phrases(names) for label, names in _ENGLISH["codes"].items()}
REWRITES: dict[str, list[list[str]]] = _ENGLISH["rewrites"]
UNITS: dict[str, tuple[float, str]] = _ENGLISH["units"]
SCALES = {
    name: Scale(*(_phrases(scale.get(part, "")) for part in Scale._fields))
    for name, scale in _ENGLISH["scales"].items()
}


def degrees(adjective: str) -> list[str]:
    """Return `heavy`, `heavier` and `heaviest`."""
    irregular = {"good": "better best", "bad": "worse worst", "far": "further furthest"}
    irregular |= {"lots": "more most", "little": "less least", "big": "bigger biggest"}
    stem = re.sub("e$", "", re.sub("e?y$", "i", adjective))
    return [adjective, *irregular.get(adjective, f"{stem}er {stem}est").split()]


ADJECTIVES: dict[str, tuple[int, dict[str, int]]] = {}
"""For each form of an adjective, its degree from 0 to 2, and its direction on each scale."""
for _name, _scale in SCALES.items():
    for _sign, _words in ((-1, _scale.low), (1, _scale.high)):
        for _word in _words:
            for _degree, _form in enumerate([_word] if " " in _word else degrees(_word)):
                ADJECTIVES.setdefault(_form, (_degree, {}))[1][_name] = _sign


@cache
def whole(pattern: str) -> re.Pattern[str]:
    """Return a pattern that matches only whole words. In it, `<name>` is one of `PATTERNS`."""
    while named := re.search(r"<(\w+)>", pattern):
        pattern = pattern.replace(named[0], PATTERNS[named[1]])
    return re.compile(rf"(?<!\S)(?:{pattern})(?!\S)")


def has(pattern: str, text: str) -> bool:
    """Return whether some whole words of a text match a pattern."""
    return whole(pattern).search(text) is not None
