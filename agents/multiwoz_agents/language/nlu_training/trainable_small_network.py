"""The small network in torch, as it is trained. `multiwoz_gym.text` plays its stored weights."""

import json
import random
import string
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from multiwoz_agents.language.large_network import Encoded
from multiwoz_agents.language.nlu_training.labelling import Example, labels_of
from multiwoz_gym.text import small_network
from multiwoz_gym.text.features import FEATURES_A_TOKEN, LISTED, WORD, token_features
from multiwoz_gym.text.utterances import word_spans

_WIDTH = 96
_MIN_FEATURE_COUNT = 6
_DROPOUT = 0.2
# Hiding a word, or that the database lists it, teaches the network to read unknown names.
_HIDING_RATES = {WORD: 0.1, LISTED: 0.25}
_TYPO_RATE = 0.02
_UNPUNCTUATED_RATE = 0.1


class TrainableSmallNetwork(nn.Module):
    """Embeds each token as the sum of its features, and reads the tokens in both directions."""

    def __init__(self, examples: Sequence[Example]) -> None:
        super().__init__()
        self.labels = labels_of(examples)
        tokens = Counter(chain.from_iterable(_features(example) for example in examples))
        counts = Counter[str]()
        for token, count in tokens.items():
            counts.update(dict.fromkeys(token, count))
        self.features = sorted({"", *(f for f, n in counts.items() if n >= _MIN_FEATURE_COUNT)})
        self.embedding = nn.EmbeddingBag(len(self.features), _WIDTH, mode="sum", padding_idx=0)
        self.embedding.weight.data *= 0.15
        self.lstm = nn.LSTM(
            _WIDTH,
            _WIDTH,
            small_network.LAYERS,
            batch_first=True,
            dropout=_DROPOUT,
            bidirectional=True,
        )
        self.dropout = nn.Dropout(_DROPOUT)
        self.heads = nn.Linear(2 * _WIDTH, sum(self.labels.sizes))

    def as_typed(self, examples: Sequence[Example], rng: random.Random) -> Iterator[Encoded]:
        """Yield each example's tokens, now and then with a typo or without punctuation."""
        numbers = {feature: number for number, feature in enumerate(self.features)}
        for context, text, _ in examples:
            spans = word_spans(text)
            if rng.random() < _UNPUNCTUATED_RATE:
                spans = [span for span in spans if text[span[0]] not in ".,?!"]
            words = [_maybe_mistype(text[start:end].lower(), rng) for start, end in spans]
            tokens = small_network.numbered(token_features(context, words), numbers)
            yield Encoded(tokens, [(span, token) for token, span in enumerate(spans, 1)])

    def forward(self, batch: Sequence[Encoded]) -> Tensor:
        """Return logits of the shape (utterances, tokens, classes).

        The utterances must have one length, since padding would reach the backward direction.
        """
        tokens = torch.from_numpy(np.stack([item.tokens for item in batch]))
        if self.training:
            for column, rate in _HIDING_RATES.items():
                tokens[:, 1:, column] *= torch.rand(tokens[:, 1:, column].shape) >= rate
        tokens = tokens.to(self.heads.weight.device)
        states = self.embedding(tokens.view(-1, FEATURES_A_TOKEN)).view(*tokens.shape[:2], -1)
        states = torch.cat([states[:, :1], states[:, 1:] + states[:, :1]], dim=1)
        return self.heads(self.dropout(self.lstm(self.dropout(states))[0]))

    def save(self, folder: Path) -> None:
        weights = {name: weight.cpu().half() for name, weight in self.state_dict().items()}
        save_file(weights, folder / small_network.WEIGHTS_FILE)
        (folder / small_network.FEATURES_FILE).write_text(json.dumps(self.features), "utf-8")
        (folder / small_network.LABELS_FILE).write_text(json.dumps(asdict(self.labels)), "utf-8")


def _features(example: Example) -> list[tuple[str, ...]]:
    words = [example.text[start:end].lower() for start, end in word_spans(example.text)]
    return token_features(example.context, words)


def _maybe_mistype(word: str, rng: random.Random) -> str:
    if len(word) < 4 or rng.random() >= _TYPO_RATE or not word.isalpha():
        return word
    at = rng.randrange(1, len(word) - 1)
    one, other = word[at], word[at + 1]
    slips = (other, other + one, one + one + other, rng.choice(string.ascii_lowercase) + other)
    return word[:at] + rng.choice(slips) + word[at + 2 :]
