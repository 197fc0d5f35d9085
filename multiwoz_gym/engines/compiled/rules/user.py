"""The agenda user: how it takes what the system says."""

from multiwoz_gym.domain.codes import (
    ANY,
    ARRIVE_BY,
    BOOK,
    CHOICE,
    DEPARTURE,
    DESTINATION,
    DONTCARE,
    EMPTY,
    GENERAL,
    HOSPITAL,
    INFORM,
    LEAVE_AT,
    NAME,
    NO,
    NO_DOMAIN,
    NO_SLOT,
    NONE,
    NOOFFER,
    NOT_BOOK,
    OFFERBOOK,
    POLICE,
    RECOMMEND,
    REQUEST,
    SELECT,
    TAXI,
    THE_PLACE,
    UNKNOWN,
    ZERO,
)
from multiwoz_gym.domain.outcome import MAX_TURNS
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record
from multiwoz_gym.engines.compiled.rules import agenda
from multiwoz_gym.engines.compiled.rules.containers import (
    get,
    has,
    move_forward,
    same_kind,
    slot_set,
)
from multiwoz_gym.engines.compiled.rules.database import reading
from multiwoz_gym.engines.compiled.rules.draws import below, uniform
from multiwoz_gym.engines.compiled.rules.goals import taxi_ends


@rule
def is_unsure(value: int) -> bool:
    return UNKNOWN <= value <= NO


@rule
def start_user(dialogue: Record) -> None:
    user, goal = dialogue.user, dialogue.goal
    user.domain = NO_DOMAIN
    for progress in user.progress:
        progress.in_goal = False
    agenda.close(user)
    for at in range(goal.ordering.size - 1, -1, -1):
        domain = goal.ordering.domains[at]
        progress = user.progress[domain]
        progress.in_goal, progress.booked, progress.answered_slots = True, False, 0
        progress.failing = goal.wishes[domain].fail_info.size > 0
        _push_shuffled(dialogue, domain, _constraints(dialogue, domain))
        agenda.push(dialogue, INFORM, domain, NO_SLOT, NONE)


@rule
def _push_shuffled(dialogue: Record, domain: int, constraints: Record) -> None:
    uniform(dialogue.stream)  # ConvLab draws how many to take, though it takes them all.
    # Pushing draws too, so the whole order is drawn before anything is pushed.
    shuffled = dialogue.user.shuffled
    dialogue.user.shuffled = constraints
    for place in range(shuffled.size):
        move_forward(shuffled, place + below(dialogue.stream, shuffled.size - place), place)
    for at in range(shuffled.size):
        agenda.push(dialogue, INFORM, domain, shuffled.slots[at], shuffled.values[at])


@rule
def respond(dialogue: Record, tables: Record) -> None:
    user = dialogue.user
    user.pushes = 0
    if not (dialogue.turn < MAX_TURNS and _listen(dialogue, tables) and _plan(dialogue)):
        agenda.close(user)
    agenda.pop_turn(dialogue)
    domain = dialogue.user_acts.items[0].domain
    if domain not in (GENERAL, HOSPITAL, POLICE):
        user.domain = domain


@rule
def _constraints(dialogue: Record, domain: int) -> Record:
    wishes = dialogue.goal.wishes[domain]
    return wishes.fail_info if dialogue.user.progress[domain].failing else wishes.info


@rule
def _booking(wishes: Record) -> Record:
    """The mask forbids `nobook`, so a booking that is meant to fail is never given up."""
    return wishes.fail_book if wishes.fail_book.size else wishes.book


@rule
def _wanted(dialogue: Record, domain: int, slot: int) -> int:
    value = get(_constraints(dialogue, domain), slot)
    return value if value != EMPTY else get(_booking(dialogue.goal.wishes[domain]), slot)


@rule
def _concerns(dialogue: Record, tables: Record, act: Record) -> bool:
    return (
        dialogue.user.progress[act.domain].in_goal
        and tables.fields[act.domain, act.slot].user_hears
    )


@rule
def _listen(dialogue: Record, tables: Record) -> bool:
    """Take in the system's turn. False if the user gives up."""
    user, acts = dialogue.user, dialogue.system_acts
    for at in range(acts.size):
        act = acts.items[at]
        if _concerns(dialogue, tables, act):
            user.domain = act.domain
            if act.intent == NOOFFER and not _hear_nooffer(dialogue, act.domain):
                return False
    for at in range(acts.size):
        act = acts.items[at]
        if not _concerns(dialogue, tables, act):
            continue
        if act.intent in (INFORM, RECOMMEND):
            _hear_inform(dialogue, tables, act)
        elif act.intent == REQUEST:
            _hear_request(dialogue, act)
        elif act.intent == BOOK:
            user.progress[act.domain].booked = True
        elif act.intent == SELECT and _opens_group(acts, at):
            _hear_select(dialogue, tables, at)
    for at in range(acts.size):
        act = acts.items[at]
        if act.intent in (INFORM, RECOMMEND) and act.slot == NAME:
            agenda.remove(user.agenda, INFORM, act.domain, CHOICE)
        # Any talk of booking is declined for the current domain, whichever it was about.
        if act.intent in (BOOK, OFFERBOOK) and _opens_group(acts, at):
            _decline_booking(dialogue)
    return True


@rule
def _opens_group(acts: Record, at: int) -> bool:
    return at == 0 or not same_kind(acts.items[at], acts.items[at - 1])


