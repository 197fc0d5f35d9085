"""Each row of the manual's table of patience: what annoys the user, and what doesn't."""

import copy
import math
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from multiwoz_agents import load
from multiwoz_gym import InputError, MultiWOZEnv, MultiWOZVectorEnv, acts_to_action, evaluate
from multiwoz_gym.domain.user_model import (
    CONSTRAINT,
    DETAIL,
    FEATURES,
    QUESTION,
    Costs,
    shipped_user_model,
)

ASKS = {"restaurant": {"info": {"food": "italian"}, "reqt": ["phone"]}}
TABLE = {"people": "2", "day": "friday", "time": "19:00"}
BOOKS = {"restaurant": {"info": {"food": "italian"}, "book": TABLE}}
FAILS = {"restaurant": ASKS["restaurant"] | {"fail_info": {"food": "welsh"}}}
TWO = ASKS | {"hotel": {"info": {"area": "north"}, "reqt": ["phone", "address"]}}
JOURNEY = {"departure": "cambridge", "destination": "ely", "day": "monday", "leaveAt": "09:00"}
TRAVELS = {"train": {"info": JOURNEY, "reqt": ["price"]}}
NAME, PHONE = "restaurant-inform-name", "restaurant-inform-phone"
DETAILS = [f"restaurant-inform-{slot}" for slot in ("address", "postcode", "area", "price_range")]


def annoyance(cost, goal, turns, says=(CONSTRAINT, QUESTION, DETAIL)):
    """The least patience with which a user who minds only one thing stays through some turns."""
    shipped = shipped_user_model()
    weights = 0 * shipped.weights
    weights[:, FEATURES.index("always: yes")] = -50
    weights[says, FEATURES.index("always: yes")] = 50
    kept = {name: getattr(shipped.costs, name) for name in (cost, "free_details")}
    costs = Costs(*[0] * len(Costs._fields))._replace(**kept)
    for patience in range(10):
        user = replace(shipped, weights=weights, costs=costs, patience=patience)
        env = gym.make("MultiWOZ-v1", user=user)
        env.reset(seed=0, options={"goal": goal})
        any(env.step(acts_to_action(turn))[2] for turn in turns)
        if "lost its patience" not in str(env.transcript):
            return patience
    raise AssertionError("The user always left.")


@pytest.mark.parametrize(
    ("cost", "goal", "annoying", "amount", "harmless"),
    [
        ("ignored", ASKS, [[]], 1, [[NAME]]),
        ("ignored", ASKS, [[NAME], [DETAILS[0]]], 1, [[NAME], [PHONE]]),
        ("no_offer", ASKS, [["restaurant-inform-choice"]], 1, [["restaurant-request-area"]]),
        ("asked_again", ASKS, [["restaurant-request-food"]], 1, [["restaurant-request-area"]]),
        ("unasked_detail", ASKS, [[NAME, *DETAILS]], 1, [[NAME, *DETAILS[:3]]]),
        ("unasked_detail", ASKS, [[PHONE, *DETAILS]], 2, [[NAME], [PHONE, *DETAILS[:3]]]),
        ("wrong_booking", ASKS, [[NAME], ["restaurant-book"]], 2, [[NAME], [PHONE]]),
        ("wrong_booking", BOOKS, [[NAME, "restaurant-book"]], 2, [[NAME], ["restaurant-book"]]),
        ("repeated_detail", ASKS, [[NAME, DETAILS[0]], [DETAILS[0]]], 3, [[NAME], [NAME]]),
        ("off_topic", ASKS, [[NAME, "police-inform-phone"]], 3, [[NAME, "general-reqmore"]]),
        (
            "stale_topic",
            TWO,
            [[NAME], [PHONE], [NAME]],
            3,
            [[NAME], [PHONE], ["hotel-inform-name"]],
        ),
    ],
)
def test_each_failing_has_its_cost_and_its_absence_has_none(cost, goal, annoying, amount, harmless):
    assert annoyance(cost, goal, annoying) == amount
    assert annoyance(cost, goal, harmless) == 0


def test_to_ask_again_after_a_failure_is_fair():
    turn = ["restaurant-nooffer", "restaurant-request-food"]
    assert annoyance("asked_again", FAILS, [turn]) == 0
    assert annoyance("asked_again", FAILS, [turn[1:]]) == 1


@pytest.mark.parametrize("slot", ["train_id", "leave_at", "arrive_by"])
def test_a_train_must_wait_for_the_stations_and_the_day(slot):
    offer = [[f"train-inform-{slot}"]]
    assert annoyance("early_offer", TRAVELS, offer, says=[QUESTION]) == 3
    assert annoyance("early_offer", TRAVELS, offer) == 0


def test_the_option_sets_the_patience_and_reports_name_it():
    def played(**options):
        return evaluate(load("random"), 50, env_id="MultiWOZ-v1", **options)

    assert played(patience=8).rows == played().rows
    assert played(patience=30).rows == played(user=replace(shipped_user_model(), patience=30)).rows
    endless = played(patience=math.inf)
    assert endless.environment == "MultiWOZ-v1, patience inf"
    assert "the user lost its patience" in played().summary["unserved"]
    assert "the user lost its patience" not in endless.summary["unserved"]


@pytest.mark.parametrize("make", [MultiWOZEnv, lambda **options: MultiWOZVectorEnv(1, **options)])
def test_patience_can_be_changed_during_play(make):
    env = make(env_id="MultiWOZ-v1")
    everything = np.ones(env.action_space.shape, np.int8)
    env.reset(seed=0)
    env.set_patience(math.inf)
    env = copy.deepcopy(env)
    assert env.options.patience == math.inf and not np.any(env.step(everything)[2])
    env.set_patience(None)
    assert np.all(env.step(everything)[2])


@pytest.mark.parametrize("patience", [-1, 2.5, math.nan, -math.inf, 10_000, "8", True])
def test_a_patience_that_is_no_count_is_refused(patience):
    with pytest.raises(InputError, match="patience is a whole number"):
        MultiWOZEnv(env_id="MultiWOZ-v1", patience=patience)


def test_v0_has_no_patience_to_set():
    with pytest.raises(InputError, match="never loses patience"):
        MultiWOZVectorEnv(1, patience=3)
