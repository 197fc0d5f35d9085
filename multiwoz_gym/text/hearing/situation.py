"""What the listener goes by: what the user has said, and what the tools have returned."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import product
from weakref import WeakKeyDictionary

from multiwoz_gym.domain.acts import Act
from multiwoz_gym.domain.schema import Domain, Slot
from multiwoz_gym.domain.served import Booking
from multiwoz_gym.domain.values import DAYS, magnitude, normal_spelling
from multiwoz_gym.domain.world import World
from multiwoz_gym.english import Meaning, spotter_of, words_of
from multiwoz_gym.english.lexicon import Lexicon, folded, key_of
from multiwoz_gym.english.related import SIMILAR_VALUES

_DAY = 24 * 60


class Situation:
    """The state of a dialogue, by domain. A row is its place in its table."""

    def __init__(self, world: World, car: dict[str, str]) -> None:
        self.world, self.car = world, car
        self.given: dict[str, dict[str, str]] = {}
        """For each domain that the user has raised, its last value for each slot."""
        self.topics: list[str] = []
        """The domains of the user's latest turn that had any."""
        self.asked: set[tuple[str, str]] = set()
        self.found: dict[str, list[int]] = {name: [] for name in world.domains}
        """The rows that searches have returned, the latest search first."""
        self.latest: dict[str, list[int]] = {}
        """The rows of the latest search."""
        self.counts: dict[str, set[int]] = defaultdict(set)
        """How many matches each search has counted."""
        self.found_nothing: set[str] = set()
        """Where a search since the last reply came up empty."""
        self.standing: dict[str, Booking] = {}
        self.attempts: dict[str, bool] = {}
        """Whether this turn has booked, where it has tried."""
        self.former: dict[str, list[Booking]] = defaultdict(list)
        """The bookings that failed, or were replaced or cancelled."""
        self.focus: dict[str, int] = {}
        self.options: dict[str, list[int]] = {}
        """The rows of the last reply that named any."""
        self.unfit: set[str] = set()
        """Where each option of the last reply was told to fail a wish."""
        self.doubted: dict[str, int] = {}
        """The row that the user has just asked about again."""
        self.queried: set[tuple[str, str]] = set()
        """The domain and the slot of each doubt that it has just asked about."""
        self.last_told: list[tuple[str, int, str]] = []
        """The domain, the row and the slot of each value that the last reply told."""
        self.lexicon = Lexicon()
        """References, the car, and the short forms of days and of what was found."""
        for day in DAYS:
            for short in {day[:3], day[: 4 if day[0] == "t" else 3]}:
                self.lexicon.add(short, Meaning("day", value=day))
        self.words: set[str] = set()
        """The words of the rows that were found."""

    def follow_user(self, acts: Iterable[Act]) -> None:
        """Note a turn of the user's."""
        own = [act for act in acts if act[1] != "general"]
        self.topics = list(dict.fromkeys(act[1] for act in own)) or self.topics
        self.asked = {(domain, slot) for intent, domain, slot, _ in own if intent == "request"}
        for intent, domain, slot, value in own:
            given, known = self.given.setdefault(domain, {}), self.world.domains[domain]
            if intent == "inform" and slot in known.by_name:
                given[slot] = value
                is_name = known.by_name[slot].role == "name" and value != "dontcare"
                if is_name and self.focus.get(domain) not in self.rows_called(domain, value):
                    self.focus.pop(domain, None)

    def show(self, domain: str, rows: list[int]) -> None:
        """Note the rows that a search has returned."""
        for row in set(rows).difference(self.found[domain]):
            forms, words = _words_of_row(self.world, domain, row)
            for text, meaning in forms:
                self.lexicon.add(text, meaning)
            self.words.update(words)
        self.found[domain] = list(dict.fromkeys(rows + self.found[domain]))
        self.latest[domain] = rows
        if not rows:
            self.found_nothing.add(domain)

    def rows_called(self, domain: str, name: str) -> list[int]:
        """Return the rows that a name can stand for: those that were found, if any were."""
        own = self.world.domains[domain]
        known = [self.standing[domain].row or 0] if domain in self.standing else []
        alike = (r for r in self.found[domain] + known if same(self.name(own, r), name))
        first = _first_row_called(own, name)
        return list(dict.fromkeys(alike)) or ([] if first is None else [first])

    def name(self, domain: Domain, row: int) -> str:
        """Return a row's name."""
        return domain.cells[domain.name_slot.key][row] if domain.name_slot else ""

    def subjects(self, domain: Domain) -> list[int]:
        """Return the rows that a reply can be about before it names any."""
        if domain.size == 1:
            return [0]
        if domain.name in self.doubted:
            return [self.doubted[domain.name]]
        rows = [self.focus[domain.name]] if domain.name in self.focus else []
        name = self.given.get(domain.name, {}).get(
            domain.name_slot.name if domain.name_slot else ""
        )
        if called := self.rows_called(domain.name, name) if name else []:
            return (domain.needs_name and rows) or called
        return rows if domain.needs_name else list(dict.fromkeys(rows + self.found[domain.name]))

    def truth(self, domain: Domain, row: int, slot: str) -> str:
        """Return a slot's true value, or nothing if it has none yet."""
        booking, own = self.standing.get(domain.name), domain.by_name.get(slot)
        if own is None:
            return booking.reference if booking else ""
        if is_ordered(domain, own):
            return (booking.details if booking else self.given.get(domain.name, {})).get(slot, "")
        if domain.ride:
            return self.car.get(slot, "") if booking else ""
        cell = domain.cells[own.key][row] if own.key in domain.cells else ""
        return "unknown" if normal_spelling(cell) in ("", "unknown") else cell

    def has_source(self, domain: Domain, row: int, slot: str, value: str) -> bool:
        """Return whether a tool has returned a true value, or the user has said it."""
        own, booking = domain.by_name.get(slot), self.standing.get(domain.name)
        if row in self.found[domain.name] or own is None or domain.ride or own.role == "booking":
            return True
        is_booked = own.role == "name" and booking is not None and booking.row == row
        return is_booked or same(self.given.get(domain.name, {}).get(slot, ""), value)


