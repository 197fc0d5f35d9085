"""The Cambridge database, indexed: a set of rows is an integer with a bit for each.

The rules are those of ConvLab's scan: a constraint that says "don't care", a column that a row
lacks or holds `?` in, and a time that cannot be read all let the row pass.
"""

from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from operator import itemgetter

from multiwoz_gym.cambridge.bundle import bundled_json
from multiwoz_gym.cambridge.ontology import DATABASE_DOMAINS, goal_name
from multiwoz_gym.domain.values import INDIFFERENT
from multiwoz_gym.domain.world import Entity, reference_of
from multiwoz_gym.errors import InputError
from multiwoz_gym.seeds import SALTS, side_stream

# The release's copy of the database predates these corrections to ConvLab's own.
_ADDED_COLUMNS = {
    "police": {"postcode": "cb11jg"},
    "hospital": {"postcode": "cb20qq", "address": "Hills Rd, Cambridge"},
}


def _read_table(domain: str) -> list[Entity]:
    rows = bundled_json(f"human_eval/db/{domain}_db.json")
    for number, row in enumerate(rows):
        row.update(_ADDED_COLUMNS.get(domain, {}), Ref=reference_of(number))
        if row.get("type") == "mutliple sports":
            row["type"] = "multiple sports"
    return rows


TABLES = {domain: _read_table(domain) for domain in DATABASE_DOMAINS}
TAXIS = bundled_json("human_eval/db/taxi_db.json")


def query(domain: str, constraints: Mapping[str, str], limit: int | None = None) -> list[Entity]:
    if domain not in TABLES:
        raise InputError(f"The database has no {domain!r}; it has {', '.join(TABLES)}.")
    return [dict(row) for row in find(domain, as_columns(domain, constraints.items()), limit)]


def search(domain: str, constraints: Mapping[str, str], limit: int | None = None) -> list[Entity]:
    """Return copies of the rows that meet some constraints, as `MultiWOZ-v1` lists them.

    Trains come nearest the wanted time first, and one that arrives after midnight is late.
    """
    given = {c: v for c, v in as_columns(domain, constraints.items()) if v not in INDIFFERENT}
    rows = find(domain, given.items())
    if domain == "train" and "arriveBy" in given:
        same_day = (row for row in rows if row["arriveBy"] >= row["leaveAt"])
        rows = sorted(same_day, key=itemgetter("arriveBy"), reverse=True)
    elif domain == "train" and "leaveAt" in given:
        rows.sort(key=itemgetter("leaveAt"))
    return [dict(row) for row in rows[:limit]]


def as_columns(domain: str, constraints: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Return the constraints that have a value, under the names of the database's columns."""
    return [(goal_name(domain, slot), value) for slot, value in constraints if value]


def find(
    domain: str, constraints: Iterable[tuple[str, str]], limit: int | None = None
) -> list[Entity]:
    """Return the entities that meet some constraints, in order. Do not change them."""
    table = TABLES[domain]
    rows = all_rows(domain)
    for column, value in constraints:
        rows &= rows_matching(domain, column, value)
    found: list[Entity] = []
    while rows and len(found) != limit:
        lowest = rows & -rows
        found.append(table[lowest.bit_length() - 1])
        rows ^= lowest
    return found


def all_rows(domain: str) -> int:
    return (1 << len(TABLES[domain])) - 1


@lru_cache(maxsize=16_384)
def rows_matching(domain: str, column: str, value: str) -> int:
    """Return the set of rows that one constraint lets pass. A train's time is a bound."""
    if domain == "police" or (domain == "hospital" and (column != "department" or not value)):
        return all_rows(domain)
    # The hospital's lookup knows no "don't care".
    if value in INDIFFERENT and domain != "hospital":
        return all_rows(domain)
    index = _index(domain, column)
    if domain == "train" and column in ("leaveAt", "arriveBy"):
        wanted = clock(value)
        if wanted is None:
            return all_rows(domain)
        sign = 1 if column == "leaveAt" else -1
        return sum(rows for time, rows in _timetable(column) if sign * (time - wanted) >= 0)
    if (column, value) == ("area", "center"):
        value = "centre"
    return index.get(value.strip().lower(), 0) | index.get("?", 0)


def clock(time: str) -> int | None:
    """Return `09:15` as 915, or None for anything that ConvLab cannot read as a time."""
    try:
        hours, minutes, *_ = time.split(":")
        return int(hours) * 100 + int(minutes)
    except ValueError:
        return None


@lru_cache(maxsize=256)
def _index(domain: str, column: str) -> dict[str, int]:
    index: dict[str, int] = {}
    for number, row in enumerate(TABLES[domain]):
        cell = row.get(column)
        key = cell.strip().lower() if isinstance(cell, str) else "?"
        index[key] = index.get(key, 0) | 1 << number
    return index


@cache
def _timetable(column: str) -> list[tuple[int, int]]:
    return [(clock(time) or 0, rows) for time, rows in _index("train", column).items()]


def column_values(domain: str, column: str) -> list[str]:
    """Return a column's distinct strings, in the order in which they first appear."""
    cells = (row.get(column) for row in TABLES.get(domain, ()))
    return list(dict.fromkeys(cell for cell in cells if isinstance(cell, str)))


def taxi_of(dialogue_seed: int) -> dict[str, str]:
    """Return the `type` and the `phone` of a dialogue's taxi, as acts name them."""
    return dict(zip(("type", "phone"), taxi(dialogue_seed).values(), strict=True))


def taxi(dialogue_seed: int) -> Entity:
    """Return the one taxi of a dialogue. ConvLab would draw another at every query."""
    stream = side_stream(dialogue_seed, SALTS.taxi)
    return {
        "taxi_types": stream.choice(TAXIS["taxi_types"]),
        "taxi_phone": str(stream.randint(10**10, 10**11 - 1)),
    }
