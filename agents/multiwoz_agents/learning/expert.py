"""Any agent as a Stable-Baselines3 policy, for tools that take nothing else, such as DAgger."""

from typing import Any

from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import VecEnv

from multiwoz_gym.evaluation.agent import Agent, AsTrained, agent_for
from multiwoz_gym.worlds.outlines import outline_of


class ExpertPolicy(BasePolicy):
    """An agent that plays in one environment, and reads the masks off it, since callers pass none.

    :param agent: Any agent, such as one that `load` returned.
    :param venv: The environment whose latest observations the policy is asked about.
    """

    def __init__(self, agent: Agent, venv: VecEnv):
        super().__init__(venv.observation_space, venv.action_space)
        has_world = venv.has_attr("world")
        world = venv.get_attr("world", 0)[0] if has_world else outline_of(venv.action_space)
        self._agent, self._venv = AsTrained(agent_for(agent, world), world), venv

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[Any, Any]:
        """Return the agent's acts and its next state.

        :param observation: The environment's latest observations.
        :param state: What the call on the turn before returned.
        :param episode_start: For each dialogue, whether it begins on this turn.
        :param deterministic: Whether to say the most likely acts instead of sampling.
        """
        masks = get_action_masks(self._venv)
        actions, state = self._agent.predict(
            observation, state, episode_start, deterministic, masks
        )
        # Stable-Baselines3's Bernoulli distribution takes only floats as targets.
        return actions.astype("float32"), state

    def _predict(self, observation: Any, deterministic: bool = False) -> Any:
        raise NotImplementedError("An agent plays through predict(), not on tensors.")
