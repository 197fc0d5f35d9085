"""Values as text: their normal spelling, their size, and reading them as people type them."""

import math
import re
import unicodedata
from collections.abc import Callable

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
INDIFFERENT = ("", "dont care", "not mentioned", "don't care", "dontcare", "do n't care")
UNKNOWN_SPELLINGS = ("?", "not available", "unknown")
"""A cell that holds one of these counts as empty."""

_TIME = re.compile(r"([01]?[0-9]|2[0-4]):([0-5][0-9])(?::00)?")
_TWELVE_HOUR_TIME = re.compile(r"(0?[1-9]|1[0-2])(?::([0-5][0-9]))? ?([ap])\.?m\.?")
_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?")
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split())}
_WEEKDAYS = {day[:length]: day for day in DAYS for length in (3, 4, 5, None)}
_YES_OR_NO = {"yes": "yes", "true": "yes", "1": "yes", "no": "no", "false": "no", "0": "no"}
_PUNCTUATION = re.compile(r"(?!(?<=\d)[.:]\d|^-\d)[\W_]")


def tidied(text: str) -> str:
    """Return a text in lower case, with single plain spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def squashed(text: str) -> str:
    """Return what is left of a name without its case, accents, punctuation, spaces and "the"."""
    return "".join(filter(str.isalnum, gist(text)))


def gist(text: str) -> str:
    """Return a text `squashed`, but for the marks that tell 23.60 from 2360, and -2 from 2."""
    return _PUNCTUATION.sub("", unicodedata.normalize("NFKD", tidied(text).removeprefix("the ")))


def normal_spelling(value: str) -> str:
    """Return the one spelling of all that count as the same value, such as `9:15` and `09:15`."""
    text = " ".join(value.lower().split())
    if text in UNKNOWN_SPELLINGS:
        return "unknown"
    return text.zfill(5) if text[1:2] == ":" else text


def magnitude(value: str) -> float:
    """Return a number's size, a time's minutes since midnight, or NaN for anything else."""
    try:
        hours, *minutes = value.split(":")
        size = int(hours) * 60 + int(minutes[0]) if minutes else float(value)
    except ValueError:
        return math.nan
    return size if math.isfinite(size) else math.nan


def read_time(text: str) -> str | None:
    """Return `9:15 pm` or `21:15` as `21:15`."""
    if match := _TIME.fullmatch(text):
        return f"{match[1]:0>2}:{match[2]}"
    if match := _TWELVE_HOUR_TIME.fullmatch(text):
        return f"{int(match[1]) % 12 + 12 * (match[3] == 'p'):02}:{match[2] or '00'}"
    return None


def read_count(text: str) -> str | None:
    """Return `four` or `04` as `4`."""
    return str(int(text)) if text.isdecimal() else _NUMBERS.get(squashed(text))


def read_number(text: str) -> str | None:
    """Return a bare number as it is, and `four` as `4`."""
    is_number = _NUMBER.fullmatch(text) and math.isfinite(float(text))
    return text if is_number else _NUMBERS.get(text)


READERS: dict[str, Callable[[str], str | None]] = {
    "time": read_time,
    "count": read_count,
    "number": read_number,
    "weekday": lambda text: _WEEKDAYS.get(squashed(text)),
    "yes-no": _YES_OR_NO.get,
}
"""For each kind of slot but text, from a tidied text to its value or to None."""
