"""Whole training runs: `train` and `resume` lead from settings to a finished run's folder."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from multiwoz_agents.demonstrations import is_corpus
from multiwoz_agents.extras import require
from multiwoz_agents.loading import load_checkpoint
from multiwoz_agents.outputs import ProgressConsole
from multiwoz_agents.runs import Run
from multiwoz_agents.settings import TrainSettings
from multiwoz_agents.training.checks import check_new_runs
from multiwoz_agents.training.inputs import check_unchanged, input_hashes
from multiwoz_gym import InputError


def train(
    settings: TrainSettings, progress: bool = False, *, changed_from: TrainSettings | None = None
) -> Path:
    """Train an agent, and return the run's folder.

    Torch's settings and the global random generators are left as the caller had them.

    :param settings: What to train, and where to put it.
    :param progress: Whether to report on standard error.
    :param changed_from: The settings that these were made from, such as a stored run's. A change
        from them that would have no effect is refused. Without them, only settings that
        contradict each other are refused.
    """
    require("sb3")
    Run.check_out(settings.out)
    check_new_runs([settings], changed_from)
    from multiwoz_agents.training.devices import isolated_torch
    from multiwoz_agents.training.trainer import Trainer

    with isolated_torch(settings.device, settings.threads):
        # The inputs are read first, so that a bad one leaves no folder behind.
        trainer = Trainer(settings, ProgressConsole(stderr=True, quiet=not progress))
        with Run.claim(settings).starting() as run:
            run.record_settings(trainer.settings)
            run.record_origin(input_hashes(settings))
            run.keep_world(trainer.world)
            trainer.complete(run)
    return run.folder


def resume(
    folder: str | Path,
    progress: bool = False,
    *,
    demos: str | Path | None = None,
    goals: str | Path | None = None,
    init: str | Path | None = None,
    user: str | Path | None = None,
    world: str | Path | None = None,
) -> Path:
    """Finish a run from its last checkpoint, to the weights that it would have had unbroken.

    :param folder: The run's folder, which is also returned.
    :param progress: Whether to report on standard error.
    :param demos: Where the run's corpus is now, if it has moved.
    :param goals: Where its file of goals is now, if it has moved.
    :param init: Where the network that it starts from is now, if it has moved.
    :param user: Where the file of its fitted user is now, if it has moved.
    :param world: Where its world is now, if it has moved. Without it, the run's own copy stands in.
    """
    require("sb3")
    from multiwoz_agents.training.devices import isolated_torch
    from multiwoz_agents.training.trainer import Trainer

    run = Run(folder)
    places = {"demos": demos, "goals": goals, "init": init, "user": user, "world": world}
    settings = _with_moved_files(run.settings(), places)
    source = Path(settings.world or "")
    if not world and source.is_absolute() and not source.exists() and (kept := run.kept_world()):
        settings = replace(settings, world=str(kept))
    with run.sole_writer():
        if run.finished:
            return run.folder
        last = load_checkpoint(run.last_checkpoint) if run.last_checkpoint.exists() else None
        began_with = run.record().get("inputs", {})
        if last:  # The checkpoint has taken the place of the first network.
            began_with.pop("init", None)
        check_unchanged(settings, began_with)
        with isolated_torch(settings.device, settings.threads):
            trainer = Trainer(settings, ProgressConsole(stderr=True, quiet=not progress), last)
            if any(places.values()):
                run.record_settings(settings)
            run.record_origin(input_hashes(settings))
            trainer.complete(run)
    return run.folder


def _with_moved_files(settings: TrainSettings, places: dict[str, Any]) -> TrainSettings:
    moved: dict[str, Any] = {name: str(place) for name, place in places.items() if place}
    for name in moved:
        stored = getattr(settings, name) or ""
        if not Path(stored).is_absolute() and not (name == "demos" and is_corpus(stored)):
            raise InputError(f"The run read no file as {name}, so there is none to point to.")
    return replace(settings, **moved)
