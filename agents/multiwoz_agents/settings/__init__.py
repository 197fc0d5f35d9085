"""The settings of a training run: one typed object, its presets, and files that hold it."""

import dataclasses
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from multiwoz_agents.settings.files import describe_problem, plain_name, read_values, with_changes
from multiwoz_gym import InputError

Algorithm = Literal["ppo-bc", "bc", "ppo", "ppo-after-bc", "reinforce", "gdpl"]
Optimizer = Literal["adam", "rmsprop"]
CloningLoss = Literal["cross-entropy", "squared-error"]
_BUILT_IN_SOURCES = "scripted", "multiwoz21", "bc", "ppo-bc"


def _check_range(settings: object, names: str, low: float, high: float = math.inf) -> None:
    wanted = f"at least {low}" if high == math.inf else f"from {low} to {high}"
    for name in names.split():
        value = getattr(settings, name)
        for number in value if isinstance(value, tuple) else (value,):
            if number is not None and not (low <= number <= high and number != math.inf):
                raise InputError(f"The setting {name} must be {wanted}, not {number}.")


def _check_positive(settings: object, names: str) -> None:
    for name in names.split():
        if not 0 < (value := getattr(settings, name)) < math.inf:
            raise InputError(f"The setting {name} must be above 0, not {value}.")


@dataclass(frozen=True)
class CloningSettings:
    """Behaviour cloning, before and during reinforcement learning."""

    epochs: int = 20
    """Passes over the demonstrations before play starts."""
    batch_size: int = 128
    """Demonstrated turns in a batch, before and during play."""
    optimizer: Optimizer = "adam"
    """The optimiser before play starts."""
    learning_rate: float = 3e-3
    """Its learning rate."""
    anneal: bool = True
    """Lower that rate linearly to 0."""
    weight_decay: float = 0.0
    """L2 penalty before play starts."""
    positive_weight: float = 2.5
    """In the cross-entropy, how many acts left unsaid weigh as much as one that was said."""
    dropout: float = 0.3
    """Dropout of hidden units on demonstrated turns. Play never uses it."""
    loss: CloningLoss = "cross-entropy"
    """L_BC during play. Cloning before play always uses cross-entropy."""

    def __post_init__(self) -> None:
        _check_range(self, "epochs weight_decay", 0)
        _check_range(self, "batch_size", 1)
        _check_positive(self, "learning_rate positive_weight")
        _check_range(self, "dropout", 0, 0.95)


@dataclass(frozen=True)
class TrainSettings:
    """Train an agent, and write its settings, checkpoints, curves and scores into a folder."""

    algo: Algorithm = "ppo-bc"
    """ppo-bc: cloning, then PPO with the cloning loss. bc: cloning alone. ppo: PPO from scratch.
    ppo-after-bc: cloning, then plain PPO. reinforce, gdpl: cloning, then that algorithm."""
    demos: str = "scripted"
    """The demonstrations: scripted, multiwoz21 (a download) or the path of a corpus."""
    train_split: str | None = None
    """The corpus's split to learn from, less a tenth for tuning. Default: its standard splits."""
    init: str | None = None
    """Start from this network instead of cloning: a ConvLab .pol.mdl, a checkpoint or a run."""
    seed: int = 0
    """Fixes the whole run."""
    out: Path | None = None
    """The run's folder, which must be new or empty. Default: a new folder under runs/."""

    steps: int = 3_500_000
    """System turns to play."""
    dialogues: int | None = None
    """Play exactly this many dialogues instead, one at a time."""
    round_dialogues: int = 100
    """With --dialogues: dialogues between updates."""
    num_envs: int = 512
    """Without --dialogues: dialogues played side by side."""
    round_turns: int = 16
    """Without --dialogues: turns that each environment plays between updates."""
    act_penalty: float = 0.5
    """Taken from the reward for each act said, in training only."""
    act_surcharge: float = 0.65
    """Added to that penalty, even to one of 0, while the latest turns exceed --act-budget."""
    act_budget: float = 1.9
    """The mean number of acts a turn above which --act-surcharge is due."""
    imprecision_penalty: float = 10.0
    """Taken from a dialogue's last reward, times one less its inform precision; training only."""
    error_rate: float = 0.0
    """The chance that a user's act is misheard, in training and in the run's own scores."""

    actor_layers: tuple[int, ...] = (128, 128)
    """Hidden layers of the policy. --init brings its own."""
    critic_layers: tuple[int, ...] = (128, 64)
    """Hidden layers of the critic."""
    skip: bool = True
    """Add a linear path from observation to logits, its weights shared across domains and slots."""

    optimizer: Optimizer = "adam"
    """The optimiser during play."""
    learning_rate: float = 2e-3
    """The policy's learning rate during play."""
    critic_learning_rate: float = 1e-3
    """The critic's learning rate."""
    anneal: bool = True
    """Lower both rates linearly, to a twentieth."""
    epochs: int = 1
    """Passes over each round's turns."""
    batch_size: int = 512
    """Played turns in a batch."""
    gamma: float = 0.97
    """The discount."""
    gae_lambda: float = 0.6
    """Lambda of the advantage estimate."""
    clip_range: float = 0.2
    """PPO's clipping range."""
    entropy_bonus: float = 0.0
    """The weight of the entropy in L_PPO."""
    max_grad_norm: float = 1.0
    """The limit of the gradient's norm, for the policy and for the critic."""
    value_scale: float = 40.0
    """The critic predicts returns in units of this size."""
    critic_warmup: float = 0.01
    """The share of the run, at its start, in which only the critic learns."""
    temperature: float = 1.0
    """Divides the logits in play; lower explores less."""
    greedy: bool = False
    """Collect the most likely acts instead of sampling, as ConvLab's PPO does."""
    ppo_weight: tuple[float, float] = (0.96, 0.995)
    """w at the start and at the end, in the loss w * L_PPO + (1 - w) * L_BC of ppo-bc."""

    cloning: CloningSettings = CloningSettings()

    checkpoints: int = 10
    """How often to score on the dev suite and save."""
    keep_checkpoints: bool = False
    """Keep the agent of every point on the curve, besides the first and the last."""
    dev_dialogues: int = 1000
    """Dialogues of the dev suite for each point of the curve, on the compiled engine."""
    test_dialogues: int = 2000
    """Dialogues of the test suite for the final scores, on the convlab engine; 0 skips them."""
    tensorboard: bool = False
    """Also write TensorBoard logs into the run's folder."""
    device: str = "cpu"
    """The torch device, such as cpu or cuda."""
    threads: int = 1
    """CPU threads for torch. The same seed gives the same weights at the same count."""

    def __post_init__(self) -> None:
        _check_range(self, "seed entropy_bonus test_dialogues", 0)
        _check_range(self, "act_penalty act_surcharge act_budget imprecision_penalty", 0)
        _check_range(self, "steps dialogues round_dialogues num_envs round_turns epochs", 1)
        _check_range(self, "actor_layers critic_layers checkpoints dev_dialogues threads", 1)
        _check_range(self, "batch_size", 2)
        _check_range(self, "error_rate gamma gae_lambda critic_warmup ppo_weight", 0, 1)
        _check_positive(self, "learning_rate critic_learning_rate clip_range max_grad_norm")
        _check_positive(self, "value_scale temperature")
        if self.algo == "bc" and self.init is not None:
            raise InputError("--init replaces cloning, so --algo bc would do nothing: drop one.")

    @property
    def clones(self) -> bool:
        """Whether the run clones before it plays."""
        return self.algo != "ppo" and self.init is None and self.cloning.epochs > 0

    @property
    def uses_demonstrations(self) -> bool:
        in_loss = self.algo == "ppo-bc" and min(self.ppo_weight) < 1
        return self.clones or in_loss or self.algo == "gdpl"

    def to_dict(self) -> dict[str, Any]:
        """Return the settings as plain JSON values, which `updated` reads back."""
        return json.loads(json.dumps(dataclasses.asdict(self), default=str))

    def with_absolute_paths(self) -> "TrainSettings":
        """Return a copy whose input files can be found from any working folder."""
        paths: dict[str, Any] = {
            name: str(path.resolve())
            for name, source in (("demos", self.demos), ("init", self.init))
            if source
            and source not in _BUILT_IN_SOURCES
            and (path := Path(source).expanduser()).exists()
        }
        return dataclasses.replace(self, **paths)

    def updated(self, changes: Mapping[str, Any]) -> "TrainSettings":
        """Return a copy with changes as people write them: `{"Cloning.Learning-Rate": "1e-4"}`."""
        import pydantic

        try:
            return pydantic.TypeAdapter(TrainSettings).validate_python(
                with_changes(self.to_dict(), changes)
            )
        except pydantic.ValidationError as error:
            raise InputError(" ".join(map(describe_problem, error.errors()))) from None


