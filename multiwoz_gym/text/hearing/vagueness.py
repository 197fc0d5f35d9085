"""Descriptions of an entity that have none of the world's values, so that the user must ask."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from multiwoz_gym.english import words_of
from multiwoz_gym.english.lexicon import key_of
from multiwoz_gym.text.hearing import cues
from multiwoz_gym.text.hearing.accounting import is_plain_word, strange_words
from multiwoz_gym.text.hearing.claims import Claim
from multiwoz_gym.text.hearing.cues import NAME
from multiwoz_gym.text.hearing.sentences import MarkedSpan, Sentence
from multiwoz_gym.text.hearing.situation import Situation, abbreviates
from multiwoz_gym.text.hearing.subjects import Referent

_WORD = re.compile("[a-z]{3,}")


class Vague(NamedTuple):
    """A doubt, unless the same reply tells one of some slots."""

    claim: Claim
    settled_by: list[str]


def of_label(
    situation: Situation, sentence: Sentence, subject: Referent, label: MarkedSpan
) -> Iterator[Vague]:
    """Doubt a slot that is spoken of with no value, as in "it won't cost much"."""
    domain, plain = subject.domain, sentence.plain
    columns = {slot.name for slot in domain.columns.values() if slot.role != "name"}
    slots = [slot for slot in label.slots(domain.name) if slot in columns]
    before = plain[sentence.part(label.start)[0] : label.start]
    if domain.ride or not slots or not (_is_of_entity(before) or before.strip() == "the"):
        return
    if not (
        cues.NO_CLAIM.search(plain)
        or cues.UNKNOWN.search(plain)
        or sentence.follows(cues.SAYS_NO_MORE, label)
        or _has_value(situation, sentence, subject, label, slots[0])
    ):
        for row in subject.rows[:1]:
            yield Vague(Claim(domain.name, row, slots[0], "", "faint"), slots)


def _has_value(
    situation: Situation, sentence: Sentence, subject: Referent, label: MarkedSpan, slot: str
) -> bool:
    """Whether a value follows that is no bare number, or the label ends a part of the true one."""
    if to_come := cues.VALUE_TO_COME.match(sentence.plain, label.end):
        value = next(each for each in sentence.mentions if each.end >= to_come.end())
        is_bare = value.meanings[0].kind == "number" and not value.is_judged
        return not is_bare or sentence.only_bounds(value, False)
    words = key_of(" ".join(sentence.text[: label.end].split()[-2:]))
    return any(words in key_of(situation.truth(subject.domain, r, slot)) for r in subject.rows)


def of_strange_words(
    situation: Situation, sentence: Sentence, subject: Referent
) -> Iterator[Vague]:
    """Doubt what or where an entity is, after "it's a MacBook" or "it's in Paris"."""
    domain, plain = subject.domain, sentence.plain
    for word in _WORD.finditer(plain, 0, sentence.asks_from) if subject.rows else ():
        if is_plain_word(word[0]) or not strange_words(situation, sentence, *word.span()):
            continue
        at, is_proper = word.start(), sentence.text[word.start()].isupper()
        before = plain[sentence.part(at)[0] : at]
        if domain.ride or not _is_of_entity(before) or cues.NEGATION.search(before):
            continue
        searched = [words_of(domain).slots[s.name] for s in domain.having("search")]
        searched = [words for words in searched if words.slot.kind == "text"]
        if cues.precedes(cues.IDENTITY, plain, at) and cues.PHRASE_END.match(plain, word.end()):
            searched.sort(key=lambda own: (own.place != "noun", not own.place, not own.describes))
            for slot in (words.slot.name for words in searched[:1] if is_proper or words.place):
                claim = Claim(domain.name, subject.rows[0], slot, "", "faint")
                # A proper noun is another kind, even beside the true one.
                yield (
                    Vague(claim._replace(verdict="unsure"), [])
                    if is_proper
                    else Vague(claim, [slot])
                )
        elif is_proper and (way := cues.PLACING.search(before)):
            slots = [w.slot.name for w in searched if w.preposition.removesuffix(" the") == way[1]]
            cells = (situation.truth(domain, subject.rows[0], s) for s in domain.by_name)
            is_known = any(abbreviates(cell, sentence.text[at:]) for cell in cells)
            for slot in () if is_known or cues.precedes(cues.NEAR, plain, at) else slots[:1]:
                yield Vague(Claim(domain.name, subject.rows[0], slot, "", "faint"), slots)


def _is_of_entity(before: str) -> bool:
    return NAME in before or bool(cues.ITS_OWN.match(before))
