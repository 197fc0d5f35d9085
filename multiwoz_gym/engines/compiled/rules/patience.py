"""What annoys either user of `MultiWOZ-v1`. When its patience is used up, it leaves."""

from multiwoz_gym.domain.codes import CHOICE, GENERAL, NO_SLOT, REF, REQUEST
from multiwoz_gym.domain.served.facts import NO_ROW
from multiwoz_gym.domain.served.listening import in_focus, is_named, naming_slots
from multiwoz_gym.domain.served.matching import bounds
from multiwoz_gym.domain.served.verdict import wrong_details
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record
from multiwoz_gym.engines.compiled.rules import wishes
from multiwoz_gym.engines.compiled.rules.containers import count_bits, slot_set
from multiwoz_gym.engines.compiled.rules.memory import (
    ASKED,
    BOOKED,
    COULD_NOT_BOOK,
    FOUND_NOTHING,
    NAMED,
)


@rule
def annoyance(dialogue: Record, tables: Record, costs: Record) -> int:
    """What the system's turn costs, given the user's turn before it."""
    cost = costs.ignored * _ignores(dialogue) + costs.no_offer * _withholds_offer(dialogue, tables)
    cost += costs.unasked_detail * max(_unasked(dialogue, tables) - costs.free_details, 0)
    for domain in range(GENERAL):
        memory = dialogue.memory[domain]
        if memory.system_did:
            # After a failure, it is fair to ask whether something else would do.
            failed = memory.system_did & (FOUND_NOTHING | COULD_NOT_BOOK)
            asks_again = not failed and memory.asked_slots & memory.given_slots != 0
            cost += costs.asked_again * asks_again
            if not dialogue.topics >> domain & 1:
                cost += costs.stale_topic if memory.opened else costs.off_topic
            cost += costs.early_offer * _offers_too_soon(dialogue, tables, domain)
            cost += costs.repeated_detail * (_repeats(dialogue, tables, domain) != 0)
            cost += costs.wrong_booking * _books_wrongly(dialogue, tables, domain)
    return cost


@rule
def _ignores(dialogue: Record) -> bool:
    """Whether the system passes over a question, or says nothing in any domain that was raised."""
    raised = attended = False
    for at in range(dialogue.user_acts.size):
        act = dialogue.user_acts.items[at]
        if act.domain != GENERAL:
            did = dialogue.memory[act.domain].system_did
            is_told = dialogue.served.told_this_turn[act.domain] >> act.slot & 1
            is_put_off = did & (ASKED | FOUND_NOTHING | COULD_NOT_BOOK)
            if act.intent == REQUEST and not (is_told or is_put_off):
                return True
            raised, attended = True, attended or did != 0
    return raised and not attended


@rule
def _withholds_offer(dialogue: Record, tables: Record) -> bool:
    """Whether a user who has said all that it wants gets neither an offer nor a new question."""
    domain = dialogue.user_acts.items[0].domain
    if dialogue.user_acts.size == 0 or not tables.facts.domains[domain].needs_name:
        return False
    memory, row = dialogue.memory[domain], in_focus(dialogue.served, domain).row
    has_described = slot_set(wishes.constraints(dialogue, domain)) & ~memory.given_slots == 0
    is_waiting = has_described and row == NO_ROW and not memory.system_did & FOUND_NOTHING
    asks_news = memory.asked_slots & ~memory.given_slots != 0
    return is_waiting and not asks_news


@rule
def _offers_too_soon(dialogue: Record, tables: Record, domain: int) -> bool:
    """Whether it names an entity, or tells a bounded value, before it has the required slots."""
    memory, own = dialogue.memory[domain], tables.facts.domains[domain]
    offers = memory.system_did & NAMED or dialogue.served.told_this_turn[domain] & bounds(own)
    if not (own.required_slots and offers and dialogue.progress[domain].in_goal):
        return False
    wanted = slot_set(wishes.constraints(dialogue, domain))
    return wanted & own.required_slots & ~memory.given_slots != 0


@rule
def _repeats(dialogue: Record, tables: Record, domain: int) -> int:
    """The details that the turn tells again about one entity. Reading a wish back is none."""
    memory, entity = dialogue.memory[domain], in_focus(dialogue.served, domain)
    known = memory.known_slots if memory.known_row == entity.row else 0
    memory.known_row, memory.known_slots = entity.row, entity.told_slots
    own, asked = tables.facts.domains[domain], _questions(dialogue.user_acts, domain)
    details = own.columns & ~(own.search_slots | naming_slots(tables.facts, domain) | asked)
    return 0 if own.is_ride else dialogue.served.told_this_turn[domain] & known & details


@rule
def _unasked(dialogue: Record, tables: Record) -> int:
    """How many acts of the turn have a slot, less the answers and the entity's name."""
    count, told = 0, dialogue.served.told_this_turn
    for at in range(dialogue.system_acts.size):
        slot = dialogue.system_acts.items[at].slot
        count += slot != NO_SLOT and slot != REF and slot != CHOICE
    for domain in range(GENERAL):
        if told[domain]:
            welcome = naming_slots(tables.facts, domain) | _questions(dialogue.user_acts, domain)
            count -= count_bits(told[domain] & welcome & ~(1 << REF))
    return count


@rule
def _questions(acts: Record, domain: int) -> int:
    slots = 0
    for at in range(acts.size):
        act = acts.items[at]
        if act.intent == REQUEST and act.domain == domain:
            slots |= 1 << act.slot
    return slots


@rule
def _books_wrongly(dialogue: Record, tables: Record, domain: int) -> bool:
    """A booking that is not what was asked for, or an attempt before the user gave the details."""
    memory = dialogue.memory[domain]
    if not memory.system_did & (BOOKED | COULD_NOT_BOOK):
        return False
    if not dialogue.progress[domain].in_goal:
        return True
    if tables.facts.domains[domain].is_ride:
        return False
    booking = wishes.booking(dialogue, domain)
    if booking.size == 0 or slot_set(booking) & ~memory.given_slots:
        return True
    if not memory.system_did & BOOKED:
        return False
    row = dialogue.served.domains[domain].booked.row
    is_unknown = row >= 0 and not is_named(dialogue.served, row)
    return is_unknown or wrong_details(dialogue.served, tables.facts, domain, booking) != 0
