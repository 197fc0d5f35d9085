"""What a chat remembers of a domain, what a line asks of it, and what the chat last asked."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from multiwoz_agents.language.chat.tables import ANY, Column, Table, Wish

_IDLE = {"greeting", "waiting", "repeat", "help", "question", "yes or no", "several", "plural"}
_IDLE |= {"everything", "more", "amend", "first", "for many", "correction"}


class Booking(NamedTuple):
    """A booking that stands, or one that is proposed."""

    table: Table
    row: int
    details: dict[str, str]
    """For a ride, these are its ends and its time."""


class Question(NamedTuple):
    """What the chat ends its turn with."""

    kind: str
    text: str
    slots: tuple[str, ...] = ()
    """What a bare value would be an answer to."""
    books: Booking | None = None
    """What a yes would book."""
    cancels: tuple[Booking, ...] = ()
    """What a yes would cancel."""
    options: tuple[tuple[str, str], ...] = ()
    """For each possible answer, its pattern and the line that it stands for."""


class Order(NamedTuple):
    """A preference for the highest (1) or lowest (-1) value of a slot, or the nearest to one."""

    slot: str
    sign: int = 0
    target: float = math.nan
    is_comparative: bool = False


@dataclass
class Request:
    """What a line says about one domain. Slots are named as in acts."""

    wishes: dict[str, Wish] = field(default_factory=dict)
    details: dict[str, str] = field(default_factory=dict)
    names: list[Wish] = field(default_factory=list)
    """For each name in the line, the names that it may mean."""
    asks: list[str] = field(default_factory=list)
    checks: dict[str, Wish] = field(default_factory=dict)
    """What a question of yes or no supposes of an entity."""
    order: Order | None = None
    picks: list[int] = field(default_factory=list)
    """Places in the last list."""
    rows: list[int] = field(default_factory=list)
    """The rows that it calls by a code of their own."""
    signals: set[str] = field(default_factory=set)
    mentioned: set[str] = field(default_factory=set)
    """Every value in the line, which may tell which booking is meant."""
    unknown: list[str] = field(default_factory=list)
    """Words that seem to be a wish or a question, and that the world has nothing on."""
    doubt: Question | None = None

    @property
    def names_entity(self) -> bool:
        """Whether it points to an entity in any way."""
        return bool(self.names or self.picks or self.rows)

    @property
    def searches(self) -> bool:
        """Whether it could change which entity is meant."""
        return bool(self.wishes or self.order) or self.names_entity or "other" in self.signals

    @property
    def inquires(self) -> bool:
        """Whether it asks for a fact."""
        return bool(self.asks or self.checks)

    @property
    def is_idle(self) -> bool:
        """Whether it asks for nothing."""
        says_something = self.searches or self.inquires or self.details or self.unknown
        return not (says_something or self.doubt or self.signals - _IDLE)


@dataclass
class Topic:
    """The state of one domain."""

    table: Table
    wishes: dict[str, Wish] = field(default_factory=dict)
    details: dict[str, str] = field(default_factory=dict)
    order: Order | None = None
    focus: int | None = None
    """The row that "it" means."""
    listed: list[int] = field(default_factory=list)
    """The rows that were last named together."""
    offered: list[int] = field(default_factory=list)
    """The rows that were named one at a time."""
    is_shortlist: bool = False
    """Whether the person named those."""
    seen: set[int] = field(default_factory=set)
    told: set[tuple[int, str]] = field(default_factory=set)
    asked: set[str] = field(default_factory=set)
    unmet: list[str] = field(default_factory=list)
    """The wishes that the focus fails, when it was suggested because nothing met them all."""
    inquiry: Request = field(default_factory=Request)
    """The last request for a fact, which "and the Swan?" repeats."""
    wants_booking: bool | None = None
    replaces: Booking | None = None
    read_back: Booking | None = None

    def matches(self) -> list[int]:
        """Return the rows that meet the wishes, the preferred ones first."""
        table, order = self.table, self.order
        for slot, wish in self.wishes.items():
            is_ranked = table.domain.nearest or table.columns[slot].is_time
            if not self.order and is_ranked and not math.isnan(wish.limit):
                order = Order(slot, target=wish.limit)
        rows = table.matches(self.wishes)
        if order is None and table.journey:
            order = Order(table.journey[0], -1)
        return ranked(table, rows, order) if order else rows

    @property
    def shown(self) -> list[str]:
        """The slots that tell matches apart: those ranked by, and those with a choice of values."""
        loose = [slot for slot, wish in self.wishes.items() if len(wish.values) > 1 or wish.phrase]
        return [
            *loose,
            *([self.order.slot] if self.order else []),
            *self.unmet,
            *self.table.journey,
        ]

    def value(self, column: Column | None) -> str:
        """Return what the focus, or else the person, has settled for a column."""
        if column is None:
            return ""
        cell = "" if self.focus is None else self.table.cell(self.focus, column.name)
        return cell if cell and not column.is_booking else self.belief().get(column.name, "")

    def settle_on(self, row: int) -> None:
        """Make a row the one that "it" means."""
        self.focus = row
        self.offered += [row] * (self.offered[-1:] != [row])

    def end_booking(self, wants_booking: bool | None) -> None:
        """Forget the booking in hand. None leaves open whether the person wants another."""
        self.wants_booking, self.replaces, self.read_back = wants_booking, None, None

    def belief(self) -> dict[str, str]:
        """Return a value for each slot that has one. Of several, that is the first."""
        wished = {s: w.value or min(w.values, default=ANY.value) for s, w in self.wishes.items()}
        return wished | self.details


def ranked(table: Table, rows: list[int], order: Order) -> list[int]:
    """Return some rows in order, with those whose cell is unknown last."""

    def key(row: int) -> float:
        size = table.size(row, order.slot)
        place = -order.sign * size if order.sign else abs(size - order.target)
        return math.inf if math.isnan(place) else place

    return sorted(rows, key=key)
