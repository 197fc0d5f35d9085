import io
import random
import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import multiwoz_agents
from multiwoz_agents import cli
from multiwoz_agents.language import Conversation
from multiwoz_agents.language.chat.observing import observe
from multiwoz_agents.text_agents import load_text_agent
from multiwoz_agents.text_agents.conversation import TextConversation
from multiwoz_gym import load_world

CAMPSITES = Path(__file__).parents[4] / "examples/campsites/campsites.toml"
TABLETS = """name,brand,memory,price,weight,battery,has_stylus
Slate One,Arno,4 gb,200,0.6,standard,no
Slate Pro,Arno,16 gb,900,0.7,excellent,yes
Wisp,Brill,8 gb,450,0.3,good,
Wisp Mini,Brill,4 gb,300,0.2,standard,no
Tome,Arno,8 gb,650,0.9,good,yes
Quill,Brill,8 gb,480,0.5,standard,yes
"""


def talk(world, lines):
    chat = Conversation(multiwoz_agents.load("serving"), world=world)
    return chat, [chat.reply(line).text for line in lines.split("|")]


@pytest.mark.parametrize(
    ("lines", "part"),
    [
        ("something under 500", "I have 4 tablets with a price of less than 500"),
        ("the cheapest", "Slate One has the lowest price"),
        ("the tome|lighter", "Wisp Mini has the lowest weight"),
        ("8gb ram under 470", "I have one tablet"),
        ("at least 8 gb", "I have 4 tablets"),
        ("which has the best battery?", "Slate Pro has the highest battery"),
        ("tabelts that aren't by Arno", "I have 3 tablets by Brill"),
        ("the quill|is it good for kids?", 'understand "kids"'),
        ("wisp|Wisp|does it have a stylus?", "is unknown"),
        ("which is lighter, the Quill or the Tome?", "Quill has the lowest weight"),
        (
            "a waterproof one with a stylus",
            '"waterproof", so I have left that out',
        ),
    ],
)
def test_a_bare_table_is_talked_about(tmp_path, lines, part):
    (tmp_path / "tablets.csv").write_text(TABLETS)
    assert part in talk(tmp_path / "tablets.csv", lines)[1][-1]


PETS = """name,breed,sex,age,good with kids,fee,trainer
Poppy,pug,female,2,no,$120,Ana
Rex,collie,male,9,yes,$200,Ana
Tilly,pug,female,6,yes,$90,Bo
Max,beagle,male,1,no,$300,Bo
Nell,collie,female,3,yes,$150,Bo
Finn,pug,male,4,no,$110,Ana
"""


@pytest.mark.parametrize(
    ("lines", "part"),
    [
        ("a girl, under 4 years old", "I have 2 pets whose sex is female, with an age of"),
        ("8 or over", "an age of at least 8"),
        ("a pug within 5 miles", "I didn't understand"),
        ("how old is Rex?|and Tilly?", "The age of Tilly is 6."),
        ("which is older, Max or Rex?|the younger one", "Max has the lowest age"),
        ("Tilly|is she a puppy? whats her breed", "The breed of Tilly is pug."),
        ("never had a pug before", "whose breed is pug"),
        ("a pug or a collie|forget pugs", "I have 2 pets whose breed is collie"),
        ("a pug|is it ok with children?|I need one that is", "Tilly"),
        ("Rex|one like him but cheaper", "Tilly has the lowest fee"),
        ("a pug|what kinds of pet are there?", "pug, collie or beagle"),
        ("fluffy under $150", '"fluffy", so I have left that out'),
        ("Rex|who trains him?", "Ana"),
    ],
)
def test_numbers_pronouns_and_follow_ups_find_their_column(tmp_path, lines, part):
    (tmp_path / "pets.csv").write_text(PETS)
    assert part in talk(tmp_path / "pets.csv", lines)[1][-1]


TRIPS = """name,from,to,date,departs,duration,distance (km),fare,guide speaks,type,toxic to pets
Dawn,Porth,Holm,2027-02-12,08:00,1h 30m,14,0,"English, Welsh",road,no
Noon,Porth,Holm,2027-03-02,13:30,1h 15m,9,11,English,coastal,yes
Dusk,Holm,Porth,2027-03-20,18:00,50 min,6,14,"English, German",coastal,no
"""


