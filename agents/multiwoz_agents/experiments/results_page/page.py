"""The results page: its sections in order, their jobs, and the text that opens and closes it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from multiwoz_agents.demonstrations import TOP_UP_DIALOGUES
from multiwoz_agents.experiments.jobs import Job
from multiwoz_agents.experiments.markup import markdown_table
from multiwoz_agents.experiments.results_page import tables
from multiwoz_agents.experiments.results_page.baseline_sections import (
    Baselines,
    CloningLoss,
    SkipPath,
)
from multiwoz_agents.experiments.results_page.default_sections import DefaultAgent, GainOverCloning
from multiwoz_agents.experiments.results_page.paper_sections import InWords, PaperBudget
from multiwoz_agents.experiments.results_page.protocol import (
    FIRST_SEED,
    TRAIN_SPLIT,
    Protocol,
)
from multiwoz_agents.experiments.results_page.robustness_sections import HeldOutDomains, Noise
from multiwoz_agents.experiments.results_page.section import Section
from multiwoz_agents.experiments.results_page.tables import (
    STRICT_SUCCESS,
    gaps,
)
from multiwoz_agents.experiments.results_page.v1_sections import GradedNoise, Served, Users
from multiwoz_agents.experiments.workers import Workers, tell
from multiwoz_gym.files import write_atomically

SECTIONS: tuple[type[Section], ...] = (
    Served,
    DefaultAgent,
    PaperBudget,
    Users,
    GradedNoise,
    Baselines,
    SkipPath,
    CloningLoss,
    GainOverCloning,
    HeldOutDomains,
    Noise,
    InWords,
)


class Page:
    """Runs the experiments, and computes each measured number from their stored results.

    :param protocol: The inputs, the sizes and the workspace.
    :param path: The page's file.
    """

    def __init__(self, protocol: Protocol, path: Path) -> None:
        self.protocol, self.path = protocol, path
        self.sections = {kind.name: kind(protocol, path) for kind in SECTIONS}

    def run(self, names: Sequence[str], workers: Workers) -> dict[str, str]:
        """Run each job that has no result of its present recipe, and return why any failed.

        :param names: The sections to run.
        :param workers: Where to run them.
        """
        for name in names:
            for row in self.sections[name].rows():
                if row.skipped:
                    tell(f"Skipping {name}: {row.subject.label}. {row.skipped}")
        failures: dict[str, str] = {}
        attempted: set[str] = set()
        # A finished tuning trial can bring further trials, or the jobs of its row.
        while jobs := [job for job in self._open_jobs(names) if job.name not in attempted]:
            attempted.update(job.name for job in jobs)
            failures |= workers.run(jobs, self.protocol.workspace)
        return failures

    def write(self) -> None:
        """Write the page, and its pictures into the results' folder."""
        parts = self._opening(), *(each.text() for each in self.sections.values()), self._method()
        text = "\n\n".join(block for part in parts for block in part if block)
        write_atomically(self.path, f"{text}\n".encode())

    def _open_jobs(self, names: Sequence[str]) -> list[Job]:
        rows = [row for name in names for row in self.sections[name].rows() if not row.skipped]
        jobs = {job.name: job for row in rows for job in (*row.subject.trials, *row.jobs)}
        return [job for job in jobs.values() if self.protocol.workspace.result(job) is None]

    def _opening(self) -> Iterator[str]:
        yield "# Results"
        if self.protocol.sizes.quick:
            yield "**Made with `--quick`: the agents are barely trained, so no figure counts.**"
        yield (
            "This page reports how well each agent serves a simulated user. The main score is "
            "*served*: the share of dialogues in which the user learned where to go, had true "
            "answers and got the right bookings. *Strict success* is ConvLab's score, which the "
            "paper reports and which doesn't need the place to be named. "
            "A learned agent first clones human dialogues and then plays "
            "simulated ones. It improves with the number that it plays, so compare two agents only "
            "where their *training dialogues* are about equal. A figure after ± is half of a 95% "
            "interval, and [the last section](#how-the-figures-were-measured) gives the method."
        )
        paper, default = (self.sections[name].measured() for name in ("paper", "default"))
        chosen = "from-cloning", "few-from-cloning", "default", "rules"
        rows = [row for row in paper + default if row.row.subject.key in chosen and row.results]
        on_v1 = {row.row.subject.key: row.seeds() for row in self.sections["v1"].measured()}
        metrics = tables.SERVED, STRICT_SUCCESS, tables.TURNS, tables.ACTS
        lines = [
            [row.label, row.budget, tables.SERVED.cell(on_v1.get(row.row.subject.key, []))]
            + [metric.cell(row.seeds()) for metric in metrics]
            for row in rows
        ]
        headers = ["Served on v1, %", "Served on v0, %", *(m.header for m in metrics[1:])]
        quoted = [
            "Thakkar and Pise (2024), as the paper reports it",
            "1,000",
            "",
            "",
            "91.8",
            "",
            "",
        ]
        yield markdown_table(["Agent", "Training dialogues", *headers], [quoted, *lines])
        yield gaps(rows)
        yield (
            "`paper` is that paper's method and `few-dialogues` is ours at the same budget. The "
            "default agent trains for far longer, and `rules` is a short script. The last four "
            "columns are from v0."
        )

    def _method(self) -> Iterator[str]:
        results = self.sections["default"].link(self.protocol.workspace.results)
        yield "## How the figures were measured"
        yield (
            "`multiwoz-gym reproduce` writes this page, its pictures and "
            f"[a JSON file for each seed]({results}). Each file holds its *recipe*: the settings, "
            "the hashes of the inputs and the conditions of scoring. To change the page, change "
            "that command's code."
        )
        points = [
            "Scores are those of each run's last checkpoint on the `test` suite. Learning curves "
            "and tuning use the `dev` suite. A turn is one reply of the system.",
            f"On v0, the rows of {self.protocol.sizes.headline_dialogues:,} dialogues and the rows "
            "in words are played on the `convlab` engine. The others may be played on the "
            "`compiled` engine, which plays the same episodes faster.",
            f"The human demonstrations are the corpus's `{TRAIN_SPLIT}` split, less a tenth for "
            "tuning. That is about a ninth of the data that the paper used. The split lacks the "
            f"hospital and the police, so {TOP_UP_DIALOGUES} scripted dialogues about those are "
            "added.",
            "The corpus's `test` split serves only for two measures of how human an agent is. "
            "*Human-act F1* compares its acts with the human's, turn by turn. The *act-mix "
            "distance* is 0 for the humans' mix of acts, and 1 for a mix with none in common.",
            f"Training seeds count up from {FIRST_SEED}, and tuning used other seeds.",
            "An interval covers the sampling of goals and, by Student's t, the training seeds. For "
            "the two human measures it covers the seeds alone. Differences in either success are "
            "paired by goal.",
        ]
        yield "\n".join(f"- {point}" for point in points)
