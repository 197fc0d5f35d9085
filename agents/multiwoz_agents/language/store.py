"""Where trained NLUs live, and the record that each carries."""

import json
import os
import re
from pathlib import Path
from typing import Any

from multiwoz_gym import InputError
from multiwoz_gym.files import cache_folder, sha256
from multiwoz_gym.text.small_network import FEATURES_FILE, SHIPPED_FOLDER, WEIGHTS_FILE

SHIPPED_MODEL = "shipped"
"""The name of the NLU that comes with the package."""
DEFAULT_MODEL = "default"
"""The name under which `train-nlu` stores a model, unless it is given another."""
FORMAT = 1
RECORD_FILE = "nlu.json"


def folder_for(model: str | Path) -> Path:
    """Return where a model belongs, whether or not it is there.

    :param model: `shipped`, another plain name for a folder in the user's cache, or a path.
    """
    if isinstance(model, str) and re.fullmatch(r"\w[\w.-]*", model.strip()):
        name = model.strip().lower()
        return SHIPPED_FOLDER if name == SHIPPED_MODEL else cache_folder() / "nlu" / name
    return Path(model).expanduser()


def is_model(folder: Path) -> bool:
    """Return whether a folder holds a whole model.

    :param folder: Any path.
    """
    return (folder / RECORD_FILE).is_file()


def is_small(folder: Path) -> bool:
    """Return whether a model has the small network, which needs no extra.

    :param folder: The model's folder.
    """
    return (folder / FEATURES_FILE).exists()


def find(model: str | Path) -> Path:
    """Return the folder of a trained model.

    :param model: A name, which is looked for in the cache first, or a path.
    """
    for folder in (folder_for(model), Path(model).expanduser()):
        if is_model(folder):
            return folder
    trained = sorted(filter(is_model, folder_for(DEFAULT_MODEL).parent.glob("[!.]*")))
    others = ", ".join([SHIPPED_MODEL, *(folder.name for folder in trained)])
    raise InputError(
        f"There is no NLU {os.fspath(model)!r} (no {RECORD_FILE} in "
        f"{folder_for(model)}). Train it with `multiwoz-gym train-nlu`, or choose from {others}."
    )


def read_record(model: str | Path) -> dict[str, Any]:
    """Return how a model was trained and how it scored, with the present hash of its weights.

    :param model: The model's name or folder.
    """
    folder = find(model)
    try:
        record = json.loads((folder / RECORD_FILE).read_bytes())
        if record["format"] != FORMAT:
            raise ValueError(f"its format is {record['format']}, and this version reads {FORMAT}")
        name = SHIPPED_MODEL if folder.resolve() == SHIPPED_FOLDER.resolve() else folder.name
        return {**record, "name": name, "weights_sha256": sha256(folder / WEIGHTS_FILE)}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise damaged(folder, error) from error


def write_record(folder: Path, record: dict[str, Any]) -> None:
    """Write the record that marks a folder as a model.

    :param folder: The model's folder.
    :param record: How it was trained and how it scored.
    """
    text = json.dumps({"format": FORMAT, **record}, indent=2)
    (folder / RECORD_FILE).write_text(text + "\n", encoding="utf-8")


def damaged(folder: Path, error: Exception) -> InputError:
    """Return the error for a model that can't be read.

    :param folder: The model's folder.
    :param error: What went wrong.
    """
    cause = f"{type(error).__name__}: {error}".splitlines()[0]
    return InputError(
        f"The NLU in {folder} can't be read ({cause}). "
        "Train it again with `multiwoz-gym train-nlu`."
    )
