"""Fine-tune an NLU and store it."""

import random
import shutil
import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from rich.console import Console
from rich.progress import track
from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

from multiwoz_agents.demonstrations.corpus import locate
from multiwoz_agents.language import store
from multiwoz_agents.language.large_network import LargeNetwork
from multiwoz_agents.language.nlu_training.act_f1 import score_user_turns
from multiwoz_agents.language.nlu_training.examples import CorpusSplits, make_examples, split_corpus
from multiwoz_agents.language.nlu_training.labelling import Example, labels_of
from multiwoz_agents.language.nlu_training.loss import tagging_loss
from multiwoz_agents.language.nlu_training.settings import NLUSettings
from multiwoz_agents.training.devices import checked_device
from multiwoz_gym import InputError
from multiwoz_gym.files import sha256
from multiwoz_gym.text.nlu import NLU

# The heads start from nothing, and the encoder from what it knows.
_HEAD_RATE_FACTOR = 10
_WARM_UP_SHARE = 0.05
_BATCHES_SORTED_TOGETHER = 12


def train_nlu(settings: NLUSettings) -> Path:
    """Train a model, score it on the corpus's held-out turns, and return its folder."""
    started = time.monotonic()
    folder = _claim(settings)
    device = checked_device(settings.device)
    splits = split_corpus(settings)
    torch.manual_seed(settings.seed)
    encoder, tokenizer = load_encoder(settings.encoder)
    with Console(stderr=True).status("Making sentences"):
        examples, counts = make_examples(settings, splits)
    network = LargeNetwork(encoder, tokenizer, labels_of(examples))
    fit(network.to(device), examples, settings)
    model = NLU(network.cpu())

    held_out = {"tuning": splits.tuning, "test": splits.test}
    record = {
        "trained_on": _summary(settings, splits, counts),
        "channel_templates_held_out": True,
        "scores": {name: score_user_turns(model, part) for name, part in held_out.items() if part},
        "counts": counts,
        "settings": _portable(settings),
        "corpus_sha256": sha256(locate(settings.corpus)) if splits.train else None,
        "seconds": round(time.monotonic() - started),
        "threads": torch.get_num_threads(),
    }
    # The record goes last, so that half of a model is never taken for a whole one.
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        (staged := Path(scratch) / "model").mkdir()
        network.save(staged)
        store.write_record(staged, record)
        folder.mkdir(exist_ok=True)
        (folder / store.RECORD_FILE).unlink(missing_ok=True)
        for file in sorted(staged.iterdir(), key=lambda file: file.name == store.RECORD_FILE):
            shutil.move(file, folder / file.name)
    return folder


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


def fit(network: LargeNetwork, examples: Sequence[Example], settings: NLUSettings) -> None:
    """One pass over the examples."""
    encoded = network.encode([(example.context, example.text) for example in examples])
    batches = _batches([len(item.tokens["input_ids"]) for item in encoded], settings)
    # Cues are rare, and the tokens' odds add up.
    torch.nn.init.constant_(network.heads.bias[: len(network.labels.cues)], -8.0)
    # Words that training never shows then stay close to those that it does. It is faster, too.
    network.encoder.get_input_embeddings().requires_grad_(False)
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in network.encoder.parameters() if weight.requires_grad]},
        {"params": network.heads.parameters(), "lr": settings.learning_rate * _HEAD_RATE_FACTOR},
    ]
    optimizer = torch.optim.AdamW(groups, lr=settings.learning_rate, fused=True)
    warm_up = int(len(batches) * _WARM_UP_SHARE)
    schedule = get_linear_schedule_with_warmup(optimizer, warm_up, len(batches))
    device = network.heads.weight.device
    # No dropout: it takes a quarter of a CPU's time, and most sentences come only once.
    network.eval()
    for rows in track(batches, "Training", console=Console(stderr=True)):
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
            scores = network([encoded[row] for row in rows])
        words = [encoded[row].words for row in rows]
        loss = tagging_loss(scores, network.labels, words, [examples[row] for row in rows])
        if not loss.isfinite():
            raise InputError("Training diverged. Give a lower learning rate.")
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()


def _batches(lengths: list[int], settings: NLUSettings) -> list[list[int]]:
    """Batches of similar lengths, which waste little on padding."""
    size, batches = settings.batch_size, []
    for start in range(0, len(lengths), size * _BATCHES_SORTED_TOGETHER):
        stop = min(start + size * _BATCHES_SORTED_TOGETHER, len(lengths))
        rows = sorted(range(start, stop), key=lengths.__getitem__)
        batches += [rows[first : first + size] for first in range(0, len(rows), size)]
    random.Random(settings.seed).shuffle(batches)
    return batches


def _has_bfloat16(device: torch.device) -> bool:
    """Whether it is native. Emulated, it is much slower than single precision."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _claim(settings: NLUSettings) -> Path:
    """The model's folder, checked before the long wait."""
    folder = store.folder_for(settings.out).resolve()
    if store.is_model(folder):
        if not settings.overwrite:
            raise InputError(f"{folder} holds a model. Set `overwrite`, or give another `out`.")
    elif folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder or a model. Give another `out`.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix="."):
        return folder


def _portable(settings: NLUSettings) -> dict[str, Any]:
    """The settings without the folders of this machine, since results quote them."""
    kept = {**asdict(settings), "corpus": Path(settings.corpus).name}
    if Path(settings.encoder).is_dir():
        kept["encoder"] = Path(settings.encoder).name
    return {name: value for name, value in kept.items() if name not in ("out", "overwrite")}


def _summary(settings: NLUSettings, splits: CorpusSplits, counts: dict[str, int]) -> str:
    sources = []
    if splits.train:
        split = settings.train_split or "train"
        sources.append(f"{counts['corpus_turns']:,} turns of the corpus's `{split}` split")
    if settings.sentences != "corpus":
        sources.append(
            f"sentences generated from model-written phrases and {counts['mined_wordings']:,} "
            "wordings of ConvLab's mined (`auto`) templates"
            + (", less every template that matches a `test` turn" if splits.test else "")
        )
    return (
        f"The model saw {', and '.join(sources)}. It saw none of the manual templates and "
        "fixed sentences that the text channel speaks."
    )
