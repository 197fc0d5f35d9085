"""`multiwoz-gym curves`: the learning curves of runs, as a picture and a table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import tyro

from multiwoz_agents import extras
from multiwoz_agents.experiments.groups import find_groups
from multiwoz_agents.outputs import check_new
from multiwoz_gym import InputError
from multiwoz_gym.engines.options import is_v1
from multiwoz_gym.files import write_atomically


@dataclass(frozen=True, kw_only=True)
class Curves:
    """Show the scores of runs on the dev suite as they trained, averaged over their seeds."""

    runs: Annotated[tuple[str, ...], tyro.conf.Positional, tyro.conf.arg(metavar="RUNS ...")]
    """Each is a run, a folder of runs, a sweep, or a quoted pattern such as 'runs/ppo-seed*'."""
    metrics: tuple[str, ...] = ()
    """Columns of the runs' curve.csv, such as turns. Default: served, or on v0 strict_success."""
    env: str | None = None
    """Of runs that trained on v1 beside v0, show the scores on this id. Default: MultiWOZ-v1."""
    axis: Literal["steps", "dialogues", "seconds"] = "steps"
    """What the picture's horizontal axis counts."""
    plot: Path | None = None
    """Draw the curves in this new file: .png, .pdf or .svg."""
    table: Path | None = None
    """Write their table to this new file, .csv or .md, instead of printing it."""


def main(argv: list[str]) -> None:
    options = tyro.cli(Curves, args=argv, prog="multiwoz-gym curves")
    extras.require("experiments")
    from multiwoz_agents.experiments import curves, plots

    writers = {".csv": curves.curves_as_csv, ".md": curves.curves_as_markdown}
    if not options.runs:
        raise InputError("Name at least one run or folder of runs.")
    if options.plot is None and options.axis != Curves.axis:
        raise InputError("--axis is for the picture: add --plot FILE.")
    for path, endings in ((options.plot, plots.PICTURE_ENDINGS), (options.table, tuple(writers))):
        if path is not None:
            if path.suffix.lower() not in endings:
                raise InputError(f"The name {path} must end in {' or '.join(endings)}.")
            check_new(path)

    groups = [group for source in options.runs for group in find_groups(source)]
    on_v1 = any(is_v1(curves.scored_in(group, options.env)) for group in groups)
    metrics = [name.lower().replace("-", "_") for name in options.metrics]
    metrics = metrics or ["served" if on_v1 else "strict_success"]
    found = [curves.Curve.of(group, metrics, options.env) for group in groups]
    if options.plot is not None:
        curves.plot_curves(found, metrics, options.axis, options.plot)
    if options.table is None:
        print(curves.curves_as_markdown(found, metrics), end="")
    else:
        table = writers[options.table.suffix.lower()](found, metrics)
        write_atomically(options.table, table.encode())
