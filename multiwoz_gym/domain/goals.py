"""Goals that users bring: reading one into its standard form, and describing it."""

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from reprlib import repr as brief
from typing import Any

import numpy as np

from multiwoz_gym.domain import database
from multiwoz_gym.domain.goal_statistics import SLOT_ODDS, goal_values
from multiwoz_gym.domain.goal_values import (
    COUNT_SLOTS,
    TIME_SLOTS,
    known_values,
    read_value,
    squashed,
    tidied,
)
from multiwoz_gym.domain.ontology import BELIEF_SLOTS, DOMAINS, goal_name
from multiwoz_gym.errors import InputError

Goal = dict[str, Any]
"""For each domain its `info`, `reqt`, `book`, `fail_info` and `fail_book`; and their order."""

MAX_TEXT_LENGTH = 200
_PARTS = ("info", "fail_info", "reqt", "book", "fail_book", "book_again")


class CorpusGoal(dict[str, Any]):
    """A goal from a corpus. Its reader cannot mend it, so it is not refused for being hopeless."""


@cache
def allowed_slots(domain: str, part: str) -> tuple[str, ...]:
    """Return the slots that one part of a domain's goal may name."""
    if part == "reqt":
        named = "name" in BELIEF_SLOTS.get(domain, ())
        return (*SLOT_ODDS[domain]["reqt"], *(["name"] if named else []))
    return tuple(
        goal_name(domain, slot)
        for slot in BELIEF_SLOTS.get(domain, ())
        if slot.startswith("book ") == ("book" in part)
    )


def checked_goal(goal: Any) -> Goal:
    """Return a copy of a goal in its standard spelling, which holds for every environment id.

    The order of the keys is kept, and a drawn goal comes back unchanged.

    :raises InputError: If a key or a value is unknown, or if no system could ever meet the goal.
    """
    if not isinstance(goal, Mapping):
        raise InputError(f"A goal is a dict like info['goal'], not a {type(goal).__name__}.")
    strict = not isinstance(goal, CorpusGoal)
    parts = _renamed(goal, (*DOMAINS, "domain_ordering"), "The goal's domain")
    given = parts.pop("domain_ordering", list(parts))
    ordering = given
    if isinstance(given, list | tuple):
        ordering = [_name(domain, DOMAINS, "The goal's domain_ordering") for domain in given]
    if not isinstance(ordering, list) or sorted(ordering) != sorted(parts):
        raise InputError(
            f"The goal's domain_ordering is {brief(given)}, but must list {list(parts)} once each."
        )
    checked: Goal = {domain: _checked_domain(domain, parts[domain], strict) for domain in parts}
    checked["domain_ordering"] = ordering
    if strict and asks_for_nothing(checked):
        raise InputError("The goal asks for nothing: give a domain a 'reqt' list or a 'book' dict.")
    return checked


def asks_for_nothing(goal: Goal) -> bool:
    """Return whether a goal has neither a request nor a booking, and so nothing to judge."""
    return not any(goal[domain].keys() & {"reqt", "book"} for domain in goal["domain_ordering"])


def _checked_domain(domain: str, wishes: Any, strict: bool) -> dict[str, Any]:
    if not isinstance(wishes, Mapping):
        raise InputError(f"The goal's {domain} must be a dict with keys among {_PARTS}.")
    checked: dict[str, Any] = {"info": {}}
    for part, slots in _renamed(wishes, _PARTS, f"The goal's {domain} part").items():
        where, allowed = f"The goal's {domain} {part}", allowed_slots(domain, part)
        if not isinstance(slots, list | tuple if part == "reqt" else Mapping):
            shape = "list of slots" if part == "reqt" else "dict of slots and values"
            raise InputError(f"{where} must be a {shape}, not {brief(slots)}.")
        if slots and part == "reqt":
            checked[part] = list(dict.fromkeys(_name(s, allowed, f"{where} slot") for s in slots))
        elif slots:
            checked[part] = {
                slot: _checked_value(domain, part, slot, value, strict)
                for slot, value in _renamed(dict(slots), allowed, f"{where} slot").items()
            }
    if "fail_book" in checked and "book" not in checked:
        raise InputError(f"The goal's {domain} has a fail_book but no book to fall back on.")
    if strict and domain in database.TABLES:
        _check_something_matches(domain, checked["info"])
    return checked


