"""What is true in a world, laid out for the judge's rules.

Here a value is a string in one normal spelling. The compiled engine holds the same tables with
numbers for the strings, so the rules only ever compare values and look them up.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain.codes import GENERAL, NO_SLOT, numbering
from multiwoz_gym.domain.schema import Domain, Slot
from multiwoz_gym.domain.values import magnitude, normal_spelling
from multiwoz_gym.domain.world import World

NO_ROW = -1
# What `links` holds of a row. The first three are the next row with the same name, with the same
# alias, and with the same required cells, which is to say on the same route.
SAME_NAME, SAME_ALIAS, SAME_ROUTE, NEXT_ROUTE, IS_OVERNIGHT = range(5)
_MAX_REMEMBERED = 16_384


class DomainFacts(NamedTuple):
    """One domain in numbers. A field in the plural is a set of slots, with a bit for each."""

    first_row: int = 0
    end_row: int = 0
    columns: int = 0
    search_slots: int = 0
    booking_slots: int = 0
    required_slots: int = 0
    upper_bounds: int = 0
    lower_bounds: int = 0
    arrivals: int = 0
    """A bound on these is not met by an overnight journey."""
    name_slot: int = NO_SLOT
    names: int = 0
    aliases: int = 0
    place_names: int = 0
    """The name, if the user must learn it, and can call an entity by it."""
    needs_name: int = False
    nearest: int = 0
    is_ride: int = False
    origin_slot: int = NO_SLOT
    destination_slot: int = NO_SLOT


class Facts(NamedTuple):
    """The rows of all domains in one table, in the order of the world's domains."""

    domains: Any
    """The `DomainFacts` of each domain's number."""
    normal: Any
    """For a value, its normal spelling. Every way to say "unknown" has the same one."""
    magnitudes: Any
    """For a normal value, its number or its time in minutes, or NaN."""
    dontcare: Any
    """The normal value that any entity meets."""
    cells: Any
    """For each row and slot, the normal value."""
    links: Any
    """For each row, the entries from `SAME_NAME` to `IS_OVERNIGHT`."""
    first_called: Any
    """For a normal value, the first row with that name or alias."""


class Lookup(dict[str, Any]):
    """Gives a function the square brackets of the array that stands for it in compiled code."""

    def __init__(self, function: Callable[[str], Any]) -> None:
        self._function = function

    def __missing__(self, value: str) -> Any:
        if len(self) >= _MAX_REMEMBERED:  # Each ride has a new phone number.
            self.clear()
        self[value] = entry = self._function(value)
        return entry


def domain_facts(world: World) -> list[DomainFacts]:
    found: list[DomainFacts] = []
    for domain, slots in zip(world.domains.values(), numbering(world).slots, strict=False):
        found.append(_domain_facts(domain, slots, found[-1].end_row if found else 0))
    return found + [DomainFacts()] * (GENERAL + 1 - len(found))


def _domain_facts(domain: Domain, slots: dict[int, Slot], first_row: int) -> DomainFacts:
    numbers = {slot.key: number for number, slot in slots.items() if slot.role != "booking"}

    def keyed(keys: Iterable[str]) -> int:
        return sum(1 << numbers[key] for key in keys if key)

    def having(*roles: str) -> int:
        return sum(1 << number for number, slot in slots.items() if slot.role in roles)

    origin, destination = map(numbers.__getitem__, domain.ride) if domain.ride else (NO_SLOT,) * 2
    return DomainFacts(
        first_row,
        first_row + domain.size,
        columns=keyed(domain.cells),
        search_slots=keyed(slot.key for slot in domain.tracked if slot.role != "booking"),
        booking_slots=having("booking"),
        required_slots=keyed(domain.required),
        upper_bounds=having("at_most"),
        lower_bounds=having("at_least"),
        arrivals=keyed((domain.journey or ())[1:]),
        name_slot=numbers[domain.name_slot.key] if domain.name_slot else NO_SLOT,
        names=having("name"),
        aliases=keyed([domain.also_named_by]),
        place_names=having("name") * (domain.needs_name and domain.searched_by_name),
        needs_name=domain.needs_name,
        nearest=domain.nearest,
        is_ride=domain.ride is not None,
        origin_slot=origin,
        destination_slot=destination,
    )


def cell_table(
    world: World, code: Callable[[Domain, Slot], Sequence[Any]], blank: Any, dtype: Any
) -> NDArray[Any]:
    """Return a value for each row of the world and each slot's number.

    :param code: Gives a value for each spelling of a column.
    :param blank: The value where a slot has no column.
    """
    slots, domains = numbering(world).slots, domain_facts(world)
    width = 1 + max(number for own in slots for number in own)
    cells = np.full((max(own.end_row for own in domains), width), blank, dtype)
    for domain, own, numbered in zip(world.domains.values(), domains, slots, strict=False):
        for number, slot in numbered.items():
            if own.columns >> number & 1:
                coded = domain.column(slot.key).by_row(code(domain, slot), dtype)
                cells[own.first_row : own.end_row, number] = coded
    return cells


def link_rows(world: World, cells: NDArray[Any]) -> tuple[NDArray[np.int32], dict[Any, int]]:
    """Return the `links` and the `first_called` of some normal cells."""
    links = np.full((len(cells), IS_OVERNIGHT + 1), NO_ROW, np.int32)
    first_called: dict[Any, int] = {}
    for domain, own in [*zip(world.domains.values(), domain_facts(world), strict=False)][::-1]:
        rows = slice(own.first_row, own.end_row)
        links[rows, IS_OVERNIGHT] = domain.overnight
        for link, slot_set in ((SAME_NAME, own.names), (SAME_ALIAS, own.aliases)):
            if slot_set:
                called = cells[rows, slot_set.bit_length() - 1].tolist()
                links[rows, link] = _next_alike(called, own.first_row, first_called)
        if own.nearest:
            route = own.required_slots & ~own.upper_bounds & ~own.lower_bounds
            slots = [slot for slot in range(cells.shape[1]) if route >> slot & 1]
            starts: dict[Any, int] = {}
            routes = list(map(tuple, cells[rows, slots].tolist()))
            links[rows, SAME_ROUTE] = _next_alike(routes, own.first_row, starts)
            firsts = sorted(starts.values())
            links[firsts[:-1], NEXT_ROUTE] = firsts[1:]
    return links, first_called


def _next_alike(keys: list[Any], first_row: int, firsts: dict[Any, int]) -> list[int]:
    """For each row, the next with the same key. `firsts` is left with the first of each key."""
    following = []
    for row, key in zip(range(first_row + len(keys) - 1, -1, -1), reversed(keys), strict=False):
        following.append(firsts.get(key, NO_ROW))
        firsts[key] = row
    return following[::-1]


@lru_cache(maxsize=8)
def facts(world: World) -> Facts:
    """Return a world's facts, with strings for values."""
    cells = cell_table(world, lambda domain, s: domain.column(s.key).normals, "unknown", object)
    links, first_called = link_rows(world, cells)
    return Facts(
        domains=domain_facts(world),
        normal=Lookup(normal_spelling),
        magnitudes=Lookup(magnitude),
        dontcare="dontcare",
        cells=cells.tolist(),
        links=links.tolist(),
        first_called=Lookup(lambda value: first_called.get(value, NO_ROW)),
    )
