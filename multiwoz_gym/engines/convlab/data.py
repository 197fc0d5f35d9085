"""The data that ConvLab expects beside its code, made from what its release does hold."""

import json
import pickle
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from multiwoz_gym.cambridge import database
from multiwoz_gym.cambridge import goal_statistics as statistics
from multiwoz_gym.cambridge.ontology import DATABASE_DOMAINS, SLOTS
from multiwoz_gym.cambridge.spaces import SYSTEM_ACTS, USER_ACTS
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.world import Entity


def ontology(dataset_name: str) -> dict[str, Any]:
    """Return the part of the unified ontology that ConvLab reads."""
    return {"domains": {**SLOTS, "general": ()}, "state": CAMBRIDGE.empty_belief()}


def _value_set() -> dict[str, dict[str, list[str]]]:
    values: dict[str, dict[str, list[str]]] = {"taxi": {}}
    for domain, rows in database.TABLES.items():
        columns = {column for row in rows for column in row} - {"phone", "id", "Ref"}
        if domain == "police":
            columns.remove("postcode")
        if domain == "hospital":
            columns = {"department"}
        listed = {column: database.column_values(domain, column) for column in sorted(columns)}
        values[domain] = {column: cells for column, cells in listed.items() if cells}
    return values


def _goal_model() -> bytes:
    combinations = {domain: {"info": c} for domain, c in statistics.SLOT_COMBINATIONS.items()}
    slots, values = statistics.SLOT_ODDS, statistics.VALUE_ODDS
    orderings, bookings = statistics.ordering_odds(), statistics.BOOKING_ODDS
    return pickle.dumps((slots, values, orderings, bookings, {}, combinations))


# By file name: ConvLab looks for each in a folder of its own.
FILES: dict[str, Callable[[], str | bytes]] = {
    "value_set.json": lambda: json.dumps(_value_set()),
    "value_dict.json": lambda: json.dumps(_value_set()).lower(),
    "new_goal_model.pkl": _goal_model,
    "sys_da_voc.txt": lambda: "\n".join(map(json.dumps, SYSTEM_ACTS)),
    "user_da_voc.txt": lambda: "\n".join(map(json.dumps, USER_ACTS)),
}


class _SharedTables(dict[str, list[Entity]]):
    def __reduce__(self) -> str:
        return "_TABLES"  # A copy of an environment refers to the database and does not carry it.


_TABLES = _SharedTables(database.TABLES)


class GoalDatabase:
    """What the goal generator and the evaluator query, by column."""

    dbs = _TABLES

    def query(self, domain: str, constraints: Iterable[tuple[str, str]]) -> list[Entity]:
        return [{}] if domain == "taxi" else database.find(domain, constraints)


class VectorizerDatabase:
    """What the vectoriser queries, with a belief state or with pairs of slot and value."""

    domains = DATABASE_DOMAINS
    dialogue_seed = 0

    def query(self, domain: str, state: Any, topk: int) -> list[Entity]:
        if domain == "taxi":
            return [database.taxi(self.dialogue_seed)]
        pairs = state[domain].items() if isinstance(state, dict) else map(tuple, state)
        return _first_matches(domain, tuple(pairs), topk)


@lru_cache(maxsize=4096)
def _first_matches(domain: str, pairs: tuple[tuple[str, str], ...], limit: int) -> list[Entity]:
    return database.find(domain, database.as_columns(domain, pairs), limit)
