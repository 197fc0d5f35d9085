"""Reading a table as a spreadsheet saves it."""

import csv
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from multiwoz_gym.domain.world import MAX_ROWS
from multiwoz_gym.errors import InputError

MAX_FILE_BYTES = 200_000_000
MAX_TABLE_WIDTH = 1000
"""This counts the columns that a world ignores too."""

_DELIMITERS = ",;\t|"
_HEAD_ROWS, _BATCH_ROWS = 50, 250
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_FORMAT = re.compile(r'\s*(\[\s*)?\{\s*"|\s*<[?!]|(?:.*\n){0,20}rows *= *["\']')
_TOTAL = re.compile(r"(grand |sub ?)?totals?:?|sum:?", re.IGNORECASE)
_GARBLED = (
    'this is not UTF-8 text. Save the table as "CSV UTF-8", or name its encoding in a world file, '
    'such as encoding = "cp1252".'
)

NumberedRows = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class TableFile:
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
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise InputError(f"{path} has {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None


def decoded(data: bytes, encoding: str = "") -> str:
    """Return a file's text, with a lone surrogate for each byte that has no meaning."""
    text = data.decode(encoding or json.detect_encoding(data), "surrogateescape")
    # Texts that look the same must be the same.
    for saved, plain in (("\ufeff", ""), ("\xa0", " "), ("\r\n", "\n"), ("\r", "\n")):
        text = text.replace(saved, plain)
    return unicodedata.normalize("NFC", text)


def read_table(path: Path, data: bytes, encoding: str = "", text_mark: str = "") -> TableFile:
    """Return the table in a file's bytes. `text_mark` is taken off the cells that begin with it."""
    text, delimiter = _text(path, data, encoding)
    if text.count("\n") > MAX_ROWS:
        counted = islice(_rows(path, text, delimiter), MAX_ROWS + _HEAD_ROWS)
        if sum(1 for _ in counted) == MAX_ROWS + _HEAD_ROWS:
            raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows.")
    rows = _header_and_body(path, _rows(path, text, delimiter))
    titles = [" ".join(title.split()).removeprefix(text_mark) for title in next(rows)[1]]
    table = TableFile(path, {}, [], delimiter, untitled="" if titles[0] else "column 1")

    # Equal cells share one string, and only a batch is held unshared, which saves most memory.
    columns: list[tuple[list[str], dict[str, str]]] = [([], {}) for _ in titles]
    while batch := dict(islice(rows, _BATCH_ROWS)):
        table.row_numbers.extend(batch)
        for (column, shared), raw in zip(columns, zip(*batch.values(), strict=True), strict=True):
            cells = list(map(str.strip, raw))
            cells = [cell.removeprefix(text_mark) for cell in cells] if text_mark else cells
            column += map(shared.setdefault, cells, cells)

    for place, (title, (column, shared)) in enumerate(zip(titles, columns, strict=True), start=1):
        if not title and not any(shared):
            continue
        if (name := title or f"column {place}") in table.columns:
            raise InputError(f"{path}, column {place}: an earlier one is called {name!r} too.")
        table.columns[name] = column
        if not title and place > 1:
            raise table.fault(name, next(filter(None, column)), "the column has no title.")
        if _is_garbled(name):
            raise InputError(f"{path}, the title of column {place}: {_GARBLED}")
        if _is_garbled("".join(shared)):
            raise table.fault(name, next(filter(_is_garbled, column)), _GARBLED)
    repeated = [t for t, (_, shared) in zip(titles, columns, strict=True) if t and t in shared]
    if 2 * len(repeated) >= max(3, len(table.columns)):
        raise InputError(f"{path} begins with values, {repeated}. Add a row of column titles.")
    return table


def _text(path: Path, data: bytes, encoding: str) -> tuple[str, str]:
    """A table's text and its delimiter."""
    if data.startswith(_WORKBOOK_SIGNATURES):
        raise InputError(f'{path} is a workbook or an archive. Save the sheet as "CSV UTF-8".')
    try:
        text = decoded(data, encoding)
    except (UnicodeError, LookupError) as error:
        raise InputError(f'Can\'t read {path}: {error}. Save it as "CSV UTF-8".') from None
    head = text[: csv.field_size_limit()]
    if _OTHER_FORMAT.match(head):
        raise InputError(f"{path} is not a CSV table. A world file's name must end in .toml.")
    if hint := re.match(r'"?sep=([^"\n])"?[,;\t]*\n', head):
        return text[hint.end() :], hint[1]
    return text, max(_DELIMITERS, key=lambda delimiter: _regularity(head, delimiter))


def _is_garbled(text: str) -> bool:
    return "\0" in text or bool(not text.isascii() and re.search("[\ud800-\udfff]", text))


def _reader(text: str, delimiter: str, strict: bool) -> Iterator[list[str]]:
    lines = (line[0] for line in re.finditer(".+\n?|\n", text))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _regularity(head: str, delimiter: str) -> tuple[int, int]:
    """How many rows a delimiter cuts into equally many cells, and into how many."""
    rows = filter(None, _reader(head, delimiter, strict=False))
    widths = Counter(map(len, islice(rows, _HEAD_ROWS)))
    count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
    return (count, width) if width > 1 else (0, 0)


def _rows(path: Path, text: str, delimiter: str) -> NumberedRows:
    """The rows that aren't blank."""
    number = 0
    try:
        for number, row in enumerate(_reader(text, delimiter, strict=True), start=1):
            if any(map(str.strip, row)):
                yield number, row
    except csv.Error as error:
        raise InputError(
            f"{path}, row {number + 1}: {error}. Check its quotation marks: a cell that begins "
            "with one must end with one, and any between them are doubled."
        ) from None


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_caption(row: list[str], widest: int) -> bool:
    titles_row_names = len(row) == widest and _filled(row[1:]) == widest - 1
    return _filled(row) <= min(2, widest / 2) and not titles_row_names


def _header_and_body(path: Path, rows: NumberedRows) -> NumberedRows:
    """The header, which may stand below a caption, and then the other rows at its length."""
    head = dict(islice(rows, _HEAD_ROWS))
    widest = max(map(_filled, head.values()), default=0)
    start = next((number for number, row in head.items() if not _is_caption(row, widest)), 0)
    if all(row == head[start] for number, row in head.items() if number > start):
        raise InputError(f"{path} needs a row of column titles, and at least one row below it.")
    header = head[start]
    width = max(place for place, title in enumerate(header, start=1) if title.strip())
    if width > MAX_TABLE_WIDTH:
        raise InputError(f"{path} has {width:,} columns, and the limit is {MAX_TABLE_WIDTH:,}.")
    yield start, header[:width]
    previous, last, last_row = start, start, header
    for number, row in chain(head.items(), rows):
        if number > start and row != header:
            if len(row) < width or any(map(str.strip, row[width:])):
                raise InputError(
                    f"{path}, row {number}, column {min(len(row), width) + 1}: row {start} has "
                    f"{width} titles, but this row's cells don't match them. Give it one cell for "
                    "each title, and put a cell that holds a separator in quotation marks."
                )
            previous, last, last_row = last, number, row
            yield number, row[:width]
    first, *others = filter(None, map(str.strip, last_row))
    is_note = not others and previous < last - 1
    is_total = _TOTAL.fullmatch(first) and all(re.search("[0-9]", cell) for cell in others)
    if (is_note or is_total) and _filled(last_row) < widest:
        raise InputError(f"{path}, row {last}: {first!r} is a total or a note. Remove it.")
