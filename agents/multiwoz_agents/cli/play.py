"""`multiwoz-gym play`: act as the system, or watch an agent."""

import re
import sys
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import Annotated

import numpy as np
import tyro
from numpy.typing import NDArray
from prompt_toolkit import prompt
from prompt_toolkit.completion import FuzzyWordCompleter

import multiwoz_agents
from multiwoz_agents.cli.evaluate_text import TextAgentOptions, plays_in_words
from multiwoz_agents.outputs import print_wrapped
from multiwoz_agents.settings import EnvironmentSettings
from multiwoz_agents.trained_in import where_trained
from multiwoz_gym import Agent, InputError, MultiWOZEnv, World, describe_acts
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.english import Context, say
from multiwoz_gym.evaluation.agent import Speaker
from multiwoz_gym.evaluation.summaries import printable

HELP = """You are the system. Type acts, separated by spaces; Tab completes them.
An empty line asks "anything else?". `?` lists the allowed acts, `? {domain}` some of them.
`quit` or Ctrl-D leaves."""


@dataclass(frozen=True, kw_only=True)
class Play(TextAgentOptions, EnvironmentSettings):
    """Act as the system against the simulated user, or watch an agent do it."""

    agent: Annotated[str | None, tyro.conf.Positional, tyro.conf.arg(metavar="AGENT")] = None
    """Watch this agent: a built-in name, a run's folder, a checkpoint, module:factory, or a
    text agent as `evaluate` takes it."""
    dialogues: int = 1
    """How many dialogues to play."""
    seed: int | None = None
    """Makes the goals repeatable."""
    words: bool = False
    """Show each turn in English too."""


def main(argv: list[str]) -> None:
    options = tyro.cli(Play, args=argv, prog="multiwoz-gym play")
    if options.dialogues < 1:
        raise InputError(f"--dialogues must be positive, not {options.dialogues}.")
    if plays_in_words(options, options.agent):
        _watch_text_agent(options)
        return
    agent = None if options.agent is None else multiwoz_agents.load(options.agent, options.world)
    env = MultiWOZEnv(**where_trained(options, [agent]).options("convlab"))
    if agent is None:
        print(HELP.format(domain=_typed(next(iter(env.world.domains)))))
    try:
        for number in range(options.dialogues):
            seed = options.seed if number == 0 else None
            if agent is None:
                _act_as_system(env, seed, options.words)
            else:
                _watch(env, seed, agent)
            print(f"\n{env.transcript.in_words() if options.words else env.transcript}")
    except EOFError:
        print()


def parse_action(line: str, legal: NDArray[np.bool_], world: World = CAMBRIDGE) -> NDArray[np.int8]:
    """Return the action that a typed line names, with spaces or commas between its acts."""
    names = _act_names(world)
    action = np.zeros(len(names), np.int8)
    for name in line.lower().replace(",", " ").split():
        if name not in names:
            close = get_close_matches(name, _allowed(legal, world), n=3)
            hint = f"Did you mean {' or '.join(close)}?" if close else "`?` lists them."
            raise InputError(f"There is no act {name!r}. {hint}")
        if not legal[names.index(name)]:
            raise InputError(f"{name} is not allowed now. `?` lists the acts that are.")
        action[names.index(name)] = 1
    return action


def _watch_text_agent(options: Play) -> None:
    from multiwoz_gym.text.chats import play_chats
    from multiwoz_gym.text.env import MultiWOZTextEnv

    if options.agent is None:
        raise InputError("In words, play watches a text agent: name one, such as script.")
    domains, agent = options.domains or None, options.text_agent(options.agent)
    env = MultiWOZTextEnv(
        world=options.world, user=options.user, domains=domains, goals=options.goals
    )
    first = env.reset(seed=options.seed)[1]["dialogue_seed"]
    resets = ((at, {} if at else {"dialogue_seed": first}) for at in range(options.dialogues))
    for _, chat in play_chats(agent, lambda: env, resets, 1):
        print(f"\n{chat.transcript()}")


def _watch(env: MultiWOZEnv, seed: int | None, agent: Agent) -> None:
    observation, info = env.reset(seed=seed)
    speaker, terminated = Speaker(agent, world=env.world), False
    while not terminated:
        action = speaker.choose(observation, info["legal_acts"])
        observation, _, terminated, _, info = env.step(action)


def _act_as_system(env: MultiWOZEnv, seed: int | None, words: bool) -> None:
    """The goal stays hidden until the end, as it is from an agent."""
    _, info = env.reset(seed=seed)
    context, terminated = Context() if words else None, False
    while not terminated:
        print()
        _show(env.world, "user", info["user_acts"], context)
        state = env.dialogue_state
        matches = state.matches
        for domain, belief in state.belief.items():
            if known := ", ".join(f"{slot}={value}" for slot, value in belief.items() if value):
                found = f" ({len(matches[domain])} found)" if domain in matches else ""
                print(printable(f"  known   {domain}: {known}{found}"))
        _, _, terminated, _, info = env.step(_ask_for_action(info["legal_acts"], env.world))
        _show(env.world, "system", info["system_acts"], context)


def _show(world: World, speaker: str, acts: list[list[str]], context: Context | None) -> None:
    print(f"{speaker:<9}", printable(describe_acts(acts, world)))
    if context is not None:
        print(f'{"":<9} "{printable(say(world, speaker, acts, context=context))}"')


def _typed(name: str) -> str:
    return re.sub(r"[\s,]+", "_", printable(name).lower())


@lru_cache(1)
def _act_names(world: World) -> list[str]:
    """Each act as one word. Columns such as `a b` and `a_b` are told apart by a mark."""
    names: list[str] = []
    for act in world.system_acts:
        name = _typed(act.short_name)
        while name in names:
            name += "'"
        names.append(name)
    return names


def _ask_for_action(legal: NDArray[np.bool_], world: World) -> NDArray[np.int8]:
    allowed = _allowed(legal, world)
    completer = FuzzyWordCompleter(allowed, WORD=True)
    while True:
        # Piped input gets no line editor.
        line = (prompt("> ", completer=completer) if sys.stdin.isatty() else input("> ")).strip()
        if line.lower() == "quit":
            raise EOFError
        if line.startswith("?"):
            print_wrapped("  ".join(name for name in allowed if line[1:].strip().lower() in name))
            continue
        try:
            return parse_action(line, legal, world)
        except InputError as error:
            print(error)


def _allowed(legal: NDArray[np.bool_], world: World) -> list[str]:
    return [_act_names(world)[index] for index in np.flatnonzero(legal)]
