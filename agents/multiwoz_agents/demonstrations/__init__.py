"""Demonstrations to clone: a human corpus as arrays, or the recorded play of an agent."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from multiwoz_agents.demonstrations import corpus
from multiwoz_agents.demonstrations.corpus_rows import corpus_rows
from multiwoz_agents.episodes import play_episodes
from multiwoz_agents.scripted import RulesAgent
from multiwoz_gym import ACTS_HASH, DOMAINS, USER_ACTS, Agent, InputError
from multiwoz_gym.domain.spaces import USER_BITS
from multiwoz_gym.files import Arrays, cached_arrays, sha256

SCRIPTED_SOURCE = "scripted"
SCRIPTED_DIALOGUES = 1000
TOP_UP_DIALOGUES = 100
# A domain that users raise in fewer dialogues than this is only there as stray labels.
RARE_DOMAIN_SHARE = 0.005
# Raise this when a corpus would be vectorised differently.
_CACHE_VERSION = 1


@dataclass(frozen=True, eq=False)
class Demonstrations:
    """A row for each system turn. A dialogue's rows are adjacent and in order."""

    observations: NDArray[np.uint8]
    legal: NDArray[np.bool_]
    actions: NDArray[np.uint8]
    """The acts as demonstrated. Humans say some that `legal` forbids."""
    dialogue: NDArray[np.int32]
    """The number of each row's dialogue, counted from 0."""

    def __len__(self) -> int:
        return len(self.dialogue)

    @property
    def dialogue_count(self) -> int:
        return int(self.dialogue[-1]) + 1 if len(self) else 0

    def select(self, rows: NDArray[np.bool_]) -> "Demonstrations":
        """The chosen rows, with their dialogues numbered afresh."""
        numbers = np.unique(self.dialogue[rows], return_inverse=True)[1].astype(np.int32)
        return Demonstrations(
            self.observations[rows], self.legal[rows], self.actions[rows], numbers
        )

    def __add__(self, other: "Demonstrations") -> "Demonstrations":
        return Demonstrations(
            np.concatenate([self.observations, other.observations]),
            np.concatenate([self.legal, other.legal]),
            np.concatenate([self.actions, other.actions]),
            np.concatenate([self.dialogue, other.dialogue + self.dialogue_count]),
        )


class Splits(NamedTuple):
    """Demonstrations to learn from, to tune on and to score on, and what to tell the user."""

    train: Demonstrations
    tuning: Demonstrations
    test: Demonstrations | None
    notes: list[str]


def load_demonstrations(
    source: str | Path, train_split: str | None = None, seed: int = 0
) -> Splits:
    """Demonstrations from `scripted`, `multiwoz21` or a corpus file.

    A corpus's `train` split is tuned on `validation`. Any other `train_split` gives up every
    tenth dialogue for tuning. `seed` picks the scripted dialogues and nothing else.
    """
    if str(source).strip().lower() == SCRIPTED_SOURCE:
        if train_split is not None:
            raise InputError("Scripted demonstrations have no splits. Name a corpus, or no split.")
        train, tuning = _hold_out_a_tenth(record(RulesAgent(), SCRIPTED_DIALOGUES, seed))
        note = (
            f"Demonstrations: {train.dialogue_count} dialogues of the scripted agent `rules`, "
            "not of humans. The demos `multiwoz21` are the human corpus."
        )
        return Splits(train, tuning, None, [note])

    splits = corpus_vectors(source)
    name = (train_split or "train").strip().lower()
    train = choose_split(splits, name, source, option="train_split")
    if name == "train" and "validation" in splits:
        tuning, tuned_on = splits["validation"], "the `validation` split"
    else:
        train, tuning = _hold_out_a_tenth(train)
        tuned_on = "every tenth dialogue, held out"
    notes = [
        f"Demonstrations: {train.dialogue_count} human dialogues of the `{name}` split; "
        f"for tuning, {tuned_on} ({tuning.dialogue_count})."
    ]
    if lacking := lacking_domains(train):
        train += record(RulesAgent(), TOP_UP_DIALOGUES, seed, domains=lacking)
        notes.append(
            f"The split lacks {', '.join(lacking)}, which users ask about, so "
            f"{TOP_UP_DIALOGUES} scripted dialogues about those domains alone were added."
        )
    return Splits(train, tuning, None if name == "test" else splits.get("test"), notes)


