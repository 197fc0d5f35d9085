"""One dialogue of `MultiWOZ-v1`, for a system that fills in its own values and books by itself."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain import codes
from multiwoz_gym.domain.acts import Act
from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.outcome import STATUS
from multiwoz_gym.domain.served import Booking
from multiwoz_gym.domain.world import World
from multiwoz_gym.engines.compiled import jit
from multiwoz_gym.engines.compiled.engine import CompiledEngine
from multiwoz_gym.engines.compiled.kernel import announcing_compilation
from multiwoz_gym.engines.compiled.layout import Layout, record
from multiwoz_gym.engines.compiled.rules import valued_turns
from multiwoz_gym.engines.protocol import Order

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

    @property
    def world(self) -> World:
        """The world of its dialogues."""
        return self._options.world

    def start(self, dialogue_seed: int, goal: Goal | None) -> None:
        """Begin a dialogue."""
        orders, silence = np.array([Order.START], np.uint8), np.zeros((1, self._acts), np.bool_)
        goals = None if goal is None else {0: goal}
        self.play(orders, silence, np.array([dialogue_seed], np.uint64), goals)

    def can_book(self, booking: Booking) -> bool:
        """Return whether a booking succeeds. It stands once `say` is given it."""
        turn = np.zeros(1, _turn_type(self._tables.layout))
        return self._run(turn, self._write_booking(turn, booking), np.zeros(1, STATUS))

    def say(
        self,
        said: Sequence[Act],
        standing: Mapping[str, Booking],
        car: Mapping[str, str],
        exhausts_patience: bool = False,
    ) -> Reaction:
        """Let the user hear a turn and reply.

        :param said: The acts, with values spelled as in the database. Any other value is false.
            A `book` act says that its domain's standing booking was made in this turn.
        :param exhausts_patience: Whether the user leaves, whatever is said.
        """
        world, layout = self._options.world, self._tables.layout
        numbers = codes.numbering(world)
        turn, status, items = np.zeros(1, _turn_type(layout)), np.zeros(1, STATUS), []
        for intent, domain, slot, value in said[: layout.system_acts]:
            if not (kind := numbers.act(intent, domain, slot)):
                continue
            if intent == "book":
                self._write_booking(turn, standing[domain])
                number = _TRUE_REFERENCE
            elif kind[2] == codes.REF:
                is_true = domain in standing and value == standing[domain].reference
                number = _TRUE_REFERENCE if is_true else _FALSE_VALUE
            elif slot in car and world.domains[domain].ride:
                stand_in = world.domains[domain].row(0)[world.domains[domain].by_name[slot].key]
                number = (
                    self._number(domain, slot, stand_in) if value == car[slot] else _FALSE_VALUE
                )
            elif intent == "request":
                number = codes.UNKNOWN
            else:
                number = self._number(domain, slot, value) if value else codes.NONE
            items.append((*kind, number))
        items = items or [(codes.REQMORE, codes.GENERAL, codes.NO_SLOT, codes.NONE)]
        turn["acts"]["size"], turn["acts"]["items"][0, : len(items)] = len(items), items
        turn["exhausts_patience"] = exhausts_patience
        self._run(turn, codes.NO_DOMAIN, status)
        false_slots = [
            (domain, slot.key)
            for domain, own, slots in zip(
                world.domains, numbers.slots, turn["false_slots"][0].tolist(), strict=False
            )
            if slots
            for number, slot in sorted(own.items())
            if slots >> number & 1
        ]
        return Reaction(status[0], false_slots)

    def _run(self, turn: NDArray[np.void], booked_domain: int, status: NDArray[np.void]) -> bool:
        state = self._dialogues, self._tables.arrays, self._settings
        with announcing_compilation():
            return _kernel()(*state, turn, booked_domain, status)

    def _number(self, domain: str, slot: str, value: str) -> int:
        field = codes.numbering(self._options.world).slot(domain, slot)
        number = self._tables.number(*field, value)
        return _FALSE_VALUE if number is None else number

    def _write_booking(self, turn: NDArray[np.void], booking: Booking) -> int:
        """Return the number of the booking's domain."""
        numbers = codes.numbering(self._options.world)
        coded = turn["bookings"][0, domain := numbers.domain_names.index(booking.domain)]
        coded["row"] = booking.row
        for slot, value in booking.details.items():
            _, number = numbers.slot(booking.domain, slot)
            coded["details"][number] = self._number(booking.domain, slot, value)
        return domain


@cache
def _turn_type(layout: Layout) -> np.dtype[np.void]:
    return record(
        acts=layout.acts(layout.system_acts),
        bookings=(record(row=layout.row, details=(layout.value, layout.slots)), codes.GENERAL),
        exhausts_patience="?",
        false_slots=(layout.slot_set, codes.GENERAL),  # Written by the kernel.
    )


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
