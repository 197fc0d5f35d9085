"""A corpus's dialogues in the notation: beliefs from its states, and placeholders for values."""

import re
from collections.abc import Iterator, Sequence

from multiwoz_agents.demonstrations.corpus import CorpusDialogue, turn_acts
from multiwoz_agents.end_to_end.beliefs import Beliefs, spelled
from multiwoz_agents.end_to_end.labelling import DialogueWriter
from multiwoz_agents.end_to_end.notation import WITHDRAWN, Changes, WrittenDialogue, plain
from multiwoz_agents.user_fitting.labels import human_dialogue
from multiwoz_agents.user_fitting.likeness import judge_labels
from multiwoz_gym import Act
from multiwoz_gym.cambridge.compiled.replay import RecordedExchange
from multiwoz_gym.cambridge.ontology import SLOTS
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.values import squashed
from multiwoz_gym.domain.world import BeliefState
from multiwoz_gym.english import spotter_of
from multiwoz_gym.text.hearing.cues import NEGATION

_FACILITIES = {"parking": r"(?:free )?parking", "internet": r"(?:free )?(?:internet|wi.?fi)"}
_UNIT = r"(?: ?(?:pounds?|gbp|minutes?))?"
_SPOTTED = ("name", "address", "phone", "postcode", "train id")
_REFERENCE = re.compile(r"\b(?=[a-z]*\d)[a-z\d]{8}\b")
_SPLIT_ADDRESS = re.compile(r"\[address\](?:,?(?: in)? \[address\])+")


def written_dialogue(record: CorpusDialogue) -> WrittenDialogue:
    """Return a dialogue between people, with the rewards that the served judge gives its labels."""
    labels = human_dialogue(record)
    answers = [*(each.system_acts for each in labels.exchanges[1:]), labels.last_system_acts]
    writer, turns = DialogueWriter(labels.goal), record["turns"]
    for at, (user, system) in enumerate(zip(turns[::2], turns[1::2], strict=False)):
        so_far = [*labels.exchanges[: at + 1], RecordedExchange(answers[at], user["state"], [])]
        judge = judge_labels(labels._replace(exchanges=so_far, last_system_acts=[]))
        words, acts = user["utterance"], turn_acts(system)
        changes = _changes(user["state"], writer.beliefs, words)
        reply = delexicalised(system["utterance"], acts)
        writer.add(words, changes, turn_acts(user), acts, reply, judge)
    return writer.dialogue()


def _changes(state: BeliefState, beliefs: Beliefs, words: str) -> Changes:
    """A state may hold a place that only the system named, and a model would learn to invent it."""
    changes: Changes = {}
    named = {m.value for span in spotter_of(CAMBRIDGE).spot(plain(words)) for m in span.meanings}
    for domain, slots in state.items():
        for slot, stated in slots.items():
            value = spelled(domain, slot, stated.rpartition("|")[2]) if stated else WITHDRAWN
            if value in (None, beliefs.values[domain].get(slot, WITHDRAWN)):
                continue
            is_place = slot == "name" or (domain == "taxi" and slot in ("departure", "destination"))
            if is_place and value not in named and squashed(value) not in squashed(words):
                value = WITHDRAWN
            if value != beliefs.values[domain].get(slot, WITHDRAWN):
                changes.setdefault(domain, {})[slot] = value
    return changes


def delexicalised(utterance: str, acts: Sequence[Act]) -> str:
    """Return a system's words in lower case, with a slot's name in brackets for each value.

    :param acts: Their labels. A name or a code that these miss is found by its spelling.
    """
    text = plain(utterance)
    for slot, pattern in _wordings(text, acts):
        # The lookahead keeps a value from being found inside an earlier placeholder.
        text = re.sub(rf"(?<![\w:])(?:{pattern})(?![\w:]|[a-z ]*\])", f"[{slot}]", text, count=1)
    for start, end, meanings in reversed(spotter_of(CAMBRIDGE).spot(text)):
        slots = [m.slot for m in meanings if m.value and m.slot in _SPOTTED]
        if slots and not {"[", "]"} & set(text[start:end]):
            text = f"{text[:start]}[{slots[0]}]{text[end:]}"
    text = _REFERENCE.sub("[ref]", text)
    return _SPLIT_ADDRESS.sub("[address]", text)


def _wordings(text: str, acts: Sequence[Act]) -> Iterator[tuple[str, str]]:
    """Each told value's slot, with a pattern for its words. The longest comes first."""
    for intent, domain, slot, labelled in sorted(acts, key=lambda act: -len(act[3])):
        value, is_choice = plain(labelled), intent == "select" and slot not in ("name", "train id")
        if intent == "request" or is_choice or slot not in SLOTS.get(domain, ()):
            continue
        if slot in _FACILITIES:
            if not NEGATION.search(text):
                yield slot, _FACILITIES[slot]
        elif slot in ("price", "duration", "entrance fee"):
            if re.search(r"\d|^free$", value):  # Other labels cover a clause: "we don't know".
                yield slot, re.escape(value) + _UNIT
        elif value:
            yield slot, re.escape(value)
