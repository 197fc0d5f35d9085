"""Whether the listener can account for the words around a value.

No list foresees every way to deny a value or to give it to something else. So the list here is of
the words that do neither, and a value among any others is not taken on trust.
"""

import re
from enum import IntEnum
from functools import lru_cache
from importlib.resources import files
from string import ascii_lowercase
from weakref import WeakKeyDictionary

from multiwoz_gym.domain.world import World
from multiwoz_gym.english import spotter_of, words_of
from multiwoz_gym.english.lexicon import folded, key_of
from multiwoz_gym.text.hearing import cues
from multiwoz_gym.text.hearing.cues import LABEL, NAME, VALUE
from multiwoz_gym.text.hearing.sentences import MarkedSpan, Sentence
from multiwoz_gym.text.hearing.situation import Situation

_PLAIN = frozenset(files(__package__).joinpath("plain_words.txt").read_text("utf-8").split())
_WORD = re.compile(r"\d*[^\W\d_A-Z][^\W_A-Z]*(?:'[a-z]+)?|[🤥🙃😉😜🤡👎⛔🚫❌✗✘]")
_TYPOS = range(6, 14)  # Shorter words are too often one letter from another.
_NOUN = re.compile(" D")
_LONGER = re.compile(r"-\d+\b(?![:.]\d)")
_ENDING = re.compile("(?:s|es|d|ed|ings?|ly|ers|r|er|st|est)$")


class Remark(IntEnum):
    """What words that tell no value may do to the values around them."""

    HARMLESS = 0
    STRANGE = 1
    """The user can't account for them, so it won't rely on an answer beside them."""
    POINTED = 2
    """They also point at what was said, or are mostly strange, so it won't rely on any detail."""
    AMENDING = 3
    """They are plain, but speak of a change: "for the next day", or "with a 7 at the end"."""


_own_words: WeakKeyDictionary[World, frozenset[str]] = WeakKeyDictionary()


@lru_cache(maxsize=2**12)
def is_plain_word(word: str) -> bool:
    """Return whether a word in lower case is a form of one that neither denies nor misleads."""
    word = word if word in _PLAIN else word.removesuffix("'s")
    stems = {word[:at] for at in range(3, len(word)) if _ENDING.fullmatch(word, at)}
    stems |= {stem + "e" for stem in stems} | {s[:-1] for s in stems if s[-1] == s[-2]}
    stems |= {stem[:-1] + "y" for stem in stems if stem[-1] == "i"}
    return not _PLAIN.isdisjoint({word, *stems}) or not word.strip("x")


@lru_cache(maxsize=2**12)
def _is_typo(word: str) -> bool:
    """Whether a long word is a plain one that lacks a letter, and is none that tells of change."""
    mended = (word[:at] + c + word[at:] for at in range(1, len(word)) for c in ascii_lowercase)
    plain = [each for each in mended if not _PLAIN.isdisjoint((each, each.rstrip("sd")))]
    changes = cues.AMENDING, cues.REPLACING, cues.UNBOOKED
    return bool(plain) and not any(cue.search(each) for cue in changes for each in plain)


def _words_of_world(world: World) -> frozenset[str]:
    if world not in _own_words:
        texts = (
            f"{slot.slot.key} {slot.statement('yes')} {slot.wish('yes')} {slot.fact('yes')}"
            for domain in world.domains.values()
            for slot in words_of(domain).slots.values()
        )
        _own_words[world] = frozenset(_WORD.findall(folded(" ".join(texts))))
    return _own_words[world]


def strange_words(situation: Situation, sentence: Sentence, start: int, end: int) -> list[str]:
    """Return the words that are neither plain, nor the world's, nor in a row that was found."""
    world, strange = situation.world, []
    for found in _WORD.finditer(sentence.plain, start, end):
        if is_plain_word(word := found[0]):
            continue
        is_title = sentence.text[found.start()].isupper() and _NOUN.match(found.string, found.end())
        is_own = is_title or word in _words_of_world(world) or word in situation.words
        is_own = is_own or spotter_of(world).knows(key_of(word))
        if cues.NEGATION.search(word) or not (is_own or (len(word) in _TYPOS and _is_typo(word))):
            strange.append(word)
    return strange


