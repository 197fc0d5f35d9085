"""Several environments side by side, as one Stable-Baselines3 `VecEnv`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, count, islice, pairwise, starmap
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv

from multiwoz_agents.demonstrations import Demonstrations
from multiwoz_agents.loading.slot_tokens import WORLD_STEP, mixed_sizes
from multiwoz_agents.vec_env import BatchedVecEnv
from multiwoz_gym import World, load_world

# A step takes a call for each world, so those with many domains teach the most in a given time.
_FEWEST_DOMAINS = 4


def generated_worlds(number: int) -> list[World]:
    """Return the generated worlds that training plays: the first that have many domains."""
    worlds = (load_world(f"generated:{seed}") for seed in count())
    return list(islice((w for w in worlds if len(w.domains) >= _FEWEST_DOMAINS), number))


def padded_demonstrations(demos: Demonstrations, worlds: Sequence[World]) -> Demonstrations:
    """Return demonstrations in the first of some worlds, with the spaces of their mixture."""
    features, acts = mixed_sizes(worlds)
    widths = {"observations": features, "legal": acts, "actions": acts}
    arrays = {name: getattr(demos, name) for name in widths}
    return replace(
        demos, **{n: np.pad(a, ((0, 0), (0, widths[n] - a.shape[1]))) for n, a in arrays.items()}
    )


class MixedVecEnv(BatchedVecEnv):
    """The rows of several `VecEnv`s of Cambridge, and then of any other worlds.

    With several worlds, the spaces are as `mixed_sizes` says, and only a `SlotPolicy` can play.
    """

    def __init__(self, parts: Sequence[VecEnv]) -> None:
        starts = list(accumulate((part.num_envs for part in parts), initial=0))
        self._parts = list(zip(parts, starmap(slice, pairwise(starts)), strict=True))
        world_of_row = [world for part in parts for world in part.get_attr("world")]
        worlds = list(dict.fromkeys(world_of_row))
        features, self._acts = mixed_sizes(worlds)
        self._is_padded = len(worlds) > 1
        self._blank_masks = np.zeros((starts[-1], 2 * self._acts), np.bool_)
        self._blank = np.zeros((starts[-1], features), np.float32)
        self._blank[:, -1] = [worlds.index(world) * WORLD_STEP for world in world_of_row]
        observation_space = spaces.Box(0, 1, (features,), np.float32)
        super().__init__(starts[-1], observation_space, spaces.MultiBinary(self._acts))

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed row `i` with `seed + i` at the next `reset`."""
        return [
            own
            for part, rows in self._parts
            for own in part.seed(None if seed is None else seed + rows.start)
        ]

    def reset(self) -> NDArray[np.float32]:
        """Start a new dialogue in every row, and return the first observations."""
        return self._joined([part.reset() for part, _ in self._parts], self._blank)

    def step_async(self, actions: NDArray[Any]) -> None:
        """Take the system's next turns."""
        for part, rows in self._parts:
            part.step_async(actions[rows, : spaces.flatdim(part.action_space)])

    def step_wait(self) -> Any:
        """Play those turns, and replace each dialogue that they end."""
        seen, rewards, dones, infos = zip(*(p.step_wait() for p, _ in self._parts), strict=True)
        all_infos, ended = [info for own in infos for info in own], np.concatenate(dones)
        rows = np.flatnonzero(ended & self._is_padded)
        for row, padded in zip(rows.tolist(), self._blank[rows], strict=True):
            last = all_infos[row]["terminal_observation"]
            padded[: len(last)], all_infos[row]["terminal_observation"] = last, padded
        return self._joined(seen, self._blank), np.concatenate(rewards), ended, all_infos

    def action_masks(self) -> NDArray[np.bool_]:
        """Return sb3-contrib's mask for each row, as one array. An act of the padding stays off."""
        masks = [part.env_method("action_masks") for part, _ in self._parts]
        return self._joined(masks, self._blank_masks)

    def _joined(self, arrays: Sequence[Any], blank: NDArray[Any]) -> NDArray[Any]:
        if not self._is_padded:
            return np.concatenate(arrays)
        out = blank.copy()
        for (_, rows), array in zip(self._parts, arrays, strict=True):
            out[rows, : array.shape[1]] = array
        return out
