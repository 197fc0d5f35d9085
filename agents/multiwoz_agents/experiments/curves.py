"""The learning curves of groups of runs, as a table and as a picture."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from multiwoz_agents.experiments.conditions import describe_environment
from multiwoz_agents.experiments.groups import RunGroup
from multiwoz_agents.experiments.markup import as_markdown, csv_table, markdown_table
from multiwoz_agents.experiments.plots import draw_seeds, save_figure
from multiwoz_agents.runs import CURVE_SCORES
from multiwoz_agents.settings import V0, V1
from multiwoz_agents.trained_in import trains_on_both
from multiwoz_gym import InputError
from multiwoz_gym.evaluation.intervals import t_margin
from multiwoz_gym.evaluation.summaries import WIDTH

AXES = "steps", "dialogues", "seconds"


def scored_in(group: RunGroup, env: str | None) -> str:
    """Return the id whose scores a curve shows: `env`, or else the one where its runs belong."""
    settings = group.runs[0].settings()
    on_both = trains_on_both(settings, settings.dialogues, settings.num_envs)
    recorded = (V1, V0) if on_both else (settings.env_id,)
    if env not in (None, *recorded):
        raise InputError(f"The curve of {group.label} has only scores on {' and '.join(recorded)}.")
    return env or recorded[0]


@dataclass(frozen=True)
class Curve:
    """The scores of a group of runs on the dev suite, checkpoint by checkpoint."""

    label: str
    environment: str
    columns: dict[str, NDArray[np.float64]]
    """For each axis and each metric, an array with a row for each seed."""

    @classmethod
    def of(cls, group: RunGroup, metrics: Sequence[str], env: str | None = None) -> "Curve":
        """Read the curves of a group, as far as all of its runs have come."""
        settings, env = group.runs[0].settings(), scored_in(group, env)
        prefix = "v1_" * (env != settings.env_id)
        sources = {name: prefix * (name in CURVE_SCORES) + name for name in (*AXES, *metrics)}
        curves = []
        for run in group.runs:
            if not run.curve_file.exists() or not (curve := run.curve()):
                raise InputError(f"{run.folder} has no curve yet. Let it reach a checkpoint.")
            if unknown := [column for column in sources.values() if column not in curve[0]]:
                known = ", ".join(name for name in curve[0] if name not in AXES)
                raise InputError(
                    f"The curve of {run.folder} has no {unknown[0]}. It has {known}."
                    + f" Those without v1_ need --env {V0}." * bool(prefix)
                )
            curves.append(curve)
        points = min(map(len, curves))
        columns = {
            name: np.array([[row[column] for row in curve[:points]] for curve in curves])
            for name, column in sources.items()
        }
        world = group.runs[0].world_entries()
        environment = describe_environment(vars(settings) | {"env": env} | world)
        if not prefix and any(metric.startswith("v1_") for metric in metrics):
            environment += " (v1 scores: MultiWOZ-v1)"
        return cls(group.label, environment, columns)

    @property
    def seeds(self) -> int:
        return len(self.columns["steps"])

    def mean(self, name: str) -> NDArray[np.float64]:
        return self.columns[name].mean(axis=0)

    def margin(self, name: str) -> NDArray[np.float64]:
        """Return half the 95% interval over seeds at each checkpoint, or NaN for one seed."""
        return np.array([t_margin(at) if self.seeds > 1 else np.nan for at in self.columns[name].T])


def curves_as_csv(curves: Sequence[Curve], metrics: Sequence[str]) -> str:
    """Return a line for each checkpoint of each curve, with a mean and a margin for each metric."""
    headers = ["runs", "seeds", *AXES, *(name + end for name in metrics for end in ("", "_margin"))]
    lines = []
    for curve in curves:
        columns = [curve.mean(axis) for axis in AXES]
        columns += [of(name) for name in metrics for of in (curve.mean, curve.margin)]
        for point in np.transpose(columns).tolist():
            numbers = (None if np.isnan(number) else round(number, 6) for number in point)
            lines.append([curve.label, curve.seeds, *numbers, curve.environment])
    return csv_table([*headers, "environment"], lines)


def curves_as_markdown(curves: Sequence[Curve], metrics: Sequence[str]) -> str:
    """Return tables for each curve, with two metrics each so that they fit a terminal."""
    blocks = []
    for curve in curves:
        about = f"{curve.label} (seeds: {curve.seeds}), on the dev suite of {curve.environment}:"
        blocks.append(textwrap.fill(as_markdown(about), WIDTH, break_long_words=False))
        for pair in (metrics[at : at + 2] for at in range(0, len(metrics), 2)):
            columns = [[f"{mean:,.0f}" for mean in curve.mean(axis)] for axis in AXES]
            columns += [list(map(_cell, curve.mean(name), curve.margin(name))) for name in pair]
            headers = [*AXES, *(name.replace("_", " ") for name in pair)]
            blocks.append(markdown_table(headers, zip(*columns, strict=True), labels=0))
    return "\n\n".join(blocks) + "\n"


def plot_curves(curves: Sequence[Curve], metrics: Sequence[str], axis: str, path: Path) -> None:
    """Draw a panel for each metric, with each mean in a band from the worst seed to the best."""
    size = 2 + 4 * len(metrics), 3.6 + 0.25 * len(curves)
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(1, len(metrics), squeeze=False).flat
    for axes, name in zip(panels, metrics, strict=True):
        for number, curve in enumerate(curves):
            label = f"{curve.label}, on {curve.environment}"
            draw_seeds(axes, number, label, axis, curve.columns[axis], curve.columns[name])
        axes.set(title=name.replace("_", " ").capitalize())
    save_figure(figure, path, legend_columns=1)


def _cell(mean: float, margin: float) -> str:
    if np.isnan(mean):
        return ""
    return f"{mean:.3f}" if np.isnan(margin) else f"{mean:.3f} ± {margin:.3f}"
