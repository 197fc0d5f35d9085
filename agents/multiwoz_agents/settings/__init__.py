"""The settings of a training run: a section for each part, their union, and its presets."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from multiwoz_agents.factories import call_factory
from multiwoz_agents.scripted import SCRIPTED
from multiwoz_agents.settings.files import flattened, plain_name, read_values
from multiwoz_agents.settings.section import Amount, Count, Positive, Range, Section, Share, Whole
from multiwoz_gym import InputError, World, load_world
from multiwoz_gym.engines.options import V1_USERS, is_v1, is_v1_user

Algorithm = Literal["ppo-bc", "bc", "ppo", "ppo-after-bc", "reinforce", "gdpl"]
Optimizer = Literal["adam", "rmsprop"]
CloningLoss = Literal["cross-entropy", "squared-error"]
V0, V1, NOISY_V1 = "MultiWOZ-v0", "MultiWOZ-v1", "MultiWOZNoisy-v1"
SHIPPED_OPTIONS: dict[str, dict[str, Any]] = {
    "ppo-bc": {},
    "bc": {},
    "ppo-bc-noisy": {"env_id": NOISY_V1, "error_rate": 0.3},
}
"""Each shipped agent, and the `EnvOptions` that it is played under unless others are given."""
_BUILT_IN_SOURCES = "scripted", "multiwoz21", *SHIPPED_OPTIONS, *SCRIPTED
STEPS_IN_A_WORLD = 1_000_000
FILE_SETTINGS = "demos", "init", "goals", "user", "world"
"""The settings that may name a file."""


@dataclass(frozen=True)
class CloningSettings(Section):
    """Behaviour cloning, before and during reinforcement learning."""

    epochs: Whole = 10
    """Passes over the demonstrations before play starts."""
    updates_per_epoch: Annotated[int | None, Range(1)] = None
    """Make each epoch this many batches, however many demonstrations there are."""
    batch_size: Count = 128
    """Demonstrated turns in a batch, before and during play."""
    optimizer: Optimizer = "adam"
    """The optimiser before play starts."""
    learning_rate: Positive = 5e-3
    """Its learning rate."""
    anneal: bool = True
    """Lower that rate linearly to 0."""
    weight_decay: Amount = 0.0
    """L2 penalty before play starts."""
    positive_weight: Positive = 2.5
    """In the cross-entropy, how many acts left unsaid weigh as much as one that was said."""
    smoothing: Annotated[float, Range(0, 0.5)] = 0.0
    """In the cross-entropy, the target of an act left unsaid. Above 0, play goes on trying it."""
    dropout: Annotated[float, Range(0, 0.95)] = 0.3
    """Dropout of hidden units on demonstrated turns. Play never uses it."""
    loss: CloningLoss = "cross-entropy"
    """L_BC during play. Cloning before play always uses cross-entropy."""


@dataclass(frozen=True)
class EnvironmentSettings(Section):
    """The environment's options, for training and for every command that plays dialogues."""

    env: str | None = None
    """The one environment to play, such as MultiWOZ-v1. By default a run is played where it
    trained, and other agents on v0. Training plays v1 with both of its users beside v0; with an
    error rate or a user, the one that those belong to; with under three dialogues at once, v0."""
    error_rate: Annotated[float | None, Range(0, 1)] = None
    """The chance that a user's act is misheard. Default: 0.15 on the noisy ids, and else 0."""
    domains: tuple[str, ...] = ()
    """Keep the goals, and any demonstrations, to these domains. Default: all."""
    goals: str | None = None
    """Play the goals of this file instead of drawing them."""
    user: str | None = None
    """On v1: corpus, agenda, both (the default for training in Cambridge), or the file of a
    fitted user. On v0: module:factory, which makes a user of your own for the convlab engine."""
    world: str | None = None
    """A world file, a bare table such as laptops.csv, or generated:N. It implies v1.
    Default: a run's own world, or else Cambridge."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(world := self.world, World | os.PathLike):
            source = world.source if isinstance(world, World) else os.fspath(world)
            if not source:
                raise InputError("Settings name a world by its file. Write one with save_world.")
            object.__setattr__(self, "world", source)

    @property
    def in_cambridge(self) -> bool:
        """Whether the world is the default one."""
        return self.world in (None, "cambridge")

    @property
    def env_id(self) -> str:
        """The environment that scores are reported in."""
        if self.env is not None:
            return self.env
        return V1 if self.world is not None or is_v1_user(self.user) else V0

    def training_envs(self) -> list["EnvironmentSettings"]:
        """Return the settings of each environment that training plays, in equal shares."""
        own = self.part(EnvironmentSettings)
        if (self.env, self.user, self.world) == (None, None, None) and not self.error_rate:
            # v0's user is much like the agenda user of v1, so the corpus user gets half.
            on_v1 = (replace(own, env=V1, user=user) for user in ("corpus", "both"))
            return [replace(own, env=V0), *on_v1]
        has_both = is_v1(self.env_id) and self.in_cambridge
        return [replace(own, user=self.user or ("both" if has_both else None))]

    def options(self, engine: str = "compiled") -> dict[str, Any]:
        """Return the keyword arguments for an environment or for `evaluate`.

        :param engine: The engine to use, where the environment and its user leave a choice.
        """
        options: dict[str, Any] = {"env_id": self.env_id, "error_rate": self.error_rate}
        if self.world is not None:
            options["world"] = self.world
        if not self.in_cambridge:  # Its domains' names may hold any character.
            options["domains"] = list(self.domains) or None
        elif self.domains:
            options["domains"] = " ".join(self.domains).lower().replace(",", " ").split()
        if self.goals is not None:
            options["goals"] = Path(self.goals).expanduser()
        if is_v1(self.env_id) or self.user in V1_USERS or not self.in_cambridge:
            return options | {"engine": "compiled", "user": self.user}
        if self.user is not None:
            return options | {"engine": "convlab", "user": call_factory(self.user)}
        return options | {"engine": engine}


@dataclass(frozen=True)
class NetworkSettings(Section):
    """The actor and the critic, and how the policy chooses its acts."""

    network: Literal["slots", "mlp"] = "slots"
    """slots: one small network reads every slot, so it plays any world. mlp: a weight for each
    bit and act of one world. A network given as init keeps its kind and its size."""
    units: Annotated[int, Range(1, 4096)] = 32
    """The units with which the slot network and its critic read a slot."""
    actor_layers: Annotated[tuple[int, ...], Range(1, 16_384)] = (128, 128)
    """Hidden layers of an MLP policy."""
    critic_layers: Annotated[tuple[int, ...], Range(1, 16_384)] = (64, 64)
    """Hidden layers of its critic."""
    skip: bool = True
    """Give an MLP a linear path to the logits, its weights shared across domains and slots."""
    memory: Annotated[int, Range(1, 20)] = 1
    """How many turns the networks see side by side, the present one included."""
    initial_bias: Annotated[float | None, Range(-20, 20)] = -3.5
    """The output bias of a new policy, which then says a few acts a turn and not a hundred."""
    temperature: Positive = 1.3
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
    """Count the run in dialogues instead of steps: play exactly this many, one at a time."""
    round_dialogues: Count = 100
    """The dialogues in each rollout, when the run is counted in dialogues."""
    round_turns: Annotated[int, Range(1, 1_000_000)] = 8
    """The turns of each environment in a rollout, when the run is counted in steps."""
    optimizer: Optimizer = "adam"
    """The optimiser during play."""
    learning_rate: Positive = 6e-3
    """The policy's learning rate during play."""
    critic_learning_rate: Positive = 3e-3
    """The critic's learning rate."""
    anneal: bool = True
    """Lower both rates linearly, to a twentieth."""
    epochs: Count = 1
    """Passes over each rollout."""
    batch_size: Annotated[int, Range(2)] = 1024
    """Played turns in a batch."""
    gamma: Share = 0.96
    """The discount."""
    gae_lambda: Share = 0.7
    """Lambda of the advantage estimate."""
    clip_range: Positive = 0.2
    """PPO's clipping range."""
    entropy_bonus: Amount = 0.0
    """The weight of the entropy in L_PPO."""
    max_grad_norm: Positive = 3.0
    """The limit of the gradient's norm, for the policy and for the critic."""
    critic_warmup: Share = 0.01
    """The share of the run, at its start, in which only the critic learns."""
    ppo_weight: Annotated[tuple[float, float], Range(0, 1)] = (0.98, 0.9995)
    """w at the start and at the end, in the loss w * L_PPO + (1 - w) * L_BC of ppo-bc."""
    device: str = "cpu"
    """The torch device, such as cpu or cuda."""
    cloning: CloningSettings = CloningSettings(
        epochs=8, learning_rate=1e-2, smoothing=0.01, dropout=0.0
    )
    """Behaviour cloning, before and during reinforcement learning."""


