"""ConvLab's rule tracker."""

import copy
from functools import cache
from typing import Any

from multiwoz_gym.domain.acts import Act
from multiwoz_gym.domain.world import BeliefState
from multiwoz_gym.engines.convlab import classes


@cache
def _tracker() -> Any:
    tracker = classes.RuleDST()
    tracker.value_dict = None  # The cached matcher holds it, and copies stay small without it.
    return tracker


class RuleTracker:
    """Stores the last value that the user gave each slot, matched loosely to the database."""

    def __init__(self) -> None:
        self._tracker = copy.copy(_tracker())
        self.start()

    def start(self) -> None:
        """Forget the last dialogue."""
        self._tracker.init_session()

    def update(self, user_acts: list[Act], system_acts: list[Act]) -> BeliefState:
        """Return the belief state after the user's reply.

        :param user_acts: The user's reply, as the system heard it.
        :param system_acts: What the system said last.
        """
        return self._tracker.update(user_acts)["belief_state"]
