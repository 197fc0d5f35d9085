"""Queries as intersections of sets of rows, 64 rows to a word.

A set for each value of a large column would take the square of its length. So values may share a
set, and a row that such a set lets pass is then checked against its cells.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from multiwoz_gym.domain.codes import NO_SLOT
from multiwoz_gym.domain.served import matching
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import MAX_MATCHES, Record
from multiwoz_gym.engines.compiled.rules.containers import count_bits

EVERY_ROW = 0
"""The set, and the selection, that rules nothing out."""
_RANKED_MATCHES = 3  # No act speaks of a fourth match in a domain that ranks them.
_USUAL_SETS = 6  # Few queries intersect more.


@rule
def reading(tables: Record, domain: int, slot: int, value: int) -> Record:
    """What the engine looks up about one value of a slot."""
    return tables.readings[tables.domains[domain].fields[slot].first_reading + value]


@rule
def cell(tables: Record, domain: int, row: int, slot: int) -> int:
    """A row's value for a slot. Rows count from the domain's first."""
    return tables.cells[tables.facts.domains[domain].first_row + row, slot]


@rule
def _intersect(query: Record, selection: Record) -> None:
    query.row_sets[query.size] = selection.row_set
    query.size += selection.row_set != EVERY_ROW
    query.first_word = max(query.first_word, selection.first_word)
    query.end_word = min(query.end_word, selection.end_word)


@rule
def _select_all(query: Record, tables: Record, domain: int) -> None:
    query.size = query.first_word = query.unchecked_slots = 0
    for at in range(_USUAL_SETS):
        query.row_sets[at] = EVERY_ROW
    rows = tables.selections[tables.domains[domain].all_rows]
    query.domain, query.end_word = domain, rows.end_word
    _intersect(query, rows)


@rule
def narrow(query: Record, tables: Record, domain: int, slot: int, value: int) -> None:
    """Keep only the rows of a query that meet a constraint."""
    selection = tables.selections[reading(tables, domain, slot, value).selection]
    _intersect(query, selection)
    if not selection.is_exact:
        query.unchecked_slots |= 1 << slot
        query.wanted[slot] = tables.facts.normal[value]


@rule
def _in_sets(query: Record, tables: Record, word: int) -> int:
    rows = -1
    for at in range(_USUAL_SETS):  # A loop of a fixed length leaves the processor nothing to guess.
        rows &= tables.row_sets[query.row_sets[at], np.uint64(word)]
    return rows & _in_other_sets(query, tables, word) if query.size > _USUAL_SETS else rows


@rule
def _in_other_sets(query: Record, tables: Record, word: int) -> int:
    rows = -1
    for at in range(_USUAL_SETS, query.size):
        rows &= tables.row_sets[query.row_sets[at], word]
    return rows


@rule
def _checked(query: Record, tables: Record, word: int, rows: int) -> int:
    """Those of a word's rows whose cells meet the constraints that no set has settled."""
    facts, slots = tables.facts, query.unchecked_slots
    first = facts.domains[query.domain].first_row + 64 * word
    while slots:
        slot, candidates = trailing_zeros(slots), rows
        slots &= slots - 1
        while candidates:
            bit = trailing_zeros(candidates)
            candidates &= candidates - 1
            value = facts.cells[first + bit, slot]
            if not matching.matches(facts, query.domain, slot, query.wanted[slot], value):
                rows &= ~(1 << bit)
    return rows


@rule
def selected(query: Record, tables: Record, word: int, among: int) -> int:
    """Those of some rows of a word that meet a query."""
    rows = _in_sets(query, tables, word) & among
    return _checked(query, tables, word, rows) if query.unchecked_slots and rows else rows


@rule
def any_selected(query: Record, tables: Record) -> bool:
    word = query.first_word
    while word < query.end_word and not selected(query, tables, word, -1):
        word += 1
    return word < query.end_word


