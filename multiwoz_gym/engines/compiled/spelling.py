"""Between the engine's numbers and the strings that users see."""

import itertools
import struct
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain import codes
from multiwoz_gym.domain.acts import FrozenActs
from multiwoz_gym.domain.codes import (
    DOMAIN_NAMES,
    INTENT_NAMES,
    SLOT_NAMES,
    UNIFIED_SLOTS,
)
from multiwoz_gym.domain.database import Entity, taxi
from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.ontology import BELIEF_SLOTS, DOMAINS, BeliefState, goal_name
from multiwoz_gym.domain.user_model import UserModel
from multiwoz_gym.engines.compiled.layout import (
    ACT,
    CONSTRAINTS,
    GOAL,
    GOAL_PARTS,
    MAX_SLOTS,
    ORDERING,
    USER_MODEL,
)
from multiwoz_gym.engines.compiled.tables import load_tables
from multiwoz_gym.engines.compiled.tables.vocabulary import representable_values
from multiwoz_gym.errors import InputError

# Records are read as flat runs of 16-bit words: indexing NumPy would cost more than a step.
Words = memoryview
_ACT_WORDS, _PART_WORDS = ACT.itemsize // 2, CONSTRAINTS.itemsize // 2
_DOMAIN_WORDS = _PART_WORDS * len(GOAL_PARTS)
_ACT_FORMAT = struct.Struct("BBBH")
_PART_FORMAT = struct.Struct(f"h{MAX_SLOTS}B{MAX_SLOTS}H")
_ORDERING_FORMAT = struct.Struct(f"h{len(DOMAINS)}B")
_REMEMBERED_ACTS = 16_384
_ACT_SLOTS = [
    [UNIFIED_SLOTS[domain].get(slot, "") for slot in SLOT_NAMES] for domain in DOMAIN_NAMES
]
_TAXI_COLUMNS = {codes.TAXI_ROW["car type"]: "taxi_types", codes.TAXI_ROW["phone"]: "taxi_phone"}


def _coded_acts(words: Words, start: int) -> Iterator[tuple[int, ...]]:
    return _ACT_FORMAT.iter_unpack(words[start + 1 : start + 1 + _ACT_WORDS * words[start]])


def spell_system_acts(words: Words, start: int, dialogue_seed: int) -> FrozenActs:
    """Return a list of the system's acts as strings."""
    acts = tuple(map(_system_act, _coded_acts(words, start)))
    for act in acts:
        if act[-1] in _TAXI_COLUMNS:
            return _with_taxi(acts, taxi(dialogue_seed))
    return acts


def spell_user_acts(words: Words, start: int) -> FrozenActs:
    """Return a list of the user's acts as strings."""
    return tuple(map(_user_act, _coded_acts(words, start)))


@lru_cache(_REMEMBERED_ACTS)
def _system_act(coded: tuple[int, ...]) -> tuple[str, ...]:
    intent, domain, slot, value = coded
    spelled = load_tables().strings[value]
    return INTENT_NAMES[intent], DOMAIN_NAMES[domain], _ACT_SLOTS[domain][slot], spelled


@lru_cache(_REMEMBERED_ACTS)
def _user_act(coded: tuple[int, ...]) -> tuple[str, ...]:
    """The user leaves `none` and `?` blank, except beside `NotBook`."""
    intent, domain, slot, value = _system_act(coded)
    is_blank = value in ("none", "?") and slot != "NotBook"
    return intent, domain, "" if slot == "none" else slot, "" if is_blank else value


def _with_taxi(acts: FrozenActs, row: Entity) -> FrozenActs:
    return tuple(
        (*act[:-1], row[_TAXI_COLUMNS[act[-1]]]) if act[-1] in _TAXI_COLUMNS else act
        for act in acts
    )


def spell_belief(knowledge: NDArray[np.void]) -> BeliefState:
    """Return a dialogue's belief state as strings."""
    strings, beliefs = load_tables().strings, knowledge["belief"].tolist()
    return {
        domain: {
            slot: strings[
                beliefs[DOMAIN_NAMES.index(domain)][SLOT_NAMES.index(goal_name(domain, slot))]
            ]
            for slot in slots
        }
        for domain, slots in BELIEF_SLOTS.items()
    }


def spell_goal(words: Words, start: int) -> Goal:
    """Return a goal as `info["goal"]` has it."""
    strings = load_tables().strings
    size, *domains = _ORDERING_FORMAT.unpack_from(words, 2 * (start + len(DOMAINS) * _DOMAIN_WORDS))
    goal: Goal = {}
    for domain in domains[:size]:
        first = start + domain * _DOMAIN_WORDS
        wishes = goal.setdefault(DOMAIN_NAMES[domain], {"info": {}})
        for part, at in zip(GOAL_PARTS, itertools.count(first, _PART_WORDS)):
            if words[at]:
                count, *cells = _PART_FORMAT.unpack_from(words, 2 * at)
                spelled = {
                    SLOT_NAMES[cells[i]]: strings[cells[MAX_SLOTS + i]] for i in range(count)
                }
                wishes[part] = list(spelled) if part == "reqt" else spelled
    goal["domain_ordering"] = list(goal)
    return goal


def code_user(model: UserModel) -> NDArray[np.void]:
    """Return a fitted user as an array of one record."""
    coded = np.zeros(1, USER_MODEL)
    coded["weights"], coded["patience"] = model.weights, model.patience
    coded["costs"] = tuple(model.costs)
    return coded


def code_ordering(domains: tuple[str, ...] | list[str]) -> NDArray[np.void]:
    """Return the order of a goal's domains as a record."""
    coded = np.zeros((), ORDERING)
    coded["size"] = len(domains)
    coded["domains"][: len(domains)] = [DOMAIN_NAMES.index(domain) for domain in domains]
    return coded


def code_goal(goal: Goal) -> NDArray[np.void]:
    """Return a goal as a record, or refuse it if a value is outside the vocabulary."""
    coded = np.zeros((), GOAL)
    coded["ordering"] = code_ordering(goal["domain_ordering"])
    for domain in goal["domain_ordering"]:
        for part, slots in goal[domain].items():
            constraints = coded["wishes"][DOMAIN_NAMES.index(domain)][part]
            constraints["size"] = len(slots)
            constraints["present"] = sum(1 << SLOT_NAMES.index(slot) for slot in slots)
            for at, slot in enumerate(slots):
                value = codes.UNKNOWN if part == "reqt" else _code_value(domain, slot, slots[slot])
                constraints["slots"][at], constraints["values"][at] = SLOT_NAMES.index(slot), value
    return coded


def _code_value(domain: str, slot: str, value: str) -> int:
    if value not in representable_values(domain, slot):
        raise InputError(
            f"The compiled engine cannot represent {value!r} as the {domain}'s {slot}. It knows "
            "the values of the database and of drawn goals, and any time. On v0, engine='convlab' "
            "takes any value."
        )
    return load_tables().numbers[value]
