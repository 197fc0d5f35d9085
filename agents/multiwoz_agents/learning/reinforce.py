"""REINFORCE (Williams, 1992): the policy gradient on whole returns, with no critic."""

from collections.abc import Iterator

import numpy as np
from torch import Tensor

from multiwoz_agents.learning.ppo_bc import PPOBC, Minibatch


class Reinforce(PPOBC):
    """Raises each turn's log-probability by its discounted return, less the batch's mean.

    A dialogue that the rollout's end cuts off has no return yet, and its turns are left out.
    The parameters are `PPOBC`'s.
    """

    def _batches(self) -> Iterator[Minibatch]:
        buffer = self.rollout_buffer
        buffer.returns = discounted_returns(buffer.rewards, self._dialogue_ends(), self.gamma)
        for batch in super()._batches():
            known = ~batch.returns.isnan()
            if known.any():
                yield Minibatch(*(column[known] for column in batch))

    def _reinforcement_loss(
        self, batch: Minibatch, log_prob: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        policy_loss = -(self._normalised(batch.returns) * log_prob).mean()
        return policy_loss, {
            "policy_gradient_loss": policy_loss,
            "approx_kl": (batch.old_log_prob - log_prob).mean(),
        }


def discounted_returns(rewards: np.ndarray, ends: np.ndarray, gamma: float) -> np.ndarray:
    """Return each step's return to its dialogue's end, or NaN where that end was not played.

    :param rewards: A row for each step, and a column for each environment.
    """
    returns = np.empty_like(rewards)
    later = np.full_like(rewards[0], np.nan)
    for step in reversed(range(len(rewards))):
        later = returns[step] = rewards[step] + gamma * np.where(ends[step], 0, later)
    return returns
