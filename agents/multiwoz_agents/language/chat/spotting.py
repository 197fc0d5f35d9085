"""Find the phrases that the chat knows in a line, before asking what they are for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from multiwoz_agents.language.chat import lexicon
from multiwoz_agents.language.chat.names import places_by_phrase
from multiwoz_agents.language.chat.spelling import plain
from multiwoz_gym.cambridge.database import column_values

_NOT_A_COUNT = (
    r"(?:[\u00a3$\u20ac]|aged? |ages |gate |platform )\d+(?:[.:]\d+)?(?: and \d+)?"
    r"|\d+ (?:years?|yrs?|months?|minutes?|mins?|hours?|hrs?|pounds?|quid|euros?|miles?|km|rooms?"
    r"|beds?|doubles?|singles?|twins?|bags|suitcases|things|places|options|kids?|child|children"
    r"|times|friends)\w*"
    r"|the 2(?! \w*:)(?=\W*$| \w)(?! (?:people|nights))"
)
_CLAUSE_BREAK = re.compile(
    r"[.?!;,\u2013\u2014]+|\s-\s|\b(?<!thing )(?<!where )(?=but\b)"
    r"|\b(?=(?:and (?:(?:the )?_+|(?:on )?\w+day (?:something|somewhere|an?|at|we)"
    r"|go|head|also|then|i|im|id|we|well|ill|a|an|can|could"
    r"|what|whats|how|is|does|book|cancel|find|get|want|need|would|maybe|somewhere|something|come"
    r"|coming|back|return\w*|hotel|restaurant|taxi|train)|also|then|plus"
    r"|so (?:i|we|can|could|please)|because|as long as)\b)"
)
_ASKING = re.compile(
    r"\b(?:what|whats|which|where|wheres|when|how|is (?:it|there|that)|does|do (?:you|they)|can"
    r"|could|may|tell|give|send|need|know|get|have|like|want|please)\b"
)


@dataclass
class Spot:
    """A known phrase in a line."""

    kind: str
    """A slot, or `place`, `station`, `address`, `time`, `number`, `domain`, `slot`, `same` or
    `unknown`."""
    value: Any
    """What the phrase stands for."""
    words: str
    """The phrase."""
    before: str
    """The words of its clause before it."""
    after: str
    """The words of its clause after it."""

    def follows(self, pattern: str) -> bool:
        """Return whether the phrase comes straight after some words.

        :param pattern: A regular expression for those words.
        """
        return bool(re.search(rf"(?<!\w)(?:{pattern}) $", self.before))

    def precedes(self, pattern: str) -> bool:
        """Return whether the phrase comes straight before some words.

        :param pattern: A regular expression for those words.
        """
        return bool(re.match(rf" (?:{pattern})\b", self.after))

    @property
    def is_negated(self) -> bool:
        """Whether the person says what they don't want."""
        return self.follows(lexicon.NEGATION)


@dataclass
class Clause:
    """A stretch of a line that is about one thing."""

    text: str
    """Its words, with `_` over the names of places and over what the database lacks."""
    spots: list[Spot]
    """Its known phrases, in order."""
    sentence: int
    """The number of its sentence in the line."""
    is_question: bool
    """Whether it ends with a question mark."""

    def has(self, pattern: str) -> bool:
        """Return whether the clause holds some whole words.

        :param pattern: A regular expression for those words.
        """
        return holds(pattern, self.text)

    def of_kind(self, *kinds: str) -> list[Spot]:
        """Return some of the clause's phrases.

        :param kinds: The kinds that are wanted.
        """
        return [spot for spot in self.spots if spot.kind in kinds]

    @property
    def is_short(self) -> bool:
        """Whether the clause has so few words that it is all about its phrases."""
        return len(self.text.split()) < 5

    @property
    def asks(self) -> bool:
        """Whether the clause is worded as a question or a request."""
        return self.is_question or bool(_ASKING.search(self.text))


def holds(pattern: str, text: str) -> bool:
    """Return whether a text holds some whole words.

    :param pattern: A regular expression for those words.
    :param text: A text in its plain spelling.
    """
    return bool(_whole(pattern).search(text))


