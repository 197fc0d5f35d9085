"""What all groups of settings share: allowed values, changes, and the check of their effect."""

import json
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Annotated, Any, Literal, Self, TypeVar, get_args, get_origin

from multiwoz_agents.settings.files import flattened, with_changes
from multiwoz_gym import InputError

Part = TypeVar("Part", bound="Section")
Unused = Iterable[tuple[list[str], str]]
"""Names of settings that a run would ignore, with the reason."""


@dataclass(frozen=True)
class Range:
    """The finite numbers that a setting may hold."""

    low: float
    high: float = math.inf
    above: bool = False
    """Whether `low` itself is excluded."""

    def __contains__(self, number: float) -> bool:
        reaches_low = number > self.low if self.above else number >= self.low
        return reaches_low and number <= self.high and number != math.inf

    def __str__(self) -> str:
        if self.high < math.inf:
            return f"from {self.low} to {self.high}"
        return f"{'above' if self.above else 'at least'} {self.low}"


Whole = Annotated[int, Range(0)]
Count = Annotated[int, Range(1)]
Amount = Annotated[float, Range(0)]
Positive = Annotated[float, Range(0, above=True)]
Share = Annotated[float, Range(0, 1)]


@dataclass(frozen=True)
class Section:
    """A group of settings, each of which is checked against its `Range` or `Literal`."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if get_origin(field.type) is Literal and value not in get_args(field.type):
                choices = ", ".join(get_args(field.type))
                raise InputError(f"The setting {field.name} can't be {value!r}: give {choices}.")
            marks = getattr(field.type, "__metadata__", ())
            for allowed in (mark for mark in marks if isinstance(mark, Range)):
                for number in value if isinstance(value, tuple | list) else (value,):
                    if number is not None and number not in allowed:
                        raise InputError(
                            f"The setting {field.name} must be {allowed}, not {number}."
                        )

    def part(self, kind: type[Part]) -> Part:
        """Return one section of these settings on its own."""
        return kind(**{field.name: getattr(self, field.name) for field in fields(kind)})

    def to_dict(self) -> dict[str, Any]:
        """Return the settings as plain JSON values, which `updated` reads back."""
        return json.loads(json.dumps(asdict(self), default=str))

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """Return a copy with some settings changed.

        :param changes: Names and values as people write them: `{"Cloning.Learning-Rate": "1e-4"}`.
        """
        import pydantic

        values = with_changes(self.to_dict(), changes)
        try:
            return pydantic.TypeAdapter(type(self)).validate_python(values)
        except pydantic.ValidationError as error:
            raise InputError(" ".join(map(_describe, error.errors()))) from None


def check_effects(
    runs: Collection[Part], changed_from: Part, unused: Callable[[Part], Unused]
) -> None:
    """Refuse a changed setting that every one of the runs would ignore.

    In a sweep over `algo=bc,ppo` with `steps=100`, only some runs ignore the steps, which is fine.
    """
    before = flattened(changed_from.to_dict())
    ignored: dict[str, str] = {}
    effective: set[str] = set()
    for settings in runs:
        changed = {
            name for name, now in flattened(settings.to_dict()).items() if now != before[name]
        }
        for names, reason in unused(settings):
            ignored |= {name: reason for name in names if name in changed and name not in ignored}
            changed -= set(names)
        effective |= changed
    if reasons := [
        f"The setting {name} would have no effect: {reason}."
        for name, reason in ignored.items()
        if name not in effective
    ]:
        raise InputError(f"{' '.join(reasons)} Leave out what has no effect.")


def _describe(problem: Mapping[str, Any]) -> str:
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    name = ".".join(part for part in problem["loc"] if isinstance(part, str))
    return f"The setting {name} can't be {problem['input']!r}: {problem['msg']}."
