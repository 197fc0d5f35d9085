"""Markdown tables of stored results, each under the environment that it was measured in."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from multiwoz_agents.experiments.conditions import describe_environment
from multiwoz_agents.experiments.jobs import Result, Workspace
from multiwoz_agents.experiments.markup import as_markdown, markdown_table
from multiwoz_agents.experiments.reproduction.protocol import Row, dev_score, trial_names
from multiwoz_gym.evaluation.estimates import Scores, difference, over_seeds
from multiwoz_gym.evaluation.intervals import Estimate
from multiwoz_gym.evaluation.report import HABITS

# The header and the decimals of each metric. A header that ends in % makes it a percentage.
_COLUMNS = {
    "served": ("Served, %", 2),
    "return": ("Return", 2),
    "strict_success": ("Strict success, %", 2),
    "success": ("Success, %", 1),
    "complete": ("Complete, %", 1),
    "start.strict_success": ("Strict success at the start, %", 2),
    "turns": ("Turns", 2),
    "successful_turns": ("Turns when successful", 2),
    "acts_per_turn": ("Acts a turn", 2),
    "inform_f1": ("Inform F1", 3),
    "many_questions": ("Turns with three or more questions, %", 1),
    "unasked_contacts": ("Unasked phones and postcodes", 2),
    "untold_bounds": ("Offers without a bounded time, %", 1),
    "early_bookings": ("Bookings with a detail missing, %", 1),
    "late_ride_questions": ("Taxis with a late question, %", 1),
    "unsaid_ride_ends": ("Taxis with an end unsaid, %", 1),
    "human_acts.f1": ("Human-act F1", 3),
    "human_acts.act_mix_distance": ("Act-mix distance", 3),
}
_HUMAN_METRICS = "human_acts.f1", "human_acts.act_mix_distance"
_BREVITY_METRICS = "turns", "acts_per_turn"
V0_METRICS = "strict_success", "served", "complete", *_BREVITY_METRICS, "inform_f1", *_HUMAN_METRICS
V1_METRICS = "served", "return", *_BREVITY_METRICS
TABLE_3_METRICS = "complete", "success", "served", "successful_turns"


@dataclass(frozen=True)
class StoredRow:
    """A row with the results that it has so far, which never mix two recipes or two codes."""

    row: Row
    results: list[Result]
    trials: list[Result]
    is_current: bool
    """Whether the results are those of the row's present recipe."""

    @classmethod
    def read(cls, row: Row, workspace: Workspace) -> "StoredRow":
        """Read the results of the present recipe, or else those of an earlier one."""
        current = [] if row.skipped else [*filter(None, map(workspace.result, row.jobs))]
        results = current or [*filter(None, (workspace.stored(job.name) for job in row.jobs))]
        alike = [result for result in results if _unseeded(result) == _unseeded(results[0])]
        trials = [*filter(None, map(workspace.result, row.subject.trials))]
        trials = trials or [*filter(None, map(workspace.stored, trial_names(row.subject)))]
        return cls(row, alike, trials, bool(current))

    @property
    def label(self) -> str:
        return self.row.subject.label

    def seeds(self, condition: int = 0) -> list[Scores]:
        return [result["scores"][condition] for result in self.results]

    def environment(self, condition: int = 0) -> str:
        scoring = self.results[0]["recipe"]["scorings"][condition]
        return describe_environment(
            scoring | {"env": self.seeds(condition)[0]["conditions"]["env"]}
        )

    def caveat(self) -> str | None:
        """Say what is missing or out of date, if anything."""
        why = as_markdown(self.row.skipped or "")
        if not self.results:
            return f"Skipped. {why}" if why else "Not run yet."
        if why:
            return f"These stored figures may come from an earlier recipe. {why}"
        if not self.is_current:
            return "These figures come from an earlier recipe, and have not been rerun."
        return "Some seeds have not run yet." if len(self.results) < len(self.row.jobs) else None


TableMaker = Callable[[Sequence[StoredRow]], str]
"""Takes the rows that have results, of which there is at least one."""


def notes(rows: Sequence[StoredRow]) -> str:
    """List the rows that are missing, unfinished or out of date, and the code of each row."""
    labels = defaultdict(list)
    for row in rows:
        code = row.results[0].get("code") if row.results else None
        for note in filter(None, (row.caveat(), code and f"Made by the code {code}.")):
            labels[note].append(row.label)
    return "\n".join(f"- {'; '.join(own)}: {note}" for note, own in labels.items())


