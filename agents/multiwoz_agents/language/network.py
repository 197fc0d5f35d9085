"""Joint act classification and slot tagging on a pretrained encoder."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from multiwoz_agents.language.labels import Labels, cue, is_copied
from multiwoz_agents.language.text import Example, Span, word_spans

MAX_TOKENS = 160
OUTSIDE, BEGIN, INSIDE = range(3)
_IGNORED = -100


class Logits(NamedTuple):
    """Each of shape (utterances, tokens, classes)."""

    cues: Tensor
    boundaries: Tensor
    slots: Tensor
    intents: Tensor
    domains: Tensor


class Encoded(NamedTuple):
    """An utterance's tokens after its context's, and each word with its first token."""

    inputs: dict[str, list[int]]
    words: list[tuple[Span, int]]

    @property
    def length(self) -> int:
        return len(self.inputs["input_ids"])


class Network(nn.Module):
    """Every head reads every token. A cue is present if some token shows it."""

    def __init__(self, encoder: Any, labels: Labels) -> None:
        super().__init__()
        self.encoder, self.labels = encoder, labels
        self._sizes = [len(labels.cues), 3, *map(len, (labels.slots, labels.intents))]
        self._sizes.append(len(labels.domains))
        self.heads = nn.Linear(encoder.config.hidden_size, sum(self._sizes))
        # Cues are rare, and the tokens' odds add up.
        nn.init.constant_(self.heads.bias[: len(labels.cues)], -8.0)

    def forward(self, batch: Sequence[Encoded]) -> Logits:
        # Padding is masked, so any token will do for it.
        inputs = {
            name: nn.utils.rnn.pad_sequence(
                [torch.tensor(item.inputs[name]) for item in batch], batch_first=True
            ).to(self.heads.weight.device)
            for name in batch[0].inputs
        }
        states = self.encoder(**inputs).last_hidden_state
        cues, *others = self.heads(states).float().split(self._sizes, dim=-1)
        return Logits(cues.masked_fill(inputs["attention_mask"][..., None] == 0, -1e4), *others)

    def loss(self, batch: Sequence[Encoded], examples: Sequence[Example]) -> Tensor:
        logits, labels = self(batch), self.labels
        present = torch.zeros(len(batch), len(labels.cues))
        # For each token: its boundary, slot, intent and domain.
        tags = torch.full((4, *logits.cues.shape[:2]), _IGNORED)
        cued = []
        for row, (encoded, example) in enumerate(zip(batch, examples, strict=True)):
            tags[0, row, [token for _, token in encoded.words]] = OUTSIDE
            for mention in example.mentions:
                owner = labels.intents.index(mention.intent), labels.domains.index(mention.domain)
                if mention.span and is_copied(mention):
                    start, end = mention.span
                    tokens = [t for (a, b), t in encoded.words if a < end and b > start]
                    classes = (INSIDE, labels.slots.index(mention.slot), *owner)
                    tags[:, row, tokens] = torch.tensor(classes)[:, None]
                    tags[0, row, tokens[:1]] = BEGIN
                elif (number := labels.cue_numbers.get(cue(mention))) is not None:
                    present[row, number] = 1.0
                    cued.append((row, number, *owner))

        device = logits.cues.device
        total = functional.binary_cross_entropy_with_logits(
            logits.cues.logsumexp(dim=1), present.to(device), reduction="sum"
        )
        for head, targets in zip(logits[1:], tags.to(device), strict=True):
            total += functional.cross_entropy(head.transpose(1, 2), targets, reduction="sum")
        if cued:
            rows, cues, *owners = torch.tensor(cued, device=device).T
            for head, targets in zip(cue_owners(logits, rows, cues), owners, strict=True):
                total += functional.cross_entropy(head, targets, reduction="sum")
        return total / len(batch)


def cue_owners(logits: Logits, rows: Tensor, cues: Tensor) -> tuple[Tensor, Tensor]:
    """The logits of each cue's intent and domain, read at the tokens that show the cue."""
    weights = logits.cues[rows, :, cues].detach().softmax(dim=1)[..., None]
    return (weights * logits.intents[rows]).sum(dim=1), (weights * logits.domains[rows]).sum(dim=1)


def encode(tokenizer: Any, inputs: Sequence[tuple[str, str]]) -> list[Encoded]:
    """Tokenise pairs of context and text."""
    contexts, texts = zip(*inputs, strict=True)
    lowered = [text.lower() if len(text.lower()) == len(text) else text for text in texts]
    batch = tokenizer(list(contexts), lowered, truncation="only_second", max_length=MAX_TOKENS)
    encoded = []
    for row, text in enumerate(texts):
        firsts = ((word, batch.char_to_token(row, word[0], 1)) for word in word_spans(text))
        words = [(word, token) for word, token in firsts if token is not None]
        encoded.append(Encoded({name: column[row] for name, column in batch.items()}, words))
    return encoded
