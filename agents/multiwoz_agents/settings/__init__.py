"""The settings of a training run: a section for each part, their union, and its presets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from multiwoz_agents.settings.files import plain_name, read_values
from multiwoz_agents.settings.section import Amount, Count, Positive, Range, Section, Share, Whole
from multiwoz_gym import InputError

Algorithm = Literal["ppo-bc", "bc", "ppo", "ppo-after-bc", "reinforce", "gdpl"]
Optimizer = Literal["adam", "rmsprop"]
CloningLoss = Literal["cross-entropy", "squared-error"]
_BUILT_IN_SOURCES = "scripted", "multiwoz21", "bc", "ppo-bc"


@dataclass(frozen=True)
class CloningSettings(Section):
    """Behaviour cloning, before and during reinforcement learning."""

    epochs: Whole = 20
    """Passes over the demonstrations before play starts."""
    batch_size: Count = 128
    """Demonstrated turns in a batch, before and during play."""
    optimizer: Optimizer = "adam"
    """The optimiser before play starts."""
    learning_rate: Positive = 3e-3
    """Its learning rate."""
    anneal: bool = True
    """Lower that rate linearly to 0."""
    weight_decay: Amount = 0.0
    """L2 penalty before play starts."""
    positive_weight: Positive = 2.5
    """In the cross-entropy, how many acts left unsaid weigh as much as one that was said."""
    dropout: Annotated[float, Range(0, 0.95)] = 0.3
    """Dropout of hidden units on demonstrated turns. Play never uses it."""
    loss: CloningLoss = "cross-entropy"
    """L_BC during play. Cloning before play always uses cross-entropy."""


@dataclass(frozen=True)
class NetworkSettings(Section):
    """The actor and the critic, and how the policy chooses its acts."""

    actor_layers: Annotated[tuple[int, ...], Range(1)] = (128, 128)
    """Hidden layers of the policy. --init brings its own."""
    critic_layers: Annotated[tuple[int, ...], Range(1)] = (128, 64)
    """Hidden layers of the critic."""
    skip: bool = True
    """Add a linear path from observation to logits, its weights shared across domains and slots."""
    temperature: Positive = 1.0
    """Divides the logits in play; lower explores less."""
    greedy: bool = False
    """Collect the most likely acts instead of sampling, as ConvLab's PPO does."""
    value_scale: Positive = 40.0
    """The critic predicts returns in units of this size."""


@dataclass(frozen=True)
class AlgorithmSettings(Section):
    """The algorithm, the size of its rollouts, and how it updates the policy."""

    algo: Algorithm = "ppo-bc"
    """ppo-bc: cloning, then PPO with the cloning loss. bc: cloning alone. ppo: PPO from scratch.
    ppo-after-bc: cloning, then plain PPO. reinforce, gdpl: cloning, then that algorithm."""
    dialogues: Annotated[int | None, Range(1)] = None
    """Play exactly this many dialogues instead, one at a time."""
    round_dialogues: Count = 100
    """With --dialogues: dialogues between updates."""
    round_turns: Count = 16
    """Without --dialogues: turns that each environment plays between updates."""
    optimizer: Optimizer = "adam"
    """The optimiser during play."""
    learning_rate: Positive = 2e-3
    """The policy's learning rate during play."""
    critic_learning_rate: Positive = 1e-3
    """The critic's learning rate."""
    anneal: bool = True
    """Lower both rates linearly, to a twentieth."""
    epochs: Count = 1
    """Passes over each round's turns."""
    batch_size: Annotated[int, Range(2)] = 512
    """Played turns in a batch."""
    gamma: Share = 0.97
    """The discount."""
    gae_lambda: Share = 0.6
    """Lambda of the advantage estimate."""
    clip_range: Positive = 0.2
    """PPO's clipping range."""
    entropy_bonus: Amount = 0.0
    """The weight of the entropy in L_PPO."""
    max_grad_norm: Positive = 1.0
    """The limit of the gradient's norm, for the policy and for the critic."""
    critic_warmup: Share = 0.01
    """The share of the run, at its start, in which only the critic learns."""
    ppo_weight: Annotated[tuple[float, float], Range(0, 1)] = (0.96, 0.995)
    """w at the start and at the end, in the loss w * L_PPO + (1 - w) * L_BC of ppo-bc."""
    device: str = "cpu"
    """The torch device, such as cpu or cuda."""
    cloning: CloningSettings = CloningSettings()