def scores(
    rows: Sequence[StoredRow], metrics: Sequence[str], pairs: Sequence[tuple[str, str]]
) -> Iterator[str]:
    """Yield, for each environment, a table of the rows and one of the pairs' differences."""
    by_environment: dict[str, dict[str, tuple[StoredRow, list[Scores]]]] = defaultdict(dict)
    for row in rows:
        for at in range(len(row.results[0]["scores"])):
            by_environment[row.environment(at)][row.row.subject.key] = row, row.seeds(at)
    headers = [_COLUMNS[metric][0] for metric in metrics]
    for environment, scored in by_environment.items():
        lines = [
            [row.label, _budget(row.results), str(len(seeds)), f"{seeds[0]['dialogues']:,}"]
            + [cell(over_seeds(seeds, metric), metric) for metric in metrics]
            for row, seeds in scored.values()
        ]
        sizes = "Training dialogues", "Seeds", "Test dialogues"
        yield markdown_table([f"On {environment}", *sizes, *headers], lines)
        compared = [(*scored[a], *scored[b]) for a, b in pairs if a in scored and b in scored]
        lines = [
            [f"{first.label} *minus* {second.label}"]
            + [cell(difference(a, b, metric), metric, "+") for metric in metrics]
            for first, a, second, b in compared
        ]
        yield markdown_table([f"Differences on {environment}", *headers], lines)


def cell(estimate: Estimate | None, metric: str, sign: str = "") -> str:
    """Return a mean with its margin. A `sign` of + shows the sign of a difference."""
    if estimate is None:
        return "n/a"
    header, digits = _COLUMNS[metric]
    scale = 100 if header.endswith("%") else 1
    mean = f"{scale * estimate.value:{sign}.{digits}f}"
    return f"{mean} ± {scale * estimate.margin:.{digits}f}" if estimate.margin > 1e-9 else mean


def gains(rows: Sequence[StoredRow]) -> str:
    """Tabulate what each seed of the first row gained over the cloned policy that it began as."""
    lines = [
        [
            str(result["recipe"]["agent"]["seed"]),
            f"{own['start']['strict_success']:.2%}",
            f"{own['strict_success']:.2%}",
            "{difference:+.2%} ({low:+.2%} to {high:+.2%})".format(**own["gain"]),
        ]
        for result, own in zip(rows[0].results, rows[0].seeds(), strict=True)
        if "gain" in own
    ]
    title = f"{rows[0].label}: strict success on {rows[0].environment()}, by seed"
    return markdown_table([title, "Start", "Last", "Paired change, 95% interval"], lines)


def habits(rows: Sequence[StoredRow]) -> str:
    """Tabulate the habits of the rows whose results have them."""
    lines = [
        [row.label, *(cell(over_seeds(row.seeds(), habit), habit) for habit in HABITS)]
        for row in rows
        if HABITS.keys() <= row.seeds()[0].keys()
    ]
    headers = (_COLUMNS[habit][0] for habit in HABITS)
    return markdown_table([f"Habits on {rows[0].environment()}", *headers], lines)


def failures(rows: Sequence[StoredRow]) -> str:
    counts = [sum((Counter(s["failures"]) for s in row.seeds()), Counter[str]()) for row in rows]
    causes = [cause for cause, _ in sum(counts, Counter[str]()).most_common()]
    lines = []
    for row, count in zip(rows, counts, strict=True):
        played = sum(own["dialogues"] for own in row.seeds())
        lines.append([row.label, *(f"{count[cause] / played:.2%}" for cause in causes)])
    return markdown_table([f"Failed dialogues on {rows[0].environment()}", *causes], lines)


def tuning(rows: Sequence[StoredRow]) -> str:
    lines = []
    for row in filter(lambda row: row.trials, rows):
        by_rate = defaultdict(list)
        for trial in row.trials:
            settings = trial["recipe"]["agent"]
            tuned = settings["cloning"] if settings["algo"] == "bc" else settings
            by_rate[tuned["learning_rate"]].append(dev_score(trial))
        means = {rate: fmean(by_rate[rate]) for rate in sorted(by_rate)}
        is_inside = max(means.values()) in [*means.values()][1:-1]
        tried = ", ".join(f"{rate:.2g}: {mean:.1%}" for rate, mean in means.items())
        lines.append([row.label, tried, "Yes" if is_inside else "No"])
    headers = "Learning rate: strict success on `dev`", "Best rate inside the grid"
    return markdown_table([f"Tuning on {rows[0].environment()}", *headers], lines, labels=3)


def costs(rows: Sequence[StoredRow]) -> str:
    lines = []
    for row in rows:
        run = row.results[0].get("training")
        trained = [f"{run['parameters']:,}", f"{run['cpu_seconds'] / 60:.0f}"] if run else ["", ""]
        lines.append([row.label, *trained, f"{1000 * row.seeds()[0]['seconds_a_turn']:.0f}"])
    headers = "Parameters", "Training, CPU minutes", "A turn, CPU ms"
    return markdown_table([f"Costs on {rows[0].environment()}", *headers], lines)


def _budget(results: Sequence[Result]) -> str:
    """The simulated dialogues that the agent played in training. End-to-end systems play none."""
    if "steps" not in results[0].get("training", {}):
        return "n/a"
    mean = fmean(result["training"]["dialogues"] for result in results)
    return f"{round(mean, -3 if mean >= 10_000 else 0):,.0f}"


def _unseeded(result: Result) -> dict[str, Any]:
    agent = result["recipe"]["agent"]
    unseeded = agent if isinstance(agent, str) else agent | {"seed": None}
    return dict(result["recipe"], agent=unseeded, code=result.get("code"))
