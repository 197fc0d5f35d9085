"""Fit the large or the small network to labelled utterances."""

import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any

import torch
from rich.console import Console
from rich.progress import track
from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

from multiwoz_agents.language.large_network import LargeNetwork
from multiwoz_agents.language.nlu_training.labelling import Example, labels_of
from multiwoz_agents.language.nlu_training.loss import tagging_loss
from multiwoz_agents.language.nlu_training.settings import NLUSettings
from multiwoz_agents.language.nlu_training.trainable_small_network import TrainableSmallNetwork
from multiwoz_agents.training.checks import check_not_diverged
from multiwoz_gym import InputError

# Weights that start from nothing learn faster than an encoder that starts from what it knows.
_FRESH_RATE_FACTOR = 10
_WARM_UP_SHARE = 0.05
_BATCHES_SORTED_TOGETHER = 12


def load_encoder(name: str) -> tuple[Any, Any]:
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        # On a CPU, the backward pass of fused attention nearly doubles the time of a step.
        encoder = AutoModel.from_pretrained(
            name, trust_remote_code=False, attn_implementation="eager"
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"Can't load the encoder {name!r} ({str(error).splitlines()[0]}). Check its name "
            "and the connection, or give a folder that holds one."
        ) from error
    if not tokenizer.is_fast or tokenizer.sep_token is None or encoder.config.is_encoder_decoder:
        raise InputError(
            f"{name!r} is not a BERT-family encoder with a fast tokenizer. "
            f"Give one such as {NLUSettings.encoder}."
        )
    return encoder, tokenizer


def fit_large(
    encoder: Any,
    tokenizer: Any,
    examples: Sequence[Example],
    settings: NLUSettings,
    device: torch.device,
) -> LargeNetwork:
    # It stays without dropout, which takes a quarter of a CPU's time: most sentences come once.
    network = LargeNetwork(encoder, tokenizer, labels_of(examples)).to(device)
    encoded = network.encode([(example.context, example.text) for example in examples])
    # Words that training never shows then stay close to those that it does. It is faster, too.
    encoder.get_input_embeddings().requires_grad_(False)
    rates = [(encoder, 1), (network.heads, _FRESH_RATE_FACTOR)]

    # Batches of similar lengths waste little on padding.
    size, rows = settings.batch_size * _BATCHES_SORTED_TOGETHER, range(len(examples))
    groups = [
        sorted(rows[start : start + size], key=lambda row: len(encoded[row].tokens["input_ids"]))
        for start in rows[::size]
    ]
    batches = _batches(groups, settings.batch_size, random.Random(settings.seed))
    _optimise(network, rates, encoded, examples, batches, settings, _has_bfloat16(device))
    return network.cpu()


def fit_small(
    examples: Sequence[Example], settings: NLUSettings, device: torch.device
) -> TrainableSmallNetwork:
    network, rng = TrainableSmallNetwork(examples).to(device), random.Random(settings.seed)
    encoded = list(network.as_typed(examples, rng))
    by_length = defaultdict(list)
    for row, item in enumerate(encoded):
        by_length[len(item.tokens)].append(row)
    passes = (
        _batches([rng.sample(g, len(g)) for g in by_length.values()], settings.batch_size, rng)
        for _ in range(settings.passes)
    )
    rates = [(network, _FRESH_RATE_FACTOR)]
    _optimise(network, rates, encoded, examples, list(chain(*passes)), settings, bfloat16=False)
    return network.eval()


def _optimise(
    network: LargeNetwork | TrainableSmallNetwork,
    rate_factors: Sequence[tuple[torch.nn.Module, int]],
    encoded: Sequence[Any],
    examples: Sequence[Example],
    batches: list[list[int]],
    settings: NLUSettings,
    bfloat16: bool,
) -> None:
    # Cues are rare, and the tokens' odds add up.
    torch.nn.init.constant_(network.heads.bias[: len(network.labels.cues)], -8.0)
    groups = [
        {"params": part.parameters(), "lr": settings.learning_rate * factor}
        for part, factor in rate_factors
    ]
    optimizer = torch.optim.AdamW(groups, fused=True)
    warm_up = int(len(batches) * _WARM_UP_SHARE)
    schedule = get_linear_schedule_with_warmup(optimizer, warm_up, len(batches))
    for rows in track(batches, "Training", console=Console(stderr=True)):
        with torch.autocast(network.heads.weight.device.type, torch.bfloat16, enabled=bfloat16):
            scores = network([encoded[row] for row in rows])
        words = [encoded[row].words for row in rows]
        loss = tagging_loss(scores, network.labels, words, [examples[row] for row in rows])
        check_not_diverged([loss])
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()


def _batches(groups: list[list[int]], size: int, rng: random.Random) -> list[list[int]]:
    batches = [rows[first : first + size] for rows in groups for first in range(0, len(rows), size)]
    rng.shuffle(batches)
    return batches


def _has_bfloat16(device: torch.device) -> bool:
    """Whether it is native. Emulated, it is much slower than single precision."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
