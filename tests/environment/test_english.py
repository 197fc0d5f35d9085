"""Acts in English, in Cambridge and in worlds that say nothing of their words."""

import random

import pytest

from multiwoz_gym import load_world
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.schema import Domain, Slot
from multiwoz_gym.domain.world import World
from multiwoz_gym.english import Context, say, words_of
from multiwoz_gym.english.grammar import plural, with_article
from multiwoz_gym.errors import InputError
from multiwoz_gym.seeds import Stream
from multiwoz_gym.worlds.saving import save_world


def acts(domain, text):
    """From `inform area=east, request phone`."""
    parts = (part.partition(" ") for part in text.split(", "))
    return [[intent, domain, *rest.partition("=")[::2]] for intent, _, rest in parts]


def dialogue(domain, *turns, world=CAMBRIDGE):
    context = Context()
    return [
        say(world, ("user", "system")[at % 2], acts(domain, turn), None, context)
        for at, turn in enumerate(turns)
    ]


def one_column(key, kind="text", role="search", name="things"):
    slots = (Slot("name", "name"), Slot(key, role, kind))
    return Domain(name, slots, {"name": ["a", "b"], key: ["1", "2"]})


@pytest.mark.parametrize(
    ("domain", "turn", "ending"),
    [
        (
            "restaurant",
            "inform area=centre, inform food=italian, inform price range=cheap",
            " a cheap Italian restaurant in the centre.",
        ),
        (
            "hotel",
            "inform stars=4, inform type=guesthouse, inform parking=yes, inform internet=no",
            " a guesthouse with free parking and 4 stars and without free wifi.",
        ),
        ("hotel", "inform book stay=1, inform book people=3", " a room for 1 night for 3 people."),
        (
            "train",
            "inform leave at=09:15, inform day=the same day",
            " on the same day leaving after 09:15.",
        ),
        ("attraction", "inform area=same area as the hotel", " in the same area as the hotel."),
        (
            "taxi",
            "inform destination=the hotel, inform departure=the missing sock",
            " a taxi from The Missing Sock to the hotel.",
        ),
        ("police", "request phone", " the police station. Can you tell me the phone number?"),
        ("train", "inform NotBook=none", " I don't need a booking."),
    ],
)
def test_what_a_user_says_in_cambridge(domain, turn, ending):
    assert dialogue(domain, turn)[0].endswith(ending)


@pytest.mark.parametrize(
    ("turn", "said"),
    [
        ("nooffer parking=yes", "a place to stay with free parking."),
        ("nooffer parking=no", "a place to stay without free parking."),
        ("inform postcode=cb12dp, inform phone=unknown", "unknown and the postcode is CB12DP."),
        ("inform name=allenbell, inform name=avalon", "I have Allenbell and Avalon."),
        (
            "inform name=allenbell, inform name=avalon, inform area=east, inform area=north",
            "Allenbell, a place to stay in the east. Avalon is in the north.",
        ),
        ("select area=east, select area=west", "prefer one in the east or one in the west?"),
        ("offerbook name=avalon", "book a room at Avalon?"),
        ("offerbook name=none", "book a room?"),
        ("book none=0017, inform ref=0017", "I have booked a room. Your reference number is 0017."),
    ],
)
def test_what_the_system_says_in_cambridge(turn, said):
    assert say(CAMBRIDGE, "system", acts("hotel", turn)).endswith(said)


def test_a_turn_follows_from_the_earlier_ones():
    said = dialogue(
        "restaurant",
        "inform food=thai",
        "request area",
        "inform area=north",
        "nooffer food=thai",
        "inform food=indian",
        "inform food=thai",
        "inform food=indian",
        "inform name=kohinoor, recommend name=kohinoor, offerbook name=kohinoor",
        "inform book people=2",
    )
    assert said[2] == "In the north, please."
    assert said[3].endswith("a Thai restaurant, given your other wishes.")
    assert said[4].endswith("an Indian one instead?")
    assert said[6] == "No, I asked for an Indian one."
    assert said[7].count("Kohinoor") == 1
    assert said[8] == "Yes, please book a table for 2 people."


