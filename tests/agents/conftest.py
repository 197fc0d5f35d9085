import json
from dataclasses import replace

import numpy as np
import pytest

from multiwoz_agents.cli import main
from multiwoz_agents.demonstrations import record
from multiwoz_agents.scripted import RulesAgent
from multiwoz_agents.settings import CloningSettings, TrainSettings
from multiwoz_gym.cambridge.ontology import BELIEF_SLOTS


def _turn(speaker, *acts, **fields):
    kinds = {"categorical": [], "non-categorical": [], "binary": []}
    for intent, domain, slot, *value in acts:
        act = {"intent": intent, "domain": domain, "slot": slot}
        if value:
            kinds["non-categorical"].append({**act, "value": value[0]})
        else:
            kinds["binary"].append(act)
    return {"speaker": speaker, "utterance": "Café, please.", "dialogue_acts": kinds, **fields}


def _train_booking(split, people):
    state = {domain: dict.fromkeys(slots, "") for domain, slots in BELIEF_SLOTS.items()}
    search = {"destination": "ely", "day": "monday", "leave at": "09:15"}
    searching = {**state, "train": state["train"] | search}
    booking = {**state, "train": searching["train"] | {"book people": people}}
    return {
        "dataset": "multiwoz21",
        "data_split": split,
        "turns": [
            _turn(
                "user", *(("inform", "train", *pair) for pair in search.items()), state=searching
            ),
            _turn("system", ("request", "train", "book people"), booked={"train": []}),
            _turn("user", ("inform", "train", "book people", people), state=booking),
            _turn(
                "system",
                ("book", "train", ""),
                ("inform", "train", "ref", "X1"),
                booked={"train": [{"reference": "X1"}]},
            ),
        ],
    }


@pytest.fixture
def dialogues():
    """A made-up corpus in the unified format, in which everyone books a train."""
    sizes = {"train": 20, "validation": 10, "test": 5}
    made = [_train_booking(split, str(1 + n % 8)) for split in sizes for n in range(sizes[split])]
    return json.loads(json.dumps(made))


@pytest.fixture
def write_corpus(tmp_path, monkeypatch):
    monkeypatch.setattr("multiwoz_gym.files.cache_folder", lambda: tmp_path / "cache")

    def write(content, name="dialogues.json"):
        (tmp_path / name).write_text(json.dumps(content), encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def corpus_file(write_corpus, dialogues):
    return write_corpus(dialogues)


@pytest.fixture
def cli(capsys):
    """Runs the command line, and returns what it printed on standard output."""

    def run(*arguments):
        capsys.readouterr()
        main([str(argument) for argument in arguments])
        return capsys.readouterr().out

    return run


@pytest.fixture(scope="session")
def demonstrations():
    return record(RulesAgent(), 60, seed=100)


@pytest.fixture(scope="session")
def observations(demonstrations):
    return demonstrations.observations.astype(np.float32)


@pytest.fixture(scope="session")
def small():
    """Settings of a run that takes about a second."""
    return TrainSettings(
        steps=2048,
        num_envs=16,
        round_turns=16,
        batch_size=128,
        units=8,
        generated_worlds=1,
        scripted_dialogues=10,
        cloning=CloningSettings(epochs=2),
        checkpoints=4,
        dev_dialogues=40,
        test_dialogues=0,
    )


@pytest.fixture(scope="session")
def small_run(small, tmp_path_factory):
    """A finished run. Tests must not change it."""
    pytest.importorskip("sb3_contrib")
    from multiwoz_agents.training import train

    return train(replace(small, out=tmp_path_factory.mktemp("small") / "run", test_dialogues=20))


@pytest.fixture
def from_init(small, tmp_path):
    """Small settings that need no cloning."""
    return replace(small, init="bc", units=32, cloning=TrainSettings.cloning, out=tmp_path / "run")


@pytest.fixture
def bikes(tmp_path):
    """The path of a small bare table."""
    colours, kinds = ("red", "green", "black"), ("road", "city", "folding", "cargo")
    rows = [f"Rider {n},{colours[n % 3]},{kinds[n % 4]},{200 + 35 * n}" for n in range(30)]
    path = tmp_path / "tables" / "bikes.csv"
    path.parent.mkdir()
    path.write_text("\n".join(["name,colour,kind,price", *rows]))
    return path
