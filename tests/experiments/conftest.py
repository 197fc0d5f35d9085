import json

import pytest

from multiwoz_agents.cli import main
from multiwoz_gym.ontology import BELIEF_SLOTS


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
    monkeypatch.setattr("multiwoz_gym.cache.cache_folder", lambda: tmp_path / "cache")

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
