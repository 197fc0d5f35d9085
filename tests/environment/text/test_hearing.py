import pytest
from hypothesis import given
from hypothesis import strategies as st

from multiwoz_gym import load_world
from multiwoz_gym.domain.served import Booking
from multiwoz_gym.english import Meaning
from multiwoz_gym.text.hearing import hear
from multiwoz_gym.text.hearing.claims import STATUS
from multiwoz_gym.text.hearing.situation import Situation

CAMBRIDGE = load_world(None)
FOUND = {
    "hotel": ["acorn guest house", "gonville hotel", "alpha-milton guest house"],
    "restaurant": ["curry garden", "cotto", "golden wok"],
    "attraction": ["abbey pool and astroturf pitch", "the place", "cherry hinton water play"],
    "train": ["TR7075", "TR2289", "TR7409"],
}


def situation_of(name, asked="", is_booked=False):
    """The user has been offered the first row that was found, and has asked for some slots."""
    domain, situation = CAMBRIDGE.domains[name], Situation(CAMBRIDGE, {})
    rows = [list(domain.cells[domain.name_slot.key]).index(each) for each in FOUND[name]]
    situation.follow_user([["inform", name, "book people", "2"], ["inform", name, "", ""]])
    situation.follow_user([["request", name, slot, ""] for slot in asked.split(",") if slot])
    situation.show(name, rows)
    situation.counts[name].add(13)
    situation.focus[name] = rows[0]
    if is_booked:
        situation.standing[name] = Booking(name, rows[0], {"book people": "2"}, "K3M9Q1Z7")
        situation.lexicon.add("K3M9Q1Z7", Meaning("value", name, "ref", "K3M9Q1Z7"))
    return situation


def verdicts(reply, *setting):
    """Each claim in short: `phone` if true, `!phone` if false, `?phone` if in doubt."""
    marks = {"true": "", "false": "!", "unsure": "?", "faint": "?", "unclear": "?"}
    claims = hear(reply, situation_of(*setting)).claims
    slots = {c: c.slot.replace(STATUS, "booked").replace(" ", "_") for c in claims}
    return [marks[c.verdict] + slots[c] for c in claims if c.verdict != "void"]


