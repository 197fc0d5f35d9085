"""Finding a world's domains, columns, values and names in a typed line, and its clauses."""

import datetime
import re
from calendar import month_name
from collections import defaultdict
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from multiwoz_agents.language.chat.lexicon import (
    ADJECTIVES,
    CODES,
    COMMON_WORDS,
    FUNCTION_WORDS,
    PATTERNS,
    SCALES,
    has,
    whole,
)
from multiwoz_agents.language.chat.spelling import (
    Speller,
    is_english,
    plain,
    simplified,
    with_weekdays,
)
from multiwoz_agents.language.chat.tables import ChatColumn, ChatTable
from multiwoz_gym import english
from multiwoz_gym.domain.world import World
from multiwoz_gym.english.grammar import plural, singular, words_in
from multiwoz_gym.english.lexicon import Lexicon, key_of

DOMAIN, VALUE, NAME, SLOT, FOREIGN = "DVNSX"
"""The kinds of mention. In a clause's text a mention stands as its kind and number, like `V2`."""
Senses = dict[tuple[str, str, str], set[str]]
"""For a kind of mention, a domain and a slot, the values that some words can stand for."""
_LONGEST_PHRASE = 14
_EVERYDAY = COMMON_WORDS | {*ADJECTIVES}
_MARKS = frozenset("?!.,;")
# Capitals tell a name or a code, such as Ask or OR, from the everyday word.
_CAPITALS = re.compile(r"(?<=[a-z,] )[A-Z]\w+|^(?!OK|HI|NO)[A-Z]{2}$")


class WorldMention(NamedTuple):
    """Some words of a line, and all that they can stand for."""

    words: str
    senses: Senses

    def slots(self, domain: str, kinds: str = "DVNS") -> dict[str, set[str]]:
        """Return the slots and values that it can stand for in one domain."""
        return {s: v for (kind, d, s), v in self.senses.items() if d == domain and kind in kinds}


class Clause(NamedTuple):
    """A part of a line."""

    tokens: list[str | int]  # Its words, with a mention's number in the place of its words.
    mentions: list[WorldMention]  # Those of the whole line.
    mark: str = ""  # The punctuation that ends it.

    @property
    def own_mentions(self) -> list[WorldMention]:
        """The mentions that are in it."""
        return [self.mentions[token] for token in self.tokens if isinstance(token, int)]

    def text(self, domain: str = "", spelled: str = "") -> str:
        """Return it as one domain reads it, or as all do, with some kinds of mention spelled."""
        words: list[str] = []
        for token in self.tokens:
            if isinstance(token, int):
                mention = self.mentions[token]
                kinds = {kind for kind, own, _ in mention.senses if domain in ("", own)}
                # "Food" brings up a domain, and "what food" asks for a column.
                is_asked = words and re.fullmatch(r"what|which|any|same|more|fewer|\d+", words[-1])
                kind = next((k for k in ("SDVN" if is_asked else "DVNS") if k in kinds), FOREIGN)
                is_spelled = kind in spelled or (kind == FOREIGN and mention.words in _EVERYDAY)
                token = mention.words if is_spelled else f"{kind}{token}"
            words.append(token)
        return " ".join(words)


