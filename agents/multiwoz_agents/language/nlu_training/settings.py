"""The options of `train-nlu`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from multiwoz_agents.language.store import DEFAULT_MODEL
from multiwoz_agents.settings.section import Count, Positive, Range, Section, Unused, check_effects
from multiwoz_gym import InputError


@dataclass(frozen=True)
class NLUSettings(Section):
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
    examples: Count = 140_000
    """Utterances to train on, repeats included. The time taken grows with it."""
    batch_size: Count = 32
    """Utterances a step."""
    learning_rate: Positive = 2e-4
    """The encoder's peak rate; weights that start at random get ten times as much.
    Encoders of BERT-base's size want about 5e-5."""
    device: str = "auto"
    """`cpu`, `cuda`, or `auto` for a GPU where there is one."""
    seed: Annotated[int, Range(0, 2**63 - 1)] = 0
    """Fixes the sentences, their order and the first weights."""
    network: Literal["large", "small"] = "large"
    """`large` fine-tunes the encoder. `small` is the shipped kind, trained from random weights."""
    teacher: str | None = None
    """A trained NLU that labels the mined templates whose own labels are incomplete."""
    passes: Count = 3
    """How often the small network goes through the examples. The large one does so once."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.teacher and self.sentences == "corpus":
            raise InputError("A teacher labels generated sentences. Give `both` for sentences.")
        if not self.out.strip():
            raise InputError("out is empty. Give a name for the model, or a folder.")

    def check_effects(self) -> None:
        """Refuse a setting that the chosen network or sentences would ignore."""
        check_effects([self], NLUSettings(), _unused)


def _unused(settings: NLUSettings) -> Unused:
    yield (
        ["passes" if settings.network == "large" else "encoder"],
        f"the network is {settings.network}",
    )
    if settings.sentences == "generated":
        yield ["train_split"], "generated sentences need no corpus"
