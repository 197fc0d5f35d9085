"""Reading goals from files: our own format, MultiWOZ's original one, and the unified corpus."""

import json
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from multiwoz_gym.cambridge.corpus_goals import corpus_goal
from multiwoz_gym.domain.goals import Goal, checked_goal
from multiwoz_gym.domain.world import World
from multiwoz_gym.errors import InputError
from multiwoz_gym.worlds import WorldSource, load_world

MAX_GOAL_FILE_BYTES = 256 * 2**20
# Empty objects take twenty times their size once parsed. The full corpus has a third of this.
MAX_GOAL_FILE_OBJECTS = 20_000_000
SPLITS = ("train", "validation", "test")

_VALUE_START = re.compile(r"\S")


def load_goals(
    path: str | PathLike[str], split: str | Sequence[str] | None = None, world: WorldSource = None
) -> list[Goal]:
    """Read every goal of a file, whether or not it can be won, in the standard spelling.

    :param path: A JSON list or JSON Lines, of goals like `info["goal"]`, of goals in MultiWOZ's
        original format, or of dialogues in ConvLab's unified format; or the unified `data.zip`.
        A suffix such as `data.zip:test` chooses a split, and overrides `split`.
    :param split: The split of a corpus to read; by default all are read. A list gives an order of
        preference, and is ignored if the file has none of them.
    :param world: The world that the goals are for; by default Cambridge.
    :raises InputError: If the file is unreadable, over 256 MiB, or holds a faulty goal.
    """
    name, _, suffix = str(path).rpartition(":")
    file, split = (Path(name), suffix) if name and suffix in SPLITS else (Path(path), split)
    records = _chosen(_records(file.expanduser()), split, file)
    if not records:
        raise InputError(f"{file} holds no goals.")
    goals, opened = [], load_world(world)
    for number, record in enumerate(records, start=1):
        try:
            goals.append(_goal(record, opened))
        except InputError as error:
            raise InputError(f"{file}, goal {number}: {error}") from None
    return goals


def _records(file: Path) -> list[Any]:
    try:
        content = _content(file)
        values = list(_json_values(content.decode(json.detect_encoding(content))))
    except InputError:
        raise
    except (OSError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(f"Can't read goals from {file}: {error}") from None
    except RecursionError:
        raise InputError(f"{file} is nested too deeply: a goal has only three levels.") from None
    except (ValueError, RuntimeError) as error:
        raise InputError(f"{file} is not a JSON list of goals, or JSON Lines: {error}") from None
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


def _content(file: Path) -> bytes:
    source: Any = file
    if file.is_file() and zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            names = [name for name in archive.namelist() if Path(name).name == "dialogues.json"]
        if not names:
            raise InputError(f"{file} has no dialogues.json; give the unified corpus's data.zip.")
        source = zipfile.Path(file, names[0])
    with source.open("rb") as stream:
        content: bytes = stream.read(MAX_GOAL_FILE_BYTES + 1)
    objects = content.count(b"{") + content.count(b"[")
    if len(content) > MAX_GOAL_FILE_BYTES or objects > MAX_GOAL_FILE_OBJECTS:
        raise InputError(
            f"{file} is over the limit of {MAX_GOAL_FILE_BYTES >> 20} MiB and "
            f"{MAX_GOAL_FILE_OBJECTS:,} objects; split it."
        )
    return content


def _json_values(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(object_pairs_hook=_json_object), 0
    while start := _VALUE_START.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        yield value


def _json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    parsed = dict(pairs)
    if len(parsed) < len(pairs):
        raise ValueError(f"a key is repeated among {[key for key, _ in pairs[:20]]}")
    if "goal" in parsed:
        parsed.pop("turns", None)  # At once, so that a corpus is never in memory whole.
    return parsed


def _chosen(records: list[Any], split: str | Sequence[str] | None, file: Path) -> list[Any]:
    splits = [record.get("data_split") if isinstance(record, dict) else None for record in records]
    for wanted in [split] if isinstance(split, str) else split or ():
        if wanted in splits:
            return [record for record, own in zip(records, splits, strict=True) if own == wanted]
    if isinstance(split, str):
        present = ", ".join(name for name in SPLITS if name in splits) or "none"
        raise InputError(f"{file} has no split {split!r}; it has {present}.")
    return records


def _goal(record: Any, world: World) -> Goal:
    if isinstance(record, dict) and not record.keys() <= {*world.domains, "domain_ordering"}:
        record = record.get("goal", record)  # A dialogue of a corpus, or a saved transcript.
    is_of_corpus = isinstance(record, dict) and record.keys() & {"inform", "message", "topic"}
    return (
        corpus_goal(record) if is_of_corpus and world.is_cambridge else checked_goal(record, world)
    )
