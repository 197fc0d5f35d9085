"""`multiwoz-gym chat`: talk to an agent in English."""

import io
import sys
from collections.abc import Iterator
from dataclasses import dataclass

import tyro
from prompt_toolkit import PromptSession

import multiwoz_agents
from multiwoz_agents.language import Conversation
from multiwoz_agents.language.store import SHIPPED_MODEL
from multiwoz_agents.language.understanding import Understanding
from multiwoz_gym import describe_acts

GREETING = """Ask about Cambridge's restaurants, hotels, attractions, trains or taxis.
`/new` starts again. Goodbye, `/quit` or Ctrl-D leaves."""


@dataclass(frozen=True)
class Chat:
    """Type English, and book a table, a room, a train or a taxi with an agent."""

    agent: tyro.conf.Positional[str] = "ppo-bc"
    """A built-in agent's name, a run's folder, a checkpoint or module:factory."""
    nlu: str = SHIPPED_MODEL
    """`shipped`, or a model from `train-nlu`: its name in the cache, or its folder."""
    acts: bool = False
    """Also show the acts that the agent was given and chose."""
    seed: int = 0
    """Picks the taxis."""


def main(argv: list[str]) -> None:
    """Run the command.

    :param argv: The arguments after its name.
    """
    options = tyro.cli(Chat, args=argv, prog="multiwoz-gym chat")
    agent = multiwoz_agents.load(options.agent)
    model = Understanding.load(options.nlu)
    conversation = Conversation(agent, model, options.seed)
    print(f"The agent is {options.agent}. {GREETING}")
    for line in filter(None, map(str.strip, _lines())):
        if line.lower() == "/quit":
            return
        if line.lower() == "/new":
            conversation = Conversation(agent, model, options.seed)
            print(GREETING)
            continue
        reply = conversation.reply(line)
        if options.acts and reply.heard:
            print(f"heard:  {describe_acts(reply.heard)}\nsaid:   {describe_acts(reply.said)}")
        print(f"system: {reply.text}")
        for event, receipts in (("cancelled", reply.cancellations), ("booked", reply.bookings)):
            for receipt in receipts:
                print(event, receipt)
        if conversation.over:
            return


def _lines() -> Iterator[str]:
    if not sys.stdin.isatty():
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
        for line in sys.stdin:
            yield line
            sys.stdout.flush()
        return
    session: PromptSession[str] = PromptSession("you:    ")
    try:
        while True:
            yield session.prompt()
    except EOFError:
        return
