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
    """ConvLab's templates say the user's acts, and the tracker gets what an NLU makes of them.

    :param model: `shipped`, or a model from `train-nlu` by its name in the cache or its folder.
    :param both_sides: Whether the user hears the system in the same way.
    :param templates: Which templates speak: `test` for scores, `dev` for tuning, or `all`.
    """

    def __init__(
        self,
        model: str | Path = store.SHIPPED_MODEL,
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
        """The NLU's record, with the hash of its weights, for results to quote."""
        return {**self._record, "both_sides": self.both_sides, "templates": self.templates}

    def __deepcopy__(self, memo: object) -> "TextChannel":
        # Gymnasium copies an environment's arguments, and a channel holds no dialogue's state.
        return self

    def to_system(self, messages: Sequence[Message]) -> list[list[Act]]:
        """Return the user's acts as the system hears them.

        :param messages: One turn of each dialogue in play.
        """
        return self._carry(messages, "user")

    def to_user(self, messages: Sequence[Message]) -> list[list[Act]]:
        """Return the system's acts as the user hears them.

        :param messages: One turn of each dialogue in play.
        """
        if not self.both_sides:
            return [message.acts for message in messages]
        return self._carry(messages, "system")

    def _carry(self, messages: Sequence[Message], speaker: str) -> list[list[Act]]:
        utterances = [
            (say(message.acts, speaker, message.rng, self.templates), message.heard)
            for message in messages
        ]
        return [list(map(ground, acts)) for acts in self._model.understand(utterances)]
