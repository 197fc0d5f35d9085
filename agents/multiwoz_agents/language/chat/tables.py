"""A domain as the chat sees it: what its columns are called, their order, and wishes for them."""

import math
import operator
import re
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from multiwoz_agents.language.chat.lexicon import COMMON_WORDS, SCALES, THESAURUS, UNITS, has
from multiwoz_agents.language.chat.spelling import plain
from multiwoz_gym.domain.schema import BOUNDS, Domain, Slot
from multiwoz_gym.domain.values import DAYS, magnitude, normal_spelling
from multiwoz_gym.english import listed, words_of
from multiwoz_gym.english.grammar import plural, singular, with_article, words_in

RELATIONS = {
    "at most": operator.le,
    "less than": operator.lt,
    "at least": operator.ge,
    "more than": operator.gt,
    "": operator.eq,
}
_TIME_BOUNDS = {"at most": "of {} or earlier", "at least": "of {} or later", "": "of {}"}
_TIME_BOUNDS |= {"less than": "earlier than {}", "more than": "later than {}"}
_AMOUNT = re.compile(r"(?:between \S+ and )?[£$€]? ?(\d+(?:\.\d+)?)(?:$| (\d\d$)| ?([a-z]+))")
_LEVELS = {
    word: level
    for scale in SCALES.values()
    for level, words in enumerate((scale.low, scale.middle, scale.high), start=1)
    for word in words
} | {"mid": 2, "exceptional": 4, "excellent": 4, "luxury": 4, "free": 0}


class Wish(NamedTuple):
    """What a person wants of one column."""

    values: frozenset[str]
    """The cells that meet it. An unknown cell never does."""
    value: str
    """The value that it is said with, and that the belief holds."""
    phrase: str = ""
    """How it is said, if the column's own words would not be true of it."""
    limit: float = math.nan
    is_negated: bool = False


ANY = Wish(frozenset(), "dontcare")