def is_plainly_told(situation: Situation, sentence: Sentence, mention: MarkedSpan) -> bool:
    """Return whether all the words of a value's own clause are accounted for."""
    start, end = sentence.clause(mention.start)
    end = sentence.asks_from if mention.start < sentence.asks_from < end else end
    may_deny = (
        sentence.has_yes_no or sentence.plain.count(VALUE, start, end) > mention.end - mention.start
    )
    strange = strange_words(situation, sentence, start, end)
    return not (
        any(not (may_deny and cues.NEGATIVE_WORD.search(word)) for word in strange)
        or sentence.follows(cues.NOT_ITS_OWN, mention)
        or _LONGER.match(sentence.text, mention.end)
    )


def amends(situation: Situation, sentence: Sentence) -> bool:
    """Return whether plain words change a value, as "for the next day" or "plus one" do."""
    return any(_amends(situation, sentence, *clause) for clause in sentence.clauses)


def _amends(situation: Situation, sentence: Sentence, start: int, end: int) -> bool:
    plain, end = sentence.plain, min(end, sentence.asks_from)
    clause, own = plain[start:end], [m for m in sentence.mentions if start <= m.start < end]
    words = cues.AMENDING.findall(clause)
    words += [] if any(situation.former.values()) else cues.REPLACING.findall(clause)
    if cues.IF.search(clause) or ("|" in plain and ": V" in clause):
        return False
    is_judged = any(m.is_judged for m in own)
    if cues.SHIFTED.search(clause) and not cues.OFFER_OF_HELP.search(clause):
        return True
    if not is_judged and " be " not in clause and any(word.endswith("ed") for word in words):
        return True
    if is_judged or NAME in clause:
        return False
    if any(_is_stray(situation, sentence, mention) for mention in own):
        return True
    return bool(words) and not (
        cues.OFFER_OF_HELP.search(plain, sentence.part(start)[0], end)
        or cues.COURTESY.match(clause)
        or cues.APOLOGY.search(clause)
    )


def _is_stray(situation: Situation, sentence: Sentence, mention: MarkedSpan) -> bool:
    """Whether a span is a bare number that is no value, no measure and none of the user's."""
    (kind, *_, number), *others = mention.meanings
    wishes = (wish for own in situation.given.values() for wish in own.values())
    is_bare = (
        kind == "number" and not others and sentence.text[mention.start : mention.end].isalnum()
    )
    is_measure = any(cue.match(sentence.plain, mention.end) for cue in (cues.COMPARED, cues.UNIT))
    return is_bare and not is_measure and number not in wishes


def remark(situation: Situation, sentence: Sentence, told: set[str]) -> Remark:
    """Return the worst that a sentence's clauses may do, of those that tell nothing themselves.

    :param told: The slots that the reply has told so far.
    """
    plain, worst = sentence.plain, Remark.HARMLESS
    if "i mean" in plain and not any(m.is_judged or m.rows for m in sentence.mentions):
        worst = Remark.STRANGE
    for start, end in sentence.clauses:
        strange = strange_words(situation, sentence, start, end)
        strange = [word for word in strange if not cues.REPLACING.fullmatch(word)]
        if not strange or (not told and cues.APOLOGY.search(plain, start, end)):
            continue
        clause, own = plain[start:end], [m for m in sentence.mentions if start <= m.start < end]
        if not told or cues.EXCUSED.search(clause) or sentence.has_yes_no or VALUE in clause:
            strange = [word for word in strange if not cues.NEGATIVE_WORD.search(word)]
        labels = {meaning.slot for m in own if m.mark == LABEL for meaning in m.meanings}
        is_service = end > sentence.asks_from and cues.SERVING.search(plain, sentence.asks_from)
        if not strange or is_service or any(m.is_judged or m.mark == NAME for m in own):
            continue
        if labels & told or (not labels and cues.POINTING.search(clause)):
            return Remark.POINTED
        if not labels and 2 * len(strange) >= len(_WORD.findall(clause)) and not own:
            return Remark.POINTED if NAME not in plain else worst
        if not (cues.COURTESY.match(clause) or cues.UNKNOWN.search(clause) or NAME in plain):
            worst = Remark.STRANGE
    return worst
