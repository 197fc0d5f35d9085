"""Drawing a goal from a world's rows, so that any value can come up and every goal can be won.

The odds give the mix of Cambridge's goals, which has a generator of its own.
"""

from numba.cpython.unsafe.numbers import trailing_zeros

from multiwoz_gym.domain.codes import NOT_KNOWN, UNKNOWN
from multiwoz_gym.domain.served.facts import IS_OVERNIGHT
from multiwoz_gym.domain.served.matching import bounds
from multiwoz_gym.engines.compiled.jit import replaceable_rule, rule
from multiwoz_gym.engines.compiled.layout import Record
from multiwoz_gym.engines.compiled.rules import database
from multiwoz_gym.engines.compiled.rules.containers import (
    ABSENT,
    clear,
    count_bits,
    get,
    has,
    put,
    slot_set,
)
from multiwoz_gym.engines.compiled.rules.draws import any_option, below, first_above, uniform

_ODDS_OF_NAME, _ODDS_OF_BOOKING = 0.2, 0.4
_ODDS_OF_FAILING_SEARCH, _ODDS_OF_FAILING_BOOKING = 0.25, 0.25
_ODDS_OF_ASKING_A_TRAIT = 0.25  # Of asking about a column that others search by.
_MOST_CONSTRAINTS, _MOST_DETAILS = 4, 3
_ATTEMPTS_TO_FAIL = 8


@replaceable_rule
def draw_goal(dialogue: Record, tables: Record, settings: Record) -> None:
    """Draws from the dialogue's side stream."""
    draw_ordering(dialogue, settings)
    ordering = dialogue.goal.ordering
    for at in range(ordering.size):
        _draw_wishes(dialogue, tables, ordering.domains[at])


@rule
def draw_ordering(dialogue: Record, settings: Record) -> None:
    """Draw the goal's domains. What the last goal wanted in any domain is forgotten."""
    goal = dialogue.goal
    for at in range(goal.ordering.size):
        clear_wishes(goal.wishes[goal.ordering.domains[at]])
    goal.ordering.size = 0
    while goal.ordering.size == 0:
        last, share = settings.ordering_count - 1, uniform(dialogue.side_stream)
        goal.ordering = settings.orderings[first_above(settings.ordering_totals, 0, last, share)]


@rule
def clear_wishes(wishes: Record) -> None:
    for part in (wishes.info, wishes.reqt, wishes.book):
        clear(part)
    for part in (wishes.book_again, wishes.fail_info, wishes.fail_book):
        clear(part)


@rule
def rank(goal: Record, domain: int) -> int:
    """Where a domain comes in the goal, or `ABSENT`."""
    for at in range(goal.ordering.size):
        if goal.ordering.domains[at] == domain:
            return at
    return ABSENT


@rule
def complete_failing_bookings(goal: Record) -> None:
    """A `fail_book` may name only what differs from the `book`. If nothing does, it is dropped."""
    for at in range(goal.ordering.size):
        wishes, differs = goal.wishes[goal.ordering.domains[at]], False
        for place in range(wishes.book.size if wishes.fail_book.size else 0):
            slot, value = wishes.book.slots[place], wishes.book.values[place]
            if not has(wishes.fail_book, slot):
                put(wishes.fail_book, slot, value)
            differs |= get(wishes.fail_book, slot) != value
        if not differs:
            clear(wishes.fail_book)


@rule
def _some(stream: Record, slots: int, count: int) -> int:
    """So many of a set of slots, or all if it has fewer."""
    chosen = 0
    for _ in range(min(count, count_bits(slots))):
        left = slots & ~chosen
        for _ in range(below(stream, count_bits(left))):
            left &= left - 1
        chosen |= left & -left
    return chosen


