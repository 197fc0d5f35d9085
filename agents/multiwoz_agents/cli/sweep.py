"""`multiwoz-gym sweep`: train over a grid of settings and seeds."""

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
from multiwoz_agents.experiments.fingerprints import is_opaque
from multiwoz_agents.experiments.grid import check_inputs, grid_points
from multiwoz_agents.experiments.jobs import Job
from multiwoz_agents.experiments.workers import Workers, raise_for_failures
from multiwoz_agents.outputs import print_wrapped
from multiwoz_agents.settings import (
    FILE_SETTINGS,
    V1,
    EnvironmentSettings,
    TrainSettings,
    starting_point,
)
from multiwoz_agents.settings.files import plain_name
from multiwoz_agents.trained_in import trains_on_both
from multiwoz_agents.training.checks import check_new_runs
from multiwoz_gym import InputError
from multiwoz_gym.engines.options import describe_left_out
from multiwoz_gym.evaluation.estimates import Scores, over_seeds
from multiwoz_gym.evaluation.playing import MAX_DIALOGUES
from multiwoz_gym.evaluation.summaries import WIDTH, printable

_COLUMNS = ("served", "strict_success", "turns", "acts_per_turn", "inform_f1")


@dataclass(frozen=True, kw_only=True)
class Sweep(Workers, EnvironmentSettings):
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
    score_domains: tuple[str, ...] = ()
    """Score on the goals of these domains, whatever a run trained on."""
    score_goals: Path | None = None
    """Score on this file of goals, whatever a run trained on."""
    score_user: str | None = None
    """Score with this user, whichever a run trained with."""
    dialogues: int | None = None
    """How many dialogues score each run. Default: 2,000, or each of the given goals once."""
    suite: Literal["dev", "test"] = "dev"
    """Choose settings on dev, and keep test for what you report."""
    engine: Literal["convlab", "compiled"] | None = None
    """The engine that scores. convlab plays v0, and is its default; compiled is faster."""

    def grid(self) -> dict[str, TrainSettings]:
        """Return the settings of each combination, under its label."""
        axes = parse_axes(self.settings)
        for name, value in vars(self.part(EnvironmentSettings)).items():
            if value not in (None, ()):
                if name in axes:
                    raise InputError(f"Give {name} either as an option or as {name}=, not both.")
                axes[name] = [value]
        base, unchanged = starting_point(self.preset, self.config)
        points = grid_points(base, axes)
        for world in {settings.world for settings in points.values()}:
            runs = [settings for settings in points.values() if settings.world == world]
            check_new_runs(runs, unchanged.in_world(world) if world else unchanged)
        return points

    def scoring(self, settings: TrainSettings) -> Scoring:
        """Return the environment that a run trained in, but for what the score options change."""
        domains, goals = self.score_domains, self.score_goals
        if not domains and not goals:
            domains, goals = settings.domains, Path(settings.goals) if settings.goals else None
        # As a run's own files are, a fitted user's is found from any working folder.
        user = replace(settings, user=self.score_user or settings.user).with_absolute_paths().user
        on_both = trains_on_both(settings, settings.dialogues, settings.num_envs)
        on_v1 = on_both and user is None and self.engine != "convlab"
        return Scoring(
            dialogues=self.dialogues,
            suite=self.suite,
            env=V1 if on_v1 else settings.env,
            world=settings.world,
            engine=self.engine,
            domains=domains,
            goals=None if goals is None else str(goals.expanduser().resolve()),
            user=user,
            error_rate=settings.error_rate,
        )


def main(argv: list[str]) -> None:
    sweep = tyro.cli(Sweep, args=argv, prog="multiwoz-gym sweep")
    extras.require("experiments")
    if not sweep.seeds or (
        sweep.dialogues is not None and not 0 < sweep.dialogues <= MAX_DIALOGUES
    ):
        raise InputError(
            f"A sweep needs some --seeds, and --dialogues from 1 to {MAX_DIALOGUES:,}."
        )
    points = sweep.grid()
    scorings = {label: sweep.scoring(settings) for label, settings in points.items()}
    check_inputs(points.values(), scorings.values())
    parts = *points.values(), *scorings.values()
    names = set(FILE_SETTINGS) - {"world"}  # Every world has a hash.
    inputs = {str(given) for p in parts for name in names if (given := vars(p).get(name))}
    opaque = sorted(filter(is_opaque, inputs))
    workspace = sweep.workspace(sweep.out / "runs", sweep.out / "results", opaque)
    jobs = {
        label: [
            Job(
                f"{number}-{re.sub(r'[^A-Za-z0-9_.=-]+', '-', label)[:100]}/seed-{seed}",
                replace(settings, seed=seed),
                (scorings[label],),
            )
            for seed in dict.fromkeys(sweep.seeds)
        ]
        for number, (label, settings) in enumerate(points.items(), start=1)
    }
    failures = sweep.run([job for row in jobs.values() for job in row], workspace)
    by_heading: dict[str, dict[str, list[Scores]]] = {}
    for label, row in jobs.items():
        seeds = [result["scores"][0] for job in row if (result := workspace.result(job))]
        by_heading.setdefault(scorings[label].heading(), {})[label] = seeds
    for heading, rows in by_heading.items():
        _print_table(heading, rows)
    print_wrapped(f"Each result in {workspace.results} names its run in {workspace.runs}.")
    raise_for_failures(failures)


def parse_axes(texts: Sequence[str]) -> dict[str, list[Any]]:
    """Read `name=value,value`. The values are a YAML list's, so `[0.5,1],[0.9,1]` gives pairs."""
    import yaml

    axes = {}
    for text in texts:
        name, _, written = text.partition("=")
        try:
            values = yaml.safe_load(f"[{written}]")
        except (yaml.YAMLError, ValueError, RecursionError):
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


def _print_table(heading: str, rows: dict[str, list[Scores]]) -> None:
    if (first := next((seeds[0] for seeds in rows.values() if seeds), None)) is None:
        return
    print_wrapped(f"Scored on {first['dialogues']:,} dialogues of {heading}; ± is a 95% interval")
    table = Table(box=rich.box.SIMPLE_HEAD, width=WIDTH, collapse_padding=True, pad_edge=False)
    table.add_column("settings", overflow="fold", ratio=1)
    metrics = [metric for metric in _COLUMNS if metric in first]
    for header in ("seeds", *metrics):
        table.add_column(header.replace("_", " "), justify="right", width=7)
    for label, seeds in rows.items():
        estimates = (over_seeds(seeds, metric) for metric in metrics)
        cells = (f"{each.value:.3f} ±{each.margin:.3f}" if each else "" for each in estimates)
        table.add_row(Text(printable(label)), str(len(seeds)), *cells)
    rich.get_console().print(table, crop=False)
    if reasons := first["left_out"]["reasons"]:
        print_wrapped(describe_left_out(reasons))
