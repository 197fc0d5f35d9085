"""Opening a world."""

import os
import re
from functools import lru_cache
from pathlib import Path

from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.world import World
from multiwoz_gym.errors import InputError
from multiwoz_gym.worlds.drafting import domain_name, draft_entry
from multiwoz_gym.worlds.generator import generate_world
from multiwoz_gym.worlds.tables import read_file, read_table
from multiwoz_gym.worlds.world_file import Entry, build_domain, read_entries

WorldSource = World | str | os.PathLike[str] | None

# The caches are keyed by the files' bytes, since an edit may keep a file's size and time.
_OPEN_WORLDS = 8


def load_world(source: WorldSource = None) -> World:
    """Return a world. While its files are unchanged, it is the same object each time.

    :param source: The path of a world file (`.toml`) or of a bare table, `generated:N` for an
        invented world, or a `World`. None and `cambridge` are the default world.
    :raises InputError: If a file is wrong. The message names the cause, the row and the column.
    """
    if isinstance(source, World):
        return source
    if source is None or source == "cambridge":
        return CAMBRIDGE
    if isinstance(source, str) and source.startswith("generated:"):
        if seed := re.fullmatch(r"generated:([0-9]{1,18})", source):
            return _generated(int(seed[1]))
    elif isinstance(source, str | os.PathLike) and os.path.isfile(os.path.expanduser(source)):
        path = Path(source).expanduser().absolute()
        path = path.parent.resolve() / path.name
        data = read_file(path)
        if path.suffix.lower() != ".toml":
            return _from_table(path, data)
        entries = read_entries(path, data).values()
        return _from_file(path, data, *(read_file(_table_path(path, e)) for e in entries))
    raise InputError(
        f"There is no world {source!r}. Give the path of a world file or a table, "
        "a seed like generated:7, or cambridge."
    )


_generated = lru_cache(_OPEN_WORLDS)(generate_world)


def _table_path(world_file: Path, entry: Entry) -> Path:
    return world_file.parent / str(entry["rows"])


@lru_cache(_OPEN_WORLDS)
def _from_table(path: Path, data: bytes) -> World:
    table = read_table(path, data)
    return World([build_domain(str(path), domain_name(path), draft_entry(table), table)], str(path))


@lru_cache(_OPEN_WORLDS)
def _from_file(path: Path, data: bytes, *tables: bytes) -> World:
    domains = []
    for (name, entry), rows in zip(read_entries(path, data).items(), tables, strict=True):
        options = {key: entry[key] for key in ("encoding", "text_mark") if key in entry}
        table = read_table(_table_path(path, entry), rows, **options)
        domains.append(build_domain(f"{path}, [{name}]", name, entry, table))
    return World(domains, str(path))
