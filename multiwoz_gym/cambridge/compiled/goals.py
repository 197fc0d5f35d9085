"""Drawing a goal, with the draws of ConvLab's generator in their order.

The generator also mends sets of slots that the counted combinations never produce, such as a name
beside other constraints. Those branches draw nothing, so they are not here.
"""

from typing import Any

import numpy as np

from multiwoz_gym.cambridge.codes import (
    AREA,
    ARRIVE_BY,
    ATTRACTION,
    DAY,
    DEPARTURE,
    DESTINATION,
    HOSPITAL,
    HOTEL,
    LEAVE_AT,
    MONDAY,
    PEOPLE,
    POLICE,
    RESTAURANT,
    STAY,
    TAXI,
    TIME,
    TOWN,
    TRAIN,
)
from multiwoz_gym.cambridge.compiled.layout import GUIDES_PER_OPTION
from multiwoz_gym.domain.codes import NO_DOMAIN, UNKNOWN, ZERO
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record
from multiwoz_gym.engines.compiled.rules import database
from multiwoz_gym.engines.compiled.rules.containers import (
    ABSENT,
    append_if,
    clear,
    discard,
    get,
    has,
    put,
)
from multiwoz_gym.engines.compiled.rules.draws import (
    any_option,
    below,
    first_above,
    uniform,
)
from multiwoz_gym.engines.compiled.rules.goals import clear_wishes, draw_ordering, rank
from multiwoz_gym.engines.compiled.rules.wishes import ride_ends

_ATTEMPTS_TO_MEND = 100
# For each table or room. It gives 9% of the drawn goals a `fail_book`, as the corpus has.
_ODDS_OF_FAILING_BOOKING = 0.28


@rule
def draw_goal(dialogue: Record, tables: Record, settings: Record) -> None:
    """Draws from the dialogue's side stream."""
    goal = dialogue.goal
    draw_ordering(dialogue, settings)
    for at in range(goal.ordering.size):
        while not _draw_wishes(dialogue, tables, goal.ordering.domains[at]):
            pass
    _link_taxi(goal, tables)
    _link_restaurant_to_attraction(dialogue, tables)
    _link_to_hotel_booking(goal, dialogue.side_stream)
    if dialogue.is_v1:
        _draw_failing_booking(dialogue, tables)


@rule
def _draw_failing_booking(dialogue: Record, tables: Record) -> None:
    """As in the corpus, the first choice is a table an hour later or a stay a night longer."""
    for domain in (HOTEL, RESTAURANT):
        wishes = dialogue.goal.wishes[domain]
        clear(wishes.book_again)
        is_booking = rank(dialogue.goal, domain) != ABSENT and wishes.book.size > 0
        if is_booking and uniform(dialogue.side_stream) < _ODDS_OF_FAILING_BOOKING:
            wishes.fail_book = wishes.book
            if domain == HOTEL:
                put(wishes.fail_book, STAY, get(wishes.book, STAY) + 1)
            else:
                put(wishes.fail_book, TIME, tables.hour_later[get(wishes.book, TIME)])


@rule
def _weighted_option(stream: Record, tables: Record, options: Record) -> int:
    """Draw an option in proportion to its weight. The search begins where a guide says."""
    share = uniform(stream)
    stretch = int(share * (GUIDES_PER_OPTION * options.size))
    first: Any = np.int64(tables.option_guides[GUIDES_PER_OPTION * options.start + stretch])
    last = options.start + options.size - 1
    return tables.option_items[first_above(tables.option_totals, first, last, share)]


@rule
def _any_selected_among(query: Record, tables: Record, selection: Record) -> bool:
    rows, first = 0, max(query.first_word, selection.first_word)
    for word in range(first, min(query.end_word, selection.end_word)):
        rows |= database.selected(query, tables, word, tables.row_sets[selection.row_set, word])
    return rows != 0


@rule
def _draw_wishes(dialogue: Record, tables: Record, domain: int) -> bool:
    """One attempt; it fails if nothing can meet the wishes, or if they ask for nothing."""
    wishes, stream = dialogue.goal.wishes[domain], dialogue.side_stream
    clear_wishes(wishes)
    if domain != POLICE:
        _draw_constraints(wishes.info, stream, tables, domain)
    requests = tables.odds[domain].requests
    for option in range(requests.start, requests.start + requests.size):
        slot = tables.option_items[option]
        is_drawn = uniform(stream) < tables.option_weights[option]
        append_if(is_drawn & (not has(wishes.info, slot)), wishes.reqt, slot, UNKNOWN)
    odds = tables.odds[domain]
    if odds.booking_slots.size and uniform(stream) < odds.booking:
        _draw_booking(wishes.book, stream, tables, domain)
        if domain != TRAIN:
            for _ in range(2):  # ConvLab has this passage twice.
                _draw_second_booking(wishes, stream, tables, domain)
    possible = database.is_possible(dialogue, tables, domain, wishes.info)
    if not possible and not _mend(dialogue, tables, domain):
        return False
    if domain not in (TAXI, POLICE, HOSPITAL):
        _drop_unanswerable_requests(dialogue, tables, domain)
    return wishes.reqt.size > 0 or wishes.book.size > 0


@rule
def _draw_value(part: Record, stream: Record, tables: Record, domain: int, slot: int) -> None:
    put(part, slot, _weighted_option(stream, tables, tables.domains[domain].fields[slot].values))


