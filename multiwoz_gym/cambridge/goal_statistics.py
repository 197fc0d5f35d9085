"""The distributions that goals are drawn from."""

import json
import pickle
from collections.abc import Collection
from pathlib import Path

from multiwoz_gym.cambridge.bundle import BUNDLE
from multiwoz_gym.cambridge.ontology import DOMAINS

# The build checks this file against a pinned hash, so it is safe to unpickle.
SLOT_ODDS, VALUE_ODDS, _ORDERING_ODDS, BOOKING_ODDS = pickle.loads(
    (BUNDLE / "convlab/human_eval/goal/goal_model.pkl").read_bytes()
)

_COUNTED = json.loads(Path(__file__).with_name("goal_slot_counts.json").read_bytes())
SLOT_COMBINATIONS: dict[str, dict[tuple[str, ...], int]] = {
    domain: {tuple(slots.split(",")): count for slots, count in counts.items()}
    for domain, counts in _COUNTED.items()
}


def ordering_odds(domains: Collection[str] = DOMAINS) -> dict[tuple[str, ...], float]:
    """Return how likely a goal is to have each sequence of domains."""
    return {
        ordering: odds for ordering, odds in _ORDERING_ODDS.items() if set(ordering) <= set(domains)
    }


def goal_values(domain: str, slot: str) -> list[str]:
    """Return the values that a drawn goal can give a slot."""
    parts = (VALUE_ODDS[domain].get(part, {}) for part in ("info", "book"))
    return [value for part in parts for value in part.get(slot, ())]
