"""The small GPT-2 that a CPU can train without any pretraining."""

from collections.abc import Iterable
from typing import Any

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

from multiwoz_agents.end_to_end.language_model import LanguageModel
from multiwoz_agents.end_to_end.notation import END, NAME, TOKENS

_VOCABULARY = 2048
_CONFIG: dict[str, Any] = {
    "n_layer": 4,
    "n_embd": 128,
    "n_head": 4,
    "initializer_range": 0.04,
    # These two keep torch on its fused kernels.
    "activation_function": "gelu_pytorch_tanh",
    "attn_pdrop": 0.0,
}
# From GPT-2's usual 0.02, words that occur alike, such as the days, merge before they are copied.
_EMBEDDING_SIZE = 0.15


def small_model(texts: Iterable[str]) -> LanguageModel:
    """Return an untrained GPT-2, whose byte-level tokenizer is fitted to the texts."""
    pieces = ByteLevelBPETokenizer()
    words = (NAME.sub("\n", text).replace("<", "\n").replace(">", "\n") for text in texts)
    pieces.train_from_iterator(words, _VOCABULARY - len(TOKENS), show_progress=False)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=pieces._tokenizer)
    tokenizer.add_tokens(list(TOKENS))
    end = tokenizer.convert_tokens_to_ids(END)
    config = GPT2Config(vocab_size=len(tokenizer), bos_token_id=end, eos_token_id=end, **_CONFIG)
    network = GPT2LMHeadModel(config)
    _prepare_to_copy(network.transformer)
    return LanguageModel(network.eval(), tokenizer)


@torch.no_grad()
def _prepare_to_copy(transformer: Any) -> None:
    """Start with the induction heads that a model would take far more text to find by itself.

    The residual stream begins as four parts, each as wide as a head: the position, the token
    before, and two for the token itself. All of these weights are trained like any others.
    """
    length, width = transformer.wpe.weight.shape
    size = width // 4
    parts = position, previous, _, token = [slice(n * size, (n + 1) * size) for n in range(4)]
    same = torch.eye(size)
    transformer.wte.weight.normal_(std=_EMBEDDING_SIZE)[:, : previous.stop] = 0
    rates = torch.logspace(0.3, -2, size // 2)
    angles = torch.arange(length).outer(rates)
    waves = torch.cat([angles.cos(), angles.sin()], dim=1)
    transformer.wpe.weight.zero_()[:, position] = 1.5 * _EMBEDDING_SIZE * waves

    # In the first layer, two heads look one and two tokens back. Turning a wave moves it so far.
    query, key, value, output = _matrices(transformer.h[0])
    for back, head in enumerate(parts[:2], start=1):
        cos, sin = (back * rates).cos().diag(), (back * rates).sin().diag()
        turning = torch.cat([torch.cat([cos, -sin], dim=1), torch.cat([sin, cos], dim=1)])
        query[:, head] = key[:, head] = 0
        query[position, head], key[position, head] = 2 * turning, 2 * same
    head = parts[0]
    value[:, head] = output[head] = output[:, : previous.stop] = 0
    value[token, head], output[head, previous] = 0.5 * same, 0.25 * same

    # The later layers pass on what they attend to.
    for block in transformer.h[1:]:
        _, _, value, output = _matrices(block)
        rotation = torch.nn.init.orthogonal_(torch.empty(width, width))
        value[:], output[:] = 0.5 * rotation, 0.4 * rotation.T

    # In the second, two heads find what followed the present token before, and copy that.
    query, key, value, output = _matrices(transformer.h[1])
    for head, copied in zip(parts[:2], parts[2:], strict=True):
        query[:, head] = key[:, head] = value[:, head] = output[head] = 0
        query[token, head] = key[previous, head] = same
        value[copied, head], output[head, copied] = 0.5 * same, 0.3 * same


def _matrices(block: Any) -> tuple[torch.Tensor, ...]:
    """Views of a layer's query, key, value and output weights, each with a row for an input."""
    return *block.attn.c_attn.weight.chunk(3, dim=1), block.attn.c_proj.weight
