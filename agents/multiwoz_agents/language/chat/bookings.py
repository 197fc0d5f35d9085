"""Bookings: how they are read back, made, replaced and cancelled."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

from multiwoz_agents.language.chat.reading import Reading
from multiwoz_agents.language.chat.routing import Request
from multiwoz_agents.language.chat.search import ENDS, Search
from multiwoz_agents.language.chat.wording import a, counted, described, name_of, title, yours
from multiwoz_gym.cambridge.database import taxi
from multiwoz_gym.cambridge.ontology import BELIEF_SLOTS
from multiwoz_gym.domain.world import Entity

_TRAIN_COLUMNS = ("trainID", "departure", "leaveAt", "destination", "arriveBy", "day")
_OF_A_BOOKING = ("ref", "car", "book day", "book time", "book people", "book stay")
_WAY_THERE = "outward|outbound|first (?:booking|taxi|journey|leg)|way there"
_A_BOOKING = "one|booking|reservation|table|dinner|lunch|train|tickets"
_WAY_BACK = "return|way back"


@dataclass(frozen=True)
class Booking:
    """A table, a room, train tickets or a taxi."""

    domain: str
    """One of `restaurant`, `hotel`, `train` and `taxi`."""
    row: Entity
    """The database's row for the place or the train. It is empty for a taxi."""
    details: dict[str, str]
    """Its `people`, `day`, `time` or `stay`, or a taxi's ends and time."""

    @classmethod
    def of(cls, search: Search) -> "Booking | None":
        """Return what a search would book, or None while something is missing.

        :param search: The state of the chat in one domain.
        """
        if search.domain == "taxi":
            slots = [slot for slot in BELIEF_SLOTS["taxi"] if search.value(slot)]
            is_whole = not search.unknown_essentials
        else:
            slots = search.booking_slots
            is_whole = bool(search.focus and slots and all(map(search.value, slots)))
        details = {slot.removeprefix("book "): search.value(slot) for slot in slots}
        return cls(search.domain, search.focus or {}, details) if is_whole else None

    @property
    def receipt(self) -> str:
        """One line for programs, such as `hotel: avalon, stay 2, day monday, people 1, ...`."""
        parts = [f"{slot} {value}" for slot, value in self.details.items()]
        if self.row:
            columns = _TRAIN_COLUMNS if self.domain == "train" else ("name",)
            place = " ".join(self.row[column] for column in columns)
            parts = [place, *parts, f"reference {self.row['Ref']}"]
        return f"{self.domain}: {', '.join(parts)}"

    @property
    def values(self) -> set[str]:
        """All that a person might call it by."""
        cells = (cell for cell in self.row.values() if isinstance(cell, str))
        return {*cells, *self.details.values()}

    def __str__(self) -> str:
        details = self.details
        if self.domain == "taxi":
            start, end = (title(details[slot]) for slot in ENDS)
            leaving = details.get("leave at")
            when = f"leaving at {leaving}" if leaving else f"arriving by {details['arrive by']}"
            return f"a taxi from {start} to {end}, {when}"
        if self.domain == "train":
            return f"{counted(details['people'], 'ticket')} for {described('train', self.row)}"
        party = f"{name_of(self.domain, self.row)} for {counted(details['people'], 'person')}"
        if self.domain == "hotel":
            nights = counted(details["stay"], "night")
            return f"a stay at {party}, for {nights} from {title(details['day'])}"
        return f"a table at {party} on {title(details['day'])} at {details['time']}"

    def could_stand_beside(self, other: "Booking") -> bool:
        """Return whether one person would plausibly want both bookings.

        :param other: Another booking in the same domain.
        """
        mine, theirs = {**self.row, **self.details}, {**other.row, **other.details}
        keys = ENDS if self.domain in ("train", "taxi") else ("name", "day")
        return all(mine[key] != theirs[key] for key in keys)


