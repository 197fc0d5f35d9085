"""The sections on what training did not prepare for: a noisy channel, and unseen domains."""

from collections.abc import Iterator
from statistics import fmean

from multiwoz_agents.experiments.jobs import Scores
from multiwoz_agents.experiments.markup import markdown_table
from multiwoz_agents.experiments.results_page import figures
from multiwoz_agents.experiments.results_page.findings import contrast, mean, percent
from multiwoz_agents.experiments.results_page.protocol import (
    DECISIVE_ERROR_RATES,
    TableRow,
    script,
)
from multiwoz_agents.experiments.results_page.section import Section
from multiwoz_agents.experiments.results_page.tables import (
    ACTS,
    STRICT_SUCCESS,
    TURNS,
    Measured,
    with_results,
)
from multiwoz_agents.loading import is_built_in
from multiwoz_gym import DOMAINS


class Noise(Section):
    """Agents that mishear the user, at several error rates."""

    name = "noise"
    title = "A noisy channel on v0"

    def rows(self) -> list[TableRow]:
        """Return the agents to train and score."""
        protocol = self.protocol
        scorings = [protocol.scoring(error_rate=rate) for rate in protocol.sizes.error_rates]
        agents = [
            protocol.learner("noisy", "Trained with noise", "noisy"),
            protocol.learner("default", "Default agent"),
            script("rules"),
            script("confirm"),
        ]
        return [protocol.row(self.name, agent, *scorings, humans=False) for agent in agents]

    def findings(self, rows: list[Measured]) -> Iterator[str]:
        """Yield what training with noise gains, and the curves over the error rate.

        :param rows: The rows with their results.
        """
        yield (
            "In `MultiWOZNoisy-v0`, the error rate is the chance that a user's act is misheard. "
            "The script `confirm` reads values back for the user to correct."
        )
        ran, rate = with_results(rows), DECISIVE_ERROR_RATES[0]
        if {"noisy", "default", "confirm"} <= ran.keys():
            trained, default, confirm = (_at(ran[k], rate) for k in ("noisy", "default", "confirm"))
            yield (
                f"At an error rate of {rate:.0%}, the agent that was trained with noise has "
                f"{percent(trained, STRICT_SUCCESS)} strict success. Against the default agent, it "
                f"{contrast(trained, default, STRICT_SUCCESS)}. Against `confirm`, it "
                f"{contrast(trained, confirm, STRICT_SUCCESS)}."
            )
        caption = "Each line is a mean over seeds, in its 95% interval."
        yield self.picture(figures.draw_noise, rows, "noise.png", caption)

    def details(self, rows: list[Measured]) -> Iterator[str]:
        """Yield the scores at the decisive error rates.

        :param rows: The rows with their results.
        """
        trained = rows[0]
        if trained.results:
            settings = trained.settings
            teacher = f"`{demos}`" if is_built_in(demos := settings["demos"]) else "human"
            yield (
                f"The agent trained with noise is the preset `noisy`. It cloned {teacher} "
                "dialogues, and trained at an error rate of "
                f"{settings['error_rate']:.0%}. The number of turns that it sees at once is "
                f"{settings.get('memory', 1)}. Each of its points is scored on "
                f"{trained.seeds()[0]['dialogues']:,} dialogues."
            )
        metrics, lines = (STRICT_SUCCESS, TURNS, ACTS), []
        for rate in DECISIVE_ERROR_RATES:
            for row in (row for row in rows if row.results):
                seeds, lead = _at(row, rate), ""
                if trained.results and row is not trained:
                    lead = STRICT_SUCCESS.change(_at(trained, rate), seeds)
                cells = [metric.cell(seeds) for metric in metrics]
                lines.append([f"{rate:.0%}", row.label, row.budget, str(len(seeds)), *cells, lead])
        headers = ["Error rate", "Agent", "Training dialogues", "Seeds"]
        headers += [*(metric.header for metric in metrics), "Lead of the agent trained with noise"]
        yield markdown_table(headers, lines, labels=2)


class HeldOutDomains(Section):
    """Each domain left out of training in turn, with and without the skip path."""

    name = "held-out"
    title = "A domain that training never saw"

    def rows(self) -> list[TableRow]:
        """Return the agents to train and score."""
        protocol, rows = self.protocol, []
        for unseen in (None, *DOMAINS):
            seen = tuple(domain for domain in DOMAINS if domain != unseen)
            scorings = [
                protocol.scoring(domains=(each,)) for each in DOMAINS if unseen in (each, None)
            ]
            for skip in (True, False):
                agent = protocol.learner(
                    (unseen or "none") + ("" if skip else "-no-skip"),
                    f"{unseen or 'nothing'} held out".capitalize()
                    + ("" if skip else ", no skip path"),
                    "short",
                    steps=protocol.sizes.held_out_steps,
                    checkpoints=1,
                    domains=seen,
                    skip=skip,
                )
                rows.append(protocol.row(self.name, agent, *scorings, humans=False))
        return rows

    def findings(self, rows: list[Measured]) -> Iterator[str]:
        """Yield how far a policy carries over to a domain that it never saw.

        :param rows: The rows with their results.
        """
        if not all(row.results for row in rows):
            return
        held_out, without_skip = (
            [mean(row.seeds(), STRICT_SUCCESS) for row in rows[first::2]] for first in (2, 3)
        )
        seen = [mean(rows[0].seeds(place), STRICT_SUCCESS) for place in range(len(DOMAINS))]
        highest, best = max(zip(held_out, DOMAINS, strict=True))
        yield (
            "On goals of a domain that was left out of training, strict success averages "
            f"{fmean(held_out):.1%} over the domains, and is highest for {best}, at "
            f"{highest:.1%}. Without the skip path it averages "
            f"{fmean(without_skip):.1%}. A run of the same length that saw every domain "
            f"averages {fmean(seen):.1%}."
        )

    def details(self, rows: list[Measured]) -> Iterator[str]:
        """Yield the scores on each domain, held out and seen.

        :param rows: The rows with their results.
        """
        yield (
            "Each run leaves one domain out of both its demonstrations and its simulated "
            "dialogues, and is then scored on goals of that domain alone. For comparison, the last "
            "two columns are runs of the same length that saw every domain. All are runs of "
            f"the preset `short`, cut to {self.protocol.sizes.held_out_steps:,} steps, and the "
            "figures are strict success in percent."
        )
        lines = []
        for place, domain in enumerate(DOMAINS):
            pair = rows[2 * place + 2 : 2 * place + 4]
            if budgets := [row.budget for row in pair if row.results]:
                seeds = [*(row.seeds() for row in pair), *(row.seeds(place) for row in rows[:2])]
                lines.append([domain, " and ".join(budgets), *map(STRICT_SUCCESS.cell, seeds)])
        headers = [
            "Domain",
            "Training dialogues when held out",
            "Held out",
            "Held out, no skip path",
        ]
        yield markdown_table([*headers, "Seen", "Seen, no skip path"], lines)


def _at(row: Measured, error_rate: float) -> list[Scores]:
    every = (scores for result in row.results for scores in result["scores"])
    return [scores for scores in every if scores["conditions"]["error_rate"] == error_rate]