@dataclass(frozen=True)
class RewardShapingSettings(Section):
    """What training takes from the environment's reward. No reported score includes it."""

    habit_penalty: Amount = 1.0
    """Multiplies the charges for bad habits, such as asking three questions at once."""
    annoyance_penalty: Amount = 2.5
    """On v1, taken for each point by which a turn annoys the user, as far as observations show."""
    unserved_penalty: Amount = 120.0
    """Taken from the last reward of a success on v0 whose user was not served; training only."""
    act_penalty: Amount = 0.02
    """Taken from the reward for each act said, in training only."""
    act_surcharge: Amount = 1.5
    """On v0, added to that penalty while the latest turns exceed the act budget."""
    act_budget: Amount = 2.42
    """The mean number of acts a turn above which the surcharge is due."""
    imprecision_penalty: Amount = 0.0
    """On v0, taken from a dialogue's last reward, times one less its inform precision."""


@dataclass(frozen=True)
class TrainSettings(RewardShapingSettings, NetworkSettings, AlgorithmSettings, EnvironmentSettings):
    """Train an agent, and write its settings, checkpoints, curves and scores into a folder."""

    demos: str = "scripted"
    """The demonstrations: scripted, multiwoz21 (a download), the path of a corpus, or any agent.
    Outside Cambridge, scripted is `serving`, or under noise `threshold` at the run's error rate."""
    demo_dialogues: Annotated[int, Range(2, 1_000_000)] = 1000
    """How many dialogues to record, when an agent gives the demonstrations."""
    demo_error_rate: Share = 0.0
    """The chance that a user's act is misheard while those dialogues are recorded."""
    scripted_dialogues: Annotated[int, Range(0, 1_000_000)] = 500
    """How many dialogues the script `rules` adds to the demonstrations, wherever
    generated worlds could be played. They show moves that play seldom hits on."""
    train_split: str | None = None
    """The corpus's split to learn from, less a tenth for tuning. Default: its standard splits."""
    init: str | None = None
    """Start from this network instead of cloning: a ConvLab .pol.mdl, a checkpoint or a run."""
    seed: Whole = 0
    """Fixes the whole run."""
    out: Path | None = None
    """The run's folder, which must be new or empty. Default: a new folder under runs/."""

    steps: Count = 2_000_000
    """System turns to play. With a world of your own, the default preset plays 1,000,000."""
    num_envs: Count = 1024
    """The dialogues played side by side, when the run is counted in steps."""
    generated_worlds: Annotated[int, Range(0, 64)] = 6
    """The generated worlds in which a slot network plays a fifth of its turns, unless the run
    names an environment, a world, a user, goals or an error rate."""

    checkpoints: Count = 10
    """How often to score on the dev suite and save."""
    keep_checkpoints: bool = False
    """Keep the agent of every point on the curve, besides the first and the last."""
    dev_dialogues: Annotated[int, Range(1, 10_000_000)] = 1000
    """Dialogues of the dev suite for each point of the curve."""
    test_dialogues: Annotated[int, Range(0, 10_000_000)] = 2000
    """Dialogues of the test suite for the final scores, on the convlab engine; 0 skips them."""
    tensorboard: bool = False
    """Also write TensorBoard logs into the run's folder."""
    threads: Annotated[int, Range(1, 1024)] = 1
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
    def has_cloning_loss(self) -> bool:
        """Whether the updates during play include the cloning loss."""
        return self.algo == "ppo-bc" and min(self.ppo_weight) < 1

    @property
    def uses_demonstrations(self) -> bool:
        """Whether any part of the run reads the demonstrations."""
        return self.clones or self.has_cloning_loss or self.algo == "gdpl"

    @property
    def has_full_course(self) -> bool:
        """Whether generated worlds and scripted dialogues are added, as far as their numbers say.

        They are for a slot network that plays the default environments, for their own reward.
        """
        is_free = len(self.training_envs()) > 1 and self.goals is None and not self.dialogues
        return is_free and self.network == "slots" and self.algo not in ("bc", "gdpl")

    @property
    def run_name(self) -> str:
        """The name of the run's folder under `runs/`, when `out` is not given."""
        return f"{self.algo}-seed{self.seed}"

    def in_world(self, world: str) -> Self:
        """Return these settings as they carry over to a world: on v1, and with its scripts.

        :param world: What the setting `world` takes.
        """
        moved = replace(self, world=world)
        if self.env is not None and not is_v1(self.env):
            moved = replace(moved, env=NOISY_V1 if self.error_rate or self.env != V0 else V1)
        if moved.in_cambridge or not self.in_cambridge:
            return moved
        return replace(
            moved,
            demos="scripted" if self.demos == PRESETS["noisy"].demos else self.demos,
            steps=STEPS_IN_A_WORLD if self.steps in _DEFAULT_STEPS else self.steps,
        )

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """Return a copy with some settings changed. A new world comes first, as `in_world` has it.

        :param changes: Names and values as people write them: `{"Cloning.Learning-Rate": "1e-4"}`.
        """
        changes = flattened(changes)
        if isinstance(changes.get("world"), str | os.PathLike | World):
            return Section.updated(self.in_world(changes.pop("world")), changes)
        return super().updated(changes)

    def with_absolute_paths(self) -> "TrainSettings":
        """Return a copy whose input files can be found from any working folder."""
        return replace(self, **absolute_paths(self, FILE_SETTINGS))


