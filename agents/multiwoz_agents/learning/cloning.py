"""Behaviour cloning with `imitation`. No other module imports that library."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any, cast

import numpy as np
import torch
from imitation.algorithms.bc import BC
from imitation.util import logger
from torch import Tensor

from multiwoz_agents.demonstrations import Demonstrations
from multiwoz_agents.learning.policy import OPTIMIZERS, DialoguePolicy, set_learning_rate
from multiwoz_agents.settings import CloningSettings


@dataclass(frozen=True)
class _Batches:
    """Shuffled full batches. BC passes no masks, so each row's mask is stacked onto its acts."""

    demonstrations: Demonstrations
    size: int
    rng: np.random.Generator

    def __len__(self) -> int:
        return len(self.demonstrations) // self.size

    def __iter__(self) -> Iterator[dict[str, np.ndarray]]:
        shown = self.demonstrations
        order = self.rng.permutation(len(shown))[: len(self) * self.size]
        for rows in order.reshape(-1, self.size):
            acts_and_masks = np.stack([shown.actions[rows], shown.legal[rows]], axis=1)
            yield {"obs": shown.observations[rows], "acts": acts_and_masks}


class _Metrics:
    """What BC wants from a loss. It logs the `__dict__` as floats, so `loss` stays out of that."""

    __slots__ = ("__dict__", "loss")

    def __init__(self, loss: Tensor):
        self.loss = loss


def clone(
    policy: DialoguePolicy,
    demonstrations: Demonstrations,
    settings: CloningSettings,
    rng: np.random.Generator,
    on_epoch_end: Callable[[], None] | None = None,
) -> None:
    """Fit the policy's actor to the demonstrations."""
    if settings.epochs == 0:
        return
    batches = _Batches(demonstrations, min(settings.batch_size, len(demonstrations)), rng)
    kind, options = OPTIMIZERS[settings.optimizer]
    optimizer = kind(policy.actor_groups(), weight_decay=settings.weight_decay, **options)
    set_learning_rate(optimizer, settings.learning_rate)
    schedule = torch.optim.lr_scheduler.LinearLR(
        optimizer, 1.0, 0.0 if settings.anneal else 1.0, settings.epochs * len(batches)
    )

    def masked_loss(_: Any, observations: Tensor, acts_and_masks: Tensor) -> _Metrics:
        acts, legal = acts_and_masks.unbind(1)
        summed = policy.cloning_loss(observations, acts, legal, "cross-entropy", settings)
        # A mean over acts, as in ConvLab, so that its weight decay means the same here.
        return _Metrics(summed / acts.shape[1])

    with TemporaryDirectory() as log_folder:
        # BC's annotations name SB3's unmasked policy and its own loss; it needs neither.
        trainer = cast(Any, BC)(
            observation_space=policy.observation_space,
            action_space=policy.action_space,
            policy=policy,
            demonstrations=batches,
            batch_size=batches.size,
            rng=rng,
            device=policy.device,
            custom_logger=logger.configure(log_folder, format_strs=[]),
        )
        trainer.optimizer = optimizer
        trainer.loss_calculator = masked_loss
        trainer.train(
            n_epochs=settings.epochs,
            on_epoch_end=on_epoch_end,
            on_batch_end=schedule.step,
            progress_bar=False,
        )