@pytest.mark.parametrize(
    ("lines", "part"),
    [
        ("from Holm to Porth", "I recommend Dusk"),
        ("something in the afternoon", "I have one trip in the afternoon"),
        ("what's on in march", "I have 2 trips"),
        ("under an hour", "I recommend Dusk"),
        ("which is quicker, Dawn or Noon?", "Noon has the lowest duration"),
        ("between 8 and 10 km", "I recommend Noon"),
        ("further than 5 miles", "I didn't understand"),
        ("a cruise", "I can search by"),
        ("a free one", "I have one trip whose fare is 0"),
        ("one in welsh", "I have one trip whose guide speaks"),
        ("a road trip", "I have one trip whose type is road"),
        ("pet safe trips", "Do you want one that is toxic to pets?"),
        ("pet safe trips|no", "I have 2 trips that are not toxic to pets"),
    ],
)
def test_routes_dates_units_and_lists_are_guessed_from_a_bare_table(tmp_path, lines, part):
    (tmp_path / "trips.csv").write_text(TRIPS)
    assert part in talk(tmp_path / "trips.csv", lines)[1][-1]


SCOPES = """name,aperture (mm),condition,price,weight
Arno,130,good,120,6
Brill,200,like new,290,24
Cole,250,fair,340,18
"""


@pytest.mark.parametrize(
    ("lines", "part"),
    [
        ("Brill or Cole|how much heavier is it?", "Brill has the highest weight"),
        ("Brill|is that the biggest aperture?", "Cole has the highest aperture. The aperture of B"),
        ("at least 8 inch aperture", "What is 8 inch in mm?"),
        ("at least 8 inch aperture|203", "I have one scope with an aperture of at least 203 mm"),
        ("I want one like new", "I have one scope whose condition is like new"),
    ],
)
def test_a_reply_is_about_the_column_unit_and_value_that_were_meant(tmp_path, lines, part):
    (tmp_path / "scopes.csv").write_text(SCOPES)
    assert part in talk(tmp_path / "scopes.csv", lines)[1][-1]


@pytest.mark.parametrize(
    ("slot", "line", "part"),
    [
        ("students", "just me", "for 1 student?"),
        ("students", "for Arno, one student", "for 1 student?"),
        ("riders", "two of us", "for 2 riders?"),
        ("places", "only him", "for 1 place?"),
        ("hours", "two of us", "How many hours?"),
    ],
)
def test_a_party_is_heard_for_any_count_of_people(tmp_path, slot, line, part):
    (tmp_path / "tutors.csv").write_text("name,area\nArno,north\nBrill,south\n")
    (tmp_path / "world.toml").write_text(
        '[tutor]\nrows = "tutors.csv"\nname = "name"\nsearch = ["area"]\n'
        f'booking = {{ {slot} = "count" }}\n'
    )
    assert talk(tmp_path / "world.toml", f"book Arno|{line}")[1][-1].endswith(part)


def test_texts_in_units_that_cannot_be_converted_are_not_ranked(tmp_path):
    (tmp_path / "hams.csv").write_text("name,weight\nArno,900 g\nBrill,2 lb\nCole,3 stone\n")
    assert "lowest" not in talk(tmp_path / "hams.csv", "the lightest ham")[1][-1]


@pytest.mark.parametrize(
    ("lines", "part"),
    [
        ("which closes latest?", "Owl has the latest"),
        ("for 5 players", "I have one club"),
        ("an unlicensed one", "I recommend Lark"),
    ],
)
def test_midnight_ranges_and_opposites_are_understood(tmp_path, lines, part):
    (tmp_path / "clubs.csv").write_text(
        "name,opens,closes,min players,max players,licensed\n"
        "Owl,18:00,02:00,6,8,yes\nLark,07:00,16:00,2,4,no\nWren,12:00,23:00,4,6,yes\n"
    )
    assert part in talk(tmp_path / "clubs.csv", lines)[1][-1]


def test_a_party_must_fit(tmp_path):
    (tmp_path / "huts.csv").write_text("name,sleeps\nNest,2\nBarn,6\n")
    (tmp_path / "world.toml").write_text(
        '[hut]\nrows = "huts.csv"\nname = "name"\nat_least = ["sleeps"]\n'
        'booking = { guests = "count" }\n'
    )
    assert "Barn" in talk(tmp_path / "world.toml", "a hut for 5 people|yes")[0].bookings[0]
    assert not talk(tmp_path / "world.toml", "the Nest for 9 people|yes|yes")[0].bookings
    assert "Barn" in talk(tmp_path / "world.toml", "the Nest for 5 people|yes|yes")[0].bookings[0]


def test_a_unit_finds_the_column_that_is_named_after_it(tmp_path):
    rows = [f"Car{n},{('Arno', 'Brill')[n % 2]},{2010 + n},{n}5000,{n + 1}2000" for n in range(8)]
    (tmp_path / "cars.csv").write_text("\n".join(["name,make,year,mileage,price", *rows]))
    _, (by_miles, by_age) = talk(tmp_path / "cars.csv", "under 30000 miles|less than 5 years old")
    assert by_miles.startswith("I have 3 cars with a mileage of less than 30000.")
    assert by_age.startswith("I didn't understand")


