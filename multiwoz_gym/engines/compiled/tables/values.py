"""Tables of what each part of ConvLab makes of each value, found by asking ConvLab."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain import codes, database
from multiwoz_gym.domain.codes import DOMAIN_NAMES, SLOT_NAMES, UNIFIED_SLOTS
from multiwoz_gym.domain.ontology import BELIEF_SLOTS, DOMAINS
from multiwoz_gym.domain.served.facts import facts, rows_of
from multiwoz_gym.engines.compiled.layout import record
from multiwoz_gym.engines.compiled.tables.vocabulary import representable_values
from multiwoz_gym.engines.convlab import classes
from multiwoz_gym.engines.convlab.names import original_slot

# One slot of one domain.
FIELD = record(number="u2", tracked="?", user_hears="?", counts_if_unasked="?")
# One value of a field. `row_set` 0 lets every row pass.
READING = record(by_user="u2", by_tracker="u2", row_set="u2", verdict="u2")

_ROW_WORDS = (max(map(len, database.TABLES.values())) + 63) // 64
# The words of a set of rows outside which it has none.
WORD_RANGE = record(first="u1", end="u1")

# Times of arrival are negated, so that both timetables run away from a wanted time.
TIMETABLE_ENTRY = record(time="i2", row="i2")

_ANYWHERE = ("none", "?", "dontcare", "not available")
_SAID_BY_USER = {
    "people": ("the same",),
    "day": ("the same day",),
    "area": codes.SAME_AREAS,
    "pricerange": codes.SAME_PRICES,
    "departure": codes.PLACES,
    "destination": codes.PLACES,
}
_UNANSWERABLE = ("?", "none.", "unknown", "none", "")


class Strings(dict[str, int]):
    """Gives each string the next number when it is first looked up."""

    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]


def value_tables(strings: Strings) -> dict[str, NDArray[Any]]:
    """Return the tables of values, rows and facts, by name."""
    row_sets: dict[int, int] = {-1: 0}
    shape = (len(DOMAIN_NAMES), len(SLOT_NAMES))
    fields, unanswerable = np.zeros(shape, FIELD), np.zeros(shape, np.uint16)
    readings: list[dict[int, tuple[int, int, int, int]]] = [{}]
    for at, domain in enumerate(DOMAINS):
        for slot, unified in UNIFIED_SLOTS[domain].items():
            short = original_slot(domain, unified).lower()
            tracked = unified in BELIEF_SLOTS.get(domain, ())
            heard = classes.agenda_module.REF_SYS_DA_M[domain].get(short) is not None
            # The evaluator looks for the long name in a list of short ones, and so misses most.
            counts = slot in classes.evaluator_module.requestable[domain]
            fields[at, SLOT_NAMES.index(slot)] = (len(readings), tracked, heard, counts)
            lacking = row_sets.setdefault(_unanswerable_rows(domain, slot), len(row_sets))
            unanswerable[at, SLOT_NAMES.index(slot)] = lacking
            readings.append(_read_values(domain, slot, tracked, strings, row_sets))
    whole_tables = [row_sets.setdefault((1 << len(rows_of(d))) - 1, len(row_sets)) for d in DOMAINS]
    trains = database.TABLES["train"]
    overnight = facts().overnight[facts().first_rows[codes.TRAIN] :]
    same_day = sum(1 << number for number in range(len(trains)) if not overnight[number])
    same_day_trains = row_sets.setdefault(same_day, len(row_sets))
    cells, first_rows = _cells(strings)
    later = {
        strings[t]: strings[_hour_later(t)] for t in representable_values("restaurant", "time")
    }
    table = np.zeros((len(readings), len(strings)), READING)
    for number, values in enumerate(readings):
        table[number, list(values)] = list(values.values())
    words = np.array(list(map(_words, row_sets)))
    clocks = map(database.clock, strings)
    return {
        "fields": fields,
        "readings": table,
        "row_sets": words,
        "word_ranges": np.array(list(map(_word_range, words)), WORD_RANGE),
        "all_rows": np.array(whole_tables, np.uint16),
        "unanswerable_rows": unanswerable,
        "same_day_trains": np.array(same_day_trains, np.uint16),
        "timetables": np.array(
            [_timetable("leaveAt", 1), _timetable("arriveBy", -1)], TIMETABLE_ENTRY
        ),
        "facts": _coded_facts(strings),
        "cells": cells,
        "first_rows": first_rows,
        "clock": np.array([-1 if clock is None else clock for clock in clocks], np.int16),
        "hour_later": np.array([later.get(value, 0) for value in strings.values()], np.int16),
    }


def _read_values(
    domain: str, slot: str, tracked: bool, strings: Strings, row_sets: dict[int, int]
) -> dict[int, tuple[int, int, int, int]]:
    """Every value that a field can come to hold: what matching makes of one is said in turn."""
    unified = UNIFIED_SLOTS[domain][slot]
    pending = [*_ANYWHERE, *representable_values(domain, slot), *_SAID_BY_USER.get(slot, ())]
    pending += [row[slot] for row in rows_of(domain) if isinstance(row.get(slot), str)]
    readings = {}
    for value in pending:
        if strings[value] in readings:
            continue
        by_user = by_tracker = value
        if tracked:  # Of any other slot, the user minds only whether it was said.
            by_user = classes.user_match(domain, "inform", slot, value)
            by_tracker = classes.tracker_match(domain, unified, value)
            pending += [by_user, by_tracker]
        row_set = 0
        if domain in database.TABLES:
            rows = database.rows_matching(domain, slot, value)
            if rows != database.all_rows(domain):
                row_set = row_sets.setdefault(rows, len(row_sets))
        verdict = _verdict(domain, unified, value)
        readings[strings[value]] = (strings[by_user], strings[by_tracker], row_set, verdict)
    return readings


def _verdict(domain: str, unified_slot: str, value: str) -> int:
    evaluator = classes.evaluator_module
    key = evaluator.mapping[domain].get(original_slot(domain, unified_slot).lower())
    if key is None or value.strip() in evaluator.NUL_VALUE:
        return codes.IGNORED
    return codes.VALID if classes.is_valid_value(domain, key, value) else codes.INVALID


def _unanswerable_rows(domain: str, slot: str) -> int:
    rows = enumerate(database.TABLES.get(domain, ()))
    return sum(1 << number for number, row in rows if row.get(slot, "") in _UNANSWERABLE)


def _cells(strings: Strings) -> tuple[NDArray[np.uint16], NDArray[np.int16]]:
    """All domains' rows in one table, and where each domain's begin."""
    tables = [rows_of(domain) for domain in DOMAINS]
    cells = [
        [strings[cell] if isinstance(cell := row.get(slot), str) else 0 for slot in SLOT_NAMES]
        for table in tables
        for row in table
    ]
    return np.array(cells, np.uint16), np.cumsum([0, *map(len, tables)], dtype=np.int16)


def _timetable(column: str, sign: int) -> list[tuple[int, int]]:
    trains = enumerate(database.TABLES["train"])
    return sorted((sign * (database.clock(row[column]) or 0), number) for number, row in trains)


def _coded_facts(strings: Strings) -> NDArray[np.void]:
    """The judge's facts. A normal value's number is that of the first string that spells it."""
    true, numbers = facts(), dict[str, int]()
    normal = [true.normal[text] for text in strings]
    arrays = {
        "normal": np.array([numbers.setdefault(text, at) for at, text in enumerate(normal)], "u2"),
        "minutes": np.array([true.minutes[text] for text in normal], "i2"),
        "dontcare": np.array(numbers[true.dontcare], "u2"),
        "first_rows": np.array(true.first_rows, "i2"),
        "columns": np.array([*true.columns, 0], "i4"),  # The last is for general acts.
        "cells": np.array([[numbers[cell] for cell in row] for row in true.cells], "u2"),
        "overnight": np.array(true.overnight, "u1"),
        "route_ends": np.array(true.route_ends, "i2"),
        "first_called": np.array([true.first_called[text] for text in normal], "i2"),
        "next_called": np.array(true.next_called, "i2"),
    }
    fields = {name: (array.dtype, array.shape) for name, array in arrays.items()}
    return np.array(tuple(arrays.values()), record(**fields))


def _hour_later(time: str) -> str:
    hour, colon, minute = time.partition(":")
    return f"{(int(hour) + 1) % 24}:{minute}" if colon else time


def _words(rows: int) -> NDArray[np.int64]:
    return np.frombuffer(rows.to_bytes(_ROW_WORDS * 8, "little", signed=True), "<i8")


def _word_range(words: NDArray[np.int64]) -> tuple[int, int]:
    used = np.flatnonzero(words)
    return (used[0], used[-1] + 1) if len(used) else (0, 0)
