"""The pictures of the results page."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from multiwoz_agents.experiments.estimates import over_seeds
from multiwoz_agents.experiments.jobs import Result

Lines = Mapping[str, Sequence[Result]]
"""The results of each line's seeds, under its label."""

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#000000")
_MARKERS = "osD^vx"
_FIGURE_7_PANELS = {
    "success": "(a) Success",
    "strict_success": "(b) Strict success",
    "complete": "(c) Complete",
    "turns": "(d) Turns",
}


def draw_figure_7(lines: Lines, path: Path) -> None:
    figure = Figure(figsize=(9, 6.5), layout="constrained")
    panels = figure.subplots(2, 2).flat
    for axes, (metric, title) in zip(panels, _FIGURE_7_PANELS.items(), strict=True):
        _draw_curves(axes, lines, "dialogues", metric)
        axes.set(title=title, xlabel="Training dialogues")
    _save(figure, path)


def draw_learning_curves(lines: Lines, path: Path) -> None:
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    whole, top = figure.subplots(1, 2)
    for axes in (whole, top):
        _draw_curves(axes, lines, "steps", "strict_success")
        axes.set(xlabel="Training steps")
        axes.locator_params(axis="x", nbins=5)
    whole.set(title="Strict success")
    top.set(title="The same, from 75% up", ylim=(0.75, 1))
    _save(figure, path)


def draw_noise(lines: Lines, path: Path) -> None:
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    success, brevity = figure.subplots(1, 2)
    for axes, metric in ((success, "strict_success"), (brevity, "acts_per_turn")):
        for number, (label, results) in enumerate(lines.items()):
            by_rate = list(zip(*(result["scores"] for result in results), strict=True))
            rates = [seeds[0]["conditions"]["error_rate"] for seeds in by_rate]
            estimates = [over_seeds(seeds, metric) for seeds in by_rate]
            mean, margin = np.array([(each.mean, each.margin) for each in estimates if each]).T
            _draw_line(axes, number, label, rates, mean, mean - margin, mean + margin)
        axes.set(xlabel="Error rate")
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    success.set(title="Strict success", ylim=(max(success.get_ylim()[0], 0), 1))
    success.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    brevity.set(title="Acts a turn", ylim=(0, None))
    _save(figure, path)


def _draw_curves(axes: Axes, lines: Lines, x_name: str, metric: str) -> None:
    """The mean over seeds, in a band from the worst seed to the best."""
    for number, (label, results) in enumerate(lines.items()):
        curves = [result["training"]["dev_curve"] for result in results]
        x = np.mean([curve[x_name] for curve in curves], axis=0)
        y = np.array([curve[metric] for curve in curves], dtype=float)
        _draw_line(axes, number, label, x, y.mean(axis=0), y.min(axis=0), y.max(axis=0))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    if metric != "turns":
        axes.yaxis.set_major_formatter(PercentFormatter(1))


def _draw_line(
    axes: Axes,
    number: int,
    label: str,
    x: Sequence[float],
    mean: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> None:
    colour, marker = _COLOURS[number], _MARKERS[number]
    axes.plot(x, mean, color=colour, marker=marker, markersize=4, label=label.replace("`", ""))
    axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
    axes.grid(visible=True, alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)


def _save(figure: Figure, path: Path) -> None:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=2, frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110, metadata={"Software": None})
