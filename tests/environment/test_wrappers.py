import gymnasium as gym
import numpy as np
import pytest

from multiwoz_agents import load
from multiwoz_gym import UniformInfo


def play(env):
    observation, info = env.reset(seed=0)
    agent, infos, terminated = load("rules"), [info], False
    while not terminated:
        action, _ = agent.predict(observation, action_masks=info["legal_acts"])
        observation, _, terminated, _, info = env.step(action)
        infos.append(info)
    return infos


def layout(entry):
    if isinstance(entry, dict):
        return {key: layout(value) for key, value in entry.items()}
    return type(entry), np.shape(entry)


@pytest.mark.parametrize("name", ["MultiWOZ-v0", "MultiWOZNoisy-v0"])
def test_every_info_has_the_same_keys_types_and_shapes(name):
    infos = play(UniformInfo(gym.make(name)))
    assert all(layout(info) == layout(infos[0]) for info in infos)
    assert infos[-1]["is_success"] == play(gym.make(name))[-1]["is_success"]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_minari_records_the_infos(tmp_path, monkeypatch):
    minari, _ = pytest.importorskip("minari"), pytest.importorskip("jax")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    collector = minari.DataCollector(UniformInfo(gym.make("MultiWOZ-v0")), record_infos=True)
    infos = play(collector)
    dataset = collector.create_dataset("multiwoz/recorded-v0")
    assert (dataset[0].infos["legal_acts"] == [info["legal_acts"] for info in infos]).all()
    assert dataset[0].infos["outcome"]["strict_success"].tolist()[-2:] == [False, True]
    assert isinstance(dataset.recover_environment(), UniformInfo)
