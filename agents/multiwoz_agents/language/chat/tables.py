"""A domain as the chat sees it: what its columns are called, their order, and wishes for them."""

import math
import operator
import re
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from multiwoz_agents.language.chat.lexicon import COMMON_WORDS, SCALES, THESAURUS, UNITS, has
from multiwoz_agents.language.chat.spelling import plain
from multiwoz_gym.domain.schema import BOUNDS, Domain, Slot
from multiwoz_gym.domain.values import DAYS, magnitude, normal_spelling
from multiwoz_gym.english import listed, words_of
from multiwoz_gym.english.grammar import plural, singular, with_article, words_in
from multiwoz_gym.english.related import unit_of

_RELATIONS = {  # Each has its test, and its words for a time.
    "at most": (operator.le, "no later than"),
    "less than": (operator.lt, "before"),
    "at least": (operator.ge, "no earlier than"),
    "more than": (operator.gt, "after"),
    "": (operator.eq, "exactly"),
}
_AMOUNT = re.compile(
    r"(?:between \S+ and )?[£$€]? ?(\d+(?:\.\d+)?)(?:$| (\d\d$)| ?([a-z%]+)(?: ?(\d\d?) ?m)?)"
)
_LEVELS = {w: at for scale in SCALES.values() for at, ws in enumerate(scale[2:], -1) for w in ws}
_LEVELS |= {"mid": 0, "exceptional": 2, "excellent": 2, "luxury": 2, "free": -2}
_PLURAL_VERBS = {"is": "are", "has": "have", "does": "do"}


class Wish(NamedTuple):
    """What a person wants of one column."""

    values: frozenset[str]  # The cells that meet it. An unknown cell never does.
    value: str  # What it is said with, and what the belief holds.
    phrase: str = ""  # How it is said, if the column's own words would not be true of it.
    limit: float = math.nan
    is_negated: bool = False


ANY = Wish(frozenset(), "dontcare")


