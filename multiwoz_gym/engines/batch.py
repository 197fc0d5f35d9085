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
    """A finished dialogue is replaced within the step that ends it, or else by the next step."""

    def __init__(
        self,
        size: int,
        same_step: bool,
        engine: str = "compiled",
        threads: int | None = None,
        **options: Any,
    ) -> None:
        self.size = checked_count(size, "num_envs", MAX_ENVIRONMENTS)
        self.same_step = same_step
        self.options = checked_options(engine=engine, **options)
        threads = None if threads is None else checked_count(threads, "threads", 1024)
        self.engine = make_engine(self.options, self.size, threads)
        self.dialogue_seeds = np.zeros(size, np.uint64)
        self._seeds = SeedSequences(size)
        self._seed_all(secrets.randbits(63))
        self._orders = np.zeros(size, np.uint8)
        self._legal_acts: NDArray[np.bool_] | None = None

    def reset(self, seed: Any = None, options: Mapping[str, Any] | None = None) -> StepResult:
        """Start every dialogue. Environment `i` is seeded `seed + i`, or `seed[i]`."""
        goals, given_seeds = checked_reset_options(options)
        chosen_goals = {i: checked_goal(goal) for i, goal in self._each(goals, "goal")}
        chosen_seeds = {
            i: checked_seed(given, "dialogue_seed")
            for i, given in self._each(given_seeds, "dialogue_seed")
        }
        if isinstance(seed, Integral):
            self._seed_all(checked_seed(seed))
        else:
            for i, own_seed in self._each(seed, "seed"):
                self._seeds.restart(i, checked_seed(own_seed))
        drawing = np.setdiff1d(np.arange(self.size), list(chosen_seeds))
        self.dialogue_seeds[drawing] = self._seeds.take(drawing)
        for i, given in chosen_seeds.items():
            self.dialogue_seeds[i] = given
        starts = np.full(self.size, Order.START, np.uint8)
        silence = np.zeros((self.size, ACTION_SIZE), np.bool_)
        result = self.engine.play(starts, silence, self.dialogue_seeds, chosen_goals)
        self._orders[:] = Order.STEP_AND_RESTART if self.same_step else Order.STEP
        self._legal_acts = result.legal_acts.copy()
        return result

    def step(self, actions: ArrayLike) -> tuple[StepResult, NDArray[np.float64]]:
        """The turn that the actions lead to, and its rewards."""
        self._require_reset()
        chosen = checked_action(actions, (self.size, ACTION_SIZE))
        result = self.engine.play(self._orders, chosen, self._seeds.upcoming)
        status = result.status
        ended, succeeded = status["terminated"], status["outcome"]["strict_success"]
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
        return to_action_masks(self._require_reset())

    def _require_reset(self) -> NDArray[np.bool_]:
        if self._legal_acts is None:
            raise ResetNeeded("No dialogue has begun. Call reset() first.")
        return self._legal_acts

    def _seed_all(self, seed: int) -> None:
        self._seeds.restart(slice(None), np.arange(self.size, dtype=np.uint64) + seed)

    def _each(self, given: Any, name: str) -> Iterable[tuple[int, Any]]:
        """The entries of a list with one for each environment, less those that are None."""
        if given is None:
            return ()
        if not isinstance(given, list | tuple | range | np.ndarray) or len(given) != self.size:
            raise InputError(f"Give {name} as a list of {self.size}, one for each environment.")
        return ((i, entry) for i, entry in enumerate(given) if entry is not None)
