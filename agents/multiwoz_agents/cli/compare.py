"""`multiwoz-gym compare`: two agents, or two groups of runs, on the same goals."""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Annotated

import tyro

import multiwoz_gym
from multiwoz_agents import extras
from multiwoz_agents.experiments.conditions import Scoring
from multiwoz_agents.experiments.groups import find_groups, find_runs
from multiwoz_agents.loading import is_built_in, load
from multiwoz_agents.outputs import print_wrapped
from multiwoz_agents.runs import Run
from multiwoz_agents.trained_in import where_trained
from multiwoz_gym import InputError
from multiwoz_gym.engines.options import describe_left_out
from multiwoz_gym.evaluation.estimates import scores_of, summary_over_seeds
from multiwoz_gym.evaluation.report import FORMATS

_SOURCE = Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="AGENT")]


@dataclass(frozen=True, kw_only=True)
class Compare(Scoring):
    """Play the same goals with two agents or groups of runs, and give A - B with its interval."""

    a: _SOURCE
    """An agent as for evaluate, or a group: a sweep, a folder of runs, or a quoted pattern."""
    b: _SOURCE
    """The agent or group to compare it with."""
    json: bool = False
    """Print one JSON object instead of tables."""


def main(argv: list[str]) -> None:
    """Run the command."""
    options = tyro.cli(Compare, args=argv, prog="multiwoz-gym compare")
    # Whatever someone's agent prints must not break the JSON.
    with redirect_stdout(sys.stderr):
        sides = [_agents(source, options.world) for source in (options.a, options.b)]
        options = where_trained(options, sides[0] + sides[1])
        arguments = options.arguments()
        reports = [[multiwoz_gym.evaluate(agent, **arguments) for agent in side] for side in sides]
    (first, *more_a), (second, *more_b) = reports
    if more_a or more_b:
        a, b = (summary_over_seeds(list(map(scores_of, side))) for side in reports)
    else:
        a, b = first.summary, second.summary
    differences = multiwoz_gym.compare(*reports)
    if options.json:
        result = {
            "conditions": options.conditions(arguments),
            "a": {"agent": options.a, **a},
            "b": {"agent": options.b, **b},
            "differences": differences,
        }
        print(json.dumps(result))
        return

    for letter, source, side in zip("AB", (options.a, options.b), sides, strict=True):
        print(f"{letter}: {source}" + (f" ({len(side)} seeds)" if len(side) > 1 else ""))
    print_wrapped(f"{a['dialogues']:,} dialogues of {options.heading()}")
    if first.left_out:
        print_wrapped(describe_left_out(first.left_out))
    print(f"\n{options.env_id:<18}{'A':>9}{'B':>9}{'A - B':>10}   95% interval")
    for metric, change in differences.items():
        form, low, high = FORMATS[metric], change["low"], change["high"]
        print(
            f"{metric.replace('_', ' '):<18}{a[metric]:>9{form}}{b[metric]:>9{form}}"
            f"{change['difference']:>+10{form}}   {low:+{form}} to {high:+{form}}"
            + (" *" if low > 0 or high < 0 else "")
        )
    covered = "the goals and each group's seeds" if more_a or more_b else "the goals, not the seeds"
    print(f"\nThe intervals cover {covered}.\n* The interval leaves out 0.")


def _agents(source: str, world: str | None) -> list[multiwoz_gym.Agent]:
    """Load one agent, or each run of a group."""
    if is_built_in(source) or Run(source).last_checkpoint.exists() or not find_runs(source):
        return [load(source, world)]
    extras.require("experiments")
    group, *others = find_groups(source)
    if others:
        labels = "".join(f"\n  {each.label}" for each in (group, *others))
        raise InputError(
            f"The runs of {source} differ in more than their seeds. Name one folder of a sweep's "
            f"results/, or a pattern that matches one of these groups:{labels}"
        )
    if unfinished := [run.folder for run in group.runs if not run.finished]:
        raise InputError(f"{unfinished[0]} has not finished. Resume it, or leave it out.")
    return [load(run.folder, world) for run in group.runs]
