"""Tables that tie acts and slots to their bits in actions, masks and observations."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain import codes
from multiwoz_gym.domain.acts import ActName
from multiwoz_gym.domain.codes import BOOK, GENERAL, NO_SLOT, NOBOOK, NOOFFER, REF, numbering
from multiwoz_gym.domain.served.facts import DomainFacts, domain_facts
from multiwoz_gym.domain.world import World
from multiwoz_gym.engines.compiled.layout import MAX_COUNTED, MAX_MATCHES, SYSTEM_ACT, Layout
from multiwoz_gym.engines.compiled.rules.tracker import HAS_TIME
from multiwoz_gym.engines.compiled.tables.base import ListPool

MATCH_COUNTS = np.arange(MAX_MATCHES + 1)


class CodedAct(NamedTuple):
    """A `SYSTEM_ACT`."""

    intent: int
    domain: int
    slot: int
    number: int


def coded_acts(world: World, vocabulary: Sequence[ActName]) -> list[CodedAct]:
    slot = numbering(world).slot
    return [
        CodedAct(
            codes.INTENT_NAMES.index(act.intent),
            *slot(act.domain, act.slot),
            int(act.number) if act.number.isdigit() else 0,
        )
        for act in vocabulary
    ]


def act_tables(world: World, layout: Layout, options: ListPool) -> dict[str, Any]:
    """Return the tables of acts, masks and bits, by name. The first masking is left for v0."""
    acts, facts = coded_acts(world, world.system_acts), domain_facts(world)
    domains, state_start = np.zeros(GENERAL + 1, layout.domain), world.section("filled").start
    for name in ("booked", "filled", "matches"):
        domains[name] = layout.state_bits - 1  # No observation shows this one.
    _note_state_bits(world, domains, state_start)
    for name, vocabulary in (("user", coded_acts(world, world.user_acts)), ("system", acts)):
        bits = domains[f"{name}_bits"]
        bits[:] = -1
        for bit, (intent, domain, slot, number) in enumerate(vocabulary, world.section(name).start):
            bits[(domain, intent, slot, max(number - 1, 0))[: bits.ndim]] = bit
    # No bit stands for a failed booking, so it shows as `book` with no `ref`.
    domains["system_bits"][:, NOBOOK, NO_SLOT] = domains["system_bits"][:, BOOK, NO_SLOT]
    for at, (own, slots) in enumerate(zip(domains, numbering(world).slots, strict=True)):
        if places := [bit for bit, act in enumerate(acts) if act.domain == at]:
            own["first_act"], own["end_act"] = places[0], places[-1] + 1
        own["blame_order"] = options.add([n for n in slots if facts[at].search_slots >> n & 1])
        if facts[at].is_ride:
            own["times"] = sum(1 << n for n, slot in slots.items() if slot.kind == "time")
    maskings = np.zeros(2, layout.masking)
    maskings["legal_by_matches"][1, :, : len(acts)] = np.transpose(list(map(_has_match, acts)))
    maskings["needed_slots"][1, : len(acts)] = [_slots_to_tell(a, facts[a.domain]) for a in acts]
    return {
        "acts": np.array(acts, SYSTEM_ACT),
        "maskings": maskings,
        "domains": domains,
        "state_start": state_start,
        "first_match_bit": world.section("matches").start - state_start,
    }


def _note_state_bits(world: World, domains: NDArray[np.void], state_start: int) -> None:
    numbers = numbering(world)
    domains["most_counted"] = MAX_MATCHES
    for bit, feature in enumerate(world.features[state_start:-1]):
        own = domains[numbers.domain_names.index(feature.domain)]
        if feature.section == "filled":
            _, slot = numbers.slot(feature.domain, feature.slot)
            own["filled"][slot], own["fields"]["is_tracked"][slot] = bit, True
        elif feature.section == "booked":
            own["booked"] = bit
        else:
            least = world.domains[feature.domain].match_levels[feature.level]
            own["matches"][least:] = bit
            own["most_counted"] = min(max(least, MAX_MATCHES), MAX_COUNTED)


def _has_match(act: CodedAct) -> NDArray[np.bool_]:
    """An act about an entity needs that entity, and `nooffer` needs there to be none."""
    if act.intent == NOOFFER:
        return MATCH_COUNTS == 0
    is_free = act.intent == codes.REQUEST or act.domain == GENERAL or act.slot == REF
    return (0 if is_free else max(act.number, 1)) <= MATCH_COUNTS


def repeated_slots(act: CodedAct, own: DomainFacts) -> int:
    """Return an act's slot if it can only repeat the belief, and so must wait for it."""
    believed = own.booking_slots | own.search_slots * own.is_ride
    return believed & 1 << act.slot if act.intent == codes.INFORM else 0


def _slots_to_tell(act: CodedAct, own: DomainFacts) -> int:
    """`REF` stands for a booking, and `NOT_BOOK` for a failure."""
    if act.intent == NOBOOK:
        return 1 << codes.NOT_BOOK | 1 << act.slot
    if act.slot == REF or (act.intent == NOOFFER and act.slot != NO_SLOT):
        return 1 << act.slot
    if own.is_ride and (act.intent == BOOK or own.columns >> act.slot & 1):
        return 1 << HAS_TIME
    return repeated_slots(act, own)
