"""Learning v1 from scratch, in a loop and on a reward of one's own. It uses public names only.

The policy is one linear layer over the full action space, trained by REINFORCE with a learned
baseline. A new policy annoys the user into leaving before it can succeed, so the user starts out
very patient, and comes down to its own patience as training goes on.

    python examples/reinforce_with_own_reward.py [ROLLOUTS]
"""

import sys
from typing import Any

import numpy as np
import torch

import multiwoz_agents
import multiwoz_gym

ENV_ID, ENVIRONMENTS, ROLLOUT_TURNS = "MultiWOZ-v1", 256, 8
DISCOUNT, LAMBDA = 0.9, 0.7
FIRST_PATIENCE, OWN_PATIENCE, CURRICULUM_SHARE = 300, 8, 0.6


class LinearAgent(torch.nn.Module):
    """A linear policy and a linear baseline. Its `predict` makes it an agent."""

    def __init__(self) -> None:
        super().__init__()
        inputs, acts = len(multiwoz_gym.OBSERVATION_NAMES), len(multiwoz_gym.ACTION_NAMES)
        self.actor, self.baseline = torch.nn.Linear(inputs, acts), torch.nn.Linear(inputs, 1)
        torch.nn.init.constant_(self.actor.bias, -3.5)  # Begin by saying little.

    def choices(self, observations: Any, legal_acts: Any) -> torch.distributions.Bernoulli:
        """Return the distribution of each act's bit.

        :param observations: A batch of observations.
        :param legal_acts: Whether each act is allowed.
        """
        logits = self.actor(torch.as_tensor(observations))
        return torch.distributions.Bernoulli(
            logits=logits.masked_fill(~torch.as_tensor(legal_acts), -30), validate_args=False
        )

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, None]:
        """Return the chosen acts, as Stable-Baselines3's models do.

        :param observation: A batch of observations.
        :param state: Unused, since this agent has no memory.
        :param episode_start: Unused, for the same reason.
        :param deterministic: Whether to say the most likely acts instead of sampling.
        :param action_masks: For each act, whether it may be off and whether it may be on.
        """
        choices = self.choices(observation, action_masks[..., 1::2])
        return (choices.probs > 0.5 if deterministic else choices.sample()).numpy(), None


def own_reward(info: dict[str, Any]) -> Any:
    """Return success, less a little for each act.

    :param info: What the vector environment's `step` returned.
    """
    return info["is_success"] - 0.004 * info["acts_said"]


def train(rollouts: int) -> LinearAgent:
    """Return an agent that has been trained from scratch.

    :param rollouts: How many rollouts to play. Each is followed by one update.
    """
    torch.manual_seed(0)
    agent = LinearAgent()
    optimizer = torch.optim.Adam(agent.parameters(), lr=0.02)
    envs = multiwoz_gym.MultiWOZVectorEnv(ENVIRONMENTS, autoreset_mode="same_step", env_id=ENV_ID)
    observations, info = envs.reset(seed=0)
    for rollout in range(rollouts):
        progress = min(rollout / rollouts / CURRICULUM_SHARE, 1)
        envs.set_patience(round(FIRST_PATIENCE * (OWN_PATIENCE / FIRST_PATIENCE) ** progress))
        played = []
        for _ in range(ROLLOUT_TURNS):
            choices = agent.choices(observations, info["legal_acts"])
            actions, value = choices.sample(), agent.baseline(torch.as_tensor(observations))[:, 0]
            observations, _, ended, _, info = envs.step(actions.numpy())
            played.append((choices.log_prob(actions).sum(1), value, own_reward(info), ended))
        returns = agent.baseline(torch.as_tensor(observations))[:, 0].detach().numpy()
        loss = torch.zeros(())
        for log_probability, value, reward, ended in reversed(played):
            returns = reward + DISCOUNT * np.where(ended, 0, returns)
            advantage = torch.as_tensor(returns) - value
            loss = loss + (advantage.square() - advantage.detach() * log_probability).mean()
            returns = LAMBDA * returns + (1 - LAMBDA) * value.detach().numpy()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return agent


if __name__ == "__main__":
    trained = train(int(sys.argv[1]) if sys.argv[1:] else 500)
    ours = multiwoz_gym.evaluate(trained, env_id=ENV_ID)
    shipped = multiwoz_gym.evaluate(multiwoz_agents.load("ppo-bc"), env_id=ENV_ID)
    differences = multiwoz_gym.compare(ours, shipped)
    for name in ("served", "turns", "acts_per_turn"):
        low, high = differences[name]["low"], differences[name]["high"]
        print(
            f"{name:<15} ours {ours.summary[name]:.3f}  ppo-bc {shipped.summary[name]:.3f}  "
            f"difference {low:+.3f} to {high:+.3f}"
        )
