import gzip
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from multiwoz_agents.scripted import SCRIPTED, NamelessAgent, RulesAgent
from multiwoz_gym import ACTION_NAMES, OBSERVATION_NAMES, InputError, evaluate
from multiwoz_gym.domain.spaces import to_action_masks


def reply(agent, *bits):
    observation = np.isin(OBSERVATION_NAMES, bits).astype(np.float32)
    assert observation.sum() == len(bits)
    return {ACTION_NAMES[bit] for bit in np.flatnonzero(SCRIPTED[agent]().predict(observation)[0])}


def score(agent, dialogues=500, **options):
    return evaluate(SCRIPTED[agent](), dialogues, suite="dev", engine="compiled", **options).summary


def test_rules_answers_only_what_was_asked_and_names_the_place():
    asked = "user:hotel-request-phone-?"
    assert reply("nameless", asked) == {"hotel-inform-phone-1"}
    assert reply("rules", asked) == {"hotel-inform-phone-1", "hotel-inform-name-1"}


def test_convlabs_judge_cannot_tell_whether_a_place_was_named():
    rules, nameless = score("rules", 2000), score("nameless", 2000)
    assert min(rules["strict_success"], nameless["strict_success"], rules["served"]) > 0.97
    assert nameless["served"] < 0.3


def test_checking_unsure_values_pays_on_v1():
    careful, careless = (
        score(name, env_id="MultiWOZNoisy-v1") for name in ("threshold", "serving")
    )
    assert careful["served"] > careless["served"] + 0.1


def test_careful_is_the_best_script_under_heavy_noise():
    careful, threshold = (
        score(name, 1000, env_id="MultiWOZNoisy-v1", error_rate=0.3)
        for name in ("careful", "threshold")
    )
    assert careful["served"] > threshold["served"] + 0.02


def test_rules_asks_again_before_it_says_that_nothing_matches():
    stuck = ("user:hotel-inform-area-1", "filled:hotel-area", "matches:hotel-0")
    assert reply("rules", *stuck) == {"hotel-request-area-?"}
    assert reply("rules", *stuck, "system:hotel-request-area-?") == {"hotel-nooffer-none-none"}


def test_confirm_waits_for_every_booking_detail():
    some = ("user:hotel-inform-book day-1", "filled:hotel-book day", "filled:hotel-book stay")
    assert "hotel-book-none-none" in reply("rules", *some)
    assert "hotel-book-none-none" not in reply("confirm", *some)
    assert "hotel-book-none-none" in reply("confirm", *some, "filled:hotel-book people")


@pytest.mark.parametrize("name", sorted(SCRIPTED.keys() - {"random"}))
@given(seed=st.integers(0, 2**32))
def test_a_batch_gets_the_replies_of_its_rows_and_keeps_to_the_mask(name, seed):
    rng = np.random.default_rng(seed)
    observations = (rng.random((3, 361)) < 0.1).astype(np.float32)
    legal = rng.random((3, 208)) < 0.7
    agent, masks = SCRIPTED[name](), to_action_masks(legal)
    batch, _ = agent.predict(observations, action_masks=masks)
    assert not batch[~legal].any()
    for row, observation, mask in zip(batch, observations, masks, strict=True):
        assert np.array_equal(agent.predict(observation, action_masks=mask)[0], row)


def test_random_flips_a_fair_coin_for_allowed_acts_alone():
    legal = np.tile(np.arange(208) % 2 == 0, (200, 1))
    masks = to_action_masks(legal)
    actions, _ = SCRIPTED["random"]().predict(np.zeros((200, 361)), action_masks=masks)
    assert not actions[~legal].any()
    assert actions[legal].mean() == pytest.approx(0.5, abs=0.02)


def test_an_observation_of_the_wrong_shape_is_refused():
    with pytest.raises(InputError, match="361 numbers"):
        RulesAgent().predict(np.zeros(360))


def test_inform_everything_games_success_and_shows_in_acts_a_turn():
    rules, everything = score("rules"), score("inform-everything")
    assert min(rules["strict_success"], everything["strict_success"]) >= 0.97
    assert everything["turns"] < rules["turns"]
    assert everything["acts_per_turn"] > 4 * rules["acts_per_turn"]


def test_confirming_pays_on_a_noisy_channel():
    confirm, rules = (score(name, error_rate=0.15) for name in ("confirm", "rules"))
    assert confirm["strict_success"] > rules["strict_success"] + 0.1


def test_nameless_chooses_the_acts_of_the_script_recorded_in_convlab(shared):
    with gzip.open(shared / "reference/dialogues.jsonl.gz") as lines:
        recorded = [each for each in map(json.loads, lines) if each["policy"] == "rules"]
    assert recorded
    for dialogue in recorded:
        seen = [dialogue["start"], *dialogue["turns"]]
        for before, turn in zip(seen, dialogue["turns"], strict=False):
            legal = ~np.isin(np.arange(208), before["forbidden"])
            observation = np.isin(np.arange(361), before["observation"])
            action, _ = NamelessAgent().predict(observation, action_masks=to_action_masks(legal))
            # No act at all is said as `reqmore`.
            expected = set(turn["action"]) - {ACTION_NAMES.index("general-reqmore-none-none")}
            assert set(np.flatnonzero(action)) == expected


@pytest.mark.long
def test_rules_nearly_solves_the_benchmark():
    assert evaluate(RulesAgent(), 3000).summary["strict_success"] >= 0.98
