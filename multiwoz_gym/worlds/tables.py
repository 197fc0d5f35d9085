"""Reading a table as a spreadsheet saves it."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from multiwoz_gym.domain.world import MAX_ROWS
from multiwoz_gym.errors import InputError

MAX_FILE_BYTES = 200_000_000
MAX_TABLE_WIDTH = 1000
"""This counts the columns that a world ignores too."""

_DELIMITERS = ",;\t|"
_HEAD_ROWS, _HEAD_CHARACTERS = 50, 200_000
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_FORMAT = re.compile(r'\s*(\[\s*)?\{\s*"|\s*<[?!]|(?:.*\n){0,20}rows *= *["\']')
_TOTAL = re.compile(r"(grand |sub ?)?totals?:?|sum:?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """The cells of a file, without the spaces around them."""

    path: Path
    columns: dict[str, list[str]]
    row_numbers: list[int]
    """For each row, the number that a spreadsheet shows beside it."""
    delimiter: str
    untitled: str
    """The name that a first column has if it lacks a title, as row names from pandas and R do."""

    def fault(self, column: str, cell: str, cause: str) -> InputError:
        """Return an error about the first cell of a column that is spelled in some way."""
        row = self.row_numbers[self.columns[column].index(cell)]
        return InputError(f"{self.path}, row {row}, column {column!r}: {cause}")


def read_file(path: Path) -> bytes:
    """Return the bytes of a table or a world file."""
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise InputError(f"{path} has {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None


def decoded(data: bytes, encoding: str = "") -> str:
    """Return a file's text, with a lone surrogate for each byte that has no meaning."""
    return data.decode(encoding or json.detect_encoding(data), "surrogateescape")


def read_table(path: Path, data: bytes, encoding: str = "", text_mark: str = "") -> Table:
    """Return the table in a file's bytes. `text_mark` is taken off the cells that begin with it."""
    if data.startswith(_WORKBOOK_SIGNATURES):
        raise InputError(f'{path} is a workbook or an archive. Save the sheet as "CSV UTF-8".')
    try:
        text = decoded(data, encoding).lstrip("\ufeff").removesuffix("\x1a")
    except (UnicodeError, LookupError) as error:
        raise InputError(f'Can\'t read {path}: {error}. Save it as "CSV UTF-8".') from None
    if _OTHER_FORMAT.match(text):
        raise InputError(f"{path} is not a CSV table. A world file's name must end in .toml.")
    if hint := re.match(r'"?sep=(.)"?[,;\t]*(\r\n|\r|\n)', text):
        delimiter, text = hint[1], text[hint.end() :]
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _regularity(text[:_HEAD_CHARACTERS], each))
    header, rows = _split(path, dict(_rows(path, text, delimiter)))

    columns: dict[str, list[str]] = {}
    table = Table(path, columns, list(rows), delimiter, "" if header[0].strip() else "column 1")
    for place, (title, cells) in enumerate(
        zip(header, zip(*rows.values(), strict=True), strict=True)
    ):
        # Equal cells share one string, which keeps a long table small.
        clean = {cell: cell.strip().removeprefix(text_mark) for cell in set(cells)}
        title = " ".join(title.split()).removeprefix(text_mark)
        if not title and not any(clean.values()):
            continue
        name = title or f"column {place + 1}"
        if name in columns:
            raise InputError(f"{path}, column {place + 1}: an earlier one is called {name!r} too.")
        columns[name] = column = list(map(clean.__getitem__, cells))
        if not title and len(columns) > 1:
            raise table.fault(name, next(filter(None, column)), "the column has no title.")
        if _is_garbled(name):
            raise InputError(f"{path}, the title of column {place + 1}: {_GARBLED}")
        if _is_garbled("".join(clean)):
            raise table.fault(name, next(filter(_is_garbled, column)), _GARBLED)
    if 2 * sum(name in cells for name, cells in columns.items()) >= max(3, len(columns)):
        raise InputError(f"{path} begins with values, {list(columns)}. Add a row of column titles.")
    return table


_GARBLED = (
    'this is not UTF-8 text. Save the table as "CSV UTF-8", or name its encoding in a world file, '
    'such as encoding = "cp1252".'
)


def _is_garbled(text: str) -> bool:
    return "\0" in text or not (text.isascii() or re.search("[\ud800-\udfff]", text) is None)


def _reader(text: str, delimiter: str, strict: bool) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline=None)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _regularity(head: str, delimiter: str) -> tuple[int, int]:
    """How many rows a delimiter cuts into equally many cells, and into how many."""
    rows = filter(None, _reader(head[: csv.field_size_limit()], delimiter, strict=False))
    widths = Counter(map(len, islice(rows, _HEAD_ROWS)))
    count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
    return (count, width) if width > 1 else (0, 0)


def _rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that isn't blank, after its number."""
    number = kept = 0
    try:
        for number, row in enumerate(_reader(text, delimiter, strict=True), start=1):
            if any(map(str.strip, row)):
                if (kept := kept + 1) > MAX_ROWS + _HEAD_ROWS:
                    raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows.")
                if len(row) > MAX_TABLE_WIDTH and any(row[MAX_TABLE_WIDTH:]):
                    raise InputError(f"{path} has more than {MAX_TABLE_WIDTH:,} columns.")
                yield number, row
    except csv.Error as error:
        raise InputError(
            f"{path}, row {number + 1}: {error}. Check its quotation marks: a cell that begins "
            "with one must end with one, and any between them are doubled."
        ) from None


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _split(path: Path, rows: dict[int, list[str]]) -> tuple[list[str], dict[int, list[str]]]:
    """The header, and the rows below it at its length. Above it may stand a title."""
    head = {number: _filled(row) for number, row in islice(rows.items(), _HEAD_ROWS)}
    widest = max(head.values(), default=0)
    start = next((number for number, filled in head.items() if filled > min(2, widest / 2)), 0)
    header = rows.get(start, [])
    body = {number: row for number, row in rows.items() if number > start and row != header}
    if not body:
        raise InputError(f"{path} needs a row of column titles, and at least one row below it.")
    width = max(place for place, title in enumerate(header, start=1) if title.strip())
    for number, row in body.items():
        if len(row) != len(header):
            if len(row) < width or _filled(row[len(header) :]):
                raise InputError(
                    f"{path}, row {number}, column {min(len(row), len(header)) + 1}: the row has "
                    f"{len(row)} cells, but the titles in row {start} are {width}. Give it one "
                    "cell for each title, and put a cell that holds a separator in quotation marks."
                )
            row[:] = (row + [""] * len(header))[: len(header)]
    number, last = next(reversed(body.items()))
    first_cell = next(filter(None, map(str.strip, last)))
    is_note = number - 1 not in rows and _filled(last) == 1 < widest
    if is_note or (_TOTAL.fullmatch(first_cell) and _filled(last) < widest):
        raise InputError(f"{path}, row {number}: {first_cell!r} is a total or a note. Remove it.")
    return header, body
