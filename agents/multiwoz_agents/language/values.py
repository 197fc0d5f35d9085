"""The slots whose few values the model classifies, as the corpus does. It copies all others."""

from functools import cache

from multiwoz_agents.language.phrases import NUMBER_WORDS, VALUE_WORDS
from multiwoz_agents.language.text import squash
from multiwoz_gym.domain.database import column_values

AMENITIES = ("internet", "parking")


@cache
def closed_values(domain: str, slot: str) -> tuple[str, ...]:
    """The slot's values, or none if it is open."""
    if (domain, slot) == ("attraction", "type"):
        return tuple(column_values(domain, slot))
    return {
        "area": tuple(column_values("hotel", "area")),
        "day": tuple(column_values("train", "day")),
        "price range": tuple(column_values("hotel", "pricerange")),
        "stars": tuple("012345"),
        **dict.fromkeys(AMENITIES, ("yes", "no")),
    }.get(slot, ())


def closed_value(domain: str, slot: str, written: str) -> str | None:
    """The value that words such as "the north side" or "four" stand for, if just one."""
    found = [
        value
        for value in closed_values(domain, slot)
        if any(squash(spelling) in squash(written) for spelling in _spellings(value))
    ]
    if written.lower() in found:
        return written.lower()
    return found[0] if len(found) == 1 and "not " not in written.lower() else None


def _spellings(value: str) -> tuple[str, ...]:
    others = (NUMBER_WORDS[int(value)],) if value.isdigit() else VALUE_WORDS.get(value, ())
    return (value, *others)
