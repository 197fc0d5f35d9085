"""The learners of the reference rows in docs/tasks.md. Run one from the repository's root:

multiwoz-gym task from-scratch examples.task_learners:dqn
"""

from functools import reduce
from operator import add
from types import SimpleNamespace
from typing import Any

from rich.console import Console
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack

from multiwoz_agents.demonstrations import record
from multiwoz_agents.experiments.trials import Trial
from multiwoz_agents.loading.slot_tokens import WORLD_STEP
from multiwoz_agents.runs import Run
from multiwoz_agents.scripted import SCRIPTED, CarefulAgent
from multiwoz_agents.settings import preset
from multiwoz_agents.training.mixed_envs import MixedVecEnv, generated_worlds, padded_demonstrations
from multiwoz_agents.training.models import build_model
from multiwoz_agents.training.reward_shaping import RewardShaping
from multiwoz_agents.training.trainer import Trainer
from multiwoz_agents.vec_env import MultiWOZVecEnv
from multiwoz_gym import MultiWOZEnv, SummaryActions, load_world

ENDLESS = 10**9  # The task ends a learner when its budget is spent.
# What our learners change in the preset `mlp`, which has no charge for habits or annoyance.
SLOTS: dict[str, Any] = {"network": "slots", "units": 48, "round_turns": 8, "act_penalty": 0}
SLOTS |= {"learning_rate": 3e-3, "gae_lambda": 0.8, "max_grad_norm": 3}
SLOTS |= {"cloning.learning_rate": 1e-2, "cloning.dropout": 0}


def script(trial: Trial, name: str = "serving", **arguments: Any) -> Any:
    """Learn nothing, and play a script."""
    return SCRIPTED[name](**arguments)


def dqn(trial: Trial, steps: int = ENDLESS, **arguments: Any) -> None:
    """Train Stable-Baselines3's DQN through the summary actions."""
    arguments = {"learning_rate": 1e-3, "target_update_interval": 1000} | arguments
    if steps == ENDLESS:  # Exploration then falls over one step for each dialogue allowed.
        arguments.setdefault("exploration_fraction", trial.budget / ENDLESS)
    env = SummaryActions(MultiWOZEnv(**trial.options))
    trial.agent = DQN("MlpPolicy", env, seed=trial.seed, **arguments)
    trial.agent.learn(steps)


def maskable_ppo(trial: Trial, steps: int = ENDLESS, **arguments: Any) -> None:
    """Train sb3-contrib's MaskablePPO through the summary actions."""
    arguments = {"learning_rate": 1e-3, "n_steps": 64} | arguments
    envs = DummyVecEnv([lambda: SummaryActions(MultiWOZEnv(**trial.options))] * 8)
    trial.agent = MaskablePPO("MlpPolicy", envs, seed=trial.seed, **arguments)
    trial.agent.learn(steps)


def ppo_bc(trial: Trial, name: str, first_patience: int | None = None, **changes: Any) -> None:
    """Train a preset of `multiwoz-gym train`, such as `paper`, with some settings changed.

    :param first_patience: The user's patience at the start, which then falls to its own.
    """
    own = {"env": trial.options["env_id"], "error_rate": trial.options["error_rate"]}
    own |= {"user": "corpus", "seed": trial.seed}
    own |= {"dialogues": None if "num_envs" in changes else trial.budget}
    settings = preset(name).updated(own | changes)
    with trial.demonstrating():
        model: Any = Trainer(settings, Console(quiet=True)).model
    model.total_dialogues = settings.dialogues or trial.budget  # The schedules run over these.
    trial.agent = latest(model)

    def follow_curriculum(*_: Any) -> bool:
        if first_patience:
            share = min(model.progress / 0.8, 1)
            model.env.set_patience(round(first_patience * (8 / first_patience) ** share))
        return True

    if settings.algo == "bc":
        model.clone()
    else:
        model.learn(changes.get("steps", ENDLESS), follow_curriculum)


