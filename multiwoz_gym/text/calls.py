"""Tool calls as text: reading one, and running it."""

import json
import re
from typing import Any, NamedTuple

from multiwoz_gym.errors import InputError
from multiwoz_gym.text.tools import MAX_CHARACTERS, Tools

_WRAPPING = re.compile(r"^```(?:json)?|```$")
_OBJECT = re.compile(r'\{\s*"')
# How chat templates mark a call. Text with such a mark was not meant for the user.
_MARK = re.compile(r"<\|?(?:\w+:)?tool_call|\[TOOL_CALLS\]|<\|python_tag\|>")
_OTHER_SIGNS = re.compile(
    r"""<function=|\bname["']\s*:\s*["'](?:find|book|cancel)_"""
    r"|\A\W*name\W+(?:find|book|cancel)_"
)


class ToolCall(NamedTuple):
    """A request to run a tool."""

    name: Any
    arguments: Any


def written_calls(text: str) -> list[str]:
    """Return the JSON of each tool call in a text, whatever words, tags or fences are around it.

    There are none if one of the marked calls can't be read, so that the agent is told of it.
    """
    if len(text) > MAX_CHARACTERS:
        return []
    marks, found, at = len(_MARK.findall(text)), [], 0
    bare = _WRAPPING.sub("", text.strip()).strip()
    while opening := _OBJECT.search(text, at):
        try:
            value, at = json.JSONDecoder().raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            at = opening.end()
            continue
        written = text[opening.start() : at]
        has_arguments = value.get("arguments", value.get("parameters")) is not None
        if "name" in value and (
            has_arguments or (value.keys() <= {"name", "arguments"} and (marks or written == bare))
        ):
            found.append(written)
    return found if len(found) >= marks or found == [bare] else []


def read_call(text: str) -> ToolCall | None:
    """Return the tool call in a text, or None if the text is meant for the user.

    :raises InputError: If it has several calls, or one that can't be read.
    """
    calls = written_calls(text)
    if len(calls) == 1:
        call = json.loads(calls[0])
        arguments = call.get("arguments", call.get("parameters"))
        if isinstance(arguments, str) and (parsed := _parsed(arguments)) is not None:
            arguments = parsed
        return ToolCall(call["name"], {} if arguments in (None, "", "null") else arguments)
    if calls or _MARK.search(text) or _OTHER_SIGNS.search(text):
        raise InputError('Write one call at a time, as JSON: {"name": "...", "arguments": {...}}')
    return None


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def tool_answer(tools: Tools, action: str, refusal: str = "") -> tuple[str, bool] | None:
    """Return a call's result and whether that is an error, or None if the action is no call.

    :param refusal: If given, the error that any call gets in the place of being run.
    """
    try:
        if (call := read_call(checked_length(action))) and refusal:
            raise InputError(refusal)
        return call and (tools.run(*call), False)
    except InputError as error:
        return json.dumps({"error": str(error)}), True


def checked_length(text: str) -> str:
    """Return a text, or raise an `InputError` if it is too long to be a turn."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"That is over {MAX_CHARACTERS:,} characters. Write less.")
    return text
