"""Any agent as a system policy for ConvLab's `PipelineAgent`."""

from typing import Any

from multiwoz_gym import Act, Agent, Vectorizer
from multiwoz_gym.evaluation.agent import Speaker
from multiwoz_gym.seeds import drawn_seed


class ConvLabPolicy:
    """A ConvLab-3 system policy that plays as one of our agents.

    :param agent: Anything with Stable-Baselines3's `predict`.
    :param deterministic: Whether to take the likeliest acts instead of sampling them.
    :param seed: Picks the taxis, which the database makes up.
    """

    def __init__(self, agent: Agent, deterministic: bool = True, seed: int = 0) -> None:
        self.seed = seed
        self.info_dict: dict[str, Any] = {}  # ConvLab warns about a module that has none.
        self._vectorizer = Vectorizer()
        self._sessions = 0
        self._speaker = Speaker(agent, deterministic)

    def init_session(self, **_: Any) -> None:
        """Start a new dialogue, and clear the agent's memory. ConvLab's options are ignored."""
        self._sessions += 1
        self._speaker.restart()

    def predict(self, state: dict[str, Any]) -> list[Act]:
        """Return the system's next acts, with their values.

        :param state: The state of a ConvLab-3 tracker.
        """
        belief = state["belief_state"]
        booked = [domain for domain, bookings in state["booked"].items() if bookings]
        observation, legal_acts = self._vectorizer.observe(
            belief, state["user_action"], state["system_action"], booked, state["terminated"]
        )
        action = self._speaker.choose(observation, legal_acts)
        taxi_seed = drawn_seed(self.seed, self._sessions)
        return self._vectorizer.say(action & legal_acts, belief, taxi_seed)
