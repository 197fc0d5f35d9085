import json

import gymnasium as gym
import numpy as np
import pytest
from playing import ACTS

from multiwoz_agents import load
from multiwoz_gym import InputError, compare, evaluate
from multiwoz_gym.evaluation.report import wilson_interval


class Silent:
    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return np.zeros((len(observation), ACTS)), None


class CountsTurns:
    """Plays `rules`, and keeps each dialogue's turn as its state."""

    def __init__(self):
        self.rules, self.sizes = load("rules"), set()

    def predict(self, observation, state, episode_start, deterministic, action_masks):
        assert episode_start.all() == (state is None)
        state = np.zeros(len(observation)) if state is None else state + ~episode_start
        self.sizes.add(len(observation))
        return self.rules.predict(observation, action_masks=action_masks)[0], state


def test_rules_succeeds_on_98_percent_of_3000_goals():
    assert evaluate(load("rules"), 3000).summary["strict_success"] >= 0.98


def test_the_report_agrees_with_dialogues_played_by_hand():
    agent, env = load("inform-everything"), gym.make("MultiWOZ-v0")
    report = evaluate(agent, 30, seed=9, transcripts=True)
    said = turns = 0
    for number, row in enumerate(report.rows):
        observation, info = env.reset(seed=None if number else 9)
        assert (row["dialogue_seed"], row["domains"]) == (
            info["dialogue_seed"],
            sorted(info["goal"]["domain_ordering"]),
        )
        while "outcome" not in info:
            action, _ = agent.predict(observation, action_masks=env.action_masks())
            observation, *_, info = env.step(action)
            said, turns = said + len(info["system_acts"]), turns + 1
        assert info["outcome"].items() <= row.items()
        assert report.transcripts[number] == env.transcript
    assert report.summary["acts_per_turn"] == said / turns
    assert report.summary["turns"] == turns / 30
    defined = [row["inform_f1"] for row in report.rows if row["inform_f1"] is not None]
    assert report.summary["inform_f1"] == pytest.approx(np.mean(defined))


def test_both_engines_give_the_same_report_over_several_waves():
    first, second = (evaluate(load("rules"), 1100, engine=name) for name in ("convlab", "compiled"))
    assert first.summary == second.summary
    assert (first.act_counts == second.act_counts).all()
    assert evaluate(load("rules"), 20, engine="compiled").rows == first.rows[:20]


def test_an_agent_may_take_no_masks_or_keep_a_state():
    report = evaluate(Silent(), 10)
    assert report.summary["failures"] == {"ran out of turns": 10}
    assert json.loads(json.dumps(report.summary, allow_nan=False))["successful_turns"] is None
    assert "strict success                0.0%" in str(report)
    assert evaluate(agent := CountsTurns(), 50).rows == evaluate(load("rules"), 50).rows
    assert agent.sizes == {50}


def test_given_goals_are_played_once_each_and_failures_get_their_cause():
    true_no = {"hotel": {"info": {"name": "a and b guest house"}, "reqt": ["parking"]}}
    report = evaluate(load("rules"), goals=[{"police": {"reqt": ["phone"]}}, true_no])
    assert [row["failure"] for row in report.rows] == [None, "wrong entity or answer"]
    assert report.summary["domains"]["police"]["domain_success"] == 1
    assert report.summary["domains"]["hotel"]["domain_success"] == 0


def test_intervals_match_scipys():
    stats = pytest.importorskip("scipy.stats")
    for successes in (0, 17, 40):
        expected = stats.binomtest(successes, 40).proportion_ci(method="wilson")
        assert wilson_interval(successes / 40, 40) == pytest.approx(list(expected))
    reports = [evaluate(load(n), 2000, engine="compiled") for n in ("rules", "inform-everything")]
    expected = stats.ttest_rel(*(r.columns["turns"] for r in reports)).confidence_interval()
    turns = compare(*reports)["turns"]
    assert [turns["low"], turns["high"]] == pytest.approx(list(expected), abs=1e-3)


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="predict"):
        evaluate("rules")
    with pytest.raises(InputError, match="dialogues"):
        evaluate(Silent(), 0)
    with pytest.raises(InputError, match="no suite"):
        evaluate(Silent(), 1, suite="train")
    with pytest.raises(InputError, match="same dialogues"):
        compare(evaluate(Silent(), 2), evaluate(Silent(), 2, suite="dev"))
