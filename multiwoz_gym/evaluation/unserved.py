"""Saying why the user of a dialogue was not served."""

from collections.abc import Sequence

from multiwoz_gym.domain.acts import Act
from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.outcome import Unserved
from multiwoz_gym.domain.served.judge import ExactJudge, bookings_of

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
    judge: ExactJudge, said: Sequence[list[Act]], heard: Sequence[list[Act]]
) -> ExactJudge:
    """Have a judge follow a dialogue, whose turns are given as said and as heard."""
    belief = judge.world.empty_belief()
    for number, (acts, as_heard) in enumerate(zip(said, heard, strict=True)):
        if number % 2:
            judge.system_says(acts, bookings_of(acts, belief, judge.world))
            continue
        judge.user_says(acts)
        for intent, domain, slot, value in as_heard:
            if intent == "inform" and slot in belief.get(domain, ()):
                belief[domain][slot] = value
    return judge


def explain_unserved(goal: Goal, unserved: Sequence[int], judge: ExactJudge) -> list[str]:
    """Return a line for each domain's `Unserved` flags. The judge has followed the dialogue."""
    lines, domains = [], list(judge.world.domains)
    for domain in dict.fromkeys([*goal["domain_ordering"], *domains]):
        for reason, text in REASONS.items():
            if unserved[domains.index(domain)] & reason.value:
                slots = ", ".join(judge.slots_at_fault(domain, reason))
                lines.append(f"{domain}: {text}" + (f" ({slots})" if slots else ""))
    return lines
