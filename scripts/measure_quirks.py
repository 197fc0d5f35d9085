"""Measure how often ConvLab's quirks arise when an agent plays, for docs/quirks.md."""

from collections.abc import Callable
from itertools import takewhile

import numpy as np
import tyro

from multiwoz_agents import load
from multiwoz_gym import Act, Transcript, evaluate
from multiwoz_gym.domain import database

_REPAIRED = {"ask", "mutliple sports", "meze bar restaurant"}


def said(transcript: Transcript, speaker: str) -> list[Act]:
    return [act for turn in transcript.turns if turn.speaker == speaker for act in turn.acts]


def true_no(transcript: Transcript) -> bool:
    asked = {"parking", "internet"} & set(transcript.goal.get("hotel", {}).get("reqt", ()))
    return any(slot in asked and value == "no" for *_, slot, value in said(transcript, "system"))


def repaired_value(transcript: Transcript) -> bool:
    parts = (transcript.goal[d].get("fail_info", {}) for d in transcript.goal["domain_ordering"])
    return any(_REPAIRED & set(part.values()) for part in parts)


def same_as(transcript: Transcript) -> bool:
    return any("same" in value.split() for *_, value in said(transcript, "user"))


def asks_before_day(transcript: Transcript) -> bool:
    acts = [
        (intent, slot) for intent, domain, slot, _ in said(transcript, "user") if domain == "train"
    ]
    before = takewhile(lambda act: act != ("inform", "day"), acts)
    return any(intent == "request" for intent, _ in before)


def declined_booking(transcript: Transcript) -> bool:
    return any(slot == "NotBook" for _, _, slot, _ in said(transcript, "user"))


def unanswerable_request(transcript: Transcript) -> bool:
    return any(
        row.get(slot, "?") == "?"
        for domain in {"attraction", "restaurant"} & transcript.goal.keys()
        for row in database.find(domain, transcript.goal[domain]["info"].items())
        for slot in transcript.goal[domain].get("reqt", ())
    )


def books(transcript: Transcript) -> bool:
    return any(intent == "book" for intent, *_ in said(transcript, "system"))


def books_again(transcript: Transcript) -> bool:
    domains = [domain for intent, domain, *_ in said(transcript, "system") if intent == "book"]
    return len(set(domains)) < len(domains)


def unasked_contact(transcript: Transcript) -> bool:
    return any(
        intent == "inform"
        and slot in ("address", "postcode")
        and slot not in transcript.goal.get(domain, {}).get("reqt", ())
        for intent, domain, slot, _ in said(transcript, "system")
    )


def capped_count(transcript: Transcript) -> bool:
    wishes = transcript.goal.get("train", {})
    return bool(wishes) and len(database.find("train", wishes["info"].items())) > 10


QUIRKS: tuple[Callable[[Transcript], bool], ...] = (
    *(true_no, repaired_value, same_as, asks_before_day, declined_booking),
    *(unanswerable_request, books, books_again, unasked_contact, capped_count, bool),
)


def measure(agent: tyro.conf.Positional[str], suite: str = "dev", dialogues: int = 50_000) -> None:
    report = evaluate(load(agent), dialogues, suite=suite, engine="compiled", transcripts=True)
    print("quirk                 dialogues  strict success  inform F1")
    for quirk in QUIRKS:
        met = np.array(list(map(quirk, report.transcripts)))
        if met.any():
            success, f1 = report.columns["strict_success"][met], report.columns["inform_f1"][met]
            name = "all" if quirk is bool else quirk.__name__
            print(f"{name:<22}{met.mean():>9.2%}{success.mean():>16.1%}{np.nanmean(f1):>11.2f}")


if __name__ == "__main__":
    tyro.cli(measure, description=__doc__)
