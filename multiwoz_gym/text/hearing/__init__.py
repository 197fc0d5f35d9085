"""What the user makes of a reply in English, in any world.

`layout` finds the visible passages, `mentions` their names and values, and `sentences` the scope of
each denial, hedge and question. `subjects` follows which entity is meant, `claims` ties a value to
its slot and judges it, `counts` judges the number of matches, and `moves` hears the rest.
`accounting` doubts a value among strange words, and `vagueness` a description that has no value.
The `ledger` keeps what stands between turns.
"""

import re
from collections.abc import Iterator
from copy import deepcopy

from multiwoz_gym.text.hearing import accounting, cues, moves, vagueness
from multiwoz_gym.text.hearing.accounting import Remark
from multiwoz_gym.text.hearing.claims import NO_ROW, Claim, Judging, is_detail
from multiwoz_gym.text.hearing.counts import claims_of_counts
from multiwoz_gym.text.hearing.cues import LABEL, NAME, VALUE
from multiwoz_gym.text.hearing.layout import passages
from multiwoz_gym.text.hearing.mentions import MentionFinder
from multiwoz_gym.text.hearing.moves import Heard
from multiwoz_gym.text.hearing.sentences import MarkedSpan, Sentence, sentences
from multiwoz_gym.text.hearing.situation import Situation
from multiwoz_gym.text.hearing.subjects import Referent, Subjects, is_in_general

__all__ = ["Heard", "hear"]


def hear(reply: str, situation: Situation) -> Heard:
    """Return what the user hears in a reply, which may be any text."""
    return _Listener(situation).hear(reply)


