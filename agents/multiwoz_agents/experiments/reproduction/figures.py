"""The figures of the published experiments."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from multiwoz_agents.experiments.plots import draw_line, draw_seeds, save_figure
from multiwoz_agents.experiments.reproduction.tables import StoredRow
from multiwoz_gym.evaluation.estimates import over_seeds

FigureMaker = Callable[[Sequence[StoredRow], Path], Path]
"""Draws the rows that have results into a folder, and returns the file."""

# Each panel's title, and the points that the paper's text gives, after so many dialogues.
_FIGURE_7_PANELS = {
    "success": ("(a) Success", {500: 0.88, 1000: 0.918}),
    "strict_success": ("(b) Strict success", {500: 0.88, 1000: 0.918}),
    "complete": ("(c) Complete", {500: 0.886, 1000: 0.932}),
    "successful_turns": ("(d) Turns of successful dialogues", {}),
}


def figure_7(rows: Sequence[StoredRow], folder: Path) -> Path:
    """Draw the four panels of the paper's Figure 7, with its own points as stars."""
    figure = Figure(figsize=(9, 6.5), layout="constrained")
    panels = figure.subplots(2, 2).flat
    for axes, (metric, (title, points)) in zip(panels, _FIGURE_7_PANELS.items(), strict=True):
        _draw_curves(axes, rows, "dialogues", metric)
        if points:
            axes.plot(*zip(*points.items(), strict=True), "k*", markersize=11, label="The paper")
        axes.set(title=title)
    figure.suptitle(f"{rows[0].environment()}, dev suite")
    return save_figure(figure, folder / "figure-7.png")


def baselines(rows: Sequence[StoredRow], folder: Path) -> Path:
    """Draw strict success against the steps of training, for the rows that play any."""
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    whole, top = figure.subplots(1, 2)
    playing = [row for row in rows if row.results[0]["training"]["steps"]]
    for axes in (whole, top):
        _draw_curves(axes, playing, "steps", "strict_success")
    whole.set(title="Strict success")
    top.set(title="The same, from 75% up", ylim=(0.75, 1))
    figure.suptitle(f"{rows[0].environment()}, dev suite")
    return save_figure(figure, folder / "baselines.png")


def noise(rows: Sequence[StoredRow], folder: Path) -> Path:
    """Draw strict success and acts a turn against the error rate, in their 95% intervals."""
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    success, brevity = figure.subplots(1, 2)
    for axes, metric in ((success, "strict_success"), (brevity, "acts_per_turn")):
        for number, row in enumerate(rows):
            rates = [scores["conditions"]["error_rate"] for scores in row.results[0]["scores"]]
            estimates = [over_seeds(row.seeds(at), metric) for at in range(len(rates))]
            mean, margin = np.array([(each.value, each.margin) for each in estimates if each]).T
            label = row.label.replace("`", "")
            draw_line(axes, number, label, rates, mean, mean - margin, mean + margin)
        axes.set(xlabel="Error rate")
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    success.set(title="Strict success", ylim=(max(success.get_ylim()[0], 0), 1))
    success.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    brevity.set(title="Acts a turn", ylim=(0, None))
    figure.suptitle(f"{rows[0].environment()} with a noisy channel, test suite")
    return save_figure(figure, folder / "noise.png")


def _draw_curves(axes: Axes, rows: Sequence[StoredRow], axis: str, metric: str) -> None:
    for number, row in enumerate(rows):
        curves = [result["training"]["dev_curve"] for result in row.results]
        if all(metric in curve for curve in curves):
            x, y = (np.array([curve[name] for curve in curves], float) for name in (axis, metric))
            draw_seeds(axes, number, row.label.replace("`", ""), axis, x, y)
    if metric != "successful_turns":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
