"""Hearing one clause: which slot and domain each value has, and what the NLU adds."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from typing import NamedTuple

from multiwoz_gym.cambridge.database import column_values
from multiwoz_gym.cambridge.ontology import BELIEF_SLOTS, SLOTS
from multiwoz_gym.domain.acts import Act
from multiwoz_gym.text.hearing import traits
from multiwoz_gym.text.hearing.situation import Situation
from multiwoz_gym.text.hearing.spotting import PLACES, Spot, amount, letters_of
from multiwoz_gym.text.small_network import SmallNetwork
from multiwoz_gym.text.utterances import Mention, context_of, passages
from multiwoz_gym.text.values import ground

_DOMAIN_WORDS = re.compile(
    r"\b(?:(?P<taxi>taxi|cab|car|driver)|(?P<train>train|ticket)|(?P<hotel>hotel|guest ?house|room)"
    r"|(?P<restaurant>restaurant|table|food)|(?P<attraction>attraction|museum|college|entrance)"
    r"|(?P<hospital>hospital)|(?P<police>police))s?\b"
)
_LEAVING = r"leav|depart|pick|\bfrom\b|\bout of\b|\bboard"
_DIRECTION = re.compile(rf"(?P<out>{_LEAVING})|(?P<in>arriv|\bget|\breach|\bdrop|\bto\b|destin)")
_END = re.compile(
    r"(?:(?P<departure>\bfrom|\bleav\w+|\bdepart\w*|\bout of|\bup at)"
    r"|(?P<destination>\b(?:in)?to|\barriv\w+ (?:in|at)|\bdestination))\W+(?:the )?$"
)
_BOUND = re.compile(r"\b(?:(?P<surely>after|before|than)|by|around|near|to) $")
_TOTAL = re.compile(r"\btotal|\baltogether|\bin all\b")
_EACH = re.compile(r"\W*(?:each|per|apiece|a (?:person|ticket|seat))\b")
_STREET = re.compile(r"\b(?:road|street|lane|way|avenue|rd|st|square|parade|drive|close)\b", re.I)
_REGRET = re.compile(r"sorry|unfortunately|afraid|apolog|fail|unsucc|\bfull|\b0\b|\bzero\b")
_IS_A_HOTEL = re.compile(r"(?:\bis|'s|\bare|type\W+|of) ?(?:an? )?(?:[\w-]+ ){0,3}$")
_LABEL = re.compile(r"[:=]\W*$")
_DENIAL = re.compile(r"(?:\bnot|n't)(?: in| an?| the| serve)* $")
_RANGE = re.compile(r"_____ ?(?:[-|>\u2013\u2192]+|to) ?$")
_CLAIM = re.compile(r"\b(?:i|we)(?:'ve| have)? (?:just |now |successfully )?(?:booked|reserved)")
_PROPER_NAME = re.compile(r"\b(?i:recommend|suggest|try|how about) (?:the )?((?:[A-Z][\w']+ ?)+)")
_EVERYDAY = frozenset(
    """a all an and any area at attraction bar both breakfast bed cambridge cafe church cinema city
    club college gallery guest guesthouse here hotel house i in is it museum of one ones or other
    park place pool restaurant several some that the theatre their them there these they this
    those town two three we which you your""".split()  # noqa: SIM905
)
_TRAIT_DOMAINS = {
    value: domain for domain in ("hotel", "attraction") for value in column_values(domain, "type")
}


class _Heard(NamedTuple):
    """An act at its place in a clause. Its domain is empty if the words around it must tell."""

    at: int
    intent: str
    slot: str
    values: Mapping[str, str]


def _plain_mentions(text: str, plain: str) -> list[Mention]:
    """What the NLU, which has never seen a language model's prose, is apt to miss."""
    mentions = [Mention("book", "", "", "")] if _CLAIM.search(plain) else []
    if named := _PROPER_NAME.search(text):
        mentions.append(Mention("inform", "", "name", named[1].strip(), named.span(1)))
    return mentions


@cache
def _network() -> SmallNetwork:
    return SmallNetwork()


@lru_cache(2**14)
def _mentions(context: str, clause: str) -> list[Mention]:
    found = []
    for passage in passages(clause):
        shift = clause.find(passage)
        for each in _network().tag([(context, passage)])[0]:
            span = each.span and (each.span[0] + shift, each.span[1] + shift)
            found.append(each._replace(span=span))
    return found


