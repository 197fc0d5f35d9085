"""The section on the four GPT-2 systems of the paper's Table 3."""

from collections.abc import Iterator
from dataclasses import replace

from multiwoz_agents.end_to_end.settings import SMALL, EndToEndSettings, Method
from multiwoz_agents.experiments.end_to_end_jobs import EndToEndJob
from multiwoz_agents.experiments.markup import markdown_table
from multiwoz_agents.experiments.results_page import tables
from multiwoz_agents.experiments.results_page.findings import contrast, mean, percent
from multiwoz_agents.experiments.results_page.paper_sections import PAPER_TABLE_3, InWords
from multiwoz_agents.experiments.results_page.protocol import (
    FIRST_SEED,
    TRAIN_SPLIT,
    Subject,
    TableRow,
)
from multiwoz_agents.experiments.results_page.section import Section
from multiwoz_agents.experiments.results_page.tables import SUCCESS, Measured, with_results
from multiwoz_gym.engines.options import TEXT_ENV_ID

# In the order of the last rows of the paper's table.
_METHODS: dict[Method, str] = {
    "ubar": "UBAR",
    "crr": "CRR",
    "decision-transformer": "Decision Transformer",
    "gpt-critic": "GPT-Critic",
}
_QUOTED = dict(zip(_METHODS, PAPER_TABLE_3[-len(_METHODS) :], strict=True))
_DATA = {"human": "the human corpus alone", "simulated": "simulated dialogues added"}
_SERVED = replace(tables.SERVED, digits=1)
_METRICS = tables.COMPLETE, SUCCESS, _SERVED, tables.SUCCESSFUL_TURNS
_AGENDA, _CORPUS = range(2)


class EndToEnd(Section):
    """UBAR, CRR, a Decision Transformer and GPT-Critic, on a small GPT-2 that is not pretrained."""

    name = "end-to-end"
    title = "The GPT-2 systems of Table 3"
    optional = True

    def _stages(self, data: str, method: Method) -> tuple[EndToEndSettings, ...]:
        base = EndToEndSettings(
            model=SMALL,
            demos=self.protocol.inputs.corpus,
            train_split=TRAIN_SPLIT,
            method_epochs=0,
            learning_rate=3e-3,
            belief_weight=5,
            seed=FIRST_SEED,
            device="cpu",
            threads=1,
        )
        own = replace(base, method=method, cloning_epochs=0, seed=FIRST_SEED + 1)
        stages = [replace(base, cloning_epochs=14)]
        if data == "human":
            stages.append(replace(own, method_epochs=1.5, learning_rate=3e-4))
        else:
            stages.append(replace(base, simulated=30_000, cloning_epochs=1, learning_rate=2e-3))
            stages.append(replace(own, simulated=2000, method_epochs=1, learning_rate=2e-4))
        return tuple(map(_cut_short, stages) if self.protocol.sizes.quick else stages)

    def _row(
        self, key: str, label: str, users: int, stages: tuple[EndToEndSettings, ...] = ()
    ) -> TableRow:
        protocol, name = self.protocol, f"{self.name}/{key}"
        subject = Subject(key, label, key, needs=("corpus", "language_models") if stages else ())
        count = protocol.sizes.text_dialogues
        scorings = tuple(
            protocol.scoring(env=TEXT_ENV_ID, dialogues=count, user=user)
            for user in ("agenda", "corpus")[:users]
        )
        skipped, job = (
            protocol.why_skipped(subject),
            EndToEndJob(name, key, scorings, stages=stages),
        )
        return TableRow(subject, (name,), () if skipped else (job,), skipped)

    def rows(self) -> list[TableRow]:
        """Return the agents to train and score."""
        return [
            *(
                self._row(f"{data}-{method}", f"{label}, {told}", users, self._stages(data, method))
                for (data, told), users in zip(_DATA.items(), (1, 2), strict=True)
                for method, label in _METHODS.items()
            ),
            self._row("script", "`script`", users=2),
        ]

    def findings(self, rows: list[Measured]) -> Iterator[str]:
        """Yield each system's success beside the published one, and whether it beats cloning.

        :param rows: The rows with their results.
        """
        yield (
            "These systems read the user's words in `MultiWOZText-v1`, and write their own belief, "
            "acts and reply. Ours are far smaller than the published ones, are not pretrained, and "
            "have a ninth of the human dialogues, so compare with the paper loosely."
        )
        ran = with_results(rows)
        lines = [
            [
                label,
                _QUOTED[method][2],
                *(
                    SUCCESS.cell(row.seeds()) if (row := ran.get(f"{d}-{method}")) else ""
                    for d in _DATA
                ),
            ]
            for method, label in _METHODS.items()
        ]
        headers = (
            "Success with the agenda user, %",
            "The paper",
            *map(str.capitalize, _DATA.values()),
        )
        yield markdown_table(headers, lines) if ran.keys() - {"script"} else ""
        for data, told in _DATA.items():
            own = {method: ran[key] for method in _METHODS if (key := f"{data}-{method}") in ran}
            if cloning := own.pop("ubar", None):
                yield f"With {told}, and beside UBAR, which is plain cloning for as long:"
                yield "\n".join(
                    f"- {_METHODS[method]} {contrast(row.seeds(), cloning.seeds(), SUCCESS)}."
                    for method, row in own.items()
                )
        if taught := [row for key, row in ran.items() if key.startswith("simulated")]:
            best = max(taught, key=lambda row: mean(row.seeds(), SUCCESS))
            served = (percent(best.seeds(user), _SERVED) for user in (_AGENDA, _CORPUS))
            yield (
                "The best row is {}. It serves {} of agenda users, and {} of corpus users, with "
                "whom it did not train.".format(best.label, *served)
            )

    def details(self, rows: list[Measured]) -> Iterator[str]:
        """Yield the set-up, the scores with each user, and the costs.

        :param rows: The rows with their results.
        """
        yield (
            f"Only `reproduce --only {self.name}` runs these rows. Each is one training seed. "
            "The manual's page on end-to-end systems describes them, and the choice of the model."
        )
        ran = with_results(rows)
        for data, told in _DATA.items():
            if row := ran.get(f"{data}-ubar"):
                stages = map(_describe, row.results[0]["recipe"]["stages"])
                yield f"With {told}, the stages are: {'; then '.join(stages)}."
        yield "### With the agenda user"
        yield _score_table(list(ran.values()), _AGENDA, self._pipelines())
        yield "### With the corpus user"
        yield _score_table([r for r in ran.values() if len(r.results[0]["scores"]) > 1], _CORPUS)
        yield "### Costs"
        yield (
            "The times are CPU time on one core. Training includes the stages that rows share. A "
            "turn includes the tools and the user, with many dialogues in a batch."
        )
        headers = "System", "Parameters", "Training, minutes", "A turn, ms"
        yield markdown_table(headers, list(map(_costs, ran.values())))
        yield "### Where the set-ups differ"
        yield "\n".join(f"- {point}" for point in _DIFFERENCES)

    def _pipelines(self) -> list[Measured]:
        ran = with_results(InWords(self.protocol, self.page).measured())
        return [ran[key] for key in ("bc", "ppo-bc", "default") if key in ran]


