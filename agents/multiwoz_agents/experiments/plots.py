"""Lines with bands around them, in the one style that all our pictures share."""

import io
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from multiwoz_gym.files import write_atomically

PICTURE_ENDINGS = ".png", ".pdf", ".svg"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"
_MARKERS = "osD^vx"


def draw_line(axes: Axes, number: int, label: str, x: Any, mean: Any, low: Any, high: Any) -> None:
    """Draw a line in its band. Its number picks its colour and marker."""
    colour, marker = _COLOURS[number % len(_COLOURS)], _MARKERS[number % len(_MARKERS)]
    axes.plot(x, mean, color=colour, marker=marker, markersize=4, label=label)
    axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
    axes.grid(visible=True, alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)


def draw_seeds(axes: Axes, number: int, label: str, axis: str, x: Any, y: Any) -> None:
    """Draw a learning curve from a row for each seed, in a band from the worst to the best."""
    draw_line(axes, number, label, x.mean(axis=0), y.mean(axis=0), y.min(axis=0), y.max(axis=0))
    axes.set(xlabel=f"Training {axis}")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.locator_params(axis="x", nbins=4)


def save_figure(figure: Figure, path: Path, legend_columns: int = 2) -> Path:
    """Add a legend of the first panel's lines, and write the picture."""
    lines = figure.axes[0].get_lines()
    legend = figure.legend(
        lines, [""] * len(lines), loc="outside lower center", ncols=legend_columns, frameon=False
    )
    # Set afterwards, since matplotlib hides a label that starts with _ and reads $ as maths.
    for text, line in zip(legend.get_texts(), lines, strict=True):
        text.set(text=line.get_label(), parse_math=False)
    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix[1:].lower(), dpi=110, bbox_inches="tight")
    write_atomically(path, picture.getvalue())
    return path
