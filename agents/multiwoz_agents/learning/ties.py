"""Which pairs of an observation bit and an act share one weight in the actor's skip path.

A pair is described with its domain and slot left out. So "the user asked for a slot, and this
act tells it" is one weight, learned on hotels and restaurants and already right for the police.
The descriptions say which weights are equal, never what their value is.
"""

from collections.abc import Hashable
from functools import cache
from typing import NamedTuple

import numpy as np

from multiwoz_gym import SYSTEM_ACTS, USER_ACTS
from multiwoz_gym.ontology import BELIEF_SLOTS, DATABASE_DOMAINS

_MATCH_LEVELS = 6


class _Feature(NamedTuple):
    role: Hashable
    domain: str
    slot: str = "none"


def _observation_features() -> list[_Feature]:
    return [
        *(_Feature(("user", act.intent), act.domain, act.slot) for act in USER_ACTS),
        *(_Feature(("system", act.intent), act.domain, act.slot) for act in SYSTEM_ACTS),
        *(
            _Feature("filled", domain, slot)
            for domain, slots in BELIEF_SLOTS.items()
            for slot in slots
        ),
        *(_Feature("booked", domain) for domain in DATABASE_DOMAINS),
        *(
            _Feature(("matches", level), domain)
            for domain in DATABASE_DOMAINS
            for level in range(_MATCH_LEVELS)
        ),
        _Feature("final", "general"),
    ]


def _slot_kind(domain: str, slot: str) -> str:
    if slot == "none":
        return slot
    if slot.startswith("book "):
        return "booking"
    return "constraint" if slot in BELIEF_SLOTS.get(domain, ()) else "detail"


@cache
def skip_ties() -> np.ndarray:
    """Return, for each observation bit and act, the number of the weight that joins them."""
    numbers: dict[Hashable, int] = {}
    acts = [
        (
            act,
            (act.intent, _slot_kind(act.domain, act.slot), str(act.number) in ("2", "3", "4", "5")),
        )
        for act in SYSTEM_ACTS
    ]

    def row(feature: _Feature) -> list[int]:
        source = feature.role, _slot_kind(feature.domain, feature.slot)
        relations = (
            (source, target, feature.slot == act.slot)
            if feature.domain == act.domain
            else (feature.role, act.intent)
            for act, target in acts
        )
        return [numbers.setdefault(relation, len(numbers)) for relation in relations]

    return np.array([row(feature) for feature in _observation_features()], dtype=np.int16)
