"""What a user, a tracker or a channel of your own must provide, on the `convlab` engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from multiwoz_gym.domain.acts import Act
from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.ontology import BeliefState
from multiwoz_gym.seeds import Stream


@runtime_checkable
class User(Protocol):
    """Plays the user. Each dialogue of a batch has its own deep copy."""

    def start(self, goal: Goal, rng: Stream) -> None:
        """Begin a dialogue. Drawing from `rng` alone keeps it a function of its seed."""

    def respond(self, system_acts: list[Act]) -> list[Act]:
        """Reply; the opening turn replies to no acts. A `bye` act ends the dialogue."""


@runtime_checkable
class Tracker(Protocol):
    """Keeps the belief state. Each dialogue of a batch has its own deep copy."""

    def start(self) -> None:
        """Forget the last dialogue."""

    def update(self, user_acts: list[Act], system_acts: list[Act]) -> BeliefState:
        """The belief after the user's reply to `system_acts`. Slots left out count as empty."""


@dataclass(frozen=True)
class Message:
    """One turn's acts on their way to the other side. Only `acts` is yours to change."""

    acts: list[Act]
    history: tuple[list[Act], ...]
    """The earlier turns as they were really said, alternating, the user's first."""
    heard: tuple[list[Act], ...]
    """The same turns as the listener knows them: the other side's as the channel gave them."""
    rng: Stream
    """Fixed by the dialogue's seed, the turn and the side."""

    @property
    def previous(self) -> list[Act]:
        """What the other side said last."""
        return self.history[-1] if self.history else []


@runtime_checkable
class Channel(Protocol):
    """What happens to acts between the two sides. One call serves all dialogues in play."""

    def to_user(self, messages: Sequence[Message]) -> list[list[Act]]:
        """The system's acts as the user, and so the evaluator, receives them."""

    def to_system(self, messages: Sequence[Message]) -> list[list[Act]]:
        """The user's acts as the tracker and the observation receive them."""
