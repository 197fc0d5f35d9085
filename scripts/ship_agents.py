"""Copy a run's policy into the package as `ppo-bc`, and clone its corpus alone as `bc`.

A run of the preset `misheard` becomes `ppo-bc-noisy`.
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import tyro

from multiwoz_agents.loading import SHIPPED, load_network
from multiwoz_agents.loading.checkpoints import Checkpoint, write_checkpoint
from multiwoz_agents.runs import Run
from multiwoz_agents.settings import TrainSettings, preset
from multiwoz_agents.training import train

COMMAND = "multiwoz-gym train --demos multiwoz21 --train-split validation --seed {seed}"
NOISY_COMMAND = "multiwoz-gym train --preset misheard --seed {seed}"


def write(name: str, folder: Path, command: str) -> None:
    write_checkpoint(SHIPPED[name], Checkpoint(load_network(folder), {"command": command}, {}))


def ship(folder: tyro.conf.Positional[Path]) -> None:
    run = Run(folder)
    settings = run.settings()
    if run.finished and replace(settings, seed=0, test_dialogues=0) == replace(
        preset("misheard"), test_dialogues=0
    ):
        return write("ppo-bc-noisy", folder, NOISY_COMMAND.format(seed=settings.seed))
    command = COMMAND.format(seed=settings.seed)
    expected = TrainSettings(
        demos=settings.demos, train_split="validation", seed=settings.seed, test_dialogues=0
    )
    if not run.finished or replace(settings, test_dialogues=0) != expected:
        raise SystemExit(f"{folder} is not a finished run of: {command}")
    with TemporaryDirectory() as out:
        write("bc", train(replace(expected, algo="bc", out=Path(out))), f"{command} --algo bc")
    write("ppo-bc", folder, command)


if __name__ == "__main__":
    tyro.cli(ship, description=__doc__)
