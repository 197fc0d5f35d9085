import datetime
import io
import random
import re
import subprocess
import sys

import pytest

import multiwoz_agents
from multiwoz_agents import cli
from multiwoz_agents.language import Conversation
from multiwoz_agents.language.chat.conversation import TOO_LONG
from multiwoz_agents.language.understanding import Understanding
from multiwoz_gym.cambridge.database import query

MONDAY = datetime.date(2025, 1, 6)
TABLE = "Book Golden Wok for 4 on Friday at 7"
TWO_TABLES = f"{TABLE}|yes|and one at Cotto on Saturday|yes"
WOK = "restaurant: golden wok, time {}, day {}, people {}, reference 00000068"

# Each is what a person types, with `|` between the lines, and the bookings that stand at the end.
WISHES = {
    "Italian food in the centre, cheap|can you book it for 4 at 7?|friday|"
    "No, not 7 people, 4 people|yes": [
        "restaurant: pizza hut city centre, time 19:00, day friday, people 4"
    ],
    "a cheep hotle in the nrth|3 nights from monday, just me|y": [
        "hotel: city centre north b and b, stay 3, day monday, people 1"
    ],
    "Good morning! We're visiting with two kids, are there any museums worth seeing?|yes": [],
    f"{TABLE}|no|make it half past eight|yes please": [WOK.format("20:30", "friday", 4)],
    f"{TABLE}|make it 8|people|ok": [WOK.format("19:00", "friday", 8)],
    f"{TABLE}|yes, for 5|yes": [WOK.format("19:00", "friday", 5)],
    f"{TABLE}|yes|change it to tomorrow|yes": [WOK.format("19:00", "tuesday", 4)],
    f"{TABLE}|yes|change it to tomorrow|no|never mind": [WOK.format("19:00", "friday", 4)],
    f"{TABLE}|yes|cancel it|no": [WOK.format("19:00", "friday", 4)],
    f"{TABLE}|yes|cancel it|yes": [],
    f"{TABLE}|is it in the north?|good|Great, thanks": [],
    f"{TABLE}|ok, what's the address?|thanks|bye|bye": [],
    f"{TABLE}|yes|that's all I need today|yes": [WOK.format("19:00", "friday", 4)],
    f"{TABLE}|Yes. And a taxi there from the Acorn, in time for our table|arrive by 7|yes": [
        WOK.format("19:00", "friday", 4),
        "taxi: destination golden wok, departure acorn guest house, arrive by 19:00",
    ],
    "train to norwich|saturday|after 9am|anything later?|2 tickets|yes, and back on sunday evening"
    "|yes": [
        "cambridge 10:36 norwich 11:55 saturday, people 2",
        "norwich 17:16 cambridge 18:35 sun",
    ],
    "to kings cross on monday after 9am|the next one|ok the 9 oclock one then, two tickets|yes": [
        "cambridge 09:00 london kings cross 09:51 monday, people 2"
    ],
    "I need a hotel and a train from Ely on Tuesday|expensive, in the north|no|try the centre"
    "|my wife and I, Tuesday to Thursday|Sounds good|I'd like to get in before noon|same people"
    "|please do": ["gonville hotel, stay 2, day tuesday, people 2", "ely 11:35 cambridge 11:52"],
    "cheap curry|which ones?|the third one|book it|5|sunday|1pm|that's right": [
        "restaurant: the gandhi, time 13:00, day sunday, people 5"
    ],
    "We're up from London and want a park in the north|a cab there from Avalon at 10|yes": [
        "taxi: leave at 10:00, destination milton country park, departure avalon"
    ],
    "I have a table at Cotto at 8, can you get me a taxi there?|from Trinity|yes": [
        "taxi: destination cotto, departure trinity college, arrive by 20:00"
    ],
    "train to Ely on Sunday|I go to church in the morning, so not before half past eleven|just me"
    "|what time does it get in|ok do it": ["cambridge 11:50 ely 12:07 sunday, people 1"],
    "I need taxi|from train station|12 Mill Road|at 5 and half|wrong way round|ok": [
        "taxi: leave at 17:30, destination cambridge train station, departure 12 mill road"
    ],
    "a cheap italian in the centre, anything but Pizza Hut|not Ask Restaurant|2, friday, 7pm|ok": [
        "zizzi cambridge"
    ],
    "cheap eats in the centre|surprise me|no pizza|for 2 on friday at 7|y": ["charlie chan"],
    "dinner in the south, anything but chinese|cheap|2, friday, 7pm|y": ["nandos,"],
    "Friday something Japanese and Saturday something Korean, 4 people, 7:30|4 at 7:30|yes|yes": [
        "wagamama, time 19:30, day friday, people 4",
        "little seoul, time 19:30, day saturday, people 4",
    ],
    "Book Cotto for 2 on Friday at 8 and the Avalon for the same night|yes|1 night, 2 people|yes"
    "|drop the dinner but keep the room|yes": ["avalon, stay 1, day friday, people 2"],
    "the Acorn for Friday and Saturday night, two adults and a child|yes"
    "|we'll stay Sunday night as well|yes": ["acorn guest house, stay 3, day friday, people 3"],
    "the cheapest room in town|from the 9th of January until the 11th, a single|Okay we take it": [
        "rosa's bed and breakfast, stay 2, day thursday, people 1"
    ],
    f"{TABLE}|yes|one of us has dropped out|yes|can we do the day after?|yes": [
        WOK.format("19:00", "saturday", 3)
    ],
    f"{TABLE}|7 might be tight. 7.30?|yes": [WOK.format("19:30", "friday", 4)],
    f"{TABLE}. Do they take dogs?|ok": [],
    f"{TABLE}|yes I know, is it far?|let me think": [],
    f"{TABLE}|yes|we can't make it any more|yes": [],
    "I must get to Stansted by 1pm on Monday|1 ticket|yes"
    "|and a taxi from Avalon to the station to catch it|be there by 11:25|yes": [
        "cambridge 11:40 stansted airport 12:08 monday",
        "departure avalon, arrive by 11:25",
    ],
    "a cheap hotel with parking, 2 people, 3 nights from tuesday|how much is one night?|yes": [
        "stay 3, day tuesday, people 2"
    ],
    "the Nandos in the city centre|a table for 3 tonight at 8|yes": ["nandos city centre"],
    "nandos|the south one|for 2 on friday at 7|yes": ["restaurant: nandos,"],
    "a taxi from the Gonville to the station, my train's at quarter to five|the hotel|yes": [
        "departure gonville hotel, arrive by 16:45"
    ],
    "a train from ely on friday, arriving by 10|yes one please|yes": ["09:52 friday, people 1"],
    f"{TABLE}|how much is Cotto?|which is cheaper|yes": [WOK.format("19:00", "friday", 4)],
    f"{TABLE}|no saturday|no 8pm|yes": [WOK.format("20:00", "saturday", 4)],
    "Avalon for 3, Monday to Wednesday|change that to Tuesday to Friday|yes": [
        "avalon, stay 3, day tuesday"
    ],
    "2 tickets to Ely on Friday after 3pm|yes|also one on saturday|after 9|book it|yes"
    "|I need another ticket|yes": ["friday, people 2", "09:50 ely 10:07 saturday, people 3"],
    f"{TABLE}|yes|cancel Golden Wok and book Cotto|yes": ["cotto, time 19:00, day friday"],
    f"{TABLE}|yes|we'll be half an hour late|yes": [WOK.format("19:30", "friday", 4)],
    f"{TABLE}|yes I want to change it|yeah no": [],
    f"{TABLE}|yes, in the morning|yes": [WOK.format("07:00", "friday", 4)],
    "taxi from Avalon to Cotto at 7pm|yes|change pickup to Clare Hall|yes": [
        "destination cotto, departure clare hall"
    ],
    "a 4 star hotel in the centre for 2, 2 nights from monday|no, I said hotel|yes": [
        "university arms hotel"
    ],
    f"{TABLE}|is Zizzi cheaper?|yes": [WOK.format("19:00", "friday", 4)],
    "2 tickets from London on Monday after 1pm|Liverpool Street please|yes": ["liverpool street"],
    "2 tickets to Ely on Friday after 5pm|when is the last train back?|yes|yes": [
        "cambridge 17:50 ely",
        "ely 23:35 cambridge",
    ],
    "Book the Ritz for 2 on Friday at 7|yes|yes": [],
    "2 tickets to Ely on Friday at about 10 and go back around 4|yes|yes": [
        "cambridge 09:50 ely 10:07 friday",
        "ely 15:35 cambridge 15:52 friday",
    ],
    f"{TABLE}|yes|and one at Cotto on Saturday|yes|change the Friday one to 9pm|yes": [
        "cotto, time 19:00, day saturday",
        WOK.format("21:00", "friday", 4),
    ],
    "a taxi to pick me up from Clare Hall and drop me at Cotto by 7:15|ok good book please": [
        "destination cotto, departure clare hall, arrive by 19:15"
    ],
    "No Indian, no Chinese. Dinner in the north, cheap|2, friday, 7pm|y": ["da vinci pizzeria"],
    "tell me about wagamamas|a taxi there from Avalon at 6pm|yes": ["destination wagamama"],
    "I must be at the hospital for 9 on Monday, I'm coming from Ely by train|2 tickets|yes"
    "|cancel my son's ticket|yes": ["ely 07:35 cambridge 07:52 monday, people 1"],
    "taxi from Avalon to Cotto at 7pm|yes|quarter of an hour earlier|yes": ["leave at 18:45"],
    f"{TABLE}|yes|two more are coming. can you make it 6|yes": [WOK.format("19:00", "friday", 6)],
    "which is cheaper, Ashley or the Gonville?|the cheaper one, just me, wed to fri|yes": [
        "ashley hotel, stay 2"
    ],
    f"{TABLE}|yes|also book it for 2 on Saturday|yes": ["00000068", "people 2, reference 00000069"],
    f"{TABLE}|yes but not friday|sunday|yes": [WOK.format("19:00", "sunday", 4)],
    f"{TABLE}|yes, 25:00|yes, and my sister too|yes, Friday week|exactly where is it": [],
    f"{TABLE}|yes as long as it's cheap|ok I will ask my husband|yes": ["golden wok"],
    f"{TABLE}|yes|cancel it|yes I want to keep it|leave the booking alone|yes": ["people 4"],
    "Cotto for 2 or 3 on friday or saturday|3|saturday|8|yes": ["20:00, day saturday, people 3"],
    "2 tickets to Ely on Friday after 3pm|yes the 15:50 is fine": ["cambridge 15:50 ely"],
    "Ask for 2 on friday at 7|yes": ["ask restaurant"],
    f"{TABLE}|yes|my friend says Cotto is better, can we switch?|what? no, Cotto|yes": ["cotto"],
    f"{TABLE}|yes|Cotto is cheaper, switch to that|yes": ["cotto"],
    f"{TWO_TABLES}|drop the friday one, keep saturday|yes": ["cotto"],
    f"{TWO_TABLES}|cancel friday not saturday|yes": ["cotto"],
    f"{TWO_TABLES}|cancel it|cancel it, keep saturday": ["golden wok", "cotto"],
    "taxi from Avalon to Cotto at 7pm|yeah and a museum?": ["destination cotto"],
    "Golden Wok friday 8|the time|2|yes": [WOK.format("20:00", "friday", 2)],
    "Golden Wok for 2, friday 8 in the night|yes": [WOK.format("20:00", "friday", 2)],
    f"{TABLE}|I think I'd better leave it for now, sorry|yes": [],
    f"{TABLE}|Yes that's right dear, thank you ever so much": ["golden wok"],
    f"{TABLE}|If you would be so kind.": ["golden wok"],
    f"{TABLE}|obviously not|yes": [],
    f"{TABLE}|is that the cheapest?|yes": ["golden wok"],
}


