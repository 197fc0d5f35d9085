"""Which pairs of an observation bit and an act share one weight in the actor's skip path.

A pair is described with its domain and slot left out. So "the user asked for a slot, and this
act tells it" is one weight, learned on hotels and restaurants and already right for the police.
The descriptions say which weights are equal, never what their value is.
"""

from collections.abc import Hashable
from functools import cache

import numpy as np

from multiwoz_gym import SYSTEM_ACTS
from multiwoz_gym.domain.ontology import BELIEF_SLOTS
from multiwoz_gym.domain.spaces import FEATURES, Feature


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

    def row(feature: Feature) -> list[int]:
        role = feature.section, feature.intent, feature.level
        source = role, _slot_kind(feature.domain, feature.slot)
        relations = (
            (source, target, feature.slot == act.slot)
            if feature.domain == act.domain
            else (role, act.intent)
            for act, target in acts
        )
        return [numbers.setdefault(relation, len(numbers)) for relation in relations]

    return np.array([row(feature) for feature in FEATURES], dtype=np.int16)
