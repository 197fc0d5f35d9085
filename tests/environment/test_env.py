import copy
import hashlib
import pickle
from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st
from playing import ACTS, ENGINES

import multiwoz_gym
from multiwoz_agents import load
from multiwoz_gym import ACTION_NAMES, OBSERVATION_NAMES, InputError, acts_to_action
from multiwoz_gym.domain.spaces import to_legal_acts
from multiwoz_gym.seeds import Stream

IDS = ("MultiWOZ-v0", "MultiWOZNoisy-v0")
V1_IDS = ("MultiWOZ-v1", "MultiWOZNoisy-v1")
EVERY_ID = [*product(IDS, ENGINES), *product(V1_IDS, ["compiled"])]
SILENCE = np.zeros(ACTS, np.int8)
TABLE = {
    "restaurant": {
        "info": {"food": "korean"},
        "reqt": ["phone"],
        "book": {"people": "2", "day": "friday", "time": "19:07"},
    }
}


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


def finish(env, observation):
    """Lets `rules` end the dialogue, and returns all that was seen."""
    rules, seen, terminated = load("rules"), [], False
    while not terminated:
        action, _ = rules.predict(observation, action_masks=env.action_masks())
        observation, reward, terminated, _, info = env.step(action)
        seen.append((observation.tolist(), reward, info["system_acts"], info["user_acts"]))
    return seen, info


def episode(env, **reset):
    observation, info = env.reset(**reset)
    return info["goal"], finish(env, observation)[0]


@pytest.mark.parametrize(("env_id", "engine"), EVERY_ID)
def test_passes_gymnasiums_checker(env_id, engine):
    check_env(gym.make(env_id, engine=engine).unwrapped)


@pytest.mark.parametrize(("env_id", "engine"), EVERY_ID)
def test_passes_sb3s_checker(env_id, engine):
    checker = pytest.importorskip("stable_baselines3.common.env_checker")
    checker.check_env(gym.make(env_id, engine=engine))


def test_the_three_masks_say_the_same(engine):
    env = gym.make("MultiWOZ-v0", engine=engine)
    _, info = env.reset(seed=0)
    masks, legal = env.action_masks(), info["legal_acts"]
    assert (masks.shape, masks.dtype, legal.dtype) == ((416,), bool, bool)
    assert masks[0::2].all()
    assert (masks[1::2] == legal).all()
    samples = np.array([env.action_space.sample(mask=info["sample_mask"]) for _ in range(60)])
    assert (samples.any(axis=0) == legal).all()
    assert not samples.all(axis=0).any()


def test_forbidden_acts_are_dropped_and_counted(engine):
    env = gym.make("MultiWOZ-v0", engine=engine, act_penalty=0.25)
    _, start = env.reset(seed=0)
    _, reward, _, _, info = env.step(~start["legal_acts"])
    assert info["dropped_acts"] == (~start["legal_acts"]).sum() >= 10
    assert info["system_acts"] == [["reqmore", "general", "none", "none"]]
    assert reward == -1.25


def test_the_observation_shows_what_was_said_not_what_was_chosen(engine):
    env = gym.make("MultiWOZ-v0", engine=engine)
    env.reset(seed=0)
    observation, *_ = env.step(acts_to_action(["hotel-inform-name-2", "hotel-book-none-none"]))
    names = {OBSERVATION_NAMES[bit] for bit in np.flatnonzero(observation)}
    assert {name for name in names if name.startswith(("system", "booked"))} == {
        "system:hotel-inform-name-1",
        "system:hotel-inform-ref-1",
        "system:hotel-book-none-none",
        "booked:hotel",
    }


def test_a_silent_system_fails_after_twenty_turns(engine):
    env = gym.make("MultiWOZ-v0", engine=engine)
    env.reset(seed=0)
    steps = [env.step(SILENCE) for _ in range(20)]
    assert [step[1:4] for step in steps] == [(-1, False, False)] * 19 + [(-40, True, False)]
    assert steps[-1][4]["is_success"] is False


