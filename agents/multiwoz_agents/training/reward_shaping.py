"""A reward for training that also minds what the benchmark's success ignores."""

import math
from collections import deque
from statistics import fmean
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from multiwoz_agents.settings import RewardShapingSettings
from multiwoz_agents.training.annoyance import AnnoyanceEstimate
from multiwoz_agents.vec_env import MultiWOZVecEnv
from multiwoz_gym.evaluation.habits import HabitCounter

HABIT_CHARGES = {
    "many_questions": 4.0,
    "unasked_contacts": 1.0,
    "untold_bounds": 3.0,
    "early_bookings": 5.0,
    "late_ride_questions": 10.0,
    "unasked_ends": 8.0,
    "early_answers": 12.0,
    "unchecked_echoes": 25.0,
    "nagging": 12.0,
    "stalled_bookings": 4.0,
    "refused_bookings": 8.0,
}
"""What each instance of a habit costs. A turn costs 1."""
# The budget is on the mean of at least so many of the latest turns, over all environments.
_WINDOW_TURNS = 512


class RewardShaping(VecEnvWrapper):
    """Charges for a user who was not served, for acts, for unasked details and for bad habits.

    Under one fixed price for an act, seeds end far apart on the trade between turns and acts. A
    price that steps up at the budget brings them all to it.
    """

    venv: MultiWOZVecEnv

    def __init__(self, venv: MultiWOZVecEnv, settings: RewardShapingSettings):
        super().__init__(venv)
        self.settings = settings
        self._recent_means: deque[float] = deque(maxlen=math.ceil(_WINDOW_TURNS / venv.num_envs))
        self._habits = HabitCounter(venv.world, venv.num_envs)
        self._annoyance = AnnoyanceEstimate(venv.world, venv.num_envs)

    def reset(self) -> VecEnvObs:
        """Start every dialogue anew, and forget how many acts were said."""
        self._recent_means.clear()
        self._habits.restart(slice(None))
        self._annoyance.restart(slice(None))
        self._seen: Any = self.venv.reset()
        return self._seen

    def step_async(self, actions: np.ndarray) -> None:
        """Take the system's next turns."""
        self._actions = actions
        self.venv.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        """Return the step's results, with the charges taken from its rewards."""
        observations, rewards, dones, infos = self.venv.step_wait()
        settings, status = self.settings, self.venv.status
        assert status is not None
        self._recent_means.append(status["acts_said"].mean())
        # The user of v1 has a limited patience, which keeps a system brief.
        on_v0 = not self.venv.options.is_v1
        over_budget = on_v0 and fmean(self._recent_means) > settings.act_budget
        price = settings.act_penalty + over_budget * settings.act_surcharge
        rewards -= price * status["acts_said"]
        outcomes = status["outcome"][dones]
        is_unserved_success = outcomes[self.venv.options.success] & ~outcomes["served"]
        rewards[dones] -= settings.unserved_penalty * is_unserved_success
        # Precision is NaN where the user asked for nothing.
        precision = np.nan_to_num(outcomes["inform_precision"], nan=1)
        rewards[dones] -= on_v0 * settings.imprecision_penalty * (1 - precision)
        if settings.habit_penalty or settings.annoyance_penalty:
            rewards -= self._charges(observations, dones, infos)
        self._seen = observations
        return observations, rewards, dones, infos

    def _charges(self, observations: Any, dones: np.ndarray, infos: list[Any]) -> Any:
        after, charges = observations.copy(), 0.0
        for row in np.flatnonzero(dones).tolist():
            after[row] = infos[row]["terminal_observation"]
        if penalty := self.settings.habit_penalty:
            counts = self._habits.count(self._seen, after)
            charges += penalty * sum(price * counts[name] for name, price in HABIT_CHARGES.items())
            self._habits.restart(dones)
        if penalty := self.settings.annoyance_penalty * self.venv.options.is_v1:
            charges += penalty * self._annoyance.of_turn(self._seen, self._actions, after)
            self._annoyance.restart(dones)
        return charges
