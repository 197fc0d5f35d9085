"""Invented worlds, each fixed by its seed."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain.schema import Domain, Kind, Role, Slot
from multiwoz_gym.domain.values import DAYS
from multiwoz_gym.domain.world import World
from multiwoz_gym.seeds import GAMMA, mix

Item = TypeVar("Item")


def _listed(text: str) -> list[str]:
    return [item.replace("_", " ") for item in text.split()]


_NOUNS = _listed(
    "cabin campsite caravan clinic course cruise gallery garage gym kayak lodge market piano "
    "retreat sauna school scooter studio tent theatre venue villa workshop yacht ski_pass"
)
_JOURNEY_NOUNS = _listed("coach ferry flight shuttle tram")
_NAME_KEYS = _listed("name name name name title listing")
_WORD_COLUMNS = _listed(
    "area brand category collection district maker network operator owner region series style "
    "sub-type supplier theme town choice"
)
_OPTION_COLUMNS = {
    "colour": _listed("red blue green black white grey yellow orange"),
    "size": _listed("small medium large extra_large"),
    "price range": _listed("cheap moderate expensive"),
    "season": _listed("spring summer autumn winter"),
    "level": _listed("beginner intermediate advanced"),
    "language": _listed("English French German Spanish Welsh Polish"),
    "open day": list(DAYS),
}
_YES_NO_COLUMNS = _listed(
    "parking wifi insurance heating storage breakfast step-free_access air_conditioning"
)
# The role that a bound on it has, its least value, its step, how many values it has, and its unit.
_NUMBER_COLUMNS: dict[str, tuple[Role, int, float, int, str]] = {
    "price": ("at_most", 20, 5, 200, "euros"),
    "deposit": ("at_most", 50, 25, 20, ""),
    "distance": ("at_most", 1, 0.5, 60, "km"),
    "weight": ("at_most", 2, 0.25, 80, "kg"),
    "age": ("at_most", 2, 1, 30, "years"),
    "lowest temperature": ("at_most", -20, 1, 35, ""),
    "rating": ("at_least", 1, 0.5, 9, ""),
    "capacity": ("at_least", 2, 2, 40, ""),
    "stars": ("at_least", 1, 1, 5, ""),
    "warranty": ("at_least", 6, 6, 8, "months"),
}
# The role that a bound on it has, and its earliest hour.
_TIME_COLUMNS: dict[str, tuple[Role, int]] = {
    "opening time": ("at_most", 6),
    "closing time": ("at_least", 17),
    "check-in time": ("at_most", 11),
    "start time": ("at_least", 8),
}
_CODE_COLUMNS = _listed("phone postcode address website ref")
_LABELS = {"ref": "catalogue number", "wifi": "wireless internet", "stars": "star rating"}
_SYNONYMS = {"colour": {"gray": "grey"}, "season": {"fall": "autumn"}, "size": {"big": "large"}}
_BOOKING_DETAILS = [
    Slot("day", "booking", "weekday"),
    Slot("time", "booking", "time"),
    Slot("people", "booking", "count"),
    Slot("quantity", "booking", "count"),
    Slot("pick-up time", "booking", "time"),
    Slot("payment", "booking", options=("card", "cash", "voucher")),
    Slot("package", "booking", options=("basic", "standard", "premium", "all inclusive")),
]
# Names and values begin differently, so that no word is both.
_NAME_STARTS = "Bal Bren Cor Dal Dren El Fen Gal Hal Is Jor Kel Lum Mar Nor Os Pel Quen Ros Tal Val"
_VALUE_STARTS = "Ar Bel Grim Lor Sel Tor Ul Wen Yar Zan"
_CLOCK = [f"{minute // 60:02}:{minute % 60:02}" for minute in range(0, 24 * 60, 5)]


@cache
def _words(starts: str) -> NDArray[Any]:
    middles, ends = "a e i o u ad em iv ol un", "bek dor fin gan lis mar nth ra sk ta ven wick"
    parts = product(starts.split(), middles.split(), ends.split())
    sayable = [p for p in parts if len(p[1]) == 1 or p[2] not in ("nth", "sk")]
    return np.array(list(dict.fromkeys(map("".join, sayable))), object)


class _Draws:
    """SplitMix64 in bulk. NumPy's own generators may change their streams between versions."""

    def __init__(self, seed: int) -> None:
        self._state = mix(seed - GAMMA)
        self._spare: list[int] = []

    def many(self, count: int, below: int = 2**31) -> NDArray[np.int64]:
        states = np.arange(count, dtype=np.uint64) * np.uint64(GAMMA) + np.uint64(self._state)
        self._state = (self._state + count * GAMMA) % 2**64
        return (mix(states) >> 33).astype(np.int64) % below

    def between(self, least: int, most: int) -> int:
        self._spare = self._spare or self.many(256).tolist()
        return least + self._spare.pop() % (most - least + 1)

    def chance(self, percent: int) -> bool:
        return self.between(0, 99) < percent

    def choice(self, items: Sequence[Item]) -> Item:
        return items[self.between(0, len(items) - 1)]

    def sample(self, items: Sequence[Item], count: int) -> list[Item]:
        left = list(items)
        return [left.pop(self.between(0, len(left) - 1)) for _ in range(min(count, len(left)))]

    def cells(self, values: Any, rows: int) -> NDArray[Any]:
        """Half of all columns favour their first values."""
        places = self.many(rows, len(values))
        if self.chance(50):
            places = np.minimum(places, self.many(rows, len(values)))
        return np.asarray(values, object)[places]

    def words(self, count: int, starts: str = _VALUE_STARTS) -> NDArray[Any]:
        """Distinct words, since the stride is a prime that doesn't divide their number."""
        words, stride = _words(starts), self.choice((131, 257, 389, 523, 761, 1021, 1277))
        return words[(self.between(0, len(words)) + stride * np.arange(count)) % len(words)]


