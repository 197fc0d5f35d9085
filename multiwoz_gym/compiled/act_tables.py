"""Tables that tie acts and slots to their bits in actions and observations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.acts import SYSTEM_ACTS, USER_ACTS, ActName
from multiwoz_gym.compiled.codes import DOMAIN_NAMES, INTENT_NAMES, SLOT_NAMES
from multiwoz_gym.compiled.layout import MAX_MATCHES, record
from multiwoz_gym.ontology import BELIEF_SLOTS, DATABASE_DOMAINS, goal_name
from multiwoz_gym.spaces import OBSERVATION_NAMES, SYSTEM_BITS, USER_BITS

# `number` is 0 for an act that speaks of no entity.
SYSTEM_ACT = record(intent="u2", domain="u2", slot="u2", number="u2", repeats_belief="?")
BELIEF_SLOT = record(domain="u2", slot="u2", bit="u2")
# `match_bits` goes by the number of matches.
DATABASE_DOMAIN = record(domain="u2", booked_bit="u2", match_bits=("u2", MAX_MATCHES + 1))


def act_tables() -> dict[str, NDArray[Any]]:
    domains = [DOMAIN_NAMES.index(act.domain) for act in SYSTEM_ACTS]
    return {
        "acts": np.array([_system_act(act) for act in SYSTEM_ACTS], SYSTEM_ACT),
        "act_ranges": np.array(
            [(domains.index(d), domains.index(d) + domains.count(d)) for d in sorted(set(domains))],
            np.int16,
        ),
        "user_bits": _bits(USER_ACTS, USER_BITS.start),
        "system_bits": _bits(SYSTEM_ACTS, SYSTEM_BITS.start),
        "belief_slots": np.array(
            [
                (*_field(domain, slot), OBSERVATION_NAMES.index(f"filled:{domain}-{slot}"))
                for domain, slots in BELIEF_SLOTS.items()
                for slot in slots
            ],
            BELIEF_SLOT,
        ),
        "database_domains": np.array(
            list(map(_database_domain, DATABASE_DOMAINS)), DATABASE_DOMAIN
        ),
    }


def _field(domain: str, slot: str) -> tuple[int, int]:
    return DOMAIN_NAMES.index(domain), SLOT_NAMES.index(goal_name(domain, slot))


def _system_act(act: ActName) -> tuple[int, int, int, int, bool]:
    repeats_belief = act.slot in BELIEF_SLOTS.get(act.domain, ()) and (
        act.domain == "taxi" or act.slot.startswith("book ")
    )
    number = int(act.number) if act.number.isdigit() else 0
    return INTENT_NAMES.index(act.intent), *_field(act.domain, act.slot), number, repeats_belief


def _bits(vocabulary: tuple[ActName, ...], first_bit: int) -> NDArray[np.int16]:
    """By intent, domain, slot and how often the turn has said the same before; -1 for no bit."""
    coded = [_system_act(act) for act in vocabulary]
    # One more than the highest number: a booking can add its reference to one that was chosen.
    mentions = max(number for *_, number, _ in coded) + 1
    bits = np.full((len(INTENT_NAMES), len(DOMAIN_NAMES), len(SLOT_NAMES), mentions), -1, np.int16)
    for bit, (intent, domain, slot, number, _) in enumerate(coded, start=first_bit):
        bits[intent, domain, slot, max(number - 1, 0)] = bit
    return bits


def _database_domain(domain: str) -> tuple[int, int, list[int]]:
    prefix = f"matches:{domain}-"
    lowest_counts = {
        int(name.removeprefix(prefix).rstrip("+").partition("..")[0]): bit
        for bit, name in enumerate(OBSERVATION_NAMES)
        if name.startswith(prefix)
    }
    bits = [
        lowest_counts[max(lowest for lowest in lowest_counts if lowest <= count)]
        for count in range(MAX_MATCHES + 1)
    ]
    return DOMAIN_NAMES.index(domain), OBSERVATION_NAMES.index(f"booked:{domain}"), bits
