"""Tables that tie acts and slots to their bits in actions, masks and observations."""

from bisect import bisect
from typing import Any

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain.acts import SYSTEM_ACTS, USER_ACTS, ActName
from multiwoz_gym.domain.codes import (
    DOMAIN_NAMES,
    INTENT_NAMES,
    SLOT_NAMES,
    UNIFIED_SLOTS,
)
from multiwoz_gym.domain.ontology import BELIEF_SLOTS, goal_name
from multiwoz_gym.domain.spaces import FEATURES, MATCH_LEVELS, SYSTEM_BITS, USER_BITS, Feature
from multiwoz_gym.engines.compiled.layout import MAX_MATCHES, NO_STATE_BIT, STATE_START, record

# `number` is 0 for an act that speaks of no entity.
SYSTEM_ACT = record(intent="u2", domain="u2", slot="u2", number="u2")
BELIEF_SLOT = record(domain="u2", slot="u2")
# A domain's acts, and its places in `state_bits`: by slot, and by the number of matches.
DOMAIN_BITS = record(
    first_act="u1",
    end_act="u1",
    booked="u1",
    filled=("u1", len(SLOT_NAMES)),
    matches=("u1", MAX_MATCHES + 1),
)
_MATCH_COUNTS = range(MAX_MATCHES + 1)


def act_tables() -> dict[str, NDArray[Any]]:
    fields = [_field(domain, slot) for domain, slots in BELIEF_SLOTS.items() for slot in slots]
    legal = [[_is_legal(act, matches) for act in SYSTEM_ACTS] for matches in _MATCH_COUNTS]
    return {
        "acts": np.array(list(map(_coded, SYSTEM_ACTS)), SYSTEM_ACT),
        "legal_by_matches": np.array(legal, np.uint8),
        "needed_slots": np.array(list(map(_needed_slots, SYSTEM_ACTS)), np.int32),
        "user_bits": _bits(USER_ACTS, USER_BITS.start),
        "system_bits": _bits(SYSTEM_ACTS, SYSTEM_BITS.start),
        "belief_slots": np.array(fields, BELIEF_SLOT),
        "domain_bits": np.array(list(map(_domain_bits, DOMAIN_NAMES)), DOMAIN_BITS),
    }


def _field(domain: str, slot: str) -> tuple[int, int]:
    return DOMAIN_NAMES.index(domain), SLOT_NAMES.index(goal_name(domain, slot))


def _coded(act: ActName) -> tuple[int, int, int, int]:
    number = int(act.number) if act.number.isdigit() else 0
    return INTENT_NAMES.index(act.intent), *_field(act.domain, act.slot), number


def _is_legal(act: ActName, matches: int) -> bool:
    if act.intent in ("nooffer", "nobook"):
        return act.slot == "none" and matches == 0
    *_, number = _coded(act)
    return number <= matches or act.intent not in ("inform", "recommend", "select")


def _needed_slots(act: ActName) -> int:
    """An act that can only repeat the belief is forbidden until its slot is filled."""
    repeats_belief = act.slot in BELIEF_SLOTS.get(act.domain, ()) and (
        act.domain == "taxi" or act.slot.startswith("book ")
    )
    _, slot = _field(act.domain, act.slot)
    return 1 << slot if act.intent == "inform" and repeats_belief else 0


def _bits(vocabulary: tuple[ActName, ...], first_bit: int) -> NDArray[np.int16]:
    """By intent, domain, slot and how often the turn has said the same before; -1 for no bit."""
    coded = list(map(_coded, vocabulary))
    # One more than the highest number: a booking can add its reference to one that was chosen.
    mentions = max(number for *_, number in coded) + 1
    bits = np.full((len(INTENT_NAMES), len(DOMAIN_NAMES), len(SLOT_NAMES), mentions), -1, np.int16)
    for bit, (intent, domain, slot, number) in enumerate(coded, start=first_bit):
        bits[intent, domain, slot, max(number - 1, 0)] = bit
    return bits


def _domain_bits(domain: str) -> tuple[int, int, int, list[int], list[int]]:
    acts = [bit for bit, act in enumerate(SYSTEM_ACTS) if act.domain == domain]
    slots = (UNIFIED_SLOTS[domain].get(slot, "") for slot in SLOT_NAMES)
    levels = (bisect(MATCH_LEVELS.get(domain, ()), count) - 1 for count in _MATCH_COUNTS)
    return (
        acts[0],
        acts[-1] + 1,
        _state_bit(Feature("booked", domain)),
        [_state_bit(Feature("filled", domain, slot)) for slot in slots],
        [_state_bit(Feature("matches", domain, level=level)) for level in levels],
    )


def _state_bit(feature: Feature) -> int:
    return FEATURES.index(feature) - STATE_START if feature in FEATURES else NO_STATE_BIT
