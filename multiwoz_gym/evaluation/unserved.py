"""Saying why the user of a dialogue was not served."""

from collections.abc import Sequence

from multiwoz_gym.domain import database
from multiwoz_gym.domain.acts import Act
from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.ontology import DOMAINS, empty_belief
from multiwoz_gym.domain.outcome import Unserved
from multiwoz_gym.domain.served import NEAREST_TRAINS, ServedJudge, bookings_of

REASONS = {
    Unserved.UNWANTED_BOOKING: "an unwanted booking stands",
    Unserved.UNNAMED: "the user never learned which one",
    Unserved.WRONG_ENTITY: "the entity doesn't meet the goal",
    Unserved.NOT_BOOKED: "no booking stands",
    Unserved.WRONG_BOOKING: "the booking has wrong details",
    Unserved.NO_REFERENCE: "the true reference was not told",
    Unserved.UNANSWERED: "a request has no answer",
    Unserved.FALSE_VALUE: "a false value stands",
}
"""Each reason in words, the most basic first."""


def judge_after(
    goal: Goal, said: Sequence[list[Act]], heard: Sequence[list[Act]], seed: int, is_v1: bool
) -> ServedJudge:
    """Return the served judge after a dialogue, whose turns are given as said and as heard."""
    judge = ServedJudge(goal, database.taxi_of(seed), NEAREST_TRAINS if is_v1 else 0)
    belief = empty_belief()
    for number, (acts, as_heard) in enumerate(zip(said, heard, strict=True)):
        if number % 2:
            judge.system_says(acts, bookings_of(acts, belief))
            continue
        judge.user_says(acts)
        for intent, domain, slot, value in as_heard:
            if intent == "inform" and slot in belief.get(domain, ()):
                belief[domain][slot] = value
    return judge


def explain_unserved(goal: Goal, unserved: Sequence[int], judge: ServedJudge) -> list[str]:
    """Return a line for each domain's `Unserved` flags. The judge has followed the dialogue."""
    lines = []
    for domain in dict.fromkeys([*goal["domain_ordering"], *DOMAINS]):
        for reason, text in REASONS.items():
            if unserved[DOMAINS.index(domain)] & reason.value:
                slots = ", ".join(judge.slots_at_fault(domain, reason))
                lines.append(f"{domain}: {text}" + (f" ({slots})" if slots else ""))
    return lines
