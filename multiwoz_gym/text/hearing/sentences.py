"""A passage as sentences, each with its spotted spans and the scopes of the words around them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from multiwoz_gym.english import Meaning
from multiwoz_gym.text.hearing import cues
from multiwoz_gym.text.hearing.cues import LABEL, NAME, VALUE


@dataclass(eq=False)
class MarkedSpan:
    """A span of a sentence, and what the listener has made of it."""

    start: int
    end: int
    mark: str
    """Whether it is a name, a value, a label or a domain's noun."""
    meanings: tuple[Meaning, ...]
    is_yes_no: bool = False
    is_judged: bool = False
    """Whether it has made a claim."""
    domain: str = ""
    rows: list[int] = field(default_factory=list)
    """For a name, the rows that it can stand for."""

    def slots(self, domain: str) -> dict[str, Meaning]:
        """Return its first meaning for each slot of a domain."""
        return {m.slot: m for m in self.meanings[::-1] if m.domain == domain and m.slot}


class Sentence:
    """One sentence. `plain` is its text in lower case, with each span as a run of its mark."""

    def __init__(self, text: str, plain: str, mentions: list[MarkedSpan]) -> None:
        self.text, self.plain, self.mentions = text, plain, mentions
        self.asks_from = len(plain)
        """Where it turns into a question or a request."""
        self.is_hedged = False
        opener = cues.QUESTION.search(plain) if "?" in plain[-3:] else cues.REQUEST.search(plain)
        if (opener or "?" in plain[-3:]) and not cues.RHETORICAL.search(plain):
            self.asks_from = opener.start() if opener else 0

    def continue_from(self, lead_in: "Sentence | None", last: "Sentence | None") -> None:
        """Take over the hedge or the request of a list's lead-in, or a "not" that was left open."""
        if lead_in:
            self.is_hedged = bool(cues.HEDGE.search(lead_in.plain))
            has_values = {NAME, VALUE} & set(self.plain.partition("(")[0])
            is_choice = " or V" in self.plain and NAME not in self.plain
            if lead_in.asks_from < len(lead_in.plain) and (is_choice or not has_values):
                self.asks_from = 0
        if last and not re.search("[a-zL]", self.plain):
            self.is_hedged |= cues.precedes(cues.DANGLING, last.plain, len(last.plain))

    @cached_property
    def names(self) -> list[MarkedSpan]:
        """The names that it speaks of, and not those that it denies or takes as landmarks."""
        names = (mention for mention in self.mentions if mention.mark == NAME)
        own = (m for m in names if not self.plain.endswith("than ", 0, m.start))
        return [m for m in own if not (self.denies(m) or self.is_aside(m))]

    def is_aside(self, name: MarkedSpan) -> bool:
        """Return whether a name is only a landmark, or is in a farewell."""
        return self.follows(cues.NEAR, name) or self.follows(cues.ENJOY, name)

    def is_of_it(self, mention: MarkedSpan) -> bool:
        """Return whether a mention's part of the sentence opens with "it" or the like."""
        starts = self.part(mention.start)[0], self.clause(mention.start)[0]
        return any(
            cues.ITS_OWN.match(self.plain, start) for start in starts[: 1 + (not self.names)]
        )

    def has_owner(self, mention: MarkedSpan) -> bool:
        """Return whether a mention's clause opens as "your hotel has" does."""
        return bool(cues.OWNER.match(self.plain, self.clause(mention.start)[0], mention.start))

    def is_predicate(self, mention: MarkedSpan) -> bool:
        """Return whether a value is as in "it is in the north", and not "it is a good idea"."""
        ends_phrase = cues.PHRASE_END.match(self.plain, mention.end)
        return bool(ends_phrase) and self.follows(cues.PREDICATE, mention)

    def only_bounds(self, mention: MarkedSpan, is_true: bool) -> bool:
        """Return whether a number or a time is a bound or a difference, and no value itself."""
        if is_true and self.follows(cues.BY, mention):
            return False
        return self.follows(cues.BOUND, mention) or bool(
            cues.COMPARED.match(self.plain, mention.end)
        )

    @cached_property
    def _turns(self) -> list[int]:
        return [found.start() for found in cues.TURN.finditer(self.plain)]

    @cached_property
    def _breaks(self) -> list[int]:
        return sorted(self._turns + [f.start() for f in cues.CLAUSE_END.finditer(self.plain)])

    @property
    def clauses(self) -> Iterator[tuple[int, int]]:
        """The start and the end of each clause."""
        return pairwise([0, *self._breaks, len(self.plain)])

    @property
    def offers_help(self) -> bool:
        """Whether it says what could be done, and asks nothing."""
        return self.asks_from == len(self.plain) and bool(cues.OFFER_OF_HELP.search(self.plain))

    @property
    def has_yes_no(self) -> bool:
        """Whether it names a yes-or-no slot."""
        return any(mention.is_yes_no for mention in self.mentions)

    def _around(self, at: int, breaks: list[int]) -> tuple[int, int]:
        start = max((place for place in breaks if place <= at), default=0)
        return start, min((place for place in breaks if place > at), default=len(self.plain))

    def clause(self, at: int) -> tuple[int, int]:
        """Return the start and the end of the clause around a place."""
        return self._around(at, self._breaks)

    def part(self, at: int) -> tuple[int, int]:
        """Return the same of the longer stretch that only a "but" or a table's cell ends."""
        return self._around(at, self._turns)

    def follows(self, cue: re.Pattern[str], mention: MarkedSpan) -> bool:
        """Return whether a cue that ends in `\\Z` comes right before a mention."""
        return cues.precedes(cue, self.plain, mention.start)

    def between(self, first: MarkedSpan, second: MarkedSpan) -> str:
        """Return the plain text between two mentions."""
        return self.plain[first.end : second.start]

    def hedges(self, mention: MarkedSpan) -> bool:
        """Return whether a value is only guessed at, supposed, or said of the past."""
        if self.is_hedged or not self._has_hedge:
            return self.is_hedged
        plain, start = self.plain, self.part(mention.start)[0]
        if cues.HEDGE.search(plain, start, mention.start) or self.follows(cues.PAST, mention):
            return True
        since = max(self.clause(mention.start)[0], plain.rfind(": it", 0, mention.start))
        if cues.CONDITION.search(plain, since, mention.start):
            return True
        if cues.CONDITION.search(plain, start, mention.start) and "would" in plain[: mention.start]:
            return not cues.REQUEST.search(plain)
        trailing = cues.HEDGE.search(plain, mention.end)
        return trailing is not None and not {NAME, VALUE, LABEL} & set(plain[trailing.end() :])

    @cached_property
    def _has_hedge(self) -> bool:
        plain = self.plain
        return bool(
            cues.HEDGE.search(plain) or cues.CONDITION.search(plain) or cues.WAS.search(plain)
        )

    @cached_property
    def _denials(self) -> dict[int, bool]:
        """For the start of each mention after a negation, whether it is surely what is denied."""
        denials: dict[int, bool] = {}
        for negation in cues.NEGATION.finditer(self.plain):
            end = self.clause(negation.start())[1]
            last: MarkedSpan | None = None
            if re.search(
                r"(?:is|are|'s|n't)\W*(?:\w+ly )?(?:not\W*)?\Z", self.plain[: negation.end()]
            ):
                end += len(re.split(r"[a-z]", self.plain[end:])[0])  # As in "is not (0123)".
            for mention in self.mentions:
                if mention.start < negation.end() or not (
                    mention.is_yes_no or mention.mark in (NAME, VALUE)
                ):
                    continue
                is_chained = last and cues.ALTERNATIVE.fullmatch(self.between(last, mention))
                if is_chained or (last is None and mention.start < end):
                    denials[mention.start], last = True, mention
                elif last and mention.start < end and not last.is_yes_no:
                    denials.setdefault(mention.start, False)
        return denials

    def denies(self, mention: MarkedSpan) -> bool | None:
        """Return whether a mention is denied, or None if a negation may or may not reach it."""
        if mention.start in self._denials:
            return self._denials[mention.start] or None
        after = cues.NO_AFTER if mention.is_yes_no else cues.DENIED_AFTER
        found = after.match(self.plain, mention.end) if mention.mark != NAME else None
        if not found or mention.is_yes_no:
            return bool(found)
        # In "the 10:15 is not direct" and "Italian, not Indian", it is what follows that is denied.
        rest = self.plain[found.end() : self.clause(found.end() - 1)[1]]
        return not found[0].endswith(("not", "n't")) or bool(cues.NOT_IT.fullmatch(rest))


def sentences(text: str, plain: str, mentions: list[MarkedSpan]) -> Iterator[Sentence]:
    """Split a passage, given its text with its spans marked."""
    ends = [0, *(found.end() for found in cues.SENTENCE_END.finditer(plain)), len(plain)]
    for start, end in pairwise(ends):
        own = [mention for mention in mentions if start <= mention.start < end]
        mentions = mentions[len(own) :]
        for mention in own:
            mention.start, mention.end = mention.start - start, mention.end - start
        if plain[start:end].strip():
            yield Sentence(text[start:end], plain[start:end].rstrip(), own)