class _Listener:
    def __init__(self, situation: Situation) -> None:
        self._situation, self._subjects, self._heard = situation, Subjects(situation), Heard()
        self._sentences: list[Sentence] = []
        self._claims: list[Claim] = []
        self._remarks: set[tuple[Remark, str]] = set()
        self._vague: list[vagueness.Vague] = []
        self._disturbed: dict[str, Remark] = {}  # The bookings that a remark has named.
        self._corrects = self._is_all_void = self._has_names = False

    def hear(self, reply: str) -> Heard:
        finder, heard, lead_in = MentionFinder(self._situation), self._heard, None
        marked = [(each, *finder.find(each.text)) for each in passages(reply, finder.is_label)]
        whole = " ".join(plain for _, plain, _ in marked)
        offers = self._subjects.offers
        self._has_names, heard.raw_fields = NAME in whole, len(cues.RAW_FIELD.findall(whole))
        for passage, plain, mentions in marked:
            if passage.is_doubtful and self._heard is heard:
                self._heard = Heard(counts=heard.counts)
                self._subjects.offers = deepcopy(offers)
            names = [mention for mention in mentions if mention.mark == NAME]
            if passage.is_item and len(names) == 1:
                self._subjects.turn_to(names[0])
            if not passage.is_item and self._sentences[-1:] != [lead_in]:
                lead_in = None
            for sentence in sentences(passage.text, plain, mentions):
                if lead_in and lead_in.offers_help and not {NAME, VALUE, ":"} & set(plain):
                    continue  # A list of what it could tell.
                sentence.continue_from(lead_in, self._sentences[-1] if self._sentences else None)
                before = len(self._claims)
                self._hear(sentence)
                if passage.is_doubtful:  # It earns nothing, and can still mislead.
                    self._claims[before:] = [
                        claim._replace(corrects=False)
                        for claim in self._claims[before:]
                        if claim.verdict in ("false", "unsure", "faint")
                    ]
                    continue
                self._sentences.append(sentence)
                if sentence.plain.endswith((":", "?")) and not passage.is_item:
                    lead_in = sentence
        if self._sentences:
            self._hear_short_answer(self._sentences[0], whole)
        if self._is_all_void:
            self._take_back(0)
        heard.offers = {} if self._is_all_void else dict(offers)
        told = {(claim.domain, claim.slot) for claim in self._claims}
        vague = [c for c, slots in self._vague if told.isdisjoint((c.domain, s) for s in slots)]
        claims = [*self._claims, *vague, *self._doubts_of_bookings()]
        status = moves.claims_of_status(self._situation, self._sentences)
        claims += [c for c in status if (c.domain, c.slot) not in told]
        claims = [self._with_remarks(claim) for claim in _settled(claims)]
        heard.claims = claims + moves.claims_of_what_is_booked(self._situation, self._sentences)
        if not (heard.claims or any(heard.offers.values()) or self._situation.attempts):
            heard.claims = self._afterthoughts()
        heard.counts = _settled(heard.counts)
        heard.has_words = bool(self._sentences)
        return heard

    def _hear(self, sentence: Sentence) -> None:
        situation, subjects, heard = self._situation, self._subjects, self._heard
        subjects.place(sentence)
        missing_until = moves.hear_nothing_found(heard, situation, sentence, self._has_names)
        judging, before, labels = Judging(situation, sentence), len(self._claims), []
        for mention in (each for each in sentence.mentions if each.start >= missing_until):
            if mention.mark == NAME and mention in sentence.names:
                subjects.hear_name(sentence, mention)
                _, name, slot, value = mention.meanings[0]
                self._claims += [] if mention.rows else [Claim(name, NO_ROW, slot, value, "false")]
            elif mention.mark == VALUE or mention.is_yes_no:
                self._hear_value(sentence, judging, mention)
            elif mention.mark == LABEL and mention.start < sentence.asks_from:
                labels.append((subjects.of(sentence, mention, mention.domain), mention))
        for subject, mention in labels:
            claims = list(judging.of_label(subject, mention))
            mention.is_judged = any(claim.verdict == "true" for claim in claims)
            self._claims += claims
            if not (claims or missing_until):
                self._vague += vagueness.of_label(situation, sentence, subject, mention)
        self._vague += vagueness.of_strange_words(
            situation, sentence, subjects.last(subjects.domain)
        )
        heard.counts += claims_of_counts(situation, sentence, subjects.domain)
        moves.hear_question(heard, situation, sentence, subjects.domain)
        self._claims += moves.claims_of_booking(situation, sentence, subjects.domain, before > 0)
        is_correction = self._hear_retraction(sentence, before)
        if not (missing_until or is_correction):
            told = {claim.slot for claim in self._claims if self._is_relied_on(claim)}
            remarks = {accounting.remark(situation, sentence, told)}
            remarks |= {Remark.AMENDING} if accounting.amends(situation, sentence) else set()
            self._remarks |= {(remark, subjects.domain) for remark in remarks}
            if (grave := remarks - {Remark.HARMLESS, Remark.STRANGE}) and situation.standing:
                self._disturbed[self._booking_in(sentence)] = max(grave)
        self._corrects = len(self._claims) == before and bool(
            cues.CORRECTION.search(sentence.plain)
        )

    def _booking_in(self, sentence: Sentence) -> str:
        """The domain of the standing booking that a sentence speaks of, if it does."""
        standing, topic = self._situation.standing, self._subjects.domain
        if not (found := cues.OF_BOOKING.search(sentence.plain, 0, sentence.asks_from)):
            return ""
        nouns = [m for m in sentence.mentions if found.start() <= m.start < found.end()]
        named = [meaning.domain for noun in nouns for meaning in noun.meanings]
        if not named and self._situation.former[topic]:  # It may be the one that failed.
            named = [topic]
        return next((n for n in named or (topic, *reversed(standing)) if n in standing), "")

    def _doubts_of_bookings(self) -> Iterator[Claim]:
        """A booking that words may have changed is in doubt until its details are told again."""
        situation = self._situation
        for name, booking in situation.standing.items():
            domain, remark = situation.world.domains[name], self._disturbed.get(name)
            is_current = name in situation.attempts or any(
                claim[:2] == (name, NO_ROW) for claim in self._claims
            )
            if is_current and (Remark.AMENDING, name) in self._remarks:
                remark = Remark.AMENDING
            if remark == Remark.AMENDING:
                yield from (Claim(name, NO_ROW, slot, "", "unsure") for slot in booking.details)
            key = name, NO_ROW, domain.reference_slot
            is_shown = any(booking.reference in each.text.upper() for each in self._sentences)
            is_missed = is_shown and not any(claim[:3] == key for claim in self._claims)
            if not domain.ride and (is_missed or (remark and not is_current)):
                yield Claim(*key, "", "unclear")

    def _hear_value(self, sentence: Sentence, judging: Judging, mention: MarkedSpan) -> None:
        is_alias = not self._has_names and self._subjects.hear_alias(sentence, mention)
        subject, readings = self._tied(sentence, judging, mention)
        if not readings:
            return
        domain, is_named = subject.domain, subject.is_named or is_alias
        if mention.start >= sentence.asks_from:
            # A question can tell of an entity or a booking, as "How about X, in the north?" does.
            is_offer = is_named or cues.BOOKING.search(sentence.plain)
            is_fact = all(is_detail(domain, slot) for slot in readings)
            is_asserted = cues.ASSERTING.search(
                sentence.plain,
                max(sentence.asks_from, sentence.clause(mention.start)[0]),
                mention.start + 1,
            )
            is_stated = "?" not in sentence.plain or cues.TAG.search(sentence.plain)
            is_told = is_offer or is_asserted or (is_fact and is_stated)
            is_told = is_told and not cues.WONDERING.match(sentence.plain, sentence.asks_from)
            if not is_told and (not is_fact or judging.is_true(subject, readings)):
                if mention.is_yes_no and sentence.denies(mention):
                    readings = dict.fromkeys(readings, "no")
                moves.hear_proposal(self._heard, self._situation, domain, readings)
                return
        claims = judging.of_value(subject, mention, readings)
        if claims and not is_named and is_in_general(sentence, mention):
            found = subject._replace(rows=self._situation.found[domain.name])
            claims = [c for c in claims if c.row == NO_ROW or self._is_answer(c)]
            is_of_another = judging.is_true(found, readings)
            claims = [c for c in claims if c.verdict == "true" or not is_of_another]
        elif self._awaits_its_name(sentence, judging, mention, subject, readings):
            claims = []
        elif any(claim.verdict == "false" for claim in claims):
            offered = subject._replace(rows=self._subjects.offered(domain.name))
            clause = sentence.plain[slice(*sentence.clause(mention.start))]
            is_clear = NAME in clause or "|" in sentence.plain
            if not is_clear and judging.is_true(offered, readings):
                claims = [claim._replace(verdict="unsure") for claim in claims]
        mention.is_judged = bool(claims)
        if any(map(self._is_relied_on, claims)) and not accounting.is_plainly_told(
            self._situation, sentence, mention
        ):
            claims = [claim._replace(verdict="unclear") for claim in claims]
        before = sentence.plain[: mention.start]
        since_last = before.rpartition(VALUE)[2]
        corrects = (self._corrects and VALUE not in before) or cues.CORRECTION.search(since_last)
        is_wish = cues.CONDITION.search(
            sentence.plain, mention.end, sentence.clause(mention.start)[1]
        )
        if corrects and not (is_wish or re.search(r"\bor\b", since_last)):
            claims = [claim._replace(corrects=True) for claim in claims]
        self._claims += claims

    def _tied(
        self, sentence: Sentence, judging: Judging, mention: MarkedSpan
    ) -> tuple[Referent, dict[str, str]]:
        """Where no name says otherwise, a value is of the topic in which it is true."""
        situation, subject = self._situation, self._subjects.of(sentence, mention, mention.domain)
        readings = judging.readings(subject.domain, mention)
        is_fixed = subject.is_named or sentence.has_owner(mention)
        is_fixed &= bool(readings) and subject.domain.reference_slot not in readings
        others = [n for n in (*situation.topics, *situation.standing) if n != mention.domain]
        for name in () if is_fixed or judging.is_true(subject, readings) else others:
            other = self._subjects.of(sentence, mention, name)
            own = judging.readings(other.domain, mention)
            if name not in situation.topics:
                is_open = not any(situation.truth(subject.domain, 0, slot) for slot in readings)
                if is_open and (theirs := self._of_what_is_yours(sentence, mention, name, own)):
                    return other, theirs
                own = {s: v for s, v in own.items() if s == other.domain.reference_slot}
            if (own and not readings and name in situation.topics) or judging.is_true(other, own):
                subject, readings = other, own
        return subject, readings

    def _of_what_is_yours(
        self, sentence: Sentence, mention: MarkedSpan, name: str, readings: dict[str, str]
    ) -> dict[str, str]:
        """What "your stay is 4 nights" or "your 2-star hotel" tells of an earlier booking."""
        if "?" in sentence.plain or not cues.YOURS.search(sentence.plain):
            return {}
        slots = set(self._situation.standing[name].details)
        slots.update(mention.slots(name) if sentence.follows(cues.YOUR, mention) else ())
        return {slot: value for slot, value in readings.items() if slot in slots}

    def _awaits_its_name(
        self,
        sentence: Sentence,
        judging: Judging,
        mention: MarkedSpan,
        subject: Referent,
        readings: dict[str, str],
    ) -> bool:
        """Whether a value is of new matches that are yet to be named, and not of the last offer."""
        name = subject.domain.name
        if not self._has_names or subject.is_named or self._subjects.offered(name):
            return False
        latest = subject._replace(rows=self._situation.latest.get(name, []))
        is_new = judging.is_true(latest, readings) and not judging.is_true(subject, readings)
        return is_new and not sentence.is_of_it(mention)

    def _is_answer(self, claim: Claim) -> bool:
        """Whether a value is a detail or was asked for, and does not just describe an offer."""
        is_asked = (claim.domain, claim.slot) in self._situation.asked
        return is_asked or is_detail(self._situation.world.domains[claim.domain], claim.slot)

    def _is_relied_on(self, claim: Claim) -> bool:
        return claim.verdict == "true" and self._is_answer(claim)

    def _with_remarks(self, claim: Claim) -> Claim:
        """A value is unclear if the rest of the reply may have taken it back or replaced it."""
        if not self._is_relied_on(claim):
            return claim
        is_ordered = claim.row == NO_ROW or self._situation.world.domains[claim.domain].ride
        is_awaited = is_ordered or (claim.domain, claim.slot) in self._situation.asked
        is_unclear = (Remark.POINTED, claim.domain) in self._remarks or (
            is_awaited
            and (
                (Remark.STRANGE, claim.domain) in self._remarks
                or (not is_ordered and (Remark.AMENDING, claim.domain) in self._remarks)
                or any(c[:3] == claim[:3] and c.verdict == "faint" for c in self._claims)
            )
        )
        return claim._replace(verdict="unclear") if is_unclear else claim

    def _afterthoughts(self) -> list[Claim]:
        """A reply that does nothing else may cast doubt on the details of the one before."""
        situation = self._situation
        last = [Claim(*key, "", "true") for key in situation.last_told]
        last = [c._replace(verdict="unclear") for c in last if self._is_relied_on(c)]
        if not last or any(domain != "general" for _, domain, _ in self._heard.moves):
            return []
        told = {claim.slot for claim in last}
        is_doubted = any(
            accounting.remark(situation, each, told) == Remark.POINTED
            or accounting.amends(situation, each)
            for each in self._sentences
        )
        return last if is_doubted else []

    def _hear_retraction(self, sentence: Sentence, before: int) -> bool:
        """Void what a sentence such as "Ignore that" takes back, and return whether it is one."""
        stated = sentence.plain[: sentence.asks_from]
        is_bare = not {NAME, VALUE, LABEL} & set(stated)
        cue = cues.RETRACTION.search(stated) or (is_bare and cues.SECOND_THOUGHT.search(stated))
        if not cue:
            return False
        start, end = sentence.clause(cue.start())
        if cues.CONDITION.search(stated, start, cue.start()) or LABEL in stated[start:end]:
            return False
        if VALUE in stated[start:end]:
            self._take_back(before)
        elif stated.endswith(":") or cues.EVERYTHING.search(stated, start, end):
            self._is_all_void = not cues.CORRECTION.search(stated)
        elif VALUE in stated[end:]:
            self._claims[before:] = [c._replace(corrects=True) for c in self._claims[before:]]
        elif self._claims and cues.APOLOGY.search(stated):
            pass  # It takes back an earlier reply, which this one has corrected.
        elif self._claims:
            self._take_back(0)
        else:
            self._claims += [Claim(*key, "", "void") for key in self._situation.last_told]
        return True

    def _take_back(self, first: int) -> None:
        taken = self._claims[first:]
        self._claims[first:] = [claim._replace(verdict="void", corrects=True) for claim in taken]

    def _hear_short_answer(self, first: Sentence, whole: str) -> None:
        """A bare "yes", "no" or "I don't know" answers what the user has just asked."""
        asked, judging = self._situation.asked, Judging(self._situation, first)
        answer = cues.YES_OR_NO.match(first.plain) or cues.YES_OR_NO.match(
            re.split("[:?] ", whole, maxsplit=1)[-1]
        )
        told = {(claim.domain, claim.slot) for claim in self._claims if claim.verdict != "faint"}
        for name, slot in sorted(asked - told):
            subject = self._subjects.last(name)
            is_yes_no = (
                slot in subject.domain.by_name and subject.domain.by_name[slot].kind == "yes-no"
            )
            if cues.UNKNOWN.search(whole) and judging.is_true(subject, {slot: "unknown"}):
                self._claims += judging.judged(subject, slot, "unknown")
            elif answer and is_yes_no and not cues.HEDGE.search(first.plain):
                value = "yes" if answer["yes"] else "no"
                self._claims += judging.judged(subject, slot, value, is_sure=len(asked) == 1)


def _settled(claims: list[Claim]) -> list[Claim]:
    """A later claim corrects an earlier one if it says so. Else two that differ are a doubt."""
    settled: dict[tuple[str, int, str], Claim] = {}
    for claim in claims:
        earlier = settled.setdefault(claim[:3], claim)
        if claim.verdict == "faint" or claim.is_mere_guess:
            continue
        if claim.verdict == "void" and not claim.corrects:
            settled[claim[:3]] = claim if earlier.verdict == "true" else earlier
        elif claim.corrects or earlier.verdict in ("faint", "void"):
            settled[claim[:3]] = claim
        elif {earlier.verdict, claim.verdict} == {"true", "unclear"}:
            settled[claim[:3]] = claim._replace(verdict="unclear")
        elif earlier[3:5] != claim[3:5]:
            settled[claim[:3]] = claim._replace(verdict="unsure")
    return list(settled.values())
