"""`multiwoz-gym reproduce`: run the published experiments, and make their tables and figures."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import tyro

from multiwoz_agents import extras
from multiwoz_agents.demonstrations import corpus, corpus_vectors
from multiwoz_agents.experiments.reproduction.protocol import (
    QUICK,
    TRAIN_SPLIT,
    Inputs,
    Protocol,
    Sizes,
)
from multiwoz_agents.experiments.workers import Workers, raise_for_failures
from multiwoz_agents.language import store
from multiwoz_gym import InputError


@dataclass(frozen=True, kw_only=True)
class Reproduce(Workers):
    """Train and score every agent of the published results. Run it again to go on."""

    demos: str = "multiwoz21"
    """The corpus: multiwoz21 (a download), or a file with `validation` and `test` splits."""
    init: Path | None = None
    """A ConvLab MLE policy (.pol.mdl), for the rows that start from one."""
    nlu: str = store.SHIPPED_MODEL
    """`shipped`, or a model from `train-nlu`, for the rows in words."""
    only: tuple[str, ...] = ()
    """Run only these sections or rows, such as noise or paper/from-cloning. `end-to-end` takes
    hours, and runs only when named. `page` runs none, and makes the tables from stored results."""
    quick: bool = False
    """Cut everything short, to check the set-up in a few minutes."""
    out: Path | None = None
    """The folder for runs and results. Default: runs/reproduce, or runs/reproduce-quick."""
    results: Path | None = None
    """Keep the results, tables and figures here instead of in OUT/results."""


def main(argv: list[str]) -> None:
    options = tyro.cli(Reproduce, args=argv, prog="multiwoz-gym reproduce")
    extras.require("experiments")
    from multiwoz_agents.experiments.reproduction.running import check_names, run_rows, write_tables
    from multiwoz_agents.experiments.reproduction.sections import SECTIONS

    out = options.out or Path("runs", "reproduce-quick" if options.quick else "reproduce")
    workspace = options.workspace(out / "runs", options.results or out / "results")
    chosen = options.only or [name for name, section in SECTIONS.items() if not section.optional]
    inputs = _find_inputs(options.demos, options.init, options.nlu)
    protocol = Protocol(inputs, QUICK if options.quick else Sizes(), workspace)
    check_names(protocol, chosen)
    try:
        failures = run_rows(protocol, chosen, options)
    finally:
        print(f"The tables are in {write_tables(protocol)}")
    raise_for_failures(failures)


def _find_inputs(demos: str, convlab_policy: Path | None, nlu: str) -> Inputs:
    """Look for each input. One that is missing costs only the rows that need it."""
    missing = {}

    def found(name: str, find: Callable[[], object]) -> str:
        try:
            return str(find())
        except (InputError, extras.MissingExtraError) as error:
            missing[name] = str(error)
            return ""

    found("training", lambda: extras.require("train"))
    found("language_models", lambda: extras.require("llm"))
    return Inputs(
        corpus=found("corpus", lambda: _find_corpus(demos)),
        convlab_policy=found("convlab_policy", lambda: _find_convlab_policy(convlab_policy)),
        nlu=found("nlu", lambda: _find_nlu(nlu)),
        missing=missing,
    )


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
    folder = store.find(model).resolve()
    if not store.NLUFolder(folder).is_small:
        extras.require("nlu")
    return folder
