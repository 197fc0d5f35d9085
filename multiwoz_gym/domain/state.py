"""What the system knows of a dialogue."""

from dataclasses import dataclass

from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.world import BeliefState, Entity, World


@dataclass(frozen=True)
class DialogueState:
    """A snapshot: changing it changes nothing in the dialogue. It never holds the user's goal."""

    belief: BeliefState
    """The tracked value of each slot, or an empty string."""
    booked: tuple[str, ...]
    """The domains in which the system has said `book`. In v1, a booking stands in each."""
    is_v1: bool = False
    """Whether the matches are listed as v1 lists them."""
    world: World = CAMBRIDGE
    """The world of the dialogue."""

    @property
    def matches(self) -> dict[str, list[Entity]]:
        """Each domain's rows that meet the belief; an act numbered 2 speaks of the second."""
        return {
            domain: self.world.matches(domain, self.belief.get(domain, {}), is_v1=self.is_v1)
            for domain in self.world.observed_domains
        }
