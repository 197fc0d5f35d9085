"""Behaviour cloning. No other module of the agents' training imports `imitation`."""

import itertools
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from multiwoz_agents.demonstrations import Demonstrations
from multiwoz_agents.learning.policy import OPTIMIZERS, DialoguePolicy, set_learning_rate
from multiwoz_agents.settings import CloningSettings
from multiwoz_gym.evaluation.observations import ObservationView


class _Epochs:
    """Shuffled full batches. BC passes no masks, so each row's mask is stacked onto its acts."""

    def __init__(
        self, demos: Demonstrations, view: ObservationView, settings: CloningSettings, seed: int
    ):
        self._demos, self._view, self._seed = demos, view, seed
        self.size = min(settings.batch_size, len(demos))
        self.length = settings.updates_per_epoch or len(demos) // self.size
        self._epoch = 0

    def __iter__(self) -> Iterator[dict[str, np.ndarray]]:
        demos = self._demos
        for rows in itertools.islice(self._shuffled_rows(), self.length):
            yield {
                "obs": self._view.of_rows(demos.observations, demos.dialogue, rows),
                "acts": np.stack([demos.actions[rows], demos.legal[rows]], axis=1),
            }
        # Only a whole epoch counts, so BC's look at the first batch changes nothing.
        self._epoch += 1

    def _shuffled_rows(self) -> Iterator[np.ndarray]:
        rng, turns = np.random.default_rng([self._seed, self._epoch]), len(self._demos)
        while True:
            yield from rng.permutation(turns)[: turns - turns % self.size].reshape(-1, self.size)


def clone(
    policy: DialoguePolicy,
    demonstrations: Demonstrations,
    view: ObservationView,
    settings: CloningSettings,
    rng: np.random.Generator,
    on_epoch_end: Callable[[], None] | None = None,
) -> None:
    """Fit the policy's actor to the demonstrations.

    `imitation`'s BC runs our loss on our batches. Where it is not installed, as with
    Gymnasium 1, a plain loop does so, to the same weights.
    """
    if settings.epochs == 0:
        return
    epochs = _Epochs(demonstrations, view, settings, int(rng.integers(2**63)))
    kind, options = OPTIMIZERS[settings.optimizer]
    optimizer = kind(policy.actor_groups(), weight_decay=settings.weight_decay, **options)
    set_learning_rate(optimizer, settings.learning_rate)
    updates = itertools.count(1)

    def anneal() -> None:
        if settings.anneal:
            remaining = 1 - next(updates) / (settings.epochs * epochs.length)
            set_learning_rate(optimizer, settings.learning_rate * remaining)

    def loss(observations: Tensor, acts_and_masks: Tensor) -> Tensor:
        acts, legal = acts_and_masks.unbind(1)
        summed = policy.cloning_loss(observations, acts, legal, "cross-entropy", settings)
        # A mean over acts, as in ConvLab, so that its weight decay means the same here.
        return summed / acts.shape[1]

    policy.set_training_mode(True)
    if find_spec("imitation"):
        with TemporaryDirectory() as log_folder:
            trainer = _imitation_bc(policy, epochs, log_folder)
            trainer.optimizer = optimizer
            trainer.loss_calculator = lambda _, *batch: _Metrics(loss(*batch))
            callbacks = {"on_epoch_end": on_epoch_end, "on_batch_end": anneal}
            trainer.train(n_epochs=settings.epochs, progress_bar=False, **callbacks)
        return
    for _ in range(settings.epochs):
        for batch in epochs:
            optimizer.zero_grad()
            tensors = (torch.as_tensor(array, device=policy.device) for array in batch.values())
            # BC scales by the minibatch's share of the batch. That is 1, but it can round.
            (loss(*tensors) * epochs.size / epochs.size).backward()
            optimizer.step()
            anneal()
        if on_epoch_end:
            on_epoch_end()


class _Metrics:
    """What BC wants from a loss. It logs the `__dict__` as floats, so `loss` stays out of that."""

    __slots__ = ("__dict__", "loss")

    def __init__(self, loss: Tensor):
        self.loss = loss


def _imitation_bc(policy: DialoguePolicy, epochs: _Epochs, log_folder: str) -> Any:
    from imitation.algorithms.bc import BC
    from imitation.util import logger

    # BC's annotations name SB3's unmasked policy and its own loss; it needs neither.
    return cast(Any, BC)(
        observation_space=policy.observation_space,
        action_space=policy.action_space,
        policy=policy,
        demonstrations=epochs,
        batch_size=epochs.size,
        rng=np.random.default_rng(0),  # It draws nothing, since the batches are ours.
        device=policy.device,
        custom_logger=logger.configure(log_folder, format_strs=[]),
    )
