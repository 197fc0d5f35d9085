"""Which pairs of an observation bit and an act share one weight in the actor's skip path.

A pair is described with its domain and slot left out. So "the user asked for a slot, and this
act tells it" is one weight, which every domain helps to learn. That is not enough to play a domain
that training never saw: with the police left out, none of its dialogues succeeds.
The descriptions say which weights are equal, never what their value is.
"""

from collections.abc import Hashable
from functools import lru_cache

import numpy as np

from multiwoz_gym import World
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.acts import ActName
from multiwoz_gym.domain.spaces import Feature


def _slot_kind(world: World, domain: str, slot: str) -> str:
    own = world.domains.get(domain)
    if own is None or slot in (own.no_slot, "none"):
        return "none"
    if slot.startswith("book "):
        return "booking"
    return "constraint" if any(slot == each.name for each in own.tracked) else "detail"


def _relation(world: World, feature: Feature, act: ActName) -> Hashable:
    """Describe how an observation bit stands to an act, without naming a domain or a slot."""
    feature_role = feature.section, feature.intent, feature.level
    if feature.domain != act.domain:
        return feature_role, act.intent
    about_a_later_match = act.number in ("2", "3", "4", "5")
    act_role = act.intent, about_a_later_match
    slot_kinds = tuple(_slot_kind(world, each.domain, each.slot) for each in (feature, act))
    return feature_role, act_role, slot_kinds, feature.slot == act.slot


@lru_cache(8)
def skip_ties(world: World = CAMBRIDGE) -> np.ndarray:
    """Return, for each observation bit and act, the number of the weight that joins them."""
    relations = [_relation(world, bit, act) for bit in world.features for act in world.system_acts]
    numbers = {relation: number for number, relation in enumerate(dict.fromkeys(relations))}
    ties = np.array([numbers[relation] for relation in relations], dtype=np.int16)
    return ties.reshape(len(world.features), len(world.system_acts))