@rule
def _draw_wishes(dialogue: Record, tables: Record, domain: int) -> None:
    wishes, stream = dialogue.goal.wishes[domain], dialogue.side_stream
    own, row = tables.facts.domains[domain], any_option(stream, tables, tables.wanted_rows[domain])
    known, slots = 0, own.columns & ~own.names
    while slots:
        known |= (
            slots & -slots if tables.facts.cells[row, trailing_zeros(slots)] != NOT_KNOWN else 0
        )
        slots &= slots - 1
    searched = known & own.search_slots & ~own.required_slots
    if tables.facts.links[row, IS_OVERNIGHT]:
        searched &= ~own.arrivals
    is_by_name = uniform(stream) < _ODDS_OF_NAME or not (searched or own.required_slots)
    given = own.required_slots | (own.names if is_by_name else 0)
    if not is_by_name:
        least = int(given == 0)
        most = min(count_bits(searched), max(_MOST_CONSTRAINTS - count_bits(given), 1))
        given |= _some(stream, searched, least + below(stream, most - least + 1))
    _wish_for(wishes.info, tables, domain, row, given)
    if not given & own.names and uniform(stream) < _ODDS_OF_FAILING_SEARCH:
        _draw_failing_search(dialogue, tables, domain)

    asked = _some(stream, known & ~own.search_slots, below(stream, _MOST_DETAILS + 1))
    if uniform(stream) < _ODDS_OF_ASKING_A_TRAIT:
        asked |= _some(stream, known & own.search_slots & ~given, 1)
    books = own.booking_slots != 0 and uniform(stream) < _ODDS_OF_BOOKING
    if not (asked or books):
        asked = _some(stream, known & ~own.search_slots or known & ~given, 1)
    while asked:
        put(wishes.reqt, trailing_zeros(asked), UNKNOWN)
        asked &= asked - 1
    if own.booking_slots and (books or wishes.reqt.size == 0):
        _draw_booking(wishes, stream, tables, domain)


@rule
def _wish_for(info: Record, tables: Record, domain: int, row: int, slots: int) -> None:
    """Wish for a row's values, and for a round bound that it meets where users give one."""
    while slots:
        slot = trailing_zeros(slots)
        slots &= slots - 1
        put(info, slot, database.reading(tables, domain, slot, tables.facts.cells[row, slot]).wish)


@rule
def _draw_failing_search(dialogue: Record, tables: Record, domain: int) -> None:
    """The first wish has another value for one slot. A dense table may have none that fails."""
    wishes, stream = dialogue.goal.wishes[domain], dialogue.side_stream
    for _ in range(_ATTEMPTS_TO_FAIL):
        wishes.fail_info = wishes.info
        slot = wishes.info.slots[below(stream, wishes.info.size)]
        values = tables.domains[domain].fields[slot].values
        put(wishes.fail_info, slot, any_option(stream, tables, values))
        is_sensible = _is_sensible(tables, domain, wishes.fail_info, slot)
        if is_sensible and not database.is_possible(dialogue, tables, domain, wishes.fail_info):
            return
    clear(wishes.fail_info)


@rule
def _is_sensible(tables: Record, domain: int, info: Record, changed: int) -> bool:
    """Nobody wants to go from a place to itself, or to arrive before leaving."""
    own, value = tables.facts.domains[domain], get(info, changed)
    text = database.reading(tables, domain, changed, value).text
    for at in range(info.size):
        slot, other = info.slots[at], info.values[at]
        if slot != changed and text and database.reading(tables, domain, slot, other).text == text:
            return False
    return not (own.arrivals and bounds(own) >> changed & 1)


@rule
def _draw_booking(wishes: Record, stream: Record, tables: Record, domain: int) -> None:
    fields, slots = tables.domains[domain].fields, tables.facts.domains[domain].booking_slots
    while slots:
        slot = trailing_zeros(slots)
        slots &= slots - 1
        put(wishes.book, slot, any_option(stream, tables, fields[slot].values))
    if uniform(stream) < _ODDS_OF_FAILING_BOOKING:
        slot = trailing_zeros(_some(stream, slot_set(wishes.book), 1))
        other = any_option(stream, tables, fields[slot].values)
        if other != get(wishes.book, slot):
            wishes.fail_book = wishes.book
            put(wishes.fail_book, slot, other)
