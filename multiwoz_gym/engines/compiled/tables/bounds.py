"""The round numbers and times that people give as bounds."""

from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain.schema import Slot

_STEPS = 25  # A column's usual range has at most so many round numbers.
_MINUTES_A_STEP, _MINUTES_A_DAY = 15, 24 * 60


def round_bounds(slot: Slot, sizes: NDArray[np.float64]) -> list[str | None]:
    """Return for each size a round bound that it just meets, or None where none would be natural.

    Sizes past the column's usual range get coarser bounds, so that there are few in all.
    """
    sign = 1 if slot.role == "at_most" else -1
    if slot.kind == "time":
        minutes = sign * np.ceil(sign * sizes / _MINUTES_A_STEP) * _MINUTES_A_STEP
        texts = {m: f"{m // 60:02.0f}:{m % 60:02.0f}" for m in set(minutes) if m < _MINUTES_A_DAY}
        return [texts.get(m) for m in minutes.tolist()]
    low, high = np.quantile(sizes, [0.05, 0.95])
    finest = max((high - low) / _STEPS, float((sizes == sizes.round()).all()), 1e-9)
    distances = np.maximum(low - sizes, sizes - high)
    steps = _round_up(np.maximum(finest, distances / 2))
    # Rounding the quotient keeps 0.3, which is 2.9999999999999996 tenths, from becoming 0.2.
    multiples = sign * np.ceil(sign * (sizes / steps).round(9))
    pairs = list(zip(multiples.tolist(), steps.tolist(), strict=True))
    texts = {
        (n, step): f"{(int(n) * Decimal(f'{step:.0e}')).normalize():f}" for n, step in {*pairs}
    }
    return [
        text if sign * (float(text) - size) >= 0 and (float(text) or not size) else None
        for text, size in zip(map(texts.__getitem__, pairs), sizes.tolist(), strict=True)
    ]


def _round_up(steps: NDArray[np.float64]) -> NDArray[np.float64]:
    """To 1, 2 or 5 times a power of ten."""
    powers, firsts = 10 ** np.floor(np.log10(steps)), np.array([1, 2, 5, 10, 10])
    return powers * firsts[np.searchsorted(firsts[:-1], steps / powers)]
