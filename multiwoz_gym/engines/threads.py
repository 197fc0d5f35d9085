"""Sharing a batch between threads.

The kernel releases the interpreter's lock, so plain threads do. Numba's own parallel loops would
abort in a forked worker, or when two environments step at once.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any


@cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    """A forked child inherits no threads, so each process has pools of its own."""
    return ThreadPoolExecutor(workers, "multiwoz_gym")


def run_in_shares(work: Callable[..., None], size: int, threads: int, arguments: Any) -> None:
    """Call `work(first, end, *arguments)` over equal shares of a batch, all at once."""
    if threads == 1:
        work(0, size, *arguments)
        return
    own, *others = pairwise(size * thread // threads for thread in range(threads + 1))
    pool = _pool(os.getpid(), threads - 1)
    running = [pool.submit(work, *share, *arguments) for share in others]
    try:
        work(*own, *arguments)
    finally:
        for share in running:
            share.result()
