"""One dialogue of `MultiWOZ-v1`, for a system that fills in its own values and books by itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain import codes
from multiwoz_gym.domain.acts import Act
from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.outcome import STATUS, Unserved
from multiwoz_gym.domain.served import Booking
from multiwoz_gym.domain.user_model import EARLIER_PLACE, REPEATED_CONSTRAINT, REPEATED_DETAIL
from multiwoz_gym.domain.world import World
from multiwoz_gym.engines.compiled import jit
from multiwoz_gym.engines.compiled.engine import CompiledEngine
from multiwoz_gym.engines.compiled.kernel import announcing_compilation
from multiwoz_gym.engines.compiled.layout import Layout, record
from multiwoz_gym.engines.compiled.rules import valued_turns
from multiwoz_gym.engines.options import Options
from multiwoz_gym.engines.protocol import Order

# Any value outside the vocabulary. No cell holds this one, and no entity is called so.
_FALSE_VALUE = codes.ANY
_TRUE_REFERENCE = codes.ZERO
_RESTATING = [REPEATED_CONSTRAINT, REPEATED_DETAIL, EARLIER_PLACE]
_COUNTS = ("earlier_turns", "doubts", "wrong_bookings", "has_complained", "exhausts_patience")


class Focus(NamedTuple):
    """The entity that is being talked about in a domain."""

    row: int
    is_named: bool
    told: Mapping[str, str]
    """All that stands as told of it, with the booking's reference."""


@dataclass
class Turn:
    """A system turn. Values are spelled as in the world, and any other is false."""

    acts: list[Act] = field(default_factory=list)
    """What the user reacts to. A `book` act says that its domain's booking was just made."""
    focus: dict[str, Focus] = field(default_factory=dict)
    cancelled: set[str] = field(default_factory=set)
    faults: dict[str, Unserved] = field(default_factory=dict)
    """What the verdict adds, should the dialogue end now."""
    earlier_turns: int = 0
    """How many turns have gone by since the engine's last, because the user had to ask."""
    doubts: int = 0
    wrong_bookings: int = 0
    """Those that its acts don't show, such as one that was replaced at once."""
    has_complained: bool = False
    exhausts_patience: bool = False


class Reaction(NamedTuple):
    """What came of a system turn."""

    status: np.void
    """The step's `STATUS` record."""
    has_complained: bool
    """Whether the user has used up more than half of its patience."""
    content: set[str]
    """The domains in which it knows of an entity that it takes for right."""
    unbooked: set[str]
    """The domains in which it still wants a booking."""
    slots_at_fault: NDArray[Any]
    """For each domain and each of the `Unserved` flags, a bit for each slot that it is about."""


class TextEngine(CompiledEngine):
    """An engine of one dialogue, which takes acts with values in place of actions."""

    def __init__(self, options: Options, size: int, threads: int | None = None) -> None:
        super().__init__(options, size, threads)
        # In words the user restates only what it must. A decision's first weight is its bias.
        self._settings["user"]["weights"][0, _RESTATING, 0] = -100

    @property
    def world(self) -> World:
        return self._options.world

    def start(self, dialogue_seed: int, goal: Goal | None) -> None:
        orders, silence = np.array([Order.START], np.uint8), np.zeros((1, self._acts), np.bool_)
        goals = None if goal is None else {0: goal}
        self.play(orders, silence, np.array([dialogue_seed], np.uint64), goals)

    def can_book(self, booking: Booking) -> bool:
        """Return whether a booking succeeds. It stands once `say` is given it."""
        turn = np.zeros(1, _turn_type(self._tables.layout))
        return self._run(turn, self._write_booking(turn, booking), np.zeros(1, STATUS))

    def say(self, said: Turn, standing: Mapping[str, Booking]) -> Reaction:
        """Let the user hear a turn and reply, given the booking that stands in each domain."""
        turn, status = np.zeros(1, _turn_type(self._tables.layout)), np.zeros(1, STATUS)
        told = [
            ["inform", domain, slot, value]
            for domain, focus in said.focus.items()
            for slot, value in focus.told.items()
        ]
        for name, acts in (("acts", said.acts or [["reqmore", "general", "", ""]]), ("told", told)):
            items = [self._coded(act, standing) for act in acts[: self._tables.layout.system_acts]]
            turn[name]["size"] = len(items)
            turn[name]["items"][0, : len(items)] = items
        for act in said.acts:
            if act[0] == "book":
                self._write_booking(turn, standing[act[1]])
        domains = turn["domains"][0]
        for at, name in enumerate(self.world.domains):
            if focus := said.focus.get(name):
                own = domains[at]
                own["is_retold"], own["row"], own["is_named"] = True, focus.row, focus.is_named
            if name in said.cancelled or name in said.faults:
                domains[at]["is_cancelled"] = name in said.cancelled
                domains[at]["faults"] = said.faults.get(name, 0)
        for name in _COUNTS:
            turn[name] = getattr(said, name)
        self._run(turn, codes.NO_DOMAIN, status)
        content, unbooked = (
            set(compress(self.world.domains, domains[flag].tolist()))
            for flag in ("has_offer", "needs_booking")
        )
        complained = bool(turn["has_complained"][0])
        return Reaction(status[0], complained, content, unbooked, domains["slots_at_fault"])

    def _coded(self, act: Act, standing: Mapping[str, Booking]) -> tuple[int, ...]:
        intent, domain, slot, value = act
        kind = codes.numbering(self.world).act(intent, domain, slot)
        assert kind, act
        if intent == "book" or kind[2] == codes.REF:
            is_true = intent == "book" or (
                domain in standing and value == standing[domain].reference
            )
            return *kind, _TRUE_REFERENCE if is_true else _FALSE_VALUE
        if intent == "request":
            return *kind, codes.UNKNOWN
        return *kind, self._number(domain, slot, value) if value else codes.NONE

    def _run(self, turn: NDArray[np.void], booked_domain: int, status: NDArray[np.void]) -> bool:
        state = self._dialogues, self._tables.arrays, self._settings
        with announcing_compilation():
            return _kernel()(*state, turn, booked_domain, status)

    def _number(self, domain: str, slot: str, value: str) -> int:
        numbers = codes.numbering(self._options.world).slot(domain, slot)
        number = self._tables.number(*numbers, value)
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
    domain = record(
        row=layout.row,
        faults="u1",
        **dict.fromkeys(("is_retold", "is_named", "is_cancelled"), "?"),
        # The kernel writes the rest.
        **dict.fromkeys(("has_offer", "needs_booking"), "?"),
        slots_at_fault=(layout.slot_set, valued_turns.REASONS),
    )
    return record(
        acts=layout.acts(layout.system_acts),
        bookings=(record(row=layout.row, details=(layout.value, layout.slots)), codes.GENERAL),
        told=layout.acts(layout.system_acts),
        domains=(domain, codes.GENERAL),
        **dict.fromkeys(_COUNTS, "i4"),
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
