"""Checks of a run: that it can be run, that every change has an effect, and that it is stable.

A stored run was allowed some of what is refused here, so resuming checks no settings.
"""

from collections.abc import Collection, Iterable
from dataclasses import fields, replace
from typing import Any

from multiwoz_agents.demonstrations import check_train_split, is_corpus
from multiwoz_agents.loading import load_network
from multiwoz_agents.loading.network_agent import NetworkAgent
from multiwoz_agents.loading.slot_agent import SlotAgent
from multiwoz_agents.settings import AlgorithmSettings, RewardShapingSettings, TrainSettings
from multiwoz_agents.settings.section import Unused, check_effects
from multiwoz_agents.trained_in import trains_on_both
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


def check_new_runs(runs: Collection[TrainSettings], changed_from: TrainSettings | None) -> None:
    """Refuse settings that contradict each other, and a change that no run would heed.

    :param changed_from: The preset or the stored settings that the runs were made from. Without
        them, nothing counts as a change.
    """
    for settings in runs:
        _check_runnable(settings, changed_from or TrainSettings())
    if changed_from is not None:
        check_effects(runs, changed_from, _unused)


def check_not_diverged(tensors: Iterable[Any]) -> None:
    if not all(tensor.isfinite().all() for tensor in tensors):
        raise InputError("Training diverged. Start a new run with a lower learning rate.")


def starting_from(network: NetworkAgent, settings: TrainSettings) -> TrainSettings:
    """Return the settings once a network is taken over. It may gain a skip path or more memory."""
    settings = replace(settings, memory=max(settings.memory, network.memory))
    if isinstance(network, SlotAgent):
        return replace(settings, network="slots", units=network.units)
    skip = settings.skip or network.has_skip
    return replace(settings, network="mlp", actor_layers=network.hidden_layers, skip=skip)


def _check_runnable(settings: TrainSettings, changed_from: TrainSettings) -> None:
    check_train_split(settings.train_split)
    if not (settings.in_cambridge or is_v1(settings.env_id)):
        raise InputError(
            f"{settings.env_id} is ConvLab's, and knows only Cambridge. Another world needs "
            "MultiWOZ-v1 or MultiWOZNoisy-v1. In Python, a preset's in_world() sees to that."
        )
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


def _unused(settings: TrainSettings) -> Unused:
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
    elif not trains_on_both(settings, settings.dialogues, settings.num_envs):
        yield ["annoyance_penalty"], "it applies to v1 alone"
    if not settings.act_surcharge:
        yield ["act_budget"], "act_surcharge is 0"
    if not settings.has_cloning_loss:
        yield ["cloning.loss"], "the run has no cloning loss during play"
    if not settings.clones:
        names = _CLONING_FIRST + ["epochs"] * (settings.cloning.epochs > 0)
        if not settings.has_cloning_loss:
            names += ["batch_size", "dropout"]
        if not settings.has_cloning_loss or settings.cloning.loss == "squared-error":
            names += ["positive_weight", "smoothing"]
        yield [f"cloning.{name}" for name in names], "the run doesn't begin by cloning"
    if not settings.uses_demonstrations:
        yield (
            ["demos", "train_split", "scripted_dialogues", *_RECORDING],
            "the run uses no demonstrations",
        )
    elif is_corpus(settings.demos):
        yield _RECORDING, "the demonstrations come from a corpus"
    actual = starting_from(load_network(settings.init), settings) if settings.init else settings
    if not actual.has_full_course:
        yield (
            ["generated_worlds", "scripted_dialogues"],
            "it needs slots and the default environments",
        )
    if actual.network == "mlp":
        yield ["units"], "the network is an MLP"
    else:
        cause = f"{settings.init} is" if settings.init else "without the preset mlp, this trains"
        yield (
            ["actor_layers", "critic_layers", "skip"],
            f"it shapes an MLP, and {cause} a slot network",
        )
    if settings.init is not None:
        shape = "network", "units", "actor_layers", "skip", "memory"
        names = [name for name in shape if getattr(actual, name) != getattr(settings, name)]
        yield [*names, "initial_bias"], f"the network of {settings.init} has its own"
