"""A wrapper for tools that stack the infos of an episode."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from multiwoz_gym.domain.acts import describe_acts
from multiwoz_gym.domain.outcome import RATES, outcome_names


class UniformInfo(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Give every `info` the same keys, types and shapes, as Minari's `record_infos=True` needs.

    Acts become a line of text. Until the dialogue ends, its verdicts are false and its rates NaN.
    The goal is dropped, and `dialogue_seed` is repeated in every step.

    :param env: A MultiWOZ environment.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        self._dialogue_seed = np.uint64(0)
        self._world = env.get_wrapper_attr("world")
        names = outcome_names(self._world.is_cambridge)
        self._no_outcome = {name: np.nan if name in RATES else False for name in names}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Reset the environment.

        :param seed: Passed on to the environment.
        :param options: Passed on to the environment.
        """
        observation, info = self.env.reset(seed=seed, options=options)
        self._dialogue_seed = np.uint64(info["dialogue_seed"])
        return observation, self._uniform(info)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """Step the environment.

        :param action: Passed on to the environment.
        """
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, self._uniform(info)

    def _uniform(self, info: dict[str, Any]) -> dict[str, Any]:
        defined = {name: v for name, v in info.get("outcome", {}).items() if v is not None}
        said = info.keys() & {"user_acts", "system_acts", "heard_acts"}
        return {
            **{key: info[key] for key in ("legal_acts", "sample_mask", "dropped_acts")},
            **{key: describe_acts(info[key], self._world) for key in sorted(said)},
            "dialogue_seed": self._dialogue_seed,
            "is_success": info.get("is_success", False),
            "outcome": self._no_outcome | defined,
        }
