"""Whether the user was served, from the judge's notes at the end of a dialogue."""

from multiwoz_gym.domain.codes import REF
from multiwoz_gym.domain.outcome import Unserved
from multiwoz_gym.domain.served.facts import NO_ROW
from multiwoz_gym.domain.served.listening import detail_place, false_slots, is_blank, is_named
from multiwoz_gym.domain.served.matching import meets, suits
from multiwoz_gym.domain.served.notes import Record

# Numba reads plain numbers, and no flags.
_UNNAMED, _WRONG_ENTITY = Unserved.UNNAMED.value, Unserved.WRONG_ENTITY.value
_UNANSWERED, _FALSE_VALUE = Unserved.UNANSWERED.value, Unserved.FALSE_VALUE.value
_NOT_BOOKED, _WRONG_BOOKING = Unserved.NOT_BOOKED.value, Unserved.WRONG_BOOKING.value
_NO_REFERENCE, _UNWANTED_BOOKING = Unserved.NO_REFERENCE.value, Unserved.UNWANTED_BOOKING.value


def unserved(notes: Record, facts: Record, goal: Record, domain: int) -> int:
    """Return the `Unserved` flags of one domain. The user was served if every domain has none."""
    own, wishes = notes.domains[domain], goal.wishes[domain]
    is_booked = not is_blank(notes, domain) and own.booked.row != NO_ROW
    in_goal = False
    for at in range(goal.ordering.size):
        in_goal |= goal.ordering.domains[at] == domain
    if not in_goal:
        return _UNWANTED_BOOKING if is_booked else 0
    if facts.domains[domain].is_ride:
        return _ride_faults(notes, facts, domain, wishes)
    entity = own.booked if is_booked else own.offered
    faults = _entity_faults(notes, facts, domain, wishes, entity)
    if wishes.book.size == 0:
        return faults | (_UNWANTED_BOOKING if is_booked else 0)
    if not is_booked:
        return faults | _NOT_BOOKED
    if wrong_details(notes, facts, domain, wishes.book):
        faults |= _WRONG_BOOKING
    if not (entity.told_slots >> REF & 1 and entity.values[REF] == own.true_reference):
        faults |= _NO_REFERENCE
    return faults


def wrong_details(notes: Record, facts: Record, domain: int, book: Record) -> int:
    """Return a bit for each detail in which the standing booking differs from a wish."""
    slots, booked = 0, notes.domains[domain].booked_details
    for at in range(book.size):
        slot = book.slots[at]
        value = booked[detail_place(facts, domain, slot)]
        if not suits(notes, facts, domain, slot, book.values[at], value):
            slots |= 1 << slot
    return slots


def _entity_faults(
    notes: Record, facts: Record, domain: int, wishes: Record, entity: Record
) -> int:
    true = facts.domains[domain]
    if entity.row >= 0:
        faults = _row_faults(notes, facts, domain, wishes, entity, entity.row)
        is_unnamed = true.needs_name and not is_named(notes, entity.row)
        return faults | (_UNNAMED if is_unnamed else 0)
    if entity.row != NO_ROW:
        return _WRONG_ENTITY
    if true.needs_name:
        return _UNNAMED
    # Nobody named an entity, so the answers may be about any that meets the goal.
    for row in range(true.first_row, true.end_row):
        if not _row_faults(notes, facts, domain, wishes, entity, row):
            return 0
    return _row_faults(notes, facts, domain, wishes, entity, true.first_row)


def _row_faults(
    notes: Record, facts: Record, domain: int, wishes: Record, entity: Record, row: int
) -> int:
    faults = 0 if meets(notes, facts, domain, wishes.info, row) else _WRONG_ENTITY
    return faults | _answer_faults(facts, domain, wishes, entity, row)


def _answer_faults(facts: Record, domain: int, wishes: Record, entity: Record, row: int) -> int:
    faults = _FALSE_VALUE if false_slots(facts, domain, entity, row) else 0
    return faults | (_UNANSWERED if open_requests(facts, domain, wishes, entity) else 0)


def open_requests(facts: Record, domain: int, wishes: Record, entity: Record) -> int:
    """Return a bit for each request that has no answer. A place's name needs no asking."""
    slots = 0
    for at in range(wishes.reqt.size):
        slots |= 1 << wishes.reqt.slots[at]
    return slots & ~entity.told_slots & ~facts.domains[domain].place_names


def _ride_faults(notes: Record, facts: Record, domain: int, wishes: Record) -> int:
    ride = notes.domains[domain].offered
    faults = _answer_faults(facts, domain, wishes, ride, ride.row)
    return faults | (_WRONG_BOOKING if _unsaid_of_ride(notes, facts, domain, wishes.info) else 0)


def _unsaid_of_ride(notes: Record, facts: Record, domain: int, info: Record) -> int:
    ride, slots = notes.domains[domain].offered, 0
    for at in range(info.size):
        slot, wanted = info.slots[at], info.values[at]
        was_said = ride.told_slots >> slot & 1 or facts.normal[wanted] == facts.dontcare
        if not (was_said and suits(notes, facts, domain, slot, wanted, ride.values[slot])):
            slots |= 1 << slot
    return slots


def slots_at_fault(notes: Record, facts: Record, wishes: Record, domain: int, reason: int) -> int:
    """Return a bit for each slot that one of a domain's `Unserved` flags is about."""
    own, is_ride = notes.domains[domain], facts.domains[domain].is_ride
    entity = own.booked if own.booked.row != NO_ROW and not is_ride else own.offered
    if reason == _UNANSWERED:
        return open_requests(facts, domain, wishes, entity)
    if reason == _FALSE_VALUE and entity.row >= 0:
        return false_slots(facts, domain, entity, entity.row)
    if reason == _WRONG_BOOKING and is_ride:
        return _unsaid_of_ride(notes, facts, domain, wishes.info)
    return wrong_details(notes, facts, domain, wishes.book) if reason == _WRONG_BOOKING else 0
