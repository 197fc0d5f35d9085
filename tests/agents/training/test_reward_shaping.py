from dataclasses import replace

import numpy as np
import pytest

from multiwoz_agents.settings import RewardShapingSettings
from multiwoz_gym import acts_to_action
from multiwoz_gym.domain.user_model import Costs

pytest.importorskip("stable_baselines3")

from multiwoz_agents.training.reward_shaping import HABIT_CHARGES, RewardShaping
from multiwoz_agents.vec_env import MultiWOZVecEnv

COURTESIES = ["general-greet-none-none", "general-reqmore-none-none", "general-welcome-none-none"]
UNSHAPED = RewardShapingSettings(
    habit_penalty=0,
    annoyance_penalty=0,
    unserved_penalty=0,
    act_penalty=0,
    act_surcharge=0,
    imprecision_penalty=0,
)


@pytest.mark.parametrize(("acts", "price"), [((1, 1), 0.5), ((1, 3), 0.5), ((2, 3), 1.25)])
def test_every_act_costs_more_once_the_environments_together_exceed_the_budget(acts, price):
    settings = RewardShapingSettings(act_penalty=0.5, act_surcharge=0.75, act_budget=2)
    envs = RewardShaping(MultiWOZVecEnv(2, seed=0), settings)
    envs.reset()
    _, rewards, _, _ = envs.step(np.array([acts_to_action(COURTESIES[:count]) for count in acts]))
    assert rewards.tolist() == [-1 - price * count for count in acts]


def test_imprecision_is_charged_once_at_a_dialogues_end():
    settings = replace(UNSHAPED, imprecision_penalty=10)
    plain, charged = MultiWOZVecEnv(64, seed=0), RewardShaping(MultiWOZVecEnv(64, seed=0), settings)
    plain.reset(), charged.reset()
    rng, charges = np.random.default_rng(0), []
    for _ in range(20):
        actions = rng.random((64, 208)) < 0.3
        _, rewards, dones, _ = plain.step(actions)
        charge = rewards - charged.step(actions)[1]
        precision = np.nan_to_num(plain.status["outcome"]["inform_precision"], nan=1)
        np.testing.assert_allclose(charge, dones * 10 * (1 - precision), atol=1e-4)
        charges.append(charge.max())
    assert max(charges) > 5


def test_a_success_that_served_nobody_is_charged():
    plain, own = (MultiWOZVecEnv(64, seed=0) for _ in range(2))
    charged = RewardShaping(own, replace(UNSHAPED, unserved_penalty=50))
    plain.reset(), charged.reset()
    rng, ended = np.random.default_rng(0), 0
    for _ in range(20):
        actions = rng.random((64, 208)) < 0.3
        _, rewards, dones, _ = plain.step(actions)
        outcomes = plain.status["outcome"]
        unserved = dones & outcomes["strict_success"] & ~outcomes["served"]
        charge = rewards - charged.step(actions)[1]
        np.testing.assert_allclose(charge, unserved * 50)
        ended += unserved.sum()
    assert ended > 0


def test_a_habit_is_charged_in_its_turn_even_if_that_ends_the_dialogue():
    plain, own = (MultiWOZVecEnv(8, seed=0, env_id="MultiWOZ-v1") for _ in range(2))
    charged = RewardShaping(own, replace(UNSHAPED, habit_penalty=0.5))
    plain.reset(), charged.reset()
    questions = ["hotel-request-stars", "hotel-request-parking", "hotel-request-internet"]
    ended = 0
    for count in (2, 3, 3, 3, 3):
        actions = np.tile(acts_to_action(questions[:count]), (8, 1))
        _, rewards, dones, _ = plain.step(actions)
        expected = (count == 3) * 0.5 * HABIT_CHARGES["many_questions"]
        assert (rewards - charged.step(actions)[1] == expected).all()
        ended += dones.sum()
    assert ended


def test_annoyance_is_charged_in_proportion_to_its_penalty():
    plain, own = (MultiWOZVecEnv(8, seed=0, env_id="MultiWOZ-v1") for _ in range(2))
    charged = RewardShaping(own, replace(UNSHAPED, annoyance_penalty=2))
    plain.reset(), charged.reset()
    silence = np.zeros((8, 208), np.int8)
    assert (plain.step(silence)[1] - charged.step(silence)[1] == 2 * Costs().ignored).all()


def test_with_one_environment_the_budget_is_on_the_mean_of_its_turns():
    settings = replace(UNSHAPED, act_surcharge=1, act_budget=1.9)
    envs = RewardShaping(MultiWOZVecEnv(1, seed=0), settings)
    envs.reset()
    rewards = [envs.step(acts_to_action(COURTESIES[:n])[None])[1].item() for n in (1, 1, 3, 3)]
    assert rewards == [-1, -1, -1, -4]
