"""Queries as intersections of sets of rows, 64 rows to a word."""

from numba.cpython.unsafe.numbers import trailing_zeros

from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import MAX_MATCHES, Record


@rule
def reading(tables: Record, domain: int, slot: int, value: int) -> Record:
    return tables.readings[tables.fields[domain, slot].number, value]


@rule
def cell(tables: Record, domain: int, row: int, slot: int) -> int:
    return tables.cells[tables.first_rows[domain] + row, slot]


@rule
def row_count(tables: Record, domain: int) -> int:
    return tables.first_rows[domain + 1] - tables.first_rows[domain]


@rule
def intersect(query: Record, tables: Record, row_set: int) -> None:
    query.row_sets[query.size] = row_set
    query.size += 1
    query.first_word = max(query.first_word, tables.word_ranges[row_set].first)
    query.end_word = min(query.end_word, tables.word_ranges[row_set].end)


@rule
def _select_all(query: Record, tables: Record, domain: int) -> None:
    query.size, query.first_word = 0, 0
    query.end_word = tables.word_ranges[tables.all_rows[domain]].end
    intersect(query, tables, tables.all_rows[domain])


@rule
def narrow(query: Record, tables: Record, domain: int, slot: int, value: int) -> None:
    intersect(query, tables, reading(tables, domain, slot, value).row_set)


@rule
def _selected(query: Record, tables: Record, word: int) -> int:
    rows = -1
    for at in range(query.size):
        rows &= tables.row_sets[query.row_sets[at], word]
    return rows


@rule
def any_selected(query: Record, tables: Record) -> bool:
    word = query.first_word
    while word < query.end_word and not _selected(query, tables, word):
        word += 1
    return word < query.end_word


@rule
def is_selected(query: Record, tables: Record, row: int) -> bool:
    return (_selected(query, tables, row >> 6) >> (row & 63)) & 1 == 1


@rule
def select_by_goal(dialogue: Record, tables: Record, domain: int, constraints: Record) -> Record:
    _select_all(dialogue.query, tables, domain)
    for at in range(constraints.size):
        narrow(dialogue.query, tables, domain, constraints.slots[at], constraints.values[at])
    return dialogue.query


@rule
def is_possible(dialogue: Record, tables: Record, domain: int, constraints: Record) -> bool:
    return any_selected(select_by_goal(dialogue, tables, domain, constraints), tables)


@rule
def select_by_belief(dialogue: Record, tables: Record, domain: int, skipped_slots: int) -> Record:
    _select_all(dialogue.query, tables, domain)
    known = dialogue.knowledge[domain]
    slots = known.filled_slots & ~skipped_slots
    while slots:
        slot = trailing_zeros(slots)
        slots &= slots - 1
        narrow(dialogue.query, tables, domain, slot, known.belief[slot])
    return dialogue.query


@rule
def find_matches(dialogue: Record, tables: Record, domain: int) -> None:
    """Note the first rows that meet the belief."""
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
