"""Training on a GPU. Without one, these skip."""

from dataclasses import replace

import numpy as np
import pytest

from multiwoz_agents import load
from multiwoz_agents.runs import Run
from multiwoz_agents.training import resume, train

torch = pytest.importorskip("torch")
pytest.importorskip("imitation")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"algo": "gdpl"},
        {"algo": "reinforce", "optimizer": "rmsprop"},
        {"dialogues": 16, "round_dialogues": 4},
    ],
    ids=str,
)
def test_a_run_on_cuda_resumes_exactly_and_plays_on_the_cpu(small, tmp_path, monkeypatch, change):
    settings = replace(small, device="cuda", **change)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.max_memory_allocated()
    unbroken = Run(train(replace(settings, out=tmp_path / "unbroken")))
    assert torch.cuda.max_memory_allocated() > before

    def stop_at_the_third_point(self, text):
        if len(self.curve) == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("multiwoz_agents.learning.trainer.Trainer._say", stop_at_the_third_point)
        train(replace(settings, out=tmp_path / "broken"))
    expected = load(unbroken.folder).tensors
    for source in (resume(tmp_path / "broken"), unbroken.sb3_zip):
        np.testing.assert_equal(load(source).tensors, expected)
