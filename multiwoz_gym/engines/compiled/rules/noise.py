"""The noisy channel, with the draws of `multiwoz_gym.domain.noise`."""

import math

from multiwoz_gym.domain.codes import BYE, GENERAL, INFORM, UNKNOWN
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record
from multiwoz_gym.engines.compiled.rules.containers import append_act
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
    odds = tables.odds[act.domain]
    slots, values = odds.confusable_slots[act.intent], odds.values[act.slot]
    other_values = _count_others(tables, values, act.value) if act.intent == INFORM else 0
    other_slots = _count_others(tables, slots, act.slot)
    error = below(stream, 1 + (other_values > 0) + (other_slots > 0))
    if error == 0:
        return
    if error == 1 and other_values:
        slot, value = act.slot, _other(tables, values, act.value, below(stream, other_values))
    else:
        slot = _other(tables, slots, act.slot, below(stream, other_slots))
        value = any_option(stream, tables, odds.values[slot]) if act.intent == INFORM else UNKNOWN
    append_act(heard, act.intent, act.domain, slot, value)


@rule
def _count_others(tables: Record, options: Record, item: int) -> int:
    count = 0
    for at in range(options.start, options.start + options.size):
        count += tables.option_items[at] != item
    return count


@rule
def _other(tables: Record, options: Record, item: int, index: int) -> int:
    """The option at an index, counting all but `item`."""
    passed = False
    for at in range(options.start, options.start + index + 1):
        passed |= tables.option_items[at] == item
    return tables.option_items[options.start + index + passed]
