import subprocess
import sys
import zipfile

import numpy as np
import pytest

from multiwoz_agents import demonstrations, load
from multiwoz_agents.demonstrations import corpus_vectors, load_demonstrations, record
from multiwoz_agents.episodes import play_episodes
from multiwoz_agents.human_scores import act_mix_distance, act_scores
from multiwoz_agents.scripted import RulesAgent
from multiwoz_gym import (
    DOMAINS,
    OBSERVATION_NAMES,
    SYSTEM_ACTS,
    USER_ACTS,
    InputError,
    acts_to_action,
)
from multiwoz_gym.cambridge.spaces import USER_BITS


def same(first, second):
    return all(np.array_equal(array, getattr(second, name)) for name, array in vars(first).items())


def test_the_human_corpus_gives_convlabs_vectors(shared, write_corpus):
    expected = np.load(shared / "reference/corpus_vectors.npz")
    splits = corpus_vectors(shared / "corpus/data.zip")
    assert list(splits) == ["validation", "test"]
    for name, split in splits.items():
        assert np.array_equal(split.observations, expected[f"{name}_obs"])
        assert np.array_equal(split.legal, expected[f"{name}_legal"])
        assert np.array_equal(split.actions, expected[f"{name}_acts"])
    assert demonstrations.lacking_domains(splits["validation"]) == ["hospital", "police"]


def test_the_official_list_of_dialogues_is_read(shared, write_corpus):
    splits = load_demonstrations(shared / "corpus/ten_train_dialogues.json")
    assert splits.notes[0].startswith("Demonstrations: 9 human dialogues")


def test_a_row_holds_what_came_before_the_system_turn(corpus_file):
    test = corpus_vectors(corpus_file)["test"]
    bits = {OBSERVATION_NAMES[bit] for bit in np.flatnonzero(test.observations[1])}
    assert {bit for bit in bits if not bit.startswith(("filled", "matches"))} == {
        "user:train-inform-book people-1",
        "system:train-request-book people-?",
        "booked:train",
        "final",
    }
    said = acts_to_action(["train-book-none-none", "train-inform-ref-1"])
    assert np.array_equal(test.actions[1], said)
    assert test.dialogue[:4].tolist() == [0, 0, 1, 1]


def test_standard_splits_are_the_default_and_another_gives_up_a_tenth(corpus_file):
    def counts(splits):
        return [split.dialogue_count for split in splits[:3] if split is not None]

    assert counts(load_demonstrations(corpus_file)) == [20 + 100, 10, 5]
    assert counts(load_demonstrations(corpus_file, " Validation")) == [9 + 100, 1, 5]
    assert counts(load_demonstrations(corpus_file, "test")) == [4 + 100, 1]


def test_the_top_up_is_announced_and_keeps_to_the_lacking_domains(corpus_file):
    splits = load_demonstrations(corpus_file)
    added = splits.train.select(splits.train.dialogue >= 20)
    raised = np.flatnonzero(added.observations[:, USER_BITS].any(axis=0))
    assert "train" not in {USER_ACTS[bit].domain for bit in raised}
    assert "lacks attraction, hospital, hotel, police, restaurant, taxi" in splits.notes[1]


def test_a_missing_split_lists_those_there_are(dialogues, write_corpus):
    with pytest.raises(InputError, match=r"no `train` split.*train_split: it has validation, test"):
        load_demonstrations(write_corpus(dialogues[20:]))
    with pytest.raises(InputError, match="at least two"):
        load_demonstrations(write_corpus(dialogues[:1]))
    with pytest.raises(InputError, match="no splits"):
        load_demonstrations("scripted", "validation")


def test_a_corpus_is_vectorised_once_and_again_when_it_changes(
    dialogues, write_corpus, monkeypatch
):
    first = corpus_vectors(write_corpus(dialogues))
    with monkeypatch.context() as patch:
        patch.delattr(demonstrations, "vectorise")
        cached = corpus_vectors(write_corpus(dialogues, "copy.json"))
    assert all(same(first[name], cached[name]) for name in first)
    assert list(corpus_vectors(write_corpus(dialogues[:3]))) == ["train"]


@pytest.mark.parametrize("kept", [0, 100, -100])
def test_a_damaged_cache_is_made_again(kept, corpus_file, tmp_path):
    first = corpus_vectors(corpus_file)
    (entry,) = (tmp_path / "cache").rglob("*.npz")
    entry.write_bytes(entry.read_bytes()[:kept])
    assert same(corpus_vectors(corpus_file)["test"], first["test"])


