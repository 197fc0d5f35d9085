"""Cambridge's values, for the code that knows its slots by their names in goals."""

from functools import cache

from multiwoz_gym.cambridge.goal_statistics import goal_values
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.schema import Slot
from multiwoz_gym.domain.values import DAYS, squashed

TIME_SLOTS = ("arriveBy", "leaveAt", "time")


def _slot(domain: str, key: str) -> Slot:
    own = CAMBRIDGE.domains[domain]
    return own.columns.get(key) or own.booking.get(key) or Slot(key, "detail")


@cache
def known_values(domain: str, key: str) -> dict[str, str]:
    """Return the values that a slot has, each under its squashed spelling."""
    slot = _slot(domain, key)
    values = DAYS if slot.name == "book day" else CAMBRIDGE.domains[domain].values(slot)
    return {squashed(value): value for value in values or goal_values(domain, key)}


def read_value(domain: str, key: str, text: str) -> str | None:
    """Return the value that a text stands for, or None if it stands for no single one."""
    return CAMBRIDGE.domains[domain].read(_slot(domain, key), text)
