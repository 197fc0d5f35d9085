"""The one compiled function that plays a batch of dialogues."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

from numba.core import event

from multiwoz_gym.domain.outcome import reward
from multiwoz_gym.engines.compiled import jit
from multiwoz_gym.engines.compiled.jit import rule
from multiwoz_gym.engines.compiled.layout import Record
from multiwoz_gym.engines.compiled.prefetch import (
    prefetch_domains,
    prefetch_hot_fields,
    prefetch_match,
    prefetch_restart,
    prefetch_row,
)
from multiwoz_gym.engines.compiled.rules.dialogue import start, step
from multiwoz_gym.engines.compiled.rules.draws import next_dialogue_seed
from multiwoz_gym.engines.compiled.rules.vectorizer import grade, observe
from multiwoz_gym.engines.protocol import CERTAIN, Order

_WAIT, _START = Order.WAIT.value, Order.START.value
_STEP, _RESTART = Order.STEP.value, Order.STEP_AND_RESTART.value
# So many dialogues step, then restart, then are observed. Each stage's code stays in the
# processor's cache meanwhile, and the next block's memory has time to arrive.
_BLOCK = 32
_reward = rule(reward)


@rule
def _observe(
    dialogue: Record, tables: Record, settings: Record, observation: Any, legal_acts: Any
) -> None:
    observe(dialogue, tables, observation, legal_acts)
    if settings.is_v1 and settings.error_rate > 0:
        grade(dialogue, tables, observation, 1 if observation.itemsize == 1 else CERTAIN)


@rule
def _write_action_mask(dialogue: Record, tables: Record, pairs: Any) -> None:
    """Each pair of bytes says that an act may be off, and whether it may be on."""
    for bit in range(len(tables.acts)):
        pairs[bit] = 1 | dialogue.legal_acts[bit] << 8


@rule
def _earned(settings: Record, status: Record) -> float:
    succeeded = status.outcome.served if settings.is_v1 else status.outcome.strict_success
    return _reward(status.terminated, succeeded, status.acts_said, settings.act_penalty)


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
        sequences: Any,
        float_observations: Any,
        byte_observations: Any,
        legal_acts: Any,
        mask_pairs: Any,
        statuses: Any,
        rewards: Any,
        terminated: Any,
        final_bytes: Any,
    ) -> None:
        _ = version
        tables, settings = table_array[0], setting_array[0]
        for begin in range(first, end, _BLOCK):
            block = range(begin, min(begin + _BLOCK, end))
            for at in block:
                prefetch_domains(dialogues[min(at + 2, end - 1)])
                prefetch_match(dialogues[min(at + 1, end - 1)], tables)
                prefetch_row(actions, at + 2)
                statuses[at] = settings.blank_status
                dialogue, status, rewards[at] = dialogues[at], statuses[at], 0.0
                if orders[at] >= _STEP:
                    step(dialogue, tables, settings, actions[at], status)
                    rewards[at] = _earned(settings, status)
                terminated[at] = status.terminated
                # Many of the requests made while observing bring nothing.
                prefetch_hot_fields(dialogues[min(at + 4, end - 1)], tables)
                if status.terminated:
                    prefetch_restart(dialogue)
                    prefetch_row(final_bytes, at)
                    prefetch_row(sequences, at)
                    prefetch_row(seeds, at)
            for at in block:
                restarts = orders[at] == _RESTART and terminated[at]
                if restarts:
                    _observe(dialogues[at], tables, settings, final_bytes[at], legal_acts[at])
                if restarts or orders[at] == _START:
                    if len(sequences):
                        seeds[at] = next_dialogue_seed(sequences, at)
                    start(dialogues[at], tables, settings, goals, seeds[at])
            for at in block:
                prefetch_hot_fields(dialogues[min(at + _BLOCK, end - 1)], tables)
                if orders[at] == _WAIT:
                    continue
                if len(byte_observations):
                    _observe(dialogues[at], tables, settings, byte_observations[at], legal_acts[at])
                else:
                    _observe(
                        dialogues[at], tables, settings, float_observations[at], legal_acts[at]
                    )
                if len(mask_pairs):
                    _write_action_mask(dialogues[at], tables, mask_pairs[at])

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
    """Return a context in which Numba says so if it has to compile, rather than read its cache."""
    return event.install_listener("numba:compile", _Announcer())
