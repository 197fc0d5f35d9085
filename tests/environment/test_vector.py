import copy
import multiprocessing
import operator
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from playing import ACTS, ENGINES, MixedPlay

from multiwoz_gym import InputError, MultiWOZEnv, MultiWOZVectorEnv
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
    envs = MultiWOZVectorEnv(size, engine=engine, autoreset_mode=autoreset, **options)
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
                values = tuple(info["outcome"][name][index] for name in own["outcome"])
                assert outcome_dict(values) == own["outcome"]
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
    np.testing.assert_equal(arrays, kept)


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


@pytest.mark.skipif(not BEFORE_1, reason="Gymnasium 1.x passes the arguments on")
def test_make_vec_never_plays_another_environment_than_it_was_asked_for():
    with pytest.raises(gym.error.Error, match="vector entry point"):
        gym.make_vec("MultiWOZ-v1", 2, vectorization_mode="custom", world="generated:1")


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="num_envs"):
        MultiWOZVectorEnv(0)
    envs = MultiWOZVectorEnv(2)
    with pytest.raises(ResetNeeded):
        envs.step(np.zeros((2, ACTS)))
    envs.reset()
    with pytest.raises(InputError, match=r"shape \(2, 208\)"):
        envs.step(np.zeros(ACTS))


@pytest.mark.parametrize("engine", ENGINES)
def test_with_autoreset_disabled_a_reset_mask_plays_as_same_step_does(engine):
    mode = getattr(getattr(gym.vector, "AutoresetMode", None), "DISABLED", "Disabled")
    envs = MultiWOZVectorEnv(5, engine=engine, autoreset_mode=mode)
    automatic = MultiWOZVectorEnv(5, engine=engine, autoreset_mode="same_step")
    automatic.reset(seed=3)
    (observations, info), policy, endings = envs.reset(seed=3), MixedPlay(5, 1), 0
    for _ in range(30):
        actions = policy(observations, info["legal_acts"])
        expected, expected_rewards, *_, expected_info = automatic.step(actions)
        observations, rewards, terminated, _, info = envs.step(actions)
        if terminated.any():
            endings += 1
            with pytest.raises(ResetNeeded, match="reset_mask"):
                envs.step(actions)
            observations, info = envs.reset(options={"reset_mask": terminated})
        assert_same((observations, rewards), (expected, expected_rewards))
        for key in ("legal_acts", "dialogue_seed"):
            assert (info[key] == expected_info[key]).all()
    assert endings > 3
    with pytest.raises(InputError, match="5 booleans"):
        envs.reset(options={"reset_mask": [0, 1]})


def test_reset_seeds_np_random():
    envs = MultiWOZVectorEnv(2)
    for seed in (5, [5, 6]):
        envs.reset(seed=seed)
        assert envs.np_random.random() == np.random.default_rng(5).random()


def test_call_and_get_attr_answer_as_gymnasiums_own_do():
    envs, stock = MultiWOZVectorEnv(3), gym.vector.SyncVectorEnv([MultiWOZEnv] * 3)
    for each in (envs, stock):
        run(each, steps=3)
    assert_same(envs.call("action_masks"), stock.call("action_masks"))
    for name in ("action_space", "render_mode"):
        assert envs.get_attr(name) == stock.get_attr(name)
    for ours, theirs in zip(*(e.get_attr("dialogue_state") for e in (envs, stock)), strict=True):
        assert (ours.belief, set(ours.booked)) == (theirs.belief, set(theirs.booked) - {"taxi"})
    with pytest.raises(AttributeError, match="SyncVectorEnv"):
        envs.get_attr("transcript")


@pytest.mark.skipif(BEFORE_1, reason="Gymnasium 0.29 has no such wrappers")
@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_info_holds_only_what_array_libraries_take(mode):
    def leaves(entry):
        return (
            [x for v in entry.values() for x in leaves(v)] if isinstance(entry, dict) else [entry]
        )

    envs = MultiWOZVectorEnv(4, autoreset_mode=mode)
    envs.reset(seed=0)
    for _ in range(20):
        *_, info = envs.step(np.zeros((4, ACTS)))
    assert all(np.from_dlpack(leaf).shape[0] == 4 for leaf in leaves(info))
    assert not info["outcome"]["strict_success"].any()