def generate_world(seed: int) -> World:
    draws = _Draws(seed)
    count = draws.choice((1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 5, 7))
    nouns = draws.sample(_NOUNS + _JOURNEY_NOUNS, count)
    return World([_domain(draws, noun) for noun in nouns], f"generated:{seed}")


def _column(draws: _Draws, key: str, rows: int) -> tuple[Kind, NDArray[Any]]:
    if key in _NUMBER_COLUMNS:
        _, least, step, count, _ = _NUMBER_COLUMNS[key]
        return "number", draws.cells([f"{least + step * n:g}" for n in range(count)], rows)
    if key in _TIME_COLUMNS:
        first = 12 * _TIME_COLUMNS[key][1]
        return "time", draws.cells(_CLOCK[first : first + 72 : draws.choice((3, 6, 12))], rows)
    if key in _YES_NO_COLUMNS:
        return "yes-no", draws.cells(draws.sample(("yes", "no"), 2), rows)
    if key in _OPTION_COLUMNS:
        return "text", draws.cells(_OPTION_COLUMNS[key], rows)
    if key in _WORD_COLUMNS:
        return "text", draws.cells(draws.words(draws.choice((2, 3, 4, 5, 6, 8, 12, 20, 40))), rows)
    if key == "website":
        return "text", np.array(
            [f"{word.lower()}.example" for word in draws.words(rows, _NAME_STARTS)], object
        )
    numbers = draws.cells(_numerals(), rows)
    if key == "address":
        return "text", numbers + draws.cells(" " + draws.words(30) + " Road", rows)
    prefixes = {"phone": ("01632 960", "07700 900"), "postcode": ("01", "04"), "ref": ("K-", "RX")}
    return "text", draws.cells(prefixes[key], rows) + numbers


@cache
def _numerals() -> NDArray[Any]:
    return np.array([str(number) for number in range(100, 1000)], object)


