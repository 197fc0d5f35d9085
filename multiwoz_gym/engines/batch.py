"""Many dialogues that follow one another without end, under both vector interfaces."""

import copy
import secrets
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, cast

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike, DTypeLike, NDArray

from multiwoz_gym.domain.acts import checked_action
from multiwoz_gym.domain.goals import checked_goal
from multiwoz_gym.domain.spaces import to_action_masks
from multiwoz_gym.engines import make_engine
from multiwoz_gym.engines.options import (
    Options,
    checked_count,
    checked_options,
    checked_reset_options,
)
from multiwoz_gym.engines.protocol import Order, StepResult
from multiwoz_gym.engines.recycling import Recycler
from multiwoz_gym.engines.threads import run_in_shares
from multiwoz_gym.errors import InputError
from multiwoz_gym.seeds import SeedSequences, checked_seed

MAX_ENVIRONMENTS = 2**20
_OUTPUTS = ("observations", "rewards", "terminated", "legal_acts", "action_masks")
_BYTES_PER_THREAD = 2**20  # A thread takes longer to wake than to check fewer bytes of actions.


class DialogueBatch:
    """A dialogue for each environment, which the next of its sequence replaces when it ends.

    :param same_step: Whether the step that ends a dialogue replaces it, or else the next step.
    :param autoreset: If false, only `reset` replaces a dialogue, and `same_step` must be false.
    """

    def __init__(
        self,
        size: int,
        same_step: bool,
        autoreset: bool = True,
        /,
        engine: str | None = None,
        threads: int | None = None,
        observation_dtype: DTypeLike = np.float32,
        **options: Any,
    ) -> None:
        self.size = checked_count(size, "num_envs", MAX_ENVIRONMENTS)
        self.same_step, self.autoreset = same_step, autoreset
        self.options = checked_options(engine=engine or "compiled", **options)
        self.options.warn_of_left_out()
        self.observation_dtype = self._checked_dtype(observation_dtype)
        threads = None if threads is None else checked_count(threads, "threads", 1024)
        self.engine = make_engine(self.options, self.size, threads)
        self.dialogue_seeds = np.zeros(size, np.uint64)
        self._seeds = SeedSequences(size)
        self._seeds.restart(slice(None), self._consecutive(secrets.randbits(63)))
        self._orders = np.zeros(size, np.uint8)
        self._recycler = Recycler()
        self._has_begun = False
        # Once a caller has asked for sb3-contrib's masks, each step writes them as it goes.
        self._wants_masks = False
        self._unclaimed_masks: NDArray[np.bool_] | None = None

    def reset(
        self, seed: Any = None, options: Mapping[str, Any] | None = None, mask: Any = None
    ) -> StepResult:
        """Start new dialogues, and return their first observations and masks.

        :param seed: Environment `i` is seeded `seed + i`, or `seed[i]` if this is a list.
        :param options: May hold `goal` and `dialogue_seed`, each a list with an entry or None for
            each environment.
        :param mask: Which environments to reset; by default all. The others are only observed.
        """
        starting = np.ones(self.size, np.bool_) if mask is None else self._checked_mask(mask)
        goals, given_seeds = checked_reset_options(options)
        chosen_goals = {
            i: checked_goal(goal, self.options.world)
            for i, goal in self._each(goals, "goal", starting)
        }
        chosen_seeds = {
            i: checked_seed(given, "dialogue_seed")
            for i, given in self._each(given_seeds, "dialogue_seed", starting)
        }
        # On copies, so that a goal that the engine refuses leaves everything as it was.
        sequences, dialogue_seeds = copy.deepcopy(self._seeds), self.dialogue_seeds.copy()
        if isinstance(seed, Integral):
            sequences.restart(starting, self._consecutive(checked_seed(seed))[starting])
        else:
            for i, own_seed in self._each(seed, "seed", starting):
                sequences.restart(i, checked_seed(own_seed))
        drawing = np.setdiff1d(starting.nonzero()[0], list(chosen_seeds))
        dialogue_seeds[drawing] = sequences.take(drawing)
        for i, given in chosen_seeds.items():
            dialogue_seeds[i] = given
        orders = np.where(starting, np.uint8(Order.START), np.uint8(Order.OBSERVE))
        result = self._play_in_silence(orders, dialogue_seeds, chosen_goals)
        self._seeds, self.dialogue_seeds = sequences, dialogue_seeds
        self._orders[starting] = Order.STEP_AND_RESTART if self.same_step else Order.STEP
        self._has_begun, self._unclaimed_masks = True, None
        return result

    def observations(self) -> NDArray[Any]:
        self._require_reset()
        orders = np.full(self.size, Order.OBSERVE, np.uint8)
        return self._play_in_silence(orders, self.dialogue_seeds).observations

    def _play_in_silence(
        self, orders: NDArray[np.uint8], seeds: NDArray[np.uint64], goals: Any = None
    ) -> StepResult:
        silence = np.zeros((self.size, len(self.options.world.system_acts)), np.bool_)
        result = StepResult.allocate(
            self.options.world, self.size, self.observation_dtype, empty=self._recycler.empty
        )
        return self.engine.play(orders, silence, seeds, goals, out=result)

    def step(self, actions: ArrayLike, out: Mapping[str, NDArray[Any]] | None = None) -> StepResult:
        """Play one turn of every dialogue.

        :param out: The caller's own arrays, by the names of the result's fields that they replace.
        """
        self._require_reset()
        if not self.autoreset and (ended := self._orders == Order.START.value).any():
            raise ResetNeeded(
                f"Dialogue {ended.argmax()} has ended, and autoreset is disabled. "
                "Call reset(options={'reset_mask': terminated}) first."
            )
        chosen = self._checked_actions(actions)
        with_masks = self._wants_masks or (out is not None and "action_masks" in out)
        result = StepResult.allocate(
            self.options.world, self.size, self.observation_dtype, with_masks, self._recycler.empty
        )
        masks = result.action_masks
        if out is not None:
            result = _with_outputs(result, out)
        self.engine.play(self._orders, chosen, self.dialogue_seeds, None, self._seeds, result)
        if not self.same_step:
            self._orders = Order.STEP.value - result.terminated.view(np.uint8)  # `START` if ended.
        self._unclaimed_masks = masks if with_masks and result.action_masks is masks else None
        return result

    def action_masks(self) -> NDArray[np.bool_]:
        self._require_reset()
        masks, self._unclaimed_masks, self._wants_masks = self._unclaimed_masks, None, True
        return to_action_masks(self.engine.legal_acts()) if masks is None else masks

    def set_patience(self, patience: float | None) -> Options:
        """Change the user's patience, and return the new options."""
        self.options = self.options.with_patience(patience)
        cast(Any, self.engine).follow(self.options)  # v1 has only the compiled engine.
        return self.options

    def _require_reset(self) -> None:
        if not self._has_begun:
            raise ResetNeeded("No dialogue has begun. Call reset() first.")

    def _checked_dtype(self, dtype: DTypeLike) -> np.dtype[Any]:
        try:
            name = np.dtype(dtype).name
        except TypeError:
            name = ""
        if name not in ("float32", "uint8"):
            raise InputError(f"observation_dtype is numpy.float32 or numpy.uint8, not {dtype!r}.")
        if name == "uint8" and self.options.has_confidences:
            raise InputError(
                "With noise, v1's observations hold confidences between 0 and 1, which uint8 "
                "would lose. Leave observation_dtype at float32."
            )
        return np.dtype(name)

    def _checked_actions(self, actions: ArrayLike) -> NDArray[np.bool_]:
        """What `checked_action` returns, but with fewer passes, which the threads share."""
        given, shape = np.asarray(actions), (self.size, len(self.options.world.system_acts))
        if given.shape != shape or given.dtype.kind not in "iuf":
            return checked_action(given, shape)
        given = np.ascontiguousarray(given)
        chosen = given.view(np.bool_) if given.itemsize == 1 else self._recycler.empty(shape, bool)
        threads = min(self.engine.threads, given.nbytes // _BYTES_PER_THREAD) or 1
        run_in_shares(_check_rows, self.size, threads, (given, chosen))
        return chosen

    def _checked_mask(self, mask: Any) -> NDArray[np.bool_]:
        starting = np.asarray(mask)
        if starting.shape != (self.size,) or starting.dtype != np.bool_:
            raise InputError(f"Give reset_mask as {self.size} booleans, one for each environment.")
        if not starting.all():
            self._require_reset()
        return starting

    def _consecutive(self, seed: int) -> NDArray[np.uint64]:
        return np.arange(self.size, dtype=np.uint64) + seed

    def _each(self, given: Any, name: str, wanted: NDArray[np.bool_]) -> Iterable[tuple[int, Any]]:
        """The wanted entries of a list with one for each environment, less those that are None."""
        if given is None:
            return ()
        if not isinstance(given, list | tuple | range | np.ndarray) or len(given) != self.size:
            raise InputError(f"Give {name} as a list of {self.size}, one for each environment.")
        return ((i, entry) for i, entry in enumerate(given) if entry is not None and wanted[i])


def _check_rows(first: int, end: int, given: NDArray[Any], chosen: NDArray[np.bool_]) -> None:
    """Refuse numbers other than 0 and 1. Those wider than a byte are copied into `chosen`."""
    rows = given[first:end]
    if rows.itemsize == 1:
        is_valid = rows.view(np.uint8).max() <= 1
    else:
        is_valid = (np.equal(rows, 1, out=chosen[first:end]) | (rows == 0)).all()
    if not is_valid:
        checked_action(rows, rows.shape)


def _with_outputs(result: StepResult, out: Mapping[str, NDArray[Any]]) -> StepResult:
    """The kernel checks no bounds, so a caller's array must be just like the one it replaces."""
    if not isinstance(out, Mapping) or not out.keys() <= set(_OUTPUTS):
        raise InputError(f"Give out as a dictionary with any of the keys {', '.join(_OUTPUTS)}.")
    for name, array in out.items():
        own = getattr(result, name)
        fits = type(array) is np.ndarray and (array.shape, array.dtype) == (own.shape, own.dtype)
        if not (fits and array.flags.carray):
            raise InputError(
                f"out[{name!r}] must be a writable, C-contiguous NumPy array of {own.dtype} with "
                f"the shape {own.shape}."
            )
    return result._replace(**out)
