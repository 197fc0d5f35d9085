"""`multiwoz-gym train-nlu`: train an NLU."""

import tyro

from multiwoz_agents import extras
from multiwoz_agents.language.nlu_training.settings import NLUSettings
from multiwoz_agents.language.store import read_record


def main(argv: list[str]) -> None:
    settings = tyro.cli(NLUSettings, args=argv, prog="multiwoz-gym train-nlu")
    extras.require("nlu")
    from multiwoz_agents.language.nlu_training.training import train_nlu

    folder = train_nlu(settings)
    record = read_record(folder)
    print(record["trained_on"])
    for split, scores in record["scores"].items():
        print(
            f"Act F1 on {scores['turns']:,} {split} user turns: {scores['f1']:.3f} "
            f"(precision {scores['precision']:.3f}, recall {scores['recall']:.3f})"
        )
    print(f"Saved in {folder}")
