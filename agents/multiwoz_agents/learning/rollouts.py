"""Rounds counted in whole dialogues, as ConvLab and the paper count them."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv

from multiwoz_gym import InputError

if TYPE_CHECKING:
    from multiwoz_agents.learning.ppo_bc import PPOBC


def collect_whole_dialogues(
    model: "PPOBC", env: VecEnv, callback: BaseCallback, dialogues: int
) -> bool:
    """Play exactly so many dialogues, and give the model a buffer that holds just their turns."""
    if env.num_envs != 1:
        raise InputError(f"round_dialogues needs a single environment, not {env.num_envs}.")
    model.policy.set_training_mode(False)
    callback.on_rollout_start()
    turns = []
    target = model.dialogues_played + dialogues
    while model.dialogues_played < target:
        action_masks = get_action_masks(env)
        with torch.no_grad():
            observation = torch.as_tensor(model._last_obs, device=model.device)
            chosen, values, log_probs = model.policy(observation, action_masks=action_masks)
        actions = chosen.cpu().numpy()
        new_obs, rewards, dones, infos = env.step(actions)
        model.num_timesteps += 1
        callback.update_locals(locals())
        if not callback.on_step():
            return False
        model._update_info_buffer(infos, dones)
        turn = model._last_obs, actions, rewards, model._last_episode_starts, values, log_probs
        turns.append((turn, action_masks))
        model._last_obs, model._last_episode_starts = np.asarray(new_obs), dones

    buffer = MaskableRolloutBuffer(
        len(turns),
        env.observation_space,
        env.action_space,
        model.device,
        model.gae_lambda,
        model.gamma,
    )
    for turn, action_masks in turns:
        buffer.add(*turn, action_masks=action_masks)
    buffer.compute_returns_and_advantage(last_values=torch.zeros(1), dones=np.ones(1, dtype=bool))
    model.rollout_buffer = buffer
    callback.on_rollout_end()
    return True
