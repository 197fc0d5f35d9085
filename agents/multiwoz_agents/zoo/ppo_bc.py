"""Hyperparameters for `ppo_bc`, taken from the preset `short`, and what Optuna searches."""

from typing import Any

from multiwoz_agents.settings import PRESETS
from multiwoz_gym.engines.options import ERROR_RATES

_PRESET = PRESETS["short"]

hyperparams = {
    env_id: {
        "policy": "MlpPolicy",
        "demos": _PRESET.demos,
        "n_timesteps": _PRESET.steps,
        "n_envs": _PRESET.num_envs,
        "n_steps": _PRESET.round_turns,
        "batch_size": _PRESET.batch_size,
        "n_epochs": _PRESET.epochs,
        "learning_rate": f"lin_{_PRESET.learning_rate}",
        "gamma": _PRESET.gamma,
        "gae_lambda": _PRESET.gae_lambda,
        "clip_range": _PRESET.clip_range,
        "ent_coef": _PRESET.entropy_bonus,
        "max_grad_norm": _PRESET.max_grad_norm,
        "critic_warmup": _PRESET.critic_warmup,
    }
    for env_id in ERROR_RATES
}


def sample(trial: Any, *_: Any) -> dict[str, Any]:
    """Draw the model's arguments for one trial of the Zoo's search."""
    return convert(
        {
            "learning_rate": trial.suggest_float("learning_rate", 3e-4, 1e-2, log=True),
            "gae_lambda": trial.suggest_float("gae_lambda", 0.6, 0.98),
            "n_epochs": trial.suggest_int("n_epochs", 1, 4),
            "cloning_weight": trial.suggest_float("cloning_weight", 1e-3, 0.3, log=True),
            "temperature": trial.suggest_float("temperature", 0.4, 1.2),
        }
    )


def convert(sampled: dict[str, Any]) -> dict[str, Any]:
    arguments = dict(sampled)
    arguments["ppo_weight"] = 1 - arguments.pop("cloning_weight")
    arguments["policy_kwargs"] = {"temperature": arguments.pop("temperature")}
    return arguments
