"""An NLU: utterances in, dialogue acts out."""

from collections.abc import Sequence
from itertools import chain
from typing import Protocol

from multiwoz_gym.cambridge.ontology import BELIEF_SLOTS
from multiwoz_gym.domain.acts import Act
from multiwoz_gym.text.utterances import SAME, History, Mention, context_of, passages, recall, tidy

TextWithHistory = tuple[str, History]
"""What was said, and the dialogue before it."""

_MAX_REMEMBERED = 200_000


class Tagger(Protocol):
    """A trained network that finds the acts in short passages."""

    def tag(self, inputs: Sequence[tuple[str, str]]) -> list[list[Mention]]:
        """Return the acts of each pair of a context and a tidy passage."""


class NLU:
    """Turns the user's or the system's words into acts with values."""

    def __init__(self, tagger: Tagger) -> None:
        self.tagger = tagger
        self._remembered: dict[tuple[str, str], list[Mention]] = {}

    def understand(self, utterances: Sequence[TextWithHistory]) -> list[list[Act]]:
        """Return each utterance's acts, with values as they were written.

        After an even number of turns the user speaks, and after an odd number the system.
        """
        inputs = [
            [(context_of(earlier), passage) for passage in passages(tidy(text))]
            for text, earlier in utterances
        ]
        if len(self._remembered) > _MAX_REMEMBERED:
            self._remembered.clear()
        if new := [pair for pair in dict.fromkeys(chain(*inputs)) if pair not in self._remembered]:
            self._remembered.update(zip(new, self.tagger.tag(new), strict=True))
        return [
            _acts([mention for pair in pairs for mention in self._remembered[pair]], utterance)
            for pairs, utterance in zip(inputs, utterances, strict=True)
        ]


def _acts(mentions: list[Mention], utterance: TextWithHistory) -> list[Act]:
    acts = []
    for intent, domain, slot, value, _ in mentions:
        if f"book {slot}" in BELIEF_SLOTS.get(domain, ()):
            slot = f"book {slot}"
        meant = recall(domain, slot, *utterance) if value == SAME else value
        if meant is not None and [intent, domain, slot, meant] not in acts:
            acts.append([intent, domain, slot, meant])
    return acts
