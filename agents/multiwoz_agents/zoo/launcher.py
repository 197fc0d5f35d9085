"""Runs RL Zoo's own `train` and `enjoy` with `ppo_bc` registered.

The Zoo has no hooks for masks or for a batched environment, so a few of its names are replaced
for the length of the call.
"""

import argparse
import ast
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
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
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecEnv, VecFrameStack, VecMonitor

from multiwoz_agents.learning.ppo_bc import PPOBC
from multiwoz_agents.settings import V0, V1
from multiwoz_agents.vec_env import MultiWOZVecEnv
from multiwoz_agents.zoo import ppo_bc
from multiwoz_gym import InputError, load_world
from multiwoz_gym.engines.options import is_v1

_OURS = "ppo_bc"
_WORLD = "world:"
_SHIPPED = ("ppo", _OURS)
_ACT_PENALTY = 0.95  # Keeps the agent to about two acts a turn on v0.
# The Zoo's own five episodes cannot tell two good policies apart.
_EVALUATION = ("--eval-episodes", "1000", "--n-eval-envs", "250", "--eval-freq", "200000")


class BatchedExperimentManager(ExperimentManager):
    """The Zoo's manager, with our act penalty and the compiled engine under any wrapper."""

    def create_envs(self, n_envs: int, eval_env: bool = False, no_log: bool = False) -> VecEnv:
        """Make the environments, as one batch unless an `env_wrapper` needs single ones.

        :param eval_env: Whether these are for evaluation, which has no act penalty.
        """
        spec = gym.spec(self.env_name.gym_id)
        shaping = {} if is_v1(spec.id) else {"act_penalty": _ACT_PENALTY}
        given = self.eval_env_kwargs if eval_env else shaping | self.env_kwargs
        options = {"engine": "compiled", **spec.kwargs, **given}
        # Seeded after the training environments, so that the two share no dialogue.
        seed = self.seed + self.n_envs * eval_env
        log_folder = None if eval_env or no_log else self.save_path
        if self.env_wrapper is None:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The environment is already wrapped")
                envs: VecEnv = VecMonitor(
                    MultiWOZVecEnv(n_envs, seed, **options),
                    log_folder and f"{log_folder}/0",
                    info_keywords=("is_success",),
                )
        else:
            envs = make_vec_env(
                spec.make,
                n_envs,
                seed,
                monitor_dir=log_folder,
                wrapper_class=self.env_wrapper,
                env_kwargs=options,
                vec_env_cls=self.vec_env_class,
                vec_env_kwargs=self.vec_env_kwargs,
                monitor_kwargs={"info_keywords": ("is_success",), **self.monitor_kwargs},
            )
        if self.vec_env_wrapper is not None:
            envs = self.vec_env_wrapper(envs)
        envs = self._maybe_normalize(envs, eval_env)
        return envs if self.frame_stack is None else VecFrameStack(envs, self.frame_stack)


def run(script: str, arguments: list[str]) -> None:
    """Run the Zoo's `train` or `enjoy`. The arguments are its own, and override our defaults."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--algo", default=_OURS)
    arguments = list(map(_with_full_world, arguments))
    has_world = any(argument.startswith(_WORLD) for argument in arguments)
    parser.add_argument("--env", default=V1 if has_world else V0)
    chosen, _ = parser.parse_known_args(arguments)
    is_v1(chosen.env)  # It refuses any id that is not played in acts.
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
        try:
            getattr(module, script)()
        except (ValueError, AssertionError) as error:
            # The Zoo refuses its own arguments with these. From any other code they mean a bug.
            *_, (frame, _line) = traceback.walk_tb(error.__traceback__)
            if not frame.f_globals["__name__"].startswith("rl_zoo3."):
                raise
            raise InputError(str(error)) from error


def _with_full_world(argument: str) -> str:
    """The Zoo evaluates a value as Python, and `enjoy` reads it back from any working folder."""
    if not argument.startswith(_WORLD):
        return argument
    source = argument.removeprefix(_WORLD)
    with suppress(ValueError, SyntaxError):
        source = ast.literal_eval(source)
    return f"{_WORLD}{load_world(source).source!r}"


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
