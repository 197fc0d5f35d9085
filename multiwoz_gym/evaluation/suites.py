"""Which dialogues an evaluation plays."""

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.seeds import checked_seed, drawn_seed, suite_seeds


def dialogue_seeds(suite: str, seed: int | None, dialogues: int) -> NDArray[np.uint64]:
    """Return the seed of each dialogue of an evaluation.

    :param suite: `dev`, which is for tuning, or `test`, which is for reporting.
    :param seed: If given, the dialogues are instead those that follow `env.reset(seed=seed)`.
    :param dialogues: How many seeds to return.
    """
    seeds = suite_seeds(suite, dialogues)  # It refuses an unknown suite, with a seed or without.
    if seed is None:
        return seeds
    sequence = np.full(dialogues, checked_seed(seed), np.uint64)
    return drawn_seed(sequence, np.arange(dialogues, dtype=np.uint64))


def corpus_splits(suite: str) -> tuple[str, str]:
    """Return the splits that a suite takes a corpus's goals from, in order of preference.

    :param suite: `dev` or `test`.
    """
    return ("test", "validation") if suite == "test" else ("validation", "train")
