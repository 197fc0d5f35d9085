"""Queries as intersections of sets of rows, 64 rows to a word."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from multiwoz_gym.domain.codes import ARRIVE_BY, LEAVE_AT, TRAIN
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import MAX_MATCHES, Record
from multiwoz_gym.engines.compiled.rules.containers import count_bits

_TRAINS_TO_RANK = 3  # No act speaks of a fourth train.
_EVERY_ROW = 0
_USUAL_SETS = 6  # Few queries intersect more.


@rule
def reading(tables: Record, domain: int, slot: int, value: int) -> Record:
    """What each part of ConvLab makes of one value of a slot."""
    return tables.readings[tables.fields[domain, slot].number, value]


@rule
def cell(tables: Record, domain: int, row: int, slot: int) -> int:
    """A row's value for a slot. Rows count from the domain's first."""
    return tables.cells[tables.first_rows[domain] + row, slot]


@rule
def row_count(tables: Record, domain: int) -> int:
    """How many rows a domain has."""
    return tables.first_rows[domain + 1] - tables.first_rows[domain]


@rule
def intersect(query: Record, tables: Record, row_set: int) -> None:
    """Keep only the rows of a query that are in a set."""
    query.row_sets[query.size] = row_set
    query.size += row_set != _EVERY_ROW
    query.first_word = max(query.first_word, tables.word_ranges[row_set].first)
    query.end_word = min(query.end_word, tables.word_ranges[row_set].end)


@rule
def _select_all(query: Record, tables: Record, domain: int) -> None:
    query.size, query.first_word = 0, 0
    for at in range(_USUAL_SETS):
        query.row_sets[at] = _EVERY_ROW
    query.end_word = tables.word_ranges[tables.all_rows[domain]].end
    intersect(query, tables, tables.all_rows[domain])


@rule
def narrow(query: Record, tables: Record, domain: int, slot: int, value: int) -> None:
    """Keep only the rows of a query that meet a constraint."""
    intersect(query, tables, reading(tables, domain, slot, value).row_set)


@rule
def _selected(query: Record, tables: Record, word: int) -> int:
    rows = -1
    for at in range(_USUAL_SETS):  # A loop of a fixed length leaves the processor nothing to guess.
        rows &= tables.row_sets[query.row_sets[at], np.uint64(word)]
    return rows & _selected_by_the_rest(query, tables, word) if query.size > _USUAL_SETS else rows


@rule
def _selected_by_the_rest(query: Record, tables: Record, word: int) -> int:
    rows = -1
    for at in range(_USUAL_SETS, query.size):
        rows &= tables.row_sets[query.row_sets[at], word]
    return rows


@rule
def any_selected(query: Record, tables: Record) -> bool:
    """Whether any row meets a query."""
    word = query.first_word
    while word < query.end_word and not _selected(query, tables, word):
        word += 1
    return word < query.end_word


@rule
def any_selected_among(query: Record, tables: Record, row_set: int) -> bool:
    """Whether any row of a set meets a query."""
    words, rows = tables.word_ranges[row_set], 0
    for word in range(max(query.first_word, words.first), min(query.end_word, words.end)):
        rows |= _selected(query, tables, word) & tables.row_sets[row_set, word]
    return rows != 0


@rule
def is_selected(query: Record, tables: Record, row: int) -> bool:
    """Whether one row meets a query."""
    return (_selected(query, tables, row >> 6) >> (row & 63)) & 1 == 1


@rule
def select_by_goal(dialogue: Record, tables: Record, domain: int, constraints: Record) -> Record:
    """Make the dialogue's query that of a goal's constraints, and return it."""
    _select_all(dialogue.query, tables, domain)
    for at in range(constraints.size):
        narrow(dialogue.query, tables, domain, constraints.slots[at], constraints.values[at])
    return dialogue.query


@rule
def is_possible(dialogue: Record, tables: Record, domain: int, constraints: Record) -> bool:
    """Whether any row meets a goal's constraints."""
    return any_selected(select_by_goal(dialogue, tables, domain, constraints), tables)


@rule
def select_by_belief(dialogue: Record, tables: Record, domain: int, skipped_slots: int) -> Record:
    """Make the dialogue's query that of its belief, less some slots, and return it."""
    _select_all(dialogue.query, tables, domain)
    known = dialogue.knowledge[domain]
    slots = known.filled_slots & ~skipped_slots & ~known.indifferent_slots
    if dialogue.is_v1 and domain == TRAIN and slots >> ARRIVE_BY & 1:
        intersect(dialogue.query, tables, tables.same_day_trains)
    while slots:
        slot = trailing_zeros(slots)
        slots &= slots - 1
        narrow(dialogue.query, tables, domain, slot, known.belief[slot])
    return dialogue.query


@rule
def find_matches(dialogue: Record, tables: Record, domain: int) -> None:
    """Note the first rows that meet the belief. v1 counts them all, and ranks trains by time."""
    query, known = select_by_belief(dialogue, tables, domain, 0), dialogue.knowledge[domain]
    count, word = 0, query.first_word
    while word < query.end_word and count < MAX_MATCHES:
        rows = _selected(query, tables, word)
        while rows and count < MAX_MATCHES:
            known.matches[count] = 64 * word + trailing_zeros(rows)
            rows &= rows - 1
            count += 1
        word += 1
    known.match_count = count
    if dialogue.is_v1 and count == MAX_MATCHES:
        known.match_count = 0
        for word in range(query.first_word, query.end_word):
            known.match_count += count_bits(_selected(query, tables, word))
    times = known.filled_slots & ~known.indifferent_slots & (1 << ARRIVE_BY | 1 << LEAVE_AT)
    if dialogue.is_v1 and domain == TRAIN and times:
        _rank_trains(query, tables, known, ARRIVE_BY if times >> ARRIVE_BY & 1 else LEAVE_AT)


@rule
def _rank_trains(query: Record, tables: Record, known: Record, slot: int) -> None:
    """Walk the timetable away from the wanted time, and note the first trains that match."""
    timetable = tables.timetables[int(slot == ARRIVE_BY)]
    sign = -1 if slot == ARRIVE_BY else 1
    wanted = sign * tables.clock[known.belief[slot]]
    start, size = 0, len(timetable)
    while size:  # A binary search for the first train within the bound.
        half = size >> 1
        if timetable[start + half].time < wanted:
            start, size = start + half + 1, size - half - 1
        else:
            size = half
    count = 0
    while count < min(known.match_count, _TRAINS_TO_RANK) and start < len(timetable):
        row = timetable[start].row
        if is_selected(query, tables, row):
            known.matches[count] = row
            count += 1
        start += 1