PRESETS: dict[str, TrainSettings] = {
    "default": TrainSettings(),
    "paper": TrainSettings(
        dialogues=1000,
        act_penalty=0.0,
        act_surcharge=0.0,
        imprecision_penalty=0.0,
        actor_layers=(100, 100),
        critic_layers=(50, 50),
        skip=False,
        optimizer="rmsprop",
        learning_rate=1e-4,
        critic_learning_rate=5e-5,
        anneal=False,
        epochs=5,
        batch_size=32,
        gamma=0.99,
        gae_lambda=0.95,
        max_grad_norm=10.0,
        value_scale=1.0,
        critic_warmup=0.0,
        greedy=True,
        ppo_weight=(0.5, 1.0),
        cloning=CloningSettings(
            epochs=24,
            batch_size=32,
            optimizer="rmsprop",
            learning_rate=1e-4,
            anneal=False,
            weight_decay=1e-5,
            positive_weight=5.0,
            dropout=0.0,
            loss="squared-error",
        ),
    ),
    "few-dialogues": TrainSettings(
        dialogues=1000,
        act_penalty=0.0,
        act_surcharge=0.0,
        imprecision_penalty=0.0,
        learning_rate=1e-3,
        epochs=8,
        batch_size=128,
        gamma=0.95,
        gae_lambda=0.9,
        critic_warmup=0.1,
        temperature=0.35,
        ppo_weight=(0.97, 0.99),
    ),
    "noisy": TrainSettings(
        steps=4_000_000,
        error_rate=0.25,
        act_penalty=1.0,
        act_surcharge=0.0,
        imprecision_penalty=0.0,
        learning_rate=3e-3,
        gamma=1.0,
        gae_lambda=0.8,
        temperature=1.8,
        ppo_weight=(0.99, 0.998),
    ),
}


def preset(name: str) -> TrainSettings:
    """Return a preset by name."""
    key = plain_name(name).replace("_", "-")
    if key not in PRESETS:
        raise InputError(f"There is no preset {name!r}. Choose from: {', '.join(PRESETS)}.")
    return PRESETS[key]


def make_settings(values: Mapping[str, Any]) -> TrainSettings:
    """Return the preset that `values` names, or the default one, changed by the other values."""
    changes = {plain_name(name): value for name, value in values.items()}
    return preset(changes.pop("preset", "default")).updated(changes)


def read_settings(path: str | Path, preset_name: str | None = None) -> TrainSettings:
    """Read a file of settings. `preset_name` takes the place of a preset that the file names."""
    values = read_values(path) | ({"preset": preset_name} if preset_name else {})
    try:
        return make_settings(values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
