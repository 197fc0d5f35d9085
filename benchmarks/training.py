"""Times default training beside that of another checkout, and prints a Markdown table."""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import gymnasium as gym
import tyro
from sb3_contrib import MaskablePPO

from multiwoz_agents import DialoguePolicy
from multiwoz_agents.runs import Run

GOOD_ENOUGH = 0.985
_HERE = Path(__file__).parents[1]
_COLUMNS = {
    "Steps a second": ",.0f",
    f"Seconds to {GOOD_ENOUGH:.1%} on `dev`": ".1f",
    "Seconds in all": ".1f",
    "Last strict success on `dev`": ".2%",
}
_WARM_UP = "--steps", "1", "--cloning.epochs", "1"


def measure(checkout: Path, options: list[str]) -> list[float]:
    """Train in a new process, and return a figure for each column of the table.

    :param checkout: The folder whose code is run.
    :param options: The options of `train`.
    """
    code = os.pathsep.join(str(folder.resolve()) for folder in (checkout, checkout / "agents"))
    command = sys.executable, "-m", "multiwoz_agents.cli", "train", "--test-dialogues", "0"
    with tempfile.TemporaryDirectory() as scratch:
        # Without a safe path, the working folder's code would come before the checkout's.
        variables = os.environ | {"PYTHONPATH": code, "PYTHONSAFEPATH": "1"}
        subprocess.run([*command, *options, "--out", scratch], env=variables, stdout=2, check=True)
        curve, rate = Run(scratch).curve(), Run(scratch).scores()["steps_per_second"]
    good = (point["seconds"] for point in curve if point["strict_success"] >= GOOD_ENOUGH)
    return [rate, next(good, float("inf")), curve[-1]["seconds"], curve[-1]["strict_success"]]


def single_environment_rate(engine: str, steps: int = 8192) -> float:
    """Return the steps a second of stock MaskablePPO, at its defaults, with our policy.

    :param engine: The engine of its one environment.
    :param steps: How many steps to time.
    """
    model = MaskablePPO(DialoguePolicy, gym.make("MultiWOZ-v0", engine=engine), seed=0).learn(1)
    began = perf_counter()
    model.learn(steps)
    return model.num_timesteps / (perf_counter() - began)


def main(
    baseline: Path, seeds: tuple[int, ...] = (101,), options: str = "", own_options: str = ""
) -> None:
    """Time default training beside that of another checkout. Each figure is a median over seeds.

    :param baseline: A built checkout of the commit to compare with.
    :param seeds: The training seeds. The checkouts take turns, so that a slow spell hits both.
    :param options: Options of `train` for both checkouts. Join them on with an equals sign.
    :param own_options: Options of `train` for this checkout alone.
    """
    shared = shlex.split(options)
    own = shared + shlex.split(own_options)
    rows = {
        "Baseline": (baseline, shared),
        "This checkout": (_HERE, own),
        "This checkout, `--threads 2`": (_HERE, [*own, "--threads", "2"]),
    }
    for checkout, given in ((baseline, shared), (_HERE, own)):  # Fills the caches.
        measure(checkout, [*given, *_WARM_UP])
    samples: dict[str, list[list[float]]] = {row: [] for row in rows}
    for seed in seeds:
        for row, (checkout, given) in rows.items():
            samples[row].append(measure(checkout, [*given, "--seed", str(seed)]))
    print("| |", " | ".join(_COLUMNS), "|\n|---|" + "--:|" * len(_COLUMNS))
    for row, runs in samples.items():
        medians = map(statistics.median, zip(*runs, strict=True))
        print(f"| {row} |", " | ".join(map(format, medians, _COLUMNS.values())), "|")
    for engine in ("convlab", "compiled"):
        rate = single_environment_rate(engine)
        print(f"\nMaskablePPO on one `{engine}` environment: {rate:,.0f} steps a second.")


if __name__ == "__main__":
    tyro.cli(main)
