"""Find the runs that a path names, and group those that differ only in their seed."""

import glob
import json
from dataclasses import dataclass
from pathlib import Path

from multiwoz_agents.runs import Run
from multiwoz_agents.settings.files import flattened
from multiwoz_gym import InputError

# These settings differ between the seeds of one experiment, or have no effect on the agent.
_INCIDENTAL = "seed", "out", "test_dialogues", "tensorboard", "keep_checkpoints"


@dataclass(frozen=True)
class RunGroup:
    """Runs with the same settings and different seeds."""

    label: str
    """The path that was given, followed by the settings that set this group apart within it."""
    runs: tuple[Run, ...]
    """The runs, in the order of their seeds."""


def find_runs(source: str) -> list[Run]:
    """Return the runs that a path names, which may be none.

    It names a run, a folder of runs, a sweep, a folder of a sweep's `results`, or is a pattern.
    """
    path = Path(source).expanduser()
    matches = [path] if path.exists() else map(Path, sorted(glob.glob(str(path))))
    folders = (folder.resolve() for match in matches for folder in _run_folders(match.resolve()))
    return [Run(folder) for folder in dict.fromkeys(folders)]


def find_groups(source: str) -> list[RunGroup]:
    """Return a group for each combination of settings among the runs that a path names."""
    by_settings: dict[frozenset[tuple[str, str]], dict[int, Run]] = {}
    for run in find_runs(source):
        settings = run.settings()
        # A world stands by its content, since one path can have held several.
        world = " ".join(run.world_entries().values()) or settings.world
        values = flattened(settings.to_dict() | {"world": world}).items()
        key = frozenset((name, str(value)) for name, value in values if name not in _INCIDENTAL)
        seeds = by_settings.setdefault(key, {})
        if (twin := seeds.setdefault(settings.seed, run)) is not run:
            raise InputError(
                f"{twin.folder} and {run.folder} have the same settings and the same seed, so "
                "they would count one result twice. Leave one of them out."
            )
    if not by_settings:
        raise InputError(f"There is no run in {source}. Give a run, a folder of runs or a sweep.")
    shared = frozenset.intersection(*by_settings)
    return [
        RunGroup(
            " ".join([source, *(f"{name}={value}" for name, value in sorted(key - shared))]),
            tuple(seeds[seed] for seed in sorted(seeds)),
        )
        for key, seeds in by_settings.items()
    ]


def _run_folders(path: Path) -> list[Path]:
    if Run(path).started:
        return [path]
    # A sweep's results say which of its runs count: earlier sweeps may have left others.
    files = sorted([*path.glob("results/*/seed-*.json"), *path.glob("seed-*.json")])
    if not files:
        return sorted(folder for folder in path.glob("*") if Run(folder).started)
    folders = []
    codes: dict[Path, str | None] = {}
    for file in files:
        try:
            result = json.loads(file.read_bytes())
            folders.append(Path(file.parents[2], "runs", result["training"]["run"]))
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{file} is not a whole result. Run its sweep again.") from None
        if codes.setdefault(file.parent, result.get("code")) != result.get("code"):
            raise InputError(
                f"The results in {file.parent} were made by different code. "
                "Run their sweep again with all of their seeds."
            )
    return folders
