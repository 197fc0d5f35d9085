"""Checks of a new run's settings: that it can be run, and that every change has an effect.

A stored run was allowed some of what is refused here, so resuming checks nothing.
"""

import warnings
from collections.abc import Collection, Iterator
from dataclasses import fields, replace

from multiwoz_agents.demonstrations import check_train_split, is_corpus
from multiwoz_agents.loading import load_network
from multiwoz_agents.settings import (
    PRESETS,
    AlgorithmSettings,
    RewardShapingSettings,
    TrainSettings,
)
from multiwoz_agents.settings.files import flattened
from multiwoz_gym import InputError
from multiwoz_gym.engines.options import is_v1

MAX_ROLLOUT_TURNS = 1 << 21
_SHAPING = [field.name for field in fields(RewardShapingSettings)]
_CRITIC = ["critic_layers", "critic_learning_rate", "value_scale"]
_PLAY = [
    *(f.name for f in fields(AlgorithmSettings) if f.name not in ("algo", "device", "cloning")),
    *("steps", "num_envs", "greedy", "checkpoints", "keep_checkpoints", "tensorboard"),
    *_SHAPING,
    *_CRITIC,
]
_CLONING_FIRST = ["optimizer", "learning_rate", "anneal", "weight_decay", "updates_per_epoch"]
_RECORDING = ["demo_dialogues", "demo_error_rate"]


def check_new_runs(runs: Collection[TrainSettings], changed_from: TrainSettings) -> dict[str, str]:
    """Refuse settings that can't be run, and a change that would have no effect in any run.

    In a sweep over `algo=bc,ppo` with `steps=100`, only some runs ignore the steps, which is fine.
    Such settings are returned, each with the reason.

    :param runs: The settings of one run, or of each run of a sweep.
    :param changed_from: The preset or the stored settings that they were made from.
    """
    ignored: dict[str, str] = {}
    effective: set[str] = set()
    for settings in runs:
        _check_runnable(settings, changed_from)
        changes = _changes(settings, changed_from)
        own = {name: reason for name, reason in _reasons(settings).items() if name in changes}
        ignored = own | ignored
        effective |= changes - own.keys()
    if reasons := [
        f"The setting {name} would have no effect: {reason}."
        for name, reason in ignored.items()
        if name not in effective
    ]:
        raise InputError(f"{' '.join(reasons)} Leave out what has no effect.")
    return ignored


def check_against_presets(settings: TrainSettings) -> None:
    """Check a new run's settings as changes from the preset that they are likeliest to come from.

    Programs share settings among algorithms, as a sweep does. So a change that only this run's
    algorithm ignores gets a warning, and is not refused.

    :param settings: Settings that don't say where they came from.
    """
    full_method = replace(settings, algo="ppo-bc")
    ignored = check_new_runs([settings, full_method], _likeliest_preset(full_method))
    for name in sorted(ignored.keys() & _reasons(settings).keys()):
        warnings.warn(f"The setting {name} has no effect: {ignored[name]}.", stacklevel=3)


def _likeliest_preset(settings: TrainSettings) -> TrainSettings:
    """Return the nearest preset, preferring one from which every change has an effect."""
    unused = _reasons(settings).keys()

    def distance(preset: TrainSettings) -> tuple[bool, int]:
        changes = _changes(settings, preset)
        return bool(changes & unused), len(changes)

    return min(PRESETS.values(), key=distance)


def _check_runnable(settings: TrainSettings, changed_from: TrainSettings) -> None:
    check_train_split(settings.train_split)
    if settings.algo == "ppo" and settings.init not in (None, changed_from.init):
        raise InputError("The algo ppo starts from scratch. With init, use the algo ppo-after-bc.")
    if settings.algo in ("bc", "ppo-after-bc") and not (settings.clones or settings.init):
        raise InputError(
            f"The algo {settings.algo} begins by cloning, so cloning.epochs can't be 0."
        )
    turns = settings.num_envs * settings.round_turns
    if not settings.dialogues and not 2 <= turns <= MAX_ROLLOUT_TURNS:
        raise InputError(
            f"A rollout has num_envs * round_turns = {turns:,} turns, "
            f"and must have from 2 to {MAX_ROLLOUT_TURNS:,}."
        )


def _changes(settings: TrainSettings, changed_from: TrainSettings) -> set[str]:
    now, before = flattened(settings.to_dict()), flattened(changed_from.to_dict())
    return {name for name in now if now[name] != before[name]}


def _reasons(settings: TrainSettings) -> dict[str, str]:
    """Return the first reason why each unused setting is unused."""
    reasons: dict[str, str] = {}
    for names, reason in _unused(settings):
        for name in names:
            reasons.setdefault(name, reason)
    return reasons


def _unused(settings: TrainSettings) -> Iterator[tuple[list[str], str]]:
    if settings.algo == "bc":
        yield _PLAY, "the algo bc only clones, and never plays"
    if settings.algo == "reinforce":
        yield [*_CRITIC, "gae_lambda", "clip_range"], "reinforce has no critic and no clipping"
    if settings.algo == "gdpl":
        yield _SHAPING, "gdpl learns its own reward"
    if settings.algo != "ppo-bc":
        yield ["ppo_weight"], "only ppo-bc has a cloning loss during play"
    if settings.dialogues:
        yield ["steps", "num_envs", "round_turns"], "the run is counted in dialogues"
    else:
        yield ["round_dialogues"], "the run is counted in steps"
    if is_v1(settings.env_id):
        names = ["unserved_penalty", "act_surcharge", "act_budget", "imprecision_penalty"]
        yield names, "it applies to v0 alone"
    if not settings.act_surcharge:
        yield ["act_budget"], "act_surcharge is 0"
    if not settings.has_cloning_loss:
        yield ["cloning.loss"], "the run has no cloning loss during play"
    if not settings.clones:
        names = _CLONING_FIRST + ["epochs"] * (settings.cloning.epochs > 0)
        if not settings.has_cloning_loss:
            names += ["batch_size", "dropout"]
        if not settings.has_cloning_loss or settings.cloning.loss == "squared-error":
            names += ["positive_weight"]
        yield [f"cloning.{name}" for name in names], "the run doesn't begin by cloning"
    if not settings.uses_demonstrations:
        yield ["demos", "train_split", *_RECORDING], "the run uses no demonstrations"
    elif is_corpus(settings.demos):
        yield _RECORDING, "the demonstrations come from a corpus"
    if settings.init is not None:
        yield from _decided_by_init(settings, settings.init)


def _decided_by_init(settings: TrainSettings, init: str) -> Iterator[tuple[list[str], str]]:
    actual = settings.starting_from(load_network(init))
    shape = "actor_layers", "skip", "memory"
    names = [name for name in shape if getattr(actual, name) != getattr(settings, name)]
    yield [*names, "initial_bias"], f"the network of {init} has its own"
