"""Turns of simulated dialogues, which give generated sentences their acts and contexts."""

from collections.abc import Iterator

import numpy as np

from multiwoz_agents.scripted import RulesAgent
from multiwoz_gym import SYSTEM_ACTS, Act, MultiWOZEnv
from multiwoz_gym.text.utterances import context_of

# The simulated user's acts that set no bit and fill no slot. The corpus has no label for them.
UNLABELLED_SLOTS = ("NotBook", "choice")
_DOMAIN_OF_ACT = np.array([act.domain for act in SYSTEM_ACTS])
_STRAY_ACTS_PER_TURN = (0.0, 0.0, 0.7, 1.5, 3.0)
_OTHER_DOMAIN_WEIGHT = 0.003


def simulate(dialogues: int, seed: int) -> Iterator[tuple[str, list[Act]]]:
    """Yield each turn of `rules` after its context, with stray acts so that every act is said."""
    env, agent, rng = MultiWOZEnv(), RulesAgent(), np.random.default_rng(seed)
    for number in range(dialogues):
        observation, info = env.reset(seed=None if number else seed)
        strays = rng.choice(_STRAY_ACTS_PER_TURN)
        history: list[list[Act]] = []
        over = False
        while True:
            yield context_of(history), info["user_acts"]
            history.append([act for act in info["user_acts"] if act[2] not in UNLABELLED_SLOTS])
            if over:
                break
            action, _ = agent.predict(observation, action_masks=env.action_masks())
            in_focus = info["user_acts"][-1][1] == _DOMAIN_OF_ACT
            weights = np.where(in_focus, 1.0, _OTHER_DOMAIN_WEIGHT) * info["legal_acts"]
            stray = rng.random(len(weights)) < strays * weights / weights.sum()
            observation, _, over, _, info = env.step(np.maximum(action, stray).astype(np.int8))
            yield context_of(history), info["system_acts"]
            history.append(info["system_acts"])