@pytest.fixture(scope="module")
def nlu():
    return Understanding.load()


def talk(nlu, lines, agent="rules"):
    conversation = Conversation(multiwoz_agents.load(agent), nlu, today=MONDAY)
    return conversation, [conversation.reply(line) for line in lines.split("|")]


@pytest.mark.parametrize("agent", ["rules", "inform-everything", "ppo-bc", "bc"])
def test_people_get_what_they_wanted(nlu, agent):
    for lines, wanted in WISHES.items():
        bookings = talk(nlu, lines, agent)[0].bookings
        assert len(bookings) == len(wanted), (lines, bookings)
        assert all(part in receipt for part, receipt in zip(wanted, bookings, strict=True)), lines


def test_a_change_gives_a_receipt_for_both_bookings(nlu):
    _, (asked, booked, _, changed) = talk(nlu, f"{TABLE}|yes|for 6 people instead|yes")
    old, new = WOK.format("19:00", "friday", 4), WOK.format("19:00", "friday", 6)
    assert asked.text.endswith(
        "Shall I book a table at Golden Wok for 4 people on Friday at 19:00?"
    )
    assert (asked.bookings, booked.bookings) == ([], [old])
    assert (changed.cancellations, changed.bookings) == ([old], [new])


def test_counts_and_answers_are_the_databases(nlu):
    rows = query("attraction", {"type": "museum", "area": "east"})
    _, replies = talk(nlu, "museums in the east|which ones?|the last one|what's it called?|phone?")
    assert f"I have {len(rows)} museums in the east." in replies[0].text
    assert all(row["name"] in replies[1].text.lower() for row in rows)
    assert rows[-1]["name"] in replies[3].text.lower()
    assert rows[-1]["phone"] in replies[4].text


