"""Whole training runs: `train` and `resume` lead from settings to a finished run's folder."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.console import Console

from multiwoz_agents.demonstrations import check_train_split, is_corpus
from multiwoz_agents.extras import require
from multiwoz_agents.runs import Run
from multiwoz_agents.settings import PRESETS, TrainSettings
from multiwoz_agents.settings.unused import ignored_changes
from multiwoz_agents.training.inputs import check_unchanged, input_hashes
from multiwoz_gym import InputError

MAX_ROLLOUT_TURNS = 1 << 21


def train(settings: TrainSettings, progress: bool = False) -> Path:
    """Train an agent, and return the run's folder.

    Torch's settings and the global random generators are left as the caller had them.

    :param settings: What to train, and where to put it.
    :param progress: Whether to report on standard error.
    """
    require("sb3")
    _check(settings)
    from multiwoz_agents.training.devices import training_state
    from multiwoz_agents.training.trainer import Trainer

    with training_state(settings.device, settings.threads):
        # The inputs are read first, so that a bad one leaves no folder behind.
        trainer = Trainer(settings, _Console(stderr=True, quiet=not progress))
        run = Run.claim(settings)
        with _sole_writer(run):
            run.check_unused()
            run.record_settings(trainer.settings)
            run.record_origin(input_hashes(settings))
            trainer.complete(run)
    return run.folder


def resume(
    folder: str | Path,
    progress: bool = False,
    *,
    demos: str | Path | None = None,
    goals: str | Path | None = None,
    init: str | Path | None = None,
) -> Path:
    """Finish a run from its last checkpoint, to the weights that it would have had unbroken.

    :param folder: The run's folder, which is also returned.
    :param progress: Whether to report on standard error.
    :param demos: Where the run's corpus is now, if it has moved.
    :param goals: Where its file of goals is now, if it has moved.
    :param init: Where the network that it starts from is now, if it has moved.
    """
    require("sb3")
    from multiwoz_agents.loading import load_checkpoint
    from multiwoz_agents.training.devices import training_state
    from multiwoz_agents.training.trainer import Trainer

    run = Run(folder)
    settings = _with_moved_files(run.settings(), {"demos": demos, "goals": goals, "init": init})
    with _sole_writer(run):
        if run.finished:
            return run.folder
        last = load_checkpoint(run.last_checkpoint) if run.last_checkpoint.exists() else None
        began_with = run.record().get("inputs", {})
        if last:  # The checkpoint has taken the place of the first network.
            began_with.pop("init", None)
        check_unchanged(settings, began_with)
        with training_state(settings.device, settings.threads):
            trainer = Trainer(settings, _Console(stderr=True, quiet=not progress), last)
            if demos or goals or init:
                run.record_settings(settings)
            run.record_origin(input_hashes(settings))
            trainer.complete(run)
    return run.folder


def _check(settings: TrainSettings) -> None:
    """Stored runs were allowed some of these, so only a new run is checked."""
    Run(settings.out or "runs/.new").check_unused()
    check_train_split(settings.train_split)
    if settings.algo in ("bc", "ppo-after-bc") and not (settings.clones or settings.init):
        raise InputError(
            f"The algo {settings.algo} begins by cloning, so cloning.epochs can't be 0."
        )
    turns = settings.num_envs * settings.round_turns
    if not settings.dialogues and not 2 <= turns <= MAX_ROLLOUT_TURNS:
        raise InputError(
            f"A rollout has num_envs * round_turns = {turns:,} turns, "
            f"and must have from 2 to {MAX_ROLLOUT_TURNS:,}."
        )
    # Settings don't say which preset they came from, so here a change can only be suspected.
    for name, reason in ignored_changes(settings, *PRESETS.values()).items():
        warnings.warn(f"The setting {name} has no effect: {reason}.", stacklevel=3)


def _with_moved_files(settings: TrainSettings, places: dict[str, Any]) -> TrainSettings:
    moved: dict[str, Any] = {name: str(place) for name, place in places.items() if place}
    for name in moved:
        stored = getattr(settings, name) or ""
        if not Path(stored).is_absolute() and not (name == "demos" and is_corpus(stored)):
            raise InputError(f"The run read no file as {name}, so there is none to point to.")
    return replace(settings, **moved)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Go on in silence when the reader has left, as `head` does. Rich would exit."""
        self.quiet = True


@contextmanager
def _sole_writer(run: Run) -> Iterator[None]:
    import filelock

    lock = filelock.FileLock(run.folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another process is training in {run.folder}. Let it finish.") from None
    try:
        yield
    finally:
        lock.release()
