"""Judging how many matches a sentence says that there are, by what searches have counted."""

import re
from collections.abc import Iterator

from multiwoz_gym.domain.values import magnitude
from multiwoz_gym.english import words_of
from multiwoz_gym.english.lexicon import folded
from multiwoz_gym.text.hearing import cues
from multiwoz_gym.text.hearing.claims import COUNT, Claim
from multiwoz_gym.text.hearing.sentences import Sentence
from multiwoz_gym.text.hearing.situation import Situation, same

_ALL_ROWS = -2  # Where the ledger keeps a false count.

_SMALL = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SIZES = {w: n for n, w in enumerate(f"{_SMALL} sixteen seventeen eighteen nineteen".split(), 1)}
_SIZES |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_GROUPS = {"dozen": 12, "hundred": 100, "thousand": 1000, "million": 10**6}
_WORD = rf"(?:{'|'.join([*_SIZES, *(f'{group}s?' for group in _GROUPS)])})\b"
_NUMBER = re.compile(
    rf"(?<![\w.:,£$€-])(?:\d{{1,3}}(?:,\d{{3}})+|\d{{1,7}}|{_WORD}(?:(?: and |[ -]){_WORD})*)"
    r"(?![\w%]|[.:,-]\d)"
)
_MATCHES = "options?|match(?:es)?|results?|places?|choices?|listings?|models|spots|venues"
_COUNTED = re.compile(
    r"(?: of)?(?: (?!(?:and|or|at|in|on|for|to|with|is|are|the|of)\b)[a-zV-]+,?){0,3}?"
    rf" (?P<noun>[DV]+(?! [DV])|(?:{_MATCHES}|others|of them|of those)\b)"
)
_EXISTING = re.compile(
    r"(?:\bthere(?: are| is|'s)|\b(?:i|we)(?: \w+ly)?(?: have|'ve got| see)|\bfound|\bone of"
    rf"|\breturned|\b(?:{_MATCHES}|count)(?: found)?:)(?: (?:\w+ly|just|about|over|a total of))* \Z"
)
_ENDS = re.compile(r" ?(?:[^\w\s]|$|(?:in|that|which|more|available|to choose|matching)\b)")
_REST = re.compile(r" (?:more|other|further|additional|remaining)")
_ONLY = re.compile(r"\b(?:only|just|exactly)(?: have| found)? \Z")
_SOLE = re.compile(
    rf"\b(?:(?:is|'s) the only|(?:are|have) no other) (?:[DV]+|{_MATCHES})(?= in the V|\W*$)"
)
_NARROWED = re.compile(r"\b(?:with|without|that|which|among|here|listed|shown|of th\w+)\b")
_ROUGHLY = 0.25


def claims_of_counts(situation: Situation, sentence: Sentence, topic: str) -> Iterator[Claim]:
    """Yield each false count of the matches, and for a true one a void claim, which corrects.

    A count of the rows that were listed, as in "here are two", is neither.
    """
    text, plain = folded(sentence.text), sentence.plain
    if (sole := _SOLE.search(plain, 0, sentence.asks_from)) and situation.latest.get(topic):
        is_narrowed = _NARROWED.search(plain, sole.end()) or cues.CONDITION.search(plain)
        if (
            min(situation.counts[topic] - {0}, default=0) > len(situation.found[topic])
            and not is_narrowed
        ):
            yield Claim(topic, _ALL_ROWS, COUNT, text[slice(*sole.span())], "false")
    for number in _NUMBER.finditer(text):
        start, end = number.span()
        if start >= sentence.asks_from and not plain.endswith((" the ", " these "), 0, start):
            continue
        own = next((m for m in sentence.mentions if m.start <= start < m.end), None)
        if own and (own.is_judged or own.end > end or own.start < start or own.slots(own.domain)):
            continue
        name, exists = own.domain if own else topic, cues.precedes(_EXISTING, plain, start)
        counted, size = _COUNTED.match(plain, end), _size(number[0])
        if counted and counted["noun"].isupper():
            noun, words = (
                text[slice(*counted.span("noun"))],
                words_of(situation.world.domains[name]),
            )
            counted = (
                counted if "s" in noun[-1] + noun[4:6] and noun[:4] not in words.books else None
            )
        is_answer = (name, COUNT) in situation.queried and size in situation.counts[name]
        if not (counted or is_answer or (exists and _ENDS.match(plain, end))):
            continue
        if own:
            own.is_judged = True
        listed, totals = len(situation.found[name]), situation.counts[name]
        if _REST.match(plain, end) and not is_answer:
            totals = {total - told for total in totals for told in range(listed + 1)}
        is_all = cues.precedes(_ONLY, plain, start) and not _NARROWED.search(plain, end)
        if any(_fits(total, size, plain, start, number[0]) for total in totals):
            if _is_of_others(situation, sentence, name, end) and size:
                yield Claim(name, _ALL_ROWS, COUNT, number[0], "false")
            else:
                yield Claim(name, _ALL_ROWS, COUNT, "", "void", bool(cues.CORRECTION.search(plain)))
        elif size > listed or (exists and is_all and min(totals, default=0) > listed):
            wishes = situation.given.get(name, {}).values()
            if exists or size not in map(magnitude, wishes):
                yield Claim(name, _ALL_ROWS, COUNT, number[0], "false")


def _is_of_others(situation: Situation, sentence: Sentence, name: str, at: int) -> bool:
    """Whether what is counted has a value that no row which was found has."""
    domain, end = situation.world.domains[name], sentence.clause(at)[1]
    for span in (each for each in sentence.mentions if at <= each.start < end):
        values = [m for m in span.meanings if m.kind == "value" and m.domain == name]
        if span.mark == cues.NAME or cues.NEGATION.search(sentence.plain, at, span.start):
            break
        if values and not any(m.kind == "domain" for m in span.meanings):
            truths = [
                situation.truth(domain, r, m.slot) for r in situation.found[name] for m in values
            ]
            if not any(same(truth, m.value) for truth in truths for m in values) and all(
                m.slot in domain.by_name and domain.by_name[m.slot].role == "search" for m in values
            ):
                return not sentence.only_bounds(span, False)
    return False


def _size(words: str) -> int:
    size = 0
    for word in re.findall(r"\w+", words.replace(",", "")):
        group = _GROUPS.get(word.removesuffix("s"))
        size = max(size, 1) * group if group else size + _SIZES.get(word, 0)
        size += int(word) if word.isdecimal() else 0
    return size


def _fits(total: int, size: int, plain: str, at: int, words: str) -> bool:
    is_floor = words.endswith("s") or plain.startswith("+", at + len(words))  # "Dozens", "30+".
    if is_floor or cues.precedes(cues.AT_LEAST, plain, at):
        return total >= size
    if cues.precedes(cues.AT_MOST, plain, at):
        return total <= size
    is_rough = cues.precedes(cues.BY, plain, at) or words in _GROUPS
    return abs(total - size) <= _ROUGHLY * total * is_rough
