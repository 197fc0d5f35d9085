"""The corpus's turns as examples."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from multiwoz_agents.demonstrations.corpus import CorpusDialogue, turn_acts
from multiwoz_agents.language.nlu_training.labelling import (
    AMENITIES,
    Example,
    closed_value,
    closed_values,
    without_case_or_spaces,
)
from multiwoz_agents.language.nlu_training.phrases import SAME_WORDS
from multiwoz_gym import DOMAINS
from multiwoz_gym.text.utterances import SAME, Mention, Span, bare_slot, context_of, tidy


def corpus_examples(dialogues: Iterable[CorpusDialogue]) -> Iterator[Example]:
    for dialogue in dialogues:
        history = [turn_acts(turn) for turn in dialogue["turns"]]
        for number, turn in enumerate(dialogue["turns"]):
            text = tidy(turn["utterance"])
            mentions = (
                _mention(act, turn["utterance"], text)
                for acts in turn["dialogue_acts"].values()
                for act in acts
                if act["domain"] in (*DOMAINS, "general")
            )
            yield Example(context_of(history[:number]), text, tuple(filter(None, mentions)))


def _mention(act: Mapping[str, Any], utterance: str, text: str) -> Mention | None:
    """None for a value, such as "nearby" for an area, that the model has no class for."""
    intent, domain, slot = act["intent"], act["domain"], bare_slot(act["slot"])
    value = tidy(act.get("value", ""))
    span = _find(value, act.get("start"), utterance, text)
    if slot in AMENITIES and intent != "request" and without_case_or_spaces(value) in ("", "free"):
        return Mention(intent, domain, slot, "yes")
    if value in ("", "dontcare"):
        return Mention(intent, domain, slot, value)
    unsaid = span is None and value.lower()[:4] not in text.lower()
    if slot in SAME_WORDS and unsaid and "same" in text.lower():
        return Mention(intent, domain, slot, SAME)
    if not closed_values(domain, slot):
        return Mention(intent, domain, slot, value if span else value.lower(), span)
    known = closed_value(domain, slot, value)
    return Mention(intent, domain, slot, known, span) if known else None


def _find(value: str, start: object, utterance: str, text: str) -> Span | None:
    """Tidying moves a value, so this is its occurrence nearest to the old place."""
    if not isinstance(start, int) or not value:
        return None
    before = len(tidy(utterance[:start]))
    spans = (found.span() for found in re.finditer(re.escape(value), text))
    return min(spans, key=lambda span: abs(span[0] - before), default=None)