_DIFFERENCES = (
    "The published systems start from distilgpt2, with 82 million pretrained parameters, and learn "
    "from the 8,438 dialogues of the `train` split. Ours learn from nine tenths of the "
    f"`{TRAIN_SPLIT}` split, which has no hospital or police dialogue, so the rows from the human "
    "corpus alone lose nearly all such goals.",
    "The published systems play ConvLab's user through its BERT NLU, for 20 turns whatever they "
    "say. Ours play the agenda user of v1, which speaks through other templates, checks values, "
    "and leaves when its patience is spent. Its bookings can fail.",
    "Our models write what has changed in the belief, and not the whole of it. They ask for a "
    "booking and are told its result before they reply. In training, values are swapped at random.",
    "Our rewards come from the served judge, and the published ones from ConvLab's evaluator.",
    "The simulated dialogues use the very templates that the user speaks in the test, so those "
    "rows say little about people's English.",
    "The pipelines are the rows with both sides in words from the section above. They play v0.",
    "The published turns count both speakers, and ours count the system's replies.",
)


def _cut_short(stage: EndToEndSettings) -> EndToEndSettings:
    return replace(
        stage,
        simulated=min(stage.simulated, 8),
        cloning_epochs=min(stage.cloning_epochs, 0.01),
        method_epochs=min(stage.method_epochs, 0.01),
    )


def _describe(stage: dict) -> str:
    epochs = stage["cloning_epochs"] or stage["method_epochs"]
    passes = f"{epochs:g} {'pass' if epochs == 1 else 'passes'}"
    kind = "of plain cloning" if stage["cloning_epochs"] else "with the row's own method"
    added = f" and {stage['simulated']:,} simulated dialogues" if stage["simulated"] else ""
    return f"{passes} {kind} over the corpus{added}, at a rate of {stage['learning_rate']:g}"


def _score_table(rows: list[Measured], user: int, pipelines: list[Measured] | None = None) -> str:
    scored = [(row.label, row.seeds(user)) for row in rows]
    scored += [(f"Pipeline: {tables.in_a_sentence(r.label)}", r.seeds(1)) for r in pipelines or ()]
    lines = [
        [label, f"{seeds[0]['dialogues']:,}", *(metric.cell(seeds) for metric in _METRICS)]
        for label, seeds in scored
    ]
    if lines and user == _AGENDA:
        for method, (_, complete, success, turns) in _QUOTED.items():
            lines.append([f"{_METHODS[method]}, as published", "", complete, success, "", turns])
    return markdown_table(["System", "Test dialogues", *(m.header for m in _METRICS)], lines)


def _costs(row: Measured) -> list[str]:
    run, turn = row.results[0].get("training"), f"{1000 * row.seeds()[0]['seconds_a_turn']:.0f}"
    trained = [f"{run['parameters']:,}", f"{run['cpu_seconds'] / 60:.0f}"] if run else ["", ""]
    return [row.label, *trained, turn]
