"""A dialogue as chat messages, and playing text agents in many dialogues at once."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from reprlib import repr as brief
from typing import Any, Protocol, runtime_checkable

from multiwoz_gym.engines.convlab.loader import plain_deepcopy
from multiwoz_gym.errors import InputError
from multiwoz_gym.text.calls import Schema, read_call, tool_schemas
from multiwoz_gym.text.env import MultiWOZTextEnv

ChatMessage = dict[str, Any]
"""A message as Hugging Face's chat templates take it: `role`, `content`, and any `tool_calls`."""
Reply = str | Mapping[str, Any]
"""An action of the environment, or an assistant's message."""
TextAgent = Callable[[list[ChatMessage], list[Schema]], Reply]
"""From one dialogue's messages so far and the tools' schemas to the next reply."""


@runtime_checkable
class BatchedTextAgent(Protocol):
    """A text agent that is quicker when it is asked about many dialogues at once."""

    def reply_to_all(
        self, chats: Sequence[list[ChatMessage]], tools: list[Schema]
    ) -> Sequence[Reply]:
        """Return the next reply in each dialogue.

        :param chats: The messages of each dialogue so far.
        :param tools: The tools' schemas.
        """


class Chat:
    """One dialogue, kept as the messages that an agent is shown.

    :param env: The environment, which this chat resets and then has to itself.
    :param options: The `options` of `reset`.
    """

    def __init__(self, env: MultiWOZTextEnv, options: dict[str, Any]) -> None:
        words, info = env.reset(options=options)
        self.env = env
        self.messages: list[ChatMessage] = [
            {"role": "system", "content": info["instructions"]},
            {"role": "user", "content": words},
        ]
        self.tool_calls = self.tool_errors = 0
        self.has_ended = False

    def copy_messages(self) -> list[ChatMessage]:
        """Return the messages so far, which an agent may keep or change."""
        return plain_deepcopy(self.messages)

    def add(self, reply: Reply) -> None:
        """Play an agent's reply. Words beside tool calls are not said to the user.

        :param reply: An action of the environment, or an assistant's message.
        """
        for action in actions_of(reply):
            if self.has_ended:
                break
            answer, _, self.has_ended, _, info = self.env.step(action)
            if info["role"] == "tool":
                self.tool_calls += 1
                self.tool_errors += info["tool_error"]
            self.messages += as_messages(str(action), answer, info["role"])


def actions_of(reply: Reply) -> list[str]:
    """Return the tool calls of an agent's reply as text, or else its words.

    :param reply: An action of the environment, or an assistant's message.
    """
    if isinstance(reply, str):
        return [reply]
    if not isinstance(reply, Mapping) or not reply.keys() & {"content", "tool_calls"}:
        raise InputError(
            "A text agent returns a string, or a message with content or tool_calls, "
            f"not {brief(reply)}."
        )
    calls = [call.get("function", call) for call in reply.get("tool_calls") or ()]
    written = [{"name": call.get("name"), "arguments": call.get("arguments")} for call in calls]
    return list(map(json.dumps, written)) or [reply.get("content") or ""]


def as_messages(action: str, answer: str, role: str) -> list[ChatMessage]:
    """Return an action and its answer as two messages.

    A call that can't be read stays text, and its error is the user's: no API would take it.

    :param action: What the agent wrote.
    :param answer: What came back.
    :param role: Who answered: `tool` or `user`.
    """
    try:
        call = read_call(action) if role == "tool" else None
    except InputError:
        call = None
    if not (call and isinstance(call.name, str) and isinstance(call.arguments, dict)):
        return [{"role": "assistant", "content": action}, {"role": "user", "content": answer}]
    calls = [{"type": "function", "function": call._asdict()}]
    return [
        {"role": "assistant", "content": "", "tool_calls": calls},
        {"role": "tool", "name": call.name, "content": answer},
    ]


def play_chats(
    agent: TextAgent | BatchedTextAgent,
    make_env: Callable[[], MultiWOZTextEnv],
    resets: Iterable[tuple[Any, dict[str, Any]]],
    concurrency: int,
) -> Iterator[tuple[Any, Chat]]:
    """Yield dialogues as they end. Read each before asking for the next, which reuses its env.

    :param agent: It is called from several threads, unless it has `reply_to_all`.
    :param make_env: Makes an environment.
    :param resets: For each dialogue, a key to yield it under and the `options` of `reset`.
    :param concurrency: How many dialogues are in play at once.
    """
    if not (callable(agent) or isinstance(agent, BatchedTextAgent)):
        raise InputError(
            f"A text agent is called with the messages and the tools, but {brief(agent)} is not "
            "callable. An agent that chooses acts plays MultiWOZ-v1."
        )
    waiting = iter(resets)
    playing = {Chat(make_env(), options): key for key, options in islice(waiting, concurrency)}
    for chat, reply in _replies(agent, playing, concurrency):
        chat.add(reply)
        if chat.has_ended:
            yield playing.pop(chat), chat
            playing.update({Chat(chat.env, options): key for key, options in islice(waiting, 1)})


def _replies(
    agent: TextAgent | BatchedTextAgent, playing: Mapping[Chat, Any], concurrency: int
) -> Iterator[tuple[Chat, Reply]]:
    """Ask the agent for as long as there are chats, which the caller adds and removes."""
    if isinstance(agent, BatchedTextAgent):
        while chats := list(playing):
            replies = agent.reply_to_all([chat.copy_messages() for chat in chats], tool_schemas())
            if isinstance(replies, str) or len(replies := list(replies)) != len(chats):
                raise InputError(
                    f"reply_to_all must give a reply for each of its {len(chats)} dialogues, "
                    f"not {brief(replies)}."
                )
            yield from zip(chats, replies, strict=True)
    elif concurrency == 1:
        while chats := list(playing):
            yield chats[0], agent(chats[0].copy_messages(), tool_schemas())
    else:
        yield from _replies_from_threads(agent, playing, concurrency)


def _replies_from_threads(
    agent: TextAgent, playing: Mapping[Chat, Any], concurrency: int
) -> Iterator[tuple[Chat, Reply]]:
    pool = ThreadPoolExecutor(concurrency)
    asked: dict[Chat, Future[Reply]] = {}
    try:
        while playing:
            for chat in playing:
                if chat not in asked:
                    asked[chat] = pool.submit(agent, chat.copy_messages(), tool_schemas())
            done, _ = wait(asked.values(), return_when=FIRST_COMPLETED)
            # Replies go before errors, since one of them may end its dialogue.
            ready = [chat for chat, future in asked.items() if future in done]
            for chat in sorted(ready, key=lambda chat: asked[chat].exception() is not None):
                yield chat, asked.pop(chat).result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