class ClauseSpotter:
    """The spotter of `multiwoz_gym.english`, with hints, typos and parts of names."""

    def __init__(self, world: World) -> None:
        self.world = World(map(world.with_all_columns, world.domains.values()), world.source)
        self.tables = {name: ChatTable(domain) for name, domain in self.world.domains.items()}
        self._hints, self._cues, self._spotted = Lexicon(), set[str](), set[tuple[str, ...]]()
        self._parts: dict[str, Senses] = defaultdict(dict)  # So that "swan" finds "swan inn".
        self._general: set[str] = set()  # The world's words, but for those of names.
        for table in self.tables.values():
            domain, books = table.domain, table.words.books
            nouns = [words_in(domain.name), table.words.noun, *domain.domain_words]
            nouns += table.words.noun.split()[-1:] * (len(self.tables) == 1)
            for noun in nouns + [books[2:]] * books.startswith("a "):
                self._add_cue(noun, table.name)
            for column in table.columns.values():
                self._add_column(table, column)
        self._speller = Speller(self._general, self._parts)

    def _add_cue(self, phrase: str, domain: str, slot: str = "", value: str = "") -> None:
        words = " ".join(plain(phrase))
        for form in (words, plural(words), *[singular(words)] * (not value)):
            self._hints.add(form, english.Meaning("hint", domain, slot, value))
            self._cues.add(form)
        self._general.update(words.split() if slot or " " not in words else ())

    def _add_column(self, table: ChatTable, column: ChatColumn) -> None:
        slot, domain = column.slot, table.name
        for name in column.names:
            self._add_cue(name, domain, slot.name)
        is_name = slot.role == "name" or slot.name in table.ride
        labels = [*column.names, *["any"] * (slot.kind == "text" and len(column.values) < 10)]
        for code, word in (e.split(" ", 1) for name in labels for e in CODES.get(name, ())):
            value = table.domain.read(slot, code) or ""
            if value in column.values and word not in map(str.lower, column.values):
                self._add_cue(word, domain, slot.name, value)
        if slot.kind != "text" or column.is_day or (table.ride and not is_name):
            return
        key = NAME if is_name else VALUE, domain, slot.name
        said = [(value, value) for value in column.values]
        for phrase, value in [*said, *((w, v) for v, w in slot.spoken.items() if (v, v) in said)]:
            if len(phrase) < 120 and not re.fullmatch(r"[\d\W]{1,3}|[\d ]{1,5}(?<!\d{4})", phrase):
                words = [word for word in plain(phrase) if word not in _MARKS]
                self._spotted.add((domain, slot.name, value))
                if key_of(spelling := " ".join(words)) != key_of(phrase):
                    self._hints.add(spelling, english.Meaning("hint", domain, slot.name, value))
                for word in words if slot.role != "detail" else ():
                    self._parts[word].setdefault(key, set()).add(value)
                    self._general.update(() if is_name else [word])
        hints = [(word, [value]) for value, words in slot.hints.items() for word in words]
        hints += [(word, [value]) for word, value in slot.synonyms.items()]
        if column.scale == "time":
            months = {date: month_name[int(date[5:7]) % 13] for date in column.sizes}
            hints += [(month.replace("May", "in may"), [date]) for date, month in months.items()]
        elif not (is_name or column.sizes or column.is_about("address")):  # A cell may be a list.
            lists = {v: re.split(r" ?[,;|] ?", v) for v in column.values if len(v) < 60}
            hints += [(w, [v]) for v, items in lists.items() if items[1:] for w in items if w[2:]]
        elif column.scale and column.sizes and not column.is_numeric:
            for sign, words in enumerate(SCALES[column.scale][2:], start=-1):
                telling = [word for word in words if word not in COMMON_WORDS - {"fancy"}]
                hints += [(word, column.level(sign)) for word in telling]
        for word, values in hints:
            for value in values:
                self._add_cue(word, domain, slot.name, value)

    def _spans(self, tokens: list[str], named: set[str]) -> dict[int, tuple[int, Senses]]:
        """For each word that begins a whole phrase of the world, its length and its senses."""
        text, spans, spot = " ".join(tokens), {}, english.spotter_of(self.world).spot
        spots = spot(text, lambda m: m.kind == "hint" or m[1:] in self._spotted, self._hints)
        for start, end, meanings in spots:
            span, found = text[start:end].split(), Senses()
            for _, domain, slot, value in meanings:
                is_name = slot in (self.tables[domain].name_slot, *self.tables[domain].ride)
                kind = (NAME if is_name else VALUE) if value else SLOT if slot else DOMAIN
                found.setdefault((kind, domain, slot), set()).update([value] if value else ())
            is_cue, is_name = text[start:end] in self._cues, any(k[0] == NAME for k in found)
            is_meant = not {*span} <= COMMON_WORDS | _MARKS or (is_cue and not is_name)
            is_alone = has("<alone>", f"{text[:start]}_{text[end:]}")
            is_meant |= is_alone and (is_cue or span[0] == "the")
            is_value = any(kind == VALUE for kind, _, _ in found) and span[0] not in FUNCTION_WORDS
            is_meant |= (is_name or is_value) and len({*span} - FUNCTION_WORDS) > 1
            is_beside_cue = text[end:].strip().partition(" ")[0] in self._cues
            is_meant |= is_value and (is_beside_cue or has("^<everyday_value>$", " ".join(span)))
            is_split = {*span} & _MARKS and not any(_MARKS & {*m.value} for m in meanings)
            if (is_meant or span[-1] in named) and not is_split:
                spans[text.count(" ", 0, start)] = len(span), found
        return spans

    def clauses(self, line: str, today: datetime.date) -> tuple[str, list[Clause]]:
        """Return a line in plain spelling, and its clauses."""
        text = " ".join(map(self._speller.mended, plain(line)))
        has_days = any(table.days for table in self.tables.values())
        bare = " ".join(whole("<manners>").sub("", text).split())
        tokens = simplified(with_weekdays(bare, today) if has_days else bare).split()
        named = {word.lower() for word in _CAPITALS.findall(line) if not line.istitle()}
        spans, mentions = self._spans(tokens, named), list[WorldMention]()
        clauses, at = [Clause([], mentions)], 0
        while at < len(tokens):
            length, senses = self._longest(tokens, at, named, *spans.get(at, (1, {})))
            place = " ".join(tokens[max(at - 2, 0) : at + length])
            is_world = place.endswith(f" {self.world.name}") and has(r"<visit> \S+$", place)
            if senses and not is_world:  # All of the world is in it.
                clauses[-1].tokens.append(len(mentions))
                mentions.append(WorldMention(" ".join(tokens[at : at + length]), senses))
            elif tokens[at] in _MARKS:
                clauses[-1:] = [clauses[-1]._replace(mark=tokens[at]), Clause([], mentions)]
            else:
                clauses[-1].tokens.extend(tokens[at : at + length])
            at += length
        return text, [part for c in clauses for part in _split(c) if part.tokens]

    def _longest(
        self, tokens: list[str], at: int, named: set[str], length: int, found: Senses
    ) -> tuple[int, Senses]:
        """The whole phrase that was found at a word, or a longer part of some values."""
        reach, parts = self._partial(tokens[at : at + _LONGEST_PHRASE])
        span, around = tokens[at : at + reach], " ".join([*tokens[:at], "_", *tokens[at + 1 :]])
        telling = {w for w in span if w not in _EVERYDAY or w in named - FUNCTION_WORDS}
        telling = {word for word in telling if not word.isdecimal() or reach > 1}
        is_sure = reach > 1 or len({*tokens} - _MARKS) < 4 or tokens[at] in named
        is_sure = is_sure or not is_english(tokens[at]) or has("<beside_name>", around)
        if not (is_sure and telling - self._general) and len({*span} - FUNCTION_WORDS) < 3:
            parts = {key: values for key, values in parts.items() if key[0] != NAME}
        if parts and telling and (reach > length or not found):
            return reach, parts
        # A whole name may be part of another.
        longer = {k: found[k] | parts[k] for k in found.keys() & parts if k[0] == NAME}
        return length, found | (longer if reach == length else {})

    def _partial(self, tokens: list[str]) -> tuple[int, Senses]:
        """How many of some words are all in one value, and the values that have them."""
        best, shared = (0, Senses()), self._parts.get(tokens[0], {})
        for count, word in enumerate(() if tokens[0] in FUNCTION_WORDS else tokens, start=1):
            own = self._parts.get(word) or self._parts.get(singular(word), {})
            shared = {k: both for k in own if (both := own[k] & shared.get(k, set()))}
            if not shared or word in tokens[: count - 1]:
                break
            best = best if word in FUNCTION_WORDS else (count, shared)
        return best


def _split(clause: Clause) -> list[Clause]:
    """Break a clause before words such as "but" and "and I"."""
    text = clause.text()
    found = re.finditer(rf"(?<= )(?<!thing )(?<!where ){PATTERNS['new_clause']}(?:(?<= )|\b)", text)
    cuts = [0, *(text[: each.start()].count(" ") for each in found), len(clause.tokens)]
    parts = [clause._replace(tokens=clause.tokens[a:b], mark="") for a, b in pairwise(cuts)]
    return [*parts[:-1], parts[-1]._replace(mark=clause.mark)]


spotter_of = lru_cache(maxsize=4)(ClauseSpotter)
