"""A text agent on any server that speaks OpenAI's API for chat completions."""

import json
import logging
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import openai

from multiwoz_gym import InputError
from multiwoz_gym.text.messages import ChatMessage, call_id, with_call_ids
from multiwoz_gym.text.toolbox import Schema

_OUTAGES = ("error", "abort", "insufficient_system_resource", "network_error")
_PASSING_STATUSES = (429, 502, 503, 504)
_REJECTING_STATUSES = (400, 413, 422)
# The API has no code for these that all servers use, so they are known by their words.
_DIALOGUE_ERRORS = {
    "context_length": re.compile(
        r"context.(length|size|window)|(prompt|input) (is )?too long|maximum model length"
        r"|exceeds the maximum number of tokens|maximum prompt length|`inputs` (tokens|must have)",
        re.IGNORECASE,
    ),
    "content_filter": re.compile(r"content_filter|invalid_prompt|content_policy_violation"),
}
_LENGTH_STOPS = {"max_tokens": "length", "model_length": "context_length"}
_OUR_FIELDS = {"model", "messages", "tools", "stream"}


class ServerAgent:
    """Asks a server for each reply. The key comes from `OPENAI_API_KEY`, and is written nowhere.

    A request that still fails after its retries raises a `ConnectionError`.

    :param model: The model's name on the server.
    :param base_url: The server's address. The default is `OPENAI_BASE_URL`, or else OpenAI's own.
    :param temperature: The sampling temperature. By default the server chooses.
    :param max_tokens: The most tokens in a reply. By default the server chooses. One that ignores
        `max_completion_tokens` is sent `max_tokens`, and one that ignores both raises an error.
    :param extra_body: More fields for each request, such as `{"reasoning_effort": "low"}`.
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
        extra_body: Mapping[str, Any] | None = None,
        retries: int = 5,
        timeout: float = 120.0,
    ) -> None:
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (key or base_url or os.environ.get("OPENAI_BASE_URL")):
            raise InputError("Give your server's address, or set OPENAI_API_KEY to use OpenAI's.")
        if max_tokens is not None and max_tokens < 1:
            raise InputError("The token limit must be 1 or more.")
        if taken := sorted(_OUR_FIELDS.intersection(extra_body or ())):
            raise InputError(f"The request's extra fields can't set {taken[0]!r}.")
        self._client = openai.OpenAI(
            api_key=key or "no-key", base_url=base_url, max_retries=retries, timeout=timeout
        )
        sampling = {} if temperature is None else {"temperature": temperature}
        self._fields = {"model": model, **sampling, **(extra_body or {})}
        self._max_tokens, self._limit_field = max_tokens, "max_completion_tokens"
        self._written_arguments: dict[tuple[str, str], str] = {}
        # An address may have a password or a key in it, so only its host is ever shown.
        self.name = f"{model} at {self._client.base_url.host}"

    @property
    def fingerprint(self) -> str:
        """The address, the request's fields, and what the server now says of its model."""
        listed: Any = []
        try:
            listed = self._client.with_options(max_retries=0).get("/models", cast_to=object)
        except (openai.OpenAIError, ValueError) as error:
            # Many servers list no models. One that is down must not be taken for one of those.
            is_down = isinstance(error, openai.APIConnectionError)
            if is_down or getattr(error, "status_code", None) in _PASSING_STATUSES:
                raise self._outage(error) from None
        models = listed.get("data") or [] if isinstance(listed, dict) else []
        # A server of one model may answer to any name.
        ours = [m for m in models if len(models) == 1 or m.get("id") == self._fields["model"]]
        served = [[m.get(key) for key in ("id", "root", "meta", "max_model_len")] for m in ours]
        url = self._client.base_url
        address = url.host, url.port, url.path
        return json.dumps([address, self._fields, self._max_tokens, served], sort_keys=True)

    def __call__(self, messages: list[ChatMessage], tools: list[Schema]) -> ChatMessage:
        """Return the model's next message, with its `finish_reason` and `usage`.

        :param messages: A dialogue so far.
        :param tools: The tools' schemas.
        """
        sent = list(map(self._for_the_api, with_call_ids(messages)))
        request = {**self._fields, "messages": sent, "tools": tools}
        reply = self._within_the_limit(request) if self._max_tokens else self._ask(request)
        for at, call in enumerate(reply.get("tool_calls", ())):
            call["id"] = call.get("id") or call_id(len(messages), at)
            with suppress(KeyError, TypeError, ValueError, RecursionError):
                written = call["function"]["arguments"]
                self._written_arguments[call["id"], json.dumps(json.loads(written))] = written
        return reply

    def _for_the_api(self, message: ChatMessage) -> ChatMessage:
        """The API takes a call's arguments as a string, and a result without its tool's name."""
        if message["role"] == "tool":
            return {key: value for key, value in message.items() if key != "name"}
        calls = []
        for call in message.get("tool_calls", ()):
            text = json.dumps(call["function"]["arguments"])
            text = self._written_arguments.get((call["id"], text), text)
            calls.append({**call, "function": {**call["function"], "arguments": text}})
        if calls:
            return {**message, "tool_calls": calls}
        return {**message, "content": message.get("content") or ""}

    def _within_the_limit(self, request: dict[str, Any]) -> ChatMessage:
        """OpenAI's reasoning models refuse `max_tokens`, and other servers know nothing else."""
        field = self._limit_field
        try:
            reply = self._ask({**request, field: self._max_tokens})
        except _Rejection as error:
            if field == "max_tokens" or field not in str(error):
                raise
        else:
            if (used := reply["usage"].get("completion_tokens")) is None:
                _warn_once(f"{self.name} counts no tokens, so its limit can't be checked.")
            if (used or 0) <= (self._max_tokens or 0):
                return reply
            if field == "max_tokens":
                raise InputError(
                    f"{self.name} ignores the limit of {self._max_tokens} tokens: it wrote {used}. "
                    "Set the limit on the server instead."
                )
        self._limit_field = "max_tokens"
        return self._within_the_limit(request)

    def _ask(self, request: dict[str, Any]) -> ChatMessage:
        """The client retries by the HTTP status, but some servers report an outage under 200."""
        for attempt in range(self._client.max_retries + 1):
            time.sleep(min(0.1 * (2**attempt - 1), 8))
            try:
                answer: Any = self._client.post("/chat/completions", body=request, cast_to=object)
            except (openai.OpenAIError, ValueError) as error:
                if getattr(error, "status_code", None) not in _REJECTING_STATUSES:
                    raise self._outage(error) from None
                body = getattr(error, "body", None) or error
                if reply := _failed_dialogue(body):
                    return reply
                raise _Rejection(*self._outage(body).args) from None
            if not isinstance(answer, dict):
                raise self._outage("its answer is no chat completion.")
            choice = (answer.get("choices") or [{}])[0]
            reason, message = choice.get("finish_reason"), choice.get("message") or {}
            problem = answer.get("error") or choice.get("error")
            if not (problem or reason in _OUTAGES) and (message or reason == "content_filter"):
                # Some servers refuse the empty fields that they send themselves.
                kept = {key: value for key, value in message.items() if value not in (None, [])}
                ending = {"finish_reason": _LENGTH_STOPS.get(reason, reason)}
                return {"content": None, **kept, **ending, "usage": answer.get("usage") or {}}
            if reply := _failed_dialogue(problem):
                return reply
        raise self._outage(problem or f"its answer is no chat completion (finish_reason {reason}).")

    def _outage(self, cause: Any) -> ConnectionError:
        said = str(cause).replace(self._client.api_key, "[key]")[:500]  # Servers echo keys.
        return ConnectionError(f"The server gave no reply for {self.name}: {said}")


class _Rejection(ConnectionError):
    """The server is up, but won't take the request."""


def _failed_dialogue(error: Any) -> ChatMessage | None:
    """An error that lies in one dialogue, and would come again, is that dialogue's last reply."""
    for reason, words in _DIALOGUE_ERRORS.items():
        if words.search(str(error)):
            return {"content": "", "finish_reason": reason, "usage": {"completion_tokens": 0}}
    return None


@cache
def _warn_once(warning: str) -> None:
    logging.getLogger("multiwoz_gym").warning(warning)