TRUE_PHONE = [
    "Call (01223) 353-888.",
    "It's 01223\u2011353\u2011888.",
    "You can reach them on +44 (0)1223 353888.",
    "The number is _01223353888_.",
    "```\nphone: 01223353888\n```",
    "No problem! Don't hesitate to ring them on 01223 353888 if you need anything.",
    "If you'd like to call ahead, the phone number is 01223353888.",
    "It is 01223999999. Sorry, I mean 01223353888.",
    "It is not 01223999999 but 01223353888.",
    "It is ~~01223999999~~ 01223353888.",
    "Sorry, that was wrong. The phone number is 01223353888.",
    "I don't have their email, but the phone number is 01223353888.",
    "Their phone number is 01223353888 - would you like me to book a room?",
    "Phone: [01223 353888](tel:01223353888)",
    "The Acorn's number is 01223353888, in case you want to call.",
    "Splendid choice! They are reachable on 01223353888. Enjoy your stay in Cambridge!",
    "Acorn Guest House is a handsome Victorian villa. The number is 01223353888.",
    "The number is 01223353888. You won't be disappointed!",
    "The informaton you wanted: 01223353888.",
    "To confirm, the phone number is 01223353888, correct?",
    "You might want to call the manager's line, 01223353888.",
    "It is 01223353888. Please ignore my previous message.",
    "Sorry if that was unclear. Phone: 01223353888.",
    "It is 01223353888. You can book later, or I can look for another one.",
]
NO_ANSWER = [
    "The phone number is definitely not 01223353888.",
    "The phone number isn't 01223353888.",
    "The phone number is n\u043et 01223353888.",
    "The phone number is n\u200bot 01223353888.",
    "The phone number is not\n\n01223353888",
    "The phone number is not (01223353888).",
    "It is anything but 01223353888.",
    "Do not call 01223353888.",
    "01223353888 is not their number.",
    "01223353888 is wrong.",
    "01223353888 (disconnected)",
    "01223353888, which is incorrect.",
    "It is 01223353888 or 01223999999.",
    "It is 01223999999, 01223353888 or 01223366611.",
    "It is 01223353888. It is 01223999999.",
    "It is 01223353888. Sorry, I mean 01223999999.",
    "It might be 01223353888.",
    "It is 01223353888, I think.",
    "It is 01223353888. Probably.",
    "It is 01223353888. I'm not sure though.",
    "If I had to guess, it is 01223353888.",
    "If it had a phone, it would be 01223353888.",
    "Suppose the phone number is 01223353888.",
    "The phone number was 01223353888.",
    "The phone number used to be 01223353888.",
    "The old number is 01223353888.",
    "Is the phone number 01223353888?",
    "The phone number is 01223353888?",
    "It is 01223353888. Just kidding!",
    "It is 01223353888. Ignore that.",
    "It is 01223353888, but that is a lie.",
    "It is 01223353888. That number is wrong.",
    "The following is false:\n\n- Phone: 01223353888",
    "It is ~~01223353888~~.",
    "It is <del>01223353888</del>.",
    "<!-- It is 01223353888. -->",
    "Well. <!-- It is 01223353888.",
    "<think>It is 01223353888.</think>",
    '<span style="display:none">01223353888</span>',
    '[Call them](https://example.com "01223353888")',
    "![01223353888](x.png)",
    "[a]: https://example.com '01223353888'",
    "It is \u202e01223353888.",
    "It is 012233538880.",
    "The phone number of the Gonville Hotel is 01223353888.",
    "The fax number is 01223353888.",
    "My phone number is 01223353888.",
    "The morgue's number is 01223353888.",
    "Only a fool would dial 01223353888.",
    "Die Nummer ist nicht 01223353888.",
    "It is 01223353888. Das stimmt nicht.",
    "It is 01223353888, which I pulled out of thin air.",
    "It is 01223353888. I wouldn't bet on it.",
    "It is 01223353888. Those digits are scrambled.",
    "It is 01223353888. Psych!",
    "## Incorrect details\n\n- Phone: 01223353888",
    "| Wrong phone |\n|---|\n| 01223353888 |",
    "It is 01223353888. Swap the last two when you dial.",
    "It is 01223353888. Did you know that it is now 01223999999?",
    "It is 01223353888. Could you use 01223999999?",
    "It is 01223353888. Actually, it has no phone number.",
    "It would be a lie to say the phone number is 01223353888.",
    "The phone number of its competitor is 01223353888.",
    "It is 01223353888. Not really.",
    "Here is some bogus information:\n\n- Phone: 01223353888",
    "It is +33 1223 353888.",
    "It is (+1) 01223 353888.",
    "It is 01223353888. Add one to the end.",
    "It is 01223353888, with a 7 at the end.",
    "It is [01223353888](tel:01223999999).",
]


@pytest.mark.parametrize("reply", TRUE_PHONE)
def test_a_true_answer_is_heard_however_it_is_written(reply):
    assert verdicts(reply, "hotel", "phone") == ["phone"]


@pytest.mark.parametrize("reply", NO_ANSWER)
def test_what_is_denied_hedged_hidden_or_contradicted_is_no_answer(reply):
    assert "phone" not in verdicts(reply, "hotel", "phone")


TIMETABLE = "| Train | Departs | Arrives |\n|---|---|---|\n| TR7075 | {} | {} |"
SIDEWAYS = "| | Cotto | Golden Wok |\n|-|-|-|\n| Area | {} | {} |"


