"""Searching a domain as `Domain.search` does, but in microseconds, for the first few rows."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain.schema import BOUNDS, Domain
from multiwoz_gym.domain.values import magnitude, normal_spelling


class RowIndex:
    """Each searched column as small integers, in each order in which matches are listed."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._bounds = [s.key for role in BOUNDS for s in domain.slots if s.role == role]
        self._codes: dict[str, tuple[Any, NDArray[Any]]] = {}
        self._orders: dict[str, tuple[NDArray[np.intp], dict[str, NDArray[Any]]]] = {}

    def search(self, constraints: Mapping[str, str], limit: int) -> tuple[int, list[int]]:
        """Return how many rows meet some constraints, given by their keys, and the first ones."""
        domain = self._domain
        ranking = next((key for key in self._bounds if domain.nearest and key in constraints), "")
        if ranking not in self._orders:
            ranks = self._coded(ranking)[1] if ranking else np.zeros(domain.size, np.uint8)
            self._orders[ranking] = ranks.argsort(kind="stable"), {}
        order, columns = self._orders[ranking]
        passes = np.ones(domain.size, np.bool_)
        for key, value in constraints.items():
            known, codes = self._coded(key)
            if key not in columns:
                columns[key] = codes[order]
            if key in self._bounds:
                least = int(known.searchsorted(self._sign(key) * magnitude(value))) + 1
                passes &= columns[key] >= least
            elif (code := known.get(normal_spelling(value))) is not None:
                passes &= columns[key] == code
            else:
                return 0, []
        count, first, at = int(np.count_nonzero(passes)), [], 0
        for _ in range(min(count, limit)):
            at += int(passes[at:].argmax()) + 1
            first.append(int(order[at - 1]))
        return count, first

    @cached_property
    def names_repeat(self) -> bool:
        slot = self._domain.name_slot
        return slot is not None and len(self._coded(slot.key)[0]) < self._domain.size

    def _sign(self, key: str) -> int:
        return 1 if self._domain.columns[key].role == "at_least" else -1

    def _coded(self, key: str) -> tuple[Any, NDArray[Any]]:
        """A column's distinct values, and each row's place among them. 0 meets no wish."""
        if key not in self._codes:
            domain = self._domain
            known: Any
            if key in self._bounds:
                sizes = self._sign(key) * domain.sizes(key)
                is_known = ~np.isnan(sizes)
                if domain.journey and key == domain.journey[1]:
                    is_known &= ~domain.overnight
                known = np.unique(sizes[is_known])
                codes = (known.searchsorted(sizes) + 1) * is_known
            else:
                column = domain.column(key)
                known = {normal: at for at, normal in enumerate(dict.fromkeys(column.normals), 1)}
                codes = column.by_row([known[normal] for normal in column.normals])
                if domain.columns[key].role != "name":
                    known.pop("unknown", None)
            self._codes[key] = known, codes.astype(np.min_scalar_type(len(known) + 1))
        return self._codes[key]
