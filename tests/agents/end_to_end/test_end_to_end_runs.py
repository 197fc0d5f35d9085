import io
import json
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast

from multiwoz_agents.end_to_end import critic, language_model, small_model, training
from multiwoz_agents.end_to_end.runs import EndToEndRun
from multiwoz_agents.end_to_end.settings import EndToEndSettings
from multiwoz_agents.text_agents import load_text_agent
from multiwoz_gym import InputError


@pytest.fixture
def tiny(goal_corpus, tmp_path, monkeypatch):
    monkeypatch.setitem(small_model._CONFIG, "n_layer", 2)
    monkeypatch.setitem(small_model._CONFIG, "n_embd", 32)
    monkeypatch.setattr(language_model, "MAX_NEW_TOKENS", 12)
    monkeypatch.setattr(critic, "_UPDATES", 20)
    out, demos = tmp_path / "run", str(goal_corpus)
    return EndToEndSettings(
        model="small", demos=demos, cloning_epochs=1, method_epochs=1, threads=1, out=out
    )


def weights(folder):
    return load_file(folder / "model/model.safetensors")


def test_a_model_of_another_kind_trains_plays_and_chats(cli, tiny, tmp_path, monkeypatch):
    from tokenizers import ByteLevelBPETokenizer

    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator(["hello"], show_progress=False)
    PreTrainedTokenizerFast(tokenizer_object=pieces._tokenizer).save_pretrained(tmp_path / "llama")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=256, num_hidden_layers=1, **sizes)
    AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path / "llama")

    options = "--demos", tiny.demos, "--model", tmp_path / "llama", "--cloning-epochs", 0.5
    printed = cli("train-lm", *options, "--method", "crr", "--simulated", 4, "--out", tiny.out)
    assert "on 22 dialogues" in printed
    scores = json.loads(cli("evaluate", tiny.out, "--dialogues", 2, "--user", "agenda", "--json"))
    assert (scores["conditions"]["env"], scores["dialogues"]) == ("MultiWOZText-v1", 2)
    monkeypatch.setattr("sys.stdin", io.StringIO("A train, please\n/new\nHello\n"))
    assert cli("chat", tiny.out).count("system: ") == 2


@pytest.mark.parametrize("stop_at", [3, 8])
def test_a_stopped_run_resumes_to_the_same_weights(tiny, tmp_path, monkeypatch, stop_at):
    settings = replace(tiny, method="gpt-critic", iterations=2, method_epochs=2)
    state = torch.get_rng_state()
    whole = training.train_end_to_end(replace(settings, out=tmp_path / "whole"))
    assert torch.equal(state, torch.get_rng_state())
    steps, fine_tune = iter(range(1, 100)), training.fine_tune

    def stop(done, saving):
        if next(steps) == stop_at:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training, "fine_tune", lambda *arguments: fine_tune(*arguments[:-1], stop))
        training.train_end_to_end(settings)
    with pytest.raises(InputError, match="not finished"):
        load_text_agent(str(tiny.out))
    # As if a kill had cut the newest checkpoint short.
    max(tiny.out.glob("unfinished/*/checkpoint-*/trainer_state.json")).write_text("{")
    changed = tmp_path / "changed.json"
    changed.write_text((tmp_path / "dialogues.json").read_text().replace("ely", "stevenage"))
    with pytest.raises(InputError, match="not the dialogues"):
        training.resume_end_to_end(tiny.out, demos=changed)
    training.resume_end_to_end(tiny.out)
    torch.testing.assert_close(weights(tiny.out), weights(whole), rtol=0, atol=0)
    assert {path.name for path in tiny.out.glob("[!.]*")} == {"end_to_end.json", "model"}


def test_a_run_goes_on_from_another_and_counts_its_time(tiny, tmp_path):
    first = training.train_end_to_end(tiny)
    # Each major version of transformers names the tokenizer's class in its own way.
    (first / "model/tokenizer_config.json").write_text('{"tokenizer_class": "OfAnotherVersion"}')
    EndToEndRun(first).note(cpu_seconds=1000)
    changes = {"model": str(first), "method": "decision-transformer", "cloning_epochs": 0}
    second = training.train_end_to_end(replace(tiny, out=tmp_path / "second", **changes))
    assert EndToEndRun(second).record()["cpu_seconds"] > 1000
    assert [load_text_agent(str(run)).opening for run in (first, second)] == ["", "<success>"]
    before, after = (weights(run)["transformer.wte.weight"] for run in (first, second))
    assert 0 < (after - before).abs().max() < 0.01


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"method": "crr", "method_epochs": 0}, "would not train by crr"),
        ({"method": "critic"}, "can't be 'critic'"),
        ({"iterations": 2}, "iterations would have no effect"),
        ({"teacher": "rules"}, "no simulated dialogues"),
        ({"train_split": "test"}, "kept for scores"),
        ({"train_split": "absent"}, "no `absent` split"),
        ({"model": "/absent/model"}, "causal language model"),
        ({"device": "tpu"}, "device"),
    ],
)
def test_bad_settings_are_refused_and_leave_no_folder(tiny, changes, message):
    with pytest.raises(InputError, match=message):
        training.train_end_to_end(replace(tiny, **changes))
    assert not tiny.out.exists()


def test_stored_settings_hold_paths_in_full_and_built_in_names_as_they_are(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("small", "rules", "corpus.zip"):
        (tmp_path / name).touch()
    given = EndToEndSettings(model="small", teacher="rules", demos="corpus.zip")
    assert given.with_absolute_paths() == replace(given, demos=str(tmp_path / "corpus.zip"))


def test_a_mistyped_run_is_not_looked_for_on_the_hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    with pytest.raises(InputError, match="no folder runs/ubar"):
        load_text_agent("runs/ubar")


def test_the_chat_shows_the_bookings_of_a_text_agent(cli, monkeypatch):
    lines = "I need a restaurant called the nirala.\nIt is for 2 people on Monday at 19:30.\ny"
    monkeypatch.setattr("sys.stdin", io.StringIO(lines))
    printed = cli("chat", "script", "--acts")
    assert '"name": "find_restaurant"' in printed
    assert "booked restaurant: the nirala, time 19:30, day monday, people 2, reference " in printed


@pytest.mark.long
def test_reproduce_runs_the_four_systems_when_it_is_asked_to(cli, tiny, tmp_path):
    arguments = "--quick", "--demos", tiny.demos, "--out", tmp_path, "--workers", 1
    cli("reproduce", "--only", "end-to-end", *arguments)
    section = (tmp_path / "results/tables.md").read_text("utf-8").partition("## The GPT-2")[2]
    assert "Not run yet" not in section
    assert "| GPT-Critic, simulated dialogues added | n/a | 1 | 2 | " in section
    # Two clones, which the eight rows go on from.
    assert len(list((tmp_path / "runs").glob("[!.]*"))) == 10
