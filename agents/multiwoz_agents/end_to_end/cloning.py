"""Fitting the language model to dialogues, with the `Trainer` of `transformers`."""

import math
import random
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

from multiwoz_agents.end_to_end.language_model import LanguageModel
from multiwoz_agents.end_to_end.notation import (
    BELIEF,
    MATCHES,
    WrittenDialogue,
    plain,
    read_changes,
)
from multiwoz_agents.end_to_end.settings import EndToEndSettings
from multiwoz_agents.training.checks import check_not_diverged
from multiwoz_gym.cambridge.goal_values import TIME_SLOTS, known_values
from multiwoz_gym.cambridge.ontology import goal_name

Batch = dict[str, torch.Tensor]
_SWAPPED = ("name", "food", "department", "departure", "destination", "day", *TIME_SLOTS)
_TIMES = [f"{hour:02}:{minute:02}" for hour in range(1, 25) for minute in range(0, 60, 15)]
_SORTED_TOGETHER = 64
_CHECKPOINTS = 10


def with_swapped_values(
    dialogue: WrittenDialogue, chance: float, rng: random.Random
) -> WrittenDialogue:
    """Return a dialogue in which some of the user's values are others, in words and belief alike.

    :param chance: The chance for each value that stands in the user's words as it is spelled.
    """
    swaps: dict[str, str] = {}
    for turn in dialogue.turns:
        words, _, belief = turn.context.partition(BELIEF)
        for domain, changes in read_changes(belief).items():
            for slot, value in changes.items():
                column = goal_name(domain, slot)
                if column in _SWAPPED and value in words and value not in swaps:
                    others = (
                        _TIMES if column in TIME_SLOTS else [*known_values(domain, column).values()]
                    )
                    swaps[value] = plain(rng.choice(others)) if rng.random() < chance else value
    if not swaps:
        return dialogue
    either = "|".join(map(re.escape, sorted(swaps, key=len, reverse=True)))
    pattern = re.compile(rf"(?<= )(?:{either})(?![\w\]])")
    turns = [
        turn._replace(context=pattern.sub(lambda found: swaps[found[0]], turn.context))
        for turn in dialogue.turns
    ]
    return dialogue._replace(turns=turns)


def as_batch(
    model: LanguageModel, dialogues: Sequence[WrittenDialogue], belief_weight: float = 1.0
) -> Batch:
    """Return the `input_ids` of dialogues, and the `weights` of those tokens in the loss.

    What outgrows the model's context is cut off. Padding is on the right, with a weight of 0.

    :param belief_weight: How many times as much as other tokens those of a belief count.
    """
    tokens, weights = [], []
    opens, closes = model.tokenizer.convert_tokens_to_ids([BELIEF, MATCHES])
    for dialogue in dialogues:
        turns = model.encode([turn.context + turn.response for turn in dialogue.turns])
        own = torch.tensor([turn.weight for turn in dialogue.turns])
        tokens.append(torch.tensor([token for turn in turns for token in turn]))
        in_belief = (tokens[-1] == opens).cumsum(0) > (tokens[-1] == closes).cumsum(0)
        emphasis = torch.where(in_belief.roll(1), belief_weight, 1.0)
        weights.append(own.repeat_interleave(torch.tensor(list(map(len, turns)))) * emphasis)
    return {
        name: pad_sequence(rows, batch_first=True)[:, : model.context_length]
        for name, rows in (("input_ids", tokens), ("weights", weights))
    }


def weighted_loss(network: Any, batch: Batch) -> torch.Tensor:
    tokens = batch["input_ids"]
    # Padding comes last, so no token attends to it, and a mask of ones is the quickest.
    read = tokens[:, :-1]
    logits = network(input_ids=read, attention_mask=torch.ones_like(read), use_cache=False).logits
    losses = cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten(), reduction="none")
    return losses @ batch["weights"][:, 1:].flatten()


@torch.no_grad()
def loss_per_turn(model: LanguageModel, dialogues: Sequence[WrittenDialogue]) -> float:
    """Return the cross-entropy in nats a turn, which models with different tokens can share."""
    total = 0.0
    for dialogue in dialogues:
        batch = {k: v.to(model.network.device) for k, v in as_batch(model, [dialogue]).items()}
        total += weighted_loss(model.network, batch).item()
    return total / sum(len(dialogue.turns) for dialogue in dialogues)


