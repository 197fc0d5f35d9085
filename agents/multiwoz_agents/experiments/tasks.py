"""Running a learner on an open task over several seeds, and what that finds."""

import hashlib
import json
import shlex
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from multiwoz_agents.experiments.fingerprints import digest, fingerprint
from multiwoz_agents.experiments.jobs import Job, Result, Workspace
from multiwoz_agents.experiments.trials import CURVE_STEPS, FIRST_WORLDS, TASKS, Task, Trial
from multiwoz_agents.experiments.workers import Workers, raise_for_failures
from multiwoz_agents.factories import resolve_factory
from multiwoz_agents.runs import write_json
from multiwoz_gym import InputError, Report, World, evaluate, load_world
from multiwoz_gym.evaluation.estimates import differences_over_seeds, scores_of, summary_over_seeds
from multiwoz_gym.evaluation.intervals import Estimate, t_margin
from multiwoz_gym.evaluation.report import FORMATS
from multiwoz_gym.evaluation.summaries import printable, score_table
from multiwoz_gym.files import sha256
from multiwoz_gym.seeds import checked_seed

RESULT_FILE = "task.json"
TEST_DIALOGUES, CURVE_DIALOGUES = 2000, 500
_BEGAN = time.time()


@dataclass(frozen=True, repr=False)
class TaskResult:
    """What `run_task` found. Print it for a table, or give two of them to `compare`."""

    task: str
    """The task's name."""
    learner: str
    """The learner's name, with any settings as the command takes them."""
    suite: str
    """The suite that was scored."""
    seeds: list[Result]
    """For each `seed`: the `dialogues` that it played, its `folder`, `scores` and `curve`."""

    @classmethod
    def read(cls, folder: str | Path) -> "TaskResult":
        """Return the result that a folder holds.

        :param folder: The `out` of `run_task`.
        """
        try:
            stored = json.loads((Path(folder).expanduser() / RESULT_FILE).read_bytes())
            return cls(*(stored[name] for name in ("task", "learner", "suite", "seeds")))
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(f"{folder} holds no task's result: {error}") from None

    @property
    def _scores(self) -> list[dict[str, Any]]:
        return [seed["scores"][0] for seed in self.seeds]

    @property
    def summary(self) -> dict[str, Any]:
        """The mean scores, with 95% intervals that cover the seeds and the goals."""
        return summary_over_seeds(self._scores)

    @property
    def curve(self) -> list[dict[str, float]]:
        """The share served on `dev` within each tenth of the budget, with its range over seeds."""
        points = []
        for at, served in enumerate(zip(*(seed["curve"] for seed in self.seeds), strict=True)):
            if None not in served:
                mean, low, high = Estimate.around(np.mean(served), t_margin(served)).within(0, 1)
                dialogues = TASKS[self.task].budget * at // CURVE_STEPS
                points.append({"dialogues": dialogues, "served": mean, "low": low, "high": high})
        return points

    def differences(self, other: object) -> dict[str, dict[str, float]]:
        """Return what `compare` does.

        :param other: A result on the same task and suite, whose scores are subtracted.
        """
        if not (
            isinstance(other, TaskResult) and (other.task, other.suite) == (self.task, self.suite)
        ):
            raise InputError(f"Compare this with a result of {self.task}, on {self.suite}.")
        return differences_over_seeds(self._scores, other._scores)

    def __str__(self) -> str:
        summary, most = self.summary, max(seed["dialogues"] for seed in self.seeds)
        layer = ", through the scripted layer SummaryActions" * summary["scripted_layer"]
        lines = [
            f"{self.task}: {printable(self.learner)}{layer}",
            f"Seeds {', '.join(str(seed['seed']) for seed in self.seeds)}, each trained on at "
            f"most {most:,} of {TASKS[self.task].budget:,} dialogues",
            *score_table(f"{summary['dialogues']:,} of {self.suite}", summary, FORMATS),
            "\ndialogues   served on dev",
            *(f"{point['dialogues']:>9,}{point['served']:>16.1%}" for point in self.curve),
        ]
        return "\n".join(lines)

    __repr__ = __str__


