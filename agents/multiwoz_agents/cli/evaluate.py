"""`multiwoz-gym evaluate`: score one agent."""

import json
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro

import multiwoz_agents
import multiwoz_gym
from multiwoz_agents.demonstrations import choose_split, corpus_vectors
from multiwoz_agents.experiments.conditions import Scoring
from multiwoz_agents.human_scores import human_likeness
from multiwoz_agents.outputs import check_new
from multiwoz_gym.files import write_atomically


@dataclass(frozen=True, kw_only=True)
class Evaluate(Scoring):
    """Score an agent: success with intervals, length, brevity, domains and causes of failure."""

    agent: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="AGENT")]
    """A built-in agent's name, a run's folder, a checkpoint or module:factory."""
    demos: str | None = None
    """Also score against the human acts of this corpus: multiwoz21, or a file."""
    split: str = "test"
    """The corpus's split to score against."""
    transcripts: Path | None = None
    """Write the dialogues to this new file: .jsonl, .html, or else plain text."""
    failures_only: bool = False
    """Write only the transcripts of dialogues that failed, or whose user was not served."""
    json: bool = False
    """Print one JSON object instead of tables."""


def main(argv: list[str]) -> None:
    """Run the command.

    :param argv: The arguments after its name.
    """
    options = tyro.cli(Evaluate, args=argv, prog="multiwoz-gym evaluate")
    if options.transcripts is not None:
        check_new(options.transcripts)
    if options.demos is None and options.split != Evaluate.split:
        raise multiwoz_gym.InputError("--split picks a corpus's split: add --demos CORPUS.")
    if options.failures_only and options.transcripts is None:
        raise multiwoz_gym.InputError("--failures-only picks transcripts: add --transcripts FILE.")
    # Whatever someone's agent prints must not break the JSON.
    with redirect_stdout(sys.stderr):
        report, result = _evaluate(options)
    if options.json:
        print(json.dumps(result))
        return
    print(f"{options.agent}: {options.heading()}\n{report}")
    if human := result.get("human_acts"):
        print(
            f"Against the human acts of the {options.split} split ({human['turns']:,} turns): "
            f"precision {human['precision']:.3f}, recall {human['recall']:.3f}, "
            f"F1 {human['f1']:.3f}\n"
            f"Distance from the humans' mix of acts (0 to 1): {human['act_mix_distance']:.3f}"
        )


def _evaluate(options: Evaluate) -> tuple[multiwoz_gym.Report, dict[str, Any]]:
    agent = multiwoz_agents.load(options.agent)
    arguments = options.arguments()
    humans = None
    if options.demos is not None:
        splits = corpus_vectors(options.demos)
        humans = choose_split(splits, options.split, options.demos, "--split")

    report = multiwoz_gym.evaluate(agent, transcripts=options.transcripts is not None, **arguments)
    result = {"agent": options.agent, "conditions": options.conditions(arguments), **report.summary}
    if humans is not None:
        result["human_acts"] = human_likeness(agent, report.act_counts, humans)
    if options.transcripts is not None:
        chosen = [
            transcript
            for transcript, row in zip(report.transcripts, report.rows, strict=True)
            if not (options.failures_only and row["served"] and row[report.success])
        ]
        _write_transcripts(chosen, options.transcripts)
        print(f"Wrote {len(chosen):,} transcripts to {options.transcripts}.")
    return report, result


def _write_transcripts(transcripts: Sequence[multiwoz_gym.Transcript], path: Path) -> None:
    match path.suffix.lower():
        case ".jsonl":
            text = "".join(json.dumps(each.to_dict()) + "\n" for each in transcripts)
        case ".html":
            head = '<!doctype html>\n<meta charset="utf-8">\n<title>Transcripts</title>\n'
            text = head + "\n<hr>\n".join(each._repr_html_() for each in transcripts)
        case _:
            text = "".join(f"{each}\n\n" for each in transcripts)
    write_atomically(path, text.encode())
