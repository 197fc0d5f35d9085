"""A large batch on one thread and on two, beside an older checkout that plays the same actions."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from time import process_time, thread_time
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.stepping import WARM_UP_STEPS, Stepper, make_policy
from multiwoz_gym import MultiWOZVectorEnv
from multiwoz_gym.engines import batch
from multiwoz_gym.engines.compiled import engine
from multiwoz_gym.engines.threads import run_in_shares

SIZE = 16_384
_TIMED_STEPS = 15
_HERE = Path(__file__).parents[1]


def scaling_column(policy: str, baseline: Path | None, repeats: int) -> dict[str, str]:
    """Return the figures for one policy, by the names of the table's rows.

    :param policy: The agent whose actions are recorded here and replayed in each checkout.
    :param baseline: A built checkout of the commit to compare with, if any.
    :param repeats: Samples of each figure, of which the median is shown.
    """
    checkouts = {"This checkout": _HERE} | ({"Baseline": baseline} if baseline else {})
    with tempfile.TemporaryDirectory() as scratch:
        np.save(file := Path(scratch, "actions.npy"), recording := _record(policy))
        rates = _median_rates(checkouts, file, repeats)
    column = {}
    for name, (one, two) in rates.items():
        column[f"{name}, one thread"] = rounded(one)
        column[f"{name}, two threads"] = f"{rounded(two)} ({two / one:.2f}x)"
    if baseline:
        gain = rates["This checkout"][0] / rates["Baseline"][0]
        column["Times the baseline, on one thread"] = f"{gain:.2f}x"
    serial = np.median([serial_part(recording) for _ in range(repeats)])
    column["Serial part of a two-thread step's CPU time"] = f"{serial:.1%}"
    column["The same as a part of its duration"] = f"{serial / (serial + (1 - serial) / 2):.1%}"
    return column


def rounded(rate: float) -> str:
    """Return a rate with three significant digits.

    :param rate: Steps a second.
    """
    return f"{float(f'{rate:.3g}'):,.0f}"


def serial_part(recording: Any) -> float:
    """Return the part of a two-thread step's CPU time that lies outside the work that they share.

    :param recording: The actions of each step.
    """
    shared: list[float] = []

    def run_and_time(work: Callable[..., None], size: int, threads: int, arguments: Any) -> None:
        def timed(*share: Any) -> None:
            began = thread_time()
            work(*share)
            shared.append(thread_time() - began)

        run_in_shares(timed if threads > 1 else work, size, threads, arguments)

    envs = MultiWOZVectorEnv(recording.shape[1], autoreset_mode="same_step", threads=2)
    envs.reset(seed=1)
    parts = []
    with (
        patch.object(batch, "run_in_shares", run_and_time),
        patch.object(engine, "run_in_shares", run_and_time),
    ):
        for actions in recording:
            shared.clear()
            began = process_time()
            _kept = envs.step(actions), envs.action_masks()
            parts.append(1 - sum(shared) / (process_time() - began))
    return float(np.median(parts[WARM_UP_STEPS:]))


def _record(name: str) -> Any:
    policy, recording = make_policy(name), []

    def recorded(seen: Any, masks: Any) -> Any:
        recording.append(policy(seen, masks))
        return recording[-1]

    stepper = Stepper(MultiWOZVectorEnv(SIZE, autoreset_mode="same_step"), recorded)
    for _ in range(_TIMED_STEPS):
        stepper.advance(stepper.choose())
    return np.array(recording)


def _median_rates(checkouts: Mapping[str, Path], file: Path, repeats: int) -> dict[str, Any]:
    command = [sys.executable, _HERE / "benchmarks/replay.py", file, str(WARM_UP_STEPS), "1", "2"]
    samples: dict[str, list[list[float]]] = {name: [] for name in checkouts}
    checksums = set()
    for _ in range(repeats):  # The checkouts take turns, so that a slow spell falls on both.
        for name, folder in checkouts.items():
            variables = os.environ | {"PYTHONPATH": str(folder.resolve())}
            printed = subprocess.check_output(list(map(str, command)), env=variables).split()
            samples[name].append(list(map(float, printed[::2])))
            checksums.update(printed[1::2])
    if len(checksums) > 1:
        raise RuntimeError("The same actions gave different episodes, so the rates don't compare.")
    return {name: np.median(rates, axis=0) for name, rates in samples.items()}
