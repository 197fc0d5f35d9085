"""ConvLab's evaluator: it notes what the system says, and scores the dialogue against the goal."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from multiwoz_gym.cambridge.codes import (
    ARRIVE_BY,
    DEPARTURE,
    DESTINATION,
    HOTEL,
    INVALID,
    LEAVE_AT,
    RESTAURANT,
    TAXI,
    TRAIN,
    VALID,
)
from multiwoz_gym.cambridge.compiled.agenda_user import in_time
from multiwoz_gym.domain.codes import BOOK, INFORM, OFFERBOOK, RECOMMEND, UNKNOWN
from multiwoz_gym.domain.outcome import Fault
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record
from multiwoz_gym.engines.compiled.rules import database
from multiwoz_gym.engines.compiled.rules.containers import ABSENT, position, slot_set
from multiwoz_gym.engines.compiled.rules.wishes import is_unsure

_NOT_BOOKED, _UNANSWERED = Fault.NOT_BOOKED.value, Fault.UNANSWERED.value
_WRONG_ENTITY, _WRONG_BOOKING = Fault.WRONG_ENTITY.value, Fault.WRONG_BOOKING.value


@rule
def start_judge(dialogue: Record) -> None:
    dialogue.invalid_informs = 0
    for notes in dialogue.notes:
        notes.informed_slots, notes.booked_row = 0, ABSENT
        notes.answers[:] = UNKNOWN


@rule
def note_system_turn(dialogue: Record, tables: Record) -> None:
    for at in range(dialogue.system_acts.size):
        act = dialogue.system_acts.items[at]
        if act.intent in (INFORM, RECOMMEND, OFFERBOOK):
            _note_value(dialogue, tables, act)
        elif act.intent == BOOK and act.domain != TAXI:
            _note_booking(dialogue, act.domain)


@rule
def _note_value(dialogue: Record, tables: Record, act: Record) -> None:
    notes = dialogue.notes[act.domain]
    verdict = database.reading(tables, act.domain, act.slot, act.value).verdict
    if verdict == VALID:
        notes.informed_slots |= 1 << act.slot
    elif verdict == INVALID:
        dialogue.invalid_informs += 1
    if act.intent != OFFERBOOK and dialogue.progress[act.domain].in_goal:
        request = position(dialogue.goal.wishes[act.domain].reqt, act.slot)
        if request != ABSENT:
            # ConvLab puts quotes around these, so that even a true "no" matches no row.
            notes.answers[request] = UNKNOWN if is_unsure(act.value) else act.value


@rule
def _note_booking(dialogue: Record, domain: int) -> None:
    """Only a domain's first booking counts."""
    notes, known = dialogue.notes[domain], dialogue.knowledge[domain]
    if notes.booked_row == ABSENT and known.match_count > 0:
        notes.booked_row, notes.booked_right = known.matches[0], True
        book = dialogue.goal.wishes[domain].book
        for at in range(book.size):
            notes.booked_right &= known.belief[book.slots[at]] == book.values[at]


@rule
def judge(dialogue: Record, tables: Record, status: Record) -> None:
    """Write ConvLab's scores, and the faults of each domain."""
    outcome = status.outcome
    _score_informs(dialogue, tables, outcome)
    faults = 0
    for at in range(dialogue.goal.ordering.size):
        domain = dialogue.goal.ordering.domains[at]
        status.faults[domain] = _faults(dialogue, tables, domain)
        faults |= status.faults[domain]
    total, bookings = 0.0, 0
    for domain in (RESTAURANT, TRAIN, HOTEL):  # ConvLab's order, for the same rounding.
        rate = _book_rate(dialogue, tables, domain) if status.in_goal[domain] else np.nan
        if not np.isnan(rate):
            total, bookings = total + rate, bookings + 1
    outcome.book_rate = total / bookings if bookings else np.nan
    judged = bookings > 0 or not np.isnan(outcome.inform_recall)
    outcome.success = judged and total == bookings and faults & (_UNANSWERED | _WRONG_ENTITY) == 0
    outcome.strict_success = outcome.success and faults == 0
    outcome.complete = outcome.success or faults & (_NOT_BOOKED | _UNANSWERED) == 0


@rule
def _score_informs(dialogue: Record, tables: Record, outcome: Record) -> None:
    answered = requested = 0
    unasked = dialogue.invalid_informs
    for domain in range(len(dialogue.notes)):
        informed, wishes = dialogue.notes[domain].informed_slots, dialogue.goal.wishes[domain]
        if dialogue.progress[domain].in_goal:
            requested += wishes.reqt.size
            for at in range(wishes.reqt.size):
                answered += informed >> wishes.reqt.slots[at] & 1
            informed &= ~(slot_set(wishes.reqt) | slot_set(wishes.info))
        while informed:
            unasked += tables.fields[domain, trailing_zeros(informed)].counts_if_unasked
            informed &= informed - 1
    if requested == 0:
        outcome.inform_precision = outcome.inform_recall = outcome.inform_f1 = np.nan
    elif answered:
        outcome.inform_precision = precision = answered / (answered + unasked)
        outcome.inform_recall = recall = answered / requested
        outcome.inform_f1 = 2 * precision * recall / (precision + recall)


@rule
def _faults(dialogue: Record, tables: Record, domain: int) -> int:
    wishes, notes = dialogue.goal.wishes[domain], dialogue.notes[domain]
    faults = 0
    if slot_set(wishes.reqt) & ~notes.informed_slots:
        faults |= _UNANSWERED
    elif not _is_consistent(dialogue, tables, domain):
        faults |= _WRONG_ENTITY
    if wishes.book.size == 0:
        return faults
    if notes.booked_row == ABSENT:
        return faults | _NOT_BOOKED
    if _book_rate(dialogue, tables, domain) < 1:
        faults |= _WRONG_ENTITY
    return faults if notes.booked_right else faults | _WRONG_BOOKING


@rule
def _is_consistent(dialogue: Record, tables: Record, domain: int) -> bool:
    """Whether one row, the booked one if any, meets the constraints and has all the answers."""
    wishes, notes = dialogue.goal.wishes[domain], dialogue.notes[domain]
    query = database.select_by_goal(dialogue, tables, domain, wishes.info)
    for at in range(wishes.reqt.size):
        database.narrow(query, tables, domain, wishes.reqt.slots[at], notes.answers[at])
    if wishes.book.size and notes.booked_row != ABSENT:
        return database.is_selected(query, tables, notes.booked_row)
    return database.any_selected(query, tables)


@rule
def _book_rate(dialogue: Record, tables: Record, domain: int) -> float:
    """The share of constraints, a train's stations aside, that the booked row meets; or NaN."""
    wishes, row = dialogue.goal.wishes[domain], dialogue.notes[domain].booked_row
    if wishes.book.size == 0 or wishes.info.size == 0:
        return np.nan
    if row == ABSENT:
        return 0.0
    met = judged = 0
    for at in range(wishes.info.size):
        slot, wanted = wishes.info.slots[at], wishes.info.values[at]
        if slot != DEPARTURE and slot != DESTINATION:
            booked = database.cell(tables, domain, row, slot)
            timed = slot in (LEAVE_AT, ARRIVE_BY)
            met += in_time(tables, slot, wanted, booked) if timed else booked == wanted
            judged += 1
    return met / judged if judged else np.nan
