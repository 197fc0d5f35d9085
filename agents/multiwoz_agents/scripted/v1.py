"""Scripts that were written for `MultiWOZ-v1` and for its noise."""

import numpy as np

from multiwoz_agents.scripted.base import DomainView, Rows, ScriptedAgent, ScriptTurn, any_of

Slots = tuple[str, ...]

_MOST_QUESTIONS = 3  # More in one turn annoy the user.
# What Cambridge's users ask for most often. Telling it unasked can save a turn.
_LIKELY_QUESTIONS = {
    "attraction": ("phone", "postcode", "entrance fee", "address"),
    "hospital": ("postcode", "address", "phone"),
    "hotel": ("postcode", "address", "phone"),
    "police": ("phone", "postcode", "address"),
    "restaurant": ("phone", "address", "postcode"),
    "train": ("duration", "price", "arrive by"),
}
# Until a search has narrowed, these spare the user the constraints that the offer already meets.
_TRAITS = {
    "attraction": ("area", "type"),
    "hotel": ("price range", "stars", "parking"),
    "restaurant": ("area", "price range", "food"),
}


class ServingAgent(ScriptedAgent):
    """Offers an entity by name at once, with the details that users most often ask for."""

    def script(self, turn: ScriptTurn) -> None:
        """Build up the reply."""
        for view in turn.views:
            domain = view.name
            # When nothing was heard, the user presumably keeps to the same domain.
            raised = turn.user_said(domain) | turn.user_is_silent() & turn.system_said(domain)
            if view.is_ride:
                self._send_ride(turn, view, raised)
                continue
            found = raised & ~turn.nothing_matches(domain)
            if view.names:
                self._report_no_match(turn, view, raised & ~found)
            if view.required:
                found &= ~self._complete_search(turn, view, found)
            self._offer(turn, view, found)
            if view.booking:
                self._book(turn, view, found)

    def _report_no_match(self, turn: ScriptTurn, view: DomainView, stuck: Rows) -> None:
        turn.say(stuck, view.name, "nooffer", view.no_slot)

    def _ask_for_missing(self, turn: ScriptTurn, domain: str, slots: Slots, where: Rows) -> Rows:
        """Ask for the first few slots that are empty, and return where there are any."""
        asked = np.zeros(len(where), int)
        for slot in slots:
            asks = where & ~turn.filled(domain, slot) & (asked < _MOST_QUESTIONS)
            turn.say(asks, domain, "request", slot)
            asked += asks
        return asked > 0

    def _complete_search(self, turn: ScriptTurn, view: DomainView, raised: Rows) -> Rows:
        """Ask for what is missing, and return where there is nothing to offer yet."""
        domain = view.name
        is_open = self._ask_for_missing(turn, domain, view.required, raised)
        if view.times and not view.given_name:  # One who can't name a journey has a time.
            turn.say(no_time := raised & turn.lacks_time(view), domain, "request", *view.times)
            is_open |= no_time
        is_urged = turn.user_said(domain, "request")
        says_nothing = turn.user_said(domain, "inform", view.no_slot)
        return is_open & ~is_urged & ~(turn.system_said(domain, "request") & says_nothing)

    def _offer(self, turn: ScriptTurn, view: DomainView, found: Rows) -> None:
        domain = view.name
        if view.names:
            turn.say(found, domain, "inform", *view.names)
        for slot in view.columns:
            turn.say(found & turn.user_said(domain, "request", slot), domain, "inform", slot)
        # A place that the user mentions beside another domain needs no details.
        is_aside = any_of(turn.user_said(other.name) for other in turn.views if other != view)
        slots = view.search if view.names else (view.no_slot, *view.search)
        self._add_details(turn, view, found, turn.user_said(domain, "inform", *slots) & ~is_aside)

    def _add_details(
        self, turn: ScriptTurn, view: DomainView, found: Rows, describes: Rows
    ) -> None:
        if not self.world.is_cambridge:
            return
        domain, likely = view.name, _LIKELY_QUESTIONS[view.name]
        # To be told a detail twice annoys, and the entity may still be the same.
        is_due = ~turn.system_said(domain, "inform", *likely)
        if view.given_name and view.booking:
            known = np.sum([turn.filled(domain, slot) for slot in view.search], axis=0)
            is_due &= (known >= 2) | turn.filled(domain, view.given_name)
        turn.say(found & describes & is_due, domain, "inform", *likely)
        for slot in _TRAITS.get(domain, ()):
            is_open = ~turn.filled(domain, slot) & ~turn.filled(domain, view.names[0])
            turn.say(found & describes & ~is_due & is_open, domain, "inform", slot)

    def _book(self, turn: ScriptTurn, view: DomainView, found: Rows) -> None:
        domain = view.name
        wants = turn.user_said(domain, "inform", *view.booking)
        wants = found & (wants | turn.user_said(domain, "request", view.reference))
        turn.say(wants & ~self._ask_for_missing(turn, domain, view.booking, wants), domain, "book")

    def _send_ride(self, turn: ScriptTurn, view: DomainView, raised: Rows) -> None:
        turn.say(raised & turn.lacks_time(view), view.name, "request", *view.times)
        car = (slot for slot in view.columns if slot not in view.search)
        turn.say(raised & ~turn.lacks_time(view), view.name, "inform", *car)


