"""Train an NLU, score it and store it."""

import tempfile
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from rich.console import Console

from multiwoz_agents.demonstrations.corpus import locate
from multiwoz_agents.language import store
from multiwoz_agents.language.nlu_training.act_f1 import score_user_turns
from multiwoz_agents.language.nlu_training.examples import CorpusSplits, make_examples, split_corpus
from multiwoz_agents.language.nlu_training.fitting import fit_large, fit_small, load_encoder
from multiwoz_agents.language.nlu_training.settings import NLUSettings
from multiwoz_agents.language.understanding import Understanding, load_tagger
from multiwoz_agents.learning.torch_modes import standard_modes
from multiwoz_agents.training.devices import checked_device, generators_restored
from multiwoz_gym.files import sha256
from multiwoz_gym.text.nlu import NLU
from multiwoz_gym.text.small_network import FEATURES_FILE


def train_nlu(settings: NLUSettings) -> Path:
    """Train an NLU, score it on the corpus's held-out turns, and return its folder.

    Torch's settings and the global random generators are left as the caller had them.
    """
    settings.check_effects()
    run = store.NLUFolder(store.folder_for(settings.out).resolve(), settings.overwrite)
    run.check_unused()
    device = checked_device(settings.device)
    with standard_modes(flush_denormals=False), generators_restored(device):
        _train_into(run, settings, device)
    return run.folder


def _train_into(run: store.NLUFolder, settings: NLUSettings, device: torch.device) -> None:
    started = time.monotonic()
    splits = split_corpus(settings)
    torch.manual_seed(settings.seed)
    pretrained = load_encoder(settings.encoder) if settings.network == "large" else None
    teacher = Understanding.load(settings.teacher).tagger if settings.teacher else None
    with Console(stderr=True).status("Making sentences"):
        examples, counts = make_examples(settings, splits, teacher)
    run.folder.mkdir(parents=True, exist_ok=True)
    with run.starting(), tempfile.TemporaryDirectory(dir=run.folder, prefix=".") as scratch:
        network = (
            fit_large(*pretrained, examples, settings, device)
            if pretrained
            else fit_small(examples, settings, device)
        )
        network.save(staged := Path(scratch))
        stored, held_out = NLU(load_tagger(staged)), {"tuning": splits.tuning, "test": splits.test}
        store.NLUFolder(staged).note(
            trained_on=_summary(settings, splits, counts),
            channel_templates_held_out=True,
            scores={name: score_user_turns(stored, p) for name, p in held_out.items() if p},
            counts=counts,
            settings=_portable(settings),
            corpus_sha256=sha256(locate(settings.corpus)) if splits.train else None,
            seconds=round(time.monotonic() - started),
            threads=torch.get_num_threads(),
        )
        # The features mark a small network, so those of an earlier model must not stay.
        for name in (store.RECORD_FILE, FEATURES_FILE):
            (run.folder / name).unlink(missing_ok=True)
        # The record goes last, so that half of a model is never taken for a whole one.
        for file in sorted(staged.iterdir(), key=lambda file: file.name == store.RECORD_FILE):
            file.replace(run.folder / file.name)


def _portable(settings: NLUSettings) -> dict[str, Any]:
    """The settings without the folders of this machine, since results quote them."""
    kept = {**asdict(settings), "corpus": Path(settings.corpus).name}
    if Path(settings.encoder).is_dir():
        kept["encoder"] = Path(settings.encoder).name
    if settings.teacher:
        teacher = store.read_record(settings.teacher)
        kept["teacher"] = {name: teacher[name] for name in ("weights_sha256", "settings", "scores")}
    unused = ("out", "overwrite", "passes" if settings.network == "large" else "encoder")
    return {name: value for name, value in kept.items() if name not in unused}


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
    if settings.teacher:
        sources.append(f"{counts['taught_turns']:,} more such wordings as another NLU read them")
    return (
        f"The model saw {', and '.join(sources)}. It saw none of the manual templates and "
        "fixed sentences that the text channel speaks."
    )
