"""What an engine reports about a dialogue, and the reward that follows from it."""

from enum import IntFlag
from typing import Any

import numpy as np

from multiwoz_gym.domain.world import MAX_DOMAINS

MAX_TURNS = 20
TURN_REWARD, SUCCESS_REWARD, FAILURE_REWARD = -1.0, 80.0, -40.0


class Fault(IntFlag):
    """What went wrong in one domain of a goal, as ConvLab's evaluator sees it."""

    NOT_BOOKED = 1
    UNANSWERED = 2
    WRONG_ENTITY = 4
    WRONG_BOOKING = 8


class Unserved(IntFlag):
    """Why the user was not served in one domain."""

    UNNAMED = 1
    WRONG_ENTITY = 2
    UNANSWERED = 4
    FALSE_VALUE = 8
    NOT_BOOKED = 16
    WRONG_BOOKING = 32
    NO_REFERENCE = 64
    UNWANTED_BOOKING = 128


VERDICTS = ("served", "complete", "success", "strict_success")
RATES = ("inform_precision", "inform_recall", "inform_f1", "book_rate")

# A rate is NaN where it is undefined.
OUTCOME = np.dtype([*((name, "?") for name in VERDICTS), *((name, "f8") for name in RATES)], True)

STATUS = np.dtype(
    [
        ("turn", "i4"),
        ("acts_said", "i4"),
        ("dropped_acts", "i4"),
        ("terminated", "?"),
        # The rest is zero until the dialogue ends. The arrays go by the world's domains.
        ("lost_patience", "?"),
        ("in_goal", "u1", (MAX_DOMAINS,)),
        ("faults", "u1", (MAX_DOMAINS,)),
        ("unserved", "u1", (MAX_DOMAINS,)),
        ("outcome", OUTCOME),
    ],
    align=True,
)


def reward(terminated: Any, succeeded: Any, acts_said: Any, act_penalty: float) -> Any:
    """Return the reward of one step, or of each step if given arrays."""
    ending = FAILURE_REWARD + succeeded * (SUCCESS_REWARD - FAILURE_REWARD)
    return TURN_REWARD + terminated * (ending - TURN_REWARD) - act_penalty * acts_said


def outcome_names(is_cambridge: bool) -> tuple[str, ...]:
    """Return the fields of an outcome that a world has. Only Cambridge has ConvLab's scores."""
    return VERDICTS + RATES if is_cambridge else VERDICTS[:1]


def outcome_dict(values: tuple[Any, ...], is_cambridge: bool = True) -> dict[str, Any]:
    """Return an outcome's values by name, with None for NaN."""
    named = zip(outcome_names(is_cambridge), values, strict=False)
    return {name: value if value == value else None for name, value in named}