def choose_split(
    splits: dict[str, Demonstrations], name: str, source: str | Path, option: str
) -> Demonstrations:
    """One split, or an error that lists those that `option` can name."""
    name = name.strip().lower()
    if name not in splits:
        raise InputError(
            f"The corpus {source} has no `{name}` split. "
            f"Choose one with {option}: it has {', '.join(splits)}."
        )
    return splits[name]


def record(agent: Agent, dialogues: int, seed: int = 0, **options: Any) -> Demonstrations:
    """An agent's play as demonstrations. `options` go to the environment."""
    episodes = list(play_episodes(agent, dialogues, seed, **options))
    return Demonstrations(
        observations=np.concatenate([episode.observations[:-1] for episode in episodes]),
        legal=np.concatenate([episode.legal[:-1] for episode in episodes]),
        actions=np.concatenate([episode.actions for episode in episodes]),
        dialogue=_dialogue_numbers(len(episode.actions) for episode in episodes),
    )


def lacking_domains(demonstrations: Demonstrations) -> list[str]:
    """The domains that the demonstrations' users all but never raise."""
    user_bits = demonstrations.observations[:, USER_BITS]
    lacking = []
    for domain in DOMAINS:
        raised = user_bits[:, [act.domain == domain for act in USER_ACTS]].any(axis=1)
        dialogues = len(np.unique(demonstrations.dialogue[raised]))
        if dialogues < RARE_DOMAIN_SHARE * demonstrations.dialogue_count:
            lacking.append(domain)
    return lacking


def vectorise(dialogues: list[corpus.CorpusDialogue]) -> Demonstrations:
    """Dialogues from `read_corpus` as demonstrations."""
    numbers = _dialogue_numbers(len(dialogue["turns"]) // 2 for dialogue in dialogues)
    return Demonstrations(*corpus_rows(dialogues), numbers)


def corpus_vectors(source: str | Path) -> dict[str, Demonstrations]:
    """Every split of a corpus, vectorised once and then read from the user's cache."""
    path = corpus.locate(source)
    name = f"corpora/{sha256(path)[:32]}-{ACTS_HASH[:8]}-{_CACHE_VERSION}"
    arrays = cached_arrays(name, lambda: _corpus_arrays(path))
    return {
        str(split): Demonstrations(*(arrays[f"{index}.{f.name}"] for f in fields(Demonstrations)))
        for index, split in enumerate(arrays["splits"])
    }


def _corpus_arrays(path: Path) -> Arrays:
    with corpus.collector_paused():
        splits = {name: vectorise(split) for name, split in corpus.read_corpus(path).items()}
    return {"splits": list(splits)} | {
        f"{index}.{field}": array
        for index, split in enumerate(splits.values())
        for field, array in vars(split).items()
    }


def _dialogue_numbers(lengths: Iterable[int]) -> NDArray[np.int32]:
    counts = list(lengths)
    return np.repeat(np.arange(len(counts), dtype=np.int32), counts)


def _hold_out_a_tenth(demonstrations: Demonstrations) -> tuple[Demonstrations, Demonstrations]:
    if demonstrations.dialogue_count < 2:
        raise InputError(
            "The split has one dialogue, and training needs at least two: "
            "one to learn from and one to tune on."
        )
    held_out = corpus.is_held_out(demonstrations.dialogue, position=1)
    return demonstrations.select(~held_out), demonstrations.select(held_out)
