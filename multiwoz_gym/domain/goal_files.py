"""Reading goals from files: our own format, MultiWOZ's original one, and the unified corpus."""

import json
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from multiwoz_gym.domain.goals import CorpusGoal, Goal, checked_goal
from multiwoz_gym.domain.ontology import DOMAINS, goal_name
from multiwoz_gym.errors import InputError

MAX_GOAL_FILE_BYTES = 256 * 2**20
# Empty objects take twenty times their size once parsed. The full corpus has a third of this.
MAX_GOAL_FILE_OBJECTS = 20_000_000
SPLITS = ("train", "validation", "test")

# How the instructions that MultiWOZ gave its users bring up each domain.
_DOMAIN_PHRASES = {
    "attraction": "places to go|attraction",
    "hotel": "place to stay|hotel",
    "restaurant": "place to dine|restaurant",
}
_BOOKKEEPING = ("invalid", "pre_invalid")
_VALUE_START = re.compile(r"\S")


def load_goals(path: str | PathLike[str], split: str | Sequence[str] | None = None) -> list[Goal]:
    """Read every goal of a file, whether or not it can be won, in the standard spelling.

    :param path: A JSON list or JSON Lines, of goals like `info["goal"]`, of goals in MultiWOZ's
        original format, or of dialogues in ConvLab's unified format; or the unified `data.zip`.
        A suffix such as `data.zip:test` chooses a split, and overrides `split`.
    :param split: The split of a corpus to read; by default all are read. A list gives an order of
        preference, and is ignored if the file has none of them.
    :raises InputError: If the file is unreadable, over 256 MiB, or holds a faulty goal.
    """
    name, _, suffix = str(path).rpartition(":")
    file, split = (Path(name), suffix) if name and suffix in SPLITS else (Path(path), split)
    records = _chosen(_records(file.expanduser()), split, file)
    if not records:
        raise InputError(f"{file} holds no goals.")
    goals = []
    for number, record in enumerate(records, start=1):
        try:
            goals.append(_goal(record))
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


def _goal(record: Any) -> Goal:
    if isinstance(record, dict):
        record = record.get("goal", record)  # A dialogue of a corpus, or a saved transcript.
    if not isinstance(record, dict) or not record.keys() & {"inform", "message", "topic"}:
        return checked_goal(record)
    return corpus_goal(record)


def corpus_goal(record: Any) -> Goal:
    """Return a goal of the corpus in the form that the environment takes."""
    try:
        wishes = _from_unified(record) if "inform" in record else _from_original(record)
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"It is in neither format of the corpus ({error!r}).") from None
    instructions = str(record.get("description") or record.get("message"))
    ordering = sorted(wishes, key=lambda domain: _first_mention(domain, instructions))
    ordered = CorpusGoal({domain: wishes[domain] for domain in ordering})
    return CorpusGoal(checked_goal(ordered))


def _from_original(goal: dict[str, Any]) -> dict[str, Any]:
    domains = {key: dict(goal[key].items()) for key in goal if key not in ("message", "topic")}
    for wishes in domains.values():
        for part in wishes.keys() & {"book", "fail_book"}:
            wishes[part] = {s: value for s, value in wishes[part].items() if s not in _BOOKKEEPING}
    return {domain: wishes for domain, wishes in domains.items() if any(wishes.values())}


def _from_unified(goal: dict[str, Any]) -> dict[str, Any]:
    domains: dict[str, Any] = {}
    for domain in {**goal["inform"], **goal["request"]}:
        wishes = domains[domain] = {part: {} for part in ("info", "fail_info", "book", "fail_book")}
        for slot, values in goal["inform"].get(domain, {}).items():
            part = "book" if slot.startswith("book ") else "info"
            first_try, _, wanted = str(values).rpartition("|")
            wishes[part][goal_name(domain, slot)] = wanted
            if first_try:
                wishes[f"fail_{part}"][goal_name(domain, slot)] = first_try
        wishes["reqt"] = [goal_name(domain, slot) for slot in goal["request"].get(domain, ())]
    return {domain: wishes for domain, wishes in domains.items() if any(wishes.values())}


def _first_mention(domain: str, instructions: str) -> tuple[bool, int]:
    """Where a domain comes in the user's order, which only the instructions record."""
    phrases = _DOMAIN_PHRASES.get(domain, domain if domain in DOMAINS else "")
    mention = re.search(rf">(particular )?({phrases})</span>", instructions)
    return domain == "taxi", mention.start() if mention else len(instructions)
