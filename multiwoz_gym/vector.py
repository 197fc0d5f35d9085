"""The Gymnasium vector environment."""

from collections.abc import Mapping
from enum import Enum
from itertools import compress, starmap
from typing import Any, Unpack

import gymnasium as gym
import numpy as np
from gymnasium.utils import seeding
from numpy.typing import ArrayLike, DTypeLike, NDArray

from multiwoz_gym.domain.state import DialogueState
from multiwoz_gym.engines.batch import DialogueBatch
from multiwoz_gym.engines.options import EnvOptions
from multiwoz_gym.engines.protocol import StepResult
from multiwoz_gym.errors import InputError
from multiwoz_gym.gymnasium_versions import (
    DEFAULT_AUTORESET,
    VectorEnv,
    final_info,
    outcome_info,
)
from multiwoz_gym.worlds.outlines import outlined_action_space

Flags = NDArray[np.bool_]

# Under our names, and under the values of Gymnasium's `AutoresetMode`.
_AUTORESET_MODES = {
    **dict.fromkeys(("same_step", "SameStep"), "same_step"),
    **dict.fromkeys(("next_step", "NextStep"), "next_step"),
    **dict.fromkeys(("disabled", "Disabled"), "disabled"),
}
_SHARED_ATTRIBUTES = (
    *("options", "world", "action_names", "observation_names"),
    *("metadata", "render_mode", "spec"),
)


