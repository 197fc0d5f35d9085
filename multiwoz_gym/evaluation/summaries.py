"""What the reports on acts and on text share: the form of a summary, and its tables."""

import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from multiwoz_gym.domain import outcome
from multiwoz_gym.engines.options import describe_left_out
from multiwoz_gym.evaluation.intervals import Estimate

WIDTH = 80
"""The columns that a printed table may fill."""
HABITS = {
    "many_questions": ("turns with three or more questions", ".1%"),
    "unasked_contacts": ("phones and postcodes given unasked, in a dialogue", ".2f"),
    "untold_bounds": ("offers that leave out a bounded value, such as the arrival", ".1%"),
    "early_bookings": ("bookings tried with a detail missing", ".1%"),
    "late_ride_questions": ("rides with a question in or after the turn that sends them", ".1%"),
    "unsaid_ride_ends": ("rides sent with an end of the goal's unsaid", ".1%"),
}
"""What tables call each habit, and how they show it."""
RANGES = {
    **dict.fromkeys((*outcome.VERDICTS, *outcome.RATES, *HABITS), (0.0, 1.0)),
    **dict.fromkeys(("turns", "successful_turns"), (1.0, float(outcome.MAX_TURNS))),
    **dict.fromkeys(("acts_per_turn", "unasked_contacts"), (0.0, math.inf)),
    "return": (
        outcome.FAILURE_REWARD + outcome.TURN_REWARD * (outcome.MAX_TURNS - 1),
        outcome.SUCCESS_REWARD,
    ),
}
"""The values that each score can take, which bound its intervals."""
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Return a text as one line, with what a terminal would take for a command spelled out."""
    return _CONTROLS.sub(lambda match: " " if match[0].isspace() else ascii(match[0])[1:-1], text)


def summarise(
    estimates: Mapping[str, Estimate | None], left_out: Mapping[str, int], **causes: Iterable[str]
) -> dict[str, Any]:
    """Return each score, the `intervals` of those that are defined, and `left_out`, for JSON.

    :param causes: Further entries, in which each distinct text is counted, the commonest first.
    """
    return {
        **{name: estimate and estimate.value for name, estimate in estimates.items()},
        "intervals": {name: [own.low, own.high] for name, own in estimates.items() if own},
        **{name: dict(Counter(texts).most_common()) for name, texts in causes.items()},
        "left_out": {"goals": sum(left_out.values()), "reasons": dict(left_out)},
    }


def score_table(heading: str, summary: Mapping[str, Any], formats: Mapping[str, str]) -> list[str]:
    """Return a line for each defined score that `formats` names, and a note on goals left out."""
    rows = {name: name.replace("_", " ") for name in formats if name in summary["intervals"]}
    width = max(len(heading) + 1, 26)
    lines = [f"{heading:<{width}}   score   95% interval"]
    for name, label in rows.items():
        form, (low, high) = formats[name], summary["intervals"][name]
        lines.append(f"{label:<{width}}{summary[name]:>8{form}}   {low:{form}} to {high:{form}}")
    if reasons := summary["left_out"]["reasons"]:
        lines += ["", *textwrap.wrap(describe_left_out(reasons), WIDTH)]
    return lines


def count_table(heading: str, counts: Mapping[str, int]) -> list[str]:
    """Return an empty line and a table of dialogues by cause, or nothing if there are none."""
    width = max(34, *map(len, (heading, *counts)))
    rows = [f"{cause:<{width}}{count:>9,}" for cause, count in counts.items()]
    return ["", f"{heading:<{width}}dialogues", *rows] if counts else []
