"""The world that a bare table suggests, going by its columns' titles and cells."""

import re
from pathlib import Path

from multiwoz_gym.domain.world import RESERVED_DOMAINS
from multiwoz_gym.worlds.cells import holds_amounts, known_cells
from multiwoz_gym.worlds.tables import Table
from multiwoz_gym.worlds.world_file import Entry


def domain_name(table: Path) -> str:
    """Return the name of a bare table's domain."""
    return table.stem + "_" * (table.stem in RESERVED_DOMAINS)


def draft_entry(table: Table) -> Entry:
    """Return what a world file would say of a table."""
    known = {title: known_cells(cells) for title, cells in table.columns.items()}
    name = max(known, key=lambda title: (title.lower() == "name", len(known[title])))
    entry: Entry = {"name": name, "search": [], "at_most": [], "details": []}
    for title, cells in known.items():
        if title != name:
            is_price = re.search("price", title.lower()) and holds_amounts(cells)
            is_searched = 1 < len(cells) <= len(table.row_numbers) / 5
            entry["at_most" if is_price else "search" if is_searched else "details"].append(title)
    return entry
