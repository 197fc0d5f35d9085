"""ConvLab's binary vectoriser: from a dialogue's state to bits, and from bits to acts."""

import copy
from collections.abc import Iterable
from functools import cache
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from multiwoz_gym.cambridge.ontology import BELIEF_SLOTS
from multiwoz_gym.cambridge.spaces import ACTION_SIZE, SYSTEM_ACTS
from multiwoz_gym.domain.acts import Act, checked_action
from multiwoz_gym.domain.world import BeliefState
from multiwoz_gym.engines.convlab import classes
from multiwoz_gym.engines.convlab.loader import drawing_from
from multiwoz_gym.seeds import Stream

_HIGHEST_NUMBER = max(int(act.number) for act in SYSTEM_ACTS if act.number.isdigit())
_MASKING_SLOTS = [
    (domain, slot)
    for domain, slots in BELIEF_SLOTS.items()
    for slot in slots
    if domain == "taxi" or slot.startswith("book ")
]


class _CachingVectorBinary(classes.VectorBinary):
    """Remembers both masks and the match bits, by what each depends on: a few thousand entries."""

    _masks: ClassVar[dict[tuple[int, ...], NDArray[np.float64]]] = {}
    _pointers: ClassVar[dict[tuple[int, ...], Any]] = {}

    def pointer(self) -> Any:
        for domain in self.db_domains:
            # Most turns change one domain at most, so only that one is queried again.
            if (slots := self.state.get(domain, {})) != self.queried.get(domain):
                self.counts[domain] = len(self.dbquery_domain(domain))
                self.queried[domain] = dict(slots)
        key = tuple(self.counts.values())
        if key not in self._pointers:
            self._pointers[key] = super().pointer()
        _, self.match_counts = pointer = self._pointers[key]
        return pointer

    def compute_general_mask(self) -> NDArray[np.float64]:
        key = tuple([bool(self.state[domain].get(slot)) for domain, slot in _MASKING_SLOTS])
        if key not in self._masks:
            self._masks[key] = super().compute_general_mask()
        return self._masks[key]

    def compute_entity_mask(self, number_entities_dict: dict[str, int]) -> NDArray[np.float64]:
        key = tuple([min(count, _HIGHEST_NUMBER) for count in number_entities_dict.values()])
        if key not in self._masks:
            self._masks[key] = super().compute_entity_mask(number_entities_dict)
        return self._masks[key]


@cache
def _vectorizer() -> Any:
    # `use_masking` only calls `get_mask` and slowly scales its result, so `observe` calls that.
    vectorizer = _CachingVectorBinary(use_masking=False, manually_add_entity_names=False)
    # The constructor passes its seed for this argument, so seed 0 would switch it off.
    vectorizer.always_inform_booking_reference = True
    return vectorizer


class Vectorizer:
    """Translates between acts and bits outside an environment, as for a corpus or a chat."""

    def __init__(self) -> None:
        self._vectorizer = copy.copy(_vectorizer())
        self._vectorizer.db = copy.copy(self._vectorizer.db)
        self._vectorizer.queried, self._vectorizer.counts = {}, {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Vectorizer, ()

    def observe(
        self,
        belief_state: BeliefState,
        user_acts: list[Act],
        system_acts: list[Act],
        booked: Iterable[str] = (),
        final: bool = False,
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Return the observation, and whether each act is allowed.

        :param belief_state: The value of each slot of each domain.
        :param user_acts: The user's reply, as the system heard it.
        :param system_acts: What the system said last.
        :param booked: The domains that have been booked so far.
        :param final: Whether this is the last turn of a dialogue from a corpus.
        """
        observation, _ = self._vectorizer.state_vectorize(
            {
                "belief_state": belief_state,
                "user_action": user_acts,
                "system_action": system_acts,
                "booked": dict.fromkeys(booked, True),
                "terminated": final,
            }
        )
        forbidden = self._vectorizer.get_mask(None, self._vectorizer.match_counts)
        return observation.astype(np.float32), np.logical_not(forbidden)

    def say(
        self, action: ArrayLike, belief_state: BeliefState, seed: int = 0, rng: Stream | None = None
    ) -> list[Act]:
        """Return the acts that an allowed action says, with values from the database.

        :param action: A 0 or a 1 for each of `ACTION_NAMES`.
        :param belief_state: The value of each slot of each domain.
        :param seed: The seed that picks the taxi.
        :param rng: Breaks ties between the slots that `nooffer` could blame.
        """
        self._vectorizer.state = belief_state
        self._vectorizer.db.dialogue_seed = seed
        # ConvLab looks at each bit in turn, so the last zeros are cut off.
        bits = checked_action(action, (ACTION_SIZE,)).tobytes().rstrip(b"\0")
        with drawing_from(rng or Stream(seed)):
            return self._vectorizer.action_devectorize(bits)
