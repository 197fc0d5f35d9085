"""Awkward and large worlds, and a user who puts up with much."""

from dataclasses import replace

import numpy as np

from multiwoz_gym import World
from multiwoz_gym.domain.schema import Domain, Slot
from multiwoz_gym.domain.user_model import shipped_user_model
from multiwoz_gym.domain.world import MAX_BOOKING_DETAILS, MAX_COLUMNS, MAX_DOMAINS

LARGEST = 300, MAX_DOMAINS, MAX_COLUMNS, MAX_BOOKING_DETAILS, ("c1", "c2", "c3", "c4")
PATIENT = replace(shipped_user_model(), patience=100)
BIKES = Domain(
    "bike",
    (
        Slot("model", "name"),
        Slot("day", "search"),
        Slot("price", "at_most", "number"),
        *(Slot(key, "detail") for key in ("ref", "choice", "none", "wheel-size")),
        Slot("day", "booking", "weekday"),
        Slot("quantity", "booking", "count"),
    ),
    {
        "model": ["Swift", "Swift", "Unknown", "Tern"],
        "day": ["none", "Monday", "", "monday"],
        "price": ["300", "451.5", "", "-2"],
        "ref": ["a", "b", "c", "d"],
        "choice": ["e", "f", "g", "h"],
        "none": ["none", "?", "k", "l"],
        "wheel-size": ["", "26", "27", "28"],
    },
)
SHOP = World([BIKES])


def big_world(rows, domains=1, columns=8, details=1, required=()):
    rng, made = np.random.default_rng(rows), []
    for number in range(domains):
        roles = ["name", *(["search", "at_most", "search", "at_least", "detail"] * 7)][:columns]
        slots = [
            Slot(f"c{at}", role, "number" if "_" in role else "text")
            for at, role in enumerate(roles)
        ]
        cells = {
            s.key: rng.integers(rng.choice([3, 40, rows]), size=rows).astype(str).tolist()
            for s in slots
        }
        cells["c0"] = [f"n{row}" for row in range(rows)]
        slots += [Slot(f"b{at}", "booking", "count") for at in range(details)]
        made.append(Domain(f"d{number}", tuple(slots), cells, required))
    return World(made)
