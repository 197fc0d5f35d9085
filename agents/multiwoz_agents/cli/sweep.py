"""`multiwoz-gym sweep`: train over a grid of settings and seeds."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import rich.box
import tyro
from rich.table import Table
from rich.text import Text

from multiwoz_agents import extras
from multiwoz_agents.experiments.conditions import Scoring
from multiwoz_agents.experiments.jobs import Job, Workspace
from multiwoz_agents.experiments.workers import Workers, raise_for_failures
from multiwoz_agents.settings import TrainSettings, preset, read_settings
from multiwoz_agents.settings.files import plain_name
from multiwoz_gym import InputError

_COLUMNS = ("strict_success", "turns", "acts_per_turn", "inform_f1")


@dataclass(frozen=True, kw_only=True)
class Sweep(Workers):
    """Train every combination of settings with every seed. Run it again to finish what is left."""

    settings: Annotated[
        tuple[str, ...], tyro.conf.Positional, tyro.conf.arg(metavar="NAME=VALUES ...")
    ] = ()
    """Settings of `train` with their values, such as learning_rate=1e-4,5e-4 steps=500000."""
    preset: str | None = None
    """The preset to start from. Default: the one that --config names, or `default`."""
    config: Path | None = None
    """A YAML or JSON file of settings to start from."""
    seeds: tuple[int, ...] = (0, 1, 2)
    """The training seeds."""
    out: Path = Path("runs/sweep")
    """The folder for the runs, and for a JSON result of each."""
    dialogues: int = 2000
    """How many dialogues score each run, on the convlab engine and at its own error rate."""
    suite: Literal["dev", "test"] = "dev"
    """Choose settings on dev, and keep test for what you report."""


def main(argv: list[str]) -> None:
    sweep = tyro.cli(Sweep, args=argv, prog="multiwoz-gym sweep")
    extras.require("experiments")
    if not sweep.seeds or sweep.dialogues < 1:
        raise InputError("A sweep needs at least one seed in --seeds, and --dialogues above 0.")
    if sweep.config is None:
        base = preset(sweep.preset or "default")
    else:
        base = read_settings(sweep.config, sweep.preset)
    scoring = Scoring(dialogues=sweep.dialogues, suite=sweep.suite)
    jobs = {
        label: [
            Job(
                f"{number}-{re.sub(r'[^A-Za-z0-9_.=-]+', '-', label)[:100]}/seed-{seed}",
                replace(settings, seed=seed),
                (replace(scoring, error_rate=settings.error_rate),),
            )
            for seed in dict.fromkeys(sweep.seeds)
        ]
        for number, (label, settings) in enumerate(
            grid_points(base, parse_axes(sweep.settings)).items(), start=1
        )
    }
    out = sweep.out.expanduser().resolve()
    workspace = Workspace(out / "runs", out / "results")
    failures = sweep.run([job for row in jobs.values() for job in row], workspace)
    print(f"{sweep.dialogues:,} dialogues of {scoring.heading()}; means with 95% intervals")
    rich.get_console().print(_table(jobs, workspace), crop=False)
    print(f"Each result in {workspace.results} names its run in {workspace.runs}.")
    raise_for_failures(failures)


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


def _table(jobs: dict[str, list[Job]], workspace: Workspace) -> Table:
    from multiwoz_agents.experiments.estimates import over_seeds

    headers = (metric.replace("_", " ") for metric in _COLUMNS)
    table = Table("settings", "seeds", *headers, box=rich.box.SIMPLE_HEAD)
    table.columns[0].min_width = max(len(word) for label in jobs for word in label.split())
    for label, row in jobs.items():
        seeds = [result["scores"][0] for job in row if (result := workspace.result(job))]
        estimates = (over_seeds(seeds, metric) for metric in _COLUMNS)
        cells = (f"{each.mean:.3f} ±{each.margin:.3f}" if each else "" for each in estimates)
        table.add_row(Text(label), str(len(seeds)), *cells)
    return table
