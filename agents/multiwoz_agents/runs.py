"""A run's folder: which files it holds, and writing each of them whole or not at all."""

import csv
import io
import itertools
import json
import platform
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from multiwoz_agents.formats import FORMAT_VERSION, read_run_record
from multiwoz_agents.outputs import check_writable
from multiwoz_agents.settings import TrainSettings, read_settings
from multiwoz_gym import InputError
from multiwoz_gym.files import write_atomically

_LIBRARIES = (
    "multiwoz-gym gymnasium numpy numba torch stable-baselines3 sb3-contrib imitation safetensors"
)


def write_json(path: Path, value: object) -> None:
    """Write indented JSON whole or not at all.

    :param path: The file to write.
    :param value: Plain JSON values.
    """
    write_atomically(path, f"{json.dumps(value, indent=2)}\n".encode())


def _library_versions() -> dict[str, str]:
    installed = {
        name: distribution.version
        for name in _LIBRARIES.split()
        for distribution in metadata.distributions(name=name)
    }
    return {"python": platform.python_version(), **installed}


class Run:
    """The folder that `train` writes.

    :param folder: The folder's path. It need not exist yet.
    """

    def __init__(self, folder: str | Path):
        self.folder = Path(folder).expanduser()
        self.record_file = self.folder / "run.json"
        self.settings_file = self.folder / "settings.json"
        self.start_checkpoint = self.folder / "start.safetensors"
        self.last_checkpoint = self.folder / "last.safetensors"
        self.sb3_zip = self.folder / "model.zip"
        self.curve_file = self.folder / "curve.csv"
        self.scores_file = self.folder / "scores.json"

    @classmethod
    def claim(cls, settings: TrainSettings) -> "Run":
        """Make the folder of a new run.

        :param settings: Their `out` is the folder. Without one, it is a new one under `runs/`.
        """
        return cls(claim_folder(settings.out, f"{settings.algo}-seed{settings.seed}"))

    def record_settings(self, settings: TrainSettings) -> None:
        """Store the settings so that they hold from any working folder, and for a new run.

        :param settings: The settings with which the run is trained.
        """
        write_json(self.settings_file, settings.with_absolute_paths().to_dict() | {"out": None})

    def record_origin(self, input_hashes: Mapping[str, str]) -> None:
        """Store the versions and the inputs with which the run began, unless they are stored.

        :param input_hashes: The SHA-256 of each input file, by the setting that names it.
        """
        if not self.record_file.exists():
            record = {"format_version": FORMAT_VERSION, "versions": _library_versions()}
            write_json(self.record_file, record | {"inputs": dict(input_hashes)})

    def record(self) -> dict[str, Any]:
        """Return `run.json`, which is empty if the run was stopped before writing it."""
        if not self.record_file.exists():
            return {}
        return read_run_record(self.record_file, "Remove it to go on.")

    def check_unused(self) -> None:
        """Refuse a folder that holds anything, or that can't be written."""
        if self.folder.is_file() or any(self.folder.glob("[!.]*")):
            raise InputError(
                f"{self.folder} is in use, and a run never overwrites anything. "
                "Choose another folder, or resume the run that is in it."
            )
        check_writable(self.folder)

    @property
    def started(self) -> bool:
        """Whether the folder holds a run at all."""
        return self.settings_file.exists()

    @property
    def finished(self) -> bool:
        """Whether the run has written its final scores."""
        return self.scores_file.exists()

    def settings(self) -> TrainSettings:
        """Return the settings with which the run began."""
        if not self.started:
            raise InputError(f"{self.folder} is not a run's folder: it has no settings.json.")
        self.record()
        return read_settings(self.settings_file)

    def newest_checkpoint(self) -> Path:
        """Return the path of the last checkpoint, or raise an error if there is none."""
        if not self.last_checkpoint.exists():
            raise InputError(
                f"{self.folder} holds no {self.last_checkpoint.name}. Give the folder of a run "
                "that has saved a checkpoint, or the path of a checkpoint or zip itself."
            )
        return self.last_checkpoint

    def kept_checkpoint(self, point: int) -> Path:
        """Return where `keep_checkpoints` puts the agent of a row of the curve.

        :param point: The row's number, counted from 0.
        """
        return self.start_checkpoint if point == 0 else self.folder / f"point-{point}.safetensors"

    def scores(self) -> dict[str, Any]:
        """Return the final scores of a finished run."""
        return json.loads(self.scores_file.read_bytes())

    def curve(self) -> list[dict[str, float]]:
        """Return the scores on the dev suite: a row for the start, and one for each checkpoint."""
        with self.curve_file.open(newline="") as file:
            return [
                {name: float(value or "nan") for name, value in row.items()}
                for row in csv.DictReader(file)
            ]

    def write_curve(self, rows: Sequence[Mapping[str, float]]) -> None:
        """Replace the curve.

        :param rows: All of its rows, as `curve` returns them.
        """
        text = io.StringIO()
        writer = csv.DictWriter(text, dict.fromkeys(name for row in rows for name in row))
        writer.writeheader()
        writer.writerows(rows)
        write_atomically(self.curve_file, text.getvalue().encode())


def claim_folder(out: Path | None, name: str) -> Path:
    """Make the folder of a new run, and return it.

    :param out: The folder that was asked for, if any.
    :param name: Otherwise it is a new folder of this name under `runs/`, with a number if need be.
    """
    if out is not None:
        out.expanduser().mkdir(parents=True, exist_ok=True)
        return out.expanduser()
    Path("runs").mkdir(exist_ok=True)
    folders = (Path("runs", f"{name}-{n}" if n > 1 else name) for n in itertools.count(1))
    while True:
        with suppress(FileExistsError):
            (folder := next(folders)).mkdir()
            return folder


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Hold a run's folder, or refuse if another process holds it.

    :param folder: The folder, which must exist.
    """
    import filelock

    lock = filelock.FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another process is training in {folder}. Let it finish.") from None
    try:
        yield
    finally:
        lock.release()
