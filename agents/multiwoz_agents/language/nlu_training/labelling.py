"""Labelled utterances, and the classes that a network learns from them."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from multiwoz_agents.language.nlu_training.phrases import VALUE_WORDS
from multiwoz_gym.cambridge.database import column_values
from multiwoz_gym.text.decoding import Labels
from multiwoz_gym.text.utterances import SAME, Mention
from multiwoz_gym.text.values import NUMBER_WORDS

AMENITIES = ("internet", "parking")
# A rarer value is not worth a class of its own.
_MIN_EXAMPLES = 5


class Example(NamedTuple):
    """An utterance with its context and its acts."""

    context: str
    """The earlier turns, as `context_of` sums them up."""
    text: str
    mentions: tuple[Mention, ...]

    @property
    def speaker(self) -> str:
        return self.context.partition(" ")[0]


def labels_of(examples: Iterable[Example]) -> Labels:
    """Return the classes that are needed to tell some examples' acts apart."""
    said = [(example.speaker, mention) for example in examples for mention in example.mentions]
    counts = Counter(cue(mention) for _, mention in said if not is_copied(mention))
    acts = {(speaker, act.slot, act.intent, act.domain) for speaker, act in said}
    return Labels(
        cues=sorted(name for name, count in counts.items() if count >= _MIN_EXAMPLES),
        slots=sorted({mention.slot for _, mention in said if is_copied(mention)}),
        intents=sorted({mention.intent for _, mention in said}),
        domains=sorted({mention.domain for _, mention in said}),
        acts=[list(act) for act in sorted(acts)],
    )


def is_copied(mention: Mention) -> bool:
    """Return whether a network copies an act's value from the text, and does not classify it."""
    closed = closed_values(mention.domain, mention.slot) or mention.value == SAME
    return mention.span is not None and not closed


def cue(mention: Mention) -> str:
    """Return the class of an act whose value is not copied."""
    return mention.slot + (f"={mention.value}" if mention.value else f"?{mention.intent}")


@cache
def closed_values(domain: str, slot: str) -> tuple[str, ...]:
    """Return the few values of a slot that is classified, as in the corpus. Others have none."""
    return {
        "type": tuple(column_values(domain, slot)) if domain == "attraction" else (),
        "area": tuple(column_values("hotel", "area")),
        "day": tuple(column_values("train", "day")),
        "price range": tuple(column_values("hotel", "pricerange")),
        "stars": tuple("012345"),
        **dict.fromkeys(AMENITIES, ("yes", "no")),
    }.get(slot, ())


def closed_value(domain: str, slot: str, written: str) -> str | None:
    """Return the value that words such as "the north side" or "four" stand for, if just one."""
    found = [
        value
        for value in closed_values(domain, slot)
        if any(
            without_case_or_spaces(spelling) in without_case_or_spaces(written)
            for spelling in _spellings(value)
        )
    ]
    if written.lower() in found:
        return written.lower()
    return found[0] if len(found) == 1 and "not " not in written.lower() else None


def without_case_or_spaces(value: str) -> str:
    """Return a value as ConvLab compares it when it scores an NLU: without case or spaces."""
    return "".join(value.split()).lower()


def _spellings(value: str) -> tuple[str, ...]:
    others = (NUMBER_WORDS[int(value)],) if value.isdigit() else VALUE_WORDS.get(value, ())
    return (value, *others)