def test_a_row_is_found_by_its_code_and_a_wish_that_is_in_the_way_is_dropped_on_a_yes(tmp_path):
    rows = [f"Port {n},P{n}X,Town{n // 2},{('OR', 'TX')[n > 5]},{n}.5" for n in range(12)]
    (tmp_path / "ports.csv").write_text("\n".join(["name,code,city,state,depth", *rows]))
    _, replies = talk(
        tmp_path / "ports.csv", "one in Town1|in Texas|yes|what is the depth of P3X and P4X?"
    )
    assert "I do have 6 ports in TX, such as" in replies[1]
    assert replies[2].startswith("I have dropped your wish about the city.")
    assert replies[3].startswith("I have Port 3 (depth 3.5) and Port 4 (depth 4.5).")


def test_a_world_file_books_with_its_own_details():
    chat, _ = talk(CAMPSITES, "a cabin in the woods that allows dogs|book it|2|friday|cash|yes")
    (receipt,) = chat.bookings
    assert receipt.startswith("campsite: Blackthorn Wood cabin, day friday, nights 2, payment cash")


def test_a_world_file_gives_its_own_words(tmp_path):
    (tmp_path / "tablets.csv").write_text(TABLETS)
    (tmp_path / "world.toml").write_text(
        '[tablet]\nrows = "tablets.csv"\nname = "name"\nsearch = ["brand"]\ndetails = ["weight"]\n'
        'domain_words = ["slab"]\nslot_words = { weight = ["heft"] }\n'
        'hints = { brand = { Brill = ["finnish"] } }\n'
    )
    _, (found, told) = talk(tmp_path / "world.toml", "a finnish slab|what's the heft?")
    assert found.startswith("I have 3 tablets by Brill.")
    assert "0.3" in told


def test_cells_and_lines_stay_text_in_the_terminal(tmp_path, monkeypatch, capsys):
    (tmp_path / "inns.csv").write_text("name,area\nMill\x1b[2J,north\nSwan,south\nBell,north\n")
    monkeypatch.setattr("sys.stdin", io.StringIO("an inn in the north with \x1b[31m gold\n"))
    cli.main(["chat", "serving", "--acts", "--world", str(tmp_path / "inns.csv")])
    output = capsys.readouterr().out
    assert r"Mill\x1b[2J" in output
    assert "\x1b" not in output


@pytest.mark.parametrize("seed", range(4))
def test_in_any_world_only_what_was_read_back_is_booked(seed):
    rng, world = random.Random(seed), load_world(f"generated:{seed}")
    words = ["yes", "no", "book it", "the cheapest", "under 50", "at 7", "2", "friday", "not"]
    words += ["which ones?", "the second one", "cancel it", "how much?", "later", "is it"]
    for domain in world.domains.values():
        words += [domain.name, *(s.key for s in domain.slots)]
        words += [rng.choice(domain.values(s) or ["?"]) for s in domain.slots]
    chat, question = Conversation(multiwoz_agents.load("random", world=world), world=world), ""
    for _ in range(200):
        reply = chat.reply("yes" if "Shall I" in question else " ".join(rng.sample(words, 2)))
        assert "Shall I" in question or not (reply.bookings or reply.cancellations)
        assert not re.search(r"\b(?:None|dontcare|nan)\b", reply.text), reply.text
        question = reply.text


@pytest.mark.parametrize("source", ["cambridge", CAMPSITES])
def test_the_agent_sees_what_the_environment_would_show(source):
    world = load_world(source)
    env, agent = gym.make("MultiWOZ-v1", world=world), multiwoz_agents.load("serving", world=world)
    for seed in range(20):
        (observation, _), said, is_over = env.reset(seed=seed), [], False
        while not (is_over or any(act[0] == "nobook" for act in said)):
            state, heard = env.unwrapped.dialogue_state, env.unwrapped.transcript.turns[-1].acts
            counts = dict.fromkeys(world.domains, 1) | {d: len(m) for d, m in state.matches.items()}
            own, legal = observe(
                world,
                heard,
                world.acts_to_action(said, strict=False),
                state.belief,
                counts,
                state.booked,
            )
            np.testing.assert_array_equal(own, observation)
            np.testing.assert_array_equal(legal, env.unwrapped.action_masks()[1::2])
            observation, _, is_over, _, _ = env.step(
                agent.predict(observation, action_masks=legal)[0]
            )
            said = env.unwrapped.transcript.turns[-2].acts


@pytest.mark.parametrize(("line", "count"), [("yes", 1), ("no", 0), ("yes, for 3 people", 0)])
def test_a_text_agent_books_only_after_a_plain_yes(line, count):
    chat = TextConversation(load_text_agent("script"))
    chat.reply("I need a restaurant called the nirala.")
    asked = chat.reply("Please book a table for 2 people on Monday at 19:30.")
    assert asked.text == "Shall I book a table at The Nirala for 2 people on Monday at 19:30?"
    assert (asked.bookings, len(chat.reply(line).bookings)) == ([], count)
