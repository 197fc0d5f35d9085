"""A batch of compiled dialogues."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any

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
    offset_of,
)
from multiwoz_gym.engines.compiled.tables import load_tables
from multiwoz_gym.engines.compiled.threads import default_threads, run_in_shares
from multiwoz_gym.engines.options import Options
from multiwoz_gym.engines.protocol import Exchange, StepResult

_DIALOGUE_WORDS = DIALOGUE.itemsize // 2
_SYSTEM_ACTS_AT, _USER_ACTS_AT, _HEARD_ACTS_AT, _GOAL_AT = (
    offset_of(field) // 2 for field in ("system_acts", "user_acts", "heard_acts", "goal")
)
_USER_KINDS: dict[Any, int] = {"agenda": AGENDA_USER, "both": EITHER_USER}


class CompiledEngine:
    """An `Engine` whose dialogues are records of integers.

    :param options: The environment's options.
    :param size: The number of dialogues.
    :param threads: How many threads share a step; by default one for each 512 dialogues.
    """

    def __init__(self, options: Options, size: int, threads: int | None = None) -> None:
        self._options = options
        self._size = size
        self._threads = min(threads or default_threads(size), size)
        self._dialogues = np.zeros(size, DIALOGUE)
        self._kernel = kernel()
        goals = np.array([spelling.code_goal(goal) for goal in options.goals], GOAL)
        self._state = (self._dialogues, load_tables().record, _settings(options), goals)
        self._seeds = self._dialogues["seed"]
        self._words = self._dialogues.view(np.uint16).data
        with announcing_compilation():
            waiting, silence = np.zeros(size, np.uint8), np.zeros((size, ACTION_SIZE), np.bool_)
            self.play(waiting, silence, np.zeros(size, np.uint64))

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledEngine, (self._options, self._size, self._threads), self._dialogues

    def __setstate__(self, dialogues: NDArray[np.void]) -> None:
        self._dialogues[:] = dialogues

    def play(
        self,
        orders: NDArray[np.uint8],
        actions: NDArray[np.bool_],
        dialogue_seeds: NDArray[np.uint64],
        goals: Mapping[int, Goal] | None = None,
    ) -> StepResult:
        if goals:
            # All are coded first, so that a refusal leaves every dialogue as it was.
            self._dialogues["goal"][list(goals)] = list(map(spelling.code_goal, goals.values()))
            self._dialogues["goal_is_given"][list(goals)] = True
        result = StepResult.allocate(self._size)
        arguments = (*self._state, orders, actions.view(np.int64), dialogue_seeds, *result)
        if self._threads == 1:
            self._kernel(0, self._size, *arguments)
        else:
            run_in_shares(self._kernel, self._size, self._threads, arguments)
        return result

    def goal(self, index: int) -> Goal:
        return spelling.spell_goal(self._words, index * _DIALOGUE_WORDS + _GOAL_AT)

    def exchange(self, index: int) -> Exchange:
        words, start = self._words, index * _DIALOGUE_WORDS
        said = spelling.spell_system_acts(words, start + _SYSTEM_ACTS_AT, self._seeds.item(index))
        heard = reply = spelling.spell_user_acts(words, start + _USER_ACTS_AT)
        if self._options.error_rate:
            heard = spelling.spell_user_acts(words, start + _HEARD_ACTS_AT)
        return Exchange(said, reply, heard)

    def belief(self, index: int) -> BeliefState:
        return spelling.spell_belief(self._dialogues["knowledge"][index])


def _settings(options: Options) -> NDArray[np.void]:
    odds = ordering_odds(options.domains)
    settings = np.zeros(1, SETTINGS)
    if options.is_v1:
        model = options.user if isinstance(options.user, UserModel) else shipped_user_model()
        settings["repaired"] = True
        settings["user_kind"] = _USER_KINDS.get(options.user, CORPUS_USER)
        settings["user"] = spelling.code_user(model)
    settings["error_rate"], settings["ordering_count"] = options.error_rate, len(odds)
    settings["orderings"][0, : len(odds)] = list(map(spelling.code_ordering, odds))
    settings["ordering_totals"][0, : len(odds)] = list(accumulate(odds.values()))
    return settings
