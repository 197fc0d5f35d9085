"""A reward for training that also minds what the benchmark's success ignores."""

import numpy as np
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from multiwoz_agents.vec_env import MultiWOZVecEnv


class ImprecisionPenalty(VecEnvWrapper):
    """Takes `penalty * (1 - inform precision)` from a dialogue's last reward."""

    venv: MultiWOZVecEnv

    def __init__(self, venv: MultiWOZVecEnv, penalty: float):
        super().__init__(venv)
        self.penalty = penalty

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        assert self.venv.status is not None
        # Precision is NaN where the user asked for nothing.
        precision = np.nan_to_num(self.venv.status["outcome"]["inform_precision"][dones], nan=1)
        rewards[dones] -= self.penalty * (1 - precision)
        return observations, rewards, dones, infos
