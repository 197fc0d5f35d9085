"""A batch of compiled dialogues."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.user_model import UserModel, shipped_user_model
from multiwoz_gym.domain.world import BeliefState
from multiwoz_gym.engines.compiled import spelling
from multiwoz_gym.engines.compiled.kernel import announcing_compilation, kernel
from multiwoz_gym.engines.compiled.layout import AGENDA_USER, CORPUS_USER, EITHER_USER, SETTINGS
from multiwoz_gym.engines.compiled.tables import tables_of
from multiwoz_gym.engines.compiled.tables.base import Tables, Value
from multiwoz_gym.engines.options import Options
from multiwoz_gym.engines.protocol import Exchange, StepResult
from multiwoz_gym.engines.threads import run_in_shares
from multiwoz_gym.seeds import SeedSequences

_USER_KINDS: dict[Any, int] = {"agenda": AGENDA_USER, "both": EITHER_USER}
# With fewer, handing the work over takes longer than doing it.
_DIALOGUES_PER_THREAD = 512
# An array without rows turns a part of the kernel off. None would make Numba compile it again.
_NO_FLOATS, _NO_BYTES = np.empty((0, 0), np.float32), np.empty((0, 0), np.uint8)
_ENDLESS_PATIENCE = 2**15 - 2  # Annoyance is kept in 16 bits, and must be able to exceed it.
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
        self._kernel, self._settings = kernel(), _settings(options)
        self._goals, tables = spelling.code_goals(options.goals, tables_of(options.world))
        self._use(tables)
        self._dialogues = tables.layout.blank_dialogues(size)
        self._seeds, self._memory = self._dialogues["seed"], self._dialogues.view(np.uint8).data
        self._stride, self._acts = self._dialogues.itemsize, len(options.world.system_acts)
        self._system_acts_at, self._user_acts_at, self._heard_acts_at, self._goal_at = (
            spelling.offset_of(self._dialogues.dtype, field)
            for field in ("system_acts", "user_acts", "heard_acts", "goal")
        )
        # The kernel reads an action eight acts at a time.
        self._whole_words = np.zeros((size * (self._acts % 8 > 0), -(-self._acts // 8) * 8), bool)
        with announcing_compilation():
            waiting, silence = np.zeros(size, np.uint8), np.zeros((size, self._acts), np.bool_)
            self.play(waiting, silence, np.zeros(size, np.uint64))

    def follow(self, options: Options) -> None:
        """Go on under options that differ in the user's patience."""
        self._options, self._settings = options, _settings(options)

    def _use(self, tables: Tables) -> None:
        self._tables, self._spelling = tables, spelling.spelling_of(tables)

    def __reduce__(self) -> tuple[Any, ...]:
        state = self._dialogues, self._tables.added
        return type(self), (self._options, self._size, self.threads), state

    def __setstate__(self, state: tuple[NDArray[np.void], list[Value]]) -> None:
        self._dialogues[:], added = state
        self._use(self._tables.knowing(added))

    def play(
        self,
        orders: NDArray[np.uint8],
        actions: NDArray[np.bool_],
        dialogue_seeds: NDArray[np.uint64],
        goals: Mapping[int, Goal] | None = None,
        sequences: SeedSequences | None = None,
        out: StepResult | None = None,
    ) -> StepResult:
        if goals:
            # All are coded first, so that a refusal leaves every dialogue as it was.
            coded, tables = spelling.code_goals(goals.values(), self._tables)
            self._use(tables)
            self._dialogues["goal"][list(goals)] = coded
            self._dialogues["goal_is_given"][list(goals)] = True
        result = out or StepResult.allocate(self._options.world, self._size)
        if self._acts % 8:
            self._whole_words[:, : self._acts], actions = actions, self._whole_words
        observations, words = result.observations, actions.view(np.int64)
        arguments = (
            self._dialogues,
            self._tables.arrays,
            self._settings,
            self._goals,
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
        return self._dialogues["legal_acts"][:, : self._acts].astype(np.bool_)

    def goal(self, index: int) -> Goal:
        return self._spelling.goal(self._memory, index * self._stride + self._goal_at)

    def exchange(self, index: int) -> Exchange:
        memory, start, spell = self._memory, index * self._stride, self._spelling
        said = spell.system_acts(memory, start + self._system_acts_at, self._seeds.item(index))
        heard = reply = spell.user_acts(memory, start + self._user_acts_at)
        if self._options.error_rate:
            heard = spell.user_acts(memory, start + self._heard_acts_at)
        return Exchange(said, reply, heard)

    def belief(self, index: int) -> BeliefState:
        return self._spelling.belief(self._dialogues["knowledge"][index])


def _settings(options: Options) -> NDArray[np.void]:
    odds = options.world.ordering_odds(options.domains)
    settings = np.zeros(1, SETTINGS)
    if options.is_v1:
        model = options.user if isinstance(options.user, UserModel) else shipped_user_model()
        settings["is_v1"] = True
        settings["user_kind"] = _USER_KINDS.get(options.user, CORPUS_USER)
        settings["user"] = spelling.code_user(model, options.world)
        if options.patience is not None:
            settings["user"]["patience"] = min(options.patience, _ENDLESS_PATIENCE)
    settings["act_penalty"] = options.act_penalty
    settings["error_rate"], settings["ordering_count"] = options.error_rate, len(odds)
    settings["orderings"][0, : len(odds)] = [spelling.code_ordering(o, options.world) for o in odds]
    settings["ordering_totals"][0, : len(odds)] = list(accumulate(odds.values()))
    return settings
