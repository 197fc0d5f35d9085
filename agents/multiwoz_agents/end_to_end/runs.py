"""The folder of a run that trains an end-to-end system."""

from pathlib import Path
from typing import Any

from multiwoz_agents.formats import FORMAT_VERSION, read_run_record
from multiwoz_agents.runs import write_json
from multiwoz_gym import InputError


class EndToEndRun:
    """The folder that `train-lm` writes.

    :param folder: The folder's path. It need not exist yet.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        self.record_file = self.folder / "end_to_end.json"
        self.model_folder = self.folder / "model"
        self.work_folder = self.folder / "unfinished"

    @property
    def started(self) -> bool:
        """Whether the folder holds such a run at all."""
        return self.record_file.is_file()

    @property
    def finished(self) -> bool:
        """Whether the run has written its model."""
        return self.model_folder.is_dir()

    def record(self) -> dict[str, Any]:
        """Return the run's `settings`, the hash of its `data`, and what it has measured so far."""
        if not self.started:
            raise InputError(f"{self.folder} is no such run: it has no {self.record_file.name}.")
        return read_run_record(self.record_file, "Restore it, or start a new run.")

    def note(self, **entries: Any) -> None:
        """Add entries to the record, or replace them.

        :param entries: Plain JSON values.
        """
        record = self.record() if self.started else {"format_version": FORMAT_VERSION}
        write_json(self.record_file, record | entries)

    def trained_model(self) -> Path:
        """Return the folder of the final model, or raise an error if there is none yet."""
        self.record()
        if not self.finished:
            raise InputError(f"The run in {self.folder} has not finished. Resume it first.")
        return self.model_folder