def is_ordered(domain: Domain, slot: Slot) -> bool:
    """Return whether a slot is a detail of a booking, as a ride's ends and time are."""
    return slot.role == "booking" or (domain.ride is not None and slot.role != "detail")


@lru_cache(maxsize=2**14)
def same(one: str, other: str) -> bool:
    """Return whether two spellings are of one value."""
    if ":" in one and ":" in other and (magnitude(one) - magnitude(other)) % _DAY == 0:
        return True
    if one == "free" and magnitude(other.partition(" ")[0]) == 0:
        return True
    is_spelled_alike = key_of(one) == key_of(other) and one.startswith("-") == other.startswith("-")
    return bool(one) and (is_spelled_alike or magnitude(one) == magnitude(other))


def is_possible_ride(start: str, end: str) -> bool:
    """Return whether a ride can start and end at two times, which may lie across midnight."""
    minutes = magnitude(end) - magnitude(start)
    return minutes > 0 or minutes < -_DAY / 2


def abbreviates(cell: str, words: str) -> bool:
    """Return whether a cell may be short for some words, as `TX` is for Texas."""
    is_short = len(cell) in (2, 3) and cell.isalpha() and cell.isupper()
    return is_short and bool(re.match(f"(?i){cell[0]}.*{cell[1]}", words))


_first_rows: WeakKeyDictionary[Domain, dict[str, int]] = WeakKeyDictionary()


def _first_row_called(domain: Domain, name: str) -> int | None:
    if domain not in _first_rows and domain.name_slot:
        column = domain.column(domain.name_slot.key)
        rows = reversed(list(enumerate(column.places.tolist())))
        _first_rows[domain] = {column.normals[place]: row for row, place in rows}
    return _first_rows.get(domain, {}).get(normal_spelling(name))


