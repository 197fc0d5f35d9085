"""Finding a world's domains, columns, values and names in a typed line, and its clauses."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from multiwoz_agents.language.chat import lexicon
from multiwoz_agents.language.chat.lexicon import (
    ADJECTIVES,
    CODES,
    COMMON_WORDS,
    PATTERNS,
    SCALES,
    has,
)
from multiwoz_agents.language.chat.spelling import is_english, mended, plain, simplified
from multiwoz_agents.language.chat.tables import Column, Table
from multiwoz_gym.domain.world import World
from multiwoz_gym.english.grammar import singular, words_in

DOMAIN, VALUE, NAME, SLOT, FOREIGN = "DVNSX"
"""The kinds of mention. In a clause's text a mention stands as its kind and number, like `V2`."""
_LONGEST_PHRASE = 14
_EVERYDAY = COMMON_WORDS | {*ADJECTIVES}
Key = tuple[str, str, str]
"""A kind of mention, a domain and a slot."""
Found = dict[Key, set[str]]
_MARKS = frozenset("?!.,;")
# A code such as OR or ME is told from the word by its capitals.
_CODE = re.compile(r"(?<=[a-z,] )[A-Z]{2,4}\b|^(?!OK|HI)[A-Z]{2}$")


class Meaning(NamedTuple):
    """One thing that a phrase can stand for."""

    kind: str
    domain: str
    slot: str = ""
    values: tuple[str, ...] = ()


class Mention(NamedTuple):
    """Some words of a line, and all that they can stand for."""

    words: str
    meanings: list[Meaning]

    def of(self, domain: str, kinds: str = "DVNS") -> list[Meaning]:
        """Return the meanings of some kinds in one domain."""
        return [each for each in self.meanings if each.domain == domain and each.kind in kinds]


class Clause(NamedTuple):
    """A part of a line."""

    tokens: list[str | int]
    """Its words, with a mention's number in the place of its words."""
    mentions: list[Mention]
    """Those of the whole line."""
    mark: str = ""
    """The punctuation that ends it."""

    @property
    def own_mentions(self) -> list[Mention]:
        """The mentions that are in it."""
        return [self.mentions[token] for token in self.tokens if isinstance(token, int)]

    def text(self, domain: str = "", spelled: str = "") -> str:
        """Return it as one domain reads it, or as all do, with some kinds of mention spelled."""
        words: list[str] = []
        for token in self.tokens:
            if isinstance(token, int):
                mention = self.mentions[token]
                kinds = {each.kind for each in mention.meanings if domain in ("", each.domain)}
                # "Food" brings up a domain, and "what food" asks for a column.
                is_asked = words and re.fullmatch(r"what|which|any|same|\d+", words[-1])
                kind = next((k for k in ("SDVN" if is_asked else "DVNS") if k in kinds), FOREIGN)
                is_spelled = kind in spelled or (kind == FOREIGN and mention.words in _EVERYDAY)
                token = mention.words if is_spelled else f"{kind}{token}"
            words.append(token)
        return " ".join(words)


