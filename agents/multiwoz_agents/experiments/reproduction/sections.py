"""The rows of each published experiment. To add one, write a function under `@section`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from multiwoz_agents.end_to_end.settings import SMALL, EndToEndSettings, Method
from multiwoz_agents.experiments.end_to_end_jobs import EndToEndJob
from multiwoz_agents.experiments.reproduction import figures, tables
from multiwoz_agents.experiments.reproduction.protocol import (
    BASELINES,
    FIRST_DEFAULT_SEED,
    FIRST_PAPER_SEED,
    FIRST_SEED,
    TRAIN_SPLIT,
    V1_ERROR_RATES,
    Protocol,
    Row,
    Subject,
)
from multiwoz_agents.settings import V1, TrainSettings
from multiwoz_gym import DOMAINS
from multiwoz_gym.engines.options import TEXT_ENV_ID

RowMaker = Callable[[Protocol], Iterable[Row]]


@dataclass(frozen=True)
class Experiment:
    """One experiment. It gets a table for each condition that its rows are scored under."""

    name: str
    """What picks it on the command line, and the folder of its results."""
    title: str
    make_rows: RowMaker
    metrics: Sequence[str] = tables.V0_METRICS
    pairs: Sequence[tuple[str, str]] = ()
    """The keys of rows to subtract from one another."""
    more_tables: Sequence[tables.TableMaker] = ()
    figure: figures.FigureMaker | None = None
    optional: bool = False
    """Whether it takes so long that it runs only when it is named."""

    def rows(self, protocol: Protocol) -> list[Row]:
        return [
            replace(row, jobs=[replace(job, name=f"{self.name}/{job.name}") for job in row.jobs])
            for row in self.make_rows(protocol)
        ]


SECTIONS: dict[str, Experiment] = {}


def section(name: str, title: str, **fields: Any) -> Callable[[RowMaker], None]:
    """Register the function that makes a section's rows, with the other fields of `Experiment`."""
    return lambda make_rows: SECTIONS.update({name: Experiment(name, title, make_rows, **fields)})


def _scripts(*names: str) -> list[Subject]:
    return [Subject(name, f"`{name}`", name) for name in names]


_SHIPPED = [Subject(name, f"Shipped `{name}`", name) for name in ("ppo-bc", "bc")]
_MLP = "mlp", "The preset `mlp`", "mlp"


@section(
    "v1",
    "MultiWOZ-v1",
    metrics=tables.V1_METRICS,
    pairs=[("default", "serving"), ("scripted", "serving")],
    more_tables=[tables.habits],
)
def _v1(protocol: Protocol) -> Iterator[Row]:
    scoring = protocol.scoring(env=V1, dialogues=protocol.sizes.headline_dialogues)
    few = protocol.learner("few-dialogues", "`few-dialogues`", "few-dialogues", env=V1)
    for agent in (protocol.default_agent(), few, protocol.learner(*_MLP)):
        yield protocol.row(agent, scoring, seeds=protocol.sizes.main_seeds)
    scripted = protocol.learner("scripted", "From scripted demonstrations", demos="scripted")
    yield protocol.row(scripted, scoring, seeds=1)
    for agent in _SHIPPED + _scripts("serving", "rules", "inform-everything", "nameless", "random"):
        yield protocol.row(agent, scoring)


@section(
    "default",
    "The default agent on ConvLab's benchmark",
    pairs=[("default", "rules")],
    more_tables=[tables.gains, tables.failures],
)
def _default(protocol: Protocol) -> Iterator[Row]:
    headline = protocol.scoring(dialogues=protocol.sizes.headline_dialogues, engine="convlab")
    for agent in (protocol.default_agent(), protocol.learner(*_MLP)):
        yield protocol.row(
            agent, headline, seeds=protocol.sizes.main_seeds, start=True, humans=True
        )
    for agent in _SHIPPED + _scripts("rules"):
        yield protocol.row(agent, headline, humans=True)
    policy, needs = protocol.inputs.convlab_policy, ("training", "convlab_policy")
    convlab = Subject("convlab-mle", "ConvLab's MLE policy", policy, needs)
    for agent in (convlab, *_scripts("nameless", "inform-everything", "random")):
        yield protocol.row(agent, humans=True)


