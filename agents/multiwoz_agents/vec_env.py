"""The batched environment as a Stable-Baselines3 `VecEnv`."""

import time
from itertools import repeat
from typing import Any, Unpack

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from multiwoz_gym.domain.outcome import outcome_dict
from multiwoz_gym.engines.batch import DialogueBatch
from multiwoz_gym.engines.options import EnvOptions
from multiwoz_gym.worlds.outlines import outlined_action_space


class BatchedVecEnv(VecEnv):
    """What Stable-Baselines3 asks of a `VecEnv` that has no single environments inside it."""

    render_mode = None

    def action_masks(self) -> NDArray[np.bool_]:
        """Return sb3-contrib's mask for each environment, as one array."""
        raise NotImplementedError

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> Any:
        """Return the masks as one array. No other method exists for a single environment.

        :param method_name: Must be `action_masks`, which takes no `args` or `kwargs`.
        :param indices: The environments to ask; by default all.
        """
        if method_name != "action_masks":
            raise AttributeError(f"MultiWOZVecEnv has no method {method_name!r} for each dialogue.")
        masks = self.action_masks()
        return masks if indices is None else masks[list(self._get_indices(indices))]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Return an attribute of this object, once for each environment.

        :param attr_name: The attribute's name.
        :param indices: The environments to ask; by default all.
        """
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Refuse to change an attribute, since the options are fixed.

        :param attr_name: The attribute's name.
        :param value: Its new value.
        :param indices: The environments to change.
        """
        raise AttributeError("MultiWOZVecEnv's options are fixed; make another with the new ones.")

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        """Tell whether a wrapper's work is done here, which holds for `Monitor` alone.

        :param wrapper_class: The wrapper to look for.
        :param indices: The environments to ask; by default all.
        """
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def close(self) -> None:
        """Do nothing, since nothing is held open."""


class MultiWOZVecEnv(BatchedVecEnv):
    """Play many dialogues in each call. Environment `i` plays as a single one seeded `seed + i`.

    Every `info` has `TimeLimit.truncated`, which is false. That of a finished dialogue also has
    `terminal_observation`, `is_success`, `outcome` and Monitor's `episode`. The attribute `status`
    holds the last step's turns, acts and outcomes as arrays.

    :param num_envs: The number of environments.
    :param seed: The seed of the first `reset`.
    :param threads: How many threads share a step. Results do not depend on it.
    :param options: Any of [`EnvOptions`][multiwoz_gym.EnvOptions], such as `env_id` or `domains`.
    """

    def __init__(
        self,
        num_envs: int,
        seed: int | None = None,
        *,
        threads: int | None = None,
        **options: Unpack[EnvOptions],
    ) -> None:
        self.batch = DialogueBatch(num_envs, True, threads=threads, **options)
        self.options = self.batch.options
        self.status: NDArray[np.void] | None = None
        self._returns = np.zeros(num_envs)
        self._began = time.time()
        self.world = world = self.options.world
        super().__init__(num_envs, world.observation_space(), outlined_action_space(world))
        if seed is not None:
            self.seed(seed)

    def reset(self) -> NDArray[np.float32]:
        """Start a new dialogue in every environment, and return the first observations."""
        names = {name for options in self._options for name in options}
        given = {name: [options.get(name) for options in self._options] for name in names}
        result = self.batch.reset(list(self._seeds), given)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = 0
        return result.observations

    def step_async(self, actions: NDArray[Any]) -> None:
        """Take the system's next turns.

        :param actions: A row of acts for each environment.
        """
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Play those turns, and replace each dialogue that they end."""
        result = self.batch.step(self._actions)
        self.status = status = result.status
        rewards, dones = result.rewards, result.terminated
        self._returns += rewards
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": False} for _ in range(self.num_envs)]
        ended, elapsed = dones.nonzero()[0], time.time() - self._began
        for index, observation, outcome, earned, turns in zip(
            ended.tolist(),
            result.final_observations(ended),
            map(outcome_dict, status["outcome"][ended].tolist(), repeat(self.world.is_cambridge)),
            self._returns[ended].tolist(),
            status["turn"][ended].tolist(),
            strict=True,
        ):
            infos[index] = {
                "terminal_observation": observation,
                "TimeLimit.truncated": False,
                "is_success": outcome[self.options.success],
                "outcome": outcome,
                "episode": {"r": earned, "l": turns, "t": elapsed},
            }
        self._returns[ended] = 0
        return result.observations, rewards.astype(np.float32), dones, infos

    def action_masks(self) -> NDArray[np.bool_]:
        """Return sb3-contrib's mask for each environment, as one array."""
        return self.batch.action_masks()

    def set_patience(self, patience: float | None) -> None:
        """Change the option `patience` from the next turn on, as a curriculum does.

        :param patience: A whole number, `math.inf`, or None for the user's own.
        """
        self.options = self.batch.set_patience(patience)
