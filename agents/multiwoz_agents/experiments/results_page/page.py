"""The results page. Each measured number on it is computed here, from the results' JSON."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from multiwoz_agents.demonstrations import TOP_UP_DIALOGUES
from multiwoz_agents.experiments.estimates import difference
from multiwoz_agents.experiments.results_page import figures, tables
from multiwoz_agents.experiments.results_page.protocol import (
    DECISIVE_ERROR_RATES,
    FIRST_SEED,
    SQUARED_ERROR_PPO_WEIGHT,
    TRAIN_SPLIT,
    TUNING_SEED,
    Protocol,
    Section,
    tuned_learning_rate,
)
from multiwoz_agents.experiments.results_page.tables import STRICT_SUCCESS, Measured, gaps, table
from multiwoz_agents.settings import PRESETS, TrainSettings
from multiwoz_gym.files import write_atomically

# Thakkar and Pise (2024), Table 3: complete, success, and turns when successful.
PAPER_TABLE_3 = (
    ("MLE", "52.6", "48.4", "12.45"),
    ("Policy gradient", "47.9", "44.3", "14.69"),
    ("GDPL", "57.9", "48.5", "11.47"),
    ("PPO", "81.7", "76.4", "14.1"),
    ("UBAR (distilGPT-2)", "74.3", "79.8", "14.2"),
    ("Critic-regularised regression (GPT-2)", "72.6", "78.2", "13.6"),
    ("Decision transformer (GPT-2)", "75.3", "81.3", "14.81"),
    ("GPT-critic (GPT-2)", "77.7", "84.3", "16.3"),
)


@dataclass(frozen=True)
class Page:
    protocol: Protocol
    path: Path

    def write(self) -> None:
        """Write the page, and its pictures into the results' folder."""
        parts = (
            self._method,
            self._default,
            self._paper,
            self._baselines,
            self._ablation,
            self._regression,
            self._noise,
            self._words,
        )
        text = "\n\n".join(block for part in parts for block in part() if block)
        write_atomically(self.path, f"{text}\n".encode())

    def _method(self) -> Iterator[str]:
        yield "# Results"
        if self.protocol.sizes.quick:
            yield "**Made with `--quick`: the agents are barely trained, so no figure counts.**"
        default = PRESETS["default"]
        results = self._link(self.protocol.workspace.results)
        yield (
            "`multiwoz-gym reproduce` writes this page, its pictures and "
            f"[a JSON file for each seed]({results}). Change the command, not the page."
        )
        yield "\n".join(
            [
                "- **Scores** are from the `convlab` engine and the `test` suite, for each run's "
                "last checkpoint. Learning curves and tuning use the `dev` suite on the compiled "
                "engine. A turn is one system reply.",
                f"- **Demonstrations** are the corpus's `{TRAIN_SPLIT}` split less a tenth for "
                "tuning: about a ninth of the data that the paper used. That split lacks the "
                f"hospital and the police, so {TOP_UP_DIALOGUES} scripted dialogues about those "
                "are added. The corpus's `test` split serves only for *human-act F1* and the "
                "*act-mix distance* (0 for the humans' mix of acts, 1 for none in common).",
                "- **The default preset's training reward** also takes off "
                f"{default.act_penalty:g} for each act said, {default.act_surcharge:g} more while "
                f"play averages over {default.act_budget:g} acts a turn, and up to "
                f"{default.imprecision_penalty:g} for a dialogue's lack of inform precision.",
                f"- **Training seeds** count up from {FIRST_SEED}, and tuning used others.",
                "- **±** is half a 95% interval. It covers the sampling of goals and, by Student's "
                "t, the training seeds; the two human measures cover the seeds alone. "
                "Differences in strict success are paired by goal.",
            ]
        )

    def _default(self) -> Iterator[str]:
        rows = self._measured("default")
        yield "## The default agent"
        yield tables.metric_table(rows)
        yield gaps(rows)
        yield (
            "Read success together with acts a turn: `inform-everything` tells every detail, asked "
            "or not, and the judge doesn't mind."
        )
        agent, rules = rows[0], next(row for row in rows if row.label == "`rules`")
        if not agent.results:
            return
        steps = agent.results[0]["training"]["steps"]
        worst = min(scores["strict_success"] for scores in agent.seeds())
        yield (
            f"The default agent plays {steps:,} steps in training. "
            f"Its worst seed has {worst:.2%} strict success."
        )
        if rules.results:
            yield tables.difference_table(
                [(agent, rules)], (STRICT_SUCCESS, tables.TURNS, tables.ACTS)
            )
            yield tables.failure_table([agent, rules])

    def _paper(self) -> Iterator[str]:
        rows = self._measured("paper")
        yield "## The paper: 1,000 dialogues of play"
        yield (
            "The paper reports 91.8% success. The `paper` preset has its networks and settings, "
            "untuned; `few-dialogues` has ours, for the same number of dialogues. ConvLab's MLE "
            "policy was trained by a third party, presumably on the full `train` split."
        )
        metrics = (tables.AT_START, STRICT_SUCCESS, tables.COMPLETE, *tables.USUAL[1:5])
        yield tables.metric_table(rows, metrics)
        yield gaps(rows)
        yield self._picture(
            figures.draw_figure_7,
            rows,
            "figure-7.png",
            "The paper's Figure 7: means over seeds, in bands from the worst seed to the best.",
        )

    def _baselines(self) -> Iterator[str]:
        rows = self._measured("baselines")
        yield "## Baselines at one budget"
        yield (
            "All share the default preset's networks and play "
            f"{self.protocol.sizes.baseline_steps:,} steps, except cloning alone, which plays none."
        )
        yield tables.metric_table(rows)
        yield gaps(rows)
        yield self._picture(
            figures.draw_learning_curves,
            rows[1:],
            "baselines.png",
            "Learning curves: means over seeds, in bands from the worst seed to the best.",
        )
        lines = [[row.label, *cells] for row in rows if (cells := self._trial_cells(row))]
        if lines:
            yield (
                f"Each had the same number of tuning trials, with training seed {TUNING_SEED}: "
                "the learning rate, and the strict success on `dev` that it reached. The best is "
                "used above. Every other setting is the default preset's, which was tuned for "
                "the last row and so favours it."
            )
            yield table(["Agent", *(f"Trial {n}" for n in range(1, len(lines[0])))], lines)

    def _ablation(self) -> Iterator[str]:
        rows = self._measured("ablation")
        yield "## What the cloning loss buys"
        yield (
            "The last of the baselines, with nothing changed but the cloning loss during play. The "
            "squared error is a mean over the acts and the cross-entropy a sum, so for about the "
            "same pull on each act its `w` goes from {} to {}."
        ).format(*SQUARED_ERROR_PPO_WEIGHT)
        yield tables.metric_table(rows)
        yield gaps(rows)
        *with_loss, without = rows
        pairs = [(row, without) for row in with_loss if row.results and without.results]
        yield tables.difference_table(pairs, tables.USUAL)
        yield "\n".join(tables.verdict(*pair) for pair in pairs)

    def _regression(self) -> Iterator[str]:
        scripted = self._measured("scripted")
        yield "## Play against the cloned start"
        yield (
            "The default preset's last checkpoint against the policy that PPO started from, seed "
            "by seed. `train` uses scripted demonstrations unless it is given a corpus."
        )
        yield tables.metric_table(scripted)
        yield gaps(scripted)
        lines, worse = [], 0
        for kind, row in (("Human", self._measured("default")[0]), ("Scripted", scripted[0])):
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
        yield table(headers, lines)
        if lines:
            yield f"{worse} of these {len(lines)} runs ended worse by more than the interval."

    def _noise(self) -> Iterator[str]:
        rows = self._measured("noise")
        yield "## A noisy channel"
        yield (
            f"`MultiWOZNoisy-v0`, {self.protocol.sizes.dialogues:,} dialogues a point. The first "
            f"agent is the `noisy` preset, which trains at an error rate of "
            f"{PRESETS['noisy'].error_rate:.0%}. `confirm` is a script that reads values back."
        )
        yield self._picture(
            figures.draw_noise, rows, "noise.png", "Means over seeds, in their 95% intervals."
        )
        trained, lines = rows[0], []
        metrics = (STRICT_SUCCESS, tables.TURNS, tables.ACTS)
        for rate in DECISIVE_ERROR_RATES:
            at = self.protocol.sizes.error_rates.index(rate)
            for row in (row for row in rows if row.results):
                lead = ""
                if trained.results and row is not trained:
                    paired = difference(trained.seeds(at), row.seeds(at), STRICT_SUCCESS.name)
                    lead = STRICT_SUCCESS.text(paired, "+")
                cells = [metric.cell(row.seeds(at)) for metric in metrics]
                lines.append([f"{rate:.0%}", row.label, str(len(row.results)), *cells, lead])
        headers = ["Error rate", "Agent", "Seeds", *(metric.header for metric in metrics)]
        yield table([*headers, "Lead of the agent trained with noise"], lines, labels=2)
        yield gaps(rows)

    def _words(self) -> Iterator[str]:
        rows, dialogues = self._measured("words"), self.protocol.sizes.dialogues_in_words
        yield "## In words: the paper's Table 3"
        yield (
            "Templates put the acts into English, a fine-tuned encoder reads them back, and the "
            "rule tracker follows. A row is one agent (its first training seed) and "
            f"{dialogues:,} dialogues. The first four agents are the "
            "baselines above. None was trained on words."
        )
        measured = [row for row in rows if row.results]
        metrics = (
            tables.COMPLETE,
            tables.SUCCESS,
            STRICT_SUCCESS,
            tables.SUCCESSFUL_TURNS,
            tables.ACTS,
        )
        titles = ("The user in words, the system heard as acts", "Both sides in words")
        for condition, title in enumerate(titles if measured else ()):
            yield f"### {title}"
            yield table(
                ["Agent", *(metric.header for metric in metrics)],
                (
                    [row.label, *(metric.cell(row.seeds(condition)) for metric in metrics)]
                    for row in measured
                ),
            )
        yield gaps(rows)
        if measured:
            yield "### The NLU"
            yield _describe_model(measured[0].seeds()[0]["conditions"]["nlu"])
        yield "### The paper's figures"
        yield "Quoted from its Table 3. None of them is rerun here, the GPT-2 systems included."
        yield table(["System", "Complete, %", "Success, %", "Turns when successful"], PAPER_TABLE_3)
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

    def _measured(self, section: Section) -> list[Measured]:
        result = self.protocol.workspace.result
        return [
            Measured(row, [found for job in row.jobs if (found := result(job))])
            for row in self.protocol.rows(section)
        ]

    def _trial_cells(self, row: Measured) -> list[str]:
        cells = []
        for trial in row.row.trials:
            result = self.protocol.workspace.result(trial)
            if result is None or not isinstance(trial.agent, TrainSettings):
                return []
            score = result["scores"][0]["strict_success"]
            cells.append(f"{tuned_learning_rate(trial.agent):g}: {score:.1%}")
        return cells

    def _picture(
        self,
        draw: Callable[[figures.Lines, Path], None],
        rows: Sequence[Measured],
        name: str,
        caption: str,
    ) -> str:
        if not (lines := {row.label: row.results for row in rows if row.results}):
            return ""
        path = self.protocol.workspace.results / name
        draw(lines, path)
        return f"![{caption}]({self._link(path)})\n\n{caption}"

    def _link(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.path.parent)).as_posix().replace(" ", "%20")


def _describe_model(record: dict[str, Any]) -> str:
    sentences = [
        f"The encoder is `{record['settings']['encoder']}`, and the fine-tuned weights have the "
        f"SHA-256 `{record['weights_sha256'][:16]}…`.",
        record["trained_on"],
    ]
    if test := record["scores"].get("test"):
        sentences.append(
            f"On the {test['turns']:,} user turns of the corpus's `test` split, `train-nlu` "
            f"measured an act F1 of {test['f1']:.3f}, values included."
        )
    return " ".join(sentences)
