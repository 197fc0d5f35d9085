"""From settings to a model, and from a model to the tensors that let it go on later."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.save_util import recursive_getattr
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv

from multiwoz_agents.demonstrations import Demonstrations
from multiwoz_agents.learning.gdpl import GDPL
from multiwoz_agents.learning.policy import OPTIMIZERS
from multiwoz_agents.learning.ppo_bc import PPOBC
from multiwoz_agents.learning.reinforce import Reinforce
from multiwoz_agents.loading.checkpoints import Checkpoint, strip_prefix
from multiwoz_agents.loading.network_agent import NetworkAgent
from multiwoz_agents.settings import AlgorithmSettings, NetworkSettings
from multiwoz_gym import World

_CLASSES: dict[str, type[PPOBC]] = {"reinforce": Reinforce, "gdpl": GDPL}
_FINAL_RATE_SHARE = 0.05
_COUNTS = "num_timesteps", "dialogues_played", "_n_updates"


def build_model(
    settings: AlgorithmSettings,
    networks: NetworkSettings,
    env: VecEnv,
    demonstrations: Demonstrations | None,
    seed: int,
    start: NetworkAgent | None = None,
    more_worlds: Sequence[World] = (),
) -> PPOBC:
    """Return the model that the settings describe.

    :param start: A network whose weights and activation the actor takes over.
    :param more_worlds: The further worlds of a `MixedVecEnv`.
    """
    rate = settings.learning_rate
    schedule = LinearSchedule(rate, rate * _FINAL_RATE_SHARE, 1) if settings.anneal else rate
    policy = _network_options(networks, start, more_worlds)
    policy["critic_rate"] = settings.critic_learning_rate / rate
    policy["optimizer_class"], policy["optimizer_kwargs"] = OPTIMIZERS[settings.optimizer]
    model = _CLASSES.get(settings.algo, PPOBC)(
        "MlpPolicy" if networks.network == "mlp" else "SlotPolicy",
        env,
        demos=demonstrations,
        cloning=settings.cloning,
        ppo_weight=settings.ppo_weight if settings.algo == "ppo-bc" else 1.0,
        critic_warmup=settings.critic_warmup,
        round_dialogues=settings.round_dialogues if settings.dialogues else None,
        total_dialogues=settings.dialogues,
        learning_rate=schedule,
        n_steps=settings.round_turns,
        batch_size=settings.batch_size,
        n_epochs=settings.epochs,
        gamma=settings.gamma,
        gae_lambda=settings.gae_lambda,
        clip_range=settings.clip_range,
        ent_coef=settings.entropy_bonus,
        max_grad_norm=settings.max_grad_norm,
        policy_kwargs=policy,
        seed=seed,
        device=settings.device,
    )
    if start is not None:
        model.policy.start_from(start)
        model.cloned = True
    return model


def _network_options(
    settings: NetworkSettings, start: NetworkAgent | None, more_worlds: Sequence[World]
) -> dict[str, Any]:
    shared = "initial_bias", "temperature", "value_scale", "greedy"
    options = {name: getattr(settings, name) for name in shared}
    if settings.network == "slots":
        return options | {"units": settings.units, "more_worlds": more_worlds}
    return options | {
        "net_arch": {"pi": list(settings.actor_layers), "vf": list(settings.critic_layers)},
        "activation_fn": getattr(torch.nn, start.activation if start else "ReLU"),
        "skip": settings.skip,
    }


def _trained_parts(model: PPOBC) -> dict[str, Any]:
    """Return every network and optimiser by name, except the actor, which the agent holds."""
    names = [name for name in model._get_torch_save_params()[0] if name != "policy"]
    return {name: recursive_getattr(model, name) for name in ("policy.critic", *names)}


def snapshot(model: PPOBC, notes: dict[str, Any]) -> Checkpoint:
    """Return the agent, with all that `restore` needs."""
    tensors = {f"count/{name}": np.array(getattr(model, name)) for name in _COUNTS}
    for part_name, part in _trained_parts(model).items():
        state = part.state_dict()
        if isinstance(part, torch.optim.Optimizer):
            state = {
                f"{index}.{name}": tensor
                for index, moments in state["state"].items()
                for name, tensor in moments.items()
            }
        tensors |= {f"{part_name}/{name}": tensor.cpu().numpy() for name, tensor in state.items()}
    return Checkpoint(model.policy.as_agent(), notes, tensors)


def restore(model: PPOBC, checkpoint: Checkpoint) -> None:
    """Put the critic, the optimisers and the counts back into a model built from the agent."""
    for name in _COUNTS:
        setattr(model, name, int(checkpoint.training_state[f"count/{name}"]))
    for part_name, part in _trained_parts(model).items():
        saved = strip_prefix(f"{part_name}/", checkpoint.training_state)
        state: dict[str, Any] = {name: torch.tensor(array) for name, array in saved.items()}
        if isinstance(part, torch.optim.Optimizer):
            indices = sorted({int(name.partition(".")[0]) for name in state})
            moments = {index: strip_prefix(f"{index}.", state) for index in indices}
            state = part.state_dict() | {"state": moments}
        part.load_state_dict(state)
