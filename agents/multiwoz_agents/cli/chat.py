"""`multiwoz-gym chat`: talk to an agent in English."""

import io
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import tyro
from prompt_toolkit import PromptSession

import multiwoz_agents
from multiwoz_agents.language.chat.conversation import Conversation, Reply, introduction
from multiwoz_agents.language.store import SHIPPED_MODEL
from multiwoz_agents.language.understanding import Understanding
from multiwoz_agents.text_agents import load_text_agent, names_text_agent
from multiwoz_gym import InputError, World, describe_acts, load_world
from multiwoz_gym.text.transcript import printable

if TYPE_CHECKING:
    from multiwoz_agents.text_agents.conversation import DeskReply, TextConversation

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
    """Run the command, given the arguments after its name."""
    options = tyro.cli(ChatOptions, args=argv, prog="multiwoz-gym chat")
    begin = (_with_text_agent if names_text_agent(options.agent) else _with_act_agent)(options)
    chat = begin()
    greeting = f"{introduction(chat.world)}\n{KEYS}"
    print(f"The agent is {options.agent}. {greeting}")
    for line in filter(None, map(str.strip, _lines())):
        if line.lower() == "/quit":
            return
        if line.lower() == "/new":
            chat = begin()
            print(greeting)
            continue
        reply = chat.reply(line)
        for note in _workings(reply, chat.world) if options.acts else ():
            print(printable(note))
        print("system:", *map(printable, reply.text.splitlines() or ["(no reply)"]))
        for event, receipts in (("cancelled", reply.cancellations), ("booked", reply.bookings)):
            for receipt in receipts:
                print(event, printable(receipt))
        if isinstance(chat, Conversation) and chat.over:
            return


def _with_act_agent(options: ChatOptions) -> Callable[[], Conversation]:
    if options.base_url is not None:
        raise InputError("--base-url goes with an agent named openai:MODEL.")
    agent = multiwoz_agents.load(options.agent, world=options.world)
    world = load_world(options.world or getattr(agent, "world", None))
    model = None if options.nlu == SHIPPED_MODEL else Understanding.load(options.nlu)
    return partial(Conversation, agent, model, options.seed, world=world)


def _with_text_agent(options: ChatOptions) -> Callable[[], "TextConversation"]:
    # Imported here because it loads Numba, which the other chat does without.
    from multiwoz_agents.text_agents.conversation import TextConversation

    if options.nlu != SHIPPED_MODEL:
        raise InputError(f"{options.agent} reads the words itself: drop --nlu.")
    world, agent = (
        load_world(options.world),
        load_text_agent(options.agent, base_url=options.base_url),
    )
    return partial(TextConversation, agent, options.seed, world)


def _workings(reply: "Reply | DeskReply", world: World) -> list[str]:
    if not isinstance(reply, Reply):
        return [n for call, result in reply.calls for n in (f"called: {call}", f"result: {result}")]
    turns = (("heard: ", reply.heard), ("said:  ", reply.said)) if reply.heard else ()
    return [f"{label} {describe_acts(acts, world)}" for label, acts in turns]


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
