"""Copy a run's policy into the package as `ppo-bc`, and clone its corpus alone as `bc`."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import tyro

from multiwoz_agents.loading import SHIPPED, load_network
from multiwoz_agents.loading.checkpoints import Checkpoint, write_checkpoint
from multiwoz_agents.runs import Run
from multiwoz_agents.settings import TrainSettings
from multiwoz_agents.training import train

COMMAND = "multiwoz-gym train --demos multiwoz21 --train-split validation --seed {seed}"


def ship(folder: tyro.conf.Positional[Path]) -> None:
    run = Run(folder)
    settings = run.settings()
    command = COMMAND.format(seed=settings.seed)
    expected = TrainSettings(
        demos=settings.demos, train_split="validation", seed=settings.seed, test_dialogues=0
    )
    if not run.finished or replace(settings, test_dialogues=0) != expected:
        raise SystemExit(f"{folder} is not a finished run of: {command}")
    with TemporaryDirectory() as out:
        cloned = train(replace(expected, algo="bc", out=Path(out)))
        for name, own, made_by in (
            ("bc", cloned, f"{command} --algo bc"),
            ("ppo-bc", folder, command),
        ):
            write_checkpoint(SHIPPED[name], Checkpoint(load_network(own), {"command": made_by}, {}))


if __name__ == "__main__":
    tyro.cli(ship, description=__doc__)
