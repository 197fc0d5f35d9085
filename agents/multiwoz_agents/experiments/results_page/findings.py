"""Sentences that say how rows differ. Their verbs come from the results, as their figures do."""

from collections.abc import Sequence

from multiwoz_agents.experiments.estimates import difference, over_seeds
from multiwoz_agents.experiments.jobs import Scores
from multiwoz_agents.experiments.results_page import tables
from multiwoz_agents.experiments.results_page.tables import Metric, in_a_sentence

# What an agent does that has more of a metric, and less. Other metrics are "higher" or "lower".
_VERBS = {
    tables.SERVED: ("serves more users", "serves fewer users"),
    tables.STRICT_SUCCESS: ("has more strict successes", "has fewer strict successes"),
    tables.SUCCESS: ("succeeds more often", "succeeds less often"),
    tables.COMPLETE: ("completes more dialogues", "completes fewer dialogues"),
    tables.TURNS: ("takes more turns", "takes fewer turns"),
    tables.ACTS: ("says more acts a turn", "says fewer acts a turn"),
}


def contrast(a: Sequence[Scores], b: Sequence[Scores], *metrics: Metric) -> str:
    """Return what A does that B doesn't, such as "takes fewer turns (-0.92 ± 0.09)".

    A difference counts only if its interval excludes zero.

    :param a: The scores of each seed of A, which is the sentence's subject.
    :param b: The same for B.
    :param metrics: What to compare.
    """
    clauses, unclear = [], []
    for metric in metrics:
        if (change := difference(a, b, metric.name)) is None:
            continue
        noun = in_a_sentence(metric.header.removesuffix(", %"))
        size = metric.text(change, "+") + (" points" if metric.scale == 100 else "")
        if change.excludes_zero:
            more, less = _VERBS.get(metric, (f"has a higher {noun}", f"has a lower {noun}"))
            clauses.append(f"{more if change.mean > 0 else less} ({size})")
        else:
            # With its size, since a large difference is unclear too if the seeds lie far apart.
            unclear.append(f"{noun} ({size})")
    if unclear:
        clauses.append(f"shows no clear difference in {_listed(unclear, 'or')}")
    return _listed(clauses) or "has no score to compare"


def mean(seeds: Sequence[Scores], metric: Metric) -> float:
    """Return the mean of a metric that the seeds define.

    :param seeds: The scores of each seed.
    :param metric: The metric.
    """
    estimate = over_seeds(seeds, metric.name)
    assert estimate is not None
    return estimate.mean


def percent(seeds: Sequence[Scores], metric: Metric) -> str:
    """Return the mean of a rate, such as "97.9%", or "n/a" if the stored results lack it.

    :param seeds: The scores of each seed.
    :param metric: A rate.
    """
    estimate = over_seeds(seeds, metric.name)
    return f"{estimate.mean:.1%}" if estimate else "n/a"


def _listed(items: Sequence[str], conjunction: str = "and") -> str:
    return f" {conjunction} ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))
