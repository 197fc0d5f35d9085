"""The rule tracker, and what follows from its belief: the matches and the mask."""

from multiwoz_gym.domain.codes import EMPTY, GENERAL, INFORM
from multiwoz_gym.domain.spaces import MATCH_BITS
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import STATE_START, Record
from multiwoz_gym.engines.compiled.rules import database

_FIRST_MATCH_BIT = MATCH_BITS.start - STATE_START


@rule
def start_tracker(dialogue: Record, tables: Record) -> None:
    dialogue.state_bits[:_FIRST_MATCH_BIT] = False
    for domain in range(len(dialogue.knowledge)):
        known = dialogue.knowledge[domain]
        if not known.blank:  # Most domains are as the last dialogue found them.
            known.belief[:] = EMPTY
            known.filled_slots, known.blank = 0, True
            _refresh(dialogue, tables, domain)


@rule
def track(dialogue: Record, tables: Record) -> None:
    acts = dialogue.heard_acts
    changed = False
    for at in range(acts.size):
        act = acts.items[at]
        if act.intent == INFORM and tables.fields[act.domain, act.slot].tracked:
            known = dialogue.knowledge[act.domain]
            value = database.reading(tables, act.domain, act.slot, act.value).by_tracker
            changed |= known.belief[act.slot] != value
            known.belief[act.slot], known.blank = value, False
            known.filled_slots |= 1 << act.slot  # The user never gives an empty value.
            dialogue.state_bits[tables.domain_bits[act.domain].filled[act.slot]] = True
    if changed:  # A turn of the user's keeps to one domain.
        _refresh(dialogue, tables, acts.items[0].domain)


@rule
def _refresh(dialogue: Record, tables: Record, domain: int) -> None:
    known, bits = dialogue.knowledge[domain], tables.domain_bits[domain]
    if domain != GENERAL:
        dialogue.state_bits[bits.matches[known.match_count]] = False
        database.find_matches(dialogue, tables, domain)
        dialogue.state_bits[bits.matches[known.match_count]] = True
    allowed, empty_slots = tables.legal_by_matches[known.match_count], ~known.filled_slots
    for bit in range(bits.first_act, bits.end_act):
        dialogue.legal_acts[bit] = allowed[bit] & (tables.needed_slots[bit] & empty_slots == 0)
