"""A run's folder: which files it holds, and writing each of them whole or not at all."""

import csv
import io
import itertools
import json
import platform
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from multiwoz_agents.formats import FORMAT_VERSION, check_format_version
from multiwoz_agents.settings import TrainSettings, read_settings
from multiwoz_gym import InputError
from multiwoz_gym.files import write_atomically

_LIBRARIES = (
    "multiwoz-gym gymnasium numpy numba torch stable-baselines3 sb3-contrib imitation safetensors"
)


def write_json(path: Path, value: object) -> None:
    write_atomically(path, f"{json.dumps(value, indent=2)}\n".encode())


def _library_versions() -> dict[str, str]:
    installed = {
        name: distribution.version
        for name in _LIBRARIES.split()
        for distribution in metadata.distributions(name=name)
    }
    return {"python": platform.python_version(), **installed}


class Run:
    """The folder that `train` writes."""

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
        """Make the folder `settings.out`, or a new one under runs/."""
        run = cls(settings.out or _new_folder(Path("runs"), f"{settings.algo}-seed{settings.seed}"))
        run.folder.mkdir(parents=True, exist_ok=True)
        return run

    def begin(self, settings: TrainSettings) -> None:
        """Record the settings so that they hold from any working folder, and for a new run."""
        self.check_unused()
        write_json(self.settings_file, settings.with_absolute_paths().to_dict() | {"out": None})

    def record_versions(self) -> None:
        if not self.record_file.exists():
            record = {"format_version": FORMAT_VERSION, "versions": _library_versions()}
            write_json(self.record_file, record)

    def check_unused(self) -> None:
        if self.folder.is_file() or any(self.folder.glob("[!.]*")):
            raise InputError(
                f"{self.folder} is in use, and a run never overwrites anything. "
                "Choose another folder, or resume the run that is in it."
            )

    @property
    def started(self) -> bool:
        return self.settings_file.exists()

    @property
    def finished(self) -> bool:
        return self.scores_file.exists()

    def settings(self) -> TrainSettings:
        if not self.started:
            raise InputError(f"{self.folder} is not a run's folder: it has no settings.json.")
        if self.record_file.exists():
            version = json.loads(self.record_file.read_bytes())["format_version"]
            check_format_version(version, str(self.folder))
        return read_settings(self.settings_file)

    def newest_checkpoint(self) -> Path:
        if not self.last_checkpoint.exists():
            raise InputError(
                f"{self.folder} holds no {self.last_checkpoint.name}. Give the folder of a run "
                "that has saved a checkpoint, or the path of a checkpoint or zip itself."
            )
        return self.last_checkpoint

    def kept_checkpoint(self, point: int) -> Path:
        """Return where `keep_checkpoints` puts the agent of a row of the curve."""
        return self.start_checkpoint if point == 0 else self.folder / f"point-{point}.safetensors"

    def scores(self) -> dict[str, Any]:
        return json.loads(self.scores_file.read_bytes())

    def curve(self) -> list[dict[str, float]]:
        """Return the scores on the dev suite: a row for the start, and one for each checkpoint."""
        with self.curve_file.open(newline="") as file:
            return [
                {name: float(value or "nan") for name, value in row.items()}
                for row in csv.DictReader(file)
            ]

    def write_curve(self, rows: Sequence[Mapping[str, float]]) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, rows[0])
        writer.writeheader()
        writer.writerows(rows)
        write_atomically(self.curve_file, text.getvalue().encode())


def _new_folder(parent: Path, name: str) -> Path:
    parent.mkdir(exist_ok=True)
    folders = (parent / (f"{name}-{n}" if n > 1 else name) for n in itertools.count(1))
    while True:
        with suppress(FileExistsError):
            (folder := next(folders)).mkdir()
            return folder
