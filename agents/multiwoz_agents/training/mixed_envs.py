"""Several environments side by side, as one Stable-Baselines3 `VecEnv`."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv

from multiwoz_agents.vec_env import BatchedVecEnv


class MixedVecEnv(BatchedVecEnv):
    """The rows of several `VecEnv`s with the same spaces, one after another."""

    def __init__(self, parts: Sequence[VecEnv]) -> None:
        self._parts = parts
        self._starts = list(accumulate((part.num_envs for part in parts), initial=0))
        super().__init__(self._starts[-1], parts[0].observation_space, parts[0].action_space)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed row `i` with `seed + i` at the next `reset`."""
        starts = zip(self._parts, self._starts, strict=False)
        return [s for part, at in starts for s in part.seed(None if seed is None else seed + at)]

    def reset(self) -> NDArray[np.float32]:
        """Start a new dialogue in every row, and return the first observations."""
        return np.concatenate([np.asarray(part.reset()) for part in self._parts])

    def step_async(self, actions: NDArray[Any]) -> None:
        """Take the system's next turns."""
        for part, own in zip(self._parts, np.split(actions, self._starts[1:-1]), strict=True):
            part.step_async(own)

    def step_wait(self) -> Any:
        """Play those turns, and replace each dialogue that they end."""
        *arrays, infos = zip(*(part.step_wait() for part in self._parts), strict=True)
        return *map(np.concatenate, arrays), [info for own in infos for info in own]

    def action_masks(self) -> NDArray[np.bool_]:
        """Return sb3-contrib's mask for each row, as one array."""
        return np.concatenate([part.env_method("action_masks") for part in self._parts])
