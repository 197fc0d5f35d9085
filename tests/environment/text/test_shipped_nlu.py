import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from multiwoz_gym.text.nlu import NLU
from multiwoz_gym.text.small_network import SHIPPED_FOLDER, SmallNetwork

HOTEL = [["inform", "hotel", "area", "north"]]


@pytest.fixture(scope="module")
def nlu():
    return NLU(SmallNetwork())


@pytest.mark.parametrize(
    ("text", "earlier", "expected"),
    [
        (
            "I need a train from Ely to Cambridge on Monday.",
            [],
            [("departure", "Ely"), ("destination", "Cambridge"), ("day", "monday")],
        ),
        ("I want a cheap hotle in the east", [], [("price range", "cheap"), ("area", "east")]),
        ("4", [HOTEL, [["request", "hotel", "book stay", ""]]], [("book stay", "4")]),
        ("4", [HOTEL, [["request", "hotel", "book people", ""]]], [("book people", "4")]),
        (
            "The phone number is 01223999999 and the postcode is cb99zz.",
            [[["request", "hotel", "phone", ""], ["request", "hotel", "postcode", ""]]],
            [("phone", "01223999999"), ("postcode", "cb99zz")],
        ),
        ("I recommend the Acorn Guest House.", [HOTEL], [("name", "Acorn Guest House")]),
    ],
)
def test_it_reads_both_speakers(nlu, text, earlier, expected):
    (acts,) = nlu.understand([(text, earlier)])
    heard = {(slot, value.removeprefix("the ")) for _, _, slot, value in acts}
    assert heard - {("type", "hotle")} == set(expected)


@given(st.text(max_size=200), st.booleans())
def test_any_text_gives_well_formed_acts(nlu, text, is_system):
    (acts,) = nlu.understand([(text, [HOTEL] * is_system)])
    assert all(len(act) == 4 and all(isinstance(part, str) for part in act) for act in acts)


def test_it_is_small_and_says_what_it_saw():
    assert sum(file.stat().st_size for file in SHIPPED_FOLDER.iterdir()) < 10**7
    record = json.loads((SHIPPED_FOLDER / "nlu.json").read_bytes())
    assert record["settings"]["network"] == "small"
    assert "`validation` split" in record["trained_on"]


def test_it_needs_no_torch():
    program = (
        "import sys; sys.modules['torch'] = None\n"
        "from multiwoz_gym.text.nlu import NLU\n"
        "from multiwoz_gym.text.small_network import SmallNetwork\n"
        "print(NLU(SmallNetwork()).understand([('Find me a museum.', [])]))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "['inform', 'attraction', 'type', 'museum']" in done.stdout, done.stderr
