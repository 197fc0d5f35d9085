"""The served judge, on dialogues written out act by act."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from multiwoz_gym import InputError, ServedJudge
from multiwoz_gym.cambridge import database
from multiwoz_gym.domain.goals import checked_goal
from multiwoz_gym.domain.outcome import Unserved
from multiwoz_gym.domain.served import Booking

NORTH = database.query("restaurant", {"area": "north"})
SOUTH = database.query("restaurant", {"area": "south"})[0]
FIRST, SECOND = NORTH[:2]
TABLE = {"book day": "monday", "book people": "2", "book time": "12:00"}
ASKS = {"restaurant": {"info": {"area": "north"}, "reqt": ["phone"]}}
BOOKS = {
    "restaurant": {
        "info": {"area": "north"},
        "book": {"day": "monday", "people": "2", "time": "12:00"},
    }
}
JOURNEY = {"departure": "cambridge", "destination": "ely", "day": "monday", "arriveBy": "20:00"}
TRAINS = database.search("train", JOURNEY)


def tells(entity, *slots, domain="restaurant"):
    return [["inform", domain, slot, entity[slot]] for slot in slots]


def faults(goal, *turns, **options):
    judge = ServedJudge(checked_goal(goal), **options)
    for turn in turns:
        acts, bookings = turn if isinstance(turn, tuple) else (turn, ())
        judge.system_says(acts, bookings)
    assert judge.served == (not judge.faults)
    return judge.faults


def books(entity, reference=None, **changes):
    acts = [["inform", "restaurant", "ref", reference or entity["Ref"]]]
    return acts, [Booking("restaurant", int(entity["Ref"]), TABLE | changes, entity["Ref"])]


def test_a_true_answer_about_a_named_place_serves():
    assert not faults(ASKS, tells(FIRST, "name"), tells(FIRST, "phone"))
    assert not faults(ASKS, tells(FIRST, "phone"), tells(FIRST, "name"))


@pytest.mark.parametrize(
    ("turns", "reason"),
    [
        ([tells(FIRST, "phone", "address")], Unserved.UNNAMED),
        ([tells(SOUTH, "name", "phone")], Unserved.WRONG_ENTITY),
        ([[["inform", "restaurant", "name", "the invented inn"]]], Unserved.WRONG_ENTITY),
        ([tells(FIRST, "name")], Unserved.UNANSWERED),
        ([tells(FIRST, "name", "phone"), tells(SECOND, "name")], Unserved.UNANSWERED),
        ([tells(FIRST, "name"), tells(SECOND, "phone")], Unserved.FALSE_VALUE),
        ([tells(FIRST, "name", "phone"), tells(SOUTH, "area")], Unserved.FALSE_VALUE),
        ([tells(FIRST, "name", "phone"), books(FIRST)], Unserved.UNWANTED_BOOKING),
    ],
)
def test_each_way_to_fail_a_question_has_its_reason(turns, reason):
    assert faults(ASKS, *turns) == {"restaurant": reason}


def test_the_last_answer_counts():
    wrong, right = tells(SECOND, "phone"), tells(FIRST, "phone")
    assert not faults(ASKS, tells(FIRST, "name"), wrong, right)
    assert faults(ASKS, tells(FIRST, "name"), right, wrong)


def test_a_list_singles_out_its_first():
    names = tells(FIRST, "name") + tells(SECOND, "name")
    assert not faults(ASKS, names + tells(FIRST, "phone") + tells(SECOND, "phone"))
    assert faults(ASKS, names, tells(SECOND, "phone"))


def test_a_place_that_the_user_named_needs_no_naming():
    judge = ServedJudge(
        checked_goal({"restaurant": {"info": {"name": FIRST["name"]}, "reqt": ["phone"]}})
    )
    judge.user_says(tells(FIRST, "name"))
    judge.system_says(tells(FIRST, "phone"))
    assert judge.served


def test_a_true_no_and_a_true_unknown_are_answers():
    hotel = database.query("hotel", {"parking": "no"})[0]
    goal = {"hotel": {"reqt": ["parking"]}}
    assert not faults(goal, tells(hotel, "name", "parking", domain="hotel"))
    sights = database.TABLES["attraction"]
    for fee, is_true in (("?", True), ("free", False)):
        sight = next(row for row in sights if row["entrance fee"] == fee)
        acts = tells(
            sight | {"entrance fee": "unknown"}, "name", "entrance fee", domain="attraction"
        )
        assert is_true == (not faults({"attraction": {"reqt": ["entrance fee"]}}, acts))


@pytest.mark.parametrize(
    ("turns", "reason"),
    [
        ([tells(FIRST, "name"), books(FIRST)], None),
        ([books(FIRST), tells(FIRST, "name")], None),
        ([tells(FIRST, "name") + tells(SECOND, "name"), books(SECOND)], None),
        ([tells(FIRST, "name"), books(FIRST), tells(SOUTH, "name", "area")], None),
        ([tells(FIRST, "name"), books(FIRST, **{"book day": "friday"}), books(FIRST)], None),
        (
            [tells(FIRST, "name"), books(FIRST), books(FIRST, **{"book day": "friday"})],
            Unserved.WRONG_BOOKING,
        ),
        ([books(FIRST)], Unserved.UNNAMED),
        ([tells(FIRST, "name"), books(SECOND)], Unserved.UNNAMED),
        ([tells(FIRST, "name"), books(FIRST, reference="123")], Unserved.NO_REFERENCE),
        (
            [tells(FIRST, "name"), books(FIRST)[0] + [["book", "restaurant", "", ""]]],
            Unserved.NOT_BOOKED,
        ),
    ],
)
def test_a_booking_must_stand_for_a_known_place_with_its_details_and_reference(turns, reason):
    assert faults(BOOKS, *turns) == ({"restaurant": reason} if reason else {})


def test_a_booking_outside_the_goal_is_unwanted():
    taxi = ([], [Booking("taxi", 0, {}, "")])
    assert faults(ASKS, tells(FIRST, "name", "phone"), taxi) == {"taxi": Unserved.UNWANTED_BOOKING}


@pytest.mark.parametrize(("slot", "column"), [("train id", "trainID"), ("leave at", "leaveAt")])
@pytest.mark.parametrize("intent", ["inform", "select"])
def test_only_the_nearest_trains_meet_the_goal(slot, column, intent):
    goal = {"train": {"info": JOURNEY, "reqt": ["price"]}}
    for rank, train in enumerate(TRAINS):
        turns = [[intent, "train", slot, train[column]]], tells(train, "price", domain="train")
        assert not faults(goal, *turns)
        assert (rank < 3) == (not faults(goal, *turns, nearest_trains=3))
    assert len(TRAINS) > 3


def test_a_taxi_needs_its_time_to_have_been_said_and_its_true_phone():
    goal = checked_goal({"taxi": {"info": {"leaveAt": "09:00"}, "reqt": ["phone"]}})
    judge = ServedJudge(goal, taxi={"type": "ford", "phone": "123"})
    judge.system_says([["inform", "taxi", "phone", "123"]])
    assert judge.faults == {"taxi": Unserved.WRONG_BOOKING}
    judge.user_says([["inform", "taxi", "leave at", "9:00"]])
    assert judge.served
    judge.system_says([["inform", "taxi", "phone", "124"]])
    assert judge.faults == {"taxi": Unserved.FALSE_VALUE}


@given(st.sampled_from([row for row in NORTH if "phone" in row]), st.integers(0, 10), st.data())
def test_a_phone_number_with_one_digit_changed_never_serves(entity, place, data):
    phone = entity["phone"]
    digit = data.draw(st.sampled_from(sorted(set("0123456789") - {phone[place]})))
    changed = entity | {"phone": phone[:place] + digit + phone[place + 1 :]}
    assert not faults(ASKS, tells(entity | {"name": entity["name"].upper()}, "name", "phone"))
    assert faults(ASKS, tells(changed, "name", "phone"))


def test_a_goal_is_read_as_reset_reads_it():
    judge = ServedJudge({"Restaurant": {"info": {"area": "Center"}, "reqt": ["Phone"]}})
    judge.system_says(tells(database.query("restaurant", {"area": "centre"})[0], "name", "phone"))
    assert judge.served
    with pytest.raises(InputError, match="slot 'colour' is unknown"):
        ServedJudge({"hotel": {"info": {"colour": "red"}}})
    with pytest.raises(InputError, match="is a dict"):
        ServedJudge([ASKS])


def test_a_restarted_judge_remembers_nothing():
    judge = ServedJudge(BOOKS)
    judge.system_says(tells(FIRST, "name", "phone"))
    judge.system_says(*books(FIRST))
    assert judge.served
    judge.restart(checked_goal(BOOKS))
    judge.system_says([], books(FIRST)[1])
    assert judge.faults == {"restaurant": Unserved.UNNAMED | Unserved.NO_REFERENCE}


@pytest.mark.parametrize(
    ("act", "is_true"),
    [
        (["inform", "restaurant", "Area", "west"], False),
        (["Inform", "Restaurant", "Area", "North"], True),
        (["inform", "restaurant", "pricerange", "priceless"], False),
        (["inform", "restaurant", "phone", f"{FIRST['phone'][:5]} {FIRST['phone'][5:]}"], True),
        (["inform", "restaurant", "phone", int(FIRST["phone"])], False),
        (["reqmore", "general", None, None], True),
    ],
)
def test_an_act_is_read_whatever_its_spelling(act, is_true):
    assert is_true == (not faults(ASKS, tells(FIRST, "name", "phone"), [act]))


def test_numbers_and_truth_values_are_read_and_a_moved_point_is_false():
    hotel = database.query("hotel", {"parking": "no", "stars": "4"})[0]
    acts = tells(hotel | {"stars": 4, "parking": False}, "name", "stars", "parking", domain="hotel")
    assert not faults({"hotel": {"reqt": ["stars", "parking"]}}, acts)
    goal, price = {"train": {"info": JOURNEY, "reqt": ["price"]}}, TRAINS[0]["price"]
    for told in (price, price.replace(".", "")):
        acts = [
            ["inform", "train", "train id", TRAINS[0]["trainID"]],
            ["inform", "train", "price", told],
        ]
        assert (told == price) == (not faults(goal, acts))


@pytest.mark.parametrize(
    ("turn", "cause"),
    [
        ([["inform", "restaurant", "colour", "red"]], "slot 'colour' is unknown"),
        ([["inform", "spa", "area", "west"]], "domain 'spa' is unknown"),
        ([["tell", "hotel", "area", "west"]], "intent 'tell' is unknown"),
        ([["inform", "hotel", "area", ["west"]]], "text or a number"),
        (["inform", "hotel", "area", "west"], "An act is"),
        (([], [Booking("restaurant", 110, TABLE, "1")]), "from 0 to 109"),
        (([], [Booking("restaurant", 0, {"guests": "2"}, "1")]), "slot 'guests' is unknown"),
    ],
)
def test_what_cannot_be_read_is_refused(turn, cause):
    with pytest.raises(InputError, match=cause):
        faults(ASKS, turn)
