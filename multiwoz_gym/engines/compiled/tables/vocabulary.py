"""The closed set of values that a goal on the compiled engine can hold."""

from functools import cache

from multiwoz_gym.domain.codes import NUMBERS
from multiwoz_gym.domain.database import column_values
from multiwoz_gym.domain.goal_statistics import goal_values
from multiwoz_gym.domain.goals import TIME_SLOTS

_TIMES = [f"{h:0{digits}}:{m:02}" for digits in (2, 1) for h in range(25) for m in range(60)]


@cache
def representable_values(domain: str, slot: str) -> dict[str, None]:
    """The values, in a fixed order, that a slot can be given."""
    values = ["dontcare", *goal_values(domain, slot), *column_values(domain, slot)]
    if slot in TIME_SLOTS:
        values += _TIMES
    elif slot in ("people", "stay", "stars"):
        values += NUMBERS
    elif domain == "taxi" and slot in ("departure", "destination"):
        values += goal_values("taxi", "departure") + goal_values("taxi", "destination")
        for place in ("attraction", "hotel", "restaurant"):
            values += representable_values(place, "name")
    return dict.fromkeys(values)
