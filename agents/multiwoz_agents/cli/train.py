"""`multiwoz-gym train`."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tyro
from rich.console import Console
from rich.table import Table

from multiwoz_agents.extras import require
from multiwoz_agents.runs import Run
from multiwoz_agents.settings import (
    FILE_SETTINGS,
    PRESETS,
    TrainSettings,
    is_stored,
    preset,
    read_settings,
)
from multiwoz_agents.settings.files import read_values
from multiwoz_agents.settings.unused import ignored_changes
from multiwoz_agents.training import resume, train
from multiwoz_gym import InputError

_PROGRAM = "multiwoz-gym train"
_DESCRIPTION = f"""{TrainSettings.__doc__}

--preset NAME    start from these settings: {", ".join(PRESETS)}
--config FILE    change them by a YAML or JSON file; the options below change them again
--resume DIR     finish a run that was stopped, with the settings that it began with;
                 --demos, --goals and --init then say where a file has moved to"""
_ROWS = (
    ("served", "served", ".1%"),
    ("strict success", "strict_success", ".1%"),
    ("success", "success", ".1%"),
    ("complete", "complete", ".1%"),
    ("turns", "turns", ".2f"),
    ("acts a turn", "acts_per_turn", ".2f"),
    ("inform F1", "inform_f1", ".3f"),
)


def main(argv: list[str]) -> None:
    """Train or resume a run, and show its scores.

    :param argv: The options that follow `train`.
    """
    # These three decide the defaults of all other options, so they are read first.
    parser = argparse.ArgumentParser(_PROGRAM, add_help=False, allow_abbrev=False)
    parser.add_argument("--preset")
    parser.add_argument("--config", type=Path)
    parser.add_argument("--resume", type=Path)
    first, others = parser.parse_known_args(argv)
    if first.resume is None:
        folder = train(_settings(first.preset, first.config, others), progress=True)
    else:
        for name in FILE_SETTINGS:
            parser.add_argument(f"--{name}")
        moved, others = parser.parse_known_args(argv)
        if others or first.preset or first.config:
            raise InputError(
                "--resume takes the run's own settings, and no other option "
                "but --demos, --goals or --init for a file that has moved."
            )
        places = {name: getattr(moved, name) for name in FILE_SETTINGS}
        folder = resume(first.resume, progress=True, **places)
    _show(Run(folder))


def _settings(preset_name: str | None, config: Path | None, options: list[str]) -> TrainSettings:
    baseline = defaults = preset(preset_name or "default")
    if config is not None:
        require("sb3")
        defaults, values = read_settings(config, preset_name), read_values(config)
        # A stored run lists the settings that it ignored too, which nobody has changed.
        named = preset_name or values.get("preset", "default")
        baseline = defaults if is_stored(values) else preset(named)
    settings = tyro.cli(
        TrainSettings, default=defaults, args=options, prog=_PROGRAM, description=_DESCRIPTION
    )
    _refuse_ignored(settings, baseline)
    return settings


def _refuse_ignored(settings: TrainSettings, baseline: TrainSettings) -> None:
    if settings.algo == "ppo" and settings.init not in (None, baseline.init):
        raise InputError("--algo ppo starts from scratch. With --init, use --algo ppo-after-bc.")
    if ignored := ignored_changes(settings, baseline):
        reasons = (
            f"--{n.replace('_', '-')} would have no effect: {r}." for n, r in ignored.items()
        )
        raise InputError(f"{' '.join(reasons)} Leave out what has no effect.")


def _show(run: Run) -> None:
    scores, curve = run.scores(), run.curve()
    columns = {"start, dev": curve[0], "end, dev": curve[-1]}
    if scores["test"]:
        columns["end, test (95% interval)"] = scores["test"]
    if "test_v1" in scores:
        columns["the same on MultiWOZ-v1"] = scores["test_v1"]
    table = Table("", *columns)
    for label, name, style in _ROWS:
        table.add_row(label, *(_cell(column, name, style) for column in columns.values()))
    if scores["human"]:
        table.add_row("F1 against human acts", "", "", f"{scores['human']['f1']:.3f}")
    Console().print(table)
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