class Spotter:
    """The phrases of one world."""

    def __init__(self, world: World) -> None:
        full = World(map(world.with_all_columns, world.domains.values()), world.source)
        self.world, self.tables = full, {name: Table(d) for name, d in full.domains.items()}
        self._phrases: dict[str, dict[Key, list[str]]] = defaultdict(dict)
        self._cues: set[str] = set()
        # For a word, the values that have it, so that "swan" finds "swan inn".
        self._parts: dict[str, Found] = defaultdict(dict)
        self._general: set[str] = set()
        for table in self.tables.values():
            domain, books = table.domain, table.words.books
            nouns = [words_in(domain.name), table.words.noun, *domain.domain_words]
            nouns += table.words.noun.split()[-1:] * (len(self.tables) == 1)
            for noun in nouns + [books[2:]] * books.startswith("a "):
                self._add(noun, (DOMAIN, table.name, ""), (), is_cue=True)
            for column in table.columns.values():
                self._add_column(table, column)
        self._ordinary = {*self._general, *lexicon.KEYWORDS, *ADJECTIVES}
        self._known = self._ordinary | {*self._parts}

    def _add(self, phrase: str, key: Key, values: Iterable[str], is_cue: bool) -> list[str]:
        tokens = plain(phrase)
        words = [token for token in tokens if token not in _MARKS]
        forms = {*map("".join, (tokens, words, words[words[:1] == ["the"] and not is_cue :]))}
        for form in forms | ({singular("".join(words))} if is_cue and key[0] != VALUE else set()):
            self._phrases[form].setdefault(key, []).extend(values)
        if is_cue:
            self._cues |= {" ".join(words), singular(" ".join(words))}
            self._general.update(words if key[0] != DOMAIN or len(words) == 1 else ())
        return words

    def _add_column(self, table: Table, column: Column) -> None:
        slot, domain = column.slot, table.name
        for name in column.names:
            self._add(name, (SLOT, domain, slot.name), (), is_cue=True)
        if slot.kind != "text" or column.is_day or (table.ride and slot.role == "detail"):
            return
        is_name = slot.role == "name" or slot.name in table.ride
        key = NAME if is_name else VALUE, domain, slot.name
        said = [(value, value) for value in column.values]
        for phrase, value in [*said, *((w, v) for v, w in slot.spoken.items() if (v, v) in said)]:
            if len(phrase) < 120 and not re.fullmatch(r"[\d\W]{1,3}|[\d ]{1,5}(?<!\d{4})", phrase):
                words = self._add(phrase, key, [value], is_cue=False)
                if slot.role != "detail":
                    for word in words:
                        self._parts[word].setdefault(key, set()).add(value)
                    self._general.update(() if is_name else words)
        hints = [(word, [value]) for value, words in slot.hints.items() for word in words]
        hints += [(word, [value]) for word, value in slot.synonyms.items()]
        codes = (each.split(" ", 1) for name in column.names for each in CODES.get(name, ()))
        hints += [(word, [v]) for code, word in codes if (v := table.domain.read(slot, code))]
        if column.scale in SCALES and column.sizes and not column.is_numeric:
            for sign, words in enumerate(SCALES[column.scale][2:], start=-1):
                own = [word for word in words if word not in COMMON_WORDS - {"fancy"}]
                hints += [(word, values) for word in own if (values := column.level(sign))]
        for word, values in hints:
            self._add(word, key, values, is_cue=True)

    def clauses(self, line: str, today: datetime.date) -> tuple[str, list[Clause]]:
        """Return a line in plain spelling, and its clauses."""
        words = [mended(word, self._known, self._ordinary) for word in plain(line)]
        tokens = simplified(" ".join(words), today).split()
        capitals = re.findall(r"(?<=[a-z,] )[A-Z]\w+", line) if not line.istitle() else []
        named = {word.lower() for word in capitals}
        codes = {code.lower() for code in _CODE.findall(line)}
        mentions: list[Mention] = []
        clauses, at = [Clause([], mentions)], 0
        while at < len(tokens):
            length, meanings = self._longest(tokens, at, named, codes)
            place = " ".join(tokens[max(at - 2, 0) : at + length])
            is_world = place.endswith(f" {self.world.name}") and has(r"<visit> \S+$", place)
            if meanings and not is_world:  # All of the world is in it.
                clauses[-1].tokens.append(len(mentions))
                mentions.append(Mention(" ".join(tokens[at : at + length]), meanings))
            elif tokens[at] in _MARKS:
                clauses[-1:] = [clauses[-1]._replace(mark=tokens[at]), Clause([], mentions)]
            else:
                clauses[-1].tokens.extend(tokens[at : at + length])
            at += length
        return " ".join(words), [part for c in clauses for part in _split(c) if part.tokens]

    def _longest(
        self, tokens: list[str], at: int, named: set[str], codes: set[str]
    ) -> tuple[int, list[Meaning]]:
        length, found = 1, {}
        is_short = sum(token not in _MARKS for token in tokens) < 4
        for end in range(at + 1, min(len(tokens), at + _LONGEST_PHRASE) + 1):
            span = tokens[at:end]
            last = span[-1] if "".join(span) in self._phrases else singular(span[-1])
            known = self._phrases.get("".join([*span[:-1], last]))
            is_meant = not all(word in COMMON_WORDS or word in _MARKS for word in span)
            is_meant |= bool({" ".join(span), " ".join([*span[:-1], last])} & self._cues)
            is_alone = has("^$|about|know|called|named|at", "".join(tokens[max(at - 1, 0) : at]))
            is_meant |= is_alone and span[0] == "the" and {*tokens[end : end + 1]} <= _MARKS
            is_meant |= {*span} <= codes or (span[-1] in named and len(span[-1]) > 2)
            if known and is_meant and span[0] not in _MARKS:
                length, found = len(span), {key: set(values) for key, values in known.items()}
        reach, parts = self._partial(tokens[at : at + _LONGEST_PHRASE])
        span, after = tokens[at : at + reach], "".join(tokens[at + 1 : at + 2])
        capitalised = named - lexicon.FUNCTION_WORDS
        telling = {w for w in span if w not in COMMON_WORDS or w in capitalised} - {*ADJECTIVES}
        telling = {word for word in telling if not word.isdecimal()}
        is_sure = reach > 1 or is_short or tokens[at] in named or not is_english(tokens[at])
        is_sure = is_sure or has("<before_name>", " ".join(tokens[at - 1 : at]))
        is_sure |= at == 0 and has("or|and|please|then|is|for|sounds|looks|[,.?!]", after)
        if not (is_sure and telling - self._general) and len({*span} - lexicon.FUNCTION_WORDS) < 3:
            parts = {key: values for key, values in parts.items() if key[0] != NAME}
        is_telling = telling or (reach > 1 and span[0].isdecimal())
        if parts and is_telling and (reach > length or not found):
            length, found = reach, parts
        elif reach == length:  # A whole name may be part of another.
            found |= {k: found[k] | parts[k] for k in found.keys() & parts if k[0] == NAME}
        return length, [Meaning(*key, tuple(sorted(values))) for key, values in found.items()]

    def _partial(self, tokens: list[str]) -> tuple[int, Found]:
        """How many of some words are all in one value, and the values that have them."""
        best: tuple[int, Found] = 0, {}
        if tokens[0] in lexicon.FUNCTION_WORDS:
            return best
        shared = self._parts.get(tokens[0], {})
        for count, word in enumerate(tokens, start=1):
            own = self._parts.get(word) or self._parts.get(singular(word), {})
            shared = {k: both for k in own if (both := own[k] & shared.get(k, set()))}
            if not shared or word in tokens[: count - 1]:
                break
            if word not in lexicon.FUNCTION_WORDS:
                best = count, shared
        return best


def _split(clause: Clause) -> list[Clause]:
    """Break a clause before words such as "but" and "and I"."""
    text = clause.text()
    found = re.finditer(rf"(?<= )(?<!thing )(?<!where ){PATTERNS['new_clause']}(?:(?<= )|\b)", text)
    cuts = [0, *(text[: each.start()].count(" ") for each in found), len(clause.tokens)]
    parts = [clause._replace(tokens=clause.tokens[a:b], mark="") for a, b in pairwise(cuts)]
    return [*parts[:-1], parts[-1]._replace(mark=clause.mark)]


spotter_of = lru_cache(maxsize=4)(Spotter)