@pytest.mark.parametrize(
    ("lines", "parts"),
    [
        (
            "Which is cheaper, the Ashley or Lovell Lodge?",
            ["75 pounds a night for a double", "65 pounds a"],
        ),
        ("the nightclub with the cheapest entry", ["Soul Tree", "4 pounds"]),
        ("a train to kings cross on monday after 9am", ["at or after 09:00", "leaves at 09:00"]),
        ("how much is a ticket to Norwich|Tuesday", ["17.60 pounds"]),
        ("a museum about science", ["Whipple"]),
        ("Does the Avalon take dogs?", ['understand "dogs"']),
        ("what kinds of food are there?", ["Indian, Chinese"]),
        ("restaurants that aren't pricey", ["53 cheap or moderately priced restaurants"]),
        ("a free swimming pool", ["I don't know of any", "the entrance fee is unknown"]),
        ("cheap italian|Pizza Hut?! No, I meant somewhere posh", ["expensive Italian"]),
        (
            "Avalon or Lovell Lodge|do both have parking?",
            ["Avalon (has no free", "Lodge (has free"],
        ),
        (f"{TABLE}|make it 5 people", ["The number of people is now 5, not 4."]),
        ("a cheap greek restaurant", ['understand "greek"', "left that out"]),
        ("colleges called saint|which ones?", ["2 colleges called Saint Catharine's College or"]),
        ("chinese in the east|are there any cheap ones in the west at all?", ["2 cheap"]),
        ("avalon|it has parking right?", ["Avalon has no free parking."]),
        ("dinner, not chinese indian or italian", ["is not Chinese, Indian or Italian"]),
        ("a free park|no, a different park", ["Milton Country Park"]),
        ("I booked Cote last week and want to cancel it", ["no booking in this chat"]),
        ("a cheap indian in the centre and a museum in the west|the museum?", ["in the west"]),
        ("does the avalon have parking? i'm driving", ["Avalon has no free parking."]),
        ("scudamores|ok give me their number, ill ring", ["01223359750"]),
        ("how much is el shaddai|and alexander?", ["50 pounds a night for a double"]),
        ("a train to ely on monday after 9am|is there an earlier one", ["07:50"]),
        ("cotto|wats the adress again", ["The address of Cotto is"]),
        ("Never been to Cambridge before. what is there to do in the centre?", ["attractions"]),
        ("I've already tried Sala Thong, any other thai?", ["I recommend Bangkok City"]),
        ("a restaurant for my mum, she loves jazz", ['understand "jazz"']),
        (f"{TABLE}|I need a museum", ["What I read back is not done yet."]),
        (f"{TWO_TABLES}|Cotto on Saturday for 4", ["Nothing has changed.", "Golden Wok"]),
    ],
)
def test_questions_get_their_answers(nlu, lines, parts):
    text = talk(nlu, lines)[1][-1].text
    assert all(part in text for part in parts), text


