"""How a model saw observations in training, so that others can be shown to it in the same way."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.cambridge.spaces import OBSERVATION_SIZE
from multiwoz_gym.errors import InputError

Observations = NDArray[np.float32]
Scaling = Callable[[Observations], Observations]


def stack_turn(
    observations: Observations, stack: Observations | None, episode_start: Any, turns: int
) -> Observations:
    """Return the latest turns side by side, oldest first, as `VecFrameStack` lays them out.

    `stack` is the result of the turn before, if any. Turns before a dialogue's start are zeros.
    """
    size = observations.shape[-1]
    stacked = np.zeros((*observations.shape[:-1], turns * size), np.float32)
    if stack is not None:
        stacked[..., :-size] = stack[..., size:]
        if episode_start is not None:
            stacked.reshape(-1, turns * size)[np.asarray(episode_start, bool).ravel()] = 0
    stacked[..., -size:] = observations
    return stacked


@dataclass(frozen=True)
class ObservationView:
    """What the wrappers of a training environment do to observations."""

    turns: int = 1
    before_stacking: tuple[Scaling, ...] = ()
    """The normalisations of single turns, innermost first."""
    after_stacking: tuple[Scaling, ...] = ()
    """The normalisations of the whole stack."""

    @classmethod
    def of_env(cls, env: Any, size: int = OBSERVATION_SIZE) -> "ObservationView":
        """Read the view off a `VecEnv`, whose statistics it follows, or refuse its wrappers."""
        shape, turns = env.observation_space.shape, 1
        before: list[Scaling] = []
        after: list[Scaling] = []
        # The classes can't be named here, since importing them would import torch.
        while "venv" in vars(env):
            if "stacked_obs" in vars(env) and turns == 1:
                turns, before, after = env.stacked_obs.n_stack, [], before
            elif vars(env).get("norm_obs"):
                before.insert(0, env.normalize_obs)
            env = env.venv
        wrapped = partial(_is_wrapped, env)
        if wrapped(gym.wrappers.NormalizeObservation):
            before.insert(0, partial(_normalise_as_wrapper, env))
        elif wrapped(gym.ObservationWrapper) and not wrapped(gym.wrappers.FlattenObservation):
            shape = None
        if shape != (turns * size,):
            raise InputError(
                "A wrapper of the model's environment changes observations in a way that can't be "
                "repeated; only VecFrameStack, VecNormalize and NormalizeObservation can. "
                "Remove it, or score an object whose predict() transforms observations itself."
            )
        return cls(turns, tuple(before), tuple(after))

    @classmethod
    def of_model(cls, model: Any, size: int = OBSERVATION_SIZE) -> "ObservationView":
        """Return the view with which an SB3 algorithm was trained, or the plain one for others."""
        if not hasattr(model, "get_env"):
            return cls()
        env = model.get_env()
        if env is not None:
            view = cls.of_env(env, size)
        else:
            view = cls(max(1, model.observation_space.shape[-1] // size))
        last = getattr(model, "_last_obs", None)
        was_scaled = isinstance(last, np.ndarray) and (last.min() < 0 or last.max() > 1)
        if was_scaled and not (view.before_stacking or view.after_stacking):
            raise InputError(
                "The model was trained on normalised observations, and has lost their statistics. "
                "Load it with its environment: load(path, env=VecNormalize.load(statistics, venv))."
            )
        return view

    def of_turn(
        self, observations: Observations, stack: Observations | None, episode_start: Any
    ) -> tuple[Observations, Observations | None]:
        """Return what the model is shown on a turn of play, and the stack for the next turn."""
        observations = _scaled(observations, self.before_stacking)
        if self.turns > 1:
            observations = stack = stack_turn(observations, stack, episode_start, self.turns)
        return _scaled(observations, self.after_stacking), stack

    def of_rows(
        self, observations: NDArray[Any], dialogue: NDArray[Any], rows: NDArray[Any]
    ) -> Observations:
        """Return what the model would have been shown on some rows of recorded dialogues.

        `dialogue` numbers each observation's dialogue, whose rows are adjacent and in order.
        """
        history = rows[:, None] + np.arange(1 - self.turns, 1)
        shown = _scaled(observations[history.clip(0)].astype(np.float32), self.before_stacking)
        if self.turns > 1:
            shown[(history < 0) | (dialogue[history.clip(0)] != dialogue[rows, None])] = 0
        return _scaled(shown.reshape(len(rows), -1), self.after_stacking)


def _scaled(observations: Observations, scalings: tuple[Scaling, ...]) -> Observations:
    for scale in scalings:
        observations = scale(observations)
    return observations


def _is_wrapped(env: Any, wrapper: type) -> bool:
    # The workers of a closed SubprocVecEnv can't answer.
    return not vars(env).get("closed") and env.env_is_wrapped(wrapper, 0)[0]


def _normalise_as_wrapper(env: Any, observations: Observations) -> Observations:
    """Each environment has statistics of its own, and the first stands for all."""
    statistics, epsilon = (env.get_attr(name, 0)[0] for name in ("obs_rms", "epsilon"))
    return ((observations - statistics.mean) / np.sqrt(statistics.var + epsilon)).astype(np.float32)
