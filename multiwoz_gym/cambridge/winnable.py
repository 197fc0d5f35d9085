"""Which goals v0 loses whatever the system does. `docs/quirks.md` says why."""

from typing import Any

from multiwoz_gym.cambridge import database
from multiwoz_gym.cambridge.goal_values import known_values
from multiwoz_gym.domain.goals import Goal, asks_for_nothing


def why_unwinnable(goal: Goal) -> str | None:
    """Return why no system can win a goal on v0, or None if one may."""
    if asks_for_nothing(goal):
        return "it asks for nothing"
    searched = (domain for domain in goal["domain_ordering"] if domain in database.TABLES)
    return next(filter(None, (_why_lost(domain, goal[domain]) for domain in searched)), None)


def _why_lost(domain: str, wishes: dict[str, Any]) -> str | None:
    requests, booking = wishes.get("reqt", []), wishes.get("book", {})
    suitable = database.find(domain, wishes["info"].items())
    if not suitable:
        return "nothing in the database matches"
    if not booking.items() <= wishes.get("fail_book", booking).items():
        return "the user never gives up its fail_book"
    if booking and any(_is_open(slot, value) for slot, value in wishes["info"].items()):
        return "the judge accepts no booking for a dontcare"
    suitable = [row for row in suitable if all(row.get(slot) != "no" for slot in requests)]
    if not suitable:
        return "the judge rejects a true 'no'"
    if "fail_info" in wishes:
        # The mask allows `nooffer` only when nothing matches, and nothing else moves the user on.
        tracked = [(s, _as_tracked(domain, s, value)) for s, value in wishes["fail_info"].items()]
        offered = database.find(domain, tracked)
        judged = ["Ref"] if booking else requests
        if offered and not any(_passes_for(a, b, judged) for a in offered for b in suitable):
            return "something matches the fail_info"
    return None


def _is_open(slot: str, value: str) -> bool:
    """Whether the judge would look for the word `dontcare` in the booked entity."""
    return value == "dontcare" and slot not in ("departure", "destination", "leaveAt", "arriveBy")


def _passes_for(offered: database.Entity, suitable: database.Entity, slots: list[str]) -> bool:
    return all(suitable.get(slot, "?") in ("?", offered.get(slot)) for slot in slots)


def _as_tracked(domain: str, slot: str, value: str) -> str:
    """What the tracker stores for a value: it takes `north indian` for `indian`."""
    if value in known_values(domain, slot).values():
        return value
    # Imported here because it loads ConvLab, which the compiled engine does without.
    from multiwoz_gym.engines.convlab.classes import tracker_match

    return tracker_match(domain, slot, value)
