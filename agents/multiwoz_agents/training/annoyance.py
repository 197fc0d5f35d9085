"""An estimate of how much each turn annoys v1's user, from the observations alone.

The user shows its annoyance only by leaving, often many turns later, which is too faint a signal
to learn from quickly. The estimate misses what the system can't know, such as a misheard booking.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym import World
from multiwoz_gym.domain.user_model import Costs

_TELLING = "inform", "recommend", "offerbook"
_COSTS = Costs()


class AnnoyanceEstimate:
    """Follows a batch of dialogues. Its arrays have a column for each slot or each domain."""

    def __init__(self, world: World, size: int) -> None:
        domains = list(world.domains.values())
        slots = [(domain, slot) for domain in domains for slot in domain.slots]
        of_slots, of_domains = [(d.name, s.name) for d, s in slots], [(d.name,) for d in domains]

        def reader(keys: list[Any], section: str, *intents: str) -> NDArray[np.float32]:
            """The matrix that counts an observation's entries of one kind, for each key."""
            matrix = np.zeros((len(world.features), len(keys)), np.float32)
            for row, bit in zip(matrix, world.features, strict=True):
                key = (bit.domain, bit.slot)[: len(keys[0])]
                if (
                    bit.section == section
                    and bit.intent in (intents or [bit.intent])
                    and key in keys
                ):
                    row[keys.index(key)] = 1
            return matrix

        self._before = (
            *(reader(of_slots, "user", intent) for intent in ("inform", "request")),
            *(reader(of_slots, "filled"), reader(of_domains, "user")),
        )
        self._after = (
            *(
                reader(of_slots, "system", *_TELLING),
                reader(of_slots, "system", "request", "select"),
            ),
            *(reader(of_domains, "system", "nooffer", "nobook"), reader(of_domains, "system")),
        )
        self._system = world.section("system")
        self._is_nooffer = np.array([act.intent == "nooffer" for act in world.system_acts])
        self._members = np.array([[own is d for d in domains] for own, _ in slots], np.float32)
        self._is_name = np.array([s.role == "name" or s.key == d.also_named_by for d, s in slots])
        self._is_detail = np.array([s.role == "detail" and not d.ride for d, s in slots])
        self._is_wish = np.array([s.role not in ("booking", "name") for _, s in slots])
        self._topics = np.zeros((size, len(domains)), np.bool_)
        self._was_told = np.zeros((size, len(slots)), np.bool_)

    def restart(self, dialogues: Any) -> None:
        """Forget what was said in some of the dialogues."""
        self._topics[dialogues] = self._was_told[dialogues] = False

    def of_turn(
        self, before: NDArray[Any], actions: NDArray[Any], after: NDArray[Any]
    ) -> NDArray[Any]:
        """Return the cost of each dialogue's turn, given the observations around it."""
        # The observation shows a failed booking, but not every kind of `nooffer`.
        said = np.maximum(after[:, self._system], actions * self._is_nooffer)
        given, wanted, filled, raised = (before @ matrix > 0 for matrix in self._before)
        tellings, questions, failures, acts = (said @ own[self._system] for own in self._after)
        told, asked, failed, spoke = tellings > 0, questions > 0, failures > 0, acts > 0
        self._topics = np.where(raised.any(axis=1, keepdims=True), raised, self._topics)
        # A new wish may bring another entity, whose details are news.
        self._was_told &= self._any(given & self._is_wish) @ self._members.T == 0
        repeats = self._any(told & self._was_told & self._is_detail & ~wanted)
        self._was_told |= told
        unanswered = self._any(wanted & ~told) & ~self._any(asked) & ~failed
        ignores = unanswered.any(axis=1) | raised.any(axis=1) & ~(raised & spoke).any(axis=1)
        unasked = (tellings + questions - (told & (wanted | self._is_name))).sum(axis=1)
        return np.asarray(
            _COSTS.ignored * ignores
            + _COSTS.unasked_detail * np.maximum(unasked - _COSTS.free_details, 0)
            + _COSTS.asked_again * (self._any(asked & filled) & ~failed).sum(axis=1)
            + _COSTS.stale_topic * (spoke & ~self._topics).sum(axis=1)
            + _COSTS.repeated_detail * repeats.sum(axis=1)
        )

    def _any(self, slots: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return slots.astype(np.float32) @ self._members > 0
