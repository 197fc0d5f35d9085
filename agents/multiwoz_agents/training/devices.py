"""Setting torch up for a run, and putting the caller's choices back afterwards."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch

from multiwoz_agents.learning.torch_modes import standard_modes, torch_threads
from multiwoz_gym import InputError


@contextmanager
def isolated_torch(device_name: str, threads: int) -> Iterator[None]:
    """Make a run depend on its settings alone, and leave the process as it was."""
    with standard_modes(), ExitStack() as undo:
        device = checked_device(device_name)
        # Stable-Baselines3 seeds the global generators, and on a GPU it sets cuDNN's flags.
        undo.enter_context(generators_restored(device))
        cudnn = torch.backends.cudnn
        for flag in ("deterministic", "benchmark"):
            undo.callback(setattr, cudnn, flag, getattr(cudnn, flag))
        undo.enter_context(torch_threads(threads))
        # A processor that has bfloat16 units then uses them for matrix products.
        products = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
        undo.callback(setattr, products, "fp32_precision", products.fp32_precision)
        products.fp32_precision = "bf16"
        # A GPU would otherwise add up the gradients of shared weights in any order.
        if device.type != "cpu" and not torch.are_deterministic_algorithms_enabled():
            undo.callback(torch.use_deterministic_algorithms, False)
            torch.use_deterministic_algorithms(True, warn_only=True)
        yield


@contextmanager
def generators_restored(device: torch.device) -> Iterator[None]:
    """Put the global random generators of Python, numpy and torch back afterwards."""
    uses_gpus = device.type == "cuda" or torch.cuda.is_initialized()
    with torch.random.fork_rng(range(torch.cuda.device_count() * uses_gpus)), ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        yield


def checked_device(name: str) -> torch.device:
    """Return a device that works. Stable-Baselines3 would quietly use the CPU for any other.

    :param name: A torch device, or `auto` for a GPU where there is one.
    """
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        probe = torch.zeros(1, device=name)
        probe.item()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"Can't use the device {name!r}; try cpu. {reason}") from None
    return probe.device
