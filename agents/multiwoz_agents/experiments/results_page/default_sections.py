"""The sections on the default preset: its scores, and what it gains over its cloned start."""

from collections.abc import Iterator

from multiwoz_agents.experiments.markup import markdown_table
from multiwoz_agents.experiments.results_page import tables
from multiwoz_agents.experiments.results_page.protocol import (
    Subject,
    TableRow,
    script,
)
from multiwoz_agents.experiments.results_page.section import Section
from multiwoz_agents.experiments.results_page.tables import (
    STRICT_SUCCESS,
    gaps,
    metric_table,
)
from multiwoz_agents.loading import SHIPPED


class DefaultAgent(Section):
    """The default preset beside the shipped agents, the scripts and ConvLab's own policy."""

    name = "default"

    def rows(self) -> list[TableRow]:
        """Return the agents to train and score."""
        protocol, sizes = self.protocol, self.protocol.sizes
        headline = protocol.scoring(dialogues=sizes.headline_dialogues, engine="convlab")
        agent = protocol.learner("default", "Default agent")
        shipped = [Subject(name, f"Shipped `{name}`", name) for name in SHIPPED]
        policy, needs = protocol.inputs.convlab_policy, ("training", "convlab_policy")
        convlab = Subject("convlab-mle", "ConvLab's MLE policy", policy, needs)
        others = convlab, *map(script, ("nameless", "inform-everything", "random"))
        return [
            protocol.row(self.name, agent, headline, seeds=sizes.main_seeds, start=True),
            *(protocol.row(self.name, each, headline) for each in (*shipped, script("rules"))),
            *(protocol.row(self.name, each) for each in others),
        ]

    def text(self) -> Iterator[str]:
        """Yield the section's blocks of Markdown."""
        rows = self.measured()
        yield "## The default agent on ConvLab's benchmark"
        yield (
            "The default agent is what `train` makes from the human corpus. The shipped `ppo-bc` "
            "and `bc` are the end and the cloned start of one such run."
        )
        yield metric_table(rows)
        yield gaps(rows)
        yield (
            "Strict success alone says little. The script `nameless` never says which place it "
            "speaks of, `inform-everything` tells every detail whether or not the user asked, and "
            "ConvLab's judge accepts both."
        )
        agent, rules = rows[0], next(row for row in rows if row.label == "`rules`")
        if not agent.results:
            return
        steps = agent.results[0]["training"]["steps"]
        worst = min(scores["strict_success"] for scores in agent.seeds())
        yield (
            f"The default agent plays {steps:,} steps in training, and its worst seed has "
            "{worst:.2%} strict success. A third of those steps are on v0, whose user has no "
            "limit to its patience, so the reward is shaped there. A success whose user was not "
            "served counts as a failure, each act costs {act_surcharge:g} while play averages over "
            "{act_budget:g} acts a turn, and telling what nobody asked costs up to "
            "{imprecision_penalty:g} a dialogue."
        ).format(worst=worst, **agent.settings)
        if rules.results:
            metrics = STRICT_SUCCESS, tables.TURNS, tables.ACTS
            yield tables.difference_table([(agent, rules)], metrics)
            yield tables.failure_table([agent, rules])


class GainOverCloning(Section):
    """Whether any seed ends worse than it started, from human or scripted demonstrations."""

    name = "scripted"

    def rows(self) -> list[TableRow]:
        """Return the agents to train and score."""
        label = "Default preset, scripted demonstrations"
        agent = self.protocol.learner("default", label, demos="scripted")
        return [self.protocol.row(self.name, agent, seeds=1, start=True)]

    def text(self) -> Iterator[str]:
        """Yield the section's blocks of Markdown."""
        scripted = self.measured()
        yield "## Does reinforcement learning improve on cloning?"
        yield (
            "`train` clones scripted demonstrations unless it is given a corpus. The first table "
            "scores that set-up. The second compares each run's last checkpoint with the cloned "
            "policy that it started from, for both kinds of demonstrations."
        )
        yield metric_table(scripted)
        yield gaps(scripted)
        human = DefaultAgent(self.protocol, self.page).measured()[0]
        lines, worse = [], 0
        for kind, row in (("Human", human), ("Scripted", scripted[0])):
            for result, scores in zip(row.results, row.seeds(), strict=True):
                gain = scores["gain"]
                worse += gain["high"] < 0
                change, low, high = (
                    STRICT_SUCCESS.number(gain[name], "+") for name in ("difference", "low", "high")
                )
                lines.append(
                    [
                        kind,
                        str(result["recipe"]["agent"]["seed"]),
                        STRICT_SUCCESS.number(scores["start"]["strict_success"]),
                        STRICT_SUCCESS.number(scores["strict_success"]),
                        f"{change} ({low} to {high})",
                    ]
                )
        headers = ["Demonstrations", "Seed", "Start, %", "Last, %", "Paired change, 95% interval"]
        yield markdown_table(headers, lines)
        if lines:
            yield f"{worse} of these {len(lines)} runs ended worse by more than the interval."
