"""PPO with a cloning loss: Algorithm 1 of Thakkar and Pise (2024)."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, Self

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, MaybeCallback
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from multiwoz_agents.demonstrations import Demonstrations, load_demonstrations
from multiwoz_agents.extras import require
from multiwoz_agents.learning.policy import DialoguePolicy, set_learning_rate
from multiwoz_agents.settings import AlgorithmSettings, CloningSettings
from multiwoz_gym import InputError

Minibatch = MaskableRolloutBufferSamples


class PPOBC(MaskablePPO):
    """MaskablePPO that clones demonstrations first, then minimises `w * L_PPO + (1 - w) * L_BC`.

    It takes MaskablePPO's arguments, and these:

    :param demos: `Demonstrations`, or "scripted", "multiwoz21" or a corpus's path.
        Without them it is plain PPO. They are not saved with the model; a name or path is.
    :param train_split: The corpus's split to learn from.
    :param cloning: `CloningSettings`, or a dict of those to change. `{"epochs": 0}` keeps the
        cloning loss and skips the cloning before play.
    :param ppo_weight: `w`: a number, a pair to move between linearly, or an SB3 schedule.
    :param critic_warmup: The share of `learn` at whose start only the critic learns.
    :param round_dialogues: Update after this many whole dialogues of a single environment,
        instead of after `n_steps` turns.
    :param total_dialogues: Stop after this many dialogues, and run the schedules over them.
    """

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {"MlpPolicy": DialoguePolicy}
    policy: DialoguePolicy

    def __init__(
        self,
        policy: str | type[DialoguePolicy],
        env: GymEnv | str,
        *,
        demos: Demonstrations | str | os.PathLike[str] | None = None,
        train_split: str | None = None,
        cloning: CloningSettings | Mapping[str, Any] = AlgorithmSettings.cloning,
        ppo_weight: float | tuple[float, float] | Callable[[float], float] = (
            AlgorithmSettings.ppo_weight
        ),
        critic_warmup: float = 0.0,
        round_dialogues: int | None = None,
        total_dialogues: int | None = None,
        **kwargs: Any,
    ):
        self._demonstrations = demos if isinstance(demos, Demonstrations) else None
        self.demos_source = os.fspath(demos) if isinstance(demos, str | os.PathLike) else None
        self.train_split = train_split
        if isinstance(cloning, Mapping):
            cloning = CloningSettings().updated(cloning)
        self.cloning = cloning
        if not callable(ppo_weight) and not all(0 <= w <= 1 for w in np.ravel(ppo_weight)):
            raise InputError(f"ppo_weight must be from 0 to 1, not {ppo_weight}.")
        self.ppo_weight = ppo_weight
        self.critic_warmup = critic_warmup
        self.round_dialogues = round_dialogues
        self.total_dialogues = total_dialogues
        self.cloned = False
        self.dialogues_played = 0
        super().__init__(policy, env, **kwargs)

    @property
    def demonstrations(self) -> Demonstrations | None:
        if self._demonstrations is None and self.demos_source is not None:
            self._demonstrations = load_demonstrations(self.demos_source, self.train_split).train
        return self._demonstrations

    @demonstrations.setter
    def demonstrations(self, demonstrations: Demonstrations | None) -> None:
        self._demonstrations, self.demos_source = demonstrations, None

    @property
    def progress(self) -> float:
        """How much of `learn` has been played, from 0 to 1."""
        return 1 - self._current_progress_remaining

    @property
    def current_ppo_weight(self) -> float:
        """`w` for the next update."""
        if self.demonstrations is None:
            return 1.0
        if callable(self.ppo_weight):
            return self.ppo_weight(self._current_progress_remaining)
        start, end = np.broadcast_to(self.ppo_weight, 2)
        return float(np.interp(self.progress, (0, 1), (start, end)))

    def clone(self, on_epoch_end: Callable[[], None] | None = None) -> Self:
        """Fit the actor to the demonstrations. `learn` does so first, if nobody has yet."""
        if self.demonstrations is None:
            raise InputError("There is nothing to clone. Pass demos=, such as demos='scripted'.")
        require("train")
        from multiwoz_agents.learning.cloning import clone

        rng = np.random.default_rng(self.seed)
        clone(self.policy, self.demonstrations, self.cloning, rng, on_epoch_end)
        self.cloned = True
        return self

    def learn(  # type: ignore[override]
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int = 1,
        tb_log_name: str = "PPOBC",
        reset_num_timesteps: bool = True,
        use_masking: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        if not self.cloned and self.cloning.epochs and self.demonstrations is not None:
            self.clone()
        if reset_num_timesteps:
            self.dialogues_played = 0
        return super().learn(
            total_timesteps,
            callback,
            log_interval,
            tb_log_name,
            reset_num_timesteps,
            use_masking,
            progress_bar,
        )

    def restart_dialogues(self, seed: int) -> None:
        """Drop the dialogues in play and reseed everything, so that no past draw matters."""
        assert self.env is not None
        self.set_random_seed(seed % 2**32)
        self.env.seed(seed)
        self._last_obs = np.asarray(self.env.reset())
        self._last_episode_starts = np.ones(self.n_envs, dtype=bool)

    def collect_rollouts(
        self,
        env: VecEnv,
        callback: BaseCallback,
        rollout_buffer: RolloutBuffer,
        n_rollout_steps: int,
        use_masking: bool = True,
    ) -> bool:
        left = (self.total_dialogues or np.inf) - self.dialogues_played
        if left <= 0:
            return False
        if self.round_dialogues is None:
            return super().collect_rollouts(
                env, callback, rollout_buffer, n_rollout_steps, use_masking
            )
        return self._collect_dialogues(env, callback, int(min(self.round_dialogues, left)))

    def _collect_dialogues(self, env: VecEnv, callback: BaseCallback, dialogues: int) -> bool:
        """Play exactly so many dialogues, and keep a buffer that holds just their turns."""
        if env.num_envs != 1:
            raise InputError(f"round_dialogues needs a single environment, not {env.num_envs}.")
        self.policy.set_training_mode(False)
        callback.on_rollout_start()
        turns = []
        target = self.dialogues_played + dialogues
        while self.dialogues_played < target:
            action_masks = get_action_masks(env)
            with torch.no_grad():
                observation = torch.as_tensor(self._last_obs, device=self.device)
                chosen, values, log_probs = self.policy(observation, action_masks=action_masks)
            actions = chosen.cpu().numpy()
            new_obs, rewards, dones, infos = env.step(actions)
            self.num_timesteps += 1
            callback.update_locals(locals())
            if not callback.on_step():
                return False
            self._update_info_buffer(infos, dones)
            turn = self._last_obs, actions, rewards, self._last_episode_starts, values, log_probs
            turns.append((turn, action_masks))
            self._last_obs, self._last_episode_starts = np.asarray(new_obs), dones

        spaces = env.observation_space, env.action_space
        buffer = MaskableRolloutBuffer(
            len(turns), *spaces, self.device, self.gae_lambda, self.gamma
        )
        for turn, action_masks in turns:
            buffer.add(*turn, action_masks=action_masks)
        buffer.compute_returns_and_advantage(
            last_values=torch.zeros(1), dones=np.ones(1, dtype=bool)
        )
        self.rollout_buffer = buffer
        callback.on_rollout_end()
        return True

    def train(self) -> None:
        self.policy.set_training_mode(True)
        learning_rate = self.lr_schedule(self._current_progress_remaining)
        set_learning_rate(self.policy.optimizer, learning_rate)
        weight = self.current_ppo_weight
        history = defaultdict(list)
        for batch in self._batches():
            loss, parts = self._reinforcement_loss(batch)
            if self.target_kl is not None and parts["approx_kl"] > 1.5 * self.target_kl:
                break
            if weight < 1:
                parts["cloning_loss"] = self._cloning_loss()
                loss = weight * loss + (1 - weight) * parts["cloning_loss"]
            self._descend(loss)
            for name, part in (parts | {"loss": loss}).items():
                history[name].append(part.detach())
        for name, values in history.items():
            self.logger.record(f"train/{name}", torch.stack(values).mean().item())
        self.logger.record("train/learning_rate", learning_rate)
        self.logger.record("train/ppo_weight", weight)
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")

    def _batches(self) -> Iterator[Minibatch]:
        for _ in range(self.n_epochs):
            self._n_updates += 1
            yield from self.rollout_buffer.get(self.batch_size)

    def _reinforcement_loss(self, batch: Minibatch) -> tuple[Tensor, dict[str, Tensor]]:
        """Return L_PPO, as MaskablePPO defines it, and its parts for the log."""
        distribution = self.policy.get_distribution(batch.observations, batch.action_masks)
        # A sum over 208 acts can be large enough for exp() to overflow.
        log_ratio = (distribution.log_prob(batch.actions) - batch.old_log_prob).clamp(max=20)
        ratio = log_ratio.exp()
        clip_range = self._scheduled(self.clip_range)
        clipped = ratio.clamp(1 - clip_range, 1 + clip_range)
        advantages = self._normalised(batch.advantages)
        policy_loss = -torch.minimum(advantages * ratio, advantages * clipped).mean()

        values = self.policy.predict_values(batch.observations).flatten()
        if self.clip_range_vf is not None:
            limit = self._scheduled(self.clip_range_vf)
            values = values.clamp(batch.old_values - limit, batch.old_values + limit)
        value_loss = ((values - batch.returns) / self.policy.value_scale).square().mean()

        loss = policy_loss + self.vf_coef * value_loss
        if self.ent_coef:
            loss = loss - self.ent_coef * distribution.entropy().mean()
        return loss, {
            "policy_gradient_loss": policy_loss,
            "value_loss": value_loss,
            "approx_kl": (ratio - 1 - log_ratio).mean(),
            "clip_fraction": (ratio != clipped).float().mean(),
        }

    def _cloning_loss(self) -> Tensor:
        shown = self.demonstrations
        assert shown is not None
        rows = torch.randint(len(shown), (self.cloning.batch_size,)).numpy()
        observations, acts, legal = (
            torch.as_tensor(array[rows], device=self.device)
            for array in (shown.observations, shown.actions, shown.legal)
        )
        return self.policy.cloning_loss(observations, acts, legal, self.cloning.loss, self.cloning)

    def _descend(self, loss: Tensor) -> None:
        self.policy.optimizer.zero_grad()
        loss.backward()
        if self.progress <= self.critic_warmup:
            self.policy.actor.zero_grad()
        # Separately, so that a surprised critic doesn't shrink the actor's step.
        for network in (self.policy.actor, self.policy.critic):
            torch.nn.utils.clip_grad_norm_(network.parameters(), self.max_grad_norm, foreach=True)
        self.policy.optimizer.step()

    def _dialogue_ends(self) -> np.ndarray:
        """Return, for each step and environment of the rollout, whether a dialogue ended there."""
        starts = self.rollout_buffer.episode_starts[1:], np.asarray(self._last_episode_starts)
        return np.vstack(starts).astype(bool)

    def _normalised(self, advantages: Tensor) -> Tensor:
        if not self.normalize_advantage or len(advantages) < 2:
            return advantages
        return (advantages - advantages.mean()) / (advantages.std() + 1e-8)

    def _scheduled(self, value: float | Callable[[float], float]) -> float:
        return value(self._current_progress_remaining) if callable(value) else value

    def _update_info_buffer(
        self, infos: list[dict[str, Any]], dones: np.ndarray | None = None
    ) -> None:
        assert dones is not None
        finished = np.flatnonzero(dones)
        self.dialogues_played += len(finished)
        super()._update_info_buffer([infos[index] for index in finished], dones[finished])

    def _update_current_progress_remaining(self, num_timesteps: int, total_timesteps: int) -> None:
        played = num_timesteps / total_timesteps
        if self.total_dialogues is not None:
            played = max(played, self.dialogues_played / self.total_dialogues)
        # The last rollout may overshoot, which would make a linear schedule negative.
        self._current_progress_remaining = max(0.0, 1 - played)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_demonstrations"]
