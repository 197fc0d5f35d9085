"""The two pages of results: their sections in order, their jobs, and the text around them."""

import re
from collections.abc import Iterable, Iterator, Sequence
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
from multiwoz_agents.experiments.results_page.end_to_end_section import EndToEnd
from multiwoz_agents.experiments.results_page.paper_sections import (
    PAPER_DIALOGUES,
    PAPER_SUCCESS,
    InWords,
    PaperBudget,
)
from multiwoz_agents.experiments.results_page.protocol import (
    FIRST_SEED,
    TRAIN_SPLIT,
    Protocol,
)
from multiwoz_agents.experiments.results_page.robustness_sections import HeldOutDomains, Noise
from multiwoz_agents.experiments.results_page.section import Section
from multiwoz_agents.experiments.results_page.tables import (
    STRICT_SUCCESS,
    Measured,
    gaps,
    with_results,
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
    EndToEnd,
)
_METHOD = "How the figures were measured"


class Page:
    """Runs the experiments, and computes each measured number from their stored results.

    :param protocol: The inputs, the sizes and the workspace.
    :param path: The file of the first page, which holds the findings. The full tables go beside
        it: those of `results.md` into `results-tables.md`.
    """

    def __init__(self, protocol: Protocol, path: Path) -> None:
        self.protocol, self.path = protocol, path
        self.tables_path = path.with_stem(f"{path.stem}-tables")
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
        """Write both pages, and their pictures into the results' folder."""
        measured = {name: section.measured() for name, section in self.sections.items()}
        findings = ["# Results", self._quick_note(), *self._opening(measured)]
        details = ["# Results in full", self._quick_note(), *self._opening_of_tables()]
        for name, section in self.sections.items():
            rows, heading = measured[name], f"## {section.title}"
            link = f"[The set-up and all the figures]({self._in_tables(section.title)})"
            findings += [heading, *section.findings(rows), gaps(rows), link]
            details += [heading, gaps(rows), *section.details(rows)]
        _write(self.path, findings)
        _write(self.tables_path, [*details, *self._method()])

    def _open_jobs(self, names: Sequence[str]) -> list[Job]:
        rows = [row for name in names for row in self.sections[name].rows() if not row.skipped]
        jobs = {job.name: job for row in rows for job in (*row.subject.trials, *row.jobs)}
        return [job for job in jobs.values() if self.protocol.workspace.result(job) is None]

    def _quick_note(self) -> str:
        note = "**Made with `--quick`: the agents are barely trained, so no figure counts.**"
        return note if self.protocol.sizes.quick else ""

    def _in_tables(self, heading: str) -> str:
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        return f"{self.sections['default'].link(self.tables_path)}#{anchor}"

    def _opening(self, measured: dict[str, list[Measured]]) -> Iterator[str]:
        yield "This page says how well each agent serves a simulated user, by these measures."
        yield _bullets(
            "*Served* is the main score: the share of dialogues in which the user learned where to "
            "go, had true answers and got the right bookings.",
            "*Strict success* is ConvLab's score, which the paper reports. It doesn't need the "
            "place to be named.",
            "*Turns* counts the system's replies, and *acts a turn* is how much each reply says.",
            "*Training dialogues* are the simulated dialogues that an agent played after it cloned "
            "its demonstrations. Agents improve with play, so compare them at about equal budgets.",
        )
        yield (
            "A figure after ± is half of a 95% interval, and a difference is *clear* if its "
            f"interval excludes zero. [The method]({self._in_tables(_METHOD)}) is on the page of "
            "full tables."
        )
        yield _headline_table(measured)
        yield (
            "The last four columns are from `MultiWOZ-v0`. The preset `paper` is that paper's "
            "method, and `few-dialogues` is ours at the same budget. The default agent is what "
            "`train` makes from the human corpus, and `rules` is a short script."
        )

    def _opening_of_tables(self) -> Iterator[str]:
        first = self.sections["default"].link(self.path)
        yield (
            f"These are the set-ups and the full tables behind [the findings]({first}), where the "
            f"scores are explained. [The last section]({self._in_tables(_METHOD)}) has the method."
        )

    def _method(self) -> Iterator[str]:
        results = self.sections["default"].link(self.protocol.workspace.results)
        yield f"## {_METHOD}"
        yield (
            "`multiwoz-gym reproduce` writes both pages, their pictures and "
            f"[a JSON file for each seed]({results}). Each file holds its *recipe*: the settings, "
            "the hashes of the inputs and the conditions of scoring. To change a page, change "
            "that command's code."
        )
        yield _bullets(
            "Scores are those of each run's last checkpoint on the `test` suite. Learning curves "
            "and tuning use the `dev` suite.",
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
            "the two human measures it covers the seeds alone. Differences in served and in "
            "strict success are paired by goal.",
        )


def _headline_table(measured: dict[str, list[Measured]]) -> str:
    on_v0 = with_results(measured["paper"] + measured["default"])
    on_v1 = with_results(measured["v1"])
    metrics = tables.SERVED, STRICT_SUCCESS, tables.TURNS, tables.ACTS
    headers = ["Served on v1, %", "Served on v0, %", *(metric.header for metric in metrics[1:])]
    paper = "Thakkar and Pise (2024), as the paper reports it"
    lines = [[paper, f"{PAPER_DIALOGUES:,}", "", "", f"{100 * PAPER_SUCCESS:.1f}", "", ""]]
    for key in ("from-cloning", "few-from-cloning", "default", "rules"):
        if row := on_v0.get(key):
            served_on_v1 = tables.SERVED.cell(on_v1[key].seeds()) if key in on_v1 else ""
            cells = (metric.cell(row.seeds()) for metric in metrics)
            lines.append([row.label, row.budget, served_on_v1, *cells])
    return markdown_table(["Agent", "Training dialogues", *headers], lines)


def _bullets(*points: str) -> str:
    return "\n".join(f"- {point}" for point in points)


def _write(path: Path, blocks: Iterable[str]) -> None:
    write_atomically(path, ("\n\n".join(filter(None, blocks)) + "\n").encode())
