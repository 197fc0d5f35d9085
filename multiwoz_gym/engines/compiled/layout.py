"""The records that hold a dialogue. Compiled code takes them by reference."""

from typing import Any

import numpy as np

from multiwoz_gym.domain.codes import DOMAIN_NAMES, SLOT_NAMES
from multiwoz_gym.domain.goal_statistics import ordering_odds
from multiwoz_gym.domain.ontology import DOMAINS
from multiwoz_gym.domain.spaces import ACTION_SIZE, FILLED_BITS, OBSERVATION_SIZE

Record = Any
"""One element of a structured array, whose fields Numba reads as attributes."""

MAX_SLOTS = 10  # A hotel goal that asks for everything.
MAX_MATCHES = 10  # The vectoriser looks no further.
# From here on, an observation's bits last from turn to turn: slots filled, bookings and matches.
STATE_START = FILLED_BITS.start
NO_STATE_BIT = OBSERVATION_SIZE - STATE_START  # A spare, for what no observation shows.


def record(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


def acts(capacity: int) -> np.dtype[np.void]:
    return record(size="i2", items=(ACT, capacity))


# Whatever indexes a table is unsigned, which spares Numba a test for negative indices.
ACT = record(intent="u2", domain="u2", slot="u2", value="u2")
STREAM = record(state="u8")

# An ordered mapping: the order of a goal's slots decides which draw falls on which.
CONSTRAINTS = record(size="i2", slots=("u2", MAX_SLOTS), values=("u2", MAX_SLOTS))
GOAL_PARTS = ("info", "reqt", "book", "book_again", "fail_info", "fail_book")
WISHES = record(**dict.fromkeys(GOAL_PARTS, CONSTRAINTS))
ORDERING = record(size="i2", domains=("u2", len(DOMAINS)))
GOAL = record(ordering=ORDERING, wishes=(WISHES, len(DOMAINS)))

# How far the user has come with one domain.
PROGRESS = record(in_goal="?", failing="?", booked="?", answered_slots="i8")
USER = record(
    domain="i2",
    pushes="i2",
    progress=(PROGRESS, len(DOMAIN_NAMES)),
    shuffled=CONSTRAINTS,
    agenda=acts(96),  # No act is on it twice, and a user has fewer than this.
)

# What the system knows of one domain.
KNOWLEDGE = record(
    filled_slots="i4",
    blank="?",
    match_count="i2",
    matches=("i2", MAX_MATCHES),
    belief=("u2", len(SLOT_NAMES)),
)

# What the evaluator has noted about one domain. `answers` runs beside the goal's requests.
NOTES = record(informed_slots="i8", booked_row="i2", booked_right="?", answers=("u2", MAX_SLOTS))

# The sets of rows to intersect, and the words outside which the result has no row.
QUERY = record(first_word="i2", end_word="i2", size="i2", row_sets=("u2", 2 * MAX_SLOTS + 1))

DIALOGUE = record(
    seed="u8",
    stream=STREAM,
    side_stream=STREAM,
    turn="i2",
    goal_is_given="?",
    invalid_informs="i4",
    legal_acts=("u1", ACTION_SIZE),  # Numba takes no boolean arrays inside a record.
    state_bits=("u1", NO_STATE_BIT + 1),
    knowledge=(KNOWLEDGE, len(DOMAIN_NAMES)),
    notes=(NOTES, len(DOMAINS)),
    query=QUERY,
    user_acts=acts(16),
    heard_acts=acts(16),
    user=USER,
    goal=GOAL,
    system_acts=acts(ACTION_SIZE + len(DOMAINS)),  # Each booking adds its reference.
)

SETTINGS = record(
    error_rate="f8",
    ordering_count="i2",
    orderings=(ORDERING, len(ordering_odds())),
    ordering_totals=("f8", len(ordering_odds())),
)


def offset_of(field: str) -> int:
    """Where a field begins in a dialogue's record, in bytes."""
    fields: Any = DIALOGUE.fields
    return fields[field][1]
