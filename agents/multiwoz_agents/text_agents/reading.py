"""The script's reading of the simulated user's words, in any world.

The spotter finds the values. Each is then said back in the words of every slot that could have it,
and belongs to the slot whose phrase is really there.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from multiwoz_gym import Act, World
from multiwoz_gym.domain.schema import Domain, Slot
from multiwoz_gym.english import Span, spotter_of, words_of
from multiwoz_gym.english.lexicon import folded

_SENTENCE_END = re.compile(r"[.?!](?: |$)")
_LEAD = re.compile(
    r"(?:(?:as for the .*?|about .*(?=, could)|yes|no|sorry|as i said), )*(?:"
    r"(?P<request>(?:could|can) you tell me|may i know)|(?P<dontcare>i don't care)"
    r"|(?P<pick>any of them.*|which one do you.*)|(?P<booking>(?:could you|please) book|it is)"
    r"|i'm (?:also )?looking for|i (?:also |still )?need|i'd like to find|i would like|i asked for"
    r"|how about|could you try|please make it|i'll take|perhaps"
    r"|(?P<nothing>(?:thank|great, thanks|hello|goodbye|bye|that(?:'s| is| sounds)|not yet"
    r"|i don't need a booking|i didn't follow|just that|i'm losing).*"
    r"|(?:yes|no|please)(?=\W*$))|)\b"
)
# A list of phrases has each of these once, at its start.
_SHARED_START = re.compile(r"^(?:with |without |in (?=the ))")
_UNKNOWN = re.compile(
    r"\b(?!(?:an?|one|and|or|please|instead)\b)\w[^\0,?]*?(?= ?(?:[\0,?]|\.?$| (?:one|instead)\b))"
)


class _Phrase(NamedTuple):
    start: int
    end: int
    slot: str = ""
    value: str = ""


def read_turn(world: World, text: str, topic: str, asked: Collection[str]) -> list[Act]:
    """Return a user's acts, given the domain last spoken of and the slots just asked for."""
    plain, spans = folded(text), spotter_of(world).spot(text, lambda meaning: bool(meaning.value))
    ends = [e.end() for e in _SENTENCE_END.finditer(plain) if not _within(e.end(), spans)]
    acts: list[Act] = []
    for start, end in zip([0, *ends], [*ends, len(plain)], strict=True):
        own = [Span(a - start, b - start, m) for a, b, m in spans if start <= a < end]
        sentence = _Sentence(plain[start:end].rstrip(), own, asked)
        if not sentence.text or sentence.kind == "nothing":
            continue
        named = {m.domain for span in own for m in span.meanings}
        domains = [
            domain
            for name, domain in world.domains.items()
            if name in (topic, *named) or folded(words_of(domain).noun) in sentence.text
        ]
        readings = [(domain, sentence.phrases(domain)) for domain in domains]
        if readings:
            domain, phrases = max(readings, key=lambda each: sentence.fit(each[0], each[1], topic))
            topic = domain.name
            acts += sentence.acts(domain, phrases)
    return acts


def _within(place: int, spans: list[Span]) -> bool:
    return any(span.start < place < span.end for span in spans)