@pytest.mark.parametrize(("env_id", "engine"), EVERY_ID)
def test_an_episode_is_a_function_of_its_dialogue_seed(env_id, engine):
    env, other = (gym.make(env_id, engine=engine) for _ in range(2))
    env.reset(seed=5)
    observation, info = env.reset()
    other.reset(seed=6)  # Another environment in the process changes nothing.
    played = info["goal"], finish(env, observation)[0]
    assert episode(other, options={"dialogue_seed": info["dialogue_seed"]}) == played
    assert episode(other, options={key: info[key] for key in ("goal", "dialogue_seed")}) == played
    assert episode(other) != played


def test_the_benchmark_has_not_changed(engine):
    env, digest = gym.make("MultiWOZ-v0", engine=engine), hashlib.sha256()
    seeds = [{"seed": seed} for seed in range(50)] + [
        {"options": {"dialogue_seed": int(seed)}}
        for suite in ("dev", "test")
        for seed in multiwoz_gym.seeds.suite_seeds(suite, 200)
    ]
    action = acts_to_action(["taxi-inform-phone-1", "taxi-inform-type-1", "train-request-day-?"])
    for reset in seeds:
        _, info = env.reset(**reset)
        goal = [(domain, info["goal"][domain]) for domain in info["goal"]["domain_ordering"]]
        reply = env.step(action)[4]
        said = [info["user_acts"], reply["system_acts"], reply["user_acts"]]
        digest.update(repr((info["dialogue_seed"], goal, said)).encode())
    assert digest.hexdigest()[:16] == "4c23f71cfa901601"
    assert multiwoz_gym.ACTS_HASH[:16] == "c07aadc40fe864fd"


@pytest.mark.parametrize(
    ("env_id", "checksum"), list(zip(IDS, ("e7192485df2fcdd9", "df8a356c4ffd84ca"), strict=True))
)
def test_whole_episodes_have_not_changed(env_id, checksum, engine):
    env, digest, stream = gym.make(env_id, engine=engine), hashlib.sha256(), Stream(0)
    for seed in range(60):
        env.reset(seed=seed)
        terminated, acts = False, (4, 30, 100)[seed % 3]
        while not terminated:
            action = acts_to_action(stream.sample(ACTION_NAMES, acts))
            observation, reward, terminated, _, info = env.step(action)
            digest.update(observation.tobytes() + info["legal_acts"].tobytes())
            outcome = info.get("outcome")
            if outcome and "v0" in env_id:
                del outcome["served"]  # It is reported beside the benchmark, and is no part of it.
            told = reward, info["system_acts"], info["user_acts"], outcome
            digest.update(repr(told).encode())
    assert digest.hexdigest()[:16] == checksum


@pytest.mark.parametrize(
    ("env_id", "user", "checksum"),
    [
        ("MultiWOZ-v1", "corpus", "bddc9a5b9197883e"),
        ("MultiWOZ-v1", "agenda", "a90277910567cd7b"),
        ("MultiWOZNoisy-v1", "corpus", "496f61fdc11a354a"),
        ("MultiWOZNoisy-v1", "agenda", "95f62dc0551dfc13"),
    ],
)
def test_whole_episodes_of_v1_have_not_changed(env_id, user, checksum):
    env, digest, stream = gym.make(env_id, user=user), hashlib.sha256(), Stream(0)
    rules = load("rules")
    for seed in range(300):
        observation, info = env.reset(seed=seed)
        digest.update(repr(info["goal"]).encode())
        while "outcome" not in info:
            action = acts_to_action(stream.sample(ACTION_NAMES, (0, 1, 2, 8)[seed % 4]))
            action |= rules.predict(observation)[0]
            observation, reward, *_, info = env.step(action)
            digest.update(observation.tobytes() + info["legal_acts"].tobytes())
            told = reward, info["system_acts"], info["user_acts"], info.get("outcome")
            digest.update(repr(told).encode())
    assert digest.hexdigest()[:16] == checksum


def test_changing_the_acts_in_info_changes_nothing_else(engine):
    env = gym.make("MultiWOZNoisy-v0", engine=engine)
    infos = env.reset(seed=0)[1], env.step(acts_to_action(["hotel-book-none-none"]))[4]
    before = env.transcript.to_dict()
    for info in infos:
        for acts in (info["user_acts"], info["system_acts"], info["heard_acts"]):
            for act in acts:
                act.clear()
    assert env.transcript.to_dict() == before
    assert env.dialogue_state.booked == ("hotel",)