def test_recording_is_seeded_whatever_the_engine_or_the_count():
    few = record(RulesAgent(), 5, seed=3, engine="convlab")
    many = record(RulesAgent(), 1030, seed=3)
    assert many.dialogue_count == 1030
    assert same(few, many.select(many.dialogue < 5))
    assert not same(few, record(RulesAgent(), 5, seed=4))


def test_an_episode_is_one_whole_dialogue():
    for episode in play_episodes(RulesAgent(), 50):
        assert len(episode.observations) == len(episode.actions) + 1
        assert (episode.rewards[:-1] == -1).all()
        assert episode.rewards[-1] in (80, -40)
        assert episode.observations[-1, OBSERVATION_NAMES.index("user:general-bye-none-none")]


def test_scripted_demonstrations_say_so_and_match_their_script():
    splits = load_demonstrations("scripted")
    assert "not of humans" in splits.notes[0]
    assert act_scores(RulesAgent(), splits.tuning) == {"precision": 1, "recall": 1, "f1": 1}


def test_scores_against_humans_count_every_act(corpus_file):
    class AlwaysBooks:
        def predict(self, observations, **_):
            return np.tile(acts_to_action(["train-book-none-none"]), (len(observations), 1)), None

    test = corpus_vectors(corpus_file)["test"]
    scores = act_scores(AlwaysBooks(), test)
    assert scores == pytest.approx({"precision": 1 / 2, "recall": 1 / 3, "f1": 2 / 5})
    assert act_mix_distance(7 * test.actions.sum(axis=0), test) == pytest.approx(0)
    assert act_mix_distance(acts_to_action(["train-book-none-none"]), test) == pytest.approx(2 / 3)


@pytest.mark.long
def test_a_corpus_of_the_full_size_fits_in_memory(shared, tmp_path, peak_bytes):
    """Five copies of the two small splits stand in for it. `pytest -s` shows the times."""
    with zipfile.ZipFile(shared / "corpus/data.zip") as archive:
        dialogues = archive.read("data/dialogues.json").strip()[1:-1]
    with zipfile.ZipFile(tmp_path / "data.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/dialogues.json", b"[" + b",".join([dialogues] * 5) + b"]")
    code = """
import pathlib, time
from multiwoz_agents import demonstrations, load
from multiwoz_gym import files as cache
cache.cache_folder = pathlib.Path.cwd
for attempt in ("first", "cached"):
    started = time.process_time()
    rows = sum(map(len, demonstrations.corpus_vectors("data.zip").values()))
    print(f"{attempt}: {time.process_time() - started:.2f} s")
"""
    code += f"print(rows, {peak_bytes})"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    print(output)
    rows, peak = map(int, output.splitlines()[-1].split())
    assert rows > 70_000
    assert peak < 1.5e9


def test_any_agent_can_give_the_demonstrations():
    splits = load_demonstrations("inform-everything", dialogues=50)
    assert splits.train.dialogue_count == 45
    assert act_scores(load("inform-everything"), splits.tuning)["f1"] == 1
    assert act_scores(RulesAgent(), splits.tuning)["f1"] < 0.6


def test_a_corpus_and_its_top_up_keep_to_the_environments_domains(corpus_file):
    splits = load_demonstrations(corpus_file, env_options={"domains": ["train", "police"]})
    raised = np.flatnonzero(splits.train.observations[:, USER_BITS].any(axis=0))
    assert {USER_ACTS[bit].domain for bit in raised} - {"general"} == {"train", "police"}
    with pytest.raises(InputError, match="no dialogues that keep to hotel"):
        load_demonstrations(corpus_file, env_options={"domains": ["hotel"]})


def test_human_dialogues_that_touch_a_held_out_domain_are_dropped(shared, write_corpus):
    options = {"domains": [domain for domain in DOMAINS if domain != "hotel"]}
    train = load_demonstrations(shared / "corpus/data.zip", "validation", env_options=options).train
    assert not train.actions[:, [act.domain == "hotel" for act in SYSTEM_ACTS]].any()
    assert 500 < train.dialogue_count < 700


def test_scores_against_humans_show_an_agent_each_dialogue_in_order(corpus_file):
    class BooksOnItsSecondTurn:
        def predict(self, observations, state, episode_start, **_):
            turn = np.where(episode_start, 0, 1 if state is None else state + 1)
            return np.outer(turn == 1, acts_to_action(["train-book-none-none"])), turn

    scores = act_scores(BooksOnItsSecondTurn(), corpus_vectors(corpus_file)["test"])
    assert scores == pytest.approx({"precision": 1, "recall": 1 / 3, "f1": 1 / 2})