class Column:
    """A slot, with what is needed to hear it and to compare its values."""

    def __init__(self, domain: Domain, slot: Slot) -> None:
        self.slot, self.name, self.words = slot, slot.name, words_of(domain).slots[slot.name]
        self.label, self.values = self.words.label, domain.values(slot)
        self.is_booking, self.is_time = slot.role == "booking", slot.kind == "time"
        share = 0.5 if "".join(self.values[:50]).isupper() else 0.9 + (slot.role != "detail")
        self.is_key = slot.role != "name" and len(self.values) > max(share * domain.size, 9)
        """Whether a value points to one row, as a code or a phone number does."""
        self.is_day = bool(self.values) and {value.lower() for value in self.values} <= {*DAYS}
        self._title = " ".join(plain(f"{self.label.partition(' per ')[0]} {words_in(slot.key)}"))
        scales = (n for n, s in SCALES.items() if s.nouns and has("|".join(s.nouns), self._title))
        self.scale = "time" if self.is_time else "" if self.is_booking else next(scales, "")
        if self.scale == "rating" and not re.match("rating|star|score|review|user", self._title):
            self.scale = ""  # A battery's rating is not how good the whole thing is.
        usual = "at most" * (self.scale == "price")
        self.relation = slot.role.replace("_", " ") if slot.role in BOUNDS else usual
        """What a number means when it is given with no word such as "under"."""
        self.preposition = self.words.wish("x").split()[0]
        self.units = {slot.unit.lower(), self.words.unit.lower()} - {""}
        self.sizes = {} if slot.role == "name" or slot.kind == "yes-no" else self._amounts()
        """Each value's place on the column's scale. It is empty if the values have no order."""
        self.is_numeric = bool(self.sizes) or slot.kind in ("number", "count", "time")
        if not self.is_numeric and slot.role != "name" and len(self.values) < 8:
            levels = {value: _level(value) for value in self.values}
            self.sizes = {} if any(map(math.isnan, levels.values())) else levels

    def _amounts(self) -> dict[str, float]:
        if self.slot.kind != "text":
            return {v: size for v in self.values if not math.isnan(size := magnitude(v))}
        if has("address|addr|phone|postcode|zip|code|id|dimension", self._title):
            return {}
        found = {value: _AMOUNT.match(value.lower().replace("free", "0")) for value in self.values}
        if sum(map(bool, found.values())) < 0.8 * len(found):
            return {}
        self.units |= {amount[3] for amount in found.values() if amount and amount[3]}
        return {
            value: (float(amount[1]) + float(amount[2] or 0) / 60) * UNITS.get(amount[3], 1)
            for value, amount in found.items()
            if amount
        }

    @cached_property
    def names(self) -> set[str]:
        """The phrases by which a person may mention the column."""
        own = {self.label.lower(), words_in(self.slot.key).lower(), *self.slot.slot_words}
        parts = set(self._title.split())
        own |= {part for part in parts - COMMON_WORDS - {"free"} if len(part) > 2}
        # "Sized" is about the size, and "who teaches it" about the teacher.
        own |= {re.sub(r"e$", "ed", re.sub(r"(?<=\w{5})er$", "", part)) for part in own}
        cues = own | parts - {"open", "days", *["code"] * bool(has("post|postal|zip", self._title))}
        return own.union(*(group for group in THESAURUS if cues.intersection(group))) - {"name"}

    def is_about(self, pattern: str) -> bool:
        """Return whether one of the column's names matches a pattern."""
        return any(re.fullmatch(pattern, name) for name in self.names)

    def takes(self, unit: str) -> bool:
        """Return whether the column's numbers may be said with a unit."""
        if unit in UNITS:
            return bool(self.units & {*UNITS, "gb"})
        # "Miles" is said of a mileage, and "seater" of the seats.
        is_akin = (
            unit[4:].isalpha()
            and unit not in COMMON_WORDS
            and has(f"{re.escape(unit[:4])}\\w*", self._title)
        )
        return is_akin or unit in {*self.units, *SCALES.get(self.scale, SCALES["any"]).units}

    def spans(self, size: float) -> bool:
        """Return whether a number is about as large as the column's."""
        return min(self.sizes.values()) / 2 <= size <= max(self.sizes.values()) * 2

    def level(self, sign: int) -> list[str]:
        """Return the values at the low end (-1), in the middle (0) or at the high end (1)."""
        ends = sorted(self.sizes.values())[:: -sign or 1][:1] if sign else []
        return [v for v, size in self.sizes.items() if np.sign(size - 2) == sign or size in ends]

    def wish(self, values: Collection[str], is_negated: bool = False) -> Wish:
        """Return the wish for one of some values, or for none of them."""
        wanted = {normal_spelling(value) for value in values}
        met = [v for v in self.values if (normal_spelling(v) in wanted) != is_negated]
        if is_negated and not 0 < len(met) < 3:
            shunned = self._some([v for v in self.values if normal_spelling(v) in wanted] or values)
            lead = "other than" if self.slot.role == "name" else f"whose {self.label} is not"
            return Wish(frozenset(met), "dontcare", f"{lead} {shunned}", is_negated=True)
        said = met or list(values)
        value = said[0] if len(said) == 1 else self._some(said)
        return Wish(frozenset(met), value, is_negated=is_negated)

    def narrowed(self, old: Wish, new: Wish) -> Wish:
        """Return what is wanted after two wishes. Only a refusal adds to the earlier one."""
        both = old.values & new.values
        if not (new.is_negated and both):
            return new
        return self.wish({*self.values} - both, True) if old.is_negated else self.wish(both)

    def _some(self, values: Collection[str]) -> str:
        words = [self.words.value(value) for value in sorted(values)]
        return listed(words if len(words) < 5 else [*words[:2], "the like"], "or")

    def bound(self, relation: str, size: float, amount: str) -> Wish:
        """Return the wish for a number or a time, which is said as `amount`."""
        met = frozenset(v for v, own in self.sizes.items() if RELATIONS[relation](own, size))
        is_low = relation in ("at most", "less than")
        if not self.is_numeric:
            phrase = f"with a {'lower' if is_low else 'higher'} {self.label}"
            return self.wish(met)._replace(limit=size) if met else Wish(met, "", phrase)
        if (relation.replace(" ", "_") or "search") == self.slot.role and self.slot.kind != "text":
            return Wish(met, amount, "", size)
        words = f"{relation} {self.words.amount(amount)}".strip()
        words = _TIME_BOUNDS[relation].format(amount) if self.is_time else f"of {words}"
        return Wish(met, amount, f"with {with_article(self.label)} {words}", size)


def _level(value: str) -> float:
    text = " ".join(plain(value))
    if re.fullmatch(r"[£$€]( [£$€])*", text):
        return len(text.split())
    words = max((word for word in _LEVELS if has(word, text)), key=len, default="")
    level = _LEVELS.get(words, math.nan)
    return level + has("very|ultra|extra|super", text) * (0.5 if level > 2 else -0.5)


