"""`MultiWOZ-v1`: its world, its users and its noise. `test_env.py` has what all ids share."""

import json
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from playing import MixedPlay

from multiwoz_agents import load
from multiwoz_gym import (
    ACTION_NAMES,
    OBSERVATION_NAMES,
    AgendaUser,
    InputError,
    MultiWOZVectorEnv,
    RuleTracker,
    acts_to_action,
    compare,
    evaluate,
)
from multiwoz_gym.cambridge import database
from multiwoz_gym.cambridge.noise import NoisyChannel
from multiwoz_gym.cambridge.spaces import FILLED_BITS, USER_BITS
from multiwoz_gym.domain.user_model import load_user_model, shipped_user_model

V1 = {"env_id": "MultiWOZ-v1", "suite": "dev"}
USERS = ("corpus", "agenda")
TABLE = {"people": "2", "day": "friday", "time": "19:00"}
KOREAN = {"restaurant": {"info": {"food": "korean"}, "book": TABLE}}
JOURNEY = {"departure": "cambridge", "destination": "ely", "day": "monday", "arriveBy": "20:00"}


def play(env, agent, goal, seed=0):
    """Yields each step's observation and info."""
    observation, info = env.reset(seed=seed, options={"goal": goal})
    while "outcome" not in info:
        action, _ = agent.predict(observation, action_masks=env.action_masks())
        observation, *_, info = env.step(action)
        yield observation, info


def said(transcript, speaker):
    return [turn.acts for turn in transcript.turns if turn.speaker == speaker]


class Flipping:
    """`serving`, with some of its bits flipped."""

    def __init__(self):
        self.play = MixedPlay(1024, 0, ("serving", "rules"))

    def predict(self, observation, action_masks, **_):
        return self.play(observation, action_masks[:, 1::2]), None


@pytest.fixture(scope="module")
def served_well():
    return evaluate(load("serving"), 3000, transcripts=True, **V1)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"engine": "convlab"}, "convlab"),
        ({"tracker": RuleTracker()}, "tracker="),
        ({"channel": NoisyChannel(0.1)}, "channel="),
        ({"user": AgendaUser()}, "user="),
        ({"user": "people"}, "'people'"),
    ],
)
def test_what_it_cannot_take_is_refused_by_name(options, name):
    with pytest.raises(InputError, match=name):
        gym.make("MultiWOZ-v1", **options)


def test_v0_has_no_choice_of_user_and_is_not_compared_with_v1():
    with pytest.raises(InputError, match="MultiWOZ-v1"):
        gym.make("MultiWOZ-v0", user="corpus")
    reports = (evaluate(load("rules"), 5, env_id=f"MultiWOZ-v{n}") for n in (0, 1))
    with pytest.raises(InputError, match="same dialogues"):
        compare(*reports)


def test_success_and_the_last_reward_go_by_served():
    env = gym.make("MultiWOZ-v1", user="agenda")
    goal = {"restaurant": {"info": {"food": "korean"}, "reqt": ["phone"]}}
    for name, reward in (("nameless", -40), ("rules", 80)):
        observation, info = env.reset(seed=0, options={"goal": goal})
        while "outcome" not in info:
            observation, earned, *_, info = env.step(load(name).predict(observation)[0])
        assert info["outcome"]["strict_success"]
        assert (earned, info["is_success"]) == (reward, reward > 0)


@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize("error_rate", [0, 0.3])
def test_the_verdict_follows_from_the_goal_and_the_acts(user, error_rate):
    report = evaluate(Flipping(), 1024, user=user, error_rate=error_rate, transcripts=True, **V1)
    assert 0.05 < report.summary["served"] < 0.8
    for transcript in report.transcripts:
        stayed = "the user lost its patience and left" not in transcript.faults
        assert transcript.outcome["served"] == (stayed and transcript.served_judge().served)


@pytest.mark.parametrize("user", USERS)
def test_the_task_is_fair_and_is_not_won_by_flooding(user):
    served = {
        name: evaluate(load(name), 4000, user=user, **V1).summary["served"]
        for name in ("serving", "random", "inform-everything", "nameless")
    }
    assert served["serving"] >= 0.995
    assert served["random"] < 0.02
    assert served["inform-everything"] < 0.5
    assert served["nameless"] < 0.3


