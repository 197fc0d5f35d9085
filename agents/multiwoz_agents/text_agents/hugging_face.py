"""A text agent that runs a Hugging Face chat model in this process."""

import json
import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.cache_utils import DynamicLayer

from multiwoz_gym import InputError
from multiwoz_gym.text.calls import Schema, read_call
from multiwoz_gym.text.chats import ChatMessage, Reply

MAX_TOKENS = 256
_GPU_BATCH = 16
_THINKING = re.compile(r"^.*</think>", re.DOTALL)
_TAGGED_CALL = re.compile(r"<tool_call>.*?</tool_call>", re.DOTALL)


class HuggingFaceAgent:
    """Generates replies with `transformers`, on a GPU if there is one.

    It reads calls that are JSON, bare or in `<tool_call>` tags. If the model's chat template has
    no place for tools, they are listed in the system prompt, and calls and results are plain text.

    :param model: The model's name on the Hub, or its folder.
    :param temperature: The sampling temperature, or 0 for the likeliest tokens.
    :param max_tokens: The most tokens in a reply.
    """

    def __init__(self, model: str, temperature: float = 0.0, max_tokens: int = MAX_TOKENS) -> None:
        if not (temperature >= 0 and max_tokens >= 1):
            raise InputError("The temperature must be 0 or more, and the token limit 1 or more.")
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(model, padding_side="left")
        except (OSError, ValueError) as error:
            raise InputError(f"Can't load {model} as a Hugging Face model: {error}") from None
        if not self._tokenizer.chat_template:
            raise InputError(f"{model} has no chat template. Choose an instruction-tuned model.")
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
        on_gpu = torch.cuda.is_available()
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            model, dtype="auto" if on_gpu else torch.float32
        )
        self._model = loaded.to("cuda" if on_gpu else "cpu")
        sampling = {"temperature": temperature} if temperature else {}
        self._settings = {"max_new_tokens": max_tokens, "do_sample": temperature > 0, **sampling}
        self._room = getattr(self._model.config, "max_position_embeddings", 2**20) - max_tokens
        self._remembered: tuple[list[int], Any] = [], None
        self.name = f"{model} {json.dumps(self._settings)}"
        self.concurrency = _GPU_BATCH if on_gpu else 1
        """A CPU gains more from keeping one dialogue's keys and values than from a batch."""

    def reply_to_all(self, chats: Sequence[list[ChatMessage]], tools: list[Schema]) -> list[Reply]:
        """Return the model's next reply in each dialogue.

        :param chats: The messages of each dialogue so far.
        :param tools: The tools' schemas.
        """
        prompts = [self._prompt(messages, tools) for messages in chats]
        batch = self._tokenizer.pad({"input_ids": prompts}, return_tensors="pt")
        generated = self._model.generate(
            **batch.to(self._model.device),
            **self._settings,
            past_key_values=self._cache_for(prompts),
            pad_token_id=self._tokenizer.pad_token_id,
            return_dict_in_generate=True,
        )
        if len(prompts) == 1:
            self._remembered = generated.sequences[0, :-1].tolist(), generated.past_key_values
        tokens = generated.sequences[:, batch["input_ids"].shape[1] :]
        return list(map(_reply, self._tokenizer.batch_decode(tokens, skip_special_tokens=True)))

    def _cache_for(self, prompts: list[list[int]]) -> Any:
        """The keys and values of the last prompt, as far as this one begins in the same way."""
        (tokens, cache), self._remembered = self._remembered, ([], None)
        shared = sum(takewhile(bool, map(int.__eq__, tokens, prompts[0][:-1])))
        layers = getattr(cache, "layers", [None])
        # Only a layer that attends to everything can be wound back.
        if len(prompts) > 1 or not shared or any(type(each) is not DynamicLayer for each in layers):
            return None
        if surplus := len(tokens) - shared:
            cache.crop(-surplus)
        return cache

    def _prompt(self, messages: list[ChatMessage], tools: list[Schema]) -> list[int]:
        """A dialogue that outgrows the model's context loses its earliest turns."""
        system, *turns = messages
        for first in (at for at, message in enumerate(turns) if message["role"] == "user"):
            text = chat_text(self._tokenizer, [system, *turns[first:]], tools)
            tokens = self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]
            if len(tokens) <= self._room:
                return tokens
        if len(turns) == 1:
            raise InputError(f"The context of {self.name} is too short for the prompt and a reply.")
        return tokens[-self._room :]


def chat_text(tokenizer: Any, messages: list[ChatMessage], tools: list[Schema]) -> str:
    """Return a dialogue as the prompt for a model's next reply.

    :param tokenizer: The model's tokenizer, with a chat template.
    :param messages: The dialogue, with its system prompt first.
    :param tools: The tools' schemas.
    """
    options = {"add_generation_prompt": True, "tokenize": False}
    opening = [messages[0], {"role": "user", "content": "Hello."}]
    if tools[0]["function"]["name"] in tokenizer.apply_chat_template(opening, tools, **options):
        return tokenizer.apply_chat_template(messages, tools, **options)
    return tokenizer.apply_chat_template(as_plain_text(messages, tools), **options)


def as_plain_text(messages: list[ChatMessage], tools: list[Schema]) -> list[ChatMessage]:
    """Return a dialogue for a chat template that knows no tools.

    :param messages: The dialogue, with its system prompt first.
    :param tools: The tools' schemas.
    """
    functions = [tool["function"] for tool in tools]
    signatures = (f"{f['name']}({', '.join(f['parameters']['properties'])})" for f in functions)
    usage = 'To call a tool, reply with only {"name": "<tool>", "arguments": {...}}. The tools:'
    plain = [{"role": "system", "content": "\n".join([messages[0]["content"], usage, *signatures])}]
    for message in messages[1:]:
        calls = [json.dumps(call["function"]) for call in message.get("tool_calls") or ()]
        role = "assistant" if message["role"] == "assistant" else "user"
        plain.append({"role": role, "content": "\n".join(calls) or message["content"]})
    return plain


def _reply(text: str) -> Reply:
    text = _THINKING.sub("", text).strip()
    try:
        calls = [call for found in _TAGGED_CALL.findall(text) if (call := read_call(found))]
    except InputError:
        return text  # The environment will say what is wrong with it.
    return {"tool_calls": [call._asdict() for call in calls]} if calls else text