class ChatColumn:
    """A slot, with what is needed to hear it and to compare its values."""

    def __init__(self, domain: Domain, slot: Slot) -> None:
        self.slot, self.name, self.words = slot, slot.name, words_of(domain).slots[slot.name]
        self.label, self.values = self.words.label, domain.values(slot)
        self._normals = {value: normal_spelling(value) for value in self.values}
        self.is_booking, self.is_time = slot.role == "booking", slot.kind == "time"
        self.is_day = bool(self.values) and {value.lower() for value in self.values} <= {*DAYS}
        self.is_yes_no = slot.kind == "yes-no" or {*self.values} == {"yes", "no"}
        self._title = " ".join(plain(f"{self.label.partition(' per ')[0]} {words_in(slot.key)}"))
        self.units = {unit_of(self.words.unit.lower())} - {""}
        has_order = slot.role not in ("name", "booking") and not self.is_yes_no
        self.sizes = self._amounts() if has_order else {}
        """Each value's place on the column's scale. It is empty if the values have no order."""
        scales = [n for n, s in SCALES.items() if s.nouns and has("|".join(s.nouns), self._title)]
        by_unit = [n for n in ("distance", "duration") if self.units & {*SCALES[n].units}]
        scales = by_unit if by_unit and scales in ([], ["duration"]) else scales
        self.scale = "time" if self.is_time else "" if self.is_booking else "".join(scales[:1])
        self.names = self._names()  # The phrases by which a person may mention it.
        self.holds_people = "people" in self.names and self.scale != "price"
        usual = "at most" if self.scale == "price" else "at least" * self.holds_people
        # Of "min age" and "max players", the person's own number is on the other side.
        self.limit = "".join(re.findall(r"^(?:number of )?(min|max)(?:imum)? ", self._title))
        usual = {"min": "at most", "max": "at least"}.get(self.limit, usual)
        self.relation = slot.role.replace("_", " ") if slot.role in BOUNDS else usual
        """What a number means when it is given with no word such as "under"."""
        self.preposition = self.words.wish("x").split()[0]
        self.is_numeric = bool(self.sizes) or slot.kind in ("number", "count", "time")
        if has_order and all(re.fullmatch(r"\d{4}-\d\d-\d\d", v) for v in self.values or "?"):
            self.scale, self.sizes = "time", {v: int(v.replace("-", "")) for v in self.values}
        elif has_order and not self.is_numeric and len(self.values) < 8:
            levels = {value: _level(value) for value in self.values}
            self.sizes = {} if any(map(math.isnan, levels.values())) else levels

    def _names(self) -> set[str]:
        own = {self.label.lower(), words_in(self.slot.key).lower(), *self.slot.slot_words}
        parts = set(self._title.split())
        own |= {part for part in parts - COMMON_WORDS - {"free"} if len(part) > 2}
        misleading = {"open", "days", *["code"] * has("post|postal|zip", self._title)}
        cues = {self.scale} | own | (parts - misleading)
        others = (group for group in THESAURUS if cues.intersection(group))
        return own.union(*others) - {"name", "from", "to"}

    def _amounts(self) -> dict[str, float]:
        if self.slot.kind != "text":
            sizes = {v: size for v in self.values if not math.isnan(size := magnitude(v))}
            dawn = 300 * (self.is_time and has("(?:clos|arriv|end)\\w*", self._title))
            return {v: size + 1440 * (0 <= size < dawn) for v, size in sizes.items()}  # Next day.
        found = {v: a for v in self.values if (a := _AMOUNT.match(v.lower().replace("free", "0")))}
        if len(found) < 0.8 * len(self.values) or has("<not_a_size>", self._title):
            return {}
        sizes = {v: float(a[1]) + float(a[2] or a[4] or 0) / 60 for v, a in found.items()}
        units = {value: unit_of(amount[3]) for value, amount in found.items() if amount[3]}
        for value in units if len({*units.values()}) > 1 or "h" in units.values() else ():
            factor, units[value] = UNITS.get(units[value], (1, units[value]))
            sizes[value] *= factor
        self.units |= {*units.values()}
        return sizes if len({*units.values()}) < 2 else {}

    def is_about(self, pattern: str) -> bool:
        """Return whether one of the column's names matches a pattern."""
        return any(re.fullmatch(pattern, name) for name in self.names)

    def takes(self, unit: str) -> bool:
        """Return whether its numbers may be said with a unit."""
        titled = {*self._title.split()[1:]} - COMMON_WORDS - self.names  # As in "height cm".
        usual = SCALES.get(self.scale, SCALES["any"]).units
        own = self.units or titled or usual
        return unit_of(unit) in map(unit_of, [*own, *usual * (self.scale == "price")])

    def spans(self, size: float) -> bool:
        """Return whether a number is about as large as the column's."""
        sizes = self.sizes.values()
        return bool(sizes) and min(sizes) / 2 <= size <= max(sizes) * 2

    def level(self, sign: int) -> list[str]:
        """Return the values at the low end (-1), in the middle (0) or at the high end (1)."""
        ends = sorted(self.sizes.values())[:: -sign or 1][:1] if sign else []
        return [v for v, size in self.sizes.items() if np.sign(size) == sign or size in ends]

    def wish(self, values: Collection[str], is_negated: bool = False) -> Wish:
        """Return the wish for one of some values, or for none of them."""
        wanted = {normal_spelling(value) for value in values}
        met = [v for v, normal in self._normals.items() if (normal in wanted) != is_negated]
        is_shunning = is_negated and not 0 < len(met) < 3
        said = sorted(values if is_shunning else met or values)
        words = [self.words.value(value) for value in said]
        words = words if len(words) < 5 else [*words[:2], f"one of {len(words) - 2} others"]
        some = listed(words, "or")
        if is_shunning:
            lead = "other than" if self.slot.role == "name" else f"whose {self.label} is not"
            return Wish(frozenset(met), ANY.value, f"{lead} {some}", is_negated=True)
        # The column's own words would make a bound of it, or an adjective of a long list.
        phrase = f"whose {self.label} is {some}" * (self.slot.role in BOUNDS or len(said) > 4)
        return Wish(frozenset(met), some if said[1:] else said[0], phrase, is_negated=is_negated)

    def narrowed(self, old: Wish, new: Wish) -> Wish:
        """Return what is wanted after two wishes. Only a refusal adds to the earlier one."""
        both = old.values & new.values
        if not (new.is_negated and both):
            return new
        return self.wish({*self.values} - both, True) if old.is_negated else self.wish(both)

    def bound(self, relation: str, size: float, amount: str) -> Wish:
        """Return the wish for a number or a time, which is said as `amount`."""
        holds, when = _RELATIONS[relation]
        size += 1440 * (self.is_time and size < 300 and self.is_about("clos.*"))  # The next day.
        met = frozenset(value for value, own in self.sizes.items() if holds(own, size))
        words = f"{relation} {self.words.amount(amount)}".strip()
        if not self.is_numeric and met:
            return self.wish(met)._replace(limit=size)
        if (relation.replace(" ", "_") or "search") == self.slot.role and self.slot.kind != "text":
            own = self.words.wish(amount)  # A world's "after 09:00" includes 09:00.
            return Wish(met, amount, own.replace("after", "at or after") * ("after" in own), size)
        lead = f"with {with_article(self.label)} of"
        if self.is_time:
            lead, words = f"where the {self.label} is", f"{when} {amount}"
        is_tally = self.label.startswith("number of ") and self.words.unit
        return Wish(met, amount, f"{'with' if is_tally else lead} {words}", size)


