"""What the published experiments share: sizes, inputs, seeds, and how agents are tuned."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from statistics import fmean
from typing import Any

from multiwoz_agents.experiments.conditions import Scoring
from multiwoz_agents.experiments.jobs import Job, Result, Workspace
from multiwoz_agents.settings import PRESETS, TrainSettings

BASELINES = {
    "bc": "Cloning alone (MLE)",
    "reinforce": "Policy gradient (REINFORCE)",
    "gdpl": "GDPL",
    "ppo": "PPO from scratch",
    "ppo-after-bc": "PPO after cloning, no cloning loss",
    "ppo-bc": "PPO with the cloning loss",
}
# Tuning tries the preset's learning rate and its neighbours, which lie this factor apart.
RATE_FACTOR = 3
MAX_RATES = 8
TUNING_SEED = 100
# At one rate, these learn with some seeds and fail with others, so one seed can't rank the rates.
UNSTEADY_ALGOS = ("ppo", "reinforce")
UNSTEADY_TUNING_SEEDS = 3
# Rows count their training seeds up from here. No seed in that range has served for tuning.
FIRST_SEED = 10
# The paper's method is reported on seeds that were fixed before any of them had been run.
FIRST_PAPER_SEED = 7301
# The default preset's rows were retuned after they had been scored on the seeds from 10.
FIRST_DEFAULT_SEED = 20
# Named, so that a file that has a `train` split gives the same experiment as one that hasn't.
TRAIN_SPLIT = "validation"
V1_ERROR_RATES = (0.15, 0.3)


@dataclass(frozen=True)
class Sizes:
    """How many seeds and steps each experiment trains, and how many dialogues score it."""

    main_seeds: int = 5
    paper_seeds: int = 10
    seeds: int = 3
    headline_dialogues: int = 10_000
    dialogues: int = 2000
    dialogues_in_words: int = 1000
    end_to_end_dialogues: int = 500
    baseline_steps: int = 500_000
    held_out_steps: int = 150_000
    unseen_steps: int = 1_000_000
    user_steps: int = 1_000_000
    v0_error_rates: tuple[float, ...] = (0.0, 0.05, 0.1, 0.15, 0.2, 0.3)
    quick: bool = False
    """Cuts every training run short: the figures then show that it all runs, and no more."""


QUICK = Sizes(
    main_seeds=2,
    paper_seeds=2,
    seeds=1,
    headline_dialogues=40,
    dialogues=40,
    dialogues_in_words=10,
    end_to_end_dialogues=2,
    baseline_steps=1024,
    held_out_steps=1024,
    unseen_steps=1024,
    user_steps=1024,
    v0_error_rates=(0.0, 0.15, 0.3),
    quick=True,
)


@dataclass(frozen=True)
class Inputs:
    """The paths of the files that rows need."""

    corpus: str = ""
    convlab_policy: str = ""
    nlu: str = ""
    missing: dict[str, str] = field(default_factory=dict)
    """Why an input can't be had, under its name. `training` and `language_models` are extras."""


@dataclass(frozen=True)
class Subject:
    """An agent that an experiment scores, before it has a seed."""

    key: str
    """The start of its results' file names."""
    label: str
    source: TrainSettings | str
    """What to train, or else what to load."""
    needs: tuple[str, ...] = ()
    """The inputs without which it is skipped."""
    cloning: TrainSettings | None = None
    trials: tuple[Job, ...] = ()
    """The tuning trials so far. The last ones may not have run yet."""
    first_seed: int = FIRST_SEED


@dataclass(frozen=True)
class Row:
    """One line of a table, with a job for each training seed."""

    subject: Subject
    jobs: Sequence[Job]
    skipped: str | None = None


