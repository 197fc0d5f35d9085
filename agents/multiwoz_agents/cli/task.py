"""`multiwoz-gym task`: run a learner of your own on an open task."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import tyro

from multiwoz_agents.experiments.tasks import run_task
from multiwoz_agents.experiments.workers import Workers
from multiwoz_gym import InputError


@dataclass(frozen=True, kw_only=True)
class RunTask(Workers):
    """Train and score a learner with several seeds. Run it again to finish what is left."""

    task: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="TASK")]
    """100-dialogues, from-scratch, misheard, misheard-4000 or new-worlds."""
    learner: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="MODULE:FUNCTION")]
    """A function that takes a trial, and returns an agent or sets trial.agent."""
    settings: Annotated[
        tuple[str, ...], tyro.conf.Positional, tyro.conf.arg(metavar="NAME=VALUE ...")
    ] = ()
    """Further keyword arguments for the learner. A value is JSON, or else text."""
    seeds: tuple[int, ...] = (0, 1, 2, 3, 4)
    """The training seeds."""
    suite: Literal["dev", "test"] = "test"
    """Choose settings on dev, and keep test for what you report."""
    out: Path | None = None
    """The folder for the results. Default: one under runs/, named for the task and the learner."""


def main(argv: list[str]) -> None:
    options = tyro.cli(RunTask, args=argv, prog="multiwoz-gym task")
    settings: dict[str, Any] = {}
    for text in options.settings:
        name, _, value = text.partition("=")
        if not (name.isidentifier() and value) or name in settings:
            raise InputError(f"Can't read {text!r}. Give each setting once, like rate=1e-3.")
        settings[name] = value
        with suppress(ValueError):
            settings[name] = json.loads(value)
    arguments: dict[str, Any] = vars(options) | {"settings": settings}
    print(run_task(**arguments))
