"""What the corpus user still needs in a domain. These rules keep it true to its goal.

The user doesn't know the database. It believes what it is told, and takes an entity for right if
that was offered after its last constraint and nothing that it heard speaks against it.
"""

from multiwoz_gym.domain.codes import NO_DOMAIN, NO_SLOT, REF
from multiwoz_gym.domain.served import verdict
from multiwoz_gym.domain.served.facts import NO_ROW
from multiwoz_gym.domain.served.listening import in_focus, is_named
from multiwoz_gym.domain.served.matching import suits
from multiwoz_gym.domain.served.verdict import wrong_details
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record
from multiwoz_gym.engines.compiled.rules import wishes
from multiwoz_gym.engines.compiled.rules.containers import slot_set
from multiwoz_gym.engines.compiled.rules.memory import (
    COULD_NOT_BOOK,
    FOUND_NOTHING,
    NAMED,
    TOLD,
    details_to_mend,
    outdated_slots,
)


@rule
def check_told(dialogue: Record, tables: Record, domain: int, part: Record) -> tuple[int, int]:
    """The slots of a part of the goal that the entity in focus was told to meet, and not to."""
    entity, met, unmet = in_focus(dialogue.served, domain), 0, 0
    for at in range(part.size):
        slot, wanted = part.slots[at], part.values[at]
        if entity.told_slots >> slot & 1:
            if suits(dialogue.served, tables.facts, domain, slot, wanted, entity.values[slot]):
                met |= 1 << slot
            else:
                unmet |= 1 << slot
    return met, unmet


@rule
def unsaid_constraints(dialogue: Record, tables: Record, domain: int) -> int:
    """The constraints that the user has neither given nor heard to be met."""
    constraints = wishes.constraints(dialogue, domain)
    met, _ = check_told(dialogue, tables, domain, constraints)
    return slot_set(constraints) & ~dialogue.memory[domain].given_slots & ~met


@rule
def has_offer(dialogue: Record, tables: Record, domain: int) -> bool:
    """Whether the user knows of an entity that it takes for right."""
    memory, constraints = dialogue.memory[domain], wishes.constraints(dialogue, domain)
    met, unmet = check_told(dialogue, tables, domain, constraints)
    unsettled = slot_set(constraints) & ~memory.given_slots & ~met | unmet
    if unsettled or dialogue.progress[domain].failing:
        return False
    if not tables.facts.domains[domain].needs_name:
        return True
    row = in_focus(dialogue.served, domain).row
    is_known = is_named(dialogue.served, row) if row >= 0 else row != NO_ROW
    return is_known and memory.doubted_slots & ~met == 0


@rule
def open_requests(dialogue: Record, tables: Record, domain: int) -> int:
    """The requests that have no answer about the entity in focus."""
    own = dialogue.goal.wishes[domain]
    if tables.facts.domains[domain].is_ride and dialogue.memory[domain].doubted_slots:
        return slot_set(own.reqt)  # A car that was sent before the ride was known won't do.
    return verdict.open_requests(tables.facts, domain, own, in_focus(dialogue.served, domain))


@rule
def needs_booking(dialogue: Record, tables: Record, domain: int) -> bool:
    """Whether the entity in focus has yet to be booked as the user wants."""
    booking = wishes.booking(dialogue, domain)
    if booking.size == 0:
        return False
    is_booked = dialogue.served.domains[domain].booked_is_in_focus
    return not is_booked or wrong_details(dialogue.served, tables.facts, domain, booking) != 0


@rule
def needs_reference(dialogue: Record, domain: int) -> bool:
    """Whether the user wants a booking, and hasn't been told its reference."""
    own = dialogue.served.domains[domain]
    is_told = own.booked_is_in_focus and own.booked.told_slots >> REF & 1 == 1
    return dialogue.goal.wishes[domain].book.size > 0 and not is_told


@rule
def is_finished(dialogue: Record, tables: Record, domain: int) -> bool:
    """Whether the user believes that it has all that it came for in a domain."""
    memory = dialogue.memory[domain]
    if memory.closed or not memory.opened:
        return memory.closed
    if (
        memory.owed_slots
        or open_requests(dialogue, tables, domain)
        or needs_reference(dialogue, domain)
    ):
        return False
    return has_offer(dialogue, tables, domain) and not needs_booking(dialogue, tables, domain)


@rule
def current_domain(dialogue: Record, tables: Record) -> int:
    """The goal's first domain that is unfinished, or `NO_DOMAIN`."""
    ordering = dialogue.goal.ordering
    for at in range(ordering.size):
        if not is_finished(dialogue, tables, ordering.domains[at]):
            return ordering.domains[at]
    return NO_DOMAIN


@rule
def listen(dialogue: Record, tables: Record) -> None:
    """Work out what the system's turn obliges the user to say."""
    ordering = dialogue.goal.ordering
    for at in range(ordering.size):
        domain = ordering.domains[at]
        if dialogue.memory[domain].opened and dialogue.memory[domain].system_did:
            _hear_offer(dialogue, tables, domain)
            _hear_values(dialogue, tables, domain)
            dialogue.memory[domain].owed_slots |= details_to_mend(dialogue, tables, domain)


@rule
def _hear_offer(dialogue: Record, tables: Record, domain: int) -> None:
    memory, progress = dialogue.memory[domain], dialogue.progress[domain]
    found_nothing, to_mend = memory.system_did & FOUND_NOTHING, 0
    own = tables.facts.domains[domain]
    sends_car = own.is_ride and dialogue.served.told_this_turn[domain] & own.columns
    if memory.system_did & NAMED or sends_car:
        memory.doubted_slots = 0
    if progress.failing:
        found_some = memory.system_did & TOLD and not unsaid_constraints(dialogue, tables, domain)
        if found_nothing or found_some:
            progress.failing = False
            to_mend = outdated_slots(dialogue, domain)
    if found_nothing and not to_mend:  # Something meets the real wish, so it was misheard.
        given = slot_set(wishes.constraints(dialogue, domain)) & memory.given_slots
        raised = memory.blamed_slots | memory.asked_slots
        to_mend = given | raised & own.search_slots
        memory.doubted_slots |= 1 << NO_SLOT  # Only a new offer settles this doubt.
    memory.owed_slots |= to_mend
    memory.doubted_slots |= to_mend


@rule
def _hear_values(dialogue: Record, tables: Record, domain: int) -> None:
    memory, told = dialogue.memory[domain], dialogue.served.told_this_turn[domain]
    _, unmet = check_told(dialogue, tables, domain, wishes.constraints(dialogue, domain))
    objections = unmet if memory.system_did & NAMED else unmet & told
    _, misread = check_told(dialogue, tables, domain, wishes.booking(dialogue, domain))
    is_failure = memory.system_did & (FOUND_NOTHING | COULD_NOT_BOOK)
    asked_again = (
        0 if is_failure else memory.asked_slots & ~tables.facts.domains[domain].place_names
    )
    memory.owed_slots |= objections | (misread & told | asked_again) & memory.given_slots
    memory.doubted_slots |= objections
