"""How the judge follows a dialogue: which entity is in focus, and what was told about it."""

from multiwoz_gym.domain.codes import GENERAL, INFORM, NO_SLOT, OFFERBOOK, RECOMMEND, REF, SELECT
from multiwoz_gym.domain.served.facts import NO_ROW, SAME_ALIAS, SAME_NAME
from multiwoz_gym.domain.served.matching import is_on_route, limit_slack, suits_better
from multiwoz_gym.domain.served.notes import NAMES_REMEMBERED, Record

NO_SUCH_ROW = -2
"""The row of an entity that was singled out, but that the database doesn't have."""


def start_notes(notes: Record, facts: Record, goal: Record, only_nearest: bool) -> bool:
    """Forget the last dialogue. Return False if nothing is within a bound that ranks entities.

    :param only_nearest: Whether a domain's `nearest` limits the entities that meet the goal.
    """
    for domain in range(GENERAL):
        notes.ranking_slots[domain] = NO_SLOT
        if not is_blank(notes, domain):
            _forget(notes, facts, domain)
    notes.names_said, is_possible = 0, True
    for at in range(goal.ordering.size):
        domain = goal.ordering.domains[at]
        if only_nearest and facts.domains[domain].nearest:
            is_possible &= limit_slack(notes, facts, domain, goal.wishes[domain].info)
    return is_possible


def is_blank(notes: Record, domain: int) -> bool:
    """Return whether nothing has been said in a domain, so that its notes need not be read."""
    return notes.blank_domains >> domain & 1 == 1


def _forget(notes: Record, facts: Record, domain: int) -> None:
    notes.blank_domains |= 1 << domain
    own, true = notes.domains[domain], facts.domains[domain]
    own.booked_is_in_focus, own.booked.row, own.offered.told_slots = False, NO_ROW, 0
    own.offered.row = true.first_row if true.is_ride else NO_ROW


def in_focus(notes: Record, domain: int) -> Record:
    """Return the entity that the two sides are talking about in a domain."""
    own = notes.domains[domain]
    return own.booked if own.booked_is_in_focus else own.offered


def is_named(notes: Record, row: int) -> bool:
    at = min(notes.names_said, NAMES_REMEMBERED) - 1
    while at >= 0 and notes.named_rows[at] != row:
        at -= 1
    return at >= 0


def naming_slots(facts: Record, domain: int) -> int:
    """Return a bit for each slot by which the system can say which entity it means."""
    return facts.domains[domain].names | facts.domains[domain].aliases


def false_slots(facts: Record, domain: int, entity: Record, row: int) -> int:
    """Return a bit for each slot whose last told value is not that of a row."""
    told, slots, slot = entity.told_slots & facts.domains[domain].columns, 0, 0
    while told >> slot:
        if told >> slot & 1 and entity.values[slot] != facts.cells[row][slot]:
            slots |= 1 << slot
        slot += 1
    return slots


def single_out(notes: Record, facts: Record, domain: int, row: int) -> None:
    """Bring an entity into focus."""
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
    """Rows may share a name. The user takes it for the one that suits its search best."""
    domain, info, true = act.domain, goal.wishes[act.domain].info, facts.domains[act.domain]
    link = SAME_NAME if act.slot == true.name_slot else SAME_ALIAS
    best, row = NO_SUCH_ROW, facts.first_called[facts.normal[act.value]]
    while row != NO_ROW:
        is_meant = true.first_row <= row < true.end_row and is_on_route(facts, domain, info, row)
        if is_meant and (
            best == NO_SUCH_ROW or suits_better(notes, facts, domain, info, row, best)
        ):
            best = row
        row = facts.links[row][link]
    return best


def _note_name(notes: Record, facts: Record, goal: Record, act: Record, is_first: bool) -> None:
    row = _row_called(notes, facts, goal, act)
    note_named(notes, row)
    if is_first:
        single_out(notes, facts, act.domain, row)


def note_named(notes: Record, row: int) -> None:
    """Note that a row's name was said."""
    if row >= 0 and not is_named(notes, row):
        notes.named_rows[notes.names_said % NAMES_REMEMBERED] = row
        notes.names_said += 1


def _note_value(notes: Record, facts: Record, domain: int, slot: int, value: int) -> None:
    entity = in_focus(notes, domain)
    entity.told_slots |= 1 << slot
    entity.values[slot] = facts.normal[value]


