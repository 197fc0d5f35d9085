import dataclasses
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from multiwoz_agents.settings import PRESETS, TrainSettings, make_settings, preset, read_settings
from multiwoz_gym import InputError

pytest.importorskip("pydantic")
pytest.importorskip("yaml")

CLEAN = "preset: paper\nalgo: ppo-after-bc\nlearning_rate: 0.0002\nseed: 3\ncloning:\n  epochs: 5\n"
EXPECTED = dataclasses.replace(
    PRESETS["paper"],
    algo="ppo-after-bc",
    learning_rate=2e-4,
    seed=3,
    cloning=dataclasses.replace(PRESETS["paper"].cloning, epochs=5),
)


@pytest.mark.parametrize("name", PRESETS)
def test_settings_survive_json(name):
    assert TrainSettings().updated(PRESETS[name].to_dict()) == PRESETS[name]


@given(st.floats(1e-9, 1), st.integers(0, 2**70), st.lists(st.integers(1, 999), max_size=3))
def test_any_valid_values_survive_json(rate, seed, layers):
    settings = TrainSettings(learning_rate=rate, seed=seed, actor_layers=tuple(layers))
    assert make_settings(json.loads(json.dumps(settings.to_dict()))) == settings


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.upper().encode(),
        CLEAN.replace("0.0002", "2e-4").encode(),
        CLEAN.replace("3", "'3'").encode(),
        CLEAN.replace("learning_rate", "learning-rate").encode(),
        CLEAN.replace(":\n  epochs", ".epochs").encode(),
    ],
)
def test_files_as_people_save_them_read_like_the_clean_one(tmp_path, content):
    path = tmp_path / "mes réglages.yaml"
    path.write_bytes(content)
    assert read_settings(path) == EXPECTED


def test_json_with_tabs_and_a_byte_order_mark(tmp_path):
    path = tmp_path / "settings.JSON"
    path.write_text(json.dumps(EXPECTED.to_dict(), indent="\t"), encoding="utf-8-sig")
    assert read_settings(path) == EXPECTED


def test_an_unknown_choice_is_refused_in_python_too():
    with pytest.raises(InputError, match="algo can't be 'dqn': give ppo-bc, bc"):
        TrainSettings(algo="dqn")


def test_a_million_steps_may_be_written_1e6():
    assert make_settings({"steps": "1e6"}).steps == 1_000_000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("learnig_rate: 1", "Did you mean learning_rate"),
        ("cloning: {epoks: 1}", "Did you mean epochs"),
        ("seed.x: 1", "no setting 'seed.x'"),
        ("steps: many", "steps can't be 'many'"),
        ("steps: 1.5", "steps can't be 1.5"),
        ("gamma: 2", "gamma must be from 0 to 1"),
        ("learning_rate: .nan", "learning_rate must be above 0"),
        ("cloning: {dropout: 1}", "dropout must be from 0 to 0.95"),
        ("test_dialogues: 99000000", "test_dialogues must be from 0 to"),
        ("algo: dqn", "'reinforce'"),
        ("preset: best", "Choose from: default, short"),
        ("algo: bc\ninit: x.pol.mdl", "would do nothing"),
        ("", "must hold names and values"),
        ("a: [", "not valid YAML"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, text, message):
    path = tmp_path / "bad.yaml"
    path.write_text(text)
    with pytest.raises(InputError, match=message) as error:
        read_settings(path)
    assert "bad.yaml" in str(error.value)


def test_the_paper_preset_is_ten_rounds_of_a_hundred_greedy_dialogues():
    paper = preset("Paper")
    assert (paper.dialogues, paper.round_dialogues, paper.greedy) == (1000, 100, True)
    assert (paper.actor_layers, paper.critic_layers, paper.skip) == ((100, 100), (50, 50), False)


def test_the_paper_preset_clones_for_the_papers_number_of_updates():
    assert preset("paper").cloning.epochs * preset("paper").cloning.updates_per_epoch == 42_000


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.yaml", "seed: 1\nseed: 2", "seed is given twice"),
        ("a.yaml", "learning-rate: 1\nLearning_Rate: 2", "learning_rate is given twice"),
        ("a.yaml", "cloning.epochs: 1\ncloning: {epochs: 2}", "cloning.epochs is given twice"),
        ("a.json", '{"cloning": {"epochs": 1, "epochs": 2}}', "epochs is given twice"),
        ("a.yaml", "seed: " + "[" * 5000, "levels of nesting"),
        ("a.yaml", "seed: &loop [*loop]", "levels of nesting"),
        ("a.yaml", "a: &a [1]\nb: [" + "*a, " * 50 + "]", "aliases"),
        ("a.json", '{"seed": ' + "[" * 30_000, "levels of nesting"),
        ("a.yaml", "#" * 100_000, "over 64 KiB"),
    ],
    ids=lambda value: value[:20],
)
def test_repeated_keys_and_outsize_files_are_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_settings(tmp_path / name)
