"""Cambridge, described as any world is. Its acts and the odds of its goals are ConvLab's."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from multiwoz_gym.cambridge import database, ontology
from multiwoz_gym.cambridge.bundle import bundled_json
from multiwoz_gym.cambridge.english import DOMAIN_WORDS, slot_words
from multiwoz_gym.cambridge.goal_statistics import SLOT_ODDS, goal_values, ordering_odds
from multiwoz_gym.cambridge.ontology import TAXI_ROW
from multiwoz_gym.domain.acts import ActName
from multiwoz_gym.domain.schema import Domain, Kind, Role, Slot
from multiwoz_gym.domain.values import read_time, squashed
from multiwoz_gym.domain.world import Entity, World

NEAREST_TRAINS = 3
"""How many trains meet a goal in `MultiWOZ-v1`."""

_DESCRIBED_ACTS = "policy/vtrace_DPT/descriptions/semantic_information_descriptions_multiwoz21.json"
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
        "nearest": NEAREST_TRAINS,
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


def _room_prices(prices: Mapping[str, str]) -> str:
    rooms = sorted(prices, key=lambda room: float(prices[room]))
    return ", ".join(f"{prices[room]} pounds a night for a {room} room" for room in rooms)


def _vocabulary(speaker: str) -> tuple[ActName, ...]:
    keys = (key.split("-") for key in bundled_json(_DESCRIBED_ACTS))
    return tuple(ActName(*key[1:]) for key in keys if key[0] == speaker)


class _Cambridge(World):
    is_cambridge = True

    def __reduce__(self) -> Any:
        return "CAMBRIDGE"

    @cached_property
    def system_acts(self) -> tuple[ActName, ...]:
        return _vocabulary("system")

    @cached_property
    def user_acts(self) -> tuple[ActName, ...]:
        return _vocabulary("user")

    @property
    def observed_domains(self) -> Sequence[str]:
        return ontology.DATABASE_DOMAINS

    def matches(
        self, domain: str, wishes: Mapping[str, str], limit: int | None = None, is_v1: bool = True
    ) -> list[Entity]:
        return (database.search if is_v1 else database.query)(domain, wishes, limit)

    def slot_place(self, domain: Domain, slot: Slot) -> int:
        return ontology.OWN_SLOTS.index(slot.key)

    def requestable(self, domain: Domain) -> Sequence[str]:
        named = "name" in ontology.BELIEF_SLOTS.get(domain.name, ())
        return (*SLOT_ODDS[domain.name]["reqt"], *["name"] * named)

    def keeps_spelling(self, domain: str, part: str, key: str, value: str) -> bool:
        """Drawn goals have misspellings, which can be why a first try fails, and unpadded hours."""
        if (part != "info" or domain == "taxi") and value in goal_values(domain, key):
            return True
        is_unpadded = _KINDS.get(key) == "time" and read_time(value) == f"0{value}"
        return is_unpadded and (domain == "taxi" or part == "book_again")

    def with_all_columns(self, domain: Domain) -> Domain:
        rows = database.TABLES.get(domain.name, ())
        if domain.name == "attraction":
            hours = [
                row["openhours"].removeprefix("it opens ").removeprefix("it's ") for row in rows
            ]
            return replace(domain, cells={**domain.cells, "open hours": hours})
        if domain.name == "hotel":
            slot = Slot("price", "detail", label="price per night", fact="costs {}")
            prices = [_room_prices(row["price"]) for row in rows]
            cells = {**domain.cells, slot.key: prices}
            return replace(domain, slots=(*domain.slots, slot), cells=cells)
        return domain

    def car(self, dialogue_seed: int) -> dict[str, str]:
        return database.taxi_of(dialogue_seed)

    def ordering_odds(self, domains: Collection[str]) -> dict[tuple[str, ...], float]:
        return ordering_odds(domains)


CAMBRIDGE: World = _Cambridge(map(_domain, ontology.DOMAINS), "cambridge")
