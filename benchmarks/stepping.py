"""Steps a second through each interface. Masks and resets are timed; the policy is not."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from multiwoz_agents import load
from multiwoz_gym.domain.spaces import to_legal_acts

Policy = Callable[[Any, Any], Any]

POLICIES = ("rules", "ppo-bc", "dense")
_WARM_UP_STEPS = 30  # Until then a batch's dialogues are in step with one another.


def make_policy(name: str) -> Policy:
    """`dense` flips a coin for each allowed act."""
    if name == "dense":
        rng = np.random.default_rng(0)
        return lambda _, masks: (
            (legal := to_legal_acts(masks)) & rng.integers(2, size=legal.shape, dtype=bool)
        )
    agent = load(name)
    return lambda seen, masks: agent.predict(seen, action_masks=masks, deterministic=True)[0]


def single_rate(env: Any, policy: Policy, seconds: float) -> float:
    observation, _ = env.reset(seed=1)
    masks = env.action_masks()

    def advance(action: Any) -> tuple[Any, Any]:
        observation, _, terminated, _, _ = env.step(action)
        if terminated:
            observation, _ = env.reset()
        return observation, env.action_masks()

    return _rate(advance, policy, observation, masks, seconds)


def vector_rate(envs: Any, policy: Policy, seconds: float) -> float:
    """For Gymnasium's interface, with same-step autoreset so that every step is a real one."""
    observations, _ = envs.reset(seed=1)

    def advance(actions: Any) -> tuple[Any, Any]:
        return envs.step(actions)[0], envs.action_masks()

    return envs.num_envs * _rate(advance, policy, observations, envs.action_masks(), seconds)


def sb3_rate(envs: Any, policy: Policy, seconds: float) -> float:
    observations = envs.reset()

    def advance(actions: Any) -> tuple[Any, Any]:
        return envs.step(actions)[0], envs.env_method("action_masks")

    return envs.num_envs * _rate(advance, policy, observations, envs.action_masks(), seconds)


def _rate(
    advance: Callable[[Any], tuple[Any, Any]], policy: Policy, seen: Any, masks: Any, seconds: float
) -> float:
    for _ in range(_WARM_UP_STEPS):
        seen, masks = advance(policy(seen, masks))
    calls, spent, deadline = 0, 0.0, perf_counter() + seconds
    while perf_counter() < deadline:
        action = policy(seen, masks)
        began = perf_counter()
        seen, masks = advance(action)
        spent += perf_counter() - began
        calls += 1
    return calls / spent
