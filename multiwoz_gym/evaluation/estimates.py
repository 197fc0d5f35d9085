"""Means over training seeds, with intervals that cover both the seeds and the goals."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.evaluation.intervals import Estimate, t_margin
from multiwoz_gym.evaluation.summaries import RANGES, summarise

if TYPE_CHECKING:
    from multiwoz_gym.evaluation.report import Report

Scores = dict[str, Any]
"""One agent under one condition: an entry of a result's `scores`."""

PAIRED = {"strict_success": "successes", "served": "served_users", "success": "plain_successes"}
"""The verdicts that a result may keep for each dialogue, with the key that holds each."""


def scores_of(report: "Report") -> Scores:
    """Return a report's summary, with each dialogue's verdicts for paired comparisons."""
    # Results by domain would be most of a result's file, and `evaluate` gives them.
    summary = {name: value for name, value in report.summary.items() if name != "domains"}
    kept = (name for name in ("strict_success", "served") if name in report.columns)
    return summary | packed({name: report.columns[name] for name in kept})


def packed(verdicts: Mapping[str, Any]) -> dict[str, str]:
    """Return verdicts as a result keeps them."""
    return {PAIRED[name]: np.packbits(own).tobytes().hex() for name, own in verdicts.items()}


def verdicts(scores: Scores, metric: str) -> NDArray[np.uint8]:
    """Return 1 or 0 for each dialogue."""
    packed = np.frombuffer(bytes.fromhex(scores[PAIRED[metric]]), np.uint8)
    return np.unpackbits(packed, count=scores["dialogues"])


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


def summary_over_seeds(seeds: Sequence[Scores]) -> dict[str, Any]:
    """Return the means over seeds, in the form of one report's summary."""
    metrics = dict.fromkeys(metric for scores in seeds for metric in scores["intervals"])
    found = {m: each.within(*RANGES[m]) for m in metrics if (each := over_seeds(seeds, m))}
    shared = {name: seeds[0][name] for name in ("environment", "world", "world_hash", "dialogues")}
    shared["scripted_layer"] = any(scores["scripted_layer"] for scores in seeds)
    return {"seeds": len(seeds), **shared, **summarise(found, seeds[0]["left_out"]["reasons"])}


def differences_over_seeds(a: Sequence[Scores], b: Sequence[Scores]) -> dict[str, dict[str, float]]:
    """Return A - B for every metric, in the form that `compare` gives."""
    differences = {}
    for metric in dict.fromkeys(metric for scores in a for metric in scores["intervals"]):
        if estimate := difference(a, b, metric):
            lowest, highest = RANGES[metric]
            value, low, high = estimate.within(lowest - highest, highest - lowest)
            differences[metric] = {"difference": value, "low": low, "high": high}
    return differences


def _value(scores: Scores, metric: str) -> Any:
    group, _, name = metric.rpartition(".")
    return (scores.get(group, {}) if group else scores).get(name)
