"""The actor's network. `network_agent.NetworkAgent` plays the same tensors on numpy."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from multiwoz_agents.learning.ties import skip_ties
from multiwoz_gym import OBSERVATION_NAMES, SYSTEM_ACTS


class TiedLinear(nn.Module):
    """A linear map in which `ties[i, j]` says which weight joins input i to output j."""

    ties: Tensor

    def __init__(self, ties: Tensor):
        super().__init__()
        self.register_buffer("ties", ties)
        self.weights = nn.Parameter(torch.zeros(int(ties.max()) + 1))

    def matrix(self) -> Tensor:
        return self.weights.index_select(0, self.ties.flatten().long()).view_as(self.ties)


class Actor(nn.Module):
    """From observations to a logit for each act: an MLP, plus an optional skip path."""

    def __init__(self, hidden_layers: list[int], activation: type[nn.Module], skip: bool):
        super().__init__()
        widths = len(OBSERVATION_NAMES), *hidden_layers, len(SYSTEM_ACTS)
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))
        self.activation = activation()
        self.skip = TiedLinear(torch.tensor(skip_ties())) if skip else None

    def forward(self, observations: Tensor, dropout: float = 0.0) -> Tensor:
        first, *others = self.layers
        units = first(observations)
        for layer in others:
            units = layer(_drop(self.activation(units), dropout))
        if self.skip is None:
            return units
        return torch.addmm(units, observations, self.skip.matrix())


def _drop(units: Tensor, share: float) -> Tensor:
    """Dropout. On a CPU torch's own takes three times as long, more than the layer itself."""
    return units * (torch.rand_like(units).ge_(share) / (1 - share)) if share else units
