"""What the sections of the results page share: sizes, inputs, seeds, and how agents are tuned."""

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
MAX_TRIALS = 8
TUNING_SEED = 100
# At one rate, these learn with some seeds and fail with others, so one seed can't rank the rates.
UNSTEADY_ALGOS = ("ppo", "reinforce")
UNSTEADY_TUNING_SEEDS = 3
# Rows count their training seeds up from here. No seed in that range has served for tuning.
FIRST_SEED = 10
# Named, so that a file that has a `train` split gives the same experiment as one that hasn't.
TRAIN_SPLIT = "validation"
DECISIVE_ERROR_RATES = (0.15, 0.3)


@dataclass(frozen=True)
class Sizes:
    """How much each experiment trains and plays."""

    main_seeds: int = 5
    """The training seeds of the default agent and of the paper's method."""
    seeds: int = 3
    """The training seeds of every other row."""
    headline_dialogues: int = 10_000
    """The dialogues that score the default agent and what stands beside it."""
    dialogues: int = 2000
    """The dialogues that score the other rows."""
    dialogues_in_words: int = 1000
    """The dialogues that score a row in English."""
    text_dialogues: int = 500
    """The dialogues that score an end-to-end system with each user."""
    baseline_steps: int = 500_000
    """The steps that each baseline plays in training."""
    held_out_steps: int = 150_000
    """The steps of each run that leaves out a domain."""
    user_steps: int = 1_000_000
    """The steps of each run that compares the users of v1."""
    error_rates: tuple[float, ...] = (0.0, 0.05, 0.1, 0.15, 0.2, 0.3)
    """The points of the noisy channel's curves."""
    quick: bool = False
    """Cuts every training run short: the figures then show that it all runs, and no more."""


QUICK = Sizes(
    main_seeds=2,
    seeds=1,
    headline_dialogues=40,
    dialogues=40,
    dialogues_in_words=10,
    text_dialogues=2,
    baseline_steps=1024,
    held_out_steps=1024,
    user_steps=1024,
    error_rates=(0.0, *DECISIVE_ERROR_RATES),
    quick=True,
)


@dataclass(frozen=True)
class Inputs:
    """The files that rows need."""

    corpus: str = ""
    """The path of the human corpus."""
    convlab_policy: str = ""
    """The path of a ConvLab MLE policy."""
    nlu: str = ""
    """The folder of an NLU model."""
    missing: dict[str, str] = field(default_factory=dict)
    """Why an input can't be had, under its name. `training` and `language_models` are extras."""


@dataclass(frozen=True)
class Subject:
    """An agent that an experiment scores, before it has a seed."""

    key: str
    """The start of its results' file names."""
    label: str
    """Its name in a table, as Markdown."""
    source: TrainSettings | str
    """What to train, or else what to load."""
    needs: tuple[str, ...] = ()
    """The inputs without which it is skipped."""
    cloning: TrainSettings | None = None
    """A run of cloning alone that it shares with other subjects, as in `Job`."""
    tuning: str | None = None
    """The name of its tuning trials, if it has any."""
    trials: tuple[Job, ...] = ()
    """The tuning trials so far. The last ones may not have run yet."""


@dataclass(frozen=True)
class TableRow:
    """One line of a table, with a result for each training seed."""

    subject: Subject
    """The agent."""
    names: tuple[str, ...]
    """The names of its results."""
    jobs: tuple[Job, ...] = ()
    """The jobs that make them. There are none while the row is skipped or still being tuned."""
    skipped: str | None = None
    """Why the row can't be run."""


