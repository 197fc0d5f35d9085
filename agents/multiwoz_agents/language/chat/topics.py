"""What a chat remembers of a domain, what a line asks of it, and what the chat last asked."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from multiwoz_agents.language.chat.tables import ChatColumn, ChatTable, Wish

_IDLE = {"waiting", "help", "question", "yes or no", "several", "everything", "more", "amend"}
_IDLE |= {"correction", "stray", "than"}


class ChatBooking(NamedTuple):
    """A booking that stands, or one that is proposed. A ride's details are its ends and time."""

    table: ChatTable
    row: int
    details: dict[str, str]
    reference: str = ""  # It has one once it stands.


class Question(NamedTuple):
    """What the chat ends its turn with."""

    kind: str
    text: str
    slots: tuple[str, ...] = ()  # What a bare value would be an answer to.
    books: ChatBooking | None = None  # What a yes would book.
    cancels: tuple[ChatBooking, ...] = ()  # What a yes would cancel.
    options: tuple[tuple[str, str], ...] = ()  # Each answer's pattern, and the line it stands for.
    relation: str = ""  # What a bare number would be, such as "at least".


class Ranking(NamedTuple):
    """A preference for the highest (1) or lowest (-1) value of a slot, or the nearest to one."""

    slot: str
    sign: int = 0
    target: float = math.nan
    is_comparative: bool = False

    def sorted(self, table: ChatTable, rows: list[int]) -> list[int]:
        """Return some rows in order, with those whose cell is unknown last."""
        sizes = table.sizes(self.slot)[rows]
        places = -self.sign * sizes if self.sign else abs(sizes - self.target)
        return np.array(rows, int)[np.argsort(places, kind="stable")].tolist()


@dataclass
class Request:
    """What a line says about one domain. Slots are named as in acts."""

    wishes: dict[str, Wish] = field(default_factory=dict)
    details: dict[str, str] = field(default_factory=dict)  # An empty one is to be asked for.
    entities: list[list[int]] = field(default_factory=list)
    """For each name, code or place in a list, the rows that it may mean."""
    asks: list[str] = field(default_factory=list)
    order: Ranking | None = None
    signals: set[str] = field(default_factory=set)
    mentioned: set[str] = field(default_factory=set)  # Values, which may tell a booking apart.
    unknown: list[str] = field(default_factory=list)  # Words that may be a wish, but were not used.
    doubt: Question | None = None

    @property
    def searches(self) -> bool:
        """Whether it could change which entity is meant."""
        return bool(self.wishes or self.order or self.entities or "other" in self.signals)

    @property
    def is_idle(self) -> bool:
        """Whether it asks for nothing."""
        says_something = self.searches or self.asks or self.details or self.unknown
        return not (says_something or self.doubt or self.signals - _IDLE)


@dataclass
class ChatTopic:
    """The state of one domain."""

    table: ChatTable
    wishes: dict[str, Wish] = field(default_factory=dict)
    details: dict[str, str] = field(default_factory=dict)
    order: Ranking | None = None
    focus: int | None = None  # The row that "it" means.
    listed: list[int] = field(default_factory=list)  # The rows that "they" means.
    seen: set[int] = field(default_factory=set)
    told: set[tuple[int, str]] = field(default_factory=set)
    asked: set[str] = field(default_factory=set)
    unmet: list[str] = field(default_factory=list)  # The wishes that the closest row fails.
    inquiry: list[str] = field(default_factory=list)  # What "and the Swan?" asks for again.
    wants_booking: bool | None = None
    replaces: ChatBooking | None = None
    read_back: ChatBooking | None = None

    def matches(self) -> list[int]:
        """Return the rows that meet the wishes, the preferred ones first."""
        table, rows = self.table, self.table.matches(self.wishes)
        timed = [(s, w.limit) for s, w in self.wishes.items() if table.columns[s].is_time]
        orders = [Ranking(slot, -1) for slot in table.journey[:1]]
        orders += [Ranking(slot, target=limit) for slot, limit in timed]
        order = self.order or next(reversed(orders), None)
        return order.sorted(table, rows) if order else rows

    def value(self, column: ChatColumn | None) -> str:
        """Return what the focus, or else the person, has settled for a column."""
        if column and self.focus is not None and not column.is_booking:
            return self.table.cell(self.focus, column.name)
        return self.belief().get(column.name, "") if column else ""

    def settle_on(self, row: int) -> None:
        """Make a row the one that "it" means. Unless it was listed, "both" adds the one before."""
        if row not in self.listed:
            self.listed = [row] if self.focus is None or self.focus == row else [self.focus, row]
        self.focus = row
        self.seen.add(row)

    def end_booking(self, wants_booking: bool | None) -> None:
        """Forget the booking in hand. None leaves open whether the person wants another."""
        self.wants_booking, self.replaces, self.read_back = wants_booking, None, None

    def belief(self) -> dict[str, str]:
        """Return a value for each slot that has one."""
        return {slot: wish.value for slot, wish in self.wishes.items()} | self.details