def run_task(
    task: str,
    learner: Callable[..., Any] | str,
    seeds: Sequence[int] = (0, 1, 2, 3, 4),
    *,
    settings: Mapping[str, Any] | None = None,
    suite: str = "test",
    out: str | Path | None = None,
    **workers: Any,
) -> TaskResult:
    """Train and score a learner with each seed. Call it again to finish the seeds that are left.

    :param task: `100-dialogues`, `from-scratch`, `misheard`, `misheard-4000` or `new-worlds`.
    :param learner: A function, or its name as `module:function`. It takes a `Trial`, and returns
        an agent or sets `trial.agent`.
    :param seeds: The training seeds.
    :param settings: Further keyword arguments for the learner, as plain JSON values.
    :param suite: `"test"` for reporting, or `"dev"` for tuning.
    :param out: The folder for the results; by default one under `runs/`, named for the others.
    :param workers: `workers`, `ray` and `same_code_as`, as for a sweep.
    """
    if task not in TASKS or suite not in FIRST_WORLDS or not seeds:
        raise InputError(f"Give a task of {', '.join(TASKS)}, some seeds, and dev or test.")
    function = resolve_factory(learner) if isinstance(learner, str) else learner
    if not callable(function):
        raise InputError(f"A learner is a function that takes a trial, and {learner!r} is none.")
    settings = dict(settings or {})
    files = {name: fingerprint(v) if isinstance(v, str) else v for name, v in settings.items()}
    name = getattr(function, "__name__", "learner").strip("<>")
    label = "-".join([task, name, *([digest(files)] if files else []), suite])
    out, pool = Path(out or Path("runs") / label).expanduser(), Workers(**workers)
    workspace = pool.workspace(out / "runs", out / "results")
    if not pool.same_code_as:
        workspace = replace(workspace, code=digest([workspace.code, _own_code(function)]))
    shared = {"task": task, "suite": suite, "learner": learner, "settings": settings}
    jobs = [
        _TaskJob(f"{label}/seed-{seed}", name, (), seed=seed, **shared)  # type: ignore[arg-type]
        for seed in dict.fromkeys(map(checked_seed, seeds))
    ]
    from joblib.externals.loky import get_reusable_executor

    get_reusable_executor().shutdown()  # Its processes may hold an earlier version of the learner.
    raise_for_failures(pool.run(jobs, workspace))
    written = partial(json.dumps, separators=(",", ":"))
    given = (f"{key}={v if isinstance(v, str) else written(v)}" for key, v in settings.items())
    title = shlex.join([name, *given])
    result = TaskResult(task, title, suite, [workspace.result(job) or {} for job in jobs])
    found = {"summary": result.summary, "curve": result.curve}
    write_json(out / RESULT_FILE, found | asdict(result))
    return result


def _own_code(learner: object) -> list[str]:
    """Hash the learner's values, and each loaded module that is no installed library or ours."""
    own = [hashlib.sha256(cloudpickle.dumps(learner)).hexdigest()]
    for name, module in sorted(sys.modules.items()):
        file = str(getattr(module, "__dict__", {}).get("__file__"))
        is_library = name.partition(".")[0] in sys.stdlib_module_names or "-packages" in file
        is_ours = not {"multiwoz_gym", "multiwoz_agents"}.isdisjoint(Path(file).parts)
        if not (is_library or is_ours) and file.endswith(".py") and Path(file).is_file():
            # What this process loaded may be older than a file that has been edited since.
            own.append(sha256(Path(file)) + str(_BEGAN) * (Path(file).stat().st_mtime > _BEGAN))
    return sorted(set(own))


@dataclass(frozen=True, kw_only=True)
class _TaskJob(Job):
    task: str
    suite: str
    seed: int
    learner: Callable[..., Any] | str
    settings: dict[str, Any]

    def recipe(self) -> dict[str, Any]:
        return {"name": self.name}

    def carry_out(self, workspace: Workspace) -> Result:
        task, learner = TASKS[self.task], self.learner
        # An interrupted seed starts afresh, since a checkpoint would hide what it had spent.
        workspace.runs.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(f"-{workspace.code}", f"seed{self.seed}-", workspace.runs))
        dev = partial(_played, task, _worlds(task, "dev"), "dev", CURVE_DIALOGUES)
        trial = Trial(task, self.seed, folder, lambda agent: dev(agent).summary["served"])
        function = resolve_factory(learner) if isinstance(learner, str) else learner
        curve = trial._run(partial(function, **self.settings))
        report = _played(task, _worlds(task, self.suite), self.suite, TEST_DIALOGUES, trial.agent)
        worlds = {"world": f"{task.worlds} generated", "world_hash": None} if task.worlds else {}
        worlds |= {"environment": task.options["env_id"]} if task.worlds else {}
        return {
            "recipe": self.recipe(),
            "seed": self.seed,
            "dialogues": trial.dialogues,
            "folder": folder.name,
            "curve": curve,
            "scores": [scores_of(report) | worlds],
        }


def _worlds(task: Task, suite: str) -> list[World]:
    sources = [f"generated:{FIRST_WORLDS[suite] + at}" for at in range(task.worlds)]
    return list(map(load_world, sources or ["cambridge"]))


def _played(task: Task, worlds: list[World], suite: str, dialogues: int, agent: Any) -> Report:
    """Return one report on equal shares of some worlds, whose scores by domain mean nothing."""
    each = dialogues // len(worlds)
    reports = [evaluate(agent, each, suite=suite, world=world, **task.options) for world in worlds]
    return replace(
        reports[0],
        dialogue_seeds=np.concatenate([report.dialogue_seeds for report in reports]),
        _endings=np.concatenate([report._endings for report in reports]),
        _habits={n: np.concatenate([r._habits[n] for r in reports]) for n in reports[0]._habits},
    )
