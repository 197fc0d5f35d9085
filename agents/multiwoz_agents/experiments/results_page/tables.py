"""Markdown tables of the rows' results."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from multiwoz_agents.experiments.estimates import Estimate, Scores, difference, over_seeds
from multiwoz_agents.experiments.jobs import Result
from multiwoz_agents.experiments.results_page.protocol import TableRow


@dataclass(frozen=True)
class Metric:
    name: str
    header: str
    digits: int
    scale: int = 1

    def text(self, estimate: Estimate | None, sign: str = "") -> str:
        if estimate is None:
            return "n/a"
        mean = self.number(estimate.mean, sign)
        return f"{mean} ± {self.number(estimate.margin)}" if estimate.margin else mean

    def number(self, value: float, sign: str = "") -> str:
        return f"{value * self.scale:{sign}.{self.digits}f}"

    def cell(self, seeds: Sequence[Scores]) -> str:
        return self.text(over_seeds(seeds, self.name))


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
USUAL = (STRICT_SUCCESS, TURNS, ACTS, INFORM_F1, HUMAN_F1, ACT_MIX)


@dataclass(frozen=True)
class Measured:
    """A row, and the results that its jobs have so far."""

    row: TableRow
    results: Sequence[Result]

    @property
    def label(self) -> str:
        return self.row.label

    def seeds(self, condition: int = 0) -> list[Scores]:
        return [result["scores"][condition] for result in self.results]


def table(headers: Sequence[str], lines: Iterable[Sequence[str]], labels: int = 1) -> str:
    """The first `labels` columns are aligned left, and the numbers right. No lines, no table."""
    if not (body := list(lines)):
        return ""
    rule = ["---"] * labels + ["---:"] * (len(headers) - labels)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (headers, rule, *body))


def metric_table(rows: Sequence[Measured], metrics: Sequence[Metric] = USUAL) -> str:
    lines = [
        [
            row.label,
            str(len(row.results)),
            f"{row.seeds()[0]['dialogues']:,}",
            *(metric.cell(row.seeds()) for metric in metrics),
        ]
        for row in rows
        if row.results
    ]
    return table(["Agent", "Seeds", "Dialogues", *(metric.header for metric in metrics)], lines)


def gaps(rows: Sequence[Measured]) -> str:
    """A list of the rows that are missing or unfinished, and why."""
    labels_by_reason: dict[str, list[str]] = {}
    for row in rows:
        if row.row.skipped:
            reason = f"Skipped. {row.row.skipped}"
        elif not row.results:
            reason = "Not run yet."
        elif len(row.results) < len(row.row.jobs):
            reason = "Some seeds have not run yet."
        else:
            continue
        labels_by_reason.setdefault(reason, []).append(row.label)
    return "\n".join(f"- {'; '.join(rows)}: {reason}" for reason, rows in labels_by_reason.items())


def difference_table(pairs: Sequence[tuple[Measured, Measured]], metrics: Sequence[Metric]) -> str:
    lines = [
        [
            f"{a.label} minus {b.label[0].lower()}{b.label[1:]}",
            *(
                metric.text(difference(a.seeds(), b.seeds(), metric.name), "+")
                for metric in metrics
            ),
        ]
        for a, b in pairs
    ]
    return table(["Difference", *(metric.header for metric in metrics)], lines)


def verdict(row: Measured, without: Measured) -> str:
    moved: dict[str, list[str]] = {"raises": [], "lowers": [], "makes no clear change to": []}
    for metric in USUAL:
        change = difference(row.seeds(), without.seeds(), metric.name)
        verb = "raises" if change.mean > 0 else "lowers"
        name = metric.header.removesuffix(", %")
        moved[verb if change.excludes_zero else "makes no clear change to"].append(
            name[0].lower() + name[1:]
        )
    effects = "; it ".join(f"{verb} {', '.join(names)}" for verb, names in moved.items() if names)
    return f"- {row.label} {effects}."


def failure_table(rows: Sequence[Measured]) -> str:
    counts = [sum((Counter(s["failures"]) for s in row.seeds()), Counter[str]()) for row in rows]
    played = [sum(scores["dialogues"] for scores in row.seeds()) for row in rows]
    lines = [
        [cause, *(f"{count[cause] / n:.2%}" for count, n in zip(counts, played, strict=True))]
        for cause, _ in sum(counts, Counter[str]()).most_common()
    ]
    return table(["Cause of failure, as a share of all dialogues", *(r.label for r in rows)], lines)
