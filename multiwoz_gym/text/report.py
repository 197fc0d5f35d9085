"""The scores of a text agent."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import comb, inf
from os import PathLike
from typing import Any, cast

import numpy as np

from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.outcome import MAX_TURNS
from multiwoz_gym.engines.options import TEXT_ENV_ID
from multiwoz_gym.errors import InputError
from multiwoz_gym.evaluation.intervals import Estimate, Ratio, paired_interval, wilson_interval
from multiwoz_gym.evaluation.summaries import WIDTH, count_table, score_table, summarise
from multiwoz_gym.evaluation.transcript import Transcript
from multiwoz_gym.text.chats import describe_stop
from multiwoz_gym.text.env import REVISION
from multiwoz_gym.text.journal import Journal

_VERDICTS = ("served", "complete", "success")
_COUNTS = ("turns", "tool_calls", "tool_errors", "false_statements")
FORMATS = dict.fromkeys(_VERDICTS, ".1%") | dict.fromkeys(_COUNTS, ".2f")
"""How tables show each score."""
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
    world: str = CAMBRIDGE.name
    """The name of the world that was played, or of the range of them."""
    world_hash: str = field(default_factory=lambda: CAMBRIDGE.hash)
    """The hash of that world or range."""
    revision: int = REVISION
    """The revision of the environment. Scores of two revisions can't be compared."""

    @classmethod
    def from_journal(cls, path: str | PathLike[str]) -> "TextReport":
        """Return the report on the goals of which a journal holds every trial.

        :param path: The journal of an evaluation, of any revision.
        """
        journal = Journal(path, None, same_agent=True)
        trials = 1 + max((trial for _, trial in journal.entries), default=0)
        counts = Counter(goal for goal, _ in journal.entries)
        whole = [
            journal.entries[key] for key in sorted(journal.entries) if counts[key[0]] == trials
        ]
        if not whole:
            raise InputError(f"{path} is missing, or holds no goal with all its trials.")
        rows, transcripts = zip(*whole, strict=True)
        world, revision = journal.conditions["world"], journal.conditions["revision"]
        name = CAMBRIDGE.name if world == CAMBRIDGE.hash else f"of {path}"
        return cls(rows, transcripts, trials, {}, name, world, revision)

    def differences(self, other: object) -> dict[str, dict[str, float]]:
        """Return what `multiwoz_gym.compare` does for this report and another.

        :param other: A report on the same goals, whose scores are subtracted.
        """
        if not isinstance(other, TextReport):
            raise InputError(f"A report of {TEXT_ENV_ID} can only be compared with another.")
        if self.revision != other.revision:
            raise InputError(
                f"The reports are of revisions {self.revision} and {other.revision} of "
                f"{TEXT_ENV_ID}, whose scores differ. Evaluate both agents on this one."
            )
        if self.world_hash != other.world_hash:
            raise InputError(
                f"The reports are of two worlds, {self.world} ({self.world_hash}) and "
                f"{other.world} ({other.world_hash}). Evaluate both in the same one."
            )
        if self._goals() != other._goals():
            raise InputError(
                "To compare two reports, evaluate both on the same dialogues and goals."
            )
        differences = {}
        for name, trials in self._trials.items():
            ours, theirs = trials.mean(axis=1), other._trials[name].mean(axis=1)
            change = cast(Ratio, Ratio.of(ours - theirs, np.ones(len(ours))))
            most = 1 if name in _VERDICTS else 1e6
            _, low, high = change.estimate(-most, most)
            if name in _VERDICTS and self.trials == other.trials == 1:
                low, high = paired_interval(ours > 0, theirs > 0)
            differences[name] = {"difference": change.value, "low": low, "high": high}
        return differences

    def _goals(self) -> list[tuple[int, Any]]:
        return [(each.dialogue_seed, each.goal) for each in self.transcripts[:: self.trials]]

    @cached_property
    def _trials(self) -> dict[str, Any]:
        """Each score by goal and trial. Only Cambridge has ConvLab's verdicts."""
        return {
            name: np.array([row[name] for row in self.rows], float).reshape(-1, self.trials)
            for name in FORMATS
            if name in self.rows[0]
        }

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The means as plain data, with 95% `intervals` in which a goal counts as one draw."""
        by_goal = {name: values.mean(axis=1) for name, values in self._trials.items()}
        wins = self._trials["served"].sum(axis=1).astype(int)
        for k in range(1, self.trials + 1):
            by_goal[f"pass^{k}"] = np.array([comb(won, k) / comb(self.trials, k) for won in wins])
        estimates = {name: _estimate(name, values) for name, values in by_goal.items()}
        failures = (reason for each in self.transcripts for reason in _reasons(each))
        stops = (reason for row in self.rows for reason in row.get("early_stops", ()))
        return {
            "environment": TEXT_ENV_ID,
            "revision": self.revision,
            "world": self.world,
            "world_hash": self.world_hash,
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
        formats = dict.fromkeys([*_VERDICTS, *passes], ".1%") | FORMATS
        times = f", {self.trials} trials each" if passes else ""
        lines = score_table(f"{summary['dialogues']:,} goals{times}", summary, formats)
        lines += ["", *notes] if notes else []
        where = "" if self.world == CAMBRIDGE.name else f", the world {self.world}"
        heading = f"{TEXT_ENV_ID}, revision {self.revision}{where}"
        return "\n".join([heading, *lines, *count_table("not served", summary["failures"])])

    __repr__ = __str__


def _reasons(transcript: Transcript) -> list[str]:
    """A dialogue's faults without their domains and slots."""
    return sorted({f.partition(": ")[2].partition(" (")[0] or f for f in transcript.faults})


def _estimate(name: str, values: Any) -> Estimate | None:
    if name not in _COUNTS:  # With several trials a goal's mean varies less, so this errs wide.
        mean = float(values.mean())
        return Estimate(mean, *wilson_interval(mean, len(values)))
    ratio = Ratio.of(values, np.ones(len(values)))
    highest = MAX_TURNS if name == "turns" else inf if len(values) > 1 else 1e6
    return ratio and ratio.estimate(0.0, highest)
