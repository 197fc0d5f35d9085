"""What a person wants in one domain, and which rows of the database meet it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from multiwoz_gym.cambridge.database import TABLES
from multiwoz_gym.cambridge.ontology import BELIEF_SLOTS, goal_name
from multiwoz_gym.domain.world import Entity

Values = tuple[str, ...]
"""The values that a person accepts for a slot. None at all means that any will do."""

TIME_SLOTS = ("leave at", "arrive by")
PRICES = ("cheap", "moderate", "expensive")
ENDS = ("departure", "destination")
# When nothing meets every wish, the earlier ones here are given up first.
_IMPORTANCE = (
    *("stars", "area", "price range", "entrance fee", "type", "internet", "parking", "food"),
    *(*TIME_SLOTS, "train id", "day", *ENDS, "name"),
)


@dataclass
class Search:
    """The state of the chat in one domain."""

    domain: str
    """The domain."""
    wishes: dict[str, Values] = field(default_factory=dict)
    """What the person has said of each slot, the details of a booking included."""
    bounds: dict[str, str] = field(default_factory=dict)
    """Whether a train should run `after`, `before` or `around` each of its wanted times."""
    latest: tuple[str, ...] = ()
    """The slots that the person changed last."""
    focus: Entity | None = None
    """The place or train that "it" means."""
    listed: list[Entity] = field(default_factory=list)
    """The last list that was shown, for "the second one"."""
    seen: list[Entity] = field(default_factory=list)
    """The rows that were named since the wishes last changed."""
    offered: list[Entity] = field(default_factory=list)
    """Every row that has been the focus, for "the first one that you said"."""
    refused: set[str] = field(default_factory=set)
    """The names of the places that the person doesn't want, which are offered last."""
    told: set[tuple[str, str]] = field(default_factory=set)
    """The references of rows, each with a slot that the person has heard of it."""
    asked: set[str] = field(default_factory=set)
    """The slots that the person has been asked about."""
    owed: list[str] = field(default_factory=list)
    """The slots that the person asked about, and that still await an answer."""
    wants_booking: bool | None = None
    """Whether the person wants to book, or None if they haven't said."""
    replaces: bool | None = None
    """Whether a new booking would replace the one that stands, or None if they haven't said."""
    receipt: str = ""
    """The receipt of the booking that it last made."""
    is_return: bool = False
    """Whether it is for the way back."""

    def value(self, slot: str) -> str:
        """Return the first value that is wanted for a slot, or an empty string.

        :param slot: Any slot.
        """
        return next(iter(self.wishes.get(slot, ())), "")

    def update(self, wishes: dict[str, Values], bounds: dict[str, str]) -> bool:
        """Take in new wishes, and return whether they change what is searched for.

        :param wishes: What the person just said of some slots.
        :param bounds: How the times among them are meant.
        """
        changed = tuple(
            slot
            for slot, values in wishes.items()
            if self.wishes.get(slot) != values or self.bounds.get(slot) != bounds.get(slot)
        )
        self.wishes.update(wishes)
        self.bounds.update(bounds)
        changed = tuple(slot for slot in changed if not slot.startswith("book "))
        if changed:
            self.latest, self.seen = changed, []
            self._drop_outdated(wishes)
        if changed and self.focus:
            timed = any(self.wishes.get(slot) for slot in changed if slot in TIME_SLOTS)
            if timed or self.misses(self.focus):
                self.focus = None
            else:
                self.seen = [self.focus]
        return bool(changed)

    def _drop_outdated(self, new: dict[str, Values]) -> None:
        """A name overrules older wishes, newer wishes overrule a name, and so does a new time."""
        if self.domain == "taxi" or not self.matches():
            for slot, other in (TIME_SLOTS, TIME_SLOTS[::-1]):
                if new.get(slot) and other not in new:
                    self.wishes.pop(other, None)
        for key in ("name", "train id"):
            if self.wishes.get(key) and not self.matches():
                named = (row for row in self._rows if key not in self.misses(row))
                row = min(named, key=lambda row: len(self.misses(row)), default=None)
                for slot in self.misses(row) if row and key in new else [key]:
                    del self.wishes[slot]
                # Who turns from a Chinese restaurant to a cheaper one still wants Chinese food.
                if row and key not in new and "food" in row and "food" not in self.wishes:
                    alike = any(other["food"] == row["food"] for other in self.matches())
                    self.wishes |= {"food": (row["food"],)} if alike else {}

    def forget(self, slots: Sequence[str]) -> None:
        """Drop some wishes, so that they are asked for again.

        :param slots: Their slots. Either time of a journey stands for both.
        """
        for slot in [*slots, *(() if set(slots).isdisjoint(TIME_SLOTS) else TIME_SLOTS)]:
            self.wishes.pop(slot, None)

    def settle_for_focus(self) -> None:
        """Give up the wishes that the focus fails."""
        self.wishes.update(dict.fromkeys(self.misses(self.focus or {}), ()))

    def way_back(self) -> "Search | None":
        """Return a new search for the return journey, unless this is one or has no route yet."""
        start, end = (self.wishes.get(slot) for slot in ENDS)
        if self.is_return or not (start and end):
            return None
        wishes = {slot: self.wishes[slot] for slot in ("day", "book people") if self.value(slot)}
        wishes |= {"departure": end, "destination": start}
        people = self.value("book people")
        return Search(
            self.domain, wishes, wants_booking=bool(people) or None, replaces=False, is_return=True
        )

    @property
    def _rows(self) -> list[Entity]:
        return TABLES.get(self.domain, [])

    def misses(self, row: Entity) -> list[str]:
        """Return the wishes that a row fails.

        :param row: A row of the domain's table.
        """
        return [
            slot
            for slot, values in self.wishes.items()
            if values and not slot.startswith("book ") and not self._meets(row, slot, values)
        ]

    def _meets(self, row: Entity, slot: str, values: Values) -> bool:
        if slot not in TIME_SLOTS:
            return cell(self.domain, row, slot) in values
        late_by = _minutes_of(row, slot) - minutes(values[0])
        return {"after": late_by >= 0, "before": late_by <= 0}.get(self.bounds[slot], True)

    def matches(self) -> list[Entity]:
        """Return the rows that meet every wish. Trains come nearest the wanted time first."""
        return sorted((row for row in self._rows if not self.misses(row)), key=self._order)

    def nearest(self) -> list[Entity]:
        """Return the rows that fail the fewest wishes, best those that fail old, slight ones."""

        def cost(row: Entity) -> tuple[int, int, int, int]:
            missed = self.misses(row)
            weight = sum(2 ** _IMPORTANCE.index(slot) for slot in missed)
            return len(missed), len(set(missed) & set(self.latest)), weight, _distance(row, self)

        # Another day, route or kind of attraction is no alternative at all.
        fixed = {"day", *ENDS, "type" if self.domain == "attraction" else "food"}
        rows = [row for row in self._rows if fixed.isdisjoint(self.misses(row))]
        fewest = min((cost(row)[0] for row in rows), default=0)
        rows = [row for row in rows if cost(row)[0] == fewest]
        if self.value("entrance fee"):
            rows.sort(key=pounds)
        return sorted(rows, key=lambda row: (cost(row), self._order(row)))

    def _order(self, row: Entity) -> int:
        if self.domain == "train":
            for slot in (*self.latest, *TIME_SLOTS):
                if slot in TIME_SLOTS and self.value(slot):
                    return abs(_minutes_of(row, slot) - minutes(self.value(slot)))
            return minutes(row["leaveAt"])
        if row.get("name") in self.refused:
            return len(self._rows)
        # Of a few values, the first that was said is the favourite.
        rank = sum(
            wanted.index(value)
            for slot in ("name", "food", "area")
            if (value := cell(self.domain, row, slot)) in (wanted := self.wishes.get(slot, ()))
            and len(wanted) <= 3
        )
        # People say "hotel" for any place to stay, but some of them mean it.
        return 2 * rank + (row.get("type") == "guesthouse")

    @property
    def unknown_essentials(self) -> list[str]:
        """The slots without which no train or taxi can be offered."""
        needed = {"train": (*ENDS, "day"), "taxi": ENDS}.get(self.domain, ())
        if self.wishes.get("train id"):
            return []
        missing = [slot for slot in needed if not self.wishes.get(slot)]
        timed = any(self.value(slot) for slot in TIME_SLOTS)
        return missing + ["leave at"] * (self.domain == "taxi" and not timed)

    @property
    def booking_slots(self) -> list[str]:
        """The details that a booking in this domain needs."""
        return [slot for slot in BELIEF_SLOTS.get(self.domain, ()) if slot.startswith("book ")]


