"""Whether the user was served, from the judge's notes at the end of a dialogue."""

from multiwoz_gym.domain.codes import BOOKING_DETAILS, HOSPITAL, NAME, POLICE, REF, TAXI
from multiwoz_gym.domain.outcome import Unserved
from multiwoz_gym.domain.served.facts import NO_ROW
from multiwoz_gym.domain.served.listening import false_slots, is_blank, is_named
from multiwoz_gym.domain.served.matching import meets, suits
from multiwoz_gym.domain.served.notes import Record

# Numba reads plain numbers, and no flags.
_UNNAMED, _WRONG_ENTITY = Unserved.UNNAMED.value, Unserved.WRONG_ENTITY.value
_UNANSWERED, _FALSE_VALUE = Unserved.UNANSWERED.value, Unserved.FALSE_VALUE.value
_NOT_BOOKED, _WRONG_BOOKING = Unserved.NOT_BOOKED.value, Unserved.WRONG_BOOKING.value
_NO_REFERENCE, _UNWANTED_BOOKING = Unserved.NO_REFERENCE.value, Unserved.UNWANTED_BOOKING.value


def needs_name(domain: int) -> bool:
    """Return whether the user must learn which of a domain's entities is meant."""
    return domain != HOSPITAL and domain != POLICE and domain != TAXI


def unserved(notes: Record, facts: Record, goal: Record, domain: int) -> int:
    """Return the `Unserved` flags of one domain. The user was served if every domain has none."""
    own, wishes = notes.domains[domain], goal.wishes[domain]
    is_booked = not is_blank(notes, domain) and own.booked.row != NO_ROW
    in_goal = False
    for at in range(goal.ordering.size):
        in_goal |= goal.ordering.domains[at] == domain
    if not in_goal:
        return _UNWANTED_BOOKING if is_booked else 0
    if domain == TAXI:
        return _taxi_faults(notes, facts, wishes)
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
        slot, wanted, place = book.slots[at], book.values[at], 0
        while BOOKING_DETAILS[place] != slot:  # Numba has no `index` here.
            place += 1
        if not suits(notes, facts, domain, slot, wanted, booked[place]):
            slots |= 1 << slot
    return slots


def _entity_faults(
    notes: Record, facts: Record, domain: int, wishes: Record, entity: Record
) -> int:
    if entity.row >= 0:
        faults = _row_faults(notes, facts, domain, wishes, entity, entity.row)
        return faults | (_UNNAMED if needs_name(domain) and not is_named(notes, entity.row) else 0)
    if entity.row != NO_ROW:
        return _WRONG_ENTITY
    if needs_name(domain):
        return _UNNAMED
    # Nobody named a department, so the answers may be about any that meets the goal.
    first = facts.first_rows[domain]
    for row in range(first, facts.first_rows[domain + 1]):
        if not _row_faults(notes, facts, domain, wishes, entity, row):
            return 0
    return _row_faults(notes, facts, domain, wishes, entity, first)


def _row_faults(
    notes: Record, facts: Record, domain: int, wishes: Record, entity: Record, row: int
) -> int:
    faults = 0 if meets(notes, facts, domain, wishes.info, row) else _WRONG_ENTITY
    return faults | _answer_faults(facts, domain, wishes, entity, row)


def _answer_faults(facts: Record, domain: int, wishes: Record, entity: Record, row: int) -> int:
    faults = _FALSE_VALUE if false_slots(facts, domain, entity, row) else 0
    return faults | (_UNANSWERED if open_requests(domain, wishes, entity) else 0)


def open_requests(domain: int, wishes: Record, entity: Record) -> int:
    """Return a bit for each request that has no answer. A place's name needs no asking."""
    slots = 0
    for at in range(wishes.reqt.size):
        slots |= 1 << wishes.reqt.slots[at]
    return slots & ~entity.told_slots & ~(1 << NAME if needs_name(domain) else 0)


def _taxi_faults(notes: Record, facts: Record, wishes: Record) -> int:
    taxi = notes.domains[TAXI].offered
    faults = _answer_faults(facts, TAXI, wishes, taxi, taxi.row)
    return faults | (_WRONG_BOOKING if _unsaid_of_ride(notes, facts, wishes.info) else 0)


def _unsaid_of_ride(notes: Record, facts: Record, info: Record) -> int:
    taxi, slots = notes.domains[TAXI].offered, 0
    for at in range(info.size):
        slot, wanted = info.slots[at], info.values[at]
        was_said = taxi.told_slots >> slot & 1 or facts.normal[wanted] == facts.dontcare
        if not (was_said and suits(notes, facts, TAXI, slot, wanted, taxi.values[slot])):
            slots |= 1 << slot
    return slots


def slots_at_fault(notes: Record, facts: Record, wishes: Record, domain: int, reason: int) -> int:
    """Return a bit for each slot that one of a domain's `Unserved` flags is about."""
    own = notes.domains[domain]
    entity = own.booked if own.booked.row != NO_ROW and domain != TAXI else own.offered
    if reason == _UNANSWERED:
        return open_requests(domain, wishes, entity)
    if reason == _FALSE_VALUE and entity.row >= 0:
        return false_slots(facts, domain, entity, entity.row)
    if reason == _WRONG_BOOKING and domain == TAXI:
        return _unsaid_of_ride(notes, facts, wishes.info)
    return wrong_details(notes, facts, domain, wishes.book) if reason == _WRONG_BOOKING else 0
