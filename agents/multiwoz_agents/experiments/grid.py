"""A sweep's grid: every combination of the values given for some settings."""

import itertools
from collections.abc import Sequence
from typing import Any

from multiwoz_agents.settings import TrainSettings
from multiwoz_agents.settings.files import plain_name
from multiwoz_gym import InputError


def parse_axes(texts: Sequence[str]) -> dict[str, list[Any]]:
    """Read `name=value,value`. The values are a YAML list's, so `[0.5,1],[0.9,1]` gives pairs."""
    import yaml

    axes = {}
    for text in texts:
        name, _, written = text.partition("=")
        try:
            values = yaml.safe_load(f"[{written}]")
        except yaml.YAMLError:
            values = []
        if not values:
            raise InputError(f"Can't read {text!r}. Write it like learning_rate=1e-4,5e-4.")
        name = plain_name(name)
        if name in ("seed", "out"):
            option = "--seeds" if name == "seed" else "--out"
            raise InputError(f"A sweep sets {name} itself: use {option}.")
        if name in axes:
            raise InputError(f"{name} is given twice. List its values once, with commas between.")
        axes[name] = values
    return axes


def grid_points(base: TrainSettings, axes: dict[str, list[Any]]) -> dict[str, TrainSettings]:
    """The settings of each combination, all checked, under a label of the values that vary."""
    points = {}
    for values in itertools.product(*axes.values()):
        changes = dict(zip(axes, values, strict=True))
        label = " ".join(f"{name}={changes[name]}" for name in axes if len(axes[name]) > 1)
        # A cluster's workers have working folders of their own.
        points[label or "base"] = base.updated(changes).with_absolute_paths()
    return points
