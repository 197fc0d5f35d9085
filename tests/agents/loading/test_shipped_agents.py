import numpy as np
import pytest

from multiwoz_agents import load
from multiwoz_agents.demonstrations import corpus_vectors
from multiwoz_agents.human_scores import act_scores
from multiwoz_agents.loading import SHIPPED, load_checkpoint
from multiwoz_gym import evaluate


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_agent_is_small_and_names_its_command(name):
    assert SHIPPED[name].stat().st_size < 1_000_000
    assert load_checkpoint(SHIPPED[name]).notes["command"].startswith("multiwoz-gym train ")


@pytest.mark.parametrize("name", ["ppo-bc", "rules"])
def test_a_mask_may_have_one_entry_an_act(name, observations):
    legal = np.random.default_rng(0).random((len(observations), 208)) < 0.5
    actions, _ = load(name).predict(observations, action_masks=legal)
    np.testing.assert_array_equal(actions, load(name).predict(observations)[0] & legal)


@pytest.mark.parametrize("engine", ["compiled", pytest.param("convlab", marks=pytest.mark.long)])
def test_ppo_bc_is_successful_and_brief(engine):
    scores = evaluate(load("ppo-bc"), 10_000, engine=engine).summary
    assert scores["strict_success"] >= 0.97
    assert scores["turns"] <= 5.6
    assert scores["served"] >= 0.97
    assert scores["acts_per_turn"] <= 2.5
    assert scores["inform_f1"] >= 0.85


@pytest.mark.parametrize("user", ["corpus", "agenda"])
def test_ppo_bc_serves_both_users_of_v1(user):
    scores = evaluate(load("ppo-bc"), 2000, env_id="MultiWOZ-v1", user=user).summary
    assert scores["served"] >= 0.99


def test_the_agent_for_noise_is_played_there_and_beats_the_best_script():
    report = evaluate(load("ppo-bc-noisy"), 3000, suite="dev")
    assert report.summary["environment"] == "MultiWOZNoisy-v1, error rate 0.3"
    script = evaluate(load("careful"), 3000, suite="dev", env_id="MultiWOZNoisy-v1", error_rate=0.3)
    assert report.summary["served"] > script.summary["served"] + 0.015


@pytest.mark.parametrize(("name", "f1"), [("bc", 0.5), ("ppo-bc", 0.38)])
def test_shipped_agents_choose_acts_as_the_humans_did(shared, name, f1):
    test_split = corpus_vectors(shared / "corpus/data.zip")["test"]
    assert act_scores(load(name), test_split)["f1"] >= f1
