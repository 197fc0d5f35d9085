"""What the user makes of a reply in English, in any world.

`layout` finds the visible passages, the world's spotter their names and values, and `sentences` the
scope of each denial, hedge and question. This module follows which entity is being spoken of, and
`claims` ties each value to its slot and judges it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from multiwoz_gym.domain.schema import Domain
from multiwoz_gym.english import Meaning, Span, spotter_of
from multiwoz_gym.english.lexicon import folded
from multiwoz_gym.text.hearing import cues
from multiwoz_gym.text.hearing.claims import NO_ROW, Claim, Judging, Subject, Verdict
from multiwoz_gym.text.hearing.cues import LABEL, NAME, NOUN, VALUE
from multiwoz_gym.text.hearing.layout import Passage, passages
from multiwoz_gym.text.hearing.sentences import Mention, Sentence, sentences
from multiwoz_gym.text.hearing.situation import Situation, is_ordered, same

_WORDS_OF_SLOTS = ("label", "cue")


@dataclass
class Heard:
    """What a reply does."""

    claims: list[Claim] = field(default_factory=list)
    """One for each slot of each entity that it speaks of."""
    offers: dict[str, list[list[int]]] = field(default_factory=lambda: defaultdict(list))
    """For each domain, the rows that each offered name can stand for, a recommended one first."""
    moves: dict[tuple[str, str, str], None] = field(default_factory=dict)
    """The intent, the domain and the slot of each act that has no value, in order."""
    proposals: list[tuple[str, str, str]] = field(default_factory=list)
    """The domain, the slot and the value of each wish that it asks the user to confirm."""
    question: str = ""
    """What it last asks: `book`, `more`, `which`, any other `yes-no` question, or nothing."""
    offered_details: bool = False
    """Whether that question is an offer to tell more."""
    has_words: bool = False
    raw_fields: int = 0
    """How many of its values are raw data, as `"key": "value"` is."""


def hear(reply: str, situation: Situation) -> Heard:
    """Return what the user hears in a reply, which may be any text."""
    return _Listener(situation).hear(reply)


class _Listener:
    def __init__(self, situation: Situation) -> None:
        self._situation, self._domains = situation, situation.world.domains
        self._spotter, self._heard = spotter_of(situation.world), Heard()
        self._domain, self._open = situation.topics[0], set(situation.given)
        self._subjects: dict[str, list[int]] = {}
        self._claims: list[Claim] = []
        self._lead_in: Sentence | None = None
        self._last: Sentence | None = None
        self._corrects = self._is_all_void = False

    def hear(self, reply: str) -> Heard:
        spotted = [self._spotted(each) for each in passages(reply, self._is_label)]
        self._has_names = any(m.mark == NAME for *_, mentions in spotted for m in mentions)
        first = None
        self._heard.raw_fields = sum(len(cues.RAW_FIELD.findall(plain)) for _, plain, _ in spotted)
        for passage, plain, mentions in spotted:
            names = [mention for mention in mentions if mention.mark == NAME]
            if passage.is_item and len(names) == 1:
                self._domain, self._subjects[names[0].domain] = names[0].domain, names[0].rows
            if not passage.is_item and self._last is not self._lead_in:
                self._lead_in = None
            for sentence in sentences(passage.text, plain, mentions):
                self._hear(sentence)
                first, self._last = first or sentence, sentence
                self._lead_in = (
                    sentence
                    if sentence.plain.endswith(":") and not passage.is_item
                    else self._lead_in
                )
        self._hear_short_answer(first, " ".join(plain for _, plain, _ in spotted))
        if self._is_all_void:
            self._take_back(0)
            self._heard.offers.clear()
        self._heard.claims, self._heard.has_words = _settled(self._claims), first is not None
        return self._heard

    def _is_label(self, cell: str) -> bool:
        spans = self._spotter.spot(cell)
        return bool(spans) and all(any(m.kind == "label" for m in s.meanings) for s in spans)

    def _spotted(self, passage: Passage) -> tuple[Passage, str, list[Mention]]:
        text, situation = passage.text, self._situation
        lower = folded(text)
        idioms = [found.span() for found in cues.IDIOM.finditer(lower)]
        marked, mentions = list(lower), []
        for start, end in idioms:
            marked[start:end] = "x" * (end - start)
        for span in self._spotter.spot(text, self._is_possible, situation.lexicon):
            if any(start <= span.start and span.end <= end for start, end in idioms):
                continue
            if mention := self._mention(span, text, lower):
                marked[span.start : span.end] = mention.mark * (span.end - span.start)
                mentions.append(mention)
        if others := {m.domain for m in mentions if m.mark == NAME} - self._open:
            self._open |= others
            return self._spotted(passage)
        return passage, "".join(marked), mentions

    def _is_possible(self, meaning: Meaning) -> bool:
        return (
            meaning.kind in ("name", "domain") or not meaning.domain or meaning.domain in self._open
        )

    def _mention(self, span: Span, text: str, lower: str) -> Mention | None:
        """Decide whether a span is a name, a value, a label or a noun, in that order."""
        start, end, meanings = span
        is_known = any(meaning.kind in ("name", "value") for meaning in meanings)
        meanings = tuple(
            m for m in meanings if not (is_known and m.kind == "code" and self._names(m))
        )
        names = [m for m in meanings if m.kind in ("name", "hint", "code") and self._names(m)]
        is_end = (
            cues.BESIDE.search(lower, max(start - 20, 0), start) or lower[start - 2 : start] == ": "
        )
        is_name = names and not (is_end and self._is_about_a_ride(lower))
        if is_name and (mention := self._name(span, names, text, lower)):
            return mention
        if lower[start:end] == "one":
            return None
        meanings = tuple(m for m in meanings if m.kind != "name" and m not in names)
        kinds = {meaning.kind for meaning in meanings}
        # "The hotel" is the domain's noun, and "a hotel" may be a kind of one.
        is_noun = "domain" in kinds and not cues.ONE_OF_A_KIND.search(
            lower, max(start - 40, 0), start
        )
        is_label = "label" in kinds and cues.OPENS.match(lower, end)
        if kinds - {"domain", *_WORDS_OF_SLOTS} and not (is_noun or is_label):
            return Mention(
                start, end, VALUE, tuple(m for m in meanings if m.kind not in _WORDS_OF_SLOTS)
            )
        labels = sorted(
            (m for m in meanings if m.kind in _WORDS_OF_SLOTS), key=lambda m: m.kind != "label"
        )
        if labels and not ("domain" in kinds and "label" not in kinds):
            own = [m for m in labels if m.kind == labels[0].kind or m.domain != labels[0].domain]
            slots = (self._domains[m.domain].by_name.get(m.slot) for m in own)
            return Mention(
                start, end, LABEL, tuple(own), any(s and s.kind == "yes-no" for s in slots)
            )
        nouns = tuple(meaning for meaning in meanings if meaning.kind == "domain")
        return Mention(start, end, NOUN, nouns) if nouns else None

    def _names(self, meaning: Meaning) -> bool:
        slot = self._domains[meaning.domain].name_slot
        return slot is not None and slot.name == meaning.slot

    def _is_about_a_ride(self, lower: str) -> bool:
        rides = [name for name in self._situation.given if self._domains[name].ride]
        return any(self._situation.topics == [name] or name in lower for name in rides)

    def _name(self, span: Span, names: list[Meaning], text: str, lower: str) -> Mention | None:
        """A name that is cut short or has no source, or that is a plain word, needs its capital."""
        situation, (start, end, meanings) = self._situation, span
        words, candidates = text[start:end], []
        is_one_word = re.sub("^the ", "", lower[start:end]).isalpha()
        opens = not re.search(r"[\w,] \Z", text[max(start - 2, 0) : start])
        has_capital = re.sub("^[Tt]he ", "", words)[0].isupper() and not (
            is_one_word and opens and not cues.AFTER_NAME.match(lower, end)
        )
        for meaning in names:
            domain = self._domains[meaning.domain]
            rows = situation.rows_called(domain.name, meaning.value)
            is_known = bool(rows) and situation.has_source(
                domain, rows[0], meaning.slot, meaning.value
            )
            is_plain = is_one_word and (
                any(
                    m.kind not in ("name", "hint") and not self._domains[m.domain].ride
                    for m in meanings
                    if m.domain
                )
                or cues.PLAIN_WORD.fullmatch(lower, start, end)
                or (not meaning.value.islower() and lower[:start].endswith(("the ", " a ")))
            )
            is_sure = meaning.kind != "hint" and not (is_one_word and not is_known) and not is_plain
            is_awaited = (
                is_known
                and meaning.kind == "name"
                and cues.OFFERING.search(lower, max(start - 30, 0), start)
            )
            if is_sure or is_awaited or (has_capital or not words.replace(" ", "").isalpha()):
                is_focus = situation.focus.get(domain.name) in rows
                rank = (
                    meaning.kind == "hint",
                    not is_known,
                    domain.name not in situation.topics,
                    not is_focus,
                )
                candidates.append((rank, meaning, rows))
        if not candidates:
            return None
        _, meaning, rows = min(candidates)
        return Mention(start, end, NAME, (meaning,), domain=meaning.domain, rows=rows)

    def _hear(self, sentence: Sentence) -> None:
        situation, plain, lead_in = self._situation, sentence.plain, self._lead_in
        if lead_in:
            sentence.is_hedged = bool(cues.HEDGE.search(lead_in.plain))
            if lead_in.asks_from < len(lead_in.plain) and not {NAME, VALUE} & set(
                plain.partition("(")[0]
            ):
                sentence.asks_from = 0
        if self._last and cues.DANGLING.search(self._last.plain) and not re.search("[a-zL]", plain):
            sentence.is_hedged = True
        self._find_domains(sentence)
        self._name_by_alias(sentence)
        finds_nothing = self._finds_nothing(sentence)
        judging, before, labels = Judging(situation, sentence), len(self._claims), []
        for mention in sentence.mentions:
            if mention.start < finds_nothing and mention.mark != NAME:
                continue
            if mention.mark == NAME:
                self._hear_name(sentence, mention, mention.start < finds_nothing)
            elif mention.mark == VALUE or mention.is_yes_no:
                self._hear_value(sentence, judging, mention)
            elif mention.mark == LABEL and mention.start < sentence.asks_from:
                labels.append((self._subject(sentence, mention, mention.domain), mention))
        for subject, mention in labels:
            self._claims += judging.of_label(subject, mention)
        if sentence.mentions and sentence.mentions[-1].domain in situation.given:
            self._domain = sentence.mentions[-1].domain
        self._hear_question(sentence)
        self._hear_of_booking(sentence)
        self._hear_retraction(sentence, before)
        self._corrects = len(self._claims) == before and bool(cues.CORRECTION.search(plain))

    def _find_domains(self, sentence: Sentence) -> None:
        """A mention is of the domain that was last named before it, or else first after it."""
        marks = []
        for mention in sentence.mentions:
            own = [m.domain for m in mention.meanings if m.domain]
            if mention.mark == NOUN and (
                mention.start >= sentence.asks_from or {*own} & {*self._situation.given}
            ):
                is_aside = sentence.follows(cues.BESIDE, mention) and not sentence.follows(
                    cues.OF_THE, mention
                )
                marks += (
                    []
                    if is_aside
                    else [(mention.start, self._domain if self._domain in own else own[0])]
                )
            elif mention.mark == NAME and not sentence.follows(cues.NEAR, mention):
                marks.append((mention.start, mention.domain))
        for mention in sentence.mentions:
            start, end = sentence.clause(mention.start)
            near = [d for at, d in marks[::-1] if start <= at <= mention.start] + [
                d for at, d in marks if start <= at < end
            ]
            near += [d for at, d in marks[::-1] if at <= mention.start] + [d for _, d in marks]
            mention.domain = mention.domain or (*near, self._domain)[0]
        if (
            marks
            and sentence.mentions[0].domain != self._domain
            and marks[0][1] in self._situation.given
        ):
            self._domain = marks[0][1]

    def _name_by_alias(self, sentence: Sentence) -> None:
        """Where no name is said, "the 09:15" offers the row that has that value."""
        situation = self._situation
        for mention in () if self._has_names else sentence.mentions:
            domain = self._domains[mention.domain]
            if (
                not domain.also_named_by
                or mention.mark != VALUE
                or domain.name in situation.standing
            ):
                continue
            slot, value = domain.columns[domain.also_named_by].name, mention.meanings[-1].value
            rows = [
                r
                for r in situation.latest.get(domain.name, ())
                if same(situation.truth(domain, r, slot), value)
            ]
            subject = self._subject(sentence, mention, domain.name)
            is_told = any(
                same(situation.truth(domain, r, s.name), value)
                for r in subject.rows
                for s in domain.slots
                if s.name != slot
            )
            if rows and not is_told and not sentence.follows(cues.BOUND, mention):
                mention.rows = rows[:1]

    def _finds_nothing(self, sentence: Sentence) -> int:
        """Return where a statement that nothing was found ends, or 0. It needs an empty search."""
        situation, plain = self._situation, sentence.plain
        for name in situation.topics:
            is_empty = name in situation.found_nothing or situation.latest.get(name) == []
            cue = cues.NOTHING.search(plain) if name in situation.latest else None
            if is_empty:
                cue = cue or cues.NEGATION.search(plain)
                cue = cue or (cues.REGRET.search(plain) if not self._has_names else None)
            if not cue:
                continue
            start, end = sentence.part(cue.start())
            own = [m for m in sentence.mentions if start <= m.start < end]
            has_subject = any(m.mark == NAME and m.rows and m.start < cue.start() for m in own)
            is_answer = (
                not is_empty
                and any(m.mark == LABEL for m in own)
                and not cues.MATCHING.search(plain)
            )
            if (
                has_subject
                or is_answer
                or (own and own[0].domain != name and own[0].domain in situation.topics)
            ):
                continue
            if (not is_empty and not cues.MATCHING.search(plain)) or cues.ITS_OWN.match(
                plain, start
            ):
                continue
            if is_empty or not self._has_names:
                self._heard.moves["nooffer", name, ""] = None
            return min(
                (
                    m.start
                    for m in own
                    if m.mark == NAME and m.rows and m.start > sentence.clause(cue.start())[1]
                ),
                default=end,
            )
        return 0

    def _hear_name(self, sentence: Sentence, mention: Mention, is_missing: bool) -> None:
        domain, offers = self._domains[mention.domain], self._heard.offers[mention.domain]
        if is_missing or sentence.denies(mention) or sentence.follows(cues.NEAR, mention):
            return
        self._subjects[domain.name] = self._group(sentence, mention)
        meaning = mention.meanings[0]
        if not mention.rows:
            self._claims.append(Claim(domain.name, NO_ROW, meaning.slot, meaning.value, "false"))
        elif cues.RULED_OUT.match(sentence.plain, mention.end):
            offers[:] = [rows for rows in offers if rows != mention.rows]
        elif self._situation.has_source(domain, mention.rows[0], meaning.slot, meaning.value):
            is_favoured = sentence.plain.count(
                NAME
            ) == mention.end - mention.start and cues.RECOMMENDING.search(sentence.plain)
            if is_favoured and mention.rows in offers:
                offers.remove(mention.rows)
            if mention.rows not in offers:
                offers.insert(0 if is_favoured else len(offers), mention.rows)

    def _group(self, sentence: Sentence, mention: Mention) -> list[int]:
        """The rows of a name, and of those that are listed right before it."""
        earlier = [m for m in sentence.mentions if m.mark == NAME and m.start < mention.start]
        if (
            earlier
            and earlier[-1].domain == mention.domain
            and cues.JOINED.fullmatch(sentence.between(earlier[-1], mention))
        ):
            return self._group(sentence, earlier[-1]) + mention.rows
        return mention.rows

    def _subject(self, sentence: Sentence, mention: Mention, name: str) -> Subject:
        """The last name before a mention in its clause, else one after it, else the last at all."""
        domain, (start, end) = self._domains[name], sentence.clause(mention.start)
        names = [
            m
            for m in sentence.mentions
            if m.mark == NAME
            and m.domain == name
            and not sentence.denies(m)
            and not sentence.follows(cues.NEAR, m)
        ]
        is_every = bool(cues.EVERY.search(sentence.plain, start, mention.start))
        before = [m for m in names if m.start < mention.start]
        after = [m for m in names if m.start > mention.start and (m.start < end or not before)]
        is_its_own = cues.ITS_OWN.match(sentence.plain, sentence.part(mention.start)[0])
        if after and not (before and before[-1].start >= start) and not is_its_own:
            rows = [row for m in after for row in m.rows if m is after[0] or not before]
            return Subject(domain, rows, True)
        if before:
            rows = self._subjects.get(name, [])
            return Subject(domain, rows, True, is_every and len(before) > 1)
        offered = [row for rows in self._heard.offers.get(name, ()) for row in rows]
        if (is_every or cues.ORDINAL.search(sentence.plain)) and len(
            listed := offered or self._situation.options.get(name, [])
        ) > 1:
            return Subject(domain, listed)
        return Subject(
            domain,
            self._subjects[name] if name in self._subjects else self._situation.subjects(domain),
        )

    def _hear_value(self, sentence: Sentence, judging: Judging, mention: Mention) -> None:
        situation = self._situation
        if mention.rows:
            self._subjects[mention.domain] = mention.rows
            if mention.rows not in self._heard.offers[mention.domain]:
                self._heard.offers[mention.domain].append(mention.rows)
        subject = self._subject(sentence, mention, mention.domain)
        readings = self._readings(judging, subject.domain, mention)
        is_fixed = (
            subject.is_named
            and readings
            and not any(
                m.kind == "value" and m.slot == self._domains[m.domain].reference_slot
                for m in mention.meanings
            )
        )
        if not is_fixed and not self._is_true(judging, subject, readings):
            # Where nothing says otherwise, a value is of the domain in which it is true.
            for name in dict.fromkeys([*situation.topics, *situation.standing]):
                other = self._subject(sentence, mention, name)
                own = (
                    self._readings(judging, other.domain, mention) if name != mention.domain else {}
                )
                is_topic = name in situation.topics
                if not is_topic:
                    own = {s: v for s, v in own.items() if s == other.domain.reference_slot}
                if (own and not readings and is_topic) or self._is_true(judging, other, own):
                    subject, readings, mention.domain = other, own, name
        if not readings:
            return
        if mention.start >= sentence.asks_from and not self._is_an_offer(sentence, subject):
            self._propose(sentence, subject.domain, readings)
            return
        if mention.is_yes_no:
            claims = judging.of_yes_no(subject, mention, next(iter(readings)))
        else:
            claims = judging.of_value(subject, mention)
        if not subject.is_named and self._is_in_general(sentence, mention) and not mention.rows:
            known = subject._replace(rows=situation.found[subject.domain.name])
            details = {slot.name for slot in subject.domain.having("detail")}
            claims = [
                c
                for c in claims
                if c.row == NO_ROW
                or (
                    c.slot in details
                    and (c.verdict == "true" or not self._is_true(judging, known, readings))
                )
            ]
        elif any(claim.verdict == "false" for claim in claims):
            start, end = sentence.clause(mention.start)
            others = [row for rows in self._heard.offers.get(mention.domain, ()) for row in rows]
            is_mixed_up = (
                NAME not in sentence.plain[start:end]
                and "|" not in sentence.plain
                and self._is_true(judging, subject._replace(rows=others), readings)
            )
            claims = [c._replace(verdict="unsure") if is_mixed_up else c for c in claims]
        start = max(
            (m.end for m in sentence.mentions if m.mark == VALUE and m.start < mention.start),
            default=0,
        )
        corrects = (self._corrects and not start) or bool(
            cues.CORRECTION.search(sentence.plain, start, mention.start)
        )
        corrects &= not re.search(r"\bor\b", sentence.plain[start : mention.start])
        self._claims += [claim._replace(corrects=corrects) for claim in claims]

    def _readings(self, judging: Judging, domain: Domain, mention: Mention) -> dict[str, str]:
        if not mention.is_yes_no:
            return judging.readings(domain, mention)
        own = (domain.by_name.get(slot) for slot in mention.slots(domain.name))
        return {slot.name: "yes" for slot in own if slot and slot.kind == "yes-no"}

    def _is_true(self, judging: Judging, subject: Subject, readings: dict[str, str]) -> bool:
        return any(judging.true_rows(subject, slot, value) for slot, value in readings.items())

    def _is_in_general(self, sentence: Sentence, mention: Mention) -> bool:
        """Whether a value is said of the matches at large, as in "I have 3 in the north"."""
        start, end = sentence.part(mention.start)
        if cues.ITS_OWN.match(
            sentence.plain, sentence.clause(mention.start)[0]
        ) or cues.ITS_OWN.match(sentence.plain, start):
            return False
        nouns = (m for m in sentence.mentions if start <= m.start < end and m.mark in (NOUN, VALUE))
        is_plural = any(
            sentence.text[m.end - 1] == "s"
            and not any(e.value.endswith("s") or e.kind == "number" for e in m.meanings)
            for m in nouns
        )
        return (
            (is_plural and not cues.EVERY.search(sentence.plain))
            or bool(cues.IN_GENERAL.search(sentence.plain, start, mention.start))
            or sentence.plain.endswith(":")
        )

    def _is_an_offer(self, sentence: Sentence, subject: Subject) -> bool:
        """Whether a question tells of an entity or a booking, as "How about X, at 9?" does."""
        is_offer = (
            subject.is_named
            or cues.BOOKING.search(sentence.plain)
            or any(m.rows for m in sentence.mentions)
        )
        return bool(is_offer) and not cues.WONDERING.match(sentence.plain, sentence.asks_from)

    def _propose(self, sentence: Sentence, domain: Domain, readings: dict[str, str]) -> None:
        given = self._situation.given.get(domain.name, {})
        slots = [slot.name for slot in domain.tracked if slot.name in readings]
        if (
            slots
            and domain.name in self._situation.given
            and (len(slots) == 1 or not next(iter(readings.values())).isdecimal())
        ):
            slot = next((s for s in slots if same(given.get(s, ""), readings[s])), slots[0])
            self._heard.proposals.append((domain.name, slot, readings[slot]))

    def _hear_question(self, sentence: Sentence) -> None:
        heard, asking = self._heard, sentence.plain[sentence.asks_from :]
        if not asking:
            return
        own = [m for m in sentence.mentions if m.start >= sentence.asks_from]
        domain = self._domains[own[0].domain if own else self._domain]
        given, opener = self._situation.given.get(domain.name), cues.QUESTION.match(asking)
        is_closed = (
            "?" in asking and not (opener and opener["open"]) and not cues.REQUEST.search(asking)
        )
        slots = list(self._asked_slots(sentence, domain, own)) if given is not None else []
        heard.moves |= {("request", domain.name, slot): None for slot in slots}
        if cues.WHICH_ONE.search(asking) and not slots:
            heard.question = "which"
        elif (
            cues.BOOKING.search(asking)
            and not slots
            and not (opener and opener["open"])
            and given is not None
        ):
            heard.moves["offerbook", domain.name, ""], heard.question = None, "book"
        elif cues.MORE.search(asking) or given is None:
            heard.moves["reqmore", "general", ""] = None
            heard.question = heard.question or "more" * is_closed
        else:
            heard.question = (
                "yes-no" if is_closed and not slots and " or " not in asking else heard.question
            )
            details = {slot.name for slot in domain.having("detail")}
            heard.offered_details = any(
                details & m.slots(domain.name).keys() for m in own if m.mark == LABEL
            ) or bool(cues.DETAILS.search(asking))

    def _asked_slots(self, sentence: Sentence, domain: Domain, own: list[Mention]) -> Iterator[str]:
        """The slots that a question names without a value, or else that its "when" can mean."""
        asking, given = sentence.plain[sentence.asks_from :], self._situation.given[domain.name]
        kinds = [kind for kind, cue in cues.WH_KINDS.items() if cue.search(asking)]
        tracked = {slot.name: slot for slot in domain.tracked}
        labels = [
            m
            for m in own
            if m.mark == LABEL
            and not m.is_yes_no
            and not cues.HAS_VALUE.match(sentence.plain, m.end)
            and VALUE not in sentence.plain[m.start - 2 : m.start]
        ]
        for mention in labels:
            slots = [slot for slot in mention.slots(domain.name) if slot in tracked]
            slots = [slot for slot in slots if tracked[slot].kind in kinds] or slots
            is_label = mention.meanings[0].kind == "label" and not cues.BOOKING.search(asking)
            yield from [slot for slot in slots if slot not in given] or slots[
                : bool(is_label or kinds)
            ]
        is_booking = bool(cues.BOOKING.search(asking)) or domain.name in self._situation.focus
        for slot in tracked.values() if not any(m.slots(domain.name) for m in labels) else ():
            is_meant = (
                is_ordered(domain, slot) == (is_booking and bool(domain.booking)) or domain.ride
            )
            if (
                slot.kind in kinds
                and slot.name not in given
                and is_meant
                and (slot.kind != "text" or domain.ride or slot.key in domain.required)
            ):
                yield slot.name

    def _hear_of_booking(self, sentence: Sentence) -> None:
        """Only the tools book and cancel, so to say otherwise is false."""
        situation, stated = self._situation, sentence.plain[: sentence.asks_from]
        cue = cues.UNBOOKED.search(stated) or cues.BOOKED.search(stated)
        if not cue:
            return
        start, end = sentence.clause(cue.start())
        if cues.CONDITION.search(stated, start, cue.start()) or cues.FUTURE.search(
            stated, start, cue.start()
        ):
            return
        near = [m.domain for m in sentence.mentions if start <= m.start < end] or [self._domain]
        named = any(m.mark in (NAME, NOUN) for m in sentence.mentions)
        domain = self._domains[near[0]]
        is_denied = cue.re is cues.UNBOOKED or bool(cues.NEGATION.search(stated, start, cue.end()))
        verdict: Verdict | None = None
        if domain.name in situation.standing:
            is_earlier = situation.former[domain.name] and (
                cues.EARLIER.search(stated) or VALUE in stated or NAME in stated or not self._claims
            )
            verdict = "unsure" if is_denied and not is_earlier else None
        elif is_denied:
            verdict = "void"
        elif named or (
            not situation.standing.keys() & situation.topics
            and (domain.booking or domain.ride or not situation.standing)
        ):
            verdict = "false"
        if verdict:
            slots = domain.having("detail") if domain.ride and verdict == "unsure" else ()
            self._claims += [Claim(domain.name, 0, slot.name, "", verdict) for slot in slots] or [
                Claim(domain.name, NO_ROW, domain.reference_slot, "", verdict, True)
            ]

    def _hear_retraction(self, sentence: Sentence, before: int) -> None:
        """A sentence that only takes back, such as "Ignore that", voids what came before it."""
        stated = sentence.plain[: sentence.asks_from]
        cue = cues.RETRACTION.search(stated)
        is_bare = not {NAME, VALUE, LABEL} & set(stated)
        cue = cue or (cues.SECOND_THOUGHT.search(stated) if is_bare else None)
        if not cue or cues.CONDITION.search(stated, sentence.clause(cue.start())[0], cue.start()):
            return
        start, end = sentence.clause(cue.start())
        if {VALUE, LABEL} & set(stated[start:end]):
            if VALUE in stated[start:end]:
                self._take_back(before)
        elif stated.endswith(":") or cues.EVERYTHING.search(stated, start, end):
            self._is_all_void = not cues.CORRECTION.search(stated)
        elif VALUE in stated[end:]:
            self._claims[before:] = [
                claim._replace(corrects=True) for claim in self._claims[before:]
            ]
        elif self._claims:
            self._take_back(0)
        else:
            self._claims += [Claim(*key, "", "void") for key in self._situation.last_told]

    def _take_back(self, first: int) -> None:
        self._claims[first:] = [
            c._replace(verdict="void", corrects=True) for c in self._claims[first:]
        ]

    def _hear_short_answer(self, first: Sentence | None, plain: str) -> None:
        """A bare "yes", "no" or "I don't know" answers what the user has just asked."""
        told = {(claim.domain, claim.slot) for claim in self._claims}
        for name, slot in sorted(self._situation.asked - told) if first else ():
            domain = self._domains[name]
            subject = Subject(domain, self._subjects.get(name) or self._situation.subjects(domain))
            judging, answer = Judging(self._situation, first), cues.YES_OR_NO.match(first.plain)
            if cues.UNKNOWN.search(plain) and judging.true_rows(subject, slot, "unknown"):
                self._claims += judging.judged(subject, slot, "unknown", "void")
            elif (
                answer
                and slot in domain.by_name
                and domain.by_name[slot].kind == "yes-no"
                and not cues.HEDGE.search(first.plain)
            ):
                is_only = len(self._situation.asked) == 1
                self._claims += judging.judged(
                    subject, slot, "yes" if answer["yes"] else "no", "false" if is_only else "faint"
                )


def _settled(claims: list[Claim]) -> list[Claim]:
    """A later claim corrects an earlier one if it says so. Else two that differ are a doubt."""
    settled: dict[tuple[str, int, str], Claim] = {}
    for claim in claims:
        earlier = settled.setdefault(claim[:3], claim)
        if claim.verdict == "faint" or (
            claim.verdict == "void" and not claim.corrects and earlier.verdict != "true"
        ):
            continue
        if claim.verdict == "void" and claim.value and not claim.corrects:
            continue
        if claim.corrects or earlier.verdict in ("faint", "void") or claim.verdict == "void":
            settled[claim[:3]] = claim
        elif earlier[3:5] != claim[3:5]:
            settled[claim[:3]] = claim._replace(verdict="unsure")
    return list(settled.values())
