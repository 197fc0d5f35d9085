"""One yes-or-no decision of the corpus user, drawn from the weights of its `UserModel`."""

import math

import numpy as np

from multiwoz_gym.domain.user_model import FIRST_FEATURES
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record
from multiwoz_gym.engines.compiled.rules.draws import uniform

FIRST_TURN, NEW_DOMAIN, DESCRIBING, WAITING, HAS_OFFER, BOOKING, FINISHED, THANKED = range(8)
_MOST = 3


@rule
def _latest_move(system_did: int) -> int:
    """The number of the highest bit, counted from 1."""
    move = 0
    while system_did >> move:
        move += 1
    return move


@rule
def decide(
    dialogue: Record, user: Record, decision: int, domain: int, slot: int, as_the_person: bool
) -> bool:
    """Draw a decision. While a corpus is replayed, record it with what the person did instead."""
    memory, draft = dialogue.memory[domain], dialogue.draft
    about_slot = int(memory.asked_slots != 0)
    if memory.asked_slots >> slot & 1:
        about_slot = 2
    elif dialogue.served.told_this_turn[domain] >> slot & 1 and dialogue.turn > 0:
        about_slot = 3
    acts_so_far = dialogue.user_acts.size - draft.first_act
    levels = (
        0,
        np.int64(user.slot_levels[domain, slot]),
        about_slot,
        _latest_move(memory.system_did),
        np.int64(draft.stage),
        np.int64(min(draft.taken, _MOST)),
        np.int64(min(draft.passed, _MOST)),
        np.int64(min(acts_so_far - draft.taken, _MOST)),
        np.int64(min(draft.to_come, _MOST) + (_MOST + 1) * (acts_so_far == 0)),
    )
    if user.is_replaying:
        example = user.examples.items[user.examples.size]
        example.decision, example.label = decision, as_the_person
        for factor in range(len(levels)):
            example.features[factor] = FIRST_FEATURES[factor] + levels[factor]
        user.examples.size += 1
        return as_the_person
    log_odds = 0.0
    for factor in range(len(levels)):
        log_odds += user.weights[decision, FIRST_FEATURES[factor] + levels[factor]]
    return uniform(dialogue.stream) * (1 + math.exp(-log_odds)) < 1