_RowWords = tuple[list[tuple[str, Meaning]], list[str]]
_row_words: WeakKeyDictionary[Domain, dict[int, _RowWords]] = WeakKeyDictionary()


def _words_of_row(world: World, name: str, row: int) -> _RowWords:
    known = _row_words.setdefault(domain := world.domains[name], {})
    if row not in known:
        cells = folded(" ".join(column[row] for column in domain.cells.values()))
        known[row] = _short_forms(world, name, row), re.findall(r"[^\W_]+", cells)
    return known[row]


def _short_forms(world: World, name: str, row: int) -> list[tuple[str, Meaning]]:
    domain, spotter, forms = world.domains[name], spotter_of(world), []
    for slot in domain.columns.values():
        cell = domain.cells[slot.key][row] if slot.key in domain.cells else ""
        meaning = Meaning("hint", name, slot.name, cell)
        for value in sorted(slot.hints, key=lambda value: value != cell):
            hints = slot.hints[value] if value == cell or slot.role == "search" else ()
            forms += [(hint, meaning._replace(value=value)) for hint in hints]
        if slot.kind == "number" and cell.startswith("-"):
            forms += [(f"{cell} {side}", meaning) for side in ("w", "west", "s", "south")]
        if slot.role != "name" and slot.kind == "text":
            forms += [(text, meaning) for text in _paraphrases(cell) if not spotter.knows(text)]
        if slot.role == "name":
            forms += [(s, meaning) for s in _nicknames(domain, row, cell) if not spotter.knows(s)]
        elif slot.role == "detail" and slot.kind == "text" and not cell.startswith("between "):
            forms += [(p, meaning) for p in cell.split(", ")[1:] if p[:1].isdigit() and " " in p]
            gaps = list(re.finditer(r",? ", cell))
            ends = (
                gap for at, gap in enumerate(gaps, 1) if "," in gap[0] or 2 * at > len(gaps) > 1
            )
            forms += [
                (cell[: gap.start()], meaning)
                for gap in ends
                if " " in cell[: gap.start()] or "," in gap[0]
            ]
    return forms


def _paraphrases(cell: str) -> Iterator[str]:
    """A mended spelling, a range, a small number in words, and a model without its maker."""
    first, _, rest = cell.partition(" ")
    if (mended := re.sub(r"(?<=[a-z]{4})([a-z])\1", r"\1", cell)) != cell:
        yield mended
    yield from SIMILAR_VALUES.get(cell.lower(), ())
    if span := re.fullmatch(r"between (\d+) and (\d+) (\w+)", cell):
        for link, unit in product(("-", "to", "and"), ("", span[3])):
            yield f"{span[1]} {link} {span[2]} {unit}"
    elif first in ("1", "2", "3") and rest:
        yield f"{('one', 'two', 'three')[int(first) - 1]} {rest}"
    elif first.isalpha() and (model := re.fullmatch(r"([^\W\d]+) [^\W\d]+\d\S*", rest)):
        yield from (rest, model[1])


def _nicknames(domain: Domain, row: int, name: str) -> Iterator[str]:
    """A name's beginnings, and an end that is a code, ends in its kind, or lacks only a noun."""
    nouns = [own.slot.key for own in words_of(domain).slots.values() if own.place == "noun"]
    kinds = tuple(f" {domain.cells[key][row]}" for key in nouns)
    name = re.sub("^the ", "", name, flags=re.IGNORECASE)
    for gap in re.finditer("[ -]", name):
        start, end = name[: gap.start()], name[gap.end() :]
        if len(start.rpartition(" ")[2]) > 3:
            yield start
        is_code = re.search(r"\d\D|\D\d", end)
        if len(end) > 3 and (start.lower() == domain.name or is_code or end.endswith(kinds)):
            yield end
