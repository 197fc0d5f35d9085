"""The batched environment as a Stable-Baselines3 `VecEnv`."""

import time
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from multiwoz_gym.domain import spaces
from multiwoz_gym.engines.batch import DialogueBatch


class MultiWOZVecEnv(VecEnv):
    """Many dialogues in each call, with the options of `MultiWOZVectorEnv`.

    A finished dialogue's `info` has `terminal_observation`, `is_success` and Monitor's `episode`;
    the others are empty. `status` holds the last step's turns, acts and outcomes as arrays.
    """

    render_mode = None

    def __init__(self, num_envs: int, seed: int | None = None, **options: Any) -> None:
        self.batch = DialogueBatch(num_envs, same_step=True, **options)
        self.status: NDArray[np.void] | None = None
        self._returns = np.zeros(num_envs)
        self._began = time.time()
        super().__init__(num_envs, spaces.observation_space(), spaces.action_space())
        if seed is not None:
            self.seed(seed)

    def reset(self) -> NDArray[np.float32]:
        names = {name for options in self._options for name in options}
        given = {name: [options.get(name) for options in self._options] for name in names}
        turn = self.batch.reset(list(self._seeds), given)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = 0
        return turn.observations

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        turn, rewards = self.batch.step(self._actions)
        self.status = status = turn.status
        dones = status["terminated"].copy()
        self._returns += rewards
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        ended, elapsed = dones.nonzero()[0], time.time() - self._began
        for index, observation, success, earned, turns in zip(
            ended.tolist(),
            turn.final_observations[ended],
            status["outcome"]["strict_success"][ended].tolist(),
            self._returns[ended].tolist(),
            status["turn"][ended].tolist(),
            strict=True,
        ):
            infos[index] = {
                "terminal_observation": observation,
                "is_success": success,
                "episode": {"r": earned, "l": turns, "t": elapsed},
            }
        self._returns[ended] = 0
        return turn.observations, rewards.astype(np.float32), dones, infos

    def action_masks(self) -> NDArray[np.bool_]:
        return self.batch.action_masks()

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> Any:
        """Only `action_masks` exists, and it gives one array rather than a list of them."""
        if method_name != "action_masks":
            raise AttributeError(f"MultiWOZVecEnv has no method {method_name!r} for each dialogue.")
        masks = self.action_masks()
        return masks if indices is None else masks[list(self._get_indices(indices))]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name)] * len(list(self._get_indices(indices)))

    def has_attr(self, attr_name: str) -> bool:
        return hasattr(self, attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError("MultiWOZVecEnv's options are fixed; make another with the new ones.")

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def close(self) -> None:
        pass
