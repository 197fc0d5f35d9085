"""The actor and the critic. `network_agent.NetworkAgent` plays the actor's tensors on numpy."""

from itertools import pairwise

import torch
from stable_baselines3.common.torch_layers import create_mlp
from torch import Tensor, nn

from multiwoz_agents.learning.fast_ops import SparseInputs, drop, spread
from multiwoz_agents.learning.ties import skip_ties
from multiwoz_gym import World


class SkipPath(nn.Module):
    """A linear map from observations to logits, whose entries share weights as `skip_ties` says.

    :param turns: How many turns are stacked. Each has weights of its own, the newest the first.
    """

    ties: Tensor

    def __init__(self, world: World, turns: int):
        super().__init__()
        ties = torch.tensor(skip_ties(world))
        count = int(ties.max()) + 1
        self.register_buffer("ties", torch.cat([ties + age * count for age in range(turns)][::-1]))
        self.weights = nn.Parameter(torch.zeros(turns * count))

    def forward(self, inputs: SparseInputs, logits: Tensor) -> Tensor:
        """Return the logits with the path's own added."""
        if len(logits) > 1 or inputs.dense.requires_grad:
            return inputs.times(spread(self.weights, self.ties), plus=logits)
        # A single turn needs only a few rows of the matrix.
        bits = inputs.dense[0].nonzero()[:, 0]
        rows = spread(self.weights, self.ties.index_select(0, bits))
        return torch.addmm(logits, inputs.dense.index_select(1, bits), rows)


class Actor(nn.Module):
    """From features to a logit for each act: an MLP, plus an optional skip path.

    :param skip: The skip path, which reads the observations themselves.
    :param initial_bias: The bias of every logit. None leaves torch's own initialisation.
    """

    def __init__(
        self,
        features: int,
        acts: int,
        hidden_layers: list[int],
        activation: type[nn.Module],
        skip: SkipPath | None,
        initial_bias: float | None,
    ):
        super().__init__()
        layers = [nn.Linear(*pair) for pair in pairwise((features, *hidden_layers, acts))]
        if initial_bias is not None:
            nn.init.constant_(layers[-1].bias, initial_bias)
        self.layers = nn.ModuleList(layers)
        self.activation = activation()
        self.skip = skip

    def forward(
        self, features: Tensor, observations: Tensor | None = None, dropout: float = 0.0
    ) -> Tensor:
        """Return the logits. The skip path reads `observations`, if they are given."""
        inputs = SparseInputs(features)
        first, *others = self.layers
        units = _first_layer(first, inputs)
        for layer in others:
            units = layer(drop(self.activation(units), dropout))
        if self.skip is None:
            return units
        if observations is not None and observations is not features:
            inputs = SparseInputs(observations)
        return self.skip(inputs, units)


class Critic(nn.Sequential):
    """From features to one value: an MLP."""

    def __init__(self, features: int, hidden_layers: list[int], activation: type[nn.Module]):
        super().__init__(*create_mlp(features, 1, hidden_layers, activation))

    def forward(self, features: Tensor) -> Tensor:
        """Return a column of values."""
        first, *others = self
        units = _first_layer(first, SparseInputs(features))
        for layer in others:
            units = layer(units)
        return units


def _first_layer(layer: nn.Module, inputs: SparseInputs) -> Tensor:
    assert isinstance(layer, nn.Linear)
    return inputs.times(layer.weight.T, plus=layer.bias)
