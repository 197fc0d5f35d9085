"""Spell heard values as the database does: `7 pm` is `19:00`, and `Guest House` `guesthouse`."""

import difflib
import re
import unicodedata
from functools import cache, lru_cache

from multiwoz_gym.cambridge.database import column_values
from multiwoz_gym.cambridge.ontology import goal_name
from multiwoz_gym.domain.acts import Act

NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TIME_SLOTS = ("leave at", "arrive by", "book time")
_COUNT_SLOTS = ("book people", "book stay", "stars", "choice")
_TIME = re.compile(r"(\d{1,2})(?:[:.]?(\d\d))? ?(?:([ap])\.? ?m\.?|o'clock)?", re.IGNORECASE)
_KIND_OF_PLACE = re.compile(r"(?: type)?(?: hotel| restaurant)?$", re.IGNORECASE)
_NAMED_TIMES = {"noon": "12:00", "midday": "12:00", "midnight": "24:00"}
# "northern european" is not "modern european", which scores 0.8.
_MIN_SIMILARITY = 0.88


def ground(act: Act) -> Act:
    """Return an act with its value spelt as in the database. An unknown value stays as it is."""
    intent, domain, slot, value = act
    return [intent, domain, slot, _spelling(domain, slot, value)]


@lru_cache(maxsize=2**14)
def _spelling(domain: str, slot: str, value: str) -> str:
    if slot in _TIME_SLOTS:
        return _time(value)
    if slot in _COUNT_SLOTS and value.lower() in NUMBER_WORDS:
        return str(NUMBER_WORDS.index(value.lower()))
    known, letters = _known(domain, slot), _letters(value)
    for spelling in (letters, _letters(_KIND_OF_PLACE.sub("", value))):
        if spelling in known:
            return known[spelling]
    # A number that is nearly right is another number.
    if sum(map(str.isalpha, letters)) > len(letters) / 2 and slot != "postcode":
        for close in difflib.get_close_matches(letters, known, 1, _MIN_SIMILARITY):
            return known[close]
    return value


def _time(value: str) -> str:
    time = _TIME.fullmatch(value)
    if not time:
        return _NAMED_TIMES.get(value.lower(), value)
    hour = int(time[1])
    if time[3]:
        hour = hour % 12 + 12 * (time[3].lower() == "p")
    return f"{hour:02d}:{time[2] or '00'}"


@cache
def _known(domain: str, slot: str) -> dict[str, str]:
    return {_letters(value): value for value in column_values(domain, goal_name(domain, slot))}


def _letters(value: str) -> str:
    plain = unicodedata.normalize("NFKD", value.lower()).removeprefix("the ")
    return "".join(filter(str.isalnum, plain)) or value
