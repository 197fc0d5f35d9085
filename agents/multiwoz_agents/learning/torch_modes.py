"""The modes of torch that our networks need, whatever the caller has chosen."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from threadpoolctl import threadpool_limits


@contextmanager
def standard_modes(flush_denormals: bool = True) -> Iterator[None]:
    """Compute in float32 with gradients, and put the caller's choices back afterwards.

    :param flush_denormals: Whether numbers too small for a normal float become 0.
    """
    with ExitStack() as undo:
        undo.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        if torch.get_default_device().type != "cpu":  # This mode slows every call down.
            undo.enter_context(torch.device("cpu"))
        undo.enter_context(torch.inference_mode(False))
        undo.enter_context(torch.enable_grad())
        for kind in ("cpu", "cuda"):
            if torch.is_autocast_enabled(kind):
                undo.enter_context(torch.autocast(kind, enabled=False))
        # Adam's moments for rarely set bits decay into denormal numbers, which are very slow.
        # Torch has no getter for this mode, so its effect is observed.
        undo.callback(torch.set_flush_denormal, (torch.tensor(1e-30) * 1e-10).item() == 0)
        torch.set_flush_denormal(flush_denormals)
        yield


@contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    """Limit torch's CPU threads and numpy's, and put the caller's numbers back afterwards."""
    before = torch.get_num_threads()
    try:
        # numpy's idle threads spin on the cores that torch's need, which halves the speed.
        with threadpool_limits(1, "blas"):
            torch.set_num_threads(threads)
            yield
    finally:
        torch.set_num_threads(before)
