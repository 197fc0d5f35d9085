"""The small NLU's network, a bidirectional LSTM, played on numpy."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from multiwoz_gym.text.decoding import Labels, Scores
from multiwoz_gym.text.features import FEATURES_A_TOKEN, token_features
from multiwoz_gym.text.utterances import Mention, word_spans

SHIPPED_FOLDER = Path(__file__).with_name("shipped_nlu")
FEATURES_FILE = "features.json"
LABELS_FILE = "labels.json"
WEIGHTS_FILE = "weights.safetensors"
LAYERS = 2
_HALF = np.array(0.5, np.float32)


class SmallNetwork:
    """Finds the acts in short passages. It needs no torch."""

    def __init__(self, folder: Path = SHIPPED_FOLDER) -> None:
        self.labels = Labels(**json.loads((folder / LABELS_FILE).read_bytes()))
        features = json.loads((folder / FEATURES_FILE).read_bytes())
        self._numbers = {feature: number for number, feature in enumerate(features)}
        weights = {
            name: w.astype(np.float32) for name, w in load_file(folder / WEIGHTS_FILE).items()
        }
        self._embedding = weights["embedding.weight"]
        self._layers = [_BidirectionalLSTM(weights, layer) for layer in range(LAYERS)]
        self._heads, self._head_bias = weights["heads.weight"].T, weights["heads.bias"]
        if (len(features), sum(self.labels.sizes)) != (len(self._embedding), len(self._head_bias)):
            raise ValueError("its weights don't fit its features and labels")

    def tag(self, inputs: Sequence[tuple[str, str]]) -> list[list[Mention]]:
        found = []
        for context, text in inputs:
            spans = word_spans(text)
            features = token_features(context, [text[start:end].lower() for start, end in spans])
            scores = self.scores(numbered(features, self._numbers))
            words = [(span, token) for token, span in enumerate(spans, 1)]
            found.append(self.labels.decode(scores, words, context, text))
        return found

    def scores(self, tokens: NDArray[np.int32]) -> Scores:
        """Return a row of logits for each row of feature numbers. The first is the context."""
        states = self._embedding[tokens].sum(axis=1)
        states[1:] += states[0]
        for layer in self._layers:
            states = layer(states)
        return states @ self._heads + self._head_bias


def numbered(features: Sequence[Sequence[str]], numbers: Mapping[str, int]) -> NDArray[np.int32]:
    """Return a row of numbers for each token, in which 0 pads and stands for unknown features."""
    rows = np.zeros((len(features), FEATURES_A_TOKEN), np.int32)
    for row, token in zip(rows, features, strict=True):
        row[: len(token)] = [numbers.get(feature, 0) for feature in token]
    return rows


class _BidirectionalLSTM:
    """One layer of `torch.nn.LSTM`, with both directions in each array so that steps are few."""

    def __init__(self, weights: Mapping[str, Scores], layer: int) -> None:
        def both(name: str) -> Scores:
            return np.stack([weights[f"lstm.{name}_l{layer}{way}"].T for way in ("", "_reverse")])

        self._input, self._recurrent = both("weight_ih"), both("weight_hh")
        self._bias = (both("bias_ih") + both("bias_hh"))[:, None]
        # sigmoid(x) is (1 + tanh(x / 2)) / 2, so one tanh serves the three gates and the new cell,
        # which is the third quarter. Halving the weights instead of the logits rounds nothing.
        halves = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), self._recurrent.shape[1])
        for parameters in (self._input, self._recurrent, self._bias):
            parameters *= halves

    def __call__(self, inputs: Scores) -> Scores:
        driven = np.stack([inputs, inputs[::-1]]) @ self._input + self._bias
        size = self._recurrent.shape[1]
        outputs = np.empty((len(inputs), 2, 1, size), np.float32)
        # A step costs what NumPy's calls cost, so all of them work in place.
        state, cell, scratch = np.zeros((3, 2, 1, size), np.float32)
        logits, gates = np.empty((2, 2, 1, 4 * size), np.float32)
        input_gate, forget_gate, _, output_gate = _quarters(gates)
        new_cell = _quarters(logits)[2]
        for drive, output in zip(driven.swapaxes(0, 1)[:, :, None], outputs, strict=True):
            np.matmul(state, self._recurrent, out=logits)
            logits += drive
            np.multiply(np.tanh(logits, out=logits), _HALF, out=gates)
            gates += _HALF
            cell *= forget_gate
            cell += np.multiply(input_gate, new_cell, out=scratch)
            state = np.multiply(output_gate, np.tanh(cell, out=scratch), out=output)
        return np.concatenate([outputs[:, 0, 0], outputs[::-1, 1, 0]], axis=1)


def _quarters(array: Scores) -> Scores:
    """Views of the four quarters of the last axis."""
    return array.reshape(2, 1, 4, -1).transpose(2, 0, 1, 3)
