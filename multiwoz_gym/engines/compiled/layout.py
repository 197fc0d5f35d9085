"""The records that hold a dialogue. Compiled code takes them by reference."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain.codes import DOMAIN_NAMES, SLOT_NAMES
from multiwoz_gym.domain.goal_statistics import ordering_odds
from multiwoz_gym.domain.ontology import DOMAINS
from multiwoz_gym.domain.outcome import STATUS
from multiwoz_gym.domain.served.notes import SERVED_NOTES, record
from multiwoz_gym.domain.served.notes import Record as Record
from multiwoz_gym.domain.spaces import ACTION_SIZE, FILLED_BITS, OBSERVATION_SIZE
from multiwoz_gym.domain.user_model import DECISIONS, FACTORS, FEATURES, Costs

CACHE_LINE = 64
MAX_SLOTS = 10  # A hotel goal that asks for everything.
MAX_MATCHES = 10  # ConvLab's vectoriser looks no further.
MAX_USER_ACTS = 32
GUIDES_PER_OPTION = 4  # How finely a table says where the search for a weighted option begins.
AGENDA_USER, CORPUS_USER, EITHER_USER = range(3)
# From here on, an observation's bits last from turn to turn: slots filled, bookings and matches.
STATE_START = FILLED_BITS.start
NO_STATE_BIT = OBSERVATION_SIZE - STATE_START  # A spare, for what no observation shows.


def acts(capacity: int) -> np.dtype[np.void]:
    """Return the type of a list of acts."""
    return record(size="i2", items=(ACT, capacity))


def _padded_record(**fields: Any) -> np.dtype[np.void]:
    """A record that fills whole cache lines."""
    return record(**fields, padding=("u1", CACHE_LINE - record(**fields).itemsize % CACHE_LINE))


# Whatever indexes a table is unsigned, which spares Numba a test for negative indices.
ACT = record(intent="u1", domain="u1", slot="u1", value="u2")
STREAM = record(state="u8")

# An ordered mapping: the order of a goal's slots decides which draw falls on which.
# `present` has a bit for each of its slots, so that most questions need no search.
CONSTRAINTS = record(size="i2", slots=("u1", MAX_SLOTS), values=("u2", MAX_SLOTS), present="i4")
GOAL_PARTS = ("info", "reqt", "book", "book_again", "fail_info", "fail_book")
WISHES = record(**dict.fromkeys(GOAL_PARTS, CONSTRAINTS))
ORDERING = record(size="i2", domains=("u1", len(DOMAINS)))
GOAL = record(wishes=(WISHES, len(DOMAINS)), ordering=ORDERING)

# How far the user has come with one domain.
PROGRESS = record(in_goal="?", failing="?", failing_booking="?", booked="?", answered_slots="i4")
USER = record(
    domain="i2",
    pushes="i2",
    is_v1="?",
    progress=(PROGRESS, len(DOMAIN_NAMES)),
    shuffled=CONSTRAINTS,
    # For each domain, the slots that the agenda tells and those that it asks for.
    queued=(record(slots="i4"), (len(DOMAIN_NAMES), 2)),
    agenda=acts(96),  # No act is on it twice, and a user has fewer than this.
)

# What a user of v1 remembers of one domain. Sets of slots have a bit for each.
MEMORY = record(
    opened="?",
    closed="?",  # Only in a replayed corpus: the person has moved on.
    system_did="u1",
    known_row="i2",  # The entity in focus after the last turn, and what had been told of it.
    known_slots="i4",
    asked_slots="i4",
    blamed_slots="i4",
    given_slots="i4",
    owed_slots="i4",
    doubted_slots="i4",
    given=("u2", len(SLOT_NAMES)),
)
# Where the corpus user has come to in the turn that it is putting together.
DRAFT = record(first_act="i2", stage="i2", taken="i2", passed="i2", to_come="i2")

# What the system knows of one domain.
KNOWLEDGE = record(
    filled_slots="i4",
    indifferent_slots="i4",
    booking_state="i4",  # Bits beside those of `filled_slots`, on which the mask of v1 depends.
    booked_row="i2",
    match_count="i2",
    matches=("i2", MAX_MATCHES),
    belief=("u2", len(SLOT_NAMES)),
    confidences=("u1", len(SLOT_NAMES)),
)

# What the evaluator has noted about one domain. `answers` runs beside the goal's requests.
NOTES = record(informed_slots="i8", booked_row="i2", booked_right="?", answers=("u2", MAX_SLOTS))

# The sets of rows to intersect, and the words outside which the result has no row.
QUERY = record(first_word="i2", end_word="i2", size="i2", row_sets=("u2", 2 * MAX_SLOTS + 2))

# A large batch waits on memory, so a turn should read few of the processor's cache lines.
DIALOGUE = _padded_record(
    # A turn reads only a domain or two of these. Each domain fills whole lines.
    knowledge=(KNOWLEDGE, len(DOMAIN_NAMES)),
    goal=GOAL,
    # Every turn reads from the goal's ordering to the first acts of the user's agenda.
    turn="i2",
    annoyance="i2",
    goal_is_given="?",
    is_v1="?",  # The world of v1, rather than ConvLab's.
    seed="u8",
    stream=STREAM,
    side_stream=STREAM,
    invalid_informs="i4",
    user_kind="u1",
    booked_domains="u1",  # Those in which the last turn tried to book.
    blank_domains="u1",  # Those of which the system knows nothing.
    topics="u1",  # The domains of the user's latest turn that had any.
    legal_acts=("u1", ACTION_SIZE),  # Numba takes no boolean arrays inside a record.
    state_bits=("u1", NO_STATE_BIT + 1),
    confidences=("u1", MAX_USER_ACTS),  # Of each heard act, out of 255.
    notes=(NOTES, len(DOMAINS)),
    query=QUERY,
    draft=DRAFT,
    user=USER,
    # Of these, a turn usually reads only the start.
    user_acts=acts(MAX_USER_ACTS),
    heard_acts=acts(MAX_USER_ACTS),
    system_acts=acts(ACTION_SIZE + len(DOMAINS)),  # Each booking adds its reference.
    served=SERVED_NOTES,
    memory=(MEMORY, len(DOMAIN_NAMES)),  # v0 has no use for it.
)

# One decision of the corpus user's, and how a person took it.
EXAMPLE = record(decision="u2", label="?", features=("u2", len(FACTORS)))
_SLOT_SETS = ("i4", len(DOMAIN_NAMES))
PERSON = record(
    thanks="?", domains="i4", informs=_SLOT_SETS, dontcares=_SLOT_SETS, requests=_SLOT_SETS
)
# All but the first three fields serve the replay of a corpus alone.
USER_MODEL = record(
    weights=("f8", (len(DECISIONS), len(FEATURES))),
    patience="i2",
    costs=record(**dict.fromkeys(Costs._fields, "i2")),
    is_replaying="?",
    person=PERSON,
    examples=record(size="i2", items=(EXAMPLE, 4 * MAX_USER_ACTS)),
)

SETTINGS = record(
    is_v1="?",
    user_kind="u1",
    user=USER_MODEL,
    error_rate="f8",
    act_penalty="f8",
    blank_status=STATUS,
    ordering_count="i2",
    orderings=(ORDERING, len(ordering_odds())),
    ordering_totals=("f8", len(ordering_odds())),
)


def offset_of(field: str) -> int:
    """Return where a field begins in a dialogue's record, in bytes."""
    fields: Any = DIALOGUE.fields
    return fields[field][1]


def blank_dialogues(size: int) -> NDArray[np.void]:
    """Return records of zeros, each of which begins on a cache line."""
    memory = np.zeros(size * DIALOGUE.itemsize + CACHE_LINE, np.uint8)
    return np.frombuffer(memory, DIALOGUE, size, offset=-memory.ctypes.data % CACHE_LINE)