def _name(name: Any, known: Collection[str], what: str) -> str:
    if isinstance(name, str) and len(name) <= MAX_TEXT_LENGTH:
        if name in known:
            return str(name)  # ConvLab's copies would turn NumPy's strings into bytes.
        for candidate in known:
            if squashed(candidate) == squashed(name):
                return candidate
    raise InputError(f"{what} {brief(name)} is unknown; known: {', '.join(known) or 'none'}.")


def _renamed(given: Mapping[Any, Any], known: Collection[str], what: str) -> dict[str, Any]:
    renamed = {_name(key, known, what): value for key, value in given.items()}
    if len(renamed) < len(given):
        raise InputError(f"{what} is repeated among {list(given)}; keep one spelling.")
    return renamed


def _checked_value(domain: str, part: str, slot: str, value: Any, strict: bool) -> str:
    where = f"The goal's {domain} {part}"
    if isinstance(value, bool | np.bool_):
        value = str(value)
    elif isinstance(value, int | float | np.integer) and value in range(-999, 1000):
        value = str(int(value))
    if not isinstance(value, str) or len(value) > MAX_TEXT_LENGTH or _is_blank(value):
        raise InputError(f"{where} needs a short text as the value of {slot}, not {brief(value)}.")
    if (part != "info" or domain == "taxi") and value in goal_values(domain, slot):
        return str(value)  # As in drawn goals, where a misspelling can be why a first try fails.
    read = read_value(domain, slot, value)
    if read and read == f"0{value}" and (domain == "taxi" or part == "book_again"):
        return str(value)  # Drawn goals leave these hours unpadded.
    if read:
        return read
    if slot in TIME_SLOTS:
        raise InputError(f"{where} needs a time such as '09:15' for {slot}, not {value!r}.")
    if slot in (*COUNT_SLOTS, "stars"):
        raise InputError(f"{where} needs a whole number such as '4' for {slot}, not {value!r}.")
    # A first try is meant to find nothing, and a taxi goes anywhere.
    if part == "fail_info" or domain == "taxi" or not strict:
        return tidied(value)
    nearest = _nearest(value, known_values(domain, slot).values())
    raise InputError(f"{where} has the unknown {slot} {value!r}; the nearest are {nearest}.")


def _is_blank(value: str) -> bool:
    return tidied(value) in ("", "?", "none")


def _nearest(value: str, values: Iterable[str]) -> str:
    return ", ".join(map(repr, get_close_matches(tidied(value), set(values), n=4, cutoff=0)))


def _check_something_matches(domain: str, wanted: dict[str, str]) -> None:
    if database.find(domain, wanted.items(), limit=1):
        return
    mends = []
    for slot, value in wanted.items():
        others = [(other, wanted[other]) for other in wanted if other != slot]
        if cells := {row[slot] for row in database.find(domain, others) if slot in row}:
            mends.append(f"{slot} to one of {_nearest(value, cells)}")
    mend = f"Change {'; or '.join(mends)}." if mends else "Drop two or more of the constraints."
    raise InputError(f"No {domain} in the database has all of {wanted}. {mend}")


def describe_goal(goal: Goal) -> list[str]:
    """Return a line for each domain, in the order in which the user takes them up."""
    verbs = {
        "fail_info": "first tries",
        "info": "wants",
        "reqt": "asks for",
        "fail_book": "first tries to book",
        "book": "books",
    }
    lines = []
    for domain in goal["domain_ordering"]:
        clauses = []
        for part, verb in verbs.items():
            if slots := goal[domain].get(part):
                items = slots if part == "reqt" else (f"{slot}={slots[slot]}" for slot in slots)
                clauses.append(f"{verb} {', '.join(items)}")
        lines.append(f"{domain}: {'; '.join(clauses)}")
    return lines
