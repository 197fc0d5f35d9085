"""A reward for training that also minds what the benchmark's success ignores."""

import math
from collections import deque
from statistics import fmean

import numpy as np
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from multiwoz_agents.settings import RewardShapingSettings
from multiwoz_agents.vec_env import MultiWOZVecEnv

# The budget is on the mean of at least so many of the latest turns, over all environments.
_WINDOW_TURNS = 512


class RewardShaping(VecEnvWrapper):
    """Charges for a user who was not served, for acts, and for unasked details.

    Under one fixed price for an act, seeds end far apart on the trade between turns and acts. A
    price that steps up at the budget brings them all to it.
    """

    venv: MultiWOZVecEnv

    def __init__(self, venv: MultiWOZVecEnv, settings: RewardShapingSettings):
        super().__init__(venv)
        self.settings = settings
        self._recent_means: deque[float] = deque(maxlen=math.ceil(_WINDOW_TURNS / venv.num_envs))

    def reset(self) -> VecEnvObs:
        """Start every dialogue anew, and forget how many acts were said."""
        self._recent_means.clear()
        return self.venv.reset()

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
        return observations, rewards, dones, infos
