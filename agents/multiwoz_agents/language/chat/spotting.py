"""Finding a world's domains, columns, values and names in a typed line, and its clauses."""

import datetime
import re
from collections import defaultdict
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
from multiwoz_gym import english
from multiwoz_gym.domain.world import World
from multiwoz_gym.english.grammar import plural, singular, words_in
from multiwoz_gym.english.lexicon import Lexicon, key_of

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
    """The spotter of `multiwoz_gym.english`, with hints, typos and parts of names."""

    def __init__(self, world: World) -> None:
        full = World(map(world.with_all_columns, world.domains.values()), world.source)
        self.world, self.tables = full, {name: Table(d) for name, d in full.domains.items()}
        self._hints, self._spotted = Lexicon(), set[tuple[str, ...]]()
        self._cues: set[str] = set()
        # For a word, the values that have it, so that "swan" finds "swan inn".
        self._parts: dict[str, Found] = defaultdict(dict)
        self._general: set[str] = set()
        for table in self.tables.values():
            domain, books = table.domain, table.words.books
            nouns = [words_in(domain.name), table.words.noun, *domain.domain_words]
            nouns += table.words.noun.split()[-1:] * (len(self.tables) == 1)
            for noun in nouns + [books[2:]] * books.startswith("a "):
                self._add_cue(noun, table.name)
            for column in table.columns.values():
                self._add_column(table, column)
        self._ordinary = {*self._general, *lexicon.KEYWORDS, *ADJECTIVES}
        self._known = self._ordinary | {*self._parts}

    def _add_cue(self, phrase: str, domain: str, slot: str = "", value: str = "") -> None:
        words = " ".join(plain(phrase))
        for form in (words, plural(words), *[singular(words)] * (not value)):
            self._hints.add(form, english.Meaning("hint", domain, slot, value))
            self._cues.add(form)
        self._general.update(words.split() if slot or " " not in words else ())

    def _add_column(self, table: Table, column: Column) -> None:
        slot, domain = column.slot, table.name
        for name in column.names:
            self._add_cue(name, domain, slot.name)
        if slot.kind != "text" or column.is_day or (table.ride and slot.role == "detail"):
            return
        is_name = slot.role == "name" or slot.name in table.ride
        key = NAME if is_name else VALUE, domain, slot.name
        said = [(value, value) for value in column.values]
        for phrase, value in [*said, *((w, v) for v, w in slot.spoken.items() if (v, v) in said)]:
            if len(phrase) < 120 and not re.fullmatch(r"[\d\W]{1,3}|[\d ]{1,5}(?<!\d{4})", phrase):
                words = [word for word in plain(phrase) if word not in _MARKS]
                self._spotted.add((domain, slot.name, value))
                if key_of(spelling := " ".join(words)) != key_of(phrase):
                    self._hints.add(spelling, english.Meaning("hint", domain, slot.name, value))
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
            for value in values:
                self._add_cue(word, domain, slot.name, value)

    def _spans(self, tokens: list[str], named: set[str]) -> dict[int, tuple[int, Found]]:
        """For each word that begins a whole phrase of the world, its length and its meanings."""
        text, spans, spotter = " ".join(tokens), {}, english.spotter_of(self.world)
        for start, end, meanings in spotter.spot(text, self._keeps, self._hints):
            span, found = text[start:end].split(), Found()
            for _, domain, slot, value in meanings:
                is_name = slot in (self.tables[domain].name_slot, *self.tables[domain].ride)
                kind = (NAME if is_name else VALUE) if value else SLOT if slot else DOMAIN
                found.setdefault((kind, domain, slot), set()).update([value] if value else ())
            is_meant = not {*span} <= COMMON_WORDS | _MARKS or text[start:end] in self._cues
            is_alone = has("^$|(?:about|know|called|named|at)$", text[:start].strip())
            is_meant |= is_alone and span[0] == "the" and text[end + 1 : end + 2] in {"", *_MARKS}
            is_split = {*span} & _MARKS and not any(_MARKS & {*m.value} for m in meanings)
            if (is_meant or span[-1] in named) and not is_split:
                spans[text.count(" ", 0, start)] = len(span), found
        return spans

    def _keeps(self, meaning: english.Meaning) -> bool:
        return meaning.kind == "hint" or meaning[1:] in self._spotted

    def clauses(self, line: str, today: datetime.date) -> tuple[str, list[Clause]]:
        """Return a line in plain spelling, and its clauses."""
        words = [mended(word, self._known, self._ordinary) for word in plain(line)]
        tokens = simplified(" ".join(words), today).split()
        capitals = re.findall(r"(?<=[a-z,] )[A-Z]\w+", line) if not line.istitle() else []
        named = {word.lower() for word in capitals}
        codes = {code.lower() for code in _CODE.findall(line)}
        spans = self._spans(tokens, codes | {word for word in named if len(word) > 2})
        mentions: list[Mention] = []
        clauses, at = [Clause([], mentions)], 0
        while at < len(tokens):
            length, meanings = self._longest(tokens, at, named, *spans.get(at, (1, {})))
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
        self, tokens: list[str], at: int, named: set[str], length: int, found: Found
    ) -> tuple[int, list[Meaning]]:
        """The whole phrase that was found at a word, or a longer part of some values."""
        is_short = sum(token not in _MARKS for token in tokens) < 4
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
