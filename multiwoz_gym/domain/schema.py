"""A domain of a world: its slots, its rows, and what a search of them finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import compress
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain.values import (
    DAYS,
    INDIFFERENT,
    READERS,
    gist,
    magnitude,
    normal_spelling,
    tidied,
)

Role = Literal["name", "search", "at_most", "at_least", "detail", "booking"]
Kind = Literal["text", "number", "count", "time", "weekday", "yes-no"]
BOUNDS = ("at_most", "at_least")

_USUAL_OPTIONS = {
    "weekday": DAYS,
    "time": tuple(f"{hour:02}:{minute:02}" for hour in range(9, 21) for minute in (0, 15, 30, 45)),
    "count": tuple(map(str, range(1, 9))),
    "yes-no": ("yes", "no"),
}


@dataclass(frozen=True)
class Slot:
    """A column of a domain's table, or a detail of its bookings."""

    key: str
    """What goals and the table call it."""
    role: Role
    """What users do with it."""
    kind: Kind = "text"
    """What its values are. A number is as `float` reads it, and a time is like `09:15`."""
    name: str = ""
    """What acts call it. By default that is its key, after `book ` for a booking's detail."""
    options: tuple[str, ...] = ()
    """The values that it has beside its cells. Goals draw a booking's details from these."""
    synonyms: Mapping[str, str] = field(default_factory=dict, hash=False)
    """For other ways to say a value, the value."""
    label: str = ""
    """What English calls it, where its key would not do."""
    unit: str = ""
    """What its numbers count, such as `kg`."""
    phrase: str = ""
    """How a wish for it follows the noun, with `{}` for the value: `in the {}`. With `{} {noun}`
    the value goes before the noun, and with `a {}` it is the noun."""
    fact: str = ""
    """What is said of an entity that has a value, such as `leaves at {}`."""
    question: str = ""
    """How the system asks the user for it."""
    spoken: Mapping[str, str] = field(default_factory=dict, hash=False)
    """For a value that is not said as it is spelled, its words."""
    capitals: Literal["", "words", "all"] = ""
    """Which letters of its values are said as capitals: the first of each word, or all."""
    slot_words: Sequence[str] = field(default=(), compare=False)
    """Other words by which a person in a chat asks for it."""
    hints: Mapping[str, Sequence[str]] = field(default_factory=dict, compare=False)
    """For a value, words that suggest it in a chat. Unlike a synonym, one may suggest several."""

    def __post_init__(self) -> None:
        if not self.name:
            object.__setattr__(self, "name", "book " * (self.role == "booking") + self.key)
        if self.role == "booking" and not self.options:
            object.__setattr__(self, "options", _USUAL_OPTIONS[self.kind])


class IndexedColumn(NamedTuple):
    """A slot's cells, each as the place of its spelling in a list."""

    spellings: list[str]
    """The distinct cells, in the order in which they first appear."""
    places: NDArray[np.intp]
    """For each row, the place of its cell."""
    normals: list[str]
    """For each spelling, its normal one. An empty cell has `unknown`."""

    def by_row(self, by_spelling: Any, dtype: Any = None) -> NDArray[Any]:
        """Return an entry for each row, given one for each spelling."""
        return np.asarray(by_spelling, dtype)[self.places]


