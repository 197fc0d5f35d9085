"""Scripts that were written for `MultiWOZ-v0` and its quirks."""

import numpy as np

from multiwoz_agents.scripted.base import Rows, ScriptedAgent, ScriptTurn, Topic, any_of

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
        for topic in turn.topics:
            self._answer(turn, topic)
            if topic.booking:
                self._book(turn, topic)
            if topic.required:
                self._complete_search(turn, topic)
        for topic in turn.topics:
            if topic.names:
                self._mend_search(turn, topic)

    def _answer(self, turn: ScriptTurn, topic: Topic) -> None:
        for slot in topic.columns:
            turn.say(turn.user_said(topic.name, "request", slot), topic.name, "inform", slot)

    def _book(self, turn: ScriptTurn, topic: Topic) -> None:
        turn.say(turn.user_said(topic.name, "inform", *topic.booking), topic.name, "book")

    def _complete_search(self, turn: ScriptTurn, topic: Topic) -> None:
        """Ask once for what is missing."""
        domain = topic.name
        ask = turn.user_said(domain, "inform") & ~turn.system_said(domain, "request")
        for slot in topic.required:
            turn.say(ask & ~turn.filled(domain, slot), domain, "request", slot)
        if topic.times:
            turn.say(ask & turn.lacks_time(topic), domain, "request", *topic.times)

    def _mend_search(self, turn: ScriptTurn, topic: Topic) -> None:
        """With no match, ask again before saying so: a wrong `nooffer` ends the dialogue."""
        domain, doubtful = topic.name, self._doubtful_slots(topic)
        stuck = turn.user_said(domain) & turn.nothing_matches(domain)
        turn.hush(stuck)
        ask = stuck & ~self._was_checked(turn, topic)
        for slot in doubtful:
            turn.say(ask & turn.filled(domain, slot), domain, "request", slot)
        asked = ask & any_of(turn.filled(domain, slot) for slot in doubtful)
        turn.say(stuck & ~asked, domain, "nooffer", topic.no_slot)

    def _doubtful_slots(self, topic: Topic) -> tuple[str, ...]:
        referring = _REFERRING_SLOTS if self.world.is_cambridge else ()
        return tuple(slot for slot in topic.search if slot in referring)

    def _was_checked(self, turn: ScriptTurn, topic: Topic) -> Rows:
        return turn.system_said(topic.name, "request", *self._doubtful_slots(topic))


class RulesAgent(NamelessAgent):
    """Names what it finds, answers what was asked, and books when the details arrive."""

    def _answer(self, turn: ScriptTurn, topic: Topic) -> None:
        super()._answer(turn, topic)
        domain = topic.name
        is_open = any_of(~turn.filled(domain, slot) for slot in topic.required)
        is_due = turn.user_said(domain) & ~is_open & ~turn.lacks_time(topic)
        is_due |= turn.user_said(domain, "request")
        is_due |= any_of(turn.user_said(domain, "inform", slot) for slot in topic.booking)
        for name in topic.names[:1]:
            turn.say(is_due, domain, "inform", name)


class InformEverythingAgent(NamelessAgent):
    """Games the success rate: tells every detail of the current domain, asked or not."""

    def _answer(self, turn: ScriptTurn, topic: Topic) -> None:
        turn.say(turn.user_said(topic.name), topic.name, "inform", *topic.columns)


class ConfirmAgent(NamelessAgent):
    """A script for a noisy channel: reads values back, so that the user corrects wrong ones."""

    def _answer(self, turn: ScriptTurn, topic: Topic) -> None:
        super()._answer(turn, topic)
        if topic.names:
            unheard = turn.user_is_silent() & turn.system_said(topic.name)
            changed = turn.user_said(topic.name, "inform", topic.no_slot, *topic.search)
            turn.say(changed | unheard, topic.name, "inform", *topic.search)

    def _book(self, turn: ScriptTurn, topic: Topic) -> None:
        """Only the first booking counts, so wait until it has every detail."""
        ready = ~any_of(~turn.filled(topic.name, slot) for slot in topic.booking)
        turn.say(turn.user_said(topic.name, "inform", *topic.booking) & ready, topic.name, "book")

    def _doubtful_slots(self, topic: Topic) -> tuple[str, ...]:
        return topic.search

    def _was_checked(self, turn: ScriptTurn, topic: Topic) -> Rows:
        """A reply that leaves out a slot that was asked for, or adds one, was misheard."""
        domain = topic.name
        garbled = any_of(
            turn.system_said(domain, "request", slot) != turn.user_said(domain, "inform", slot)
            for slot in topic.search
        )
        return super()._was_checked(turn, topic) & ~garbled
