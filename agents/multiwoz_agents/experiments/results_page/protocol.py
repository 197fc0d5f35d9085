"""The experiments of the results page: which agents, trained how, and scored on what."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from multiwoz_agents.experiments.conditions import Scoring
from multiwoz_agents.experiments.jobs import Job, Workspace
from multiwoz_agents.loading import SHIPPED
from multiwoz_agents.settings import PRESETS, TrainSettings

Section = Literal["default", "paper", "baselines", "noise", "words", "ablation", "scripted"]

BASELINES = {
    "bc": "Cloning alone (MLE)",
    "reinforce": "Policy gradient (REINFORCE)",
    "gdpl": "GDPL",
    "ppo": "PPO from scratch",
    "ppo-after-bc": "PPO after cloning, no cloning loss",
    "ppo-bc": "PPO with the cloning loss",
}
# Each baseline tries these multiples of the default learning rate, on a seed that no row reports.
LEARNING_RATE_FACTORS = (0.05, 0.25, 1.0)
TUNING_SEED = 100
# Rows count their training seeds up from here. No seed in that range has served for tuning.
FIRST_SEED = 10
# Named, so that a file that has a `train` split gives the same experiment as one that hasn't.
TRAIN_SPLIT = "validation"
# The squared error is a mean over the acts and the cross-entropy a sum, so it needs more weight.
SQUARED_ERROR_PPO_WEIGHT = (0.1, 0.2)
DEFAULT_AGENT = "Default agent"
NOISY_AGENT = "Trained with noise"
DECISIVE_ERROR_RATES = (0.15, 0.3)


@dataclass(frozen=True)
class Sizes:
    main_seeds: int = 5
    seeds: int = 3
    headline_dialogues: int = 10_000
    dialogues: int = 2000
    dialogues_in_words: int = 1000
    baseline_steps: int = 500_000
    error_rates: tuple[float, ...] = (0.0, 0.05, 0.1, 0.15, 0.2, 0.3)
    quick: bool = False
    """Cuts every training run short: the figures then show that it all runs, and no more."""


QUICK = Sizes(
    main_seeds=2,
    seeds=1,
    headline_dialogues=40,
    dialogues=40,
    dialogues_in_words=10,
    baseline_steps=1024,
    error_rates=(0.0, *DECISIVE_ERROR_RATES),
    quick=True,
)
_QUICK_TRAINING = {
    "steps": QUICK.baseline_steps,
    "num_envs": 32,
    "round_dialogues": 10,
    "checkpoints": 2,
    "dev_dialogues": 40,
    "cloning.epochs": 1,
}


@dataclass(frozen=True)
class Inputs:
    """The files that rows need. `missing` maps an input's name to why it can't be had."""

    corpus: str = ""
    convlab_policy: str = ""
    nlu: str = ""
    missing: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class TableRow:
    """One line of a table: a job for each training seed."""

    label: str
    jobs: tuple[Job, ...] = ()
    trials: tuple[Job, ...] = ()
    """The tuning trials. Until they all have results, the row has no jobs."""
    skipped: str | None = None


@dataclass(frozen=True)
class _Agent:
    """An agent, before it has a seed or a table."""

    key: str
    label: str
    source: TrainSettings | str | None
    needs: tuple[str, ...] = ()
    trials: tuple[Job, ...] = ()


@dataclass(frozen=True)
class Protocol:
    inputs: Inputs
    sizes: Sizes
    workspace: Workspace

    def rows(self, section: Section) -> list[TableRow]:
        sections: dict[Section, Callable[[], list[TableRow]]] = {
            "default": self._default_rows,
            "paper": self._paper_rows,
            "baselines": self._baseline_rows,
            "noise": self._noise_rows,
            "words": self._word_rows,
            "ablation": self._ablation_rows,
            "scripted": self._scripted_rows,
        }
        return sections[section]()

    def _default_rows(self) -> list[TableRow]:
        scoring = Scoring(dialogues=self.sizes.headline_dialogues)
        shipped = [_Agent(name, f"Shipped `{name}`", name, ("training",)) for name in SHIPPED]
        convlab = _Agent(
            "convlab-mle",
            "ConvLab's MLE policy",
            self.inputs.convlab_policy,
            ("training", "convlab_policy"),
        )
        brief = replace(scoring, dialogues=self.sizes.dialogues)
        return [
            self._row("default", self._default(), scoring, seeds=self.sizes.main_seeds, start=True),
            *(self._row("default", agent, scoring) for agent in [*shipped, _script("rules")]),
            *(
                self._row("default", agent, brief)
                for agent in (convlab, _script("inform-everything"), _script("random"))
            ),
        ]

    def _paper_rows(self) -> list[TableRow]:
        papers = [
            self._learner("from-convlab", "`paper`, from ConvLab's MLE policy", "paper", init=True),
            self._learner("from-cloning", "`paper`, from our cloning", "paper"),
        ]
        others = [
            self._learner("from-scratch", "`paper`, PPO from scratch", "paper", algo="ppo"),
            self._learner(
                "few-from-convlab",
                "`few-dialogues`, from ConvLab's MLE policy",
                "few-dialogues",
                init=True,
            ),
            self._learner("few-from-cloning", "`few-dialogues`, from our cloning", "few-dialogues"),
        ]
        scoring = Scoring(dialogues=self.sizes.dialogues)
        return [
            self._row("paper", agent, scoring, seeds=seeds, start=True)
            for agents, seeds in ((papers, self.sizes.main_seeds), (others, self.sizes.seeds))
            for agent in agents
        ]

    def _baseline_rows(self) -> list[TableRow]:
        scoring = Scoring(dialogues=self.sizes.dialogues)
        return [self._row("baselines", self._baseline(algo), scoring) for algo in BASELINES]

    def _ablation_rows(self) -> list[TableRow]:
        """The tuned full method, with each kind of cloning loss and with none."""
        full = self._baseline("ppo-bc")
        variants: dict[str, tuple[str, dict[str, Any]]] = {
            "cross-entropy": ("Cross-entropy", {"cloning.loss": "cross-entropy"}),
            "squared-error": (
                "Squared error",
                {"cloning.loss": "squared-error", "ppo_weight": SQUARED_ERROR_PPO_WEIGHT},
            ),
            "none": ("No cloning loss", {"algo": "ppo-after-bc"}),
        }
        rows = []
        for key, (label, changes) in variants.items():
            source = (
                full.source.updated(changes) if isinstance(full.source, TrainSettings) else None
            )
            agent = replace(full, key=key, label=label, source=source)
            rows.append(self._row("ablation", agent, Scoring(dialogues=self.sizes.dialogues)))
        return rows

    def _scripted_rows(self) -> list[TableRow]:
        settings = self._sized(replace(PRESETS["default"], demos="scripted"))
        agent = _Agent(
            "default", "Default preset, scripted demonstrations", settings, ("training",)
        )
        return [self._row("scripted", agent, Scoring(dialogues=self.sizes.dialogues), start=True)]

    def _noise_rows(self) -> list[TableRow]:
        scorings = [
            Scoring(dialogues=self.sizes.dialogues, error_rate=rate)
            for rate in self.sizes.error_rates
        ]
        agents = [self._noisy(), self._default(), _script("rules"), _script("confirm")]
        return [self._row("noise", agent, *scorings, humans=False) for agent in agents]

    def _word_rows(self) -> list[TableRow]:
        heard = Scoring(dialogues=self.sizes.dialogues_in_words, nlu=self.inputs.nlu)
        agents = [
            *(self._baseline(algo) for algo in ("bc", "reinforce", "gdpl", "ppo-bc")),
            self._default(),
            self._noisy(),
            _script("rules"),
            _script("inform-everything"),
        ]
        return [
            self._row(
                "words",
                replace(agent, needs=(*agent.needs, "nlu")),
                heard,
                replace(heard, both_sides=True),
                seeds=1,
                humans=False,
            )
            for agent in agents
        ]

    def _default(self) -> _Agent:
        return self._learner("default", DEFAULT_AGENT, "default")

    def _noisy(self) -> _Agent:
        return self._learner("noisy", NOISY_AGENT, "noisy")

    def _baseline(self, algo: str) -> _Agent:
        """The algorithm at the learning rate that did best on the dev suite."""
        agent = self._learner(
            algo, BASELINES[algo], "default", algo=algo, steps=self.sizes.baseline_steps
        )
        if self._why_skipped(agent) or not isinstance(base := agent.source, TrainSettings):
            return agent
        name = "cloning.learning_rate" if algo == "bc" else "learning_rate"
        candidates = [
            base.updated({name: factor * tuned_learning_rate(base)})
            for factor in LEARNING_RATE_FACTORS
        ]
        dev = Scoring(dialogues=self.sizes.dialogues, suite="dev", engine="compiled")
        trials = tuple(
            Job(f"tuning/{algo}-trial{number}", replace(settings, seed=TUNING_SEED), (dev,))
            for number, settings in enumerate(candidates, start=1)
        )
        results = [self.workspace.result(trial) for trial in trials]
        scores = [result["scores"][0]["strict_success"] for result in results if result]
        best = candidates[scores.index(max(scores))] if len(scores) == len(trials) else None
        return replace(agent, source=best, trials=trials)

    def _learner(
        self, key: str, label: str, preset: str, init: bool = False, **changes: Any
    ) -> _Agent:
        settings = replace(
            PRESETS[preset],
            demos=self.inputs.corpus,
            train_split=TRAIN_SPLIT,
            init=self.inputs.convlab_policy if init else None,
            **changes,
        )
        needs = ("training", "corpus", "convlab_policy") if init else ("training", "corpus")
        return _Agent(key, label, self._sized(settings), needs)

    def _sized(self, settings: TrainSettings) -> TrainSettings:
        if not self.sizes.quick:
            return settings
        return settings.updated(_QUICK_TRAINING | {"dialogues": settings.dialogues and 20})

    def _why_skipped(self, agent: _Agent) -> str | None:
        missing = self.inputs.missing
        return next((missing[need] for need in agent.needs if need in missing), None)

    def _row(
        self,
        section: Section,
        agent: _Agent,
        *scorings: Scoring,
        seeds: int | None = None,
        start: bool = False,
        humans: bool = True,
    ) -> TableRow:
        if reason := self._why_skipped(agent):
            return TableRow(agent.label, skipped=reason)
        corpus = self.inputs.corpus if humans and "corpus" not in self.inputs.missing else None
        name, source = f"{section}/{agent.key}", agent.source
        if isinstance(source, TrainSettings):
            jobs = tuple(
                Job(f"{name}-seed{seed}", replace(source, seed=seed), scorings, corpus, start)
                for seed in range(FIRST_SEED, FIRST_SEED + (seeds or self.sizes.seeds))
            )
        else:
            jobs = () if source is None else (Job(name, source, scorings, corpus),)
        return TableRow(agent.label, jobs, agent.trials)


def tuned_learning_rate(settings: TrainSettings) -> float:
    """The rate that a baseline's trials vary. Cloning alone has no other than the cloning rate."""
    return settings.cloning.learning_rate if settings.algo == "bc" else settings.learning_rate


def _script(name: str) -> _Agent:
    return _Agent(name, f"`{name}`", name)