def _level(value: str) -> float:
    text = " ".join(plain(value))
    if re.fullmatch(r"[£$€]( [£$€])*", text):
        return len(text.split()) - 2
    level = _LEVELS.get(max((w for w in _LEVELS if has(w, text)), key=len, default=""), math.nan)
    return level * (1 + has("very|ultra|extra|super", text) / 2)


class ChatTable:
    """A domain's rows, searched and spoken of. Slots have the names that acts give them."""

    def __init__(self, domain: Domain) -> None:
        self.domain, self.name, self.words = domain, domain.name, words_of(domain)
        self.columns = {slot.name: ChatColumn(domain, slot) for slot in domain.slots}
        self.sizes = cache(self._sizes)
        self.name_slot = domain.name_slot.name if domain.name_slot else ""
        self.ride = [domain.columns[key].name for key in domain.ride or ()]
        self.required = [domain.columns[key].name for key in domain.required]
        self.facts = [c for c in self.columns.values() if c.slot.role not in ("booking", "name")]
        tracked = [c for c in self.columns.values() if c.slot in domain.tracked]
        self.searched = [column for column in self.facts if column in tracked]
        self.kinds = [c.name for c in self.searched if c.slot.kind == "text" and not c.sizes][:1]
        """The slot that most likely tells what kind of thing an entity is, if any does."""
        details = [column for column in self.columns.values() if column.is_booking]
        counts = [column for column in details if column.slot.kind == "count"]
        self.nights = next((column for column in counts if column.is_about("nights")), None)
        counts.sort(key=lambda column: not column.holds_people)
        self.party = next((column for column in counts if column is not self.nights), None)
        if self.party and not self.party.holds_people and has("<person_count>", self.party.label):
            self.party.names.add("people")
        self.details = sorted(details, key=lambda c: (c is not self.party, not c.is_day))
        self.is_bookable = bool(details or self.ride)
        own = list(dict.fromkeys([*details, *tracked, *self.columns.values()]))
        ends = {column.preposition: column for column in own[::-1] if not column.is_numeric}
        self.route = [ends["from"], ends["to"]] if {"from", "to"} <= ends.keys() else []
        self.days = [column for column in own if column.is_day]
        self.times = sorted((c for c in own if c.is_time), key=lambda c: c.is_about("arriv.*"))
        self.journey = [c.name for c in self.times if self.route and c.sizes and not c.is_booking]
        """The times in a timetable's row, the departure first."""
        self.starts = [c for c in self.times[:1] if not c.is_about("open.*|clos.*|check.*|ends?")]

    def cell(self, row: int, slot: str) -> str:
        """Return a cell, which is empty if it is unknown."""
        cells = self.domain.cells.get(self.columns[slot].slot.key)
        is_known = cells and (normal_spelling(cells[row]) != "unknown" or slot == self.name_slot)
        return cells[row] if cells and is_known else ""

    def _sizes(self, slot: str) -> NDArray[np.float64]:
        """Return each row's place on a column's scale, or NaN."""
        sizes, key = self.columns[slot].sizes, self.columns[slot].slot.key
        if key not in self.domain.cells:
            return np.full(self.domain.size, math.nan)
        column = self.domain.column(key)
        return column.by_row([sizes.get(cell, math.nan) for cell in column.spellings], float)

    def on_scale(self, scale: str) -> list[ChatColumn]:
        """Return the columns on a scale, the most exact first."""
        own = [c for c in self.facts if c.scale == scale and c.sizes]
        return sorted(own, key=lambda c: (c.is_time, not c.is_numeric, c.name in self.journey[1:]))

    def matches(self, wishes: Mapping[str, Wish]) -> list[int]:
        """Return the rows that meet some wishes."""
        passes = ~self.domain.overnight | wishes.keys().isdisjoint(self.journey[1:])
        for slot, wish in wishes.items():
            if wish is not ANY and (key := self.columns[slot].slot.key) in self.domain.cells:
                column = self.domain.column(key)
                passes &= column.by_row([cell in wish.values for cell in column.spellings])
        return np.flatnonzero(passes).tolist()

    def description(self, wishes: Mapping[str, Wish], count: int = 0) -> str:
        """Return `cheap inns in the north`, after their count if one is given."""
        values = {s: w.value for s, w in wishes.items() if w is not ANY and not w.phrase}
        text = self.words.description(values).replace(" Or ", " or ").partition(" ")[2]
        if count != 1:
            kinds = [(w, values[s]) for s, w in self.words.slots.items() if s in values]
            noun = next((w.wish(v) for w, v in kinds if w.place == "noun"), self.words.noun)
            text = text.replace(noun, plural(singular(noun)), 1)
            text = re.sub(r"(?<=\bthat )\w+s\b", lambda v: _PLURAL_VERBS.get(v[0], v[0][:-1]), text)
        phrases = [wish.phrase for wish in wishes.values() if wish.phrase]
        link = ", " if re.search(r"\b(with|whose|that) ", text) else " "
        lead = {0: "", 1: "one "}.get(count, f"{count:,} ")
        return f"{lead}{text}{link}{listed(phrases)}" if phrases else lead + text

    def menu(self) -> str:
        """Return a sentence about the columns to search by, with their values where few."""
        labels = []
        for column in self.searched[:8]:
            is_few = column.slot.kind == "text" and len(column.values) < 15 and not column.is_day
            values = f" ({', '.join(map(column.words.value, column.values))})" if is_few else ""
            labels.append(column.label + values)
        return f"I can search by {listed([*labels, 'name'], 'or')}."

    def called(self, row: int) -> str:
        """Return a row's name as it is said."""
        return self.columns[self.name_slot].words.value(self.cell(row, self.name_slot))

    def identity(self, row: int) -> list[str]:
        """Return the slots that tell a row from the others, beside its name."""
        name = self.columns[self.name_slot].wish([self.cell(row, self.name_slot)])
        where_and_when = [c.name for c in self.route + self.days + self.starts if not c.is_booking]
        own = list(dict.fromkeys([*self.required, *where_and_when, *self.journey]))
        return own or self.differences(self.matches({self.name_slot: name})[:20])[:2]

    def differences(self, rows: Collection[int]) -> list[str]:
        """Return the slots in which some rows differ, the searched ones first."""
        own = dict.fromkeys(column.name for column in self.searched + self.facts)
        return [slot for slot in own if len({self.cell(row, slot) for row in rows}) > 1]

    def title(self, row: int, slots: Iterable[str] | None = None) -> str:
        """Return a row's name, with some of its cells in brackets: by default its `identity`."""
        wanted, facts = set(self.identity(row) if slots is None else slots), []
        for slot, words in self.words.slots.items():
            if slot in wanted - {self.name_slot} and words.slot.role != "booking":
                cell = self.cell(row, slot)
                brief = cell and (words.wish(cell) if words.describes else words.fact(cell))
                facts.append(brief or f"{words.label} {words.amount(cell) if cell else 'unknown'}")
        return f"{self.called(row)} ({', '.join(facts)})" if facts else self.called(row)
