"""What the user knows as it listens."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from multiwoz_gym.domain.acts import Act


@dataclass(frozen=True)
class Situation:
    """What the user knows as it listens."""

    turns: Sequence[Sequence[Act]]
    """The acts of the turns so far, alternating. The first and the last are the user's."""
    references: Mapping[str, str]
    """The domain of each reference that the tools have given out."""
    listed: frozenset[str] = frozenset()
    """The names that searches have returned."""
    ticket_totals: frozenset[float] = frozenset()
    """What the user's tickets would cost together on each train found, if it wants several."""

    @cached_property
    def topics(self) -> list[str]:
        """The domains of the user's latest turn that had any."""
        raised = ([act[1] for act in turn if act[1] != "general"] for turn in self.turns[::-2])
        return list(dict.fromkeys(next(filter(None, raised))))

    @cached_property
    def asked(self) -> dict[str, str]:
        """The domain of each slot that the user has just asked for."""
        return {slot: domain for intent, domain, slot, _ in self.turns[-1] if intent == "request"}

    @cached_property
    def given(self) -> set[str]:
        """The values that the user has given."""
        return {value for turn in self.turns[::2] for *_, value in turn}

    @cached_property
    def names(self) -> list[str]:
        """The names that either side has said, the latest first."""
        return [act[3] for turn in self.turns[::-1] for act in turn if act[2] == "name" and act[3]]
