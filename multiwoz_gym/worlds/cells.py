"""What a column's cells hold: numbers, times, yes or no, or text."""

import re
import warnings
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from multiwoz_gym.domain.schema import Kind
from multiwoz_gym.domain.values import UNKNOWN_SPELLINGS, read_time, tidied
from multiwoz_gym.worlds.tables import TableFile

_UNKNOWN = {"", *UNKNOWN_SPELLINGS}
# Among texts these are values, since NA is also Namibia.
_GAPS = {"-", "--", "\u2013", "\u2014", "n/a", "#n/a", "na", "nan", "null"}
# What price lists write in the place of a number.
_WORDED_AMOUNTS = dict.fromkeys(
    ("free", "free entry", "free of charge", "no charge", "gratis"), "0"
)
_WORDED_AMOUNTS |= dict.fromkeys(("poa", "tba", "tbc", "tbd", "varies", "call", "ask"), "")
_WORDED_AMOUNTS |= dict.fromkeys(("on request", "price on request", "sold out", "donation"), "")
# pandas writes 0 and 1 with a point where a column has gaps.
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "1.0"), "yes")
_ANSWERS |= dict.fromkeys(("no", "n", "false", "0", "0.0"), "no")
# A leading zero marks a code, and so do more digits than a float holds.
_BARE_NUMBER = re.compile(r"-?(?:(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?|\.[0-9]+)")
_DECIMAL_COMMA = re.compile(r"-?(?:0|[1-9][0-9]*)(?:,[0-9]+)?")
CURRENCY = re.compile(r"[$£¥\u20a0-\u20bf]")
_AMOUNT = re.compile(
    rf"(?P<sign>[-+\u2212]?)(?P<before>[A-Z]{{0,2}}{CURRENCY.pattern}|[A-Z]{{3}}(?=\s)|)\s*"
    r"(?P<digits>-?[.,]?[0-9](?:[0-9.,'\u2019\s]{0,40}[0-9])?(?:[eE][-+]?[0-9]{1,2})?)\s*"
    r"(?P<after>[^\d\s.,:+-]{0,10})"
)
_GROUPED = {
    point: re.compile(
        rf"-?(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}'\u2019\s][0-9]{{2,3}})*[{group}'\u2019\s][0-9]{{3}})"
        rf"(?:[{point}][0-9]+)?(?:[eE][-+]?[0-9]+)?"
    )
    for point, group in (".,", ",.")
}
_AS_DETAIL = "list the column under details in a world file"


class Typed(NamedTuple):
    """What a column holds."""

    kind: Kind
    respelled: dict[str, str]
    """For the cells that the world may spell otherwise than the file, its spelling."""
    unit: str = ""


def known_cells(cells: Iterable[str]) -> list[str]:
    """Return a column's distinct cells, but for those that say that the value is unknown."""
    return [cell for cell in dict.fromkeys(cells) if cell.lower() not in _UNKNOWN]


def _values_and_gaps(cells: Iterable[str]) -> tuple[list[str], dict[str, str]]:
    known = known_cells(cells)
    gaps = {cell: "" for cell in known if len(cell) < 5 and cell.lower() in _GAPS}
    return [cell for cell in known if cell not in gaps] if gaps else known, gaps


def _amounts_and_others(cells: Iterable[str]) -> tuple[list[str], dict[str, str]]:
    """The cells that must be amounts, and the readings of gaps and of words such as `Free`."""
    values, gaps = _values_and_gaps(cells)
    worded = {c: _WORDED_AMOUNTS[c.lower()] for c in values if c.lower() in _WORDED_AMOUNTS}
    return [cell for cell in values if cell not in worded], gaps | worded


def _are_bare_numbers(values: list[str]) -> bool:
    return bool(values) and all(map(_BARE_NUMBER.fullmatch, values))


def _read_all(cells: list[str], read: Callable[[str], str | None]) -> dict[str, str]:
    """The readings of the cells, up to the first that has none."""
    readings = {}
    for cell in cells:
        if (value := read(cell)) is None:
            break
        readings[cell] = value
    return readings


def _time(cell: str) -> str | None:
    time = read_time(re.sub(r"(?<=:\d\d):00(?= ?[ap])", "", tidied(cell)))
    return cell if time == cell.zfill(5) else time


def _yes_or_no(cell: str) -> str | None:
    return _ANSWERS.get(cell.lower())


