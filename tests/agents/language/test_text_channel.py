import gymnasium as gym
import pytest

import multiwoz_agents
from multiwoz_agents.language import TextChannel, store
from multiwoz_agents.language.understanding import Understanding
from multiwoz_gym import Message, evaluate
from multiwoz_gym.files import sha256
from multiwoz_gym.seeds import Stream


@pytest.fixture
def calls(monkeypatch):
    """The batches that the model is given."""
    batches, understand = [], Understanding.understand

    def record(self, utterances):
        batches.append(utterances)
        return understand(self, utterances)

    monkeypatch.setattr(Understanding, "understand", record)
    return batches


@pytest.mark.parametrize("both_sides", [False, True])
def test_dialogues_in_words_are_batched_and_repeatable(toy_model, calls, both_sides):
    def play(dialogues):
        channel = TextChannel(toy_model, both_sides=both_sides)
        agent = multiwoz_agents.load("rules")
        return evaluate(agent, dialogues, suite="dev", channel=channel, transcripts=True)

    report = play(8)
    assert len(calls[0]) == 8
    assert len(calls) <= 1 + 20 * (1 + both_sides)
    assert any(len(earlier) % 2 for batch in calls for _, earlier in batch) == both_sides
    # A model that knows only the toy corpus must fail, since the judge goes by the true goal.
    assert report.summary["strict_success"] < 0.5
    assert play(3).transcripts == report.transcripts[:3]


def test_the_model_gets_words_and_what_was_heard_but_no_true_acts(toy_model, calls):
    said = ([["inform", "hotel", "area", "north"]], [["reqmore", "general", "none", "none"]])
    heard = ([], said[1])
    acts = [["inform", "train", "destination", "ely"]]
    TextChannel(toy_model).to_system([Message(acts, history=said, heard=heard, rng=Stream(0))])
    (((text, earlier),),) = calls
    assert "ely" in text
    assert earlier == heard


def test_the_channel_fits_the_gymnasium_environment(toy_model):
    env = gym.make("MultiWOZ-v0", channel=TextChannel(toy_model))
    assert env.reset(seed=0)[0] in env.observation_space


def test_the_description_names_the_weights(toy_model):
    description = TextChannel(toy_model, both_sides=True).description
    assert description["weights_sha256"] == sha256(toy_model / store.WEIGHTS_FILE)
    assert (description["name"], description["both_sides"]) == ("toy", True)


def test_the_shipped_nlu_is_the_default_and_carries_dialogues():
    channel = TextChannel(both_sides=True, templates="dev")
    assert channel.description["name"] == "shipped"
    report = evaluate(multiwoz_agents.load("rules"), 30, suite="dev", channel=channel)
    assert report.summary["strict_success"] > 0.7
