"""`train` and `resume`: from settings to a finished run's folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console

from multiwoz_agents.extras import require
from multiwoz_agents.runs import Run
from multiwoz_agents.settings import TrainSettings
from multiwoz_gym import InputError


def train(settings: TrainSettings, progress: bool = False) -> Path:
    """Train an agent, and return the run's folder. `progress` reports on standard error."""
    require("train" if settings.clones else "sb3")
    if settings.out is not None:
        Run(settings.out).check_unused()
    from multiwoz_agents.training.trainer import Trainer

    # The inputs are read first, so that a bad one leaves no folder behind.
    trainer = Trainer(settings, Console(stderr=True, quiet=not progress))
    run = Run.claim(settings)
    with _sole_writer(run):
        run.begin(settings)
        trainer.complete(run)
    return run.folder


def resume(folder: str | Path, progress: bool = False) -> Path:
    """Finish a run from its last checkpoint, to the weights that it would have had unbroken."""
    require("sb3")
    from multiwoz_agents.loading import load_checkpoint
    from multiwoz_agents.training.trainer import Trainer

    run = Run(folder)
    settings = run.settings()
    with _sole_writer(run):
        if not run.finished:
            last = load_checkpoint(run.last_checkpoint) if run.last_checkpoint.exists() else None
            Trainer(settings, Console(stderr=True, quiet=not progress), last).complete(run)
    return run.folder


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
