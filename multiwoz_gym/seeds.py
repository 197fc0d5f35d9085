"""Dialogue seeds, and the random streams that follow from them.

An episode is a function of its dialogue seed and the actions. Nothing here may change: stored
results name their dialogues by seed.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from numbers import Integral
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.errors import InputError

T = TypeVar("T")
Bits = Any
"""A whole number, or an array of `uint64`."""

GAMMA = 0x9E3779B97F4A7C15
MULTIPLIERS = (0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
_64_BITS = 2**64 - 1

SUITE_SIZE = 1_000_000_000
SUITE_STARTS = {"dev": 1_000_000_000, "test": 2_000_000_000}
# Drawn seeds have this bit set, so they miss the suites, and no higher one, so they fit an int64.
DRAWN = 1 << 62


class Salts(NamedTuple):
    """What sets the streams of one dialogue apart."""

    goal: int = 1 << 56
    taxi: int = 2 << 56
    to_system: int = 3 << 56
    to_user: int = 4 << 56
    words: int = 5 << 56
    user: int = 6 << 56


SALTS = Salts()


def mix(state: Bits) -> Bits:
    bits = (state + GAMMA) & _64_BITS
    bits = ((bits ^ (bits >> 30)) * MULTIPLIERS[0]) & _64_BITS
    bits = ((bits ^ (bits >> 27)) * MULTIPLIERS[1]) & _64_BITS
    return bits ^ (bits >> 31)


class Stream:
    """SplitMix64, behind the few methods of `random` that ConvLab calls."""

    def __init__(self, seed: int) -> None:
        self.state = seed & _64_BITS

    def random(self) -> float:
        bits = mix(self.state)
        self.state = (self.state + GAMMA) & _64_BITS
        return (bits >> 11) / 2**53

    def randint(self, low: int, high: int) -> int:
        """Return a whole number from `low` to `high`, both included."""
        return low + int(self.random() * (high - low + 1))

    def choice(self, items: Sequence[T]) -> T:
        return items[int(self.random() * len(items))]

    def sample(self, items: Iterable[T], count: int) -> list[T]:
        pool = list(items)
        return [pool.pop(int(self.random() * len(pool))) for _ in range(count)]

    def weighted_index(self, weights: Iterable[float]) -> int:
        """Return an index, drawn in proportion to its weight."""
        totals = list(accumulate(weights))
        return bisect_right(totals, self.random() * totals[-1], hi=len(totals) - 1)


def side_stream(dialogue_seed: int, salt: int, turn: int = 0) -> Stream:
    """Return a dialogue's stream for one of `SALTS`, which leaves the user's draws as they are."""
    return Stream(mix(mix(dialogue_seed) ^ salt ^ turn))


def drawn_seed(sequence: Bits, position: Bits) -> Bits:
    """Return the dialogue seed at a position among those that follow `reset(seed=sequence)`."""
    return mix(mix(sequence) + position * GAMMA) >> 2 | DRAWN


class SeedSequences:
    """The dialogue seeds of each environment of a batch, which needs a `restart` to begin."""

    def __init__(self, size: int) -> None:
        self.states = np.zeros(size, np.uint64)
        """The state of each environment's generator, which is 0 before its first `restart`."""

    def restart(self, where: Any, starts: Bits) -> None:
        """Begin new sequences from the given seeds, for an index or for several."""
        self.states[where] = mix(starts)

    def take(self, where: Any) -> Bits:
        """Return the next dialogue seeds of some environments, and move past them."""
        # For one environment, Python's own integers are ten times faster than NumPy's.
        states: Bits = self.states.item(where) if isinstance(where, int) else self.states[where]
        self.states[where] = (states + GAMMA) & _64_BITS
        return mix(states) >> 2 | DRAWN


def suite_seeds(suite: str, dialogues: int) -> NDArray[np.uint64]:
    if suite not in SUITE_STARTS:
        raise InputError(f"There is no suite {suite!r}; choose 'dev' or 'test'.")
    return np.arange(dialogues, dtype=np.uint64) + SUITE_STARTS[suite]


def checked_seed(seed: Any, name: str = "seed") -> int:
    if not isinstance(seed, Integral) or not 0 <= int(seed) <= _64_BITS:
        raise InputError(f"A {name} is a whole number from 0 to 2**64 - 1, not {seed!r}.")
    return int(seed)