@section(
    "paper",
    "At the paper's budget",
    metrics=["start.strict_success", *tables.V0_METRICS],
    pairs=[("few-from-cloning", "from-cloning")],
    figure=figures.figure_7,
)
def _paper(protocol: Protocol) -> list[Row]:
    # Panel (d) of the figure is scored on the kept checkpoints.
    learner = partial(protocol.learner, keep_checkpoints=True)
    row = partial(protocol.row, start=True, humans=True)
    init, few, seeds = protocol.inputs.convlab_policy, "few-dialogues", protocol.sizes.main_seeds
    from_convlab = learner("from-convlab", "`paper`, from ConvLab's MLE policy", "paper", init=init)
    from_cloning = learner("from-cloning", "`paper`, from our cloning", "paper")
    return [
        row(from_convlab, seeds=seeds),
        row(replace(from_cloning, first_seed=FIRST_PAPER_SEED), seeds=protocol.sizes.paper_seeds),
        row(learner("from-scratch", "`paper`, PPO from scratch", "paper", algo="ppo")),
        row(learner("few-from-convlab", f"`{few}`, from ConvLab's MLE policy", few, init=init)),
        row(learner("few-from-cloning", f"`{few}`, from our cloning", few), seeds=seeds),
    ]


@section(
    "users",
    "Training with one user, and playing the other",
    metrics=tables.V1_METRICS,
    pairs=[("corpus", "agenda"), ("both", "corpus"), ("both", "agenda")],
)
def _users(protocol: Protocol) -> Iterator[Row]:
    scorings = [protocol.scoring(env=V1, user=user) for user in ("corpus", "agenda")]
    changes = {"env": V1, "steps": protocol.sizes.user_steps, "act_penalty": 0.0}
    for user in ("corpus", "agenda", "both"):
        agent = protocol.learner(user, f"Trained with `{user}`", "short", user=user, **changes)
        yield protocol.row(agent, *scorings)


@section(
    "noise-v1",
    "A noisy channel on v1",
    metrics=tables.V1_METRICS,
    pairs=[("noisy-v1", "threshold")],
)
def _noise_v1(protocol: Protocol) -> Iterator[Row]:
    noisy = protocol.scoring(env="MultiWOZNoisy-v1", dialogues=protocol.sizes.headline_dialogues)
    learned = protocol.learner("noisy-v1", "The preset `noisy-v1`", "noisy-v1")
    for agent in (learned, *_scripts("threshold", "serving")):
        yield protocol.row(agent, *(replace(noisy, error_rate=rate) for rate in V1_ERROR_RATES))


@section(
    "baselines",
    "Baselines at one budget",
    pairs=[(algo, "ppo-bc") for algo in BASELINES if algo != "ppo-bc"],
    more_tables=[tables.tuning],
    figure=figures.baselines,
)
def _baselines(protocol: Protocol) -> list[Row]:
    return [protocol.row(protocol.baseline(algo), humans=True) for algo in BASELINES]


@section(
    "skip",
    "What the skip path buys",
    pairs=[("bc", "bc-no-skip"), ("ppo-bc", "ppo-bc-no-skip")],
    more_tables=[tables.tuning],
)
def _skip(protocol: Protocol) -> list[Row]:
    agents = (protocol.baseline(algo, skip) for algo in ("bc", "ppo-bc") for skip in (True, False))
    return [protocol.row(agent, humans=True) for agent in agents]


@section(
    "ablation",
    "What the cloning loss buys",
    pairs=[("cross-entropy", "none"), ("squared-error", "none")],
)
def _ablation(protocol: Protocol) -> Iterator[Row]:
    full = protocol.baseline("ppo-bc")
    settings = full.source
    assert isinstance(settings, TrainSettings)
    cloning = replace(settings.cloning, loss="squared-error")
    # The squared error is a mean over acts and the cross-entropy a sum, so it needs more weight.
    squared = replace(settings, cloning=cloning, ppo_weight=(0.1, 0.2))
    for key, label, source in (
        ("cross-entropy", "Cross-entropy", settings),
        ("squared-error", "Squared error", squared),
        ("none", "No cloning loss", replace(settings, algo="ppo-after-bc")),
    ):
        yield protocol.row(replace(full, key=key, label=label, source=source), humans=True)


@section("scripted", "From scripted demonstrations", more_tables=[tables.gains])
def _scripted(protocol: Protocol) -> Iterator[Row]:
    agent = protocol.learner("default", "Default preset", demos="scripted")
    yield protocol.row(agent, seeds=1, start=True, humans=True)


@section("unseen", "A domain that the slot network never saw", metrics=tables.V1_METRICS)
def _unseen(protocol: Protocol) -> Iterator[Row]:
    learner = partial(protocol.learner, steps=protocol.sizes.unseen_steps, checkpoints=1)
    for unseen in ("attraction", "hotel", "restaurant", "train"):
        seen = tuple(domain for domain in DOMAINS if domain != unseen)
        agent = learner(unseen, f"{unseen} held out".capitalize(), domains=seen)
        scoring = protocol.scoring(env=V1, domains=(unseen,))
        agent = replace(agent, first_seed=FIRST_DEFAULT_SEED)
        yield protocol.row(agent, scoring, seeds=protocol.sizes.main_seeds)


