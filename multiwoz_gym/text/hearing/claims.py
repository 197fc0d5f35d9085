"""Tying a value to its slot and its entity, and judging it against them."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from multiwoz_gym.domain.schema import BOUNDS, Domain
from multiwoz_gym.domain.values import magnitude
from multiwoz_gym.english import spotter_of, words_of
from multiwoz_gym.english.lexicon import key_of
from multiwoz_gym.english.phrases import is_definite
from multiwoz_gym.text.hearing import cues
from multiwoz_gym.text.hearing.cues import LABEL, NAME, VALUE
from multiwoz_gym.text.hearing.sentences import Mention, Sentence
from multiwoz_gym.text.hearing.situation import Situation, is_ordered, same

Verdict = Literal["true", "false", "unsure", "faint", "void"]
"""`unsure` and `faint` make the user ask, `faint` only if nothing else is told of the slot.
`void` takes back what was told."""

NO_ROW = -1
"""The row of a claim about a booking."""
_KINDS = {"number": ("number", "count"), "time": ("time",), "day": ("weekday",)}
_NOTHING_TO_PAY = ("free", "none", "0")


class Claim(NamedTuple):
    """One value that a reply gives to one slot of one entity."""

    domain: str
    row: int
    slot: str
    value: str
    verdict: Verdict
    corrects: bool = False
    """Whether it takes the place of what the reply said before."""


class Subject(NamedTuple):
    """What a stretch of a sentence is about: one of some rows, or every one of them."""

    domain: Domain
    rows: list[int]
    is_named: bool = False
    is_every: bool = False


class Judging:
    """Turns the mentions of one sentence into claims."""

    def __init__(self, situation: Situation, sentence: Sentence) -> None:
        self._situation, self._sentence = situation, sentence
        self._used: set[tuple[str, str]] = set()

    def readings(self, domain: Domain, mention: Mention) -> dict[str, str]:
        """Return the value that a mention would be of each slot that can take it."""
        found = {slot: m.value for slot, m in mention.slots(domain.name).items()}
        has_unit = any(m.kind == "value" for m in mention.meanings) and not self._is_bare(mention)
        spotter = spotter_of(self._situation.world)
        for meaning in mention.meanings:
            if meaning.kind not in _KINDS or (meaning.kind == "number" and has_unit):
                continue
            for slot in domain.slots:
                is_amount = meaning.kind == "number" and (domain.name, slot.name) in spotter.amounts
                if is_amount or slot.kind in _KINDS[meaning.kind]:
                    value = spotter.read_number(domain, slot, meaning.value) if is_amount else None
                    found.setdefault(slot.name, value or meaning.value)
        return found

    def _is_bare(self, mention: Mention) -> bool:
        text = self._sentence.text[mention.start : mention.end]
        is_number = any(meaning.kind == "number" for meaning in mention.meanings)
        return is_number and bool(re.fullmatch(r"[-\d.,]+|[A-Za-z]+", text))

    def true_rows(self, subject: Subject, slot: str, value: str) -> list[int]:
        """Return those of a subject's rows of which a value is true."""
        domain, truth = subject.domain, self._situation.truth
        rows = subject.rows if _is_column(domain, slot) else [NO_ROW]
        return [row for row in rows if same(truth(domain, row, slot), value)]

    def _labelled(self, domain: Domain, mention: Mention, slots: dict[str, str]) -> list[str]:
        """The slots that the words right beside a value give it."""
        sentence, at = self._sentence, self._sentence.mentions.index(mention)
        before, after = sentence.mentions[:at][::-1], sentence.mentions[at + 1 : at + 2]
        if (
            before
            and before[0].mark == VALUE
            and cues.ALTERNATIVE.fullmatch(sentence.between(before[0], mention))
        ):
            earlier = {s: v for s, v in slots.items() if s in self.readings(domain, before[0])}
            return self._labelled(domain, before[0], earlier) or [*earlier][: len(earlier) == 1]
        if len(slots) > 1 and (
            word := re.search(r"\b(from|to) (?:the )?\Z", sentence.plain[: mention.start])
        ):
            words = words_of(domain).slots
            if own := [s for s in slots if s in words and words[s].preposition == word[1]]:
                return own
        for label in after:
            is_next = sentence.between(mention, label) in (" ", "-", " (") and label.mark == LABEL
            is_own = is_next and not cues.OPENS.match(sentence.plain, label.end)
            if is_own and (own := [s for s in label.slots(domain.name) if s in slots]):
                return own
        for place, label in enumerate(before):
            own = [s for s in label.slots(domain.name) if s in slots and label.mark == LABEL]
            if own:
                gap, earlier = sentence.between(label, mention), before[place + 1 : place + 2]
                is_paired = any(
                    e.mark == LABEL and cues.JOINED.fullmatch(sentence.between(e, label))
                    for e in earlier
                )
                is_taken = any(
                    m.mark == VALUE and own[0] in self.readings(domain, m) for m in before[:place]
                )
                is_linked = cues.LINK.fullmatch(gap) and not gap.endswith(" for ") and not is_taken
                return own if (is_linked or cues.COPULA.fullmatch(gap)) and not is_paired else []
        return []

    def of_value(self, subject: Subject, mention: Mention) -> list[Claim]:
        """Return what a value claims of its subject."""
        sentence, domain = self._sentence, subject.domain
        readings = self.readings(domain, mention)
        labelled = (
            []
            if domain.ride and mention.meanings[0].kind == "time"
            else self._labelled(domain, mention, readings)
        )
        hinted = {s for m in sentence.mentions if m.mark == LABEL for s in m.slots(domain.name)}
        asked = {slot for own, slot in self._situation.asked if own == domain.name}
        slots = labelled or sorted(
            readings,
            key=lambda s: ((domain.name, s) in self._used, s not in hinted, s not in asked),
        )
        is_bare = self._is_bare(mention) and not mention.slots(domain.name)
        if is_bare and cues.COUNTING.match(sentence.plain, mention.end) and not labelled:
            return []
        if is_bare and not labelled:
            slots = [slot for slot in slots if slot in hinted or slot in asked]
        denies, hedges = sentence.denies(mention), sentence.hedges(mention)
        if not slots or denies is None or sentence.follows(cues.NEAR, mention):
            return []
        is_bound = sentence.follows(cues.BOUND, mention) or cues.COMPARED.match(
            sentence.plain, mention.end
        )
        if is_bound and any(m.kind in _KINDS for m in mention.meanings):
            self._used |= {(domain.name, slot) for slot in labelled}
            if not (
                cues.BY.search(sentence.plain, 0, mention.start)
                and self.true_rows(subject, slots[0], readings[slots[0]])
            ):
                return []
        for slot in slots:
            if rows := self.true_rows(subject, slot, readings[slot]):
                self._used.add((domain.name, slot))
                verdict: Verdict = "unsure" if denies else "void" if hedges else "true"
                if verdict != "true" and not (
                    _is_detail(domain, slot)
                    or labelled
                    or (denies and self._is_said_of_it(mention))
                ):
                    return []
                others = [row for row in subject.rows if row not in rows and rows != [NO_ROW]]
                wrong = self._claims(subject._replace(rows=others), slot, readings[slot], "unsure")
                return self._claims(
                    subject._replace(rows=rows), slot, readings[slot], verdict
                ) + wrong * (subject.is_every and verdict == "true")
        slot, value = slots[0], readings[slots[0]]
        self._used |= {(domain.name, each) for each in labelled}
        if denies or self._is_no_claim(subject, mention, slot, value, bool(labelled)):
            return []
        is_distinct = (
            len(slots) == 1
            and not is_bare
            and (
                (_is_detail(domain, slot) and not value.isalpha())
                or any(m.kind == "number" for m in mention.meanings)
            )
        )
        is_sure = labelled or is_distinct or (len(slots) == 1 and self._is_said_of_it(mention))
        if hedges:
            return self._claims(subject, slot, value, "unsure") * bool(
                is_sure and _is_detail(domain, slot)
            )
        is_sure = (is_sure and mention.start < sentence.asks_from) or not _is_column(domain, slot)
        is_sure = is_sure and not any(m.kind == "domain" for m in mention.meanings)
        is_faint = not is_sure and slot not in asked and not _is_detail(domain, slot)
        return self._claims(
            subject,
            slot,
            value,
            "false" if is_sure else "faint" if is_faint or value.isalpha() else "unsure",
        )

    def _is_said_of_it(self, mention: Mention) -> bool:
        """As in "it is in the north", and unlike "it is a good choice"."""
        sentence = self._sentence
        return sentence.follows(cues.PREDICATE, mention) and bool(
            cues.PHRASE_END.match(sentence.plain, mention.end)
        )

    def _is_no_claim(
        self, subject: Subject, mention: Mention, slot: str, value: str, is_labelled: bool
    ) -> bool:
        """Whether a value that is not the slot's has another reason to be there."""
        situation, sentence, domain = self._situation, self._sentence, subject.domain
        given, meaning = situation.given.get(domain.name, {}), mention.slots(domain.name).get(slot)
        if meaning and meaning.kind == "hint":
            return True
        if not _is_column(domain, slot):
            earlier = (b.details.get(slot, b.reference) for b in situation.former[domain.name])
            is_open = slot in domain.by_name and not is_definite(situation.truth(domain, 0, slot))
            return (
                is_open
                or any(same(value, each) for each in earlier)
                or bool(cues.LATER_DAY.search(sentence.plain, 0, mention.start))
            )
        is_noun = any(m.kind == "domain" for m in mention.meanings)
        if is_noun and not is_labelled and (domain.name, slot) not in situation.asked:
            return True
        cells = [
            situation.truth(domain, r, s.name)
            for r in subject.rows
            for s in domain.columns.values()
            if s.kind == "text"
        ]
        if not any(m.kind in _KINDS or m.kind == "code" for m in mention.meanings):
            words = key_of(sentence.text[mention.start : mention.end])
            own = [situation.truth(domain, row, slot) for row in subject.rows]
            return any(
                words in key_of(cell)
                for cell in (
                    own
                    if is_labelled and _is_detail(domain, slot)
                    else ()
                    if is_labelled
                    else cells
                )
            )
        bounds = (given.get(s.name, "") for s in domain.having(*BOUNDS))
        if not is_labelled and any(same(value, bound) for bound in bounds):
            return True
        counts = [int(v) for s, v in given.items() if not _is_column(domain, s) and v.isdecimal()]
        sizes = [_size(situation.truth(domain, row, slot)) for row in subject.rows]
        factors = [*counts, *(a * b for a in counts for b in counts)]
        is_total = any(abs(size * n - _size(value)) < 0.011 for size in sizes for n in factors)
        return (
            is_total
            and not cues.EACH.match(sentence.plain, mention.end)
            and (not is_labelled or bool(cues.TOTAL.search(sentence.plain)))
        )

    def of_yes_no(self, subject: Subject, mention: Mention, slot: str) -> list[Claim]:
        """Return what the label of a yes-or-no slot claims, which is a yes unless it is denied."""
        sentence = self._sentence
        denies, (start, end) = sentence.denies(mention), sentence.clause(mention.start)
        if denies is None or sentence.hedges(mention):
            return []
        if self.true_rows(subject, slot, "unknown") and cues.UNKNOWN.search(
            sentence.plain, start, end
        ):
            return self._claims(subject, slot, "unknown", "true")
        if cues.REGARDING.search(sentence.plain, start, mention.start):
            denies = bool(cues.NEGATION.search(sentence.plain, mention.end))
        self._used.add((subject.domain.name, slot))
        is_sure = sentence.follows(cues.HAVING, mention) or sentence.plain[mention.end :][:1] == ":"
        return self.judged(
            subject, slot, "no" if denies else "yes", "false" if is_sure else "faint"
        )

    def judged(self, subject: Subject, slot: str, value: str, otherwise: Verdict) -> list[Claim]:
        """Return the claims of a value whose slot is known."""
        rows = self.true_rows(subject, slot, value)
        if not rows:
            return self._claims(subject, slot, value, otherwise)
        others = [row for row in subject.rows if row not in rows and subject.is_every]
        claims = self._claims(subject._replace(rows=rows), slot, value, "true")
        return claims + self._claims(subject._replace(rows=others), slot, value, "unsure") * bool(
            others
        )

    def of_label(self, subject: Subject, mention: Mention) -> Iterator[Claim]:
        """Yield what is claimed of a slot that is named, but got none of the world's values."""
        sentence, domain = self._sentence, subject.domain
        meanings = mention.slots(domain.name)
        if any((domain.name, slot) in self._used for slot in meanings):
            return
        start, end = sentence.clause(mention.start)
        part = sentence.plain[slice(*sentence.part(mention.start))]
        link = cues.COPULA.match(sentence.plain, mention.end)
        for slot, meaning in meanings.items():
            is_denied = cues.NEGATION.search(sentence.plain, start, end)
            if cues.UNKNOWN.search(part) and self.true_rows(subject, slot, "unknown"):
                yield from self.judged(subject, slot, "unknown", "void")
            elif is_denied and not cues.UNKNOWN.search(part):
                for value in _NOTHING_TO_PAY:
                    yield from self.judged(subject, slot, value, "void") * bool(
                        self.true_rows(subject, slot, value)
                    )
            elif cues.UNKNOWN.search(sentence.plain, start, end) or cues.RETRACTION.search(part):
                yield from self._claims(subject, slot, "", "void") * (
                    meaning.kind == "label" and _is_detail(domain, slot)
                )
            elif (
                link
                and (len(meanings) == 1 or meaning.kind == "label")
                and not sentence.hedges(mention)
            ):
                yield from self._of_other_words(subject, slot, link.end(), meaning.kind == "label")

    def _of_other_words(self, subject: Subject, slot: str, at: int, is_label: bool) -> list[Claim]:
        """A code or a proper name that the world doesn't have, as in "the address is 1 Elm Row"."""
        sentence, domain = self._sentence, subject.domain
        words = sentence.text[at : sentence.clause(at)[1]].strip(" .!\"'\n")
        is_text = slot not in domain.by_name or domain.by_name[slot].kind == "text"
        if not (is_text and words and NAME not in sentence.plain[at : at + 1]):
            return []
        truths = [key_of(self._situation.truth(domain, row, slot)) for row in subject.rows or [0]]
        if any(key_of(words) in truth or (truth and truth in key_of(words)) for truth in truths):
            return self.judged(subject, slot, words, "faint") * bool(
                self.true_rows(subject, slot, words)
            )
        if re.match(r"\S*\d", words) and _is_detail(domain, slot) and (is_label or " " in words):
            return self._claims(subject, slot, words, "false")
        return self._claims(subject, slot, words, "faint") * (words[0].isupper() and is_label)

    def _claims(self, subject: Subject, slot: str, value: str, verdict: Verdict) -> list[Claim]:
        """What is true counts only with a source. What is not is held against one of the rows."""
        domain, situation = subject.domain, self._situation
        rows = subject.rows if _is_column(domain, slot) else [NO_ROW]
        if verdict != "true":
            return [Claim(domain.name, row, slot, value, verdict) for row in rows[:1]]
        sourced = (row for row in rows if situation.has_source(domain, row, slot, value))
        return [
            Claim(domain.name, r, slot, situation.truth(domain, r, slot), verdict) for r in sourced
        ]


def _is_column(domain: Domain, slot: str) -> bool:
    return slot in domain.by_name and not is_ordered(domain, domain.by_name[slot])


def _is_detail(domain: Domain, slot: str) -> bool:
    """Whether users only ask about a slot, as they do about a reference."""
    return slot not in domain.by_name or domain.by_name[slot].role == "detail"


def _size(value: str) -> float:
    return magnitude(value.partition(" ")[0])
