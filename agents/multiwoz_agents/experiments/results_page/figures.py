"""The pictures of the results page."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from multiwoz_agents.experiments.estimates import over_seeds
from multiwoz_agents.experiments.jobs import Result
from multiwoz_agents.experiments.plots import draw_line, save_figure

Lines = Mapping[str, Sequence[Result]]
"""The results of each line's seeds, under its label."""

# The points of the paper's Figure 7 that its text gives as numbers, after so many dialogues.
_PAPER_POINTS = {
    "success": {500: 0.88, 1000: 0.918},
    "strict_success": {500: 0.88, 1000: 0.918},
    "complete": {500: 0.886, 1000: 0.932},
}
_FIGURE_7_PANELS = {
    "success": "(a) Success",
    "strict_success": "(b) Strict success",
    "complete": "(c) Complete",
    "successful_turns": "(d) Turns of successful dialogues",
}


def draw_figure_7(lines: Lines, path: Path) -> None:
    """Draw the four panels of the paper's Figure 7, with its own points as stars.

    :param lines: The results of each line's seeds, under its label.
    :param path: The picture's file.
    """
    figure = Figure(figsize=(9, 6.5), layout="constrained")
    panels = figure.subplots(2, 2).flat
    for axes, (metric, title) in zip(panels, _FIGURE_7_PANELS.items(), strict=True):
        _draw_curves(axes, lines, "dialogues", metric)
        if points := _PAPER_POINTS.get(metric):
            axes.plot(*zip(*points.items(), strict=True), "k*", markersize=11, label="The paper")
        axes.set(title=title, xlabel="Training dialogues")
    save_figure(figure, path)


def draw_learning_curves(lines: Lines, path: Path) -> None:
    """Draw strict success against the steps of training.

    :param lines: The results of each line's seeds, under its label.
    :param path: The picture's file.
    """
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    whole, top = figure.subplots(1, 2)
    for axes in (whole, top):
        _draw_curves(axes, lines, "steps", "strict_success")
        axes.set(xlabel="Training steps")
        axes.locator_params(axis="x", nbins=5)
    whole.set(title="Strict success")
    top.set(title="The same, from 75% up", ylim=(0.75, 1))
    save_figure(figure, path)


def draw_noise(lines: Lines, path: Path) -> None:
    """Draw strict success and acts a turn against the error rate.

    :param lines: The results of each line's seeds, under its label.
    :param path: The picture's file.
    """
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    success, brevity = figure.subplots(1, 2)
    for axes, metric in ((success, "strict_success"), (brevity, "acts_per_turn")):
        for number, (label, results) in enumerate(lines.items()):
            by_rate = list(zip(*(result["scores"] for result in results), strict=True))
            rates = [seeds[0]["conditions"]["error_rate"] for seeds in by_rate]
            estimates = [over_seeds(seeds, metric) for seeds in by_rate]
            mean, margin = np.array([(each.mean, each.margin) for each in estimates if each]).T
            draw_line(
                axes, number, label.replace("`", ""), rates, mean, mean - margin, mean + margin
            )
        axes.set(xlabel="Error rate")
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    success.set(title="Strict success", ylim=(max(success.get_ylim()[0], 0), 1))
    success.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    brevity.set(title="Acts a turn", ylim=(0, None))
    save_figure(figure, path)


def _draw_curves(axes: Axes, lines: Lines, x_name: str, metric: str) -> None:
    """The mean over seeds, in a band from the worst seed to the best."""
    for number, (label, results) in enumerate(lines.items()):
        curves = [result["training"]["dev_curve"] for result in results]
        if not all(metric in curve for curve in curves):
            continue
        x = np.mean([curve[x_name] for curve in curves], axis=0)
        y = np.array([curve[metric] for curve in curves], dtype=float)
        draw_line(
            axes, number, label.replace("`", ""), x, y.mean(axis=0), y.min(axis=0), y.max(axis=0)
        )
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    if metric != "successful_turns":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
