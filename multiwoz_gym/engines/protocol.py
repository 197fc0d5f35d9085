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
    """What an engine is to do with one dialogue."""

    WAIT = 0
    """Do nothing; the dialogue's rows of the result mean nothing."""
    START = 1
    STEP = 2
    STEP_AND_RESTART = 3
    """Step, and if that ends the dialogue, start the next at once."""


class StepResult(NamedTuple):
    """New arrays, with a row for each dialogue."""

    observations: NDArray[np.float32]
    """What the system sees next."""
    legal_acts: NDArray[np.bool_]
    """Whether each act is allowed next."""
    status: NDArray[np.void]
    """The `STATUS` record of the step."""
    final_observations: NDArray[np.float32]
    """Written only for a dialogue that ended under `STEP_AND_RESTART`."""

    @classmethod
    def allocate(cls, size: int) -> "StepResult":
        """Return arrays for an engine to fill.

        :param size: The number of dialogues.
        """
        return cls(
            np.empty((size, OBSERVATION_SIZE), np.float32),
            np.empty((size, ACTION_SIZE), np.bool_),
            np.zeros(size, STATUS),
            np.empty((size, OBSERVATION_SIZE), np.float32),
        )


class Exchange(NamedTuple):
    """A system turn and the user's reply."""

    system_acts: FrozenActs
    """What the system said."""
    user_acts: FrozenActs
    """What the user replied."""
    heard_acts: FrozenActs
    """The user's acts as the tracker received them."""


class Engine(Protocol):
    """A batch of dialogues. The same seeds and actions give the same episodes on every engine."""

    def play(
        self,
        orders: NDArray[np.uint8],
        actions: NDArray[np.bool_],
        dialogue_seeds: NDArray[np.uint64],
        goals: Mapping[int, Goal] | None = None,
    ) -> StepResult:
        """Carry out each dialogue's order, and return the observations, masks and statuses.

        :param orders: An `Order` for each dialogue.
        :param actions: A row of chosen acts for each dialogue.
        :param dialogue_seeds: The seed that each dialogue takes if it starts.
        :param goals: Goals for dialogues that start, by their place. The others draw theirs.
        """

    def goal(self, index: int) -> Goal:
        """Return a copy of a dialogue's goal.

        :param index: The dialogue's place in the batch.
        """

    def exchange(self, index: int) -> Exchange:
        """Return a dialogue's last system turn and the user's reply.

        :param index: The dialogue's place in the batch.
        """

    def belief(self, index: int) -> BeliefState:
        """Return a copy of a dialogue's belief state.

        :param index: The dialogue's place in the batch.
        """
