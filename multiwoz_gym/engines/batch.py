"""Many dialogues that follow one another without end, under both vector interfaces."""

import secrets
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike, NDArray

from multiwoz_gym.domain.acts import checked_action
from multiwoz_gym.domain.goals import checked_goal
from multiwoz_gym.domain.outcome import reward
from multiwoz_gym.domain.spaces import ACTION_SIZE, to_action_masks
from multiwoz_gym.engines import make_engine
from multiwoz_gym.engines.options import checked_count, checked_options, checked_reset_options
from multiwoz_gym.engines.protocol import Order, StepResult
from multiwoz_gym.errors import InputError
from multiwoz_gym.seeds import SeedSequences, checked_seed

MAX_ENVIRONMENTS = 2**20


class DialogueBatch:
    """A dialogue for each environment, which the next of its sequence replaces when it ends.

    :param size: The number of environments.
    :param same_step: Whether the step that ends a dialogue replaces it, or else the next step.
    :param engine: The name of the engine; by default `compiled`.
    :param threads: How many threads share a step. By default the engine chooses.
    :param autoreset: If false, only `reset` replaces a dialogue, and `same_step` must be false.
    :param options: The other arguments of `MultiWOZEnv`.
    """

    def __init__(
        self,
        size: int,
        same_step: bool,
        engine: str | None = None,
        threads: int | None = None,
        autoreset: bool = True,
        **options: Any,
    ) -> None:
        self.size = checked_count(size, "num_envs", MAX_ENVIRONMENTS)
        self.same_step, self.autoreset = same_step, autoreset
        self.options = checked_options(default_engine="compiled", engine=engine, **options)
        self.options.warn_of_left_out()
        threads = None if threads is None else checked_count(threads, "threads", 1024)
        self.engine = make_engine(self.options, self.size, threads)
        self.dialogue_seeds = np.zeros(size, np.uint64)
        self._seeds = SeedSequences(size)
        self._seed(secrets.randbits(63), slice(None))
        self._orders = np.zeros(size, np.uint8)
        self._legal_acts: NDArray[np.bool_] | None = None

    def reset(
        self, seed: Any = None, options: Mapping[str, Any] | None = None, mask: Any = None
    ) -> StepResult:
        """Start new dialogues, and return their first observations and masks.

        :param seed: Environment `i` is seeded `seed + i`, or `seed[i]` if this is a list.
        :param options: May hold `goal` and `dialogue_seed`, each a list with an entry or None for
            each environment.
        :param mask: Which environments to reset; by default all. The others' observations in the
            result mean nothing.
        """
        starting = np.ones(self.size, np.bool_) if mask is None else self._checked_mask(mask)
        goals, given_seeds = checked_reset_options(options)
        chosen_goals = {i: checked_goal(goal) for i, goal in self._each(goals, "goal", starting)}
        chosen_seeds = {
            i: checked_seed(given, "dialogue_seed")
            for i, given in self._each(given_seeds, "dialogue_seed", starting)
        }
        if isinstance(seed, Integral):
            self._seed(checked_seed(seed), starting)
        else:
            for i, own_seed in self._each(seed, "seed", starting):
                self._seeds.restart(i, checked_seed(own_seed))
        drawing = np.setdiff1d(starting.nonzero()[0], list(chosen_seeds))
        self.dialogue_seeds[drawing] = self._seeds.take(drawing)
        for i, given in chosen_seeds.items():
            self.dialogue_seeds[i] = given
        orders = np.where(starting, np.uint8(Order.START), np.uint8(Order.WAIT))
        silence = np.zeros((self.size, ACTION_SIZE), np.bool_)
        result = self.engine.play(orders, silence, self.dialogue_seeds, chosen_goals)
        self._orders[starting] = Order.STEP_AND_RESTART if self.same_step else Order.STEP
        if self._legal_acts is not None:
            result.legal_acts[~starting] = self._legal_acts[~starting]
        self._legal_acts = result.legal_acts.copy()
        return result

    def step(self, actions: ArrayLike) -> tuple[StepResult, NDArray[np.float64]]:
        """Play one turn of every dialogue, and return its result and its rewards.

        :param actions: A row of 0s and 1s for each environment.
        """
        self._require_reset()
        if not self.autoreset and (ended := self._orders == Order.START.value).any():
            raise ResetNeeded(
                f"Dialogue {ended.argmax()} has ended, and autoreset is disabled. "
                "Call reset(options={'reset_mask': terminated}) first."
            )
        chosen = checked_action(actions, (self.size, ACTION_SIZE))
        result = self.engine.play(self._orders, chosen, self._seeds.upcoming)
        status = result.status
        ended, succeeded = status["terminated"], status["outcome"][self.options.success]
        rewards = reward(ended, succeeded, status["acts_said"], self.options.act_penalty)
        if self.same_step:
            started = ended.nonzero()[0]
        else:
            started = (self._orders == Order.START.value).nonzero()[0]
            rewards[started] = 0.0
            self._orders = np.where(ended, np.uint8(Order.START), np.uint8(Order.STEP))
        if len(started):
            self.dialogue_seeds[started] = self._seeds.take(started)
        self._legal_acts = result.legal_acts.copy()
        return result, rewards

    def action_masks(self) -> NDArray[np.bool_]:
        """Return sb3-contrib's mask for each environment."""
        return to_action_masks(self._require_reset())

    def _require_reset(self) -> NDArray[np.bool_]:
        if self._legal_acts is None:
            raise ResetNeeded("No dialogue has begun. Call reset() first.")
        return self._legal_acts

    def _checked_mask(self, mask: Any) -> NDArray[np.bool_]:
        starting = np.asarray(mask)
        if starting.shape != (self.size,) or starting.dtype != np.bool_:
            raise InputError(f"Give reset_mask as {self.size} booleans, one for each environment.")
        if not starting.all():
            self._require_reset()
        return starting

    def _seed(self, seed: int, where: Any) -> None:
        self._seeds.restart(where, np.arange(self.size, dtype=np.uint64)[where] + seed)

    def _each(self, given: Any, name: str, wanted: NDArray[np.bool_]) -> Iterable[tuple[int, Any]]:
        """The wanted entries of a list with one for each environment, less those that are None."""
        if given is None:
            return ()
        if not isinstance(given, list | tuple | range | np.ndarray) or len(given) != self.size:
            raise InputError(f"Give {name} as a list of {self.size}, one for each environment.")
        return ((i, entry) for i, entry in enumerate(given) if entry is not None and wanted[i])
