"""One dialogue of `MultiWOZ-v1`, for a system that fills in its own values and books by itself."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain import codes
from multiwoz_gym.domain.acts import Act
from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.ontology import DOMAINS, goal_name
from multiwoz_gym.domain.outcome import STATUS
from multiwoz_gym.domain.served import Booking, act_codes
from multiwoz_gym.domain.spaces import ACTION_SIZE
from multiwoz_gym.engines.compiled import jit
from multiwoz_gym.engines.compiled.engine import CompiledEngine
from multiwoz_gym.engines.compiled.kernel import announcing_compilation
from multiwoz_gym.engines.compiled.layout import acts, record
from multiwoz_gym.engines.compiled.rules import valued_turns
from multiwoz_gym.engines.compiled.tables import load_tables
from multiwoz_gym.engines.protocol import Order

_BOOKING = record(row="i2", details=("u2", len(codes.SLOT_NAMES)))
_TURN = record(
    acts=acts(ACTION_SIZE),
    bookings=(_BOOKING, len(DOMAINS)),
    exhausts_patience="?",
    false_slots=("i4", len(DOMAINS)),  # Written by the kernel.
)
# Any value outside the vocabulary. No cell holds this one, and no entity is called so.
_FALSE_VALUE = codes.ANY
_TRUE_REFERENCE = codes.ZERO


class Reaction(NamedTuple):
    """What came of a system turn."""

    status: np.void
    """The step's `STATUS` record."""
    false_slots: list[tuple[str, str]]
    """The domain and the goal name of each slot whose value was false of the entity in focus."""


class TextEngine(CompiledEngine):
    """An engine of one dialogue, which takes acts with values in place of actions."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), *super().__reduce__()[1:]

    def start(self, dialogue_seed: int, goal: Goal | None) -> None:
        """Begin a dialogue."""
        orders, silence = np.array([Order.START], np.uint8), np.zeros((1, ACTION_SIZE), np.bool_)
        goals = None if goal is None else {0: goal}
        self.play(orders, silence, np.array([dialogue_seed], np.uint64), goals)

    def can_book(self, booking: Booking) -> bool:
        """Return whether a booking succeeds. It stands once `say` is given it."""
        turn = np.zeros(1, _TURN)
        _write_booking(turn, booking)
        return self._run(turn, DOMAINS.index(booking.domain), np.zeros(1, STATUS))

    def say(
        self,
        said: Sequence[Act],
        standing: Mapping[str, Booking],
        taxi: Mapping[str, str],
        exhausts_patience: bool = False,
    ) -> Reaction:
        """Let the user hear a turn and reply.

        :param said: The acts, with values spelled as in the database. Any other value is false.
            A `book` act says that its domain's standing booking was made in this turn.
        :param exhausts_patience: Whether the user leaves, whatever is said.
        """
        turn, status, items = np.zeros(1, _TURN), np.zeros(1, STATUS), []
        for intent, domain, slot, value in said[:ACTION_SIZE]:
            if intent == "book":
                _write_booking(turn, standing[domain])
                number = _TRUE_REFERENCE
            elif slot == "ref":
                is_true = domain in standing and value == standing[domain].reference
                number = _TRUE_REFERENCE if is_true else _FALSE_VALUE
            elif domain == "taxi" and slot in taxi:
                stand_in = codes.TAXI_ROW[goal_name(domain, slot)]
                number = _number(stand_in) if value == taxi[slot] else _FALSE_VALUE
            else:
                number = codes.UNKNOWN if intent == "request" else _number(value or "none")
            if kind := act_codes(intent, domain, slot):
                items.append((*kind, number))
        items = items or [(codes.REQMORE, codes.GENERAL, codes.NO_SLOT, codes.NONE)]
        turn["acts"]["size"], turn["acts"]["items"][0, : len(items)] = len(items), items
        turn["exhausts_patience"] = exhausts_patience
        self._run(turn, codes.NO_DOMAIN, status)
        false_slots = [
            (domain, name)
            for domain, slots in zip(DOMAINS, turn["false_slots"][0].tolist(), strict=True)
            if slots
            for slot, name in enumerate(codes.SLOT_NAMES)
            if slots >> slot & 1
        ]
        return Reaction(status[0], false_slots)

    def _run(self, turn: NDArray[np.void], booked_domain: int, status: NDArray[np.void]) -> bool:
        dialogues, tables, settings, *_ = self._state
        with announcing_compilation():
            return _kernel()(dialogues, tables, settings, turn, booked_domain, status)


def _number(value: str) -> int:
    return load_tables().numbers.get(value, _FALSE_VALUE)


def _write_booking(turn: NDArray[np.void], booking: Booking) -> None:
    coded = turn["bookings"][0, DOMAINS.index(booking.domain)]
    coded["row"] = booking.row
    for slot, value in booking.details.items():
        coded["details"][codes.SLOT_NAMES.index(goal_name(booking.domain, slot))] = _number(value)


@cache
def _kernel() -> Callable[..., bool]:
    version = jit.kernel_version()

    @jit.cached_kernel
    def run(
        dialogues: Any, tables: Any, settings: Any, turns: Any, booked_domain: int, status: Any
    ) -> bool:
        _ = version
        if booked_domain != codes.NO_DOMAIN:
            booking = turns[0].bookings[booked_domain]
            return valued_turns.book(dialogues[0], tables[0], booked_domain, booking)
        valued_turns.step(dialogues[0], tables[0], settings[0], turns[0], status[0])
        return True

    return run