def _names(draws: _Draws, rows: int) -> NDArray[Any]:
    repeats = draws.chance(25)
    names = draws.words(rows * 3 // 4 if repeats else rows, _NAME_STARTS)
    if draws.chance(60):
        endings = _numerals() if draws.chance(30) else draws.words(12, _NAME_STARTS)
        names = names + draws.cells(draws.choice("   -") + endings, len(names))
    return draws.cells(names, rows) if repeats else names


def _domain(draws: _Draws, noun: str) -> Domain:
    rows = draws.between(*draws.choice(((20, 50), (20, 100), (50, 200), (100, 500), (500, 2000))))
    is_journey, is_wide = noun in _JOURNEY_NOUNS, draws.chance(10)
    measures = _NUMBER_COLUMNS | ({} if is_journey else _TIME_COLUMNS)
    searchable = [*_WORD_COLUMNS, *_OPTION_COLUMNS, *_YES_NO_COLUMNS, "stars", "capacity"]
    roles: dict[str, Role] = {}
    for role, keys, counts in (
        ("search", searchable, (8, 10, 12) if is_wide else (0, 1, 2, 2, 3, 3, 3, 4, 4, 5, 6)),
        ("bound", list(measures), (2, 3, 4) if is_wide else (0, 0, 0, 1, 1, 2)),
        ("detail", _CODE_COLUMNS, (3, 4) if is_wide else (0, 1, 1, 2, 3)),
        ("detail", [*searchable, *measures], (5, 7) if is_wide else (0, 1, 1, 2, 3)),
    ):
        for key in draws.sample([key for key in keys if key not in roles], draws.choice(counts)):
            roles[key] = measures[key][0] if role == "bound" else role  # type: ignore[assignment]
    wishes = [key for key, role in roles.items() if role != "detail"]
    required = draws.sample(wishes, draws.choice((0, 0, 0, 0, 1, 2)) * (not is_journey))

    slots = [Slot(draws.choice(_NAME_KEYS), "name")]
    cells = {slots[0].key: _names(draws, rows)}
    if is_journey:
        required, stops = ["origin", "destination"], draws.words(draws.between(3, 8))
        origins, starts = draws.many(rows, len(stops)), 60 + draws.many(rows, len(_CLOCK) - 60)
        ends = origins + 1 + draws.many(rows, len(stops) - 1), starts + 4 + draws.many(rows, 30)
        clock = np.array(_CLOCK, object)
        cells |= {"origin": stops[origins], "destination": stops[ends[0] % len(stops)]}
        cells |= {"departure time": clock[starts], "arrival time": clock[ends[1] % len(clock)]}
        slots += [Slot("origin", "search"), Slot("destination", "search")]
        slots += [
            Slot("departure time", "at_least", "time"),
            Slot("arrival time", "at_most", "time"),
        ]
    has_gaps = draws.chance(40)
    for key, own_role in roles.items():
        kind, cells[key] = _column(draws, key, rows)
        if has_gaps and draws.chance(50):
            # The first row stays whole, so that some row has all that is required.
            cells[key][1:][draws.many(rows - 1, 100) < draws.choice((2, 10, 30))] = ""
        synonyms = {k: v for k, v in _SYNONYMS.get(key, {}).items() if v in cells[key]}
        unit = _NUMBER_COLUMNS[key][4] if kind == "number" else ""
        slots.append(Slot(key, own_role, kind, "", (), synonyms, _LABELS.get(key, ""), unit))
    slots += draws.sample(_BOOKING_DETAILS, draws.choice((0, 0, 0, 1, 2, 2, 3, 3, 4)))
    order = ("name", "search", "at_most", "at_least", "detail", "booking")
    slots.sort(key=lambda slot: order.index(slot.role))
    is_bounded = any(slot.role in ("at_most", "at_least") for slot in slots)
    return Domain(
        noun.replace(" ", "_"),
        tuple(slots),
        {slot.key: cells[slot.key].tolist() for slot in slots if slot.role != "booking"},
        required=tuple(required),
        nearest=draws.choice((1, 3, 3, 5))
        * (is_bounded and draws.chance(70 if is_journey else 20)),
        noun=noun * (" " in noun),
        journey=("departure time", "arrival time") if is_journey else None,
    )
