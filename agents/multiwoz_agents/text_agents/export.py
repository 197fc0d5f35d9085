"""A text agent's dialogues as a data set of chats."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from multiwoz_agents.outputs import check_new
from multiwoz_gym import MultiWOZTextEnv
from multiwoz_gym.engines.options import UserChoice, checked_count
from multiwoz_gym.seeds import checked_seed, drawn_seed
from multiwoz_gym.text.calls import tool_schemas
from multiwoz_gym.text.chats import BatchedTextAgent, TextAgent, play_chats
from multiwoz_gym.text.evaluation import MAX_DIALOGUES


def export_chats(
    agent: TextAgent | BatchedTextAgent,
    path: str | Path,
    dialogues: int = 1000,
    *,
    seed: int = 0,
    user: UserChoice | None = None,
    domains: str | Sequence[str] | None = None,
) -> int:
    """Write a JSON line for each dialogue as it ends, and return how many users were served.

    A line has `messages` and `tools`, as Hugging Face's trainers read them, and `served`.

    :param agent: A text agent.
    :param path: A new file.
    :param dialogues: How many dialogues to play.
    :param seed: Picks the dialogues, which are never those of the `dev` or `test` suite.
    :param user: `"corpus"` (the default), `"agenda"`, `"both"`, or the JSON file of a fitted user.
    :param domains: If given, only goals within these domains are drawn.
    """
    path, seed, served = Path(path), checked_seed(seed), 0
    check_new(path)
    numbers = range(checked_count(dialogues, "dialogues", MAX_DIALOGUES))
    resets = ((at, {"dialogue_seed": drawn_seed(seed, at)}) for at in numbers)
    make_env = partial(MultiWOZTextEnv, user=user, domains=domains)
    for _, chat in play_chats(agent, make_env, resets, getattr(agent, "concurrency", 8)):
        is_served = bool((chat.env.transcript.outcome or {})["served"])
        # The user's goodbye is left out, since nothing follows it for a model to learn.
        line = {"messages": chat.messages[:-1], "tools": tool_schemas(), "served": is_served}
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(line) + "\n")
        served += is_served
    return served
