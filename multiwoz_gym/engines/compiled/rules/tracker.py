"""The rule tracker, and what follows from its belief: the matches and the mask."""

from numba.cpython.unsafe.numbers import trailing_zeros

from multiwoz_gym.domain.codes import (
    ARRIVE_BY,
    DOMAIN_NAMES,
    DONTCARE,
    EMPTY,
    GENERAL,
    INFORM,
    LEAVE_AT,
    TAXI,
    TIME,
)
from multiwoz_gym.domain.spaces import MATCH_BITS
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import MAX_MATCHES, STATE_START, Record
from multiwoz_gym.engines.compiled.rules import database

_FIRST_MATCH_BIT = MATCH_BITS.start - STATE_START
_ALL_DOMAINS = (1 << len(DOMAIN_NAMES)) - 1


@rule
def start_tracker(dialogue: Record, tables: Record) -> None:
    """Empty the belief."""
    dialogue.state_bits[:_FIRST_MATCH_BIT] = False
    dialogue.booked_domains = 0
    used, dialogue.blank_domains = dialogue.blank_domains ^ _ALL_DOMAINS, _ALL_DOMAINS
    while used:  # Most domains are as the last dialogue found them.
        domain = trailing_zeros(used)
        used &= used - 1
        known = dialogue.knowledge[domain]
        known.belief[:] = EMPTY
        known.filled_slots = known.indifferent_slots = known.booking_state = 0
        _refresh(dialogue, tables, domain)


@rule
def track(dialogue: Record, tables: Record) -> None:
    """Store the values of the user's turn, as they were heard."""
    acts, changed = dialogue.heard_acts, int(dialogue.booked_domains)
    dialogue.booked_domains = 0
    for at in range(acts.size):
        act = acts.items[at]
        if act.intent == INFORM and tables.fields[act.domain, act.slot].tracked:
            changed |= _store(dialogue, tables, act, dialogue.confidences[at]) << act.domain
    while changed:
        _refresh(dialogue, tables, trailing_zeros(changed))
        changed &= changed - 1


@rule
def _store(dialogue: Record, tables: Record, act: Record, confidence: int) -> bool:
    """Return whether the belief changed. ConvLab's tracker respells a value; v1's does not."""
    known, value, bit = dialogue.knowledge[act.domain], act.value, 1 << act.slot
    if dialogue.is_v1:
        known.indifferent_slots = known.indifferent_slots & ~bit | (bit if value == DONTCARE else 0)
    else:
        value = database.reading(tables, act.domain, act.slot, value).by_tracker
    changes = known.belief[act.slot] != value
    if changes or confidence > known.confidences[act.slot]:
        known.confidences[act.slot] = confidence
    known.belief[act.slot] = value
    dialogue.blank_domains &= ~(1 << act.domain)
    known.filled_slots |= bit  # The user never gives an empty value.
    dialogue.state_bits[tables.domain_bits[act.domain].filled[act.slot]] = True
    return changes


@rule
def _refresh(dialogue: Record, tables: Record, domain: int) -> None:
    known, bits = dialogue.knowledge[domain], tables.domain_bits[domain]
    most = len(bits.matches) - 1
    if domain != GENERAL:
        dialogue.state_bits[bits.matches[min(known.match_count, most)]] = False
        database.find_matches(dialogue, tables, domain)
        dialogue.state_bits[bits.matches[min(known.match_count, most)]] = True
    masking = tables.maskings[int(dialogue.is_v1)]
    allowed = masking.legal_by_matches[min(known.match_count, MAX_MATCHES)]
    present = known.filled_slots | known.booking_state
    if domain == TAXI and present & (1 << LEAVE_AT | 1 << ARRIVE_BY):
        present |= 1 << TIME
    for bit in range(bits.first_act, bits.end_act):
        dialogue.legal_acts[bit] = allowed[bit] & (masking.needed_slots[bit] & ~present == 0)