@pytest.mark.skipif(BEFORE_1, reason="Gymnasium 0.29 has no such wrappers")
@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_numpy_to_torch_converts_every_step(mode):
    torch, _ = pytest.importorskip("torch"), pytest.importorskip("array_api_compat")
    envs = gym.wrappers.vector.NumpyToTorch(MultiWOZVectorEnv(4, autoreset_mode=mode))
    envs.reset(seed=0)
    for _ in range(20):
        *_, info = envs.step(torch.zeros((4, ACTS)))
    assert info["turn"].tolist() == [20] * 4
    assert isinstance(info["outcome"]["inform_f1"], torch.Tensor)


@pytest.mark.parametrize("engine", ENGINES)
def test_byte_observations_hold_the_same_numbers(engine):
    options = {"engine": engine, "autoreset_mode": "same_step", "error_rate": 0.1}
    envs = MultiWOZVectorEnv(5, observation_dtype=np.uint8, **options)
    played = run(envs)
    assert_same(played, run(MultiWOZVectorEnv(5, **options)))
    assert played[0].dtype == envs.single_observation_space.dtype == np.uint8
    envs.reset(seed=0)
    for _ in range(20):
        *_, info = envs.step(np.zeros((5, ACTS)))
    assert envs.single_observation_space.contains(info[FINAL_OBSERVATION][0])


def test_observations_that_a_type_cannot_hold_are_refused():
    with pytest.raises(InputError, match="confidences"):
        MultiWOZVectorEnv(2, env_id="MultiWOZNoisy-v1", observation_dtype=np.uint8)
    for dtype in (np.float64, None, "bytes please"):
        with pytest.raises(InputError, match="observation_dtype"):
            MultiWOZVectorEnv(2, observation_dtype=dtype)


def test_final_observations_keep_their_confidences():
    options = {"env_id": "MultiWOZNoisy-v1"}
    envs, single = (
        MultiWOZVectorEnv(1, autoreset_mode="same_step", **options),
        MultiWOZEnv(**options),
    )
    envs.reset(seed=0)
    single.reset(seed=0)
    ended = False
    while not ended:
        seen, _, ended, _, _ = single.step(np.zeros(ACTS))
        *_, info = envs.step(np.zeros((1, ACTS)))
    assert ((seen > 0) & (seen < 1)).any()
    np.testing.assert_array_equal(info[FINAL_OBSERVATION][0], seen, strict=True)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_step_fills_the_callers_own_arrays(engine):
    envs, plain = (MultiWOZVectorEnv(4, engine=engine) for _ in range(2))
    out = {
        "observations": np.full((4, 361), 7, np.float32),
        "rewards": np.full(4, 7.0),
        "terminated": np.ones(4, bool),
        "legal_acts": envs.reset(seed=0)[1]["legal_acts"],
        "action_masks": np.zeros((4, 2 * ACTS), bool),
    }
    plain.reset(seed=0)
    for _ in range(25):
        *expected, _, info = plain.step(out["legal_acts"].copy())
        *returned, _, _ = envs.step(out["legal_acts"], out=out)
        assert all(map(operator.is_, returned, out.values()))
        assert_same(out.values(), (*expected, info["legal_acts"], plain.action_masks()))
        assert not np.shares_memory(envs.action_masks(), out["action_masks"])


@pytest.mark.parametrize(
    "out",
    [
        {"rewards": np.zeros(3)},
        {"rewards": np.zeros(4, np.float32)},
        {"rewards": np.zeros(8)[::2]},
        {"rewards": np.frombuffer(bytes(32))},
        {"rewards": [0.0] * 4},
        {"reward": np.zeros(4)},
        np.zeros((4, 361), np.float32),
    ],
)
def test_an_output_that_does_not_fit_is_refused_before_the_step(out):
    envs = MultiWOZVectorEnv(4)
    envs.reset(seed=0)
    with pytest.raises(InputError, match="out"):
        envs.step(np.zeros((4, ACTS)), out=out)
    assert (envs.step(np.zeros((4, ACTS)))[4]["turn"] == 1).all()


