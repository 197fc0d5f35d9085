"""Rows of results set against each other, as Markdown."""

from collections import Counter
from collections.abc import Sequence

from multiwoz_agents.experiments.estimates import difference
from multiwoz_agents.experiments.results_page.tables import USUAL, Measured, Metric, table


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
