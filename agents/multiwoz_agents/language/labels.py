"""What the model can tell apart."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from multiwoz_agents.language.context import SAME
from multiwoz_agents.language.text import Example, Mention
from multiwoz_agents.language.values import closed_values

# A rarer value is not worth a class of its own.
_MIN_EXAMPLES = 5


@dataclass(frozen=True)
class Labels:
    """An act is a cue or a copied value, together with an intent and a domain.

    A cue is a slot with one of a few values (`area=north`), or an act that has no value
    (`phone?request`). It is the same in all domains, so what is learnt in one serves the others.
    """

    cues: list[str]
    slots: list[str]
    intents: list[str]
    domains: list[str]
    # The combinations of speaker, slot, intent and domain that training showed.
    acts: list[list[str]]

    @classmethod
    def of(cls, examples: Iterable[Example]) -> "Labels":
        said = [(example.speaker, mention) for example in examples for mention in example.mentions]
        counts = Counter(cue(mention) for _, mention in said if not is_copied(mention))
        acts = {(speaker, act.slot, act.intent, act.domain) for speaker, act in said}
        return cls(
            cues=sorted(name for name, count in counts.items() if count >= _MIN_EXAMPLES),
            slots=sorted({mention.slot for _, mention in said if is_copied(mention)}),
            intents=sorted({mention.intent for _, mention in said}),
            domains=sorted({mention.domain for _, mention in said}),
            acts=[list(act) for act in sorted(acts)],
        )

    @cached_property
    def cue_numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.cues)}

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


def is_copied(mention: Mention) -> bool:
    closed = closed_values(mention.domain, mention.slot) or mention.value == SAME
    return mention.span is not None and not closed


def cue(mention: Mention) -> str:
    if not mention.value:
        return f"{mention.slot}?{mention.intent}"
    return f"{mention.slot}={mention.value}"


def read_cue(name: str) -> tuple[str, str, str]:
    """A cue's slot, its value, and the intent if the cue fixes it."""
    slot, has_value, value = name.partition("=")
    if has_value:
        return slot, value, ""
    slot, _, intent = name.partition("?")
    return slot, "", intent
