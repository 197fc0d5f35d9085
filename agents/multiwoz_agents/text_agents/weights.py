"""Telling one language model from another."""

import hashlib
import json
from typing import Any

import torch


def model_digest(network: Any, tokenizer: Any) -> str:
    """Return a digest of a model as it is in memory, since its folder may have changed since."""
    words = [tokenizer.chat_template, tokenizer.get_vocab(), network.config.to_json_string()]
    digest = hashlib.sha256(json.dumps(words, sort_keys=True).encode())
    for weights in network.state_dict().values():
        digest.update(weights.cpu().contiguous().flatten().view(torch.uint8).numpy())
    return digest.hexdigest()
