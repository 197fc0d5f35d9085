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
from multiwoz_gym.engines.options import TEXT_ENV_ID
from multiwoz_gym.evaluation.intervals import Estimate, Ratio, wilson_interval
from multiwoz_gym.evaluation.summaries import WIDTH, count_table, score_table, summarise
from multiwoz_gym.evaluation.transcript import Transcript
from multiwoz_gym.text.chats import describe_stop

_VERDICTS = ("served", "complete", "success")
_COUNTS = ("turns", "tool_calls", "tool_errors", "false_statements")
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
        trials = {
            name: np.array([row[name] for row in self.rows], float).reshape(-1, self.trials)
            for name in _VERDICTS + _COUNTS
        }
        by_goal = {name: values.mean(axis=1) for name, values in trials.items()}
        wins = trials["served"].sum(axis=1).astype(int)
        for k in range(1, self.trials + 1):
            by_goal[f"pass^{k}"] = np.array([comb(won, k) / comb(self.trials, k) for won in wins])
        estimates = {name: _estimate(name, values) for name, values in by_goal.items()}
        failures = (reason for each in self.transcripts for reason in _reasons(each))
        stops = (reason for row in self.rows for reason in row.get("early_stops", ()))
        return {
            "dialogues": len(wins),
            "trials": self.trials,
            **summarise(estimates, self.left_out, failures=failures, early_stops=stops),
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
        return [textwrap.fill(note, WIDTH) for note in (*summary["warnings"], *notes)]

    def __str__(self) -> str:
        summary, notes = self.summary, self._notes()
        passes = [f"pass^{k}" for k in range(2, self.trials + 1)]
        formats = dict.fromkeys([*_VERDICTS, *passes], ".1%") | dict.fromkeys(_COUNTS, ".2f")
        times = f", {self.trials} trials each" if passes else ""
        lines = score_table(f"{summary['dialogues']:,} goals{times}", summary, formats)
        lines += ["", *notes] if notes else []
        return "\n".join([TEXT_ENV_ID, *lines, *count_table("not served", summary["failures"])])

    __repr__ = __str__


def _reasons(transcript: Transcript) -> list[str]:
    """A dialogue's faults without their domains and slots."""
    return sorted({f.partition(": ")[2].partition(" (")[0] or f for f in transcript.faults})


def _estimate(name: str, values: Any) -> Estimate | None:
    if name not in _COUNTS:  # With several trials a goal's mean varies less, so this errs wide.
        return Estimate(mean := float(values.mean()), *wilson_interval(mean, len(values)))
    ratio = Ratio.of(values, np.ones(len(values)))
    highest = MAX_TURNS if name == "turns" else inf if len(values) > 1 else 1e6
    return ratio and ratio.estimate(0.0, highest)
