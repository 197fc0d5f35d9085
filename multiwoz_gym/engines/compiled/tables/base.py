"""What the tables of any world offer, and the lists and rankings that all of them hold."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from multiwoz_gym.domain.codes import numbering
from multiwoz_gym.domain.schema import BOUNDS
from multiwoz_gym.domain.world import World
from multiwoz_gym.engines.compiled.layout import RANK, Layout

Value = tuple[int, int, str]
"""The numbers of a domain and of a slot, and a text."""


class Tables:
    """A world as numbers."""

    world: World
    layout: Layout
    arrays: Any
    """What a kernel takes. Its first element has an attribute for each table."""
    strings: list[str]
    """What each value's number stands for."""

    @property
    def added(self) -> list[Value]:
        """The values that `knowing` has added to the world's, in order."""
        return []

    def number(self, domain: int, slot: int, text: str) -> int | None:
        """Return the number of a slot's value, if it has one."""
        raise NotImplementedError

    def knowing(self, values: Iterable[Value]) -> "Tables":
        """Return tables that have a number for each of a goal's values, and keep the old ones."""
        raise NotImplementedError


class ListPool:
    """Lists laid end to end in one table."""

    def __init__(self, dtype: Any, *shape: int) -> None:
        self._lists, self._size = [np.zeros((0, *shape), dtype)], 0

    def add(self, items: ArrayLike) -> tuple[int, int]:
        """Append a list, and return its `STRETCH`."""
        self._lists.append(added := np.asarray(items, self._lists[0].dtype))
        self._size += len(added)
        return self._size - len(added), len(added)

    def table(self) -> NDArray[Any]:
        return np.concatenate(self._lists, dtype=self._lists[0].dtype)


def rankings(world: World, domains: NDArray[np.void]) -> NDArray[np.void]:
    """Return the rows in the order of each slot that can rank them, and note where each lies."""
    pool = ListPool(RANK)
    for domain, slots, own in zip(
        world.domains.values(), numbering(world).slots, domains, strict=False
    ):
        for number, slot in slots.items():
            if domain.nearest and slot.role in BOUNDS:
                sizes = domain.sizes(slot.key) * (1 if slot.role == "at_least" else -1)
                rows = sizes.argsort(kind="stable")[: np.isfinite(sizes).sum()]
                ranked = np.zeros(len(rows), RANK)
                ranked["size"], ranked["row"] = sizes[rows], rows
                own["fields"]["ranking"][number] = pool.add(ranked)
    return pool.table()
