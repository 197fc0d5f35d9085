"""Whole dialogues as arrays: an agent's play, for cloning and for offline RL."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import multiwoz_gym
from multiwoz_gym.evaluation.agent import Agent, Speaker, own_world
from multiwoz_gym.seeds import checked_seed, mix

_BATCH = 1024
# Keeps recorded dialogues apart from those that training with the same seed plays.
_RECORDING_SALT = 0x7265636F7264


@dataclass(frozen=True)
class Episode:
    """A dialogue of T system turns."""

    observations: NDArray[np.uint8 | np.float32]
    """T + 1 observations: one before each turn, and one after the last. They are bytes, unless
    they hold the confidences of v1's noise."""
    legal: NDArray[np.bool_]
    """The acts that each of those observations allows."""
    actions: NDArray[np.uint8]
    """The acts said in each turn."""
    rewards: NDArray[np.float32]
    """The reward of each turn."""


def play_episodes(agent: Agent, dialogues: int, seed: int = 0, **options: Any) -> Iterator[Episode]:
    """Play dialogues from outside the `dev` and `test` suites.

    :param agent: Anything with Stable-Baselines3's `predict`.
    :param dialogues: How many dialogues to play.
    :param seed: Picks the dialogues.
    :param options: Passed on to `MultiWOZVectorEnv`, such as `error_rate` or `domains`. The
        `world` is by default the agent's own.
    """
    if dialogues < 1:
        raise multiwoz_gym.InputError(f"The number of dialogues must be positive, not {dialogues}.")
    if options.get("world") is None and not (world := own_world(agent)).is_cambridge:
        options["world"] = world
    first_seed = mix(mix(checked_seed(seed)) ^ _RECORDING_SALT) >> 1
    for start in range(0, dialogues, _BATCH):
        yield from _play_batch(agent, min(_BATCH, dialogues - start), first_seed + start, options)


def _play_batch(agent: Agent, size: int, seed: int, options: dict[str, Any]) -> Iterator[Episode]:
    """The first dialogue of each environment: the first to finish would favour short ones."""
    envs = multiwoz_gym.MultiWOZVectorEnv(size, autoreset_mode="next_step", **options)
    kind = np.float32 if envs.options.has_confidences else np.uint8
    observation, info = envs.reset(seed=seed)
    observations, legal = [observation.astype(kind)], [info["legal_acts"]]
    actions: list[NDArray[np.uint8]] = []
    rewards = []
    lengths = np.zeros(size, dtype=int)
    speaker = Speaker(agent, world=envs.options.world)
    while not lengths.all():
        playing, action = np.flatnonzero(lengths == 0), np.zeros_like(info["legal_acts"])
        action[playing] = speaker.choose_for(playing, observation, info["legal_acts"])
        actions.append(np.logical_and(action, info["legal_acts"]).astype(np.uint8))
        observation, reward, terminated, _, info = envs.step(action)
        observations.append(observation.astype(kind))
        legal.append(info["legal_acts"])
        rewards.append(reward.astype(np.float32))
        lengths[terminated & (lengths == 0)] = len(actions)
    envs.close()
    for env, turns in enumerate(lengths):
        yield Episode(
            observations=np.array([rows[env] for rows in observations[: turns + 1]]),
            legal=np.array([rows[env] for rows in legal[: turns + 1]]),
            actions=np.array([rows[env] for rows in actions[:turns]]),
            rewards=np.array([rows[env] for rows in rewards[:turns]]),
        )
