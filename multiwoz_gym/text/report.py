"""The scores of a text agent."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import comb, inf
from typing import Any

import numpy as np

from multiwoz_gym.domain.outcome import MAX_TURNS
from multiwoz_gym.engines.options import TEXT_ENV_ID, describe_left_out
from multiwoz_gym.evaluation.intervals import Ratio, wilson_interval
from multiwoz_gym.evaluation.transcript import Transcript
from multiwoz_gym.text.chats import describe_stop

_RATES = {"served": "Served", "complete": "ConvLab's complete", "success": "ConvLab's success"}
_COUNTS = {
    "turns": "Turns",
    "tool_calls": "Tool calls",
    "tool_errors": "Tool errors",
    "false_statements": "False statements",
}
_NO_CALLS = (
    "No tool was ever called. Check that the model is shown the tools: a server may drop them "
    "from the prompt if the model's chat template has no place for them."
)


@dataclass(frozen=True, repr=False)
class TextReport:
    """How a text agent's dialogues went. It prints as a table."""

    rows: Sequence[dict[str, Any]]
    """The verdicts and counts of each trial, in the order of the goals and then of their trials."""
    transcripts: Sequence[Transcript]
    """The dialogue of each row."""
    trials: int
    """How many times each goal was played."""
    left_out: dict[str, int] = field(default_factory=dict)
    """How many of the given goals were not played because no system can win them, by reason."""

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The means as plain data, with 95% `intervals` in which a goal counts as one draw."""
        names = (*_RATES, *_COUNTS)
        by_goal = {name: self._by_goal(name).mean(axis=1) for name in names}
        wins = self._by_goal("served").sum(axis=1)
        for k in range(1, self.trials + 1):
            by_goal[f"pass^{k}"] = np.array(
                [comb(int(won), k) / comb(self.trials, k) for won in wins]
            )
        reasons = (
            {fault.partition(": ")[2].partition(" (")[0] or fault for fault in transcript.faults}
            for transcript in self.transcripts
        )
        return {
            "dialogues": len(wins),
            "trials": self.trials,
            **{name: float(values.mean()) for name, values in by_goal.items()},
            "intervals": {name: _interval(name, values) for name, values in by_goal.items()},
            "failures": dict(Counter(r for own in reasons for r in sorted(own)).most_common()),
            "left_out": {"goals": sum(self.left_out.values()), "reasons": dict(self.left_out)},
            "early_stops": dict(
                Counter(r for row in self.rows for r in row.get("early_stops", ()))
            ),
            "tokens": dict(sum((Counter(row.get("tokens")) for row in self.rows), Counter())),
            "warnings": [] if by_goal["tool_calls"].any() else [_NO_CALLS],
        }

    def _notes(self) -> list[str]:
        """What a reader must know to make sense of the scores."""
        summary = self.summary
        notes = [
            f"In {count:,} of {len(self.rows):,} dialogues, {describe_stop(reason)}."
            for reason, count in summary["early_stops"].items()
        ]
        if tokens := Counter(summary["tokens"]):
            notes.append(
                f"Tokens in all: {tokens['prompt_tokens']:,} in prompts, "
                f"{tokens['completion_tokens']:,} in replies."
            )
        return [line for note in (*summary["warnings"], *notes) for line in textwrap.wrap(note, 80)]

    def _by_goal(self, name: str) -> Any:
        return np.array([row[name] for row in self.rows], float).reshape(-1, self.trials)

    def __str__(self) -> str:
        summary = self.summary
        passes = {f"pass^{k}": f"pass^{k}" for k in range(2, self.trials + 1)}
        times = f", each played {self.trials} times" if passes else ""
        lines = [f"{TEXT_ENV_ID}, {summary['dialogues']:,} goals{times}"]
        for name, label in {**_RATES, **passes, **_COUNTS}.items():
            form = ".2f" if name in _COUNTS else ".1%"
            low, high = summary["intervals"][name]
            lines.append(f"{label:<20}{summary[name]:>7{form}}  [{low:{form}}, {high:{form}}]")
        lines += self._notes()
        if self.left_out:
            lines += textwrap.wrap(describe_left_out(self.left_out), 80)
        lines += ["Why users were not served:"] * bool(summary["failures"])
        lines += [f"{count:>7,}  {reason}" for reason, count in summary["failures"].items()]
        return "\n".join(lines)

    __repr__ = __str__


def _interval(name: str, values: Any) -> list[float]:
    if name not in _COUNTS:  # With several trials a goal's mean varies less, so this errs wide.
        return wilson_interval(float(values.mean()), len(values))
    ratio = Ratio.of(values, np.ones(len(values)))
    highest = MAX_TURNS if name == "turns" else inf if len(values) > 1 else 1e6
    return list(ratio.estimate(0.0, highest)[1:]) if ratio else [0.0, highest]
