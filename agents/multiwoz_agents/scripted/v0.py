"""Scripts that were written for `MultiWOZ-v0` and its quirks."""

import numpy as np

from multiwoz_agents.scripted.base import DomainView, Rows, ScriptedAgent, ScriptTurn, any_of

# The user may give these as "the same day" or the like, which matches nothing until asked again.
_REFERRING_SLOTS = ("area", "price range", "day")


class RandomAgent(ScriptedAgent):
    """Flips a coin for each allowed act, whatever `deterministic` says.

    :param seed: Fixes the flips.
    """

    def __init__(self, seed: int = 0) -> None:
        self._rng = np.random.default_rng(seed)

    def script(self, turn: ScriptTurn) -> None:
        """Build up the reply."""
        turn.reply = self._rng.integers(2, size=turn.reply.shape, dtype=np.bool_)


class NamelessAgent(ScriptedAgent):
    """Wins ConvLab's benchmark without ever saying which place or train it speaks of.

    It answers what was asked, books when the details arrive, and asks for little.
    """

    def script(self, turn: ScriptTurn) -> None:
        """Build up the reply."""
        for view in turn.views:
            self._answer(turn, view)
            if view.booking:
                self._book(turn, view)
            if view.required:
                self._complete_search(turn, view)
        for view in turn.views:
            if view.names:
                self._mend_search(turn, view)

    def _answer(self, turn: ScriptTurn, view: DomainView) -> None:
        for slot in view.columns:
            turn.say(turn.user_said(view.name, "request", slot), view.name, "inform", slot)

    def _book(self, turn: ScriptTurn, view: DomainView) -> None:
        turn.say(turn.user_said(view.name, "inform", *view.booking), view.name, "book")

    def _complete_search(self, turn: ScriptTurn, view: DomainView) -> None:
        """Ask once for what is missing."""
        domain = view.name
        ask = turn.user_said(domain, "inform") & ~turn.system_said(domain, "request")
        for slot in view.required:
            turn.say(ask & ~turn.filled(domain, slot), domain, "request", slot)
        if view.times:
            turn.say(ask & turn.lacks_time(view), domain, "request", *view.times)

    def _mend_search(self, turn: ScriptTurn, view: DomainView) -> None:
        """With no match, ask again before saying so: a wrong `nooffer` ends the dialogue."""
        domain, doubtful = view.name, self._doubtful_slots(view)
        stuck = turn.user_said(domain) & turn.nothing_matches(domain)
        turn.hush(stuck)
        ask = stuck & ~self._was_checked(turn, view)
        for slot in doubtful:
            turn.say(ask & turn.filled(domain, slot), domain, "request", slot)
        asked = ask & any_of(turn.filled(domain, slot) for slot in doubtful)
        turn.say(stuck & ~asked, domain, "nooffer", view.no_slot)

    def _doubtful_slots(self, view: DomainView) -> tuple[str, ...]:
        referring = _REFERRING_SLOTS if self.world.is_cambridge else ()
        return tuple(slot for slot in view.search if slot in referring)

    def _was_checked(self, turn: ScriptTurn, view: DomainView) -> Rows:
        return turn.system_said(view.name, "request", *self._doubtful_slots(view))


class RulesAgent(NamelessAgent):
    """Names what it finds, answers what was asked, and books when the details arrive."""

    def _answer(self, turn: ScriptTurn, view: DomainView) -> None:
        super()._answer(turn, view)
        domain = view.name
        is_open = any_of(~turn.filled(domain, slot) for slot in view.required)
        is_due = turn.user_said(domain) & ~is_open & ~turn.lacks_time(view)
        is_due |= turn.user_said(domain, "request")
        is_due |= any_of(turn.user_said(domain, "inform", slot) for slot in view.booking)
        for name in view.names[:1]:
            turn.say(is_due, domain, "inform", name)


class InformEverythingAgent(NamelessAgent):
    """Games the success rate: tells every detail of the current domain, asked or not."""

    def _answer(self, turn: ScriptTurn, view: DomainView) -> None:
        turn.say(turn.user_said(view.name), view.name, "inform", *view.columns)


class ConfirmAgent(NamelessAgent):
    """A script for a noisy channel: reads values back, so that the user corrects wrong ones."""

    def _answer(self, turn: ScriptTurn, view: DomainView) -> None:
        super()._answer(turn, view)
        if view.names:
            unheard = turn.user_is_silent() & turn.system_said(view.name)
            changed = turn.user_said(view.name, "inform", view.no_slot, *view.search)
            turn.say(changed | unheard, view.name, "inform", *view.search)

    def _book(self, turn: ScriptTurn, view: DomainView) -> None:
        """Only the first booking counts, so wait until it has every detail."""
        ready = ~any_of(~turn.filled(view.name, slot) for slot in view.booking)
        turn.say(turn.user_said(view.name, "inform", *view.booking) & ready, view.name, "book")

    def _doubtful_slots(self, view: DomainView) -> tuple[str, ...]:
        return view.search

    def _was_checked(self, turn: ScriptTurn, view: DomainView) -> Rows:
        """A reply that leaves out a slot that was asked for, or adds one, was misheard."""
        domain = view.name
        garbled = any_of(
            turn.system_said(domain, "request", slot) != turn.user_said(domain, "inform", slot)
            for slot in view.search
        )
        return super()._was_checked(turn, view) & ~garbled
