"""ConvLab's goal generator and agenda user."""

import copy
from functools import cache
from typing import Any

from multiwoz_gym.cambridge.goal_statistics import ordering_odds
from multiwoz_gym.domain.acts import Act
from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.engines.convlab import classes
from multiwoz_gym.engines.convlab.loader import drawing_from
from multiwoz_gym.seeds import Stream


@cache
def _generator(domains: tuple[str, ...]) -> Any:
    return classes.GoalGenerator(domain_ordering_dist=ordering_odds(domains))


def draw_goal(stream: Stream, domains: tuple[str, ...]) -> Goal:
    with drawing_from(stream):
        goal = _generator(domains).get_user_goal()
    return {**goal, "domain_ordering": list(goal["domain_ordering"])}


def convlab_goal(goal: Goal) -> Any:
    """Return a copy of a goal as ConvLab's `Goal`, whose constructor would draw another."""
    wrapped = classes.Goal.__new__(classes.Goal)
    wrapped.set_user_goal({key: copy.copy(part) for key, part in goal.items()})
    return wrapped


@cache
def _policy() -> Any:
    policy = classes.UserPolicyAgendaMultiWoz()
    policy.goal_generator = None  # Goals are always given, and copies stay small without it.
    return policy


class AgendaUser:
    """ConvLab's rule user, which works through an agenda made from its goal."""

    def __init__(self) -> None:
        self._policy = copy.copy(_policy())
        self._rng = Stream(0)

    def start(self, goal: Goal, rng: Stream) -> None:
        """Begin a dialogue.

        :param goal: The user's goal.
        :param rng: The stream to draw random numbers from.
        """
        self._rng = rng
        with drawing_from(rng):
            self._policy.init_session(convlab_goal(goal))

    def respond(self, system_acts: list[Act]) -> list[Act]:
        """Return the user's reply.

        :param system_acts: What the system said last.
        """
        with drawing_from(self._rng):
            return self._policy.predict(system_acts)
