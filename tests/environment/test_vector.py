import copy
import multiprocessing
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from playing import ACTS, ENGINES, MixedPlay

from multiwoz_gym import InputError, MultiWOZVectorEnv
from multiwoz_gym.domain.outcome import outcome_dict

BEFORE_1 = gym.__version__.startswith("0.")
FINAL_OBSERVATION = "final_observation" if BEFORE_1 else "final_obs"


def run(envs, steps=30, seed=0):
    """Every array that a run returns, kept without copying."""
    policy = MixedPlay(envs.num_envs, seed=0)
    observations, info = envs.reset(seed=seed)
    kept = []
    for _ in range(steps):
        legal_acts = np.stack(info["legal_acts"])  # Gymnasium 0.29 keeps them as objects.
        observations, *results, info = envs.step(policy(observations, legal_acts))
        kept.append((observations, *results, legal_acts))
    return [np.array(column) for column in zip(*kept, strict=True)]


def assert_same(run, other):
    for array, expected in zip(run, other, strict=True):
        np.testing.assert_array_equal(array, expected)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("autoreset", ["same_step", "next_step"])
def test_each_environment_plays_as_a_single_one_seeded_after_it(engine, autoreset):
    size, options = 6, {"act_penalty": 0.5, "error_rate": 0.1}
    envs = MultiWOZVectorEnv(size, engine=engine, autoreset=autoreset, **options)
    singles = [gym.make("MultiWOZ-v0", **options) for _ in range(size)]
    observations, info = envs.reset(seed=40)
    for index, single in enumerate(singles):
        assert (single.reset(seed=40 + index)[0] == observations[index]).all()
    policy, waiting, endings = MixedPlay(size, 1), np.zeros(size, bool), 0
    for _ in range(45):
        actions = policy(observations, info["legal_acts"])
        observations, rewards, terminated, truncated, info = envs.step(actions)
        assert not truncated.any()
        for index, single in enumerate(singles):
            if waiting[index]:
                (seen, own), reward, ended = single.reset(), 0, False
            else:
                seen, reward, ended, _, own = single.step(actions[index])
                assert info["acts_said"][index] == len(own["system_acts"])
                assert info["dropped_acts"][index] == own["dropped_acts"]
            assert (rewards[index], terminated[index]) == (reward, ended)
            if ended:
                endings += 1
                assert outcome_dict(info["outcome"].item(index)) == own["outcome"]
            if ended and autoreset == "same_step":
                assert (info[FINAL_OBSERVATION][index] == seen).all()
                seen, own = single.reset()
            assert info["dialogue_seed"][index] == single.transcript.dialogue_seed
            assert (observations[index] == seen).all()
            assert (envs.action_masks()[index] == single.action_masks()).all()
        waiting = terminated & (autoreset == "next_step")
    assert endings > 2 * size


@pytest.mark.parametrize("wrapper", ["SyncVectorEnv", "AsyncVectorEnv"])
def test_gymnasiums_own_vector_environments_play_the_same_by_default(wrapper):
    stock = getattr(gym.vector, wrapper)([lambda: gym.make("multiwoz_gym:MultiWOZ-v0")] * 3)
    assert_same(run(stock), run(MultiWOZVectorEnv(3)))
    assert np.shape(stock.call("action_masks")) == (3, 416)
    stock.close()


def test_results_depend_on_neither_threads_nor_batch_size():
    alone = run(MultiWOZVectorEnv(50, threads=1))
    assert_same(run(MultiWOZVectorEnv(50, threads=3)), alone)
    small, large = MultiWOZVectorEnv(2), MultiWOZVectorEnv(700)
    small.reset(seed=698)
    large.reset(seed=0)
    for _ in range(45):
        tail = large.step(np.zeros((700, ACTS), bool))[0][-2:]
        assert (small.step(np.zeros((2, ACTS), bool))[0] == tail).all()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs))])
def test_a_copy_goes_on_identically(engine, clone):
    envs, actions = (
        MultiWOZVectorEnv(4, engine=engine),
        np.random.default_rng(0).random((30, 4, ACTS)) < 0.1,
    )
    envs.reset(seed=0)
    envs.step(actions[0])
    other = clone(envs)
    for action in actions:
        assert_same(envs.step(action)[:3], other.step(action)[:3])


@pytest.mark.parametrize("engine", ENGINES)
def test_arrays_stay_valid_after_the_next_step(engine):
    envs = MultiWOZVectorEnv(8, engine=engine)
    envs.reset(seed=0)
    *arrays, info = envs.step(np.zeros((8, ACTS)))
    arrays += info.values()
    kept = copy.deepcopy(arrays)
    for _ in range(25):
        envs.step(np.ones((8, ACTS)))
    assert_same(arrays, kept)


def play_on_both_engines():
    batches = MultiWOZVectorEnv(64, threads=2), MultiWOZVectorEnv(2, engine="convlab")
    return [run(envs) for envs in batches]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_both_engines_work_in_a_worker_after_working_in_its_parent(method):
    expected = play_on_both_engines()
    with multiprocessing.get_context(method).Pool(1) as pool:
        np.testing.assert_equal(pool.apply_async(play_on_both_engines).get(timeout=300), expected)


@pytest.mark.parametrize("engine", ENGINES)
def test_reset_takes_a_goal_and_a_dialogue_seed_for_each(engine):
    single = gym.make("MultiWOZ-v0")
    goals, seeds = [{"police": {"reqt": ["phone"]}}, None], [7, 2**64 - 1]
    envs = MultiWOZVectorEnv(2, engine=engine)
    observations, info = envs.reset(options={"goal": goals, "dialogue_seed": seeds})
    assert info["dialogue_seed"].tolist() == seeds
    for observation, goal, seed in zip(observations, goals, seeds, strict=True):
        assert (single.reset(options={"goal": goal, "dialogue_seed": seed})[0] == observation).all()
    with pytest.raises(InputError, match="list of 2"):
        envs.reset(options={"dialogue_seed": 7})


def test_stock_wrappers_and_make_vec_work():
    if BEFORE_1:
        envs = gym.vector.VectorEnvWrapper(MultiWOZVectorEnv(16))
        envs = gym.wrappers.RecordEpisodeStatistics(envs)
    else:
        envs = gym.make_vec("MultiWOZ-v0", 16)
        assert isinstance(envs, MultiWOZVectorEnv)
        envs = gym.wrappers.vector.RecordEpisodeStatistics(envs)
    envs.reset(seed=0)
    for _ in range(20):
        *_, info = envs.step(np.zeros((16, ACTS), np.int8))
    assert (info["episode"]["r"] == -59).all()
    if not BEFORE_1:
        infos = gym.wrappers.vector.DictInfoToList(envs).reset(seed=0)[1]
        assert infos[3]["legal_acts"].shape == (ACTS,)


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="num_envs"):
        MultiWOZVectorEnv(0)
    envs = MultiWOZVectorEnv(2)
    with pytest.raises(ResetNeeded):
        envs.step(np.zeros((2, ACTS)))
    envs.reset()
    with pytest.raises(InputError, match=r"shape \(2, 208\)"):
        envs.step(np.zeros(ACTS))
