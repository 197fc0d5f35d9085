"""Independent on-or-off choices of all acts, under a mask, on one tensor."""

from typing import Self

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from torch import Tensor, nn
from torch.nn import functional


class MaskedBernoulli(MaskableDistribution):
    """Stands in for sb3-contrib's `Categorical` for each bit, which is many times slower.

    A bit that the mask decides, either way, has no probability, entropy or gradient.
    """

    def __init__(self, action_dim: int):
        super().__init__()
        self.action_dim = action_dim

    def proba_distribution_net(self, latent_dim: int) -> nn.Module:
        return nn.Linear(latent_dim, self.action_dim)

    def proba_distribution(self, action_logits: Tensor) -> Self:
        self.logits = action_logits
        self.apply_masking(None)
        return self

    def apply_masking(self, masks: Tensor | np.ndarray | None) -> None:
        if masks is None:
            self._may_be_off = self._may_be_on = self.logits.new_ones(())
        else:
            pairs = torch.as_tensor(masks, device=self.logits.device).to(self.logits.dtype)
            self._may_be_off, self._may_be_on = pairs.reshape(*self.logits.shape, 2).unbind(-1)
        self._free = self._may_be_off * self._may_be_on

    def log_prob(self, actions: Tensor) -> Tensor:
        signs = 2 * actions.to(self.logits.dtype) - 1
        return (functional.logsigmoid(signs * self.logits) * self._free).sum(-1)

    def entropy(self) -> Tensor:
        # Written on |logit| so that it neither overflows nor cancels.
        size = self.logits.abs()
        return ((size * torch.sigmoid(-size) - functional.logsigmoid(size)) * self._free).sum(-1)

    def sample(self) -> Tensor:
        return self._within_mask(torch.rand_like(self.logits) < torch.sigmoid(self.logits))

    def mode(self) -> Tensor:
        return self._within_mask(self.logits > 0)

    def actions_from_params(self, action_logits: Tensor, deterministic: bool = False) -> Tensor:
        return self.proba_distribution(action_logits).get_actions(deterministic)

    def log_prob_from_params(self, action_logits: Tensor) -> tuple[Tensor, Tensor]:
        actions = self.actions_from_params(action_logits)
        return actions, self.log_prob(actions)

    def _within_mask(self, chosen: Tensor) -> Tensor:
        return torch.addcmul(1 - self._may_be_off, chosen, self._free).to(torch.int8)
