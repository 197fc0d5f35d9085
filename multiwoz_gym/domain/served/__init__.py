"""The judge that asks whether the user was served.

Its rules are in `listening`, `matching` and `verdict`. `ServedJudge` runs them as they are, and
Numba compiles the same functions into the compiled engine, so they keep to what it can compile.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, NamedTuple

from multiwoz_gym.domain import codes
from multiwoz_gym.domain.goals import CorpusGoal, Goal, checked_goal
from multiwoz_gym.domain.ontology import DOMAINS, BeliefState, goal_name
from multiwoz_gym.domain.outcome import Unserved
from multiwoz_gym.domain.served import listening
from multiwoz_gym.domain.served.facts import NO_ROW, facts, normal_spelling
from multiwoz_gym.domain.served.notes import SERVED_NOTES, plain_record
from multiwoz_gym.domain.served.verdict import slots_at_fault, unserved

NEAREST_TRAINS = 3
"""How many trains meet a goal in `MultiWOZ-v1`."""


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


def bookings_of(acts: Iterable[Sequence[str]], belief: BeliefState) -> list[Booking]:
    """Return the bookings that an engine makes when it says some acts.

    :param acts: The system's turn. A `book` act that booked has the entity's reference as its
        value, and that is its place in its table.
    """
    return [
        Booking(domain, 0 if domain == "taxi" else int(value), belief[domain], value)
        for intent, domain, _, value in acts
        if intent == "book" and (domain == "taxi" or len(value) == len("00000000"))
    ]


@dataclass(slots=True)
class _CodedAct:
    intent: int
    domain: int
    slot: int
    value: str


class ServedJudge:
    """Follows one dialogue turn by turn, and says whether its user has been served.

    :param goal: The user's goal, in any form that `reset` takes.
    :param taxi: The true `type` and `phone` of the dialogue's taxi.
    :param nearest_trains: How many trains meet the goal, the nearest to the wanted time first.
        With 0, as in `MultiWOZ-v0`, every train within the goal's bound does.
    """

    def __init__(
        self, goal: Goal, taxi: Mapping[str, str] | None = None, nearest_trains: int = 0
    ) -> None:
        self._facts, self._notes = facts(), plain_record(SERVED_NOTES)
        self._nearest_trains = nearest_trains
        # A dialogue that has taken place is judged even if its goal was hopeless.
        self.restart(checked_goal(CorpusGoal(goal) if isinstance(goal, Mapping) else goal), taxi)

    def restart(self, goal: Goal, taxi: Mapping[str, str] | None = None) -> None:
        """Forget the dialogue and follow another, which is much quicker than making a new judge.

        :param goal: The user's goal, exactly as `info["goal"]` has it.
        :param taxi: The true `type` and `phone` of the dialogue's taxi.
        """
        self._goal = _coded_goal(goal)
        # The facts have one taxi, which stands in for the dialogue's own.
        self._stand_ins = {
            (slot, normal_spelling(value)): codes.TAXI_ROW[goal_name("taxi", slot)]
            for slot, value in (taxi or {}).items()
        }
        listening.start_notes(self._notes, self._facts, self._goal, self._nearest_trains)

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
        for booking in bookings:
            domain = DOMAINS.index(booking.domain)
            if booking.row is None:
                listening.note_system_acts(*turn)
                row = listening.in_focus(self._notes, domain).row
                row = listening.NO_SUCH_ROW if row == NO_ROW else row
            else:
                row = self._facts.first_rows[domain] + booking.row
            details = defaultdict(str)
            for slot, value in booking.details.items():
                details[codes.SLOT_NAMES.index(goal_name(booking.domain, slot))] = value
            listening.note_booking(
                self._notes, self._facts, domain, row, details, booking.reference
            )
        listening.note_system_acts(*turn)

    @property
    def faults(self) -> dict[str, Unserved]:
        """The domains in which the user is not served so far, each with the reasons."""
        flags = (unserved(self._notes, self._facts, self._goal, at) for at in range(len(DOMAINS)))
        return {domain: Unserved(own) for domain, own in zip(DOMAINS, flags, strict=True) if own}

    @property
    def served(self) -> bool:
        """Whether the user would be served if the dialogue ended now."""
        return not self.faults

    def slots_at_fault(self, domain: str, reason: Unserved) -> list[str]:
        """Return the goal names of the slots that one of `faults` is about, if it is about any.

        :param domain: The fault's domain.
        :param reason: One of its flags.
        """
        at = DOMAINS.index(domain)
        slots = slots_at_fault(self._notes, self._facts, self._goal.wishes[at], at, reason)
        return [name for slot, name in enumerate(codes.SLOT_NAMES) if slots >> slot & 1]

    def _coded(self, acts: Iterable[Sequence[str]]) -> list[_CodedAct]:
        coded = []
        for intent, domain, slot, value in acts:
            if domain == "taxi":
                value = self._stand_ins.get((slot, normal_spelling(value)), value)
            if kind := act_codes(intent, domain, slot):
                coded.append(_CodedAct(*kind, value))
        return coded


@lru_cache(maxsize=4096)
def act_codes(intent: str, domain: str, slot: str) -> tuple[int, int, int] | None:
    """Return the numbers of an act's intent, domain and slot, or None if MultiWOZ lacks one."""
    slot = goal_name(domain, slot or "none")
    if intent not in codes.INTENT_NAMES or slot not in codes.UNIFIED_SLOTS.get(domain, ()):
        return None
    names = codes.INTENT_NAMES, codes.DOMAIN_NAMES, codes.SLOT_NAMES
    return names[0].index(intent), names[1].index(domain), names[2].index(slot)


def _coded_goal(goal: Goal) -> Any:
    ordering = [DOMAINS.index(domain) for domain in goal["domain_ordering"]]
    wishes = [_coded_wishes(goal[domain]) if domain in goal else _NO_WISHES for domain in DOMAINS]
    return SimpleNamespace(
        ordering=SimpleNamespace(size=len(ordering), domains=ordering), wishes=wishes
    )


def _coded_wishes(wishes: Mapping[str, Any]) -> Any:
    parts = {part: _coded_slots(wishes.get(part, ())) for part in ("info", "reqt", "book")}
    return SimpleNamespace(**parts)


def _coded_slots(slots: Any) -> Any:
    values = list(slots.values()) if isinstance(slots, dict) else []
    numbers = list(map(codes.SLOT_NAMES.index, slots))
    return SimpleNamespace(size=len(slots), slots=numbers, values=values)


_NO_WISHES = _coded_wishes({})
