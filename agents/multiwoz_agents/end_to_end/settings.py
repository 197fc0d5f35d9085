"""The settings of a run that trains an end-to-end system."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from multiwoz_agents.settings import absolute_paths
from multiwoz_agents.settings.section import (
    Count,
    Range,
    Section,
    Share,
    Unused,
    Whole,
    check_effects,
)
from multiwoz_gym import InputError

Method = Literal["ubar", "crr", "decision-transformer", "gpt-critic"]
Epochs = Annotated[float, Range(0, 1000)]
SMALL = "small"
"""The name of the GPT-2 that starts from random weights."""


@dataclass(frozen=True)
class EndToEndSettings(Section):
    """Train a language model to track the belief, choose the acts and write the reply."""

    method: Method = "ubar"
    """ubar: clone every turn. crr: weight each turn by exp(Q). decision-transformer: mark each
    turn with its dialogue's outcome. gpt-critic: clone the corpus as the critic has revised it."""
    model: str = "distilbert/distilgpt2"
    """A causal language model's name or folder, an earlier run to go on from, or `small` for a
    small GPT-2 from random weights."""
    demos: str = "multiwoz21"
    """The corpus: multiwoz21 (a download), or a file in ConvLab's unified format."""
    train_split: str = "train"
    """The corpus's split to learn from, less a tenth that is held out."""
    simulated: Annotated[int, Range(0, 1_000_000)] = 0
    """Add this many dialogues of the teacher, in words."""
    teacher: str = "ppo-bc"
    """The agent of those dialogues: a built-in name, a run's folder or a checkpoint."""
    user: str = "agenda"
    """Their user: agenda, corpus, both, or the file of a fitted user."""
    cloning_epochs: Epochs = 5.0
    """Passes of plain cloning, before the method begins. A fraction is a part of a pass."""
    method_epochs: Epochs = 3.0
    """Passes with the method. Under ubar they are plain cloning too, so all four train as long."""
    iterations: Annotated[int, Range(1, 100)] = 3
    """How often gpt-critic fits the critic and revises the corpus, within those passes."""
    batch_size: Count = 2
    """Dialogues in a batch."""
    learning_rate: Annotated[float | None, Range(0, above=True)] = None
    """AdamW's highest rate in each stage. Default: 1e-4, as published, and 3e-3 for `small`."""
    swap_values: Share = 0.5
    """The chance that a name, a time or a like value is swapped for another on each pass, so that
    the model learns to copy it from the user's words."""
    belief_weight: Annotated[float | None, Range(0, above=True)] = None
    """The weight of a belief's tokens in the loss, where every other token has 1. Default: 1, as
    published, and 5 for `small`."""
    seed: Whole = 0
    """Fixes the whole run."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` is a GPU if there is one. Training uses all GPUs that CUDA_VISIBLE_DEVICES shows."""
    threads: Annotated[int | None, Range(1, 1024)] = None
    """CPU threads for torch. Default: torch's own choice."""
    out: Path | None = None
    """The run's folder, which must be new or empty. Default: a new folder under runs/."""

    @property
    def run_name(self) -> str:
        """The name of the run's folder under `runs/`, when `out` is not given."""
        return f"{self.method}-seed{self.seed}"

    def with_defaults(self) -> "EndToEndSettings":
        """Return a copy in which the settings that depend on the model have their values."""
        rate, weight = (3e-3, 5.0) if self.model == SMALL else (1e-4, 1.0)
        return replace(
            self,
            learning_rate=self.learning_rate or rate,
            belief_weight=self.belief_weight or weight,
        )

    def with_absolute_paths(self) -> "EndToEndSettings":
        """Return a copy whose input files can be found from any working folder."""
        model = [] if self.model == SMALL else ["model"]
        return replace(self, **absolute_paths(self, [*model, "demos", "teacher", "user"]))

    def check_effects(self) -> None:
        """Refuse settings under which a run would not do what they say."""
        self.updated({})  # A dataclass doesn't check its fields' types, and this does.
        if not self.method_epochs and (self.method != "ubar" or not self.cloning_epochs):
            raise InputError(f"With method_epochs 0, the run would not train by {self.method}.")
        check_effects([self], EndToEndSettings(), _unused)


def _unused(settings: EndToEndSettings) -> Unused:
    if not settings.simulated:
        yield ["teacher", "user"], "the run has no simulated dialogues"
    if settings.method != "gpt-critic":
        yield ["iterations"], "the method is not gpt-critic"
