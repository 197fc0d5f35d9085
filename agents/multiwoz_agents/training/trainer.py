"""The course of one run: clone, play with checkpoints on the way, export and score."""

import io
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import Progress, TaskID
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat
from stable_baselines3.common.vec_env import VecEnv, VecFrameStack

from multiwoz_agents.demonstrations import SCRIPTED_SOURCE, Splits, load_demonstrations, record
from multiwoz_agents.human_scores import act_scores
from multiwoz_agents.learning.ppo_bc import PPOBC
from multiwoz_agents.learning.slot_policy import SlotPolicy
from multiwoz_agents.loading import load, load_network
from multiwoz_agents.loading.checkpoints import Checkpoint, write_checkpoint
from multiwoz_agents.loading.network_agent import NetworkAgent
from multiwoz_agents.runs import CURVE_SCORES, Run, write_json
from multiwoz_agents.settings import (
    V1,
    AlgorithmSettings,
    EnvironmentSettings,
    NetworkSettings,
    RewardShapingSettings,
    TrainSettings,
)
from multiwoz_agents.training.checks import check_not_diverged, starting_from
from multiwoz_agents.training.mixed_envs import MixedVecEnv, generated_worlds, padded_demonstrations
from multiwoz_agents.training.models import build_model, restore, snapshot
from multiwoz_agents.training.progress import progress_bars
from multiwoz_agents.training.reward_shaping import RewardShaping
from multiwoz_agents.vec_env import MultiWOZVecEnv
from multiwoz_gym import World, evaluate, load_world
from multiwoz_gym.engines.options import checked_options
from multiwoz_gym.files import write_atomically
from multiwoz_gym.seeds import mix


def seed_after_checkpoints(seed: int, checkpoints: int) -> int:
    """Return the seed of play from here on, hashed so that runs share no dialogues."""
    return mix(mix(seed) + checkpoints) >> 2


