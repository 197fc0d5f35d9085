"""Settings as people write them: in files, with any case or dashes, and sometimes misspelt."""

import difflib
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from multiwoz_gym import InputError

MAX_FILE_BYTES = 1 << 16
# A settings file needs three levels. Aliases are limited since each can double the content.
MAX_DEPTH = MAX_ALIASES = 10
_TOO_DEEP = f"It has over {MAX_DEPTH} levels of nesting or aliases, too many for settings."


def read_values(path: str | Path) -> dict[str, Any]:
    """Read a file of names and values. Nested names come back dotted, as `cloning.epochs`.

    :param path: A YAML file, or a JSON file if its name ends in `.json`.
    """
    import yaml

    path = Path(path).expanduser()
    with path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    try:
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"It is over {MAX_FILE_BYTES >> 10} KiB, too much for settings.")
        if path.suffix.lower() == ".json":
            values = json.loads(content, object_pairs_hook=_without_repeats)
        else:
            values = _parse_yaml(content)
        if not isinstance(values, dict):
            raise InputError("It must hold names and values, such as `learning_rate: 1e-4`.")
        _check_depth(values)
        return flattened(values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: {_TOO_DEEP}") from None
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"{path} is not valid YAML or JSON: {error}") from None


def _parse_yaml(content: bytes) -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
            _without_repeats((key.value, None) for key, _ in node.value)
            return super().construct_mapping(node, deep)

    depth = aliases = 0
    for event in yaml.parse(content, Loader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        if depth > MAX_DEPTH or aliases > MAX_ALIASES:
            raise InputError(_TOO_DEEP)
    return yaml.load(content, Loader)


def _check_depth(value: object, depth: int = 0) -> None:
    if depth > MAX_DEPTH:
        raise InputError(_TOO_DEEP)
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            _check_depth(inner, depth + 1)


def _without_repeats(pairs: Iterable[tuple[object, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for written, value in pairs:
        if (name := plain_name(written)) in values:
            raise InputError(f"The setting {name} is given twice. Remove one of the two.")
        values[name] = value
    return values


def flattened(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return settings under plain, dotted names, and refuse a name that is given twice."""
    pairs: list[tuple[str, Any]] = []
    for name, value in values.items():
        if isinstance(value, Mapping):
            pairs += [(f"{name}.{key}", inner) for key, inner in flattened(value).items()]
        else:
            pairs.append((name, value))
    return _without_repeats(pairs)


def plain_name(name: object) -> str:
    """Return a name in lower case with underscores."""
    return str(name).strip().lower().lstrip("-").replace("-", "_").replace(" ", "_")


def with_changes(values: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of the settings with changes made, and refuse an unknown name."""
    merged = dict(values)
    for written, value in flattened(changes).items():
        name, _, inner = written.partition(".")
        if name not in values or (inner and not isinstance(values[name], dict)):
            closest = difflib.get_close_matches(name, values, n=1)
            mend = f"Did you mean {closest[0]}?" if closest else "The manual lists them all."
            raise InputError(f"There is no setting {written!r}. {mend}")
        if inner:
            value = with_changes(merged[name], {inner: value})
        elif name in ("algo", "optimizer", "loss", "device"):
            value = plain_name(value).replace("_", "-")
        elif name == "domains" and isinstance(value, str):
            value = [value]
        elif name in ("steps", "dialogues") and isinstance(value, str):
            with suppress(ValueError):  # YAML leaves 1e6 as text, which is no integer to pydantic.
                value = float(value)
        merged[name] = value
    return merged
