"""REINFORCE (Williams, 1992): the policy gradient on whole returns, with no critic."""

from collections.abc import Iterator

import numpy as np
from torch import Tensor

from multiwoz_agents.learning.ppo_bc import PPOBC, Minibatch


class Reinforce(PPOBC):
    """Raises each turn's log-probability by its discounted return, less the batch's mean.

    A dialogue that the rollout's end cuts off has no return yet, and its turns are left out.
    """

    def _batches(self) -> Iterator[Minibatch]:
        buffer = self.rollout_buffer
        buffer.returns = discounted_returns(buffer.rewards, self._dialogue_ends(), self.gamma)
        for batch in super()._batches():
            known = ~batch.returns.isnan()
            if known.any():
                yield Minibatch(*(column[known] for column in batch))

    def _reinforcement_loss(self, batch: Minibatch) -> tuple[Tensor, dict[str, Tensor]]:
        distribution = self.policy.get_distribution(batch.observations, batch.action_masks)
        log_prob = distribution.log_prob(batch.actions)
        policy_loss = -(self._normalised(batch.returns) * log_prob).mean()
        loss = policy_loss
        if self.ent_coef:
            loss = loss - self.ent_coef * distribution.entropy().mean()
        return loss, {
            "policy_gradient_loss": policy_loss,
            "approx_kl": (batch.old_log_prob - log_prob).mean(),
        }


def discounted_returns(rewards: np.ndarray, ends: np.ndarray, gamma: float) -> np.ndarray:
    """Return each step's return to its dialogue's end, or NaN where that end was not played."""
    returns = np.empty_like(rewards)
    later = np.full_like(rewards[0], np.nan)
    for step in reversed(range(len(rewards))):
        later = returns[step] = rewards[step] + gamma * np.where(ends[step], 0, later)
    return returns