class ThresholdAgent(ServingAgent):
    """`serving` for a noisy channel: it checks the values whose confidence is below a threshold.

    The defaults had the most users served on the `dev` suite, over error rates of 15% and 30%.

    :param threshold: A value below this confidence is read back with each offer.
    :param booking_threshold: A booking detail below this is read back before the booking.
    :param empty_confidence: The confidence of an empty slot, whose value may have been dropped.
    :param details: The most values that it reads back in a turn, the least sure first.
    """

    def __init__(
        self,
        threshold: float = 0.98,
        booking_threshold: float = 0.7,
        empty_confidence: float = 0.88,
        details: int = 2,
    ) -> None:
        self.threshold, self.booking_threshold = threshold, booking_threshold
        self.empty_confidence, self.details = empty_confidence, details

    def _doubts(self, turn: ScriptTurn, domain: str, slots: list[str], empty: float) -> list[Rows]:
        """For each slot, where it is among the least sure that were not just checked."""
        sureness = np.array([turn.confidence(domain, slot) for slot in slots])
        sureness[sureness == 0] = empty
        for row, slot in zip(sureness, slots, strict=True):
            is_new = turn.user_said(domain, "inform", slot)
            row[turn.system_said(domain, None, slot) & ~is_new] += 0.15
        ranks = sureness.argsort(axis=0, kind="stable").argsort(axis=0)
        return list((sureness < self.threshold) & (ranks < self.details))

    def _report_no_match(self, turn: ScriptTurn, view: DomainView, stuck: Rows) -> None:
        """After `nooffer`, the user doesn't mind being asked again."""
        super()._report_no_match(turn, view, stuck)
        filled = {slot: turn.filled(view.name, slot) for slot in view.search}
        doubtful = {
            slot: where & (turn.confidence(view.name, slot) < self.threshold)
            for slot, where in filled.items()
        }
        # If no value is doubtful, or asking for those didn't help, it asks for all.
        asks_all = ~any_of(doubtful.values()) | turn.system_said(view.name, "request")
        for slot, where in filled.items():
            turn.say(stuck & (doubtful[slot] | where & asks_all), view.name, "request", slot)

    def _add_details(
        self, turn: ScriptTurn, view: DomainView, found: Rows, describes: Rows
    ) -> None:
        slots = [slot for slot in view.search if slot != view.given_name]
        if not slots:
            return super()._add_details(turn, view, found, describes)
        # A name alone settles the other slots, and a traveller has only one of the two times.
        is_open = any_of(turn.filled(view.name, slot) for slot in slots)
        if view.given_name:
            is_open |= ~turn.filled(view.name, view.given_name)
        empty = np.inf if view.times and not view.given_name else self.empty_confidence
        for slot, where in zip(slots, self._doubts(turn, view.name, slots, empty), strict=True):
            turn.say(found & is_open & where, view.name, "inform", slot)

    def _book(self, turn: ScriptTurn, view: DomainView, found: Rows) -> None:
        unsure = {
            slot: turn.user_said(view.name, "inform", slot)
            & (turn.confidence(view.name, slot) < self.booking_threshold)
            for slot in view.booking
        }
        for slot, where in unsure.items():
            turn.say(found & where, view.name, "inform", slot)
        super()._book(turn, view, found & ~any_of(unsure.values()))

    def _send_ride(self, turn: ScriptTurn, view: DomainView, raised: Rows) -> None:
        super()._send_ride(turn, view, raised)
        slots = list(view.search)
        for slot, where in zip(slots, self._doubts(turn, view.name, slots, np.inf), strict=True):
            turn.say(raised & where, view.name, "inform", slot)
