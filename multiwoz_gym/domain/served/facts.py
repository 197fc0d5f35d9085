"""What is true in the database, laid out for the judge's rules.

Here a value is a string in one normal spelling. The compiled engine holds the same tables with
numbers for the strings, so the rules only ever compare values and look them up.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, groupby
from typing import Any

from multiwoz_gym.domain import codes, database
from multiwoz_gym.domain.ontology import DOMAINS

NO_ROW = -1
NO_TIME = -1
_UNKNOWN_SPELLINGS = ("?", "not available", "unknown")
_ROUTE = ("departure", "destination", "day")
_MAX_REMEMBERED = 16_384


class Lookup(dict[str, Any]):
    """Gives a function the square brackets of the array that stands for it in compiled code."""

    def __init__(self, function: Callable[[str], Any]) -> None:
        self._function = function

    def __missing__(self, value: str) -> Any:
        if len(self) >= _MAX_REMEMBERED:  # Each taxi has a new phone number.
            self.clear()
        self[value] = entry = self._function(value)
        return entry


@dataclass(frozen=True)
class Facts:
    """The rows of all domains in one table, in the order of `DOMAINS`."""

    normal: Any
    """For a value, its normal spelling. Every way to say "unknown" has the same one."""
    minutes: Any
    """For a normal value, its time of day in minutes, or `NO_TIME`."""
    dontcare: Any
    """The normal value that any entity meets."""
    first_rows: list[int]
    """Where each domain's rows begin, and where the last ones end."""
    columns: list[int]
    """For each domain, a bit for each slot that its rows have a cell for."""
    cells: list[list[Any]]
    """For each row and slot, the normal value."""
    overnight: list[bool]
    """For each row, whether it is a train that arrives on the day after it leaves."""
    route_ends: list[int]
    """For each train, the row after the last one with the same stations and day."""
    first_called: Any
    """For a normal value, the first row with that name, id, department or time of leaving."""
    next_called: list[list[int]]
    """For each row, the next with the same name, id or department, and with the same time."""

    def __reduce__(self) -> tuple[Any, ...]:
        return facts, ()  # A copy of an environment refers to the facts, and doesn't carry them.


def rows_of(domain: str) -> list[database.Entity]:
    """Return a domain's rows, each with its booking reference as `ref`."""
    if domain == "taxi":
        return [codes.TAXI_ROW]
    return [{**row, "ref": row["Ref"]} for row in database.TABLES[domain]]


def normal_spelling(value: str) -> str:
    """Return a value in lower case and single spaces, with its hour padded if it is a time."""
    text = " ".join(value.lower().split())
    if text in _UNKNOWN_SPELLINGS:
        return "unknown"
    return text.zfill(5) if text[1:2] == ":" else text


def _minutes(value: str) -> int:
    clock = database.clock(value)
    return NO_TIME if clock is None else clock // 100 * 60 + clock % 100


@cache
def facts() -> Facts:
    """Return the facts, with strings for values."""
    tables = [rows_of(domain) for domain in DOMAINS]
    rows = [row for table in tables for row in table]
    normal = Lookup(normal_spelling)
    cells = [
        [normal[v if isinstance(v := row.get(slot), str) else "?"] for slot in codes.SLOT_NAMES]
        for row in rows
    ]
    route_ends: list[int] = []
    for _, route in groupby(rows, lambda row: [row.get(slot) for slot in _ROUTE]):
        size = len(list(route))
        route_ends += [len(route_ends) + size] * size
    first_called: dict[str, int] = {}
    next_called = [[NO_ROW, NO_ROW] for _ in rows]
    for number, row in reversed(list(enumerate(rows))):
        name = row.get("name") or row.get("trainID") or row.get("department")
        for kind, value in enumerate((name, row.get("leaveAt"))):
            if value:
                next_called[number][kind] = first_called.get(normal[value], NO_ROW)
                first_called[normal[value]] = number
    return Facts(
        normal=normal,
        minutes=Lookup(_minutes),
        dontcare="dontcare",
        first_rows=[0, *accumulate(map(len, tables))],
        columns=[_columns(domain, table) for domain, table in zip(DOMAINS, tables, strict=True)],
        cells=cells,
        overnight=[row.get("arriveBy", "") < row.get("leaveAt", "") for row in rows],
        route_ends=route_ends,
        first_called=Lookup(lambda value: first_called.get(value, NO_ROW)),
        next_called=next_called,
    )


def _columns(domain: str, rows: list[database.Entity]) -> int:
    slots = codes.UNIFIED_SLOTS[domain].keys() & set().union(*rows) - {"ref"}
    return sum(1 << codes.SLOT_NAMES.index(slot) for slot in slots)
