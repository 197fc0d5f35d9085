"""Any agent as a system policy for ConvLab's `PipelineAgent`."""

from typing import Any

import numpy as np

from multiwoz_gym import Act, Agent, Vectorizer
from multiwoz_gym.evaluation import accepts_masks
from multiwoz_gym.seeds import drawn_seed
from multiwoz_gym.spaces import to_action_masks


class ConvLabPolicy:
    """Takes the state of a ConvLab-3 tracker, and gives acts with their values."""

    def __init__(self, agent: Agent, deterministic: bool = True, seed: int = 0) -> None:
        self.agent, self.deterministic, self.seed = agent, deterministic, seed
        self.info_dict: dict[str, Any] = {}  # ConvLab warns about a module that has none.
        self._vectorizer = Vectorizer()
        self._sessions = 0
        self._memory: Any = None

    def init_session(self, **_: Any) -> None:
        self._sessions += 1
        self._memory = None

    def predict(self, state: dict[str, Any]) -> list[Act]:
        belief = state["belief_state"]
        booked = [domain for domain, bookings in state["booked"].items() if bookings]
        observation, legal_acts = self._vectorizer.observe(
            belief, state["user_action"], state["system_action"], booked, state["terminated"]
        )
        masks = {"action_masks": to_action_masks(legal_acts)} if accepts_masks(self.agent) else {}
        action, self._memory = self.agent.predict(
            observation,
            state=self._memory,
            episode_start=np.array([self._memory is None]),
            deterministic=self.deterministic,
            **masks,
        )
        taxi_seed = drawn_seed(self.seed, self._sessions)
        return self._vectorizer.say(np.asarray(action) * legal_acts, belief, taxi_seed)
