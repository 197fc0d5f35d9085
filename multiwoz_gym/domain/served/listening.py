"""How the judge follows a dialogue: which entity is in focus, and what was told about it."""

from multiwoz_gym.domain.codes import (
    BOOKING_DETAILS,
    DEPARTMENT,
    GENERAL,
    HOSPITAL,
    INFORM,
    LEAVE_AT,
    NAME,
    NO_SLOT,
    OFFERBOOK,
    RECOMMEND,
    REF,
    SELECT,
    TAXI,
    TRAIN,
    TRAIN_ID,
)
from multiwoz_gym.domain.served.facts import NO_ROW
from multiwoz_gym.domain.served.matching import ANY_SLACK, is_on_route, limit_slack, suits_better
from multiwoz_gym.domain.served.notes import ROWS_PER_WORD, Record

NO_SUCH_ROW = -2
"""The row of an entity that was singled out, but that the database doesn't have."""


def start_notes(notes: Record, facts: Record, goal: Record, nearest_trains: int) -> bool:
    """Forget the last dialogue, and return whether a train exists, if one is wanted.

    :param nearest_trains: How many trains meet the goal, the nearest in time first; 0 for all.
    """
    for domain in range(len(notes.domains)):
        if not is_blank(notes, domain):
            _forget(notes, facts, domain)
    notes.ranking_slot, notes.slack = NO_SLOT, ANY_SLACK
    for at in range(goal.ordering.size):
        if goal.ordering.domains[at] == TRAIN and nearest_trains:
            return limit_slack(notes, facts, goal.wishes[TRAIN].info, nearest_trains)
    return True


def is_blank(notes: Record, domain: int) -> bool:
    """Return whether nothing has been said in a domain, so that its notes need not be read."""
    return notes.blank_domains >> domain & 1 == 1


