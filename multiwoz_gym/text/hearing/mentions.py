"""Deciding what each spotted span of a passage is: a name, a value, a label or a noun."""

import re

from multiwoz_gym.english import Meaning, Span, spotter_of, words_of
from multiwoz_gym.english.lexicon import folded
from multiwoz_gym.text.hearing import cues
from multiwoz_gym.text.hearing.accounting import is_plain_word
from multiwoz_gym.text.hearing.cues import LABEL, NAME, NOUN, VALUE
from multiwoz_gym.text.hearing.sentences import MarkedSpan
from multiwoz_gym.text.hearing.situation import Situation

_OF_SLOTS = ("label", "cue")
_ACRONYM = re.compile("[A-Z]{1,3}")
_LINK = len(" are the ")


class MentionFinder:
    """Finds the mentions of one reply, in the domains that either side has raised."""

    def __init__(self, situation: Situation) -> None:
        self._situation, self._domains = situation, situation.world.domains
        self._spotter, self._raised = spotter_of(situation.world), set(situation.given)

    def is_label(self, text: str) -> bool:
        """Return whether a text only names a slot."""
        spans = self._spotter.spot(text)
        return bool(spans) and all(any(m.kind == "label" for m in s.meanings) for s in spans)

    def find(self, text: str) -> tuple[str, list[MarkedSpan]]:
        """Return a text as the `cues` read it, and its mentions."""
        lower = folded(text)
        idioms = [found.span() for found in cues.IDIOM.finditer(lower)]
        marked, mentions = list(lower), list[MarkedSpan]()
        for start, end in idioms:
            marked[start:end] = "x" * (end - start)
        for span in self._spotter.spot(text, self._is_possible, self._situation.lexicon):
            is_idiom = any(start <= span.start and span.end <= end for start, end in idioms)
            if not is_idiom and (mention := self._mention(span, text, lower, mentions[-1:])):
                marked[span.start : span.end] = mention.mark * (span.end - span.start)
                mentions.append(mention)
        if others := {m.domain for m in mentions if m.mark == NAME} - self._raised:
            self._raised |= others
            return self.find(text)
        return "".join(marked), mentions

    def _is_possible(self, meaning: Meaning) -> bool:
        is_raised = not meaning.domain or meaning.domain in self._raised
        return is_raised or meaning.kind in ("name", "domain")

    def _is_name(self, meaning: Meaning) -> bool:
        slot = self._domains[meaning.domain].name_slot if meaning.value and meaning.slot else None
        return slot is not None and slot.name == meaning.slot

    def _mention(
        self, span: Span, text: str, lower: str, last: list[MarkedSpan]
    ) -> MarkedSpan | None:
        start, end, _ = span
        # The state IN is not the word "in".
        is_upper = text[start:end].isupper()
        meanings = tuple(m for m in span.meanings if is_upper or not _ACRONYM.fullmatch(m.value))
        labels = {m[1:3] for each in last if start - each.end < _LINK for m in each.meanings}
        values = {m[1:3] for m in meanings if m.kind == "value"}
        if any(each.mark == LABEL for each in last) and labels & values:  # A city, or its airport.
            meanings = tuple(meaning for meaning in meanings if not self._is_name(meaning))
        is_known = any(meaning.kind in ("name", "value") for meaning in meanings)
        names = [m for m in filter(self._is_name, meanings) if m.kind != "code" or not is_known]
        if names and not self._ends_a_ride(lower, start):
            name = self._name(span, names, text, lower)
            if name:
                return name
        meanings = tuple(meaning for meaning in meanings if not self._is_name(meaning))
        kinds = {meaning.kind for meaning in meanings}
        # "The hotel" is the domain's noun, and "a hotel" may be a kind of one.
        is_noun = "domain" in kinds and not cues.precedes(cues.ONE_OF_A_KIND, lower, start)
        if owners := self._owners(meanings, lower, start):
            return MarkedSpan(start, end, NOUN, owners)
        is_label = "label" in kinds and cues.OPENS.match(lower, end)
        if kinds - {"domain", *_OF_SLOTS} and not (is_noun or is_label):
            told = tuple(meaning for meaning in meanings if meaning.kind not in _OF_SLOTS)
            return MarkedSpan(start, end, VALUE, told) if lower[start:end] != "one" else None
        if "label" in kinds or ("cue" in kinds and "domain" not in kinds):
            labelled = {m.domain for m in meanings if m.kind == "label"}
            own = [m for m in meanings if m.kind == ("label" if m.domain in labelled else "cue")]
            slots = (self._domains[m.domain].by_name.get(m.slot) for m in own)
            is_yes_no = any(slot and slot.kind == "yes-no" for slot in slots)
            return MarkedSpan(start, end, LABEL, tuple(own), is_yes_no)
        nouns = tuple(meaning for meaning in meanings if meaning.kind == "domain")
        return MarkedSpan(start, end, NOUN, nouns) if nouns else None

    def _owners(self, meanings: tuple[Meaning, ...], lower: str, start: int) -> tuple[Meaning, ...]:
        """After the talk has moved on, "your guest house" is the hotel, and tells no kind."""
        is_owner = lower.endswith(("your ", "the "), 0, start)
        return tuple(
            Meaning("domain", m.domain)
            for m in (meanings if is_owner else ())
            if m.kind == "value"
            and m.domain in self._situation.focus.keys() - self._situation.topics
            and words_of(self._domains[m.domain]).slots[m.slot].place == "noun"
        )

    def _ends_a_ride(self, lower: str, at: int) -> bool:
        rides = (name for name in self._situation.given if self._domains[name].ride)
        is_raised = any(self._situation.topics == [name] or name in lower for name in rides)
        places = tuple(f"{name}: " for name, domain in self._domains.items() if not domain.ride)
        is_labelled = lower.endswith(": ", 0, at) and not lower.endswith(places, 0, at)
        return is_raised and (is_labelled or cues.precedes(cues.BESIDE, lower, at))

    def _name(self, span: Span, names: list[Meaning], text: str, lower: str) -> MarkedSpan | None:
        """A name that is cut short, or that is a plain word, needs a capital or an introduction."""
        situation, (start, end, meanings) = self._situation, span
        words = re.sub("^[Tt]he ", "", text[start:end])
        opens_sentence = not re.search(r"[\w,] \Z", text[max(start - 2, 0) : start])
        is_any_word = words.isalpha() and opens_sentence and not cues.AFTER_NAME.match(lower, end)
        is_marked = (words[0].isupper() and not is_any_word) or not words.replace(" ", "").isalpha()
        has_other_sense = cues.PLAIN_WORD.fullmatch(lower, start, end) or any(
            m.domain and not (self._is_name(m) or self._domains[m.domain].ride) for m in meanings
        )
        candidates = []
        for meaning in names:
            kind, name, slot, value = meaning
            rows = situation.rows_called(name, value)
            is_known = bool(rows) and situation.has_source(
                self._domains[name], rows[0], slot, value
            )
            is_noun = not value.islower() and lower.endswith(("the ", " a "), 0, start)
            is_plain = words.isalpha() and (has_other_sense or is_noun or not is_known)
            is_best = rows[:1] == situation.latest.get(name, [])[:1]
            is_awaited = is_best and situation.focus.get(name) not in rows and not is_noun
            is_introduced = is_known and (is_awaited or cues.precedes(cues.OFFERING, lower, start))
            is_apart = (" " in words and " " not in value) or (kind == "hint" and opens_sentence)
            is_apart |= opens_sentence and not is_known and words.isalpha()
            if is_apart and all(map(is_plain_word, words.lower().split())):
                continue  # "Is a" is not a place called Isa, nor "So," one called So.
            if is_marked or (kind != "hint" and (is_introduced or not is_plain)):
                is_focus = situation.focus.get(name) in rows
                rank = kind == "hint", not is_known, name not in situation.topics, not is_focus
                candidates.append((rank, meaning, rows))
        if not candidates:
            return None
        _, meaning, rows = min(candidates)
        return MarkedSpan(start, end, NAME, (meaning,), domain=meaning.domain, rows=rows)
