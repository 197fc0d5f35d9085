"""The grid of a sweep: every combination of some settings, checked before anything runs."""

import itertools
import math
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from multiwoz_agents.demonstrations import load_demonstrations
from multiwoz_agents.experiments.conditions import Scoring
from multiwoz_agents.loading import load, load_network
from multiwoz_agents.settings import EnvironmentSettings, TrainSettings
from multiwoz_gym import InputError, evaluate, load_world
from multiwoz_gym.evaluation.agent import agent_for

MAX_COMBINATIONS = 10_000


def grid_points(base: TrainSettings, axes: dict[str, list[Any]]) -> dict[str, TrainSettings]:
    """Return the checked settings of each combination, under a label of the values that vary."""
    if (size := math.prod(map(len, axes.values()))) > MAX_COMBINATIONS:
        raise InputError(
            f"The grid has {size:,} combinations, and the limit is {MAX_COMBINATIONS:,}."
        )
    points = {}
    for values in itertools.product(*axes.values()):
        changes = dict(zip(axes, values, strict=True))
        label = " ".join(f"{name}={changes[name]}" for name in axes if len(axes[name]) > 1)
        # A cluster's workers have working folders of their own.
        points[label or "base"] = base.updated(changes).with_absolute_paths()
    return points


def check_inputs(points: Collection[TrainSettings], scorings: Iterable[Scoring]) -> None:
    """Try each input once, so that a wrong one stops the sweep before any training."""
    sources = {(s.demos, s.train_split, s.world) for s in points if s.uses_demonstrations}
    for demos, split, world in sources:
        load_demonstrations(demos, split, dialogues=2, env_options={"world": world})
    for init, world in {(s.init, s.world) for s in points if s.init}:
        agent_for(load_network(init), load_world(world))
    for environment in {settings.part(EnvironmentSettings) for settings in points}:
        evaluate(load("rules"), 1, **environment.options())
    for scoring in set(scorings):
        evaluate(load("rules"), **replace(scoring, dialogues=1).arguments())
