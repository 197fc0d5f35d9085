"""The folder of a run that trains an end-to-end system."""

from pathlib import Path

from multiwoz_agents.end_to_end.settings import EndToEndSettings
from multiwoz_agents.runs import RunFolder
from multiwoz_gym import InputError


class EndToEndRun(RunFolder):
    """The folder that `train-lm` writes. Its record has the `settings` and the `data`'s hash."""

    _record_name = "end_to_end.json"

    def __init__(self, folder: str | Path) -> None:
        super().__init__(folder)
        self.model_folder = self.folder / "model"
        self.work_folder = self.folder / "unfinished"

    @property
    def finished(self) -> bool:
        return self.model_folder.is_dir()

    def settings(self) -> EndToEndSettings:
        if not self.started:
            raise InputError(f"{self.folder} is no such run: it has no {self.record_file.name}.")
        return EndToEndSettings().updated(self.record()["settings"])

    def trained_model(self) -> Path:
        """Return the folder of the final model, or raise an error if there is none yet."""
        self.settings()
        if not self.finished:
            raise InputError(f"The run in {self.folder} has not finished. Resume it first.")
        return self.model_folder
