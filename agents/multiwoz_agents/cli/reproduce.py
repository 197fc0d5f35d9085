"""`multiwoz-gym reproduce`: run the experiments, and write the results page."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import tyro

from multiwoz_agents import extras
from multiwoz_agents.experiments.jobs import Workspace
from multiwoz_agents.experiments.results_page.protocol import QUICK, Protocol, Section, Sizes
from multiwoz_agents.experiments.results_page.reproduction import find_inputs, run_sections
from multiwoz_agents.experiments.workers import Workers, raise_for_failures
from multiwoz_agents.language.store import DEFAULT_MODEL


@dataclass(frozen=True, kw_only=True)
class Reproduce(Workers):
    """Train and score every agent of the results page, and write it. Run it again to go on."""

    demos: str = "multiwoz21"
    """The corpus: multiwoz21 (a download), or a file with `validation` and `test` splits."""
    init: Path | None = None
    """A ConvLab MLE policy (.pol.mdl), for the rows that start from one."""
    nlu: str = DEFAULT_MODEL
    """A model from `train-nlu`, for the rows in words."""
    only: tuple[Section | Literal["page"], ...] = ()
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
    sections = [name for name in options.only or get_args(Section) if name != "page"]
    try:
        failures = run_sections(protocol, sections, options)
    finally:
        Page(protocol, page).write()
        print(f"The results page is {page}")
    raise_for_failures(failures)