@rule
def is_selected(query: Record, tables: Record, row: int) -> bool:
    return selected(query, tables, row >> 6, 1 << (row & 63)) != 0


@rule
def select_by_goal(dialogue: Record, tables: Record, domain: int, constraints: Record) -> Record:
    """Make the dialogue's query that of a goal's constraints, and return it."""
    _select_all(dialogue.query, tables, domain)
    for at in range(constraints.size):
        narrow(dialogue.query, tables, domain, constraints.slots[at], constraints.values[at])
    return dialogue.query


@rule
def is_possible(dialogue: Record, tables: Record, domain: int, constraints: Record) -> bool:
    return any_selected(select_by_goal(dialogue, tables, domain, constraints), tables)


@rule
def select_by_belief(dialogue: Record, tables: Record, domain: int, skipped_slots: int) -> Record:
    """Make the dialogue's query that of its belief, less some slots, and return it."""
    _select_all(dialogue.query, tables, domain)
    known = dialogue.knowledge[domain]
    slots = known.filled_slots & ~skipped_slots & ~known.indifferent_slots
    arrival = slots & tables.facts.domains[domain].arrivals
    if dialogue.is_v1 and arrival:
        same_day = tables.domains[domain].fields[trailing_zeros(arrival)].eligible_rows
        _intersect(dialogue.query, tables.selections[same_day])
    while slots:
        slot = trailing_zeros(slots)
        slots &= slots - 1
        narrow(dialogue.query, tables, domain, slot, known.belief[slot])
    return dialogue.query


@rule
def count_matches(dialogue: Record, tables: Record, domain: int) -> int:
    """How many rows meet the belief. ConvLab stops counting at `MAX_MATCHES`."""
    count = dialogue.knowledge[domain].match_count
    if not dialogue.is_v1 or count < MAX_MATCHES:
        return count
    query, total = select_by_belief(dialogue, tables, domain, 0), 0
    for word in range(query.first_word, query.end_word):
        total += count_bits(selected(query, tables, word, -1))
    return total


@rule
def find_matches(dialogue: Record, tables: Record, domain: int) -> None:
    """Note the first rows that meet the belief, and count as many as the observation shows."""
    query, known = select_by_belief(dialogue, tables, domain, 0), dialogue.knowledge[domain]
    most = tables.domains[domain].most_counted if dialogue.is_v1 else MAX_MATCHES
    count, word = 0, query.first_word
    while word < query.end_word and count < most:
        rows = selected(query, tables, word, -1)
        while rows and count < MAX_MATCHES:
            known.matches[count] = 64 * word + trailing_zeros(rows)
            rows &= rows - 1
            count += 1
        count += count_bits(rows)
        word += 1
    known.match_count = min(count, most)
    own = tables.facts.domains[domain]
    if dialogue.is_v1 and own.nearest:
        slot = matching.ranking_slot(own, known.filled_slots & ~known.indifferent_slots)
        if slot != NO_SLOT:
            _rank(query, tables, known, slot)


@rule
def _rank(query: Record, tables: Record, known: Record, slot: int) -> None:
    """Walk a slot's ranking away from the bound, and note the first rows that match."""
    ranking, facts = tables.domains[query.domain].fields[slot].ranking, tables.facts
    sign = 1 if facts.domains[query.domain].lower_bounds >> slot & 1 else -1
    bound = sign * facts.magnitudes[facts.normal[known.belief[slot]]]
    start, size = np.int64(ranking.start), np.int64(ranking.size)
    end = start + size
    while size:  # A binary search for the first row within the bound.
        half = size >> 1
        if tables.rankings[start + half].size < bound:
            start, size = start + half + 1, size - half - 1
        else:
            size = half
    count = 0
    while count < min(known.match_count, _RANKED_MATCHES) and start < end:
        row = tables.rankings[start].row
        if query.first_word <= row >> 6 < query.end_word and is_selected(query, tables, row):
            known.matches[count] = row
            count += 1
        start += 1
