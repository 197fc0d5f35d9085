"""Queries as intersections of sets of rows, built up in `dialogue.rows`."""

from numba.cpython.unsafe.numbers import trailing_zeros

from multiwoz_gym.compiled.codes import EMPTY, NO_SLOT
from multiwoz_gym.compiled.jit import rule
from multiwoz_gym.compiled.layout import MAX_MATCHES, Record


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
def _words(tables: Record, domain: int) -> int:
    return (row_count(tables, domain) + 63) >> 6


@rule
def select_all(dialogue: Record, tables: Record, domain: int) -> None:
    for word in range(_words(tables, domain)):
        dialogue.rows[word] = tables.all_rows[domain, word]


@rule
def narrow(dialogue: Record, tables: Record, domain: int, slot: int, value: int) -> None:
    row_set = reading(tables, domain, slot, value).row_set
    if row_set != 0:
        for word in range(_words(tables, domain)):
            dialogue.rows[word] &= tables.row_sets[row_set, word]


@rule
def any_selected(dialogue: Record, tables: Record, domain: int, among: int = 0) -> bool:
    """Whether the query has left any row; with `among`, any of that set of rows."""
    found = 0
    for word in range(_words(tables, domain)):
        found |= dialogue.rows[word] & tables.row_sets[among, word]
    return found != 0


@rule
def is_selected(dialogue: Record, row: int) -> bool:
    return (dialogue.rows[row >> 6] >> (row & 63)) & 1 == 1


@rule
def select_by_goal(dialogue: Record, tables: Record, domain: int, constraints: Record) -> bool:
    select_all(dialogue, tables, domain)
    for at in range(constraints.size):
        narrow(dialogue, tables, domain, constraints.slots[at], constraints.values[at])
    return any_selected(dialogue, tables, domain)


@rule
def select_by_belief(
    dialogue: Record, tables: Record, domain: int, skip: int = NO_SLOT, skip_too: int = NO_SLOT
) -> None:
    select_all(dialogue, tables, domain)
    belief = dialogue.knowledge[domain].belief
    for slot in range(len(belief)):
        if belief[slot] != EMPTY and slot != skip and slot != skip_too:
            narrow(dialogue, tables, domain, slot, belief[slot])


@rule
def find_matches(dialogue: Record, tables: Record, domain: int) -> None:
    """Note the first rows that meet the belief."""
    select_by_belief(dialogue, tables, domain)
    known = dialogue.knowledge[domain]
    count = 0
    for word in range(_words(tables, domain)):
        rows = dialogue.rows[word]
        while rows and count < MAX_MATCHES:
            known.matches[count] = 64 * word + trailing_zeros(rows)
            rows &= rows - 1
            count += 1
    known.match_count = count
