"""Measure how often ConvLab's quirks arise when an agent plays, for docs/quirks.md."""

from collections.abc import Callable
from itertools import takewhile

import numpy as np
import tyro

from multiwoz_agents import load
from multiwoz_gym import Act, Transcript, evaluate
from multiwoz_gym.cambridge import database

_REPAIRED = {"ask", "mutliple sports", "meze bar restaurant"}


def _said(transcript: Transcript, speaker: str) -> list[Act]:
    return [act for turn in transcript.turns if turn.speaker == speaker for act in turn.acts]


def _true_no(transcript: Transcript) -> bool:
    """The system truly said that a hotel has no parking or no internet."""
    asked = {"parking", "internet"} & set(transcript.goal.get("hotel", {}).get("reqt", ()))
    return any(slot in asked and value == "no" for *_, slot, value in _said(transcript, "system"))


def _repaired_value(transcript: Transcript) -> bool:
    """The goal first tries a misspelling that the tracker corrects."""
    parts = (transcript.goal[d].get("fail_info", {}) for d in transcript.goal["domain_ordering"])
    return any(_REPAIRED & set(part.values()) for part in parts)


def _same_as(transcript: Transcript) -> bool:
    """The user said "the same day" or "same area as the hotel"."""
    return any("same" in value.split() for *_, value in _said(transcript, "user"))


def _asks_before_day(transcript: Transcript) -> bool:
    """The user asked about a train before it gave the day."""
    acts = [
        (intent, slot) for intent, domain, slot, _ in _said(transcript, "user") if domain == "train"
    ]
    before = takewhile(lambda act: act != ("inform", "day"), acts)
    return any(intent == "request" for intent, _ in before)


def _declined_booking(transcript: Transcript) -> bool:
    """The user said `NotBook`."""
    return any(slot == "NotBook" for _, _, slot, _ in _said(transcript, "user"))


def _unanswerable_request(transcript: Transcript) -> bool:
    """The goal asks for a cell that a suitable entity doesn't have."""
    return any(
        row.get(slot, "?") == "?"
        for domain in {"attraction", "restaurant"} & transcript.goal.keys()
        for row in database.find(domain, transcript.goal[domain]["info"].items())
        for slot in transcript.goal[domain].get("reqt", ())
    )


def _books(transcript: Transcript) -> bool:
    """The system booked something."""
    return any(intent == "book" for intent, *_ in _said(transcript, "system"))


def _books_again(transcript: Transcript) -> bool:
    """The system booked twice in one domain."""
    domains = [domain for intent, domain, *_ in _said(transcript, "system") if intent == "book"]
    return len(set(domains)) < len(domains)


def _unasked_contact(transcript: Transcript) -> bool:
    """The system gave an address or a postcode that the goal does not ask for."""
    return any(
        intent == "inform"
        and slot in ("address", "postcode")
        and slot not in transcript.goal.get(domain, {}).get("reqt", ())
        for intent, domain, slot, _ in _said(transcript, "system")
    )


def _capped_count(transcript: Transcript) -> bool:
    """The goal has a train with more matches than the vectoriser counts."""
    wishes = transcript.goal.get("train", {})
    return bool(wishes) and len(database.find("train", wishes["info"].items())) > 10


QUIRKS: tuple[Callable[[Transcript], bool], ...] = (
    *(_true_no, _repaired_value, _same_as, _asks_before_day, _declined_booking),
    *(_unanswerable_request, _books, _books_again, _unasked_contact, _capped_count, bool),
)


def measure(agent: tyro.conf.Positional[str], suite: str = "dev", dialogues: int = 50_000) -> None:
    """Print the share of dialogues in which each quirk arises, and the scores of those.

    :param agent: The name or the file of an agent.
    :param suite: `dev` or `test`.
    :param dialogues: How many dialogues to play.
    """
    report = evaluate(load(agent), dialogues, suite=suite, engine="compiled", transcripts=True)
    print("quirk                 dialogues  strict success  inform F1")
    for quirk in QUIRKS:
        met = np.array(list(map(quirk, report.transcripts)))
        if met.any():
            success, f1 = report.columns["strict_success"][met], report.columns["inform_f1"][met]
            name = "all" if quirk is bool else quirk.__name__.removeprefix("_")
            print(f"{name:<22}{met.mean():>9.2%}{success.mean():>16.1%}{np.nanmean(f1):>11.2f}")


if __name__ == "__main__":
    tyro.cli(measure, description=__doc__)
