"""What the tests of whole runs share."""

import json
import sys

import numpy as np
import pytest

from multiwoz_agents import load
from multiwoz_agents.runs import Run
from multiwoz_agents.settings import TrainSettings
from multiwoz_agents.training import train

TRAIN = [sys.executable, "-m", "multiwoz_agents.cli", "train"]
_DEFAULT = TrainSettings()
# Each keeps other things between checkpoints: optimisers, an estimator, counts.
KINDS_OF_RUN = [
    {},
    {"network": "mlp", "actor_layers": (32,), "critic_layers": (16,)},
    {"memory": 2},
    {"algo": "gdpl", "memory": 2},
    {"algo": "reinforce", "optimizer": "rmsprop"},
    {"dialogues": 16, "round_dialogues": 4, "steps": _DEFAULT.steps, "num_envs": _DEFAULT.num_envs},
]


def same_weights(first, second):
    a, b = load(first).tensors, load(second).tensors
    return a.keys() == b.keys() and all(np.array_equal(a[name], b[name]) for name in a)


def without_times(folder):
    return [row | {"seconds": 0} for row in Run(folder).curve()]


def write_config(settings, path):
    path.write_text(json.dumps(settings.to_dict()))
    return str(path)


def interrupt(settings, monkeypatch):
    """Train until the third checkpoint is saved."""

    def stop(trainer, text):
        if len(trainer.curve) == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("multiwoz_agents.training.trainer.Trainer._say", stop)
        train(settings)
    return settings.out
