"""The best script under noise, which was written from the failures of `threshold`."""

import numpy as np

from multiwoz_agents.scripted.base import DomainView, Rows, ScriptTurn, any_of
from multiwoz_agents.scripted.v1 import ThresholdAgent

# A wish that the user has just said again is likelier to be its own than a misheard one is.
_JUST_HEARD = 0.2


class CarefulAgent(ThresholdAgent):
    """`threshold`, but it always reads back, asks again for little, and waits when unsure.

    Its rules and numbers were chosen on the `dev` suite, at an error rate of 30%.

    :param details: The most values that it reads back in a turn, the least sure first.
    """

    def __init__(self, details: int = 2) -> None:
        super().__init__(1.01, booking_threshold=0.8, empty_confidence=0.9, details=details)

    def script(self, turn: ScriptTurn) -> None:
        """Build up the reply."""
        super().script(turn)
        turn.hush(turn.user_is_silent())  # The user may have gone on to another domain.

    def _report_no_match(self, turn: ScriptTurn, view: DomainView, stuck: Rows) -> None:
        domain = view.name
        turn.say(stuck, domain, "nooffer", view.no_slot)
        sureness = np.array([turn.confidence(domain, slot) for slot in view.search])
        sureness[sureness == 0] = np.inf
        sureness += [_JUST_HEARD * turn.user_said(domain, "inform", s) for s in view.search]
        ranks = sureness.argsort(axis=0, kind="stable").argsort(axis=0)
        is_asked = (ranks < (3 if view.required else 2)) & (sureness < np.inf)
        for slot, where in zip(view.search, is_asked, strict=True):
            turn.say(stuck & where, domain, "request", slot)

    def _complete_search(self, turn: ScriptTurn, view: DomainView, raised: Rows) -> Rows:
        return self._ask_for_missing(turn, view.name, view.required, raised)

    def _add_details(
        self, turn: ScriptTurn, view: DomainView, found: Rows, describes: Rows
    ) -> None:
        is_aside = any_of(turn.user_said(other.name) for other in turn.views if other != view)
        found = found & (~is_aside | turn.user_said(view.name, "inform", *view.search))
        if view.given_name or not view.times:
            return super()._add_details(turn, view, found, describes)
        # Both times of a journey are told, since the user's own may have been lost.
        turn.say(found, view.name, "inform", *view.times)
        slots = [slot for slot in view.search if slot not in view.times]
        for slot, where in zip(slots, self._doubts(turn, view.name, slots, np.inf), strict=True):
            turn.say(found & where, view.name, "inform", slot)
