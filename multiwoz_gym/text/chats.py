"""A dialogue as chat messages, and playing text agents in many dialogues at once."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from queue import SimpleQueue
from reprlib import repr as brief
from threading import Thread
from typing import Any, Protocol, runtime_checkable

from multiwoz_gym.domain.world import World
from multiwoz_gym.engines.convlab.loader import plain_deepcopy
from multiwoz_gym.errors import InputError
from multiwoz_gym.evaluation.transcript import Transcript
from multiwoz_gym.text.dialogue import LOST_PATIENCE
from multiwoz_gym.text.env import MultiWOZTextEnv
from multiwoz_gym.text.messages import ChatMessage, ParsedReply, Reply
from multiwoz_gym.text.toolbox import Schema
from multiwoz_gym.text.transcript import printable

TextAgent = Callable[[list[ChatMessage], list[Schema]], Reply]
"""From one dialogue's messages so far and the tools' schemas to the next reply. One that
needs its world's description has a method `for_world(world)`, which returns the agent for it."""

EARLY_STOPS = {
    "length": "a reply was cut off at the token limit",
    "content_filter": "a content filter held a reply back",
    "refusal": "the model refused to reply",
    "context_length": "the dialogue outgrew the model's context",
}
"""What each `finish_reason` means that is no ordinary end of a reply."""


def describe_stop(reason: str) -> str:
    """Return an early stop in words, with the name that reports count it under."""
    return f"{EARLY_STOPS.get(reason, 'a reply stopped early')} [{printable(reason[:30])}]"


@runtime_checkable
class BatchedTextAgent(Protocol):
    """A text agent that is quicker when it is asked about many dialogues at once."""

    def reply_to_all(
        self, chats: Sequence[list[ChatMessage]], tools: list[Schema]
    ) -> Sequence[Reply]:
        """Return the next reply in each dialogue.

        :param chats: The messages of each dialogue so far.
        :param tools: The tools' schemas, which these dialogues share.
        """


def text_agent_for(agent: Any, world: World) -> Any:
    """Return a text agent as it plays a world."""
    return agent.for_world(world) if callable(getattr(agent, "for_world", None)) else agent


class PlayedChat:
    """One dialogue, kept as the messages that an agent is shown. It has its `env` to itself."""

    def __init__(self, agent: Any, env: MultiWOZTextEnv, options: dict[str, Any]) -> None:
        words, info = env.reset(options=options)
        self.env, self.agent = env, text_agent_for(agent, env.world)
        self._tools = json.dumps(info["tools"])
        self.messages: list[ChatMessage] = [
            {"role": "system", "content": info["instructions"]},
            {"role": "user", "content": words},
        ]
        self.tool_calls = self.tool_errors = 0
        self.tokens: Counter[str] = Counter()
        self.early_stops: Counter[str] = Counter()
        self.has_ended = self._last_reply_stopped = False

    def copy_messages(self) -> list[ChatMessage]:
        """Return the messages so far, which an agent may keep or change."""
        return plain_deepcopy(self.messages)

    def copy_tools(self) -> list[Schema]:
        """Return the tools' schemas, which an agent may keep or change."""
        return json.loads(self._tools)

    def add(self, reply: Reply) -> None:
        """Play a reply. One that stopped before it held a word or a call ends the dialogue."""
        parsed, answers = ParsedReply(reply), []
        for kind in ("prompt_tokens", "completion_tokens"):
            self.tokens += {kind: parsed.usage.get(kind) or 0}
        self._last_reply_stopped = parsed.early_stop is not None
        if parsed.early_stop:
            self.early_stops[parsed.early_stop] += 1
        for action in parsed.actions:
            is_lost = parsed.early_stop and not action.strip()
            step = self.env.give_up() if is_lost else self.env.step(action)
            answer, _, self.has_ended, _, info = step
            answers.append((answer, info["role"]))
            if info["role"] == "tool":
                self.tool_calls += 1
                self.tool_errors += info["tool_error"]
            if self.has_ended:
                return
        self.messages += parsed.with_answers(answers)

    def transcript(self) -> Transcript:
        """Return the ended dialogue. If it failed, its early stops are among the reasons."""
        transcript = self.env.transcript
        if transcript.faults:
            # A user who leaves over an unfinished reply has had no chance of the rest.
            is_sole_cause = self._last_reply_stopped and LOST_PATIENCE in transcript.faults
            others = [] if is_sole_cause else transcript.faults
            transcript.faults = [*map(describe_stop, self.early_stops), *others]
        return transcript


