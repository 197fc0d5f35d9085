"""Following which domain and which entities a reply is speaking of."""

from collections import defaultdict
from typing import NamedTuple

from multiwoz_gym.domain.schema import Domain
from multiwoz_gym.text.hearing import cues
from multiwoz_gym.text.hearing.cues import NAME, NOUN, VALUE
from multiwoz_gym.text.hearing.sentences import MarkedSpan, Sentence
from multiwoz_gym.text.hearing.situation import Situation, same


class Referent(NamedTuple):
    """What a stretch of a sentence is about: one of some rows, or every one of them."""

    domain: Domain
    rows: list[int]
    is_named: bool = False
    is_every: bool = False


class Subjects:
    """The state of one reply, as it is read from its start."""

    def __init__(self, situation: Situation) -> None:
        self._situation, self._domains = situation, situation.world.domains
        self.domain = situation.topics[0]
        self.offers: dict[str, list[list[int]]] = defaultdict(list)
        """For each domain, the rows that each offered name can stand for."""
        self._named: dict[str, list[int]] = {}

    def turn_to(self, name: MarkedSpan) -> None:
        """Take a name for the subject of what follows."""
        self.domain, self._named[name.domain] = name.domain, name.rows

    def place(self, sentence: Sentence) -> None:
        """Give each mention the domain that was last named before it, or else first after it."""
        raised, marks = self._situation.given.keys(), []
        for mention in sentence.mentions:
            own = [meaning.domain for meaning in mention.meanings]
            if mention.mark == NAME and not sentence.is_aside(mention):
                marks.append((mention.start, mention.domain))
            elif mention.mark == NOUN and (raised & own or mention.start >= sentence.asks_from):
                is_aside = sentence.follows(cues.BESIDE, mention)
                if not is_aside or sentence.follows(cues.OF_THE, mention):
                    marks.append((mention.start, self.domain if self.domain in own else own[0]))
        for mention in sentence.mentions:
            start, end = sentence.clause(mention.start) if marks else (0, 0)
            in_order = [m for m in marks[::-1] if m[0] <= mention.start] + marks
            near = [domain for at, domain in in_order if start <= at < end]
            near += [domain for _, domain in in_order]
            mention.domain = mention.domain or (*near, self.domain)[0]
        if sentence.mentions and sentence.mentions[-1].domain in raised:
            self.domain = sentence.mentions[-1].domain

    def hear_name(self, sentence: Sentence, mention: MarkedSpan) -> None:
        """Follow a name, which is an offer if it has a source and is not ruled out."""
        (_, name, slot, value), rows = mention.meanings[0], mention.rows
        offers, self._named[name] = self.offers[name], self._listed_with(sentence, mention)
        is_alone = sentence.plain.count(NAME) == mention.end - mention.start
        is_favoured = is_alone and cues.RECOMMENDING.search(sentence.plain)
        is_ruled_out = cues.RULED_OUT.match(sentence.plain, mention.end)
        if rows in offers and (is_favoured or is_ruled_out):
            offers.remove(rows)
        is_known = rows and self._situation.has_source(self._domains[name], rows[0], slot, value)
        if is_known and not is_ruled_out and rows not in offers:
            offers.insert(0 if is_favoured else len(offers), rows)

    def _listed_with(self, sentence: Sentence, mention: MarkedSpan) -> list[int]:
        earlier = [m for m in sentence.mentions if m.mark == NAME and m.start < mention.start]
        is_joined = earlier and cues.JOINED.fullmatch(sentence.between(earlier[-1], mention))
        return (self._named.get(mention.domain, []) if is_joined else []) + mention.rows

    def hear_alias(self, sentence: Sentence, mention: MarkedSpan) -> bool:
        """Follow a value that stands for a name, as "the 09:15" does, and return whether it did."""
        situation, domain = self._situation, self._domains[mention.domain]
        if not domain.also_named_by or domain.name in situation.standing:
            return False
        alias, value = domain.columns[domain.also_named_by].name, mention.meanings[-1].value
        found, current = situation.latest.get(domain.name, ()), self._current(domain)
        rows = [row for row in found if same(situation.truth(domain, row, alias), value)][:1]
        others = [slot for slot in domain.by_name if slot != alias] if rows else []
        is_told = any(same(situation.truth(domain, r, s), value) for r in current for s in others)
        if not rows or is_told or sentence.follows(cues.BOUND, mention):
            return False
        self._named[domain.name] = rows
        self.offers[domain.name] += [rows] * (rows not in self.offers[domain.name])
        return True

    def _current(self, domain: Domain) -> list[int]:
        named = self._named.get(domain.name)
        return self._situation.subjects(domain) if named is None else named

    def offered(self, name: str) -> list[int]:
        """Return all the rows that the reply has offered so far in a domain."""
        return [row for rows in self.offers.get(name, ()) for row in rows]

    def last(self, name: str) -> Referent:
        """Return what was last spoken of in a domain."""
        return Referent(self._domains[name], self._current(self._domains[name]))

    def of(self, sentence: Sentence, mention: MarkedSpan, name: str) -> Referent:
        """Return the name before a mention in its clause, else one after it, else the last one."""
        plain, (start, end) = sentence.plain, sentence.clause(mention.start)
        names = [m for m in sentence.names if m.domain == name]
        before = [m for m in names if m.start < mention.start]
        after = [m for m in names if m.start > mention.start and (m.start < end or not before)]
        is_every = bool(cues.EVERY.search(plain, start, mention.start))
        if after and not (before and before[-1].start >= start) and not sentence.is_of_it(mention):
            rows = [row for m in (after[:1] if before else after) for row in m.rows]
            return Referent(self._domains[name], rows, True)
        if before:
            return self.last(name)._replace(is_named=True, is_every=is_every and len(before) > 1)
        listed = self.offered(name) or self._situation.options.get(name, [])
        if len(listed) > 1 and (is_every or cues.ORDINAL.search(plain)):
            return Referent(self._domains[name], listed)
        return self.last(name)


def is_in_general(sentence: Sentence, mention: MarkedSpan) -> bool:
    """Return whether a value is said of the matches at large, as in "I have 3 in the north"."""
    plain, (start, end) = sentence.plain, sentence.part(mention.start)
    if sentence.is_of_it(mention) or cues.ITS_OWN.match(plain, sentence.clause(mention.start)[0]):
        return False
    if any(
        found[0].startswith("it")
        for found in cues.ASSERTING.finditer(
            plain, sentence.clause(mention.start)[0], mention.start
        )
    ):
        return False
    if plain.endswith(":") or cues.IN_GENERAL.search(plain, start, mention.start):
        return True
    nouns = (m for m in sentence.mentions if start <= m.start < end and m.mark in (NOUN, VALUE))
    plurals = (noun.meanings for noun in nouns if sentence.text[noun.end - 1] == "s")
    is_plural = any(all(m.value[-1:] != "s" and m.kind != "number" for m in p) for p in plurals)
    return is_plural and not cues.EVERY.search(plain)
