"""`multiwoz-gym chat`: talk to an agent in English."""

import io
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import tyro
from prompt_toolkit import PromptSession

import multiwoz_agents
from multiwoz_agents.language import Conversation
from multiwoz_agents.language.store import SHIPPED_MODEL
from multiwoz_agents.language.understanding import Understanding
from multiwoz_agents.text_agents import load_text_agent, names_text_agent
from multiwoz_gym import InputError, describe_acts
from multiwoz_gym.text.transcript import printable

Answering = Callable[[str], bool]
"""Prints the answer to a line, and returns whether the conversation goes on."""

GREETING = """Ask about Cambridge's restaurants, hotels, attractions, trains or taxis.
`/new` starts again. `/quit` or Ctrl-D leaves."""


@dataclass(frozen=True)
class Chat:
    """Type English, and book a table, a room, a train or a taxi with an agent."""

    agent: tyro.conf.Positional[str] = "ppo-bc"
    """A built-in agent's name, a run's folder, a checkpoint or module:factory; or a text agent:
    script, a run of train-lm, hf:MODEL or openai:MODEL."""
    nlu: str = SHIPPED_MODEL
    """`shipped`, or a model from `train-nlu`: its name in the cache, or its folder."""
    acts: bool = False
    """Also show the acts that the agent was given and chose, or a text agent's tool calls."""
    seed: int = 0
    """Picks the taxis."""
    base_url: str | None = None
    """For openai:MODEL, the server's address."""


def main(argv: list[str]) -> None:
    """Run the command.

    :param argv: The arguments after its name.
    """
    options = tyro.cli(Chat, args=argv, prog="multiwoz-gym chat")
    begin = (_with_text_agent if names_text_agent(options.agent) else _with_act_agent)(options)
    answer = begin()
    print(f"The agent is {options.agent}. {GREETING}")
    for line in filter(None, map(str.strip, _lines())):
        if line.lower() == "/new":
            answer = begin()
            print(GREETING)
        elif line.lower() == "/quit" or not answer(line):
            return


def _with_act_agent(options: Chat) -> Callable[[], Answering]:
    if options.base_url is not None:
        raise InputError("--base-url goes with an agent named openai:MODEL.")
    agent, model = multiwoz_agents.load(options.agent), Understanding.load(options.nlu)

    def answer(conversation: Conversation, line: str) -> bool:
        reply = conversation.reply(line)
        if options.acts and reply.heard:
            print(f"heard:  {describe_acts(reply.heard)}\nsaid:   {describe_acts(reply.said)}")
        print(f"system: {reply.text}")
        for event, receipts in (("cancelled", reply.cancellations), ("booked", reply.bookings)):
            for receipt in receipts:
                print(event, receipt)
        return not conversation.over

    return lambda: partial(answer, Conversation(agent, model, options.seed))


def _with_text_agent(options: Chat) -> Callable[[], Answering]:
    # Imported here because it loads Numba, which the other chat does without.
    from multiwoz_agents.text_agents.conversation import TextConversation

    if options.nlu != Chat.nlu:
        raise InputError(f"{options.agent} reads the words itself: drop --nlu.")
    agent = load_text_agent(options.agent, base_url=options.base_url)

    def answer(conversation: TextConversation, line: str) -> bool:
        text, calls, bookings = conversation.reply(line)
        for call, result in calls if options.acts else ():
            print(f"called: {printable(call)}\nresult: {result}")
        print("system:", *map(printable, text.splitlines() or ["(no reply)"]))
        for booking in bookings:
            print("booked", booking)
        return True

    return lambda: partial(answer, TextConversation(agent, options.seed))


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
