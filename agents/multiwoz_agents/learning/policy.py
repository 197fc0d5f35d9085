"""The MaskablePPO policy of our agents: a masked Bernoulli, with a cloning loss."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor, nn

from multiwoz_agents.learning.distribution import MaskedBernoulli
from multiwoz_agents.learning.fast_ops import log_likelihood
from multiwoz_agents.learning.kernels import FREE
from multiwoz_agents.learning.networks import Actor, Critic, SkipPath
from multiwoz_agents.loading.network_agent import NetworkAgent
from multiwoz_agents.loading.slot_agent import SlotAgent
from multiwoz_agents.settings import CloningLoss, CloningSettings
from multiwoz_gym import InputError
from multiwoz_gym.worlds.outlines import outline_of

OPTIMIZERS: dict[str, tuple[Any, dict[str, bool]]] = {
    "adam": (torch.optim.Adam, {"fused": True}),
    "rmsprop": (torch.optim.RMSprop, {"foreach": True}),
}
"""Each optimiser, with the options that choose its quickest implementation."""
# A shared weight is one number that must reach the size of a logit, where a layer adds up hundreds.
_SKIP_RATE = 10.0
_MAX_TURNS = 20


class DialoguePolicy(MaskableActorCriticPolicy):
    """A separate actor and critic for MultiWOZ, for `PPOBC` or for stock `MaskablePPO`.

    For networks of your own, pass a `features_extractor_class`, or override `make_actor` and
    `make_critic`.

    :param observation_space: MultiWOZ's observation, or several turns of it side by side.
    :param action_space: The environment's own, which says what world it plays.
    :param lr_schedule: The actor's learning rate.
    :param net_arch: The hidden layers of both networks, or a dict of them under `pi` and `vf`.
    :param activation_fn: The class of the hidden layers' activation.
    :param skip: Whether the actor has a skip path from the observation to the logits.
    :param temperature: Divides the logits in play.
    :param value_scale: The critic predicts returns in units of this size.
    :param greedy: Whether rollouts take the most likely acts instead of sampling.
    :param critic_rate: Under `PPOBC`, the critic's learning rate as a multiple of the actor's.
    :param initial_bias: The output bias of the new actor. None leaves torch's own initialisation.
    :param kwargs: The other arguments of `MaskableActorCriticPolicy`, for the features extractor
        and the optimiser.
    """

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        net_arch: list[int] | dict[str, list[int]] | None = None,
        activation_fn: type[nn.Module] = nn.ReLU,
        skip: bool = True,
        temperature: float = 1.0,
        value_scale: float = 40.0,
        greedy: bool = False,
        critic_rate: float = 0.5,
        initial_bias: float | None = -3.5,
        **kwargs: Any,
    ):
        self.outline = outline_of(action_space)
        stacks = [(turns * self.sizes[0],) for turns in range(1, _MAX_TURNS + 1)]
        shapes = observation_space.shape, action_space.shape
        if shapes[1] != self.sizes[1:] or (skip and shapes[0] not in stacks):
            raise InputError(
                f"This policy is made for the spaces of a MultiWOZ environment, but got {shapes}. "
                "Remove any wrapper that changes actions. For other observations than up to "
                f"{_MAX_TURNS} stacked turns, turn the skip path off with skip=False."
            )
        # A saved model holds only the arguments that were given, so these defaults can't change.
        if net_arch is None:
            net_arch = {"pi": [128, 128], "vf": [128, 64]}
        if not isinstance(net_arch, dict):
            net_arch = {"pi": net_arch, "vf": net_arch}
        self.skip, self.temperature, self.greedy = skip, temperature, greedy
        self.value_scale, self.critic_rate = value_scale, critic_rate
        self.initial_bias = initial_bias
        if not {"optimizer_class", "optimizer_kwargs"} & kwargs.keys():
            kwargs["optimizer_kwargs"] = {"eps": 1e-5, **OPTIMIZERS["adam"][1]}
        super().__init__(
            observation_space, action_space, lr_schedule, net_arch, activation_fn, **kwargs
        )

    @property
    def sizes(self) -> tuple[int, int]:
        """The number of entries in one turn's observation, and in an action."""
        return len(self.outline.features), len(self.outline.system_acts)

    def make_actor(self) -> nn.Module:
        """Return the module that maps `(features, observations, dropout)` to the acts' logits."""
        turns = spaces.flatdim(self.observation_space) // len(self.outline.features)
        skip = SkipPath(self.outline, turns) if self.skip else None
        acts, layers = len(self.outline.system_acts), self._hidden_layers("pi")
        return Actor(self.features_dim, acts, layers, self.activation_fn, skip, self.initial_bias)

    def make_critic(self) -> nn.Module:
        """Return the module that maps features to a column of values, in units of `value_scale`."""
        return Critic(self.features_dim, self._hidden_layers("vf"), self.activation_fn)

    def _hidden_layers(self, network: str) -> list[int]:
        assert isinstance(self.net_arch, dict)
        return self.net_arch.get(network, [])

    def _build(self, lr_schedule: Schedule) -> None:
        self.action_dist = MaskedBernoulli(self.sizes[1])
        self.actor, self.critic = self.make_actor(), self.make_critic()
        critic_group = {"params": self.critic_parameters(), "rate": self.critic_rate}
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class([*self.actor_groups(), critic_group], **options)
        set_learning_rate(self.optimizer, lr_schedule(1))

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = "skip", "temperature", "greedy", "value_scale", "critic_rate", "initial_bias"
        names = *own, "share_features_extractor"
        return super()._get_constructor_parameters() | {name: getattr(self, name) for name in names}

    def critic_parameters(self) -> list[nn.Parameter]:
        """Return the parameters on which only the values depend."""
        extractor = [] if self.share_features_extractor else self.vf_features_extractor.parameters()
        return [*self.critic.parameters(), *extractor]

    def actor_groups(self) -> list[dict[str, Any]]:
        """Return all other parameters for an optimiser, each group with its relative rate."""
        shared = [module.weights for module in self.modules() if isinstance(module, SkipPath)]
        taken = {*shared, *self.critic_parameters()}
        rest = [parameter for parameter in self.parameters() if parameter not in taken]
        groups = {"params": rest, "rate": 1.0}, {"params": shared, "rate": _SKIP_RATE}
        return [group for group in groups if group["params"]]

    def logits(self, obs: PyTorchObs, dropout: float = 0.0) -> Tensor:
        """Return a logit for each act, before the temperature and the mask.

        :param obs: A batch of observations.
        :param dropout: The share of hidden units to drop. It is above 0 only in the cloning loss.
        """
        observations = obs.float() if isinstance(obs, Tensor) else obs
        features = self._features(observations, self.pi_features_extractor)
        return self.actor(features, observations, dropout)

    def get_distribution(
        self, obs: PyTorchObs, action_masks: Tensor | np.ndarray | None = None
    ) -> MaskedBernoulli:
        """Return the distribution of the acts."""
        logits = self.logits(obs)
        if self.temperature != 1:
            logits = logits / self.temperature
        return MaskedBernoulli(logits.shape[-1]).proba_distribution(logits, action_masks)

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        """Return a column of expected returns."""
        return self.critic(self._features(obs, self.vf_features_extractor)) * self.value_scale

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Choose acts for a rollout, and return them with the values and their log-probability."""
        distribution = self.get_distribution(obs, action_masks)
        actions = distribution.get_actions(deterministic or self.greedy)
        return actions, self.predict_values(obs), distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the values, the log-probability of given acts, and the entropy."""
        distribution = self.get_distribution(obs, action_masks)
        return self.predict_values(obs), distribution.log_prob(actions), distribution.entropy()

    def cloning_loss(
        self, obs: Tensor, acts: Tensor, legal: Tensor, kind: CloningLoss, cloning: CloningSettings
    ) -> Tensor:
        """Return L_BC, to which forbidden acts add nothing.

        The squared error is the paper's: a mean over turns and acts. The cross-entropy is a mean
        over turns of the sum over acts, which is the scale of a turn's log-probability in L_PPO.

        :param obs: A batch of demonstrated observations.
        :param acts: The acts that were demonstrated.
        :param legal: The acts that the mask allowed.
        :param kind: Which of the two losses to compute.
        :param cloning: Gives the dropout, the smoothing and the weight of an act that was said.
        """
        logits = self.logits(obs, cloning.dropout)
        if kind == "squared-error":
            return ((torch.sigmoid(logits) - acts.float()).square() * legal).mean()
        probs, allowed = logits.detach().sigmoid(), legal.to(torch.int16) * FREE
        of_all = log_likelihood(logits, probs, acts, allowed)
        of_said = log_likelihood(logits, probs, acts, allowed * acts.to(torch.int16))
        if cloning.smoothing:
            of_all = of_all + cloning.smoothing * (logits * (legal > acts)).sum(-1)
        return -of_all.add(of_said, alpha=cloning.positive_weight - 1).mean()

    def as_agent(self) -> NetworkAgent:
        """Return a copy of the actor that plays on numpy. It knows nothing of `VecNormalize`."""
        is_plain = type(self.actor) is Actor and type(self).logits is DialoguePolicy.logits
        if not is_plain or type(self.features_extractor) is not FlattenExtractor:
            raise InputError(
                "Only the built-in actor, with no features extractor, can play on numpy. "
                "Use the model itself as the agent."
            )
        state = self.actor.state_dict()
        tensors = {name: tensor.cpu().numpy().copy() for name, tensor in state.items()}
        return NetworkAgent(tensors, self.activation_fn.__name__, self.temperature, self.outline)

    def start_from(self, agent: NetworkAgent) -> None:
        """Take over a network, so that the actor plays exactly as it does.

        :param agent: A network with the same hidden layers. The weights of a skip path or of
            earlier turns that it lacks are set to 0.
        """
        if isinstance(agent, SlotAgent):
            raise InputError("An MLP can't start from a slot network. Use SlotPolicy for that.")
        state = self.actor.state_dict()
        for name, array in agent.tensors.items():
            tensor = torch.tensor(array)
            missing = state[name].shape[-1] - tensor.shape[-1]
            if name == "layers.0.weight":  # The newest turn comes last.
                tensor = nn.functional.pad(tensor, (missing, 0))
            elif name == "skip.weights":
                tensor = nn.functional.pad(tensor, (0, missing))
            elif name == "skip.ties":
                tensor = torch.cat([state[name][: -len(tensor)].cpu(), tensor])
            state[name] = tensor
        self.actor.load_state_dict(state)

    def _features(self, obs: PyTorchObs, extractor: nn.Module) -> Tensor:
        if type(extractor) is FlattenExtractor and isinstance(obs, Tensor) and obs.ndim == 2:
            return obs.float()
        return super(MaskableActorCriticPolicy, self).extract_features(obs, extractor)  # type: ignore[arg-type]


def set_learning_rate(optimizer: torch.optim.Optimizer, learning_rate: float) -> None:
    """Give each group of parameters its own multiple of the rate."""
    for group in optimizer.param_groups:
        group["lr"] = learning_rate * group.get("rate", 1.0)
