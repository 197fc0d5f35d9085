"""Scripts that were written for `MultiWOZ-v0` and its quirks."""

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

_ROUTE = ("day", "departure", "destination")
# The user may give these as "the same day" or the like, which matches nothing until asked again.
_REFERRING_SLOTS = ("area", "price range", "day")


class RandomAgent(ScriptedAgent):
    """Flips a coin for each allowed act, whatever `deterministic` says.

    :param seed: Fixes the flips.
    """

    def __init__(self, seed: int = 0) -> None:
        self._rng = np.random.default_rng(seed)

    def script(self, turn: ScriptTurn) -> None:
        """Build up the reply.

        :param turn: The observations, and the reply so far.
        """
        turn.reply = self._rng.integers(2, size=turn.reply.shape, dtype=np.bool_)


class NamelessAgent(ScriptedAgent):
    """Wins ConvLab's benchmark without ever saying which place or train it speaks of.

    It answers what was asked, books when the details arrive, and asks for little.
    """

    def script(self, turn: ScriptTurn) -> None:
        """Build up the reply."""
        self._answer(turn)
        self._book(turn)
        self._complete_train_search(turn)
        for domain in SEARCHED_DOMAINS:
            self._mend_search(turn, domain)

    def _answer(self, turn: ScriptTurn) -> None:
        for domain in DOMAINS:
            for slot in DETAILS[domain]:
                turn.say(turn.user_said(domain, "request", slot), domain, "inform", slot)

    def _book(self, turn: ScriptTurn) -> None:
        for domain in BOOKED_DOMAINS:
            turn.say(turn.user_said(domain, "inform", *BOOKING_SLOTS[domain]), domain, "book")

    def _complete_train_search(self, turn: ScriptTurn) -> None:
        """Ask once for the missing details. A traveller has only one of the two times."""
        ask = turn.user_said("train", "inform") & ~turn.system_said("train", "request")
        for slot in _ROUTE:
            turn.say(ask & ~turn.filled("train", slot), "train", "request", slot)
        no_time = ~turn.filled("train", "leave at") & ~turn.filled("train", "arrive by")
        turn.say(ask & no_time, "train", "request", "leave at", "arrive by")

    def _mend_search(self, turn: ScriptTurn, domain: str) -> None:
        """With no match, ask again before saying so: a wrong `nooffer` ends the dialogue."""
        stuck = turn.user_said(domain) & turn.nothing_matches(domain)
        turn.hush(stuck)
        doubtful = self._doubtful_slots(domain)
        ask = stuck & ~self._was_checked(turn, domain)
        for slot in doubtful:
            turn.say(ask & turn.filled(domain, slot), domain, "request", slot)
        asked = ask & any_of(turn.filled(domain, slot) for slot in doubtful)
        turn.say(stuck & ~asked, domain, "nooffer", "none")

    def _doubtful_slots(self, domain: str) -> tuple[str, ...]:
        return tuple(slot for slot in SEARCH_SLOTS[domain] if slot in _REFERRING_SLOTS)

    def _was_checked(self, turn: ScriptTurn, domain: str) -> Rows:
        return turn.system_said(domain, "request", *self._doubtful_slots(domain))


class RulesAgent(NamelessAgent):
    """Names what it finds, answers what was asked, and books when the details arrive."""

    def _answer(self, turn: ScriptTurn) -> None:
        super()._answer(turn)
        for domain in ("attraction", "hotel", "restaurant"):
            turn.say(turn.user_said(domain), domain, "inform", "name")
        has_route = ~any_of(~turn.filled("train", slot) for slot in _ROUTE)
        has_time = turn.filled("train", "leave at") | turn.filled("train", "arrive by")
        is_due = turn.user_said("train", "request") | turn.user_said(
            "train", "inform", "book people"
        )
        is_found = turn.user_said("train") & has_route & has_time
        turn.say(is_found | is_due, "train", "inform", "train id")


class InformEverythingAgent(NamelessAgent):
    """Games the success rate: tells every detail of the current domain, asked or not."""

    def _answer(self, turn: ScriptTurn) -> None:
        for domain in DOMAINS:
            turn.say(turn.user_said(domain), domain, "inform", *DETAILS[domain])


class ConfirmAgent(NamelessAgent):
    """A script for a noisy channel: reads values back, so that the user corrects wrong ones."""

    def _answer(self, turn: ScriptTurn) -> None:
        super()._answer(turn)
        for domain in SEARCHED_DOMAINS:
            slots = SEARCH_SLOTS[domain]
            unheard = turn.user_is_silent() & turn.system_said(domain)
            changed = turn.user_said(domain, "inform", "none", *slots)
            turn.say(changed | unheard, domain, "inform", *slots)

    def _book(self, turn: ScriptTurn) -> None:
        """Only the first booking counts, so wait until it has every detail."""
        for domain in BOOKED_DOMAINS:
            slots = BOOKING_SLOTS[domain]
            ready = ~any_of(~turn.filled(domain, slot) for slot in slots)
            turn.say(turn.user_said(domain, "inform", *slots) & ready, domain, "book")

    def _doubtful_slots(self, domain: str) -> tuple[str, ...]:
        return SEARCH_SLOTS[domain]

    def _was_checked(self, turn: ScriptTurn, domain: str) -> Rows:
        """A reply that leaves out a slot that was asked for, or adds one, was misheard."""
        garbled = any_of(
            turn.system_said(domain, "request", slot) != turn.user_said(domain, "inform", slot)
            for slot in SEARCH_SLOTS[domain]
        )
        return super()._was_checked(turn, domain) & ~garbled
