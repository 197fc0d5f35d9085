"""From an action's bits to what the system says, and from the dialogue to an observation's."""

from typing import Any

from numba.cpython.unsafe.numbers import trailing_zeros

from multiwoz_gym.domain.codes import (
    BOOK,
    CHOICE,
    EMPTY,
    GENERAL,
    INFORM,
    NO_DOMAIN,
    NO_SLOT,
    NOBOOK,
    NONE,
    NOOFFER,
    NOT_AVAILABLE,
    NOT_KNOWN,
    REF,
    REQMORE,
    REQUEST,
    TAXI,
    UNKNOWN,
    ZERO,
)
from multiwoz_gym.domain.spaces import ACTION_SIZE
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import STATE_START, Record
from multiwoz_gym.engines.compiled.rules import database
from multiwoz_gym.engines.compiled.rules.bookings import try_to_book
from multiwoz_gym.engines.compiled.rules.containers import append_act, same_kind
from multiwoz_gym.engines.compiled.rules.draws import below
from multiwoz_gym.engines.protocol import CERTAIN


@rule
def say(dialogue: Record, tables: Record, action: Any) -> int:
    """Say the legal acts of an action, given eight to a word. Returns how many were dropped."""
    said = dialogue.system_acts
    said.size = dropped = 0
    booking = NO_DOMAIN
    words = 0  # Few hold an act. Finding them first spares the processor a guess at each.
    for word in range(ACTION_SIZE // 8):
        words |= int(action[word] != 0) << word
    while words:
        word = trailing_zeros(words)
        words &= words - 1
        chosen = action[word]
        while chosen:
            byte = trailing_zeros(chosen) >> 3
            chosen &= ~(255 << 8 * byte)
            bit = 8 * word + byte
            if not dialogue.legal_acts[bit]:
                dropped += 1
                continue
            act = tables.acts[bit]
            # A booking is said as its reference, then the domain's other informs, then itself.
            if booking != NO_DOMAIN and (act.domain != booking or act.intent != INFORM):
                _say_booked(dialogue, tables, booking)
                booking = NO_DOMAIN
            if act.intent == BOOK and dialogue.is_v1 and act.domain == TAXI:
                append_act(said, BOOK, TAXI, NO_SLOT, NONE)
            elif act.intent == BOOK and not _books(dialogue, tables, act.domain):
                append_act(said, NOBOOK, act.domain, NO_SLOT, NONE)
            elif act.intent == BOOK:
                booking = act.domain
                append_act(said, INFORM, booking, REF, _value(dialogue, tables, booking, REF, 1))
            else:
                _say_act(dialogue, tables, act)
    if booking != NO_DOMAIN:
        _say_booked(dialogue, tables, booking)
    if said.size == 0:
        append_act(said, REQMORE, GENERAL, NO_SLOT, NONE)
    return dropped


@rule
def _books(dialogue: Record, tables: Record, domain: int) -> bool:
    return not dialogue.is_v1 or try_to_book(dialogue, tables, domain)


@rule
def _say_act(dialogue: Record, tables: Record, act: Record) -> None:
    domain, slot, number = act.domain, act.slot, act.number
    if act.intent == NOOFFER and slot == NO_SLOT:
        slot, number = _blame(dialogue, tables, domain), 1
    value = UNKNOWN if act.intent == REQUEST else _value(dialogue, tables, domain, slot, number)
    append_act(dialogue.system_acts, act.intent, domain, slot, value)


@rule
def _say_booked(dialogue: Record, tables: Record, domain: int) -> None:
    known = dialogue.knowledge[domain]
    dialogue.state_bits[tables.domain_bits[domain].booked] = True
    has_reference = known.match_count > 0 and domain != TAXI
    value = _value(dialogue, tables, domain, REF, 1) if has_reference else ZERO + 1
    append_act(dialogue.system_acts, BOOK, domain, NO_SLOT, value)


@rule
def _value(dialogue: Record, tables: Record, domain: int, slot: int, number: int) -> int:
    """From the numbered match if it has the slot, or else from the belief."""
    known = dialogue.knowledge[domain]
    if slot == NO_SLOT:
        return NONE
    if slot == CHOICE:
        return ZERO + known.match_count
    if slot == REF and dialogue.is_v1:
        return database.cell(tables, domain, known.booked_row, REF)
    believed = known.belief[slot]
    if number > known.match_count:
        return believed if believed != EMPTY else NONE
    stored = database.cell(tables, domain, known.matches[number - 1], slot)
    if dialogue.is_v1 and tables.facts.columns[domain] >> slot & 1:
        return NOT_KNOWN if stored in (EMPTY, UNKNOWN) else stored
    return stored if stored != EMPTY else believed if believed != EMPTY else NOT_AVAILABLE


@rule
def _matches_without(dialogue: Record, tables: Record, domain: int, one: int, two: int) -> bool:
    first, second = tables.belief_slots[one], tables.belief_slots[two]
    if first.domain != domain or second.domain != domain:
        return False
    query = database.select_by_belief(dialogue, tables, domain, 1 << first.slot | 1 << second.slot)
    return database.any_selected(query, tables)


@rule
def _blame(dialogue: Record, tables: Record, domain: int) -> int:
    """The first slot without which something matches, or else either of the first such pair."""
    slots = tables.belief_slots
    for one in range(len(slots)):
        if _matches_without(dialogue, tables, domain, one, one):
            return slots[one].slot
    for one in range(len(slots)):
        for two in range(one + 1, len(slots)):
            if _matches_without(dialogue, tables, domain, one, two):
                return slots[two if below(dialogue.stream, 2) else one].slot
    return NO_SLOT


@rule
def observe(dialogue: Record, tables: Record, observation: Any, legal_acts: Any) -> None:
    """Write the observation and the mask."""
    for bit in range(STATE_START):
        observation[bit] = 0
    for bit in range(STATE_START, len(observation)):  # A fixed end would go byte by byte.
        observation[bit] = dialogue.state_bits[bit - STATE_START]
    for at in range(dialogue.heard_acts.size):
        act = dialogue.heard_acts.items[at]
        bit = tables.user_bits[act.intent, act.domain, act.slot, 0]
        if bit >= 0:
            observation[bit] = 1
    said, repeats = dialogue.system_acts, 0
    for at in range(said.size):
        act, previous = said.items[at], said.items[max(at - 1, 0)]
        repeats = (
            repeats + 1 if at and same_kind(act, previous) and act.slot == previous.slot else 0
        )
        bit = tables.system_bits[act.intent, act.domain, act.slot, repeats]
        if bit >= 0:
            observation[bit] = 1
    for bit in range(ACTION_SIZE):
        legal_acts[bit] = dialogue.legal_acts[bit]


@rule
def grade(dialogue: Record, tables: Record, observation: Any, divisor: int = CERTAIN) -> None:
    """Put confidences in the place of an observation's bits for heard acts and filled slots."""
    for at in range(dialogue.heard_acts.size):
        act = dialogue.heard_acts.items[at]
        bit = tables.user_bits[act.intent, act.domain, act.slot, 0]
        if bit >= 0:
            observation[bit] = dialogue.confidences[at] / divisor
    for domain in range(GENERAL):
        known = dialogue.knowledge[domain]
        slots = known.filled_slots
        while slots:
            slot = trailing_zeros(slots)
            slots &= slots - 1
            bit = STATE_START + tables.domain_bits[domain].filled[slot]
            observation[bit] = known.confidences[slot] / divisor