@pytest.mark.parametrize(
    ("key", "kind", "role", "value", "wish"),
    [
        ("pricerange", "text", "search", "budget", "in the budget price range"),
        ("isforbusinesscomputing", "yes-no", "search", "no", "that is not for business computing"),
        ("allowed_for_kids", "yes-no", "search", "yes", "that is allowed for kids"),
        ("pets_allowed", "yes-no", "search", "no", "that does not allow pets"),
        ("hasPool", "yes-no", "search", "no", "without a pool"),
        ("good_with_kids", "yes-no", "search", "yes", "that is good with kids"),
        ("comes_with_charger", "yes-no", "search", "no", "that does not come with charger"),
        ("city", "text", "search", "oslo", "in oslo"),
        ("goodformeal", "text", "search", "dinner", "good for dinner"),
        ("number_of_beds", "number", "search", "1", "with 1 bed"),
        ("seats", "number", "at_least", "4", "with at least 4 seats"),
        ("departure_time", "time", "at_least", "09:15", "with a departure time of 09:15 or later"),
        ("year", "number", "at_most", "2015", "from 2015 or earlier"),
        ("price", "number", "at_most", "500", "with a price of at most 500"),
        ("Opens at", "time", "at_most", "09:30", "that opens at 09:30 or earlier"),
        ("Duration", "time", "at_most", "02:30", "with a duration of at most 02:30"),
        ("Runtime (Minutes)", "number", "at_most", "90", "with a runtime of at most 90 minutes"),
        ("price (adult)", "number", "at_most", "9", "with a price (adult) of at most 9"),
        ("in stock", "yes-no", "search", "no", "that is not in stock"),
        ("available from", "text", "search", "May", "available from May"),
        ("sysmemory", "text", "search", "4 gb", "whose system memory is 4 gb"),
        ("zantukimar", "text", "search", "x", "whose zantukimar is x"),
        ("%s {}", "text", "search", "<b>{0} {noun}</b>", "whose %s {} is <b>{0} {noun}</b>"),
    ],
)
def test_a_bare_column_gives_a_phrase(key, kind, role, value, wish):
    assert words_of(one_column(key, kind, role)).description({key: value}) == f"a thing {wish}"


@pytest.mark.parametrize(
    ("name", "one", "two"),
    [
        ("laptops", "a laptop", "2 laptops"),
        ("sf_restaurants", "an sf restaurant", "2 sf restaurants"),
        ("Hotels_2", "a hotel", "2 hotels"),
        ("RentalCars", "a rental car", "2 rental cars"),
        ("campus", "a campus", "2 campuses"),
        ("cafes", "a cafe", "2 cafes"),
        ("hard drives", "a hard drive", "2 hard drives"),
    ],
)
def test_a_domains_name_gives_a_noun(name, one, two):
    words = words_of(one_column("size", name=name))
    assert (words.description({}), words.count("2")) == (one, two)


@pytest.mark.parametrize(
    ("key", "kind", "topic", "question", "told"),
    [
        ("Departs", "time", "the time that it departs", "When should it depart?", "departs at 1"),
        ("From", "text", "the origin", "Where from?", "the origin is 1"),
    ],
)
def test_a_title_that_is_no_noun_is_not_said_as_one(key, kind, topic, question, told):
    words = words_of(one_column(key, kind)).slots[key]
    assert (words.topic(), words.question()) == (topic, question)
    assert (words.fact("1") or words.statement("1")) == told


def test_articles_follow_the_sound():
    for words in ("an hour", "a European", "an 8 GB", "an 11 inch", "a 110", "an HP", "a USB"):
        assert with_article(words.split(" ", 1)[1]) == words
    assert plural("place to stay") == "places to stay"


def test_a_name_in_lower_case_keeps_its_spelling():
    world = World([one_column("size")])
    said = dialogue("things", "inform name=ab-1", "inform name=ab-1, inform size=2", world=world)
    assert said[1] == "That is ab-1. The size is 2."


