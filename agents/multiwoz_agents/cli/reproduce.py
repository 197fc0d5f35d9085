"""`multiwoz-gym reproduce`: run the experiments, and write the results page."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import tyro

from multiwoz_agents import extras
from multiwoz_agents.demonstrations import corpus, corpus_vectors
from multiwoz_agents.experiments.jobs import Job, Workspace
from multiwoz_agents.experiments.results_page.protocol import (
    QUICK,
    TRAIN_SPLIT,
    Inputs,
    Protocol,
    Section,
    Sizes,
)
from multiwoz_agents.experiments.workers import Workers, raise_for_failures
from multiwoz_agents.language import store
from multiwoz_gym import InputError


@dataclass(frozen=True, kw_only=True)
class Reproduce(Workers):
    """Train and score every agent of the results page, and write it. Run it again to go on."""

    demos: str = "multiwoz21"
    """The corpus: multiwoz21 (a download), or a file with `validation` and `test` splits."""
    init: Path | None = None
    """A ConvLab MLE policy (.pol.mdl), for the rows that start from one."""
    nlu: str = store.DEFAULT_MODEL
    """A model from `train-nlu`, for the rows in words."""
    only: tuple[Section | Literal["page", "rivals"], ...] = ()
    """Run only these sections. `page` runs none, and writes the page from the results so far."""
    quick: bool = False
    """Cut everything short, to check the set-up in a few minutes."""
    out: Path | None = None
    """The folder for runs, results and page. Default: runs/reproduce, or runs/reproduce-quick."""
    results: Path | None = None
    """Keep the per-seed JSON and the pictures here instead of in OUT/results."""
    page: Path | None = None
    """Write the page here instead of to OUT/results.md."""


def main(argv: list[str]) -> None:
    options = tyro.cli(Reproduce, args=argv, prog="multiwoz-gym reproduce")
    extras.require("experiments")
    from multiwoz_agents.experiments.results_page.page import Page

    out = options.out or Path("runs", "reproduce-quick" if options.quick else "reproduce")
    runs, results, page = (
        path.expanduser().resolve()
        for path in (
            out / "runs",
            options.results or out / "results",
            options.page or out / "results.md",
        )
    )
    inputs = find_inputs(options.demos, options.init, options.nlu)
    protocol = Protocol(inputs, QUICK if options.quick else Sizes(), Workspace(runs, results))
    chosen = ["baselines" if name == "rivals" else name for name in options.only]
    sections = [name for name in get_args(Section) if name in chosen or not chosen]
    try:
        failures = run_sections(protocol, sections, options)
    finally:
        Page(protocol, page).write()
        print(f"The results page is {page}")
    raise_for_failures(failures)


def find_inputs(demos: str, convlab_policy: Path | None, nlu: str) -> Inputs:
    """Look for each input. One that is missing costs only the rows that need it."""
    missing = {}

    def found(name: str, find: Callable[[], object]) -> str:
        try:
            return str(find())
        except (InputError, extras.MissingExtraError) as error:
            missing[name] = str(error)
            return ""

    found("training", lambda: extras.require("train"))
    return Inputs(
        corpus=found("corpus", lambda: _find_corpus(demos)),
        convlab_policy=found("convlab_policy", lambda: _find_convlab_policy(convlab_policy)),
        nlu=found("nlu", lambda: _find_nlu(nlu)),
        missing=missing,
    )


def run_sections(
    protocol: Protocol, sections: Sequence[Section], workers: Workers
) -> dict[str, str]:
    """Run every job that has no result yet. Returns why each failed job failed."""
    for section in sections:
        for row in protocol.rows(section):
            if row.skipped:
                print(f"Skipping {section}: {row.label}. {row.skipped}", file=sys.stderr)
    failures: dict[str, str] = {}
    attempted: set[str] = set()
    while jobs := _next_jobs(protocol, sections, attempted):
        attempted.update(job.name for job in jobs)
        failures |= workers.run(jobs, protocol.workspace)
    return failures


def _next_jobs(protocol: Protocol, sections: Sequence[Section], attempted: set[str]) -> list[Job]:
    """The jobs up to the first tuning trials: what follows depends on how those turn out."""
    jobs: dict[str, Job] = {}

    def is_open(job: Job) -> bool:
        return job.name not in attempted and protocol.workspace.result(job) is None

    for section in sections:
        rows = protocol.rows(section)
        if trials := {job.name: job for row in rows for job in row.trials if is_open(job)}:
            return list((jobs | trials).values())
        jobs |= {job.name: job for row in rows for job in row.jobs if is_open(job)}
    return list(jobs.values())


def _find_corpus(demos: str) -> Path:
    path = corpus.locate(demos).resolve()
    if lacking := {TRAIN_SPLIT, "test"} - corpus_vectors(path).keys():
        raise InputError(f"The corpus {path.name} lacks the split {' and '.join(sorted(lacking))}.")
    return path


def _find_convlab_policy(path: Path | None) -> Path:
    if path is None:
        raise InputError("It needs a ConvLab MLE policy: give its .pol.mdl file with --init.")
    if not path.expanduser().is_file():
        raise InputError(f"The ConvLab policy {path} does not exist.")
    return path.expanduser().resolve()


def _find_nlu(model: str) -> Path:
    extras.require("nlu")
    try:
        return store.find(model).resolve()
    except InputError:
        raise InputError(
            f"There is no NLU model {model!r}: train one with `multiwoz-gym train-nlu`."
        ) from None
