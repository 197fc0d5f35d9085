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

import numba

# With fewer, handing the work over takes longer than doing it.
_DIALOGUES_PER_THREAD = 512


def default_threads(size: int) -> int:
    return max(1, min(numba.config.NUMBA_NUM_THREADS, size // _DIALOGUES_PER_THREAD))


@cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    """A forked child inherits no threads, so each process has pools of its own."""
    return ThreadPoolExecutor(workers, "multiwoz_gym")


def run_in_shares(work: Callable[..., None], size: int, threads: int, arguments: Any) -> None:
    """Call `work(first, end, *arguments)` over equal shares of `range(size)`."""
    own, *others = pairwise(size * thread // threads for thread in range(threads + 1))
    pool = _pool(os.getpid(), threads - 1)
    running = [pool.submit(work, *share, *arguments) for share in others]
    try:
        work(*own, *arguments)
    finally:
        for share in running:
            share.result()
