"""A batch of compiled dialogues."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain.goal_statistics import ordering_odds
from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.ontology import BeliefState
from multiwoz_gym.domain.spaces import ACTION_SIZE
from multiwoz_gym.domain.user_model import UserModel, shipped_user_model
from multiwoz_gym.engines.compiled import spelling
from multiwoz_gym.engines.compiled.kernel import announcing_compilation, kernel
from multiwoz_gym.engines.compiled.layout import (
    AGENDA_USER,
    CORPUS_USER,
    DIALOGUE,
    EITHER_USER,
    GOAL,
    SETTINGS,
    blank_dialogues,
    offset_of,
)
from multiwoz_gym.engines.compiled.tables import load_tables
from multiwoz_gym.engines.options import Options
from multiwoz_gym.engines.protocol import Exchange, StepResult
from multiwoz_gym.engines.threads import run_in_shares
from multiwoz_gym.seeds import SeedSequences

_DIALOGUE_WORDS = DIALOGUE.itemsize // 2
_SYSTEM_ACTS_AT, _USER_ACTS_AT, _HEARD_ACTS_AT, _GOAL_AT = (
    offset_of(field) // 2 for field in ("system_acts", "user_acts", "heard_acts", "goal")
)
_USER_KINDS: dict[Any, int] = {"agenda": AGENDA_USER, "both": EITHER_USER}
# With fewer, handing the work over takes longer than doing it.
_DIALOGUES_PER_THREAD = 512
# An array without rows turns a part of the kernel off. None would make Numba compile it again.
_NO_FLOATS, _NO_BYTES = np.empty((0, 0), np.float32), np.empty((0, 0), np.uint8)
_NO_SEQUENCES = np.empty(0, np.uint64)


class CompiledEngine:
    """An `Engine` whose dialogues are records of integers.

    :param threads: How many threads share a step; by default one for each 512 dialogues.
    """

    def __init__(self, options: Options, size: int, threads: int | None = None) -> None:
        self._options = options
        self._size = size
        by_default = min(numba.config.NUMBA_NUM_THREADS, size // _DIALOGUES_PER_THREAD) or 1
        self.threads = min(threads or by_default, size)
        self._dialogues = blank_dialogues(size)
        self._kernel = kernel()
        goals = np.array([spelling.code_goal(goal) for goal in options.goals], GOAL)
        self._state = (self._dialogues, load_tables().record, _settings(options), goals)
        self._seeds = self._dialogues["seed"]
        self._words = self._dialogues.view(np.uint16).data
        with announcing_compilation():
            waiting, silence = np.zeros(size, np.uint8), np.zeros((size, ACTION_SIZE), np.bool_)
            self.play(waiting, silence, np.zeros(size, np.uint64))

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledEngine, (self._options, self._size, self.threads), self._dialogues

    def __setstate__(self, dialogues: NDArray[np.void]) -> None:
        self._dialogues[:] = dialogues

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
        if goals:
            # All are coded first, so that a refusal leaves every dialogue as it was.
            self._dialogues["goal"][list(goals)] = list(map(spelling.code_goal, goals.values()))
            self._dialogues["goal_is_given"][list(goals)] = True
        result = out or StepResult.allocate(self._size)
        observations, words = result.observations, actions.view(np.int64)
        arguments = (
            *self._state,
            orders,
            # Numba would compile the kernel again for an array that is read-only or unaligned.
            words if words.flags.carray else words.copy(),
            dialogue_seeds,
            _NO_SEQUENCES if sequences is None else sequences.states,
            *(
                (_NO_FLOATS, observations)
                if observations.itemsize == 1
                else (observations, _NO_BYTES)
            ),
            result.legal_acts,
            result.action_masks.view(np.uint16),
            result.status,
            result.rewards,
            result.terminated,
            result.final_bytes,
        )
        run_in_shares(self._kernel, self._size, self.threads, arguments)
        return result

    def legal_acts(self) -> NDArray[np.bool_]:
        """Return whether each act is allowed in each dialogue, as a new array."""
        return self._dialogues["legal_acts"].astype(np.bool_)

    def goal(self, index: int) -> Goal:
        """Return a copy of a dialogue's goal."""
        return spelling.spell_goal(self._words, index * _DIALOGUE_WORDS + _GOAL_AT)

    def exchange(self, index: int) -> Exchange:
        """Return a dialogue's last system turn and the user's reply."""
        words, start = self._words, index * _DIALOGUE_WORDS
        said = spelling.spell_system_acts(words, start + _SYSTEM_ACTS_AT, self._seeds.item(index))
        heard = reply = spelling.spell_user_acts(words, start + _USER_ACTS_AT)
        if self._options.error_rate:
            heard = spelling.spell_user_acts(words, start + _HEARD_ACTS_AT)
        return Exchange(said, reply, heard)

    def belief(self, index: int) -> BeliefState:
        """Return a copy of a dialogue's belief state."""
        return spelling.spell_belief(self._dialogues["knowledge"][index])


def _settings(options: Options) -> NDArray[np.void]:
    odds = ordering_odds(options.domains)
    settings = np.zeros(1, SETTINGS)
    if options.is_v1:
        model = options.user if isinstance(options.user, UserModel) else shipped_user_model()
        settings["is_v1"] = True
        settings["user_kind"] = _USER_KINDS.get(options.user, CORPUS_USER)
        settings["user"] = spelling.code_user(model)
    settings["act_penalty"] = options.act_penalty
    settings["error_rate"], settings["ordering_count"] = options.error_rate, len(odds)
    settings["orderings"][0, : len(odds)] = list(map(spelling.code_ordering, odds))
    settings["ordering_totals"][0, : len(odds)] = list(accumulate(odds.values()))
    return settings
