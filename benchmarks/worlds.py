"""A table of any length, to time worlds with."""

import csv
import random
import tempfile
from functools import cache
from pathlib import Path

from multiwoz_gym import World, load_world


def write_table(path: Path, rows: int) -> None:
    """Write a table of inns with twelve columns, some of which have a value for each row."""
    draw = random.Random(rows)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        titles = "name town brand style size wifi parking price rating opens phone address"
        writer.writerow(titles.split())
        for row in range(rows):
            choices = [f"{word} {draw.randrange(count)}" for word, count in _choices(rows)]
            sizes = [f"{draw.lognormvariate(5, 1):.2f}", draw.randrange(10, 50) / 10]
            opens = f"{draw.randrange(24)}:{draw.randrange(60):02}"
            facilities = [draw.choice(["yes", "no"]) for _ in range(2)]
            contact = [f"0{draw.randrange(10**9, 10**10)}", f"{row} High Street"]
            writer.writerow([f"Inn {row}", *choices, *facilities, *sizes, opens, *contact])


def _choices(rows: int) -> list[tuple[str, int]]:
    return [("town", rows // 20), ("brand", 30), ("style", 7), ("size", 3)]


@cache
def sample_world(rows: int) -> World:
    """Return the world of that table."""
    with tempfile.TemporaryDirectory() as scratch:
        write_table(path := Path(scratch, "inns.csv"), rows)
        return load_world(path)
