"""The stored results of rows, and Markdown tables of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from multiwoz_agents.experiments.estimates import Estimate, difference, over_seeds
from multiwoz_agents.experiments.jobs import Job, Result, Scores, Workspace
from multiwoz_agents.experiments.markup import as_markdown, markdown_table
from multiwoz_agents.experiments.results_page.protocol import TableRow


@dataclass(frozen=True)
class Metric:
    """A column of a table."""

    name: str
    """Its key in a result's scores. A name such as `human_acts.f1` reaches into a group."""
    header: str
    """The column's title."""
    digits: int
    """The decimals to show."""
    scale: int = 1
    """100 for a percentage."""

    def text(self, estimate: Estimate | None, sign: str = "") -> str:
        """Return a mean with its margin.

        :param estimate: The mean, or None where it is undefined.
        :param sign: `+` to show the sign of a difference.
        """
        if estimate is None:
            return "n/a"
        mean = self.number(estimate.mean, sign)
        return f"{mean} ± {self.number(estimate.margin)}" if estimate.margin else mean

    def number(self, value: float, sign: str = "") -> str:
        """Return one number.

        :param value: The number, before it is scaled.
        :param sign: `+` to show the sign of a difference.
        """
        return f"{value * self.scale:{sign}.{self.digits}f}"

    def cell(self, seeds: Sequence[Scores]) -> str:
        """Return the mean over seeds, with its margin.

        :param seeds: The scores of each seed.
        """
        return self.text(over_seeds(seeds, self.name))

    def change(self, a: Sequence[Scores], b: Sequence[Scores]) -> str:
        """Return A - B, with its sign and its margin.

        :param a: The scores of each seed of A.
        :param b: The same for B.
        """
        return self.text(difference(a, b, self.name), "+")


SERVED = Metric("served", "Served, %", 2, scale=100)
RETURN = Metric("return", "Return", 2)
STRICT_SUCCESS = Metric("strict_success", "Strict success, %", 2, scale=100)
SUCCESS = Metric("success", "Success, %", 1, scale=100)
COMPLETE = Metric("complete", "Complete, %", 1, scale=100)
AT_START = Metric("start.strict_success", "Strict success at the start, %", 1, scale=100)
TURNS = Metric("turns", "Turns", 2)
SUCCESSFUL_TURNS = Metric("successful_turns", "Turns when successful", 2)
ACTS = Metric("acts_per_turn", "Acts a turn", 2)
INFORM_F1 = Metric("inform_f1", "Inform F1", 3)
HUMAN_F1 = Metric("human_acts.f1", "Human-act F1", 3)
ACT_MIX = Metric("human_acts.act_mix_distance", "Act-mix distance", 3)
USUAL = (STRICT_SUCCESS, SERVED, TURNS, ACTS, INFORM_F1, HUMAN_F1, ACT_MIX)


