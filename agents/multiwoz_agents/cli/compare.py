"""`multiwoz-gym compare`: two agents, or two groups of runs, on the same goals."""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import tyro

import multiwoz_gym
from multiwoz_agents import extras
from multiwoz_agents.cli.evaluate_text import TextOptions, evaluate_text_agent, plays_in_words
from multiwoz_agents.experiments.conditions import Scoring
from multiwoz_agents.experiments.groups import find_groups, find_runs
from multiwoz_agents.experiments.tasks import RESULT_FILE, TaskResult
from multiwoz_agents.loading import is_built_in, load
from multiwoz_agents.outputs import print_wrapped
from multiwoz_agents.runs import Run
from multiwoz_agents.trained_in import where_trained
from multiwoz_gym import InputError
from multiwoz_gym.engines.options import TEXT_ENV_ID, describe_left_out
from multiwoz_gym.evaluation.estimates import scores_of, summary_over_seeds
from multiwoz_gym.evaluation.report import FORMATS

_SOURCE = Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="AGENT")]


@dataclass(frozen=True, kw_only=True)
class Compare(Scoring):
    """Play the same goals with two agents or groups of runs, and give A - B with its interval."""

    a: _SOURCE
    """An agent as for evaluate, or a group: a sweep, a folder of runs, or a quoted pattern.
    Or the folder of a task's result, or the .jsonl journal of a text agent's evaluation."""
    b: _SOURCE
    """The agent or group to compare it with."""
    json: bool = False
    """Print one JSON object instead of tables."""


def main(argv: list[str]) -> None:
    options = tyro.cli(Compare, args=argv, prog="multiwoz-gym compare")
    sources = options.a, options.b
    are_tasks = any(
        not is_built_in(s) and Path(s, RESULT_FILE).expanduser().is_file() for s in sources
    )
    if any(source.endswith(".jsonl") for source in sources):
        options = replace(options, env=options.env or TEXT_ENV_ID)
    scored = _stored if are_tasks else _in_words if plays_in_words(options, *sources) else _played
    # Whatever someone's agent prints must not break the JSON.
    with redirect_stdout(sys.stderr):
        conditions, heading, a, b, differences = scored(options)
    if options.json:
        sides = {"a": {"agent": options.a, **a}, "b": {"agent": options.b, **b}}
        print(json.dumps({"conditions": conditions, **sides, "differences": differences}))
        return

    seeds = [side.get("seeds", 1) for side in (a, b)]
    for letter, source, count, side in zip("AB", sources, seeds, (a, b), strict=True):
        layer = ", through SummaryActions" * side.get("scripted_layer", False)
        print(f"{letter}: {source}{layer}" + f" ({count} seeds)" * (count > 1))
    print_wrapped(f"{a['dialogues']:,} dialogues of {heading}")
    if left_out := a["left_out"]["reasons"]:
        print_wrapped(describe_left_out(left_out))
    print(f"\n{a['environment'].partition(',')[0]:<18}{'A':>9}{'B':>9}{'A - B':>10}   95% interval")
    for metric, change in differences.items():
        form, low, high = FORMATS.get(metric, ".2f"), change["low"], change["high"]
        print(
            f"{metric.replace('_', ' '):<18}{a[metric]:>9{form}}{b[metric]:>9{form}}"
            f"{change['difference']:>+10{form}}   {low:+{form}} to {high:+{form}}"
            + (" *" if low > 0 or high < 0 else "")
        )
    covered = "the goals and each group's seeds" if max(seeds) > 1 else "the goals, not the seeds"
    print(f"\nThe intervals cover {covered}.\n* The interval leaves out 0.")


def _in_words(options: Compare) -> tuple[Any, ...]:
    conditions, reports = {"env": TEXT_ENV_ID}, []
    for source in (options.a, options.b):
        if source.endswith(".jsonl"):
            report = multiwoz_gym.TextReport.from_journal(source)
        else:
            _, report, result = evaluate_text_agent(source, options, TextOptions())
            conditions = result["conditions"]
        reports.append(report)
    a, b = reports
    heading = f"revision {a.revision}, the world {a.world}"
    return conditions, heading, a.summary, b.summary, multiwoz_gym.compare(a, b)


def _played(options: Compare) -> tuple[Any, ...]:
    """Return the conditions and their heading, each side's summary, and the differences."""
    sides = [_agents(source, options.world) for source in (options.a, options.b)]
    options = where_trained(options, sides[0] + sides[1])
    arguments = options.arguments()
    reports = [[multiwoz_gym.evaluate(agent, **arguments) for agent in side] for side in sides]
    if max(map(len, reports)) > 1:
        a, b = (summary_over_seeds(list(map(scores_of, side))) for side in reports)
    else:
        a, b = (side[0].summary for side in reports)
    return options.conditions(arguments), options.heading(), a, b, multiwoz_gym.compare(*reports)


def _stored(options: Compare) -> tuple[Any, ...]:
    """Return the same of two results of `task`."""
    if options != Compare(a=options.a, b=options.b, json=options.json):
        raise InputError("A task fixes how its results are scored, so --json is the only option.")
    a, b = map(TaskResult.read, (options.a, options.b))
    heading = f"the task {a.task}, {a.suite} suite"
    return {"task": a.task, "suite": a.suite}, heading, a.summary, b.summary, a.differences(b)


def _agents(source: str, world: str | None) -> list[multiwoz_gym.Agent]:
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
