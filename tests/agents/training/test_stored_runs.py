"""What `train` stored in release 0.1.0 and at commit 0c081e2 still opens.

Each archive holds a run that was stopped at its third checkpoint, and the `model.zip` with which
the run ended when the same code resumed it. The later run has a memory, and plays v0 and v1.
"""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from running import same_weights

from multiwoz_agents import load
from multiwoz_agents.runs import Run
from multiwoz_agents.settings import ADDED_SETTINGS, TrainSettings
from multiwoz_agents.settings.files import flattened, read_values
from multiwoz_agents.training import resume

pytest.importorskip("sb3_contrib")


@pytest.fixture(params=["0.1.0", "0c081e2"])
def stored(request, tmp_path):
    with zipfile.ZipFile(
        Path(__file__).with_name("data") / f"run_of_{request.param}.zip"
    ) as archive:
        archive.extractall(tmp_path)
    return Run(tmp_path / "stopped")


@pytest.mark.parametrize("stored", ["0.1.0"], indirect=True)
def test_every_newer_setting_is_filled_in_with_the_old_behaviour(stored):
    old, now = read_values(stored.settings_file), flattened(stored.settings().to_dict())
    assert now.keys() - old.keys() == ADDED_SETTINGS.keys()
    assert now == old | json.loads(json.dumps(ADDED_SETTINGS)) | {"demos": "nameless"}
    assert stored.settings().initial_bias is None is not TrainSettings().initial_bias


@pytest.mark.parametrize("stored", ["0c081e2"], indirect=True)
def test_the_later_settings_are_read_as_they_were_stored(stored):
    assert (
        read_values(stored.settings_file).items() <= flattened(stored.settings().to_dict()).items()
    )


def test_the_run_loads_and_resumes(stored):
    curve, stopped = stored.curve(), load(stored.folder).tensors
    resume(stored.folder)
    assert [{name: row[name] for name in curve[0]} for row in stored.curve()[:3]] == curve
    assert [row["steps"] for row in stored.curve()] == [0, 512, 1024, 1536, 2048]
    moved = np.abs(load(stored.folder).tensors["layers.0.weight"] - stopped["layers.0.weight"])
    assert 0 < moved.max() < 0.05
    assert same_weights(stored.sb3_zip, stored.folder)


def test_its_model_zip_opens_and_trains_on(stored, observations):
    from stable_baselines3.common.vec_env import VecFrameStack

    from multiwoz_agents import PPOBC
    from multiwoz_agents.vec_env import MultiWOZVecEnv

    path = stored.folder.parent / "model.zip"
    memory = stored.settings().memory
    model = PPOBC.load(path, VecFrameStack(MultiWOZVecEnv(16), memory))
    observations = np.tile(observations, memory)
    logits = model.policy.logits(model.policy.obs_to_tensor(observations)[0]).detach()
    np.testing.assert_allclose(logits, load(path).logits(observations), atol=1e-4)
    assert model.learn(256, reset_num_timesteps=False).num_timesteps == 2048 + 256


def test_a_model_saved_with_no_policy_kwargs_is_rebuilt_as_it_was():
    from multiwoz_agents import PPOBC
    from multiwoz_agents.vec_env import MultiWOZVecEnv

    policy = PPOBC("MlpPolicy", MultiWOZVecEnv(1)).policy
    assert policy.net_arch == {"pi": [128, 128], "vf": [128, 64]}
    assert (policy.skip, policy.temperature, policy.value_scale) == (True, 1, 40)