class Table:
    """A domain's rows, searched and spoken of."""

    def __init__(self, domain: Domain) -> None:
        self.domain, self.name, self.words = domain, domain.name, words_of(domain)
        self.columns = {slot.name: Column(domain, slot) for slot in domain.slots}
        """Each slot, under the name that acts give it."""
        self.name_slot = domain.name_slot.name if domain.name_slot else ""
        self.ride, self.journey = self._named(domain.ride or ()), self._named(domain.journey or ())
        self.required = self._named(domain.required)
        tracked = [c for c in self.columns.values() if c.slot in domain.tracked]
        self.searched = [c for c in tracked if c.slot.role not in ("booking", "name")]
        self.kinds = [c.name for c in self.searched if c.slot.kind == "text" and not c.sizes][:1]
        """The slot that most likely tells what kind of thing an entity is, if any does."""
        details = [column for column in self.columns.values() if column.is_booking]
        counts = [column for column in details if column.slot.kind == "count"]
        self.nights = next((column for column in counts if column.is_about("nights")), None)
        self.party = next((column for column in counts if column is not self.nights), None)
        """The detail of a booking that "for 4" gives."""
        self.details = sorted(details, key=lambda c: (c is not self.party, not c.is_day))
        ends = {column.preposition: column for column in self.searched if not column.is_numeric}
        self.route = [ends["from"], ends["to"]] if {"from", "to"} <= ends.keys() else []
        own = list(dict.fromkeys([*details, *tracked, *self.columns.values()]))
        self.times, self.days = [c for c in own if c.is_time], [c for c in own if c.is_day]
        self.is_bookable = bool(details or self.ride)

    def _named(self, keys: Iterable[str]) -> list[str]:
        return [self.domain.columns[key].name for key in keys]

    def cell(self, row: int, slot: str) -> str:
        """Return a cell, which is empty if it is unknown."""
        cells = self.domain.cells.get(self.columns[slot].slot.key)
        is_known = cells and (normal_spelling(cells[row]) != "unknown" or slot == self.name_slot)
        return cells[row] if cells and is_known else ""

    def size(self, row: int, slot: str) -> float:
        """Return a cell's place on its scale, or NaN."""
        return self.columns[slot].sizes.get(self.cell(row, slot), math.nan)

    def on_scale(self, scale: str) -> list[Column]:
        """Return the columns on a scale, the most exact first."""
        columns = [c for c in self.columns.values() if c.scale == scale and c.sizes]
        columns = [column for column in columns if not column.is_booking]
        return sorted(columns, key=lambda c: (not c.is_numeric, c.name in self.journey[1:]))

    def are_nested(self, *slots: str) -> bool:
        """Return whether one slot all but settles another, as a city does its country."""
        columns = [self.columns[slot] for slot in slots]
        pairs = {*zip(*(self.domain.cells[column.slot.key] for column in columns), strict=True)}
        is_text = not any(c.slot.kind != "text" or c.sizes or c in self.route for c in columns)
        return is_text and len(pairs) <= 1.3 * max(len(column.values) for column in columns)

    def matches(self, wishes: Mapping[str, Wish]) -> list[int]:
        """Return the rows that meet some wishes."""
        passes = np.ones(self.domain.size, np.bool_)
        for slot, wish in wishes.items():
            key = self.columns[slot].slot.key
            if wish is not ANY and not self.ride and key in self.domain.cells:
                column = self.domain.column(key)
                passes &= column.by_row([cell in wish.values for cell in column.spellings])
                if slot in self.journey[1:]:
                    passes &= ~self.domain.overnight
        return np.flatnonzero(passes).tolist()

    def description(self, wishes: Mapping[str, Wish], is_plural: bool = False) -> str:
        """Return `a cheap inn in the north`, or `cheap inns in the north`."""
        values = {s: w.value for s, w in wishes.items() if w is not ANY and not w.phrase}
        text = self.words.description(values).replace(" Or ", " or ")
        if is_plural:
            kinds = [(w, values[s]) for s, w in self.words.slots.items() if s in values]
            noun = next((w.wish(v) for w, v in kinds if w.place == "noun"), self.words.noun)
            text = text.partition(" ")[2].replace(noun, plural(singular(noun)), 1)
            text = re.sub(r"\bthat (\w+?)e?s\b", _plural_verb, text)
        phrases = [wish.phrase for wish in wishes.values() if wish.phrase]
        link = ", and " if re.search(r"\b(with|whose|that) ", text) else " "
        return f"{text}{link}{listed(phrases)}" if phrases else text

    def name_of(self, row: int) -> str:
        """Return a row's name as the world spells it."""
        return self.cell(row, self.name_slot)

    def called(self, row: int) -> str:
        """Return a row's name as it is said."""
        return self.columns[self.name_slot].words.value(self.name_of(row))

    def identity(self, row: int) -> list[str]:
        """Return the slots that tell a row from the others, beside its name."""
        if self.required or self.journey:
            return list(dict.fromkeys([*self.required, *self.journey]))
        name = self.columns[self.name_slot].wish([self.cell(row, self.name_slot)])
        return self.differences(self.matches({self.name_slot: name})[:20])[:2]

    def differences(self, rows: Collection[int]) -> list[str]:
        """Return the slots in which some rows differ, the searched ones first."""
        bounds = [column.name for column in self.searched if column.slot.role != "search"]
        slots = dict.fromkeys([*bounds[:1], *(c.name for c in self.searched), *self.columns])
        own = (s for s in slots if s != self.name_slot and not self.columns[s].is_booking)
        return [slot for slot in own if len({self.cell(row, slot) for row in rows}) > 1]

    def title(self, row: int, slots: Iterable[str] | None = None) -> str:
        """Return a row's name, with some of its cells in brackets: by default its `identity`."""
        wanted, facts = set(self.identity(row) if slots is None else slots), []
        for slot, words in self.words.slots.items():
            if slot in wanted - {self.name_slot}:
                value = self.cell(row, slot)
                brief = value and (words.wish(value) if words.describes else words.fact(value))
                facts.append(
                    brief or f"{words.label} {words.amount(value) if value else 'unknown'}"
                )
        return f"{self.called(row)} ({', '.join(facts)})" if facts else self.called(row)


def _plural_verb(found: re.Match[str]) -> str:
    verb = found[0].split()[1]
    return "that " + {"is": "are", "has": "have", "does": "do"}.get(verb, verb[:-1])
