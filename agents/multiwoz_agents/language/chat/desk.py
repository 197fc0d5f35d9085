"""Serve one request: read it, ask the agent, and take the next step towards a booking."""

import datetime
from dataclasses import replace

from multiwoz_agents.language.chat import lexicon, wording
from multiwoz_agents.language.chat.agent_seat import AgentSeat, belief_of
from multiwoz_agents.language.chat.bookings import Booking, Ledger
from multiwoz_agents.language.chat.offers import Offers
from multiwoz_agents.language.chat.read_numbers import read_numbers
from multiwoz_agents.language.chat.read_route import read_route
from multiwoz_agents.language.chat.read_wishes import read_wishes
from multiwoz_agents.language.chat.reading import Reading, Situation
from multiwoz_agents.language.chat.routing import Request
from multiwoz_agents.language.chat.search import ENDS, Search
from multiwoz_agents.language.chat.wording import Question
from multiwoz_gym import Act, Agent
from multiwoz_gym.cambridge.database import query
from multiwoz_gym.domain.world import Entity

_OFFERS = {
    "restaurant": "Would you like to book a table?",
    "hotel": "Would you like to book a room?",
    "train": "Would you like to book tickets?",
}
_AS_BEFORE = ("book people", "book time")
_A_STANDING_BOOKING = "booking|reservation|old|other|first|original|everything|both|all"


