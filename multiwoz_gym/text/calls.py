"""Tool calls as text: the tools' JSON schemas, and reading and running a call."""

import inspect
import json
import re
from collections.abc import Callable
from functools import cache
from reprlib import repr as brief
from types import NoneType
from typing import Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

from multiwoz_gym.errors import InputError
from multiwoz_gym.text.tools import Tools

Schema = dict[str, Any]
"""A tool as OpenAI's API and Hugging Face's chat templates take it."""

_METHODS = {name: method for name, method in vars(Tools).items() if not name.startswith("_")}
_PARAMETERS = {name: [*inspect.signature(m).parameters][1:] for name, m in _METHODS.items()}
_WRAPPING = re.compile(r"^(?:<tool_call>|```(?:json)?)|(?:</tool_call>|```)$")
_LOOKS_LIKE_A_CALL = re.compile(r"""<tool_call>|\W*name\W+(?:find|book)_""")


class ToolCall(NamedTuple):
    """A request to run a tool."""

    name: Any
    """The tool's name, as it was written."""
    arguments: Any
    """Its arguments, as they were written."""


def tool_schemas() -> list[Schema]:
    """Return the JSON schema of each tool, made from the methods of `Tools`."""
    return json.loads(_schemas_as_json())


@cache
def _schemas_as_json() -> str:
    return json.dumps([_schema(method) for method in _METHODS.values()])


def _schema(method: Callable[..., str]) -> Schema:
    summary, _, described = inspect.cleandoc(method.__doc__ or "").partition("\n\nArgs:\n")
    hints, properties, required = get_type_hints(method), {}, []
    for name, description in re.findall(r"(\w+): (.*)", described):
        hint = hints[name]
        if NoneType in get_args(hint):
            hint = get_args(hint)[0]
        else:
            required.append(name)
        choices = {"enum": get_args(hint)} if get_origin(hint) is Literal else {}
        kind = "integer" if hint is int else "string"
        properties[name] = {"type": kind, **choices, "description": description}
    parameters = {"type": "object", "properties": properties, "required": required}
    function = {"name": method.__name__, "description": summary, "parameters": parameters}
    return {"type": "function", "function": function}


def read_call(text: str) -> ToolCall | None:
    """Return the tool call that a text is, or None if it is meant for the user.

    :param text: `{"name": ..., "arguments": {...}}`, bare or in a code fence or `<tool_call>` tags.
    :raises InputError: If the text begins as a call, but isn't one.
    """
    text = text.strip()
    call = _parsed(_WRAPPING.sub("", text))
    if isinstance(call, dict) and "name" in call:
        arguments = call.get("arguments", call.get("parameters"))
        if arguments is not None or call.keys() <= {"name", "arguments"}:
            arguments = _parsed(arguments) or arguments if isinstance(arguments, str) else arguments
            return ToolCall(call["name"], {} if arguments in (None, "", "{}") else arguments)
    if _LOOKS_LIKE_A_CALL.match(text.removeprefix("```json")):
        raise InputError('Write one call at a time, as JSON: {"name": "...", "arguments": {...}}')
    return None


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def run_call(tools: Tools, call: ToolCall) -> str:
    """Run a call, and return the tool's result.

    :param tools: The tools of a dialogue.
    :param call: The call.
    :raises InputError: If there is no such tool, or the arguments don't suit it.
    """
    name, arguments = call
    if not isinstance(name, str) or name not in _METHODS:
        raise InputError(f"There is no tool {brief(name)}. The tools are {', '.join(_METHODS)}.")
    if not isinstance(arguments, dict):
        raise InputError(f"The arguments must be a JSON object, not {brief(arguments)}.")
    known = _PARAMETERS[name]
    if unknown := sorted(arguments.keys() - set(known)):
        takes = ", ".join(known) or "none"
        raise InputError(f"{name} has no argument {brief(unknown[0])}. It takes {takes}.")
    return getattr(tools, name)(**(dict.fromkeys(known) | arguments))


def error_result(error: InputError) -> str:
    """Return what a system is told in the place of a refused call's result.

    :param error: What `read_call` or `run_call` raised.
    """
    return json.dumps({"error": str(error)})
