"""Means over training seeds, with intervals that cover both the seeds and the goals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from multiwoz_agents.experiments.jobs import successes

Scores = dict[str, Any]
"""One agent under one condition: an entry of a result's `scores`."""


@dataclass(frozen=True)
class Estimate:
    mean: float
    margin: float
    """Half the width of the 95% interval."""

    @property
    def excludes_zero(self) -> bool:
        """A margin of 0 comes from a single seed, and shows nothing."""
        return abs(self.mean) > self.margin > 0


def over_seeds(seeds: Sequence[Scores], metric: str) -> Estimate | None:
    """The mean of a metric, or None where no seed defines it.

    Every seed plays the same goals, so more seeds don't shrink the goals' share of the interval.
    """
    defined = [scores for scores in seeds if _value(scores, metric) is not None]
    if not defined:
        return None
    values = [_value(scores, metric) for scores in defined]
    bounds = [scores["intervals"].get(metric) for scores in defined]
    halves = [(pair[1] - pair[0]) / 2 for pair in bounds if pair and None not in pair]
    goals = float(np.mean(halves)) if halves else 0.0
    return Estimate(float(np.mean(values)), float(np.hypot(_margin(values), goals)))


def difference(a: Sequence[Scores], b: Sequence[Scores], metric: str) -> Estimate:
    """A - B. Strict success is paired, goal by goal, on the dialogues that both played."""
    if metric != "strict_success":
        first, second = over_seeds(a, metric), over_seeds(b, metric)
        if first is None or second is None:
            return Estimate(np.nan, np.nan)
        return Estimate(first.mean - second.mean, float(np.hypot(first.margin, second.margin)))
    shared = min(scores["dialogues"] for scores in (*a, *b))
    wins_a, wins_b = (np.array([successes(scores)[:shared] for scores in row]) for row in (a, b))
    by_goal = wins_a.mean(axis=0) - wins_b.mean(axis=0)
    margins = [_margin(by_goal), _margin(wins_a.mean(axis=1)), _margin(wins_b.mean(axis=1))]
    return Estimate(float(by_goal.mean()), float(np.linalg.norm(margins)))


def _value(scores: Scores, metric: str) -> Any:
    """`human_acts.f1` reaches into a group."""
    group, _, name = metric.rpartition(".")
    return (scores.get(group, {}) if group else scores).get(name)


def _margin(sample: Any) -> float:
    if len(sample) < 2:
        return 0.0
    return float(stats.t.ppf(0.975, len(sample) - 1) * stats.sem(sample))