@dataclass(frozen=True)
class RewardShapingSettings(Section):
    """What training takes from the environment's reward. No reported score includes it."""

    act_penalty: Amount = 0.5
    """Taken from the reward for each act said, in training only."""
    act_surcharge: Amount = 0.65
    """Added to that penalty, even to one of 0, while the latest turns exceed --act-budget."""
    act_budget: Amount = 1.9
    """The mean number of acts a turn above which --act-surcharge is due."""
    imprecision_penalty: Amount = 10.0
    """Taken from a dialogue's last reward, times one less its inform precision; training only."""


@dataclass(frozen=True)
class TrainSettings(RewardShapingSettings, NetworkSettings, AlgorithmSettings):
    """Train an agent, and write its settings, checkpoints, curves and scores into a folder."""

    demos: str = "scripted"
    """The demonstrations: scripted, multiwoz21 (a download) or the path of a corpus."""
    train_split: str | None = None
    """The corpus's split to learn from, less a tenth for tuning. Default: its standard splits."""
    init: str | None = None
    """Start from this network instead of cloning: a ConvLab .pol.mdl, a checkpoint or a run."""
    seed: Whole = 0
    """Fixes the whole run."""
    out: Path | None = None
    """The run's folder, which must be new or empty. Default: a new folder under runs/."""

    steps: Count = 3_500_000
    """System turns to play."""
    num_envs: Count = 512
    """Without --dialogues: dialogues played side by side."""
    error_rate: Share = 0.0
    """The chance that a user's act is misheard, in training and in the run's own scores."""

    checkpoints: Count = 10
    """How often to score on the dev suite and save."""
    keep_checkpoints: bool = False
    """Keep the agent of every point on the curve, besides the first and the last."""
    dev_dialogues: Count = 1000
    """Dialogues of the dev suite for each point of the curve, on the compiled engine."""
    test_dialogues: Whole = 2000
    """Dialogues of the test suite for the final scores, on the convlab engine; 0 skips them."""
    tensorboard: bool = False
    """Also write TensorBoard logs into the run's folder."""
    threads: Count = 1
    """CPU threads for torch. The same seed gives the same weights at the same count."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.algo == "bc" and self.init is not None:
            raise InputError("init replaces cloning, so the algo bc would do nothing: drop one.")

    @property
    def clones(self) -> bool:
        """Whether the run clones before it plays."""
        return self.algo != "ppo" and self.init is None and self.cloning.epochs > 0

    @property
    def uses_demonstrations(self) -> bool:
        in_loss = self.algo == "ppo-bc" and min(self.ppo_weight) < 1
        return self.clones or in_loss or self.algo == "gdpl"

    def with_absolute_paths(self) -> "TrainSettings":
        """Return a copy whose input files can be found from any working folder."""
        paths: dict[str, Any] = {
            name: str(path.resolve())
            for name, source in (("demos", self.demos), ("init", self.init))
            if source
            and source not in _BUILT_IN_SOURCES
            and (path := Path(source).expanduser()).exists()
        }
        return replace(self, **paths)


_UNSHAPED = TrainSettings(act_penalty=0.0, act_surcharge=0.0, imprecision_penalty=0.0)
PRESETS: dict[str, TrainSettings] = {
    "default": TrainSettings(),
    "paper": replace(
        _UNSHAPED,
        dialogues=1000,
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
    "few-dialogues": replace(
        _UNSHAPED,
        dialogues=1000,
        learning_rate=1e-3,
        epochs=8,
        batch_size=128,
        gamma=0.95,
        gae_lambda=0.9,
        critic_warmup=0.1,
        temperature=0.35,
        ppo_weight=(0.97, 0.99),
    ),
    "noisy": replace(
        _UNSHAPED,
        steps=4_000_000,
        error_rate=0.25,
        act_penalty=1.0,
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
