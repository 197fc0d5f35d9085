"""The same seeds and actions give the same episodes on both engines."""

import numpy as np
import pytest
from playing import ENGINES, MixedPlay, any_goal

from multiwoz_gym.engines.batch import DialogueBatch

SIZE = 128


def play_both(dialogues, seed, agents=("rules", "inform-everything"), **options):
    """Compares everything at every step; returns the strict successes and the steps."""
    reference, compiled = batches = [
        DialogueBatch(SIZE, True, engine=name, **options) for name in ENGINES
    ]
    turns = [batch.reset(seed) for batch in batches]
    started, successes, steps = range(SIZE), [], 0
    while True:
        if steps % (50 * SIZE) == 0:
            policy = MixedPlay(SIZE, seed + steps, agents)
        expected, actual = turns
        for index in started:
            goals = [batch.engine.goal(index) for batch in batches]
            assert goals[0] == goals[1]
            for domain in goals[0]["domain_ordering"]:
                for part, slots in goals[0][domain].items():
                    assert list(slots) == list(goals[1][domain][part])
        for index in range(SIZE):
            assert reference.engine.exchange(index) == compiled.engine.exchange(index)
        assert reference.engine.belief(steps % 127) == compiled.engine.belief(steps % 127)
        np.testing.assert_array_equal(actual.observations, expected.observations)
        np.testing.assert_array_equal(actual.legal_acts, expected.legal_acts)
        if len(successes) >= dialogues:
            return successes, steps
        actions = policy(expected.observations, expected.legal_acts)
        turns = [batch.step(actions) for batch in batches]
        np.testing.assert_array_equal(*(turn.rewards for turn in turns))
        np.testing.assert_array_equal(*(turn.terminated for turn in turns))
        np.testing.assert_array_equal(*(batch.dialogue_seeds for batch in batches))
        for fields, records in [
            (("turn", "acts_said", "dropped_acts", "terminated", "in_goal", "faults"), None),
            (("unserved", "lost_patience"), None),
            (turns[0].status["outcome"].dtype.names, "outcome"),
        ]:
            for field in fields:
                pair = ((t.status[records] if records else t.status)[field] for t in turns)
                np.testing.assert_array_equal(*pair, err_msg=field)
        started = np.flatnonzero(turns[0].status["terminated"])
        np.testing.assert_array_equal(*(turn.final_observations(started) for turn in turns))
        successes += turns[0].status["outcome"]["strict_success"][started].tolist()
        steps += SIZE


@pytest.mark.parametrize("dialogues", [1500, pytest.param(100_000, marks=pytest.mark.long)])
def test_on_drawn_goals_with_scripted_learned_and_random_play(dialogues):
    pytest.importorskip("sb3_contrib")
    successes, _ = play_both(dialogues, 1, ("rules", "inform-everything", "ppo-bc", "bc"))
    assert 0.2 < np.mean(successes) < 0.9


@pytest.mark.parametrize("dialogues", [300, pytest.param(2000, marks=pytest.mark.long)])
def test_on_goals_of_every_shape(dialogues, monkeypatch):
    monkeypatch.setattr("multiwoz_gym.engines.options.why_unwinnable", lambda goal: None)
    rng = np.random.default_rng(2)
    successes, steps = play_both(dialogues, 2, goals=[any_goal(rng) for _ in range(dialogues)])
    assert any(successes)
    assert steps > 10 * dialogues


@pytest.mark.parametrize("dialogues", [200, pytest.param(1500, marks=pytest.mark.long)])
@pytest.mark.parametrize("error_rate", [0.3, 1.0])
def test_with_noise(dialogues, error_rate):
    play_both(dialogues, 3, error_rate=error_rate)


def test_with_chosen_domains():
    play_both(300, 4, domains=["hotel", "police", "taxi", "restaurant"])


def test_on_the_goals_drawn():
    batches = [DialogueBatch(100, True, engine=name) for name in ENGINES]
    for seed in range(0, 3000, 100):
        for batch in batches:
            batch.reset(seed)
        for index in range(100):
            assert batches[0].engine.goal(index) == batches[1].engine.goal(index)
