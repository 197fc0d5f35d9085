"""Times every interface beside stock ConvLab, in one run, and prints Markdown tables."""

import os
import platform
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter

import gymnasium as gym
import tyro
from threadpoolctl import threadpool_limits

from benchmarks.stepping import POLICIES, Policy, make_policy, sb3_rate, single_rate, vector_rate
from benchmarks.stock import StockEnv
from multiwoz_agents import load
from multiwoz_agents.runs import Run
from multiwoz_agents.settings import PRESETS
from multiwoz_agents.training import train
from multiwoz_agents.vec_env import MultiWOZVecEnv
from multiwoz_gym import MultiWOZVectorEnv, evaluate

Measure = Callable[[Policy, float], float]

STOCK = "Stock ConvLab"
SIZES = (1, 64, 1024, 16_384)
GOOD_ENOUGH = 0.96
_STOCK_TIME = 20  # Stock ConvLab needs so many times longer to play a fair mix of goals.
_FIRST_MAKE = "import gymnasium, multiwoz_gym; gymnasium.make('MultiWOZ-v0', engine='{}').reset()"
START_UPS = {
    "`import multiwoz_gym`, `gym.make` and `reset`": ("-c", _FIRST_MAKE.format("convlab")),
    "The same on `compiled`, from the cache": ("-c", _FIRST_MAKE.format("compiled")),
    "`multiwoz-gym --help`": ("-m", "multiwoz_agents.cli", "--help"),
}


def interfaces() -> dict[str, Measure]:
    rows: dict[str, Measure] = {STOCK: partial(single_rate, StockEnv())}
    for engine in ("convlab", "compiled"):
        for noise, env_id in (("", "MultiWOZ-v0"), (", noisy", "MultiWOZNoisy-v0")):
            env = gym.make(env_id, engine=engine)
            rows[f"`gym.make`, `{engine}`{noise}"] = partial(single_rate, env)
    vector = partial(MultiWOZVectorEnv, autoreset="same_step")
    for size in SIZES:
        rows[f"Vector, {size:,}"] = partial(vector_rate, vector(size, threads=1))
    rows["Vector, 1,024, noisy"] = partial(vector_rate, vector(1024, threads=1, error_rate=0.15))
    rows["SB3 `VecEnv`, 1,024"] = partial(sb3_rate, MultiWOZVecEnv(1024, threads=1))
    for size in SIZES[2:]:
        rows[f"Vector, {size:,}, two threads"] = partial(vector_rate, vector(size, threads=2))
    rows["SB3 `VecEnv`, 1,024, two threads"] = partial(sb3_rate, MultiWOZVecEnv(1024, threads=2))
    return rows


def time_stepping(seconds: float, repeats: int) -> dict[str, float]:
    """Prints the table of steps a second, and returns stock ConvLab's for each policy."""
    rows, policies = interfaces(), {name: make_policy(name) for name in POLICIES}
    samples: dict[str, dict[str, list[float]]] = {r: {name: [] for name in POLICIES} for r in rows}
    for _ in range(repeats):  # Interleaved, so that a slow spell falls on all rows alike.
        for name, policy in policies.items():
            for row, measure in rows.items():
                samples[row][name].append(
                    measure(policy, seconds * (_STOCK_TIME if row == STOCK else 1))
                )
    rates = {r: {n: statistics.median(s) for n, s in by.items()} for r, by in samples.items()}
    print("| Steps a second, and times stock |", " | ".join(f"`{n}`" for n in POLICIES), "|")
    print("|---|" + "--:|" * len(POLICIES))
    for row, by_policy in rates.items():
        cells = (_cell(rate, rates[STOCK][name]) for name, rate in by_policy.items())
        print(f"| {row} |", " | ".join(cells), "|")
    return rates[STOCK]


def time_evaluation(dialogues: int = 20_000) -> float:
    agent = load("ppo-bc")
    began = perf_counter()
    summary = evaluate(agent, dialogues, engine="compiled", suite="dev").summary
    return summary["turns"] * dialogues / (perf_counter() - began)


def time_training(demos: str, train_split: str | None) -> tuple[float, str]:
    """The default preset's steps a second, and how long it took to become good."""
    with tempfile.TemporaryDirectory() as scratch:
        settings = replace(PRESETS["default"], demos=demos, train_split=train_split)
        run = Run(train(replace(settings, test_dialogues=0, out=Path(scratch))))
        good = [point for point in run.curve() if point["strict_success"] >= GOOD_ENOUGH]
        return run.scores()["steps_per_second"], f"{good[0]['seconds']:.0f} s" if good else "never"


def time_process(arguments: tuple[str, ...]) -> float:
    began = perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
    return perf_counter() - began


def _cell(rate: float, stock: float) -> str:
    ratio = rate / stock
    return f"{float(f'{rate:.3g}'):,.0f} ({ratio:,.{1 if ratio < 100 else 0}f}x)"


def main(
    seconds: float = 0.5,
    repeats: int = 3,
    training: bool = True,
    demos: str = "scripted",
    train_split: str | None = None,
) -> None:
    """Time every interface beside stock ConvLab.

    Args:
        seconds: How long each sample lasts.
        repeats: Samples of each cell, of which the median is shown.
        training: Also time a whole run of the default preset.
        demos: What that run clones.
        train_split: The corpus's split to clone.
    """
    versions = f"Python {platform.python_version()}, Gymnasium {gym.__version__}"
    print(f"{os.cpu_count()} cores, {platform.machine()}, {versions}\n")
    with threadpool_limits(1):
        stock = time_stepping(seconds, repeats)["rules"]
        print("\n| One core | |\n|---|--:|")
        print(f"| `evaluate` of `ppo-bc` on `compiled` | {_cell(time_evaluation(), stock)} |")
        if training:
            rate, wait = time_training(demos, train_split)
            print(f"| `train`, default preset | {_cell(rate, stock)} |")
            print(f"| From the demonstrations to {GOOD_ENOUGH:.0%} on `dev` | {wait} |")
    for name, arguments in START_UPS.items():
        print(f"| {name} | {statistics.median(time_process(arguments) for _ in range(3)):.2f} s |")


if __name__ == "__main__":
    tyro.cli(main)
