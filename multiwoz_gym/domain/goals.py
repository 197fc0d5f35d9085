"""Goals that users bring: reading one into its standard form, and describing it."""

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice
from reprlib import repr as brief
from typing import Any

import numpy as np

from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.schema import Domain, Slot
from multiwoz_gym.domain.values import squashed, tidied
from multiwoz_gym.domain.world import World
from multiwoz_gym.errors import InputError

Goal = dict[str, Any]
"""For each domain its `info`, `reqt`, `book`, `fail_info` and `fail_book`; and their order."""

MAX_TEXT_LENGTH = 200
_MOST_COMPARED = 5000  # A suggestion is not worth a long wait.
_EXAMPLES = {
    "time": "a time such as '09:15'",
    "count": "a whole number such as '4'",
    "number": "a bare number such as '4.5'",
}
_PARTS = ("info", "fail_info", "reqt", "book", "fail_book", "book_again")


class CorpusGoal(dict[str, Any]):
    """A goal from a corpus. Its reader cannot mend it, so it is not refused for being hopeless."""


@lru_cache(maxsize=256)
def goal_slots(world: World, domain: str, part: str) -> dict[str, Slot]:
    """Return the slots that one part of a domain's goal may name, by their keys."""
    own = world.domains[domain]
    if part == "reqt":
        return {key: own.columns[key] for key in world.requestable(own)}
    return {slot.key: slot for slot in own.tracked if (slot.role == "booking") == ("book" in part)}


def checked_goal(goal: Any, world: World = CAMBRIDGE) -> Goal:
    """Return a copy of a goal in its standard spelling, which holds for every environment id.

    The order of the keys is kept, and a drawn goal comes back unchanged.

    :raises InputError: If a key or a value is unknown, or if no system could ever meet the goal.
    """
    if not isinstance(goal, Mapping):
        raise InputError(f"A goal is a dict like info['goal'], not a {type(goal).__name__}.")
    strict = not isinstance(goal, CorpusGoal)
    parts = _renamed(goal, (*world.domains, "domain_ordering"), "The goal's domain")
    given = parts.pop("domain_ordering", list(parts))
    ordering = given
    if isinstance(given, list | tuple):
        ordering = [known_name(own, world.domains, "The goal's domain_ordering") for own in given]
    if not isinstance(ordering, list) or sorted(ordering) != sorted(parts):
        raise InputError(
            f"The goal's domain_ordering is {brief(given)}, but must list {list(parts)} once each."
        )
    checked: Goal = {name: _checked_domain(world, name, parts[name], strict) for name in parts}
    checked["domain_ordering"] = ordering
    # To be told of an entity is service enough, but not for ConvLab's evaluator.
    if strict and (asks_for_nothing(checked) if world.is_cambridge else not ordering):
        raise InputError("The goal asks for nothing: give a domain a 'reqt' list or a 'book' dict.")
    return checked


def asks_for_nothing(goal: Goal) -> bool:
    return not any(goal[domain].keys() & {"reqt", "book"} for domain in goal["domain_ordering"])


def why_unservable(goal: Goal, world: World = CAMBRIDGE) -> str | None:
    """Return why no system can serve a checked goal's user on v1, or None if one can."""
    for name in goal["domain_ordering"]:
        domain, wishes = world.domains[name], goal[name]
        if not (domain.ride or world.matches(name, wishes["info"], limit=1)):
            return "nothing in the database matches"
        given = {slot for slot, value in wishes.get("book", {}).items() if value != "dontcare"}
        if "book" in wishes and given != domain.booking.keys():
            return "its booking lacks a detail"
    return None if goal["domain_ordering"] else "it asks for nothing"


