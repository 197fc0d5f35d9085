"""A table as a spreadsheet saves it reads like a clean one, or is refused with the place."""

import csv
import io
import re
import unicodedata

import pytest

from multiwoz_gym import InputError, load_world
from multiwoz_gym.domain.world import MAX_ROWS
from multiwoz_gym.worlds import tables

ROWS = [
    ["name", "area", "parking", "price", "opens", "weight", "postcode"],
    ["Café Möwe", "old town", "yes", "1299.5", "09:15", "2.5", "01234"],
    ['The "Mill", upper', "harbour", "no", "80", "21:00", "3", "00501"],
    ["=1+1; or | so", "old town", "", "45.25", "12:00", "", "90210"],
    ["NA", "harbour", "yes", "", "00:30", "1.25", "01234"],
]
WORLD = """[inn]
rows = "inns.csv"
name = "name"
search = ["area", "parking"]
at_most = ["price"]
at_least = ["opens"]
details = ["weight", "postcode"]
"""


def saved(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def having(**columns):
    by_title = {title: cells for title, *cells in zip(*ROWS, strict=True)} | columns
    return [list(by_title), *zip(*by_title.values(), strict=True)]


@pytest.fixture
def read(tmp_path):
    def read(table, more_keys="", file="inns.toml"):
        (tmp_path / "inns.csv").write_bytes(table.encode() if isinstance(table, str) else table)
        (tmp_path / "inns.toml").write_text(WORLD + more_keys)
        return load_world(tmp_path / file)

    return read


def test_cells_are_spelled_as_in_the_file_and_typed_by_their_column(read):
    inn = read(saved()).domains["inn"]
    assert [list(inn.row(number).values()) for number in range(4)] == ROWS[1:]
    kinds = [slot.kind for slot in inn.slots]
    assert kinds == ["text", "text", "yes-no", "number", "time", "number", "text"]


COMMAS = {"price": ["1.299,5", "80", "45,25", ""], "weight": ["2,5", "3", "", "1,25"]}
AS_SAVED = {
    "byte order mark": saved(lineterminator="\r\n").encode("utf-8-sig"),
    "unicode text": saved(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "old mac": saved(lineterminator="\r"),
    "separate accents": unicodedata.normalize("NFD", saved()),
    "no-break spaces": saved().replace(" ", "\xa0"),
    "semicolons": saved(delimiter=";"),
    "sep line": "sep=;\n" + saved(delimiter=";"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "padded": saved([[f" {cell} " for cell in row] for row in ROWS]),
    "caption": saved([["Inns"] + [""] * 6, ["Exported:", "today"], [], *ROWS]),
    "blank rows": saved([*ROWS[:2], [], [""] * 7, *ROWS[2:], ["  "], [""] * 7]),
    "blank columns": saved([["", *row[:2], "", *row[2:], "", ""] for row in ROWS]),
    "repeated header": saved([*ROWS[:3], ROWS[0], *ROWS[3:]]),
    "row names": saved([[number or "", *row] for number, row in enumerate(ROWS)]),
    "decimal commas": saved(having(**COMMAS), delimiter=";"),
    "thousands": saved(having(price=["1,299.5", "80", "45.25", ""])),
    "thousands spaces": saved(having(price=["1\u202f299,5", "80", "45,25", ""])),
    "exponents": saved(having(price=["1.2995E+03", "8E+01", "45.25", ""])),
    "gaps": saved(having(price=["1299.5", "80", "45.25", "N/A"], weight=["2.5", "3", "-", "1.25"])),
    "twelve hours": saved(having(opens=["9:15 AM", "9:00:00 PM", "12 pm", "12:30 a.m."])),
    "seconds": saved(having(opens=["09:15:00", "21:00:00", "12:00:00", "0:30:00"])),
    "booleans": saved(having(parking=["TRUE", "False", "", "true"])),
    "bits": saved(having(parking=["1", "0", "", "1"])),
    "floats from pandas": saved(having(parking=["1.0", "0.0", "", "1.0"])),
}


@pytest.mark.parametrize("file", ["inns.toml", "inns.csv"])
@pytest.mark.parametrize("way", AS_SAVED)
def test_a_table_as_it_is_really_saved_reads_like_a_clean_one(read, way, file):
    assert read(AS_SAVED[way], file=file).hash == read(saved(), file=file).hash


def test_titles_may_differ_from_the_world_file_in_case(read):
    assert read(saved([[title.upper() for title in ROWS[0]], *ROWS[1:]])) == read(saved())


def test_neither_a_short_header_nor_a_firm_called_total_is_skipped(read):
    for table in (",name\n0,Shell\n1,Total\n", "name,town,price\nShell,Ely,2\nTotal,Ely,\n"):
        assert read(table, file="inns.csv").domains["inns"].cells["name"] == ["Shell", "Total"]


def test_a_currency_becomes_the_unit_of_a_bound(read):
    inn = read(saved(having(price=["$1,299.50", "80", "-$4", "?"]))).domains["inn"]
    assert inn.cells["price"] == ["1299.50", "80", "-4", "?"]
    assert inn.columns["price"].unit == "$"


def test_a_world_file_settles_what_is_ambiguous(read):
    table = saved(having(price=["1.299", "80", "45", ""]), delimiter=";")
    with pytest.raises(InputError, match=r"row 2, column 'price'.*1\.299 or 1299"):
        read(table)
    assert read(table, 'decimal = ","').domains["inn"].cells["price"][0] == "1299"
    assert read(table, 'decimal = "."').domains["inn"].cells["price"][0] == "1.299"
    assert read(saved().encode("cp1252"), 'encoding = "cp1252"') == read(saved())
    bits = read(saved(having(parking=["1", "0", "", "1"])), 'text = ["parking"]')
    assert bits.domains["inn"].cells["parking"] == ["1", "0", "", "1"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (saved().encode("cp1252"), "row 2, column 'name': this is not UTF-8"),
        (saved().encode("utf-16")[:-1], "Can't read"),
        (b"PK\x03\x04" + bytes(30), "is a workbook"),
        ('[{"name": "Mill"}]', "not a CSV table"),
        (WORLD, "must end in .toml"),
        ("", "needs a row of column titles"),
        (saved(ROWS[:1]), "needs a row of column titles"),
        (saved([["a", "x", "y"], ["b", "x", "y"], ["c", "z", "y"]]), "begins with values"),
        (saved([*ROWS, ROWS[1][:3]]), "row 6, column 4: row 1 has 7 titles"),
        (saved([*ROWS, [*ROWS[1], "more"]]), "row 6, column 8"),
        (saved() + '"Open,a,yes,1,09:00,1,1\n', "row 6: unexpected end of data"),
        (saved([*ROWS, ["Total", "", "", "1424.75", "", "", ""]]), "row 6: 'Total' is a total"),
        (saved([*ROWS, [], ["Source: us"] + [""] * 6]), "row 7: 'Source: us'"),
        (saved([[*row, row[1]] for row in ROWS]), "column 8: an earlier one is called 'area'"),
        (saved([["name", "", *ROWS[0][2:]], *ROWS[1:]]), "'column 2': the column has no title"),
        (saved(having(name=["a", "b", "", "d"])), "row 4, column 'name': the row has no name"),
        (saved(having(area=["a", "DontCare", "", ""])), "row 3, column 'area'"),
        (saved(having(price=["1", "2", "cheap", "3"])), "row 4, column 'price'"),
        (saved(having(price=["1", "2", "3", "inf"])), "row 5, column 'price'"),
        (saved(having(price=["$1", "€2", "", ""])), "row 3, column 'price': '€2' is in another"),
        (saved(having(price=["800", "5k", "", ""])), "row 3, column 'price': '5k' is in another"),
        (saved(having(price=["", "", "", ""])), "can't be empty"),
        (saved(having(opens=["9:00", "9:00:30", "", ""])), "'9:00:30' is not a time"),
        ("name\n" + "x\n" * (MAX_ROWS + 100), "more than the limit of 200,000 rows"),
        (saved([range(1001), range(1, 1002)]), "has 1,001 columns"),
    ],
    ids=lambda value: "" if len(value) > 50 else str(value),
)
def test_a_faulty_table_is_refused_with_the_cause_and_the_place(read, table, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(table)


def test_a_huge_file_is_refused(read, monkeypatch):
    monkeypatch.setattr(tables, "MAX_FILE_BYTES", 200)
    with pytest.raises(InputError, match=r"inns\.csv has \d+ bytes"):
        read(saved())
