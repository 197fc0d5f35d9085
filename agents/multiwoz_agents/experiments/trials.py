"""The open tasks' rules, and a learner's trial under them.

A trial watches every engine that its process makes, so it counts whichever interface is used.
It guards against mistakes, and is no sandbox.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from multiwoz_gym import DOMAINS, InputError
from multiwoz_gym.engines import WATCHERS
from multiwoz_gym.engines.options import Options, checked_options
from multiwoz_gym.engines.protocol import Order, StepResult
from multiwoz_gym.seeds import SUITE_SIZE, SUITE_STARTS

FIRST_WORLDS = {"test": 1_000_000, "dev": 2_000_000}
CURVE_STEPS = 10
_ONE_PROCESS = (
    "A trial's dialogues are counted in its own process, so neither it nor its environments can "
    "be pickled or forked. MultiWOZVectorEnv and MultiWOZVecEnv are faster than subprocesses."
)


@dataclass(frozen=True)
class Task:
    """An environment to be tested in, and what a learner may do beforehand."""

    budget: int
    error_rate: float = 0.0
    trains_on: str = "the task's environment"
    """Or `v1`, with any options, or `anything`."""
    demonstrated: tuple[str, ...] = DOMAINS
    """The domains in which demonstrations may be recorded."""
    worlds: int = 0
    """How many generated worlds it is tested in, instead of Cambridge."""

    @property
    def options(self) -> dict[str, Any]:
        """The test's `EnvOptions`, less its worlds."""
        env_id = "MultiWOZNoisy-v1" if self.error_rate else "MultiWOZ-v1"
        return {"env_id": env_id, "error_rate": self.error_rate}


TASKS = {
    "100-dialogues": Task(100, demonstrated=("hospital", "police")),
    "from-scratch": Task(20_000, trains_on="v1", demonstrated=()),
    "misheard": Task(1_000_000, 0.3, "anything"),
    "misheard-4000": Task(4_000, 0.3),
    "new-worlds": Task(1_000_000, 0.15, "anything", worlds=20),
}


class BudgetSpentError(Exception):
    """Raised by a step that would begin more dialogues than the task allows. It ends a learner."""


class Trial:
    """What a learner is handed: one seed of one task.

    :param task: The task.
    :param seed: The training seed.
    :param folder: A new folder for the learner's files.
    :param score: Gives a point of the learning curve.
    """

    def __init__(self, task: Task, seed: int, folder: Path, score: Callable[[Any], float]) -> None:
        self.seed = seed
        """The seed to train with."""
        self.options = task.options
        """The `EnvOptions` of the task's environment, for `MultiWOZEnv` or a vector environment."""
        self.budget = task.budget
        """How many dialogues may be played."""
        self.dialogues = 0
        """How many have been played. One counts from the system's first turn."""
        self.folder = folder
        """A new folder for the learner's files."""
        self.agent: Any = None
        """Set this before training. It is scored for the curve, and when the learner ends."""
        self._task, self._score, self._process = task, score, os.getpid()
        self._curve: list[float | None] = []
        self._is_demonstrating = self._is_scoring = False

    @contextmanager
    def demonstrating(self) -> Iterator[None]:
        """Leave the dialogues of a `with` block uncounted, to record the demonstrations allowed."""
        before, self._is_demonstrating = self._is_demonstrating, True
        try:
            yield
        finally:
            self._is_demonstrating = before

    def __deepcopy__(self, memo: Any) -> "Trial":
        return self  # The copy of an environment spends the same budget.

    def __reduce__(self) -> Any:
        raise InputError(_ONE_PROCESS)

    def _run(self, learner: Callable[["Trial"], Any]) -> list[float | None]:
        WATCHERS.append(self._watch)
        try:
            if (returned := learner(self)) is not None:
                self.agent = returned
        except BudgetSpentError:
            if not self.dialogues:
                raise InputError(f"Play at most {self.budget:,} dialogues at once.") from None
        finally:
            WATCHERS.remove(self._watch)
        if self.agent is None:
            raise InputError("The learner must return its agent, or set trial.agent beforehand.")
        self._extend_curve(CURVE_STEPS + 1)
        return self._curve

    def _watch(self, engine: Any, options: Options, size: int) -> Any:
        if self._is_scoring:
            return engine
        kind, _, seed = options.world.source.partition(":")
        if kind == "generated" and int(seed) >= FIRST_WORLDS["test"]:
            raise InputError(f"Worlds from generated:{FIRST_WORLDS['test']} on are kept for tests.")
        return _CountedEngine(engine, options, size, self)

    def _check(self, options: Options) -> None:
        task = self._task
        if os.getpid() != self._process:
            raise InputError(_ONE_PROCESS)
        if task.trains_on == "anything":
            return
        if self._is_demonstrating:
            if task.demonstrated != DOMAINS and not set(options.domains) <= set(task.demonstrated):
                allowed = " and ".join(task.demonstrated) or "no domain"
                raise InputError(f"This task allows recorded demonstrations of {allowed}.")
        elif not (options.is_v1 and task.trains_on == "v1"):
            own = "v1" if task.trains_on == "v1" else checked_options(**task.options).describe()
            if options.describe() != own:
                raise InputError(f"This task trains on {own}, not on {options.describe()}.")

    def _spend(self, dialogues: int) -> None:
        if self._is_demonstrating or not dialogues:
            return
        if (total := self.dialogues + dialogues) > self.budget:
            raise BudgetSpentError(f"The task allows {self.budget:,} dialogues.")
        self._extend_curve((total - 1) * CURVE_STEPS // self.budget + 1)
        self.dialogues = total

    def _extend_curve(self, points: int) -> None:
        if (missing := points - len(self._curve)) > 0:
            self._is_scoring = True
            try:
                self._curve += [None if self.agent is None else self._score(self.agent)] * missing
            finally:
                self._is_scoring = False


class _CountedEngine:
    def __init__(self, engine: Any, options: Options, size: int, trial: Trial) -> None:
        self._engine, self._options, self._trial = engine, options, trial
        self._is_unplayed = np.zeros(size, np.bool_)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Such as the hooks of `copy`, which must not skip this object.
            raise AttributeError(name)
        return getattr(self._engine, name)

    def follow(self, options: Options) -> None:
        self._engine.follow(options)
        self._options = options

    def play(self, orders: Any, actions: Any, seeds: Any, *others: Any, **named: Any) -> StepResult:
        starts, steps = orders == Order.START.value, orders >= Order.STEP.value
        if ((seeds[starts] - np.uint64(SUITE_STARTS["test"])) < SUITE_SIZE).any():
            raise InputError("A learner may not play the test suite's dialogues.")
        if beginning := int(np.count_nonzero(steps & self._is_unplayed)):
            self._trial._check(self._options)
            self._trial._spend(beginning)
        result: StepResult = self._engine.play(orders, actions, seeds, *others, **named)
        restarts = (orders == Order.STEP_AND_RESTART.value) & result.terminated
        self._is_unplayed = self._is_unplayed & ~steps | starts | restarts
        return result