def write_world(folder, words):
    (folder / "inns.csv").write_text("name,town,size,cost,wifi\nx,ely,xl,5,yes\ny,rye,s,7,no\n")
    lines = (
        'rows = "inns.csv"\nname = "name"\nsearch = ["town", "size", "wifi"]\nat_most = ["cost"]'
    )
    (folder / "inns.toml").write_text(f"[inn]\n{lines}\n{words}")
    return str(folder / "inns.toml")


def test_a_world_file_gives_its_own_words(tmp_path):
    words = """
        phrases = { town = "near {}", size = "{} {noun}" }
        facts = { cost = "costs {} a night" }
        units = { cost = "$" }
        questions = { cost = "What can you spend?" }
        spoken = { size = { xl = "extra large" } }
        capitals = { town = "words" }
        books = "a bed"
    """
    world = load_world(write_world(tmp_path, words))
    turns = "inform town=ely, inform size=xl", "inform cost=5, offerbook, request cost"
    wish, reply = dialogue("inn", *turns, world=world)
    assert wish.endswith(" an extra large inn near Ely.")
    assert reply.startswith("It costs $5 a night. ")
    assert reply.endswith(" book a bed? What can you spend?")
    assert load_world(save_world(world, tmp_path / "saved")) == world


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ('phrases = { town = "nearby" }', "phrases must be like"),
        ('facts = { wifi = "has {}" }', "holds yes or no"),
        ('spoken = { size = { xl = "s" } }', "would not be understood"),
    ],
)
def test_words_that_would_lose_a_value_are_refused(tmp_path, words, cause):
    with pytest.raises(InputError, match=cause):
        load_world(write_world(tmp_path, words))


@pytest.mark.parametrize("source", ["cambridge", *(f"generated:{seed}" for seed in range(12))])
def test_every_act_of_a_random_turn_is_said_and_can_be_read_back(source):
    world, draws, context = load_world(source), random.Random(source), Context()
    for turn in range(150):
        speaker, names = [("user", world.user_acts), ("system", world.system_acts)][turn % 2]
        chosen = draws.sample(names, min(len(names), draws.choice([1, 2, 4, 8, 60])))
        turn_acts, expected = [], []
        for name, intent, key, _ in chosen:
            domain, value = world.domains.get(name), ""
            if domain and (slot := domain.by_name.get(key)):
                words = words_of(domain).slots[key]
                if intent == "request":
                    asked = words.question().lower()[1:] if speaker == "system" else words.label
                    expected.append((asked, words.label))
                elif slot.kind == "yes-no":
                    value = draws.choice(["yes", "no"])
                    expected.append((words.label,))
                else:
                    value = draws.choice(domain.values(slot) or ["09:15"])
                    if slot.role == "booking":
                        value = slot.options[turn % len(slot.options)]
                    assert domain.read(slot, words.value(value)) == domain.read(slot, value)
                    expected.append((words.value(value),))
            elif domain and (intent == "book" or key in (domain.reference_slot, domain.count_slot)):
                value = str(draws.randrange(10**7, 10**8))
                if intent == "request" or domain.booking or key == domain.count_slot:
                    expected.append(("reference" if intent == "request" else value,))
            turn_acts.append([intent, name, key, value])
        said = say(world, speaker, turn_acts, Stream(turn), context)
        assert said[0].isupper() or said[0].isdigit(), said
        assert said[-1] in ".?" and "  " not in said and "\0" not in said, said
        for forms in expected:
            assert any(form.lower() in said.lower() for form in forms), (forms, turn_acts, said)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        (("from_location", "to_location"), "a bus from Ely to Leeds"),
        (
            ("depot city", "terminus city"),
            "whose depot city is Ely and whose terminus city is Leeds",
        ),
    ],
)
def test_two_columns_of_places_are_told_apart(keys, said):
    slots = (Slot("name", "name"), *(Slot(key, "search") for key in keys))
    cells = {"name": ["a", "b"], keys[0]: ["Ely", "Leeds"], keys[1]: ["Leeds", "Ely"]}
    turn = f"inform {keys[0]}=Ely, inform {keys[1]}=Leeds"
    assert said in dialogue("bus", turn, world=World([Domain("bus", slots, cells)]))[0]
