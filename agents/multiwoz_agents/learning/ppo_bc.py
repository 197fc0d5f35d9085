"""PPO with a cloning loss: Algorithm 1 of Thakkar and Pise (2024)."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, Self

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.wrappers import NormalizeObservation
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, MaybeCallback
from stable_baselines3.common.utils import explained_variance, obs_as_tensor
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from multiwoz_agents.demonstrations import Demonstrations, check_train_split, load_demonstrations
from multiwoz_agents.learning.buffer import CompactRolloutBuffer
from multiwoz_agents.learning.cloning import clone
from multiwoz_agents.learning.policy import DialoguePolicy, set_learning_rate
from multiwoz_agents.learning.slot_policy import SlotPolicy
from multiwoz_agents.learning.torch_modes import standard_modes
from multiwoz_agents.settings import CloningSettings
from multiwoz_gym import InputError
from multiwoz_gym.evaluation.observations import ObservationView

Minibatch = MaskableRolloutBufferSamples
_MLP_CLONING = CloningSettings()


class PPOBC(MaskablePPO):
    """MaskablePPO that clones demonstrations first, then minimises `w * L_PPO + (1 - w) * L_BC`.

    It overrides MaskablePPO's `train()` and `collect_rollouts()`, and keeps its arguments,
    callbacks and logs. Demonstrations are stacked and normalised as the environment's are.

    :param policy: `"SlotPolicy"`, `"MlpPolicy"` (which is `DialoguePolicy`), or a subclass.
    :param env: The environment to learn in.
    :param demos: `Demonstrations`, or whatever `load_demonstrations` reads, which then keeps to
        the environment's world and domains. Without them it is plain PPO. A name or a path is
        saved with the model, but an object is not.
    :param train_split: The corpus's split to learn from.
    :param cloning: `CloningSettings`, or a dict of those to change. `{"epochs": 0}` keeps the
        cloning loss and skips the cloning before play.
    :param ppo_weight: `w`: a number, a pair to move between linearly, or an SB3 schedule.
    :param critic_warmup: The share of `learn` at whose start only the critic learns.
    :param round_dialogues: Update after this many whole dialogues of a single environment,
        instead of after `n_steps` turns.
    :param total_dialogues: Stop after this many dialogues, and run the schedules over them.
    :param kwargs: The other arguments of `MaskablePPO`.
    """

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {
        "MlpPolicy": DialoguePolicy,
        "SlotPolicy": SlotPolicy,
    }
    policy: DialoguePolicy

    def __init__(
        self,
        policy: str | type[DialoguePolicy],
        env: GymEnv | str,
        *,
        demos: Demonstrations | str | os.PathLike[str] | None = None,
        train_split: str | None = None,
        cloning: CloningSettings | Mapping[str, Any] = _MLP_CLONING,
        ppo_weight: float | tuple[float, float] | Callable[[float], float] = (0.96, 0.995),
        critic_warmup: float = 0.0,
        round_dialogues: int | None = None,
        total_dialogues: int | None = None,
        **kwargs: Any,
    ):
        self._demonstrations = demos if isinstance(demos, Demonstrations) else None
        self.demos_source = os.fspath(demos) if isinstance(demos, str | os.PathLike) else None
        check_train_split(train_split)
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
        self._view: ObservationView | None = None
        super().__init__(policy, env, **kwargs)

    def _setup_model(self) -> None:
        if not issubclass(self.policy_class, DialoguePolicy):
            raise InputError(
                f"PPOBC needs a subclass of DialoguePolicy, and {self.policy_class.__name__} is "
                "none. Override its make_actor(), or give it a features_extractor_class."
            )
        if self.rollout_buffer_class is None and isinstance(self.observation_space, spaces.Box):
            self.rollout_buffer_class = CompactRolloutBuffer
        with standard_modes():
            super()._setup_model()
        trained = {p for group in self.policy.optimizer.param_groups for p in group["params"]}
        for name, parameter in self.policy.named_parameters():
            if parameter.requires_grad and parameter not in trained:
                raise InputError(
                    f"The policy's {name} was made after its optimiser, and would never be "
                    "trained. Make it in make_actor(), make_critic() or a features extractor."
                )

    @property
    def demonstrations(self) -> Demonstrations | None:
        """The turns to clone. A source that was given by name is read on first use."""
        if self._demonstrations is None and self.demos_source is not None:
            limits = {}
            if self.env is not None and self.env.has_attr("options"):
                options = self.env.get_attr("options", 0)[0]
                limits = {"goals": options.goals} if options.goals else {"domains": options.domains}
                if not options.world.is_cambridge:
                    limits |= {"world": options.world, "error_rate": options.error_rate}
            splits = load_demonstrations(self.demos_source, self.train_split, env_options=limits)
            self._demonstrations = splits.train
        demos, world = self._demonstrations, self.policy.outline
        if demos is not None and demos.actions.shape[1] != self.policy.sizes[1]:
            raise InputError(
                f"The demonstrations have {demos.actions.shape[1]} acts, and {world.name} has "
                f"{len(world.system_acts)}. Record them in the world that the model learns in."
            )
        return demos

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
        """Fit the actor to the demonstrations. `learn` does so first, if nobody has yet.

        :param on_epoch_end: Is called after each epoch.
        """
        demos = self.demonstrations
        if demos is None:
            raise InputError("There is nothing to clone. Pass demos=, such as demos='scripted'.")
        self._prepare_normalisation(demos)
        view, rng = (
            ObservationView.of_model(self, self.policy.sizes[0]),
            np.random.default_rng(self.seed),
        )
        with standard_modes():
            clone(self.policy, demos, view, self.cloning, rng, on_epoch_end)
        self.cloned = True
        return self

    def _prepare_normalisation(self, demos: Demonstrations) -> None:
        """Statistics that have seen nothing would leap once play begins, and undo the cloning."""
        if self.env is not None and self.env.env_is_wrapped(NormalizeObservation, 0)[0]:
            raise InputError(
                "Cloning can't prepare NormalizeObservation. Use VecNormalize instead."
            )
        wrapper: Any = self.get_vec_normalize_env()
        if wrapper and wrapper.norm_obs and wrapper.training and wrapper.obs_rms.count < 1:
            view = ObservationView.of_env(wrapper.venv, self.policy.sizes[0])
            for rows in np.array_split(np.arange(len(demos)), 1 + len(demos) // 4096):
                wrapper.obs_rms.update(view.of_rows(demos.observations, demos.dialogue, rows))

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
        """Clone the demonstrations if that is still due, and then learn from play.

        :param total_timesteps: How many turns to play.
        :param callback: Stable-Baselines3's callbacks.
        :param log_interval: The number of rollouts between logs.
        :param tb_log_name: The run's name in TensorBoard.
        :param reset_num_timesteps: Whether to start the counts and the schedules anew.
        :param use_masking: Whether to keep the policy to the acts that the mask allows.
        :param progress_bar: Whether to show a progress bar.
        """
        self._view = None
        if not self.cloned and self.cloning.epochs and self.demonstrations is not None:
            self.clone()
        if reset_num_timesteps:
            self.dialogues_played = 0
        with standard_modes():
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
        """Drop the dialogues in play and reseed everything, so that no past draw matters.

        :param seed: The new seed of the environment and of the global generators.
        """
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
        """Play one rollout, and return whether training goes on."""
        left = (self.total_dialogues or np.inf) - self.dialogues_played
        if left <= 0:
            return False
        if self.round_dialogues and env.num_envs != 1:
            raise InputError(f"round_dialogues needs a single environment, not {env.num_envs}.")
        if use_masking and not env.has_attr("action_masks"):
            raise InputError("The environment has no action_masks(). Pass use_masking=False.")
        self.policy.set_training_mode(False)
        rollout_buffer.reset()
        callback.on_rollout_start()
        if self.round_dialogues is None:
            for _ in range(n_rollout_steps):
                if (turn := self._play_turn(env, callback, use_masking)) is None:
                    return False
                rollout_buffer.add(**turn)
        else:
            turns, target = [], self.dialogues_played + min(self.round_dialogues, left)
            while self.dialogues_played < target:
                if (turn := self._play_turn(env, callback, use_masking)) is None:
                    return False
                turns.append(turn)
            self.rollout_buffer = rollout_buffer = self._buffer_of(turns)
        self._estimate_advantages(rollout_buffer)
        callback.on_rollout_end()
        return True

    @torch.no_grad()
    def _play_turn(
        self, env: VecEnv, callback: BaseCallback, use_masking: bool
    ) -> dict[str, Any] | None:
        """Return a step's entry for the buffer. The locals have the names that callbacks expect."""
        obs_tensor = obs_as_tensor(self._last_obs, self.device)  # type: ignore[arg-type]
        action_masks = np.asarray(env.env_method("action_masks")) if use_masking else None
        chosen, values, log_probs = self.policy(obs_tensor, action_masks=action_masks)
        actions, rollout_buffer = chosen.cpu().numpy(), self.rollout_buffer
        new_obs, rewards, dones, infos = env.step(actions)
        self.num_timesteps += env.num_envs
        callback.update_locals(locals())
        with torch.enable_grad():
            if not callback.on_step():
                return None
        self._update_info_buffer(infos, dones)
        for index in np.flatnonzero(dones).tolist():
            if infos[index].get("TimeLimit.truncated"):
                cut_off = self.policy.obs_to_tensor(infos[index]["terminal_observation"])[0]
                rewards[index] += self.gamma * self.policy.predict_values(cut_off).item()
        turn = {
            "obs": self._last_obs,
            "action": actions,
            "reward": rewards,
            "episode_start": self._last_episode_starts,
            "value": values,
            "log_prob": log_probs,
            "action_masks": action_masks,
        }
        self._last_obs, self._last_episode_starts = new_obs, dones  # type: ignore[assignment]
        return turn

    def _buffer_of(self, turns: list[dict[str, Any]]) -> Any:
        layout = len(turns), self.observation_space, self.action_space, self.device
        buffer = type(self.rollout_buffer)(*layout, self.gae_lambda, self.gamma)
        for turn in turns:
            buffer.add(**turn)
        return buffer

    @torch.no_grad()
    def _estimate_advantages(self, buffer: RolloutBuffer) -> None:
        last = obs_as_tensor(self._last_obs, self.device)  # type: ignore[arg-type]
        ends = np.asarray(self._last_episode_starts)
        buffer.compute_returns_and_advantage(self.policy.predict_values(last), ends)

    def train(self) -> None:
        """Update the policy on the latest rollout and on batches of demonstrations."""
        self.policy.set_training_mode(True)
        learning_rate = self.lr_schedule(self._current_progress_remaining)
        set_learning_rate(self.policy.optimizer, learning_rate)
        weight = self.current_ppo_weight
        actor = [parameter for group in self.policy.actor_groups() for parameter in group["params"]]
        critic = self.policy.critic_parameters()
        history: dict[str, list[float]] = defaultdict(list)
        for batch in self._batches():
            distribution = self.policy.get_distribution(batch.observations, batch.action_masks)
            loss, parts = self._reinforcement_loss(batch, distribution.log_prob(batch.actions))
            # The entropy is costly. Where only the log wants it, one minibatch stands for all.
            if self.ent_coef or not history:
                parts["entropy_loss"] = -distribution.entropy().mean()
            if self.ent_coef:
                loss = loss + self.ent_coef * parts["entropy_loss"]
            if self.target_kl is not None and parts["approx_kl"] > 1.5 * self.target_kl:
                break
            if weight < 1:
                parts["cloning_loss"] = self._cloning_loss()
                loss = torch.lerp(parts["cloning_loss"], loss, weight)
            self._gradient_step(loss, actor, critic)
            for name, part in (parts | {"loss": loss}).items():
                history[name].append(part.item())
        self._record({name: float(np.mean(values)) for name, values in history.items()})
        self._record({"learning_rate": learning_rate, "ppo_weight": weight})
        self._record_rollout()

    def _record(self, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self.logger.record(f"train/{name}", value)

    def _record_rollout(self) -> None:
        buffer = self.rollout_buffer
        known = ~np.isnan(buffer.returns)
        explained = explained_variance(buffer.values[known], buffer.returns[known])
        limits = {"clip_range": self.clip_range, "clip_range_vf": self.clip_range_vf}
        self._record({name: self._scheduled(limit) for name, limit in limits.items() if limit})
        self._record({"explained_variance": explained})
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")

    def _batches(self) -> Iterator[Minibatch]:
        for _ in range(self.n_epochs):
            self._n_updates += 1
            yield from self.rollout_buffer.get(self.batch_size)

    def _reinforcement_loss(
        self, batch: Minibatch, log_prob: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """Return MaskablePPO's L_PPO without the entropy, and its parts for the log."""
        # A sum over 208 acts can be large enough for exp() to overflow.
        log_ratio = (log_prob - batch.old_log_prob).clamp(max=20)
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

        return policy_loss + self.vf_coef * value_loss, {
            "policy_gradient_loss": policy_loss,
            "value_loss": value_loss,
            "approx_kl": (ratio - 1 - log_ratio).mean(),
            "clip_fraction": (ratio != clipped).float().mean(),
        }

    def _cloning_loss(self) -> Tensor:
        demos = self.demonstrations
        assert demos is not None
        rows = torch.randint(len(demos), (self.cloning.batch_size,)).numpy()
        arrays = self._demonstrated_observations(rows), demos.actions[rows], demos.legal[rows]
        observations, acts, legal = (torch.as_tensor(array, device=self.device) for array in arrays)
        return self.policy.cloning_loss(observations, acts, legal, self.cloning.loss, self.cloning)

    def _demonstrated_observations(self, rows: np.ndarray) -> np.ndarray:
        demos = self.demonstrations
        assert demos is not None
        self._view = self._view or ObservationView.of_model(self, self.policy.sizes[0])
        return self._view.of_rows(demos.observations, demos.dialogue, rows)

    def _gradient_step(self, loss: Tensor, actor: list[Any], critic: list[Any]) -> None:
        for parameter in actor + critic:
            parameter.grad = None
        loss.backward()
        if self.progress <= self.critic_warmup:
            for parameter in actor:
                parameter.grad = None
        # Separately, so that a surprised critic doesn't shrink the actor's step.
        for parameters in (actor, critic):
            _clip_gradients(parameters, self.max_grad_norm)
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
        finished = finished[-self._stats_window_size :]  # The log keeps no more than these.
        super()._update_info_buffer([infos[index] for index in finished.tolist()], dones[finished])

    def _update_current_progress_remaining(self, num_timesteps: int, total_timesteps: int) -> None:
        played = num_timesteps / total_timesteps
        if self.total_dialogues is not None:
            played = max(played, self.dialogues_played / self.total_dialogues)
        # The last rollout may overshoot, which would make a linear schedule negative.
        self._current_progress_remaining = max(0.0, 1 - played)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_demonstrations", "_view"]


def _clip_gradients(parameters: list[Any], limit: float) -> None:
    """Do as `clip_grad_norm_`, which spends longer on sorting the tensors than on the sums."""
    gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
    if gradients:
        norm = torch.stack(torch._foreach_norm(gradients)).norm().item()
        if not norm <= limit:
            torch._foreach_mul_(gradients, limit / (norm + 1e-6))
