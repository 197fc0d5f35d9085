"""An end-to-end system as a text agent."""

import json
from collections import OrderedDict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from multiwoz_agents.end_to_end.language_model import LanguageModel
from multiwoz_agents.end_to_end.notation import END, MATCHES, RESULT, SUCCESS
from multiwoz_agents.end_to_end.playing import ToolRunner
from multiwoz_agents.end_to_end.runs import EndToEndRun
from multiwoz_agents.text_agents.weights import model_digest
from multiwoz_agents.training.devices import checked_device
from multiwoz_gym import InputError, World
from multiwoz_gym.text.chats import ChatMessage, Reply
from multiwoz_gym.text.toolbox import Schema

_REMEMBERED_PROMPTS = 65_536


class _Prompt(str):
    """What the model must continue before a dialogue can go on."""


class EndToEndAgent:
    """Reads the user's words, writes a belief, uses the tools, and fills in the reply it writes.

    It sees the messages and nothing else, and always takes the likeliest token.

    :param model: A model that was trained on the notation.
    :param opening: A token to put before each turn. A Decision Transformer takes `<success>`.
    :param name: What to call it.
    """

    concurrency = 256
    """How many dialogues `evaluate_text` plays at once."""

    def __init__(self, model: LanguageModel, opening: str = "", name: str = "end-to-end") -> None:
        self.model, self.opening, self.name = model, opening, name
        self._written: OrderedDict[str, str] = OrderedDict()

    @cached_property
    def fingerprint(self) -> str:
        """The weights, the tokenizer and the opening."""
        return model_digest(self.model.network, self.model.tokenizer) + self.opening

    @classmethod
    def load(cls, folder: str | Path, device: str = "auto") -> "EndToEndAgent":
        """Return the system that a run has trained.

        :param folder: The run's folder.
        :param device: The torch device. `auto` is a GPU if there is one.
        """
        run = EndToEndRun(folder)
        model, method = LanguageModel.load(run.trained_model()), run.settings().method
        model.network.to(checked_device(device))
        opening = SUCCESS if method == "decision-transformer" else ""
        return cls(model, opening, method)

    def for_world(self, world: World) -> "EndToEndAgent":
        """Return this agent, or refuse a world whose words and tools it has not learned.

        :param world: The world to play.
        """
        if not world.is_cambridge:
            raise InputError(f"An end-to-end system knows only Cambridge, and not {world.name}.")
        return self

    def reply_to_all(self, chats: Sequence[list[ChatMessage]], tools: list[Schema]) -> list[Reply]:
        """Return the next tool calls, or the next reply, in each dialogue.

        :param chats: The messages of each dialogue so far, in which this agent was the assistant.
        :param tools: The tools' schemas, which the agent knows by heart.
        """
        while len(self._written) > _REMEMBERED_PROMPTS:
            self._written.popitem(last=False)
        steps = [self._replay(messages, ToolRunner(self.opening)) for messages in chats]
        while prompts := sorted({step for step in steps if isinstance(step, _Prompt)}):
            written = self.model.write(prompts, (MATCHES, RESULT, END))
            self._written |= {p: own[0].text for p, own in zip(prompts, written, strict=True)}
            steps = [
                self._replay(messages, ToolRunner(self.opening))
                if isinstance(step, _Prompt)
                else step
                for messages, step in zip(chats, steps, strict=True)
            ]
        return steps

    def sequence(self, messages: list[ChatMessage]) -> str:
        """Return a dialogue as the model reads it, with the beliefs and acts that it wrote.

        :param messages: A dialogue in which this agent was the assistant.
        """
        self.reply_to_all([messages], [])
        self._replay(messages, runner := ToolRunner(self.opening))
        return runner.sequence

    def _replay(self, messages: list[ChatMessage], runner: ToolRunner) -> Reply:
        """Messages don't hold beliefs, so the dialogue is gone through again from memory."""
        results = [json.loads(each["content"]) for each in messages if each["role"] == "tool"]
        reply = ""
        for words in (each["content"] for each in messages if each["role"] == "user"):
            steps = runner.turn(words)
            answer: Any = None
            try:
                while True:
                    step: Any = steps.send(answer)
                    if isinstance(step, str):
                        if (answer := self._written.get(step)) is None:
                            return _Prompt(step)
                    elif len(results) < len(step):
                        return {"tool_calls": step}
                    else:
                        answer, results = results[: len(step)], results[len(step) :]
            except StopIteration as finished:
                reply = finished.value
        return reply
