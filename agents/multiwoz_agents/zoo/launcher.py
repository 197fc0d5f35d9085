"""Runs RL Zoo's own `train` and `enjoy` with `ppo_bc` registered.

The Zoo has no hooks for masks or for a batched environment, so a few of its names are replaced
for the length of the call.
"""

import argparse
import sys
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any

import gymnasium as gym
from rl_zoo3 import hyperparams_opt
from rl_zoo3.exp_manager import ExperimentManager
from rl_zoo3.utils import ALGOS
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common import callbacks
from stable_baselines3.common.vec_env import VecEnv, VecMonitor

from multiwoz_agents.learning.ppo_bc import PPOBC
from multiwoz_agents.vec_env import MultiWOZVecEnv
from multiwoz_agents.zoo import ENV_IDS, ppo_bc
from multiwoz_gym import InputError

_OURS = "ppo_bc"
_SHIPPED = ("ppo", _OURS)
_ACT_PENALTY = 0.95  # Keeps the agent to about two acts a turn.
# The Zoo's own five episodes cannot tell two good policies apart.
_EVALUATION = ("--eval-episodes", "1000", "--n-eval-envs", "250", "--eval-freq", "200000")


class BatchedExperimentManager(ExperimentManager):
    def create_envs(self, n_envs: int, eval_env: bool = False, no_log: bool = False) -> VecEnv:
        if self.env_wrapper is not None or self.frame_stack is not None:
            return super().create_envs(n_envs, eval_env, no_log)  # These need single environments.
        options = dict(gym.spec(self.env_name.gym_id).kwargs)
        if eval_env:
            options |= self.eval_env_kwargs
        else:
            options |= {"act_penalty": _ACT_PENALTY, **self.env_kwargs}
        # Seeded after the training environments, so that the two share no dialogue.
        envs: VecEnv = MultiWOZVecEnv(n_envs, self.seed + self.n_envs * eval_env, **options)
        log = None if eval_env or no_log else f"{self.save_path}/0"
        with warnings.catch_warnings():  # The Zoo's plots need the file that this writes.
            warnings.filterwarnings("ignore", "The environment is already wrapped")
            envs = VecMonitor(envs, log, info_keywords=("is_success",))
        if self.vec_env_wrapper is not None:
            envs = self.vec_env_wrapper(envs)
        return self._maybe_normalize(envs, eval_env)


def run(script: str, arguments: list[str]) -> None:
    """Run the Zoo's `train` or `enjoy`. The user's arguments come last, and so win."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--algo", default=_OURS)
    parser.add_argument("--env", default=ENV_IDS[0])
    chosen, _ = parser.parse_known_args(arguments)
    if chosen.env not in ENV_IDS:
        raise InputError(f"There is no environment {chosen.env!r}; use {' or '.join(ENV_IDS)}.")
    defaults = ["--algo", chosen.algo, "--env", chosen.env]
    if script == "train" and chosen.algo in _SHIPPED:
        # A path rather than a module's name, since the Zoo changes the dict that it reads.
        defaults += ["--conf-file", str(Path(__file__).with_name(f"{chosen.algo}.py"))]
    module = import_module(f"rl_zoo3.{script}")
    with ExitStack() as stack:

        def replace(owner: Any, name: str, value: Any) -> None:
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)

        if chosen.algo == _OURS and script == "train":
            defaults += _EVALUATION
            _prepare_training(module, replace)
        elif chosen.algo == _OURS:
            _prepare_watching(module, replace)
        replace(sys, "argv", [f"multiwoz-gym zoo {script}", *defaults, *arguments])
        getattr(module, script)()


def _prepare_training(module: Any, replace: Callable[[Any, str, Any], None]) -> None:
    ALGOS[_OURS] = PPOBC
    hyperparams_opt.HYPERPARAMS_SAMPLER[_OURS] = ppo_bc.sample
    converters = getattr(hyperparams_opt, "HYPERPARAMS_CONVERTER", {})  # Not in Zoo 2.3.
    converters[_OURS] = ppo_bc.convert
    replace(module, "ExperimentManager", BatchedExperimentManager)
    replace(callbacks, "evaluate_policy", evaluate_policy)


def _prepare_watching(module: Any, replace: Callable[[Any, str, Any], None]) -> None:
    made: list[VecEnv] = []
    create_test_env = module.create_test_env

    def create_and_remember(*args: Any, **kwargs: Any) -> VecEnv:
        made.append(create_test_env(*args, **kwargs))
        return made[-1]

    class Masked(PPOBC):
        def predict(self, *args: Any, **kwargs: Any) -> Any:
            return super().predict(*args, **{**kwargs, "action_masks": get_action_masks(made[-1])})

    replace(module, "create_test_env", create_and_remember)
    ALGOS[_OURS] = Masked
