"""The trained model: utterances in, acts out."""

import json
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_model, save_model
from transformers import AutoConfig, AutoModel, AutoTokenizer

from multiwoz_agents.language import store
from multiwoz_agents.language.context import SAME, Turn, describe, recall
from multiwoz_agents.language.decoding import Decoder
from multiwoz_agents.language.labels import Labels
from multiwoz_agents.language.network import Network, encode
from multiwoz_agents.language.text import Mention, passages, tidy
from multiwoz_gym.domain.ontology import BELIEF_SLOTS

_LABELS_FILE = "labels.json"
_BATCH_SIZE = 32
_MAX_REMEMBERED = 200_000

# Words, and the earlier turns' acts as the listener knows them, the user's first.
Utterance = tuple[str, Sequence[Turn]]


class Understanding:
    """Turns the user's or the system's words into acts with values."""

    def __init__(self, network: Network, tokenizer: Any) -> None:
        self._network, self._tokenizer = network.eval(), tokenizer
        self._decoder = Decoder(network.labels)
        self._remembered: dict[tuple[str, str], list[Mention]] = {}

    @classmethod
    def load(cls, model: str | Path) -> "Understanding":
        """Load a model by its name in the cache or by its folder. Nothing is downloaded."""
        folder = store.find(model)
        try:
            labels = Labels(**json.loads((folder / _LABELS_FILE).read_bytes()))
            config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
            network = Network(AutoModel.from_config(config, trust_remote_code=False), labels)
            load_model(network, folder / store.WEIGHTS_FILE)
            return cls(network, AutoTokenizer.from_pretrained(folder, trust_remote_code=False))
        # The tokenizer's loader raises a bare Exception.
        except Exception as error:
            raise store.damaged(folder, error) from error

    def save(self, folder: Path) -> None:
        save_model(self._network, str(folder / store.WEIGHTS_FILE))
        self._network.encoder.config.save_pretrained(folder)
        self._tokenizer.save_pretrained(folder)
        (folder / _LABELS_FILE).write_text(json.dumps(self._network.labels.to_json()), "utf-8")

    def understand(self, utterances: Sequence[Utterance]) -> list[list[list[str]]]:
        """Each utterance's acts, with values as they were written."""
        inputs = []
        for text, earlier in utterances:
            context = describe(earlier)
            inputs.append([(context, passage) for passage in passages(tidy(text))])
        if len(self._remembered) > _MAX_REMEMBERED:
            self._remembered.clear()
        self._read([pair for pair in dict.fromkeys(chain(*inputs)) if pair not in self._remembered])
        return [
            _acts([mention for pair in pairs for mention in self._remembered[pair]], utterance)
            for pairs, utterance in zip(inputs, utterances, strict=True)
        ]

    @torch.inference_mode()
    def _read(self, inputs: list[tuple[str, str]]) -> None:
        if not inputs:
            return
        encoded = zip(encode(self._tokenizer, inputs), inputs, strict=True)
        by_length = sorted(encoded, key=lambda item: item[0].length)
        for first in range(0, len(by_length), _BATCH_SIZE):
            batch, pairs = zip(*by_length[first : first + _BATCH_SIZE], strict=True)
            mentions = self._decoder.decode(self._network(batch), batch, pairs)
            self._remembered.update(zip(pairs, mentions, strict=True))


def _acts(mentions: list[Mention], utterance: Utterance) -> list[list[str]]:
    acts = []
    for intent, domain, slot, value, _ in mentions:
        if f"book {slot}" in BELIEF_SLOTS.get(domain, ()):
            slot = f"book {slot}"
        meant = recall(domain, slot, *utterance) if value == SAME else value
        if meant is not None and [intent, domain, slot, meant] not in acts:
            acts.append([intent, domain, slot, meant])
    return acts
