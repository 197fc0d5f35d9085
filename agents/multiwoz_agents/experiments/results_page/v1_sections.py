"""The sections on `MultiWOZ-v1`: its scores, its two users, and its noise."""

from collections.abc import Iterator

from multiwoz_agents.experiments.markup import markdown_table
from multiwoz_agents.experiments.results_page import tables
from multiwoz_agents.experiments.results_page.protocol import (
    DECISIVE_ERROR_RATES,
    Subject,
    TableRow,
    script,
)
from multiwoz_agents.experiments.results_page.section import Section
from multiwoz_agents.experiments.results_page.tables import (
    ACTS,
    RETURN,
    SERVED,
    TURNS,
    gaps,
    metric_table,
)
from multiwoz_agents.loading import SHIPPED
from multiwoz_agents.settings import V1

_METRICS = SERVED, RETURN, TURNS, ACTS
_USERS = "corpus", "agenda"


class Served(Section):
    """The default agent and the scripts, with the corpus user."""

    name = "v1"

    def rows(self) -> list[TableRow]:
        """Return the agents to train and score."""
        protocol, sizes = self.protocol, self.protocol.sizes
        scoring = protocol.scoring(env=V1, dialogues=sizes.headline_dialogues)
        scripts = "serving", "rules", "inform-everything", "nameless", "random"
        others = [
            *(Subject(name, f"Shipped `{name}`", name) for name in SHIPPED),
            *map(script, scripts),
        ]
        default = protocol.learner("default", "Default agent")
        scripted = protocol.learner(
            "scripted", "The same, from scripted demonstrations", demos="scripted"
        )
        return [
            protocol.row(self.name, default, scoring, seeds=sizes.main_seeds, humans=False),
            protocol.row(self.name, scripted, scoring, seeds=1, humans=False),
            *(protocol.row(self.name, each, scoring, humans=False) for each in others),
        ]

    def text(self) -> Iterator[str]:
        """Yield the section's blocks of Markdown."""
        rows = self.measured()
        yield "## MultiWOZ-v1"
        yield (
            "These agents play the user that was fitted to people. The default agent is what "
            "`train` makes from the human corpus. `serving` is the best script that we could "
            "write: it names an entity at once, with the details that users most often ask for. "
            "The return is the environment's own reward, summed over a dialogue."
        )
        yield metric_table(rows, _METRICS)
        yield gaps(rows)
        best = next(row for row in rows if row.label == "`serving`")
        pairs = [(row, best) for row in rows[:2] if row.results and best.results]
        yield tables.difference_table(pairs, _METRICS)


class Users(Section):
    """Agents that trained with one user of v1 or with both, and play each."""

    name = "users"

    def rows(self) -> list[TableRow]:
        """Return the agents to train and score."""
        protocol = self.protocol
        scorings = [protocol.scoring(env=V1, user=user) for user in _USERS]
        changes = {"env": V1, "steps": protocol.sizes.user_steps, "act_penalty": 0.0}
        agents = (
            protocol.learner(user, f"`{user}`", "short", user=user, **changes)
            for user in (*_USERS, "both")
        )
        return [protocol.row(self.name, agent, *scorings, humans=False) for agent in agents]

    def text(self) -> Iterator[str]:
        """Yield the section's blocks of Markdown."""
        rows = self.measured()
        yield "## Training with one user, and playing the other"
        yield (
            "Each row is the preset `short` on the unshaped reward of v1, lengthened to "
            f"{self.protocol.sizes.user_steps:,} steps."
        )
        columns = [(at, metric) for at in range(len(_USERS)) for metric in (SERVED, TURNS)]
        lines = [
            [row.label, row.budget, str(len(row.results))]
            + [metric.cell(row.seeds(at)) for at, metric in columns]
            for row in rows
            if row.results
        ]
        headers = [f"{metric.header} with `{_USERS[at]}`" for at, metric in columns]
        yield markdown_table(["Trained with", "Training dialogues", "Seeds", *headers], lines)
        yield gaps(rows)


class GradedNoise(Section):
    """Agents that mishear the corpus user, and know how sure they are."""

    name = "noise-v1"

    def rows(self) -> list[TableRow]:
        """Return the agents to train and score."""
        protocol, dialogues = self.protocol, self.protocol.sizes.headline_dialogues
        scorings = [
            protocol.scoring(env="MultiWOZNoisy-v1", error_rate=rate, dialogues=dialogues)
            for rate in DECISIVE_ERROR_RATES
        ]
        learned = protocol.learner("noisy-v1", "The preset `noisy-v1`", "noisy-v1")
        agents = learned, script("threshold"), script("serving")
        return [protocol.row(self.name, agent, *scorings, humans=False) for agent in agents]

    def text(self) -> Iterator[str]:
        """Yield the section's blocks of Markdown."""
        rows = self.measured()
        yield "## A noisy channel on v1"
        yield (
            "In `MultiWOZNoisy-v1`, each heard act comes with a confidence. The script `threshold` "
            "reads back the values that it is least sure of, and its four parameters were tuned on "
            "`dev`. The preset clones that script, sees two turns at once, and goes on with PPO."
        )
        for at, rate in enumerate(DECISIVE_ERROR_RATES):
            if table := metric_table(rows, _METRICS, at):
                yield f"At an error rate of {rate:.0%}:"
                yield table
        yield gaps(rows)
