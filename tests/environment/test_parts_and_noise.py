import threading
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from playing import ACTS, ENGINES

import multiwoz_gym
from multiwoz_agents import load
from multiwoz_gym import AgendaUser, InputError, RuleTracker, evaluate
from multiwoz_gym.cambridge.noise import mishear
from multiwoz_gym.seeds import Stream


class Impatient(AgendaUser):
    def respond(self, system_acts):
        return [["bye", "general", "", ""]] if system_acts else super().respond(system_acts)


class Forgetful(RuleTracker):
    def update(self, user_acts, system_acts):
        self.start()
        return super().update(user_acts, system_acts)


class Wire:
    def __init__(self, to_user=lambda acts: acts, to_system=lambda acts: acts):
        self.changes, self.messages = (to_user, to_system), []

    def to_user(self, messages):
        return [self.changes[0](message.acts) for message in messages]

    def to_system(self, messages):
        self.messages.append(messages)
        return [self.changes[1](message.acts) for message in messages]


def rules_report(**options):
    return evaluate(load("rules"), 60, **options)


def test_the_default_parts_passed_by_hand_change_nothing():
    parts = {"user": AgendaUser(), "tracker": RuleTracker(), "channel": (wire := Wire())}
    assert rules_report(**parts).rows == rules_report().rows
    assert len(wire.messages[0]) == 60


def test_each_part_takes_effect():
    assert rules_report(user=Impatient()).summary["turns"] == 1
    assert rules_report(tracker=Forgetful()).summary["strict_success"] < 0.8
    assert rules_report(channel=Wire(to_user=lambda acts: [])).summary["strict_success"] == 0


def test_the_system_goes_by_what_it_heard():
    env = gym.make("MultiWOZ-v0", channel=Wire(to_system=lambda acts: []))
    env.reset(seed=0)
    observation, *_, info = env.step(np.zeros(ACTS))
    assert info["user_acts"]
    assert info["heard_acts"] == []
    assert not observation[:79].any()
    assert "heard as: nothing" in str(env.transcript)
    (message,) = env.unwrapped.options.channel.messages[-1]
    assert message.history[0]
    assert message.heard == ([], info["system_acts"]) == ([], message.previous)


@pytest.mark.parametrize(
    ("name", "part"), [("user", Impatient()), ("tracker", Forgetful()), ("channel", Wire())]
)
def test_the_compiled_engine_refuses_parts_by_name(name, part):
    with pytest.raises(InputError, match=f"cannot run {name}="):
        gym.make("MultiWOZ-v0", engine="compiled", **{name: part})


def test_a_part_that_breaks_its_protocol_is_named():
    with pytest.raises(InputError, match="start and respond"):
        gym.make("MultiWOZ-v0", user=AgendaUser)
    with pytest.raises(InputError, match="channel's to_system must give"):
        rules_report(channel=Wire(to_system=lambda acts: ["hello"]))


@pytest.mark.parametrize("engine", ENGINES)
def test_without_errors_the_noisy_environment_is_the_clean_one(engine):
    envs = [gym.make("MultiWOZNoisy-v0", engine=engine, error_rate=0), gym.make("MultiWOZ-v0")]
    for env in envs:
        env.reset(seed=0)
        for _ in range(20):
            env.step(np.zeros(ACTS))
    assert str(envs[0].transcript).replace("Noisy", "") == str(envs[1].transcript)


def test_acts_are_misheard_at_the_rate_asked_for_and_goodbye_never():
    report = evaluate(load("rules"), 1500, engine="compiled", error_rate=0.3, transcripts=True)
    turns = [turn for t in report.transcripts for turn in t.turns if turn.speaker == "user"]
    single = [turn for turn in turns if len(turn.acts) == 1 and turn.acts[0][0] != "bye"]
    assert np.mean([turn.heard is not None for turn in single]) == pytest.approx(0.3, abs=0.02)
    assert all(transcript.turns[-1].heard is None for transcript in report.transcripts)


