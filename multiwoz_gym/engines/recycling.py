"""New arrays in the memory of those that the caller has dropped."""

import math
import weakref
from collections import defaultdict, deque
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_LEAST_BYTES = 2**17  # The C library reuses smaller blocks by itself.
_SPARES = 2


class Recycler:
    """Makes arrays without asking the system for fresh memory, which it would have to clear.

    Memory is used again only when no array, view or tensor refers to it any more.
    """

    def __init__(self) -> None:
        self._spares: dict[int, deque[NDArray[np.uint8]]] = defaultdict(
            partial(deque, maxlen=_SPARES)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, ()

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        """Return an array whose contents mean nothing, as `numpy.empty` does.

        :param shape: Its shape.
        :param dtype: Its type.
        """
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if size < _LEAST_BYTES:
            return np.empty(shape, dtype)
        spares = self._spares[size]
        memory = spares.pop() if spares else np.empty(size, np.uint8)
        # Every view refers to this array: NumPy doesn't look through the memoryview for an owner.
        owner = np.frombuffer(memory.data, dtype)
        weakref.finalize(owner, spares.append, memory).atexit = False
        return owner.reshape(shape)
