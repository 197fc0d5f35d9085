"""What an agent is, and the one way in which this package asks it for actions."""

import inspect
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain.acts import checked_action
from multiwoz_gym.domain.spaces import to_action_masks
from multiwoz_gym.errors import InputError


class Agent(Protocol):
    """Anything with Stable-Baselines3's `predict`, on one observation or a batch."""

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]: ...


class Speaker:
    """An agent in a dialogue, or in a batch of them: keeps its memory from turn to turn."""

    def __init__(self, agent: Agent, deterministic: bool = True) -> None:
        if not callable(getattr(agent, "predict", None)):
            raise InputError(f"An agent needs a predict method, and {agent!r} has none.")
        self._agent, self._deterministic = agent, deterministic
        # Stock PPO and A2C take no masks; the environment drops what they may not say.
        self._takes_masks = any(
            parameter.name == "action_masks" or parameter.kind is parameter.VAR_KEYWORD
            for parameter in inspect.signature(agent.predict).parameters.values()
        )
        self.restart()

    def restart(self) -> None:
        """Forget the dialogues so far."""
        self.memory: Any = None
        self._starting = True

    def choose(
        self, observations: NDArray[np.float32], legal_acts: NDArray[np.bool_]
    ) -> NDArray[np.bool_]:
        """The acts that the agent chooses, forbidden ones included."""
        masks = {"action_masks": to_action_masks(legal_acts)} if self._takes_masks else {}
        actions, self.memory = self._agent.predict(
            observations,
            state=self.memory,
            episode_start=np.full(observations.shape[:-1] or 1, self._starting),
            deterministic=self._deterministic,
            **masks,
        )
        self._starting = False
        return checked_action(actions, legal_acts.shape)