class _Sentence:
    def __init__(self, text: str, spans: list[Span], asked: Collection[str]) -> None:
        lead = _LEAD.match(text)
        self.text, self._spans, self._asked = text, spans, asked
        self.kind, self._start = (lead.lastgroup, lead.end()) if lead else (None, 0)

    def phrases(self, domain: Domain) -> list[_Phrase]:
        """What the sentence holds if it is about a domain. The longer of two phrases counts."""
        words = words_of(domain)
        found = [*(self._topics if self.kind in ("request", "dontcare") else self._wishes)(domain)]
        found += [p for noun in (words.noun, words.books) if noun for p in self._find(noun)]
        kept: list[_Phrase] = []
        for phrase in sorted(found, key=lambda each: self._rank(domain, each)):
            is_free = all(phrase.end <= other.start or other.end <= phrase.start for other in kept)
            if is_free and (phrase.start >= self._start or not phrase.slot):
                kept.append(phrase)
        return kept

    def _rank(self, domain: Domain, phrase: _Phrase) -> tuple[int, bool, bool]:
        slot = domain.by_name.get(phrase.slot)
        is_detail = slot is not None and slot.role == "booking"
        is_misplaced = bool(slot) and is_detail != (self.kind == "booking")
        return phrase.start - phrase.end, phrase.slot not in self._asked, is_misplaced

    def fit(self, domain: Domain, phrases: list[_Phrase], topic: str) -> tuple[bool, int, bool]:
        """The user names a domain whenever it turns to one."""
        words = words_of(domain)
        nouns = {name for name, own in words.slots.items() if own.place == "noun"}
        is_named = any(
            p.slot in nouns or self.text[p.start : p.end] == folded(words.noun) for p in phrases
        )
        is_topic = domain.name == topic
        return is_named or is_topic, sum(p.end - p.start for p in phrases), is_topic

    def acts(self, domain: Domain, phrases: list[_Phrase]) -> list[Act]:
        values = {phrase.slot: phrase.value for phrase in sorted(phrases) if phrase.slot}
        if self.kind == "request":
            return [["request", domain.name, slot, ""] for slot in values]
        if self.kind is None:
            values |= self._unknown_wish(domain, phrases)
        return [["inform", domain.name, *pair] for pair in values.items() or [("", "")]]

    def _find(self, words: str, slot: str = "", value: str = "") -> Iterator[_Phrase]:
        words, text, at = folded(words), self.text, -1
        while (at := text.find(words, at + 1)) >= 0:
            end = at + len(words)
            if not (text[at - 1 : at].isalnum() or re.match(r"\w|[.:]\d", text[end : end + 2])):
                yield _Phrase(at, end, slot, value)

    def _topics(self, domain: Domain) -> Iterator[_Phrase]:
        for name, words in words_of(domain).slots.items():
            if self.kind == "dontcare" or words.slot.role != "booking":
                for topic in (words.topic(), f"the {words.label}"):
                    yield from self._find(topic, name, "dontcare")
        yield from self._find("the reference number", domain.reference_slot)

    def _wishes(self, domain: Domain) -> Iterator[_Phrase]:
        words = words_of(domain).slots
        for slot, value in dict.fromkeys(self._candidates(domain)):
            wish = words[slot.name].wish(value)
            for phrase in self._find(_SHARED_START.sub("", wish), slot.name, value):
                starts = re.findall(r"\bwith(?:out)? ", self.text[: phrase.start])
                if slot.kind != "yes-no" or wish.startswith(("that ", *starts[-1:])):
                    yield phrase
            if slot.role == "name":
                yield from self._find(words[slot.name].value(value), slot.name, value)

    def _candidates(self, domain: Domain) -> Iterator[tuple[Slot, str]]:
        for slot in dict.fromkeys([*domain.tracked, *domain.having("name")]):
            if slot.kind == "yes-no":
                yield from ((slot, "yes"), (slot, "no"))
            for meaning in (meaning for span in self._spans for meaning in span.meanings):
                if meaning.value and (meaning.domain, meaning.slot) == (domain.name, slot.name):
                    yield slot, meaning.value
                elif not meaning.domain and slot.kind != "yes-no":
                    yield from [(slot, meaning.value)] * bool(domain.read(slot, meaning.value))

    def _unknown_wish(self, domain: Domain, phrases: list[_Phrase]) -> dict[str, str]:
        """A value that no row has, such as a cuisine, is what is left where a slot's would be."""
        rest = list(self.text)
        for start, end, *_ in (_Phrase(0, self._start), *phrases):
            rest[start:end] = "\0" * (end - start)
        left = re.sub(r"\b(?:with|without|in)(?= \0)", "\0", "".join(rest))
        taken = {phrase.slot for phrase in phrases}
        for unknown in _UNKNOWN.findall(left):
            for name, words in words_of(domain).slots.items():
                is_open = words.slot.kind == "text" and words.slot in domain.tracked
                before, _, after = folded(words.wish("\0")).partition("\0")
                found = re.fullmatch(f"{re.escape(before)}(.+){re.escape(after)}", unknown)
                if is_open and found and before and name not in taken:
                    return {name: found[1]}
            described = [w for w in words_of(domain).slots.values() if w.place]
            if described:
                return {max(described, key=lambda w: len(domain.values(w.slot))).slot.name: unknown}
        return {}
