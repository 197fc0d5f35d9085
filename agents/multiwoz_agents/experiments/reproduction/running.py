"""Run the chosen rows, and make the tables and figures from whatever results are stored."""

from collections.abc import Sequence
from pathlib import Path

from multiwoz_agents.experiments.jobs import Job
from multiwoz_agents.experiments.reproduction import tables
from multiwoz_agents.experiments.reproduction.protocol import Protocol, Row
from multiwoz_agents.experiments.reproduction.sections import SECTIONS
from multiwoz_agents.experiments.workers import Workers, tell
from multiwoz_gym.files import write_atomically


def run_sections(protocol: Protocol, names: Sequence[str], workers: Workers) -> dict[str, str]:
    """Run each job that has no result yet, and return why any failed."""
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
    """Write `tables.md` and its figures into the folder of results."""
    workspace = protocol.workspace
    blocks = ["# Results in full", "`multiwoz-gym reproduce` writes this file."]
    if protocol.sizes.quick:
        blocks.append(
            "**Made with `--quick`: the agents are barely trained, so no figure counts.**"
        )
    for section in SECTIONS.values():
        rows = [tables.StoredRow.read(row, workspace) for row in section.rows(protocol)]
        blocks += [f"## {section.title}", tables.caveats(rows)]
        if rows := [row for row in rows if row.results]:
            blocks += tables.scores(rows, section.metrics, section.pairs)
            blocks += [make_table(rows) for make_table in section.more_tables]
            if section.figure:
                blocks.append(f"![{section.title}]({section.figure(rows, workspace.results).name})")
    path = workspace.results / "tables.md"
    write_atomically(path, ("\n\n".join(filter(None, blocks)) + "\n").encode())
    return path


def _rows(protocol: Protocol, names: Sequence[str]) -> list[Row]:
    return [row for name in names for row in SECTIONS[name].rows(protocol)]


def _open_jobs(protocol: Protocol, names: Sequence[str]) -> list[Job]:
    def undone(jobs: Sequence[Job]) -> list[Job]:
        return [job for job in jobs if protocol.workspace.result(job) is None]

    rows = [row for row in _rows(protocol, names) if not row.skipped]
    jobs = (job for row in rows for job in undone(row.subject.trials) or undone(row.jobs))
    return list({job.name: job for job in jobs}.values())
