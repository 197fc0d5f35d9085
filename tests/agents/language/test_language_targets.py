"""The full-size figures of docs/language.md."""

import pytest

import multiwoz_agents
from multiwoz_agents.demonstrations.corpus import read_corpus
from multiwoz_agents.language import NLUSettings, TextChannel, store
from multiwoz_agents.language.nlu_training.act_f1 import score_user_turns
from multiwoz_agents.language.understanding import Understanding
from multiwoz_gym import evaluate

pytestmark = pytest.mark.long


def test_the_shipped_nlu_scores_what_its_record_says(shared):
    dialogues, model = read_corpus(shared / "corpus" / "data.zip")["test"], Understanding.load()
    scores = score_user_turns(model, dialogues)
    assert scores["f1"] >= 0.86
    assert scores == pytest.approx(store.read_record("shipped")["scores"]["test"], abs=0.001)


def test_the_large_nlu_reaches_its_act_f1(shared, tmp_path):
    """It takes the default model from the cache, or else trains one now."""
    pytest.importorskip("transformers")
    from multiwoz_agents.language.nlu_training.training import train_nlu

    corpus, folder = shared / "corpus" / "data.zip", store.folder_for(store.DEFAULT_MODEL)
    if not store.NLUFolder(folder).started:
        settings = NLUSettings(corpus=str(corpus), train_split="validation", out=str(tmp_path))
        folder = train_nlu(settings)
    assert score_user_turns(Understanding.load(folder), read_corpus(corpus)["test"])["f1"] >= 0.85


@pytest.mark.parametrize(("both_sides", "target"), [(False, 0.9), (True, 0.764)])
def test_the_default_agent_succeeds_in_words(both_sides, target):
    channel = TextChannel(both_sides=both_sides)
    summary = evaluate(multiwoz_agents.load("ppo-bc"), 1000, channel=channel).summary
    assert summary["strict_success"] >= target
    assert summary["acts_per_turn"] <= 3
