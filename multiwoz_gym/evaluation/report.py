"""The results of an evaluation, with 95% intervals, and paired comparisons between them."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain.ontology import DOMAINS
from multiwoz_gym.domain.outcome import MAX_TURNS, RATES, VERDICTS, Fault, outcome_dict
from multiwoz_gym.errors import InputError
from multiwoz_gym.evaluation.transcript import Transcript

_Z = NormalDist().inv_cdf(0.975)
# A failure is put down to the first of these that holds.
_OUT_OF_TURNS = "ran out of turns"
_CAUSES = {
    Fault.NOT_BOOKED: "not booked",
    Fault.UNANSWERED: "request unanswered",
    Fault.WRONG_ENTITY: "wrong entity or answer",
    Fault.WRONG_BOOKING: "wrong booking details",
}
_NO_FAULT = "nothing to judge"


class _Estimate(NamedTuple):
    """A ratio of sums over dialogues, and each dialogue's share of its error (the delta method)."""

    value: float
    errors: NDArray[np.float64]

    @classmethod
    def of(cls, amounts: NDArray[Any], weights: NDArray[Any]) -> "_Estimate | None":
        if not (total := weights.sum()):
            return None
        value = float(amounts.sum() / total)
        return cls(value, (amounts - value * weights) / total)

    def interval(self) -> list[float]:
        margin = _Z * float(np.sqrt(np.square(self.errors).sum()))
        return [self.value - margin, self.value + margin]


def wilson_interval(rate: float, count: int) -> list[float]:
    """The 95% interval of a proportion, which stays sound near 0 and 1."""
    centre = rate + _Z**2 / (2 * count)
    margin = _Z * (rate * (1 - rate) / count + _Z**2 / (4 * count**2)) ** 0.5
    return [min(max((centre + m) / (1 + _Z**2 / count), 0.0), 1.0) for m in (-margin, margin)]


@dataclass(repr=False, eq=False)
class Report:
    """`summary` has the scores, `rows` a dict for each dialogue, `columns` the same as arrays."""

    dialogue_seeds: NDArray[np.uint64]
    _endings: NDArray[np.void]
    act_counts: NDArray[np.int64]
    """How often each of `ACTION_NAMES` was said."""
    transcripts: list[Transcript] = field(default_factory=list)

    @cached_property
    def columns(self) -> dict[str, NDArray[Any]]:
        endings = self._endings
        return {
            "dialogue_seed": self.dialogue_seeds,
            **{name: endings["outcome"][name] for name in VERDICTS + RATES},
            "turns": endings["turn"],
            "acts_said": endings["acts_said"],
            "dropped_acts": endings["dropped_acts"],
            "failure": self._failures(),
        }

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        names = ("dialogue_seed", "turns", "acts_said", "dropped_acts", "failure")
        lists = {name: self.columns[name].tolist() for name in names}
        in_goal, outcomes = self._endings["in_goal"].tolist(), self._endings["outcome"].tolist()
        return [
            {
                **{name: values[at] for name, values in lists.items()},
                "domains": [d for d, wanted in zip(DOMAINS, in_goal[at], strict=True) if wanted],
                **outcome_dict(outcome),
            }
            for at, outcome in enumerate(outcomes)
        ]

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Plain numbers, ready for JSON; None where no dialogue defines a figure."""
        count, estimates = len(self._endings), self._estimates()
        intervals = {
            name: wilson_interval(estimate.value, count)
            if name in VERDICTS
            else estimate.interval()
            for name, estimate in estimates.items()
            if estimate
        }
        for name in intervals.keys() & RATES:
            intervals[name] = np.clip(intervals[name], 0, 1).tolist()
        failed = self.columns["failure"][~self.columns["strict_success"]]
        return {
            "dialogues": count,
            **{name: estimate and estimate.value for name, estimate in estimates.items()},
            "intervals": intervals,
            "domains": self._by_domain(),
            "failures": dict(Counter(failed).most_common()),
        }

    def _estimates(self) -> dict[str, _Estimate | None]:
        columns = self.columns
        turns, succeeded = columns["turns"], columns["strict_success"]
        everyone = np.ones(len(turns))
        return {
            **{name: _Estimate.of(columns[name], everyone) for name in VERDICTS},
            "turns": _Estimate.of(turns, everyone),
            "successful_turns": _Estimate.of(turns * succeeded, succeeded),
            "acts_per_turn": _Estimate.of(columns["acts_said"], turns),
            **{
                name: _Estimate.of(np.nan_to_num(columns[name]), ~np.isnan(columns[name]))
                for name in RATES
            },
        }

    def _failures(self) -> NDArray[np.object_]:
        endings = self._endings
        failed = ~endings["outcome"]["strict_success"]
        faults = np.bitwise_or.reduce(endings["faults"], axis=1)
        causes = np.full(len(endings), None, object)
        causes[failed] = _NO_FAULT
        for fault, cause in reversed(_CAUSES.items()):
            causes[faults & fault.value != 0] = cause
        causes[failed & (endings["turn"] == MAX_TURNS)] = _OUT_OF_TURNS
        return causes

    def _by_domain(self) -> dict[str, dict[str, Any]]:
        results = {}
        for at, domain in enumerate(DOMAINS):
            if (wanted := self._endings["in_goal"][:, at] == 1).any():
                results[domain] = {
                    "dialogues": int(wanted.sum()),
                    "strict_success": float(self.columns["strict_success"][wanted].mean()),
                    "domain_success": float((self._endings["faults"][wanted, at] == 0).mean()),
                    "turns": float(self.columns["turns"][wanted].mean()),
                }
        return results

    def __str__(self) -> str:
        summary = self.summary
        lines = [f"{summary['dialogues']:,} dialogues".ljust(26) + "   score   95% interval"]
        for name, (low, high) in summary["intervals"].items():
            style = ".1%" if name in VERDICTS else ".3f" if name in RATES else ".2f"
            label = name.replace("_", " ")
            lines.append(f"{label:<26}{summary[name]:>8{style}}   {low:{style}} to {high:{style}}")
        lines += ["", "goals with      dialogues  strict success  this domain right  turns"]
        for domain, result in summary["domains"].items():
            lines.append(
                f"{domain:<16}{result['dialogues']:>9,}{result['strict_success']:>16.1%}"
                f"{result['domain_success']:>19.1%}{result['turns']:>7.2f}"
            )
        if summary["failures"]:
            lines += ["", "failures".ljust(25) + "dialogues"]
            lines += [f"{cause:<26}{count:>8,}" for cause, count in summary["failures"].items()]
        return "\n".join(lines)

    __repr__ = __str__


def compare(first: Report, second: Report) -> dict[str, dict[str, float]]:
    """Each score of `first` less that of `second`, with the interval of the paired difference."""
    if not (
        np.array_equal(first.dialogue_seeds, second.dialogue_seeds)
        and np.array_equal(first._endings["in_goal"], second._endings["in_goal"])
    ):
        raise InputError("To compare two reports, evaluate both on the same dialogues and goals.")
    differences = {}
    theirs = second._estimates()
    for name, ours in first._estimates().items():
        if ours and (other := theirs[name]):
            difference = _Estimate(ours.value - other.value, ours.errors - other.errors)
            low, high = difference.interval()
            differences[name] = {"difference": difference.value, "low": low, "high": high}
    return differences
