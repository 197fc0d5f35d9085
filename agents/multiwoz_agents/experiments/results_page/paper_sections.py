"""The sections that stand beside the paper: its 1,000 dialogues of play, and its Table 3."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from multiwoz_agents.experiments.estimates import Estimate, over_seeds
from multiwoz_agents.experiments.markup import markdown_table
from multiwoz_agents.experiments.results_page import figures, tables
from multiwoz_agents.experiments.results_page.findings import contrast
from multiwoz_agents.experiments.results_page.protocol import (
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

# What Thakkar and Pise (2024) report, and after how many dialogues of play.
PAPER_SUCCESS, PAPER_DIALOGUES = 0.918, 1000
# Their Table 3: complete, success, and turns when successful. In the GPT-2 rows
# the paper prints the first two the other way round.
PAPER_TABLE_3 = (
    ("MLE", "52.6", "48.4", "12.45"),
    ("Policy gradient", "47.9", "44.3", "14.69"),
    ("GDPL", "57.9", "48.5", "11.47"),
    ("PPO", "81.7", "76.4", "14.1"),
    ("UBAR (distilGPT-2)", "79.8", "74.3", "14.2"),
    ("Critic-regularised regression (GPT-2)", "78.2", "72.6", "13.6"),
    ("Decision transformer (GPT-2)", "81.3", "75.3", "14.81"),
    ("GPT-critic (GPT-2)", "84.3", "77.7", "16.3"),
)
# Our baselines, with the name of each in that table.
_IN_TABLE_3 = {"bc": "MLE", "reinforce": "Policy gradient", "gdpl": "GDPL", "ppo-bc": "PPO"}


class PaperBudget(Section):
    """The paper's method and ours, each after the paper's 1,000 dialogues."""

    name = "paper"
    title = "At the paper's budget"

    def rows(self) -> list[TableRow]:
        """Return the agents to train and score."""
        protocol = self.protocol
        # Panel (d) of the figure is scored on the kept checkpoints.
        learner = partial(protocol.learner, keep_checkpoints=True)
        init, few = protocol.inputs.convlab_policy, "few-dialogues"
        papers = [
            learner("from-convlab", "`paper`, from ConvLab's MLE policy", "paper", init=init),
            learner("from-cloning", "`paper`, from our cloning", "paper"),
        ]
        others = [
            learner("from-scratch", "`paper`, PPO from scratch", "paper", algo="ppo"),
            learner("few-from-convlab", f"`{few}`, from ConvLab's MLE policy", few, init=init),
            learner("few-from-cloning", f"`{few}`, from our cloning", few),
        ]
        seeds = protocol.sizes.main_seeds
        return [
            *(protocol.row(self.name, agent, seeds=seeds, start=True) for agent in papers),
            *(protocol.row(self.name, agent, start=True) for agent in others),
        ]

    def findings(self, rows: list[Measured]) -> Iterator[str]:
        """Yield how near the paper's method comes to the paper's figure, and its Figure 7.

        :param rows: The rows with their results.
        """
        ran, sentences = with_results(rows), []
        for key, start in (
            ("from-cloning", "our cloning, on about a ninth of the paper's human data"),
            ("from-convlab", "ConvLab's MLE policy"),
        ):
            if key in ran and (ours := over_seeds(ran[key].seeds(), STRICT_SUCCESS.name)):
                gap = Estimate(PAPER_SUCCESS - ours.mean, ours.margin)
                side = ("above" if gap.mean > 0 else "below") if gap.excludes_zero else "inside"
                sentences.append(
                    f"- From {start}, the preset `paper` has {STRICT_SUCCESS.text(ours)}% strict "
                    f"success. The paper's {PAPER_SUCCESS:.1%} lies {side} that interval."
                )
        if {"few-from-cloning", "from-cloning"} <= ran.keys():
            few, paper = ran["few-from-cloning"].seeds(), ran["from-cloning"].seeds()
            sentences.append(
                "- Against `paper`, and from the same human data, our preset `few-dialogues` "
                f"{contrast(few, paper, STRICT_SUCCESS, SERVED, TURNS)}."
            )
        yield f"The paper's agent clones people, and then plays {PAPER_DIALOGUES:,} dialogues."
        yield "\n".join(sentences)
        yield self.picture(
            figures.draw_figure_7,
            rows,
            "figure-7.png",
            "The paper's Figure 7, redrawn. Each line is a mean over seeds, in a band from the "
            "worst seed to the best. The stars are the values that the paper's text gives; it "
            "gives none for panel (d).",
        )
        if unrecorded := [
            row.label
            for row in rows
            if row.results and "successful_turns" not in row.results[0]["training"]["dev_curve"]
        ]:
            yield f"Panel (d) lacks the runs that did not record it: {'; '.join(unrecorded)}."

    def details(self, rows: list[Measured]) -> Iterator[str]:
        """Yield the scores of both presets from each start.

        :param rows: The rows with their results.
        """
        yield (
            "The `paper` preset has the paper's networks and settings. The `few-dialogues` preset "
            "has ours. ConvLab's MLE policy was trained by a third party, presumably on the full "
            "`train` split."
        )
        metrics = (tables.AT_START, STRICT_SUCCESS, tables.COMPLETE, *tables.USUAL[1:6])
        yield metric_table(rows, metrics)


class InWords(Section):
    """Agents that hear the user through English, as in the paper's Table 3."""

    name = "words"
    title = "In words: the paper's Table 3"

    def rows(self) -> list[TableRow]:
        """Return the agents to train and score."""
        protocol = self.protocol
        dialogues, nlu = protocol.sizes.dialogues_in_words, protocol.inputs.nlu
        heard = protocol.scoring(dialogues=dialogues, nlu=nlu, engine="convlab")
        scorings = heard, replace(heard, both_sides=True)
        agents = [
            *(protocol.baseline(algo) for algo in _IN_TABLE_3),
            protocol.learner("default", "Default agent"),
            protocol.learner("noisy", "Trained with noise", "noisy"),
            script("rules"),
            script("inform-everything"),
        ]
        agents = [replace(agent, needs=(*agent.needs, "nlu")) for agent in agents]
        return [protocol.row(self.name, each, *scorings, seeds=1, humans=False) for each in agents]

    def findings(self, rows: list[Measured]) -> Iterator[str]:
        """Yield the success of the four agents that the paper's table has too.

        :param rows: The rows with their results.
        """
        yield (
            "Here templates put the acts into English, an NLU model reads them back, and the rule "
            "tracker follows. None of our agents was trained on words. The paper has another NLU "
            "and other budgets, so compare with it loosely."
        )
        ran, quoted = with_results(rows), {name: success for name, _, success, _ in PAPER_TABLE_3}
        lines = [
            [
                ran[key].label,
                ran[key].budget,
                *(tables.SUCCESS.cell(ran[key].seeds(at)) for at in (0, 1)),
                quoted[name],
            ]
            for key, name in _IN_TABLE_3.items()
            if key in ran
        ]
        sides = "The user in words", "Both sides in words", "The paper"
        yield markdown_table(["Success, %", "Training dialogues", *sides], lines)

    def details(self, rows: list[Measured]) -> Iterator[str]:
        """Yield our scores with one side and with both in words, and the paper's.

        :param rows: The rows with their results.
        """
        yield "Each row is the first training seed of an agent from the sections above."
        metrics = (
            tables.COMPLETE,
            tables.SUCCESS,
            STRICT_SUCCESS,
            SERVED,
            tables.SUCCESSFUL_TURNS,
            ACTS,
        )
        titles = "The user speaks English, and hears the system's acts", "Both sides speak English"
        if measured := [row for row in rows if row.results]:
            for condition, title in enumerate(titles):
                yield f"### {title}"
                yield metric_table(measured, metrics, condition)
        for record in {
            (nlu := row.seeds()[0]["conditions"]["nlu"])["weights_sha256"]: nlu for row in measured
        }.values():
            yield _describe_model(record)
        yield "### The paper's figures"
        yield (
            "These are quoted from the paper's Table 3, with one correction. In its four GPT-2 "
            "rows the paper prints Complete and Success the other way round, although ConvLab's "
            "success cannot exceed its complete rate. We have swapped them back."
        )
        headers = ["System", "Complete, %", "Success, %", "Turns when successful"]
        yield markdown_table(headers, PAPER_TABLE_3)
        yield "The set-ups differ, so compare them loosely."
        yield "\n".join(
            [
                "- The paper reads with ConvLab's BERT, trained on the full `train` split, from "
                "which ConvLab mined templates too. We read with the model above.",
                "- Our channel respells the values that it hears as in the database, and resolves "
                '"the same area" from earlier turns. So words can do better than acts.',
                "- The paper's policies clone the full `train` split, and its PPO plays 1,000 "
                "dialogues. Our goals approximate ConvLab's distribution.",
                "- The paper does not say whether its user hears words or acts, nor how it counts "
                "turns. We count the system's replies.",
            ]
        )


def _describe_model(record: dict[str, Any]) -> str:
    encoder = record["settings"].get("encoder")
    network = f"the large network on `{encoder}`" if encoder else "the small network"
    sentences = [
        f"The NLU is `{record['name']}`, which has {network}. Its weights have the "
        f"SHA-256 `{record['weights_sha256'][:16]}…`.",
        record["trained_on"],
    ]
    if test := record["scores"].get("test"):
        sentences.append(
            f"On the {test['turns']:,} user turns of the corpus's `test` split, `train-nlu` "
            f"measured an act F1 of {test['f1']:.3f}, values included."
        )
    return " ".join(sentences)
