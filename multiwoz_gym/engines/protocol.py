"""What both engines do: play a batch of dialogues, each as it is ordered to."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain.acts import FrozenActs
from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.ontology import BeliefState
from multiwoz_gym.domain.outcome import STATUS
from multiwoz_gym.domain.spaces import ACTION_SIZE, OBSERVATION_SIZE


class Order(IntEnum):
    WAIT = 0
    """Do nothing; the dialogue's rows of the result mean nothing."""
    START = 1
    STEP = 2
    STEP_AND_RESTART = 3
    """Step, and if that ends the dialogue, start the next at once."""


class StepResult(NamedTuple):
    """New arrays, with a row for each dialogue."""

    observations: NDArray[np.float32]
    legal_acts: NDArray[np.bool_]
    status: NDArray[np.void]
    final_observations: NDArray[np.float32]
    """Written only for a dialogue that ended under `STEP_AND_RESTART`."""

    @classmethod
    def allocate(cls, size: int) -> "StepResult":
        return cls(
            np.empty((size, OBSERVATION_SIZE), np.float32),
            np.empty((size, ACTION_SIZE), np.bool_),
            np.zeros(size, STATUS),
            np.empty((size, OBSERVATION_SIZE), np.float32),
        )


class Exchange(NamedTuple):
    """A system turn and the user's reply."""

    system_acts: FrozenActs
    user_acts: FrozenActs
    heard_acts: FrozenActs
    """The user's acts as the tracker received them."""


class Engine(Protocol):
    def play(
        self,
        orders: NDArray[np.uint8],
        actions: NDArray[np.bool_],
        dialogue_seeds: NDArray[np.uint64],
        goals: Mapping[int, Goal] | None = None,
    ) -> StepResult:
        """Carry out each dialogue's order. One that starts takes its seed, and its goal if any."""

    def goal(self, index: int) -> Goal: ...

    def exchange(self, index: int) -> Exchange: ...

    def belief(self, index: int) -> BeliefState: ...
