"""Which pairs of an observation bit and an act share one weight in the actor's skip path.

A pair is described with its domain and slot left out. So "the user asked for a slot, and this
act tells it" is one weight, which every domain helps to learn. That is not enough to play a domain
that training never saw: with the police left out, none of its dialogues succeeds.
The descriptions say which weights are equal, never what their value is.
"""

from collections.abc import Hashable
from functools import cache

import numpy as np

from multiwoz_gym import SYSTEM_ACTS
from multiwoz_gym.cambridge.ontology import BELIEF_SLOTS
from multiwoz_gym.cambridge.spaces import FEATURES
from multiwoz_gym.domain.acts import ActName
from multiwoz_gym.domain.spaces import Feature


def _slot_kind(domain: str, slot: str) -> str:
    if slot == "none":
        return slot
    if slot.startswith("book "):
        return "booking"
    return "constraint" if slot in BELIEF_SLOTS.get(domain, ()) else "detail"


def _relation(feature: Feature, act: ActName) -> Hashable:
    """Describe how an observation bit stands to an act, without naming a domain or a slot."""
    feature_role = feature.section, feature.intent, feature.level
    if feature.domain != act.domain:
        return feature_role, act.intent
    about_a_later_match = act.number in ("2", "3", "4", "5")
    act_role = act.intent, about_a_later_match
    slot_kinds = _slot_kind(feature.domain, feature.slot), _slot_kind(act.domain, act.slot)
    return feature_role, act_role, slot_kinds, feature.slot == act.slot


@cache
def skip_ties() -> np.ndarray:
    """Return, for each observation bit and act, the number of the weight that joins them."""
    relations = [_relation(feature, act) for feature in FEATURES for act in SYSTEM_ACTS]
    numbers = {relation: number for number, relation in enumerate(dict.fromkeys(relations))}
    ties = np.array([numbers[relation] for relation in relations], dtype=np.int16)
    return ties.reshape(len(FEATURES), len(SYSTEM_ACTS))