def _checked_domain(world: World, domain: str, wishes: Any, strict: bool) -> dict[str, Any]:
    if not isinstance(wishes, Mapping):
        raise InputError(f"The goal's {domain} must be a dict with keys among {_PARTS}.")
    checked: dict[str, Any] = {"info": {}}
    for part, slots in _renamed(wishes, _PARTS, f"The goal's {domain} part").items():
        where, allowed = f"The goal's {domain} {part}", goal_slots(world, domain, part)
        if not isinstance(slots, list | tuple if part == "reqt" else Mapping):
            shape = "list of slots" if part == "reqt" else "dict of slots and values"
            raise InputError(f"{where} must be a {shape}, not {brief(slots)}.")
        if slots and part == "reqt":
            keys = (known_name(slot, allowed, f"{where} slot") for slot in slots)
            checked[part] = list(dict.fromkeys(keys))
        elif slots:
            checked[part] = {
                key: _checked_value(world, domain, part, allowed[key], as_text(value), strict)
                for key, value in _renamed(dict(slots), allowed, f"{where} slot").items()
            }
    if "fail_book" in checked and "book" not in checked:
        raise InputError(f"The goal's {domain} has a fail_book but no book to fall back on.")
    if strict and not world.domains[domain].ride:
        _check_something_matches(world, world.domains[domain], checked["info"])
    return checked


def known_name(name: Any, known: Collection[str], what: str) -> str:
    """Return the known name that another stands for, whatever its case and spaces, or refuse it."""
    if isinstance(name, str) and name in known:
        return str(name)  # ConvLab's copies would turn NumPy's strings into bytes.
    if isinstance(name, str) and len(name) <= MAX_TEXT_LENGTH:
        for loosely in (tidied, squashed):
            for candidate in known:
                if loosely(candidate) == loosely(name) != "":
                    return candidate
    listed = ", ".join(filter(None, known)) or "none"
    raise InputError(f"{what} {brief(name)} is unknown; known: {listed}.")


def _renamed(given: Mapping[Any, Any], known: Collection[str], what: str) -> dict[str, Any]:
    renamed = {known_name(key, known, what): value for key, value in given.items()}
    if len(renamed) < len(given):
        raise InputError(f"{what} is repeated among {list(given)}; keep one spelling.")
    return renamed


def as_text(value: Any) -> Any:
    """Return a number or a truth value as its text, and anything else as it is."""
    if isinstance(value, bool | np.bool_):
        return str(value)
    if isinstance(value, int | float | np.integer | np.floating) and -(2**63) < value < 2**63:
        return str(int(value) if value == int(value) else value)
    return value


def _checked_value(world: World, name: str, part: str, slot: Slot, value: Any, strict: bool) -> str:
    where, domain = f"The goal's {name} {part}", world.domains[name]
    is_text = isinstance(value, str) and tidied(value) != ""
    read = domain.read(slot, value) if is_text else None
    if not is_text or (read != value and (len(value) > MAX_TEXT_LENGTH or _is_none(value, read))):
        raise InputError(
            f"{where} needs a short text as the value of {slot.key}, not {brief(value)}."
        )
    if world.keeps_spelling(name, part, slot.key, value):
        return str(value)
    if read:
        return str(read)
    if slot.kind in _EXAMPLES:
        raise InputError(f"{where} needs {_EXAMPLES[slot.kind]} for {slot.key}, not {value!r}.")
    # A first try is meant to find nothing, and a ride goes anywhere.
    if part == "fail_info" or domain.ride or not strict:
        return tidied(value)
    nearest = _nearest(value, domain.values(slot))
    raise InputError(f"{where} has the unknown {slot.key} {value!r}; the nearest are {nearest}.")


def _is_none(value: str, read: str | None) -> bool:
    return read is None and tidied(value) in ("none", "?")


def _nearest(value: str, values: Iterable[str]) -> str:
    some = set(islice(values, _MOST_COMPARED))
    return ", ".join(map(repr, get_close_matches(tidied(value), some, n=4, cutoff=0)))


def _check_something_matches(world: World, domain: Domain, wanted: dict[str, str]) -> None:
    if world.matches(domain.name, wanted, limit=1, is_v1=False):
        return
    mends = []
    for slot, value in wanted.items():
        others = {other: wanted[other] for other in wanted if other != slot}
        rows = world.matches(domain.name, others, _MOST_COMPARED, is_v1=False)
        if cells := {row[slot] for row in rows if row.get(slot)}:
            mends.append(f"{slot} to one of {_nearest(value, cells)}")
    mend = f"Change {'; or '.join(mends)}." if mends else "Drop two or more of the constraints."
    raise InputError(f"No {domain.name} in the database has all of {wanted}. {mend}")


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