@dataclass(frozen=True, eq=False, repr=False)
class Domain:
    """One kind of thing that users look for, with a row for each entity."""

    name: str
    """What acts and goals call it."""
    slots: tuple[Slot, ...]
    """Its columns and the details of its bookings. One has the role `name`, unless it is a ride."""
    cells: Mapping[str, Sequence[str]]
    """For each column's key, its cell in each row. An empty cell is unknown."""
    required: tuple[str, ...] = ()
    """The keys of the columns that every search gives, and that an offer must wait for."""
    nearest: int = 0
    """If not 0, matches come nearest a bound first, and only so many of them meet a goal."""
    noun: str = ""
    """What English calls one entity, where the domain's name would not do."""
    books: str = ""
    """What English calls that which a booking gets, such as `a table`."""
    domain_words: Sequence[str] = field(default=(), compare=False)
    """Other words by which a person in a chat brings it up."""
    searched_by_name: bool = True
    """Whether users can give an entity's name as a constraint."""
    needs_name: bool = True
    """Whether the user must learn which entity is meant."""
    also_named_by: str = ""
    """The key of another column that says which entity is meant, as a train's departure does."""
    journey: tuple[str, str] | None = None
    """The keys of a departure's and an arrival's times. An arrival after midnight is late."""
    ride: tuple[str, str] | None = None
    """For a service with no rows to choose from, the keys of the places that it goes between."""
    match_levels: tuple[int, ...] = (0, 1, 2, 3, 4, 5)
    """The fewest matches that each of its `matches` bits of the observation stands for."""

    def __repr__(self) -> str:
        return f"<Domain {self.name}: {self.size:,} rows, {[slot.name for slot in self.slots]}>"

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(next(iter(self.cells.values())))

    def having(self, *roles: Role) -> tuple[Slot, ...]:
        """Return the slots that have one of some roles.

        :param roles: The roles.
        """
        return tuple(slot for slot in self.slots if slot.role in roles)

    @cached_property
    def by_name(self) -> dict[str, Slot]:
        """Each slot, under the name that acts give it."""
        return {slot.name: slot for slot in self.slots}

    @cached_property
    def columns(self) -> dict[str, Slot]:
        """Each slot but the details of a booking, under its key."""
        return {slot.key: slot for slot in self.slots if slot.role != "booking"}

    @cached_property
    def booking(self) -> dict[str, Slot]:
        """Each detail of a booking, under its key. It is empty if nothing can be booked."""
        return {slot.key: slot for slot in self.having("booking")}

    @cached_property
    def name_slot(self) -> Slot | None:
        """The slot by which an entity is offered."""
        return next(iter(self.having("name")), None)

    @cached_property
    def tracked(self) -> tuple[Slot, ...]:
        """The slots to which users give values, and which a belief state holds."""
        untracked = ("detail",) if self.searched_by_name else ("detail", "name")
        return tuple(slot for slot in self.slots if slot.role not in untracked)

    @property
    def no_slot(self) -> str:
        """What an act without a slot has in its place: `none`, unless a column is called so."""
        return self._unused("none")

    @property
    def reference_slot(self) -> str:
        """The slot that tells a booking's reference: `ref`, unless a column is called so."""
        return self._unused("ref")

    @property
    def count_slot(self) -> str:
        """The slot that tells the number of matches: `choice`, unless a column is called so."""
        return self._unused("choice")

    def _unused(self, name: str) -> str:
        return self._unused(f"{name}_") if name in self._lower_names else name

    @cached_property
    def _lower_names(self) -> set[str]:
        return {slot.name.lower() for slot in self.slots}

    def row(self, number: int) -> dict[str, str]:
        """Return a row's cells by their keys.

        :param number: The row's place in the table, from 0.
        """
        return {key: cells[number] for key, cells in self.cells.items()}

    def column(self, key: str) -> IndexedColumn:
        """Return a column, indexed by its spellings.

        :param key: The column's key.
        """
        if key not in self._indexed:
            cells = self.cells[key]
            places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
            self._indexed[key] = IndexedColumn(
                list(places),
                np.fromiter(map(places.__getitem__, cells), np.intp, len(cells)),
                [normal_spelling(cell) or "unknown" for cell in places],
            )
        return self._indexed[key]

    @cached_property
    def _indexed(self) -> dict[str, IndexedColumn]:
        return {}

    def values(self, slot: Slot) -> list[str]:
        """Return the values that a slot is known to have: its distinct cells, then its options.

        :param slot: One of the domain's slots.
        """
        if slot.role == "booking" or slot.key not in self.cells:
            return list(slot.options)
        spellings, _, normals = self.column(slot.key)
        is_known = (normal != "unknown" or slot.role == "name" for normal in normals)
        return [*compress(spellings, is_known), *slot.options]

    def sizes(self, key: str) -> NDArray[np.float64]:
        """Return each row's number, or its time in minutes, or NaN.

        :param key: The column's key.
        """
        column = self.column(key)
        return column.by_row(list(map(magnitude, column.spellings)), np.float64)

    @cached_property
    def overnight(self) -> NDArray[np.bool_]:
        """Whether each row is a journey that ends on the day after it begins."""
        if self.journey is None:
            return np.zeros(self.size, np.bool_)
        return self.sizes(self.journey[1]) < self.sizes(self.journey[0])

    def read(self, slot: Slot, text: str) -> str | None:
        """Return the value that a text stands for, or None if it stands for no single one.

        :param slot: One of the domain's slots.
        :param text: The value as it was typed, such as `Guest House`, `four` or `9:15 pm`.
        """
        typed, known = tidied(text), self._spellings(slot)
        if exact := known.get(("as is", text)) or known.get(("tidied", typed)):
            return exact
        if typed in (*INDIFFERENT, "any"):
            return "dontcare"
        if slot.kind == "text" or ("gist", gist(typed)) in known:
            return known.get(("gist", gist(typed)))
        value = READERS[slot.kind](typed)
        return value and known.get(("size", magnitude(value)), value)

    def _spellings(self, slot: Slot) -> dict[tuple[str, Any], str | None]:
        """A slot's values under each way to look one up. None marks a way that finds several."""
        if slot not in self._known:
            known = self._known[slot] = {}
            values = self.values(slot)
            if slot.kind == "text":
                for value in values:
                    known["as is", value] = value
                    known.setdefault(("tidied", tidied(value)), value)
                    first = known.setdefault(key := ("gist", gist(value)), value)
                    if not key[1] or (first and tidied(first) != tidied(value)):
                        known[key] = None
            elif slot.kind in ("number", "time") and slot.role != "booking":
                for value in values:
                    known["as is", value] = value
                    known.setdefault(("size", magnitude(value)), value)
            spoken = {words: value for value, words in slot.spoken.items() if value in values}
            for other, value in {**spoken, **slot.synonyms}.items():
                known["gist", gist(other)] = value
        return self._known[slot]

    @cached_property
    def _known(self) -> dict[Slot, dict[tuple[str, Any], str | None]]:
        return {}

    def search(self, constraints: Mapping[str, str]) -> NDArray[np.intp]:
        """Return the places of the rows that meet some constraints, as the environment lists them.

        :param constraints: A value or a bound for some of the columns, by their keys.
        """
        given = {key: value for key, value in constraints.items() if value not in ("", "dontcare")}
        passes, spares = np.ones(self.size, np.bool_), {}
        for key, value in given.items():
            if (role := self.columns[key].role) in BOUNDS:
                spares[key] = (self.sizes(key) - magnitude(value)) * (-1) ** (role == "at_most")
                passes &= spares[key] >= 0
            else:
                column, wanted = self.column(key), normal_spelling(value)
                passes &= column.by_row([own == wanted for own in column.normals])
                passes &= wanted != "unknown" or role == "name"
        if self.journey and self.journey[1] in given:
            passes &= ~self.overnight
        rows = np.flatnonzero(passes)
        ranking = [
            s.key for role in BOUNDS for s in self.slots if s.role == role and s.key in given
        ]
        if self.nearest and ranking:
            return rows[spares[ranking[0]][rows].argsort(kind="stable")]
        return rows
