"""Where the vector environments of Gymnasium 0.29 and 1.x differ."""

from collections.abc import Callable, Iterator, MutableMapping
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from multiwoz_gym.domain.outcome import RATES, VERDICTS
from multiwoz_gym.engines.protocol import StepResult

_BEFORE_1 = gym.__version__.startswith("0.")
_VECTOR: Any = gym.vector
_MAPPING: Any = MutableMapping  # Its methods, unlike those of `dict`, read through `__getitem__`.

DEFAULT_AUTORESET = "same_step" if _BEFORE_1 else "next_step"

_OUTCOME_NAMES = VERDICTS + RATES
_OUTCOME_MASKS = tuple(f"_{name}" for name in _OUTCOME_NAMES)


class VectorEnv(_VECTOR.VectorEnv):
    """A base class that the wrappers of every version can drive through `reset` and `step`.

    :param size: The number of environments.
    :param observation: The observation space of one environment.
    :param action: The action space of one environment.
    :param autoreset: `"same_step"`, `"next_step"` or `"disabled"`.
    """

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


def outcome_info(
    outcomes: NDArray[np.void], ended: NDArray[np.bool_], success: str
) -> dict[str, Any]:
    """Return the `info` entries that hold where a dialogue has ended.

    :param outcomes: An `OUTCOME` record for each environment.
    :param ended: Which dialogues have ended.
    :param success: The verdict that `is_success` goes by.
    """
    successes = outcomes[success]
    outcome: Any = outcomes
    if not _BEFORE_1:  # The wrappers of 0.29 index entries by environment; those of 1.x take dicts.
        outcome = dict.fromkeys(_OUTCOME_MASKS, ended)
        outcome.update({name: outcomes[name] for name in _OUTCOME_NAMES})
    return {"is_success": successes, "_is_success": ended, "outcome": outcome, "_outcome": ended}


def with_final_info(info: dict[str, Any], result: StepResult, success: str) -> dict[str, Any]:
    """Return `info` with the entries about dialogues that a step has both ended and replaced.

    :param info: The step's other entries.
    :param result: What the engine returned for the step.
    :param success: The verdict that `is_success` goes by.
    """
    ended, outcomes = info["_outcome"], result.status["outcome"]
    if not ended.any():
        return info
    if _BEFORE_1:
        return _LazyInfo(
            info,
            final_observation=_Later(_as_objects, result.final_observations, ended),
            _final_observation=ended,
            final_info=_Later(_as_objects, partial(_final_infos, outcomes, success), ended),
            _final_info=ended,
        )
    return _LazyInfo(
        info,
        final_obs=_Later(_among_zeros, result.final_observations, ended),
        _final_obs=ended,
        final_info=outcome_info(outcomes, ended, success),
        _final_info=ended,
    )


def _among_zeros(make: Callable[[Any], Any], ended: NDArray[np.bool_]) -> NDArray[Any]:
    """One array of numbers, since an array of objects would stop `NumpyToTorch`."""
    made = make(ended.nonzero()[0])
    rows = np.zeros((len(ended), made.shape[1]), made.dtype)
    rows[ended] = made
    return rows


def _as_objects(make: Callable[[Any], Any], ended: NDArray[np.bool_]) -> NDArray[np.object_]:
    objects, indices = np.empty(len(ended), object), ended.nonzero()[0]
    objects[indices] = np.fromiter(make(indices), object, len(indices))
    return objects


def _final_infos(outcomes: NDArray[np.void], success: str, indices: Any) -> list[dict[str, Any]]:
    pairs = zip(outcomes[success][indices].tolist(), outcomes[indices], strict=True)
    return [{"is_success": is_success, "outcome": outcome} for is_success, outcome in pairs]


class _Later(partial[Any]):
    """An entry of a `_LazyInfo` that nobody has read yet."""


class _LazyInfo(_MAPPING, dict[str, Any]):
    """A dictionary that makes its `_Later` entries when they are first read.

    Making the entries about finished dialogues is slow, only one thread can do it, and few callers
    read them. Gymnasium's wrappers insist on a `dict`.
    """

    __setitem__, __delitem__, __len__ = dict.__setitem__, dict.__delitem__, dict.__len__
    __contains__ = dict.__contains__

    def __getitem__(self, key: str) -> Any:
        value = dict.__getitem__(self, key)
        if isinstance(value, _Later):
            self[key] = value = value()
        return value

    def __iter__(self) -> Iterator[str]:
        # Overriding this also makes `dict(info)`, `copy` and `|` read through `__getitem__`.
        return dict.__iter__(self)

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
