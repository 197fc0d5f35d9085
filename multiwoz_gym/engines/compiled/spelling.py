"""Between the engine's numbers and the strings that users see."""

import itertools
import struct
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain import codes
from multiwoz_gym.domain.acts import FrozenActs
from multiwoz_gym.domain.codes import GENERAL, INTENT_NAMES, numbering
from multiwoz_gym.domain.goals import Goal, goal_slots
from multiwoz_gym.domain.user_model import FEATURES, FIRST_FEATURES, UserModel
from multiwoz_gym.domain.world import BeliefState, World
from multiwoz_gym.engines.compiled.layout import GOAL_PARTS, ORDERING, USER_MODEL
from multiwoz_gym.engines.compiled.tables.base import Tables, Value

_ORDERING = struct.Struct(f"h{GENERAL}B")
_REMEMBERED_ACTS = 16_384


def offset_of(dtype: np.dtype[Any], field: str) -> int:
    fields: Any = dtype.fields
    return fields[field][1]


class Spelling:
    """Reads one world's records as raw memory: indexing NumPy would cost more than a step."""

    def __init__(self, tables: Tables) -> None:
        self.tables, self._numbering = tables, numbering(tables.world)
        layout, value = tables.layout, np.dtype(tables.layout.value).char
        self._act, self._first_act = (
            struct.Struct(f"BBB{value}"),
            offset_of(layout.acts(1), "items"),
        )
        part = layout.goal["wishes"].base["info"]
        self._part = struct.Struct(
            f"{offset_of(part, 'slots')}x{layout.wishes}B{layout.wishes}{value}"
        )
        self._part_bytes, self._size_at = part.itemsize, offset_of(part, "size")
        self._keys = [{n: slot.key for n, slot in own.items()} for own in self._numbering.slots]
        self._system_act = lru_cache(_REMEMBERED_ACTS)(self._spell_system_act)
        self._user_act = lru_cache(_REMEMBERED_ACTS)(self._spell_user_act)
        # No rule depends on which car comes, so a ride's row stands in for it.
        self._stand_ins = {
            cell: domain.columns[key].name
            for domain in tables.world.domains.values()
            if domain.ride
            for key, cell in domain.row(0).items()
        }

    def _coded_acts(self, memory: memoryview, start: int) -> Iterator[tuple[int, ...]]:
        first, size = start + self._first_act, memory[start] | memory[start + 1] << 8
        return self._act.iter_unpack(memory[first : first + self._act.size * size])

    def system_acts(self, memory: memoryview, start: int, dialogue_seed: int) -> FrozenActs:
        """Return the list of the system's acts that begins at a byte."""
        acts, stand_ins = (
            tuple(map(self._system_act, self._coded_acts(memory, start))),
            self._stand_ins,
        )
        for act in acts:
            if act[-1] in stand_ins:
                car = self.tables.world.car(dialogue_seed)
                return tuple(
                    (*a[:-1], car[stand_ins[a[-1]]]) if a[-1] in stand_ins else a for a in acts
                )
        return acts

    def user_acts(self, memory: memoryview, start: int) -> FrozenActs:
        """Return the list of the user's acts that begins at a byte."""
        return tuple(map(self._user_act, self._coded_acts(memory, start)))

    def _spell_system_act(self, coded: tuple[int, ...]) -> tuple[str, ...]:
        intent, domain, slot, value = coded
        names, slots = self._numbering.domain_names, self._numbering.slot_names[domain]
        return INTENT_NAMES[intent], names[domain], slots.get(slot, ""), self.tables.strings[value]

    def _spell_user_act(self, coded: tuple[int, ...]) -> tuple[str, ...]:
        """The user leaves `none` and `?` blank, except beside `NotBook`."""
        (*kind, name, text), (*_, slot, value) = self._spell_system_act(coded), coded
        is_blank = value in (codes.NONE, codes.UNKNOWN) and slot != codes.NOT_BOOK
        return *kind, "" if slot == codes.NO_SLOT else name, "" if is_blank else text

    def belief(self, knowledge: NDArray[np.void]) -> BeliefState:
        values, belief = knowledge["belief"].tolist(), self.tables.world.empty_belief()
        for domain, slots in belief.items():
            for name in slots:
                at, slot = self._numbering.slot(domain, name)
                slots[name] = self.tables.strings[values[at][slot]]
        return belief

    def goal(self, memory: memoryview, start: int) -> Goal:
        strings, most, step = self.tables.strings, self.tables.layout.wishes, self._part_bytes
        size, *domains = _ORDERING.unpack_from(memory, start + GENERAL * len(GOAL_PARTS) * step)
        goal: Goal = {}
        for domain in domains[:size]:
            keys, first = self._keys[domain], start + domain * len(GOAL_PARTS) * step
            wishes = goal.setdefault(self._numbering.domain_names[domain], {"info": {}})
            for part, at in zip(GOAL_PARTS, itertools.count(first, step)):
                if count := memory[at + self._size_at]:
                    cells = self._part.unpack_from(memory, at)
                    spelled = {keys[cells[i]]: strings[cells[most + i]] for i in range(count)}
                    wishes[part] = list(spelled) if part == "reqt" else spelled
        goal["domain_ordering"] = list(goal)
        return goal