def test_the_corpus_user_keeps_to_its_goal_and_never_says_nothing(served_well):
    for transcript in served_well.transcripts:
        offered = {"hospital", "police", "taxi"}
        for turn in transcript.turns:
            assert turn.acts
            for intent, domain, slot, value in turn.acts:
                if slot in ("name", "train id") and intent == "inform" and value != "dontcare":
                    offered.add(domain)
                if turn.speaker == "system" or domain == "general":
                    continue
                wishes = transcript.goal[domain]
                if slot.startswith("book "):
                    options = (wishes.get(part, {}).get(slot[5:]) for part in ("book", "fail_book"))
                    assert value in options and domain in offered
                elif intent == "request" and domain != "train":
                    assert domain in offered


def test_about_nine_percent_of_goals_have_a_booking_that_fails(served_well):
    failing = [t for t in served_well.transcripts if "fail_book" in json.dumps(t.goal)]
    assert 0.075 < len(failing) / len(served_well.transcripts) < 0.105
    served = [t for t in failing if t.outcome["served"]]
    assert len(served) > 0.97 * len(failing)
    for transcript in served:
        assert any(act[0] == "nobook" for acts in said(transcript, "system") for act in acts)


@pytest.mark.parametrize("user", USERS)
def test_a_failed_booking_shows_as_book_without_a_reference(user):
    goal = {"restaurant": KOREAN["restaurant"] | {"fail_book": {"time": "20:00"}}}
    names = (
        "system:restaurant-book-none-none",
        "system:restaurant-inform-ref-1",
        "booked:restaurant",
    )
    bits = [OBSERVATION_NAMES.index(name) for name in names]
    attempts = {}
    for observation, info in play(gym.make("MultiWOZ-v1", user=user), load("serving"), goal):
        for intent, *_ in info["system_acts"]:
            attempts[intent] = observation[bits].tolist()
    assert (attempts["nobook"], attempts["book"]) == ([1, 0, 0], [1, 1, 1])
    assert info["is_success"]


def test_a_booking_that_lacks_a_detail_fails_and_has_no_reference_to_tell():
    env = gym.make("MultiWOZ-v1")
    env.reset(seed=0, options={"goal": KOREAN})
    info = env.step(acts_to_action(["restaurant-book-none-none"]))[4]
    assert [act[0] for act in info["system_acts"]] == ["nobook"]
    assert not info["legal_acts"][ACTION_NAMES.index("restaurant-inform-ref-1")]
    assert env.dialogue_state.booked == ()


@pytest.mark.parametrize("user", USERS)
def test_a_first_choice_is_dropped_even_if_something_matches_it(user):
    wishes = {"fail_info": {"food": "italian"}, "info": {"food": "korean"}, "reqt": ["phone"]}
    env = gym.make("MultiWOZ-v1", user=user)
    for seed in range(20):
        *_, (_, info) = play(env, load("serving"), {"restaurant": wishes}, seed)
        assert info["is_success"]


def test_counts_are_true_and_trains_come_nearest_first():
    env, rng = gym.make("MultiWOZ-v1", domains=["train"]), np.random.default_rng(0)
    names = ["train-inform-choice-1", *(f"train-inform-leave at-{n}" for n in (1, 2))]
    counts = set()
    for seed in range(150):
        env.reset(seed=seed)
        for _ in range(rng.integers(2)):
            env.step(acts_to_action(["train-request-day-?", "train-request-departure-?"]))
        matches = env.dialogue_state.matches["train"]
        told = env.step(acts_to_action(names))[4]["system_acts"]
        assert [act[3] for act in told] == [str(len(matches)), *(t["leaveAt"] for t in matches[:2])]
        counts.add(len(matches))
    assert max(counts) > 1000 and min(counts) < 10
    assert database.search("train", JOURNEY)[0]["arriveBy"] == "18:07"


def test_a_cell_that_the_database_lacks_is_told_as_unknown():
    sight = database.TABLES["attraction"][0]
    goal = {"attraction": {"info": {"name": sight["name"]}, "reqt": ["entrance fee"]}}
    env = gym.make("MultiWOZ-v1")
    *_, (_, info) = play(env, load("rules"), goal)
    assert sight["entrance fee"] == "?" and info["is_success"]
    assert "entrance fee=unknown" in str(env.transcript)


def test_the_agenda_user_has_none_of_its_quirks():
    report = evaluate(load("bc"), 1500, user="agenda", transcripts=True, **V1)
    acts = [act for t in report.transcripts for turn in said(t, "user") for act in turn]
    assert not [act for act in acts if act[2] == "NotBook" or "same" in act[3].split()]


