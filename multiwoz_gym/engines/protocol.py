"""What both engines do: play a batch of dialogues, each as it is ordered to."""

from collections.abc import Callable, Mapping
from enum import IntEnum
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from multiwoz_gym.domain.acts import FrozenActs
from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.outcome import STATUS
from multiwoz_gym.domain.world import BeliefState, World
from multiwoz_gym.seeds import SeedSequences

CERTAIN = 255
"""Confidences are whole numbers up to this, so that a byte holds one exactly."""


class Order(IntEnum):
    """What an engine is to do with one dialogue."""

    WAIT = 0
    """Do nothing. The dialogue's status is blank, and its observation and masks mean nothing."""
    OBSERVE = 1
    """Do nothing, but give the observation and the masks again."""
    START = 2
    """Start a dialogue, and let the user open."""
    STEP = 3
    """Say the action, and let the user reply."""
    STEP_AND_RESTART = 4
    """Step, and if that ends the dialogue, start the next at once."""


class StepResult(NamedTuple):
    """The arrays that an engine fills, with a row for each dialogue."""

    observations: NDArray[Any]
    """What the system sees next, as `float32` or as `uint8`."""
    legal_acts: NDArray[np.bool_]
    action_masks: NDArray[np.bool_]
    """The same as sb3-contrib wants it. If this array has no rows, nothing is written."""
    status: NDArray[np.void]
    rewards: NDArray[np.float64]
    """What the step earned, or 0 for a dialogue that took no step."""
    terminated: NDArray[np.bool_]
    final_bytes: NDArray[np.uint8]
    """What `final_observations` reads: 0, 1, or a confidence out of `CERTAIN`."""

    @classmethod
    def allocate(
        cls,
        world: World,
        size: int,
        observation_dtype: DTypeLike = np.float32,
        with_action_masks: bool = False,
        empty: Callable[[tuple[int, ...], Any], NDArray[Any]] = np.empty,
    ) -> "StepResult":
        acts, features = len(world.system_acts), len(world.features)
        return cls(
            empty((size, features), observation_dtype),
            empty((size, acts), np.bool_),
            empty((size if with_action_masks else 0, 2 * acts), np.bool_),
            empty((size,), STATUS),
            empty((size,), np.float64),
            empty((size,), np.bool_),
            empty((size, features), np.uint8),
        )

    @property
    def final_observations(self) -> Callable[[NDArray[np.intp]], NDArray[Any]]:
        """Gives the last observations of dialogues that ended under `STEP_AND_RESTART`, by place.

        Keeping this function keeps none of the other arrays, so their memory can be used again.
        """
        return partial(_decoded, self.final_bytes, self.observations.dtype)


def _decoded(final_bytes: NDArray[np.uint8], dtype: DTypeLike, indices: Any) -> NDArray[Any]:
    rows = final_bytes[indices]
    observations = rows.astype(dtype, copy=False)
    if rows.max(initial=0) > 1:
        np.divide(observations, CERTAIN, out=observations, where=rows > 1)
    return observations


class Exchange(NamedTuple):
    """A system turn and the user's reply."""

    system_acts: FrozenActs
    user_acts: FrozenActs
    heard_acts: FrozenActs
    """The user's acts as the tracker received them."""


class Engine(Protocol):
    """A batch of dialogues. The same seeds and actions give the same episodes on every engine."""

    threads: int

    def play(
        self,
        orders: NDArray[np.uint8],
        actions: NDArray[np.bool_],
        dialogue_seeds: NDArray[np.uint64],
        goals: Mapping[int, Goal] | None = None,
        sequences: SeedSequences | None = None,
        out: StepResult | None = None,
    ) -> StepResult:
        """Carry out each dialogue's order, and return the observations, masks and statuses.

        :param dialogue_seeds: The seed that each dialogue takes if it starts.
        :param goals: Goals for dialogues that start, by their place. The others draw theirs.
        :param sequences: If given, a dialogue that starts takes the next seed of its sequence
            instead, and writes it into `dialogue_seeds`.
        """

    def legal_acts(self) -> NDArray[np.bool_]:
        """Return whether each act is allowed in each dialogue, as a new array."""

    def goal(self, index: int) -> Goal:
        """Return a copy of a dialogue's goal."""

    def exchange(self, index: int) -> Exchange:
        """Return a dialogue's last system turn and the user's reply."""

    def belief(self, index: int) -> BeliefState:
        """Return a copy of a dialogue's belief state."""
