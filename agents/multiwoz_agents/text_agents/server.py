"""A text agent on any server that speaks OpenAI's API for chat completions."""

import json
import os
from typing import Any

import openai

from multiwoz_gym import InputError
from multiwoz_gym.text.calls import Schema
from multiwoz_gym.text.chats import ChatMessage


class ServerAgent:
    """Asks a server for each reply. The key comes from `OPENAI_API_KEY`, and is written nowhere.

    A request that still fails after its retries raises a `ConnectionError`.

    :param model: The model's name on the server.
    :param base_url: The server's address. The default is `OPENAI_BASE_URL`, or else OpenAI's own.
    :param temperature: The sampling temperature. By default the server chooses.
    :param max_tokens: The most tokens in a reply. By default the server chooses.
    :param retries: How often a request is repeated after a timeout, a rate limit or an outage.
    :param timeout: How many seconds to wait for a reply.
    """

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        *,
        temperature: float | None = None,
        max_tokens: int | None = None,
        retries: int = 5,
        timeout: float = 120.0,
    ) -> None:
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (key or base_url or os.environ.get("OPENAI_BASE_URL")):
            raise InputError("Give your server's address, or set OPENAI_API_KEY to use OpenAI's.")
        self._client = openai.OpenAI(
            api_key=key or "no-key", base_url=base_url, max_retries=retries, timeout=timeout
        )
        given = {"model": model, "temperature": temperature, "max_completion_tokens": max_tokens}
        self._settings: dict[str, Any] = {k: v for k, v in given.items() if v is not None}
        # An address may have a password or a key in it, so only its host is ever shown.
        self.name = f"{json.dumps(self._settings)} at {self._client.base_url.host}"

    def __call__(self, messages: list[ChatMessage], tools: list[Schema]) -> ChatMessage:
        """Return the model's next message.

        :param messages: A dialogue so far.
        :param tools: The tools' schemas.
        """
        request: Any = {"messages": _with_call_ids(messages), "tools": tools, **self._settings}
        try:
            completion = self._client.chat.completions.create(**request)
        except (openai.OpenAIError, json.JSONDecodeError) as error:
            cause = str(error).replace(self._client.api_key, "[key]")[:500]  # Servers echo keys.
            raise ConnectionError(f"The server gave no reply for {self.name}: {cause}") from None
        choices = getattr(completion, "choices", None)
        if not choices or choices[0].message is None:
            raise ConnectionError(f"The server's answer for {self.name} is no chat completion.")
        return {"content": "", **choices[0].message.model_dump(exclude_none=True, warnings=False)}


def _with_call_ids(messages: list[ChatMessage]) -> list[ChatMessage]:
    """The API ties each result to its call by an id, and takes arguments as a string."""
    sent = []
    for at, message in enumerate(messages):
        if message["role"] == "tool":
            content = message["content"]
            message = {"role": "tool", "tool_call_id": f"call{at - 1:05}", "content": content}
        elif "tool_calls" in message:
            function = message["tool_calls"][0]["function"]
            function = {**function, "arguments": json.dumps(function["arguments"])}
            call = {"id": f"call{at:05}", "type": "function", "function": function}
            message = {**message, "tool_calls": [call]}
        sent.append(message)
    return sent
