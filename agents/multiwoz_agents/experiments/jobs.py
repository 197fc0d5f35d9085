"""A job trains one agent, if it needs training, scores it, and leaves one JSON file."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import multiwoz_gym
from multiwoz_agents.demonstrations import corpus_vectors
from multiwoz_agents.experiments.conditions import Scoring
from multiwoz_agents.human_scores import human_likeness
from multiwoz_agents.language import store
from multiwoz_agents.loading import SHIPPED, load
from multiwoz_agents.runs import Run, write_json
from multiwoz_agents.settings import TrainSettings
from multiwoz_gym.files import sha256

Result = dict[str, Any]


@dataclass(frozen=True)
class Job:
    name: str
    """The result's path, less `.json`."""
    agent: TrainSettings | str
    """What to train, or else what to load."""
    scorings: tuple[Scoring, ...]
    humans: str | None = None
    """A corpus, to score against the acts of its test split."""
    with_start: bool = False
    """Also score the policy that reinforcement learning started from."""

    def recipe(self) -> dict[str, Any]:
        """All that decides the result. Files stand by their content, wherever they lie."""
        recipe = {
            "agent": _agent_recipe(self.agent),
            "scorings": [_changed_fields(scoring) for scoring in self.scorings],
            "humans": _fingerprint(self.humans),
            "with_start": self.with_start,
        }
        return dict(json.loads(json.dumps(recipe)))


@dataclass(frozen=True)
class Workspace:
    """Where jobs keep their runs and results. On a cluster, every node must see both."""

    runs: Path
    results: Path

    def result(self, job: Job) -> Result | None:
        """The job's result, unless it is absent or came from another recipe."""
        try:
            result = json.loads(self._result_file(job).read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        return result if isinstance(result, dict) and result.get("recipe") == job.recipe() else None

    def run_of(self, settings: TrainSettings) -> Run:
        """Named by the settings, so that jobs share a run and changed settings get a new one."""
        digest = hashlib.sha256(json.dumps(_agent_recipe(settings), sort_keys=True).encode())
        return Run(self.runs / f"{settings.algo}-seed{settings.seed}-{digest.hexdigest()[:8]}")

    def execute(self, job: Job) -> None:
        result: Result = {"recipe": job.recipe(), "scores": []}
        start = None
        if isinstance(job.agent, TrainSettings):
            run = self._trained(job.agent)
            result["training"] = _training_record(run)
            agent = load(run.last_checkpoint)
            start = load(run.start_checkpoint) if job.with_start else None
        else:
            agent = load(job.agent)

        for scoring in job.scorings:
            arguments = scoring.arguments()
            report = multiwoz_gym.evaluate(agent, **arguments)
            scores = {"conditions": scoring.conditions(arguments), **report.summary}
            scores["successes"] = np.packbits(report.columns["strict_success"]).tobytes().hex()
            if job.humans is not None:
                humans = corpus_vectors(job.humans)["test"]
                scores["human_acts"] = human_likeness(agent, report.act_counts, humans)
            if start is not None:
                before = multiwoz_gym.evaluate(start, **arguments)
                scores["start"] = {"strict_success": before.summary["strict_success"]}
                scores["gain"] = multiwoz_gym.compare(report, before)["strict_success"]
            # Results by domain would be most of the file, and `evaluate` gives them.
            del scores["domains"]
            result["scores"].append(scores)

        write_json(self._result_file(job), result)

    def _result_file(self, job: Job) -> Path:
        return self.results / f"{job.name}.json"

    def _trained(self, settings: TrainSettings) -> Run:
        from filelock import FileLock

        from multiwoz_agents.training import resume, train

        run = self.run_of(settings)
        self.runs.mkdir(parents=True, exist_ok=True)
        # A second job that needs this run waits here. A killed one lets go of the lock.
        with FileLock(self.runs / f".{run.folder.name}.lock"):
            if not run.started:
                train(replace(settings, out=run.folder, test_dialogues=0), progress=False)
            elif not run.finished:
                resume(run.folder, progress=False)
        return run


def successes(scores: dict[str, Any]) -> NDArray[np.uint8]:
    """The strict success of each dialogue, which a result keeps for paired comparisons."""
    packed = np.frombuffer(bytes.fromhex(scores["successes"]), np.uint8)
    return np.unpackbits(packed, count=scores["dialogues"])


def _training_record(run: Run) -> dict[str, Any]:
    totals = run.scores()
    curve = run.curve()
    return {
        "run": run.folder.name,
        "versions": json.loads(run.record_file.read_bytes())["versions"],
        **{name: totals[name] for name in ("steps", "dialogues", "seconds")},
        "dev_curve": {
            name: [None if np.isnan(row[name]) else round(row[name], 4) for row in curve]
            for name in ("steps", "dialogues", "success", "strict_success", "complete", "turns")
        },
    }


def _agent_recipe(agent: TrainSettings | str) -> object:
    if isinstance(agent, str):
        return _fingerprint(agent)
    files = {"demos": _fingerprint(agent.demos), "init": _fingerprint(agent.init)}
    return {
        name: value
        for name, value in (agent.to_dict() | files).items()
        if name not in ("out", "test_dialogues")
    }


def _changed_fields(scoring: Scoring) -> dict[str, Any]:
    defaults = asdict(Scoring())
    fields = {name: value for name, value in asdict(scoring).items() if value != defaults[name]}
    if scoring.nlu is not None:
        fields["nlu"] = _fingerprint(str(store.find(scoring.nlu) / store.WEIGHTS_FILE))
    return fields


def _fingerprint(source: str | None) -> str | None:
    if source is None:
        return None
    path = SHIPPED.get(source, Path(source))
    return f"sha256:{_digest(path, path.stat().st_mtime_ns)}" if path.is_file() else source


@lru_cache
def _digest(path: Path, modified: int) -> str:
    return sha256(path)[:16]
