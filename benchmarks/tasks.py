"""The commands around the environment, each at a small size and a large one, and their starts."""

import io
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path
from time import perf_counter, process_time
from unittest.mock import patch

from benchmarks.scaling import rounded
from benchmarks.worlds import write_table
from multiwoz_agents.cli import main

# A command, and the dialogues of its large run. The small one has a hundredth of them.
_TASKS = {
    "evaluate ppo-bc --engine compiled --suite dev": 50_000,
    "evaluate ppo-bc --env MultiWOZ-v1 --suite dev": 50_000,
    "evaluate ppo-bc --suite dev": 1000,
    "evaluate script --suite dev": 300,
    "export imitation OUT --agent ppo-bc": 5000,
    "export minari OUT-v0 --agent ppo-bc": 1000,
    "export chats OUT": 300,
}
_FIRST_MAKE = "import gymnasium, multiwoz_gym; gymnasium.make({}).reset()"
_CHAT = "-m", "multiwoz_agents.cli", "chat"
_STARTS = {
    "`gym.make` and `reset`": ("-c", _FIRST_MAKE.format("'MultiWOZ-v0'")),
    "The same on `compiled`": ("-c", _FIRST_MAKE.format("'MultiWOZ-v0', engine='compiled'")),
    "The same on the text environment": ("-c", _FIRST_MAKE.format("'MultiWOZText-v1'")),
    "`multiwoz-gym --help`": ("-m", "multiwoz_agents.cli", "--help"),
    "`multiwoz-gym chat`, to its first reply": _CHAT,
}


def task_columns(demos: Path | None, scale: float) -> dict[str, dict[str, str]]:
    """Return the cost of each command, without that of starting a process.

    :param demos: A corpus to fit the user to, if any.
    :param scale: Multiplies the sizes.
    """
    small, large = {}, {}
    for command, size in _TASKS.items():
        few, many = (max(round(scale * count), 1) for count in (size / 100, size))
        # The first call pays for imports and for loading the engine.
        _, brief, long = (_seconds(f"{command} --dialogues {n}".split()) for n in (1, few, many))
        row = f"`{command}`"
        small[row] = f"{brief:.2f} s for {few:,}"
        large[row] = f"{long:.1f} s for {many:,}, or {rounded(many / long)} a second"
    if demos is not None:
        fitting = ["fit-user", "user.json", "--train-split", "validation", "--corpus"]
        fitting.append(str(demos.resolve()))
        _, seconds = _seconds(fitting), _seconds(fitting)
        small["`fit-user`"], large["`fit-user`"] = "", f"{seconds:.1f} s"
    return {"Few dialogues": small, "Many dialogues": large}


def start_up_column() -> dict[str, str]:
    """Return how long a new process takes for each first use, with the engine in its cache."""
    with tempfile.TemporaryDirectory() as scratch:
        starts = dict(_STARTS)
        for rows in (10_000, 100_000):
            write_table(path := Path(scratch, f"inns{rows}.csv"), rows)
            for name, env_id in (("v1", "MultiWOZ-v1"), ("text", "MultiWOZText-v1")):
                make = _FIRST_MAKE.format(f"{env_id!r}, world={str(path)!r}")
                starts[f"`gym.make` and `reset`, {name}, on a table of {rows:,} rows"] = "-c", make
            starts[f"`chat`, on a table of {rows:,} rows"] = *_CHAT, "--world", str(path)
        return {
            name: f"{statistics.median(_process_seconds(arguments) for _ in range(3)):.2f}"
            for name, arguments in starts.items()
        }


def _seconds(arguments: list[str]) -> float:
    with (
        tempfile.TemporaryDirectory() as scratch,
        chdir(scratch),
        patch.dict(os.environ, MINARI_DATASETS_PATH=scratch),
        redirect_stdout(io.StringIO()),
    ):
        began = process_time()
        main(arguments)
        return process_time() - began


def _process_seconds(arguments: tuple[str, ...]) -> float:
    began, line = perf_counter(), b"I need a cheap hotel.\n"
    subprocess.run([sys.executable, *arguments], input=line, check=True, stdout=subprocess.DEVNULL)
    return perf_counter() - began
