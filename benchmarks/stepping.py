"""Steps a second through each interface. Masks and resets are timed; the policy is not."""

from collections.abc import Callable
from time import perf_counter, thread_time
from typing import Any

import numpy as np

from multiwoz_agents import load
from multiwoz_gym import World

Policy = Callable[[Any, Any], Any]

POLICIES = ("rules", "ppo-bc", "dense")
WARM_UP_STEPS = 15
"""Until then a batch's dialogues are in step with one another."""


def make_policy(name: str, world: World | None = None) -> Policy:
    """Return a function from observations and masks to actions.

    :param name: An agent's name, or `dense`, which flips a coin for each allowed act.
    """
    if name == "dense":
        rng = np.random.default_rng(0)
        return lambda _, masks: (
            (legal := masks[..., 1::2]) & rng.integers(2, size=legal.shape, dtype=bool)
        )
    agent = load(name, world)
    return lambda seen, masks: agent.predict(seen, action_masks=masks, deterministic=True)[0]


class Stepper:
    """A policy that plays in an environment, and goes on from one sample to the next.

    :param env: A single environment, or a vector one of either kind with same-step autoreset, so
        that every step is a real one.
    :param policy: What chooses the actions.
    :param threads: How many threads the environment uses. One is timed by its CPU time, which
        other processes disturb less, and several are timed by the wall clock.
    """

    def __init__(self, env: Any, policy: Policy, threads: int = 1) -> None:
        self.env, self.policy = env, policy
        self._clock = thread_time if threads == 1 else perf_counter
        self._is_single = not hasattr(env, "num_envs")
        self._seen = env.reset() if hasattr(env, "env_method") else env.reset(seed=1)[0]
        self._masks = env.action_masks()
        for _ in range(WARM_UP_STEPS):
            self.advance(self.choose())

    def choose(self) -> Any:
        """Return the policy's next actions."""
        return self.policy(self._seen, self._masks)

    def advance(self, actions: Any) -> None:
        """Take a step, and ask for the next masks.

        :param actions: What `choose` returned.
        """
        self._seen, _, terminated, *_ = self.env.step(actions)
        if self._is_single and terminated:
            self._seen, _ = self.env.reset()
        self._masks = self.env.action_masks()

    def rate(self, seconds: float) -> float:
        """Return the steps a second, counting each environment's.

        :param seconds: How long to play, the policy's time included.
        """
        calls, spent, deadline = 0, 0.0, perf_counter() + seconds
        while perf_counter() < deadline:
            actions = self.choose()
            began = self._clock()
            self.advance(actions)
            spent += self._clock() - began
            calls += 1
        return calls * (1 if self._is_single else self.env.num_envs) / spent
