"""From an agent's reply to the environment's actions, and from their answers to chat messages."""

import json
from collections.abc import Mapping, Sequence
from reprlib import repr as brief
from typing import Any

from multiwoz_gym.errors import InputError
from multiwoz_gym.text.calls import ToolCall, read_call, written_calls
from multiwoz_gym.text.thoughts import without_thoughts

ChatMessage = dict[str, Any]
"""A message as Hugging Face's chat templates take it: `role`, `content`, and any `tool_calls`."""
Reply = str | Mapping[str, Any]
"""An action of the environment, or an assistant's message. A message may also have the
`finish_reason` and the `usage` of OpenAI's API."""

_ORDINARY_ENDS = ("stop", "stop_sequence", "eos", "eos_token", "end_turn", "tool_calls", "tool_use")


class ParsedReply:
    """What an agent's reply asks of the environment. Words beside tool calls are not said."""

    def __init__(self, reply: Reply) -> None:
        message = {"content": without_thoughts(reply)} if isinstance(reply, str) else reply
        if not isinstance(message, Mapping) or not message.keys() & {"content", "tool_calls"}:
            raise InputError(
                "A text agent returns a string, or a message with content or tool_calls, "
                f"not {brief(reply)}."
            )
        self._message = json.loads(json.dumps({**message, "role": "assistant"}, default=str))
        self.usage: dict[str, Any] = self._message.pop("usage", None) or {}
        reason = str(self._message.pop("finish_reason", None) or "stop").lower()
        parts = _parts(self._message.get("content"))
        if self._message.get("refusal") or any(part.get("refusal") for part in parts):
            reason = "refusal"
        self.early_stop = None if reason in _ORDINARY_ENDS else reason
        """Why the model did not finish its reply, if it didn't."""
        self._calls = self._message.pop("tool_calls", None) or []
        texts = (part.get("text") or "" for part in parts if part.get("type", "text") == "text")
        words = without_thoughts("".join(texts))
        self.actions = list(map(_as_action, self._calls)) or written_calls(words) or [words]
        """Each tool call as text, or else the words."""

    def with_answers(self, answers: Sequence[tuple[str, str]]) -> list[ChatMessage]:
        """Return the messages that join the dialogue, given each action's answer and its role.

        An API wants its message back as it came, since it may have signed the thoughts in it.
        Calls without ids get a message each, which is all that some chat templates can show.
        """
        if not (self._calls and all(call.get("id") for call in self._calls)):
            steps = zip(self.actions, answers, strict=False)
            first, *rest = (m for action, answer in steps for m in as_messages(action, *answer))
            called = first if "tool_calls" in first else {}
            return [{**first, **self._message, **called}, *rest]
        calls, results = [], []
        for call, action, (answer, _) in zip(self._calls, self.actions, answers, strict=False):
            function = call.get("function", call)
            # Servers refuse a history with arguments that they can't parse.
            read = _well_formed_call(action) or ToolCall(str(function.get("name")), {})
            calls.append({**call, "function": {**function, **read._asdict()}})
            results.append(
                {"role": "tool", "tool_call_id": call["id"], "name": read.name, "content": answer}
            )
        return [{"content": "", **self._message, "tool_calls": calls}, *results]


def _parts(content: Any) -> list[dict[str, Any]]:
    parts: list[Any] = content if isinstance(content, list) else [content or ""]
    parts = [{"text": part} if isinstance(part, str) else part for part in parts]
    if not all(isinstance(part, dict) for part in parts):
        raise InputError(f"A message's content is text or a list of parts, not {brief(content)}.")
    return parts


def _as_action(call: dict[str, Any]) -> str:
    function = call.get("function", call)
    action = json.dumps({"name": function.get("name"), "arguments": function.get("arguments")})
    return action.replace("<", r"\u003c")  # A tag in an argument must not pass for a thought's.


def _well_formed_call(action: str) -> ToolCall | None:
    try:
        call = read_call(action)
    except InputError:
        return None
    return (
        call if call and isinstance(call.name, str) and isinstance(call.arguments, dict) else None
    )


def as_messages(action: str, answer: str, role: str) -> list[ChatMessage]:
    """Return an action, and the answer of the `tool` or the `user`, as two messages.

    A call that can't be read stays text, and its error is the user's: no API would take it.
    """
    if not (call := role == "tool" and _well_formed_call(action)):
        return [{"role": "assistant", "content": action}, {"role": "user", "content": answer}]
    calls = [{"type": "function", "function": call._asdict()}]
    return [
        {"role": "assistant", "content": "", "tool_calls": calls},
        {"role": "tool", "name": call.name, "content": answer},
    ]


def call_id(message_number: int, call_number: int = 0) -> str:
    """Return an id of nine letters and digits, which is the only form that Mistral takes."""
    return f"c{message_number:05}{call_number:03}"


def with_call_ids(messages: list[ChatMessage]) -> list[ChatMessage]:
    """Tie each result to its call by an id, where the agent gave none."""
    tied = list(messages)
    for at, message in enumerate(messages):
        if message["role"] == "tool" and "tool_call_id" not in message:
            calls = [{**messages[at - 1]["tool_calls"][0], "id": call_id(at - 1)}]
            tied[at - 1] = {**messages[at - 1], "tool_calls": calls}
            tied[at] = {**message, "tool_call_id": call_id(at - 1)}
    return tied
