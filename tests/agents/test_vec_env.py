import gymnasium as gym
import numpy as np
import pytest

import multiwoz_gym
from multiwoz_agents import load

sb3 = pytest.importorskip("stable_baselines3")
contrib = pytest.importorskip("sb3_contrib")

from sb3_contrib.common.maskable.utils import get_action_masks  # noqa: E402
from stable_baselines3.common.env_util import make_vec_env  # noqa: E402
from stable_baselines3.common.vec_env import SubprocVecEnv  # noqa: E402

from multiwoz_agents.vec_env import MultiWOZVecEnv  # noqa: E402


def make():
    return gym.make("multiwoz_gym:MultiWOZ-v0")


@pytest.mark.parametrize("in_processes", [False, True])
def test_our_vec_env_plays_as_sb3s_own_do(in_processes):
    kind = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "fork"}}
    stock = make_vec_env("MultiWOZ-v0", 3, seed=8, **(kind if in_processes else {}))
    ours, rules, endings = MultiWOZVecEnv(3, seed=8), load("rules"), 0
    observations = ours.reset()
    assert (stock.reset() == observations).all()
    for _ in range(30):
        masks = get_action_masks(ours)
        assert (get_action_masks(stock) == masks).all()
        actions, _ = rules.predict(observations, action_masks=masks)
        (observations, *results, infos), expected = ours.step(actions), stock.step(actions)
        for array, other in zip((observations, *results), expected[:3], strict=True):
            np.testing.assert_array_equal(array, other)
        assert [info["TimeLimit.truncated"] for info in infos] == [False] * 3
        for index in np.flatnonzero(results[1]):
            info, other, endings = infos[index], expected[3][index], endings + 1
            assert (info["terminal_observation"] == other["terminal_observation"]).all()
            assert all(info[key] == other[key] for key in ("is_success", "outcome"))
            assert all(info["episode"][key] == other["episode"][key] for key in "rl")
    assert endings > 6
    stock.close()


@pytest.mark.parametrize("env", [make, lambda: MultiWOZVecEnv(4)], ids=["single", "batched"])
@pytest.mark.parametrize("algorithm", [sb3.PPO, sb3.A2C, contrib.MaskablePPO])
def test_unmodified_algorithms_train_and_can_be_evaluated(algorithm, env):
    options = {} if algorithm is sb3.A2C else {"n_epochs": 1, "batch_size": 16}
    model = algorithm("MlpPolicy", env(), n_steps=16, seed=0, **options)
    before = model.policy.parameters_to_vector()
    model.learn(32)
    assert (model.policy.parameters_to_vector() != before).any()
    dropped = multiwoz_gym.evaluate(model, 4, deterministic=False).columns["dropped_acts"]
    assert dropped.any() == (algorithm is not contrib.MaskablePPO)
