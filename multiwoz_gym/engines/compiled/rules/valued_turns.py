"""A system turn that brings its own values and bookings, as one in words does."""

from multiwoz_gym.domain.codes import BOOK, GENERAL
from multiwoz_gym.domain.served.listening import false_slots, in_focus
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record
from multiwoz_gym.engines.compiled.rules.bookings import try_to_book
from multiwoz_gym.engines.compiled.rules.containers import append_act
from multiwoz_gym.engines.compiled.rules.dialogue import react
from multiwoz_gym.engines.compiled.rules.extensions import note_for_scores
from multiwoz_gym.engines.compiled.rules.served import follow_system


@rule
def book(dialogue: Record, tables: Record, domain: int, booking: Record) -> bool:
    """Try a booking. The rules read it from the belief, which this system has no other use for."""
    known, slots = dialogue.knowledge[domain], tables.facts.domains[domain].booking_slots
    for slot in range(len(known.belief)):
        if slots >> slot & 1:
            known.belief[slot] = booking.details[slot]
    known.filled_slots |= slots
    known.indifferent_slots &= ~slots
    known.matches[0], known.match_count = booking.row, 1
    return try_to_book(dialogue, tables, domain)


@rule
def step(dialogue: Record, tables: Record, settings: Record, turn: Record, status: Record) -> None:
    """Say the turn's acts, note which of their values are false, and let the user reply."""
    dialogue.turn += 1
    dialogue.system_acts.size = 0
    for at in range(turn.acts.size):
        act = turn.acts.items[at]
        append_act(dialogue.system_acts, act.intent, act.domain, act.slot, act.value)
        # A failed attempt may have come after the booking.
        if act.intent == BOOK and not tables.facts.domains[act.domain].is_ride:
            book(dialogue, tables, act.domain, turn.bookings[act.domain])
    note_for_scores(dialogue, tables)
    follow_system(dialogue, tables)
    for domain in range(GENERAL):
        entity = in_focus(dialogue.served, domain)
        slots = false_slots(tables.facts, domain, entity, entity.row) if entity.row >= 0 else 0
        turn.false_slots[domain] = slots & dialogue.served.told_this_turn[domain]
    if turn.exhausts_patience:
        dialogue.annoyance = settings.user.patience + 1
    react(dialogue, tables, settings, status)
