"""Policies and goals that the environment's tests share."""

import numpy as np

from multiwoz_agents import load
from multiwoz_gym import DOMAINS, SYSTEM_ACTS
from multiwoz_gym.cambridge.compiled.vocabulary import representable_values
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.goals import CorpusGoal, goal_slots
from multiwoz_gym.domain.spaces import to_action_masks

ACTS = len(SYSTEM_ACTS)
ENGINES = ("convlab", "compiled")


class MixedPlay:
    """Each environment has its own agent and its own rate of flipping bits, legal or not."""

    def __init__(self, size, seed, agents=("rules", "inform-everything")):
        self.rng = np.random.default_rng(seed)
        self.agents = [load(name) for name in agents]
        self.choices = self.rng.integers(len(agents) + 1, size=size)  # The last says nothing.
        rates = [0, 0, 0, 0.002, 0.002, 0.01, 0.01, 0.03, 0.1, 0.5, 1]
        self.flip_rates = self.rng.choice(rates, (size, 1)).astype(np.float32)

    def __call__(self, observations, legal_acts):
        actions = np.zeros(legal_acts.shape, np.bool_)
        for number, agent in enumerate(self.agents):
            if (rows := self.choices == number).any():
                masks = to_action_masks(legal_acts[rows])
                actions[rows], _ = agent.predict(
                    observations[rows], action_masks=masks, deterministic=True
                )
        return actions ^ (self.rng.random(actions.shape, np.float32) < self.flip_rates)


def any_goal(rng):
    """A valid goal of any shape: up to all domains, parts and slots, in any order."""

    def some(items, most):
        return list(rng.permutation(items)[: rng.integers(most + 1)])  # As NumPy's own strings.

    def value(domain, slot):
        values = list(representable_values(domain, slot))
        return values[rng.integers(min(len(values), rng.choice([4, len(values)])))]

    while True:
        goal = {}
        for domain in some(DOMAINS, rng.choice([2, 7])):
            goal[domain] = wishes = {}
            for part in ("info", "reqt", "book", "fail_info", "fail_book"):
                if part.startswith("fail") and not (wishes[part[5:]] and rng.random() < 0.3):
                    continue
                slots = some(list(goal_slots(CAMBRIDGE, domain, part)), rng.choice([2, 10]))
                wishes[part] = slots if part == "reqt" else {s: value(domain, s) for s in slots}
        if any(wishes["reqt"] or wishes["book"] for wishes in goal.values()):
            return CorpusGoal(goal)  # Or it would be refused for matching nothing.
