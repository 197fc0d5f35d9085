"""The channel of `MultiWOZNoisy-v0`, which makes the system mishear the user."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from multiwoz_gym.cambridge.goal_statistics import goal_values
from multiwoz_gym.cambridge.ontology import goal_name
from multiwoz_gym.cambridge.spaces import USER_ACTS
from multiwoz_gym.domain.acts import Act
from multiwoz_gym.parts import Message
from multiwoz_gym.seeds import Stream


@cache
def confusions(intent: str, domain: str) -> dict[str, list[str]]:
    """Return the slots that an act can be taken for, each with its values. A request has none."""
    slots = (act.slot for act in USER_ACTS if (act.intent, act.domain) == (intent, domain))
    if intent == "request":
        return {slot: [] for slot in slots}
    listed = {slot: goal_values(domain, goal_name(domain, slot)) for slot in slots}
    return {slot: values for slot, values in listed.items() if values}


def mishear(act: Act, rng: Stream) -> Act | None:
    """Drop an act, or change its value or its slot, with equal odds among those that apply."""
    intent, domain, slot, value = act
    candidates = confusions(intent, domain)
    other_values = [other for other in candidates.get(slot, ()) if other != value]
    other_slots = [other for other in candidates if other != slot]
    errors = ["drop", *["value"] * bool(other_values), *["slot"] * bool(other_slots)]
    match rng.choice(errors):
        case "value":
            return [intent, domain, slot, rng.choice(other_values)]
        case "slot":
            slot = rng.choice(other_slots)
            return [intent, domain, slot, rng.choice(candidates[slot]) if candidates[slot] else ""]
    return None


@dataclass(frozen=True)
class NoisyChannel:
    """Changes each of the user's acts other than goodbye with probability `error_rate`."""

    error_rate: float

    def to_user(self, messages: Sequence[Message]) -> list[list[Act]]:
        return [message.acts for message in messages]

    def to_system(self, messages: Sequence[Message]) -> list[list[Act]]:
        return [self._heard(message.acts, message.rng) for message in messages]

    def _heard(self, acts: list[Act], rng: Stream) -> list[Act]:
        heard = (
            mishear(act, rng) if act[0] != "bye" and rng.random() < self.error_rate else act
            for act in acts
        )
        return [act for act in heard if act is not None]
