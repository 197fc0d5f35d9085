"""A channel that carries acts as English."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from multiwoz_agents.language import store
from multiwoz_agents.language.understanding import Understanding
from multiwoz_gym import Act, InputError, Message
from multiwoz_gym.text.values import ground
from multiwoz_gym.words import TEMPLATE_SETS, say


class TextChannel:
    """ConvLab's templates say the user's acts, and the tracker gets what `model` understands.

    With `both_sides`, the user hears the system in the same way. `templates` is `test` for
    scores, `dev` for tuning, or `all`. `description` records the weights, for results.
    """

    def __init__(
        self,
        model: str | Path = store.DEFAULT_MODEL,
        both_sides: bool = False,
        templates: str = "test",
    ) -> None:
        if templates not in TEMPLATE_SETS:
            raise InputError(f"There are no {templates!r} templates; choose from {TEMPLATE_SETS}.")
        self.both_sides, self.templates = both_sides, templates
        self._record = store.read_record(model)
        self._model = Understanding.load(model)

    @property
    def description(self) -> dict[str, Any]:
        return {**self._record, "both_sides": self.both_sides, "templates": self.templates}

    def __deepcopy__(self, memo: object) -> "TextChannel":
        # Gymnasium copies an environment's arguments, and a channel holds no dialogue's state.
        return self

    def to_system(self, messages: Sequence[Message]) -> list[list[Act]]:
        return self._carry(messages, "user")

    def to_user(self, messages: Sequence[Message]) -> list[list[Act]]:
        if not self.both_sides:
            return [message.acts for message in messages]
        return self._carry(messages, "system")

    def _carry(self, messages: Sequence[Message], speaker: str) -> list[list[Act]]:
        utterances = [
            (say(message.acts, speaker, message.rng, self.templates), message.heard)
            for message in messages
        ]
        return [list(map(ground, acts)) for acts in self._model.understand(utterances)]