class _Batches(torch.utils.data.Dataset):
    """Every batch of every pass, each of dialogues of like length, so that little is padding."""

    def __init__(
        self, dialogues: Sequence[WrittenDialogue], epochs: float, settings: EndToEndSettings
    ) -> None:
        self._dialogues, self._settings = dialogues, settings
        rng, size = np.random.default_rng(settings.seed), settings.batch_size
        passes = [rng.permutation(len(dialogues)) for _ in range(math.ceil(epochs))]
        order = np.concatenate(passes)[: math.ceil(epochs * len(dialogues))].tolist()
        lengths = [sum(len(t.context) + len(t.response) for t in each.turns) for each in dialogues]
        for at in range(0, len(order), size * _SORTED_TOGETHER):
            part = slice(at, at + size * _SORTED_TOGETHER)
            order[part] = sorted(order[part], key=lengths.__getitem__)
        self._batches = [order[at : at + size] for at in range(0, len(order), size)]

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, number: int) -> list[WrittenDialogue]:
        rng, chance = random.Random(f"{self._settings.seed} {number}"), self._settings.swap_values
        return [with_swapped_values(self._dialogues[i], chance, rng) for i in self._batches[number]]


class _WeightedTrainer(Trainer):
    def compute_loss(self, model: Any, inputs: Any, *_: Any, **__: Any) -> torch.Tensor:
        return weighted_loss(model, inputs) / (inputs["weights"][:, 1:] > 0).sum()


class _AfterEachStep(TrainerCallback):
    def __init__(self, action: Callable[[float, bool], None]) -> None:
        self._action = action

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._action(state.global_step / state.max_steps, control.should_save)


def fine_tune(
    model: LanguageModel,
    dialogues: Sequence[WrittenDialogue],
    epochs: float,
    settings: EndToEndSettings,
    folder: Path,
    on_step: Callable[[float, bool], None] = lambda done, saving: None,
) -> None:
    """Train a model on every token of some dialogues, on the device that it is on.

    :param folder: Holds the checkpoints. If it has one already, training goes on from that.
    :param on_step: Is told how much is done, from 0 to 1, and whether a checkpoint follows.
    """
    settings = settings.with_defaults()
    assert settings.learning_rate and settings.belief_weight
    belief_weight = settings.belief_weight
    batches, on_gpu = _Batches(dialogues, epochs, settings), model.network.device.type == "cuda"
    arguments = TrainingArguments(
        str(folder),
        num_train_epochs=1,
        per_device_train_batch_size=1,
        learning_rate=settings.learning_rate,
        warmup_steps=len(batches) // 20,
        weight_decay=0.05,
        adam_beta2=0.98,
        seed=settings.seed % 2**32,
        use_cpu=model.network.device.type == "cpu",
        bf16=on_gpu and torch.cuda.is_bf16_supported(including_emulation=False),
        dataloader_pin_memory=on_gpu,
        save_steps=math.ceil(len(batches) / _CHECKPOINTS),
        save_total_limit=2,
        logging_strategy="no",
        report_to=[],
        disable_tqdm=True,
        remove_unused_columns=False,
    )
    trainer = _WeightedTrainer(
        model.network,
        arguments,
        data_collator=lambda items: as_batch(
            model, [each for item in items for each in item], belief_weight
        ),
        train_dataset=batches,
        callbacks=[_AfterEachStep(on_step)],
    )
    trainer.remove_callback(PrinterCallback)
    trainer.train(resume_from_checkpoint=_last_whole_checkpoint(folder))
    model.network.eval()
    check_not_diverged(model.network.parameters())


def _last_whole_checkpoint(folder: Path) -> str | None:
    """The trainer writes its state last, so a checkpoint that a kill cut short lacks its end."""
    states = folder.glob("checkpoint-*/trainer_state.json")
    whole = [state.parent for state in states if state.read_bytes().endswith(b"}\n")]
    return str(max(whole, key=lambda path: int(path.name.split("-")[1]))) if whole else None
