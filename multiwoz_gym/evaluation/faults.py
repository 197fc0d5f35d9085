"""Saying which request or booking lost a dialogue.

The judge says what kind of fault each domain had. The particulars come from the acts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from multiwoz_gym.cambridge import database
from multiwoz_gym.cambridge.ontology import DOMAINS, goal_name
from multiwoz_gym.domain.acts import Act
from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.outcome import Fault


@dataclass
class _Said:
    """What was said about one domain, under the slots' goal names."""

    answers: dict[str, str] = field(default_factory=dict)
    details: dict[str, str] = field(default_factory=dict)
    """What the system had heard by the first booking."""
    booked: database.Entity | None = None


def explain_faults(goal: Goal, faults: Sequence[int], turns: Sequence[list[Act]]) -> list[str]:
    """Return a line for each thing that went wrong, given the `Fault` flags of each domain.

    The turns alternate, from the user's first, and the user's are as they were heard.
    """
    return [
        f"{domain}: {line}"
        for domain in goal["domain_ordering"]
        if (fault := Fault(int(faults[DOMAINS.index(domain)])))
        for line in _explain(domain, goal[domain], fault, _said(domain, turns))
    ]


def _said(domain: str, turns: Sequence[list[Act]]) -> _Said:
    said = _Said()
    for number, acts in enumerate(turns):
        for intent, _, slot, value in (act for act in acts if act[1] == domain):
            if number % 2 == 0:
                if intent == "inform" and said.booked is None:
                    said.details[goal_name(domain, slot)] = value
            elif (
                slot == "ref"
                and said.booked is None
                and any(a[:2] == ["book", domain] for a in acts)
            ):
                rows = database.TABLES.get(domain, ())
                said.booked = next((row for row in rows if row["Ref"] == value), None)
            elif intent in ("inform", "recommend"):
                said.answers[goal_name(domain, slot)] = value
    return said


def _explain(domain: str, wishes: dict[str, Any], fault: Fault, said: _Said) -> Iterator[str]:
    requests, booking = wishes.get("reqt", []), wishes.get("book", {})
    answers = {slot: said.answers[slot] for slot in requests if slot in said.answers}
    if Fault.UNANSWERED in fault:
        if missing := [slot for slot in requests if slot not in answers]:
            yield f"the request for {', '.join(missing)} was never answered"
        else:
            yield f"the judge did not accept all of the answers {_pairs(answers)}"
    if Fault.WRONG_ENTITY in fault:
        yield _wrong_entity(domain, wishes["info"], answers, said.booked if booking else None)
    if Fault.NOT_BOOKED in fault:
        yield f"the booking for {_pairs(booking)} was never made"
    if Fault.WRONG_BOOKING in fault:
        wrong = {s: v for s, v in booking.items() if said.details.get(s) != v} or booking
        heard = {slot: said.details.get(slot, "nothing") for slot in wrong}
        yield f"the first booking needed {_pairs(wrong)}, but was made with {_pairs(heard)}"


def _wrong_entity(
    domain: str, wanted: dict[str, str], answers: dict[str, str], booked: database.Entity | None
) -> str:
    if denials := {slot: value for slot, value in answers.items() if value == "no"}:
        return f"the judge rejects the answer {_pairs(denials)}, even when it is true"
    if domain not in database.TABLES:
        return f"the judge did not accept all of the answers {_pairs(answers)}"
    if booked is not None:
        name, row = booked.get("name") or booked.get("trainID"), 1 << int(booked["Ref"])
        for slots, problem in ((wanted, "does not meet"), (answers, "does not fit the answer")):
            unmet = {
                s: v for s, v in slots.items() if not database.rows_matching(domain, s, v) & row
            }
            if unmet:
                return f"{name} was booked, and {problem} {_pairs(unmet)}"
        return f"the judge did not accept the booking of {name} for {_pairs(wanted)}"
    wrong = {
        s: v for s, v in answers.items() if not database.find(domain, [*wanted.items(), (s, v)], 1)
    }
    return f"no {domain} that meets the goal has {_pairs(wrong or answers or wanted)}"


def _pairs(slots: dict[str, str]) -> str:
    return ", ".join(f"{slot}={value}" for slot, value in slots.items())
