"""A system turn that brings its own values and bookings, as one in words does.

The listener knows which row each value is about, and what was taken back. So a turn says which
entity is in focus and all that stands as told of it, and its acts are only what the user reacts to.
"""

from multiwoz_gym.domain.codes import BOOK, DONTCARE, GENERAL, INFORM, REF
from multiwoz_gym.domain.outcome import Unserved
from multiwoz_gym.domain.served import listening
from multiwoz_gym.domain.served.verdict import slots_at_fault
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record
from multiwoz_gym.engines.compiled.rules import needs, wishes
from multiwoz_gym.engines.compiled.rules.bookings import try_to_book
from multiwoz_gym.engines.compiled.rules.containers import append_act, slot_set
from multiwoz_gym.engines.compiled.rules.dialogue import reply
from multiwoz_gym.engines.compiled.rules.extensions import note_for_scores
from multiwoz_gym.engines.compiled.rules.memory import (
    OFFERED_BOOKING,
    remember_own_act,
    remember_system_turn,
)
from multiwoz_gym.engines.compiled.rules.patience import annoyance
from multiwoz_gym.engines.compiled.rules.served import follow_bookings

REASONS = len(Unserved)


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
    """Say the turn, let the user reply, and write into the turn where the user then stands."""
    dialogue.turn += 1 + turn.earlier_turns
    _say(dialogue, tables, turn)
    remember_system_turn(dialogue, tables)
    _owe_answers(dialogue, tables)
    reply(dialogue, tables, settings, status, _is_patient(dialogue, tables, settings.user, turn))
    _say_ends_of_rides(dialogue, tables)
    for domain in range(GENERAL):
        own = turn.domains[domain]
        if dialogue.progress[domain].in_goal and dialogue.memory[domain].opened:
            own.has_offer = needs.has_offer(dialogue, tables, domain)
            own.needs_booking = needs.needs_booking(dialogue, tables, domain)
        if status.terminated:
            goal = dialogue.goal.wishes[domain]
            for at in range(REASONS):
                if status.unserved[domain] >> at & 1:
                    slots = slots_at_fault(dialogue.served, tables.facts, goal, domain, 1 << at)
                    own.slots_at_fault[at] = slots
            status.unserved[domain] |= own.faults
            status.outcome.served &= own.faults == 0


@rule
def _say(dialogue: Record, tables: Record, turn: Record) -> None:
    notes = dialogue.served
    for domain in range(GENERAL):
        if turn.domains[domain].is_cancelled:
            listening.note_cancellation(notes, domain)
            dialogue.progress[domain].booked = False
    dialogue.system_acts.size = 0
    for at in range(turn.acts.size):
        act = turn.acts.items[at]
        append_act(dialogue.system_acts, act.intent, act.domain, act.slot, act.value)
        # A failed attempt may have come after the booking.
        if act.intent == BOOK and not tables.facts.domains[act.domain].is_ride:
            book(dialogue, tables, act.domain, turn.bookings[act.domain])
    note_for_scores(dialogue, tables)
    follow_bookings(dialogue, tables)
    for domain in range(GENERAL):
        own, true = turn.domains[domain], tables.facts.domains[domain]
        if own.is_retold:
            notes.blank_domains &= ~(1 << domain)
            if not true.is_ride:
                listening.single_out(notes, tables.facts, domain, true.first_row + own.row)
            if own.is_named:
                listening.note_named(notes, true.first_row + own.row)
            listening.in_focus(notes, domain).told_slots &= ~true.columns
            notes.domains[domain].booked.told_slots &= ~(1 << REF)
    listening.note_values(notes, tables.facts, turn.told)
    listening.note_values(notes, tables.facts, dialogue.system_acts)


@rule
def _owe_answers(dialogue: Record, tables: Record) -> None:
    """In words no question goes unanswered, and the offer to book asks for the details."""
    for at in range(dialogue.goal.ordering.size):
        domain = dialogue.goal.ordering.domains[at]
        memory, own = dialogue.memory[domain], tables.facts.domains[domain]
        details = slot_set(wishes.booking(dialogue, domain))
        owed = memory.asked_slots & (own.search_slots & ~own.names | details)
        owed |= details if memory.system_did & OFFERED_BOOKING else 0
        memory.owed_slots |= owed & ~memory.given_slots if memory.opened else 0


@rule
def _is_patient(dialogue: Record, tables: Record, user: Record, turn: Record) -> bool:
    cost = annoyance(dialogue, tables, user.costs) + turn.doubts * user.costs.ignored
    cost += turn.wrong_bookings * user.costs.wrong_booking
    cost = user.patience + 1 if turn.exhausts_patience else cost
    total = dialogue.annoyance + cost
    # It complains before it leaves, unless one turn costs more than all the patience that it had.
    stays = not turn.has_complained and cost <= user.patience
    dialogue.annoyance = min(total, user.patience + int(not stays))
    turn.has_complained |= 2 * total > user.patience
    return dialogue.annoyance <= user.patience


@rule
def _say_ends_of_rides(dialogue: Record, tables: Record) -> None:
    """A ride is booked with both its ends, also where the goal leaves them to be understood."""
    said = dialogue.user_acts
    for at in range(said.size):
        domain = said.items[at].domain
        memory, own = dialogue.memory[domain], tables.facts.domains[domain]
        if not own.is_ride:
            continue
        for slot in (own.origin_slot, own.destination_slot):
            place = wishes.answer(dialogue, tables, domain, slot)
            is_said = memory.given_slots >> slot & 1 and memory.given[slot] == place
            in_goal = slot_set(wishes.constraints(dialogue, domain)) >> slot & 1
            if not (is_said or in_goal or place == DONTCARE):
                append_act(said, INFORM, domain, slot, place)
                remember_own_act(dialogue, tables, said.items[said.size - 1])
