"""Agents for `MultiWOZText-v1`: a script, Hugging Face models, servers, and end-to-end systems."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from multiwoz_agents.end_to_end.runs import EndToEndRun
from multiwoz_agents.extras import require
from multiwoz_agents.factories import resolve_factory
from multiwoz_gym import InputError
from multiwoz_gym.worlds import WorldSource, load_world

_PREFIXES = ("hf:", "openai:")


def names_text_agent(source: str) -> bool:
    """Return whether a name can only be that of a text agent.

    :param source: What would be passed to `load_text_agent`.
    """
    return source == "script" or source.startswith(_PREFIXES) or EndToEndRun(source).started


def load_text_agent(
    source: str,
    *,
    world: WorldSource = None,
    base_url: str | None = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    extra_body: Mapping[str, Any] | None = None,
) -> Any:
    """Return an agent that `multiwoz_gym.evaluate_text` takes.

    :param source: `script`; `hf:` and a Hugging Face model's name or folder; `openai:` and the name
        of a server's model; or `module:name`, which is a text agent or makes one; or the folder
        of a run of `train-lm`. A model's name with a slash, or its folder, needs no `hf:`.
    :param world: The world that `script` is to play; by default Cambridge. A language model learns
        of its world from the messages and the tools.
    :param base_url: The address of an OpenAI-compatible server, such as `http://localhost:8000/v1`.
    :param temperature: A language model's temperature. By default a Hugging Face model is greedy,
        and a server chooses.
    :param max_tokens: The most tokens in a language model's reply.
    :param extra_body: More fields for each request to a server.
    """
    if source.startswith("openai:"):
        require("openai")
        from multiwoz_agents.text_agents.server import ServerAgent

        model = source.removeprefix("openai:")
        return ServerAgent(
            model, base_url, temperature=temperature, max_tokens=max_tokens, extra_body=extra_body
        )
    if base_url is not None or extra_body is not None:
        raise InputError("A server's address and extra fields go with an agent named openai:MODEL.")
    is_ours = source == "script" or EndToEndRun(source).started
    if not is_ours and (source.startswith("hf:") or "/" in source or Path(source).is_dir()):
        _check_folder(source)
        require("llm")
        from multiwoz_agents.text_agents.hugging_face import MAX_TOKENS, HuggingFaceAgent

        length = MAX_TOKENS if max_tokens is None else max_tokens
        return HuggingFaceAgent(source.removeprefix("hf:"), temperature or 0.0, length)
    if temperature is not None or max_tokens is not None:
        raise InputError(f"{source} takes no temperature or token limit.")
    if source == "script":
        from multiwoz_agents.text_agents.script import ScriptedTextAgent

        return ScriptedTextAgent(load_world(world))
    if is_ours:
        require("llm")
        from multiwoz_agents.end_to_end.agent import EndToEndAgent

        return EndToEndAgent.load(source)
    if ":" not in source:
        raise InputError(
            f"There is no text agent {source!r}. Give script, hf:MODEL, openai:MODEL, "
            "the folder of a run of train-lm, or module:name."
        )
    found = resolve_factory(source)
    return found() if callable(found) and _needs_no_arguments(found) else found


def _check_folder(source: str) -> None:
    """A mistyped folder must not be taken for a model's name, and so be sent to the Hub."""
    path = Path(source).expanduser()
    if not source.startswith("hf:") and not path.is_dir() and path.parent.is_dir():
        raise InputError(f"There is no folder {source}. For a model on the Hub, write hf:{source}.")


def _needs_no_arguments(function: Any) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return False
    return True
