"""Tables of what each part of ConvLab makes of each value, found by asking ConvLab."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.cambridge import codes, database
from multiwoz_gym.cambridge.codes import DOMAIN_NAMES, SLOT_NAMES, UNIFIED_SLOTS
from multiwoz_gym.cambridge.compiled.vocabulary import representable_values
from multiwoz_gym.cambridge.goal_statistics import goal_values
from multiwoz_gym.cambridge.ontology import BELIEF_SLOTS, DOMAINS, TAXI_ROW
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.codes import EMPTY, REF
from multiwoz_gym.domain.served.facts import cell_table, facts
from multiwoz_gym.engines.compiled.layout import DOMAIN_FACTS, SELECTION, record
from multiwoz_gym.engines.convlab import classes
from multiwoz_gym.engines.convlab.names import original_slot

# One slot of one domain.
FIELD = record(user_hears="?", counts_if_unasked="?", unanswerable_rows="u2")
# One value of a field. `place` counts from 1 among the values that goals draw.
READING = record(by_user="u2", by_tracker="u2", selection="u2", place="u2", verdict="u2")

_ROW_WORDS = (max(map(len, database.TABLES.values())) + 63) // 64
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


def value_tables(strings: Strings, domains: NDArray[np.void]) -> dict[str, NDArray[Any]]:
    """Return the tables of values, rows and facts, by name, and fill in the rest of `domains`."""
    row_sets: dict[int, int] = {-1: 0}
    fields = np.zeros((len(DOMAIN_NAMES), len(SLOT_NAMES)), FIELD)
    readings: list[dict[int, tuple[int, ...]]] = [{}]
    field_numbers = np.zeros(fields.shape, int)
    for at, (domain, own) in enumerate(zip(DOMAINS, domains, strict=False)):
        for slot, unified in UNIFIED_SLOTS[domain].items():
            short, number = original_slot(domain, unified).lower(), SLOT_NAMES.index(slot)
            tracked = unified in BELIEF_SLOTS.get(domain, ())
            heard = classes.agenda_module.REF_SYS_DA_M[domain].get(short) is not None
            # The evaluator looks for the long name in a list of short ones, and so misses most.
            counts = slot in classes.evaluator_module.requestable[domain]
            lacking = row_sets.setdefault(_unanswerable_rows(domain, slot), len(row_sets))
            fields[at, number], field_numbers[at, number] = (heard, counts, lacking), len(readings)
            readings.append(_read_values(domain, slot, tracked, strings, row_sets))
        own["all_rows"] = row_sets.setdefault((1 << len(_rows_of(domain))) - 1, len(row_sets))
        own["is_visited"], own["unnamed_place"] = domain != "train", strings[codes.PLACES[at]]
    same_day = sum(
        1 << row for row in np.flatnonzero(~CAMBRIDGE.domains["train"].overnight).tolist()
    )
    eligible = row_sets.setdefault(same_day, len(row_sets))
    domains["fields"]["eligible_rows"][codes.TRAIN, codes.ARRIVE_BY] = eligible
    cells = _cells(strings)
    later = {
        strings[t]: strings[_hour_later(t)] for t in representable_values("restaurant", "time")
    }
    table = np.zeros((len(readings), len(strings)), READING)
    for number, values in enumerate(readings):
        table[number, list(values)] = list(values.values())
    domains["fields"]["first_reading"] = field_numbers * len(strings)
    words = np.array(list(map(_words, row_sets)))
    clocks = map(database.clock, strings)
    return {
        "fields": fields,
        "readings": table.ravel(),
        "row_sets": words,
        "selections": np.array(
            [(at, *_word_range(w), True) for at, w in enumerate(words)], SELECTION
        ),
        "facts": _coded_facts(strings),
        "cells": cells,
        "clock": np.array([-1 if clock is None else clock for clock in clocks], np.int16),
        "hour_later": np.array([later.get(value, 0) for value in strings.values()], np.int16),
    }


def _rows_of(domain: str) -> list[database.Entity]:
    return [{**row, "ref": row["Ref"]} for row in database.TABLES.get(domain, ())] or [TAXI_ROW]


def _read_values(
    domain: str, slot: str, tracked: bool, strings: Strings, row_sets: dict[int, int]
) -> dict[int, tuple[int, ...]]:
    """Every value that a field can come to hold: what matching makes of one is said in turn."""
    unified = UNIFIED_SLOTS[domain][slot]
    pending = [*_ANYWHERE, *representable_values(domain, slot), *_SAID_BY_USER.get(slot, ())]
    pending += [row[slot] for row in _rows_of(domain) if isinstance(row.get(slot), str)]
    readings: dict[int, tuple[int, ...]] = {}
    places = {value: place for place, value in enumerate(goal_values(domain, slot), start=1)}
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
        respelled = strings[by_user], strings[by_tracker]
        readings[strings[value]] = (*respelled, row_set, places.get(value, 0), verdict)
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


def _cells(strings: Strings) -> NDArray[np.uint16]:
    def numbers(domain: Any, slot: Any) -> list[int]:
        return [strings[cell] for cell in domain.column(slot.key).spellings]

    cells = cell_table(CAMBRIDGE, numbers, EMPTY, np.uint16)
    cells[:, REF] = [strings[row.get("ref", "")] for domain in DOMAINS for row in _rows_of(domain)]
    return cells


def _coded_facts(strings: Strings) -> NDArray[np.void]:
    """The judge's facts. A normal value's number is that of the first string that spells it."""
    true, numbers = facts(CAMBRIDGE), dict[str, int]()
    normal = [true.normal[text] for text in strings]
    arrays = {
        "normal": np.array([numbers.setdefault(text, at) for at, text in enumerate(normal)], "u2"),
        "magnitudes": np.array([true.magnitudes[text] for text in normal], "f4"),
        "dontcare": np.array(numbers[true.dontcare], "u2"),
        "domains": np.array(true.domains, DOMAIN_FACTS),
        "cells": np.array([[numbers[cell] for cell in row] for row in true.cells], "u2"),
        "links": np.array(true.links, "i2"),
        "first_called": np.array([true.first_called[text] for text in normal], "i2"),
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