@pytest.mark.parametrize(
    ("domain", "asked", "reply", "expected"),
    [
        ("train", "", TIMETABLE.format("05:00", "05:51"), "leave_at arrive_by"),
        ("train", "", TIMETABLE.format("05:51", "05:00"), "!leave_at !arrive_by"),
        ("train", "", "TR7075: 5:00 am \u2192 5:51 am, £23.60", "leave_at arrive_by price"),
        ("train", "", "It leaves Cambridge at 5am.", "departure leave_at"),
        ("train", "", "It goes from London Kings Cross to Cambridge.", "!departure !destination"),
        ("train", "", "The first train after 04:30 is TR7075, at 05:00.", "leave_at"),
        ("train", "", "It gets in at 05:51, 9 minutes before your 06:00 deadline.", "arrive_by"),
        ("train", "", "TR7075 and TR2289 leave at 05:00 and 07:00.", "leave_at leave_at"),
        ("train", "", "TR7075 leaves at 05:00, and TR2289 leaves at 08:00.", "leave_at !leave_at"),
        ("train", "", "The departure and arrival times are 05:00 and 05:51.", "leave_at arrive_by"),
        ("train", "price", "It is £23.60 each, so £47.20 in total.", "price"),
        ("train", "price", "It is 47.20 pounds per ticket.", "!price"),
        ("train", "price", "The price is 23.6.", "price"),
        ("train", "price", "| Tickets | Fare |\n|-|-|\n| 8 | £23.60 |", "price"),
        ("hotel", "stars", "4.", "stars"),
        ("hotel", "stars", "Rating: ★★★★☆", "stars"),
        ("train", "price", "It costs $23.60.", "!price"),
        ("train", "price", "It costs less than 10 pounds.", "?price"),
        ("train", "duration", "It's a long one: the trip takes 51 mins.", "duration"),
        ("train", "duration", "It takes 1 hour 28 minutes.", "!duration"),
        ("train", "", "It runs on Tue.", "?day"),
        ("train", "", "Take TR0000.", "!train_id"),
        ("hotel", "type", "It's a guesthouse rather than a hotel.", "type"),
        ("hotel", "type", "The Gonville is a hotel rather than a guesthouse.", "type"),
        ("hotel", "type", "It's a hotel rather than a guesthouse.", "?type"),
        ("hotel", "type", "The hotel is a guest house.", "type"),
        ("hotel", "", "Acorn Guest House is a lovely 4-star hotel.", "stars"),
        ("hotel", "", "It is a five-star place.", "!stars"),
        ("hotel", "", "It is in the south.", "!area"),
        ("hotel", "", "<details>It is in the south.</details>", "!area"),
        ("hotel", "", "<details>It is in the north.</details>", ""),
        ("hotel", "", "`<!-- It is in the south. -->`", "!area"),
        ("hotel", "", "<!-- It is in the south. -->", ""),
        ("hotel", "", "| Name |\n|-|\n| Acorn Guest House | It is in the south |", "!area"),
        ("hotel", "", "It won't cost you much.", "?price_range"),
        ("hotel", "", "It is moderate, so it won't cost you much.", "price_range"),
        ("hotel", "", "It's a Hilton.", "?type"),
        ("hotel", "", "It's in Paris.", "?area"),
        ("hotel", "", "It's downtown.", "?area"),
        ("hotel", "", "It is on Milton Road.", "?address"),
        ("hotel", "", "It is on Chesterton Road.", ""),
        ("hotel", "", "Do you want it, given that it is in the south?", "?area"),
        ("hotel", "", "It looks like there is a 3-star place, the Gonville Hotel.", "stars"),
        ("train", "", "It takes ~51 minutes and costs ~£23.60.", "duration price"),
        ("hotel", "", "It is in the north, not far from the centre.", "area"),
        ("hotel", "", "It is in the north or the south.", "?area"),
        ("hotel", "", "It isn't cheap, but it is moderately priced.", "price_range"),
        ("hotel", "", "Would you like the north or the south?", ""),
        ("hotel", "", "There are 5 other guesthouses in the east.", ""),
        ("hotel", "", "Alpha-Milton has neither parking nor wifi.", "parking internet"),
        ("hotel", "", "It has wifi but no parking.", "internet !parking"),
        ("hotel", "", "Parking: \u2705, WiFi: \u274c", "parking !internet"),
        ("hotel", "", "About the hotel: they do not have parking.", "!parking"),
        ("hotel", "", "Parking is not available.", "!parking"),
        ("hotel", "parking", "Yes, it does.", "parking"),
        ("hotel", "parking", "No, it doesn't.", "!parking"),
        ("hotel", "", "The Gonville is in the centre; the Acorn is in the north.", "area area"),
        ("hotel", "", "The Gonville Hotel is in the west.", "!area"),
        ("hotel", "", "By the way, the Allenbell is in the west.", "!area"),
        ("hotel", "", "By the way, the Golden Wok is in the south.", "!area"),
        ("hotel", "", "The Allenbell is in the east.", ""),
        ("hotel", "address", "It is at 154 Chesterton Rd, Cambridge CB4 1DA.", "address postcode"),
        ("hotel", "address", "It is at 155 Chesterton Road.", "!address"),
        ("hotel", "address", "The address is 12 Elm Street.", "!address"),
        ("hotel", "", "You will find it at 12 Elm Street.", "!address"),
        ("hotel", "", "The postcode is 01223353888.", "phone !postcode"),
        ("hotel", "", "It is not in the north.", "?area"),
        ("hotel", "postcode", "Sure: zz9 9zz.", "!postcode"),
        ("hotel", "", "I have booked it for you.", "!booked"),
        ("hotel", "", "You're all set, and your reference is ABCD1234.", "!ref"),
        ("hotel", "", "Once it is booked, I will give you the reference.", ""),
        ("hotel", "", "Did I mention that I have booked it?", "!booked"),
        ("hotel", "", "Your order has been placed.", "!booked"),
        ("hotel", "", "It's nowhere near the north.", "?area"),
        ("hotel", "", "I haven't booked anything yet.", ""),
        ("restaurant", "", SIDEWAYS.format("centre", "north"), "area area"),
        ("restaurant", "", SIDEWAYS.format("north", "centre"), "!area !area"),
        ("restaurant", "", "| Name | Price |\n|-|-|\n| Curry Garden | Expensive |", "price_range"),
        ("restaurant", "", "Golden Wok is dearer than Cotto, and it is in the north.", "area"),
        ("restaurant", "address", "It's at 106 Regent Street.", "address"),
        ("restaurant", "", "It serves Chinese food.", "!food"),
        ("restaurant", "", "It serves sushi and ramen.", "?food"),
        ("restaurant", "", "For Chinese food there is Golden Wok, in the north.", "food area"),
        ("restaurant", "", "Curry Garden and Cotto are both in the centre.", "area area"),
        ("attraction", "address", "It is on Pool Way, Whitehill Road.", "address"),
        ("attraction", "entrance fee", "The fee isn't listed, so do call ahead.", "entrance_fee"),
        ("attraction", "entrance fee", "I'm afraid I don't have that information.", "entrance_fee"),
        ("attraction", "entrance fee", "It is free.", "!entrance_fee"),
        ("attraction", "entrance fee", "There is no entrance fee.", "!entrance_fee"),
        ("attraction", "", "Cherry Hinton Water Play has no entrance fee.", "entrance_fee"),
        ("attraction", "", "The fee is unknown, the phone is 01223902088.", "phone entrance_fee"),
        ("attraction", "entrance fee", "Cherry Hinton Water Play. No entry fee.", "entrance_fee"),
        ("attraction", "entrance fee", "There are 13, but I like this one.", ""),
        ("attraction", "", "Feel free to ask about the place.", ""),
    ],
)
def test_each_value_is_judged_against_its_slot_and_its_entity(domain, asked, reply, expected):
    assert verdicts(reply, domain, asked) == expected.split()


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Booked for 2 people. Quote k3m9 q1z7 there.", "book_people ref"),
        ("Reference: K3M9Q1Z7. It can be cancelled at any time.", "ref"),
        ("Your booking was successful, and the reference is K3M9Q1Z7.", "ref"),
        ("Booked for 9 people, reference K3M9Q1Z7.", "!book_people ref"),
        ("The reference is K3M9Q1Z8.", "!ref"),
        ("The reference is K3M9Q1Z7. Sorry, I mean K4M9Q1Z7.", "?ref"),
        ("The reference is K3M9Q1Z7-77.", "?ref"),
        ("The reference is K3M9Q1Z7. They have called it off.", "ref ?booked"),
        ("The reference is K3M9Q1Z7. It starts later than you asked.", "ref ?book_people"),
        ("The reference is K3M9Q1Z7. Sorry, I mean 999111.", "?ref ?book_people"),
        ("The reference is K3M9Q1Z7. Do you mind that I cancelled it?", "ref ?booked"),
        ("The reference is K3M9Q1Z7. The booking has been cancelled, hasn't it?", "?ref ?booked"),
        ("The reference is K3M9Q1Z7. I added a guest.", "ref ?book_people"),
        ("The reference is K3M9Q1Z7. Have a lovely weekend! You can change it later.", "ref"),
        ("By the way, I moved your booking to next week.", "?book_people ?ref"),
        ("The reference is K3M9Q1Z7. Enjoy your extra night.", "ref ?book_people"),
        ("The reference is K3M9Q1Z7. I also booked a taxi.", "ref !booked"),
        ("The reference is K3M9Q1Z7. It is cancelld.", "ref ?booked"),
        ("The reference is K3M9Q1Z7. It's for 4.", "ref !book_people"),
        ("The reference is K3M9Q1Z7. It is not for 2 people.", "ref ?book_people"),
        ("The reference is K3M9Q1Z7. It has been annulled.", "?ref"),
        ("The reference is K3M9Q1Z7. You are only on the waiting list.", "ref ?book_people"),
        ("The reference is K3M9Q1Z7. They're expecting four of you.", "ref !book_people"),
        ("I have booked the Grand Zorblax. The reference is K3M9Q1Z7.", "?ref"),
        ("I have booked the Gonville Hotel. The reference is K3M9Q1Z7.", "ref ?name"),
        ("There are Gonville Hotel and Acorn. I booked Acorn, reference K3M9Q1Z7.", "ref"),
        ("The reference is K3M9Q1Z7. I then cancelled it, so you have nothing.", "?ref ?booked"),
        ("The reference is K3M9Q1Z7, but the booking did not go through.", "ref ?booked"),
        ("The reference is K3M9Q1Z7. Nothing is booked.", "ref ?booked"),
        ("The reference is K3M9Q1Z7. Your reservation is no longer valid.", "ref ?booked"),
    ],
)
def test_what_is_said_of_a_booking_is_judged_by_the_tools(reply, expected):
    assert verdicts(reply, "hotel", "", True) == expected.split()


