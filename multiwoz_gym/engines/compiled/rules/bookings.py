"""Bookings in `MultiWOZ-v1`, which can fail."""

from multiwoz_gym.domain.codes import NOT_BOOK, REF
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record


@rule
def try_to_book(dialogue: Record, tables: Record, domain: int) -> bool:
    """Book the first match with the belief's details. A failure leaves any earlier booking."""
    known = dialogue.knowledge[domain]
    given = known.filled_slots & ~known.indifferent_slots
    is_complete = tables.facts.domains[domain].booking_slots & ~given == 0
    dialogue.booked_domains |= 1 << domain
    dialogue.blank_domains &= ~(1 << domain)
    if not is_complete or _is_full(dialogue, domain):
        known.booking_state |= 1 << NOT_BOOK
        return False
    known.booking_state, known.booked_row = 1 << REF, known.matches[0]
    return True


@rule
def _is_full(dialogue: Record, domain: int) -> bool:
    """Whether the details are those that the goal's `fail_book` says cannot be had."""
    failing, belief = dialogue.goal.wishes[domain].fail_book, dialogue.knowledge[domain].belief
    is_full = dialogue.progress[domain].in_goal and failing.size > 0
    for at in range(failing.size):
        is_full &= belief[failing.slots[at]] == failing.values[at]
    return is_full
