"""The loss of an NLU's five heads."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from multiwoz_agents.language.nlu_training.labelling import Example, cue, is_copied
from multiwoz_gym.text.decoding import BEGIN, INSIDE, OUTSIDE, Labels, Words

_IGNORED = -100


def tagging_loss(
    scores: Tensor, labels: Labels, words: Sequence[Words], examples: Sequence[Example]
) -> Tensor:
    """Return the cross-entropy of a batch's acts, for each utterance on average.

    A cue is present if some token shows it, and its intent and domain are read at those tokens.
    """
    cues, *heads = scores.split(labels.sizes, dim=-1)
    present = np.zeros((len(examples), len(labels.cues)), np.float32)
    # For each token: its boundary, slot, intent and domain.
    tags = np.full((4, *cues.shape[:2]), _IGNORED)
    cued = []
    for row, example in enumerate(examples):
        tags[0, row, [token for _, token in words[row]]] = OUTSIDE
        for mention in example.mentions:
            owner = labels.intents.index(mention.intent), labels.domains.index(mention.domain)
            if mention.span and is_copied(mention):
                start, end = mention.span
                tokens = [token for (a, b), token in words[row] if a < end and b > start]
                tags[:, row, tokens] = np.c_[[INSIDE, labels.slots.index(mention.slot), *owner]]
                tags[0, row, tokens[:1]] = BEGIN
            elif (name := cue(mention)) in labels.cues:
                present[row, number := labels.cues.index(name)] = 1.0
                cued.append((row, number, *owner))

    total = functional.binary_cross_entropy_with_logits(
        cues.logsumexp(dim=1), scores.new_tensor(present), reduction="sum"
    )
    for head, targets in zip(heads, torch.from_numpy(tags).to(scores.device), strict=True):
        total += functional.cross_entropy(head.flatten(0, 1), targets.flatten(), reduction="sum")
    if cued:
        rows, numbers, *owners = torch.tensor(cued, device=scores.device).T
        weights = cues.detach()[rows, :, numbers].softmax(dim=1)[..., None]
        for head, targets in zip(heads[2:], owners, strict=True):
            at_cue = (weights * head[rows]).sum(dim=1)
            total += functional.cross_entropy(at_cue, targets, reduction="sum")
    return total / len(examples)
