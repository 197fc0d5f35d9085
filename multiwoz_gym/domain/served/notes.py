"""The records in which the judge keeps what was said. The compiled engine embeds the same ones."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from multiwoz_gym.domain.codes import BOOKING_DETAILS, DOMAIN_NAMES, GENERAL, SLOT_NAMES
from multiwoz_gym.domain.database import TABLES

Record = Any
"""One element of a structured array, whose fields Numba reads as attributes."""

ROWS_PER_WORD = 32
_ALL_ROWS = sum(map(len, TABLES.values())) + 1  # The taxi has one.


def record(**fields: Any) -> np.dtype[np.void]:
    """Return the type of a record."""
    return np.dtype(list(fields.items()), align=True)


# An entity, and the last value that was told of each slot in `told_slots`.
ENTITY = record(told_slots="i4", row="i2", values=("u2", len(SLOT_NAMES)))
DOMAIN_NOTES = record(
    booked_is_in_focus="?",
    true_reference="u2",
    booked_details=("u2", len(BOOKING_DETAILS)),
    offered=ENTITY,
    booked=ENTITY,
)
SERVED_NOTES = record(
    # How many minutes from the wanted time a train may be, on the slot that ranks trains.
    ranking_slot="i2",
    slack="i2",
    blank_domains="u1",  # A bit for each domain in which nothing has been said.
    told_this_turn=("i4", len(DOMAIN_NAMES)),
    domains=(DOMAIN_NOTES, GENERAL),  # A general act tells nothing.
    named_rows=("u4", -(-_ALL_ROWS // ROWS_PER_WORD)),
)


def plain_record(dtype: np.dtype[Any]) -> Any:
    """Return a record of zeros made of Python objects, on which the rules run uncompiled."""
    if dtype.names:
        return SimpleNamespace(**{name: plain_record(dtype[name]) for name in dtype.names})
    if not dtype.shape:
        return 0
    length = dtype.shape[0]
    return [plain_record(dtype.base) for _ in range(length)] if dtype.base.names else [0] * length
