import json

import gymnasium as gym
import numpy as np
import pytest
from playing import ACTS, ENGINES

from multiwoz_agents import load
from multiwoz_gym import ACTION_NAMES, InputError, compare, evaluate
from multiwoz_gym.evaluation.estimates import scores_of, summary_over_seeds
from multiwoz_gym.evaluation.intervals import (
    Estimate,
    paired_interval,
    t_margin,
    t_quantile,
    wilson_interval,
)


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
    true_no = {"hotel": {"info": {"area": "east", "stars": "4"}, "reqt": ["parking"]}}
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


class KeepsItsOwnMemory:
    """Plays `rules` for two turns and then falls silent. It returns no state."""

    def __init__(self):
        self.rules, self.turns = load("rules"), None

    def predict(self, observation, state, episode_start, deterministic, action_masks):
        self.turns = np.zeros(len(observation)) if self.turns is None else self.turns
        self.turns = np.where(episode_start, 0, self.turns + 1)
        action, _ = self.rules.predict(observation, action_masks=action_masks)
        return action * (self.turns < 2)[:, None], None


def test_an_agent_with_its_own_memory_keeps_its_rows():
    report = evaluate(KeepsItsOwnMemory(), 1100, engine="compiled")
    quick = evaluate(load("rules"), 1100, engine="compiled").columns
    expected = quick["strict_success"] & (quick["turns"] <= 2)
    assert expected.any()
    assert report.columns["strict_success"][expected].all()
    assert not report.columns["strict_success"][quick["turns"] > 5].any()


def test_equal_outcomes_leave_room_for_a_difference():
    report = evaluate(load("rules"), 30, engine="compiled")
    differences = compare(report, report)
    assert differences["strict_success"]["high"] == pytest.approx(1.96 * 2**0.5 / 32, abs=1e-4)
    assert all(d["low"] < d["difference"] == 0 < d["high"] for d in differences.values())


@pytest.mark.parametrize("dialogues", [1, 2, 5])
def test_intervals_keep_within_what_a_score_can_be(dialogues):
    good, bad = (evaluate(agent, dialogues) for agent in (load("rules"), load("random")))
    limits = {"acts_per_turn": 215, "return": 139, "unasked_contacts": 215 * 20}
    for name, result in compare(good, bad).items():
        limit = 19 if "turns" in name else limits.get(name, 1)
        assert -limit <= result["low"] <= result["difference"] <= result["high"] <= limit
        assert result["low"] < result["high"]
    assert good.summary["intervals"]["turns"][0] >= 1


@pytest.mark.parametrize("odds", [(0.02, 0.0), (0.1, 0.05), (0.8, 0.05)])
@pytest.mark.parametrize("dialogues", [5, 30, 200])
def test_the_paired_interval_covers_the_true_difference(odds, dialogues):
    kinds = np.random.default_rng(0).choice(3, (1000, dialogues), p=[*odds, 1 - sum(odds)])
    low, high = np.array([paired_interval(row == 0, row == 1) for row in kinds]).T
    assert np.mean((low <= odds[0] - odds[1]) & (odds[0] - odds[1] <= high)) > 0.92


def test_t_quantiles_match_scipys():
    expected = pytest.importorskip("scipy.stats").t.ppf(0.975, range(1, 200))
    assert list(map(t_quantile, range(1, 200))) == pytest.approx(expected, abs=1e-4)


def test_reports_of_other_goals_in_the_same_domains_are_not_paired():
    north, east, again = (
        evaluate(Silent(), goals=[{"hotel": {"info": {"area": area}, "reqt": ["phone"]}}])
        for area in ("north", "east", "East")
    )
    assert compare(east, again)["success"]["difference"] == 0
    with pytest.raises(InputError, match="same dialogues and goals"):
        compare(north, east)


class Says:
    def __init__(self, *names):
        self.action = np.isin(ACTION_NAMES, names)

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return np.tile(self.action, (len(observation), 1)), None


GONVILLE = {"info": {"name": "gonville hotel"}}
ROOM = {"people": "2", "day": "monday", "stay": "3"}


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("wishes", "acts", "expected"),
    [
        (
            {**GONVILLE, "reqt": ["phone", "postcode"]},
            ["hotel-inform-phone-1"],
            ["hotel: the request for postcode was never answered"],
        ),
        (
            {**GONVILLE, "book": ROOM},
            [],
            ["hotel: the booking for people=2, day=monday, stay=3 was never made"],
        ),
        (
            {**GONVILLE, "book": {"stay": "3"}},
            ["hotel-book-none-none"],
            ["hotel: the first booking needed stay=3, but was made with stay=nothing"],
        ),
        (
            {"info": {"area": "east", "stars": "4"}, "reqt": ["parking"]},
            ["hotel-inform-parking-1"],
            ["hotel: the judge rejects the answer parking=no, even when it is true"],
        ),
        ({**GONVILLE, "reqt": ["phone"]}, ["hotel-inform-phone-1"], []),
    ],
)
def test_a_failed_transcript_says_what_went_wrong(engine, wishes, acts, expected):
    goals = [{"hotel": wishes}]
    (transcript,) = evaluate(Says(*acts), goals=goals, engine=engine, transcripts=True).transcripts
    assert transcript.faults == expected
    assert all(line in str(transcript) for line in expected)


def test_both_engines_explain_every_failure_alike():
    first, second = (
        evaluate(load("rules"), 300, error_rate=0.3, engine=name, transcripts=True).transcripts
        for name in ENGINES
    )
    assert first == second
    assert all(
        bool(t.faults) != (t.outcome["strict_success"] and t.outcome["served"]) for t in first
    )
    assert any("was booked, and does not meet" in line for t in first for line in t.faults)


def test_an_estimate_over_seeds_has_students_interval():
    stats, seeds = pytest.importorskip("scipy.stats"), [0.907, 0.892, 0.899]
    estimate = Estimate.around(np.mean(seeds), t_margin(seeds))
    expected = stats.t.interval(0.95, 2, np.mean(seeds), stats.sem(seeds))
    assert (estimate.low, estimate.high) == pytest.approx(expected, abs=1e-5)
    assert estimate.within(0, 0.9) == (estimate.value, estimate.low, 0.9)
    assert t_margin([0.9]) == 0


def test_intervals_over_seeds_keep_to_the_values_that_a_score_can_take():
    # Two unlike agents stand in for two seeds, whose interval is very wide.
    reports = [evaluate(agent, 20, engine="compiled") for agent in (load("rules"), Silent())]
    intervals = summary_over_seeds(list(map(scores_of, reports)))["intervals"]
    assert intervals["turns"] == [1, 20]
    assert intervals["acts_per_turn"][0] == intervals["unasked_contacts"][0] == 0
    assert 0 <= intervals["many_questions"][0] <= intervals["many_questions"][1] <= 1
    turns = compare(reports, reports[::-1])["turns"]
    assert (turns["low"], turns["high"]) == (-19, 19)
