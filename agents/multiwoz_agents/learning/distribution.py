"""Independent on-or-off choices of all acts, under a mask, on one tensor."""

from typing import Self

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from torch import Tensor, nn
from torch.nn import functional

from multiwoz_agents.learning import fast_ops
from multiwoz_agents.learning.kernels import FREE


class MaskedBernoulli(MaskableDistribution):
    """Stands in for sb3-contrib's `Categorical` for each bit, which is many times slower.

    A bit that the mask decides, either way, has no probability, entropy or gradient.
    """

    def __init__(self, action_dim: int):
        super().__init__()
        self.action_dim = action_dim

    def proba_distribution_net(self, latent_dim: int) -> nn.Module:
        return nn.Linear(latent_dim, self.action_dim)

    def proba_distribution(
        self, action_logits: Tensor, masks: Tensor | np.ndarray | None = None
    ) -> Self:
        self.logits, self._probs = action_logits, action_logits.detach().sigmoid()
        self.apply_masking(masks)
        return self

    def apply_masking(self, masks: Tensor | np.ndarray | None) -> None:
        """Set the mask.

        :param masks: For each act, whether it may be off and whether it may be on. None allows all.
        """
        if masks is None:
            self._masks = torch.full_like(self.logits, FREE, dtype=torch.int16)
        else:
            pairs = torch.as_tensor(masks, device=self.logits.device).bool().contiguous()
            self._masks = pairs.view(torch.int16).view_as(self.logits)

    def log_prob(self, actions: Tensor) -> Tensor:
        acts = actions.expand_as(self.logits)
        return fast_ops.log_likelihood(self.logits, self._probs, acts, self._masks)

    def entropy(self) -> Tensor:
        # Written on |logit| so that it neither overflows nor cancels.
        size = self.logits.abs()
        each = size * torch.sigmoid(-size) - functional.logsigmoid(size)
        return (each * (self._masks == FREE)).sum(-1)

    def sample(self) -> Tensor:
        return fast_ops.sample(self._probs, self._masks)

    def mode(self) -> Tensor:
        return fast_ops.within_mask(self.logits > 0, self._masks)

    def actions_from_params(self, action_logits: Tensor, deterministic: bool = False) -> Tensor:
        return self.proba_distribution(action_logits).get_actions(deterministic)

    def log_prob_from_params(self, action_logits: Tensor) -> tuple[Tensor, Tensor]:
        actions = self.actions_from_params(action_logits)
        return actions, self.log_prob(actions)