class MultiWOZVectorEnv(VectorEnv):
    """Play many dialogues in each call. Environment `i` plays as a single one seeded `seed + i`.

    `info` holds arrays. `legal_acts` and `dialogue_seed` go with the observation; `turn`,
    `acts_said` and `dropped_acts` go with the reward. `is_success` and `outcome["strict_success"]`
    and so on hold where `terminated` is set, with NaN for an undefined rate.

    :param num_envs: The number of environments.
    :param max_episode_steps: Must be None, since dialogues are never truncated.
    :param render_mode: Must be None. Only a single environment renders.
    :param autoreset_mode: When a finished dialogue is replaced: `"same_step"`, `"next_step"`,
        `"disabled"`, or Gymnasium's `AutoresetMode`. The default is the installed Gymnasium's.
    :param threads: How many threads share a step; by default one for each 512 environments, up to
        the number of cores. Results do not depend on it.
    :param observation_dtype: `numpy.float32`, or `numpy.uint8` for the same 0s and 1s in a quarter
        of the memory. Bytes are refused on v1 with noise, whose observations hold confidences.
    :param options: Any of [`EnvOptions`][multiwoz_gym.EnvOptions], such as `env_id` or `domains`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: str | Enum | None = None,
        max_episode_steps: None = None,
        render_mode: None = None,
        *,
        threads: int | None = None,
        observation_dtype: DTypeLike = np.float32,
        **options: Unpack[EnvOptions],
    ) -> None:
        given = autoreset_mode or DEFAULT_AUTORESET
        mode = _AUTORESET_MODES.get(str(getattr(given, "value", given)))
        if mode is None:
            raise InputError(f"autoreset_mode is same_step, next_step or disabled, not {given!r}.")
        if max_episode_steps is not None or render_mode is not None:
            raise InputError("The vector environment neither truncates nor renders; use gym.make.")
        self._batch = DialogueBatch(
            num_envs,
            mode == "same_step",
            mode != "disabled",
            threads=threads,
            observation_dtype=observation_dtype,
            **options,
        )
        self.options = self._batch.options
        self.world = world = self.options.world
        self.action_names, self.observation_names = world.action_names, world.observation_names
        dtype = self._batch.observation_dtype.type
        observation_space = gym.spaces.Box(0, 1, (len(world.features),), dtype)
        super().__init__(num_envs, observation_space, outlined_action_space(world), mode)

    def reset(
        self, *, seed: int | list[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        """Start new dialogues, and return the observations of all environments with their info.

        :param seed: Environment `i` is seeded `seed + i`, or `seed[i]` if this is a list. The first
            seed also seeds `np_random`.
        :param options: May hold `goal` and `dialogue_seed`, each a list with an entry or None for
            each environment, and `reset_mask`, an array that says which environments to reset.
        """
        options = dict(options or {})
        mask = options.pop("reset_mask", None)
        result = self._batch.reset(seed, options, mask)
        first = next((own for own in np.array(seed, object).flat if own is not None), None)
        if first is not None:
            self._np_random, self._np_random_seed = seeding.np_random(int(first))
        return result.observations, self._record(result)

    def step(
        self, actions: ArrayLike, *, out: Mapping[str, NDArray[Any]] | None = None
    ) -> tuple[NDArray[Any], NDArray[np.float64], Flags, Flags, dict[str, Any]]:
        """Play one turn of every dialogue, and return Gymnasium's five values as new arrays.

        :param actions: A row of 0s and 1s for each environment.
        :param out: Arrays of your own to fill and return instead of new ones, under any of the keys
            `observations`, `rewards`, `terminated`, `legal_acts` and `action_masks`. Each must be
            C-contiguous, with the shape and the type of the array that it stands for.
        """
        result = self._batch.step(actions, out)
        info = self._record(result)
        if self._batch.same_step:
            info |= final_info(result, info["_outcome"], self.options)
        truncated = np.zeros(self.num_envs, np.bool_)
        return result.observations, result.rewards, result.terminated, truncated, info

    def action_masks(self) -> Flags:
        """Return sb3-contrib's mask for each environment, as one array."""
        return self._batch.action_masks()

    def set_patience(self, patience: float | None) -> None:
        """Change the option `patience` from the next turn on, as a curriculum does.

        :param patience: A whole number, `math.inf`, or None for the user's own.
        """
        self.options = self._batch.set_patience(patience)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Return what a method or an attribute of a single environment gives, for each.

        :param name: `action_masks`, `dialogue_state`, or what all environments share, such as
            `action_space` or `options`. The state's `booked` is as the observation shows it, and
            so never has the taxi.
        :param args: Passed on to the method.
        :param kwargs: Passed on to the method.
        """
        if name == "action_masks":
            return tuple(self.action_masks(*args, **kwargs))
        if name == "dialogue_state":
            return tuple(starmap(self._dialogue_state, enumerate(self._batch.observations())))
        if name in ("observation_space", "action_space"):
            return (getattr(self, f"single_{name}"),) * self.num_envs
        if name in _SHARED_ATTRIBUTES:
            return (getattr(self, name),) * self.num_envs
        raise AttributeError(
            f"MultiWOZVectorEnv keeps no {name!r} for each environment. Gymnasium's SyncVectorEnv "
            "over gym.make has all that a single environment has."
        )

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Return an attribute of each environment.

        :param name: One of the names that `call` takes.
        """
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Refuse to change an attribute, since the options are fixed.

        :param name: The attribute's name.
        :param values: Its new value for each environment.
        """
        raise AttributeError(f"Can't set {name!r}: make another environment with the new options.")

    def _dialogue_state(self, index: int, observation: NDArray[Any]) -> DialogueState:
        booked = compress(self.world.observed_domains, observation[self.world.section("booked")])
        return DialogueState(
            self._batch.engine.belief(index), tuple(sorted(booked)), self.options.is_v1, self.world
        )

    def _record(self, result: StepResult) -> dict[str, Any]:
        status, everywhere = result.status, np.ones(self.num_envs, np.bool_)
        # Gymnasium pairs each key with a mask of the environments for which it holds.
        return {
            "legal_acts": result.legal_acts,
            "_legal_acts": everywhere,
            "dialogue_seed": self._batch.dialogue_seeds.copy(),
            "_dialogue_seed": everywhere,
            "turn": status["turn"],
            "_turn": everywhere,
            "acts_said": status["acts_said"],
            "_acts_said": everywhere,
            "dropped_acts": status["dropped_acts"],
            "_dropped_acts": everywhere,
            **outcome_info(status["outcome"], result.terminated.copy(), self.options),
        }
