"""`multiwoz-gym compare`: two agents on the same goals."""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Annotated

import rich.box
import tyro
from rich.table import Table

import multiwoz_agents
import multiwoz_gym
from multiwoz_agents.experiments.conditions import Scoring


@dataclass(frozen=True, kw_only=True)
class Compare(Scoring):
    """Play the same goals with two agents, and give A - B with its paired 95% interval."""

    a: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="AGENT")]
    """A built-in agent's name, a run's folder, a checkpoint or module:factory."""
    b: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="AGENT")]
    """The agent to compare it with."""
    json: bool = False
    """Print one JSON object instead of tables."""


def main(argv: list[str]) -> None:
    options = tyro.cli(Compare, args=argv, prog="multiwoz-gym compare")
    # Whatever someone's agent prints must not break the JSON.
    with redirect_stdout(sys.stderr):
        agents = [multiwoz_agents.load(name) for name in (options.a, options.b)]
        arguments = options.arguments()
        a, b = (multiwoz_gym.evaluate(agent, **arguments) for agent in agents)
    differences = multiwoz_gym.compare(a, b)
    if options.json:
        result = {
            "conditions": options.conditions(arguments),
            "a": {"agent": options.a, **a.summary},
            "b": {"agent": options.b, **b.summary},
            "differences": differences,
        }
        print(json.dumps(result))
        return

    print(f"A: {options.a}\nB: {options.b}")
    print(f"{a.summary['dialogues']:,} dialogues of {options.heading()}")
    table = Table("", box=rich.box.SIMPLE_HEAD, caption="* The interval leaves out 0.")
    for header in ("A", "B", "A - B", "95% interval"):
        table.add_column(header, justify="right")
    for metric, paired in differences.items():
        low, high = paired["low"], paired["high"]
        clear = low > 0 or high < 0
        table.add_row(
            metric.replace("_", " "),
            _number(a.summary[metric]),
            _number(b.summary[metric]),
            _number(paired["difference"], "+"),
            f"{_number(low, '+')} to {_number(high, '+')} {'*' if clear else ' '}",
        )
    rich.print(table)


def _number(value: float, sign: str = "") -> str:
    return f"{value:{sign}.4f}"