def clauses(text: str) -> list[Clause]:
    """Return a line's clauses, each with the phrases in it.

    :param text: The line in its plain spelling, with digits.
    """
    text = " ".join(_whole(lexicon.COURTESIES).sub("", text).split())
    found, unread, unnamed = [], text, text
    for kind, pattern, value in _patterns():
        for match in pattern.finditer(unread):
            start, end = match.span()
            meant = value(match[0]) if callable(value) else value
            found.append((start, end, kind, meant))
            unread = unread[:start] + "_" * (end - start) + unread[end:]
            if kind in ("place", "unknown"):
                unnamed = unnamed[:start] + "_" * (end - start) + unnamed[end:]

    result, start, sentence = [], 0, 0
    inside = {at for first, last, *_ in found for at in range(first + 1, last)}
    breaks = [cut for cut in _CLAUSE_BREAK.finditer(unnamed) if cut.start() not in inside]
    for end, mark in [*((cut.start(), cut[0]) for cut in breaks), (len(text), "")]:
        spots = [
            Spot(kind, meant, text[first:last], text[start:first], text[last:end])
            for first, last, kind, meant in sorted(found)
            if start <= first < end and kind != "ignored"
        ]
        if words := unnamed[start:end].strip():
            result.append(Clause(words, spots, sentence, "?" in mark))
        start, sentence = end + len(mark), sentence + bool(set(mark) & set(".?!"))
    return result


@cache
def _whole(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{pattern})(?!\w)")


@cache
def _patterns() -> list[tuple[str, re.Pattern[str], Any]]:
    return [(kind, _whole(pattern), value) for kind, pattern, value in _phrases()]


def _phrases() -> Iterator[tuple[str, str, Any]]:
    """Yield each kind of phrase with its pattern and its value. Earlier ones hide later ones."""
    yield (
        "ignored",
        (
            r"fen ditton(?<!hut fen ditton)(?<!express fen ditton)"
            r"|cherry hinton(?! (?:hall|water|village))(?<!hut cherry hinton)"
        ),
        None,
    )
    yield "address", "grafton (?:shopping )?centre|market square", str
    places = places_by_phrase()
    names = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
    yield "place", f"(?:{names})s?", lambda words: places.get(words) or places[words[:-1]]
    for topic, pattern in lexicon.UNKNOWNS.items():
        yield "unknown", pattern, topic
    for stations, pattern in lexicon.STATIONS.items():
        yield "station", f"(?:{pattern})(?: station)?", tuple(stations.split(","))
    yield "place", "kings", places["kings college"]
    yield "domain", "police station", "police"
    yield "address", lexicon.ADDRESSES, str
    stations = "|".join([*column_values("train", "departure"), lexicon.ABSENT_STATIONS])
    yield "station", stations, _alone
    yield "train id", r"tr ?\d{4}", lambda words: (words.replace(" ", "").upper(),)
    yield "ref", r"\d{8}", str
    yield "day", lexicon.DATES, str
    yield "ignored", _NOT_A_COUNT, None
    yield "time", r"\d{1,2}:\d\d(?:[ap]m)?", str
    yield (
        "stars",
        (
            r"\d(?:(?: or | to |-| ?/ ?)\d)?\+? stars?(?: rating)?"
            r"|(?:star rating|rating|rated|stars? of)(?: of)? \d"
        ),
        _numbers,
    )
    yield (
        "people",
        r"\d+ (?:(?:more|fewer|less|extra|train) )?(?:people|tickets|guest|adults?)|x ?\d|\d ?x",
        _numbers,
    )
    yield "stay", r"\d+ (?:(?:more|fewer|less|extra) )?(?:nights?|days?)", _numbers
    yield "number", r"\d+", int
    for slot, pattern in lexicon.SAME.items():
        yield "same", pattern, slot
    yield (
        "day",
        "|".join(
            [
                *lexicon.DAYS,
                "(?:the )?day after tomorrow|today|tonight|tomorrow|this (?:evening|afternoon)",
            ]
        ),
        str,
    )
    yield "food", "north american|modern european|asian oriental", _alone
    for slot in ("parking", "internet"):
        yield slot, f"(?:free )?(?:{lexicon.VALUES[slot]['yes']})", ("yes",)
    yield "slot", "how (?:expensive|pricey)", "price"
    for kind, ways in lexicon.VALUES.items():
        for values, pattern in ways.items():
            yield kind, pattern, tuple(values.split(","))
    yield "food", "|".join([*column_values("restaurant", "food"), lexicon.ABSENT_FOODS]), _alone
    yield "attraction type", "|".join(column_values("attraction", "type")), _alone
    for department in sorted(column_values("hospital", "department"), key=len, reverse=True):
        yield "department", re.escape(plain(department)), (department,)
    for slot, pattern in lexicon.SLOTS.items():
        yield "slot", pattern, slot
    for domain, pattern in lexicon.DOMAINS.items():
        yield "domain", pattern, domain


def _alone(words: str) -> tuple[str]:
    return (words,)


def _numbers(words: str) -> tuple[str, ...]:
    return tuple(str(int(number)) for number in re.findall(r"\d+", words))
