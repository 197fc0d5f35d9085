"""What either user of `MultiWOZ-v1` remembers: what it has said, and the system's last turn."""

from multiwoz_gym.domain.codes import (
    BOOK,
    GENERAL,
    INFORM,
    NO_SLOT,
    NOBOOK,
    NOOFFER,
    OFFERBOOK,
    REQUEST,
    SELECT,
)
from multiwoz_gym.domain.served.listening import is_telling, naming_slots, note_user_act
from multiwoz_gym.domain.served.verdict import wrong_details
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record
from multiwoz_gym.engines.compiled.rules import wishes
from multiwoz_gym.engines.compiled.rules.containers import slot_set

# What the system did in a domain: a bit for each, in the order of the user model's factor.
ASKED, TOLD, NAMED, OFFERED_BOOKING, FOUND_NOTHING, COULD_NOT_BOOK, BOOKED = (
    1 << bit for bit in range(7)
)


@rule
def start_memory(dialogue: Record) -> None:
    dialogue.topics = dialogue.annoyance = dialogue.user_acts.size = 0
    for memory in dialogue.memory:
        memory.opened = memory.closed = False
        memory.known_slots = 0
        memory.system_did = memory.asked_slots = memory.blamed_slots = 0
        memory.given_slots = memory.owed_slots = memory.doubted_slots = 0


@rule
def remember_system_turn(dialogue: Record, tables: Record) -> None:
    """Sum up the system's turn for each domain, and note what the user had just raised."""
    raised = 0
    for at in range(dialogue.user_acts.size):
        raised |= 1 << dialogue.user_acts.items[at].domain & ~(1 << GENERAL)
    dialogue.topics = raised if raised else dialogue.topics
    for memory in dialogue.memory:
        memory.system_did = memory.asked_slots = memory.blamed_slots = 0
    for at in range(dialogue.system_acts.size):
        act = dialogue.system_acts.items[at]
        memory, slot = dialogue.memory[act.domain], 0 if act.slot == NO_SLOT else 1 << act.slot
        if is_telling(tables.facts, act):
            names = slot & naming_slots(tables.facts, act.domain)
            memory.system_did |= TOLD | (NAMED if names else 0)
            memory.system_did |= OFFERED_BOOKING if act.intent == OFFERBOOK else 0
        elif act.intent in (REQUEST, SELECT):
            memory.system_did |= ASKED
            memory.asked_slots |= slot
        elif act.intent == NOOFFER:
            memory.system_did |= FOUND_NOTHING
            memory.blamed_slots |= slot
        elif act.intent in (BOOK, NOBOOK):
            memory.system_did |= BOOKED if act.intent == BOOK else COULD_NOT_BOOK


@rule
def remember_own_act(dialogue: Record, tables: Record, act: Record) -> None:
    """Note an act of the user's, for itself and for the judge."""
    note_user_act(dialogue.served, tables.facts, dialogue.goal, act)
    if dialogue.is_v1 and act.domain != GENERAL:
        memory = dialogue.memory[act.domain]
        memory.opened = True
        if act.intent == INFORM and act.slot != NO_SLOT:
            # A new constraint casts doubt on any offer that was made without it.
            constraints = slot_set(wishes.constraints(dialogue, act.domain))
            memory.doubted_slots |= 1 << act.slot & constraints & ~memory.given_slots
            memory.given_slots |= 1 << act.slot
            memory.owed_slots &= ~(1 << act.slot)
            memory.given[act.slot] = act.value


@rule
def details_to_mend(dialogue: Record, tables: Record, domain: int) -> int:
    """React to a booking or to its failure, and return the details that must be said again."""
    memory, progress = dialogue.memory[domain], dialogue.progress[domain]
    booking = wishes.booking(dialogue, domain)
    if memory.system_did & BOOKED:
        return wrong_details(dialogue.served, tables.facts, domain, booking)
    if not memory.system_did & COULD_NOT_BOOK or slot_set(booking) & ~memory.given_slots:
        return 0
    if not progress.failing_booking:
        return slot_set(booking)  # A detail must have been misheard.
    progress.failing_booking = False
    return outdated_slots(dialogue, domain) & slot_set(booking)


@rule
def outdated_slots(dialogue: Record, domain: int) -> int:
    """The slots to which the user gave a value that it no longer wants."""
    memory, goal, slots = dialogue.memory[domain], dialogue.goal.wishes[domain], 0
    for part in (goal.fail_info, goal.fail_book):
        for at in range(part.size):
            slot = part.slots[at]
            if memory.given[slot] != wishes.wanted(dialogue, domain, slot):
                slots |= 1 << slot
    return slots & memory.given_slots