@dataclass(frozen=True)
class Measured:
    """A row, and the results that it has so far."""

    row: TableRow
    """The row."""
    results: Sequence[Result]
    """A result for each seed that has one."""
    current: bool
    """Whether the results are those of the row's present recipe."""

    @property
    def label(self) -> str:
        """The agent's name, as Markdown."""
        return self.row.subject.label

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that the first result was really trained with."""
        return dict(self.results[0]["recipe"]["agent"])

    @property
    def budget(self) -> str:
        """The mean number of simulated dialogues that the agent trained on."""
        if "training" not in self.results[0]:
            return "n/a"
        mean = fmean(result["training"]["dialogues"] for result in self.results)
        return f"{round(mean, -3 if mean >= 10_000 else 0):,.0f}"

    def seeds(self, condition: int = 0) -> list[Scores]:
        """Return the scores of each seed.

        :param condition: The place of the condition among the row's scorings.
        """
        return [result["scores"][condition] for result in self.results]


def stored_results(
    workspace: Workspace, names: Sequence[str], jobs: Sequence[Job]
) -> tuple[list[Result], bool]:
    """Return the results of some jobs and True, or else those of an earlier recipe and False.

    :param workspace: Where the results are.
    :param names: The names to look under, if none of the jobs has run.
    :param jobs: The jobs of the present recipe.
    """
    if current := [result for job in jobs if (result := workspace.result(job))]:
        return current, True
    return [result for name in names if (result := workspace.stored(name))], False


def measure(workspace: Workspace, row: TableRow) -> Measured:
    """Return a row with its results, which never mix two recipes.

    :param workspace: Where the results are.
    :param row: The row.
    """
    results, current = stored_results(workspace, row.names, row.jobs)
    alike = [result for result in results if _unseeded(result) == _unseeded(results[0])]
    return Measured(row, alike, current)


def with_results(rows: Sequence[Measured]) -> dict[str, Measured]:
    """Return the rows that have results, each under its subject's key.

    :param rows: The rows of a section.
    """
    return {row.row.subject.key: row for row in rows if row.results}


def metric_table(
    rows: Sequence[Measured], metrics: Sequence[Metric] = USUAL, condition: int = 0
) -> str:
    """Return a table with a line for each row that has results.

    :param rows: The rows.
    :param metrics: The columns that follow the budget and the size of the test.
    :param condition: The place of the condition to show among the rows' scorings.
    """
    lines = [
        [
            row.label,
            row.budget,
            str(len(row.results)),
            f"{row.seeds()[0]['dialogues']:,}",
            *(metric.cell(row.seeds(condition)) for metric in metrics),
        ]
        for row in rows
        if row.results
    ]
    headers = ["Agent", "Training dialogues", "Seeds", "Test dialogues"]
    return markdown_table([*headers, *(metric.header for metric in metrics)], lines)


def gaps(rows: Sequence[Measured]) -> str:
    """Return a list of the rows that are missing, unfinished or out of date.

    :param rows: The rows of a section.
    """
    labels_by_reason: dict[str, list[str]] = {}
    for each in rows:
        why = as_markdown(each.row.skipped or "")
        if not each.results:
            reason = f"Skipped. {why}" if why else "Not run yet."
        elif why:
            reason = f"These stored figures may come from an earlier recipe. {why}"
        elif not each.current:
            reason = "These figures come from an earlier recipe, and have not been rerun."
        elif len(each.results) < len(each.row.names):
            reason = "Some seeds have not run yet."
        else:
            continue
        labels_by_reason.setdefault(reason, []).append(each.label)
    return "\n".join(
        f"- {'All rows' if len(labels) == len(rows) > 1 else '; '.join(labels)}: {reason}"
        for reason, labels in labels_by_reason.items()
    )


def difference_table(pairs: Sequence[tuple[Measured, Measured]], metrics: Sequence[Metric]) -> str:
    """Return a table with a line for the first of each pair less the second.

    :param pairs: The rows to compare.
    :param metrics: The columns.
    """
    lines = [
        [
            f"{a.label} minus {in_a_sentence(b.label)}",
            *(each.change(a.seeds(), b.seeds()) for each in metrics),
        ]
        for a, b in pairs
    ]
    return markdown_table(["Difference", *(metric.header for metric in metrics)], lines)


def failure_table(rows: Sequence[Measured]) -> str:
    """Return a table of why dialogues failed.

    :param rows: The rows, each of which becomes a column.
    """
    counts = [sum((Counter(s["failures"]) for s in row.seeds()), Counter[str]()) for row in rows]
    played = [sum(scores["dialogues"] for scores in row.seeds()) for row in rows]
    lines = [
        [cause, *(f"{count[cause] / n:.2%}" for count, n in zip(counts, played, strict=True))]
        for cause, _ in sum(counts, Counter[str]()).most_common()
    ]
    headers = ["Cause of failure, as a share of all dialogues", *(row.label for row in rows)]
    return markdown_table(headers, lines)


def in_a_sentence(label: str) -> str:
    """Return a label as it is written inside a sentence.

    :param label: A row's label or a column's title.
    """
    return label if label[:2].isupper() else label[0].lower() + label[1:]


def _unseeded(result: Result) -> dict[str, Any]:
    agent = result["recipe"]["agent"]
    return dict(result["recipe"], agent=agent if isinstance(agent, str) else agent | {"seed": None})
