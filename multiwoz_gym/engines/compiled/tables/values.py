"""The tables of a world that is made from its rows alone.

Each slot numbers its values apart from the others', so one entry for each number says all that the
engine needs of it, and the tables grow no faster than the cells.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain import codes
from multiwoz_gym.domain.codes import DONTCARE, EMPTY, INFORM, NOT_KNOWN, REF, REQUEST, numbering
from multiwoz_gym.domain.schema import BOUNDS, Domain, IndexedColumn, Slot
from multiwoz_gym.domain.served.facts import NO_ROW, Facts, cell_table, domain_facts, link_rows
from multiwoz_gym.domain.values import magnitude, normal_spelling
from multiwoz_gym.domain.world import World, reference_of
from multiwoz_gym.engines.compiled import layout
from multiwoz_gym.engines.compiled.layout import ANY_WORLD, SELECTION, STRETCH, record
from multiwoz_gym.engines.compiled.tables.acts import act_tables
from multiwoz_gym.engines.compiled.tables.base import ListPool, Tables, Value, rankings
from multiwoz_gym.engines.compiled.tables.bounds import round_bounds

# One value: the rows that a search for it finds, its place among its slot's values counted from 1,
# what a user wishes for who wants a row with it, and a number that it shares with the same text in
# other searched columns.
READING = record(selection="u4", place="u4", wish="u4", text="u4")
Field = tuple[int, int]
"""The numbers of a domain and of a slot."""
_SETS_A_COLUMN = 64  # Values past so many share their sets of rows.
_SETS_A_BOUND = 128


class Arrays(NamedTuple):
    """What the kernel looks up. No size is part of this type."""

    acts: Any
    maskings: Any
    domains: Any
    state_start: int
    first_match_bit: int
    facts: Facts
    cells: Any
    readings: Any
    selections: Any
    row_sets: Any
    rankings: Any
    option_items: Any
    wanted_rows: Any


class TablesFromRows(Tables):
    """The tables of any world but Cambridge."""

    def __init__(self, world: World) -> None:
        self.world, self.layout = world, ANY_WORLD
        builder = _Builder(world)
        self.arrays, self.strings = (builder.arrays(),), builder.strings
        self._numbers, self._unlisted = builder.numbers, builder.unlisted
        self._added: dict[Value, int] = {}

    @property
    def added(self) -> list[Value]:
        return [(*value[:2], self.strings[number]) for value, number in self._added.items()]

    def number(self, domain: int, slot: int, text: str) -> int | None:
        if (normal := normal_spelling(text)) == "dontcare":
            return DONTCARE
        numbers = self._numbers.get((domain, slot), {})
        found = numbers.get(normal) or self._added.get((domain, slot, normal))
        return found or (NOT_KNOWN if normal == "unknown" else None)

    def knowing(self, values: Iterable[Value]) -> Tables:
        unknown = (value for value in values if self.number(*value) is None)
        new = {(domain, slot, normal_spelling(text)): text for domain, slot, text in unknown}
        if not new:
            return self
        first, (old,) = len(self.strings), self.arrays
        readings = np.zeros(len(new), READING)
        readings["selection"] = [self._unlisted[domain, slot] for domain, slot, _ in new]
        facts = old.facts._replace(
            normal=_followed_by(old.facts.normal, range(first, first + len(new))),
            magnitudes=_followed_by(old.facts.magnitudes, list(map(magnitude, new.values()))),
            first_called=_followed_by(old.facts.first_called, [NO_ROW] * len(new)),
        )
        tables = object.__new__(TablesFromRows)
        vars(tables).update(vars(self))
        tables.arrays = (old._replace(facts=facts, readings=_followed_by(old.readings, readings)),)
        tables.strings = [*self.strings, *new.values()]
        tables._added = self._added | {value: number for number, value in enumerate(new, first)}
        return tables


def _followed_by(array: NDArray[Any], more: Any) -> NDArray[Any]:
    return np.concatenate([array, np.asarray(more, array.dtype)])


class _Builder:
    def __init__(self, world: World) -> None:
        self._world, self._facts = world, domain_facts(world)
        most_rows = max(domain.size for domain in world.domains.values())
        self._words = -(-most_rows // 64)
        self.strings = [*codes.COMMON_VALUES, *map(str, range(most_rows + 1))]
        self._first_reference = len(self.strings)
        self.strings += map(reference_of, range(most_rows))
        self.numbers: dict[Field, dict[str, int]] = {}
        """For each domain and slot, the number of each normal spelling."""
        self.unlisted: dict[Field, int] = {}
        """For each domain and slot, the selection of a value that its list lacks."""
        self._options, self._selections = ListPool("u4"), ListPool(SELECTION)
        self._normal, self._magnitudes = ListPool("u4"), ListPool("f8")
        self._readings = ListPool(READING)
        self._add_values([], np.arange(len(self.strings)))
        self._row_sets = ListPool(np.int64, self._words)
        self._row_sets.add(np.full((1, self._words), -1))
        self._selections.add([(0, 0, self._words, True)])
        self._no_rows, _ = self._selections.add([(0, 0, 0, True)])
        self._texts: dict[str, int] = {}
        self._spelled: dict[tuple[str, str], list[int]] = {}

    def arrays(self) -> Arrays:
        world, found = self._world, act_tables(self._world, ANY_WORLD, self._options)
        domains, wanted_rows = found["domains"], np.zeros(codes.GENERAL, STRETCH)
        domains["all_rows"] = self._no_rows
        for at, domain in enumerate(world.domains.values()):
            self._add_domain(at, domain, domains[at])
            wanted_rows[at] = self._options.add(self._facts[at].first_row + _wanted_rows(domain))
        cells = cell_table(world, lambda domain, s: self._spelled[domain.name, s.key], EMPTY, "u4")
        for own in self._facts:
            references = self._first_reference + np.arange(own.end_row - own.first_row)
            cells[own.first_row : own.end_row, REF] = references
        normal = self._normal.table()
        links, called = link_rows(world, normal_cells := normal[cells])
        first_called = np.full(len(normal), NO_ROW, np.int32)
        first_called[list(called)] = list(called.values())
        facts = np.array(self._facts, layout.DOMAIN_FACTS), normal, self._magnitudes.table()
        return Arrays(
            **found,
            facts=Facts(*facts, DONTCARE, normal_cells, links, first_called),
            cells=cells,
            readings=self._readings.table(),
            selections=self._selections.table(),
            row_sets=self._row_sets.table(),
            rankings=rankings(world, domains),
            option_items=self._options.table(),
            wanted_rows=wanted_rows,
        )

    def _add_domain(self, at: int, domain: Domain, own: Any) -> None:
        rows = np.arange(domain.size)
        own["all_rows"] = self._selection_of(rows)
        slots = numbering(self._world).slots[at]
        for number, slot in slots.items():
            self.numbers[at, number], self.unlisted[at, number] = {}, 0
            if slot.role == "booking":
                listed = self._add_options((at, number), slot.options)
            else:
                column, first = domain.column(slot.key), len(self.strings)
                spelled = [
                    n if text else NOT_KNOWN for n, text in enumerate(column.spellings, first)
                ]
                self._spelled[domain.name, slot.key] = spelled
                listed = self._add_column((at, number), column, slot)
            own["fields"]["values"][number] = self._options.add(listed)
            if self._facts[at].arrivals >> number & 1:
                own["fields"]["eligible_rows"][number] = self._selection_of(rows[~domain.overnight])
        given = [n for n in slots if own["fields"]["values"]["size"][n]]
        asked = [n for n, slot in slots.items() if slot.role not in ("name", "booking")]
        own["confusable_slots"][INFORM] = self._options.add(given)
        own["confusable_slots"][REQUEST] = self._options.add(asked + [REF] * bool(domain.booking))

    def _add_values(self, spellings: Sequence[str], normal: Any, sizes: Any = np.nan) -> Any:
        """Give numbers to some spellings, and return their readings, which can still be changed."""
        self.strings += spellings
        self._normal.add(normal)
        self._magnitudes.add(np.broadcast_to(sizes, len(normal)))
        readings = np.zeros(len(normal), READING)
        readings["wish"] = normal
        self._readings.add(readings)
        return readings

    def _numbered(self, field: Field, normals: Iterable[str]) -> NDArray[np.intp]:
        """The number of each normal spelling of some new values is that of its first."""
        own, first = self.numbers[field], len(self.strings)
        return np.array([own.setdefault(n, at) for at, n in enumerate(normals, first)], np.intp)

    def _add_options(self, field: Field, options: Sequence[str]) -> NDArray[np.intp]:
        first = len(self.strings)
        normal = self._numbered(field, map(normal_spelling, options))
        return _listed(self._add_values(options, normal), normal, first)

    def _add_column(self, field: Field, column: IndexedColumn, slot: Slot) -> NDArray[np.intp]:
        """Number and index a column's cells, and return the values that users can give for it."""
        first = len(self.strings)
        if slot.role != "name":
            self.numbers[field]["unknown"] = NOT_KNOWN
        normal = self._numbered(field, column.normals)
        if slot.role in BOUNDS:
            return self._add_bounds(field, column, slot, normal)
        readings = self._add_values(column.spellings, normal)
        if slot.role == "detail":
            return normal[:0]
        listed = _listed(readings, normal[normal != NOT_KNOWN], first)
        places = np.where(normal == NOT_KNOWN, -1, np.searchsorted(listed, normal))
        start = self._add_value_sets(places[column.places], len(listed))
        readings["selection"] = np.where(places < 0, self._no_rows, start + places)
        if slot.role == "search" and slot.kind == "text":
            readings["text"] = list(map(self._texts.setdefault, column.normals, normal.tolist()))
        self.unlisted[field] = self._no_rows
        return listed

    def _add_value_sets(self, places: NDArray[np.intp], count: int) -> int:
        """Add a selection for each of so many values, given each row's, and return the first."""
        rows = np.flatnonzero(places >= 0)
        first_set = self._add_sets(rows, places[rows] % _SETS_A_COLUMN, min(count, _SETS_A_COLUMN))
        selections = np.zeros(count, SELECTION)
        selections["row_set"] = first_set + np.arange(count) % _SETS_A_COLUMN
        selections["first_word"], selections["is_exact"] = self._words, count <= _SETS_A_COLUMN
        words = (rows >> 6).astype(np.uint16)
        np.minimum.at(selections["first_word"], places[rows], words)
        np.maximum.at(selections["end_word"], places[rows], words + 1)
        return self._selections.add(selections)[0]

    def _add_bounds(
        self, field: Field, column: IndexedColumn, slot: Slot, normal: Any
    ) -> NDArray[np.intp]:
        """A round bound has its set of rows. For any other, each row is checked."""
        first, sizes = len(self.strings), list(map(magnitude, column.spellings))
        known = np.flatnonzero(np.isfinite(sizes))
        bounds = round_bounds(slot, np.take(sizes, known)) if len(known) else []
        # A bound that is also a cell is spelled as the cell is.
        by_size = dict(zip(reversed(sizes), normal[::-1].tolist(), strict=True))
        texts = sorted(set(filter(None, bounds)), key=magnitude)
        added = [text for text in texts if magnitude(text) not in by_size]
        self.strings += column.spellings
        numbers = self._numbered(field, added)
        by_size |= zip(map(magnitude, added), numbers.tolist(), strict=True)
        readings = self._add_values(added, np.r_[normal, numbers], [*sizes, *map(magnitude, added)])
        rounded: dict[Any, int] = {text: by_size[magnitude(text)] for text in texts}
        readings["wish"][known] = list(map(rounded.get, bounds, normal[known].tolist()))

        unchecked, _ = self._selections.add([(0, 0, self._words, False)])
        readings["selection"] = self.unlisted[field] = unchecked
        sign = 1 if slot.role == "at_most" else -1
        by_row = sign * column.by_row(sizes)
        for text in texts[:_SETS_A_BOUND]:
            rows = np.flatnonzero(by_row <= sign * magnitude(text))
            readings["selection"][rounded[text] - first] = self._selection_of(rows)
        return _listed(readings, readings["wish"][known], first)

    def _add_sets(self, rows: NDArray[np.intp], sets: Any, count: int) -> int:
        """Put each row into one of so many new sets, and return the number of the first."""
        members = np.zeros((count, 64 * self._words), np.bool_)
        members[sets, rows] = True
        return self._row_sets.add(np.packbits(members, axis=1, bitorder="little").view("<i8"))[0]

    def _selection_of(self, rows: NDArray[np.intp]) -> int:
        words = (rows[0] >> 6, (rows[-1] >> 6) + 1) if len(rows) else (0, 0)
        return self._selections.add([(self._add_sets(rows, 0, 1), *words, True)])[0]


def _listed(readings: Any, values: Any, first: int) -> NDArray[np.intp]:
    """Return the distinct values among some new ones, and note the place of each."""
    listed = np.unique(values).astype(np.intp)
    readings["place"][listed - first] = 1 + np.arange(len(listed))
    return listed


def _wanted_rows(domain: Domain) -> NDArray[np.intp]:
    """The rows that a goal can be drawn from: those that a search with the required slots finds."""
    is_wanted = np.ones(domain.size, np.bool_)
    for key in domain.required:
        column = domain.column(key)
        is_wanted &= column.by_row([normal != "unknown" for normal in column.normals])
        is_wanted &= ~domain.overnight | (key not in (domain.journey or ())[1:])
    return np.flatnonzero(is_wanted)