class Ledger:
    """The bookings that stand. Its methods return the sentences that tell the person of them.

    :param seed: Picks the taxis.
    """

    def __init__(self, seed: int) -> None:
        self._next_taxi = seed
        self._entries: list[tuple[Booking, Search, str]] = []

    @property
    def standing(self) -> list[Booking]:
        """The bookings, the oldest first."""
        return [booking for booking, *_ in self._entries]

    def latest(self, domain: str) -> Booking | None:
        """Return a domain's newest booking, if it has one.

        :param domain: The domain.
        """
        return next((b for b in reversed(self.standing) if b.domain == domain), None)

    def search_of(self, domain: str) -> Search | None:
        """Return a copy of the search that made a domain's newest booking, if it has one.

        :param domain: The domain.
        """
        searches = (search for _, search, _ in reversed(self._entries) if search.domain == domain)
        return copy.deepcopy(next(searches, None))

    def search_singled_out(self, request: Request) -> Search | None:
        """Return a copy of the search of "the return" or "the Friday one", if a request names one.

        :param request: The clauses about one thing.
        """
        own = [entry for entry in self._entries if entry[0].domain == request.domain]
        is_back = request.has(_WAY_BACK)
        if is_back or request.has(_WAY_THERE):
            named = [search for _, search, _ in own if search.is_return == is_back]
        else:
            labels = {spot.words for spot in request.of_kind("day") if spot.precedes(_A_BOOKING)}
            labels |= {name for spot in request.of_kind("place") for _, name in spot.value}
            is_choice = len(own) > 1 and request.domain != "taxi"
            named = [search for booking, search, _ in own if is_choice and labels & booking.values]
        return copy.deepcopy(named[-1]) if named else None

    def _replaced(self, search: Search) -> Booking | None:
        """Return the booking that a search's would take the place of, if any."""
        own = [entry for entry in self._entries if entry[0].domain == search.domain]
        same_way = [booking for booking, its, _ in own if its.is_return == search.is_return]
        its_own = [booking for booking in same_way if booking.receipt == search.receipt]
        old, new = next(reversed(its_own or same_way), None), Booking.of(search)
        if old and new and search.replaces is None:
            return None if new.could_stand_beside(old) else old
        return old if search.replaces else None

    def read_back(self, search: Search) -> str:
        """Return the question whose yes makes a booking, and says what becomes of an earlier one.

        :param search: A search with every detail of a booking.
        """
        booking, other = Booking.of(search), self.latest(search.domain)
        if old := self._replaced(search):
            if booking and old.row.get("name") == booking.row.get("name"):
                return f"Shall I change your booking to {booking}?"
            return f"This would replace {yours(str(old))}. Shall I book {booking} instead?"
        return f"Shall I {'also ' * bool(other)}book {booking}?"

    def book(self, search: Search) -> list[str]:
        """Make the booking that was read back, and return its confirmation.

        :param search: The search whose booking the person agreed to.
        """
        booking, old = Booking.of(search), self._replaced(search)
        assert booking is not None
        if booking.row:
            proof = f"The reference is {booking.row['Ref']}."
        else:
            car = taxi(self._next_taxi)
            self._next_taxi += 1
            make = title(car["taxi_types"])
            proof = f"The car is {a(make)}, and its phone number is {car['taxi_phone']}."
        search.wants_booking = search.replaces = None
        search.receipt = booking.receipt
        self._entries = [entry for entry in self._entries if entry[0] != old]
        self._entries.append((booking, copy.deepcopy(search), proof))
        return ["I have changed your booking." if old else "That is booked.", proof]

    def cancel(self, bookings: Sequence[Booking]) -> str:
        """Cancel bookings, and return the confirmation.

        :param bookings: Those that the person agreed to cancel.
        """
        self._entries = [entry for entry in self._entries if entry[0] not in bookings]
        return "That is cancelled." if len(bookings) == 1 else "Those are cancelled."

    def meant(self, reading: Reading, request: Request) -> list[Booking]:
        """Return the bookings that a request to cancel is about.

        :param reading: What was read of the request.
        :param request: Its clauses.
        """
        own = [booking for booking in self.standing if booking.domain == request.domain]
        if "all" in reading.signals:
            return own if request.of_kind("domain") else self.standing
        if search := self.search_singled_out(request):
            return [booking for booking in own if booking == Booking.of(search)]
        named = {name for spot in request.of_kind("place") for _, name in spot.value}
        named |= {spot.words for spot in request.of_kind("day", "ref")}
        named |= set(reading.wishes.get("destination", ()))
        candidates = own if own or request.of_kind("domain", "place") else self.standing
        candidates = candidates[:: 1 if request.has("old|other|first|original") else -1]
        return sorted(candidates, key=lambda booking: -len(named & booking.values))[:1]

    def is_exchange(self, reading: Reading) -> bool:
        """Return whether a request to cancel also says what to have in its place.

        :param reading: What was read of the request.
        """
        known = {value for booking in self.standing for value in booking.values}
        is_new = any(values and known.isdisjoint(values) for values in reading.wishes.values())
        if "cancel" in reading.signals:
            return is_new and bool(known)
        return is_new or "other" in reading.signals

    def answers(self, reading: Reading) -> list[str]:
        """Answer the questions that are about a booking, and take them out of a reading.

        :param reading: What the person asked of one domain.
        """
        domain = reading.domain
        own = {slot for slot in reading.questions if domain == "taxi" or slot in _OF_A_BOOKING}
        reading.questions = [slot for slot in reading.questions if slot not in own]
        proofs = [proof for booking, _, proof in self._entries if booking.domain == domain]
        said = ["I don't know what a taxi costs."] * ("price" in own)
        if proofs and own - {"price"} and not reading.wishes:
            said.append(
                proofs[-1] if own & {"ref", "car", "phone", "type"} else self.summary(domain)
            )
        return said

    def summary(self, domain: str = "") -> str:
        """Return what is booked.

        :param domain: The one domain to tell of. The default is all.
        """
        told = [
            f"You have {b}. {proof}" for b, _, proof in self._entries if domain in ("", b.domain)
        ]
        return " ".join(told) or "Nothing is booked."

    def left_as_it_was(self, domain: str) -> str:
        """Return the assurance that a refused booking was not made.

        :param domain: The domain in which the person broke off.
        """
        old = self.latest(domain)
        return f"All right, you still have {old}." if old else "All right, that is not booked."
