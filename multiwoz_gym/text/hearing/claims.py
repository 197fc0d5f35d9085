"""Tying a value to its slot and its entity, and judging it against them."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import combinations
from typing import Literal, NamedTuple

from multiwoz_gym.domain.schema import BOUNDS, Domain
from multiwoz_gym.domain.values import DAYS, magnitude
from multiwoz_gym.english import spotter_of, words_of
from multiwoz_gym.english.lexicon import key_of
from multiwoz_gym.english.phrases import is_definite
from multiwoz_gym.text.hearing import cues
from multiwoz_gym.text.hearing.accounting import is_plain_word
from multiwoz_gym.text.hearing.cues import LABEL, NAME, VALUE
from multiwoz_gym.text.hearing.sentences import MarkedSpan, Sentence
from multiwoz_gym.text.hearing.situation import (
    Situation,
    abbreviates,
    is_ordered,
    is_possible_ride,
    same,
)
from multiwoz_gym.text.hearing.subjects import Referent

Verdict = Literal["true", "false", "unsure", "faint", "unclear", "void"]
"""`unsure` and `faint` make the user ask, `faint` only if nothing else is told of the slot.
`unclear` is true, but among words that the user can't account for. `void` takes back what was
told."""

NO_ROW = -1
"""The row of a claim about a booking."""
STATUS, COUNT = "whether it is booked", "number of matches"
"""The slots of the claims that are about no column and no detail of a booking."""
_KINDS = {"number": ("number", "count"), "time": ("time",), "day": ("weekday",)}
_NONE = re.compile(r"(?i)\W*(?:0+(?:\.0+)?(?![\d.])|no|unknown|$)")
_LONG = re.compile(r"-?[\d.,]{3,}")  # Such a number is true of a slot by no accident.
_BARE = re.compile(r"(?!\d{8}|0\d)[-\d.,]+|[A-Za-z]+")


class Claim(NamedTuple):
    """One value that a reply gives to one slot of one entity."""

    domain: str
    row: int
    slot: str
    value: str
    verdict: Verdict
    corrects: bool = False
    """Whether it takes the place of what the reply said before."""

    @property
    def is_mere_guess(self) -> bool:
        """Whether it neither tells its value nor takes it back."""
        return self.verdict == "void" and bool(self.value) and not self.corrects


class Judging:
    """Turns the mentions of one sentence into claims."""

    def __init__(self, situation: Situation, sentence: Sentence) -> None:
        self._situation, self._sentence = situation, sentence
        self._used: set[tuple[str, str]] = set()

    def readings(self, domain: Domain, mention: MarkedSpan) -> dict[str, str]:
        """Return the value that a mention would be of each slot that can take it."""
        meanings = mention.slots(domain.name)
        if mention.is_yes_no:
            return {
                s.name: "yes" for s in domain.slots if s.name in meanings and s.kind == "yes-no"
            }
        found = {slot: meaning.value for slot, meaning in meanings.items()}
        for kind, *_, value in mention.meanings:
            if kind not in _KINDS or (kind == "number" and not self._is_bare(mention)):
                continue
            amounts = spotter_of(self._situation.world).amounts if kind == "number" else {}
            for slot in domain.slots:
                if sizes := amounts.get((domain.name, slot.name)):
                    found.setdefault(slot.name, sizes.get(float(value), value))
                elif slot.kind in _KINDS[kind]:
                    found.setdefault(slot.name, value)
        return found

    def _is_bare(self, mention: MarkedSpan) -> bool:
        """Whether a mention is a number with no unit, and too short to be a code."""
        is_number = any(meaning.kind == "number" for meaning in mention.meanings)
        return is_number and bool(_BARE.fullmatch(self._sentence.text, mention.start, mention.end))

    def _true_rows(self, subject: Referent, slot: str, value: str) -> list[int]:
        domain, truth = subject.domain, self._situation.truth
        rows = subject.rows if _is_column(domain, slot) else [NO_ROW]
        cells = ((row, truth(domain, row, slot)) for row in rows)
        return [row for row, cell in cells if same(cell, value) or _rounds_to(cell, value)]

    def is_true(self, subject: Referent, readings: dict[str, str]) -> bool:
        """Return whether any of some slots' values is true of any of a subject's rows."""
        return any(self._true_rows(subject, slot, value) for slot, value in readings.items())

    def _labelled(self, domain: Domain, mention: MarkedSpan, slots: Collection[str]) -> list[str]:
        """The slots that the words right beside a value give it."""
        sentence, at = self._sentence, self._sentence.mentions.index(mention)
        before, after = sentence.mentions[:at][::-1], sentence.mentions[at + 1 : at + 2]

        def named_by(label: MarkedSpan) -> list[str]:
            return [s for s in label.slots(domain.name) if s in slots and label.mark == LABEL]

        for last in before[:1]:
            if last.mark == VALUE and cues.ALTERNATIVE.fullmatch(sentence.between(last, mention)):
                shared = [slot for slot in self.readings(domain, last) if slot in slots]
                return self._labelled(domain, last, shared) or shared[: len(shared) == 1]
        if len(slots) > 1 and (way := cues.DIRECTION.search(sentence.plain, 0, mention.start)):
            words = words_of(domain).slots
            if own := [s for s in slots if s in words and words[s].preposition == way[1]]:
                return own
        for label in filter(named_by, after):
            is_next = sentence.between(mention, label) in (" ", "-", " (")
            if is_next and not cues.OPENS.match(sentence.plain, label.end):
                return named_by(label)
        for place, label in enumerate(before):
            if own := named_by(label):
                gap, others = sentence.between(label, mention), before[place + 1 : place + 2]
                gaps = (sentence.between(other, label) for other in others if other.mark == LABEL)
                is_taken = any(own[0] in self.readings(domain, m) for m in before[:place])
                is_linked = cues.LINK.fullmatch(gap) and not (is_taken or gap.endswith(" for "))
                is_paired = any(map(cues.JOINED.fullmatch, gaps))
                return own if (is_linked or cues.COPULA.fullmatch(gap)) and not is_paired else []
        return []

    def of_value(
        self, subject: Referent, mention: MarkedSpan, readings: dict[str, str]
    ) -> list[Claim]:
        """Return what a value claims. Of the slots that it may be of, a true one is meant."""
        sentence, domain = self._sentence, subject.domain
        denies, kinds = sentence.denies(mention), {meaning.kind for meaning in mention.meanings}
        if denies is None or (sentence.follows(cues.NEAR, mention) and not denies):
            return []
        for _, name, slot, value in mention.meanings[1:]:  # A short form may fit several cells.
            if name == domain.name and slot in readings and self._true_rows(subject, slot, value):
                readings = readings | {slot: value}
        if mention.is_yes_no:
            return self._of_yes_no(subject, mention, next(iter(readings)), denies)
        labelled = self._labelled(domain, mention, readings)
        if domain.ride and "time" in kinds:
            if not denies and (doubts := self._of_ride_time(subject, mention, readings, labelled)):
                return doubts
            labelled = []  # A ride "arrives" to pick one up, too.
        slots = labelled or self._likely_slots(domain, mention, readings)
        if not labelled:
            is_long = _LONG.fullmatch(sentence.text, mention.start, mention.end)
            others = [s for s in readings if is_long or (slots and not _is_column(domain, s))]
            slots += [slot for slot in others if self._true_rows(subject, slot, readings[slot])]
        if not slots:
            return []
        slot = next((s for s in slots if self._true_rows(subject, s, readings[s])), slots[0])
        value, is_true = readings[slot], bool(self._true_rows(subject, slot, readings[slot]))
        self._used |= {(domain.name, each) for each in ([slot] if is_true else labelled)}
        is_bound = kinds & _KINDS.keys() or value[0].isdigit()
        if sentence.follows(cues.YOUR, mention) and not (is_true or "time" in kinds):
            is_bound = is_bound and self._is_wish(domain, slot, value)
        if is_bound and sentence.only_bounds(mention, is_true):
            is_false = (
                len(slots) == 1 and not denies and self._is_exceeded(subject, mention, slot, value)
            )
            return self._claims(subject, slot, value, "false" if labelled else "faint") * is_false
        meant = readings if "number" in kinds and not labelled else {slot: value}
        if not is_true and (
            denies
            or any(
                self._has_reason(subject, mention, *each, labelled)
                for each in meant.items()
                if each[0] == slot or _is_column(domain, each[0])
            )
        ):
            return []
        hedges, is_fact = sentence.hedges(mention), is_detail(domain, slot)
        if is_true and not (denies or hedges):
            return self.judged(subject, slot, value)
        is_distinct = (is_fact and not value.isalpha()) or "number" in kinds
        is_clear = (is_distinct and not self._is_bare(mention)) or sentence.is_predicate(mention)
        is_sure = bool(labelled) or (len(slots) == 1 and is_clear)
        if is_true:
            own = subject._replace(rows=self._true_rows(subject, slot, value))
            is_booked = domain.name in self._situation.standing and not _is_column(domain, slot)
            is_sure |= is_booked and not self._situation.former[domain.name]
            is_sure |= denies and sentence.is_of_it(mention) and "domain" not in kinds
            return self._claims(own, slot, value, "unsure" if denies else "void") * (
                is_sure or is_fact
            )
        if hedges:
            return self._claims(subject, slot, value, "unsure") * (is_sure and is_fact)
        is_sure &= mention.start < sentence.asks_from and "domain" not in kinds
        is_sure &= kinds != {"hint"} or is_fact
        if is_sure or not _is_column(domain, slot):
            return self._claims(subject, slot, value, "false")
        matters = (is_fact or (domain.name, slot) in self._situation.asked) and not value.isalpha()
        return self._claims(subject, slot, value, "unsure" if matters else "faint")

    def _is_wish(self, domain: Domain, slot: str, value: str) -> bool:
        """Whether a value is as in "your 4-star wish", and so says nothing of the entity."""
        given = self._situation.given.get(domain.name, {})
        slots = [slot, *(each.name for each in domain.slots if each.role in BOUNDS)]
        return any(same(value, given.get(each, "")) for each in slots)

    def _of_ride_time(
        self, subject: Referent, mention: MarkedSpan, readings: dict[str, str], labelled: list[str]
    ) -> list[Claim]:
        """Doubt a ride's time if it is told to start after it ends, or to end before it starts."""
        domain, sentence = subject.domain, self._sentence
        first, last = (slot.name for slot in domain.tracked if slot.kind == "time")
        start, end = (self._situation.truth(domain, 0, slot) for slot in (first, last))
        time, is_there = readings[first], sentence.follows(cues.THERE_BY, mention)
        if is_there or (labelled == [last] and not same(time, start)):
            slot, end = first, time
        elif labelled == [first] or sentence.follows(cues.PICKED_UP, mention):
            slot, start = last, time
        else:
            return []
        is_odd = is_definite(start) and is_definite(end) and not is_possible_ride(start, end)
        return self._claims(subject, slot, "", "unsure") * bool(is_odd)

    def _likely_slots(
        self, domain: Domain, mention: MarkedSpan, slots: Collection[str]
    ) -> list[str]:
        """A bare number is a value only if a label or the user's question calls for one."""
        sentence, name = self._sentence, domain.name
        is_cell, (start, end) = "|" in sentence.plain, sentence.part(mention.start)
        near = [m for m in sentence.mentions if start <= m.start < end or not is_cell]
        hinted = {s for m in near if m.mark == LABEL for s in m.slots(name)}
        asked = {slot for own, slot in self._situation.asked if own == name and not is_cell}
        if name in self._situation.standing and sentence.follows(cues.FOR, mention):
            booked = self._situation.standing[name].details
            hinted |= {slot for slot in booked if domain.by_name[slot].kind == "count"}
        if self._is_bare(mention) and not mention.slots(name):
            if sentence.is_of_it(mention) and sentence.is_predicate(mention) and not hinted | asked:
                hinted = set(slots)
            is_count = bool(cues.COUNTING.match(sentence.plain, mention.end))
            is_count |= sentence.follows(cues.THERE_ARE, mention)
            slots = [] if is_count else [slot for slot in slots if slot in hinted | asked]
        return sorted(
            slots, key=lambda s: ((name, s) in self._used, s not in hinted, s not in asked)
        )

    def _is_exceeded(self, subject: Referent, mention: MarkedSpan, slot: str, bound: str) -> bool:
        """Whether a value such as "under 10 pounds" is false, and is not the user's own wish."""
        sentence, situation, domain = self._sentence, self._situation, subject.domain
        sign = sentence.follows(cues.AT_MOST, mention) - sentence.follows(cues.AT_LEAST, mention)
        sizes = [_size(situation.truth(domain, row, slot)) for row in subject.rows]
        is_wish = any(same(bound, wish) for wish in situation.given.get(domain.name, {}).values())
        return bool(sizes) and not is_wish and all((s - _size(bound)) * sign > 0 for s in sizes)

    def _has_reason(
        self, subject: Referent, mention: MarkedSpan, slot: str, value: str, labelled: list[str]
    ) -> bool:
        """Whether a value that is not the slot's has another reason to be there."""
        situation, sentence, domain = self._situation, self._sentence, subject.domain
        given, meaning = situation.given.get(domain.name, {}), mention.slots(domain.name).get(slot)
        kinds = {each.kind for each in mention.meanings}
        is_noun = "domain" in kinds and not labelled and (domain.name, slot) not in situation.asked
        if is_noun or (meaning and meaning.kind == "hint"):
            is_stated = sentence.is_predicate(mention) or sentence.follows(cues.IDENTITY, mention)
            return is_noun or not (labelled or is_stated)
        if not _is_column(domain, slot):
            earlier = (b.details.get(slot, b.reference) for b in situation.former[domain.name])
            is_open = slot in domain.by_name and not is_definite(situation.truth(domain, 0, slot))
            is_end = cues.LATER_DAY.search(sentence.plain, 0, mention.start) and _may_end_on(
                situation.truth(domain, 0, slot), value, given.values()
            )
            return is_open or bool(is_end) or any(same(value, each) for each in earlier)
        words, own = (
            key_of(sentence.text[mention.start : mention.end]),
            words_of(domain).slots[slot],
        )
        if is_plain_word(words) and words.isalpha() and not (own.describes or labelled):
            is_cued = any(
                slot in m.slots(domain.name) for m in sentence.mentions if m.mark == LABEL
            )
            if not (is_cued or cues.PHRASE_END.match(sentence.plain, mention.end)):
                return True  # "Good question" says nothing of a battery whose rating may be good.
        if not (kinds & _KINDS.keys() or words.isdigit()):  # It may be a part of a longer cell.
            slots = [slot] * is_detail(domain, slot) if labelled else domain.by_name
            cells = (situation.truth(domain, row, s) for row in subject.rows for s in slots)
            return any(words in key_of(cell) for cell in cells)
        bounds = (given.get(s.name, "") for s in domain.slots if s.role in BOUNDS)
        if not labelled and any(same(value, bound) for bound in bounds):
            return True
        counts = [int(v) for s, v in given.items() if not _is_column(domain, s) and v.isdecimal()]
        sizes = [_size(situation.truth(domain, row, slot)) for row in subject.rows]
        factors = [*counts, *(one * other for one, other in combinations(counts, 2))]
        if cues.TOTAL.search(sentence.plain):
            factors += [int(n) for n in re.findall(r"\b\d\d?(?= [a-z])", sentence.text)]
        is_total = any(abs(size * n - _size(value)) < 0.011 for size in sizes for n in factors)
        is_each = cues.EACH.match(sentence.plain, mention.end)
        return is_total and not is_each and bool(not labelled or cues.TOTAL.search(sentence.plain))

    def _of_yes_no(
        self, subject: Referent, label: MarkedSpan, slot: str, denies: bool
    ) -> list[Claim]:
        """To name such a slot is to say yes, unless it is denied."""
        sentence, plain = self._sentence, self._sentence.plain
        start, end = sentence.clause(label.start)
        if sentence.hedges(label):
            return []
        if self._true_rows(subject, slot, "unknown") and cues.UNKNOWN.search(plain, start, end):
            return self.judged(subject, slot, "unknown")
        if sentence.follows(cues.REGARDING, label):
            denies = bool(cues.NEGATION.search(plain, label.end))
        is_sure = sentence.follows(cues.HAVING, label) or plain.startswith((":", " is "), label.end)
        return self.judged(subject, slot, "no" if denies else "yes", is_sure)

    def judged(self, subject: Referent, slot: str, value: str, is_sure: bool = True) -> list[Claim]:
        """Return the claims of a value whose slot is known."""
        if not (rows := self._true_rows(subject, slot, value)):
            return self._claims(subject, slot, value, "false" if is_sure else "faint")
        claims = self._claims(subject._replace(rows=rows), slot, value, "true")
        if subject.is_every and _is_column(subject.domain, slot):
            others = [row for row in subject.rows if row not in rows]
            claims += self._claims(subject._replace(rows=others), slot, value, "unsure")
        return claims

    def of_label(self, subject: Referent, label: MarkedSpan) -> Iterator[Claim]:
        """Yield what is claimed of a slot that is named, but got none of the world's values."""
        sentence, plain, domain = self._sentence, self._sentence.plain, subject.domain
        meanings = label.slots(domain.name)
        if any(slot in meanings for _, slot in self._used):
            return
        clause, part = (plain[slice(*at(label.start))] for at in (sentence.clause, sentence.part))
        is_unknown, link = cues.UNKNOWN.search(part), cues.COPULA.match(plain, label.end)
        for slot, meaning in meanings.items():
            is_label, own = meaning.kind == "label", domain.by_name.get(slot)
            if is_unknown and self._true_rows(subject, slot, "unknown"):
                yield from self.judged(subject, slot, "unknown")
            elif cues.RETRACTION.search(part) or (is_label and cues.UNKNOWN.search(clause)):
                yield from self._claims(subject, slot, "", "void") * is_detail(domain, slot)
            elif cues.NEGATION.search(clause):  # "No fee" is a fee of "free".
                is_free = own and own.kind == "text" and not is_unknown and domain.read(own, "free")
                yield from self.judged(subject, slot, "free", is_label) if is_free else ()
                is_denied = is_label and sentence.follows(cues.NO, label) and not is_unknown
                if is_denied and not is_free and own and own.role == "detail":
                    truths = (self._situation.truth(domain, row, slot) for row in subject.rows)
                    if not any(_NONE.match(truth) for truth in truths):
                        yield from self._claims(subject, slot, "", "unsure")
            elif link and (is_label or len(meanings) == 1) and not sentence.hedges(label):
                yield from self._of_other_words(subject, slot, link.end(), is_label)

    def _of_other_words(self, subject: Referent, slot: str, at: int, is_label: bool) -> list[Claim]:
        """A code or a proper name that the world doesn't have, as in "the owner is Acme"."""
        sentence, domain = self._sentence, subject.domain
        words = sentence.text[at : sentence.clause(at)[1]].strip(" .!\"'\n")
        is_text = slot not in domain.by_name or domain.by_name[slot].kind == "text"
        is_judged = any(m.is_judged and m.start == at for m in sentence.mentions)
        is_judged &= not (is_label and words.isdigit())  # A phone number is no postcode.
        if not (is_text and words) or is_judged or sentence.plain.startswith(NAME, at):
            return []
        if self._true_rows(subject, slot, words):
            return self.judged(subject, slot, words)
        truths = (key_of(self._situation.truth(domain, row, slot)) for row in subject.rows)
        if any(key_of(words) in truth or (truth and truth in key_of(words)) for truth in truths):
            return []
        if any(abbreviates(self._situation.truth(domain, r, slot), words) for r in subject.rows):
            return []
        if re.match(r"\S*\d", words) and is_detail(domain, slot) and (is_label or " " in words):
            return self._claims(subject, slot, words, "false")
        return self._claims(subject, slot, words, "faint") * (words[0].isupper() and is_label)

    def _claims(self, subject: Referent, slot: str, value: str, verdict: Verdict) -> list[Claim]:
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


def is_detail(domain: Domain, slot: str) -> bool:
    """Return whether users only ask about a slot, as they do about a reference."""
    return slot not in domain.by_name or domain.by_name[slot].role == "detail"


def _may_end_on(first: str, last: str, wishes: Iterable[str]) -> bool:
    """Whether a stay can end on a day, given its length among the user's wishes."""
    if first not in DAYS or last not in DAYS:
        return first not in DAYS
    days = DAYS.index(last) - DAYS.index(first)
    return any((int(wish) - days) % len(DAYS) < 2 for wish in wishes if wish.isdecimal())


def _rounds_to(cell: str, value: str) -> bool:
    places = len(value.partition(".")[2])
    return places > 1 and round(magnitude(cell), places) == magnitude(value)


def _size(value: str) -> float:
    return magnitude(value.partition(" ")[0])