class Desk:
    """The searches and the bookings of one chat.

    :param agent: Anything with Stable-Baselines3's `predict`.
    :param seed: Picks the taxis.
    :param today: The date that "tomorrow" counts from, or None for the real one.
    """

    def __init__(self, agent: Agent, seed: int, today: datetime.date | None) -> None:
        self.seat, self.ledger, self._today = AgentSeat(agent), Ledger(seed), today
        self.searches: dict[str, Search] = {}
        """The state of each domain that was talked about, the latest last."""
        self._own_hotel: Entity | None = None
        self.start_turn([], None)

    def start_turn(self, nlu_acts: list[Act], asked: Question | None) -> None:
        """Begin the reply to a new line.

        :param nlu_acts: What the NLU made of the line.
        :param asked: The question that the line may be answering.
        """
        self._nlu_acts, self.asked = nlu_acts, asked
        self.said: list[str] = []
        self.heard: list[Act] = []

    def read(self, request: Request) -> Reading:
        """Return what a request says, and change nothing.

        :param request: The clauses about one thing.
        """
        search = self._search_for(request)
        recent = list(reversed(self.searches.values()))
        booked = {booking.domain: booking.row for booking in self.ledger.standing}
        places = {other.domain: booked.get(other.domain) or other.focus for other in recent}
        places["hotel"] = places.get("hotel") or _own_hotel(request) or self._own_hotel
        is_answer = self.asked and self.asked.domain == request.domain and not request.is_further
        situation = Situation(
            search,
            others=[other for other in recent if other is not search],
            places={domain: row for domain, row in places.items() if row},
            asked=self.asked.slots if self.asked and is_answer else (),
            heard=self._nlu_acts,
            today=self._today or datetime.date.today(),
        )
        reading = read_wishes(request, situation)
        if request.domain in ("train", "taxi"):
            read_route(request, reading, situation)
        read_numbers(request, reading, situation)
        return reading

    def _search_for(self, request: Request) -> Search:
        """Return the search that a request is about: the present one, an older one or a new one."""
        domain = request.domain
        search = self.searches.get(domain) or Search(domain)
        if request.is_further and request.has(lexicon.SIGNALS["return"]):
            return search.way_back() or search
        is_booked = Booking.of(search) in self.ledger.standing
        is_extra = (
            request.is_firm
            and request.has("also|as well|too$")
            and not request.has("instead|change|actually")
        )
        if is_booked and (request.is_further or (is_extra and not request.of_kind("slot"))):
            same = {slot: search.wishes[slot] for slot in _AS_BEFORE if slot in search.wishes}
            return Search(domain, same if request.is_further else {}, replaces=False)
        named = self.ledger.search_singled_out(request)
        return named if named and named.receipt != search.receipt else search

    def serve(self, request: Request) -> Question | None:
        """Take a request in and answer it. Return what to ask next, if anything.

        :param request: The clauses about one thing.
        """
        reading, search = self.read(request), self._search_for(request)
        self.take_up(search)
        self._own_hotel = _own_hotel(request) or self._own_hotel
        if reading.signals & {"cancel", "drop"} and not self.ledger.is_exchange(reading):
            return self._cancel(request, reading)
        if reading.unknown_name:
            self.said.append(
                f"Sorry, I know no {search.domain} called {wording.title(reading.unknown_name)}."
            )
            search.focus = None
        search.refused |= reading.refused
        changed = search.update(reading.wishes, reading.bounds)
        self._note_intent(search, reading, changed)
        if reading.doubt is not None:
            other = "the number of nights" if search.domain == "hotel" else "the time"
            text = f"Is {reading.doubt} the number of people or {other}?"
            return Question("doubt", search.domain, text, number=reading.doubt)
        if reading.redo:
            search.forget(reading.redo)
            return wording.question(search.domain, list(dict.fromkeys(reading.redo)))

        self.heard += reading.acts
        booked = [booking.domain for booking in self.ledger.standing]
        chosen = self.seat.choose(reading.acts, search, belief_of(self.searches.values()), booked)
        self.said += self.ledger.answers(reading)
        offers = Offers(search, reading, chosen, self.said)
        if search.domain != "taxi" and (question := offers.make(changed)):
            return question
        return self._towards_booking(search, reading)

    def serve_aside(self, request: Request) -> None:
        """Answer a request's questions, and stay with the present topic.

        :param request: Clauses that only ask about a domain that was talked about before.
        """
        topics = list(self.searches)
        self.serve(request)
        self.searches = {topic: self.searches[topic] for topic in topics}

    def take_up(self, search: Search) -> None:
        """Make a search the topic.

        :param search: The state of a domain.
        """
        self.searches.pop(search.domain, None)
        self.searches[search.domain] = search

    def abandon(self, domain: str) -> None:
        """Break off a booking, and go back to the one that stands in its domain, if one does.

        :param domain: A domain that was talked about.
        """
        unwanted = replace(self.searches[domain], wants_booking=False)
        self.searches[domain] = self.ledger.search_of(domain) or unwanted

    def _note_intent(self, search: Search, reading: Reading, changed: bool) -> None:
        signals, is_booked = reading.signals, bool(self.ledger.latest(search.domain))
        has_details = not set(search.booking_slots).isdisjoint([*reading.wishes, *reading.redo])
        amends = is_booked and bool(signals & {"change", "cancel"}) and not reading.only_asks
        orders_taxi = search.domain == "taxi" and not (is_booked and reading.only_asks)
        if "decline" in signals:
            if search.wants_booking:
                self.said.append(self.ledger.left_as_it_was(search.domain))
            search.wants_booking = False
        elif "book" in signals or has_details or amends or orders_taxi:
            search.wants_booking = True
        elif changed and search.wants_booking is False:
            search.wants_booking = None
        if "keep" in signals and not (amends or reading.wishes):
            search.replaces = False
        elif amends and (search.replaces is None or not reading.wishes):
            search.replaces = True

    def _towards_booking(self, search: Search, reading: Reading) -> Question | None:
        domain, booking = search.domain, Booking.of(search)
        if domain not in (*_OFFERS, "taxi"):
            self.said += ["I can't book that for you."] * ("book" in reading.signals)
            return None
        if booking in self.ledger.standing:
            search.wants_booking = search.replaces = None
            if "amend" in reading.signals and not (reading.questions or reading.wishes):
                return wording.what_to_change(domain)
            self.said += [] if self.said else [self.ledger.summary(domain)]
            return None
        if not search.wants_booking:
            is_open = search.wants_booking is None and domain in _OFFERS
            return Question("offer", domain, _OFFERS[domain]) if is_open else None
        if booking:
            return Question("book", domain, self.ledger.read_back(search), ("change",), (booking,))
        essentials = search.unknown_essentials
        details = [
            slot
            for slot in wording.DETAILS
            if slot in search.booking_slots and not search.value(slot)
        ]
        return wording.question(
            domain, [end for end in essentials if end in ENDS] or essentials or details
        )

    def _cancel(self, request: Request, reading: Reading) -> Question | None:
        """Ask whether to cancel a booking, unless only an unfinished one is being called off."""
        domain, bookings = request.domain, self.ledger.meant(reading, request)
        is_finished = Booking.of(self.searches[domain]) in self.ledger.standing
        is_open = self.asked and self.asked.domain == domain and not is_finished
        is_specific = request.has(_A_STANDING_BOOKING) or request.of_kind(
            "domain", "place", "ref", "day"
        )
        if bookings and (is_specific or ("cancel" in reading.signals and not is_open)):
            what = wording.joined(wording.yours(str(booking)) for booking in bookings)
            return Question("cancel", domain, f"Shall I cancel {what}?", bookings=tuple(bookings))
        is_idle = "cancel" in reading.signals and not (bookings or is_open)
        self.said.append(
            "I have no such booking from this chat."
            if is_idle
            else self.ledger.left_as_it_was(domain)
        )
        self.abandon(domain)
        return None


def _own_hotel(request: Request) -> Entity | None:
    """Return the hotel of "I am staying at the Gonville"."""
    for spot in request.of_kind("place"):
        if spot.follows("staying (?:at|in)(?: the)?") and (name := dict(spot.value).get("hotel")):
            return query("hotel", {"name": name})[0]
    return None
