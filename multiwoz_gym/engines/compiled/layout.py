"""The records that hold a dialogue. Compiled code takes them by reference.

Their sizes are part of a kernel's type. Cambridge has records that just fit it. All other worlds
share records with room for the largest, so that a new one compiles nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import perm
from typing import Any

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain.codes import FIRST_SLOT, GENERAL, INTENT_NAMES
from multiwoz_gym.domain.outcome import STATUS
from multiwoz_gym.domain.served.facts import DomainFacts
from multiwoz_gym.domain.served.notes import Record as Record
from multiwoz_gym.domain.served.notes import notes_type, record
from multiwoz_gym.domain.user_model import DECISIONS, FACTORS, FEATURES, Costs
from multiwoz_gym.domain.world import MAX_BOOKING_DETAILS, MAX_COLUMNS

CACHE_LINE = 64
MAX_MATCHES = 10  # ConvLab's vectoriser looks no further.
MAX_COUNTED = 41  # No observation tells more matches from these.
MAX_MENTIONS = 6  # How often a turn can say one kind of act.
MAX_SLOTS = FIRST_SLOT + MAX_COLUMNS + MAX_BOOKING_DETAILS
AGENDA_USER, CORPUS_USER, EITHER_USER = range(3)
GOAL_PARTS = ("info", "reqt", "book", "book_again", "fail_info", "fail_book")
_ALL_DOMAINS = GENERAL + 1

# Whatever indexes a table is unsigned, which spares Numba a test for negative indices.
STREAM = record(state="u8")
ORDERING = record(size="i2", domains=("u1", GENERAL))
# Where the corpus user has come to in the turn that it is putting together.
DRAFT = record(first_act="i2", stage="i2", taken="i2", passed="i2", to_come="i2")

# The records of a world's tables. `number` is 0 for an act that speaks of no entity.
SYSTEM_ACT = record(intent="u1", domain="u1", slot="u1", number="u1")
DOMAIN_FACTS = record(**dict.fromkeys(DomainFacts._fields, "i8"))
# A list, as a stretch of the one table that holds all lists of its kind.
STRETCH = record(start="u4", size="u4")
# The rows of a set that lie within some words. Unless it is exact, it may have rows too many.
SELECTION = record(row_set="u4", first_word="u2", end_word="u2", is_exact="?")
# A row's size in a bounded slot. Those under an upper bound are negated, so that each ranking runs
# away from its bound.
RANK = record(size="f8", row="i4")


@dataclass(frozen=True, eq=False)
class Layout:
    """The types of the records, given how much they must hold."""

    slots: int
    """How many numbers a domain's slots take."""
    wishes: int
    """The most slots in one part of a goal, and one to spare."""
    system_acts: int
    user_acts: int
    """The most acts of one turn of the user's."""
    state_bits: int
    """The observation's bits that last from turn to turn, and one for what it doesn't show."""
    slot_set: str
    value: str
    row: str
    own_fields: Mapping[str, Any]
    """What a world's own rules add to a dialogue."""

    def acts(self, capacity: int) -> np.dtype[np.void]:
        return act_list(self.value, capacity)

    @cached_property
    def goal(self) -> np.dtype[np.void]:
        part = constraints_type(self.wishes, self.slot_set, self.value)
        wishes = record(**dict.fromkeys(GOAL_PARTS, part))
        return record(wishes=(wishes, GENERAL), ordering=ORDERING)

    @cached_property
    def dialogue(self) -> np.dtype[np.void]:
        """The type of a dialogue. A large batch waits on memory, so a turn should read little."""
        slot_set, by_slot = self.slot_set, (self.value, self.slots)
        # What the system knows of one domain.
        knowledge = record(
            filled_slots=slot_set,
            indifferent_slots=slot_set,
            booking_state=slot_set,  # Bits beside those of `filled_slots`, for the mask of v1.
            booked_row=self.row,
            match_count=self.row,
            matches=(self.row, MAX_MATCHES),
            belief=by_slot,
            confidences=("u1", self.slots),
        )
        # How far the user has come with one domain.
        progress = record(in_goal="?", failing="?", failing_booking="?", booked="?")
        # What a user of v1 remembers of one domain.
        memory = record(
            opened="?",
            closed="?",  # Only in a replayed corpus: the person has moved on.
            system_did="u1",
            known_row=self.row,  # The entity in focus after the last turn, and what was told of it.
            known_slots=slot_set,
            asked_slots=slot_set,
            blamed_slots=slot_set,
            given_slots=slot_set,
            owed_slots=slot_set,
            doubted_slots=slot_set,
            given=by_slot,
        )
        # The sets of rows to intersect, the words outside which the result has no row, and the
        # slots that each of its rows must yet be checked for.
        query = record(
            first_word="i2",
            end_word="i2",
            size="i2",
            domain="u1",
            unchecked_slots=slot_set,
            row_sets=(self.value, 2 * self.wishes + 2),
            wanted=by_slot,
        )
        fields = dict(
            # A turn reads only a domain or two of these.
            knowledge=(knowledge, _ALL_DOMAINS),
            goal=self.goal,
            # Every turn reads from the goal's ordering to the start of the query.
            turn="i2",
            annoyance="i2",
            goal_is_given="?",
            is_v1="?",
            seed="u8",
            stream=STREAM,
            side_stream=STREAM,
            user_kind="u1",
            booked_domains="u1",  # Those in which the last turn tried to book.
            blank_domains="u1",  # Those of which the system knows nothing.
            topics="u1",  # The domains of the user's latest turn that had any.
            progress=(progress, _ALL_DOMAINS),
            draft=DRAFT,
            query=query,
            # Of these, a turn usually reads only the start.
            legal_acts=("u1", self.system_acts),  # Numba takes no boolean arrays inside a record.
            state_bits=("u1", self.state_bits),
            confidences=("u1", self.user_acts),  # Of each heard act, out of 255.
            **self.own_fields,
            user_acts=self.acts(self.user_acts),
            heard_acts=self.acts(self.user_acts),
            system_acts=self.acts(self.system_acts + GENERAL),  # Each booking adds its reference.
            served=notes_type(self.slots, slot_set, self.value, self.row),
            memory=(memory, _ALL_DOMAINS),  # v0 has no use for it.
        )
        padding = CACHE_LINE - record(**fields).itemsize % CACHE_LINE
        return record(**fields, padding=("u1", padding))

    @cached_property
    def domain(self) -> np.dtype[np.void]:
        """The type of what the engine looks up about one domain."""
        # One slot. Its values are what the noisy channel can take another for.
        field = record(
            first_reading="u4", eligible_rows="u4", values=STRETCH, ranking=STRETCH, is_tracked="?"
        )
        return record(
            # Its acts, and its places in `state_bits`: by slot, and by the number of matches.
            first_act="u2",
            end_act="u2",
            booked="u2",
            filled=("u2", self.slots),
            matches=("u2", MAX_COUNTED + 1),
            most_counted="u2",
            all_rows="u4",
            times="i8",  # The slots of which a ride needs one.
            is_visited="?",  # Whether a ride can go to its entity.
            unnamed_place="u4",  # What the user then calls one whose name it hasn't heard.
            blame_order=STRETCH,
            confusable_slots=(STRETCH, 2),  # For `INFORM` and `REQUEST`.
            fields=(field, self.slots),
            # The observation's bit for an act, or -1. The system's goes by the mention too.
            user_bits=("i2", (len(INTENT_NAMES), self.slots)),
            system_bits=("i2", (len(INTENT_NAMES), self.slots, MAX_MENTIONS)),
        )

    @cached_property
    def masking(self) -> np.dtype[np.void]:
        """An act is legal if there are matches enough, and the slots that it needs have values."""
        return record(
            legal_by_matches=("u1", (MAX_MATCHES + 1, self.system_acts)),
            needed_slots=(self.slot_set, self.system_acts),
        )

    def blank_dialogues(self, size: int) -> NDArray[np.void]:
        """Return records of zeros, each of which begins on a cache line."""
        memory = np.zeros(size * self.dialogue.itemsize + CACHE_LINE, np.uint8)
        return np.frombuffer(memory, self.dialogue, size, offset=-memory.ctypes.data % CACHE_LINE)


