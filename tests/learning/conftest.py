from dataclasses import replace

import numpy as np
import pytest

from multiwoz_agents.demonstrations import record
from multiwoz_agents.scripted import RulesAgent
from multiwoz_agents.settings import CloningSettings, TrainSettings


@pytest.fixture(scope="session")
def demonstrations():
    return record(RulesAgent(), 60, seed=100)


@pytest.fixture(scope="session")
def observations(demonstrations):
    return demonstrations.observations.astype(np.float32)


@pytest.fixture(scope="session")
def small():
    """Settings of a run that takes about a second."""
    return TrainSettings(
        steps=2048,
        num_envs=16,
        round_turns=16,
        batch_size=128,
        actor_layers=(32,),
        critic_layers=(16,),
        cloning=CloningSettings(epochs=2),
        checkpoints=4,
        dev_dialogues=40,
        test_dialogues=0,
    )


@pytest.fixture(scope="session")
def small_run(small, tmp_path_factory):
    """A finished run. Tests must not change it."""
    pytest.importorskip("imitation")
    from multiwoz_agents.training import train

    return train(replace(small, out=tmp_path_factory.mktemp("small") / "run", test_dialogues=20))


@pytest.fixture
def from_init(small, tmp_path):
    """Small settings that need no cloning, and so run without `imitation`."""
    return replace(small, init="bc", out=tmp_path / "run")