@rule
def _decline_booking(dialogue: Record) -> None:
    domain = dialogue.user.domain
    if domain != NO_DOMAIN and dialogue.goal.wishes[domain].book.size == 0:
        agenda.push(dialogue, INFORM, domain, NOT_BOOK, NONE)


@rule
def _hear_nooffer(dialogue: Record, domain: int) -> bool:
    wishes, progress = dialogue.goal.wishes[domain], dialogue.user.progress[domain]
    if not progress.failing:
        return wishes.reqt.size == 0
    for at in range(wishes.info.size):
        slot, value = wishes.info.slots[at], wishes.info.values[at]
        if get(wishes.fail_info, slot) != value:
            agenda.push(dialogue, INFORM, domain, slot, value)
    progress.failing = False
    return True


@rule
def _still_describing(dialogue: Record, domain: int) -> bool:
    constraints, _, _ = agenda.pending(dialogue.user.agenda, domain)
    return constraints


@rule
def _take_answer(dialogue: Record, domain: int, slot: int) -> None:
    agenda.remove(dialogue.user.agenda, REQUEST, domain, slot)
    dialogue.user.progress[domain].answered_slots |= 1 << slot


@rule
def _hear_inform(dialogue: Record, tables: Record, act: Record) -> None:
    domain, slot = act.domain, act.slot
    wanted = _wanted(dialogue, domain, slot)
    if slot == CHOICE:
        if act.value > ZERO + 1:
            agenda.push(dialogue, INFORM, domain, CHOICE, ANY)
    elif has(dialogue.goal.wishes[domain].reqt, slot):
        if not _still_describing(dialogue, domain):
            _take_answer(dialogue, domain, slot)
    elif wanted != EMPTY:
        offered = reading(tables, domain, slot, act.value).by_user
        if slot in (LEAVE_AT, ARRIVE_BY) and not dialogue.user.progress[domain].failing:
            suits = in_time(tables, slot, wanted, offered)
        else:
            suits = offered == wanted
        if not suits:
            agenda.push(dialogue, INFORM, domain, slot, wanted)


@rule
def in_time(tables: Record, slot: int, wanted: int, offered: int) -> bool:
    """Whether a time meets a bound. What cannot be read as a time does."""
    bound, time = tables.clock[wanted], tables.clock[offered]
    return bound < 0 or time < 0 or (time >= bound if slot == LEAVE_AT else time <= bound)


@rule
def _hear_request(dialogue: Record, act: Record) -> None:
    domain, slot = act.domain, act.slot
    if has(dialogue.goal.wishes[domain].reqt, slot):
        return
    value = _wanted(dialogue, domain, slot)
    if value == EMPTY:
        travelling = domain == TAXI and slot in (DEPARTURE, DESTINATION)
        value = _taxi_end(dialogue.goal, slot) if travelling else DONTCARE
    agenda.push(dialogue, INFORM, domain, slot, value)


@rule
def _taxi_end(goal: Record, slot: int) -> int:
    origin, destination = taxi_ends(goal)
    place = origin if slot == DEPARTURE else destination
    if place == NO_DOMAIN:
        return DONTCARE
    name = get(goal.wishes[place].info, NAME)
    return THE_PLACE + place if name == EMPTY or is_unsure(name) else name


@rule
def _hear_select(dialogue: Record, tables: Record, first: int) -> None:
    """Only the first option's slot is checked against the goal; failing that, any will do."""
    acts = dialogue.system_acts
    domain, slot = acts.items[first].domain, acts.items[first].slot
    wanted = _wanted(dialogue, domain, slot)
    if wanted != EMPTY:
        agenda.push(dialogue, INFORM, domain, slot, wanted)
    elif not _still_describing(dialogue, domain):
        end = first + 1
        while end < acts.size and not _opens_group(acts, end):
            end += 1
        chosen = acts.items[first + below(dialogue.stream, end - first)]
        value = reading(tables, domain, chosen.slot, chosen.value).by_user
        agenda.push(dialogue, INFORM, domain, chosen.slot, value)
        if has(dialogue.goal.wishes[domain].reqt, chosen.slot):
            _take_answer(dialogue, domain, chosen.slot)


@rule
def _plan(dialogue: Record) -> bool:
    """Queue what the first unfinished domain still needs. False if all are finished."""
    goal = dialogue.goal
    for at in range(goal.ordering.size):
        domain = goal.ordering.domains[at]
        wishes, progress = goal.wishes[domain], dialogue.user.progress[domain]
        open_slots = slot_set(wishes.reqt) & ~progress.answered_slots
        if open_slots == 0 and (progress.booked or wishes.book.size == 0):
            continue
        describing, requesting, booking = agenda.pending(dialogue.user.agenda, domain)
        if open_slots and not (describing or requesting):
            name = open_slots & 1 << NAME  # A name is asked for first, and alone.
            _push_each(dialogue, REQUEST, domain, wishes.reqt, name if name else open_slots)
        elif open_slots == 0 and not (describing or booking):
            _push_each(dialogue, INFORM, domain, _booking(wishes), slot_set(_booking(wishes)))
        return True
    return False


@rule
def _push_each(dialogue: Record, intent: int, domain: int, part: Record, slots: int) -> None:
    for at in range(part.size):
        if slots >> part.slots[at] & 1:
            agenda.push(dialogue, intent, domain, part.slots[at], part.values[at])
