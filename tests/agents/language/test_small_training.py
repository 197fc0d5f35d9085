import random
import shutil

import numpy as np
import pytest

pytest.importorskip("transformers")

import torch

from multiwoz_agents.language import NLUSettings, store
from multiwoz_agents.language.nlu_training.examples import make_examples, split_corpus
from multiwoz_agents.language.nlu_training.trainable_small_network import TrainableSmallNetwork
from multiwoz_agents.language.nlu_training.training import train_nlu
from multiwoz_agents.language.understanding import Understanding
from multiwoz_gym import InputError
from multiwoz_gym.text.small_network import SmallNetwork


def small(corpus, **changes):
    options = {
        "examples": 1500,
        "batch_size": 16,
        "learning_rate": 1e-3,
        "device": "cpu",
        **changes,
    }
    return NLUSettings(sentences="corpus", corpus=corpus, network="small", **options)


def test_it_learns_and_can_replace_a_large_model(toy_corpus, toy_model, tmp_path):
    folder = shutil.copytree(toy_model, tmp_path / "mine")
    record = store.read_record(train_nlu(small(toy_corpus, out=str(folder), overwrite=True)))
    # From random weights, so few steps teach all but the areas.
    assert record["scores"]["test"]["f1"] > 0.7
    assert isinstance(Understanding.load(folder).tagger, SmallNetwork)


def test_the_callers_torch_settings_change_nothing_and_are_left_alone(toy_corpus, tmp_path):
    def weights(name):
        folder = train_nlu(small(toy_corpus, examples=100, passes=1, out=str(tmp_path / name)))
        return store.read_record(folder)["weights_sha256"]

    expected = weights("usual")
    before = torch.manual_seed(99).get_state()
    with torch.inference_mode():
        assert weights("unusual") == expected
        assert torch.is_inference_mode_enabled()
    assert torch.equal(torch.get_rng_state(), before)


def test_numpy_gives_the_logits_that_torch_does(toy_corpus, tmp_path):
    settings = small(toy_corpus, examples=100)
    examples, _ = make_examples(settings, split_corpus(settings))
    torch.manual_seed(0)
    learner = TrainableSmallNetwork(examples).eval().half().float()
    learner.save(tmp_path)
    played = SmallNetwork(tmp_path)
    for item in learner.as_typed(examples[:20], random.Random(0)):
        expected = learner([item])[0].detach().numpy()
        np.testing.assert_allclose(played.scores(item.tokens), expected, atol=1e-5)


def test_the_shipped_model_is_never_overwritten(toy_corpus):
    with pytest.raises(InputError, match="NLU of the package"):
        train_nlu(small(toy_corpus, out="Shipped", overwrite=True))


@pytest.mark.parametrize("name", ["weights.safetensors", "labels.json", "features.json"])
def test_a_damaged_small_model_is_reported(tmp_path, name):
    folder = shutil.copytree(store.find("shipped"), tmp_path / "copy")
    (folder / name).write_bytes(b"[]")
    with pytest.raises(InputError, match="can't be read"):
        Understanding.load(folder)
