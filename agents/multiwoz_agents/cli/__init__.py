"""The command line: `multiwoz-gym` picks a subcommand, and explains bad input in one line."""

import argparse
import os
import sys
import warnings
from importlib import import_module

from multiwoz_agents.extras import MissingExtraError
from multiwoz_gym import InputError
from multiwoz_gym.evaluation.summaries import printable

# A subcommand's module is imported only when chosen, which keeps `--help` instant.
COMMANDS = {
    "train": "clone demonstrations, then improve the policy in simulated dialogues",
    "evaluate": "score an agent on the test suite",
    "compare": "play the same goals with two agents or groups of runs, and give the difference",
    "draft-world": "write the world file that a table stands for, for you to edit",
    "curves": "plot the learning curves of runs, and write their table",
    "play": "act as the system yourself, or watch an agent",
    "chat": "talk to an agent in English",
    "export": "write dialogues as a Minari data set, as imitation trajectories or as chats",
    "serve": "offer the text environment to other trainers, through OpenEnv",
    "sweep": "train over a grid of settings and seeds, locally or on a Ray cluster",
    "task": "run a learner of your own on an open task, over several seeds",
    "reproduce": "run the published experiments, and make their tables and figures",
    "fit-user": "fit the simulated user of MultiWOZ-v1 to a corpus",
    "train-nlu": "train an NLU, which turns sentences into acts",
    "train-lm": "train an end-to-end language model: UBAR, CRR, Decision Transformer, GPT-Critic",
    "zoo": "run RL Zoo's train or enjoy with our agent registered",
}
# What a shell reports for a command that Ctrl-C, or a closed pipe, has ended.
INTERRUPTED = 130
PIPE_CLOSED = 141


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="multiwoz-gym",
        description="Train and evaluate dialogue policies on MultiWOZ.",
        epilog="`multiwoz-gym COMMAND --help` lists a command's options.",
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def main(argv: list[str] | None = None) -> None:
    """Run a subcommand. An error that is not about the input or a file keeps its traceback."""
    argv = sys.argv[1:] if argv is None else argv
    command = _parser().parse_args(argv[:1] or ["--help"]).command

    def say(kind: str, problem: object) -> str:
        text = "\n".join(map(printable, str(problem).split("\n")))
        return f"multiwoz-gym {command}: {kind}: {text}"

    usual_format = warnings.formatwarning
    warnings.formatwarning = lambda message, *_, **__: f"{say('warning', message)}\n"
    try:
        import_module(f"multiwoz_agents.cli.{command.replace('-', '_')}").main(argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more as it exits, which would fail in the same way.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(PIPE_CLOSED)
    except (InputError, OSError, MissingExtraError) as error:
        sys.exit(say("error", error))
    except KeyboardInterrupt:
        print(f"multiwoz-gym {command}: interrupted", file=sys.stderr)
        sys.exit(INTERRUPTED)
    finally:
        warnings.formatwarning = usual_format