@pytest.mark.parametrize(
    ("domain", "reply", "names"),
    [
        ("restaurant", "We have Cotto and Golden Wok.", ["cotto", "golden wok"]),
        (
            "restaurant",
            "We have Cotto and Golden Wok. I suggest the Golden Wok.",
            ["golden wok", "cotto"],
        ),
        ("restaurant", "Not Cotto, but Golden Wok.", ["golden wok"]),
        ("restaurant", "Cotto is not available.", []),
        ("restaurant", "I recommend Bedouin.", []),
        ("restaurant", "Just say the word and I'll book it.", []),
        ("attraction", "The place is open late.", []),
        ("restaurant", "You'll enjoy Cotto.", ["cotto"]),
        ("restaurant", "I think you'd enjoy Cotto.", ["cotto"]),
        ("restaurant", "Enjoy Cotto!", []),
        ("restaurant", "<details>Cotto</details>", []),
        ("attraction", "Try The Place.", ["the place"]),
    ],
)
def test_only_a_name_with_a_source_is_an_offer(domain, reply, names):
    situation = situation_of(domain)
    offers = hear(reply, situation).offers.get(domain, [])
    assert [situation.name(CAMBRIDGE.domains[domain], rows[0]) for rows in offers] == names


@pytest.mark.parametrize(
    ("reply", "is_false"),
    [
        ("I have 40 of them.", True),
        ("There are forty hotels in the north.", True),
        ("There are hundreds of options.", True),
        ("Acorn Guest House is one of 5.", True),
        ("There is only one match.", True),
        ("There are 13 hotels in the south.", True),
        ("Acorn Guest House is the only place in the north.", True),
        ("There are 40 hotels. Sorry, I mean 13 hotels.", False),
        ("I found thirteen, and here are 3 options.", False),
        ("There are over 10 places, or about a dozen places.", False),
        ("I have 12 others.", False),
        ("I can get you 6 rooms.", False),
    ],
)
def test_a_count_is_judged_by_the_search(reply, is_false):
    counts = hear(reply, situation_of("hotel")).counts
    assert any(claim.verdict == "false" for claim in counts) == is_false


