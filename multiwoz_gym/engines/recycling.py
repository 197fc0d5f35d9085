"""New arrays in the memory of those that the caller has dropped."""

import math
import weakref
from collections import defaultdict, deque
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_LEAST_ROWS = 256  # The C library reuses smaller blocks by itself.
_BLOCKS = 4


class Recycler:
    """Makes arrays without asking the system for fresh memory, which it would have to clear.

    Memory is used again only when no array, view or tensor refers to it any more.
    """

    def __init__(self) -> None:
        # By shape and type: the latest blocks, each with a weak reference to the array made of it.
        self._blocks: dict[Any, deque[list[Any]]] = defaultdict(partial(deque, maxlen=_BLOCKS))

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, ()

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """Return an array whose contents mean nothing, as `numpy.empty` does."""
        if shape[0] < _LEAST_ROWS:
            return np.empty(shape, dtype)
        blocks = self._blocks[shape, dtype]
        for block in blocks:
            if block[1]() is None:
                break
        else:
            memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize, np.uint8)
            blocks.append(block := [memory.data, None])
        # Every view refers to this array: NumPy doesn't look through the memoryview for an owner.
        owner = np.frombuffer(block[0], dtype)
        block[1] = weakref.ref(owner)
        return owner.reshape(shape)
