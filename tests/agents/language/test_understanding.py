import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("transformers")

from multiwoz_agents import cli
from multiwoz_agents.demonstrations.corpus import read_corpus
from multiwoz_agents.language import NLUSettings, TextChannel, store
from multiwoz_agents.language.nlu_training.act_f1 import score_user_turns
from multiwoz_agents.language.nlu_training.training import train_nlu
from multiwoz_agents.language.understanding import Understanding
from multiwoz_gym import InputError, words

MORE = [["reqmore", "general", "", ""]]


@pytest.fixture(scope="module")
def model(toy_model):
    return Understanding.load(toy_model)


def test_training_learns_the_toy_corpus_and_says_how(toy_model):
    record = store.read_record(toy_model)
    assert record["scores"]["test"]["turns"] == 48
    assert record["scores"]["test"]["f1"] > 0.95
    assert "`train` split" in record["trained_on"]
    assert str(toy_model.parent.parent) not in str(record)


def test_a_model_stored_by_the_first_release_still_reads_as_it_did(toy_corpus):
    folder = Path(__file__).with_name("stored_by_first_release")
    scores = score_user_turns(Understanding.load(folder), read_corpus(toy_corpus)["test"])
    assert scores == store.read_record(folder)["scores"]["test"]
    assert scores["f1"] == 1


def test_values_are_classified_or_copied(model):
    earlier = [[["request", "hotel", "phone", ""]], [["inform", "hotel", "phone", "01223"]]]
    utterances = [("Find a hotel, EAST side", []), ("I'd fancy Thai grub", earlier)]
    assert model.understand(utterances) == [
        [["inform", "hotel", "area", "east"]],
        [["inform", "restaurant", "food", "Thai"]],
    ]


@pytest.mark.parametrize("domain", ["hotel", "restaurant"])
def test_the_context_tells_the_domain(model, domain):
    earlier = [[["inform", domain, "area", "north"]], MORE]
    (acts,) = model.understand([("Its phone, quick", earlier)])
    assert acts == [["request", domain, "phone", ""]]


@given(st.text(max_size=200))
def test_any_text_gives_well_formed_acts(model, text):
    (acts,) = model.understand([(text, [])])
    assert all(len(act) == 4 and all(isinstance(part, str) for part in act) for act in acts)


def test_the_end_of_a_long_text_is_read(model):
    (acts,) = model.understand([("a " * 63 + ". " + "Find a hotel , east side", [])])
    assert ["inform", "hotel", "area", "east"] in acts


def test_the_score_counts_wrong_values_and_hides_the_users_labels(toy_corpus):
    class SaysNorth:
        def understand(self, utterances):
            answer = [["inform", "hotel", "area", "North"]]
            assert all(turn == answer for _, earlier in utterances for turn in earlier[::2])
            return [answer for _ in utterances]

    # Of the first two dialogues' eight acts, one is about the north.
    scores = score_user_turns(SaysNorth(), read_corpus(toy_corpus)["test"][:2])
    assert scores == {
        "turns": 8,
        **dict.fromkeys(("precision", "recall", "f1", "exact_turns"), 1 / 8),
    }


def test_the_command_stores_a_model_in_the_cache_and_repeats_itself(
    empty_cache, toy_corpus, tiny_encoder, capsys
):
    command = ["train-nlu", "--sentences", "corpus", "--corpus", toy_corpus, "--device", "cpu"]
    command += ["--encoder", tiny_encoder, "--examples", "200"]
    cli.main(command)
    assert "Act F1 on 48 test user turns" in capsys.readouterr().out
    assert store.find("Default") == empty_cache / "nlu" / "default"
    first = store.read_record("default")["weights_sha256"]
    with pytest.raises(SystemExit, match="overwrite"):
        cli.main(command)
    cli.main([*command, "--overwrite"])
    assert store.read_record("default")["weights_sha256"] == first
    cli.main([*command, "--overwrite", "--seed", "1"])
    assert store.read_record("default")["weights_sha256"] != first


def test_generated_sentences_need_no_corpus(empty_cache, tiny_encoder, monkeypatch):
    some = list(words.mined_templates())[::20]  # Sorting all of them into patterns takes seconds.
    monkeypatch.setattr(words, "mined_templates", lambda: some)
    settings = NLUSettings("generated", "absent.zip", encoder=tiny_encoder, examples=200)
    record = store.read_record(train_nlu(settings))
    assert record["scores"] == {}
    assert record["counts"]["mined_examples"] + record["counts"]["simulated_examples"] == 200


def test_other_files_are_never_overwritten(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(InputError, match="is in use"):
        train_nlu(NLUSettings(out=str(tmp_path), overwrite=True))


def test_a_second_training_into_the_same_folder_is_refused(toy_corpus, tiny_encoder, tmp_path):
    settings = NLUSettings("corpus", toy_corpus, None, tiny_encoder, str(tmp_path), examples=50)
    with store.NLUFolder(tmp_path).starting(), pytest.raises(InputError, match="Another process"):
        train_nlu(settings)


def test_a_folder_without_an_encoder_is_refused(empty_cache, tmp_path):
    with pytest.raises(InputError, match="Can't load the encoder"):
        train_nlu(NLUSettings("generated", encoder=str(tmp_path)))


@pytest.mark.parametrize(
    "bad",
    [
        {"examples": 0},
        {"learning_rate": float("nan")},
        {"seed": -1},
        {"network": "huge"},
        {"out": " "},
        {"passes": 5},
        {"encoder": "bert", "network": "small"},
        {"train_split": "validation", "sentences": "generated"},
    ],
)
def test_bad_settings_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        train_nlu(NLUSettings(**bad))


def test_a_missing_model_says_how_to_train_one(empty_cache):
    with pytest.raises(InputError, match="train-nlu"):
        TextChannel("mine")


@pytest.mark.parametrize(
    "name", [store.RECORD_FILE, store.WEIGHTS_FILE, "labels.json", "config.json", "tokenizer.json"]
)
def test_a_damaged_model_is_reported(toy_model, tmp_path, name):
    folder = shutil.copytree(toy_model, tmp_path / "copy")
    (folder / name).write_bytes((folder / name).read_bytes()[:40])
    with pytest.raises(InputError, match="can't be read"):
        TextChannel(folder)
