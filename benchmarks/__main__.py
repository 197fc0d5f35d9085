"""Times every interface beside stock ConvLab, in one run, and prints Markdown tables."""

import os
import platform
import statistics
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import tyro
from threadpoolctl import threadpool_limits

from benchmarks.scaling import SIZE, rounded, scaling_column
from benchmarks.stepping import POLICIES, Stepper, make_policy
from benchmarks.stock import CONVLAB_3_FACTOR, StockEnv
from benchmarks.tasks import start_up_column, task_columns
from benchmarks.worlds import sample_world
from multiwoz_agents.vec_env import MultiWOZVecEnv
from multiwoz_gym import MultiWOZVectorEnv

_STOCK = "Stock ConvLab-3, estimated"
_STOCK_TIME = 20  # Stock ConvLab needs so many times longer to play a fair mix of goals.
_SECONDS = 0.2
_V0, _V1 = "MultiWOZ-v0", "MultiWOZ-v1"


def _steppers(name: str) -> dict[str, Stepper]:
    policy = make_policy(name)
    vector = partial(MultiWOZVectorEnv, autoreset_mode="same_step", threads=1)
    envs = {
        _STOCK: StockEnv(),
        "`gym.make`, `convlab`": gym.make(_V0),
        "`gym.make`, `compiled`": gym.make(_V0, engine="compiled"),
        "`gym.make`, v1": gym.make(_V1),
        **{f"Vector, {size:,}": vector(size) for size in (64, 1024, SIZE)},
        f"Vector, {SIZE:,}, bytes": vector(SIZE, observation_dtype=np.uint8),
        "Vector, 1,024, noisy": vector(1024, env_id="MultiWOZNoisy-v0"),
        **{f"Vector, {size:,}, v1": vector(size, env_id=_V1) for size in (1024, SIZE)},
        "Vector, 1,024, noisy v1": vector(1024, env_id="MultiWOZNoisy-v1"),
        "SB3 `VecEnv`, 1,024": MultiWOZVecEnv(1024, seed=1, threads=1),
    }
    steppers = {row: Stepper(env, policy) for row, env in envs.items()}
    for rows in (1000, 100_000):
        world = sample_world(rows)
        stepper = Stepper(vector(1024, world=world), make_policy(name, world))
        steppers[f"Vector, 1,024, a world of {rows:,} rows"] = stepper
    for size in (1024, SIZE):
        steppers[f"Vector, {size:,}, two threads"] = Stepper(vector(size, threads=2), policy, 2)
    return steppers


def _stepping_column(policy: str, seconds: float, repeats: int) -> dict[str, str]:
    steppers = _steppers(policy)
    samples: dict[str, list[float]] = {row: [] for row in steppers}
    for _ in range(repeats):  # Interleaved, so that a slow spell falls on all rows alike.
        for row, stepper in steppers.items():
            samples[row].append(stepper.rate(seconds * (_STOCK_TIME if row == _STOCK else 1)))
    rates = {row: statistics.median(rates) for row, rates in samples.items()}
    rates[_STOCK] = stock = CONVLAB_3_FACTOR * rates[_STOCK]
    return {
        row: f"{rounded(rate)} ({rate / stock:,.{1 if rate < 100 * stock else 0}f}x)"
        for row, rate in rates.items()
    }


def _print_table(title: str, columns: Mapping[str, Mapping[str, str]]) -> None:
    print(f"\n| {title} |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for row in next(iter(columns.values())):
        print(f"| {row} |", " | ".join(cells[row] for cells in columns.values()), "|", flush=True)


def main(
    baseline: Path | None = None,
    demos: Path | None = None,
    seconds: float = _SECONDS,
    repeats: int = 3,
) -> None:
    """Time every interface beside stock ConvLab.

    :param baseline: A built checkout of an older commit, to compare a large batch with.
    :param demos: A corpus, to time `fit-user` on its `validation` split.
    :param seconds: How long each sample of the first table lasts. The tasks' sizes follow it.
    :param repeats: Samples of each cell, of which the median is shown.
    """
    if baseline and not (baseline / "multiwoz_gym").is_dir():
        sys.exit(f"{baseline} is not a checkout of this project: it has no folder multiwoz_gym.")
    versions = f"Python {platform.python_version()}, Gymnasium {gym.__version__}"
    print(f"{os.cpu_count()} cores, {platform.machine()}, {versions}")
    with threadpool_limits(1):
        columns = {f"`{name}`": _stepping_column(name, seconds, repeats) for name in POLICIES}
        _print_table("Steps a second, and times stock", columns)
        columns = {f"`{name}`": scaling_column(name, baseline, repeats) for name in POLICIES[:2]}
        _print_table(f"Steps a second with {SIZE:,} environments", columns)
        _print_table("Task, on one core", task_columns(demos, seconds / _SECONDS))
    _print_table("Starting a process", {"Seconds": start_up_column()})


if __name__ == "__main__":
    tyro.cli(main)