def from_100_dialogues(trial: Trial, demos: str = "multiwoz21", **changes: Any) -> None:
    """Clone people, and then learn mostly from the charge for what annoys the user."""
    own: dict[str, Any] = SLOTS | {"demos": demos, "train_split": "validation"}
    own |= {"cloning.epochs": 15, "cloning.positive_weight": 4}
    own |= {"annoyance_penalty": 30, "gamma": 0.9, "temperature": 0.55, "max_grad_norm": 1}
    own |= {"round_dialogues": 20, "epochs": 10, "batch_size": 64, "ppo_weight": (0.8, 0.95)}
    ppo_bc(trial, "mlp", **own | {"critic_warmup": 0} | changes)


def from_scratch(trial: Trial, **changes: Any) -> None:
    """Train PPO in the full action space, on a user whose patience falls to its own."""
    own: dict[str, Any] = SLOTS | {"algo": "ppo", "first_patience": 30, "units": 32}
    own |= {"num_envs": 32, "batch_size": 128, "epochs": 2, "learning_rate": 6e-3, "gamma": 0.9}
    own |= {"gae_lambda": 0.7, "act_penalty": 0.3, "temperature": 1}
    ppo_bc(trial, "mlp", **own | changes)


def from_4000_dialogues(trial: Trial, **changes: Any) -> None:
    """Clone `careful` at length, and then play while keeping close to it."""
    own: dict[str, Any] = SLOTS | {"demos": "careful", "demo_dialogues": 16_000}
    own |= {"cloning.epochs": 25, "cloning.batch_size": 512, "cloning.positive_weight": 1}
    own |= {"num_envs": 32, "round_turns": 16, "batch_size": 256, "epochs": 2, "temperature": 2}
    own |= {"learning_rate": 3e-4, "critic_warmup": 0.2, "gamma": 0.9, "ppo_weight": (0.8, 0.9)}
    own |= {"demo_error_rate": 0.3, "units": 64, "annoyance_penalty": 3}
    ppo_bc(trial, "mlp", **own | changes)


def whole_run(trial: Trial, name: str, **changes: Any) -> None:
    """Do as `multiwoz-gym train` does, with a preset that keeps to the task by itself."""
    settings = preset(name).updated({"seed": trial.seed, "test_dialogues": 0} | changes)
    with trial.demonstrating():
        trainer = Trainer(settings, Console(quiet=True))
    trial.agent, run = latest(trainer.model), Run(trial.folder)
    run.record_settings(settings)
    trainer.complete(run)


def ppo_bc_in_worlds(trial: Trial, worlds: int = 31, **changes: Any) -> None:
    """Clone `careful` in Cambridge and in generated worlds, and then play them all at once."""
    chosen = SLOTS | {"error_rate": 0.25, "demo_dialogues": 9000, "memory": 2, "steps": 7_500_000}
    chosen |= {"cloning.epochs": 10, "cloning.batch_size": 256, "cloning.smoothing": 0.001}
    chosen |= {"num_envs": 1024, "round_turns": 16, "batch_size": 1024, "gamma": 1.0, "units": 64}
    chosen |= {"learning_rate": 5e-3, "temperature": 2.2}
    chosen |= {"ppo_weight": (0.999, 1), "annoyance_penalty": 1}
    settings = preset("mlp").updated(chosen | changes)
    options: dict[str, Any] = trial.options | {"error_rate": settings.error_rate}
    every, parts, demos = [load_world(), *generated_worlds(worlds)], [], []
    for at, world in enumerate(every):
        teacher, count = CarefulAgent(3), settings.demo_dialogues // len(every)
        with trial.demonstrating():
            own = record(teacher.for_world(world), count, trial.seed, world=world, **options)
        demos.append(padded_demonstrations(own, every))
        demos[-1].observations[:, -1] = at * WORLD_STEP
        part = MultiWOZVecEnv(settings.num_envs // len(every), world=world, **options)
        parts.append(RewardShaping(part, settings))
    env = VecFrameStack(MixedVecEnv(parts), settings.memory)
    model = build_model(settings, settings, env, reduce(add, demos), trial.seed, None, every[1:])
    trial.agent = latest(model)
    model.learn(settings.steps)


def latest(model: Any) -> SimpleNamespace:
    """Return an agent that plays any world with the model's weights of the moment."""
    return SimpleNamespace(for_world=lambda world: model.policy.as_agent().for_world(world))
