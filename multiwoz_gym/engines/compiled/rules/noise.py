"""The noisy channel, with the draws of `multiwoz_gym.cambridge.noise`."""

import math

from multiwoz_gym.domain.codes import BYE, GENERAL, INFORM, UNKNOWN
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record
from multiwoz_gym.engines.compiled.rules.containers import append_act
from multiwoz_gym.engines.compiled.rules.database import reading
from multiwoz_gym.engines.compiled.rules.draws import any_option, below, side_stream, uniform
from multiwoz_gym.engines.protocol import CERTAIN
from multiwoz_gym.seeds import SALTS

_SALT = SALTS.to_system
_LEAST = 128


@rule
def carry_to_system(dialogue: Record, tables: Record, error_rate: float) -> None:
    """Hear the user's turn. In v1, each heard act comes with a confidence."""
    said, heard = dialogue.user_acts, dialogue.heard_acts
    stream = side_stream(dialogue, _SALT) if error_rate > 0 else dialogue.side_stream
    heard.size = 0
    for at in range(said.size):
        act = said.items[at]
        place = heard.size
        is_misheard = error_rate > 0 and act.intent != BYE and uniform(stream) < error_rate
        if not is_misheard:
            append_act(heard, act.intent, act.domain, act.slot, act.value)
        elif act.domain != GENERAL:  # Thanks can only be dropped.
            _mishear(heard, act, stream, tables)
        if error_rate > 0 and dialogue.is_v1 and heard.size > place:
            dialogue.confidences[place] = _confidence(stream, is_misheard)


@rule
def _confidence(stream: Record, is_misheard: bool) -> int:
    """Even over the upper half for a wrong act, and the best of four such draws for a right one.

    So a right act has the higher confidence four times in five, which is an AUC of 0.8.
    """
    drawn = uniform(stream)
    share = drawn if is_misheard else math.sqrt(math.sqrt(drawn))
    return _LEAST + int(share * (CERTAIN + 1 - _LEAST))


@rule
def _mishear(heard: Record, act: Record, stream: Record, tables: Record) -> None:
    own = tables.domains[act.domain]
    slots, values = own.confusable_slots[act.intent], own.fields[act.slot].values
    slot_place = _place(tables, slots, act.slot)
    value_place = reading(tables, act.domain, act.slot, act.value).place
    other_values = values.size - (value_place > 0) if act.intent == INFORM else 0
    other_slots = slots.size - (slot_place > 0)
    error = below(stream, 1 + (other_values > 0) + (other_slots > 0))
    if error == 0:
        return
    slot, value = act.slot, UNKNOWN
    if error == 1 and other_values:
        value = _other(tables, values, value_place, below(stream, other_values))
    else:
        slot = _other(tables, slots, slot_place, below(stream, other_slots))
        if act.intent == INFORM:
            value = any_option(stream, tables, own.fields[slot].values)
    append_act(heard, act.intent, act.domain, slot, value)


@rule
def _place(tables: Record, options: Record, item: int) -> int:
    """Where an item comes among some options, counted from 1, or else 0."""
    for at in range(options.size):
        if tables.option_items[options.start + at] == item:
            return at + 1
    return 0


@rule
def _other(tables: Record, options: Record, place: int, index: int) -> int:
    """The option at an index, counting all but the one at a place."""
    return tables.option_items[options.start + index + (0 < place <= index + 1)]
