"""The large NLU's network: a pretrained encoder under the five heads."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_model, save_model
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoTokenizer

from multiwoz_gym.text.decoding import Labels, Words
from multiwoz_gym.text.small_network import LABELS_FILE, WEIGHTS_FILE
from multiwoz_gym.text.utterances import Mention, word_spans

MAX_TOKENS = 160
_BATCH_SIZE = 32


class Encoded(NamedTuple):
    """An utterance as a network takes it."""

    tokens: Any
    """The encoder's inputs by name or, for the small network, an array of each token's features."""
    words: Words
    """Each word with its first token."""


class LargeNetwork(nn.Module):
    """Scores every token of an utterance with every head."""

    def __init__(self, encoder: Any, tokenizer: Any, labels: Labels) -> None:
        super().__init__()
        self.encoder, self.tokenizer, self.labels = encoder, tokenizer, labels
        self.heads = nn.Linear(encoder.config.hidden_size, sum(labels.sizes))
        self.eval()

    @classmethod
    def load(cls, folder: Path) -> "LargeNetwork":
        """Return a stored network. Nothing is downloaded."""
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        network = cls(
            AutoModel.from_config(config, trust_remote_code=False),
            AutoTokenizer.from_pretrained(folder, trust_remote_code=False),
            Labels(**json.loads((folder / LABELS_FILE).read_bytes())),
        )
        load_model(network, folder / WEIGHTS_FILE)
        return network

    def save(self, folder: Path) -> None:
        save_model(self, str(folder / WEIGHTS_FILE))
        self.encoder.config.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        (folder / LABELS_FILE).write_text(json.dumps(asdict(self.labels)), "utf-8")

    def encode(self, inputs: Sequence[tuple[str, str]]) -> list[Encoded]:
        contexts, texts = map(list, zip(*inputs, strict=True))
        lowered = [text.lower() if len(text.lower()) == len(text) else text for text in texts]
        batch = self.tokenizer(contexts, lowered, truncation="only_second", max_length=MAX_TOKENS)
        encoded = []
        for row, text in enumerate(texts):
            firsts = ((word, batch.char_to_token(row, word[0], 1)) for word in word_spans(text))
            words = [(word, token) for word, token in firsts if token is not None]
            encoded.append(Encoded({name: column[row] for name, column in batch.items()}, words))
        return encoded

    def forward(self, batch: Sequence[Encoded]) -> Tensor:
        """Return logits of the shape (utterances, tokens, classes). Padding shows no cue."""
        # Padding is masked, so any token will do for it.
        inputs = {
            name: nn.utils.rnn.pad_sequence(
                [torch.tensor(item.tokens[name]) for item in batch], batch_first=True
            ).to(self.heads.weight.device)
            for name in batch[0].tokens
        }
        scores = self.heads(self.encoder(**inputs).last_hidden_state).float()
        return scores.masked_fill(inputs["attention_mask"][..., None] == 0, -1e4)

    @torch.inference_mode()
    def tag(self, inputs: Sequence[tuple[str, str]]) -> list[list[Mention]]:
        encoded, found = self.encode(inputs), {}
        by_length = sorted(range(len(inputs)), key=lambda row: len(encoded[row].words))
        for first in range(0, len(by_length), _BATCH_SIZE):
            rows = by_length[first : first + _BATCH_SIZE]
            batch = self([encoded[row] for row in rows]).numpy()
            for row, scores in zip(rows, batch, strict=True):
                found[row] = self.labels.decode(scores, encoded[row].words, *inputs[row])
        return [found[row] for row in range(len(inputs))]