def act_list(value: str, capacity: int) -> np.dtype[np.void]:
    return record(
        size="i2", items=(record(intent="u1", domain="u1", slot="u1", value=value), capacity)
    )


def constraints_type(capacity: int, slot_set: str, value: str) -> np.dtype[np.void]:
    """Return the type of an ordered mapping: the order of a goal's slots decides the draws.

    `present` has a bit for each of its slots, so that most questions need no search.
    """
    return record(present=slot_set, size="i2", slots=("u1", capacity), values=(value, capacity))


# A slot can be told, blamed and asked for, and a domain has a few more acts.
ANY_WORLD = Layout(
    slots=MAX_SLOTS,
    wishes=MAX_COLUMNS + 1,
    system_acts=8 * GENERAL * (3 * MAX_SLOTS // 8),
    user_acts=4 * MAX_SLOTS,  # A turn can give and ask for each slot of two domains.
    state_bits=GENERAL * (MAX_SLOTS + 4),
    slot_set="i8",
    value="u4",
    row="i4",
    own_fields={},
)

# One decision of the corpus user's, and how a person took it.
EXAMPLE = record(decision="u2", label="?", features=("u2", len(FACTORS)))
_SLOT_SETS = ("i8", _ALL_DOMAINS)
PERSON = record(
    thanks="?", domains="i4", informs=_SLOT_SETS, dontcares=_SLOT_SETS, requests=_SLOT_SETS
)
# All from `is_replaying` on serves the replay of a corpus alone.
USER_MODEL = record(
    weights=("f8", (len(DECISIONS), len(FEATURES) + 1)),  # The last is 0, for an unmet slot.
    slot_levels=("u2", (_ALL_DOMAINS, MAX_SLOTS)),
    patience="i2",
    costs=record(**dict.fromkeys(Costs._fields, "i2")),
    is_replaying="?",
    person=PERSON,
    examples=record(size="i2", items=(EXAMPLE, 128)),
)

_MAX_ORDERINGS = sum(perm(GENERAL, length) for length in range(4))
SETTINGS = record(
    is_v1="?",
    user_kind="u1",
    user=USER_MODEL,
    error_rate="f8",
    act_penalty="f8",
    blank_status=STATUS,
    ordering_count="i2",
    orderings=(ORDERING, _MAX_ORDERINGS),
    ordering_totals=("f8", _MAX_ORDERINGS),
)
