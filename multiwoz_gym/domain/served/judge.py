"""The judge's rules run as plain Python, on acts that are spelled as the world spells them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.codes import GENERAL, numbering
from multiwoz_gym.domain.goals import CorpusGoal, Goal, checked_goal, goal_slots
from multiwoz_gym.domain.outcome import Unserved
from multiwoz_gym.domain.served import listening
from multiwoz_gym.domain.served.facts import NO_ROW, Facts, facts
from multiwoz_gym.domain.served.notes import notes_type, plain_record
from multiwoz_gym.domain.served.verdict import slots_at_fault, unserved
from multiwoz_gym.domain.values import squashed
from multiwoz_gym.domain.world import BeliefState, World, reference_of


class Booking(NamedTuple):
    """A booking that was really made, whatever was said about it."""

    domain: str
    """The domain that it is in."""
    row: int | None
    """The entity's place in its table, or None for the entity that is being talked about."""
    details: Mapping[str, str]
    """What it was made with, such as `book people`, named as in a belief state."""
    reference: str
    """Its true reference."""


def bookings_of(
    acts: Iterable[Sequence[str]], belief: BeliefState, world: World = CAMBRIDGE
) -> list[Booking]:
    """Return the bookings that an engine makes when it says some acts, with a belief's details.

    A `book` act that booked has the entity's reference as its value, which gives its row.
    """
    return [
        Booking(domain, 0 if world.domains[domain].ride else int(value), belief[domain], value)
        for intent, domain, _, value in acts
        if intent == "book" and (world.domains[domain].ride or len(value) == len(reference_of(0)))
    ]


@dataclass(slots=True)
class _JudgedAct:
    intent: int
    domain: int
    slot: int
    value: str


class ExactJudge:
    """`ServedJudge` without its reading: it takes values as they are, and skips unknown acts."""

    def __init__(
        self,
        goal: Goal,
        taxi: Mapping[str, str] | None = None,
        nearest_trains: int | None = None,
        world: World = CAMBRIDGE,
    ) -> None:
        self.world = world
        self._nearest = 0 if nearest_trains is None and world.is_cambridge else nearest_trains
        self._look_up_world()
        self._notes = plain_record(notes_type(len(self._facts.cells[0]), "i8", "i8", "i8"))
        # A dialogue that has taken place is judged even if its goal was hopeless.
        lenient = CorpusGoal(goal) if isinstance(goal, Mapping) else goal
        self.restart(checked_goal(lenient, world), taxi)

    def _look_up_world(self) -> None:
        self._numbering, true = numbering(self.world), facts(self.world)
        if self._nearest:
            ranked = [d._replace(nearest=d.nearest and self._nearest) for d in true.domains]
            true = true._replace(domains=ranked)
        self._facts: Facts = true

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_facts": None, "_numbering": None}  # A copy shares the world's.

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._look_up_world()

    def restart(self, goal: Goal, taxi: Mapping[str, str] | None = None) -> None:
        """Forget the dialogue and follow another, which is much quicker than making a new judge.

        :param goal: The user's goal, exactly as `info["goal"]` has it.
        :param taxi: The true `type` and `phone` of the dialogue's taxi.
        """
        names = self._numbering.domain_names
        ordering = list(map(names.index, goal["domain_ordering"]))
        self._goal = SimpleNamespace(
            ordering=SimpleNamespace(size=len(ordering), domains=ordering),
            wishes=[
                self._coded_wishes(name, goal[name]) if name in goal else _NO_WISHES
                for name in names[:GENERAL]
            ],
        )
        self._ride = dict(taxi or {})
        listening.start_notes(self._notes, self._facts, self._goal, self._nearest != 0)

    def user_says(self, acts: Iterable[Sequence[str]]) -> None:
        """Follow a turn of the user's.

        :param acts: The acts as they were really said, each `[intent, domain, slot, value]`.
        """
        for act in self._coded(acts):
            listening.note_user_act(self._notes, self._facts, self._goal, act)

    def system_says(self, acts: Iterable[Sequence[str]], bookings: Iterable[Booking] = ()) -> None:
        """Follow a turn of the system's.

        :param acts: The acts as the user heard them. A `book` act by itself books nothing.
        :param bookings: The bookings that the system made in this turn.
        """
        items = self._coded(acts)
        turn = self._notes, self._facts, self._goal, SimpleNamespace(size=len(items), items=items)
        for booking in self._read_bookings(bookings):
            domain = self._numbering.domain_names.index(booking.domain)
            if booking.row is None:
                listening.note_system_acts(*turn)
                row = listening.in_focus(self._notes, domain).row
                row = listening.NO_SUCH_ROW if row == NO_ROW else row
            else:
                row = self._facts.domains[domain].first_row + booking.row
            details = defaultdict(str)
            for slot, value in booking.details.items():
                details[self._numbering.slot(booking.domain, slot)[1]] = value
            listening.note_booking(
                self._notes, self._facts, domain, row, details, booking.reference
            )
        listening.note_system_acts(*turn)

    @property
    def faults(self) -> dict[str, Unserved]:
        """The domains in which the user is not served so far, each with the reasons."""
        flags = (unserved(self._notes, self._facts, self._goal, at) for at in range(GENERAL))
        named = zip(self.world.domains, flags, strict=False)
        return {domain: Unserved(own) for domain, own in named if own}

    @property
    def served(self) -> bool:
        """Whether the user would be served if the dialogue ended now."""
        return not self.faults

    def slots_at_fault(self, domain: str, reason: Unserved) -> list[str]:
        """Return the goal names of the slots that one of `faults` is about, if it is about any.

        :param domain: The fault's domain.
        :param reason: One of its flags.
        """
        at = self._numbering.domain_names.index(domain)
        slots = slots_at_fault(self._notes, self._facts, self._goal.wishes[at], at, reason)
        return [s.key for n, s in sorted(self._numbering.slots[at].items()) if slots >> n & 1]

    def _read_acts(self, acts: Iterable[Sequence[str]]) -> Iterable[Sequence[str]]:
        return acts

    def _read_bookings(self, bookings: Iterable[Booking]) -> Iterable[Booking]:
        return bookings

    def _coded(self, acts: Iterable[Sequence[str]]) -> list[_JudgedAct]:
        coded = []
        for intent, domain, slot, value in self._read_acts(acts):
            if kind := self._numbering.act(intent, domain, slot):
                _, at, number = kind
                own = self._facts.domains[at]
                # The facts have one car, which stands in for the dialogue's own.
                is_car = own.is_ride and slot in self._ride
                if is_car and squashed(value) == squashed(str(self._ride[slot])):
                    value = self._facts.cells[own.first_row][number]
                coded.append(_JudgedAct(*kind, value))
        return coded

    def _coded_wishes(self, domain: str, wishes: Mapping[str, Any]) -> Any:
        parts = {}
        for part in ("info", "reqt", "book"):
            given, slots = wishes.get(part, {}), goal_slots(self.world, domain, part)
            numbers = [self._numbering.slot(domain, slots[key].name)[1] for key in given]
            values = [] if part == "reqt" else list(given.values())
            parts[part] = SimpleNamespace(size=len(given), slots=numbers, values=values)
        return SimpleNamespace(**parts)


_NO_WISHES = SimpleNamespace(**dict.fromkeys(("info", "reqt", "book"), SimpleNamespace(size=0)))
