"""Run the chosen rows, and make the tables and figures from whatever results are stored."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from multiwoz_agents.experiments.jobs import Job
from multiwoz_agents.experiments.reproduction import tables
from multiwoz_agents.experiments.reproduction.protocol import Protocol, Row
from multiwoz_agents.experiments.reproduction.sections import SECTIONS
from multiwoz_agents.experiments.workers import Workers, tell
from multiwoz_gym import InputError
from multiwoz_gym.files import write_atomically


def check_names(protocol: Protocol, names: Sequence[str]) -> None:
    """Refuse a name that is neither `page`, a section's, nor a row's as `section/key`."""
    for name in names:
        section = name.partition("/")[0]
        if section not in SECTIONS and name != "page":
            raise InputError(f"There is no section {name!r}. Choose from {', '.join(SECTIONS)}.")
        if section in SECTIONS and not _rows(protocol, [name]):
            keys = ", ".join(row.subject.key for row in _rows(protocol, [section]))
            raise InputError(f"There is no row {name!r}. That section has {keys}.")


def run_rows(protocol: Protocol, names: Sequence[str], workers: Workers) -> dict[str, str]:
    for row in _rows(protocol, names):
        if row.skipped:
            tell(f"Skipping {row.jobs[0].name}. {row.skipped}")
    failures: dict[str, str] = {}
    attempted: set[str] = set()
    # A finished tuning trial can bring further trials, or the jobs of its row.
    while jobs := [job for job in _open_jobs(protocol, names) if job.name not in attempted]:
        attempted.update(job.name for job in jobs)
        failures |= workers.run(jobs, protocol.workspace)
    return failures


def write_tables(protocol: Protocol) -> Path:
    """Write `tables.md` and its figures from the stored results, whichever code made them."""
    workspace = replace(protocol.workspace, code=None)
    protocol = replace(protocol, workspace=workspace)
    blocks = ["# Results in full", "`multiwoz-gym reproduce` writes this file."]
    if protocol.sizes.quick:
        blocks.append(
            "**Made with `--quick`: the agents are barely trained, so no figure counts.**"
        )
    for section in SECTIONS.values():
        rows = [tables.StoredRow.read(row, workspace) for row in section.rows(protocol)]
        blocks += [f"## {section.title}", tables.notes(rows)]
        if rows := [row for row in rows if row.results]:
            blocks += tables.scores(rows, section.metrics, section.pairs)
            blocks += [make_table(rows) for make_table in section.more_tables]
            if section.figure:
                blocks.append(f"![{section.title}]({section.figure(rows, workspace.results).name})")
    path = workspace.results / "tables.md"
    write_atomically(path, ("\n\n".join(filter(None, blocks)) + "\n").encode())
    return path


def _rows(protocol: Protocol, names: Sequence[str]) -> list[Row]:
    return [
        row
        for section in SECTIONS.values()
        if any(name.partition("/")[0] == section.name for name in names)
        for row in section.rows(protocol)
        if section.name in names or f"{section.name}/{row.subject.key}" in names
    ]


def _open_jobs(protocol: Protocol, names: Sequence[str]) -> list[Job]:
    def undone(jobs: Sequence[Job]) -> list[Job]:
        return [job for job in jobs if protocol.workspace.result(job) is None]

    rows = [row for row in _rows(protocol, names) if not row.skipped]
    jobs = (job for row in rows for job in undone(row.subject.trials) or undone(row.jobs))
    return list({job.name: job for job in jobs}.values())
