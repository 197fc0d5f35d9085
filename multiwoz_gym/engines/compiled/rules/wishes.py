"""What the user wants just now: its goal may have a first choice and a second."""

from multiwoz_gym.domain.codes import DONTCARE, EMPTY, NO, NO_DOMAIN, UNKNOWN
from multiwoz_gym.domain.served.listening import in_focus, is_named
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record
from multiwoz_gym.engines.compiled.rules.containers import get
from multiwoz_gym.engines.compiled.rules.goals import rank


@rule
def is_unsure(value: int) -> bool:
    """Whether a value is `?`, `dontcare`, `none` or `no`."""
    return UNKNOWN <= value <= NO


@rule
def start_wishes(dialogue: Record) -> None:
    goal = dialogue.goal
    for progress in dialogue.progress:
        progress.in_goal = False
    for at in range(goal.ordering.size):
        progress, wishes = (
            dialogue.progress[goal.ordering.domains[at]],
            goal.wishes[goal.ordering.domains[at]],
        )
        progress.in_goal, progress.booked = True, False
        progress.failing = wishes.fail_info.size > 0
        progress.failing_booking = wishes.fail_book.size > 0


@rule
def constraints(dialogue: Record, domain: int) -> Record:
    """The constraints that the user holds to."""
    wishes = dialogue.goal.wishes[domain]
    return wishes.fail_info if dialogue.progress[domain].failing else wishes.info


@rule
def booking(dialogue: Record, domain: int) -> Record:
    """The booking that the user asks for. In v0 none fails, so the first choice stays."""
    wishes = dialogue.goal.wishes[domain]
    return wishes.fail_book if dialogue.progress[domain].failing_booking else wishes.book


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
    own = tables.facts.domains[domain]
    if own.is_ride and slot in (own.origin_slot, own.destination_slot):
        origin, destination = ride_ends(dialogue.goal, tables, domain)
        return _place(dialogue, tables, origin if slot == own.origin_slot else destination)
    return DONTCARE


@rule
def place_name(dialogue: Record, tables: Record, domain: int) -> int:
    """The name of the entity in focus if the user has heard it and can use it, or else `EMPTY`."""
    row, own = in_focus(dialogue.served, domain).row, tables.facts.domains[domain]
    is_known = own.place_names and row >= 0 and is_named(dialogue.served, row)
    return tables.cells[row, own.name_slot] if is_known else EMPTY


@rule
def ride_ends(goal: Record, tables: Record, ride: int) -> tuple[int, int]:
    """The last two domains that the goal visits before a ride: from where, and to where."""
    origin = destination = NO_DOMAIN
    for at in range(rank(goal, ride)):
        if tables.domains[goal.ordering.domains[at]].is_visited:
            origin, destination = destination, goal.ordering.domains[at]
    return origin, destination


@rule
def _place(dialogue: Record, tables: Record, domain: int) -> int:
    if domain == NO_DOMAIN:
        return DONTCARE
    own, name = tables.facts.domains[domain], EMPTY
    if own.place_names and dialogue.is_v1:
        name = place_name(dialogue, tables, domain)
    elif own.place_names:
        name = get(dialogue.goal.wishes[domain].info, own.name_slot)
    return tables.domains[domain].unnamed_place if name == EMPTY or is_unsure(name) else name