@dataclass(frozen=True)
class Protocol:
    """Makes the subjects and rows of the sections."""

    inputs: Inputs
    sizes: Sizes
    workspace: Workspace

    def scoring(self, **changes: Any) -> Scoring:
        """Return the test suite on the compiled engine, but for the changes."""
        return replace(Scoring(dialogues=self.sizes.dialogues, engine="compiled"), **changes)

    def learner(self, key: str, label: str, preset: str = "default", **changes: Any) -> Subject:
        """Return a preset that learns from the human corpus, unless it brings its own teacher."""
        settings, needs = replace(PRESETS[preset], **changes), ["training"]
        if settings.demos == TrainSettings.demos and "demos" not in changes:
            settings = replace(settings, demos=self.inputs.corpus, train_split=TRAIN_SPLIT)
            needs.append("corpus")
        if "init" in changes:
            needs.append("convlab_policy")
        return Subject(
            key, label, _cut_short(settings) if self.sizes.quick else settings, (*needs,)
        )

    def default_agent(self) -> Subject:
        """Return the default preset, whose runs several sections share."""
        return replace(self.learner("default", "Default agent"), first_seed=FIRST_DEFAULT_SEED)

    def baseline(self, algo: str, skip: bool = True) -> Subject:
        """Return one of `BASELINES` at the learning rate that did best on the dev suite."""
        key = algo if skip else f"{algo}-no-skip"
        label = BASELINES[algo] + ("" if skip else ", no skip path")
        steps = self.sizes.baseline_steps
        subject = self.learner(key, label, "short", algo=algo, skip=skip, steps=steps)
        assert isinstance(subject.source, TrainSettings)
        # GDPL also fits its reward estimator while it clones, so it can't share that stage.
        if algo in ("reinforce", "ppo-after-bc", "ppo-bc"):
            subject = replace(subject, cloning=replace(subject.source, algo="bc"))
        return subject if self.why_skipped(subject) else self._tuned(subject)

    def row(
        self,
        subject: Subject,
        *scorings: Scoring,
        seeds: int | None = None,
        start: bool = False,
        humans: bool = False,
    ) -> Row:
        """Return a line of a table, scored under `self.scoring()` unless others are given.

        :param start: Also score the policy that reinforcement learning started from.
        :param humans: Also score against the human acts.
        """
        corpus = self.inputs.corpus if humans and self.inputs.corpus else None
        scorings = scorings or (self.scoring(),)
        job = Job(subject.key, subject.source, scorings, corpus, start, subject.cloning)
        if isinstance(subject.source, str):
            return Row(subject, [job], self.why_skipped(subject))
        numbers = range(subject.first_seed, subject.first_seed + (seeds or self.sizes.seeds))
        jobs = [_seeded(job, f"{subject.key}-seed{seed}", seed) for seed in numbers]
        return Row(subject, jobs, self.why_skipped(subject))

    def why_skipped(self, subject: Subject) -> str | None:
        missing = self.inputs.missing
        return next((missing[need] for need in subject.needs if need in missing), None)

    def _tuned(self, subject: Subject) -> Subject:
        """Extend the grid of rates until its best one lies inside it, and wrecks no run."""
        base, dev = subject.source, self.scoring(suite="dev")
        assert isinstance(base, TrainSettings)
        powers = [-1, 0, 1]
        count = UNSTEADY_TUNING_SEEDS if base.algo in UNSTEADY_ALGOS and not self.sizes.quick else 1
        while True:
            candidates = [_with_rate_times(base, RATE_FACTOR**power) for power in powers]
            runs = product(candidates, range(TUNING_SEED, TUNING_SEED + count))
            trials = tuple(
                _seeded(Job(name, settings, (dev,), cloning=subject.cloning), name, seed)
                for name, (settings, seed) in zip(trial_names(subject), runs, strict=False)
            )
            results = list(filter(None, map(self.workspace.result, trials)))
            if len(results) < len(trials):
                return replace(subject, trials=trials)
            by_power = {power: results[at * count :][:count] for at, power in enumerate(powers)}
            scores = {power: fmean(map(dev_score, own)) for power, own in by_power.items()}
            # Of equal scores, the one nearest the preset's rate wins.
            best = max(powers, key=lambda power: (scores[power], -abs(power)))
            # Among rates that all wreck the policy, the best is so by chance.
            are_too_high = any(map(_has_collapsed, by_power[best]))
            if len(powers) == MAX_RATES or (min(powers) < best < max(powers) and not are_too_high):
                return replace(subject, source=candidates[powers.index(best)], trials=trials)
            powers.append(min(powers) - 1 if are_too_high or best == min(powers) else best + 1)


def trial_names(subject: Subject) -> list[str]:
    """Return the names that a baseline's tuning trials can have, in the order that they run."""
    most = MAX_RATES * UNSTEADY_TUNING_SEEDS
    return [f"tuning/{subject.key}-trial{number}" for number in range(1, most + 1)]


def dev_score(trial: Result) -> float:
    """Return the score by which tuning ranks a trial."""
    return float(trial["scores"][0]["strict_success"])


def _has_collapsed(trial: Result) -> bool:
    curve = trial["training"]["dev_curve"]["strict_success"]
    return bool(curve[-1] < curve[0] / 2)


def _seeded(job: Job, name: str, seed: int) -> Job:
    assert isinstance(job.agent, TrainSettings)
    cloning = job.cloning and replace(job.cloning, seed=seed)
    return replace(job, name=name, agent=replace(job.agent, seed=seed), cloning=cloning)


def _with_rate_times(settings: TrainSettings, factor: float) -> TrainSettings:
    if settings.algo != "bc":
        return replace(settings, learning_rate=factor * settings.learning_rate)
    rate = factor * settings.cloning.learning_rate
    return replace(settings, cloning=replace(settings.cloning, learning_rate=rate))


def _cut_short(settings: TrainSettings) -> TrainSettings:
    return replace(
        settings,
        steps=QUICK.baseline_steps,
        dialogues=settings.dialogues and 20,
        round_dialogues=10,
        num_envs=32,
        demo_dialogues=100,
        scripted_dialogues=min(settings.scripted_dialogues, 10),
        initial_bias=None,  # With it, so short a run would never say anything.
        checkpoints=2,
        dev_dialogues=40,
        cloning=replace(settings.cloning, epochs=1, updates_per_epoch=None),
    )
