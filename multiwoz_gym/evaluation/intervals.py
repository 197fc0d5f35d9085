"""95% confidence intervals that stay sound for few dialogues and for scores near their bounds."""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Z = NormalDist().inv_cdf(0.975)
# Student's quantile by degrees of freedom, up to where its series is good to four digits.
_FIRST_T_QUANTILES = (math.inf, 12.7062, 4.3027, 3.1824, 2.7764, 2.5706, 2.4469, 2.3646, 2.3060)


def t_quantile(degrees: int) -> float:
    """Return the 97.5% quantile of Student's t distribution."""
    if degrees < len(_FIRST_T_QUANTILES):
        return _FIRST_T_QUANTILES[degrees]
    return _Z + 2.37227 / degrees + 2.8225 / degrees**2 + 2.5558 / degrees**3 + 1.59 / degrees**4


def t_margin(sample: ArrayLike) -> float:
    """Return half of Student's interval for the mean of a sample, or 0 for a single value."""
    if (count := np.size(sample)) < 2:
        return 0.0
    return t_quantile(count - 1) * float(np.std(np.asarray(sample), ddof=1)) / math.sqrt(count)


class Estimate(NamedTuple):
    """A score with its 95% interval, over dialogues, training seeds or both."""

    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, margin: float) -> "Estimate":
        return cls(float(value), float(value - margin), float(value + margin))

    @property
    def margin(self) -> float:
        """Half the width of the interval."""
        return (self.high - self.low) / 2

    def within(self, lowest: float, highest: float) -> "Estimate":
        """Return the estimate with its interval cut to the values that the score can take."""
        return Estimate(self.value, max(self.low, lowest), min(self.high, highest))


class Ratio(NamedTuple):
    """A ratio of two sums over dialogues, with its error by the delta method."""

    value: float
    errors: NDArray[np.float64]
    """Each dialogue's share of the error."""
    dialogues: int
    """How many dialogues define the score."""

    @classmethod
    def of(cls, amounts: NDArray[Any], weights: NDArray[Any]) -> "Ratio | None":
        """Return the sum of the amounts over that of the weights, or None if that is 0."""
        if not (total := weights.sum()):
            return None
        value = float(amounts.sum() / total)
        return cls(value, (amounts - value * weights) / total, int(np.count_nonzero(weights)))

    def minus(self, other: "Ratio") -> "Ratio":
        """Return the paired difference from a ratio on the same dialogues."""
        dialogues = min(self.dialogues, other.dialogues)
        return Ratio(self.value - other.value, self.errors - other.errors, dialogues)

    def estimate(self, lowest: float, highest: float) -> Estimate:
        """Return the ratio with Student's interval, within the values that it can take."""
        if (count := self.dialogues) < 2:
            return Estimate(self.value, lowest, highest)
        variance = np.square(self.errors).sum() * count / (count - 1)
        # Even if all dialogues agree, this share of unseen ones may differ, by a unit or more.
        unseen = wilson_interval(0, count)[1]
        margin = max(t_quantile(count - 1) * math.sqrt(variance), unseen)
        return Estimate.around(self.value, margin).within(lowest, highest)


def wilson_interval(rate: float, count: int) -> list[float]:
    centre = rate + _Z**2 / (2 * count)
    margin = _Z * (rate * (1 - rate) / count + _Z**2 / (4 * count**2)) ** 0.5
    return [min(max((centre + m) / (1 + _Z**2 / count), 0.0), 1.0) for m in (-margin, margin)]


def paired_interval(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> list[float]:
    """Return Bonett and Price's interval for the difference between two paired proportions."""
    count = len(first) + 2
    won, lost = (int((a & ~b).sum() + 1) / count for a, b in ((first, second), (second, first)))
    margin = _Z * math.sqrt((won + lost - (won - lost) ** 2) / count)
    return [max(won - lost - margin, -1.0), min(won - lost + margin, 1.0)]
