"""The Gymnasium vector environment."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from multiwoz_gym.domain import spaces
from multiwoz_gym.engines.batch import DialogueBatch
from multiwoz_gym.engines.protocol import StepResult
from multiwoz_gym.errors import InputError
from multiwoz_gym.gymnasium_versions import DEFAULT_AUTORESET, VectorEnv, final_info, outcome_info

Flags = NDArray[np.bool_]
_MASKS = ("_legal_acts", "_dialogue_seed", "_turn", "_acts_said", "_dropped_acts")


class MultiWOZVectorEnv(VectorEnv):
    """Many dialogues in each call, on the compiled engine unless `engine=` says otherwise.

    Environment `i` plays as a single one seeded `seed + i` does. The options are those of
    `MultiWOZEnv`, and:

    - `threads`: how many share a step; by default one for each 512 environments, up to the cores.
      Results do not depend on it.
    - `autoreset`: `"same_step"` or `"next_step"`; by default as the installed Gymnasium has it.

    `info` holds arrays: `legal_acts` and `dialogue_seed` go with the observation; `turn`,
    `acts_said` and `dropped_acts` with the reward; `is_success` and `outcome` (records, with NaN
    for an undefined rate) hold where `terminated` is set.
    """

    def __init__(
        self,
        num_envs: int = 1,
        autoreset: str | None = None,
        max_episode_steps: None = None,
        render_mode: None = None,
        **options: Any,
    ) -> None:
        autoreset = autoreset or DEFAULT_AUTORESET
        if autoreset not in ("same_step", "next_step"):
            raise InputError(f"autoreset is 'same_step' or 'next_step', not {autoreset!r}.")
        if max_episode_steps is not None or render_mode is not None:
            raise InputError("The vector environment neither truncates nor renders; use gym.make.")
        self._batch = DialogueBatch(num_envs, autoreset == "same_step", **options)
        super().__init__(num_envs, spaces.observation_space(), spaces.action_space(), autoreset)

    def reset(
        self, *, seed: int | list[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        """`options` takes `goal` and `dialogue_seed`, each a list with one for each environment."""
        result = self._batch.reset(seed, options)
        return result.observations, self._info(result)

    def step(
        self, actions: ArrayLike
    ) -> tuple[NDArray[np.float32], NDArray[np.float64], Flags, Flags, dict[str, Any]]:
        result, rewards = self._batch.step(actions)
        ended = result.status["terminated"].copy()
        info = self._info(result)
        if self._batch.same_step:
            info.update(final_info(result, ended))
        return result.observations, rewards, ended.copy(), np.zeros(len(ended), np.bool_), info

    def action_masks(self) -> Flags:
        """sb3-contrib's mask for each environment, as one `(num_envs, 416)` array."""
        return self._batch.action_masks()

    def _info(self, result: StepResult) -> dict[str, Any]:
        status, everywhere = result.status, np.ones(self.num_envs, np.bool_)
        # Gymnasium pairs each key with a mask of the environments for which it holds.
        info = {"legal_acts": result.legal_acts, "dialogue_seed": self._batch.dialogue_seeds.copy()}
        info.update(turn=status["turn"], acts_said=status["acts_said"])
        info.update(dropped_acts=status["dropped_acts"], **dict.fromkeys(_MASKS, everywhere))
        return info | outcome_info(status["outcome"], status["terminated"])
