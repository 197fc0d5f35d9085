"""What an end-to-end system believes, and the tool calls that follow from that."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

from multiwoz_agents.end_to_end.notation import WITHDRAWN, Changes
from multiwoz_gym.cambridge.goal_values import read_value
from multiwoz_gym.cambridge.ontology import goal_name
from multiwoz_gym.text.values import ground


class Beliefs:
    """The sum of the changes that a model has written in one dialogue."""

    def __init__(self) -> None:
        self.values: dict[str, dict[str, str]] = defaultdict(dict)
        """The value of each slot that has one, by domain."""

    def update(self, changes: Changes) -> None:
        """Store a turn's changes. One that no tool could take is dropped."""
        for domain, own in changes.items():
            for slot, value in own.items():
                if value == WITHDRAWN:
                    self.values[domain].pop(slot, None)
                elif known := spelled(domain, slot, value):
                    self.values[domain][slot] = known

    def constraints(self, domain: str) -> dict[str, str]:
        """Return what to search for, or what to book a taxi with."""
        return _given(self.values[domain], for_booking=False)

    def details(self, domain: str) -> dict[str, str]:
        return _given(self.values[domain], for_booking=True)


def _given(values: Mapping[str, str], for_booking: bool) -> dict[str, str]:
    return {
        slot: value
        for slot, value in values.items()
        if slot.startswith("book ") == for_booking and value != "dontcare"
    }


@lru_cache(maxsize=2**14)
def spelled(domain: str, slot: str, value: str) -> str | None:
    """Return a value as the tools spell it, or None if they would refuse it."""
    known = read_value(domain, goal_name(domain, slot), ground(["inform", domain, slot, value])[3])
    is_open = slot in ("name", "food", "department") or (
        domain == "taxi" and slot in ("departure", "destination")
    )
    return known or (value if is_open else None)