def play_chats(
    agent: TextAgent | BatchedTextAgent,
    make_env: Callable[[], MultiWOZTextEnv],
    resets: Iterable[tuple[Any, dict[str, Any]]],
    concurrency: int,
) -> Iterator[tuple[Any, PlayedChat]]:
    """Yield dialogues as they end. Read each before asking for the next, which reuses its env.

    :param resets: For each dialogue, a key to yield it under and the `options` of `reset`.
    """
    if not (callable(agent) or isinstance(agent, BatchedTextAgent)):
        raise InputError(
            f"A text agent is called with the messages and the tools, but {brief(agent)} is not "
            "callable. An agent that chooses acts plays MultiWOZ-v1."
        )
    waiting = iter(resets)
    playing = {
        PlayedChat(agent, make_env(), options): key for key, options in islice(waiting, concurrency)
    }
    for chat, reply in _replies(agent, playing, concurrency):
        chat.add(reply)
        if chat.has_ended:
            yield playing.pop(chat), chat
            playing.update(
                {PlayedChat(agent, chat.env, options): key for key, options in islice(waiting, 1)}
            )


def _replies(
    agent: TextAgent | BatchedTextAgent, playing: Mapping[PlayedChat, Any], concurrency: int
) -> Iterator[tuple[PlayedChat, Reply]]:
    """Ask the agent for as long as there are chats, which the caller adds and removes."""
    if isinstance(agent, BatchedTextAgent):
        while first := next(iter(playing), None):
            chats = [chat for chat in playing if chat.env.world is first.env.world]
            messages = [chat.copy_messages() for chat in chats]
            replies = first.agent.reply_to_all(messages, first.copy_tools())
            if isinstance(replies, str) or len(replies := list(replies)) != len(chats):
                raise InputError(
                    f"reply_to_all must give a reply for each of its {len(chats)} dialogues, "
                    f"not {brief(replies)}."
                )
            yield from zip(chats, replies, strict=True)
    elif concurrency == 1:
        while chat := next(iter(playing), None):
            yield chat, chat.agent(chat.copy_messages(), chat.copy_tools())
    else:
        yield from _replies_from_threads(playing)


def _replies_from_threads(playing: Mapping[PlayedChat, Any]) -> Iterator[tuple[PlayedChat, Reply]]:
    """The threads are daemons, since Python would wait at its exit for a pool's silent server."""
    arrived: SimpleQueue[tuple[PlayedChat, Reply | BaseException]] = SimpleQueue()
    asked: set[PlayedChat] = set()

    def ask(chat: PlayedChat, messages: list[ChatMessage]) -> None:
        try:
            arrived.put((chat, chat.agent(messages, chat.copy_tools())))
        except BaseException as error:
            arrived.put((chat, error))

    while playing:
        for chat in playing:
            if chat not in asked:
                asked.add(chat)
                Thread(target=ask, args=(chat, chat.copy_messages()), daemon=True).start()
        ready = [arrived.get() for _ in range(max(1, arrived.qsize()))]
        # Replies go before errors, since one of them may end its dialogue.
        for chat, reply in sorted(ready, key=lambda each: isinstance(each[1], BaseException)):
            if isinstance(reply, BaseException):
                raise reply
            asked.remove(chat)
            yield chat, reply
