"""The user of `MultiWOZ-v1` and the served judge, against people."""

import numpy as np
import pytest

from multiwoz_agents import load
from multiwoz_gym import InputError, evaluate
from multiwoz_gym.domain.user_model import load_user_model, shipped_user_model

pytest.importorskip("scipy")
from multiwoz_agents.user_fitting import likeness
from multiwoz_agents.user_fitting.fitting import fit_user
from multiwoz_agents.user_fitting.labels import read_dialogues

HUMAN_SHARES = {
    "inform and ask": 0.066,
    "two domains": 0.026,
    "only general acts": 0.039,
    "booking lacks a detail": 0.236,
}


@pytest.fixture(scope="module")
def splits(shared):
    return read_dialogues(shared / "corpus/data.zip", ("validation", "test"))


def test_the_shares_of_people_are_as_documented(splits):
    shares = likeness.turn_shares([e.user_acts for e in d.exchanges] for d in splits[0])
    assert {name: round(shares[name], 3) for name in HUMAN_SHARES} == HUMAN_SHARES


def test_with_a_cloned_clerk_the_users_shares_are_within_a_third_of_peoples(shared, cli, tmp_path):
    pytest.importorskip("sb3_contrib")
    corpus = "--demos", shared / "corpus/data.zip", "--train-split", "validation"
    clone = "--preset", "mlp", "--algo", "bc", "--seed", 11, "--test-dialogues", 0
    cli("train", *corpus, *clone, "--out", tmp_path)
    report = evaluate(load(tmp_path), 4000, suite="dev", env_id="MultiWOZ-v1", transcripts=True)
    shares = likeness.turn_shares([t.acts for t in d.turns[::2]] for d in report.transcripts)
    assert {name: shares[name] for name in HUMAN_SHARES} == pytest.approx(HUMAN_SHARES, rel=1 / 3)


def test_the_judge_finds_most_people_served(splits):
    assert 0.55 < np.mean([likeness.judge_labels(dialogue).served for dialogue in splits[0]]) < 0.65


def test_the_command_makes_the_shipped_user_which_predicts_people_best(
    shared, splits, cli, tmp_path
):
    file = tmp_path / "user.json"
    shown = cli(
        "fit-user", file, "--corpus", shared / "corpus/data.zip", "--train-split", "validation"
    )
    fitted, shipped = load_user_model(file), shipped_user_model()
    np.testing.assert_allclose(fitted.weights, shipped.weights, atol=0.01)
    assert fitted.patience == shipped.patience
    assert likeness.prediction_scores(splits[0], shipped)["users_kept"] >= 0.95
    scores = likeness.prediction_scores(splits[1], shipped)
    assert scores["corpus_f1"] > scores["agenda_f1"] + 0.03
    assert f"{scores['agenda_f1']:.3f} for ConvLab's" in shown


def test_the_command_refuses_before_it_works(cli, corpus_file, tmp_path):
    for arguments, message in (
        ((corpus_file,), "already exists"),
        ((tmp_path / "user.txt",), "ends in .json"),
        ((corpus_file / "user.json",), "Can't write in"),
        ((tmp_path / "user.json", "--test-split", "train"), "must differ"),
        ((tmp_path / "user.json", "--corpus", corpus_file, "--train-split", "dev"), "no split"),
        ((tmp_path / "user.json", "--corpus", corpus_file), "goal of the dialogue"),
    ):
        with pytest.raises(SystemExit, match=message):
            cli("fit-user", *arguments)
    assert not (tmp_path / "user.json").exists()


def test_nothing_is_learned_from_the_test_split(cli, dialogues, write_corpus, tmp_path):
    wanted = {"destination": "ely", "day": "monday"}
    for dialogue in dialogues:
        dialogue["goal"] = {"inform": {"train": wanted}, "request": {"train": {"price": ""}}}
    corpus = write_corpus(dialogues)
    splits = "--train-split", "test", "--test-split", "train"
    with pytest.raises(SystemExit, match="kept for scores"):
        cli("fit-user", tmp_path / "user.json", "--corpus", corpus, *splits)
    assert not (tmp_path / "user.json").exists()
    train, test = read_dialogues(corpus, ("train", "test"))
    assert fit_user(train).weights.any()
    with pytest.raises(InputError, match="kept for scores"):
        fit_user(train + test[:1])
