"""Hyperparameters for Stable-Baselines3's own PPO, which starts from scratch and sees no mask."""

from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from multiwoz_agents.settings import NetworkSettings
from multiwoz_gym.engines.options import ERROR_RATES


class StartQuietly(BaseCallback):
    """A new policy flips a fair coin for each act, and learns nothing from a hundred at once."""

    def _on_training_start(self) -> None:
        model: Any = self.model
        if model._n_updates == 0:
            model.policy.action_net.bias.data.fill_(NetworkSettings.initial_bias)

    def _on_step(self) -> bool:
        return True


hyperparams = {
    env_id: {
        "policy": "MlpPolicy",
        "callback": "multiwoz_agents.zoo.ppo.StartQuietly",
        "n_timesteps": 300_000,
        "n_envs": 64,
        "n_steps": 32,
        "batch_size": 512,
        "n_epochs": 2,
        "learning_rate": 2e-2,
        "gamma": 0.9,
        "gae_lambda": 0.9,
        "normalize": {"norm_obs": False, "norm_reward": True},
        # From scratch, a linear actor finds which act answers which far sooner than a deep one.
        "policy_kwargs": "dict(net_arch=dict(pi=[], vf=[64]), activation_fn=nn.ReLU)",
    }
    for env_id in ERROR_RATES
}