def _forget(notes: Record, facts: Record, domain: int) -> None:
    notes.blank_domains |= 1 << domain
    own = notes.domains[domain]
    own.booked_is_in_focus, own.booked.row, own.offered.told_slots = False, NO_ROW, 0
    own.offered.row = facts.first_rows[TAXI] if domain == TAXI else NO_ROW
    first, last = facts.first_rows[domain], facts.first_rows[domain + 1] - 1
    for word in range(first // ROWS_PER_WORD, last // ROWS_PER_WORD + 1):
        notes.named_rows[word] = 0


def in_focus(notes: Record, domain: int) -> Record:
    """Return the entity that the two sides are talking about in a domain."""
    own = notes.domains[domain]
    return own.booked if own.booked_is_in_focus else own.offered


def is_named(notes: Record, row: int) -> bool:
    """Return whether either side has said a row's name."""
    return (notes.named_rows[row // ROWS_PER_WORD] >> row % ROWS_PER_WORD) & 1 == 1


def naming_slot(domain: int) -> int:
    """Return the slot that tells one of a domain's entities from the others."""
    return TRAIN_ID if domain == TRAIN else DEPARTMENT if domain == HOSPITAL else NAME


def false_slots(facts: Record, domain: int, entity: Record, row: int) -> int:
    """Return a bit for each slot whose last told value is not that of a row."""
    told, slots, slot = entity.told_slots & facts.columns[domain], 0, 0
    while told >> slot:
        if told >> slot & 1 and entity.values[slot] != facts.cells[row][slot]:
            slots |= 1 << slot
        slot += 1
    return slots


def _single_out(notes: Record, facts: Record, domain: int, row: int) -> None:
    own = notes.domains[domain]
    own.booked_is_in_focus = row == own.booked.row
    offered = own.offered
    if own.booked_is_in_focus or row == offered.row:
        return
    # What was told before any entity was in focus counts for the first, where it is true of it.
    if offered.row == NO_ROW and row >= 0:
        offered.told_slots &= ~false_slots(facts, domain, offered, row)
    else:
        offered.told_slots = 0
    offered.row = row


def _row_called(notes: Record, facts: Record, goal: Record, act: Record) -> int:
    """Many trains share an id or a time. The user takes it for the one that suits it best."""
    domain, info = act.domain, goal.wishes[act.domain].info
    best, row = NO_SUCH_ROW, facts.first_called[facts.normal[act.value]]
    while row != NO_ROW:
        if facts.first_rows[domain] <= row < facts.first_rows[domain + 1]:
            if domain != TRAIN:
                return row
            if is_on_route(facts, info, row) and (
                best == NO_SUCH_ROW or suits_better(notes, facts, info, row, best)
            ):
                best = row
        row = facts.next_called[row][int(act.slot == LEAVE_AT)]
    return best


def _note_name(notes: Record, facts: Record, goal: Record, act: Record, is_first: bool) -> None:
    row = _row_called(notes, facts, goal, act)
    if row >= 0:
        notes.named_rows[row // ROWS_PER_WORD] |= 1 << row % ROWS_PER_WORD
    if is_first:
        _single_out(notes, facts, act.domain, row)


def _note_value(notes: Record, facts: Record, domain: int, slot: int, value: int) -> None:
    entity = in_focus(notes, domain)
    entity.told_slots |= 1 << slot
    entity.values[slot] = facts.normal[value]


def is_telling(act: Record) -> bool:
    """Return whether a system act states something. A choice between areas, say, only asks."""
    if act.intent == SELECT:
        return act.slot == NAME or (act.domain == TRAIN and act.slot in (TRAIN_ID, LEAVE_AT))
    return act.intent == INFORM or act.intent == RECOMMEND or act.intent == OFFERBOOK


def note_system_acts(notes: Record, facts: Record, goal: Record, acts: Record) -> None:
    """Follow a system turn. Note its bookings first."""
    singled_out = 0
    for at in range(acts.size):
        act = acts.items[at]
        if act.slot == naming_slot(act.domain) and is_telling(act) and act.domain != TAXI:
            _note_name(notes, facts, goal, act, not singled_out >> act.domain & 1)
            singled_out |= 1 << act.domain
    for at in range(acts.size):
        act = acts.items[at]
        if act.slot == LEAVE_AT and act.domain == TRAIN and is_telling(act):
            _note_name(notes, facts, goal, act, not singled_out >> TRAIN & 1)
            singled_out |= 1 << TRAIN
    told = notes.told_this_turn
    for domain in range(len(told)):
        told[domain] = 0
    for at in range(acts.size):
        act = acts.items[at]
        # A slot's later values in one turn are about the other entities of a list.
        if is_telling(act) and act.domain != GENERAL and not told[act.domain] >> act.slot & 1:
            told[act.domain] |= 1 << act.slot
            notes.blank_domains &= ~(1 << act.domain)
            own = notes.domains[act.domain]
            if act.slot == REF:
                own.booked.told_slots |= 1 << REF
                own.booked.values[REF] = facts.normal[act.value]
            else:
                _note_value(notes, facts, act.domain, act.slot, act.value)


def note_user_act(notes: Record, facts: Record, goal: Record, act: Record) -> None:
    """Follow one of the user's acts: it may name an entity, or say where and when a taxi goes."""
    if act.intent != INFORM or facts.normal[act.value] == facts.dontcare:
        return
    names = act.domain != TAXI and act.slot == naming_slot(act.domain)
    if names:
        _note_name(notes, facts, goal, act, True)
    if names or act.domain == TAXI:
        notes.blank_domains &= ~(1 << act.domain)
        _note_value(notes, facts, act.domain, act.slot, act.value)


def note_booking(
    notes: Record, facts: Record, domain: int, row: int, details: Record, reference: int | str
) -> None:
    """Note a booking that was made. It replaces any earlier one in its domain."""
    notes.blank_domains &= ~(1 << domain)
    own = notes.domains[domain]
    if domain == TAXI:
        own.booked.row = row
        return
    _single_out(notes, facts, domain, row)
    booked, offered = own.booked, own.offered
    if not own.booked_is_in_focus:
        booked.row, booked.told_slots = row, offered.told_slots
        for slot in range(len(booked.values)):
            booked.values[slot] = offered.values[slot]
        offered.row, offered.told_slots, own.booked_is_in_focus = NO_SUCH_ROW, 0, True
    booked.told_slots &= ~(1 << REF)
    own.true_reference = facts.normal[reference]
    for place in range(len(BOOKING_DETAILS)):
        own.booked_details[place] = facts.normal[details[BOOKING_DETAILS[place]]]
