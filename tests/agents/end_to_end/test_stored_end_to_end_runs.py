"""What `train-lm` stored at commit 0c081e2 still opens.

The archive holds a tiny Decision Transformer that was stopped in its second stage, its corpus, and
the same run as that commit finished it. The stopped run keeps only its newest checkpoint, less
`training_args.bin`, and the path of the corpus was rewritten to one that does not exist.
"""

import zipfile
from pathlib import Path

import pytest
from safetensors.torch import load_file
from torch.nn.utils import parameters_to_vector

from multiwoz_agents.end_to_end.runs import EndToEndRun
from multiwoz_agents.text_agents import load_text_agent
from multiwoz_gym import evaluate_text


@pytest.fixture
def stored(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("data") / "runs_of_0c081e2.zip") as archive:
        archive.extractall(tmp_path)
    return tmp_path


def weights(folder):
    tensors = load_file(folder / "model.safetensors")
    return parameters_to_vector(tensors[name] for name in sorted(tensors))


def test_the_finished_run_loads_and_plays(stored, monkeypatch):
    monkeypatch.setattr("multiwoz_agents.end_to_end.language_model.MAX_NEW_TOKENS", 4)
    run = EndToEndRun(stored / "finished")
    assert run.settings().to_dict() == run.record()["settings"]
    agent = load_text_agent(str(run.folder))
    assert agent.opening == "<success>"
    assert agent.model.network.num_parameters() == run.record()["parameters"]
    assert evaluate_text(agent, 1, suite="dev").summary["dialogues"] == 1


def test_the_stopped_run_resumes_to_the_model_that_it_reached_then(stored, cli):
    stopped = weights(stored / "stopped/unfinished/stage-1/checkpoint-2")
    cli("train-lm", "--resume", stored / "stopped", "--demos", stored / "corpus.json")
    now, then = (EndToEndRun(stored / name) for name in ("stopped", "finished"))
    # Another processor rounds differently, so the weights are only close.
    remaining = (weights(then.model_folder) - stopped).norm()
    assert (weights(now.model_folder) - weights(then.model_folder)).norm() < 0.2 * remaining
    assert now.record()["held_out_loss"] == pytest.approx(then.record()["held_out_loss"], rel=0.01)
