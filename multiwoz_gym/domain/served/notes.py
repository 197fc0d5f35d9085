"""The records in which the judge keeps what was said. The compiled engine embeds the same ones."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from multiwoz_gym.domain.codes import GENERAL
from multiwoz_gym.domain.world import MAX_BOOKING_DETAILS

Record = Any
"""One element of a structured array, whose fields Numba reads as attributes."""

NAMES_REMEMBERED = 120  # More than actions can say to a user before it leaves.


def record(**fields: Any) -> np.dtype[np.void]:
    """Return the type of a record, given each field's type, or its type and its length."""
    for name, kind in fields.items():
        if isinstance(kind, tuple) and kind[1] == 1:  # NumPy 1 takes a bare 1 for no array at all.
            fields[name] = kind[0], (1,)
    return np.dtype(list(fields.items()), align=True)


def notes_type(slots: int, slot_set: str, value: str, row: str) -> np.dtype[np.void]:
    """Return the type of the notes, given the number of slots and the types of what they hold."""
    # An entity, and the last value that was told of each slot in `told_slots`.
    entity = record(told_slots=slot_set, row=row, values=(value, slots))
    domain = record(
        slack="f8",  # How far from the bound on the ranking slot an entity may be.
        booked_is_in_focus="?",
        true_reference=value,
        offered=entity,
        booked=entity,
        booked_details=(value, MAX_BOOKING_DETAILS),
    )
    return record(
        blank_domains="u1",  # A bit for each domain in which nothing has been said.
        ranking_slots=("u1", GENERAL),
        names_said="i4",
        told_this_turn=(slot_set, GENERAL + 1),
        named_rows=(row, NAMES_REMEMBERED),
        domains=(domain, GENERAL),  # A general act tells nothing.
    )


def plain_record(dtype: np.dtype[Any]) -> Any:
    """Return a record of zeros made of Python objects, on which the rules run uncompiled."""
    if dtype.names:
        return SimpleNamespace(**{name: plain_record(dtype[name]) for name in dtype.names})
    if not dtype.shape:
        return 0
    length = dtype.shape[0]
    return [plain_record(dtype.base) for _ in range(length)] if dtype.base.names else [0] * length
