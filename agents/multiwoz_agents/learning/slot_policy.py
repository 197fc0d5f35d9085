"""The policy whose weights are shared across slots, domains and worlds."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from gymnasium import spaces
from torch import Tensor, nn

from multiwoz_agents.learning.fast_ops import TorchOps
from multiwoz_agents.learning.policy import DialoguePolicy
from multiwoz_agents.loading.network_agent import NetworkAgent
from multiwoz_agents.loading.slot_agent import (
    SILENT,
    SlotAgent,
    act_logits,
    layer_shapes,
    read_tokens,
)
from multiwoz_agents.loading.slot_tokens import (
    ACT_KINDS,
    Tokeniser,
    Tokens,
    act_kind,
    mixed_sizes,
    tokeniser_of,
)
from multiwoz_gym import InputError, World
from multiwoz_gym.domain.acts import ActName

# A token has about so many features set, and a new network should tell them apart.
_FEATURES_SET = 8


class _SlotNetwork(nn.Module):
    def __init__(self, tokeniser: Tokeniser, shapes: dict[str, tuple[int, ...]]):
        super().__init__()
        self.tokeniser = tokeniser
        for name, shape in shapes.items():
            inputs = _FEATURES_SET if name == "read" else shape[0]
            weights = torch.randn(shape) * (len(shape) > 1) * inputs**-0.5
            self.register_parameter(name, nn.Parameter(weights))

    def tokens(self, observations: Tensor) -> Tokens:
        return self.tokeniser(observations.numpy(force=True))


class SlotActor(_SlotNetwork):
    """From observations to a logit for each act."""

    read: Tensor
    acts: Tensor
    acts_bias: Tensor

    def __init__(self, tokeniser: Tokeniser, units: int, initial_bias: float | None):
        super().__init__(tokeniser, layer_shapes(units, tokeniser.memory))
        nn.init.constant_(self.acts_bias, initial_bias or 0)

    def keep_to(self, acts: Iterable[ActName]) -> None:
        """Clear the weights of each kind of act that is not among those that training can say.

        They would stay random, and the network might then say such an act in a world that has it.
        """
        kinds = set(map(act_kind, acts))
        self.acts.data[:, [kind not in kinds for kind in ACT_KINDS]] = 0

    def forward(self, tokens: Tokens, dropout: float = 0.0) -> Tensor:
        """Return the logits."""
        ops = TorchOps(self.acts_bias, dropout)
        own = act_logits(self._parameters, tokens, ops)
        shape = len(tokens.domain_starts) - 1, self.tokeniser.action_size
        logits = own.new_full((shape[0] * shape[1],), SILENT)
        return logits.scatter_(0, ops.array(tokens.acts), own).view(shape)


class SlotCritic(_SlotNetwork):
    """From observations to one value. It reads and pools tokens as the actor does."""

    def __init__(self, tokeniser: Tokeniser, units: int):
        shapes = layer_shapes(units, tokeniser.memory).items()
        read = ("read", "domain", "whole")
        super().__init__(tokeniser, {name: own for name, own in shapes if name.startswith(read)})
        self.value = nn.Linear(2 * units, 1)

    def forward(self, tokens: Tokens) -> Tensor:
        """Return a column of values."""
        ops = TorchOps(self.value.bias)
        return self.value(ops.relu(read_tokens(self._parameters, tokens, ops)[2]))


class SlotPolicy(DialoguePolicy):
    """Reads each slot as a token, so that what it learns of one slot or world holds for others.

    It takes the environment's own observations, or several turns of them side by side.

    :param args: The spaces and the learning rate, as for `DialoguePolicy`.
    :param units: The number of units that read each token. Twice as many read each domain.
    :param more_worlds: The further worlds of a `MixedVecEnv`.
    :param kwargs: `DialoguePolicy`'s other arguments, less those that shape its MLPs.
    """

    actor: SlotActor

    def __init__(
        self, *args: Any, units: int = 32, more_worlds: Sequence[World] = (), **kwargs: Any
    ):
        if foreign := {"net_arch", "activation_fn", "skip", "features_extractor_class"} & {*kwargs}:
            raise InputError(f"{min(foreign)} is an argument of DialoguePolicy, not of SlotPolicy.")
        self.units, self.more_worlds = units, tuple(more_worlds)
        self._latest: tuple[Any, Any] = None, None
        super().__init__(*args, **kwargs)

    @property
    def sizes(self) -> tuple[int, int]:
        """The number of entries in one turn's observation, and in an action."""
        return mixed_sizes([self.outline, *self.more_worlds])

    @property
    def _tokeniser(self) -> Tokeniser:
        memory = spaces.flatdim(self.observation_space) // self.sizes[0]
        return tokeniser_of(self.outline, self.more_worlds, memory)

    def make_actor(self) -> nn.Module:
        """Return the module that maps tokens to the acts' logits."""
        actor = SlotActor(self._tokeniser, self.units, self.initial_bias)
        actor.keep_to(act for w in (self.outline, *self.more_worlds) for act in w.system_acts)
        return actor

    def make_critic(self) -> nn.Module:
        """Return the module that maps tokens to a column of values, in units of `value_scale`."""
        return SlotCritic(self._tokeniser, self.units)

    def logits(self, obs: Any, dropout: float = 0.0) -> Tensor:
        """Return a logit for each act, before the temperature and the mask.

        :param obs: A batch of observations.
        :param dropout: The share of hidden units to drop. It is above 0 only in the cloning loss.
        """
        self._latest = obs, (tokens := self.actor.tokens(obs))
        return self.actor(tokens, dropout)

    def predict_values(self, obs: Any) -> Tensor:
        """Return a column of expected returns."""
        # The actor has usually just read the same batch.
        (seen, tokens), self._latest = self._latest, (None, None)
        return self.critic(tokens if seen is obs else self.actor.tokens(obs)) * self.value_scale

    def _get_constructor_parameters(self) -> dict[str, Any]:
        given = super()._get_constructor_parameters()
        for name in ("net_arch", "activation_fn", "skip", "features_extractor_class"):
            del given[name]
        return given | {"units": self.units, "more_worlds": self.more_worlds}

    def as_agent(self) -> SlotAgent:
        """Return a copy of the actor that plays any world on numpy."""
        tensors = {name: t.cpu().numpy().copy() for name, t in self.actor.state_dict().items()}
        return SlotAgent(tensors, "ReLU", self.temperature, self.outline)

    def start_from(self, agent: NetworkAgent) -> None:
        """Take over a network, so that the actor plays as it does.

        :param agent: A slot network with as many units. The weights of earlier turns that it
            lacks are set to 0.
        """
        if not isinstance(agent, SlotAgent):
            raise InputError("A slot network can't start from an MLP. Use DialoguePolicy for that.")
        if agent.units != self.units:
            raise InputError(f"To start from this agent, give SlotPolicy units={agent.units}.")
        state = {name: torch.tensor(array) for name, array in agent.tensors.items()}
        missing = len(self.actor.read) - len(state["read"])
        state["read"] = nn.functional.pad(state["read"], (0, 0, 0, missing))
        self.actor.load_state_dict(state)