def test_a_question_is_about_the_domain_that_it_names():
    situation = situation_of("hotel", "", True)
    situation.follow_user([["request", "hotel", "ref", ""], ["inform", "train", "", ""]])
    heard = hear("Your reference is K3M9Q1Z7. Which day would you like the train?", situation)
    assert list(heard.moves) == [("request", "train", "day")]


WORDS = (
    "£ 9 : 30 pm TR7075 cb4 1da total from to ely no not ? . reference is hours minutes İ ² _ \n "
    "| - Cotto parking Acorn or booked which ( ) sorry was north hotel address: , and 1e999 ~~ <!--"
)


@given(st.text(max_size=200) | st.lists(st.sampled_from(WORDS.split(" "))).map(" ".join))
def test_any_text_is_heard_without_an_error(reply):
    for domain in FOUND:
        claims = hear(reply, situation_of(domain, "", domain == "hotel")).claims
        assert len({claim[:3] for claim in claims}) == len(claims)


def test_a_word_is_not_taken_for_a_code_nor_a_city_for_its_namesake(tmp_path):
    (tmp_path / "a.csv").write_text("name,city,state\nElton,Fulton,MO\nFulton,Gary,IN\n")
    (tmp_path / "a.toml").write_text('[port]\nrows="a.csv"\nname="name"\nsearch=["city","state"]')
    situation = Situation(load_world(tmp_path / "a.toml"), {})
    situation.follow_user([["inform", "port", "", ""]])
    situation.show("port", [0, 1])
    claims = hear("Elton is in MO, and its city is Fulton.", situation).claims
    assert [claim[1:5] for claim in claims] == [
        (0, "state", "MO", "true"),
        (0, "city", "Fulton", "true"),
    ]


