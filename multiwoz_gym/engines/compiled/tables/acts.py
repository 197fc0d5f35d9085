"""Tables that tie acts and slots to their bits in actions, masks and observations."""

from bisect import bisect
from typing import Any

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain.acts import SYSTEM_ACTS, USER_ACTS, ActName
from multiwoz_gym.domain.codes import (
    BOOK,
    DOMAIN_NAMES,
    INTENT_NAMES,
    NO_SLOT,
    NOBOOK,
    NOT_BOOK,
    SLOT_NAMES,
    TIME,
    UNIFIED_SLOTS,
)
from multiwoz_gym.domain.ontology import BELIEF_SLOTS, goal_name
from multiwoz_gym.domain.spaces import FEATURES, MATCH_LEVELS, SYSTEM_BITS, USER_BITS, Feature
from multiwoz_gym.engines.compiled.layout import MAX_MATCHES, NO_STATE_BIT, STATE_START, record

# `number` is 0 for an act that speaks of no entity.
SYSTEM_ACT = record(intent="u1", domain="u1", slot="u1", number="u1")
BELIEF_SLOT = record(domain="u1", slot="u1")
# A domain's acts, and its places in `state_bits`: by slot, and by the number of matches.
DOMAIN_BITS = record(
    first_act="u1",
    end_act="u1",
    booked="u1",
    filled=("u1", len(SLOT_NAMES)),
    matches=("u1", MATCH_LEVELS["train"][-1] + 1),
    search_slots="i4",
    booking_slots="i4",
)
# An act is legal if there are matches enough, and if the slots that it needs have values.
MASKING = record(
    legal_by_matches=("u1", (MAX_MATCHES + 1, len(SYSTEM_ACTS))),
    needed_slots=("i4", len(SYSTEM_ACTS)),
)
_MATCH_COUNTS = range(MAX_MATCHES + 1)


def act_tables() -> dict[str, NDArray[Any]]:
    """Return the tables of acts, masks and bits, by name."""
    fields = [_field(domain, slot) for domain, slots in BELIEF_SLOTS.items() for slot in slots]
    maskings = [
        (
            [[is_legal(act, matches) for act in SYSTEM_ACTS] for matches in _MATCH_COUNTS],
            list(map(needed_slots, SYSTEM_ACTS)),
        )
        for is_legal, needed_slots in ((_is_legal, _needed_slots), (_has_match, _slots_to_tell))
    ]
    system_bits = _bits(SYSTEM_ACTS, SYSTEM_BITS.start)
    # No bit stands for a failed booking, so it shows as `book` with no `ref`.
    system_bits[NOBOOK, :, NO_SLOT] = system_bits[BOOK, :, NO_SLOT]
    return {
        "acts": np.array(list(map(_coded, SYSTEM_ACTS)), SYSTEM_ACT),
        "maskings": np.array(maskings, MASKING),
        "user_bits": _bits(USER_ACTS, USER_BITS.start),
        "system_bits": system_bits,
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


def _has_match(act: ActName, matches: int) -> bool:
    """v1's rule: an act about an entity needs that entity, and `nooffer` needs there to be none."""
    if act.intent == "nooffer":
        return matches == 0
    if act.intent == "request" or act.domain == "general" or act.slot == "ref":
        return True
    *_, number = _coded(act)
    return max(number, 1) <= matches


def _slots_to_tell(act: ActName) -> int:
    """v1's rule. `REF` stands for a booking, `NOT_BOOK` for a failure, `TIME` for a taxi's time."""
    _, slot = _field(act.domain, act.slot)
    if act.intent == "nobook":
        return 1 << NOT_BOOK | 1 << slot
    if act.slot == "ref" or (act.intent == "nooffer" and act.slot != "none"):
        return 1 << slot
    if act.domain == "taxi" and (act.intent == "book" or act.slot in ("type", "phone")):
        return 1 << TIME
    return _needed_slots(act)


def _bits(vocabulary: tuple[ActName, ...], first_bit: int) -> NDArray[np.int16]:
    """By intent, domain, slot and how often the turn has said the same before; -1 for no bit."""
    coded = list(map(_coded, vocabulary))
    # One more than the highest number: a booking can add its reference to one that was chosen.
    mentions = max(number for *_, number in coded) + 1
    bits = np.full((len(INTENT_NAMES), len(DOMAIN_NAMES), len(SLOT_NAMES), mentions), -1, np.int16)
    for bit, (intent, domain, slot, number) in enumerate(coded, start=first_bit):
        bits[intent, domain, slot, max(number - 1, 0)] = bit
    return bits


def _domain_bits(domain: str) -> tuple[Any, ...]:
    acts = [bit for bit, act in enumerate(SYSTEM_ACTS) if act.domain == domain]
    slots = (UNIFIED_SLOTS[domain].get(slot, "") for slot in SLOT_NAMES)
    counts = range(DOMAIN_BITS["matches"].shape[0])
    levels = (bisect(MATCH_LEVELS.get(domain, ()), count) - 1 for count in counts)
    tracked = {slot: 1 << _field(domain, slot)[1] for slot in BELIEF_SLOTS.get(domain, ())}
    booking_slots = sum(bit for slot, bit in tracked.items() if slot.startswith("book "))
    return (
        acts[0],
        acts[-1] + 1,
        _state_bit(Feature("booked", domain)),
        [_state_bit(Feature("filled", domain, slot)) for slot in slots],
        [_state_bit(Feature("matches", domain, level=level)) for level in levels],
        sum(tracked.values()) - booking_slots,
        booking_slots,
    )


def _state_bit(feature: Feature) -> int:
    return FEATURES.index(feature) - STATE_START if feature in FEATURES else NO_STATE_BIT
