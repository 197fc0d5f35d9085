"""From an action's bits to what the system says, and from the dialogue to an observation's."""

from typing import Any

import numpy as np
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
    UNKNOWN,
    ZERO,
)
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record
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
    booking, size = NO_DOMAIN, (len(tables.acts) + 7) // 8
    for first in range(0, size, 64):
        words = 0  # Few hold an act. Finding them first spares the processor a guess at each.
        for word in range(min(size - first, 64)):
            words |= int(action[first + word] != 0) << word
        while words:
            word = first + trailing_zeros(words)
            words &= words - 1
            chosen = action[word]
            while chosen:
                byte = trailing_zeros(chosen) >> 3
                chosen &= ~(255 << 8 * byte)
                if dialogue.legal_acts[8 * word + byte]:
                    booking = _say_chosen(dialogue, tables, tables.acts[8 * word + byte], booking)
                else:
                    dropped += 1
    if booking != NO_DOMAIN:
        _say_booked(dialogue, tables, booking)
    if said.size == 0:
        append_act(said, REQMORE, GENERAL, NO_SLOT, NONE)
    return dropped


@rule
def _say_chosen(dialogue: Record, tables: Record, act: Record, booking: int) -> int:
    """A booking is said as its reference, then the domain's other informs, then itself.

    Returns the domain whose booking is yet to be said, if there is one.
    """
    said = dialogue.system_acts
    domain: Any = np.int64(act.domain)  # Signed, as `NO_DOMAIN` is.
    if booking != NO_DOMAIN and (domain != booking or act.intent != INFORM):
        _say_booked(dialogue, tables, booking)
        booking = NO_DOMAIN
    if act.intent != BOOK:
        _say_act(dialogue, tables, act)
    elif dialogue.is_v1 and tables.facts.domains[domain].is_ride:
        append_act(said, BOOK, domain, NO_SLOT, NONE)
    elif dialogue.is_v1 and not try_to_book(dialogue, tables, domain):
        append_act(said, NOBOOK, domain, NO_SLOT, NONE)
    else:
        append_act(said, INFORM, domain, REF, _value(dialogue, tables, domain, REF, 1))
        return domain
    return booking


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
    dialogue.state_bits[tables.domains[domain].booked] = True
    has_reference = known.match_count > 0 and not tables.facts.domains[domain].is_ride
    value = _value(dialogue, tables, domain, REF, 1) if has_reference else ZERO + 1
    append_act(dialogue.system_acts, BOOK, domain, NO_SLOT, value)


@rule
def _value(dialogue: Record, tables: Record, domain: int, slot: int, number: int) -> int:
    """From the numbered match if it has the slot, or else from the belief."""
    known = dialogue.knowledge[domain]
    if slot == NO_SLOT:
        return NONE
    if slot == CHOICE:
        return ZERO + database.count_matches(dialogue, tables, domain)
    if slot == REF and dialogue.is_v1:
        return database.cell(tables, domain, known.booked_row, REF)
    believed = known.belief[slot]
    if number > known.match_count:
        return believed if believed != EMPTY else NONE
    stored = database.cell(tables, domain, known.matches[number - 1], slot)
    if dialogue.is_v1 and tables.facts.domains[domain].columns >> slot & 1:
        return NOT_KNOWN if stored in (EMPTY, UNKNOWN) else stored
    return stored if stored != EMPTY else believed if believed != EMPTY else NOT_AVAILABLE


@rule
def _matches_without(dialogue: Record, tables: Record, domain: int, one: int, two: int) -> bool:
    """Given that nothing meets the belief, whether something does without two of its slots."""
    skipped = 1 << tables.option_items[one] | 1 << tables.option_items[two]
    if skipped & ~dialogue.knowledge[domain].filled_slots:
        return False
    query = database.select_by_belief(dialogue, tables, domain, skipped)
    return database.any_selected(query, tables)


@rule
def _blame(dialogue: Record, tables: Record, domain: int) -> int:
    """The first slot without which something matches, or else either of the first such pair."""
    slots = tables.domains[domain].blame_order
    first, end = np.int64(slots.start), np.int64(slots.start + slots.size)
    for one in range(first, end):
        if _matches_without(dialogue, tables, domain, one, one):
            return tables.option_items[one]
    for one in range(first, end):
        for two in range(one + 1, end):
            if _matches_without(dialogue, tables, domain, one, two):
                return tables.option_items[two if below(dialogue.stream, 2) else one]
    return NO_SLOT


@rule
def observe(dialogue: Record, tables: Record, observation: Any, legal_acts: Any) -> None:
    for bit in range(tables.state_start):
        observation[bit] = 0
    for bit in range(tables.state_start, len(observation)):  # A fixed end would go byte by byte.
        observation[bit] = dialogue.state_bits[bit - tables.state_start]
    for at in range(dialogue.heard_acts.size):
        act = dialogue.heard_acts.items[at]
        bit = tables.domains[act.domain].user_bits[act.intent, act.slot]
        if bit >= 0:
            observation[bit] = 1
    said, repeats = dialogue.system_acts, 0
    for at in range(said.size):
        act, previous = said.items[at], said.items[max(at - 1, 0)]
        repeats = (
            repeats + 1 if at and same_kind(act, previous) and act.slot == previous.slot else 0
        )
        bit = tables.domains[act.domain].system_bits[act.intent, act.slot, repeats]
        if bit >= 0:
            observation[bit] = 1
    for bit in range(len(tables.acts)):
        legal_acts[bit] = dialogue.legal_acts[bit]


@rule
def grade(dialogue: Record, tables: Record, observation: Any, divisor: int = CERTAIN) -> None:
    """Put confidences in the place of an observation's bits for heard acts and filled slots."""
    for at in range(dialogue.heard_acts.size):
        act = dialogue.heard_acts.items[at]
        bit = tables.domains[act.domain].user_bits[act.intent, act.slot]
        if bit >= 0:
            observation[bit] = dialogue.confidences[at] / divisor
    for domain in range(GENERAL):
        known = dialogue.knowledge[domain]
        slots = known.filled_slots
        while slots:
            slot = trailing_zeros(slots)
            slots &= slots - 1
            bit = tables.state_start + tables.domains[domain].filled[slot]
            observation[bit] = known.confidences[slot] / divisor