@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize(
    "names",
    [
        [],
        ["restaurant-request-food-?"],
        ["restaurant-book-none-none"],
        [name for name in ACTION_NAMES if name.startswith("restaurant-inform")],
    ],
    ids=["ignored", "asked again", "wrong booking", "flooded"],
)
def test_the_user_leaves_a_system_that_annoys_it(user, names):
    env = gym.make("MultiWOZ-v1", user=user)
    wants_no_table = {"restaurant": {"info": {"food": "korean"}, "reqt": ["phone"]}}
    env.reset(seed=0, options={"goal": wants_no_table if len(names) == 1 else KOREAN})
    turns = 1
    while not env.step(acts_to_action(names))[2]:
        turns += 1
    assert turns <= 12 and "lost its patience" in str(env.transcript)


def test_naming_the_entity_never_annoys():
    env = gym.make("MultiWOZ-v1", user=replace(shipped_user_model(), patience=0))
    for seed in range(10):
        *_, (_, info) = play(env, load("rules"), {"hotel": {"reqt": ["phone", "area"]}}, seed)
        assert info["is_success"]


def test_confidences_lie_above_a_half_and_tell_right_from_misheard():
    env, agent, heard = gym.make("MultiWOZNoisy-v1", error_rate=0.3), load("rules"), {}
    for seed in range(700):
        for observation, info in play(env, agent, None, seed):
            graded = np.r_[observation[USER_BITS], observation[FILLED_BITS]]
            assert ((graded == 0) | (graded > 0.5)).all()
            for act in info["heard_acts"]:
                name = f"{act[1]}-{act[0]}-{act[2]}"
                bit = f"user:{name}-1"
                is_alone = sum(other[:3] == act[:3] for other in info["heard_acts"]) == 1
                if bit in OBSERVATION_NAMES and is_alone:
                    confidence = observation[OBSERVATION_NAMES.index(bit)]
                    heard.setdefault(act in info["user_acts"], []).append(confidence)
                    stored = observation[OBSERVATION_NAMES.index(f"filled:{act[1]}-{act[2]}")]
                    assert stored >= confidence
    right, wrong = np.array(heard[True])[:, None], np.array(heard[False])
    assert (right > wrong).mean() + (right == wrong).mean() / 2 == pytest.approx(0.8, abs=0.03)


def test_both_plays_each_dialogue_with_one_of_the_two_users():
    corpus, agenda, both = (
        evaluate(load("rules"), 200, user=user, transcripts=True, **V1).transcripts
        for user in (*USERS, "both")
    )
    assert all(b.turns in (c.turns, a.turns) for c, a, b in zip(corpus, agenda, both, strict=True))
    assert 70 < sum(b.turns == c.turns for c, b in zip(corpus, both, strict=True)) < 140


def test_the_vector_environment_plays_as_the_single_one():
    envs = MultiWOZVectorEnv(8, "next_step", env_id="MultiWOZNoisy-v1")
    singles = [gym.make("MultiWOZNoisy-v1") for _ in range(8)]
    observations, info = envs.reset(seed=3)
    expected = [env.reset(seed=3 + at)[0] for at, env in enumerate(singles)]
    ended, policy = np.zeros(8, bool), MixedPlay(8, 1, ("serving", "threshold"))
    for _ in range(100):
        np.testing.assert_array_equal(observations, expected)
        actions = policy(observations, info["legal_acts"])
        steps = [
            (env.reset()[0], 0) if restarts else env.step(action)
            for env, action, restarts in zip(singles, actions, ended, strict=True)
        ]
        observations, rewards, ended, _, info = envs.step(actions)
        expected = [step[0] for step in steps]
        assert rewards.tolist() == [step[1] for step in steps]
        assert (info["is_success"] == (rewards == 80)).all()


@pytest.mark.parametrize("user", USERS)
def test_it_plays_the_corpus_goals_with_their_failing_bookings(shared, user):
    report = evaluate(load("serving"), goals=shared / "corpus/original_goals.json", user=user, **V1)
    assert report.summary["dialogues"] >= 990
    assert report.summary["served"] > 0.98


def test_a_saved_user_plays_as_the_shipped_one_and_a_bad_file_is_refused(tmp_path):
    shipped_user_model().save(file := tmp_path / "user.json")
    mine, shipped = (evaluate(load("rules"), 100, user=user, **V1) for user in (file, "corpus"))
    assert mine.rows == shipped.rows
    for old, new in (
        ('"format_version": 1', '"format_version": 2'),
        ("always", "never"),
        ("}", ""),
    ):
        (bad := tmp_path / "bad.json").write_text(file.read_text().replace(old, new))
        with pytest.raises(InputError, match="no fitted user"):
            load_user_model(bad)
    with pytest.raises(InputError, match="no file"):
        load_user_model(tmp_path / "missing.json")
