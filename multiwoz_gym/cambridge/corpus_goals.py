"""The goals of the corpus, in MultiWOZ's original format and in ConvLab's unified one."""

import re
from typing import Any

from multiwoz_gym.cambridge.ontology import DOMAINS, goal_name
from multiwoz_gym.domain.goals import CorpusGoal, Goal, checked_goal
from multiwoz_gym.errors import InputError

# How the instructions that MultiWOZ gave its users bring up each domain.
_DOMAIN_PHRASES = {
    "attraction": "places to go|attraction",
    "hotel": "place to stay|hotel",
    "restaurant": "place to dine|restaurant",
}
_BOOKKEEPING = ("invalid", "pre_invalid")


def corpus_goal(record: Any) -> Goal:
    try:
        wishes = _from_unified(record) if "inform" in record else _from_original(record)
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"It is in neither format of the corpus ({error!r}).") from None
    instructions = str(record.get("description") or record.get("message"))
    ordering = sorted(wishes, key=lambda domain: _first_mention(domain, instructions))
    ordered = CorpusGoal({domain: wishes[domain] for domain in ordering})
    return CorpusGoal(checked_goal(ordered))


def _from_original(goal: dict[str, Any]) -> dict[str, Any]:
    domains = {key: dict(goal[key].items()) for key in goal if key not in ("message", "topic")}
    for wishes in domains.values():
        for part in wishes.keys() & {"book", "fail_book"}:
            wishes[part] = {s: value for s, value in wishes[part].items() if s not in _BOOKKEEPING}
    return {domain: wishes for domain, wishes in domains.items() if any(wishes.values())}


def _from_unified(goal: dict[str, Any]) -> dict[str, Any]:
    domains: dict[str, Any] = {}
    for domain in {**goal["inform"], **goal["request"]}:
        wishes = domains[domain] = {part: {} for part in ("info", "fail_info", "book", "fail_book")}
        for slot, values in goal["inform"].get(domain, {}).items():
            part = "book" if slot.startswith("book ") else "info"
            first_try, _, wanted = str(values).rpartition("|")
            wishes[part][goal_name(domain, slot)] = wanted
            if first_try:
                wishes[f"fail_{part}"][goal_name(domain, slot)] = first_try
        wishes["reqt"] = [goal_name(domain, slot) for slot in goal["request"].get(domain, ())]
    return {domain: wishes for domain, wishes in domains.items() if any(wishes.values())}


def _first_mention(domain: str, instructions: str) -> tuple[bool, int]:
    """Where a domain comes in the user's order, which only the instructions record."""
    phrases = _DOMAIN_PHRASES.get(domain, domain if domain in DOMAINS else "")
    mention = re.search(rf">(particular )?({phrases})</span>", instructions)
    return domain == "taxi", mention.start() if mention else len(instructions)
