"""`multiwoz-gym train-lm`: train UBAR, CRR, a Decision Transformer or GPT-Critic."""

import argparse
import shlex
from pathlib import Path

import tyro

from multiwoz_agents import extras
from multiwoz_agents.end_to_end.runs import EndToEndRun
from multiwoz_agents.end_to_end.settings import EndToEndSettings
from multiwoz_gym import InputError

_PROGRAM = "multiwoz-gym train-lm"
_DESCRIPTION = f"""{EndToEndSettings.__doc__}

--resume DIR     finish a run that was stopped, with the settings that it began with;
                 --demos then says where its corpus has moved to"""


def main(argv: list[str]) -> None:
    """Train or resume a run, and say how to use it.

    :param argv: The arguments after the command's name.
    """
    parser = argparse.ArgumentParser(_PROGRAM, add_help=False, allow_abbrev=False)
    parser.add_argument("--resume", type=Path)
    first, others = parser.parse_known_args(argv)
    if first.resume is None:
        settings = tyro.cli(EndToEndSettings, args=others, prog=_PROGRAM, description=_DESCRIPTION)
    extras.require("llm")
    import transformers

    from multiwoz_agents.end_to_end import training

    transformers.logging.disable_progress_bar()  # It would draw one for each checkpoint.
    if first.resume is None:
        folder = training.train_end_to_end(settings, progress=True)
    else:
        parser.add_argument("--demos")
        moved, others = parser.parse_known_args(argv)
        if others:
            raise InputError("--resume takes the run's own settings, and no option but --demos.")
        folder = training.resume_end_to_end(first.resume, progress=True, demos=moved.demos)
    record = EndToEndRun(folder).record()
    print(
        f"Trained {record['parameters']:,} parameters on {record['dialogues']:,} dialogues, in "
        f"{record['cpu_seconds']:,.0f} seconds of CPU time. The loss on held-out human dialogues "
        f"is {record['held_out_loss']:.1f} nats a turn.\n"
        f"Score it with: multiwoz-gym evaluate {shlex.quote(str(folder))}"
    )
