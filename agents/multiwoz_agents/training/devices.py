"""Setting torch up for a run, and putting the caller's choices back afterwards."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from multiwoz_gym import InputError


@contextmanager
def quick_arithmetic(threads: int) -> Iterator[None]:
    """What suits small networks."""
    threads_before, precision_before = torch.get_num_threads(), torch.get_float32_matmul_precision()
    torch.set_num_threads(threads)
    # On a CPU this hands matrix products to oneDNN, which can be twice as fast as MKL.
    torch.set_float32_matmul_precision("medium")
    # Adam's moments for rarely set bits decay into denormal numbers, which are very slow.
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_float32_matmul_precision(precision_before)
        torch.set_num_threads(threads_before)


@contextmanager
def repeatable(device: torch.device) -> Iterator[None]:
    """A GPU would otherwise add up the gradients of shared weights in any order."""
    if device.type == "cpu" or torch.are_deterministic_algorithms_enabled():
        yield
        return
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


def checked_device(name: str) -> torch.device:
    """`auto` is a GPU where there is one. For any other, SB3 would quietly use the CPU instead."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"Can't use the device {name!r}; try cpu. {reason}") from None
