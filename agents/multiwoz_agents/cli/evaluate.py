"""`multiwoz-gym evaluate`: score one agent."""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro

import multiwoz_agents
import multiwoz_gym
from multiwoz_agents.cli.evaluate_text import TextOptions, evaluate_text_agent, plays_in_words
from multiwoz_agents.cli.transcript_files import write_transcripts
from multiwoz_agents.demonstrations import choose_split, corpus_vectors
from multiwoz_agents.experiments.conditions import Scoring
from multiwoz_agents.human_scores import human_likeness
from multiwoz_agents.outputs import check_new, print_wrapped
from multiwoz_agents.trained_in import where_trained
from multiwoz_gym import Report
from multiwoz_gym.worlds.outlines import Outline


@dataclass(frozen=True, kw_only=True)
class Evaluate(TextOptions, Scoring):
    """Score an agent: success with intervals, length, brevity, domains and causes of failure."""

    agent: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="AGENT")]
    """A built-in agent's name, a run's folder, a checkpoint or module:factory. A text agent
    plays MultiWOZText-v1: script, a run of train-lm, hf:MODEL, openai:MODEL, or with that --env,
    module:name."""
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
    options = tyro.cli(Evaluate, args=argv, prog="multiwoz-gym evaluate")
    if options.transcripts is not None:
        check_new(options.transcripts)
    if options.demos is None and options.split != Evaluate.split:
        raise multiwoz_gym.InputError("--split picks a corpus's split: add --demos CORPUS.")
    if options.failures_only and options.transcripts is None:
        raise multiwoz_gym.InputError("--failures-only picks transcripts: add --transcripts FILE.")
    in_words = plays_in_words(options, options.agent)
    # Whatever someone's agent prints must not break the JSON.
    with redirect_stdout(sys.stderr):
        heading, report, result = (
            evaluate_text_agent(options.agent, options, options) if in_words else _evaluate(options)
        )
        _keep_transcripts(
            options, report, report.success if isinstance(report, Report) else "served"
        )
    if options.json:
        print(json.dumps(result))
        return
    print_wrapped(f"{options.agent}: {heading}")
    print(report.tables() if isinstance(report, Report) else report)
    if human := result.get("human_acts"):
        print_wrapped(
            f"Against the human acts of the {options.split} split ({human['turns']:,} turns):",
            f"precision {human['precision']:.3f}, recall {human['recall']:.3f}, "
            f"F1 {human['f1']:.3f}",
            f"Distance from the humans' mix of acts (0 to 1): {human['act_mix_distance']:.3f}",
        )


def _evaluate(options: Evaluate) -> tuple[str, Any, dict[str, Any]]:
    agent = multiwoz_agents.load(options.agent, options.world)
    options = where_trained(options, [agent])
    arguments = options.arguments()
    humans = None
    if options.demos is not None:
        if not options.in_cambridge:
            raise multiwoz_gym.InputError("A human corpus is about Cambridge: drop --demos.")
        splits = corpus_vectors(options.demos)
        humans = choose_split(splits, options.split, options.demos, "--split")

    report = multiwoz_gym.evaluate(agent, transcripts=options.transcripts is not None, **arguments)
    result = {"agent": options.agent, "conditions": options.conditions(arguments), **report.summary}
    if humans is not None:
        result["human_acts"] = human_likeness(agent, report.act_counts, humans)
    heading, outline = options.heading(), getattr(agent, "outline", None)
    if isinstance(outline, Outline) and outline.world_hash != report.world.hash:
        result["trained_world_hash"] = outline.world_hash
        how = "before it was edited" if outline.source == report.world.source else "instead"
        heading += f". The agent trained in {outline.name} {how} ({outline.world_hash})"
    return heading, report, result


def _keep_transcripts(options: Evaluate, report: Any, success: str) -> None:
    if options.transcripts is not None:
        chosen = [
            transcript
            for transcript, row in zip(report.transcripts, report.rows, strict=True)
            if not (options.failures_only and row["served"] and row[success])
        ]
        write_transcripts(chosen, options.transcripts)
        print(f"Wrote {len(chosen):,} transcripts to {options.transcripts}.")
