"""Finding the values that are everyday words, such as an area, "free", or "no parking"."""

import re
from collections.abc import Collection, Iterator
from functools import cache

from multiwoz_gym.cambridge.database import column_values
from multiwoz_gym.domain.values import DAYS
from multiwoz_gym.text.values import NUMBER_WORDS

Trait = tuple[int, str, str]
"""Where a value stands in a clause, its slot, and its spelling in the database."""

_OTHER_WORDINGS = {
    "centre": "cent(?:re|er|ral|rally)",
    "north": "north(?:ern)?",
    "south": "south(?:ern)?",
    "east": "east(?:ern)?",
    "west": "west(?:ern)?",
    "cheap": "cheap(?:ly|er|est)?|inexpensive",
    "moderate": "moderate(?:ly)?|mid.?range",
    "expensive": "expensive(?:ly)?|pricey",
    "guesthouse": "guest ?houses?",
    "swimmingpool": "swimming ?pools?",
    "concerthall": "concert ?halls?",
    "nightclub": "night ?clubs?",
    "theatre": "theat(?:re|er)s?",
    "boat": "boat(?:s|ing)?",
    "architecture": "architectur(?:e|al)",
}
_STARS = re.compile(
    r"\b(\d|{0})[ -]*stars?\b|\bstars?(?: rating)?(?: of| is|\W+) ?(?:an? )?(\d|{0})\b".format(
        "|".join(NUMBER_WORDS)
    )
)
NEGATION = re.compile(
    r"n't\b|\b(?:no|not|none|nothing|neither|nor|without|lacks?|cannot|unable|unavailable)\b"
)
NOTHING_FOUND = re.compile(
    r"\b(?:found|find) (?:no|nothing)\b|(?:n't|not|unable to) (?:able to )?(?:find|locate) a"
    r"|\b(?:no|nothing|none|n't \w+ any)\b[\w ]{0,40}\b(?:match|meet|fit)"
    r"|\bno results|\b(?:none|nothing) (?:is |are )?(?:available|came up)|\bno luck"
)
_FACILITIES = {"parking": re.compile(r"\bparking\b"), "internet": re.compile(r"internet|wi.?fi")}
_DENIED_AFTER = re.compile(r"\W*(?:no\W*(?:$|[,.])|(?:is|are)(?: not|n't| unavailable))")
_SET_APART = re.compile(r"[,;]|\band (?=it|they|has|have|there|is|offers|does|no\b|free)")
_FREE = re.compile(
    r"(?<!feel )\bfree\b(?! (?:parking|wi|internet))"
    r"|\b(?:no|n't (?:an?|any|have an?|charge an?)) (?:entrance |entry |admission )?"
    r"(?:fee|charge|cost)|n't cost anything"
)
_UNKNOWN = re.compile(
    r"unknown|unlisted|unavailable|unsure|(?:not|n't) (?:\w+ ){0,3}"
    r"(?:know|known|sure|list|listed|available|provided?|show|shown|specif|given|posted|see\b)"
    r"|(?:\bno|not|n't) .*\b(?:info|information|listed|on file|records?|database|system)\b"
    r"|\b(?:i|we) (?:do not|don't) have"
)
_UNKNOWABLE = {
    "entrance fee": re.compile(r"\b(?:fees?|admission|entrance|cost|price)\b"),
    "phone": re.compile(r"phone"),
}


def named_values(clause: str) -> Iterator[Trait]:
    """Yield each area, price range, cuisine, type, day and star rating that a clause names.

    :param clause: A clause in lower case, with blanks in the place of its names and addresses.
    """
    pattern, values = _values()
    for found in pattern.finditer(clause):
        yield found.start(), *values[(found.lastindex or 0) - 1]
    for found in _STARS.finditer(clause):
        stars = found[1] or found[2]
        yield found.start(), "stars", stars if stars.isdigit() else str(NUMBER_WORDS.index(stars))


def facilities(clause: str) -> Iterator[Trait]:
    """Yield whether a clause says that a hotel has parking, and whether it has internet.

    :param clause: A clause in lower case.
    """
    for slot, pattern in _FACILITIES.items():
        if found := pattern.search(clause):
            before = _SET_APART.split(clause[: found.start()])[-1]
            is_denied = NEGATION.search(before) or _DENIED_AFTER.match(clause, found.end())
            yield found.start(), slot, "no" if is_denied else "yes"


def absences(clause: str, asked: Collection[str], told: Collection[str]) -> Iterator[Trait]:
    """Yield where a clause says that a fee or a phone number is not known, or that entry is free.

    :param clause: A clause in lower case, with blanks in the place of its names and addresses.
    :param asked: The slots that the user has just asked for.
    :param told: The slots for which the reply has a value.
    """
    unknown = _UNKNOWN.search(clause)
    if not unknown and (free := _FREE.search(clause)):
        yield free.start(), "entrance fee", "free"
    if unknown:
        named = [slot for slot, word in _UNKNOWABLE.items() if word.search(clause)]
        asked = (
            () if NOTHING_FOUND.search(clause) or re.search(r"\bany\w* (?!info)", clause) else asked
        )
        meant = [slot for slot in named or asked if slot in _UNKNOWABLE and slot not in told]
        yield from ((unknown.start(), slot, "unknown") for slot in meant[:1])


@cache
def _values() -> tuple[re.Pattern[str], list[tuple[str, str]]]:
    columns = {
        "food": column_values("restaurant", "food"),
        "area": column_values("restaurant", "area"),
        "price range": column_values("restaurant", "pricerange"),
        "type": column_values("hotel", "type") + column_values("attraction", "type"),
        "day": list(DAYS),
    }
    values = [(slot, value) for slot, column in columns.items() for value in column]
    values.sort(key=lambda pair: -len(pair[1]))  # "north american" is a cuisine, and no area.
    wordings = (_OTHER_WORDINGS.get(value, f"{value}s?") for _, value in values)
    return re.compile(r"\b(?:{})\b".format("|".join(f"({each})" for each in wordings))), values