def is_telling(facts: Record, act: Record) -> bool:
    """Return whether a system act states something. A choice between areas, say, only asks."""
    if act.intent == SELECT:
        names = naming_slots(facts, act.domain) >> act.slot & 1 == 1
        return names and facts.domains[act.domain].needs_name == 1
    return act.intent == INFORM or act.intent == RECOMMEND or act.intent == OFFERBOOK


def note_system_acts(notes: Record, facts: Record, goal: Record, acts: Record) -> None:
    """Follow a system turn, as the user heard it. Note its bookings first."""
    singled_out = 0
    for at in range(acts.size):
        act = acts.items[at]
        if facts.domains[act.domain].names >> act.slot & 1 and is_telling(facts, act):
            _note_name(notes, facts, goal, act, not singled_out >> act.domain & 1)
            singled_out |= 1 << act.domain
    for at in range(acts.size):
        act = acts.items[at]
        if facts.domains[act.domain].aliases >> act.slot & 1 and is_telling(facts, act):
            _note_name(notes, facts, goal, act, not singled_out >> act.domain & 1)
            singled_out |= 1 << act.domain
    note_values(notes, facts, acts)


def note_values(notes: Record, facts: Record, acts: Record) -> None:
    """Note what a system turn tells of the entities in focus."""
    told = notes.told_this_turn
    for domain in range(len(told)):
        told[domain] = 0
    for at in range(acts.size):
        act = acts.items[at]
        # A slot's later values in one turn are about the other entities of a list.
        is_new = act.domain != GENERAL and not told[act.domain] >> act.slot & 1
        if is_new and is_telling(facts, act):
            told[act.domain] |= 1 << act.slot
            notes.blank_domains &= ~(1 << act.domain)
            own = notes.domains[act.domain]
            if act.slot == REF:
                own.booked.told_slots |= 1 << REF
                own.booked.values[REF] = facts.normal[act.value]
            else:
                _note_value(notes, facts, act.domain, act.slot, act.value)


def note_user_act(notes: Record, facts: Record, goal: Record, act: Record) -> None:
    """Follow what the user really said: it may name an entity, or say where a ride goes."""
    if act.intent != INFORM or facts.normal[act.value] == facts.dontcare:
        return
    names = facts.domains[act.domain].names >> act.slot & 1
    if names:
        _note_name(notes, facts, goal, act, True)
    if names or facts.domains[act.domain].is_ride:
        notes.blank_domains &= ~(1 << act.domain)
        _note_value(notes, facts, act.domain, act.slot, act.value)


def note_booking(
    notes: Record, facts: Record, domain: int, row: int, details: Record, reference: int | str
) -> None:
    """Note a booking that was made, with a detail for each slot. It replaces its domain's last."""
    notes.blank_domains &= ~(1 << domain)
    own = notes.domains[domain]
    if facts.domains[domain].is_ride:
        own.booked.row = row
        return
    single_out(notes, facts, domain, row)
    booked, offered = own.booked, own.offered
    if not own.booked_is_in_focus:
        booked.row, booked.told_slots = row, offered.told_slots
        for slot in range(len(booked.values)):
            booked.values[slot] = offered.values[slot]
        offered.row, offered.told_slots, own.booked_is_in_focus = NO_SUCH_ROW, 0, True
    booked.told_slots &= ~(1 << REF)
    own.true_reference = facts.normal[reference]
    slots, slot = facts.domains[domain].booking_slots, 0
    while slots >> slot:
        if slots >> slot & 1:
            own.booked_details[detail_place(facts, domain, slot)] = facts.normal[details[slot]]
        slot += 1


def note_cancellation(notes: Record, domain: int) -> None:
    """Note that a domain's booking no longer stands, which only a system in words can do."""
    own = notes.domains[domain]
    if own.booked_is_in_focus:
        own.offered.row, own.offered.told_slots = own.booked.row, 0
    own.booked_is_in_focus, own.booked.row = False, NO_ROW


def detail_place(facts: Record, domain: int, slot: int) -> int:
    """Return where a slot comes among the details of its domain's bookings."""
    earlier, place = facts.domains[domain].booking_slots & (1 << slot) - 1, 0
    while earlier:
        earlier &= earlier - 1
        place += 1
    return place
