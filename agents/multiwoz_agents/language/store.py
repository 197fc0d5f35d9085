"""Where trained NLUs live, and the record that each carries."""

import json
import os
import re
from pathlib import Path
from typing import Any

from multiwoz_gym import InputError
from multiwoz_gym.files import cache_folder, sha256

DEFAULT_MODEL = "default"
FORMAT = 1
RECORD_FILE = "nlu.json"
LABELS_FILE = "labels.json"
WEIGHTS_FILE = "weights.safetensors"


def folder_for(model: str | Path) -> Path:
    """A plain name means a folder in the user's cache, and anything else is a path."""
    if isinstance(model, str) and re.fullmatch(r"\w[\w.-]*", model.strip()):
        return cache_folder() / "nlu" / model.strip().lower()
    return Path(model).expanduser()


def is_model(folder: Path) -> bool:
    return (folder / RECORD_FILE).is_file()


def find(model: str | Path) -> Path:
    """The folder of a trained model: one of that name in the cache, or else at that path."""
    for folder in (folder_for(model), Path(model).expanduser()):
        if is_model(folder):
            return folder
    trained = sorted(filter(is_model, folder_for(DEFAULT_MODEL).parent.glob("[!.]*")))
    others = f", or choose from {', '.join(folder.name for folder in trained)}" if trained else ""
    raise InputError(
        f"There is no NLU {os.fspath(model)!r} (no {RECORD_FILE} in "
        f"{folder_for(model)}). Train it with `multiwoz-gym train-nlu`{others}."
    )


def read_record(model: str | Path) -> dict[str, Any]:
    """How a model was trained and how it scored, with the hash of its weights as they are now."""
    folder = find(model)
    try:
        record = json.loads((folder / RECORD_FILE).read_bytes())
        if record["format"] != FORMAT:
            raise ValueError(f"its format is {record['format']}, and this version reads {FORMAT}")
        return {**record, "name": folder.name, "weights_sha256": sha256(folder / WEIGHTS_FILE)}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise damaged(folder, error) from error


def write_record(folder: Path, record: dict[str, Any]) -> None:
    text = json.dumps({"format": FORMAT, **record}, indent=2)
    (folder / RECORD_FILE).write_text(text + "\n", encoding="utf-8")


def damaged(folder: Path, error: Exception) -> InputError:
    cause = f"{type(error).__name__}: {error}".splitlines()[0]
    return InputError(
        f"The NLU in {folder} can't be read ({cause}). "
        "Train it again with `multiwoz-gym train-nlu`."
    )