@pytest.mark.parametrize(
    ("act", "errors"),
    [
        (["inform", "hotel", "area", "east"], ["drop", "slot", "value"]),
        (["request", "hotel", "phone", ""], ["drop", "slot"]),
        (["inform", "hospital", "department", "urology"], ["drop", "value"]),
        (["inform", "police", "", ""], ["drop"]),
    ],
)
def test_the_errors_that_apply_are_equally_likely(act, errors):
    stream = Stream(0)
    heard = [mishear(act, stream) for _ in range(3000)]
    assert act not in heard
    kinds = Counter("drop" if not h else "value" if h[2] == act[2] else "slot" for h in heard)
    assert kinds == pytest.approx(dict.fromkeys(errors, 3000 / len(errors)), abs=100)


class Fixed:
    """A user or a tracker that always gives the same."""

    def __init__(self, given):
        self.given = given

    def start(self, *_):
        pass

    def respond(self, *_):
        return self.given

    update = respond


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("user", "hello", "The user must give a list"),
        ("user", None, "The user must give a list"),
        ("tracker", [], "The tracker must give"),
        ("tracker", {"hotel": None}, "The tracker must give"),
        ("tracker", {"hotel": {"colour": "red"}}, "colour"),
        ("tracker", {"zoo": {}}, "zoo"),
    ],
)
def test_what_a_part_gives_is_checked(name, given, message):
    with pytest.raises(InputError, match=message):
        gym.make("MultiWOZ-v0", **{name: Fixed(given)}).reset(seed=0)


def test_a_trackers_numbers_are_values_and_none_is_empty():
    env = gym.make("MultiWOZ-v0", tracker=Fixed({"hotel": {"stars": 0, "area": None}}))
    env.reset(seed=0)
    hotel = env.dialogue_state.belief["hotel"]
    assert (hotel["stars"], hotel["area"]) == ("0", "")


@pytest.mark.parametrize("part", ["user", "tracker"])
def test_environments_that_are_given_one_object_play_as_if_each_had_its_own(part):
    given = {"user": multiwoz_gym.AgendaUser, "tracker": multiwoz_gym.RuleTracker}[part]()
    sharing = [gym.make("MultiWOZ-v0", **{part: given}) for _ in range(3)]
    envs = sharing + [gym.make("MultiWOZ-v0") for _ in sharing]
    for number, env in enumerate(envs):
        env.reset(seed=number % 3)
    for _ in range(4):
        for env in envs:
            env.step(np.zeros(208))
    states = [(env.transcript, env.dialogue_state) for env in envs]
    assert states[:3] == states[3:]


def test_a_channel_is_never_copied_and_a_user_that_cannot_be_is_refused():
    class Locked(multiwoz_gym.AgendaUser):
        def to_user(self, messages):
            self.calls += 1
            return [message.acts for message in messages]

        to_system = to_user

    locked = Locked()
    locked.lock, locked.calls = threading.Lock(), 0
    multiwoz_gym.MultiWOZVectorEnv(2, engine="convlab", channel=locked).reset()
    assert locked.calls == 1
    with pytest.raises(multiwoz_gym.InputError, match="__deepcopy__"):
        gym.make("MultiWOZ-v0", user=locked)


def test_a_user_that_changes_its_goal_does_not_change_what_is_judged():
    class Forgetful(multiwoz_gym.AgendaUser):
        def start(self, goal, rng):
            goal["police"]["reqt"].pop()
            super().start(goal, rng)

    env = gym.make("MultiWOZ-v0", user=Forgetful())
    _, info = env.reset(options={"goal": {"police": {"reqt": ["phone", "address"]}}})
    assert info["goal"]["police"]["reqt"] == ["phone", "address"]


def test_transcripts_show_the_confidences_that_the_system_saw():
    report = evaluate(load("threshold"), 5, env_id="MultiWOZNoisy-v1", transcripts=True)
    env, agent = gym.make("MultiWOZNoisy-v1"), load("threshold")
    for transcript in report.transcripts:
        observation, _ = env.reset(options={"dialogue_seed": transcript.dialogue_seed})
        for turn in transcript.turns[:-1:2]:
            seen = observation[env.world.section("user")]
            assert list(turn.confidences.values()) == pytest.approx(seen[seen > 0], abs=1e-3)
            observation = env.step(agent.predict(observation)[0])[0]
        assert str(env.transcript) == str(transcript) and "confidence: " in str(transcript)
    clean = evaluate(agent, 1, env_id="MultiWOZ-v1", transcripts=True)
    assert "confidence" not in str(clean.transcripts[0])
