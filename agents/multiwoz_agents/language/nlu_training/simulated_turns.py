"""Turns of simulated dialogues, which give generated sentences their acts and contexts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from multiwoz_agents.scripted import RulesAgent
from multiwoz_gym import SYSTEM_ACTS, MultiWOZEnv
from multiwoz_gym.text.utterances import context_of

# The simulated user's acts that set no bit and fill no slot. The corpus has no label for them.
UNLABELLED_SLOTS = ("NotBook", "choice")
_DOMAIN_OF_ACT = np.array([act.domain for act in SYSTEM_ACTS])
_STRAY_ACTS_PER_TURN = (0.0, 0.0, 0.7, 1.5, 3.0)
_OTHER_DOMAIN_WEIGHT = 0.003


class SimulatedTurn(NamedTuple):
    """A turn's acts, with the context in which they were said."""

    context: str
    acts: list[list[str]]


def simulate(dialogues: int, seed: int) -> Iterator[SimulatedTurn]:
    """Yield the turns of `rules`, with stray acts added so that every act is said somewhere."""
    env, agent, rng = MultiWOZEnv(), RulesAgent(), np.random.default_rng(seed)
    for number in range(dialogues):
        observation, info = env.reset(seed=None if number else seed)
        strays = rng.choice(_STRAY_ACTS_PER_TURN)
        history: list[list[list[str]]] = []
        over = False
        while True:
            yield SimulatedTurn(context_of(history), info["user_acts"])
            history.append([act for act in info["user_acts"] if act[2] not in UNLABELLED_SLOTS])
            if over:
                break
            action, _ = agent.predict(observation, action_masks=env.action_masks())
            in_focus = info["user_acts"][-1][1] == _DOMAIN_OF_ACT
            weights = np.where(in_focus, 1.0, _OTHER_DOMAIN_WEIGHT) * info["legal_acts"]
            stray = rng.random(len(weights)) < strays * weights / weights.sum()
            observation, _, over, _, info = env.step(np.maximum(action, stray).astype(np.int8))
            yield SimulatedTurn(context_of(history), info["system_acts"])
            history.append(info["system_acts"])
