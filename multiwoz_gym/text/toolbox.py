"""What a model is told of a world: its tools' names and JSON schemas, and its instructions."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

from multiwoz_gym.domain.schema import BOUNDS, Domain, Slot
from multiwoz_gym.domain.values import DAYS
from multiwoz_gym.domain.world import World
from multiwoz_gym.english import listed, words_of
from multiwoz_gym.text.row_index import RowIndex

Schema = dict[str, Any]
"""A tool as OpenAI's API and Hugging Face's chat templates take it."""

MAX_RESULTS = 3
"""How many rows a search returns. It counts them all."""
# A slot with more values, or longer ones, is described by examples.
_MAX_CHOICES, _MAX_CHOICE_CHARACTERS, _MAX_EXAMPLE_CHARACTERS = 16, 240, 40
_MAX_NAME = 52  # APIs take 64 characters, with the verb and a number that sets it apart.

_RULES = (
    "Use the tools to search, to book and to cancel: only they do so. State only values that a "
    "tool returned or the user gave, and say that a value is unknown if it is. Offer one match by "
    "its name, or list up to three for the user to pick from, and answer each question with one "
    "definite value. Book only when asked to, with the user's own details, and give the reference. "
    "If nothing matches or a booking fails, say so. You succeed if the user ends with what it "
    "wanted, true answers, and no wrong booking or uncorrected false statement. Tone is not "
    "judged. Keep replies short: the user leaves if it is ignored, flooded with details or booked "
    "wrongly."
)
_WHICH = Slot("which", "booking", "count", name="which")


class Tool(NamedTuple):
    """One thing that can be done in one domain."""

    name: str
    verb: Literal["find", "book", "cancel"]
    domain: Domain
    arguments: dict[str, Slot]
    required: tuple[str, ...] = ()
    which: str = ""
    """The argument that picks among rows with the same name, if there is one."""


class Toolbox:
    """A world's tools. `toolbox_of` makes one for each world."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.indexes = {name: RowIndex(domain) for name, domain in world.domains.items()}
        self.keys = {name: _result_keys(domain) for name, domain in world.domains.items()}
        """For each domain, the column that each key of a search's result holds."""
        names = distinct_names(world.domains, lambda name: _api_name(name) or "domain")
        tools = (
            t for pair in zip(names, world.domains.values(), strict=True) for t in self._of(*pair)
        )
        by_verb = sorted(tools, key=lambda tool: ("find", "book", "cancel").index(tool.verb))
        self.tools = {tool.name: tool for tool in by_verb}

    def __reduce__(self) -> Any:
        return toolbox_of, (self.world,)

    def _of(self, name: str, domain: Domain) -> Iterator[Tool]:
        first = [domain.columns[key] for key in domain.ride or domain.required]
        slots = sorted([*first, *domain.tracked], key=lambda slot: slot.role != "name")
        if domain.ride:
            arguments = _arguments(slots)
            yield Tool(f"book_{name}", "book", domain, arguments, tuple(arguments)[:2])
        else:
            searched = _arguments(slot for slot in slots if slot.role != "booking")
            yield Tool(f"find_{name}", "find", domain, searched)
        if domain.booking:
            slots = [
                *domain.having("name"),
                *map(domain.booking.__getitem__, sorted(domain.booking)),
            ]
            # Cambridge's trains that share an id differ in their day or their route.
            repeats = self.indexes[domain.name].names_repeat and not self.world.is_cambridge
            arguments = _arguments([*slots, *[_WHICH] * repeats])
            names = tuple(arguments)
            which = names[-1] * repeats
            yield Tool(f"book_{name}", "book", domain, arguments, names[: len(slots)], which)
        if domain.ride or domain.booking:
            yield Tool(f"cancel_{name}", "cancel", domain, {})

    def call(self, verb: str, domain: str, values: Mapping[str, str]) -> dict[str, Any]:
        """Return the call of a domain's tool with some values, given by their slots' names."""
        tool = next(t for t in self.tools.values() if (t.verb, t.domain.name) == (verb, domain))
        arguments = {
            name: int(value) if slot.kind == "count" and value.isdecimal() else value
            for name, slot in tool.arguments.items()
            if name != tool.which and (value := values.get(slot.name))
        }
        return {"name": tool.name, "arguments": arguments}

    def rows(self, domain: str, result: Mapping[str, Any]) -> list[dict[str, str]]:
        """Return the rows of a search's result, with their values under their slots' names."""
        keys = self.keys[domain]
        return [{keys[key].name: v for key, v in row.items()} for row in result.get("results", ())]

    def schemas(self) -> list[Schema]:
        """Return a new copy of each tool's JSON schema."""
        return json.loads(self._schemas_as_json)

    @cached_property
    def _schemas_as_json(self) -> str:
        return json.dumps(list(map(_schema, self.tools.values())))

    @cached_property
    def instructions(self) -> str:
        """The system prompt."""
        place = " of Cambridge, England" * self.world.is_cambridge
        things = listed(words_of(domain).nouns for domain in self.world.domains.values())
        return f"You work at the information desk{place}. Help the user with {things}. {_RULES}"

    @cached_property
    def longest_result(self) -> int:
        """No search's result has more characters, even if JSON escapes every one."""
        widths = (
            sum(
                2 * (len(key) + max(map(len, domain.column(slot.key).spellings))) + 16
                for key, slot in self.keys[name].items()
            )
            for name, domain in self.world.domains.items()
        )
        return MAX_RESULTS * max(widths) + 50


