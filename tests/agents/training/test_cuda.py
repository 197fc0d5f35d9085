"""Training on a GPU. Without one, these skip."""

from dataclasses import replace

import pytest
from running import KINDS_OF_RUN, interrupt, same_weights

from multiwoz_agents.runs import Run
from multiwoz_agents.training import resume, train

torch = pytest.importorskip("torch")
pytest.importorskip("imitation")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize("change", KINDS_OF_RUN, ids=str)
def test_a_run_on_cuda_resumes_exactly_and_plays_on_the_cpu(small, tmp_path, monkeypatch, change):
    settings = replace(small, device="cuda", **change)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.max_memory_allocated()
    unbroken = Run(train(replace(settings, out=tmp_path / "unbroken")))
    assert torch.cuda.max_memory_allocated() > before
    resumed = resume(interrupt(replace(settings, out=tmp_path / "broken"), monkeypatch))
    assert same_weights(resumed, unbroken.folder)
    assert same_weights(unbroken.sb3_zip, unbroken.folder)
