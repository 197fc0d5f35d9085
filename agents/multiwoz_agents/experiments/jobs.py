"""A job trains one agent, if it needs training, scores it, and leaves one JSON file."""

import json
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

import multiwoz_gym
from multiwoz_agents.demonstrations import corpus_vectors
from multiwoz_agents.experiments.conditions import Scoring
from multiwoz_agents.experiments.fingerprints import code_fingerprint, digest, fingerprint
from multiwoz_agents.human_scores import human_likeness
from multiwoz_agents.language import store
from multiwoz_agents.loading import load
from multiwoz_agents.runs import Run, write_json
from multiwoz_agents.settings import FILE_SETTINGS, EnvironmentSettings, TrainSettings
from multiwoz_gym.evaluation.estimates import scores_of

Result = dict[str, Any]
"""What a job leaves: its `code` and `recipe`, its `training` if it had any, and `scores`."""

_CURVE = "steps", "dialogues", "success", "strict_success", "complete", "turns"


@dataclass(frozen=True)
class Job:
    """One agent, and the conditions to score it under."""

    name: str
    """The result's path, less `.json`."""
    agent: TrainSettings | str
    """What to train, or else what to load."""
    scorings: tuple[Scoring, ...]
    """The conditions, each of which gives one entry of the result's `scores`."""
    humans: str | None = None
    """A corpus, to score against the acts of its test split."""
    with_start: bool = False
    """Also score the policy that reinforcement learning started from, on the compiled engine."""
    cloning: TrainSettings | None = None
    """A run of cloning alone that ends in the very network that this job would clone. Jobs that
    name the same one clone only once."""

    def recipe(self) -> dict[str, Any]:
        """Return all that decides the result, but for the code. Files stand by their content."""
        recipe = {
            "agent": _agent_recipe(self.agent),
            "scorings": [_changed_fields(scoring) for scoring in self.scorings],
            "humans": fingerprint(self.humans),
            "with_start": self.with_start,
        }
        return dict(json.loads(json.dumps(recipe)))

    def carry_out(self, workspace: "Workspace") -> Result:
        result: Result = {"recipe": self.recipe(), "scores": []}
        # They are read with the recipe, so that no score comes from a table edited in between.
        worlds = [multiwoz_gym.load_world(scoring.world) for scoring in self.scorings]
        start = None
        if isinstance(self.agent, TrainSettings):
            run = workspace.trained(self.agent, self.cloning)
            result["training"] = _training_record(run)
            agent = load(run.last_checkpoint, worlds[0])
            start = load(run.start_checkpoint) if self.with_start else None
        else:
            agent = load(self.agent)

        for scoring, world in zip(self.scorings, worlds, strict=True):
            arguments: dict[str, Any] = scoring.arguments() | {"world": world}
            report = multiwoz_gym.evaluate(agent, **arguments)
            scores = {"conditions": scoring.conditions(arguments), **scores_of(report)}
            if self.humans is not None:
                humans = corpus_vectors(self.humans)["test"]
                scores["human_acts"] = human_likeness(agent, report.act_counts, humans)
            if start is not None:
                quickly = replace(scoring, engine="compiled").arguments()
                before = multiwoz_gym.evaluate(start, **quickly)
                scores["start"] = {"strict_success": before.summary["strict_success"]}
                scores["gain"] = multiwoz_gym.compare(report, before)["strict_success"]
            result["scores"].append(scores)
        return result