def cell(domain: str, row: Entity, slot: str) -> str:
    """Return a row's value for a slot, or an empty string if the database doesn't know it.

    :param domain: The row's domain.
    :param row: A row of the database.
    :param slot: A slot as acts name it.
    """
    value = row.get("openhours" if slot == "open hours" else goal_name(domain, slot))
    return value if isinstance(value, str) and value != "?" else ""


def pounds(row: Entity) -> float:
    """Return what a ticket, entry or the cheapest room costs, or infinity if that isn't known.

    :param row: A row of the database.
    """
    price = str(row.get("price") or row.get("entrance fee")).replace("free", "0")
    return min(map(float, re.findall(r"\d+(?:\.\d+)?", price)), default=math.inf)


def minutes(time: str) -> int:
    """Return the minutes since midnight.

    :param time: A time such as `09:15`.
    """
    hours, _, rest = time.partition(":")
    return int(hours) * 60 + int(rest)


def clock(since_midnight: int) -> str:
    """Return a time such as `09:15`.

    :param since_midnight: The minutes since midnight.
    """
    return f"{since_midnight // 60 % 24:02d}:{since_midnight % 60:02d}"


def _distance(row: Entity, search: Search) -> int:
    """Return how many steps a place's price range and stars are from the wanted ones."""
    steps = 0
    for slot, scale in (("price range", PRICES), ("stars", tuple("0123456789"))):
        if search.value(slot) in scale and (value := cell(search.domain, row, slot)) in scale:
            steps += abs(scale.index(value) - scale.index(search.value(slot)))
    return steps


def _minutes_of(train: Entity, slot: str) -> int:
    """A train that arrives after midnight is late on its own day, and not early."""
    leaves, arrives = minutes(train["leaveAt"]), minutes(train["arriveBy"])
    return leaves if slot == "leave at" else leaves + (arrives - leaves) % (24 * 60)