class Listener:
    """Follows one reply clause by clause, and keeps track of the domain that it is about.

    :param situation: What the user knows.
    :param spotted_kinds: The kinds of value that were spotted anywhere in the reply.
    """

    def __init__(self, situation: Situation, spotted_kinds: set[str]) -> None:
        self._situation, self._context = situation, context_of(situation.turns)
        self._domain = situation.topics[0]
        self._told = spotted_kinds | ({"entrance fee"} if "money" in spotted_kinds else set())

    def hear(self, text: str, plain: str, spots: list[Spot]) -> list[Act]:
        """Return the acts of the reply's next clause.

        :param text: The clause.
        :param plain: The same in lower case, with underscores in the place of what was spotted.
        :param spots: What was spotted in it.
        """
        mentions = _mentions(self._context, text)
        marks = self._domain_marks(plain, spots)
        self._domain = marks[0][1] if marks else self._domain
        is_plainly_nothing = bool(traits.NOTHING_FOUND.search(plain))
        is_negative = traits.NEGATION.search(plain) or _REGRET.search(plain)
        fails = any(mention.intent in ("nooffer", "nobook") for mention in mentions)
        finds_nothing = is_plainly_nothing or bool(is_negative and fails)
        heard = [*self._exact(plain, spots, mentions, marks)]
        heard += self._traits(plain, mentions, finds_nothing)
        finds_nothing &= not any(self._is_an_answer(each) for each in heard)
        if finds_nothing and is_plainly_nothing and not any(m.intent == "nobook" for m in mentions):
            heard.append(_Heard(0, "nooffer", "", {"": ""}))
        heard += self._understood(plain, mentions + _plain_mentions(text, plain), finds_nothing)
        acts = []
        for at, intent, slot, values in sorted(heard, key=lambda each: each.at):
            near = next((domain for start, domain in marks[::-1] if start <= at), self._domain)
            if act := self._placed(intent, slot, values, near):
                acts.append(act)
        self._domain = marks[-1][1] if marks else self._domain
        return acts

    def _is_an_answer(self, heard: _Heard) -> bool:
        """Whether a negative clause says "it has no parking", and not "nothing has parking"."""
        return heard.slot in self._situation.asked or "unknown" in heard.values.values()

    def _domain_marks(self, plain: str, spots: list[Spot]) -> list[tuple[int, str]]:
        """Where a clause turns to a domain. The places of a ride are the taxi's, not their own."""
        topics = self._situation.topics
        marks = [(found.start(), str(found.lastgroup)) for found in _DOMAIN_WORDS.finditer(plain)]
        marks = [mark for mark in marks if mark[1] in topics]
        for start, _, kind, values in spots:
            if kind == "name" and "taxi" in topics and _END.search(plain[:start]):
                marks.append((start, "taxi"))
            elif kind == "train id":
                marks.append((start, "train"))
            elif kind in ("name", "ref") or (
                kind in ("type", "department") and values.keys() & topics
            ):
                marks += [(start, domain) for domain in values if domain]
        if "taxi" in topics and any(domain == "taxi" for _, domain in marks):
            return [(0, "taxi")]
        return sorted(marks)

    def _placed(self, intent: str, slot: str, values: Mapping[str, str], near: str) -> Act | None:
        """Give an act the nearest domain that has its slot."""
        if "general" in values:
            return [intent, "general", "", ""]
        situation = self._situation
        owners = [near, situation.asked.get(slot, near), *situation.topics]
        if "" not in values and slot != "address":
            owners = [domain for domain in owners if domain in values]
            owners += list(values) if slot in ("name", "ref", "train id") else []
        for domain in owners:
            slots = BELIEF_SLOTS.get(domain, ()) if intent == "request" else ("", *SLOTS[domain])
            for name in (slot, f"book {slot}"):
                if name in slots:
                    return [intent, domain, name, values.get(domain, next(iter(values.values())))]
        return None

    def _exact(
        self, plain: str, spots: list[Spot], mentions: list[Mention], marks: list[tuple[int, str]]
    ) -> Iterator[_Heard]:
        topics = self._situation.topics
        domains = {self._domain, *(domain for _, domain in marks)}
        is_timetable = any(each.kind in ("time", "train id") for each in spots)
        for start, end, kind, values in spots:
            slot, value = kind, next(iter(values.values()))
            end_of_ride = _END.search(plain[:start])
            if kind == "time":
                slot = self._time_slot(plain[:start], value, mentions, start, domains)
            elif kind == "money":
                is_total = _TOTAL.search(plain[:start]) and not _EACH.match(plain, end)
                is_total = is_total or amount(value) in self._situation.ticket_totals
                is_fare = "train" in domains or "attraction" not in {*domains, *topics}
                slot = "entrance fee" if not is_fare else "" if is_total else "price"
                slot = "price" if is_fare and is_total and self._is_one_ticket() else slot
            elif kind == "station":
                slot = str(end_of_ride.lastgroup) if end_of_ride and is_timetable else ""
            elif kind == "name" and domains == {"taxi"}:
                slot, values = str(end_of_ride.lastgroup) if end_of_ride else "", {"taxi": value}
            elif kind == "train id":
                values = {"train": value}
            elif kind == "duration" and "train" not in domains:
                slot = ""
            if slot:
                yield _Heard(start, "inform", slot, values)

    def _is_one_ticket(self) -> bool:
        """A total that answers a question about the fare is the fare, unless it is for several."""
        return "price" in self._situation.asked and not self._situation.ticket_totals

    def _time_slot(
        self, before: str, time: str, mentions: list[Mention], start: int, domains: set[str]
    ) -> str:
        if not domains & {"train", "taxi"}:
            return "time" if "restaurant" in domains else ""
        bound = _BOUND.search(before)
        if bound and (bound["surely"] or time in self._situation.given):
            return ""  # It repeats the user's wish, and is no train's time.
        if "train" in domains and _RANGE.search(before):
            return "arrive by"
        cues = list(_DIRECTION.finditer(before))
        verbs = [
            cue for cue in cues if cue[0] not in ("from", "to") or cue.end() + 1 == len(before)
        ]
        if verbs and not ("taxi" in domains and verbs[-1].lastgroup == "in"):
            return "leave at" if verbs[-1].lastgroup == "out" else "arrive by"
        if "taxi" in domains:  # A taxi "arrives" to pick one up, too.
            return ""
        asked = [slot for slot in ("leave at", "arrive by") if slot in self._situation.asked]
        tagged = [each.slot for each in mentions if each.span and each.span[0] == start]
        return next((s for s in tagged + asked if s in ("leave at", "arrive by")), "leave at")

    def _traits(self, plain: str, mentions: list[Mention], finds_nothing: bool) -> list[_Heard]:
        """A trait is heard if its word is there, and the NLU or a question bears it out."""
        asked = self._situation.asked
        told = {each.slot for each in mentions if each.intent not in ("request", "select")}
        is_question = plain.rstrip().endswith("?")
        is_choice = is_question and any(each.intent in ("request", "select") for each in mentions)
        found = [] if is_choice else list(traits.absences(plain, asked, self._told))
        for at, slot, value in traits.facilities(plain):
            is_told = slot in told and not is_choice if is_question else not finds_nothing
            if is_told or (slot in asked and not is_question):
                found.append((at, slot, value))
        for at, slot, value in () if finds_nothing else traits.named_values(plain):
            before = plain[:at]
            is_borne_out = (
                slot in told or _LABEL.search(before) or (slot in asked and not is_choice)
            )
            if value == "hotel":  # A guesthouse is called a hotel too.
                is_stated = _IS_A_HOTEL.search(before) and not re.search("guest ?house", plain)
                is_borne_out = slot in asked and bool(is_stated)
            if is_borne_out and not _DENIAL.search(before) and not (is_choice and " or " in plain):
                found.append((at, slot, value))
        return [
            _Heard(at, "inform", slot, {_TRAIT_DOMAINS.get(value, ""): value})
            for at, slot, value in found
        ]

    def _understood(
        self, plain: str, mentions: list[Mention], finds_nothing: bool
    ) -> Iterator[_Heard]:
        """The acts that the NLU alone can hear."""
        for intent, domain, slot, value, span in mentions:
            at = span[0] if span else len(plain)
            if domain == "general":
                yield _Heard(at, intent, "", {"general": ""})
            elif intent in ("nooffer", "nobook"):
                if finds_nothing:
                    yield _Heard(0, intent, "", {"": ""})
            elif intent == "request" or (intent == "select" and slot not in ("name", "train id")):
                yield _Heard(at, "request", slot, {"": ""})
            elif not slot and intent in ("book", "offerbook"):
                yield _Heard(at, intent, "", {"": ""})
            elif span and "_" not in plain[slice(*span)] and not finds_nothing:
                spelled = self._unlisted(slot, value)
                yield from [_Heard(at, "inform", slot, {"": spelled})] if spelled else ()

    def _unlisted(self, slot: str, value: str) -> str | None:
        """A count, or a name or an address that the database doesn't have."""
        if slot in ("choice", "people", "stay"):
            count = ground(["inform", "hotel", "choice", value])[3]
            return count if count.isdecimal() else None
        if slot in self._told:
            return None
        if slot == "address":
            return value if _STREET.search(value) and " " in value else None
        if slot != "name" or self._domain not in PLACES:
            return None
        words = re.findall(r"[^\W_]+", value.lower())
        if all(word in _EVERYDAY or word[:-1] in _EVERYDAY for word in words):
            return None
        if any(traits.named_values(value.lower())) and len(words) < 3:
            return None
        # Once a place is known, a part of its name will do.
        known = (name for name in self._situation.names if letters_of(value) in letters_of(name))
        return next(known, value)
