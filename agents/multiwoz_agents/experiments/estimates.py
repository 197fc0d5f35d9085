"""Means over training seeds, with intervals that cover both the seeds and the goals."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from multiwoz_agents.experiments.jobs import PAIRED, Scores, verdicts
from multiwoz_gym.evaluation.intervals import Estimate, t_margin


def over_seeds(seeds: Sequence[Scores], metric: str) -> Estimate | None:
    """Return the mean of a metric, or None where no seed defines it.

    Every seed plays the same goals, so more seeds don't shrink the goals' share of the interval.
    A metric such as `human_acts.f1` reaches into a group of scores.
    """
    defined = [scores for scores in seeds if _value(scores, metric) is not None]
    if not defined:
        return None
    values = [_value(scores, metric) for scores in defined]
    bounds = [scores["intervals"].get(metric) for scores in defined]
    halves = [(pair[1] - pair[0]) / 2 for pair in bounds if pair and None not in pair]
    goals = float(np.mean(halves)) if halves else 0.0
    return Estimate.around(float(np.mean(values)), np.hypot(t_margin(values), goals))


def difference(a: Sequence[Scores], b: Sequence[Scores], metric: str) -> Estimate | None:
    """Return A - B, or None where one of them does not define the metric.

    A verdict that the results keep is paired, goal by goal, on the dialogues that both played.
    """
    first, second = over_seeds(a, metric), over_seeds(b, metric)
    if first is None or second is None:
        return None
    if not all(PAIRED.get(metric) in scores for scores in (*a, *b)):
        return Estimate.around(first.value - second.value, np.hypot(first.margin, second.margin))
    shared = min(scores["dialogues"] for scores in (*a, *b))
    wins_a, wins_b = (np.array([verdicts(s, metric)[:shared] for s in seeds]) for seeds in (a, b))
    by_goal = wins_a.mean(axis=0) - wins_b.mean(axis=0)
    # One made-up win for each side keeps equal outcomes from giving an interval of no width.
    samples = np.append(by_goal, [1, -1]), wins_a.mean(axis=1), wins_b.mean(axis=1)
    return Estimate.around(by_goal.mean(), float(np.linalg.norm([*map(t_margin, samples)])))


def _value(scores: Scores, metric: str) -> Any:
    group, _, name = metric.rpartition(".")
    return (scores.get(group, {}) if group else scores).get(name)
