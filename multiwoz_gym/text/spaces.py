"""The space of the text environment's observations and actions."""

import multiprocessing
import string
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from multiwoz_gym.gymnasium_versions import vector_utilities


class AnyText(gym.spaces.Text):
    """A `Text` space that holds any Unicode up to a length, though it samples only ASCII."""

    def __init__(self, max_length: int) -> None:
        super().__init__(max_length, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length


class _SharedTexts(Sequence[str]):
    """The texts that are now in shared memory.

    `AsyncVectorEnv` reads its memory once, before any reset, and then returns copies of what it
    read. Arrays follow the memory by themselves, but Gymnasium's strings never change again.
    """

    def __init__(self, space: AnyText, shared_memory: Any, n: int = 1) -> None:
        self._texts = _view(space, shared_memory)

    def __len__(self) -> int:
        return len(self._texts)

    def __getitem__(self, index: Any) -> Any:
        return self._texts.tolist()[index]

    def __deepcopy__(self, memo: Any) -> tuple[str, ...]:
        return tuple(self._texts.tolist())


def _view(space: AnyText, shared_memory: Any) -> Any:
    return np.frombuffer(shared_memory.get_obj(), f"U{space.max_length}")


def _create(space: AnyText, n: int = 1, ctx: Any = multiprocessing) -> Any:
    return ctx.Array("i", n * space.max_length)


def _write(space: AnyText, index: int, value: str, shared_memory: Any) -> None:
    _view(space, shared_memory)[index] = value


for _utils in vector_utilities():
    _utils.create_shared_memory.register(AnyText, _create)
    _utils.read_from_shared_memory.register(AnyText, _SharedTexts)
    _utils.write_to_shared_memory.register(AnyText, _write)
