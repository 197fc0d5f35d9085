"""A dialogue from start to end, and the one compiled function that plays a batch of them."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core import event

from multiwoz_gym.engines.compiled import jit
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record
from multiwoz_gym.engines.compiled.rules.draws import below, side_stream
from multiwoz_gym.engines.compiled.rules.goals import draw_goal
from multiwoz_gym.engines.compiled.rules.judge import judge, note_system_turn, start_judge
from multiwoz_gym.engines.compiled.rules.noise import carry_to_system
from multiwoz_gym.engines.compiled.rules.tracker import start_tracker, track
from multiwoz_gym.engines.compiled.rules.user import respond, start_user
from multiwoz_gym.engines.compiled.rules.vectorizer import observe, say
from multiwoz_gym.engines.protocol import Order
from multiwoz_gym.seeds import SALTS

_START, _STEP, _RESTART = Order.START.value, Order.STEP.value, Order.STEP_AND_RESTART.value
_GOAL_SALT = SALTS.goal


@rule
def _start(dialogue: Record, tables: Record, settings: Record, goals: Any, seed: int) -> None:
    dialogue.seed = dialogue.stream.state = seed
    dialogue.turn = dialogue.system_acts.size = 0
    stream = side_stream(dialogue, _GOAL_SALT)
    if dialogue.goal_is_given:
        dialogue.goal_is_given = False
    elif len(goals):
        dialogue.goal = goals[below(stream, len(goals))]
    else:
        draw_goal(dialogue, tables, settings)
    start_user(dialogue)
    start_tracker(dialogue, tables)
    start_judge(dialogue)
    _user_turn(dialogue, tables, settings)


@rule
def _user_turn(dialogue: Record, tables: Record, settings: Record) -> None:
    respond(dialogue, tables)
    carry_to_system(dialogue, tables, settings.error_rate)
    track(dialogue, tables)


@rule
def _step(dialogue: Record, tables: Record, settings: Record, action: Any, status: Record) -> None:
    dialogue.turn += 1
    status.dropped_acts = say(dialogue, tables, action)
    note_system_turn(dialogue, tables)
    _user_turn(dialogue, tables, settings)
    status.turn, status.acts_said = dialogue.turn, dialogue.system_acts.size
    if dialogue.user.agenda.size == 0:
        status.terminated = True
        judge(dialogue, tables, status)


@cache
def kernel() -> Callable[..., None]:
    # Numba's cache watches this file alone, but it does key on what a function closes over.
    version = (int(jit.source_fingerprint()[:15], 16), int(bool(numba.config.BOUNDSCHECK)))

    @jit.cached_kernel
    def play(
        first: int,
        end: int,
        dialogues: Any,
        table_array: Any,
        setting_array: Any,
        goals: Any,
        orders: Any,
        actions: Any,
        seeds: Any,
        observations: Any,
        legal_acts: Any,
        status: Any,
        final_observations: Any,
    ) -> None:
        _ = version
        tables, settings = table_array[0], setting_array[0]
        for at in range(first, end):
            dialogue, order = dialogues[at], orders[at]
            if order >= _STEP:
                _step(dialogue, tables, settings, actions[at], status[at])
            restarts = order == _RESTART and status[at].terminated
            if restarts:
                observe(dialogue, tables, final_observations[at], legal_acts[at])
            if restarts or order == _START:
                _start(dialogue, tables, settings, goals, seeds[at])
            if order >= _START:
                observe(dialogue, tables, observations[at], legal_acts[at])

    return play


class _Announcer(event.Listener):
    def __init__(self) -> None:
        self.announced = False

    def on_start(self, compilation: Any) -> None:
        if not self.announced:
            self.announced = True
            logging.getLogger("multiwoz_gym").warning(
                "multiwoz_gym: compiling the engine. This takes about half a minute, once."
            )

    def on_end(self, compilation: Any) -> None:
        pass


def announcing_compilation() -> Any:
    """A context in which Numba says so if it has to compile, rather than read its cache."""
    return event.install_listener("numba:compile", _Announcer())
