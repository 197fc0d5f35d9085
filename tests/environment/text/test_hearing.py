import pytest
from hypothesis import given
from hypothesis import strategies as st

from multiwoz_gym import describe_acts
from multiwoz_gym.cambridge.database import TABLES
from multiwoz_gym.files import sha256
from multiwoz_gym.text.hearing import NLU_SHA256, hear
from multiwoz_gym.text.hearing.situation import Situation
from multiwoz_gym.text.small_network import SHIPPED_FOLDER, WEIGHTS_FILE


def told(reply, domain, *asked, **known):
    """What the user hears to be stated, after it has raised a domain and asked for some slots."""
    turn = [["request", domain, slot, ""] for slot in asked] or [["inform", domain, "", ""]]
    acts = hear(reply, Situation([turn], {"K3M9Q1Z7": domain}, **known))
    assert {act[1] for act in acts} <= {domain, "general"}, describe_acts(acts)
    return [(slot, value) for intent, _, slot, value in acts if intent == "inform"]


def test_the_id_pins_the_weights_of_its_nlu():
    assert sha256(SHIPPED_FOLDER / WEIGHTS_FILE) == NLU_SHA256


@pytest.mark.parametrize(
    ("reply", "domain", "asked", "expected"),
    [
        ("Call (01223) 353-888.", "hotel", "phone", [("phone", "01223353888")]),
        ("It's 01223353889", "hotel", "phone", [("phone", "01223353889")]),
        ("**Postcode:** CB4 1DA", "hotel", "postcode", [("postcode", "cb41da")]),
        ("Sure: zz9 9zz.", "hotel", "postcode", [("postcode", "zz99zz")]),
        ("Quote k3m9 q1z7 there.", "hotel", "ref", [("ref", "K3M9Q1Z7")]),
        ("Your reference is ABCDEFGH.", "hotel", "ref", [("ref", "ABCDEFGH")]),
        ("Try the ACORN  Guesthouse!", "hotel", None, [("name", "acorn guest house")]),
        ("I recommend the Golden Dragon.", "restaurant", None, [("name", "Golden Dragon")]),
        ("It is at 154 Chesterton Rd.", "hotel", "address", [("address", "154 chesterton road")]),
        ("Try Blue Lotus.", "restaurant", None, [("name", "Blue Lotus")]),
        ("It is at 9 regent street.", "hotel", "address", [("address", "9 regent street")]),
        (
            "They have wifi but no parking.",
            "hotel",
            "parking",
            [("internet", "yes"), ("parking", "no")],
        ),
        ("No, it doesn't.", "hotel", "internet", [("internet", "no")]),
        ("It is a four-star place.", "hotel", "stars", [("stars", "4")]),
        ("The hotel is a guest house.", "hotel", "type", [("type", "guesthouse")]),
        ("It serves North American food.", "restaurant", "food", [("food", "north american")]),
        ("Would you like the north or the south?", "restaurant", None, []),
        ("I found no cheap place in the north.", "restaurant", None, []),
        ("The fee is not listed.", "attraction", "entrance fee", [("entrance fee", "unknown")]),
        ("There is no entrance fee.", "attraction", "entrance fee", [("entrance fee", "free")]),
        ("It costs £3.5.", "attraction", "entrance fee", [("entrance fee", "3.50 pounds")]),
        ("Feel free to ask about the place.", "attraction", None, []),
        ("It takes 1 hour 28 minutes.", "train", "duration", [("duration", "88 minutes")]),
        ("Which day will you leave after 16:15?", "train", None, []),
        (
            "tr 2289 leaves at 7am and gets in at 7:51.",
            "train",
            None,
            [("train id", "TR2289"), ("leave at", "07:00"), ("arrive by", "07:51")],
        ),
        (
            "A red Tesla will take you from Nandos to the Acorn Guest House.",
            "taxi",
            None,
            [("type", "tesla"), ("departure", "nandos"), ("destination", "acorn guest house")],
        ),
    ],
)
def test_what_the_user_hears(reply, domain, asked, expected):
    assert told(reply, domain, *filter(None, [asked])) == expected


@pytest.mark.parametrize(
    "reply",
    ["That is 23.60 pounds each, 47.20 pounds in total.", "It is £23.60, so you pay £47.20."],
)
def test_the_price_of_several_tickets_is_not_heard_as_the_fare(reply):
    assert told(reply, "train", "price", ticket_totals={47.2}) == [("price", "23.60 pounds")]
    assert told("The total is 47.20 GBP.", "train", ticket_totals={47.2}) == []


def test_a_list_singles_out_its_first_unless_one_is_then_chosen():
    assert told("We have Cotto and Bedouin.", "restaurant")[0] == ("name", "cotto")
    assert told("We have Cotto and Bedouin. I like Bedouin.", "restaurant")[0] == (
        "name",
        "bedouin",
    )


@pytest.mark.parametrize("domain", ["attraction", "hotel", "restaurant"])
def test_every_name_and_address_of_the_database_is_heard_as_itself(domain):
    for row in TABLES[domain]:
        reply = f"I suggest {row['name'].title()}. The address is {row['address']}."
        heard = dict(told(reply, domain, "address")[::-1])
        assert (heard["name"], heard["address"]) == (row["name"], row["address"])


WORDS = "£ 9 : 30 pm TR1 cb2 1 ab total from to ely no ? . reference is hours minutes İ ² _ \n"


@given(st.text(max_size=200) | st.lists(st.sampled_from(WORDS.split(" "))).map(" ".join))
def test_any_text_is_heard_as_well_formed_acts(reply):
    for domain in ("train", "attraction", "taxi"):
        acts = hear(reply, Situation([[["inform", domain, "", ""]]], {}))
        assert all(len(act) == 4 and all(isinstance(part, str) for part in act) for act in acts)
