"""Opening, checking and writing world files."""

import csv
import os
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from multiwoz_gym import InputError, load_world
from multiwoz_gym.worlds import save_world

TABLE = """model,family,price,leaves,arrives,day,ignored
A1,tecra,300,9:15,10:00,monday,x
A2,portege,,11:00,12:30,,y
"""
START = '[laptop]\nrows = "laptops.csv"\nname = "model"\n'
WHOLE = """
details = ["arrives"]
at_least = ["leaves"]
at_most = ["price"]
search = ["family"]
required = ["day", "price"]
booking = { day = "weekday", at = "time", people = "count", size = [13, "wide"] }
noun = "notebook"
nearest = 3
journey = ["leaves", "arrives"]
labels = { "book at" = "time" }
units = { price = "euros" }
synonyms = { family = { business = "tecra" } }
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "laptops.csv").write_text(TABLE)
    (tmp_path / "laptops.toml").write_text(START + WHOLE)
    return tmp_path / "laptops.toml"


def test_a_world_file_says_what_each_column_is_for(path, monkeypatch):
    monkeypatch.chdir(path.parent.parent)
    world = load_world(os.path.relpath(path))
    laptop = world.domains["laptop"]
    assert world.source == str(path.resolve())
    assert [(slot.name, slot.role, slot.kind) for slot in laptop.slots] == [
        ("model", "name", "text"),
        ("family", "search", "text"),
        ("day", "search", "text"),
        ("price", "at_most", "number"),
        ("leaves", "at_least", "time"),
        ("arrives", "detail", "time"),
        ("book day", "booking", "weekday"),
        ("book at", "booking", "time"),
        ("book people", "booking", "count"),
        ("book size", "booking", "text"),
    ]
    assert (laptop.required, laptop.nearest, laptop.noun) == (("day", "price"), 3, "notebook")
    assert laptop.journey == ("leaves", "arrives")
    assert laptop.booking["size"].options == ("13", "wide")
    assert (laptop.booking["at"].label, laptop.columns["price"].unit) == ("time", "euros")
    assert laptop.read(laptop.columns["family"], "Business") == "tecra"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_world_file_may_be_saved_by_notepad(path, encoding):
    clean = load_world(path)
    path.write_text(START + WHOLE, encoding, newline="\r\n")
    assert load_world(path) == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (START + 'serach = ["family"]', "no key 'serach'. The nearest are ['search'"),
        (START + 'search = ["famly"]', "no column 'famly'. The nearest are ['family'"),
        (START + 'search = "family"', "search must be like ["),
        (START + 'search = ["price"]\nat_most = ["price"]', "under both search and at_most"),
        (START + 'required = ["day"]\ndetails = ["day"]', "under both required and details"),
        (START + 'required = ["model"]', "under both name and required"),
        (START + 'at_most = ["family"]', "row 2, column 'family'"),
        (START + 'booking = { day = "date" }', "booking must be like"),
        (START + "booking = { seat = [] }", "booking must be like"),
        (START + 'booking = { seat = ["a", "A"] }', "must differ"),
        (START + "nearest = 3", "nearest needs a column"),
        (START + 'journey = ["leaves", "arrives"]', "no listed column of times 'leaves'"),
        (START + 'units = { price = "euros" }', "no slot 'price'"),
        (START + 'synonyms = { model = { first = "A9" } }', "no value 'A9'"),
        (START + 'encoding = "klingon"', "unknown encoding"),
        (START.replace("laptops", "missing"), "missing.csv: No such file"),
        (START.replace("[laptop]", "[general]"), "rename that domain"),
        (START.replace("[laptop]", ""), "below a heading"),
        ('[laptop]\nrows = "laptops.csv"', "needs a line like name"),
        ("[laptop]\nrows = laptops.csv", "not valid TOML"),
        ("".join(START.replace("laptop]", f"d{n}]") for n in range(8)), "1 to 7 domains"),
    ],
)
def test_a_faulty_world_file_is_refused_with_the_cause(path, text, message):
    path.write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        load_world(path)


def test_some_row_must_have_all_that_is_required(path):
    path.with_suffix(".csv").write_text(TABLE.replace("monday", "?"))
    with pytest.raises(InputError, match="no goal can be met"):
        load_world(path)


@pytest.mark.parametrize("source", ["nowhere.csv", "generated:-1", "generated:x", "", ".", 7])
def test_what_is_no_world_is_refused(source):
    with pytest.raises(InputError, match="There is no world"):
        load_world(source)


def test_a_world_is_opened_once_until_a_file_changes(path):
    assert load_world() is load_world("cambridge") is load_world(load_world())
    table = path.with_suffix(".csv")
    for source in (path, table):
        table.write_text(TABLE)
        first, stamp = load_world(source), table.stat()
        assert load_world(str(source)) is first
        table.write_text(TABLE.replace("300", "301"))
        os.utime(table, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
        assert load_world(source).hash != first.hash


def test_a_saved_world_loads_as_the_same_and_overwrites_nothing(path, tmp_path):
    copy = save_world(load_world(path), tmp_path / "copy")
    assert load_world(copy).hash == load_world(path).hash
    with pytest.raises(InputError, match="in use"):
        save_world(load_world("generated:1"), tmp_path / "copy")
    with pytest.raises(InputError, match="built in"):
        save_world(load_world(), tmp_path / "cambridge")


AWKWARD = st.sampled_from(["=1+1", "'x", "+44 1", "-2", "@a", "007", "1", "0", "a\nb", '"', "1,5"])
TEXTS = AWKWARD | st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=5)


@given(st.lists(st.tuples(TEXTS, TEXTS, TEXTS), min_size=2, max_size=6))
def test_any_cells_survive_saving_and_none_becomes_a_formula(rows):
    with tempfile.TemporaryDirectory() as folder:
        with open(table := Path(folder, "things.csv"), "w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
        try:
            world = load_world(table)
        except InputError:
            assume(False)
        copy = save_world(world, Path(folder, "copy"))
        assert load_world(copy).domains["things"].cells == world.domains["things"].cells
        with open(copy.with_name("1-things.csv"), encoding="utf-8-sig", newline="") as file:
            written = [cell for row in csv.reader(file) for cell in row]
    assert not [cell for cell in written if re.match(r"[=+@]|-(?![\d.]+$)|0\d+$", cell)]
