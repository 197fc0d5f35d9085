"""The sections on the default preset: its scores, and what it gains over its cloned start."""

from collections.abc import Iterator
from statistics import fmean

from multiwoz_agents.experiments.markup import markdown_table
from multiwoz_agents.experiments.results_page import tables
from multiwoz_agents.experiments.results_page.findings import contrast, mean, percent
from multiwoz_agents.experiments.results_page.protocol import (
    Subject,
    TableRow,
    script,
)
from multiwoz_agents.experiments.results_page.section import Section
from multiwoz_agents.experiments.results_page.tables import (
    ACTS,
    SERVED,
    STRICT_SUCCESS,
    TURNS,
    Measured,
    metric_table,
    with_results,
)
from multiwoz_agents.loading import SHIPPED


class DefaultAgent(Section):
    """The default preset beside the shipped agents, the scripts and ConvLab's own policy."""

    name = "default"
    title = "The default agent on ConvLab's benchmark"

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

    def findings(self, rows: list[Measured]) -> Iterator[str]:
        """Yield how the default agent compares with `rules`, and what ConvLab's judge lets pass.

        :param rows: The rows with their results.
        """
        ran = with_results(rows)
        if {"default", "rules"} <= ran.keys():
            agent, rules = ran["default"].seeds(), ran["rules"].seeds()
            yield (
                "On `MultiWOZ-v0`, against the script `rules`, the default agent "
                f"{contrast(agent, rules, SERVED, STRICT_SUCCESS, TURNS, ACTS)}."
            )
        if {"nameless", "inform-everything"} <= ran.keys():
            nameless, flood = ran["nameless"].seeds(), ran["inform-everything"].seeds()
            yield (
                "Read strict success beside the other scores. `nameless` has "
                f"{percent(nameless, STRICT_SUCCESS)} strict success while it serves "
                f"{percent(nameless, SERVED)} of the users, and `inform-everything` has "
                f"{percent(flood, STRICT_SUCCESS)} with {mean(flood, ACTS):.1f} acts a turn."
            )

    def details(self, rows: list[Measured]) -> Iterator[str]:
        """Yield the scores of every agent, the default agent's reward, and why dialogues fail.

        :param rows: The rows with their results.
        """
        yield (
            "The shipped `ppo-bc` and `bc` are the end and the cloned start of one run of the "
            "default agent."
        )
        yield metric_table(rows)
        ran = with_results(rows)
        if "random" in ran:
            complete = percent(ran["random"].seeds(), tables.COMPLETE)
            yield f"`random` flips a coin for each act, and ConvLab counts {complete} as complete."
        agent, rules = rows[0], ran.get("rules")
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
        if rules:
            yield tables.difference_table([(agent, rules)], (STRICT_SUCCESS, TURNS, ACTS))
            yield tables.failure_table([agent, rules])


class GainOverCloning(Section):
    """Whether any seed ends worse than it started, from human or scripted demonstrations."""

    name = "scripted"
    title = "Does reinforcement learning improve on cloning?"

    def rows(self) -> list[TableRow]:
        """Return the agents to train and score."""
        label = "Default preset, scripted demonstrations"
        agent = self.protocol.learner("default", label, demos="scripted")
        return [self.protocol.row(self.name, agent, seeds=1, start=True)]

    def findings(self, rows: list[Measured]) -> Iterator[str]:
        """Yield how many runs gained, and by how much.

        :param rows: The rows with their results.
        """
        sentences = []
        for kind, row in self._by_demonstrations(rows):
            if gains := [scores["gain"] for scores in row.seeds()]:
                better, worse = sum(g["low"] > 0 for g in gains), sum(g["high"] < 0 for g in gains)
                change = STRICT_SUCCESS.number(fmean(gain["difference"] for gain in gains), "+")
                sentences.append(
                    f"- From {kind} demonstrations, the default preset's reinforcement learning "
                    f"changes strict success by {change} points on average. Runs that clearly "
                    f"gained: {better} of {len(gains)}. Runs that clearly lost: {worse}."
                )
        yield "\n".join(sentences)

    def details(self, rows: list[Measured]) -> Iterator[str]:
        """Yield the scores from scripted demonstrations, and the gain of each seed.

        :param rows: The rows with their results.
        """
        yield (
            "`train` clones scripted demonstrations unless it is given a corpus. The first table "
            "scores that set-up. The second compares each run's last checkpoint with the cloned "
            "policy that it started from, for both kinds of demonstrations."
        )
        yield metric_table(rows)
        lines = []
        for kind, row in self._by_demonstrations(rows):
            for result, scores in zip(row.results, row.seeds(), strict=True):
                gain = scores["gain"]
                change, low, high = (
                    STRICT_SUCCESS.number(gain[name], "+") for name in ("difference", "low", "high")
                )
                lines.append(
                    [
                        kind.capitalize(),
                        str(result["recipe"]["agent"]["seed"]),
                        STRICT_SUCCESS.number(scores["start"]["strict_success"]),
                        STRICT_SUCCESS.number(scores["strict_success"]),
                        f"{change} ({low} to {high})",
                    ]
                )
        headers = ["Demonstrations", "Seed", "Start, %", "Last, %", "Paired change, 95% interval"]
        yield markdown_table(headers, lines)

    def _by_demonstrations(self, rows: list[Measured]) -> list[tuple[str, Measured]]:
        human = DefaultAgent(self.protocol, self.page).measured()[0]
        return [("human", human), ("scripted", rows[0])]
