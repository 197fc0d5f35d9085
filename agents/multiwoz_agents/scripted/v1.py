"""Scripts that were written for `MultiWOZ-v1` and for its noise."""

import numpy as np

from multiwoz_agents.scripted.base import (
    BOOKED_DOMAINS,
    BOOKING_SLOTS,
    DETAILS,
    SEARCH_SLOTS,
    SEARCHED_DOMAINS,
    Rows,
    ScriptedAgent,
    ScriptTurn,
    any_of,
)
from multiwoz_gym import DOMAINS

_ROUTE = ("departure", "destination", "day")
_TIMES = ("leave at", "arrive by")
# What users ask for most often. Telling it unasked can save a turn.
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
        for domain in DOMAINS:
            # When nothing was heard, the user presumably keeps to the same domain.
            raised = turn.user_said(domain) | turn.user_is_silent() & turn.system_said(domain)
            if domain == "taxi":
                self._send_taxi(turn, raised)
                continue
            found = raised & ~turn.nothing_matches(domain)
            if domain in SEARCHED_DOMAINS:
                self._report_no_match(turn, domain, raised & ~found)
            if domain == "train":
                found &= ~self._ask_for_journey(turn, found)
            self._offer(turn, domain, found)
            if domain in BOOKED_DOMAINS:
                self._book(turn, domain, found)

    def _report_no_match(self, turn: ScriptTurn, domain: str, stuck: Rows) -> None:
        turn.say(stuck, domain, "nooffer", "none")

    def _ask_for_journey(self, turn: ScriptTurn, raised: Rows) -> Rows:
        """Ask for what is missing, and return where there is nothing to offer yet."""
        no_time = raised & ~any_of(turn.filled("train", slot) for slot in _TIMES)
        turn.say(no_time, "train", "request", *_TIMES)
        missing = {slot: raised & ~turn.filled("train", slot) for slot in _ROUTE}
        for slot, where in missing.items():
            turn.say(where, "train", "request", slot)
        is_urged = turn.user_said("train", "request")
        was_asked = turn.system_said("train", "request") & turn.user_said("train", "inform", "none")
        return any_of([no_time, *missing.values()]) & ~is_urged & ~was_asked

    def _offer(self, turn: ScriptTurn, domain: str, found: Rows) -> None:
        if domain in SEARCHED_DOMAINS:
            names = ("train id", "leave at") if domain == "train" else ("name",)
            turn.say(found, domain, "inform", *names)
        for slot in DETAILS[domain]:
            turn.say(found & turn.user_said(domain, "request", slot), domain, "inform", slot)
        # A place that the user mentions beside another domain needs no details.
        is_aside = any_of(turn.user_said(other) for other in DOMAINS if other != domain)
        slots = ("none",) if domain in ("hospital", "police") else ()
        describes = turn.user_said(domain, "inform", *slots, *SEARCH_SLOTS[domain]) & ~is_aside
        self._add_details(turn, domain, found, describes)

    def _add_details(self, turn: ScriptTurn, domain: str, found: Rows, describes: Rows) -> None:
        likely = _LIKELY_QUESTIONS[domain]
        # To be told a detail twice annoys, and the entity may still be the same.
        is_due = ~turn.system_said(domain, "inform", *likely)
        if domain in ("hotel", "restaurant"):
            known = np.sum([turn.filled(domain, slot) for slot in SEARCH_SLOTS[domain]], axis=0)
            is_due &= (known >= 2) | turn.filled(domain, "name")
        turn.say(found & describes & is_due, domain, "inform", *likely)
        for slot in _TRAITS.get(domain, ()):
            is_open = ~turn.filled(domain, slot) & ~turn.filled(domain, "name")
            turn.say(found & describes & ~is_due & is_open, domain, "inform", slot)

    def _book(self, turn: ScriptTurn, domain: str, found: Rows) -> None:
        slots = BOOKING_SLOTS[domain]
        wants = turn.user_said(domain, "inform", *slots) | turn.user_said(domain, "request", "ref")
        missing = {slot: found & wants & ~turn.filled(domain, slot) for slot in slots}
        for slot, where in missing.items():
            turn.say(where, domain, "request", slot)
        turn.say(found & wants & ~any_of(missing.values()), domain, "book")

    def _send_taxi(self, turn: ScriptTurn, raised: Rows) -> None:
        has_time = any_of(turn.filled("taxi", slot) for slot in _TIMES)
        turn.say(raised & ~has_time, "taxi", "request", *_TIMES)
        turn.say(raised & has_time, "taxi", "inform", "type", "phone")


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

    def _report_no_match(self, turn: ScriptTurn, domain: str, stuck: Rows) -> None:
        """After `nooffer`, the user doesn't mind being asked again."""
        super()._report_no_match(turn, domain, stuck)
        filled = {slot: turn.filled(domain, slot) for slot in SEARCH_SLOTS[domain]}
        doubtful = {
            slot: where & (turn.confidence(domain, slot) < self.threshold)
            for slot, where in filled.items()
        }
        # If no value is doubtful, or asking for those didn't help, it asks for all.
        asks_all = ~any_of(doubtful.values()) | turn.system_said(domain, "request")
        for slot, where in filled.items():
            turn.say(stuck & (doubtful[slot] | where & asks_all), domain, "request", slot)

    def _add_details(self, turn: ScriptTurn, domain: str, found: Rows, describes: Rows) -> None:
        slots = [slot for slot in SEARCH_SLOTS[domain] if slot != "name"]
        if not slots:
            return super()._add_details(turn, domain, found, describes)
        # A name alone settles the other slots, and a traveller has only one of the two times.
        is_open = any_of(turn.filled(domain, slot) for slot in slots)
        if "name" in SEARCH_SLOTS[domain]:
            is_open |= ~turn.filled(domain, "name")
        empty = np.inf if domain == "train" else self.empty_confidence
        for slot, where in zip(slots, self._doubts(turn, domain, slots, empty), strict=True):
            turn.say(found & is_open & where, domain, "inform", slot)

    def _book(self, turn: ScriptTurn, domain: str, found: Rows) -> None:
        unsure = {
            slot: turn.user_said(domain, "inform", slot)
            & (turn.confidence(domain, slot) < self.booking_threshold)
            for slot in BOOKING_SLOTS[domain]
        }
        for slot, where in unsure.items():
            turn.say(found & where, domain, "inform", slot)
        super()._book(turn, domain, found & ~any_of(unsure.values()))

    def _send_taxi(self, turn: ScriptTurn, raised: Rows) -> None:
        super()._send_taxi(turn, raised)
        slots = list(SEARCH_SLOTS["taxi"])
        for slot, where in zip(slots, self._doubts(turn, "taxi", slots, np.inf), strict=True):
            turn.say(raised & where, "taxi", "inform", slot)
