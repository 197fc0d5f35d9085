"""GDPL (Takanobu, Zhu and Huang, 2019): PPO on a reward learned adversarially from the corpus."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import create_mlp
from torch import Tensor, nn

from multiwoz_agents.learning.ppo_bc import PPOBC
from multiwoz_agents.learning.torch_modes import standard_modes
from multiwoz_gym import InputError
from multiwoz_gym.domain.spaces import to_action_masks

# As in ConvLab's GDPL.
_HIDDEN_UNITS = 50
_LEARNING_RATE = 1e-3


class Transitions(NamedTuple):
    """A batch of turns, each with what followed it."""

    observations: Tensor
    actions: Tensor
    next_observations: Tensor
    ends: Tensor
    """1 where the dialogue ended, so that the next observation belongs to another."""
    action_masks: Tensor


class RewardEstimator(nn.Module):
    """f(s, a, s') = g(s, a) + gamma * h(s') - h(s), with h = 0 after a dialogue's end."""

    def __init__(self, features: int, acts: int, gamma: float):
        super().__init__()
        self.gamma = gamma
        self.reward = nn.Sequential(*create_mlp(features + acts, 1, [_HIDDEN_UNITS]))
        self.shaping = nn.Sequential(*create_mlp(features, 1, [_HIDDEN_UNITS]))

    def forward(self, turns: Transitions) -> Tensor:
        reward = self.reward(torch.cat([turns.observations, turns.actions], dim=1)).flatten()
        later = self.shaping(turns.next_observations).flatten() * (1 - turns.ends)
        return reward + self.gamma * later - self.shaping(turns.observations).flatten()


class GDPL(PPOBC):
    """Fits f to tell demonstrated turns from those of each rollout, then runs PPO on f - log pi.

    The environment's reward is never used. The parameters are `PPOBC`'s.
    """

    def _setup_model(self) -> None:
        super()._setup_model()
        with standard_modes():
            features, acts = map(spaces.flatdim, (self.observation_space, self.action_space))
            self.estimator = RewardEstimator(features, acts, self.gamma).to(self.device)
        self.estimator_optimizer = torch.optim.RMSprop(self.estimator.parameters(), _LEARNING_RATE)

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        modules, variables = super()._get_torch_save_params()
        return [*modules, "estimator", "estimator_optimizer"], variables

    def train(self) -> None:
        """Fit f on the latest rollout, and update the policy on the rewards that f gives."""
        played = self._played_turns()
        self._fit_estimator(played)
        buffer = self.rollout_buffer
        with torch.no_grad():
            estimates = self.estimator(played).cpu().numpy().reshape(buffer.rewards.shape)
        buffer.rewards = estimates - buffer.log_probs
        self._estimate_advantages(buffer)
        self.logger.record("train/estimated_reward", buffer.rewards.mean())
        super().train()

    def _fit_estimator(self, played: Transitions) -> None:
        """One pass of logistic regression on the odds exp(f) / pi that a turn was demonstrated."""
        losses = []
        for rows in torch.randperm(len(played.ends)).split(self.batch_size or len(played.ends)):
            demo_odds = self._log_odds(self._demonstrated_turns(len(rows)))
            played_odds = self._log_odds(Transitions(*(column[rows] for column in played)))
            loss = (nn.functional.softplus(-demo_odds) + nn.functional.softplus(played_odds)).mean()
            self.estimator_optimizer.zero_grad()
            loss.backward()
            self.estimator_optimizer.step()
            losses.append(loss.item())
        self.logger.record("train/estimator_loss", np.mean(losses))

    def _log_odds(self, turns: Transitions) -> Tensor:
        with torch.no_grad():
            distribution = self.policy.get_distribution(turns.observations, turns.action_masks)
            log_prob = distribution.log_prob(turns.actions)
        return self.estimator(turns) - log_prob

    def _played_turns(self) -> Transitions:
        buffer = self.rollout_buffer
        columns = (
            buffer.observations,
            buffer.actions,
            np.concatenate([buffer.observations[1:], np.asarray(self._last_obs)[None]]),
            self._dialogue_ends(),
            buffer.action_masks,
        )
        return self._transitions(column.reshape(-1, *column.shape[2:]) for column in columns)

    def _demonstrated_turns(self, count: int) -> Transitions:
        demos = self.demonstrations
        if demos is None:
            raise InputError("GDPL learns its reward from demonstrations. Pass demos=.")
        rows = torch.randint(len(demos), (count,)).numpy()
        following = (rows + 1) % len(demos)
        columns = (
            self._demonstrated_observations(rows),
            demos.actions[rows] * demos.legal[rows],
            self._demonstrated_observations(following),
            (demos.dialogue[following] != demos.dialogue[rows]) | (following == 0),
            to_action_masks(demos.legal[rows]),
        )
        return self._transitions(columns)

    def _transitions(self, columns: Iterable[np.ndarray]) -> Transitions:
        turns = Transitions(
            *(torch.tensor(c, dtype=torch.float32, device=self.device) for c in columns)
        )
        # The last bit is never set in play, and would give a demonstration away.
        turns.observations[:, -1] = turns.next_observations[:, -1] = 0
        return turns
