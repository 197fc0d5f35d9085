"""The one compiled function that plays a batch of dialogues."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

from numba.core import event

from multiwoz_gym.engines.compiled import jit
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record
from multiwoz_gym.engines.compiled.rules.dialogue import start, step
from multiwoz_gym.engines.compiled.rules.vectorizer import grade, observe
from multiwoz_gym.engines.protocol import Order

_START, _STEP, _RESTART = Order.START.value, Order.STEP.value, Order.STEP_AND_RESTART.value


@rule
def _observe(
    dialogue: Record, tables: Record, settings: Record, observation: Any, legal_acts: Any
) -> None:
    observe(dialogue, tables, observation, legal_acts)
    if settings.repaired and settings.error_rate > 0:
        grade(dialogue, tables, observation)


@cache
def kernel() -> Callable[..., None]:
    """Return the function that carries out the orders of the dialogues from `first` to `end`."""
    version = jit.kernel_version()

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
                step(dialogue, tables, settings, actions[at], status[at])
            restarts = order == _RESTART and status[at].terminated
            if restarts:
                _observe(dialogue, tables, settings, final_observations[at], legal_acts[at])
            if restarts or order == _START:
                start(dialogue, tables, settings, goals, seeds[at])
            if order >= _START:
                _observe(dialogue, tables, settings, observations[at], legal_acts[at])

    return play


class _Announcer(event.Listener):
    def __init__(self) -> None:
        self.announced = False

    def on_start(self, compilation: Any) -> None:
        if not self.announced:
            self.announced = True
            logging.getLogger("multiwoz_gym").warning(
                "multiwoz_gym: compiling the engine. This takes about a minute, once."
            )

    def on_end(self, compilation: Any) -> None:
        pass


def announcing_compilation() -> Any:
    """A context in which Numba says so if it has to compile, rather than read its cache."""
    return event.install_listener("numba:compile", _Announcer())
