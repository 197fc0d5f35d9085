"""A text agent's dialogues as a data set of chats."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from multiwoz_agents.outputs import check_new
from multiwoz_gym import Transcript
from multiwoz_gym.engines.options import UserChoice, checked_count
from multiwoz_gym.files import write_atomically
from multiwoz_gym.seeds import checked_seed, drawn_seed
from multiwoz_gym.text.chats import BatchedTextAgent, TextAgent
from multiwoz_gym.text.evaluation import MAX_DIALOGUES, own_world, play_with_journal
from multiwoz_gym.text.messages import ChatMessage, as_messages
from multiwoz_gym.text.toolbox import toolbox_of
from multiwoz_gym.text.worlds import Worlds
from multiwoz_gym.worlds import WorldSource

_CHARACTERS_A_TOKEN = 2.3
"""On the safe side, since tokenizers split digits and some chat templates indent their JSON."""


def export_chats(
    agent: TextAgent | BatchedTextAgent,
    path: str | Path,
    dialogues: int = 1000,
    *,
    seed: int = 0,
    world: WorldSource = None,
    user: UserChoice | None = None,
    domains: str | Sequence[str] | None = None,
    same_agent: bool = False,
) -> int:
    """Write a JSON line for each dialogue, and return how many users were served.

    A line has `messages` and `tools`, as Hugging Face's trainers read them, and `served`. Until
    all have been played they are kept in `<path>.journal`, from which a stopped export goes on.

    :param agent: A text agent.
    :param path: A new file.
    :param dialogues: How many dialogues to play.
    :param seed: Picks the dialogues, which are never those of the `dev` or `test` suite.
    :param world: A world or a range of generated ones, as `evaluate_text` takes it.
    :param user: `"corpus"` (the default), `"agenda"`, `"both"`, or the JSON file of a fitted user.
    :param domains: If given, only goals within these domains are drawn.
    :param same_agent: Go on from the journal whatever the agent's fingerprint is.
    """
    path, seed = Path(path), checked_seed(seed)
    check_new(path)
    worlds = Worlds(own_world(agent) if world is None else world, user=user, domains=domains)
    numbers = range(checked_count(dialogues, "dialogues", MAX_DIALOGUES))
    seeds, journal = [drawn_seed(seed, at) for at in numbers], Path(f"{path}.journal")
    rows, transcripts = play_with_journal(agent, worlds, seeds, 1, None, journal, same_agent)
    lines = (
        {
            "messages": _messages(transcript),
            "tools": toolbox_of(transcript.world).schemas(),
            "served": bool(row["served"]),
        }
        for row, transcript in zip(rows, transcripts, strict=True)
    )
    write_atomically(path, b"".join(json.dumps(line).encode() + b"\n" for line in lines))
    journal.unlink()
    return sum(bool(row["served"]) for row in rows)


def needed_length(path: str | Path) -> int:
    """Return an estimate from above of the tokens in an export's longest chat, with its tools.

    :param path: The file that `export_chats` wrote.
    """
    with open(path, "rb") as lines:
        return math.ceil(max(map(len, lines)) / _CHARACTERS_A_TOKEN / 256) * 256


def _messages(transcript: Transcript) -> list[ChatMessage]:
    """The user's goodbye is left out, since nothing follows it for a model to learn."""
    messages = [{"role": "system", "content": toolbox_of(transcript.world).instructions}]
    turns: list[Any] = transcript.turns[:-1]
    for turn in turns:
        for call, result in turn.calls:
            messages += as_messages(call, result, "tool")
        role = "user" if turn.speaker == "user" else "assistant"
        messages.append({"role": role, "content": turn.text})
    return messages