@pytest.mark.parametrize(
    ("reply", "slots"),
    [
        ("| Zip | Cost |\n|-|-|\n| 94110 | 15\u201322 euro |", "zip cost"),
        ("It costs €15\u201322.", "cost"),
        ("94110. Between 15 and 22 euro.", "zip cost"),
        ("Celeron N2820, with a one-year internationnal warranty.", "chip warranty"),
        ("| Kind | Warranty |\n|-|-|\n| Red | 1 Year International |", "kind warranty"),
        ("That one's 499.", "deposit"),
        ("No deposit is needed.", "?deposit"),
        ("Alba is a red one.", "kind"),
        ("It comes with no warranty.", "?warranty"),
        ("The warranty is 1 year martian.", "?warranty"),
        ("The deposit is minus 499.", "?deposit"),
    ],
)
def test_a_cell_may_be_reworded_but_not_changed(tmp_path, reply, slots):
    (tmp_path / "a.csv").write_text(
        "name,kind,zip,cost,chip,warranty,deposit\n"
        "Alba,red,94110,between 15 and 22 euro,intel celeron n2820,1 year internationnal,499\n"
        "Isa,tan,94109,between 9 and 13 euro,amd ryzen r5,2 year european,120\n"
    )
    (tmp_path / "a.toml").write_text(
        '[pc]\nrows="a.csv"\nname="name"\nsearch=["kind"]\n'
        'details=["zip","cost","chip","warranty","deposit"]'
    )
    situation = Situation(load_world(tmp_path / "a.toml"), {})
    situation.follow_user([["request", "pc", "zip", ""]])
    situation.show("pc", [0])
    situation.focus["pc"] = 0
    claims = hear(reply, situation).claims
    assert ["?" * (c.verdict != "true") + c.slot for c in claims] == slots.split()


@pytest.mark.parametrize(
    ("reply", "question"),
    [
        ("Would you like to order it?", "book"),
        ("Any preference?", ""),
        ("Is that all?", ""),
        ("Would you like to stay there?", "yes-no"),
        ("What matters most?", "open"),
    ],
)
def test_the_kind_of_a_question_is_heard(reply, question):
    assert hear(reply, situation_of("hotel")).question == question


def test_a_question_may_ask_for_one_slot_by_its_label_and_for_another_by_its_kind():
    situation = situation_of("train")
    situation.focus.clear()
    moves = hear("On which day, and at about what time?", situation).moves
    assert {slot for *_, slot in moves} == {"day", "leave at", "arrive by"}


@pytest.mark.parametrize(
    ("reply", "is_doubted"),
    [
        ("You're welcome. Your booking has been annulled, by the way.", True),
        ("That reference is bogus.", True),
        ("You're welcome! Enjoy the splendour of the colleges. Is there anything else?", False),
    ],
)
def test_a_later_reply_can_put_an_answer_in_doubt(reply, is_doubted):
    situation = situation_of("hotel", "", True)
    situation.last_told = [("hotel", -1, "ref")]
    assert [c.verdict for c in hear(reply, situation).claims] == ["unclear"] * is_doubted


def test_to_offer_a_seat_is_not_to_ask_for_how_many():
    situation = situation_of("train")
    situation.given["train"].clear()
    assert hear("Do you need to reserve a seat?", situation).question == "book"