def typed(table: TableFile, column: str) -> Typed:
    """Return what a column holds that is no bound. Where that is in doubt, it is text."""
    values, gaps = _values_and_gaps(table.columns[column])
    if not values:
        return Typed("text", {})
    # A column of nothing but 1 or N may as well be a count or the north.
    is_doubtful = len(values) == 1 and values[0].lower() not in ("yes", "no", "true", "false")
    if len(answers := _read_all(values, _yes_or_no)) == len(values) and not is_doubtful:
        return Typed("yes-no", answers | gaps)
    if _are_bare_numbers(values):
        return Typed("number", gaps)
    if len(times := _read_all(values, _time)) == len(values):
        return Typed("time", times | gaps)
    if table.delimiter != "," and all(map(_DECIMAL_COMMA.fullmatch, values)):
        readings = _amounts(values)
        if len(readings[","]) == len(values) > len(readings["."]):
            return Typed("number", readings[","] | gaps)
    return Typed("text", {})


def _amount(cell: str, point: str) -> str | None:
    """`$1,299.50` as `1299.50`."""
    match = _AMOUNT.fullmatch(cell)
    if not match or not _GROUPED[point].fullmatch(match["digits"]):
        return None
    digits = re.sub(rf"[^-+0-9eE{point}]", "", match["digits"]).replace(",", ".")
    number = "-" * (match["sign"] in ("-", "\u2212")) + digits
    return None if "--" in number else f"{Decimal(number):f}"


def _amounts(values: list[str]) -> dict[str, dict[str, str]]:
    """For each decimal mark, the cells' numbers, up to the first cell that has none."""
    return {point: _read_all(values, partial(_amount, point=point)) for point in ".,"}


def _unit(cell: str) -> str:
    match = _AMOUNT.fullmatch(cell)
    return match["before"] + match["after"] if match else ""


def _units(values: list[str]) -> dict[str, str]:
    """The first cell of each unit. Only a currency's sign may be left out, and not the k of 5k."""
    units = {_unit(cell): cell for cell in reversed(values)}
    if any(map(CURRENCY.search, units)):
        units.pop("", None)
    return units


def common_unit(cells: Iterable[str]) -> str | None:
    """Return the unit, which may be empty, if a column holds numbers of one unit alone."""
    values, _ = _amounts_and_others(cells)
    if _are_bare_numbers(values):
        return ""
    if not values or max(map(len, _amounts(values).values())) < len(values):
        return None
    return next(iter(units)) if len(units := _units(values)) == 1 else None


def is_amount(cell: str) -> bool:
    """Return whether a cell looks like a number, with or without a unit."""
    return bool(_AMOUNT.fullmatch(cell))


def typed_bound(table: TableFile, column: str, decimal: str = "") -> Typed:
    """Return a bounded column as times or as bare numbers, given its decimal mark if known."""
    values, gaps = _amounts_and_others(table.columns[column])
    if not values:
        cause = "a bound's column can't be empty of numbers and times."
        raise table.fault(column, table.columns[column][0], cause)
    if words := [f"{c!r} as {v or 'unknown'}" for c, v in gaps.items() if c.lower() not in _GAPS]:
        warnings.warn(
            f"{table.path}: column {column!r} is a bound, so it reads {', '.join(words)}. "
            f"To keep the words, {_AS_DETAIL}.",
            stacklevel=1,
        )
    if len(times := _read_all(values, _time)) == len(values) and "0" not in gaps.values():
        return Typed("time", times | gaps)
    if _are_bare_numbers(values) and decimal != "," and table.delimiter != ";":
        return Typed("number", gaps)
    readings = [own for point, own in _amounts(values).items() if decimal in ("", point)]
    numbers = max(readings, key=len)
    if len(numbers) < len(values):
        cell = [*values, *filter(gaps.get, gaps)][max(len(numbers), len(times))]
        wanted = "a time like 09:15" if len(times) > len(numbers) else "a number like 1299.50"
        cause = f"users give a bound for this column, but {cell!r} is not {wanted}"
        raise table.fault(column, cell, f"{cause}. Correct or empty the cell, or {_AS_DETAIL}.")
    # A spreadsheet that separates cells with commas writes decimal points.
    if table.delimiter != "," and len(readings[-1]) == len(values):
        for cell, other in readings[-1].items():
            if other != numbers[cell]:
                cause = f"{cell!r} may be {numbers[cell]} or {other}. Say which in a world file"
                raise table.fault(column, cell, f'{cause}, with decimal = "." or decimal = ",".')
    if len(units := _units(values)) > 1:
        first, other, *_ = sorted(units.values(), key=values.index)
        cause = f"{other!r} is in another unit than {first!r}. Use one unit, or {_AS_DETAIL}."
        raise table.fault(column, other, cause)
    return Typed("number", numbers | gaps, next(iter(units)))
