"""What the user wants just now: its goal may have a first choice and a second."""

from multiwoz_gym.domain.codes import (
    ATTRACTION,
    DEPARTURE,
    DESTINATION,
    DONTCARE,
    EMPTY,
    HOTEL,
    NAME,
    NO,
    NO_DOMAIN,
    RESTAURANT,
    TAXI,
    THE_PLACE,
    UNKNOWN,
)
from multiwoz_gym.domain.served.listening import in_focus, is_named
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record
from multiwoz_gym.engines.compiled.rules.containers import get
from multiwoz_gym.engines.compiled.rules.goals import taxi_ends


@rule
def is_unsure(value: int) -> bool:
    """Whether a value is one of `UNSURE_VALUES`."""
    return UNKNOWN <= value <= NO


@rule
def start_wishes(dialogue: Record) -> None:
    """Begin each domain of the goal with its first choices."""
    user, goal = dialogue.user, dialogue.goal
    for progress in user.progress:
        progress.in_goal = False
    for at in range(goal.ordering.size):
        progress, wishes = (
            user.progress[goal.ordering.domains[at]],
            goal.wishes[goal.ordering.domains[at]],
        )
        progress.in_goal, progress.booked, progress.answered_slots = True, False, 0
        progress.failing = wishes.fail_info.size > 0
        progress.failing_booking = wishes.fail_book.size > 0


@rule
def constraints(dialogue: Record, domain: int) -> Record:
    """The constraints that the user holds to."""
    wishes = dialogue.goal.wishes[domain]
    return wishes.fail_info if dialogue.user.progress[domain].failing else wishes.info


@rule
def booking(dialogue: Record, domain: int) -> Record:
    """The booking that the user asks for. In v0 none fails, so the first choice stays."""
    wishes = dialogue.goal.wishes[domain]
    return wishes.fail_book if dialogue.user.progress[domain].failing_booking else wishes.book


@rule
def wanted(dialogue: Record, domain: int, slot: int) -> int:
    """The value that the user wants for a slot, or `EMPTY`."""
    value = get(constraints(dialogue, domain), slot)
    return value if value != EMPTY else get(booking(dialogue, domain), slot)


@rule
def answer(dialogue: Record, tables: Record, domain: int, slot: int) -> int:
    """What the user says when it is asked for a slot."""
    value = wanted(dialogue, domain, slot)
    if value != EMPTY:
        return value
    travelling = domain == TAXI and slot in (DEPARTURE, DESTINATION)
    return _taxi_end(dialogue, tables, slot) if travelling else DONTCARE


@rule
def known_name(dialogue: Record, tables: Record, domain: int) -> int:
    """The name of the entity in focus if the user has heard it, or else `EMPTY`."""
    row = in_focus(dialogue.served, domain).row
    return tables.cells[row, NAME] if row >= 0 and is_named(dialogue.served, row) else EMPTY


@rule
def _taxi_end(dialogue: Record, tables: Record, slot: int) -> int:
    origin, destination = taxi_ends(dialogue.goal)
    place = origin if slot == DEPARTURE else destination
    if place == NO_DOMAIN:
        return DONTCARE
    name = get(dialogue.goal.wishes[place].info, NAME)
    if dialogue.is_v1 and is_place(place):
        name = known_name(dialogue, tables, place)
    return THE_PLACE + place if name == EMPTY or is_unsure(name) else name


@rule
def is_place(domain: int) -> bool:
    """Whether a domain's entities are told apart by their names."""
    return domain in (ATTRACTION, HOTEL, RESTAURANT)
