"""Settings as people write them: in files, with any case or dashes, and sometimes misspelt."""

import difflib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from multiwoz_gym import InputError


def read_values(path: str | Path) -> dict[str, Any]:
    """Read a YAML or JSON file of names and values."""
    import yaml

    path = Path(path).expanduser()
    parse = json.loads if path.suffix.lower() == ".json" else yaml.safe_load
    try:
        values = parse(path.read_bytes())
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"{path} is not valid YAML or JSON: {error}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold names and values, such as `learning_rate: 1e-4`.")
    return {plain_name(name): value for name, value in values.items()}


def plain_name(name: object) -> str:
    return str(name).strip().lower().lstrip("-").replace("-", "_").replace(" ", "_")


def with_changes(values: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(values)
    for written, value in changes.items():
        name, _, inner = plain_name(written).partition(".")
        is_group = isinstance(values.get(name), dict)
        if name not in values or (inner and not is_group):
            closest = difflib.get_close_matches(name, values, n=1)
            mend = f"Did you mean {closest[0]}?" if closest else "The manual lists them all."
            raise InputError(f"There is no setting {written!r}. {mend}")
        if is_group and (inner or isinstance(value, Mapping)):
            value = with_changes(merged[name], {inner: value} if inner else value)
        elif name in ("algo", "optimizer", "loss", "device"):
            value = plain_name(value).replace("_", "-")
        elif name in ("steps", "dialogues") and isinstance(value, str):
            with suppress(ValueError):  # YAML leaves 1e6 as text, which is no integer to pydantic.
                value = float(value)
        merged[name] = value
    return merged
