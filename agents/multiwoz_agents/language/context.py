"""What a listener remembers of the dialogue when the next utterance comes."""

from collections.abc import Sequence

from multiwoz_agents.language.text import bare_slot
from multiwoz_gym import DOMAINS

Turn = Sequence[Sequence[str]]

# The value of "in the same area" or "on the same day", until the dialogue tells which.
SAME = "same"
SHARED_SLOTS = ("area", "price range", "day", "people")
_QUESTIONS = ("request", "select")
_MAX_QUESTIONS = 4


def describe(turns: Sequence[Turn]) -> str:
    """The model's context: who speaks, about what so far, and what the listener just said.

    `turns` alternate, the user's first, and are as the listener knows them. A few words
    stand for them all, which keeps sequences short and lets equal inputs share a result.
    """
    speaker = "system" if len(turns) % 2 else "user"
    earlier = (_domains(turn) for turn in reversed(turns[len(turns) % 2 :: 2]))
    topic = next(filter(None, earlier), ["none"])[-1]
    last = turns[-1] if turns else ()
    intents = sorted({intent for intent, *_ in last} - {"request", "recommend", "inform"})
    asked = sorted({bare_slot(slot) for intent, _, slot, _ in last if intent in _QUESTIONS})
    words = [speaker, topic, ":", *_domains(last)[-2:], *intents, *asked[:_MAX_QUESTIONS]]
    return " ".join(filter(None, words))


def recall(domain: str, slot: str, text: str, turns: Sequence[Turn]) -> str | None:
    """The value that "the same" refers to: the slot's latest, by preference in another domain."""
    told = [
        (other in text.lower() and other != domain, other != domain, number, value)
        for number, turn in enumerate(turns)
        for intent, other, other_slot, value in turn
        if intent in ("inform", "recommend")
        and bare_slot(other_slot) == bare_slot(slot)
        and value not in ("", "none", "dontcare")
    ]
    return max(told)[-1] if told else None


def _domains(turn: Turn) -> list[str]:
    return list(dict.fromkeys(domain for _, domain, *_ in turn if domain in DOMAINS))
