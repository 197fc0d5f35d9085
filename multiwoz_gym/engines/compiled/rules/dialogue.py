"""A dialogue from start to end: who speaks when, and who listens."""

from typing import Any

from multiwoz_gym.domain.codes import BYE
from multiwoz_gym.domain.outcome import MAX_TURNS
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import CORPUS_USER, EITHER_USER, Record
from multiwoz_gym.engines.compiled.rules import corpus_user, extensions, needs
from multiwoz_gym.engines.compiled.rules.draws import below, side_stream
from multiwoz_gym.engines.compiled.rules.goals import complete_failing_bookings, draw_goal
from multiwoz_gym.engines.compiled.rules.memory import (
    remember_own_act,
    remember_system_turn,
    start_memory,
)
from multiwoz_gym.engines.compiled.rules.noise import carry_to_system
from multiwoz_gym.engines.compiled.rules.patience import annoyance
from multiwoz_gym.engines.compiled.rules.served import follow_system, judge_served, start_served
from multiwoz_gym.engines.compiled.rules.tracker import start_tracker, track
from multiwoz_gym.engines.compiled.rules.vectorizer import say
from multiwoz_gym.engines.compiled.rules.wishes import start_wishes
from multiwoz_gym.seeds import SALTS

_GOAL_SALT, _USER_SALT = SALTS.goal, SALTS.user


@rule
def start(dialogue: Record, tables: Record, settings: Record, goals: Any, seed: int) -> None:
    """Take a goal, and let the user open."""
    dialogue.seed = dialogue.stream.state = seed
    dialogue.turn = dialogue.system_acts.size = 0
    dialogue.is_v1, dialogue.user_kind = settings.is_v1, settings.user_kind
    if settings.user_kind == EITHER_USER:
        dialogue.user_kind = below(side_stream(dialogue, _USER_SALT), EITHER_USER)
    stream = side_stream(dialogue, _GOAL_SALT)
    if len(goals) and not dialogue.goal_is_given:
        dialogue.goal = goals[below(stream, len(goals))]
    is_drawn = not (len(goals) or dialogue.goal_is_given)
    dialogue.goal_is_given = False
    while True:
        if is_drawn:
            draw_goal(dialogue, tables, settings)
        # A generator may take a journey that ends after midnight for an early one.
        if start_served(dialogue, tables) or not is_drawn:
            break
    start_user(dialogue)
    start_tracker(dialogue, tables)
    extensions.start_scores(dialogue)
    _user_turn(dialogue, tables, settings, True)


@rule
def start_user(dialogue: Record) -> None:
    if dialogue.is_v1:
        complete_failing_bookings(dialogue.goal)
        start_memory(dialogue)
    start_wishes(dialogue)
    if dialogue.user_kind != CORPUS_USER:
        extensions.start_other_user(dialogue)


@rule
def step(dialogue: Record, tables: Record, settings: Record, action: Any, status: Record) -> None:
    """Say an action, let the user reply, and judge the dialogue if that ends it."""
    dialogue.turn += 1
    status.dropped_acts = say(dialogue, tables, action)
    extensions.note_for_scores(dialogue, tables)
    follow_system(dialogue, tables)
    is_patient = True
    if dialogue.is_v1:
        remember_system_turn(dialogue, tables)
        dialogue.annoyance += annoyance(dialogue, tables, settings.user.costs)
        is_patient = dialogue.annoyance <= settings.user.patience
    reply(dialogue, tables, settings, status, is_patient)


@rule
def reply(
    dialogue: Record, tables: Record, settings: Record, status: Record, is_patient: bool
) -> None:
    """Let the user speak, and judge the dialogue if it says goodbye."""
    _user_turn(dialogue, tables, settings, is_patient and dialogue.turn < MAX_TURNS)
    status.turn, status.acts_said = dialogue.turn, dialogue.system_acts.size
    if dialogue.user_acts.items[0].intent == BYE:
        status.terminated, status.lost_patience = True, not is_patient
        judge_served(dialogue, tables, status)
        extensions.write_scores(dialogue, tables, status)
        status.outcome.served &= is_patient  # Whoever walks out has stopped listening.


@rule
def _user_turn(dialogue: Record, tables: Record, settings: Record, goes_on: bool) -> None:
    if dialogue.user_kind != CORPUS_USER:
        extensions.other_user_speaks(dialogue, tables, goes_on)
        for at in range(dialogue.user_acts.size):
            remember_own_act(dialogue, tables, dialogue.user_acts.items[at])
    elif goes_on:
        needs.listen(dialogue, tables)
        corpus_user.speak(dialogue, tables, settings.user)
    else:
        corpus_user.say_goodbye(dialogue)
    carry_to_system(dialogue, tables, settings.error_rate)
    track(dialogue, tables)
