"""What a user, a tracker or a channel of your own must provide, on the `convlab` engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from multiwoz_gym.domain.acts import Act
from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.world import BeliefState
from multiwoz_gym.seeds import Stream


@runtime_checkable
class User(Protocol):
    """A simulated user. Each dialogue plays with its own deep copy of the object that you give."""

    def start(self, goal: Goal, rng: Stream) -> None:
        """Begin a dialogue.

        :param goal: The user's goal.
        :param rng: Draw from this alone, and the dialogue stays a function of its seed.
        """

    def respond(self, system_acts: list[Act]) -> list[Act]:
        """Return the user's reply. A `bye` act ends the dialogue.

        :param system_acts: What the system said, which is nothing before the opening turn.
        """


@runtime_checkable
class Tracker(Protocol):
    """A state tracker. Each dialogue plays with its own deep copy of the object that you give."""

    def start(self) -> None:
        """Forget the last dialogue."""

    def update(self, user_acts: list[Act], system_acts: list[Act]) -> BeliefState:
        """Return the belief state after the user's reply. Slots that are left out count as empty.

        :param user_acts: The user's reply, as the system heard it.
        :param system_acts: What the system said last.
        """


@dataclass(frozen=True)
class Message:
    """One turn's acts on their way to the other side. Only `acts` is yours to change."""

    acts: list[Act]
    """What the speaker said."""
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
    """What happens to acts between the two sides.

    A channel is never copied, and one call serves many dialogues, so it must keep nothing about a
    dialogue between calls. Each `Message` brings the dialogue's history.
    """

    def to_user(self, messages: Sequence[Message]) -> list[list[Act]]:
        """Return the system's acts as the user, and so the judge, receives them.

        :param messages: A message for each dialogue in play.
        """

    def to_system(self, messages: Sequence[Message]) -> list[list[Act]]:
        """Return the user's acts as the tracker and the observation receive them.

        :param messages: A message for each dialogue in play.
        """