@lru_cache(maxsize=8)
def toolbox_of(world: World) -> Toolbox:
    """Return a world's toolbox, which is made once."""
    return Toolbox(world)


def distinct_names(names: Iterable[str], form: Callable[[str], str]) -> list[str]:
    """Return names in some form, with a number after each that an earlier one has taken."""
    taken: list[str] = []
    for name in map(form, names):
        numbered = (f"{name}_{number}" for number in range(2, len(taken) + 2))
        taken.append(next(each for each in (name, *numbered) if each not in taken))
    return taken


def _api_name(name: str) -> str:
    plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return re.sub(r"[^A-Za-z0-9_-]+", "_", plain)[:_MAX_NAME].strip("_")


def _arguments(slots: Iterable[Slot]) -> dict[str, Slot]:
    names = {slot: slot.name for slot in slots}
    valid = distinct_names(names.values(), lambda name: _api_name(name) or "column")
    return dict(zip(valid, names, strict=True))


def _result_keys(domain: Domain) -> dict[str, Slot]:
    slots = [slot for slot in domain.columns.values() if slot.key in domain.cells]
    slots.sort(key=lambda slot: slot.role != "name")
    keys = distinct_names((slot.name for slot in slots), lambda name: name.replace(" ", "_"))
    return dict(zip(keys, slots, strict=True))


def choices(domain: Domain, slot: Slot) -> list[str]:
    """Return all the values that an argument takes, or none if they are too many to list."""
    if slot.kind in ("weekday", "yes-no"):
        return list(DAYS if slot.kind == "weekday" else ("yes", "no"))
    is_closed = slot.kind == "text" and slot.role != "name"
    values = domain.values(slot) if is_closed else []
    is_short = len(values) <= _MAX_CHOICES and sum(map(len, values)) <= _MAX_CHOICE_CHARACTERS
    return sorted(values) if is_short else []


def _schema(tool: Tool) -> Schema:
    properties = {name: _property(tool, name) for name in tool.arguments}
    parameters = {"type": "object", "properties": properties, "required": tool.required}
    function = {"name": tool.name, "description": _description(tool), "parameters": parameters}
    return {"type": "function", "function": function}


def _description(tool: Tool) -> str:
    domain, words = tool.domain, words_of(tool.domain)
    if tool.verb == "cancel":
        return f"Cancel the booking of {words.description({})}."
    if tool.verb == "book":
        needs = " It needs one of the two times." * bool(domain.ride)
        return f"Book {words.description({})}, in place of any that was booked before.{needs}"
    sentences = [f"Search for {words.nouns}."]
    if needed := [name for name, slot in tool.arguments.items() if slot.key in domain.required]:
        sentences.append(f"Learn the {listed(needed)} before you offer one.")
    if domain.nearest and (bounds := [n for n, s in tool.arguments.items() if s.role in BOUNDS]):
        sentences.append(f"Those nearest {listed(bounds, 'or')} come first: offer one of them.")
    units = [f"{slot.name} in {slot.unit}" for slot in domain.having("detail") if slot.unit]
    return " ".join(sentences + ([f"Results give {listed(units)}."] if units else []))


def _property(tool: Tool, name: str) -> dict[str, Any]:
    if name == tool.which:
        text = "If the last search listed this name more than once, which of those: 1, 2 or 3."
        return {"type": "integer", "description": text}
    slot = tool.arguments[name]
    words, enum = words_of(tool.domain).slots[slot.name], choices(tool.domain, slot)
    text = words.topic()
    if slot.role in BOUNDS:
        ends = ("latest", "earliest") if slot.kind == "time" else ("highest", "lowest")
        text = f"the {ends[slot.role == 'at_least']} {words.label}"
    if slot.kind == "time":
        text += ", as HH:MM"
    elif slot.unit and slot.unit.rstrip("s") not in text:
        text += f", in {slot.unit}"
    elif slot.kind == "text" and slot.role != "name" and not (enum or tool.domain.ride):
        short = [v for v in tool.domain.values(slot)[:20] if len(v) <= _MAX_EXAMPLE_CHARACTERS]
        text += f", such as {listed(short[:2], 'or')}" if short else ""
    kind = {"count": "integer", "number": "number"}.get(slot.kind, "string")
    described = {"description": f"{text[0].upper()}{text[1:]}."}
    return {"type": kind, **({"enum": enum} if enum else {}), **described}
