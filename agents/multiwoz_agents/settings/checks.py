"""Which settings a run would ignore, so that nobody believes that they had an effect."""

from collections.abc import Iterator
from dataclasses import fields

from multiwoz_agents.settings import AlgorithmSettings, RewardShapingSettings, TrainSettings
from multiwoz_agents.settings.files import flattened
from multiwoz_gym.engines.options import is_v1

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


def ignored_changes(settings: TrainSettings, *baselines: TrainSettings) -> dict[str, str]:
    """Return each setting that was changed but can have no effect, with the reason.

    :param settings: The settings of the run.
    :param baselines: The presets to compare with. A value that one of them has is no change.
    """
    values = flattened(settings.to_dict())
    presets = [flattened(baseline.to_dict()) for baseline in baselines]
    reasons: dict[str, str] = {}
    for names, reason in _unused(settings):
        for name in names:
            if all(values[name] != preset[name] for preset in presets):
                reasons.setdefault(name, reason)
    return reasons


def _unused(settings: TrainSettings) -> Iterator[tuple[list[str], str]]:
    from multiwoz_agents.demonstrations import is_corpus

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
    from multiwoz_agents.loading import load_network

    actual = settings.starting_from(load_network(init))
    shape = "actor_layers", "skip", "memory"
    names = [name for name in shape if getattr(actual, name) != getattr(settings, name)]
    yield [*names, "initial_bias"], f"the network of {init} has its own"
