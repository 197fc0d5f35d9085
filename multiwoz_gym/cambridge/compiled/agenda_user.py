"""ConvLab's agenda user: how it takes what the system says. In v1 its faults are repaired."""

from multiwoz_gym.cambridge.codes import ARRIVE_BY, HOSPITAL, LEAVE_AT, NAME, POLICE
from multiwoz_gym.cambridge.compiled import agenda
from multiwoz_gym.domain.codes import (
    ANY,
    BOOK,
    CHOICE,
    DONTCARE,
    EMPTY,
    GENERAL,
    INFORM,
    NO_DOMAIN,
    NO_SLOT,
    NONE,
    NOOFFER,
    NOT_BOOK,
    OFFERBOOK,
    RECOMMEND,
    REQUEST,
    SELECT,
    ZERO,
)
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record
from multiwoz_gym.engines.compiled.rules import wishes
from multiwoz_gym.engines.compiled.rules.containers import (
    get,
    has,
    move_forward,
    same_kind,
    slot_set,
)
from multiwoz_gym.engines.compiled.rules.database import reading
from multiwoz_gym.engines.compiled.rules.draws import below, uniform
from multiwoz_gym.engines.compiled.rules.memory import BOOKED, TOLD, details_to_mend


@rule
def start_user(dialogue: Record) -> None:
    """Fill the agenda with the constraints of each domain, the first domain on top."""
    user, goal = dialogue.user, dialogue.goal
    user.domain = NO_DOMAIN
    user.is_v1 = dialogue.is_v1
    agenda.close(user)
    for at in range(goal.ordering.size - 1, -1, -1):
        domain = goal.ordering.domains[at]
        user.answered_slots[domain] = 0
        _push_shuffled(dialogue, domain, wishes.constraints(dialogue, domain))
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
def reply(dialogue: Record, tables: Record, goes_on: bool) -> None:
    speak(dialogue, goes_on and update_agenda(dialogue, tables))


@rule
def update_agenda(dialogue: Record, tables: Record) -> bool:
    """Take in the system's turn, and plan what to say. False if the user has nothing left."""
    dialogue.user.pushes = 0
    return _listen(dialogue, tables) and _plan(dialogue)


@rule
def speak(dialogue: Record, goes_on: bool) -> None:
    """Say the top of the agenda, or else goodbye."""
    user = dialogue.user
    if not goes_on:
        agenda.close(user)
    agenda.pop_turn(dialogue)
    domain = dialogue.user_acts.items[0].domain
    if domain not in (GENERAL, HOSPITAL, POLICE):
        user.domain = domain


@rule
def _concerns(dialogue: Record, tables: Record, act: Record) -> bool:
    if not dialogue.progress[act.domain].in_goal:  # A general act has no wishes to look up.
        return False
    hears = tables.fields[act.domain, act.slot].user_hears
    if dialogue.is_v1 and not hears:
        hears = has(dialogue.goal.wishes[act.domain].book, act.slot)
    return hears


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
    if dialogue.is_v1:
        _hear_failures(dialogue, tables)
    for at in range(acts.size):
        act = acts.items[at]
        if not _concerns(dialogue, tables, act):
            continue
        if act.intent in (INFORM, RECOMMEND):
            _hear_inform(dialogue, tables, act)
        elif act.intent == REQUEST:
            _hear_request(dialogue, tables, act)
        elif act.intent == BOOK and not dialogue.is_v1:
            dialogue.progress[act.domain].booked = True
        elif act.intent == SELECT and _opens_group(acts, at):
            _hear_select(dialogue, tables, at)
    for at in range(acts.size):
        act = acts.items[at]
        if act.intent in (INFORM, RECOMMEND) and act.slot == NAME:
            agenda.remove(user, INFORM, act.domain, CHOICE)
        # In v0, any talk of booking is declined for the current domain, whichever it was about.
        if act.intent in (BOOK, OFFERBOOK) and not dialogue.is_v1 and _opens_group(acts, at):
            _decline_booking(dialogue)
    return True