def absolute_paths(settings: Section, names: Iterable[str]) -> dict[str, Any]:
    """Return the full path of each setting that names a file or a folder, and nothing built in."""
    return {
        # A link to a table keeps its own name, which is the domain's.
        name: load_world(source).source if name == "world" else str(path.resolve())
        for name in names
        if (source := getattr(settings, name))
        and source not in (*_BUILT_IN_SOURCES, *V1_USERS, "cambridge")
        and (path := Path(source).expanduser()).exists()
    }


# The other presets were tuned from here, whatever becomes of the defaults.
_MLP = TrainSettings(
    network="mlp",
    habit_penalty=0.0,
    annoyance_penalty=0.0,
    generated_worlds=0,
    scripted_dialogues=0,
    steps=8_000_000,
    num_envs=1024,
    round_turns=16,
    batch_size=2048,
    learning_rate=4e-3,
    critic_learning_rate=3e-3,
    epochs=1,
    gamma=0.985,
    gae_lambda=0.7,
    temperature=1.3,
    max_grad_norm=1.0,
    critic_warmup=0.01,
    ppo_weight=(0.985, 0.9995),
    act_penalty=0.02,
    act_surcharge=1.5,
    act_budget=2.42,
    imprecision_penalty=10.0,
    cloning=CloningSettings(),
)
_DEFAULT_STEPS = TrainSettings.steps, _MLP.steps
_ON_V0 = replace(
    _MLP,
    env=V0,
    steps=3_500_000,
    gamma=0.98,
    gae_lambda=0.6,
    temperature=1.0,
    ppo_weight=(0.96, 0.995),
    unserved_penalty=0.0,
    act_penalty=0.5,
    act_surcharge=0.65,
    act_budget=2.3,
    imprecision_penalty=10.0,
)
_UNSHAPED = replace(_ON_V0, act_penalty=0.0, act_surcharge=0.0, imprecision_penalty=0.0)
PRESETS: dict[str, TrainSettings] = {
    "default": TrainSettings(),
    "short": replace(
        _ON_V0,
        steps=500_000,
        num_envs=512,
        batch_size=512,
        learning_rate=2e-3,
        critic_learning_rate=1e-3,
        unserved_penalty=120.0,
    ),
    "mlp": _MLP,
    "paper": replace(
        _UNSHAPED,
        dialogues=1000,
        actor_layers=(100, 100),
        critic_layers=(50, 50),
        skip=False,
        initial_bias=None,
        optimizer="rmsprop",
        learning_rate=1e-4,
        critic_learning_rate=5e-5,
        anneal=False,
        epochs=5,
        batch_size=32,
        gamma=0.99,
        # The paper gives neither of these. ConvLab has 0.95 and 1, which learn more slowly.
        gae_lambda=0.8,
        value_scale=40.0,
        max_grad_norm=10.0,
        critic_warmup=0.0,
        greedy=True,
        ppo_weight=(0.5, 1.0),
        cloning=CloningSettings(
            epochs=24,
            updates_per_epoch=1750,  # The paper's epochs were over the whole `train` split.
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
        env=V0,
        dialogues=1000,
        round_dialogues=20,
        units=64,
        learning_rate=2.5e-3,
        epochs=10,
        batch_size=128,
        gamma=1.0,
        clip_range=0.3,
        critic_warmup=0.05,
        temperature=0.6,
        ppo_weight=(0.95, 0.99),
        max_grad_norm=1.0,
        habit_penalty=0.3,
        annoyance_penalty=4.0,
        act_penalty=0.0,
        act_surcharge=0.0,
        cloning=replace(TrainSettings.cloning, epochs=15, positive_weight=4.0, smoothing=0.0),
    ),
    "noisy": replace(
        _ON_V0,
        demos="confirm",
        demo_dialogues=3000,
        demo_error_rate=0.25,
        error_rate=0.25,
        memory=2,
        steps=4_000_000,
        act_penalty=0.75,
        act_surcharge=0.0,
        imprecision_penalty=0.0,
        round_turns=8,
        batch_size=1024,
        learning_rate=3e-3,
        critic_learning_rate=2e-3,
        gamma=1.0,
        gae_lambda=0.7,
        temperature=1.3,
        ppo_weight=(0.99, 0.999),
        cloning=CloningSettings(epochs=5, learning_rate=3e-3),
    ),
    "noisy-v1": replace(
        _UNSHAPED,
        env="MultiWOZNoisy-v1",
        user="corpus",
        demos="threshold",
        demo_dialogues=3000,
        demo_error_rate=0.25,
        error_rate=0.25,
        memory=2,
        steps=5_000_000,
        act_penalty=0.05,
        round_turns=8,
        learning_rate=3e-3,
        gamma=0.95,
        gae_lambda=0.7,
        ppo_weight=(0.99, 0.999),
        cloning=CloningSettings(epochs=5),
    ),
    "misheard": replace(
        _MLP,
        network="slots",
        env=NOISY_V1,
        user="corpus",
        error_rate=0.3,
        demos="careful",
        demo_dialogues=16_000,
        demo_error_rate=0.3,
        memory=2,
        units=64,
        steps=7_500_000,
        round_turns=8,
        batch_size=1024,
        learning_rate=3e-3,
        gamma=0.99,
        gae_lambda=0.8,
        temperature=1.7,
        max_grad_norm=3.0,
        ppo_weight=(0.995, 1.0),
        habit_penalty=0.1,
        annoyance_penalty=2.0,
        act_penalty=0.0,
        # It takes long to learn which values the script ranks as the least sure.
        cloning=CloningSettings(
            epochs=16,
            batch_size=512,
            learning_rate=1e-2,
            positive_weight=1.0,
            smoothing=1e-4,
            dropout=0.0,
        ),
    ),
}


ADDED_SETTINGS: dict[str, Any] = {
    "annoyance_penalty": 0.0,
    "cloning.smoothing": 0.0,
    "cloning.updates_per_epoch": None,
    "demo_dialogues": 1000,
    "demo_error_rate": 0.0,
    "domains": (),
    "env": V0,
    "generated_worlds": 0,
    "goals": None,
    "habit_penalty": 0.0,
    "initial_bias": None,
    "memory": 1,
    "network": "mlp",
    "scripted_dialogues": 0,
    "units": 32,
    "unserved_penalty": 0.0,
    "user": None,
    "world": None,
}
"""Each setting that the first release lacked, with the value that keeps its behaviour."""


def is_stored(values: Mapping[str, Any]) -> bool:
    """Tell whether a file lists every setting of its release, as a run's `settings.json` does."""
    return flattened(TrainSettings().to_dict()).keys() <= values.keys() | ADDED_SETTINGS.keys()


def preset(name: str) -> TrainSettings:
    """Return a preset.

    :param name: One of the keys of `PRESETS`, in any case.
    """
    key = plain_name(name).replace("_", "-")
    if key not in PRESETS:
        raise InputError(f"There is no preset {name!r}. Choose from: {', '.join(PRESETS)}.")
    return PRESETS[key]


def make_settings(values: Mapping[str, Any]) -> TrainSettings:
    """Return a preset with some settings changed.

    :param values: Names and values as people write them. The entry `preset` names the preset.
    """
    changes = {plain_name(name): value for name, value in values.items()}
    return preset(changes.pop("preset", "default")).updated(changes)


def read_settings(path: str | Path, preset_name: str | None = None) -> TrainSettings:
    """Read a file of settings. One that an earlier release stored keeps its meaning.

    :param path: A YAML or JSON file.
    :param preset_name: Takes the place of a preset that the file names.
    """
    values = read_values(path) | ({"preset": preset_name} if preset_name else {})
    if is_stored(values):
        if "env" not in values and values["demos"] == "scripted":
            values["demos"] = "nameless"  # The first release's `rules` named no places.
        values = ADDED_SETTINGS | values
    try:
        return make_settings(values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def starting_point(
    preset_name: str | None, config: str | Path | None, world: str | None = None
) -> tuple[TrainSettings, TrainSettings]:
    """Return the settings that options go on to change, and those that count as unchanged.

    :param preset_name: The preset. Default: the one that the file names, or `default`.
    :param world: A world to carry both over to.
    """
    if world is not None:
        settings, unchanged = starting_point(preset_name, config)
        stated = read_values(config) if config else {}
        kept = {"steps": stated["steps"]} if "steps" in stated else {}
        return settings.in_world(world).updated(kept), unchanged.in_world(world)
    if config is None:
        return (preset(preset_name or "default"),) * 2
    settings, values = read_settings(config, preset_name), read_values(config)
    # A stored run also lists the settings that it ignored, which nobody has changed.
    if is_stored(values):
        return settings, settings
    unchanged = preset(preset_name or values.get("preset", "default"))
    return settings, unchanged.in_world(settings.world) if settings.world else unchanged