class Trainer:
    """Reads a run's inputs and builds its model, afresh or as a checkpoint left it."""

    def __init__(self, settings: TrainSettings, console: Console, last: Checkpoint | None = None):
        self.console = console
        self.curve: list[dict[str, float]] = last.notes["curve"] if last else []
        self.played_out: bool = last.notes["played_out"] if last else False
        self._began = time.perf_counter() - (self.curve[-1]["seconds"] if last else 0)
        start = last.agent if last else load_network(settings.init) if settings.init else None
        # It is read once, so that an edit to its table can't reach a run that has begun.
        self.world = load_world(settings.world)
        start = start and start.for_world(self.world)
        self.settings = settings = starting_from(start, settings) if start else settings
        self.environment = settings.part(EnvironmentSettings)
        self._num_envs = 1 if settings.dialogues else settings.num_envs
        envs = self.environment.training_envs()
        self._training_envs = envs if self._num_envs >= len(envs) else envs[:1]
        self._plays_v1_too = len(self._training_envs) > 1
        more_worlds = generated_worlds(settings.generated_worlds * settings.has_full_course)
        self._more_worlds = more_worlds[: self._num_envs // (len(envs) + 2)]
        self.splits = self._read_demonstrations()
        self.model = self._build_model(start, self._more_worlds)
        if last:
            restore(self.model, last)

    def complete(self, run: Run) -> None:
        """Do whatever the run still lacks."""
        with progress_bars(self.console) as bars:
            if not self.curve:
                self._clone(bars)
                self._save(run, played_out=self.settings.algo == "bc")
            if not self.played_out:
                self._play(run, bars)
                self._save(run, played_out=True)
        run.write_curve(self.curve)
        archive = io.BytesIO()
        self._model_for_own_world().save(archive)
        write_atomically(run.sb3_zip, archive.getvalue())
        write_json(run.scores_file, self._scores())

    def _options(self, settings: EnvironmentSettings, engine: str = "compiled") -> dict[str, Any]:
        return settings.options(engine) | {"world": self.world}

    def _agent(self) -> NetworkAgent:
        return self.model.policy.as_agent().for_world(self.world)

    def _build_model(self, start: NetworkAgent | None, more_worlds: Sequence[World]) -> PPOBC:
        settings, env = self.settings, self._make_env(more_worlds)
        demos = self.splits.train if self.splits else None
        if demos and more_worlds:
            demos = padded_demonstrations(demos, [self.world, *more_worlds])
        seed = seed_after_checkpoints(settings.seed, 0) % 2**32
        sections = settings.part(AlgorithmSettings), settings.part(NetworkSettings)
        model = build_model(*sections, env, demos, seed, start, more_worlds)
        if start is None and settings.domains and isinstance(model.policy, SlotPolicy):
            played = {"general", *checked_options(**self._options(settings)).domains}
            acts = [act for act in self.world.system_acts if act.domain in played]
            model.policy.actor.keep_to(chain(acts, *(w.system_acts for w in more_worlds)))
        return model

    def _model_for_own_world(self) -> PPOBC:
        """A model that shared its batches with other worlds has spaces that no one world has."""
        if not self._more_worlds:
            return self.model
        checkpoint = snapshot(self.model, {})
        restore(model := self._build_model(checkpoint.agent, ()), checkpoint)
        return model

    def _make_env(self, more_worlds: Sequence[World]) -> VecEnv:
        settings, options = self.settings, list(map(self._options, self._training_envs))
        shares = np.array_split(range(self._num_envs), len(options) + 2 * bool(more_worlds))
        if more_worlds:
            options += [{"world": world} for world in more_worlds]
            # What goes wrong on v0 is rare, and takes a double share to learn from.
            shares[0] = np.append(shares[0], shares.pop())
            shares += np.array_split(shares.pop(), len(more_worlds))
        shaping = settings.part(RewardShapingSettings)
        parts = [
            RewardShaping(MultiWOZVecEnv(len(rows), threads=settings.threads, **own), shaping)
            for own, rows in zip(options, shares, strict=True)
        ]
        env = MixedVecEnv(parts) if len(parts) > 1 else parts[0]
        return VecFrameStack(env, settings.memory) if settings.memory > 1 else env

    def _read_demonstrations(self) -> Splits | None:
        settings = self.settings
        if not settings.uses_demonstrations:
            return None
        error_rate: float | None = settings.demo_error_rate
        if not (error_rate or settings.in_cambridge) and settings.demos == SCRIPTED_SOURCE:
            error_rate = settings.error_rate
        options = self._options(replace(self._training_envs[0], error_rate=error_rate))
        splits = load_demonstrations(
            settings.demos,
            settings.train_split,
            settings.seed,
            dialogues=settings.demo_dialogues,
            env_options=options,
        )
        for note in splits.notes:
            self._say(note)
        if count := settings.scripted_dialogues * settings.has_full_course:
            self._say(f"The script `rules` adds {count} dialogues.")
            added = record(load("rules"), count, mix(settings.seed) >> 2, **options)
            return splits._replace(train=splits.train + added)
        return splits

    def _clone(self, bars: Progress) -> None:
        if self.settings.clones:
            bar = bars.add_task("Cloning", total=self.settings.cloning.epochs)
            self.model.clone(lambda: bars.advance(bar))

    def _play(self, run: Run, bars: Progress) -> None:
        bar = bars.add_task("Playing", total=1)
        log_folder = str(run.folder / "tensorboard")
        outputs = [TensorBoardOutputFormat(log_folder)] if self.settings.tensorboard else []
        self.model.set_logger(Logger(None, [*outputs]))
        self._restart_dialogues()
        steps = sys.maxsize if self.settings.dialogues else self.settings.steps
        try:
            self.model.learn(
                steps - self.model.num_timesteps,
                _BeforeEachRollout(lambda: self._before_rollout(run, bars, bar)),
                reset_num_timesteps=False,
            )
        finally:
            self.model.logger.close()
        bars.update(bar, completed=1)

    def _before_rollout(self, run: Run, bars: Progress, bar: TaskID) -> None:
        bars.update(bar, completed=self.model.progress)
        if round(self.model.progress * self.settings.checkpoints, 9) >= len(self.curve):
            self._save(run, played_out=False)
            self._restart_dialogues()

    def _restart_dialogues(self) -> None:
        """Nothing but the checkpoint then decides what follows, which makes resuming exact."""
        self.model.restart_dialogues(seed_after_checkpoints(self.settings.seed, len(self.curve)))

    def _save(self, run: Run, played_out: bool) -> None:
        check_not_diverged(self.model.policy.parameters())
        self.played_out = played_out
        self.curve.append(point := self._curve_point())
        checkpoint = snapshot(self.model, {"curve": self.curve, "played_out": played_out})
        if len(self.curve) == 1 or self.settings.keep_checkpoints:
            agent_alone = Checkpoint(checkpoint.agent, point, training_state={})
            write_checkpoint(run.kept_checkpoint(len(self.curve) - 1), agent_alone)
        write_checkpoint(run.last_checkpoint, checkpoint)
        run.write_curve(self.curve)
        line = (
            "{seconds:4.0f} s {steps:>10,} steps   dev: {served:6.1%} served, "
            + "{strict_success:6.1%} strict success, " * self.world.is_cambridge
            + "{turns:5.2f} turns, {acts_per_turn:4.2f} acts a turn"
            + "; on v1, {v1_served:6.1%} served" * self._plays_v1_too
        )
        self._say(line.format(**point))

    def _curve_point(self) -> dict[str, float]:
        summary = self._evaluate(self.settings.dev_dialogues, suite="dev", engine="compiled")
        scores = {name: summary[name] for name in CURVE_SCORES if name in summary}
        if self._plays_v1_too:
            summary = self._evaluate(self.settings.dev_dialogues, "dev", "compiled", env=V1)
            scores |= {f"v1_{name}": summary[name] for name in CURVE_SCORES}
        if self.splits:
            scores["demonstration_f1"] = act_scores(self._agent(), self.splits.tuning)["f1"]
        return {
            "steps": self.model.num_timesteps,
            "dialogues": self.model.dialogues_played,
            "seconds": round(time.perf_counter() - self._began, 2),
            **scores,
        }

    def _scores(self) -> dict[str, Any]:
        first, last = self.curve[0], self.curve[-1]
        seconds_of_play = last["seconds"] - first["seconds"]
        scores: dict[str, Any] = {
            **{name: last[name] for name in ("steps", "dialogues", "seconds")},
            "steps_per_second": last["steps"] / seconds_of_play if seconds_of_play else None,
            "dev": {name: last[name] for name in CURVE_SCORES if name in last},
            "test": None,
            "human": None,
        }
        if not self.world.is_cambridge:
            scores |= {"world": self.world.name, "world_hash": self.world.hash}
        if dialogues := self.settings.test_dialogues:
            self._say(f"Scoring on {dialogues:,} dialogues of the test suite.")
            scores["test"] = self._evaluate(dialogues, suite="test", engine="convlab")
            if self._plays_v1_too:
                scores["test_v1"] = self._evaluate(dialogues, "test", "compiled", env=V1)
            if self.splits and self.splits.test:
                scores["human"] = act_scores(self._agent(), self.splits.test)
        return scores

    def _evaluate(self, dialogues: int, suite: str, engine: str, **changes: Any) -> dict[str, Any]:
        options = self._options(replace(self.environment, **changes), engine)
        return evaluate(self._agent(), dialogues, suite=suite, **options).summary

    def _say(self, text: str) -> None:
        self.console.print(text, markup=False, highlight=False, soft_wrap=True)


class _BeforeEachRollout(BaseCallback):
    def __init__(self, action: Callable[[], None]):
        super().__init__()
        self._action = action

    def _on_rollout_start(self) -> None:
        self._action()

    def _on_step(self) -> bool:
        return True
