"""`multiwoz-gym train`."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tyro
from rich.console import Console
from rich.table import Table

from multiwoz_agents.cli.resuming import resume_arguments
from multiwoz_agents.extras import require
from multiwoz_agents.runs import CURVE_SCORES, Run
from multiwoz_agents.settings import FILE_SETTINGS, PRESETS, TrainSettings, starting_point
from multiwoz_agents.training import resume, train

_PROGRAM = "multiwoz-gym train"
_DESCRIPTION = f"""{TrainSettings.__doc__}

--preset NAME    start from these settings: {", ".join(PRESETS)}
--config FILE    change them by a YAML or JSON file; the options below change them again
--resume DIR     finish a run that was stopped, with the settings that it began with;
                 --demos, --goals, --init, --user and --world then say where a file has moved to"""


def main(argv: list[str]) -> None:
    if resuming := resume_arguments(_PROGRAM, argv, FILE_SETTINGS):
        folder = resume(progress=True, **resuming)
    else:
        # These decide the defaults of all other options, so they are read first.
        parser = argparse.ArgumentParser(_PROGRAM, add_help=False, allow_abbrev=False)
        parser.add_argument("--preset")
        parser.add_argument("--config", type=Path)
        parser.add_argument("--world")
        first, others = parser.parse_known_args(argv)
        if first.config is not None:
            require("sb3")
        defaults, unchanged = starting_point(first.preset, first.config, first.world)
        settings = tyro.cli(
            TrainSettings, default=defaults, args=others, prog=_PROGRAM, description=_DESCRIPTION
        )
        folder = train(settings, progress=True, changed_from=unchanged)
    _show(Run(folder))


def _show(run: Run) -> None:
    scores, curve = run.scores(), run.curve()
    columns = {"start, dev": curve[0], "end, dev": curve[-1]}
    if scores["test"]:
        columns["end, test (95% interval)"] = scores["test"]
    if "test_v1" in scores:
        columns["the same on MultiWOZ-v1"] = scores["test_v1"]
    table = Table("", *columns)
    for name, (label, style) in CURVE_SCORES.items():
        if name in curve[-1]:
            table.add_row(label, *(_cell(column, name, style) for column in columns.values()))
    if scores["human"]:
        table.add_row("F1 against human acts", "", "", f"{scores['human']['f1']:.3f}")
    Console().print(table)
    if "world" in scores:
        print(f"The world is {scores['world']}, with the hash {scores['world_hash']}.")
    print(
        f"Played {scores['steps']:,} turns of {scores['dialogues']:,} dialogues, "
        f"in {scores['seconds']:.0f} seconds. The run is in {run.folder}"
    )


def _cell(scores: Mapping[str, Any], name: str, style: str) -> str:
    if scores.get(name) is None:
        return "-"
    text = format(scores[name], style)
    if interval := scores.get("intervals", {}).get(name):
        text += f" ({interval[0]:{style}} to {interval[1]:{style}})"
    return text