@pytest.mark.parametrize(("env_id", "engine"), EVERY_ID)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_identically(env_id, engine, clone):
    env = gym.make(env_id, engine=engine)
    env.reset(seed=3)
    observation, *_ = env.step(SILENCE)
    twin = clone(env)
    assert finish(env, observation)[0] == finish(twin, observation)[0]
    assert episode(env) == episode(twin)


def test_what_step_returns_can_be_kept_or_changed(engine):
    env, twin = (gym.make("MultiWOZ-v0", engine=engine) for _ in range(2))
    observation, info = env.reset(seed=1)
    kept = observation.copy()
    twin.reset(seed=1)
    info["legal_acts"][:] = False
    info["goal"].clear()
    assert finish(env, kept)[0] == finish(twin, kept)[0]
    assert (observation == kept).all()


def test_a_given_goal_is_played_and_left_alone(engine):
    env, goal = gym.make("MultiWOZ-v0", engine=engine), copy.deepcopy(TABLE)
    observation, _ = env.reset(seed=0, options={"goal": goal})
    _, info = finish(env, observation)
    assert info["is_success"]
    assert goal == TABLE
    state = env.dialogue_state
    assert state.belief["restaurant"]["book time"] == "19:07"
    assert [row["name"] for row in state.matches["restaurant"]] == ["little seoul"]
    assert state.booked == ("restaurant",)
    state.matches["restaurant"][0]["name"] = state.belief["restaurant"]["food"] = "changed"
    assert env.dialogue_state.matches["restaurant"][0]["name"] == "little seoul"


def test_goals_can_be_limited_to_domains_or_to_a_list(engine):
    env = gym.make("MultiWOZ-v0", engine=engine, domains=["train", "hotel"])
    drawn = {tuple(env.reset(seed=seed)[1]["goal"]["domain_ordering"]) for seed in range(60)}
    assert drawn == {("train",), ("hotel",), ("train", "hotel"), ("hotel", "train")}
    env = gym.make("MultiWOZ-v0", engine=engine, goals=[TABLE, {"police": {"reqt": ["phone"]}}])
    drawn = {tuple(env.reset(seed=seed)[1]["goal"]["domain_ordering"]) for seed in range(20)}
    assert drawn == {("restaurant",), ("police",)}


def test_only_the_compiled_engine_refuses_a_value_outside_the_database():
    goal = {
        "restaurant": {
            "info": {"food": "thai"},
            "fail_info": {"food": "martian"},
            "reqt": ["phone"],
        }
    }
    assert finish(env := gym.make("MultiWOZ-v0"), env.reset(options={"goal": goal})[0])[1][
        "is_success"
    ]
    with pytest.raises(InputError, match="'martian' as the restaurant's food"):
        gym.make("MultiWOZ-v0", engine="compiled").reset(options={"goal": goal})


def test_rendering_shows_the_goal_and_each_turn_once(engine, capsys):
    env = gym.make("MultiWOZ-v0", engine=engine, render_mode="human")
    finish(env, env.reset(seed=0, options={"goal": TABLE})[0])
    printed = capsys.readouterr().out
    assert printed == f"{env.transcript}\n"
    assert printed.startswith("goal    restaurant: wants food=korean; asks for phone; books")
    assert "result  served, success" in printed
    env = gym.make("MultiWOZ-v0", engine=engine, render_mode="ansi", words=True)
    finish(env, env.reset(seed=0, options={"goal": TABLE})[0])
    assert len(env.render()) > len(printed)


