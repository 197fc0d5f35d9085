"""Copy a run's first and last policy into the package, as the shipped `bc` and `ppo-bc`."""

from dataclasses import replace
from pathlib import Path

import tyro

from multiwoz_agents.loading import WEIGHTS_FOLDER, load_network
from multiwoz_agents.loading.checkpoints import Checkpoint, write_checkpoint
from multiwoz_agents.runs import Run
from multiwoz_agents.settings import TrainSettings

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
    for name, checkpoint, made_by in (
        ("bc", run.start_checkpoint, f"{command} --algo bc"),
        ("ppo-bc", run.last_checkpoint, command),
    ):
        shipped = Checkpoint(load_network(checkpoint), {"command": made_by}, training_state={})
        write_checkpoint(WEIGHTS_FOLDER / f"{name}.safetensors", shipped)


if __name__ == "__main__":
    tyro.cli(ship, description=__doc__)
