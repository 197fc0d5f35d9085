"""The judge that asks whether the user was served.

Its rules are in `listening`, `matching` and `verdict`. `judge` runs them as they are, and Numba
compiles the same functions into the compiled engine, so they keep to what it can compile.
"""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from reprlib import repr as brief
from typing import Any

from multiwoz_gym.domain.codes import INTENT_NAMES
from multiwoz_gym.domain.goals import Goal, as_text, known_name
from multiwoz_gym.domain.served.judge import Booking, ExactJudge
from multiwoz_gym.errors import InputError
from multiwoz_gym.worlds import WorldSource, load_world

__all__ = ["Booking", "ServedJudge"]


class ServedJudge(ExactJudge):
    """Follows one dialogue turn by turn, and says whether its user has been served.

    It reads what is unambiguous, such as `Area`, `01223 315702` or the number 4, and refuses an
    intent, a domain or a slot that the world doesn't have.

    :param goal: The user's goal, in any form that `reset` takes.
    :param taxi: The true `type` and `phone` of the dialogue's taxi.
    :param nearest_trains: How many trains meet the goal, the nearest to the wanted time first.
        By default, as in `MultiWOZ-v0`, every train within the goal's bound does. Another world
        goes by its own `nearest`.
    :param world: The world of the dialogue; by default Cambridge.
    """

    def __init__(
        self,
        goal: Goal,
        taxi: Mapping[str, str] | None = None,
        nearest_trains: int | None = None,
        world: WorldSource = None,
    ) -> None:
        super().__init__(goal, taxi, nearest_trains, load_world(world))

    def _read_acts(self, acts: Iterable[Sequence[str]]) -> Iterable[Sequence[str]]:
        read = []
        for act in acts:
            if not isinstance(act, Iterable) or isinstance(act, str | Mapping) or len(act) != 4:
                raise InputError(f"An act is [intent, domain, slot, value], not {brief(act)}.")
            intent, domain, slot, value = act
            intent = known_name(intent, INTENT_NAMES, "The act's intent")
            domain = known_name(domain, [*self.world.domains, "general"], "The act's domain")
            read.append([intent, domain, *self._read_slot(domain, slot, value)])
        return read

    def _read_bookings(self, bookings: Iterable[Booking]) -> Iterable[Booking]:
        read = []
        for booking in bookings:
            if not (isinstance(booking, Booking) and isinstance(booking.details, Mapping)):
                raise InputError(f"Give each booking as a `Booking`, not as {brief(booking)}.")
            domain = known_name(booking.domain, self.world.domains, "The booking's domain")
            row, size = booking.row, self.world.domains[domain].size
            if row is not None and not (isinstance(row, Integral) and 0 <= row < size):
                raise InputError(f"A {domain}'s row is None or from 0 to {size - 1}, not {row!r}.")
            own = self.world.domains[domain].booking
            details = dict(
                self._read_slot(domain, own[slot].name if slot in own else slot, value)
                for slot, value in booking.details.items()
            )
            reference = _text(booking.reference, "reference")
            read.append(Booking(domain, row and int(row), details, reference))
        return read

    def _read_slot(self, domain: str, name: Any, value: Any) -> tuple[str, str]:
        """A value that stands for none of its slot's stays as it is, and so is false."""
        names = self._numbering.spellings(domain)
        name = known_name("" if name is None else name, names, f"The {domain} slot")
        at, number = self._numbering.slot(domain, name)
        text, slot = _text(value, name), self._numbering.slots[at].get(number)
        if slot and text:
            return slot.name, self.world.domains[domain].read(slot, text) or text
        return name, text


def _text(value: Any, slot: str) -> str:
    if not isinstance(text := as_text("" if value is None else value), str):
        raise InputError(f"The value of {slot!r} must be a text or a number, not {brief(value)}.")
    return text
