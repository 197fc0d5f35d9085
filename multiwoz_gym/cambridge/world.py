"""Cambridge, described as any world is. Its acts and the odds of its goals are ConvLab's."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

from multiwoz_gym.cambridge.english import DOMAIN_WORDS, slot_words
from multiwoz_gym.domain import database, ontology
from multiwoz_gym.domain.acts import SYSTEM_ACTS, USER_ACTS, ActName
from multiwoz_gym.domain.codes import TAXI_ROW
from multiwoz_gym.domain.goal_statistics import goal_values, ordering_odds
from multiwoz_gym.domain.schema import Domain, Kind, Role, Slot
from multiwoz_gym.domain.values import squashed
from multiwoz_gym.domain.world import World

_PLACES = ("attraction", "hotel", "restaurant")
_NAMES = {"hospital": "department", "train": "trainID"}
_BOUNDS: dict[str, Role] = {"leaveAt": "at_least", "arriveBy": "at_most"}
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("arriveBy", "leaveAt", "time"), "time"),
    **dict.fromkeys(("people", "stay", "stars"), "count"),
    **dict.fromkeys(("parking", "internet"), "yes-no"),
    "day": "weekday",
}
_SYNONYMS = {
    ("hotel", "parking"): {"free": "yes"},
    ("hotel", "internet"): {"free": "yes"},
    **{(place, "area"): {"center": "centre"} for place in _PLACES},
    # MultiWOZ's goals spell these as its database did before ConvLab corrected it.
    ("attraction", "type"): {"mutliple sports": "multiple sports"},
    ("restaurant", "name"): {"ask": "ask restaurant", "meze bar restaurant": "meze bar"},
}
_RULES: dict[str, dict[str, Any]] = {
    "hospital": {"needs_name": False},
    "police": {"needs_name": False, "searched_by_name": False},
    "taxi": {"needs_name": False, "ride": ("departure", "destination")},
    "train": {
        "required": ("departure", "destination", "day"),
        "nearest": 3,
        "searched_by_name": False,
        "also_named_by": "leaveAt",
        "journey": ("leaveAt", "arriveBy"),
        "match_levels": (0, 1, 3, 6, 11, 41),
    },
}


def _role(domain: str, name: str) -> Role:
    key = ontology.goal_name(domain, name)
    if name.startswith("book "):
        return "booking"
    if key == _NAMES.get(domain, "name"):
        return "name"
    if name not in ontology.BELIEF_SLOTS.get(domain, ()):
        return "detail"
    return _BOUNDS.get(key, "search") if domain == "train" else "search"


def _options(domain: str, key: str, role: Role) -> tuple[str, ...]:
    if domain == "taxi" and key in _RULES["taxi"]["ride"]:
        names = [name for place in _PLACES for name in database.column_values(place, "name")]
        return tuple({squashed(end): end for end in names + goal_values(domain, key)}.values())
    return tuple(goal_values(domain, key)) if role == "booking" else ()


def _domain(name: str) -> Domain:
    rows, slots = database.TABLES.get(name, [TAXI_ROW]), []
    for slot in ontology.SLOTS[name]:
        if slot not in ("ref", "choice"):
            key, role = ontology.goal_name(name, slot), _role(name, slot)
            kind, options = _KINDS.get(key, "text"), _options(name, key, role)
            synonyms = _SYNONYMS.get((name, key), {})
            slots.append(Slot(key, role, kind, slot, options, synonyms, **slot_words(name, slot)))
    keys = [slot.key for slot in slots if any(slot.key in row for row in rows)]
    cells = {key: [row.get(key, "") for row in rows] for key in keys}
    return Domain(name, tuple(slots), cells, **_RULES.get(name, {}), **DOMAIN_WORDS.get(name, {}))


class _Cambridge(World):
    is_cambridge = True

    def __reduce__(self) -> Any:
        return "CAMBRIDGE"

    @cached_property
    def system_acts(self) -> tuple[ActName, ...]:
        return SYSTEM_ACTS

    @cached_property
    def user_acts(self) -> tuple[ActName, ...]:
        return USER_ACTS

    @property
    def observed_domains(self) -> Sequence[str]:
        return ontology.DATABASE_DOMAINS

    def ordering_odds(self, domains: Collection[str]) -> dict[tuple[str, ...], float]:
        return ordering_odds(domains)


CAMBRIDGE: World = _Cambridge(map(_domain, ontology.DOMAINS), "cambridge")
