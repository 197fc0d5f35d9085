"""Where the vector environments of Gymnasium 0.29 and 1.x differ."""

from importlib import import_module
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from multiwoz_gym.domain.outcome import outcome_names
from multiwoz_gym.engines.options import Options
from multiwoz_gym.engines.protocol import StepResult

_BEFORE_1 = gym.__version__.startswith("0.")
_VECTOR: Any = gym.vector

DEFAULT_AUTORESET = "same_step" if _BEFORE_1 else "next_step"
# 0.29's `make_vec` would drop the id's arguments and the caller's, and so always play v0.
VECTOR_ENTRY_POINT = None if _BEFORE_1 else "multiwoz_gym.vector:MultiWOZVectorEnv"


def vector_utilities() -> list[Any]:
    """Return each vector API's `utils`. 0.29 has two, and `make_vec` takes the experimental one."""
    apis = ["vector", *["experimental.vector"] * _BEFORE_1]
    return [import_module(f"gymnasium.{api}.utils") for api in apis]


class VectorEnv(_VECTOR.VectorEnv):
    """A base class that the wrappers of every version can drive through `reset` and `step`."""

    metadata: dict[str, Any]

    def __init__(self, size: int, observation: Any, action: Any, autoreset: str) -> None:
        self.metadata = {"render_modes": []}
        if _BEFORE_1:
            super().__init__(size, observation, action)
            return
        self.num_envs = size
        self.single_observation_space, self.single_action_space = observation, action
        self.observation_space = batch_space(observation, size)
        self.action_space = batch_space(action, size)
        if hasattr(_VECTOR, "AutoresetMode"):  # It came with 1.1.
            self.autoreset_mode = _VECTOR.AutoresetMode[autoreset.upper()]
            self.metadata["autoreset_mode"] = self.autoreset_mode

    def reset_wait(self, **arguments: Any) -> Any:
        """Reset, as the wrappers of Gymnasium 0.29 ask for it.

        :param arguments: The arguments of `reset`.
        """
        return self.reset(**arguments)

    def step_async(self, actions: Any) -> None:
        """Keep actions for `step_wait`.

        :param actions: The argument of `step`.
        """
        self._pending_actions = actions

    def step_wait(self) -> Any:
        """Step with the kept actions, as the wrappers of Gymnasium 0.29 ask for it."""
        return self.step(self._pending_actions)


def _own_fields(outcomes: NDArray[np.void], options: Options) -> NDArray[np.void]:
    return outcomes if options.world.is_cambridge else outcomes[list(outcome_names(False))]


def outcome_info(
    outcomes: NDArray[np.void], ended: NDArray[np.bool_], options: Options
) -> dict[str, Any]:
    """Return the `info` entries that hold where a dialogue has ended."""
    successes, names = outcomes[options.success], outcome_names(options.world.is_cambridge)
    outcome: Any = _own_fields(outcomes, options)
    if not _BEFORE_1:  # The wrappers of 0.29 index entries by environment; those of 1.x take dicts.
        outcome = {name: outcomes[name] for name in names} | {f"_{name}": ended for name in names}
    return {"is_success": successes, "_is_success": ended, "outcome": outcome, "_outcome": ended}


def final_info(result: StepResult, ended: NDArray[np.bool_], options: Options) -> dict[str, Any]:
    """Return the `info` entries about the dialogues that a step has both ended and replaced."""
    indices, outcomes = ended.nonzero()[0], _own_fields(result.status["outcome"], options)
    if not len(indices):
        return {}
    last_observations = result.final_observations(indices)
    if _BEFORE_1:
        pairs = zip(outcomes[options.success][indices].tolist(), outcomes[indices], strict=True)
        infos = ({"is_success": is_success, "outcome": outcome} for is_success, outcome in pairs)
        objects = np.empty((2, len(ended)), object)
        objects[0, indices] = np.fromiter(last_observations, object, len(indices))
        objects[1, indices] = np.fromiter(infos, object, len(indices))
        entries: dict[str, Any] = {"final_observation": objects[0], "final_info": objects[1]}
    else:
        # One array of numbers, since an array of objects would stop `NumpyToTorch`.
        rows = np.zeros(result.observations.shape, result.observations.dtype)
        rows[indices] = last_observations
        entries = {"final_obs": rows, "final_info": outcome_info(outcomes, ended, options)}
    return entries | {f"_{key}": ended for key in entries}
