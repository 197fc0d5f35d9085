"""Where trained NLUs live, and the record that each carries."""

import os
import re
from pathlib import Path
from typing import Any

from multiwoz_agents.outputs import check_writable
from multiwoz_agents.runs import RunFolder
from multiwoz_gym import InputError
from multiwoz_gym.files import cache_folder, sha256
from multiwoz_gym.text.small_network import FEATURES_FILE, SHIPPED_FOLDER, WEIGHTS_FILE

SHIPPED_MODEL = "shipped"
"""The name of the NLU that comes with the package."""
DEFAULT_MODEL = "default"
"""The name under which `train-nlu` stores a model, unless it is given another."""
RECORD_FILE = "nlu.json"


class NLUFolder(RunFolder):
    """The folder that `train-nlu` writes. The record comes last, and marks the model as whole."""

    _record_name, _version_key = RECORD_FILE, "format"
    _if_damaged = "The NLU can't be read, so train it again with `multiwoz-gym train-nlu`."
    _if_in_use = "Give another `out`. `overwrite` replaces a model, and nothing else."

    def __init__(self, folder: str | Path, overwrite: bool = False) -> None:
        super().__init__(folder)
        self._overwrite = overwrite
        self.is_shipped = self.folder.resolve() == SHIPPED_FOLDER.resolve()
        self.is_small = (self.folder / FEATURES_FILE).exists()

    def check_unused(self) -> None:
        """Refuse a folder that holds anything but a model that may be replaced."""
        if self.is_shipped:
            raise InputError(f"{self.folder} is the NLU of the package. Give another `out`.")
        if self._overwrite and self.started:
            check_writable(self.folder)
        else:
            super().check_unused()

    def damaged(self, error: Exception) -> InputError:
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        return InputError(f"{self.folder} is damaged ({cause}). {self._if_damaged}")


def folder_for(model: str | Path) -> Path:
    """Return where a model belongs: a plain name other than `shipped` is one in the cache."""
    if isinstance(model, str) and re.fullmatch(r"\w[\w.-]*", model.strip()):
        name = model.strip().lower()
        return SHIPPED_FOLDER if name == SHIPPED_MODEL else cache_folder() / "nlu" / name
    return Path(model).expanduser()


def find(model: str | Path) -> Path:
    """Return the folder of a trained model. A name is looked for in the cache first."""
    for folder in (folder_for(model), Path(model).expanduser()):
        if NLUFolder(folder).started:
            return folder
    trained = sorted(folder_for(DEFAULT_MODEL).parent.glob(f"[!.]*/{RECORD_FILE}"))
    others = ", ".join([SHIPPED_MODEL, *(record.parent.name for record in trained)])
    raise InputError(
        f"There is no NLU {os.fspath(model)!r} (no {RECORD_FILE} in "
        f"{folder_for(model)}). Train it with `multiwoz-gym train-nlu`, or choose from {others}."
    )


def read_record(model: str | Path) -> dict[str, Any]:
    """Return how a model was trained and how it scored, with the present hash of its weights."""
    stored = NLUFolder(find(model))
    name = SHIPPED_MODEL if stored.is_shipped else stored.folder.name
    try:
        return stored.record() | {
            "name": name,
            "weights_sha256": sha256(stored.folder / WEIGHTS_FILE),
        }
    except OSError as error:
        raise stored.damaged(error) from error
