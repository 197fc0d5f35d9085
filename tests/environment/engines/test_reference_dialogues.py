"""Both engines against dialogues that were recorded in ConvLab-3 itself."""

import gzip
import json

import gymnasium as gym
import numpy as np
import pytest

import multiwoz_gym


def without_taxi_details(acts):
    arbitrary = (["taxi", "type"], ["taxi", "phone"])
    return [act[:3] if act[1:3] in arbitrary else act for act in acts]


def assert_same_turn(observation, info, recorded):
    assert info["user_acts"] == recorded["user_acts"]
    assert np.flatnonzero(observation).tolist() == recorded["observation"]
    assert np.flatnonzero(~info["legal_acts"]).tolist() == recorded["forbidden"]


@pytest.mark.parametrize("engine", ["convlab", "compiled"])
def test_every_recorded_dialogue_replays_exactly(shared, engine):
    with gzip.open(shared / "reference/dialogues.jsonl.gz") as lines:
        dialogues = [json.loads(line) for line in lines]
    assert len(dialogues) == 1000
    env = gym.make("MultiWOZ-v0", engine=engine)
    for dialogue in dialogues:
        options = {key: dialogue[key] for key in ("goal", "dialogue_seed")}
        observation, info = env.reset(options=options)
        assert info["goal"] == dialogue["goal"]
        assert_same_turn(observation, info, dialogue["start"])
        for turn in dialogue["turns"]:
            action = np.zeros(len(multiwoz_gym.SYSTEM_ACTS), np.int8)
            action[turn["action"]] = 1
            observation, reward, terminated, truncated, info = env.step(action)
            said = without_taxi_details(info["system_acts"])
            assert said == without_taxi_details(turn["system_acts"])
            assert_same_turn(observation, info, turn)
            assert (reward, terminated, truncated) == (turn["reward"], turn["terminated"], False)
        del info["outcome"]["served"]  # ConvLab has no such verdict.
        assert info["outcome"] == dialogue["outcome"]
