"""Read acts off the network's output."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from multiwoz_agents.language.labels import Labels, read_cue
from multiwoz_agents.language.network import BEGIN, OUTSIDE, Encoded, Logits, cue_owners
from multiwoz_agents.language.text import Mention, Span

Scores = NDArray[np.float32]


class Decoder:
    """Gives each value and cue the likeliest intent and domain that its speaker ever used."""

    def __init__(self, labels: Labels) -> None:
        self._labels = labels
        self._owners: dict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
        for speaker, slot, intent, domain in labels.acts:
            owner = labels.intents.index(intent), labels.domains.index(domain)
            self._owners[speaker, slot].append(owner)

    def decode(
        self, logits: Logits, batch: Sequence[Encoded], inputs: Sequence[tuple[str, str]]
    ) -> list[list[Mention]]:
        """Each utterance's acts, in the order in which it says them."""
        speakers = [context.partition(" ")[0] for context, _ in inputs]
        found: list[list[tuple[int, Mention | None]]] = [[] for _ in batch]

        rows, cues = (logits.cues.logsumexp(dim=1) > 0).nonzero().T
        tokens = logits.cues[rows, :, cues].argmax(dim=1).tolist()
        owners = (head.numpy() for head in cue_owners(logits, rows, cues))
        for row, number, token, intents, domains in zip(rows, cues, tokens, *owners, strict=True):
            slot, value, intent = read_cue(self._labels.cues[number])
            act = self._own(speakers[row], slot, value, intent, intents, domains)
            found[row].append((token, act))

        boundaries, *heads = (head.log_softmax(dim=-1).numpy() for head in logits[1:])
        for row, (_, text) in enumerate(inputs):
            for (start, end), tokens in _values(batch[row], boundaries[row]):
                slots, intents, domains = (head[row, tokens].mean(axis=0) for head in heads)
                slot = self._labels.slots[slots.argmax()]
                act = self._own(speakers[row], slot, text[start:end], "", intents, domains)
                found[row].append((tokens[0], act))
        return [[act for _, act in sorted(acts, key=lambda at: at[0]) if act] for acts in found]

    def _own(
        self, speaker: str, slot: str, value: str, intent: str, intents: Scores, domains: Scores
    ) -> Mention | None:
        names = self._labels.intents
        owners = [
            owner
            for owner in self._owners.get((speaker, slot), ())
            if (names[owner[0]] == intent if intent else names[owner[0]] != "request")
        ]
        if not owners:
            return None
        best, domain = max(owners, key=lambda owner: intents[owner[0]] + domains[owner[1]])
        return Mention(names[best], self._labels.domains[domain], slot, value)


def _values(encoded: Encoded, boundaries: Scores) -> Iterator[tuple[Span, list[int]]]:
    """The stretches of words that are values, each with its tokens."""
    start = end = 0
    tokens: list[int] = []
    for word, token in encoded.words:
        outside = boundaries[token, OUTSIDE] > np.log(0.5)
        if tokens and (outside or boundaries[token].argmax() == BEGIN):
            yield (start, end), tokens
            tokens = []
        if not outside:
            start, end = start if tokens else word[0], word[1]
            tokens.append(token)
    if tokens:
        yield (start, end), tokens