@dataclass(frozen=True)
class Workspace:
    """Where jobs keep their runs and results. On a cluster, every node must see both."""

    runs: Path
    results: Path
    code: str | None = field(default_factory=code_fingerprint)
    """Only the runs and results of this code count. With None, any stored result can be read."""

    def stored(self, name: str) -> Result | None:
        """Return the result of that name, whatever its recipe, or None if there is none."""
        try:
            result = json.loads((self.results / f"{name}.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        return result if isinstance(result, dict) and "recipe" in result else None

    def result(self, job: Job) -> Result | None:
        """Return a job's result, or None if it is absent or came from another recipe or code."""
        result = self.stored(job.name)
        if result and self.code in (None, result.get("code")) and result["recipe"] == job.recipe():
            return result
        return None

    def run_of(self, settings: TrainSettings) -> Run:
        """Return the run of some settings. Jobs with equal settings share it."""
        return Run(self.folder_of(settings.run_name, _agent_recipe(settings)))

    def folder_of(self, label: str, recipe: object) -> Path:
        """Return where the run of a recipe belongs. The label is for people to read."""
        return self.runs / f"{label}-{digest(recipe)}-{self.code}"

    def lock(self, folder: Path) -> AbstractContextManager[Any]:
        """Return the lock at which a second job waits for a run. A killed job lets go of it."""
        from filelock import FileLock

        self.runs.mkdir(parents=True, exist_ok=True)
        return FileLock(self.runs / f".{folder.name}.lock")

    def execute(self, job: Job) -> None:
        """Carry a job out and write its result. One that it replaces is kept beside the runs."""
        result = {"code": self.code, **job.carry_out(self)}
        if earlier := self.stored(job.name):
            write_json(self.runs / "replaced" / f"{job.name}-{digest(earlier)}.json", earlier)
        write_json(self.results / f"{job.name}.json", result)

    def trained(self, settings: TrainSettings, cloning: TrainSettings | None = None) -> Run:
        """Return the run of some settings, after training or finishing it if need be."""
        from multiwoz_agents.training import resume, train

        run = self.run_of(settings)
        with self.lock(run.folder):
            if not run.started:
                # A full course clones more demonstrations than a run of cloning alone has.
                if cloning is not None and not settings.has_full_course:
                    settings = replace(settings, init=str(self.trained(cloning).folder))
                settings = replace(settings, out=run.folder, test_dialogues=0)
                # Jobs share settings on purpose, though some algorithms ignore some of them.
                train(settings, changed_from=settings)
            elif not run.finished:
                # A run follows its world's content, which may lie elsewhere by now.
                is_file = Path(settings.world or "").is_absolute()
                resume(run.folder, world=settings.world if is_file else None)
        return run


def _training_record(run: Run) -> dict[str, Any]:
    totals = run.scores()
    curve, settings = run.curve(), run.settings()
    names = _CURVE if settings.in_cambridge else ("steps", "dialogues", "served", "turns")
    columns = {name: [row[name] for row in curve] for name in names}
    if settings.keep_checkpoints:
        # A run's own curve has no column for these.
        agents = (load(run.kept_checkpoint(point)) for point in range(len(curve)))
        options = {"dialogues": settings.dev_dialogues, "suite": "dev", **settings.options()}
        reports = (multiwoz_gym.evaluate(agent, **options) for agent in agents)
        columns["successful_turns"] = [r.summary["successful_turns"] or np.nan for r in reports]
    return {
        "run": run.folder.name,
        "versions": run.record()["versions"],
        **{name: totals[name] for name in ("steps", "dialogues", "seconds")},
        "dev_curve": {
            name: [None if np.isnan(value) else round(value, 4) for value in column]
            for name, column in columns.items()
        },
    }


def _agent_recipe(agent: TrainSettings | str) -> object:
    if isinstance(agent, str):
        return fingerprint(agent)
    files = {name: fingerprint(getattr(agent, name)) for name in FILE_SETTINGS}
    settings: dict[str, Any] = agent.to_dict() | files
    left_out = ["out", "test_dialogues", "world"]
    # What a run doesn't use is no part of its recipe.
    if agent.network == "mlp":
        left_out += ["network", "units", "generated_worlds", "scripted_dialogues"]
    left_out += [n for n in ("habit_penalty", "annoyance_penalty") if not getattr(agent, n)]
    if not agent.cloning.smoothing:
        del settings["cloning"]["smoothing"]
    return {name: settings[name] for name in settings if name not in left_out} | _world(agent)


def _world(settings: EnvironmentSettings) -> dict[str, str]:
    """A world file's own bytes would not show an edit to one of its tables."""
    return {} if settings.world is None else {"world": multiwoz_gym.load_world(settings.world).hash}


def _changed_fields(scoring: Scoring) -> dict[str, Any]:
    defaults = asdict(Scoring())
    fields = {name: value for name, value in asdict(scoring).items() if value != defaults[name]}
    fields.pop("engine", None)  # Both engines play the same dialogues.
    fields |= {name: fingerprint(fields[name]) for name in ("goals", "user") if name in fields}
    if scoring.nlu is not None:
        fields["nlu"] = fingerprint(str(store.find(scoring.nlu) / store.WEIGHTS_FILE))
    return fields | _world(scoring)
