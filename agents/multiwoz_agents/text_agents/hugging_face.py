"""A text agent that runs a Hugging Face chat model in this process."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from typing import Any

import torch
from jinja2 import TemplateError
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.cache_utils import DynamicLayer

from multiwoz_agents.text_agents.weights import model_digest
from multiwoz_gym import InputError
from multiwoz_gym.text.messages import ChatMessage, Reply, as_messages, with_call_ids
from multiwoz_gym.text.thoughts import opened_thought, without_thoughts
from multiwoz_gym.text.toolbox import Schema

MAX_TOKENS = 256
_GPU_BATCH = 16
# The temperature alone decides, whatever the defaults of `transformers` or of the model are.
_NO_PENALTIES = {"num_beams": 1, "repetition_penalty": 1.0, "no_repeat_ngram_size": 0}
_NO_CUTS = {"top_k": 0, "top_p": 1.0, "min_p": 0.0, "typical_p": 1.0}


class HuggingFaceAgent:
    """Generates replies with `transformers`, on a GPU if there is one.

    It reads calls that are JSON, bare or in `<tool_call>` tags. If the model's chat template has
    no place for tools, they are listed in the system prompt, and calls and results are plain text.
    A dialogue that outgrows the model's context loses its earliest turns.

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
        sampling = {"temperature": temperature, **_NO_CUTS} if temperature else {}
        self._settings = {"max_new_tokens": max_tokens, "do_sample": temperature > 0, **sampling}
        self._room = getattr(self._model.config, "max_position_embeddings", 2**20) - max_tokens
        self._remembered: tuple[list[int], Any] = [], None
        self.name = model
        self.concurrency = _GPU_BATCH if on_gpu else 1
        """A CPU gains more from keeping one dialogue's keys and values than from a batch."""

    @cached_property
    def fingerprint(self) -> str:
        """The weights, the tokenizer and the settings."""
        return json.dumps([model_digest(self._model, self._tokenizer), self._settings])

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
            **_NO_PENALTIES,
            past_key_values=self._cache_for(prompts),
            pad_token_id=self._tokenizer.pad_token_id,
            return_dict_in_generate=True,
        )
        if len(prompts) == 1:
            self._remembered = generated.sequences[0, :-1].tolist(), generated.past_key_values
        written = generated.sequences[:, batch["input_ids"].shape[1] :].tolist()
        return list(map(self._reply, prompts, written))

    def _reply(self, prompt: list[int], written: list[int]) -> Reply:
        ends = self._model.generation_config.eos_token_id
        ends = ends if isinstance(ends, list) else [ends]
        tokens = list(takewhile(lambda token: token not in ends, written))
        has_ended = len(tokens) < len(written)
        # Special tokens go last, since they may be what marks a thought or a call.
        decode = self._tokenizer.decode
        text = without_thoughts(opened_thought(decode(prompt[-16:])) + decode(tokens))
        for token in self._tokenizer.added_tokens_decoder.values():
            if token.special and "tool_call" not in token.content.lower():
                text = text.replace(token.content, "")
        usage = {"prompt_tokens": len(prompt), "completion_tokens": len(tokens) + has_ended}
        reason = "stop" if has_ended else "length"
        return {"content": text.strip(), "finish_reason": reason, "usage": usage}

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
    """Return a dialogue as a prompt, in the first form that the chat template shows whole."""
    options = {"add_generation_prompt": True, "tokenize": False}
    call = json.dumps({"name": tools[0]["function"]["name"], "arguments": {"name": "PROBE2"}})
    sample = [
        {"role": "system", "content": "PROBE1"},
        {"role": "user", "content": "Hello."},
        *as_messages(call, "PROBE3", "tool"),
        *as_messages("PROBE4", "PROBE5", "user"),
    ]
    needed = [tools[-1]["function"]["name"], *(f"PROBE{number}" for number in range(1, 6))]
    forms = (
        lambda chat: tokenizer.apply_chat_template(with_call_ids(chat), tools, **options),
        lambda chat: tokenizer.apply_chat_template(as_plain_text(chat, tools), **options),
        lambda chat: tokenizer.apply_chat_template(_without_system_role(chat, tools), **options),
    )
    for form in forms:
        with suppress(TemplateError, TypeError):
            shown = form(sample)
            if all(word in shown for word in needed):
                return form(messages)
    raise InputError(f"The chat template of {tokenizer.name_or_path} can't show this dialogue.")


def _without_system_role(messages: list[ChatMessage], tools: list[Schema]) -> list[ChatMessage]:
    system, first, *rest = as_plain_text(messages, tools)
    return [{"role": "user", "content": f"{system['content']}\n\n{first['content']}"}, *rest]


def as_plain_text(messages: list[ChatMessage], tools: list[Schema]) -> list[ChatMessage]:
    """Return a dialogue for a chat template that knows no tools."""
    functions = [tool["function"] for tool in tools]
    signatures = (f"{f['name']}({', '.join(f['parameters']['properties'])})" for f in functions)
    usage = 'To call a tool, reply with only {"name": "<tool>", "arguments": {...}}. The tools:'
    plain = [{"role": "system", "content": "\n".join([messages[0]["content"], usage, *signatures])}]
    for message in messages[1:]:
        calls = [json.dumps(call["function"]) for call in message.get("tool_calls") or ()]
        role = "assistant" if message["role"] == "assistant" else "user"
        plain.append({"role": role, "content": "\n".join(calls) or message["content"]})
    return plain