@rule
def _hear_failures(dialogue: Record, tables: Record) -> None:
    """In v1 the user gives up a first choice that is found too, and has its bookings mended."""
    for at in range(dialogue.goal.ordering.size):
        domain = dialogue.goal.ordering.domains[at]
        progress, system_did = dialogue.progress[domain], dialogue.memory[domain].system_did
        if progress.failing and system_did & TOLD and not _still_describing(dialogue, domain):
            _hear_nooffer(dialogue, domain)
        to_mend = details_to_mend(dialogue, tables, domain)
        _push_each(dialogue, INFORM, domain, wishes.booking(dialogue, domain), to_mend)
        if system_did & BOOKED:
            progress.booked = not (to_mend or _still_describing(dialogue, domain))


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
    own, progress = dialogue.goal.wishes[domain], dialogue.progress[domain]
    if not progress.failing:
        return own.reqt.size == 0
    for at in range(own.info.size):
        slot, value = own.info.slots[at], own.info.values[at]
        if get(own.fail_info, slot) != value:
            agenda.push(dialogue, INFORM, domain, slot, value)
    for at in range(own.fail_info.size if dialogue.is_v1 else 0):
        if not has(own.info, own.fail_info.slots[at]):
            agenda.push(dialogue, INFORM, domain, own.fail_info.slots[at], DONTCARE)
    progress.failing = False
    return True


@rule
def _still_describing(dialogue: Record, domain: int) -> bool:
    constraints, _, _ = agenda.pending(dialogue.user, domain)
    return constraints


@rule
def _take_answer(dialogue: Record, domain: int, slot: int) -> None:
    agenda.remove(dialogue.user, REQUEST, domain, slot)
    dialogue.user.answered_slots[domain] |= 1 << slot


@rule
def _hear_inform(dialogue: Record, tables: Record, act: Record) -> None:
    domain, slot = act.domain, act.slot
    wanted = wishes.wanted(dialogue, domain, slot)
    if slot == CHOICE:
        if act.value > ZERO + 1:
            agenda.push(dialogue, INFORM, domain, CHOICE, ANY)
    elif has(dialogue.goal.wishes[domain].reqt, slot):
        if not _still_describing(dialogue, domain):
            _take_answer(dialogue, domain, slot)
    elif wanted != EMPTY:
        offered = reading(tables, domain, slot, act.value).by_user
        if slot in (LEAVE_AT, ARRIVE_BY) and not dialogue.progress[domain].failing:
            suits = in_time(tables, slot, wanted, offered)
        else:
            suits = offered == wanted
        if not suits:
            dialogue.progress[domain].booked &= not dialogue.is_v1
            agenda.push(dialogue, INFORM, domain, slot, wanted)


@rule
def in_time(tables: Record, slot: int, wanted: int, offered: int) -> bool:
    """Whether a time meets a bound. What cannot be read as a time does."""
    bound, time = tables.clock[wanted], tables.clock[offered]
    return bound < 0 or time < 0 or (time >= bound if slot == LEAVE_AT else time <= bound)


@rule
def _hear_request(dialogue: Record, tables: Record, act: Record) -> None:
    domain, slot = act.domain, act.slot
    if not has(dialogue.goal.wishes[domain].reqt, slot):
        agenda.push(dialogue, INFORM, domain, slot, wishes.answer(dialogue, tables, domain, slot))


@rule
def _hear_select(dialogue: Record, tables: Record, first: int) -> None:
    """Only the first option's slot is checked against the goal; failing that, any will do."""
    acts = dialogue.system_acts
    domain, slot = acts.items[first].domain, acts.items[first].slot
    wanted = wishes.wanted(dialogue, domain, slot)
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
        own, progress = goal.wishes[domain], dialogue.progress[domain]
        open_slots = slot_set(own.reqt) & ~dialogue.user.answered_slots[domain]
        if open_slots == 0 and (progress.booked or own.book.size == 0):
            continue
        describing, requesting, booking = agenda.pending(dialogue.user, domain)
        if open_slots and not (describing or requesting):
            name = open_slots & 1 << NAME  # A name is asked for first, and alone.
            _push_each(dialogue, REQUEST, domain, own.reqt, name if name else open_slots)
        elif open_slots == 0 and not (describing or booking):
            details = wishes.booking(dialogue, domain)
            _push_each(dialogue, INFORM, domain, details, slot_set(details))
        return True
    return False


@rule
def _push_each(dialogue: Record, intent: int, domain: int, part: Record, slots: int) -> None:
    for at in range(part.size):
        if slots >> part.slots[at] & 1:
            agenda.push(dialogue, intent, domain, part.slots[at], part.values[at])
