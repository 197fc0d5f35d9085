"""Where the vector environments of Gymnasium 0.29 and 1.x differ."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from multiwoz_gym.engines.protocol import StepResult

_BEFORE_1 = gym.__version__.startswith("0.")
_VECTOR: Any = gym.vector

DEFAULT_AUTORESET = "same_step" if _BEFORE_1 else "next_step"


class VectorEnv(_VECTOR.VectorEnv):
    """A base that both versions' wrappers can drive through `reset` and `step`."""

    metadata: dict[str, Any]

    def __init__(self, size: int, observation: Any, action: Any, autoreset: str) -> None:
        if _BEFORE_1:
            super().__init__(size, observation, action)
            self.metadata = {"render_modes": []}
            return
        self.num_envs = size
        self.single_observation_space, self.single_action_space = observation, action
        self.observation_space = batch_space(observation, size)
        self.action_space = batch_space(action, size)
        self.metadata = {"autoreset_mode": _VECTOR.AutoresetMode[autoreset.upper()]}

    # 0.29's `VectorEnvWrapper` calls these instead.
    def reset_wait(self, **arguments: Any) -> Any:
        return self.reset(**arguments)

    def step_async(self, actions: Any) -> None:
        self._pending_actions = actions

    def step_wait(self) -> Any:
        return self.step(self._pending_actions)


def outcome_info(outcomes: NDArray[np.void], ended: NDArray[np.bool_]) -> dict[str, Any]:
    """The `info` entries that hold where a dialogue has ended."""
    successes = outcomes["strict_success"]
    return {"is_success": successes, "_is_success": ended, "outcome": outcomes, "_outcome": ended}


def final_info(result: StepResult, ended: NDArray[np.bool_]) -> dict[str, Any]:
    """The `info` entries about dialogues that a step has ended and replaced."""
    if not len(indices := ended.nonzero()[0]):
        return {}
    observations = np.empty(len(ended), object)
    observations[indices] = np.fromiter(result.final_observations[indices], object, len(indices))
    outcomes = result.status["outcome"]
    successes = outcomes["strict_success"]
    infos: Any
    if _BEFORE_1:
        infos = np.empty(len(ended), object)
        infos[indices] = [
            {"is_success": success, "outcome": outcome}
            for success, outcome in zip(successes[indices].tolist(), outcomes[indices], strict=True)
        ]
    else:
        infos = outcome_info(outcomes, ended)
    key = "final_observation" if _BEFORE_1 else "final_obs"
    return {key: observations, f"_{key}": ended, "final_info": infos, "_final_info": ended}
