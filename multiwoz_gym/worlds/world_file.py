"""The world file: its keys, and the domain that they make of a table."""

import io
import json
import re
import tomllib
from collections.abc import Callable, Collection
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from multiwoz_gym.domain.schema import BOUNDS, Domain, Role, Slot
from multiwoz_gym.domain.values import normal_spelling
from multiwoz_gym.domain.world import MAX_COLUMNS, MAX_DOMAINS
from multiwoz_gym.errors import InputError
from multiwoz_gym.worlds.cells import Typed, known_cells, typed, typed_bound
from multiwoz_gym.worlds.tables import TableFile, decoded

Entry = dict[str, Any]
"""What a world file says of one domain."""

ROLE_OF_KEY: dict[str, Role] = {
    "search": "search",
    "at_most": "at_most",
    "at_least": "at_least",
    "details": "detail",
}
FIELD_OF_KEY = {
    **{f"{field}s": field for field in ("label", "unit", "phrase", "fact", "question")},
    **{field: field for field in ("synonyms", "spoken", "capitals", "slot_words", "hints")},
}
"""For each key that has a table of slots, the field of `Slot` that it sets."""
LISTING = "listing"
"""As the name of a table that has no such column, this numbers the rows."""
_BOOKING_KINDS = ("weekday", "time", "count")


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_list(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


def _is_template(value: Any) -> bool:
    is_one = _is_text(value) and value.count("{}") == 1
    return is_one and ("{noun}" not in value or value == "{} {noun}")


def _is_booking_detail(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and all(_is_text(option) or type(option) is int for option in value)
    return value in _BOOKING_KINDS


def _table_of(check: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: (
        isinstance(value, dict) and all(_is_text(k) and check(v) for k, v in value.items())
    )


# For each key, the check of its value and an example.
_KEYS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "rows": (_is_text, '"laptops.csv"'),
    "name": (_is_text, '"model"'),
    **dict.fromkeys((*ROLE_OF_KEY, "required", "text"), (_is_list, '["price", "weight"]')),
    "booking": (
        _table_of(_is_booking_detail),
        '{ day = "weekday", at = "time", people = "count", seat = ["aisle", "window"] }',
    ),
    "noun": (_is_text, '"laptop"'),
    "nearest": (lambda value: type(value) is int and 0 <= value <= 100, "3, up to 100"),
    "journey": (
        lambda value: _is_list(value) and len(set(value)) == len(value) == 2,
        '["leaves", "arrives"]',
    ),
    "labels": (_table_of(_is_text), '{ ram = "memory" }'),
    "units": (_table_of(_is_text), '{ weight = "kg" }'),
    "synonyms": (_table_of(_table_of(_is_text)), '{ area = { center = "centre" } }'),
    "phrases": (_table_of(_is_template), '{ town = "in {}", size = "{} {noun}", type = "a {}" }'),
    "facts": (_table_of(_is_template), '{ price = "costs {}" }'),
    "questions": (_table_of(_is_text), '{ town = "Where would you like to go?" }'),
    "spoken": (_table_of(_table_of(_is_text)), '{ size = { xl = "extra large" } }'),
    "capitals": (_table_of(lambda v: v in ("words", "all")), '{ town = "words", code = "all" }'),
    "books": (_is_text, '"a table"'),
    "domain_words": (_is_list, '["notebook", "computer"]'),
    "slot_words": (_table_of(_is_list), '{ drive = ["disk", "storage"] }'),
    "hints": (_table_of(_table_of(_is_list)), '{ class = { luxury = ["posh", "fancy"] } }'),
    "encoding": (_is_text, '"cp1252"'),
    "decimal": (lambda value: value in (".", ","), '"," or "."'),
    "text_mark": (_is_text, '"\'"'),
}


def _check_known(where: str, what: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            by_lower = {each.lower(): each for each in known}
            nearest = [by_lower[n] for n in get_close_matches(name.lower(), by_lower, cutoff=0)]
            raise InputError(f"{where}: there is no {what} {name!r}. The nearest are {nearest}.")


def read_entries(path: Path, data: bytes) -> dict[str, Entry]:
    """Return the entry of each domain in a world file's bytes."""
    try:
        entries = tomllib.load(io.BytesIO(decoded(data).encode()))
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Texts need straight quotation marks, and so do "
            "keys with spaces. Write a path with forward slashes."
        ) from None
    if not 1 <= len(entries) <= MAX_DOMAINS or not _table_of(lambda v: type(v) is dict)(entries):
        raise InputError(
            f"{path} must have 1 to {MAX_DOMAINS} domains, each with its keys below a heading "
            "like [laptop]."
        )
    for domain, entry in entries.items():
        where = f"{path}, [{domain}]"
        _check_known(where, "key", entry, _KEYS)
        for key, (is_valid, example) in _KEYS.items():
            if key not in entry and key in ("rows", "name"):
                raise InputError(f"{where} needs a line like {key} = {example}.")
            if key in entry and not is_valid(entry[key]):
                raise InputError(f"{where}: {key} must be like {example}, not {entry[key]!r}.")
    return entries


def as_toml(value: Any) -> str:
    """Return a text, a number, or a list or dictionary of them, as a world file spells it."""
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{toml_key(k)} = {as_toml(v)}' for k, v in value.items())} }}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def toml_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else as_toml(key)


def _roles(where: str, entry: Entry) -> dict[str, Role]:
    """Each column's role, in the order of the slots."""
    listed = [column for key in ("search", *BOUNDS) for column in entry.get(key, ())]
    only_required = [c for c in dict.fromkeys(entry.get("required", ())) if c not in listed]
    keys = {entry["name"]: "name"}
    for key in ROLE_OF_KEY:
        columns = [(column, key) for column in entry.get(key, ())]
        for column, own in columns + [(c, "required") for c in only_required if key == "search"]:
            if column in keys:
                raise InputError(
                    f"{where}: {column!r} is under both {keys[column]} and {own}. "
                    "A column has one role, so remove one of the two."
                )
            keys[column] = own
    if len(keys) > MAX_COLUMNS:
        raise InputError(
            f"{where}: a domain has up to {MAX_COLUMNS} columns, but this lists {len(keys)}."
        )
    roles: dict[str, Role] = {**ROLE_OF_KEY, "name": "name", "required": "search"}
    return {column: roles[key] for column, key in keys.items()}


def _column(table: TableFile, key: str, role: Role, entry: Entry) -> tuple[Slot, list[str]]:
    cells = table.columns[key]
    if role in BOUNDS:
        kind, respelled, unit = typed_bound(table, key, entry.get("decimal", ""))
    else:
        is_text = role == "name" or key in entry.get("text", ())
        kind, respelled, unit = Typed("text", {}) if is_text else typed(table, key)
    if role == "name" and "" in cells:
        cause = f"the row has no name. Name or remove every such row ({cells.count('')} in all)."
        raise table.fault(key, "", cause)
    if role in ("name", "search"):
        for cell in known_cells(cells):
            if cell.lower() == "dontcare":
                raise table.fault(
                    key, cell, f"acts use {cell!r} for any value. Spell it otherwise."
                )
    if respelled:
        cells = list(map(respelled.get, cells, cells))
    return Slot(key, role, kind, unit=unit), cells


def _booking_detail(where: str, key: str, given: Any) -> Slot:
    if isinstance(given, str):
        return Slot(key, "booking", given)  # type: ignore[arg-type]
    options = tuple(str(option).strip() for option in given)
    if len({*map(normal_spelling, options)} - {"unknown", "dontcare"}) < len(options):
        raise InputError(
            f"{where}: the options of the booking's {key!r} must differ, and none may mean "
            f"unknown or dontcare, but they are {list(options)}."
        )
    return Slot(key, "booking", "text", options=options)


def build_domain(where: str, name: str, entry: Entry, table: TableFile) -> Domain:
    """Return the domain that an entry makes of a table. Errors begin with `where`."""
    roles = _roles(where, entry)
    # A title may differ from the world file in its case, and then the world file's holds.
    spelled = {key.lower(): key for key in roles if key not in table.columns}
    renamed = {spelled.get(title.lower(), title): cells for title, cells in table.columns.items()}
    if entry["name"] == LISTING and LISTING not in renamed:
        renamed[LISTING] = [f"Listing {n + 1}" for n in range(len(table.row_numbers))]
    table = replace(table, columns=table.columns | renamed)
    _check_known(where, "column", [*roles, *entry.get("text", ())], table.columns)
    slots, cells = [], {}
    for key, role in roles.items():
        slot, cells[key] = _column(table, key, role, entry)
        slots.append(slot)
    slots += [_booking_detail(where, *detail) for detail in entry.get("booking", {}).items()]
    for key, field in FIELD_OF_KEY.items():
        given = entry.get(key, {})
        _check_known(f"{where}, {key}", "slot", given, [slot.name for slot in slots])
        slots = [replace(s, **{field: given[s.name]}) if s.name in given else s for s in slots]
    domain = Domain(
        name,
        tuple(slots),
        cells,
        required=tuple(dict.fromkeys(entry.get("required", ()))),
        nearest=entry.get("nearest", 0),
        noun=entry.get("noun", ""),
        books=entry.get("books", ""),
        domain_words=tuple(entry.get("domain_words", ())),
        journey=tuple(entry["journey"]) if "journey" in entry else None,
    )
    _check_sense(where, domain)
    return domain


def _check_sense(where: str, domain: Domain) -> None:
    for slot in domain.slots:
        if slot.synonyms:
            place = f"{where}, synonyms of {slot.name!r}"
            _check_known(place, "value", slot.synonyms.values(), domain.values(slot))
        if slot.hints:
            _check_known(
                f"{where}, hints of {slot.name!r}", "value", slot.hints, domain.values(slot)
            )
        if slot.spoken:
            place = f"{where}, spoken of {slot.name!r}"
            _check_known(place, "value", slot.spoken, domain.values(slot))
            for value, words in slot.spoken.items():
                if domain.read(slot, words) != value:
                    raise InputError(f"{place}: {words!r} would not be understood as {value!r}.")
        if slot.kind == "yes-no" and (slot.phrase or slot.fact or slot.spoken):
            raise InputError(
                f"{where}: {slot.name!r} holds yes or no, which its label says. Give it only a "
                'label, such as "free parking", "is quiet" or "allows dogs".'
            )
    times = [slot.key for slot in domain.columns.values() if slot.kind == "time"]
    _check_known(f"{where}, journey", "listed column of times", domain.journey or (), times)
    if domain.nearest and not domain.having("at_most", "at_least"):
        raise InputError(f"{where}: nearest needs a column under at_most or at_least.")
    needed = [domain.slots[0].key, *domain.required]
    rows = zip(*(domain.cells[key] for key in needed), strict=True)
    if not any(all(known_cells([cell]) for cell in row) for row in rows):
        raise InputError(f"{where}: no row has a value in each of {needed}, so no goal can be met.")
