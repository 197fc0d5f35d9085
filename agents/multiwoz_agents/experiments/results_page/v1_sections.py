"""The sections on `MultiWOZ-v1`: its scores, its two users, and its noise."""

from collections.abc import Iterator
from itertools import permutations

from multiwoz_agents.experiments.markup import markdown_table
from multiwoz_agents.experiments.results_page import tables
from multiwoz_agents.experiments.results_page.findings import contrast, percent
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
    Measured,
    metric_table,
    with_results,
)
from multiwoz_agents.loading import SHIPPED
from multiwoz_agents.settings import V1

_METRICS = SERVED, RETURN, TURNS, ACTS
_USERS = "corpus", "agenda"


class Served(Section):
    """The default agent and the scripts, with the corpus user."""

    name = "v1"
    title = "MultiWOZ-v1"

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

    def findings(self, rows: list[Measured]) -> Iterator[str]:
        """Yield how the default agent compares with the best script.

        :param rows: The rows with their results.
        """
        ran = with_results(rows)
        if {"default", "serving"} <= ran.keys():
            agent, best = ran["default"].seeds(), ran["serving"].seeds()
            yield (
                "Against `serving`, the best script that we could write, the default agent "
                f"{contrast(agent, best, *_METRICS)}."
            )
        if {"nameless", "inform-everything"} <= ran.keys():
            yield (
                "The script `nameless`, which never says which place it speaks of, serves "
                f"{percent(ran['nameless'].seeds(), SERVED)} of these users. `inform-everything`, "
                "which tells every detail whether or not the user asked, serves "
                f"{percent(ran['inform-everything'].seeds(), SERVED)}."
            )

    def details(self, rows: list[Measured]) -> Iterator[str]:
        """Yield the scores of every agent, and the differences from the best script.

        :param rows: The rows with their results.
        """
        yield (
            "These agents play the user that was fitted to people. The script `serving` names an "
            "entity at once, with the details that users most often ask for. The return is the "
            "environment's own reward, summed over a dialogue."
        )
        yield metric_table(rows, _METRICS)
        if best := with_results(rows).get("serving"):
            pairs = [(row, best) for row in rows[:2] if row.results]
            yield tables.difference_table(pairs, _METRICS)


class Users(Section):
    """Agents that trained with one user of v1 or with both, and play each."""

    name = "users"
    title = "Training with one user, and playing the other"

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

    def findings(self, rows: list[Measured]) -> Iterator[str]:
        """Yield what it costs to have trained with another user.

        :param rows: The rows with their results.
        """
        ran = with_results(rows)
        if len(ran) < len(rows):
            return
        yield (
            "v1 has two users: `corpus` was fitted to people, and `agenda` follows rules. Each "
            "line compares with an agent that trained with the user that is played."
        )
        yield "\n".join(
            f"- With `{played}`, an agent that trained only with `{other}` "
            f"{contrast(ran[other].seeds(at), ran[played].seeds(at), SERVED)}. One that trained "
            f"with both {contrast(ran['both'].seeds(at), ran[played].seeds(at), SERVED)}."
            for at, (played, other) in enumerate(permutations(_USERS))
        )

    def details(self, rows: list[Measured]) -> Iterator[str]:
        """Yield the scores of each agent with each user.

        :param rows: The rows with their results.
        """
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


class GradedNoise(Section):
    """Agents that mishear the corpus user, and know how sure they are."""

    name = "noise-v1"
    title = "A noisy channel on v1"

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

    def findings(self, rows: list[Measured]) -> Iterator[str]:
        """Yield how the learned agent compares with the script that it cloned.

        :param rows: The rows with their results.
        """
        yield (
            "In `MultiWOZNoisy-v1`, the user's acts can be misheard, and each comes with a "
            "confidence. The script `threshold` reads back the values that it is least sure of. "
            "The preset `noisy-v1` clones that script and goes on with PPO."
        )
        learned, teacher, _ = rows
        if learned.results and teacher.results:
            yield "\n".join(
                f"- At an error rate of {rate:.0%}, the preset serves "
                f"{percent(learned.seeds(at), SERVED)} of the users. Against the script, it "
                f"{contrast(learned.seeds(at), teacher.seeds(at), SERVED, ACTS)}."
                for at, rate in enumerate(DECISIVE_ERROR_RATES)
            )

    def details(self, rows: list[Measured]) -> Iterator[str]:
        """Yield a table for each error rate.

        :param rows: The rows with their results.
        """
        yield (
            "The four parameters of `threshold` were tuned on `dev`. The preset sees two turns at "
            "once. `serving` ignores the confidences."
        )
        for at, rate in enumerate(DECISIVE_ERROR_RATES):
            if table := metric_table(rows, _METRICS, at):
                yield f"At an error rate of {rate:.0%}:"
                yield table
