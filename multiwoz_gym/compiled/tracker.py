"""The rule tracker, and what follows from its belief: the matches and the mask."""

from multiwoz_gym.compiled import database
from multiwoz_gym.compiled.codes import (
    EMPTY,
    GENERAL,
    INFORM,
    NO_SLOT,
    NOBOOK,
    NOOFFER,
    RECOMMEND,
    SELECT,
)
from multiwoz_gym.compiled.jit import rule
from multiwoz_gym.compiled.layout import Record


@rule
def start_tracker(dialogue: Record, tables: Record) -> None:
    for domain in range(len(dialogue.knowledge)):
        known = dialogue.knowledge[domain]
        known.booked = False
        if not known.blank:  # Most domains are as the last dialogue found them.
            known.belief[:] = EMPTY
            _refresh(dialogue, tables, domain)
            known.blank = True


@rule
def track(dialogue: Record, tables: Record) -> None:
    acts = dialogue.heard_acts
    changed = False
    for at in range(acts.size):
        act = acts.items[at]
        if act.intent == INFORM and tables.fields[act.domain, act.slot].tracked:
            known = dialogue.knowledge[act.domain]
            value = database.reading(tables, act.domain, act.slot, act.value).by_tracker
            if known.belief[act.slot] != value:
                known.belief[act.slot], known.blank, changed = value, False, True
    if changed:  # A turn of the user's keeps to one domain.
        _refresh(dialogue, tables, acts.items[0].domain)


@rule
def _refresh(dialogue: Record, tables: Record, domain: int) -> None:
    if domain != GENERAL:
        database.find_matches(dialogue, tables, domain)
    first, end = tables.act_ranges[domain, 0], tables.act_ranges[domain, 1]
    for bit in range(first, end):
        dialogue.legal_acts[bit] = _is_legal(tables.acts[bit], dialogue.knowledge[domain])


@rule
def _is_legal(act: Record, known: Record) -> bool:
    if act.intent in (NOOFFER, NOBOOK):
        return act.slot == NO_SLOT and known.match_count == 0
    if act.intent == INFORM and act.repeats_belief and known.belief[act.slot] == EMPTY:
        return False
    return act.number <= known.match_count or act.intent not in (INFORM, RECOMMEND, SELECT)