spelling_of = lru_cache(maxsize=8)(Spelling)


def code_user(model: UserModel, world: World) -> NDArray[np.void]:
    """Return a fitted user as an array of one record. It has met only Cambridge's slots."""
    coded, numbers = np.zeros(1, USER_MODEL), numbering(world)
    coded["weights"][..., :-1], coded["patience"] = model.weights, model.patience
    coded["costs"], coded["slot_levels"] = tuple(model.costs), len(FEATURES) - FIRST_FEATURES[1]
    for at in range(GENERAL + 1) if world.is_cambridge else [GENERAL]:
        for number, name in numbers.slot_names[at].items():
            key = numbers.slots[at][number].key if number in numbers.slots[at] else name
            feature = _FEATURE_PLACES[f"slot: {numbers.domain_names[at]} {key}"]
            coded["slot_levels"][0, at, number] = feature - FIRST_FEATURES[1]
    return coded


_FEATURE_PLACES = {feature: place for place, feature in enumerate(FEATURES)}


def code_ordering(domains: Iterable[str], world: World) -> tuple[int, list[int]]:
    numbers = list(map(numbering(world).domain_names.index, domains))
    return len(numbers), numbers + [0] * (GENERAL - len(numbers))


def code_goals(goals: Iterable[Goal], tables: Tables) -> tuple[NDArray[np.void], Tables]:
    """Return checked goals as records, with tables that know their values."""
    goals, world = list(goals), tables.world
    parts: dict[tuple[int, str, str], list[Value]] = {}
    for place, goal in enumerate(goals):
        for domain in goal["domain_ordering"]:
            for part, given in goal[domain].items():
                slots = goal_slots(world, domain, part)
                parts[place, domain, part] = [
                    (
                        *numbering(world).slot(domain, slots[key].name),
                        "" if part == "reqt" else given[key],
                    )
                    for key in given
                ]
    tables = tables.knowing(value for values in parts.values() for value in values if value[-1])
    coded = np.zeros(len(goals), tables.layout.goal)
    coded["ordering"] = np.array(
        [code_ordering(g["domain_ordering"], world) for g in goals], ORDERING
    )
    for (place, domain, part), values in parts.items():
        constraints = coded["wishes"][place, numbering(world).domain_names.index(domain)][part]
        constraints["size"], constraints["present"] = len(values), sum(1 << v[1] for v in values)
        for at, value in enumerate(values):
            constraints["slots"][at] = value[1]
            constraints["values"][at] = tables.number(*value) if value[-1] else codes.UNKNOWN
    return coded, tables
