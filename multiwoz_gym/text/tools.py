"""Running the tools of `MultiWOZText-v1`."""

import json
from collections.abc import Mapping, Sequence
from reprlib import repr as brief
from typing import Any, Protocol

from multiwoz_gym.domain.values import normal_spelling
from multiwoz_gym.domain.world import World
from multiwoz_gym.errors import InputError
from multiwoz_gym.text.hearing.situation import is_possible_ride
from multiwoz_gym.text.toolbox import MAX_RESULTS, Tool, Toolbox, choices, toolbox_of

MAX_CHARACTERS = 4000
"""The longest action. The longest of the corpus's system turns has a tenth of this."""
_MAX_COUNT = 99
_COUNTS = ("dontcare", *map(str, range(1, _MAX_COUNT + 1)))
_FORMS = {
    "time": "a time such as 17:30",
    "number": "a bare number",
    "count": "a whole number",
    "text": "one of the values that the user can choose from",
}


class DialogueRecords(Protocol):
    """What the tools need of a dialogue. A row is its place in its domain's table."""

    @property
    def world(self) -> World:
        """The world that the dialogue is about."""

    @property
    def found(self) -> Mapping[str, Sequence[int]]:
        """For each domain, the rows that searches have returned, the latest search first."""

    @property
    def car(self) -> Mapping[str, str]:
        """What can be told of the dialogue's ride, by slot."""

    def show(self, domain: str, rows: list[int], count: int) -> None:
        """Note the rows that a search returned, and how many it counted."""

    def book(self, domain: str, row: int, details: dict[str, str]) -> str | None:
        """Try a booking, and return its reference, or None if it can't be had."""

    def cancel(self, domain: str) -> bool:
        """Cancel a domain's booking, and return whether one stood."""


class Tools:
    """Searches a world, and makes and cancels the bookings of one dialogue."""

    def __init__(self, dialogue: DialogueRecords, toolbox: Toolbox | None = None) -> None:
        self._dialogue, self._toolbox = dialogue, toolbox or toolbox_of(dialogue.world)

    def run(self, name: Any, arguments: Any) -> str:
        """Return a call's result as JSON, or raise an `InputError` that says what is wrong."""
        tools = self._toolbox.tools
        if not isinstance(name, str) or name not in tools:
            raise InputError(f"There is no tool {brief(name)}. The tools are {', '.join(tools)}.")
        if not isinstance(arguments, dict):
            raise InputError(f"The arguments must be a JSON object, not {brief(arguments)}.")
        tool = tools[name]
        if unknown := sorted(arguments.keys() - tool.arguments.keys()):
            takes = ", ".join(tool.arguments) or "none"
            raise InputError(f"{name} has no argument {brief(unknown[0])}. It takes {takes}.")
        read = {each: _value(tool, each, v) for each, v in arguments.items() if v is not None}
        values = {each: value for each, value in read.items() if value != "dontcare"}
        if missing := [each for each in tool.required if each not in values]:
            raise InputError(f"A booking needs a value for {', '.join(missing)}.")
        run = {"find": self._find, "book": self._book, "cancel": self._cancel}[tool.verb]
        return json.dumps(run(tool, values), ensure_ascii=False)

    def _find(self, tool: Tool, values: dict[str, str]) -> dict[str, Any]:
        domain, keys = tool.domain, self._toolbox.keys[tool.domain.name]
        constraints = {tool.arguments[name].key: value for name, value in values.items()}
        count, rows = self._toolbox.indexes[domain.name].search(constraints, MAX_RESULTS)
        self._dialogue.show(domain.name, rows, count)
        results = [{k: _told(domain.cells[s.key][row]) for k, s in keys.items()} for row in rows]
        return {"count": count, "results": results}

    def _book(self, tool: Tool, values: dict[str, str]) -> dict[str, Any]:
        domain, which = tool.domain, int(values.pop(tool.which, 1))
        if domain.ride:
            times = [name for name, slot in tool.arguments.items() if slot.kind == "time"]
            if not (given := [values[name] for name in times if name in values]):
                raise InputError(f"A {domain.name} needs {' or '.join(times)}.")
            if len(given) == 2 and not is_possible_ride(*given):
                raise InputError(f"{times[0]} must come before {times[1]}. One of them is enough.")
        row = 0 if domain.ride else self._row(tool, values.pop(tool.required[0]), which)
        details = {tool.arguments[name].name: value for name, value in values.items()}
        reference = self._dialogue.book(domain.name, row, details)
        if reference is None:
            return {"booked": False, "reason": "It is not available with these details."}
        return {"booked": True, **(self._dialogue.car if domain.ride else {"ref": reference})}

    def _row(self, tool: Tool, name: str, which: int) -> int:
        """Of the rows that share a name, the one that the latest search meant."""
        domain, key = tool.domain, tool.arguments[tool.required[0]].key
        count, rows = self._toolbox.indexes[domain.name].search({key: name}, 1)
        if count > 1:
            found, wanted = self._dialogue.found.get(domain.name, ()), normal_spelling(name)
            rows = [
                r for r in dict.fromkeys(found) if normal_spelling(domain.cells[key][r]) == wanted
            ]
        if not rows:
            finder = tool.name.replace("book", "find", 1)
            raise InputError(
                f"There is no {domain.name} {brief(name)} among those found. Use {finder} first."
            )
        if which > len(rows):
            raise InputError(
                f"{tool.which} is {which}, but only {len(rows)} of that name was listed."
            )
        return rows[which - 1]

    def _cancel(self, tool: Tool, values: dict[str, str]) -> dict[str, Any]:
        if not self._dialogue.cancel(tool.domain.name):
            raise InputError(f"No {tool.domain.name} is booked, so there is nothing to cancel.")
        return {"cancelled": True}


def _told(cell: str) -> str:
    return cell if cell.strip() not in ("", "?") else "unknown"


def _value(tool: Tool, name: str, given: Any) -> str:
    """An argument as the world spells it. An open slot's unknown value is kept, to find nothing."""
    domain, slot = tool.domain, tool.arguments[name]
    text = str(int(given) if isinstance(given, float) and given.is_integer() else given)
    if not isinstance(given, str | int | float) or len(text) > MAX_CHARACTERS:
        raise InputError(f"{name} takes one short value, not {brief(given)}.")
    value, is_detail = domain.read(slot, text), slot.role == "booking"
    if is_detail and slot.kind == "count" and value not in (*slot.options, *_COUNTS):
        raise InputError(f"{name} is a number from 1 to {_MAX_COUNT}, not {brief(given)}.")
    if value is not None:
        return value
    if listed := choices(domain, slot):
        raise InputError(f"{name} is one of {', '.join(listed)}; not {brief(given)}.")
    if slot.kind != "text" or is_detail:
        raise InputError(f"{name} is {_FORMS[slot.kind]}, not {brief(given)}.")
    return text
