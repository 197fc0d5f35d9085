"""The slot network, written once for numpy and for torch, and the agent that plays it on numpy."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from multiwoz_agents.loading.network_agent import NetworkAgent
from multiwoz_agents.loading.slot_tokens import (
    ACT_KINDS,
    TURN_WIDTH,
    Places,
    Tokens,
    token_width,
    tokeniser_of,
)

SILENT = -30.0
"""The logit of an act in a domain that nobody just spoke of."""


def layer_shapes(units: int, memory: int) -> dict[str, tuple[int, ...]]:
    """Return the shape of each of the actor's tensors. Inputs multiply a matrix from the left."""
    wide = 2 * units
    return {
        "read": (token_width(memory), units),
        "domain": (units, wide),
        "domain_bias": (wide,),
        "own": (wide, wide),
        "whole": (wide, wide),
        "whole_bias": (wide,),
        "context": (wide, units),
        "slot": (units, units),
        "acts": (units, len(ACT_KINDS)),
        "acts_bias": (len(ACT_KINDS),),
    }


def read_tokens(weights: Mapping[str, Any], tokens: Tokens, ops: Any) -> tuple[Any, Any, Any]:
    """Return the units of each distinct token, of each domain and of each row.

    :param ops: `NumpyOps`, or its like for torch.
    """
    slots = ops.relu(ops.array(tokens.features) @ weights["read"])
    pooled = ops.pool(slots, tokens.kinds, tokens.token_starts)
    domains = ops.relu(pooled @ weights["domain"] + weights["domain_bias"])
    whole = ops.pool(domains, np.arange(len(domains)), tokens.domain_starts)
    return slots, domains, whole @ weights["whole"] + weights["whole_bias"]


def act_logits(weights: Mapping[str, Any], tokens: Tokens, ops: Any) -> Any:
    """Return the logit of each of `tokens.acts`."""
    slots, domains, whole = read_tokens(weights, tokens, ops)
    whole = ops.take(whole, owners(tokens.domain_starts))
    contexts = ops.relu(domains @ weights["own"] + whole) @ weights["context"]
    return ops.decide(
        slots @ weights["slot"], contexts, weights["acts"], weights["acts_bias"], tokens
    )


def owners(starts: Places) -> Places:
    """Return the group of each member, given where the groups start."""
    return np.arange(len(starts) - 1).repeat(np.diff(starts))


class NumpyOps:
    """What the network needs beside sums and products."""

    def array(self, values: np.ndarray) -> Any:
        """Return an array in the form that the weights have."""
        return values

    def relu(self, units: Any) -> Any:
        """Return the positive part, in place."""
        return np.maximum(units, 0, out=units)

    def take(self, array: Any, places: Places) -> Any:
        """Return some rows."""
        return array.take(places, axis=0)

    def pool(self, units: Any, members: Places, starts: Places) -> Any:
        """Return the maximum over each group of rows, whose members are listed end to end."""
        # `reduceat` takes several times as long.
        pooled, sizes = self.take(units, members[starts[:-1]]), np.diff(starts)
        groups = np.flatnonzero(sizes > 1)
        later = np.minimum(np.arange(1, sizes.max(initial=1))[:, None], sizes[groups] - 1)
        others = self.take(units, members[starts[groups] + later]).max(axis=0, initial=0)
        pooled[groups] = np.maximum(pooled[groups], others)
        return pooled

    def decide(self, slots: Any, contexts: Any, weight: Any, bias: Any, tokens: Tokens) -> Any:
        """The last two layers: from a token and its domain's context to the logits of its acts."""
        units = self.take(slots, tokens.kinds)
        units += self.take(contexts, owners(tokens.token_starts))
        return self.take((self.relu(units) @ weight + bias).ravel(), tokens.outputs)


class SlotAgent(NetworkAgent):
    """A network that reads each slot with the same weights, and so plays any world.

    It takes `NetworkAgent`'s arguments, with the tensors of a `learning.slot_policy.SlotActor`.
    """

    plays_any_world = True

    @property
    def units(self) -> int:
        """The number of units that read each token."""
        return len(self.tensors["slot"])

    @property
    def memory(self) -> int:
        """How many turns the network sees, the present one included."""
        return max(1, 1 + (len(self.tensors["read"]) - token_width(1)) // TURN_WIDTH)

    @property
    def is_memoryless(self) -> bool:
        """Whether the network sees the present turn alone."""
        return self.memory == 1 and type(self) is SlotAgent

    @property
    def architecture(self) -> dict[str, Any]:
        """What a checkpoint's header says of the network."""
        return {"network": "slots", "units": self.units, "memory": self.memory}

    def logits(self, observations: np.ndarray) -> np.ndarray:
        """Return each act's logit, before any mask.

        :param observations: One row or a batch, with as many turns stacked as `memory` says.
        """
        tokeniser = tokeniser_of(self._played, (), self.memory)
        tokens = tokeniser(observations.reshape(-1, observations.shape[-1]))
        logits = np.full((*observations.shape[:-1], tokeniser.action_size), SILENT, np.float32)
        logits.ravel()[tokens.acts] = act_logits(self.tensors, tokens, NumpyOps())
        return logits

    def _read_tensors(self) -> None:
        shapes = {name: tensor.shape for name, tensor in self.tensors.items()}
        if shapes != layer_shapes(self.units, self.memory):
            raise ValueError("its layers don't fit together")


def network_agent(tensors: Mapping[str, np.ndarray], *options: Any) -> NetworkAgent:
    """Return the agent that plays an actor's tensors, given `NetworkAgent`'s other arguments."""
    return (SlotAgent if "read" in tensors else NetworkAgent)(tensors, *options)
