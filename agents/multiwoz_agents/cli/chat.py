"""`multiwoz-gym chat`: talk to an agent in English."""

import io
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import tyro
from prompt_toolkit import PromptSession

import multiwoz_agents
from multiwoz_agents.language.chat.conversation import Conversation, introduction
from multiwoz_agents.language.store import SHIPPED_MODEL
from multiwoz_agents.language.understanding import Understanding
from multiwoz_agents.text_agents import load_text_agent, names_text_agent
from multiwoz_gym import InputError, World, describe_acts, load_world
from multiwoz_gym.text.transcript import printable

Answering = Callable[[str], bool]
"""Prints the answer to a line, and returns whether the conversation goes on."""

KEYS = "`/new` starts again. `/quit` or Ctrl-D leaves."


@dataclass(frozen=True)
class ChatOptions:
    """Type English, and find and book things with an agent."""

    agent: tyro.conf.Positional[str] = "ppo-bc"
    """A built-in agent's name, a run's folder, a checkpoint or module:factory; or a text agent:
    script, a run of train-lm, hf:MODEL or openai:MODEL."""
    world: str | None = None
    """A table, a world file or generated:N. By default a run's own world, or else Cambridge."""
    nlu: str = SHIPPED_MODEL
    """`shipped`, or a model from `train-nlu`: its name in the cache, or its folder."""
    acts: bool = False
    """Also show the acts that the agent was given and chose, or a text agent's tool calls."""
    seed: int = 0
    """Picks the car that a ride gets."""
    base_url: str | None = None
    """For openai:MODEL, the server's address."""


def main(argv: list[str]) -> None:
    """Run the command.

    :param argv: The arguments after its name.
    """
    options = tyro.cli(ChatOptions, args=argv, prog="multiwoz-gym chat")
    world, begin = (_with_text_agent if names_text_agent(options.agent) else _with_act_agent)(
        options
    )
    answer = begin()
    greeting = f"{introduction(world)}\n{KEYS}"
    print(f"The agent is {options.agent}. {greeting}")
    for line in filter(None, map(str.strip, _lines())):
        if line.lower() == "/new":
            answer = begin()
            print(greeting)
        elif line.lower() == "/quit" or not answer(line):
            return


def _with_act_agent(options: ChatOptions) -> tuple[World, Callable[[], Answering]]:
    if options.base_url is not None:
        raise InputError("--base-url goes with an agent named openai:MODEL.")
    agent = multiwoz_agents.load(options.agent, world=options.world)
    world = load_world(options.world or getattr(agent, "world", None))
    model = None if options.nlu == ChatOptions.nlu else Understanding.load(options.nlu)

    def answer(conversation: Conversation, line: str) -> bool:
        reply = conversation.reply(line)
        if options.acts and reply.heard:
            print("heard: ", printable(describe_acts(reply.heard, world)))
            print("said:  ", printable(describe_acts(reply.said, world)))
        _show(reply.text, reply.bookings, reply.cancellations)
        return not conversation.over

    return world, lambda: partial(answer, Conversation(agent, model, options.seed, world=world))


def _with_text_agent(options: ChatOptions) -> tuple[World, Callable[[], Answering]]:
    # Imported here because it loads Numba, which the other chat does without.
    from multiwoz_agents.text_agents.conversation import TextConversation

    if options.nlu != ChatOptions.nlu:
        raise InputError(f"{options.agent} reads the words itself: drop --nlu.")
    world = load_world(options.world)
    agent = load_text_agent(options.agent, base_url=options.base_url)

    def answer(conversation: TextConversation, line: str) -> bool:
        text, calls, bookings, cancellations = conversation.reply(line)
        for call, result in calls if options.acts else ():
            print(f"called: {printable(call)}\nresult: {printable(result)}")
        _show(text, bookings, cancellations)
        return True

    return world, lambda: partial(answer, TextConversation(agent, options.seed, world))


def _show(text: str, bookings: list[str], cancellations: list[str]) -> None:
    print("system:", *map(printable, text.splitlines() or ["(no reply)"]))
    for event, receipts in (("cancelled", cancellations), ("booked", bookings)):
        for receipt in receipts:
            print(event, printable(receipt))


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
