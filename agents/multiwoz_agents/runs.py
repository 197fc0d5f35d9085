"""Runs' folders: what those of `train`, `train-lm` and `train-nlu` share, and that of `train`."""

import csv
import io
import itertools
import json
import platform
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

from multiwoz_agents.outputs import check_writable
from multiwoz_agents.settings import TrainSettings, read_settings
from multiwoz_gym import InputError, World
from multiwoz_gym.files import write_atomically
from multiwoz_gym.worlds import save_world

FORMAT_VERSION = 1
"""The version of runs' folders and of checkpoints."""
CURVE_SCORES = {
    "served": ("served", ".1%"),
    "strict_success": ("strict success", ".1%"),
    "success": ("success", ".1%"),
    "complete": ("complete", ".1%"),
    "turns": ("turns", ".2f"),
    "acts_per_turn": ("acts a turn", ".2f"),
    "inform_f1": ("inform F1", ".3f"),
}
"""The scores at each point of a run's curve, with the label and the format that show them."""
_LIBRARIES = (
    "multiwoz-gym gymnasium numpy numba torch stable-baselines3 sb3-contrib imitation safetensors"
)


def library_versions(*others: str) -> dict[str, str]:
    """Return the version of each installed library that bears on training, and of some others."""
    names = *_LIBRARIES.split(), *others
    return {name: own.version for name in names for own in metadata.distributions(name=name)}


def check_format_version(found: object, subject: str) -> None:
    """Refuse what a later release wrote. The error calls it `subject`."""
    if found != FORMAT_VERSION:
        raise InputError(
            f"{subject} has format version {found}, and this release reads version "
            f"{FORMAT_VERSION}; upgrade multiwoz-gym"
        )


def write_json(path: Path, value: object) -> None:
    """Write indented JSON whole or not at all."""
    write_atomically(path, f"{json.dumps(value, indent=2)}\n".encode())


class _NamedSettings(Protocol):
    @property
    def out(self) -> Path | None: ...
    @property
    def run_name(self) -> str: ...


class RunFolder:
    """A folder that one process at a time trains into, with a JSON record that states its format.

    :param folder: The folder's path. It need not exist yet.
    """

    _record_name: ClassVar[str]
    _version_key = "format_version"
    _if_damaged = "Restore it, or start a new run."
    _if_in_use = "Choose another folder, or resume the run that is in it."

    def __init__(self, folder: str | Path):
        self.folder = Path(folder).expanduser()
        self.record_file = self.folder / self._record_name

    @classmethod
    def check_out(cls, out: Path | None) -> None:
        """Refuse a place that `claim` could not use, without making anything.

        :param out: The folder that was asked for, if any.
        """
        cls(out or "runs/.new").check_unused()

    @classmethod
    def claim(cls, settings: _NamedSettings) -> Self:
        """Make the folder of a new run.

        :param settings: Their `out` is the folder. Without one, it is a new one under `runs/`.
        """
        if settings.out is not None:
            (run := cls(settings.out)).folder.mkdir(parents=True, exist_ok=True)
            return run
        Path("runs").mkdir(exist_ok=True)
        suffixes = (f"-{number}" if number > 1 else "" for number in itertools.count(1))
        while True:
            with suppress(FileExistsError):
                (run := cls(Path("runs", settings.run_name + next(suffixes)))).folder.mkdir()
                return run

    def check_unused(self) -> None:
        """Refuse a folder that holds anything, or that can't be written."""
        if self.folder.is_file() or any(self.folder.glob("[!.]*")):
            raise InputError(f"{self.folder} is in use. {self._if_in_use}")
        check_writable(self.folder)

    @contextmanager
    def sole_writer(self) -> Iterator[None]:
        """Hold the folder, or refuse if another process holds it."""
        import filelock

        try:
            held = filelock.FileLock(self.folder / ".lock").acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(
                f"Another process is training in {self.folder}. Let it finish."
            ) from None
        with held:
            yield

    @contextmanager
    def starting(self) -> Iterator[Self]:
        """Hold the folder for a new run, unless another has begun there since it was checked."""
        with self.sole_writer():
            self.check_unused()
            yield self

    @property
    def started(self) -> bool:
        """Whether the folder holds a run of this kind at all."""
        return self.record_file.is_file()

    def record(self) -> dict[str, Any]:
        """Return the record, which is empty if the run has not written it."""
        if not self.record_file.exists():
            return {}
        try:
            record: dict[str, Any] = json.loads(self.record_file.read_bytes())
            version = record[self._version_key]
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{self.record_file} is damaged. {self._if_damaged}") from None
        check_format_version(version, str(self.folder))
        return record

    def note(self, **entries: Any) -> None:
        """Add entries to the record, or replace them.

        :param entries: Plain JSON values.
        """
        write_json(self.record_file, {self._version_key: FORMAT_VERSION} | self.record() | entries)


class Run(RunFolder):
    """The folder that `train` writes.

    :param folder: The folder's path. It need not exist yet.
    """

    _record_name = "run.json"
    _if_damaged = "Remove it to go on."

    def __init__(self, folder: str | Path):
        super().__init__(folder)
        self.settings_file = self.folder / "settings.json"
        self.start_checkpoint = self.folder / "start.safetensors"
        self.last_checkpoint = self.folder / "last.safetensors"
        self.sb3_zip = self.folder / "model.zip"
        self.curve_file = self.folder / "curve.csv"
        self.scores_file = self.folder / "scores.json"

    def record_settings(self, settings: TrainSettings) -> None:
        """Store the settings so that they hold from any working folder, and for a new run.

        :param settings: The settings with which the run is trained.
        """
        write_json(self.settings_file, settings.with_absolute_paths().to_dict() | {"out": None})

    def keep_world(self, world: World) -> None:
        """Store a copy of the world, so that the run outlives a table that is moved or deleted.

        :param world: The world that the run trains in.
        """
        if not world.is_cambridge:
            saved = save_world(world, self.folder / "world")
            saved.rename(saved.with_stem(re.sub(r"\W+", "-", Path(world.name).stem)))

    def kept_world(self) -> Path | None:
        """Return the world file of the run's own copy of its world, if it has one."""
        return min(self.folder.glob("world/*.toml"), default=None)

    def world_entries(self) -> dict[str, str]:
        """Return the `world` and `world_hash` that the run trained in, or nothing for Cambridge."""
        if world_hash := self.record().get("inputs", {}).get("world"):
            return {"world": Path(self.settings().world or "").name, "world_hash": world_hash}
        return {}

    def record_origin(self, input_hashes: Mapping[str, str]) -> None:
        """Store the versions and the inputs with which the run began, unless they are stored.

        :param input_hashes: The SHA-256 of each input file, by the setting that names it, and
            the world's hash.
        """
        if not self.record_file.exists():
            versions = {"python": platform.python_version()} | library_versions()
            self.note(versions=versions, inputs=dict(input_hashes))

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
