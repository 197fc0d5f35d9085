"""`multiwoz-gym fit-user`: fit the user of `MultiWOZ-v1` to a corpus."""

from dataclasses import dataclass
from pathlib import Path

import rich.box
import tyro
from rich.table import Table

import multiwoz_agents
import multiwoz_gym
from multiwoz_agents import extras
from multiwoz_agents.demonstrations import check_train_split
from multiwoz_agents.outputs import check_new, print_wrapped
from multiwoz_gym import InputError


@dataclass(frozen=True)
class FitUser:
    """Fit a simulated user to people's dialogues, and report how like them it is."""

    out: tyro.conf.Positional[Path]
    """A new JSON file for the model, which `user=` and `--user` of MultiWOZ-v1 take."""
    corpus: str = "multiwoz21"
    """multiwoz21 (a download), or a file in ConvLab's unified format."""
    train_split: str = "train"
    """The corpus's split to fit to, which can't be test."""
    test_split: str = "test"
    """The split whose user turns the fitted user and ConvLab's are to predict."""


def main(argv: list[str]) -> None:
    options = tyro.cli(FitUser, args=argv, prog="multiwoz-gym fit-user")
    extras.require("fit")
    from multiwoz_agents.user_fitting import likeness
    from multiwoz_agents.user_fitting.fitting import fit_user
    from multiwoz_agents.user_fitting.labels import read_dialogues

    if options.out.suffix.lower() != ".json":
        raise InputError(f"Name a new file that ends in .json, not {options.out}.")
    check_new(options.out)
    check_train_split(options.train_split)
    if options.train_split == options.test_split:
        raise InputError("--train-split and --test-split must differ.")
    train, test = read_dialogues(options.corpus, (options.train_split, options.test_split))
    model = fit_user(train, f"{len(train):,} dialogues of the {options.train_split} split")
    model.save(options.out)

    system = multiwoz_agents.load("bc")
    shares = {"People": likeness.turn_shares([e.user_acts for e in d.exchanges] for d in train)}
    for name, user in (("Fitted, in v1", options.out), ("Agenda, in v1", "agenda")):
        report = multiwoz_gym.evaluate(
            system, 5000, suite="dev", env_id="MultiWOZ-v1", user=user, transcripts=True
        )
        shares[name] = likeness.turn_shares(
            [t.acts for t in d.turns[::2]] for d in report.transcripts
        )
    table = Table("Share of the user's turns", *shares, box=rich.box.SIMPLE_HEAD)
    table.caption = "The simulated users play bc in MultiWOZ-v1."
    for trait in shares["People"]:
        table.add_row(trait, *(f"{own.get(trait, 0):.1%}" for own in shares.values()))
    rich.print(table)
    scores = likeness.prediction_scores(test, model)
    served = sum(likeness.judge_labels(dialogue).served for dialogue in train) / len(train)
    print_wrapped(
        f"Act F1 on the {options.test_split} split, given the real history: "
        f"{scores['corpus_f1']:.3f} for the fitted user, {scores['agenda_f1']:.3f} for ConvLab's.",
        f"Its patience is {model.patience}. That split's human systems would keep "
        f"{scores['users_kept']:.1%} of their users.",
        f"Judged from their labels, {served:.1%} of the {options.train_split} split's users "
        f"were served.",
        f"Wrote {options.out}.",
    )