@pytest.mark.parametrize(("dtype", "bad"), [(np.int8, -1), (np.int64, 2), (np.float32, np.nan)])
def test_a_bad_action_in_another_threads_share_is_refused_before_the_step(dtype, bad):
    size = 11_000
    envs, actions = MultiWOZVectorEnv(size, threads=2), np.zeros((size, ACTS), dtype)
    envs.reset(seed=0)
    actions[-1, 5] = bad
    with pytest.raises(InputError, match=f"has {bad}"):
        envs.step(actions)
    actions[-1] = 1
    actions.flags.writeable = False
    info = envs.step(actions)[4]
    assert (info["turn"] == 1).all()
    assert info["dropped_acts"].nonzero()[0].tolist() == [size - 1]


def test_memory_is_used_again_only_when_nothing_refers_to_it():
    size = 1000
    envs = MultiWOZVectorEnv(size, autoreset_mode="same_step")
    observations, info = envs.reset(seed=0)
    envs.action_masks()
    observations, *_, info = envs.step(info["legal_acts"])
    views = observations[-3:], np.from_dlpack(info["legal_acts"])[5], envs.action_masks().T[1]
    kept, addresses = copy.deepcopy(views), set()
    for _ in range(20):
        observations, *_, info = envs.step(info["legal_acts"])
        addresses.add(observations.ctypes.data)
        envs.action_masks().fill(False)
        assert (envs.action_masks()[:, 1::2] == info["legal_acts"]).all()
    assert_same(views, kept)
    assert len(addresses) == 2


def test_info_is_a_plain_dict_whose_final_observations_outlast_later_steps():
    size, silence = 400, np.zeros((400, ACTS), bool)
    envs, later = (
        MultiWOZVectorEnv(size, autoreset_mode=mode) for mode in ("same_step", "next_step")
    )
    envs.reset(seed=0)
    later.reset(seed=0)
    for _ in range(20):
        info, expected = envs.step(silence)[4], later.step(silence)[0]
    for _ in range(21):
        envs.step(~silence)
    assert type(info) is dict
    np.testing.assert_array_equal(np.stack(info[FINAL_OBSERVATION]), expected, strict=True)
    assert type(info["final_info"]) is (np.ndarray if BEFORE_1 else dict)


@pytest.mark.parametrize("mode", ["same_step", "next_step"])
def test_jax_maps_over_info(mode):
    jax = pytest.importorskip("jax")
    envs = MultiWOZVectorEnv(3, autoreset_mode=mode)
    envs.reset(seed=0)
    for _ in range(20):
        info = envs.step(np.zeros((3, ACTS), bool))[4]
    assert info["_outcome"].all()
    lengths = jax.tree.map(len, info)
    assert lengths.keys() == info.keys()
    assert set(jax.tree.leaves(lengths)) == {3}


@pytest.mark.parametrize("engine", ENGINES)
def test_a_partial_reset_shows_the_others_whatever_became_of_the_last_arrays(engine):
    envs = MultiWOZVectorEnv(3, engine=engine)
    observations, info = envs.reset(seed=0)
    observations, *_, info = envs.step(MixedPlay(3, 1)(observations, info["legal_acts"]))
    expected, legal_acts = observations.copy(), info["legal_acts"].copy()
    states = envs.call("dialogue_state")
    observations[:] = 1
    assert envs.call("dialogue_state") == states
    observations, info = envs.reset(options={"reset_mask": np.array([False, True, False])})
    assert_same((observations[::2], info["legal_acts"][::2]), (expected[::2], legal_acts[::2]))


def test_a_refused_reset_changes_no_seed():
    envs, untouched = MultiWOZVectorEnv(2), MultiWOZVectorEnv(2)
    envs.reset(seed=0)
    untouched.reset(seed=0)
    goal = {"taxi": {"info": {"departure": "my aunt's", "leaveAt": "10:00"}, "reqt": ["phone"]}}
    with pytest.raises(InputError, match="cannot represent"):
        envs.reset(seed=5, options={"goal": [goal, None]})
    for ours, theirs in zip(*(run(each, seed=None) for each in (envs, untouched)), strict=True):
        assert (ours == theirs).all()