@section("held-out", "A domain that an MLP never saw", metrics=["strict_success"])
def _held_out(protocol: Protocol) -> Iterator[Row]:
    learner = partial(protocol.learner, steps=protocol.sizes.held_out_steps, checkpoints=1)
    for unseen in (None, *DOMAINS):
        seen = tuple(domain for domain in DOMAINS if domain != unseen)
        scorings = [protocol.scoring(domains=(each,)) for each in DOMAINS if unseen in (each, None)]
        key, label = unseen or "none", f"{unseen or 'nothing'} held out".capitalize()
        yield protocol.row(learner(key, label, "short", domains=seen), *scorings)
        key, label = f"{key}-no-skip", f"{label}, no skip path"
        yield protocol.row(learner(key, label, "short", domains=seen, skip=False), *scorings)


@section(
    "noise",
    "A noisy channel on v0",
    metrics=["strict_success", "turns", "acts_per_turn"],
    pairs=[("noisy", other) for other in ("default", "rules", "confirm")],
    figure=figures.noise,
)
def _noise(protocol: Protocol) -> Iterator[Row]:
    scorings = [protocol.scoring(error_rate=rate) for rate in protocol.sizes.v0_error_rates]
    noisy = protocol.learner("noisy", "Trained with noise", "noisy")
    default = protocol.default_agent()
    for agent in (noisy, default, *_scripts("rules", "confirm")):
        yield protocol.row(agent, *scorings)


@section(
    "words",
    "In words: the paper's Table 3",
    metrics=[*tables.TABLE_3_METRICS, "strict_success", "acts_per_turn"],
)
def _words(protocol: Protocol) -> Iterator[Row]:
    dialogues, nlu = protocol.sizes.dialogues_in_words, protocol.inputs.nlu
    heard = protocol.scoring(dialogues=dialogues, nlu=nlu, engine="convlab")
    for agent in (
        *map(protocol.baseline, ("bc", "reinforce", "gdpl", "ppo-bc")),
        protocol.default_agent(),
        protocol.learner("noisy", "Trained with noise", "noisy"),
        *_scripts("rules", "inform-everything"),
    ):
        with_nlu = replace(agent, needs=(*agent.needs, "nlu"))
        yield protocol.row(with_nlu, heard, replace(heard, both_sides=True), seeds=1)


_METHODS: dict[Method, str] = {
    "ubar": "UBAR",
    "crr": "CRR",
    "decision-transformer": "Decision Transformer",
    "gpt-critic": "GPT-Critic",
}
_DATA = {"human": "the human corpus alone", "simulated": "simulated dialogues added"}


@section(
    "end-to-end",
    "The GPT-2 systems of Table 3",
    metrics=tables.TABLE_3_METRICS,
    pairs=[(f"{d}-{m}", f"{d}-ubar") for d in _DATA for m in _METHODS if m != "ubar"],
    more_tables=[tables.costs],
    optional=True,
)
def _end_to_end(protocol: Protocol) -> Iterator[Row]:
    text = protocol.scoring(env=TEXT_ENV_ID, dialogues=protocol.sizes.end_to_end_dialogues)
    both_users = replace(text, user="agenda"), replace(text, user="corpus")
    for data, description in _DATA.items():
        scorings = both_users[:1] if data == "human" else both_users
        for method, label in _METHODS.items():
            key = f"{data}-{method}"
            agent = Subject(key, f"{label}, {description}", key, ("corpus", "language_models"))
            job = EndToEndJob(key, key, scorings, stages=_stages(protocol, data, method))
            yield Row(agent, [job], protocol.why_skipped(agent))
    yield Row(_scripts("script")[0], [EndToEndJob("script", "script", both_users)])


def _stages(protocol: Protocol, data: str, method: Method) -> tuple[EndToEndSettings, ...]:
    base = EndToEndSettings(
        model=SMALL,
        demos=protocol.inputs.corpus,
        train_split=TRAIN_SPLIT,
        method_epochs=0,
        learning_rate=3e-3,
        belief_weight=5,
        seed=FIRST_SEED,
        device="cpu",
        threads=1,
    )
    own = replace(base, method=method, cloning_epochs=0, seed=FIRST_SEED + 1)
    stages = [replace(base, cloning_epochs=14)]
    if data == "human":
        stages.append(replace(own, method_epochs=1.5, learning_rate=3e-4))
    else:
        stages.append(replace(base, simulated=30_000, cloning_epochs=1, learning_rate=2e-3))
        stages.append(replace(own, simulated=2000, method_epochs=1, learning_rate=2e-4))
    return tuple(map(_cut_short, stages) if protocol.sizes.quick else stages)


def _cut_short(stage: EndToEndSettings) -> EndToEndSettings:
    return replace(
        stage,
        simulated=min(stage.simulated, 8),
        cloning_epochs=min(stage.cloning_epochs, 0.01),
        method_epochs=min(stage.method_epochs, 0.01),
    )
