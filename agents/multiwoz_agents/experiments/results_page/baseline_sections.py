"""The sections at one budget of steps: the baselines, and the two ablations of our method."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from multiwoz_agents.experiments.estimates import difference
from multiwoz_agents.experiments.markup import markdown_table
from multiwoz_agents.experiments.results_page import figures, tables
from multiwoz_agents.experiments.results_page.protocol import (
    BASELINES,
    MAX_TRIALS,
    RATE_FACTOR,
    TUNING_SEED,
    Protocol,
    TableRow,
    trial_names,
)
from multiwoz_agents.experiments.results_page.section import Section
from multiwoz_agents.experiments.results_page.tables import (
    STRICT_SUCCESS,
    Measured,
    gaps,
    metric_table,
)
from multiwoz_agents.settings import TrainSettings

# The squared error is a mean over the acts and the cross-entropy a sum, so it needs more weight.
SQUARED_ERROR_PPO_WEIGHT = (0.1, 0.2)


class Baselines(Section):
    """Each algorithm with the same networks, steps and tuning."""

    name = "baselines"

    def rows(self) -> list[TableRow]:
        """Return the agents to train and score."""
        return [self.protocol.row(self.name, self.protocol.baseline(algo)) for algo in BASELINES]

    def text(self) -> Iterator[str]:
        """Yield the section's blocks of Markdown."""
        rows = self.measured()
        yield "## Baselines at one budget"
        yield (
            "All of these share the networks and the reward of the preset `short`, and play "
            f"{self.protocol.sizes.baseline_steps:,} steps of v0, except cloning alone, "
            "which plays none. An agent that holds shorter dialogues gets more of them. "
            "GDPL ignores that reward and learns its own from the demonstrations, so, like "
            "cloning, it is never paid for serving the user."
        )
        yield metric_table(rows)
        yield gaps(rows)
        yield self.picture(
            figures.draw_learning_curves,
            rows[1:],
            "baselines.png",
            "Each learning curve is a mean over seeds, in a band from the worst seed to the best.",
        )
        yield (
            f"Each algorithm's learning rate is tuned on the `dev` suite, with training seed "
            f"{TUNING_SEED}. The search tries the preset's rate and the rates {RATE_FACTOR} times "
            "lower and higher. It then goes on past the best rate until that lies inside the grid, "
            f"for at most {MAX_TRIALS} trials. Every other setting is the preset's, which "
            "was tuned for the last row and so favours it."
        )
        yield _tuning_table(self.protocol, rows)


class CloningLoss(Section):
    """The tuned full method, with each kind of cloning loss and with none."""

    name = "ablation"

    def rows(self) -> list[TableRow]:
        """Return the agents to train and score."""
        full = self.protocol.baseline("ppo-bc")
        settings = full.source
        assert isinstance(settings, TrainSettings)
        cloning = replace(settings.cloning, loss="squared-error")
        squared = replace(settings, cloning=cloning, ppo_weight=SQUARED_ERROR_PPO_WEIGHT)
        return [
            self.protocol.row(self.name, replace(full, key=key, label=label, source=source))
            for key, label, source in (
                ("cross-entropy", "Cross-entropy", settings),
                ("squared-error", "Squared error", squared),
                ("none", "No cloning loss", replace(settings, algo="ppo-after-bc")),
            )
        ]

    def text(self) -> Iterator[str]:
        """Yield the section's blocks of Markdown."""
        rows = self.measured()
        yield "## What the cloning loss buys"
        yield (
            "These rows are the last of the baselines, with nothing changed but the cloning loss "
            "that is added to PPO's. The squared error is a mean over the acts and the "
            "cross-entropy is a sum. To pull about as hard on each act, the squared error runs "
            "with a PPO weight `w` that goes from {} to {}."
        ).format(*SQUARED_ERROR_PPO_WEIGHT)
        yield metric_table(rows)
        yield gaps(rows)
        *with_loss, without = rows
        pairs = [(row, without) for row in with_loss if row.results and without.results]
        yield tables.difference_table(pairs, tables.USUAL)
        yield "\n".join(tables.verdict(*pair) for pair in pairs)


class SkipPath(Section):
    """Cloning and the full method, each tuned with and without the skip path."""

    name = "skip"

    def rows(self) -> list[TableRow]:
        """Return the agents to train and score."""
        return [
            self.protocol.row(self.name, self.protocol.baseline(algo, skip))
            for algo in ("bc", "ppo-bc")
            for skip in (True, False)
        ]

    def text(self) -> Iterator[str]:
        """Yield the section's blocks of Markdown."""
        rows = self.measured()
        yield "## What the skip path buys"
        yield (
            "Our policy adds a skip path to the paper's MLP. It is a linear map from the "
            "observation to the logits, whose weights are shared across domains and slots. What "
            "it learns about answering one request therefore holds for every request. Each row "
            "has the budget and the tuning of the baselines."
        )
        yield metric_table(rows)
        yield gaps(rows)
        if all(row.results for row in rows):
            cloned, played = (
                difference(a.seeds(), b.seeds(), STRICT_SUCCESS.name)
                for a, b in (rows[:2], rows[2:])
            )
            carries = cloned is not None and cloned.excludes_zero and cloned.mean > 0
            yield "**The skip path carries the result of cloning.** " * carries + (
                f"Adding it changes strict success by {STRICT_SUCCESS.text(cloned, '+')} points "
                f"after cloning, and by {STRICT_SUCCESS.text(played, '+')} points after PPO."
            )
        yield _tuning_table(self.protocol, rows[1::2])


def _tuning_table(protocol: Protocol, rows: list[Measured]) -> str:
    lines = []
    for row in rows:
        subject = row.row.subject
        trials, current = tables.stored_results(
            protocol.workspace, trial_names(subject), subject.trials
        )
        scores = {_rate(t["recipe"]["agent"]): t["scores"][0]["strict_success"] for t in trials}
        if not scores:
            continue
        rates = sorted(scores)
        inside = max((scores[rate] for rate in rates[1:-1]), default=-1) == max(scores.values())
        cells = ", ".join(f"{rate:.2g}: {scores[rate]:.1%}" for rate in rates)
        label = row.label + ("" if current else " (an earlier recipe)")
        lines.append([label, cells, "Yes" if inside else "No"])
    headers = ["Agent", "Learning rate: strict success on `dev`", "Best rate inside the grid"]
    return markdown_table(headers, lines, labels=3)


def _rate(settings: dict[str, Any]) -> float:
    """Cloning alone has no other learning rate than that of cloning."""
    return float((settings["cloning"] if settings["algo"] == "bc" else settings)["learning_rate"])
