"""Which dialogues an evaluation plays."""

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.seeds import checked_seed, drawn_seed, suite_seeds


def dialogue_seeds(suite: str, seed: int | None, dialogues: int) -> NDArray[np.uint64]:
    """Return the seeds of a suite's dialogues, or of those that follow `env.reset(seed=seed)`."""
    seeds = suite_seeds(suite, dialogues)  # It refuses an unknown suite, with a seed or without.
    if seed is None:
        return seeds
    sequence = np.full(dialogues, checked_seed(seed), np.uint64)
    return drawn_seed(sequence, np.arange(dialogues, dtype=np.uint64))


def corpus_splits(suite: str) -> tuple[str, str]:
    """Return the splits that a suite takes a corpus's goals from, in order of preference."""
    return ("test", "validation") if suite == "test" else ("validation", "train")
