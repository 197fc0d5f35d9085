"""A trained network as an agent. It runs on numpy, so playing it needs no torch."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from multiwoz_gym import InputError, World
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.spaces import to_legal_acts
from multiwoz_gym.evaluation.observations import stack_turn
from multiwoz_gym.worlds.outlines import check_same_acts, warn_if_edited

Tensors = Mapping[str, np.ndarray]

ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "ReLU": lambda x: np.maximum(x, 0, out=x),
    "Tanh": lambda x: np.tanh(x, out=x),
    "ELU": lambda x: np.where(x > 0, x, np.expm1(np.minimum(x, 0))),
    "LeakyReLU": lambda x: np.maximum(x, 0.01 * x),
}


class NetworkAgent:
    """Says the allowed acts whose logit is above 0, or samples each act from its logit.

    :param tensors: The state of a `learning.networks.Actor`: `layers.N.weight`, `layers.N.bias`
        and, if it has a skip path, `skip.weights` and `skip.ties`.
    :param activation: The name of the hidden layers' activation, one of `ACTIVATIONS`.
    :param temperature: Divides the logits when acts are sampled.
    :param outline: The world, or the outline of the world, whose spaces the network has.
    """

    plays_any_world = False

    def __init__(
        self,
        tensors: Tensors,
        activation: str = "ReLU",
        temperature: float = 1.0,
        outline: World = CAMBRIDGE,
    ):
        if activation not in ACTIVATIONS:
            raise ValueError(f"its activation {activation} is not one of {', '.join(ACTIVATIONS)}")
        if not 0 < temperature < np.inf:
            raise ValueError(f"its temperature is {temperature}")
        if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
            raise ValueError("some of its weights are not finite")
        self.tensors = dict(tensors)
        self.activation = activation
        self.temperature = temperature
        self.outline = outline
        self.world: World | None = None
        self.trained_in: dict[str, Any] = {}
        self.rng = np.random.default_rng(0)
        self._read_tensors()

    def for_world(self, world: World) -> Self:
        """Return the agent for a world. An MLP refuses one that lacks the acts it trained on.

        :param world: The world to play.
        """
        if world is self._played:
            return self
        if not self.plays_any_world:
            check_same_acts(self.outline, world)
        warn_if_edited(self.outline, world)
        other = copy.copy(self)
        other.world = world
        return other

    @property
    def hidden_layers(self) -> tuple[int, ...]:
        """The width of each hidden layer."""
        return tuple(len(bias) for _, bias in self._layers[:-1])

    @property
    def memory(self) -> int:
        """How many turns the network sees, the present one included."""
        return max(1, len(self._layers[0][0]) // self._size)

    @property
    def is_memoryless(self) -> bool:
        """Whether the network sees the present turn alone."""
        return self.memory == 1 and type(self) is NetworkAgent  # A subclass may keep more.

    @property
    def has_skip(self) -> bool:
        """Whether the network has a skip path."""
        return self._skip is not None

    @property
    def architecture(self) -> dict[str, Any]:
        """What a checkpoint's header says of the network."""
        layers = list(self.hidden_layers)
        return {"hidden_layers": layers, "skip": self.has_skip, "memory": self.memory}

    def logits(self, observations: np.ndarray) -> np.ndarray:
        """Return each act's logit, before any mask.

        :param observations: One row or a batch, with as many turns stacked as `memory` says.
        """
        units = observations
        for index, (weight, bias) in enumerate(self._layers):
            units = (ACTIVATIONS[self.activation](units) if index else units) @ weight
            units += bias
        if self._skip is not None:
            units += observations @ self._skip
        return units

    def predict(
        self,
        observation: np.ndarray,
        state: Any = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = True,
        action_masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, Any]:
        """Return the chosen acts, and the state to pass on the next turn, as an SB3 model does.

        :param observation: One observation, or a batch of them.
        :param state: What the call on the turn before returned. Only a memory needs it.
        :param episode_start: For each dialogue, whether it begins on this turn.
        :param deterministic: Whether to say the most likely acts instead of sampling.
        :param action_masks: The environment's `action_masks()`.
        """
        observation = np.asarray(observation, dtype=np.float32)
        if self.memory > 1 and observation.shape[-1:] == (self._size,):
            said = observation[..., self._played.section("system")]
            if state is None and episode_start is None and said.any():
                raise InputError(
                    f"This agent sees the last {self.memory} turns. Pass the state that predict() "
                    "returned on the turn before: action, state = predict(observation, state)."
                )
            earlier = None if state is None else state[0]
            observation = stack_turn(observation, earlier, episode_start, self.memory)
            state = (observation,)
        if observation.shape[-1:] != (self.memory * self._size,):
            raise InputError(
                f"An observation of {self._played.name} has {self._size} features, but got shape "
                f"{observation.shape}. Pass what reset() or step() returned."
            )
        logits = self.logits(observation)
        threshold = 0 if deterministic else self.rng.logistic(0, self.temperature, logits.shape)
        chosen = logits > threshold
        if action_masks is not None:
            chosen &= to_legal_acts(np.asarray(action_masks, dtype=bool), chosen.shape[-1]).reshape(
                chosen.shape
            )
        return chosen.view(np.int8), state

    @property
    def _played(self) -> World:
        return self.world or self.outline

    @property
    def _size(self) -> int:
        return len(self._played.features)

    def _read_tensors(self) -> None:
        tensors = self.tensors
        self._layers = [
            (
                np.ascontiguousarray(tensors[f"layers.{index}.weight"].T, dtype=np.float32),
                tensors[f"layers.{index}.bias"].astype(np.float32),
            )
            for index in range(sum(name.startswith("layers.") for name in tensors) // 2)
        ]
        has_skip = any(name.startswith("skip.") for name in tensors)
        self._skip = tensors["skip.weights"][tensors["skip.ties"]] if has_skip else None
        if not self._layers:
            raise ValueError("it holds no policy network")
        ends = self.memory * self._size, len(self.outline.system_acts)
        found = len(self._layers[0][0]), len(self._layers[-1][1])
        if found != ends:
            raise ValueError(
                f"its network maps {found[0]} features to {found[1]} acts, "
                f"and {self.outline.name} has {self._size} and {ends[1]}"
            )
        widths = ends[0], *self.hidden_layers, ends[1]
        layers_fit = all(
            weight.shape == widths[index : index + 2] and bias.ndim == 1
            for index, (weight, bias) in enumerate(self._layers)
        )
        if not layers_fit or (self._skip is not None and self._skip.shape != ends):
            raise ValueError("its layers don't fit together")