@dataclass(frozen=True)
class Protocol:
    """Makes the subjects and rows of the sections."""

    inputs: Inputs
    """The files that were found."""
    sizes: Sizes
    """The size of each experiment."""
    workspace: Workspace
    """Where the runs and results are."""

    def scoring(self, **changes: Any) -> Scoring:
        """Return the usual conditions: the test suite, on the compiled engine.

        :param changes: Fields of `Scoring` to change.
        """
        return replace(Scoring(dialogues=self.sizes.dialogues, engine="compiled"), **changes)

    def learner(self, key: str, label: str, preset: str = "default", **changes: Any) -> Subject:
        """Return a preset that learns from the human corpus, unless it brings its own teacher.

        :param key: The start of its results' file names.
        :param label: Its name in a table.
        :param preset: The preset's name.
        :param changes: Fields of `TrainSettings` to change.
        """
        settings, needs = replace(PRESETS[preset], **changes), ["training"]
        if settings.demos == TrainSettings.demos and "demos" not in changes:
            settings = replace(settings, demos=self.inputs.corpus, train_split=TRAIN_SPLIT)
            needs.append("corpus")
        if "init" in changes:
            needs.append("convlab_policy")
        return Subject(
            key, label, _cut_short(settings) if self.sizes.quick else settings, (*needs,)
        )

    def baseline(self, algo: str, skip: bool = True) -> Subject:
        """Return an algorithm at the learning rate that did best on the dev suite.

        :param algo: One of `BASELINES`.
        :param skip: Whether its network has the skip path.
        """
        key = algo if skip else f"{algo}-no-skip"
        label = BASELINES[algo] + ("" if skip else ", no skip path")
        steps = self.sizes.baseline_steps
        subject = self.learner(key, label, "short", algo=algo, skip=skip, steps=steps)
        # GDPL also fits its reward estimator while it clones, so it can't share that stage.
        if algo in ("reinforce", "ppo-after-bc", "ppo-bc"):
            cloning = self.learner(key, label, "short", algo="bc", skip=skip, steps=steps).source
            assert isinstance(cloning, TrainSettings)
            subject = replace(subject, cloning=cloning)
        subject = replace(subject, tuning=f"tuning/{key}")
        return subject if self.why_skipped(subject) else self._tuned(subject)

    def row(
        self,
        folder: str,
        subject: Subject,
        *scorings: Scoring,
        seeds: int | None = None,
        start: bool = False,
        humans: bool = True,
    ) -> TableRow:
        """Return a line of a table.

        :param folder: The folder of its results, which is the section's name.
        :param subject: The agent.
        :param scorings: The conditions to score it under. Default: the usual ones.
        :param seeds: How many seeds to train, if not the usual number.
        :param start: Also score the policy that reinforcement learning started from.
        :param humans: Also score against the human acts.
        """
        name, source = f"{folder}/{subject.key}", subject.source
        scorings = scorings or (self.scoring(),)
        corpus = self.inputs.corpus if humans and "corpus" not in self.inputs.missing else None
        if isinstance(source, str):
            jobs = [Job(name, source, scorings, corpus)]
        else:
            job = Job(name, source, scorings, corpus, start, subject.cloning)
            last_seed = FIRST_SEED + (seeds or self.sizes.seeds)
            jobs = [_seeded(job, f"{name}-seed{n}", n) for n in range(FIRST_SEED, last_seed)]
        skipped = self.why_skipped(subject)
        ready = not skipped and all(map(self.workspace.result, subject.trials))
        return TableRow(
            subject, tuple(job.name for job in jobs), (*jobs,) if ready else (), skipped
        )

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
            scores = {power: fmean(map(_dev_score, own)) for power, own in by_power.items()}
            # Of equal scores, the one nearest the preset's rate wins.
            best = max(powers, key=lambda power: (scores[power], -abs(power)))
            # Among rates that all wreck the policy, the best is so by chance.
            are_too_high = any(map(_has_collapsed, by_power[best]))
            if len(powers) == MAX_TRIALS or (min(powers) < best < max(powers) and not are_too_high):
                return replace(subject, source=candidates[powers.index(best)], trials=trials)
            powers.append(min(powers) - 1 if are_too_high or best == min(powers) else best + 1)

    def why_skipped(self, subject: Subject) -> str | None:
        """Return why a subject can't be run, or None if it can.

        :param subject: The agent.
        """
        missing = self.inputs.missing
        return next((missing[need] for need in subject.needs if need in missing), None)


def script(name: str) -> Subject:
    """Return a scripted agent as a subject.

    :param name: Its built-in name.
    """
    return Subject(name, f"`{name}`", name)


def trial_names(subject: Subject) -> list[str]:
    """Return the names that a subject's tuning trials can have, in the order that they run.

    :param subject: A baseline.
    """
    most = MAX_TRIALS * UNSTEADY_TUNING_SEEDS
    return [f"{subject.tuning}-trial{number}" for number in range(1, most + 1)]


def _dev_score(trial: Result) -> float:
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
        initial_bias=None,  # With it, so short a run would never say anything.
        checkpoints=2,
        dev_dialogues=40,
        cloning=replace(settings.cloning, epochs=1, updates_per_epoch=None),
    )
