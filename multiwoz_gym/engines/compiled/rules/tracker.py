"""The rule tracker, and what follows from its belief: the matches and the mask."""

from numba.cpython.unsafe.numbers import trailing_zeros

from multiwoz_gym.domain.codes import CHOICE, DONTCARE, EMPTY, GENERAL, INFORM
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import MAX_MATCHES, Record
from multiwoz_gym.engines.compiled.rules import database, extensions

HAS_TIME = CHOICE
"""No belief has this slot, so its bit can say to the mask that a ride has one of its times."""
_ALL_DOMAINS = (1 << GENERAL + 1) - 1


@rule
def start_tracker(dialogue: Record, tables: Record) -> None:
    dialogue.state_bits[: tables.first_match_bit] = False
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
        if act.intent == INFORM and tables.domains[act.domain].fields[act.slot].is_tracked:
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
        value = extensions.as_tracked_in_v0(dialogue, tables, act)
    changes = known.belief[act.slot] != value
    if changes or confidence > known.confidences[act.slot]:
        known.confidences[act.slot] = confidence
    known.belief[act.slot] = value
    dialogue.blank_domains &= ~(1 << act.domain)
    known.filled_slots |= bit  # The user never gives an empty value.
    dialogue.state_bits[tables.domains[act.domain].filled[act.slot]] = True
    return changes


@rule
def _refresh(dialogue: Record, tables: Record, domain: int) -> None:
    known, bits = dialogue.knowledge[domain], tables.domains[domain]
    if domain != GENERAL:
        dialogue.state_bits[bits.matches[known.match_count]] = False
        database.find_matches(dialogue, tables, domain)
        dialogue.state_bits[bits.matches[known.match_count]] = True
    masking = tables.maskings[int(dialogue.is_v1)]
    allowed = masking.legal_by_matches[min(known.match_count, MAX_MATCHES)]
    present = known.filled_slots | known.booking_state
    if present & bits.times:
        present |= 1 << HAS_TIME
    for bit in range(bits.first_act, bits.end_act):
        dialogue.legal_acts[bit] = allowed[bit] & (masking.needed_slots[bit] & ~present == 0)
