from collections import Counter

import numpy as np
import pytest

from multiwoz_agents import load
from multiwoz_gym import evaluate, load_world
from multiwoz_gym.evaluation.habits import HabitCounter

CAMBRIDGE = load_world("cambridge")
TAXI, ARRIVAL = "taxi-inform-type", "train-inform-arrive_by"
ROUTE = [f"filled:train-{slot}" for slot in ("day", "departure", "destination")]
BOUND = ["user:train-inform-arrive by-1", "filled:train-arrive by", *ROUTE]
ECHO = [
    "filled:restaurant-area",
    "user:hotel-inform-area-1",
    "filled:hotel-area",
    "matches:hotel-0",
]
TRAIN = "train-inform-train_id"
ENDS = ["filled:taxi-departure", "filled:taxi-destination"]
STAY = [f"filled:hotel-book {detail}" for detail in ("day", "people", "stay")]
NIGHTS = ["user:hotel-inform-book stay-1", STAY[2]]
TABLE = [f"filled:restaurant-book {detail}" for detail in ("day", "people", "time")]


def counted(*turns):
    """Each turn is what the system saw, and what it then said."""
    counter, totals = HabitCounter(CAMBRIDGE, 1), Counter()
    for seen, said in turns:
        before, after = np.zeros((2, 1, len(CAMBRIDGE.features)), np.float32)
        before[0, [CAMBRIDGE.observation_names.index(name) for name in seen]] = 0.7
        after[0, CAMBRIDGE.section("system")] = CAMBRIDGE.acts_to_action(said.split())
        totals.update({name: int(n[0]) for name, n in counter.count(before, after).items()})
    return dict(+totals)


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ([([], "hotel-request-area train-request-day")], {}),
        ([([], "hotel-request-area hotel-request-type train-request-day")], {"many_questions": 1}),
        ([([], "hotel-inform-phone restaurant-recommend-postcode")], {"unasked_contacts": 2}),
        ([(["user:hotel-request-phone-?"], "hotel-inform-phone hotel-inform-address")], {}),
        ([(BOUND, TRAIN), (BOUND[1:], TRAIN)], {"offers": 1, "untold_bounds": 1}),
        ([(BOUND, f"{TRAIN} {ARRIVAL}"), (BOUND, TRAIN)], {"offers": 2, "untold_bounds": 1}),
        ([(STAY[1:], "hotel-book"), (STAY, "hotel-book")], {"bookings": 2, "early_bookings": 1}),
        ([(ENDS, f"{TAXI} taxi-inform-phone"), (ENDS, TAXI)], {"rides": 1}),
        (
            [(ENDS, "taxi-book"), (ENDS, "taxi-request-leave_at")],
            {"rides": 1, "late_ride_questions": 1},
        ),
        ([(ROUTE[1:], "train-inform-price")], {"early_answers": 1}),
        ([(ROUTE, "train-inform-price")], {}),
        (
            [(["system:train-request-day-?", "user:train-request-price-?"], "train-request-day")],
            {"nagging": 1},
        ),
        ([(ECHO, "hotel-nooffer")], {"unchecked_echoes": 1}),
        ([(ECHO, "hotel-nooffer hotel-request-area"), (ECHO[1:], "hotel-nooffer")], {}),
        (
            [(NIGHTS, "hotel-inform-name"), (NIGHTS, "hotel-request-book_day")],
            {"stalled_bookings": 1},
        ),
        (
            [(TABLE, "restaurant-book restaurant-nobook-book_time")],
            {"bookings": 1, "refused_bookings": 1},
        ),
        ([(ENDS[:1], TAXI)], {"rides": 1, "unasked_ends": 1}),
        ([([], "taxi-request-destination"), (ENDS[:1], TAXI)], {"rides": 1}),
    ],
)
def test_each_habit_is_counted(turns, expected):
    assert counted(*turns) == expected


@pytest.mark.parametrize("name", ["serving", "inform-everything"])
def test_a_report_agrees_with_its_transcripts(name):
    report = evaluate(load(name), 1100, env_id="MultiWOZ-v1", transcripts=True)
    many = turns = rides = unsaid = 0
    for transcript in report.transcripts:
        ends = {"departure", "destination"} & {*transcript.goal.get("taxi", {}).get("info", ())}
        was_sent = False
        for turn in transcript.turns:
            told = {slot for *kind, slot, _ in turn.acts if kind == ["inform", "taxi"]}
            if turn.speaker == "user":
                ends -= told
                continue
            many += sum(act[0] == "request" for act in turn.acts) >= 3
            turns += 1
            if told & {"type", "phone"} and not was_sent:
                was_sent, rides, unsaid = True, rides + 1, unsaid + bool(ends)
    assert unsaid and report.summary["unsaid_ride_ends"] == unsaid / rides
    assert report.summary["many_questions"] == many / turns
    assert "three or more questions" in str(report)


def test_a_world_without_rides_reports_none():
    summary = evaluate(load("serving"), 50, world="generated:0").summary
    assert summary["late_ride_questions"] is None and summary["early_bookings"] == 0
