"""Goals that users bring: checking them, reading them from files, and describing them."""

import json
import re
import unicodedata
from collections.abc import Collection, Mapping
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from multiwoz_gym.domain.database import column_values
from multiwoz_gym.domain.goal_statistics import SLOT_ODDS, goal_values
from multiwoz_gym.domain.ontology import BELIEF_SLOTS, DOMAINS, goal_name
from multiwoz_gym.errors import InputError

Goal = dict[str, Any]

MAX_GOAL_FILE_BYTES = 256 * 2**20
TIME_SLOTS = ("arriveBy", "leaveAt", "time")
_TIME = re.compile(r"([01]?[0-9]|2[0-4]):[0-5][0-9]")
_PARTS = ("info", "fail_info", "reqt", "book", "fail_book", "book_again")


def allowed_slots(domain: str, part: str) -> tuple[str, ...]:
    """The slots that one part of a domain's goal may name."""
    if part == "reqt":
        named = "name" in BELIEF_SLOTS.get(domain, ())
        return (*SLOT_ODDS[domain]["reqt"], *(["name"] if named else []))
    return tuple(
        goal_name(domain, slot)
        for slot in BELIEF_SLOTS.get(domain, ())
        if slot.startswith("book ") == ("book" in part)
    )


def checked_goal(goal: Any) -> Goal:
    """A copy of a goal that ConvLab's user can play, with its order of keys kept."""
    if not isinstance(goal, Mapping):
        raise InputError(f"A goal is a dict like info['goal'], not a {type(goal).__name__}.")
    domains = [key for key in goal if key != "domain_ordering"]
    _check_names(domains, DOMAINS, "The goal's domain")
    ordering = goal.get("domain_ordering", domains)
    if not isinstance(ordering, list | tuple) or sorted(map(str, ordering)) != sorted(domains):
        raise InputError(
            f"The goal's domain_ordering is {ordering!r}, but must list each of {domains} once."
        )
    # Names become plain `str`: ConvLab's copies would turn NumPy's strings into bytes.
    checked: Goal = {str(domain): _checked_domain(domain, goal[domain]) for domain in domains}
    if not any("reqt" in wishes or "book" in wishes for wishes in checked.values()):
        raise InputError("The goal asks for nothing: give a domain a 'reqt' list or a 'book' dict.")
    return {**checked, "domain_ordering": list(map(str, ordering))}


def _checked_domain(domain: str, wishes: Any) -> dict[str, Any]:
    if not isinstance(wishes, Mapping):
        raise InputError(f"The goal's {domain} must be a dict with keys among {_PARTS}.")
    _check_names(wishes, _PARTS, f"The goal's {domain} part")
    checked: dict[str, Any] = {"info": {}}
    for part, slots in wishes.items():
        where = f"The goal's {domain} {part}"
        if not isinstance(slots, list | tuple if part == "reqt" else Mapping):
            shape = "list of slots" if part == "reqt" else "dict of slots and values"
            raise InputError(f"{where} must be a {shape}, not {slots!r}.")
        _check_names(slots, allowed_slots(domain, part), f"{where} slot")
        if slots and part == "reqt":
            checked[str(part)] = list(dict.fromkeys(map(str, slots)))
        elif slots:
            checked[str(part)] = {str(s): _checked_value(where, s, slots[s]) for s in slots}
    if "fail_book" in checked and "book" not in checked:
        raise InputError(f"The goal's {domain} has a fail_book but no book to fall back on.")
    return checked


def _check_names(names: Collection[Any], known: Collection[str], what: str) -> None:
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise InputError(f"{what} {name!r} is unknown; known: {', '.join(known) or 'none'}.")


def _checked_value(where: str, slot: str, value: Any) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool) and value % 1 == 0:
        value = str(int(value))
    if not isinstance(value, str) or value.strip() in ("", "?", "none"):
        raise InputError(f"{where} needs text as the value of {slot}, not {value!r}.")
    if slot in TIME_SLOTS and value != "dontcare" and not _TIME.fullmatch(value):
        raise InputError(f"{where} needs a time such as '09:15' for {slot}, not {value!r}.")
    return str(value)


def load_goals(path: str | PathLike[str]) -> list[Goal]:
    """Read a JSON list of goals, or JSON Lines. Case, spacing and unpadded hours are tidied."""
    file = Path(path)
    if file.stat().st_size > MAX_GOAL_FILE_BYTES:
        raise InputError(f"{file} is over the limit of {MAX_GOAL_FILE_BYTES >> 20} MiB; split it.")
    content = file.read_bytes()
    try:
        text = content.decode(json.detect_encoding(content)).strip()
        listed = text if text.startswith("[") else "[" + re.sub(r"}\s*\n\s*{", "},\n{", text) + "]"
        goals = json.loads(listed, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not a JSON list of goals, or JSON Lines: {error}") from None
    if not goals:
        raise InputError(f"{file} holds no goals.")
    checked = []
    for number, goal in enumerate(goals, start=1):
        try:
            checked.append(checked_goal(_tidied(goal)))
        except InputError as error:
            raise InputError(f"{file}, goal {number}: {error}") from None
    return checked


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len({key.strip().lower() for key, _ in pairs}) < len(pairs):
        raise ValueError(f"a key is repeated among {[key for key, _ in pairs]}")
    return dict(pairs)


def _tidied(node: Any) -> Any:
    if isinstance(node, dict):
        return {_tidied(key): _tidied(value) for key, value in node.items()}
    if isinstance(node, list):
        return [_tidied(item) for item in node]
    if not isinstance(node, str):
        return node
    text = " ".join(unicodedata.normalize("NFKC", node).lower().split())
    return text.zfill(5) if _TIME.fullmatch(text) else _capitalised_words().get(text, text)


@cache
def _capitalised_words() -> dict[str, str]:
    words = ["arriveBy", "leaveAt", "trainID", *column_values("restaurant", "name")]
    words += goal_values("restaurant", "name")
    return {word.lower(): word for word in words}


def describe_goal(goal: Goal) -> list[str]:
    """A line for each domain, in the order in which the user takes them up."""
    verbs = {"fail_info": "first tries", "info": "wants", "reqt": "asks for", "book": "books"}
    lines = []
    for domain in goal["domain_ordering"]:
        clauses = []
        for part, verb in verbs.items():
            if slots := goal[domain].get(part):
                items = slots if part == "reqt" else (f"{slot}={slots[slot]}" for slot in slots)
                clauses.append(f"{verb} {', '.join(items)}")
        lines.append(f"{domain}: {'; '.join(clauses)}")
    return lines