@rule
def _draw_constraints(info: Record, stream: Record, tables: Record, domain: int) -> None:
    slots = tables.slot_lists[_weighted_option(stream, tables, tables.odds[domain].combinations)]
    for option in range(slots.start, slots.start + slots.size):
        _draw_value(info, stream, tables, domain, tables.option_items[option])
    if domain == TRAIN:
        train = below(
            stream, tables.facts.domains[TRAIN].end_row - tables.facts.domains[TRAIN].first_row
        )
        for slot in (DEPARTURE, DESTINATION):
            put(info, slot, database.cell(tables, domain, train, slot))
    if domain == TAXI:
        for slot in (DEPARTURE, DESTINATION):
            if not has(info, slot):
                _draw_value(info, stream, tables, domain, slot)
        if get(info, DEPARTURE) == get(info, DESTINATION):
            slot = DEPARTURE if uniform(stream) < tables.taxi_departure_share else DESTINATION
            _draw_value(info, stream, tables, domain, slot)


@rule
def _draw_booking(book: Record, stream: Record, tables: Record, domain: int) -> None:
    """Every slot ends up filled; chance decides only their order."""
    slots = tables.odds[domain].booking_slots
    for option in range(slots.start, slots.start + slots.size):
        if uniform(stream) < tables.option_weights[option]:
            _draw_value(book, stream, tables, domain, tables.option_items[option])
    for option in range(slots.start, slots.start + slots.size):
        if not has(book, tables.option_items[option]):
            _draw_value(book, stream, tables, domain, tables.option_items[option])


@rule
def _days_later(day: int, days: int) -> int:
    return MONDAY + (day - MONDAY + days) % 7


@rule
def _draw_second_booking(wishes: Record, stream: Record, tables: Record, domain: int) -> None:
    wishes.book_again = wishes.book
    again = wishes.book_again
    if uniform(stream) >= 0.5:
        earlier = domain == RESTAURANT and uniform(stream) < 0.5
        put(again, DAY, _days_later(get(again, DAY), -1 if earlier else 1))
    elif domain == HOTEL:
        put(again, STAY, get(again, STAY) - 1)
    else:
        put(again, TIME, tables.hour_later[get(again, TIME)])


@rule
def _mend(dialogue: Record, tables: Record, domain: int) -> bool:
    """Change one value until something matches. The user tries the original first."""
    wishes, stream = dialogue.goal.wishes[domain], dialogue.side_stream
    wishes.fail_info = wishes.info
    for _ in range(_ATTEMPTS_TO_MEND):
        wishes.info = wishes.fail_info
        slot = wishes.info.slots[below(stream, wishes.info.size)]
        put(
            wishes.info,
            slot,
            any_option(stream, tables, tables.domains[domain].fields[slot].values),
        )
        if database.is_possible(dialogue, tables, domain, wishes.info):
            if domain == TRAIN:
                clear(wishes.fail_info)
            return True
    return False


@rule
def _drop_unanswerable_requests(dialogue: Record, tables: Record, domain: int) -> None:
    """The dialogue's query must still be that of the domain's constraints."""
    requests = dialogue.goal.wishes[domain].reqt
    at = 0
    while at < requests.size:
        slot = requests.slots[at]
        lacking = tables.selections[tables.fields[domain, slot].unanswerable_rows]
        if _any_selected_among(dialogue.query, tables, lacking):
            discard(requests, slot)
            at -= dialogue.is_v1
        at += 1  # ConvLab removes from the list that it is walking, and so skips the next.


@rule
def _link_taxi(goal: Record, tables: Record) -> None:
    origin, destination = ride_ends(goal, tables, TAXI)
    taxi, table = goal.wishes[TAXI].info, goal.wishes[RESTAURANT].book
    if destination != NO_DOMAIN:
        discard(taxi, DESTINATION)
    if destination == RESTAURANT and table.size:
        put(taxi, ARRIVE_BY, get(table, TIME))
        discard(taxi, LEAVE_AT)
    if origin != NO_DOMAIN:
        discard(taxi, DEPARTURE)


@rule
def _link_restaurant_to_attraction(dialogue: Record, tables: Record) -> None:
    goal = dialogue.goal
    restaurant, attraction = goal.wishes[RESTAURANT], goal.wishes[ATTRACTION]
    if not ABSENT < rank(goal, ATTRACTION) < rank(goal, RESTAURANT) or restaurant.fail_info.size:
        return
    if has(restaurant.info, AREA) and has(attraction.info, AREA):
        own_area = get(restaurant.info, AREA)
        put(restaurant.info, AREA, get(attraction.info, AREA))
        possible = database.is_possible(dialogue, tables, RESTAURANT, restaurant.info)
        if not (possible and uniform(dialogue.side_stream) < 0.5):
            put(restaurant.info, AREA, own_area)


@rule
def _link_to_hotel_booking(goal: Record, stream: Record) -> None:
    room, table = goal.wishes[HOTEL].book, goal.wishes[RESTAURANT].book
    if rank(goal, HOTEL) == ABSENT or room.size == 0:
        return
    if rank(goal, RESTAURANT) != ABSENT and table.size:
        if uniform(stream) < 0.5:
            put(table, PEOPLE, get(room, PEOPLE))
        put(table, DAY, get(room, DAY))
    if rank(goal, TRAIN) != ABSENT:
        train = goal.wishes[TRAIN].info
        if get(train, DESTINATION) == TOWN:
            put(train, DAY, get(room, DAY))
        elif get(train, DEPARTURE) == TOWN:
            put(train, DAY, _days_later(get(room, DAY), get(room, STAY) - ZERO))
