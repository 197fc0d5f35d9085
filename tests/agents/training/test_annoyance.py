import numpy as np
import pytest

from multiwoz_gym import OBSERVATION_NAMES, acts_to_action, load_world

pytest.importorskip("stable_baselines3")

from multiwoz_agents.training.annoyance import AnnoyanceEstimate
from multiwoz_gym.domain.user_model import Costs

COSTS = Costs()
WISH = "user:hotel-inform-area-1", "filled:hotel-area"
QUESTION = ("user:hotel-request-phone-?",)
OFFER, PHONE = "hotel-inform-name-1", "hotel-inform-phone-1"
DETAILS = [f"hotel-inform-{slot}-1" for slot in ("phone", "address", "postcode", "stars", "type")]


def cost(estimate, heard, said):
    before, after = (
        np.isin(OBSERVATION_NAMES, bits).astype(np.float32)[None]
        for bits in (heard, [f"system:{act}" for act in said])
    )
    assert (before.sum(), after.sum()) == (len(heard), len(said))
    return estimate.of_turn(before, acts_to_action(said)[None], after).item()


@pytest.fixture
def estimate():
    return AnnoyanceEstimate(load_world(), 1)


@pytest.mark.parametrize(
    ("heard", "said", "expected"),
    [
        (WISH, [OFFER], 0),
        (QUESTION, [PHONE], 0),
        (WISH, [], COSTS.ignored),
        (QUESTION, [OFFER], COSTS.ignored),
        (WISH, ["hotel-request-area-?"], COSTS.asked_again),
        (WISH, ["hotel-request-area-?", "hotel-nooffer-none-none"], 0),
        (WISH, [OFFER, "train-request-day-?"], COSTS.stale_topic),
        (WISH, [OFFER, *DETAILS], 2 * COSTS.unasked_detail),
    ],
)
def test_a_turn_costs_what_the_user_charges(estimate, heard, said, expected):
    assert cost(estimate, heard, said) == expected


def test_a_detail_is_news_again_after_a_wish_or_in_a_new_dialogue(estimate):
    assert cost(estimate, WISH, [PHONE]) == 0
    assert cost(estimate, (), [PHONE]) == COSTS.repeated_detail
    assert cost(estimate, QUESTION, [PHONE]) == cost(estimate, WISH, [PHONE]) == 0
    estimate.restart(0)
    assert cost(estimate, (), [PHONE]) == COSTS.stale_topic
