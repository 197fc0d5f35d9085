"""The part of the results page on dialogues in English, beside the paper's figures."""

from collections.abc import Iterator, Sequence
from typing import Any

from multiwoz_agents.experiments.results_page import tables
from multiwoz_agents.experiments.results_page.tables import STRICT_SUCCESS, Measured, gaps, table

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


def words_section(rows: Sequence[Measured], dialogues: int) -> Iterator[str]:
    yield "## In words: the paper's Table 3"
    yield (
        "Templates put the acts into English, a fine-tuned encoder reads them back, and the "
        "rule tracker follows. A row is one agent (its first training seed) and "
        f"{dialogues:,} dialogues. The first four agents are the "
        "rivals above. None was trained on words."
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
        yield "### The understanding model"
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
