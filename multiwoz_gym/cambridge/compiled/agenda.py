"""The user's agenda: a stack of what it has yet to say, with goodbye at the bottom."""

from multiwoz_gym.cambridge.codes import (
    AREA,
    BOOKING_DETAILS,
    DAY,
    NAME,
    PEOPLE,
    PRICE_RANGE,
    SAME_AREA_AS,
    SAME_DAY,
    SAME_PRICE_AS,
    THE_SAME,
    TRAIN,
)
from multiwoz_gym.domain.codes import BYE, DONTCARE, GENERAL, INFORM, NO_SLOT, NONE, REQUEST
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record
from multiwoz_gym.engines.compiled.rules.containers import append_act, same_kind
from multiwoz_gym.engines.compiled.rules.draws import below, uniform

_MAX_INITIATIVE = 4
_MAX_BOOKING_ACTS = 10
_ODDS_OF_SAME = 0.3
_SHARED = sum(1 << slot for slot in (PEOPLE, DAY, AREA, PRICE_RANGE))
_DETAILS = sum(1 << slot for slot in BOOKING_DETAILS)


@rule
def _booking_slots(user: Record, domain: int) -> int:
    """In v0 a train's day counts too: ConvLab's user knows slots by name alone."""
    return _DETAILS & ~(1 << DAY) if user.is_v1 and domain == TRAIN else _DETAILS


@rule
def _is_booking_detail(user: Record, act: Record) -> bool:
    return (act.intent == INFORM) & (_booking_slots(user, act.domain) >> act.slot & 1 == 1)


@rule
def _queued(user: Record, intent: int, domain: int) -> Record:
    """The slots that the agenda asks for in a domain, or else those that it tells."""
    return user.queued[domain, int(intent == REQUEST)]


@rule
def close(user: Record) -> None:
    """Leave nothing on the agenda but goodbye."""
    user.agenda.size = user.pushes = 0
    for domain in range(len(user.queued)):
        _queued(user, INFORM, domain).slots = _queued(user, REQUEST, domain).slots = 0
    append_act(user.agenda, BYE, GENERAL, NO_SLOT, NONE)


@rule
def remove(user: Record, intent: int, domain: int, slot: int) -> None:
    if _queued(user, intent, domain).slots >> slot & 1:
        _remove(user, intent, domain, slot)


@rule
def _remove(user: Record, intent: int, domain: int, slot: int) -> None:
    agenda = user.agenda
    for found in range(agenda.size - 1, -1, -1):
        act = agenda.items[found]
        if act.slot == slot and act.intent == intent and act.domain == domain:
            _queued(user, intent, domain).slots &= ~(1 << slot)
            agenda.size -= 1
            for at in range(found, agenda.size):
                agenda.items[at] = agenda.items[at + 1]
            return


@rule
def push(dialogue: Record, intent: int, domain: int, slot: int, value: int) -> None:
    """Put an act on top. In v0, an equal value further down may become "the same as" this one."""
    agenda = dialogue.user.agenda
    remove(dialogue.user, intent, domain, slot)
    if not dialogue.is_v1 and (_queued_anywhere(dialogue.user) & _SHARED) >> slot & 1:
        for at in range(agenda.size):
            act = agenda.items[at]
            if act.slot == slot and act.value == value and uniform(dialogue.stream) < _ODDS_OF_SAME:
                act.value = _the_same_as(domain, slot)
    append_act(agenda, intent, domain, slot, value)
    _queued(dialogue.user, intent, domain).slots |= 1 << slot
    dialogue.user.pushes += 1


@rule
def _queued_anywhere(user: Record) -> int:
    slots = 0
    for domain in range(len(user.queued)):
        slots |= _queued(user, INFORM, domain).slots | _queued(user, REQUEST, domain).slots
    return slots


@rule
def _the_same_as(domain: int, slot: int) -> int:
    if slot == AREA:
        return SAME_AREA_AS + domain
    if slot == PRICE_RANGE:
        return SAME_PRICE_AS + domain
    return SAME_DAY if slot == DAY else THE_SAME


@rule
def pending(user: Record, domain: int) -> tuple[bool, bool, bool]:
    """Whether the user has yet to give constraints, make requests, and give booking details."""
    told, details = _queued(user, INFORM, domain).slots, _booking_slots(user, domain)
    return told & ~details != 0, _queued(user, REQUEST, domain).slots != 0, told & details != 0


@rule
def _pushed_only_dontcares(user: Record) -> bool:
    agenda = user.agenda
    dontcares = True
    for at in range(max(agenda.size - user.pushes, 0), agenda.size):
        dontcares &= agenda.items[at].value == DONTCARE
    return dontcares


@rule
def pop_turn(dialogue: Record) -> None:
    """Say the acts on top, as long as they are of one intent and domain."""
    user, said = dialogue.user, dialogue.user_acts
    agenda = user.agenda
    initiative = 1 + below(dialogue.stream, _MAX_INITIATIVE)
    first = agenda.items[agenda.size - 1]
    booking = _is_booking_detail(user, first)
    if booking:
        limit = user.pushes if user.pushes else _MAX_BOOKING_ACTS
    else:
        limit = initiative if _pushed_only_dontcares(user) else user.pushes
    said.size = 0
    while said.size < limit and agenda.size:
        act = agenda.items[agenda.size - 1]
        if not same_kind(act, first) or (booking and not _is_booking_detail(user, act)):
            break
        append_act(said, act.intent, act.domain, act.slot, act.value)
        _queued(user, act.intent, act.domain).slots &= ~(1 << act.slot)
        agenda.size -= 1
        if act.intent == REQUEST and act.slot == NAME:
            break
