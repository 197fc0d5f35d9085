"""Tables of what goals and the noisy channel draw from."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.cambridge.codes import SLOT_NAMES
from multiwoz_gym.cambridge.compiled.layout import GUIDES_PER_OPTION
from multiwoz_gym.cambridge.compiled.value_tables import Strings
from multiwoz_gym.cambridge.goal_statistics import (
    BOOKING_ODDS,
    SLOT_COMBINATIONS,
    SLOT_ODDS,
    VALUE_ODDS,
)
from multiwoz_gym.cambridge.noise import confusions
from multiwoz_gym.cambridge.ontology import DOMAINS, goal_name
from multiwoz_gym.domain.codes import INFORM, INTENT_NAMES, REQUEST
from multiwoz_gym.engines.compiled.layout import STRETCH, record
from multiwoz_gym.engines.compiled.tables.base import ListPool

DOMAIN_ODDS = record(
    combinations=STRETCH,  # Each option is the number of a list in `slot_lists`.
    requests=STRETCH,
    booking_slots=STRETCH,
    booking="f8",
)
_ROUNDING_MARGIN = 1e-6


class WeightedPool(ListPool):
    """Lists of options, each with its weights."""

    def __init__(self) -> None:
        super().__init__("u2")
        self.weights: list[float] = []
        self.totals: list[float] = []
        self.guides: list[int] = []

    def add(self, items: Any) -> tuple[int, int]:
        """Append a list, or a dict of items and their weights, and return its `STRETCH`."""
        weights = items if isinstance(items, dict) else dict.fromkeys(items, 1.0)
        (start, size), totals = super().add(list(weights)), list(accumulate(weights.values()))
        self.weights += weights.values()
        self.totals += totals
        # For each equal stretch of a draw's range, the first option that the draw can fall on.
        stretches = GUIDES_PER_OPTION * len(weights)
        for stretch in range(stretches):
            least = totals[-1] * (stretch - _ROUNDING_MARGIN) / stretches
            self.guides.append(start + bisect_left(totals, least))
        return start, size

    def add_slots(self, odds: dict[str, float]) -> tuple[int, int]:
        return self.add({SLOT_NAMES.index(slot): weight for slot, weight in odds.items()})

    def add_list(self, slots: Iterable[str]) -> tuple[int, int]:
        return self.add_slots(dict.fromkeys(slots, 1.0))


def draw_tables(
    strings: Strings, domains: NDArray[np.void], options: WeightedPool
) -> dict[str, NDArray[Any]]:
    """Return the tables of odds, by name, and note each slot's values in `domains`."""
    slot_lists: list[tuple[int, int]] = []
    odds = np.zeros(len(DOMAINS), DOMAIN_ODDS)
    for own, shared, domain in zip(odds, domains, DOMAINS, strict=False):
        combinations = SLOT_COMBINATIONS.get(domain, {})
        own["combinations"] = options.add(dict(enumerate(combinations.values(), len(slot_lists))))
        slot_lists += map(options.add_list, combinations)
        own["requests"] = options.add_slots(SLOT_ODDS[domain]["reqt"])
        own["booking_slots"] = options.add_slots(SLOT_ODDS[domain].get("book", {}))
        own["booking"] = BOOKING_ODDS[domain]
        for part in ("info", "book"):
            for slot, values in VALUE_ODDS[domain].get(part, {}).items():
                coded = {strings[value]: weight for value, weight in values.items()}
                shared["fields"]["values"][SLOT_NAMES.index(slot)] = options.add(coded)
        for intent in (INFORM, REQUEST):
            slots = confusions(INTENT_NAMES[intent], domain)
            shared["confusable_slots"][intent] = options.add_list(
                goal_name(domain, s) for s in slots
            )
    taxi = SLOT_ODDS["taxi"]["info"]
    return {
        "odds": odds,
        "slot_lists": np.array(slot_lists, STRETCH),
        "option_items": options.table(),
        "option_weights": np.array(options.weights),
        "option_totals": np.array(options.totals),
        "option_guides": np.array(options.guides, np.uint16),
        "taxi_departure_share": np.array(
            taxi["departure"] / (taxi["departure"] + taxi["destination"])
        ),
    }
