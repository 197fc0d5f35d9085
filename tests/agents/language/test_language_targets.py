"""The full-size figures of docs/language.md."""

import pytest

pytest.importorskip("transformers")

import multiwoz_agents
from multiwoz_agents.demonstrations.corpus import read_corpus
from multiwoz_agents.language import NLUSettings, TextChannel, store
from multiwoz_agents.language.conversation import Conversation
from multiwoz_agents.language.nlu_training.act_f1 import score_user_turns
from multiwoz_agents.language.nlu_training.fine_tuning import train_nlu
from multiwoz_agents.language.understanding import Understanding
from multiwoz_gym import evaluate

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def trained(shared, tmp_path_factory):
    """The default model from the cache, or else one trained now."""
    folder = store.folder_for(store.DEFAULT_MODEL)
    if store.is_model(folder):
        return folder
    corpus, out = shared / "corpus" / "data.zip", tmp_path_factory.mktemp("nlu")
    return train_nlu(NLUSettings(corpus=str(corpus), train_split="validation", out=str(out)))


def test_act_f1_on_the_test_split(trained, shared):
    dialogues = read_corpus(shared / "corpus" / "data.zip")["test"]
    assert score_user_turns(Understanding.load(trained), dialogues)["f1"] >= 0.85


@pytest.mark.parametrize(("both_sides", "target"), [(False, 0.9), (True, 0.764)])
def test_the_default_agent_succeeds_in_words(trained, both_sides, target):
    channel = TextChannel(trained, both_sides=both_sides)
    summary = evaluate(multiwoz_agents.load("ppo-bc"), 1000, channel=channel).summary
    assert summary["strict_success"] >= target
    assert summary["acts_per_turn"] <= 3


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            ["I'd like Italian food in the centre.", "A table for two on Friday at 7 pm, please."],
            "restaurant: ",
        ),
        (
            ["Any cheap guesthouse up north?", "Book it for 2 people, 3 nights from Sunday."],
            "hotel: ",
        ),
        (
            ["I need a train from Cambridge to Ely on Monday after 9:15.", "Get me 4 tickets."],
            "train: ",
        ),
        (
            ["I want a taxi from Nandos to Kings College at 17:30."],
            "taxi: ",
        ),
    ],
)
def test_a_person_can_book(trained, lines, expected):
    conversation = Conversation(multiwoz_agents.load("ppo-bc"), Understanding.load(trained))
    bookings = [booking for line in lines for booking in conversation.reply(line).bookings]
    assert any(b.startswith(expected) and "not given" not in b for b in bookings), bookings
