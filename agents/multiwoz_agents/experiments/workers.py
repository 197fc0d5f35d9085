"""Run jobs side by side: in local processes, or as Ray Tune trials on a cluster."""

import os
import secrets
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from multiwoz_agents import extras
from multiwoz_agents.experiments.fingerprints import code_fingerprint
from multiwoz_agents.experiments.jobs import Job, Workspace
from multiwoz_agents.outputs import check_writable
from multiwoz_gym import InputError

# How often a trial starts again after its worker or its node has died.
RAY_RETRIES = 3

Attempt = Callable[[Job], tuple[Job, str | None]]
OnFinish = Callable[[Job, str | None], None]
"""Takes a job that has ended and, if it failed, why."""


@dataclass(frozen=True, kw_only=True)
class Workers:
    """Where jobs run, and how many at once."""

    workers: int | None = None
    """How many jobs run at once, on a core each. Default: as many as there are cores."""
    ray: str | None = None
    """The address of a Ray cluster to run on. Its nodes must share the files and folders."""
    same_code_as: str | None = None
    """Reuse the runs and results of the code with this id, vouching that it behaves as today's."""

    def workspace(self, runs: Path, results: Path, opaque_inputs: Sequence[str] = ()) -> Workspace:
        """Return where the jobs write, or refuse whatever would stop them or lose their work.

        :param opaque_inputs: Inputs that may have changed unseen, so that nothing can be reused.
        """
        extras.require("experiments")
        if self.ray is not None:
            extras.require("ray")
        if self.workers is not None and self.workers < 1:
            raise InputError(f"The number of workers must be at least 1, not {self.workers}.")
        runs, results = runs.expanduser().resolve(), results.expanduser().resolve()
        check_writable(runs)
        check_writable(results)
        code = self.same_code_as or code_fingerprint()
        if self.same_code_as and not any(run.name.endswith(f"-{code}") for run in runs.glob("*")):
            raise InputError(f"No run in {runs} has the code {code}. A run's name ends in its id.")
        if opaque_inputs and not self.same_code_as:
            code = secrets.token_hex(6)
            tell(
                f"There is no telling whether {opaque_inputs[0]} has changed, so nothing is reused."
                f" To go on with this sweep later, add --same-code-as {code}"
            )
        return Workspace(runs, results, code)

    def run(self, jobs: Sequence[Job], workspace: Workspace) -> dict[str, str]:
        """Run the jobs that have no result yet, and return why each failed one failed."""
        pending = [job for job in jobs if workspace.result(job) is None]
        tell(f"{len(pending)} jobs to run, {len(jobs) - len(pending)} done.")
        stored = filter(None, (workspace.stored(job.name) for job in pending))
        if others := {result.get("code", "not recorded") for result in stored} - {workspace.code}:
            tell(
                f"Results of other code ({', '.join(sorted(others))}) are not reused. "
                f"They are kept in {workspace.runs / 'replaced'}."
            )
        ended: dict[str, str | None] = {}
        attempt = partial(_attempt, workspace=workspace, code=code_fingerprint())

        def on_finish(job: Job, failure: str | None) -> None:
            ended[job.name] = failure
            outcome = f"failed: {failure}" if failure else "done"
            tell(f"[{len(ended)}/{len(pending)}] {job.name} {outcome}")

        if pending and self.ray is not None:
            _run_on_ray(pending, attempt, workspace.runs, self.ray, self.workers, on_finish)
        elif pending:
            _run_locally(pending, attempt, self.workers, on_finish)
        return {name: failure for name, failure in ended.items() if failure}


def tell(progress: str) -> None:
    """Write a line to standard error. If nobody reads it any more, the work goes on."""
    with suppress(BrokenPipeError):
        print(progress, file=sys.stderr)


def raise_for_failures(failures: dict[str, str]) -> None:
    if failures:
        name, reason = next(iter(failures.items()))
        raise InputError(
            f"{len(failures)} of the jobs failed, the first being {name}: {reason}\n"
            "The other results are kept, and the same command runs what is missing."
        )


def _attempt(job: Job, workspace: Workspace, code: str) -> tuple[Job, str | None]:
    """One job's error must not cost the others their hours."""
    from multiwoz_agents.learning.torch_modes import torch_threads

    if code_fingerprint() != code:
        return job, "its worker has other code or libraries than the command began with"
    try:
        # joblib limits the threads of its own processes, but a lone worker is the calling one.
        with torch_threads(1):
            workspace.execute(job)
    except (InputError, OSError, extras.MissingExtraError) as error:
        return job, str(error)
    except Exception:
        return job, traceback.format_exc()
    return job, None


def _run_locally(
    jobs: Sequence[Job], attempt: Attempt, workers: int | None, on_finish: OnFinish
) -> None:
    from joblib import Parallel, delayed, parallel_config

    with parallel_config(backend="loky", inner_max_num_threads=1):
        parallel = Parallel(workers or -1, batch_size=1, return_as="generator_unordered")
        for job, failure in parallel(map(delayed(attempt), jobs)):
            on_finish(job, failure)


def _run_on_ray(
    jobs: Sequence[Job],
    attempt: Attempt,
    runs: Path,
    address: str,
    workers: int | None,
    on_finish: OnFinish,
) -> None:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray
    from ray import tune

    def trial(config: dict[str, int]) -> dict[str, Any]:
        return {"failure": attempt(jobs[config["job"]])[1]}

    class Reporter(tune.Callback):
        def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
            on_finish(jobs[trial.config["job"]], trial.last_result["failure"])

        def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
            on_finish(jobs[trial.config["job"]], f"its worker died {RAY_RETRIES + 1} times")

    with ray.init(address=address, log_to_driver=False):
        tune.Tuner(
            tune.with_resources(trial, {"cpu": 1}),
            param_space={"job": tune.grid_search(list(range(len(jobs))))},
            tune_config=tune.TuneConfig(max_concurrent_trials=workers),
            run_config=tune.RunConfig(
                storage_path=str(runs / "ray-tune"),
                failure_config=tune.FailureConfig(max_failures=RAY_RETRIES),
                callbacks=[Reporter()],
                verbose=0,
            ),
        ).fit()
