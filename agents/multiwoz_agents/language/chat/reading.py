"""What the chat knows when it reads a request, and what it makes of the request."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from multiwoz_agents.language.chat.search import Search, Values
from multiwoz_gym import Act
from multiwoz_gym.domain.world import Entity

# These colour a request, and are none by themselves.
_MODIFIERS = {"change", "additional", "all", "summary"}
_INQUIRIES = {"count", "describe"}


@dataclass
class Situation:
    """The state of the chat, as far as it decides what words mean."""

    search: Search
    """The state of the request's domain."""
    others: Sequence[Search]
    """That of the other domains, the latest first."""
    places: Mapping[str, Entity]
    """What "the hotel" or "the restaurant" means, by domain, the latest first."""
    asked: Sequence[str]
    """The slots of this domain that the person was just asked for."""
    heard: Sequence[Act]
    """What the NLU made of the whole line."""
    today: datetime.date
    """The date that "tomorrow" counts from."""


@dataclass
class Reading:
    """What a person said about one domain."""

    domain: str
    """The domain."""
    wishes: dict[str, Values] = field(default_factory=dict)
    """The values that they gave."""
    bounds: dict[str, str] = field(default_factory=dict)
    """Whether each time of a train is meant as `after`, `before` or `around`."""
    questions: list[str] = field(default_factory=list)
    """The slots that they asked about."""
    signals: set[str] = field(default_factory=set)
    """What they want done, as the keys of `lexicon.SIGNALS`."""
    refused: set[str] = field(default_factory=set)
    """The names of the places that they don't want."""
    redo: list[str] = field(default_factory=list)
    """The slots that must be asked for again, because they are wrong or make no sense."""
    pick: int | None = None
    """The place in the last list of the one that they chose."""
    doubt: int | None = None
    """A number that could be meant for more than one slot."""
    unknown_name: str = ""
    """A place that they named, and that the database lacks."""

    def steers(self, *but: str) -> bool:
        """Return whether it moves the dialogue on by anything other than its wishes.

        :param but: Signals that don't count.
        """
        signals = self.signals - _MODIFIERS - _INQUIRIES - set(but)
        is_numbered = self.pick is not None or self.doubt is not None
        return bool(signals or self.redo or is_numbered or self.unknown_name)

    @property
    def only_asks(self) -> bool:
        """Whether it asks questions and changes nothing."""
        return bool(self.questions or self.signals & _INQUIRIES) and not (
            self.wishes or self.steers()
        )

    @property
    def is_empty(self) -> bool:
        """Whether it says nothing at all."""
        return not (self.wishes or self.steers() or self.only_asks)

    @property
    def acts(self) -> list[Act]:
        """The dialogue acts that an agent gets for it."""
        acts = [
            ["inform", self.domain, slot, " or ".join(values) or "dontcare"]
            for slot, values in self.wishes.items()
        ]
        acts += [["request", self.domain, slot, ""] for slot in self.questions]
        return acts or [["inform", self.domain, "", ""]]
