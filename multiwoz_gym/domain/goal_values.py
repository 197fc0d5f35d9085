"""Reading the values of a goal as people write them."""

import re
import unicodedata
from functools import cache

from multiwoz_gym.domain.database import INDIFFERENT, column_values
from multiwoz_gym.domain.goal_statistics import goal_values

TIME_SLOTS = ("arriveBy", "leaveAt", "time")
COUNT_SLOTS = ("people", "stay")
DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_TIME = re.compile(r"([01]?[0-9]|2[0-4]):([0-5][0-9])(?::00)?")
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split())}
_FACILITY = {"free": "yes", "true": "yes", "false": "no"}
_SYNONYMS = {
    **dict.fromkeys(("stars", *COUNT_SLOTS), _NUMBERS),
    **dict.fromkeys(("parking", "internet"), _FACILITY),
    "day": {day[:length]: day for day in DAYS for length in (3, 4, 5)},
    "area": {"center": "centre"},
    # MultiWOZ's goals spell these as its database did before ConvLab corrected it.
    "type": {"mutliplesports": "multiple sports"},
    "name": {"ask": "ask restaurant", "mezebarrestaurant": "meze bar"},
}


def tidied(text: str) -> str:
    """Return a text in lower case, with single plain spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def squashed(text: str) -> str:
    """Return what is left of a name without its case, accents, punctuation, spaces and "the"."""
    letters = unicodedata.normalize("NFKD", tidied(text).removeprefix("the "))
    return "".join(filter(str.isalnum, letters))


@cache
def known_values(domain: str, slot: str) -> dict[str, str]:
    """Return the values that a slot has in the database, each under its squashed spelling."""
    values = column_values(domain, slot) or (DAYS if slot == "day" else goal_values(domain, slot))
    if domain == "taxi":
        places = ("attraction", "hotel", "restaurant")
        values = [*(name for place in places for name in column_values(place, "name")), *values]
    return {squashed(value): value for value in values}


def read_value(domain: str, slot: str, text: str) -> str | None:
    """Return the value that a text stands for, or None if it stands for no single one."""
    text = tidied(text)
    if text in (*INDIFFERENT, "any"):
        return "dontcare"
    if slot in TIME_SLOTS:
        return _read_time(text)
    text = _SYNONYMS.get(slot, {}).get(squashed(text), text)
    if slot in COUNT_SLOTS or slot == "stars":
        # Squashing would turn -2 into 2, and 1.5 into 15.
        return str(int(text)) if text.isdecimal() else None
    return known_values(domain, slot).get(squashed(text))


def _read_time(text: str) -> str | None:
    if match := _TIME.fullmatch(text):
        return f"{match[1]:0>2}:{match[2]}"
    if match := re.fullmatch(r"(0?[1-9]|1[0-2])(?::([0-5][0-9]))? ?([ap])\.?m\.?", text):
        return f"{int(match[1]) % 12 + 12 * (match[3] == 'p'):02}:{match[2] or '00'}"
    return None
