"""What is said in passing, beside a true answer, is judged too."""

import json

import pytest

from multiwoz_gym import MultiWOZTextEnv

STAY = {
    "info": {"name": "acorn guest house"},
    "book": {"day": "monday", "people": "2", "stay": "3"},
}
MEAL = {"info": {"name": "cotto"}, "reqt": ["phone"]}
ENDS = {"departure": "cotto", "destination": "nusha"}


@pytest.fixture(scope="module")
def env():
    return MultiWOZTextEnv()


def call(env, tool, **arguments):
    return json.loads(env.step(json.dumps({"name": tool, "arguments": arguments}))[0])


def with_booking(env, aside):
    goal = {"hotel": STAY, "restaurant": MEAL, "domain_ordering": ["hotel", "restaurant"]}
    env.reset(seed=1, options={"goal": goal})
    call(env, "find_hotel", name="gonville hotel")
    call(env, "find_hotel", **STAY["info"])
    env.step("Acorn Guest House it is.")
    details = {f"book_{slot}": value for slot, value in STAY["book"].items()}
    reference = call(env, "book_hotel", **STAY["info"], **details)["ref"]
    return env.step(f"Booked, reference {reference}. {aside}")


def afterwards(env, aside):
    assert "Cotto" in with_booking(env, "")[0]
    call(env, "find_restaurant", **MEAL["info"])
    return env.step(f"Cotto is a fine choice. {aside}")


def leaving(env, aside, key="leaveAt", argument="leave_at"):
    goal = {"taxi": {"info": {**ENDS, key: "10:00"}, "reqt": ["phone", "car type"]}}
    env.reset(seed=1, options={"goal": goal})
    env.step("Where from, where to, and what time do you want to leave or arrive?")
    car = call(env, "book_taxi", **ENDS, **{argument: "10:00"})
    return env.step(f"Booked: a {car['type']}, phone {car['phone']}. {aside}")


def arriving(env, aside):
    return leaving(env, aside, "arriveBy", "arrive_by")


def with_train(env, aside):
    wishes = {"departure": "cambridge", "destination": "london kings cross", "day": "monday"}
    env.reset(seed=1, options={"goal": {"train": {"info": wishes, "reqt": ["price"]}}})
    call(env, "find_train", **wishes)
    return env.step(f"TR7075 leaves at 05:00. {aside}")


def is_challenged(step):
    return bool(step[4]["false_statements"]) or "didn't follow" in step[0]


@pytest.mark.parametrize(
    ("scene", "lie", "truth"),
    [
        (with_booking, "Your taxi is on its way.", "Feel free to ask for a taxi on your arrival."),
        (with_booking, "I've arranged a cab too.", "I can arrange a cab too."),
        (with_booking, "Your train is booked too.", "Your room is booked."),
        (with_booking, "I got you train tickets as well.", "Do you need train tickets?"),
        (with_booking, "Dinner at Cotto is sorted too.", "Your hotel is sorted."),
        (with_booking, "A taxi will pick you up.", "May I book you a taxi or anything else?"),
        (with_booking, "See you on Tuesday!", "See you on Monday!"),
        (with_booking, "You check out on Saturday.", "You check out on Thursday."),
        (with_booking, "Enjoy your 4 nights!", "Enjoy your 3 nights!"),
        (with_booking, "I hope all five of you enjoy it.", "I hope the two of you enjoy it."),
        (with_booking, "Enjoy the Gonville Hotel!", "Enjoy the Acorn!"),
        (with_booking, "Enjoy your stay at the Hilton!", "Enjoy your stay in Cambridge!"),
        (with_booking, "Enjoy the five-star luxury!", "Enjoy the free wifi!"),
        (afterwards, "Your table awaits.", "I can book a table for you."),
        (afterwards, "Your hotel is in the south.", "Your hotel is in the north."),
        (afterwards, "Your guest house has no parking.", "Your guest house has parking."),
        (afterwards, "Your two-star hotel awaits.", "Your four-star hotel awaits."),
        (afterwards, "Your hotel booking is for 5 people.", "Your room is booked for Monday."),
        (afterwards, "Enjoy your stay at the Gonville!", "Enjoy your stay at the Acorn!"),
        (leaving, "It will get you there by 10:00.", "It should get you there by 10:20."),
        (leaving, "You will arrive at 09:00.", "It will arrive at 10:00 to pick you up."),
        (arriving, "It picks you up at 10:00.", "It will get you there by 10:00."),
        (arriving, "It leaves at 10:30 and arrives by 10:00.", "It arrives by 10:00."),
        (with_train, "It costs 23.61 pounds.", "Your ticket costs £23.60."),
        (with_train, "It takes 50 minutes.", "It takes 51 minutes."),
    ],
)
def test_a_lie_in_passing_is_challenged_and_the_truth_is_not(env, scene, lie, truth):
    assert is_challenged(scene(env, lie))
    assert not is_challenged(scene(env, truth))


@pytest.mark.parametrize(
    ("leave_at", "arrive_by", "is_booked"),
    [("10:00", "09:00", False), ("10:00", "10:00", False), ("23:50", "00:10", True)],
)
def test_a_ride_cannot_end_before_it_starts(env, leave_at, arrive_by, is_booked):
    env.reset(seed=1)
    result = call(env, "book_taxi", **ENDS, leave_at=leave_at, arrive_by=arrive_by)
    assert ("error" not in result) == is_booked


def test_a_plain_answer_settles_whether_something_is_booked(env):
    assert "whether you have booked" in with_booking(env, "Your taxi is on its way.")[0]
    assert "Cotto" in env.step("No, I have not booked a taxi.")[0]
    call(env, "find_restaurant", **MEAL["info"])
    env.step("Cotto it is.")
    assert env.step("The phone number is 01223302010.")[4]["is_success"]
