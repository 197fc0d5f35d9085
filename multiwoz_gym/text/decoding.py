"""What an NLU's network scores, and how acts are read off its scores."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.text.utterances import Mention, Span

Scores = NDArray[np.float32]
Words = Sequence[tuple[Span, int]]
"""Each word of an utterance, with the place of its first token in the network's input."""

OUTSIDE, BEGIN, INSIDE = range(3)


@dataclass(frozen=True)
class Labels:
    """The classes of a network's five heads: cues, boundaries, slots, intents and domains.

    An act is either a cue or a value copied from the text, together with an intent and a domain.
    """

    cues: list[str]
    """Slots with one of a few values (`area=north`), and acts without one (`phone?request`).
    A cue is the same in all domains, so what is learnt in one serves the others."""
    slots: list[str]
    """The slots whose values are copied."""
    intents: list[str]
    domains: list[str]
    acts: list[list[str]]
    """The combinations of speaker, slot, intent and domain that training showed."""

    @property
    def sizes(self) -> list[int]:
        return [len(self.cues), 3, len(self.slots), len(self.intents), len(self.domains)]

    def decode(self, scores: Scores, words: Words, context: str, text: str) -> list[Mention]:
        """Return an utterance's acts in their order. `scores` has each token's logits."""
        speaker = context.partition(" ")[0]
        cues, boundaries, *heads = np.split(scores, np.cumsum(self.sizes[:-1]), axis=1)
        found: list[tuple[int, Mention | None]] = []
        odds = np.exp(cues.astype(np.float64))
        for number in np.flatnonzero(odds.sum(axis=0) > 1):
            name, _, intent = self.cues[number].partition("?")
            slot, _, value = name.partition("=")
            weights = odds[:, number] / odds[:, number].sum()
            act = self._own(speaker, intent, slot, value, weights @ heads[1], weights @ heads[2])
            found.append((int(weights.argmax()), act))
        for (start, end), tokens in _values(words, boundaries):
            slots, *owners = (head[tokens].mean(axis=0) for head in heads)
            act = self._own(speaker, "", self.slots[slots.argmax()], text[start:end], *owners)
            found.append((tokens[0], act and act._replace(span=(start, end))))
        return [act for _, act in sorted(found, key=lambda at: at[0]) if act]

    def _own(
        self, speaker: str, intent: str, slot: str, value: str, intents: Scores, domains: Scores
    ) -> Mention | None:
        """Give a slot the likeliest intent and domain that its speaker ever used with it."""
        owners = [
            (intents[self.intents.index(its)] + domains[self.domains.index(domain)], its, domain)
            for its, domain in self._owners.get((speaker, slot), ())
            if (its == intent if intent else its != "request")
        ]
        return Mention(*max(owners)[1:], slot, value) if owners else None

    @cached_property
    def _owners(self) -> dict[tuple[str, str], list[tuple[str, str]]]:
        owners = defaultdict(list)
        for speaker, slot, intent, domain in self.acts:
            owners[speaker, slot].append((intent, domain))
        return owners


def _values(words: Words, boundaries: Scores) -> Iterator[tuple[Span, list[int]]]:
    """Yield the stretches of words that are values, each with its tokens."""
    outside = boundaries[:, OUTSIDE] > np.logaddexp(boundaries[:, BEGIN], boundaries[:, INSIDE])
    begins = boundaries.argmax(axis=1) == BEGIN
    start = end = 0
    tokens: list[int] = []
    for word, token in words:
        if tokens and (outside[token] or begins[token]):
            yield (start, end), tokens
            tokens = []
        if not outside[token]:
            start, end = start if tokens else word[0], word[1]
            tokens.append(token)
    if tokens:
        yield (start, end), tokens
