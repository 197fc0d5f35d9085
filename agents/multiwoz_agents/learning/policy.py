"""The MaskablePPO policy of our agents: a masked Bernoulli, with a cloning loss."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import create_mlp
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor, nn

from multiwoz_agents.learning.distribution import MaskedBernoulli
from multiwoz_agents.learning.networks import Actor
from multiwoz_agents.loading.network_agent import NetworkAgent
from multiwoz_agents.settings import CloningLoss, CloningSettings, NetworkSettings
from multiwoz_gym import OBSERVATION_NAMES, SYSTEM_ACTS, InputError

OPTIMIZERS: dict[str, tuple[Any, dict[str, bool]]] = {
    "adam": (torch.optim.Adam, {"fused": True}),
    "rmsprop": (torch.optim.RMSprop, {"foreach": True}),
}
"""Each optimiser, with the options that choose its quickest implementation."""
# A shared weight is one number that must reach the size of a logit, where a layer adds up hundreds.
_SKIP_RATE = 10.0


class DialoguePolicy(MaskableActorCriticPolicy):
    """A separate actor and critic over MultiWOZ's observation.

    Besides SB3's `net_arch`, `activation_fn` and optimiser options it takes `skip`,
    `temperature`, `value_scale` and `greedy`, as in `NetworkSettings`, and `critic_rate`: the
    critic's learning rate as a multiple of the actor's.
    """

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        net_arch: list[int] | dict[str, list[int]] | None = None,
        activation_fn: type[nn.Module] = nn.ReLU,
        skip: bool = NetworkSettings.skip,
        temperature: float = NetworkSettings.temperature,
        value_scale: float = NetworkSettings.value_scale,
        greedy: bool = False,
        critic_rate: float = 0.5,
        **kwargs: Any,
    ):
        shapes = observation_space.shape, action_space.shape
        if shapes != ((len(OBSERVATION_NAMES),), (len(SYSTEM_ACTS),)):
            raise InputError(
                f"This policy is made for the spaces of MultiWOZ-v0, but got the shapes {shapes}. "
                "Remove any wrapper that changes observations or actions."
            )
        if net_arch is None:
            net_arch = {
                "pi": list(NetworkSettings.actor_layers),
                "vf": list(NetworkSettings.critic_layers),
            }
        self._layers = net_arch if isinstance(net_arch, dict) else {"pi": net_arch, "vf": net_arch}
        self.skip, self.temperature, self.greedy = skip, temperature, greedy
        self.value_scale, self.critic_rate = value_scale, critic_rate
        super().__init__(
            observation_space, action_space, lr_schedule, net_arch, activation_fn, **kwargs
        )

    def _build(self, lr_schedule: Schedule) -> None:
        self.action_dist = MaskedBernoulli(len(SYSTEM_ACTS))
        self.actor = Actor(self._layers["pi"], self.activation_fn, self.skip)
        self.critic = nn.Sequential(
            *create_mlp(self.features_dim, 1, self._layers["vf"], self.activation_fn)
        )
        critic_group = {"params": self.critic.parameters(), "rate": self.critic_rate}
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class([*self.actor_groups(), critic_group], **options)
        set_learning_rate(self.optimizer, lr_schedule(1))

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = "skip", "temperature", "greedy", "value_scale", "critic_rate"
        return super()._get_constructor_parameters() | {name: getattr(self, name) for name in own}

    def actor_groups(self) -> list[dict[str, Any]]:
        """Return the actor's parameters for an optimiser, each group with its relative rate."""
        groups = [{"params": self.actor.layers.parameters(), "rate": 1.0}]
        if self.actor.skip is not None:
            groups.append({"params": self.actor.skip.parameters(), "rate": _SKIP_RATE})
        return groups

    def get_distribution(
        self, obs: PyTorchObs, action_masks: Tensor | np.ndarray | None = None
    ) -> MaskedBernoulli:
        distribution = MaskedBernoulli(len(SYSTEM_ACTS))
        distribution.proba_distribution(self.actor(self._features(obs)) / self.temperature)
        distribution.apply_masking(action_masks)
        return distribution

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        return self.critic(self._features(obs)) * self.value_scale

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        distribution = self.get_distribution(obs, action_masks)
        actions = distribution.get_actions(deterministic or self.greedy)
        return actions, self.predict_values(obs), distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        distribution = self.get_distribution(obs, action_masks)
        return self.predict_values(obs), distribution.log_prob(actions), distribution.entropy()

    def cloning_loss(
        self, obs: Tensor, acts: Tensor, legal: Tensor, kind: CloningLoss, cloning: CloningSettings
    ) -> Tensor:
        """Return L_BC, to which forbidden acts add nothing.

        The squared error is the paper's: a mean over turns and acts. The cross-entropy is a mean
        over turns of the sum over acts, which is the scale of a turn's log-probability in L_PPO.
        """
        logits = self.actor(self._features(obs), cloning.dropout)
        acts, legal = acts.float(), legal.float()
        if kind == "squared-error":
            return ((torch.sigmoid(logits) - acts).square() * legal).mean()
        weights = legal * (1 + (cloning.positive_weight - 1) * acts)
        return -(nn.functional.logsigmoid((2 * acts - 1) * logits) * weights).sum() / len(acts)

    def as_agent(self) -> NetworkAgent:
        """Return a copy of the actor that plays on numpy."""
        state = self.actor.state_dict()
        tensors = {name: tensor.cpu().numpy().copy() for name, tensor in state.items()}
        return NetworkAgent(tensors, self.activation_fn.__name__, self.temperature)

    def start_from(self, agent: NetworkAgent) -> None:
        """Take over a network with the same layers. A skip path that it lacks stays at 0."""
        tensors = {name: torch.tensor(tensor) for name, tensor in agent.tensors.items()}
        self.actor.load_state_dict(self.actor.state_dict() | tensors)

    def _features(self, obs: PyTorchObs) -> Tensor:
        features = self.extract_features(obs)
        return features[0] if isinstance(features, tuple) else features


def set_learning_rate(optimizer: torch.optim.Optimizer, learning_rate: float) -> None:
    """Give each group of parameters its own multiple of the rate."""
    for group in optimizer.param_groups:
        group["lr"] = learning_rate * group["rate"]
