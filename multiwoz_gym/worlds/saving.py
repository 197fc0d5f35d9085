"""Writing a world out as a world file and its tables."""

import csv
import os
import re
from pathlib import Path

from multiwoz_gym.domain.schema import Domain
from multiwoz_gym.domain.world import World
from multiwoz_gym.errors import InputError
from multiwoz_gym.worlds.loading import load_world
from multiwoz_gym.worlds.world_file import FIELD_OF_KEY, ROLE_OF_KEY, Entry, as_toml, toml_key

_TEXT_MARK = "'"


def save_world(world: World, folder: str | os.PathLike[str]) -> Path:
    """Write `world.toml` and a table for each domain, and return the path of the former.

    It loads as the same world. A text that doesn't begin with a letter is written after an
    apostrophe, so that a spreadsheet takes it for neither a formula nor a number.

    :param world: Any world but Cambridge, which needs no files.
    :param folder: A new or empty folder.
    """
    path = Path(folder) / "world.toml"
    if world.is_cambridge:
        raise InputError("Cambridge is built in, and no world file can describe it.")
    if path.parent.is_file() or any(path.parent.glob("*")):
        raise InputError(f"{folder} is in use. Choose a new or empty folder.")
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = []
    for number, domain in enumerate(world.domains.values(), start=1):
        rows = f"{number}-{re.sub(r'[^A-Za-z0-9]+', '-', domain.name)[:40]}.csv"
        _write_table(domain, path.parent / rows)
        entry = {"rows": rows, "text_mark": _TEXT_MARK, **_entry(domain)}
        lines += [f"[{toml_key(domain.name)}]"]
        lines += [*(f"{key} = {as_toml(value)}" for key, value in entry.items() if value), ""]
    path.write_text("\n".join(lines), encoding="utf-8")
    if load_world(path) != world:
        raise InputError(f"{path} loads as another world: a world file can't say all of {world}.")
    return path


def _marked(text: str, title: str = "") -> str:
    """The mark also keeps a text from reading as a repeated title, a total or Excel's `sep=`."""
    is_special = text == title or re.match(r"(?i)[\W\d_]|sep=|sum:?$|.*totals?:?$", text)
    return _TEXT_MARK + text if text and is_special else text


def _write_table(domain: Domain, path: Path) -> None:
    columns = []
    for key, cells in domain.cells.items():
        texts = set(cells) if domain.columns[key].kind == "text" else set()
        marked = {text: _marked(text, key) for text in texts}
        columns.append([_marked(key), *map(marked.get, cells, cells)])
    # Without the byte order mark, Excel misreads accents.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(zip(*columns, strict=True))


def _entry(domain: Domain) -> Entry:
    return {
        "noun": domain.noun,
        "name": domain.slots[0].key,
        **{key: [slot.key for slot in domain.having(role)] for key, role in ROLE_OF_KEY.items()},
        "required": domain.required,
        "text": [slot.key for slot in domain.having("search", "detail") if slot.kind == "text"],
        "nearest": domain.nearest,
        "journey": domain.journey,
        "booking": {
            k: s.options if s.kind == "text" else s.kind for k, s in domain.booking.items()
        },
        "books": domain.books,
        "domain_words": domain.domain_words,
        **{
            key: {slot.name: getattr(slot, field) for slot in domain.slots if getattr(slot, field)}
            for key, field in FIELD_OF_KEY.items()
        },
    }
