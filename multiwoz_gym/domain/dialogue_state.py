"""What the system knows, in words rather than bits."""

from dataclasses import dataclass

from multiwoz_gym.domain import database
from multiwoz_gym.domain.database import Row
from multiwoz_gym.domain.ontology import DATABASE_DOMAINS, BeliefState


@dataclass(frozen=True)
class DialogueState:
    """A snapshot: changing it changes nothing in the dialogue. It never holds the user's goal."""

    belief: BeliefState
    """The tracked value of each slot, or an empty string."""
    booked: tuple[str, ...]
    """The domains in which the system has said `book`."""

    @property
    def matches(self) -> dict[str, list[Row]]:
        """Each domain's rows that meet the belief; an act numbered 2 speaks of the second."""
        return {
            domain: database.query(domain, self.belief.get(domain, {}))
            for domain in DATABASE_DOMAINS
        }
