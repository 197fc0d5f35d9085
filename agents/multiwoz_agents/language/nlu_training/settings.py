"""The options of `train-nlu`."""

import math
from dataclasses import dataclass
from typing import Literal

from multiwoz_agents.language.store import DEFAULT_MODEL
from multiwoz_gym import InputError


@dataclass(frozen=True)
class NLUSettings:
    """Train a network to turn the user's and the system's words into dialogue acts."""

    sentences: Literal["both", "corpus", "generated"] = "both"
    """Train on the corpus's turns, on generated sentences, or on both."""
    corpus: str = "multiwoz21"
    """`multiwoz21`, which is downloaded, or a corpus file. Not read for `generated`."""
    train_split: str | None = None
    """The corpus's split to train on, if not `train`. A tenth of it is kept for tuning."""
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A BERT-family encoder: its name on the Hugging Face Hub, or its folder."""
    out: str = DEFAULT_MODEL
    """The model's name in the user's cache, or a path such as ./my-model."""
    overwrite: bool = False
    """Replace a model that is already there."""
    examples: int = 140_000
    """Utterances to train on, repeats included. The time taken grows with it."""
    batch_size: int = 32
    """Utterances a step."""
    learning_rate: float = 2e-4
    """The encoder's peak rate; weights that start at random get ten times as much.
    Encoders of BERT-base's size want about 5e-5."""
    device: str = "auto"
    """`cpu`, `cuda`, or `auto` for a GPU where there is one."""
    seed: int = 0
    """Fixes the sentences, their order and the first weights."""
    network: Literal["large", "small"] = "large"
    """`large` fine-tunes the encoder. `small` is the shipped kind, trained from random weights."""
    teacher: str | None = None
    """A trained NLU that labels the mined templates whose own labels are incomplete."""
    passes: int = 3
    """How often the small network goes through the examples. The large one does so once."""

    def __post_init__(self) -> None:
        if self.sentences not in ("both", "corpus", "generated"):
            raise InputError(f"sentences is {self.sentences!r}. Give both, corpus or generated.")
        if self.network not in ("large", "small"):
            raise InputError(f"network is {self.network!r}. Give large or small.")
        if self.teacher and self.sentences == "corpus":
            raise InputError("A teacher labels generated sentences. Give `both` for sentences.")
        for name in ("examples", "batch_size", "learning_rate", "passes"):
            if not 0 < getattr(self, name) < math.inf:
                raise InputError(f"{name} is {getattr(self, name)}. Give a number above 0.")
        if not 0 <= self.seed < 2**63:
            raise InputError(f"seed is {self.seed}. Give a number from 0 to 2**63 - 1.")
        if not self.out.strip():
            raise InputError("out is empty. Give a name for the model, or a folder.")
        unused = {"large": "passes", "small": "encoder"}[self.network]
        reasons = {unused: f"the network is {self.network}"}
        if self.sentences == "generated":
            reasons["train_split"] = "generated sentences need no corpus"
        for name, reason in reasons.items():
            if getattr(self, name) != getattr(NLUSettings, name):
                raise InputError(f"{name} would have no effect: {reason}. Leave it out.")
