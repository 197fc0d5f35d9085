"""One dialogue in ConvLab's `Environment`."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.acts import Act
from multiwoz_gym.errors import InputError
from multiwoz_gym.goals import Goal
from multiwoz_gym.ontology import BeliefState, empty_belief
from multiwoz_gym.outcome import MAX_TURNS
from multiwoz_gym.parts import Message, Tracker, User
from multiwoz_gym.reference import classes
from multiwoz_gym.reference.user import convlab_goal
from multiwoz_gym.seeds import Stream, side_stream


def checked_acts(acts: Any, source: str) -> list[Act]:
    """A plain copy of the acts that a part returned."""
    if isinstance(acts, Iterable):
        acts = list(acts)
        if all(isinstance(act, list | tuple) and len(act) == 4 for act in acts):
            return [list(map(str, act)) for act in acts]
    raise InputError(f"{source} must give a list of [intent, domain, slot, value], not {acts!r}.")


class _UserSide:
    """A `User`, as `Environment` wants one."""

    def __init__(self, user: User) -> None:
        self.user = user
        self.goal: Goal = {}
        self.rng = Stream(0)
        self.heard: list[Act] = []
        self.said: list[Act] = []
        self.turn = 0

    @property
    def policy(self) -> "_UserSide":
        return self

    def init_session(self, goal: Goal) -> None:
        self.goal, self.turn = goal, -1
        self.user.start(goal, self.rng)

    def get_goal(self) -> Goal:
        return convlab_goal(self.goal).domain_goals

    def response(self, system_acts: list[Act]) -> list[Act]:
        self.turn += 1
        self.heard = system_acts
        self.said = checked_acts(self.user.respond(system_acts), "The user")
        return self.said

    def get_in_da(self) -> list[Act]:
        return self.heard

    def get_out_da(self) -> list[Act]:
        return self.said

    def is_terminated(self) -> bool:
        return self.turn >= MAX_TURNS or any(act[0] == "bye" for act in self.said)


class _SystemSide:
    """The state that `Environment` writes in. The tracker hears the user only after the step,
    so that a channel can carry the acts of a whole batch at once."""

    def init_session(self) -> None:
        self.state: dict[str, Any] = {"belief_state": empty_belief(), "booked": {}, "history": []}

    def update(self, user_acts: list[Act]) -> dict[str, Any]:
        return self.state


class Dialogue:
    def __init__(self, user: User, tracker: Tracker) -> None:
        self.user_side = _UserSide(user)
        self.system_side = _SystemSide()
        self.tracker = tracker
        self.evaluator = classes.MultiWozEvaluator()
        self.environment = classes.Environment(
            None, self.user_side, None, self.system_side, self.evaluator
        )
        self.seed = 0
        self.terminated = False
        self.history: list[list[Act]] = []
        self.delivered: list[list[Act]] = []
        self.system_acts: list[Act] = []
        self.heard_acts: list[Act] = []
        self.booked: set[str] = set()
        self.legal_acts: NDArray[np.bool_] = np.zeros(0, np.bool_)

    @property
    def belief(self) -> BeliefState:
        return self.system_side.state["belief_state"]

    def start(self, seed: int, goal: Goal) -> None:
        self.seed, self.terminated = seed, False
        self.user_side.rng = Stream(seed)
        self.tracker.start()
        self.environment.reset(goal)
        self.history, self.delivered = [self.user_side.said], []
        self.system_acts, self.booked = [], set()

    def system_says(self, acts: list[Act]) -> None:
        self.system_acts = acts
        self.history.append(acts)
        self.booked.update(domain for intent, domain, _, _ in acts if intent == "book")

    def user_hears(self, acts: list[Act]) -> None:
        self.delivered.append(acts)
        _, _, self.terminated = self.environment.step(acts)
        self.history.append(self.user_side.said)

    def system_hears(self, acts: list[Act]) -> None:
        self.heard_acts = acts
        self.delivered.append(acts)
        tracked = self.tracker.update(acts, self.system_acts)
        if not isinstance(tracked, Mapping):
            raise InputError(f"The tracker must give {{domain: {{slot: value}}}}, not {tracked!r}.")
        belief = empty_belief()
        for domain, values in tracked.items():
            if domain not in belief or not values.keys() <= belief[domain].keys():
                raise InputError(
                    f"The tracker gave {domain!r} the slots {list(values)}; a belief state has "
                    "only those of multiwoz_gym.ontology.BELIEF_SLOTS."
                )
            belief[domain].update(values)
        self.system_side.state["belief_state"] = belief

    def last_message(self, salt: int) -> Message:
        (*earlier, last), heard = self.history, self.delivered.copy()
        listener = (len(earlier) + 1) % 2
        heard[listener::2] = earlier[listener::2]
        rng = side_stream(self.seed, salt, self.user_side.turn)
        return Message([act.copy() for act in last], tuple(earlier), tuple(heard), rng)
