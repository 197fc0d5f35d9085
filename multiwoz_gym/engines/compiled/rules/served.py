"""The served judge of `multiwoz_gym.domain.served`, compiled and told what happens."""

from inspect import getmembers, isfunction

from multiwoz_gym.domain.codes import BOOK, GENERAL, TAXI
from multiwoz_gym.domain.served import NEAREST_TRAINS, listening, matching, verdict
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record

for _module in (listening, matching, verdict):
    for _, _function in getmembers(_module, isfunction):
        if _function.__module__ == _module.__name__:
            rule(_function)


@rule
def start_served(dialogue: Record, tables: Record) -> bool:
    """Forget the last dialogue. False if the goal wants a train that doesn't exist."""
    nearest_trains = NEAREST_TRAINS if dialogue.is_v1 else 0
    return listening.start_notes(dialogue.served, tables.facts, dialogue.goal, nearest_trains)


@rule
def follow_system(dialogue: Record, tables: Record) -> None:
    """Note the system's turn. A booking is of the first match, with the belief's details."""
    notes, acts = dialogue.served, dialogue.system_acts
    for at in range(acts.size):
        act = acts.items[at]
        known = dialogue.knowledge[act.domain]
        if act.intent == BOOK and (known.match_count > 0 or act.domain == TAXI):
            row = tables.first_rows[act.domain] + known.matches[0]
            listening.note_booking(notes, tables.facts, act.domain, row, known.belief, act.value)
    listening.note_system_acts(notes, tables.facts, dialogue.goal, acts)


@rule
def judge_served(dialogue: Record, tables: Record, status: Record) -> None:
    """Write whether the user was served, and why not."""
    faults = 0
    for domain in range(GENERAL):
        own = verdict.unserved(dialogue.served, tables.facts, dialogue.goal, domain)
        status.unserved[domain] = own
        faults |= own
    status.outcome.served = faults == 0