def test_a_transcript_keeps_text_as_text_in_a_notebook():
    env = gym.make("MultiWOZ-v0")
    env.reset(options={"goal": {"taxi": {"info": {"departure": "<script>"}, "reqt": ["phone"]}}})
    page = env.transcript._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (np.zeros(207), "shape"),
        (np.zeros((1, ACTS)), "shape"),
        (3, "shape"),
        (np.full(ACTS, np.nan), "has nan"),
        (np.full(ACTS, 0.7), "has 0.7"),
        (np.full(ACTS, -1, np.int8), "has -1"),
        (np.full(ACTS, 256), "has 256"),
        (["yes"] * ACTS, "has yes"),
    ],
)
def test_a_bad_action_is_refused_and_costs_nothing(engine, action, message):
    env, twin = (gym.make("MultiWOZ-v0", engine=engine) for _ in range(2))
    observation, _ = env.reset(seed=0)
    with pytest.raises(InputError, match=message):
        env.step(action)
    assert finish(env, observation)[0] == episode(twin, seed=0)[1]


def test_stepping_before_a_reset_or_after_the_end_says_to_reset(engine):
    env = gym.make("MultiWOZ-v0", engine=engine)
    with pytest.raises(ResetNeeded, match="reset"):
        env.step(SILENCE)
    episode(env, seed=0)
    with pytest.raises(ResetNeeded, match="ended"):
        env.step(SILENCE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"engine": "fast"}, "no engine 'fast'"),
        ({"act_penalty": float("nan")}, "finite"),
        ({"error_rate": 15}, "from 0 to 1"),
        ({"domains": ["hotels"]}, "takes some of"),
        ({"goals": []}, "at least one"),
        ({"goals": [TABLE], "domains": ["taxi"]}, "not both"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        gym.make("MultiWOZ-v0", **options)


@pytest.mark.parametrize("options", [{"seed": 1}, {"dialogue_seed": -1}, {"dialogue_seed": 2**64}])
def test_a_bad_reset_option_is_named(options):
    with pytest.raises(InputError, match="dialogue_seed"):
        gym.make("MultiWOZ-v0").reset(options=options)


@given(st.sets(st.sampled_from(ACTION_NAMES)))
def test_names_turn_into_an_action_and_back(names):
    acts = multiwoz_gym.action_to_acts(acts_to_action(names))
    assert set(map(str, acts)) == names
    assert (acts_to_action(acts) == acts_to_action(names)).all()


def test_said_acts_are_numbered_as_they_come():
    said = [["inform", "hotel", "name", "a"], ["inform", "hotel", "name", "b"]]
    acts = multiwoz_gym.action_to_acts(
        acts_to_action([*said, ["bye", "general", "", ""]], strict=False)
    )
    names = ["general-bye-none-none", "hotel-inform-name-1", "hotel-inform-name-2"]
    assert list(map(str, acts)) == names
    with pytest.raises(InputError, match="No act is named"):
        acts_to_action(["hotel-inform-colour-1"])


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (["inform", "hotel", "phone", "555"], "cannot carry the value '555'"),
        (["inform", "hotel", "fone", ""], "nearest are hotel-inform-phone"),
        (["inform", "hotel"], "intent, domain, slot, value"),
    ],
)
def test_an_act_that_an_action_cannot_say_is_refused(act, message):
    with pytest.raises(InputError, match=message):
        acts_to_action([act])


def test_every_act_can_be_chosen_by_its_short_name():
    short, full = ["hotel-inform-price_range"], ["hotel-inform-price range-1"]
    assert (acts_to_action(short) == acts_to_action(full)).all()
    for bit, act in enumerate(multiwoz_gym.SYSTEM_ACTS):
        assert np.flatnonzero(acts_to_action([act.short_name])).tolist() == [bit]


def test_an_agent_takes_the_mask_of_208_entries():
    env, agent = gym.make("MultiWOZ-v0"), load("inform-everything")
    observation, info = env.reset(seed=0)
    expected, _ = agent.predict(observation, action_masks=env.action_masks())
    assert expected.any()
    assert (agent.predict(observation, action_masks=info["legal_acts"])[0] == expected).all()


def test_a_mask_is_read_in_each_of_its_forms():
    env = gym.make("MultiWOZ-v0")
    _, info = env.reset(seed=0)
    for mask in (env.action_masks(), info["legal_acts"], info["sample_mask"]):
        assert (to_legal_acts([mask, mask], ACTS) == info["legal_acts"]).all()
    with pytest.raises(InputError, match="416 entries"):
        to_legal_acts(np.ones(100), ACTS)
