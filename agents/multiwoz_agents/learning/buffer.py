"""A rollout buffer that copies as little as it can."""

from collections.abc import Generator
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples


class CompactRolloutBuffer(MaskableRolloutBuffer):
    """Gives `MaskableRolloutBuffer`'s minibatches, and takes its arguments.

    It keeps masks as booleans, reuses its arrays, and never reorders them. Observations stay
    floats, so nothing is rounded.
    """

    def reset(self) -> None:
        if not hasattr(self, "action_masks"):
            super().reset()
            self.action_masks = self.action_masks.astype(np.bool_)
        self.pos, self.full = 0, False

    def add(self, *turn: Any, action_masks: np.ndarray | None = None, **named: Any) -> None:
        """Store one turn of every environment.

        :param action_masks: The turn's masks. None allows everything.
        """
        if action_masks is None:
            self.action_masks[self.pos] = True
        super().add(*turn, action_masks=action_masks, **named)

    def get(  # type: ignore[override]
        self, batch_size: int | None = None
    ) -> Generator[MaskableRolloutBufferSamples, None, None]:
        """Yield every turn once, in a random order."""
        size = self.buffer_size * self.n_envs
        # The parent numbers the turns environment by environment, and here they lie step by step.
        envs, steps = np.divmod(np.random.permutation(size), self.buffer_size)
        order = steps * self.n_envs + envs
        turns = self.observations, self.actions, self.values, self.log_probs
        columns = [
            array.reshape(size, *array.shape[2:])
            for array in (*turns, self.advantages, self.returns, self.action_masks)
        ]
        for start in range(0, size, batch_size or size):
            rows = order[start : start + (batch_size or size)]
            yield MaskableRolloutBufferSamples(
                *(torch.from_numpy(column.take(rows, 0)).to(self.device) for column in columns)
            )
