"""Guards around the parts that users bring, so that ConvLab gets only what it can read."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.acts import Act
from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.world import BeliefState
from multiwoz_gym.errors import InputError
from multiwoz_gym.parts import Channel, Message, Tracker, User
from multiwoz_gym.seeds import Stream


@dataclass
class CheckedUser:
    """A caller's `User`, whose replies are checked."""

    user: User

    def start(self, goal: Goal, rng: Stream) -> None:
        self.user.start(copy.deepcopy(goal), rng)  # The judge goes by the original.

    def respond(self, system_acts: list[Act]) -> list[Act]:
        return _checked_acts(self.user.respond(system_acts), "The user")


@dataclass
class CheckedTracker:
    """A caller's `Tracker`, whose belief states are checked and completed."""

    tracker: Tracker

    def start(self) -> None:
        self.tracker.start()

    def update(self, user_acts: list[Act], system_acts: list[Act]) -> BeliefState:
        tracked = self.tracker.update(user_acts, system_acts)
        if not (
            isinstance(tracked, Mapping) and all(isinstance(v, Mapping) for v in tracked.values())
        ):
            raise InputError(f"The tracker must give {{domain: {{slot: value}}}}, not {tracked!r}.")
        belief = CAMBRIDGE.empty_belief()
        for domain, values in tracked.items():
            if domain not in belief or not values.keys() <= belief[domain].keys():
                raise InputError(
                    f"The tracker gave {domain!r} the slots {list(values)}; a belief state has "
                    "only those of multiwoz_gym.cambridge.ontology.BELIEF_SLOTS."
                )
            belief[domain].update({slot: str(v) for slot, v in values.items() if v is not None})
        return belief


def carry(channel: Channel, direction: str, messages: list[Message]) -> list[list[Act]]:
    heard = getattr(channel, direction)(messages)
    if not isinstance(heard, list) or len(heard) != len(messages):
        raise InputError(f"The channel's {direction} must give a list of acts for each message.")
    return [_checked_acts(acts, f"The channel's {direction}") for acts in heard]


def _checked_acts(acts: Any, source: str) -> list[Act]:
    if isinstance(acts, Iterable):
        acts = list(acts)
        if all(isinstance(act, list | tuple) and len(act) == 4 for act in acts):
            return [list(map(str, act)) for act in acts]
    raise InputError(f"{source} must give a list of [intent, domain, slot, value], not {acts!r}.")
