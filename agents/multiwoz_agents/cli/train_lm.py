"""`multiwoz-gym train-lm`: train UBAR, CRR, a Decision Transformer or GPT-Critic."""

import shlex

import tyro

from multiwoz_agents import extras
from multiwoz_agents.cli.resuming import resume_arguments
from multiwoz_agents.end_to_end.runs import EndToEndRun
from multiwoz_agents.end_to_end.settings import EndToEndSettings

_PROGRAM = "multiwoz-gym train-lm"
_DESCRIPTION = f"""{EndToEndSettings.__doc__}

--resume DIR     finish a run that was stopped, with the settings that it began with;
                 --demos then says where its corpus has moved to"""


def main(argv: list[str]) -> None:
    if not (resuming := resume_arguments(_PROGRAM, argv, ["demos"])):
        settings = tyro.cli(EndToEndSettings, args=argv, prog=_PROGRAM, description=_DESCRIPTION)
    extras.require("llm")
    import transformers

    from multiwoz_agents.end_to_end import training

    transformers.logging.disable_progress_bar()  # It would draw one for each checkpoint.
    if resuming:
        folder = training.resume_end_to_end(progress=True, **resuming)
    else:
        folder = training.train_end_to_end(settings, progress=True)
    record = EndToEndRun(folder).record()
    print(
        f"Trained {record['parameters']:,} parameters on {record['dialogues']:,} dialogues, in "
        f"{record['cpu_seconds']:,.0f} seconds of CPU time. The loss on held-out human dialogues "
        f"is {record['held_out_loss']:.1f} nats a turn.\n"
        f"Score it with: multiwoz-gym evaluate {shlex.quote(str(folder))}"
    )
