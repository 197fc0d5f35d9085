"""The sections at one budget of steps: the baselines, and the two ablations of our method."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean
from typing import Any

from multiwoz_agents.experiments.estimates import difference
from multiwoz_agents.experiments.markup import markdown_table
from multiwoz_agents.experiments.results_page import figures, tables
from multiwoz_agents.experiments.results_page.findings import contrast, percent
from multiwoz_agents.experiments.results_page.protocol import (
    BASELINES,
    MAX_TRIALS,
    RATE_FACTOR,
    TUNING_SEED,
    UNSTEADY_TUNING_SEEDS,
    Protocol,
    TableRow,
    trial_names,
)
from multiwoz_agents.experiments.results_page.section import Section
from multiwoz_agents.experiments.results_page.tables import (
    SERVED,
    STRICT_SUCCESS,
    Measured,
    in_a_sentence,
    metric_table,
)
from multiwoz_agents.settings import TrainSettings

# The squared error is a mean over the acts and the cross-entropy a sum, so it needs more weight.
SQUARED_ERROR_PPO_WEIGHT = (0.1, 0.2)


class Baselines(Section):
    """Each algorithm with the same networks, steps and tuning."""

    name = "baselines"
    title = "Baselines at one budget"

    def rows(self) -> list[TableRow]:
        """Return the agents to train and score."""
        return [self.protocol.row(self.name, self.protocol.baseline(algo)) for algo in BASELINES]

    def findings(self, rows: list[Measured]) -> Iterator[str]:
        """Yield how each algorithm compares with ours, and the learning curves.

        :param rows: The rows with their results.
        """
        *others, ours = rows
        if ours.results:
            yield (
                f"After {self.protocol.sizes.baseline_steps:,} steps of v0, our method, "
                f"{in_a_sentence(ours.label)}, has {percent(ours.seeds(), STRICT_SUCCESS)} strict "
                f"success and serves {percent(ours.seeds(), SERVED)} of the users. The others have "
                "its networks and a learning rate of their own. Their remaining settings were "
                "tuned for our method, which favours it."
            )
            metrics = STRICT_SUCCESS, SERVED
            lines = [
                [row.label, *(metric.change(row.seeds(), ours.seeds()) for metric in metrics)]
                for row in others
                if row.results
            ]
            yield markdown_table(
                ["Difference from our method, in points", "Strict success", "Served"], lines
            )
        yield self.picture(
            figures.draw_learning_curves,
            rows[1:],
            "baselines.png",
            "Each learning curve is a mean over seeds, in a band from the worst seed to the best.",
        )

    def details(self, rows: list[Measured]) -> Iterator[str]:
        """Yield the scores of every algorithm, and its tuning.

        :param rows: The rows with their results.
        """
        yield (
            "All of these share the networks and the reward of the preset `short`, and play "
            f"{self.protocol.sizes.baseline_steps:,} steps of v0, except cloning alone, "
            "which plays none. An agent that holds shorter dialogues gets more of them. "
            "GDPL ignores that reward and learns its own from the demonstrations, so, like "
            "cloning, it is never paid for serving the user."
        )
        yield metric_table(rows)
        yield (
            f"Each algorithm's learning rate is tuned on the `dev` suite, with training seed "
            f"{TUNING_SEED}. PPO from scratch and REINFORCE vary most, and take the mean of "
            f"{UNSTEADY_TUNING_SEEDS} seeds from there. "
            f"The search tries the preset's rate and the rates {RATE_FACTOR} times "
            "lower and higher. It then goes on past the best rate until that lies inside the grid, "
            f"for at most {MAX_TRIALS} rates. It goes lower while a run at the best rate loses "
            "half of the success that it began with. Every other setting is the preset's."
        )
        yield _tuning_table(self.protocol, rows)


class CloningLoss(Section):
    """The tuned full method, with each kind of cloning loss and with none."""

    name = "ablation"
    title = "What the cloning loss buys"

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

    def findings(self, rows: list[Measured]) -> Iterator[str]:
        """Yield what each kind of cloning loss changes.

        :param rows: The rows with their results.
        """
        metrics = STRICT_SUCCESS, SERVED, tables.HUMAN_F1
        if pairs := self._pairs(rows):
            yield (
                "The cloning loss pulls PPO towards the demonstrations, and *human-act F1* says "
                "how well an agent's acts match those of people. Against PPO without that loss:"
            )
            yield "\n".join(
                f"- {row.label} {contrast(row.seeds(), without.seeds(), *metrics)}."
                for row, without in pairs
            )

    def details(self, rows: list[Measured]) -> Iterator[str]:
        """Yield the scores with each loss, and the differences from having none.

        :param rows: The rows with their results.
        """
        yield (
            "These rows are the last of the baselines, with nothing changed but the cloning loss "
            "that is added to PPO's. The squared error is a mean over the acts and the "
            "cross-entropy is a sum. To pull about as hard on each act, the squared error runs "
            "with a PPO weight `w` that goes from {} to {}."
        ).format(*SQUARED_ERROR_PPO_WEIGHT)
        yield metric_table(rows)
        yield tables.difference_table(self._pairs(rows), tables.USUAL)

    def _pairs(self, rows: list[Measured]) -> list[tuple[Measured, Measured]]:
        *with_loss, without = rows
        return [(row, without) for row in with_loss if row.results and without.results]


class SkipPath(Section):
    """Cloning and the full method, each tuned with and without the skip path."""

    name = "skip"
    title = "What the skip path buys"

    def rows(self) -> list[TableRow]:
        """Return the agents to train and score."""
        return [
            self.protocol.row(self.name, self.protocol.baseline(algo, skip))
            for algo in ("bc", "ppo-bc")
            for skip in (True, False)
        ]

    def findings(self, rows: list[Measured]) -> Iterator[str]:
        """Yield what the skip path changes after cloning, and after PPO.

        :param rows: The rows with their results.
        """
        yield (
            "Our policy adds a skip path to the paper's MLP. It is a linear map from the "
            "observation to the logits, whose weights are shared across domains and slots. What "
            "it learns about answering one request therefore holds for every request."
        )
        if all(row.results for row in rows):
            cloned, played = ((a.seeds(), b.seeds()) for a, b in (rows[:2], rows[2:]))
            gain = difference(*cloned, STRICT_SUCCESS.name)
            carries = gain is not None and gain.excludes_zero and gain.mean > 0
            yield "**The skip path carries the result of cloning.** " * carries + (
                f"With it, the cloned policy {contrast(*cloned, STRICT_SUCCESS)}. After PPO, the "
                f"policy with it {contrast(*played, STRICT_SUCCESS)}."
            )

    def details(self, rows: list[Measured]) -> Iterator[str]:
        """Yield the scores with and without the skip path, and the tuning without it.

        :param rows: The rows with their results.
        """
        yield "Each row has the budget and the tuning of the baselines."
        yield metric_table(rows)
        yield _tuning_table(self.protocol, rows[1::2])


def _tuning_table(protocol: Protocol, rows: list[Measured]) -> str:
    lines = []
    for row in rows:
        subject = row.row.subject
        trials, current = tables.stored_results(
            protocol.workspace, trial_names(subject), subject.trials
        )
        runs = [(_rate(t["recipe"]["agent"]), t["scores"][0]["strict_success"]) for t in trials]
        scores = {rate: fmean(score for own, score in runs if own == rate) for rate, _ in runs}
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
