"""One dialogue in ConvLab's `Environment`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.cambridge.database import taxi_of
from multiwoz_gym.cambridge.ontology import DOMAINS
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.acts import Act
from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.outcome import MAX_TURNS
from multiwoz_gym.domain.served.judge import ExactJudge, bookings_of
from multiwoz_gym.domain.world import BeliefState
from multiwoz_gym.engines.convlab import classes
from multiwoz_gym.engines.convlab.judge import Judge
from multiwoz_gym.engines.convlab.user import convlab_goal
from multiwoz_gym.parts import Message, Tracker, User
from multiwoz_gym.seeds import Stream, side_stream


class _UserSide:
    """A `User`, as `Environment` wants one."""

    def __init__(self, user: User) -> None:
        self.user = user
        self.policy = self  # `Environment` asks the user's policy for the goal.
        self.goal: Goal = {}
        self.rng = Stream(0)
        self.heard: list[Act] = []
        self.said: list[Act] = []
        self.turn = 0

    def init_session(self, goal: Goal) -> None:
        self.goal, self.turn = goal, -1
        self.user.start(goal, self.rng)

    def get_goal(self) -> Goal:
        return convlab_goal(self.goal).domain_goals

    def response(self, system_acts: list[Act]) -> list[Act]:
        self.turn += 1
        self.heard = system_acts
        self.said = self.user.respond(system_acts)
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
        self.state: dict[str, Any] = {
            "belief_state": CAMBRIDGE.empty_belief(),
            "booked": {},
            "history": [],
        }

    def update(self, user_acts: list[Act]) -> dict[str, Any]:
        return self.state


class ConvLabDialogue:
    """One dialogue at a time, advanced half a turn at a time so that a channel can come between."""

    def __init__(self, user: User, tracker: Tracker) -> None:
        self.user_side = _UserSide(user)
        self.system_side = _SystemSide()
        self.tracker = tracker
        self.judge = Judge()
        self.served_judge = ExactJudge({})
        self.environment = classes.Environment(
            None, self.user_side, None, self.system_side, self.judge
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
        self.served_judge.restart(goal, taxi_of(seed))
        self.served_judge.user_says(self.user_side.said)
        self.history, self.delivered = [self.user_side.said], []
        self.system_acts, self.booked = [], set()

    def system_says(self, acts: list[Act]) -> None:
        self.system_acts = acts
        self.history.append(acts)
        self.booked.update([act[1] for act in acts if act[0] == "book"])

    def user_hears(self, acts: list[Act]) -> None:
        """Give the system's turn to the judge and the user, and record the reply."""
        self.delivered.append(acts)
        self.served_judge.system_says(acts, bookings_of(self.system_acts, self.belief))
        _, _, self.terminated = self.environment.step(acts)
        self.served_judge.user_says(self.user_side.said)
        self.history.append(self.user_side.said)

    def system_hears(self, acts: list[Act]) -> None:
        self.heard_acts = acts
        self.delivered.append(acts)
        self.system_side.state["belief_state"] = self.tracker.update(acts, self.system_acts)

    def fill_in(self, status: np.void) -> None:
        """Write both judges' verdicts into the status of a finished dialogue."""
        self.judge.fill_in(status)
        if faults := self.served_judge.faults:
            status["unserved"] = [faults.get(domain, 0) for domain in DOMAINS]
        status["outcome"]["served"] = not faults

    def last_message(self, salt: int) -> Message:
        (*earlier, last), heard = self.history, self.delivered.copy()
        listener = (len(earlier) + 1) % 2
        heard[listener::2] = earlier[listener::2]
        rng = side_stream(self.seed, salt, self.user_side.turn)
        return Message([act.copy() for act in last], tuple(earlier), tuple(heard), rng)