def test_the_next_earlier_train_is_not_called_the_earliest(nlu):
    text = talk(nlu, "a train to ely on monday after 3pm|anything earlier?")[1][-1].text
    assert "13:50" in text
    assert "earliest" not in text


def test_a_value_without_a_domain_is_asked_about_and_kept(nlu):
    conversation, (first, _) = talk(nlu, "something cheap in the east|a restaurant")
    assert first.text == "Is that for a place to stay or a restaurant?"
    assert conversation.belief["restaurant"]["area"] == "east"


def test_the_agent_decides_what_is_told_unasked(nlu):
    phone = query("restaurant", {"name": "golden wok"})[0]["phone"]
    assert phone not in talk(nlu, "golden wok")[1][0].text
    assert phone in talk(nlu, "golden wok", "inform-everything")[1][0].text


@pytest.mark.parametrize("seed", range(4))
def test_whatever_is_said_only_what_was_read_back_is_booked_or_cancelled(nlu, seed):
    rng = random.Random(seed)
    lines = [line for conversation in WISHES for line in conversation.split("|")]
    conversation, question, booked = Conversation(multiwoz_agents.load("random"), nlu), "", 0
    for _ in range(150):
        agrees = "Shall I" in question and rng.random() < 0.5
        line = (
            "yes" if agrees else rng.choice((" ", ", ")).join(rng.sample(lines, rng.choice((1, 2))))
        )
        reply = conversation.reply(line)
        for receipt in reply.bookings:
            details = re.findall(r"\d\d:\d\d|\w+day|(?<=people )\d+|(?<=stay )\d+", receipt)
            assert all(detail in question.partition("Shall I")[2].lower() for detail in details)
        assert "Shall I" in question or not (reply.bookings or reply.cancellations)
        assert not re.search(r"!\.| [.,?]|\.\.|\b(?:None|dontcare)\b", reply.text), reply.text
        question, booked = reply.text, booked + len(reply.bookings)
    assert booked > 2


def test_the_command_survives_any_line_and_ends_at_goodbye(monkeypatch, capsys):
    lines = [b"\xef\xbb\xbf", b"  ", b"\xff\x00 zorp \xf0\x9f\x99\x82", b"x" * 999, b"y " * 50_000]
    lines += [b"/NEW", TABLE.encode(), b"yes", b"cancel it", b"yes", b"Cheerio", b"unread"]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"\r\n".join(lines))))
    cli.main(["chat"])
    output, receipt = capsys.readouterr().out, WOK.format("19:00", "friday", 4)
    assert output.startswith("The agent is ppo-bc.")
    assert TOO_LONG in output
    assert f"\nbooked {receipt}\n" in output
    assert f"\ncancelled {receipt}\n" in output
    assert output.count("system: ") == 8


def test_the_default_agent_needs_neither_torch_nor_numba():
    program = (
        "import sys; from multiwoz_agents import cli; cli.main(['chat']); "
        "assert not {'torch', 'numba'} & sys.modules.keys()"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", program], input=f"{TABLE}\nyes\n", text=True
    )
    assert output.startswith("The agent is ppo-bc.")
    assert "\nbooked restaurant: golden wok" in output
