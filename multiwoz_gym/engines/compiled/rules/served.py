"""The served judge of `multiwoz_gym.domain.served`, compiled and told what happens."""

from inspect import getmembers, isfunction

from multiwoz_gym.domain.codes import BOOK, GENERAL
from multiwoz_gym.domain.served import listening, matching, verdict
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record

for _module in (listening, matching, verdict):
    for _, _function in getmembers(_module, isfunction):
        if _function.__module__ == _module.__name__:
            rule(_function)


@rule
def start_served(dialogue: Record, tables: Record) -> bool:
    """Forget the last dialogue. False if nothing is within a bound of the goal's."""
    return listening.start_notes(dialogue.served, tables.facts, dialogue.goal, dialogue.is_v1)


@rule
def follow_system(dialogue: Record, tables: Record) -> None:
    """Note the system's turn."""
    follow_bookings(dialogue, tables)
    listening.note_system_acts(dialogue.served, tables.facts, dialogue.goal, dialogue.system_acts)


@rule
def follow_bookings(dialogue: Record, tables: Record) -> None:
    """Note the turn's bookings. Each is of the first match, with the belief's details."""
    notes, acts = dialogue.served, dialogue.system_acts
    for at in range(acts.size):
        act = acts.items[at]
        known, own = dialogue.knowledge[act.domain], tables.facts.domains[act.domain]
        if act.intent == BOOK and (known.match_count > 0 or own.is_ride):
            row = own.first_row + known.matches[0]
            listening.note_booking(notes, tables.facts, act.domain, row, known.belief, act.value)


@rule
def judge_served(dialogue: Record, tables: Record, status: Record) -> None:
    faults = 0
    for domain in range(GENERAL):
        own = verdict.unserved(dialogue.served, tables.facts, dialogue.goal, domain)
        status.unserved[domain], status.in_goal[domain] = own, dialogue.progress[domain].in_goal
        faults |= own
    status.outcome.served = faults == 0
