"""Finding a world's names, values and labels in a text, and its numbers, times and days."""

import calendar
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from multiwoz_gym.domain.schema import Domain, Slot
from multiwoz_gym.domain.values import DAYS, read_number, read_time
from multiwoz_gym.domain.world import World
from multiwoz_gym.english import grammar
from multiwoz_gym.english.lexicon import Lexicon, Meaning, folded, key_of, words_with_places
from multiwoz_gym.english.phrases import words_of
from multiwoz_gym.english.related import CURRENCIES, RELATED, unit_of

_TIME = re.compile(
    r"(?<![\w.:])(?:\d\d?(?:[:.]\d\d)? ?[ap](?:\.m\.|\.?m\b)|\d\d?:\d\d(?::00)?(?![\d:]))"
    r"|\b(?:noon|midday|midnight)\b"
)
_NAMED_TIMES = {"noon": "12:00", "midday": "12:00", "midnight": "24:00"}
_NUMBER = re.compile(
    r"(?<![\w.:])(?P<sign>[£$€¥] ?|(?:gbp|eur|usd) ?)?(?P<number>(?:(?<![^\s(])-)?"
    r"(?:\d{1,3}(?:,\d{3})+|\d{1,15})(?:\.\d+)?(?![\d:])"
    r"|(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)\b)"
    r"(?=(?P<gap>[ -]?)(?P<unit>of you\b|[a-z]+\b|[%€£★\u2b50])|\W|$)"
)
_HOURS = re.compile(
    r"\b(\d\d?(?:\.\d+)?|an|one) ?(?:hours?|hrs?|h)(?![a-z])"
    r"(?:,?(?: and)? ?(\d\d?) ?(?:minutes?|mins?|m)\b)?"
)
_DIGITS = re.compile(
    r"(?<![\w.:])(\(?\+\d{1,3}\)?[ .-]?(?:\(0\) ?)?)?\(?\d(?:\)?[ .-]?\d){6,}(?![\w:])"
)
_QUANTITY = re.compile(r"([£$€¥]?)(\d+(?:\.\d+)?) ?([a-z%]*)")
_DATE = re.compile(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)")
_SHAPE = str.maketrans("0123456789abcdefghijklmnopqrstuvwxyz", "9" * 10 + "a" * 26)
_VAGUE = re.compile(
    "number|type|time|free|place|range|with|that|have|whose|class|noun|good|book|after|before"
)
_HOUSE = re.compile(r"(?<![\w.:-])\d{1,5}[a-z]?(?: (?!(?:in|on|of|to|from|the)\b)[a-z']+){2,3}")
_FAMILIES = (("kb", "mb", "gb", "tb"), ("gram", "kg"))  # A size in another unit is another size.
_SITE = re.compile(r"(?<![\w@.-])(?:https?://)?(?:www\.)?([a-z][\w-]+(?:\.[a-z]{2,})+)\b")
_FEW = 10
_SAMPLE = 200  # So many of a column's values show what its values look like.

Found = tuple[int, int, tuple[Meaning, ...]]


class Span(NamedTuple):
    """A stretch of a text, with all that it can stand for."""

    start: int
    end: int
    meanings: tuple[Meaning, ...]


class Spotter:
    """Finds what a text says of a world. `spotter_of` keeps one for each world."""

    def __init__(self, world: World) -> None:
        self._lexicon, self._country = Lexicon(), "44" * world.is_cambridge
        self._units: dict[str, list[tuple[Domain, Slot, str]]] = {}
        self._shapes: dict[str, dict[Meaning, None]] = {}
        self.amounts: dict[tuple[str, str], dict[float, str]] = {}
        """For each domain and slot whose texts are like `51 minutes`, the text of each size."""
        for day in DAYS:
            self._lexicon.add(day, Meaning("day", value=day))
        for domain in world.domains.values():
            words = words_of(domain)
            nouns = [words.noun, words.nouns, domain.name, domain.books.removeprefix("a ")]
            for noun in nouns + ["cab"] * ("taxi" in nouns):
                self._lexicon.add(grammar.singular(noun), Meaning("domain", domain.name))
                self._lexicon.add(noun, Meaning("domain", domain.name))
            for slot in domain.slots:
                self._add_labels(domain, slot)
                self._add_values(domain, slot)
            for word in RELATED["reference"] * bool(domain.booking):
                for label in (word, f"{word} number", f"{word} code"):
                    self._lexicon.add(label, Meaning("label", domain.name, domain.reference_slot))

    def _add_labels(self, domain: Domain, slot: Slot) -> None:
        words = words_of(domain).slots[slot.name]
        labels = [folded(each) for each in (words.label, slot.key, slot.name)]
        parts = re.findall("[a-z]{3,}", f"{labels[0]} {slot.fact} {slot.phrase}")
        parts += grammar.words_in(slot.key).lower().split()[-1:] * labels[0].endswith(" for")
        if slot.kind == "yes-no":  # To name it is to tell it, so only its last word will do.
            parts = parts[-1:]
        cues = [p for p in parts if p in RELATED or (len(p) > 3 and not _VAGUE.fullmatch(p))]
        cues += [other for word in (*labels, *cues) for other in RELATED.get(word, ())]
        cues += slot.slot_words if slot.kind != "yes-no" else ()
        for label in labels:
            self._lexicon.add(label, Meaning("label", domain.name, slot.name))
        for cue in dict.fromkeys(cues):
            if cue not in (*labels, "from", domain.name):
                self._lexicon.add(cue, Meaning("cue", domain.name, slot.name))
        is_money = "price" in cues or "price" in labels or "deposit" in labels
        if slot.kind in ("number", "count") and (words.unit or is_money):
            self._add_unit(domain, slot, unit_of(folded(words.unit)))

    def _add_unit(self, domain: Domain, slot: Slot, unit: str) -> None:
        """Any currency stands for a sum of money. One that has no unit takes them all."""
        is_money = not unit or unit in CURRENCIES.values()
        family = next((units for units in _FAMILIES if unit in units), [unit])
        for each in set(CURRENCIES.values()) if is_money else family:
            self._units.setdefault(each, []).append((domain, slot, unit or each))

    def _add_values(self, domain: Domain, slot: Slot) -> None:
        meaning = Meaning("name" if slot.role == "name" else "value", domain.name, slot.name)
        values = domain.values(slot) if slot.kind == "text" or slot.role == "name" else []
        others = {words: value for value, words in slot.spoken.items()} | dict(slot.synonyms)
        for text, value in others.items() if slot.kind != "yes-no" else ():
            self._lexicon.add(text, meaning._replace(value=value))
        for value in values:
            for text in _spellings(value):
                self._lexicon.add(text, Meaning(meaning.kind, domain.name, slot.name, value))
        sample = [folded(value) for value in values[:: len(values) // _SAMPLE + 1]]
        units = [unit_of(q[1] or q[3]) for q in map(_QUANTITY.fullmatch, sample) if q]
        unit = max(units, key=units.count, default="")
        if unit and units.count(unit) * 2 > len(sample) and slot.role != "name":
            self._add_unit(domain, slot, unit)
            sizes = ((_QUANTITY.fullmatch(folded(value)), value) for value in values)
            self.amounts[domain.name, slot.name] = {
                float(q[2]): value for q, value in sizes if q and unit_of(q[1] or q[3]) == unit
            }
            return
        # Addresses have no one shape, but many begin with a number and end in the same word.
        endings = [key_of(house[0].split()[-1]) for house in map(_HOUSE.fullmatch, sample) if house]
        for ending in endings if slot.role == "detail" and len(endings) > _FEW else ():
            self._shapes.setdefault(f"9 {ending}", {})[meaning._replace(kind="code")] = None
        if sample and all(map(_SITE.match, sample)):
            self._shapes.setdefault("site", {})[meaning._replace(kind="code")] = None
        shapes = [key_of(value).translate(_SHAPE) for value in sample]
        codes = [s for s in shapes if 5 <= len(s) <= 15 and "9" in s and "aaaa" not in s]
        for shape in codes if len(codes) * 2 > len(shapes) else ():
            shape = "9" * 7 if shape.startswith("9" * 7) else shape
            self._shapes.setdefault(shape, {})[meaning._replace(kind="code")] = None

    def spot(
        self, text: str, keep: Callable[[Meaning], bool] | None = None, extra: Lexicon | None = None
    ) -> list[Span]:
        """Return the spans of a text, in order. Of two that overlap, the longer counts.

        :param text: Any text.
        :param keep: Whether a meaning is possible. The others are left out before spans compete.
        :param extra: More texts to look for.
        """
        plain = folded(text)
        words = words_with_places(plain)
        lexicons = [extra, self._lexicon] if extra else [self._lexicon]
        found = [each for lexicon in lexicons for each in lexicon.find(plain, words)]
        found += [*self._times(plain), *self._numbers(plain)]
        if any(map(str.isdigit, plain)):
            found += self._codes(plain, words, lexicons)
        for site in _SITE.finditer(plain) if "site" in self._shapes else ():
            key = key_of(site[1])
            known = self._lexicon.get(key) or self._lexicon.get(key_of(site[0]))
            found.append((*site.span(), known or self._like("site", key)))
        merged: dict[tuple[int, int], tuple[Meaning, ...]] = {}
        for start, end, meanings in found:
            if kept := tuple(filter(keep, meanings)):
                merged[start, end] = merged.get((start, end), ()) + kept
        # In "mid weight range", the label gives way to the value that runs into it.
        values = [place for place, meanings in merged.items() if any(m.value for m in meanings)]
        for start, end in merged.keys() - values:
            is_label = merged[start, end][0].kind == "label"
            if is_label and any(first < start < last < end for first, last in values):
                del merged[start, end]
        spans, taken = [], 0
        for start, end in sorted(merged, key=lambda place: place[0] - place[1]):
            if not taken & (bits := (1 << end) - (1 << start)):
                taken |= bits
                spans.append(Span(start, end, tuple(dict.fromkeys(merged[start, end]))))
        return sorted(spans)

    def _times(self, plain: str) -> Iterator[Found]:
        for found in _TIME.finditer(plain):
            text = re.sub(r"(?<=\d)\.(?=\d)", ":", found[0])
            time = _NAMED_TIMES.get(text) or read_time(text) or read_time(text.rstrip("apm. "))
            yield *found.span(), (Meaning("time", value=time or text),)

    def _numbers(self, plain: str) -> Iterator[Found]:
        for found in _NUMBER.finditer(plain):
            number = read_number(found["number"].replace(",", "")) or "0"
            unit, end = unit_of((found["sign"] or found["unit"] or "").strip()), found.end()
            if unit in self._units and unit_of(found["unit"] or "") == unit:
                end = found.end("unit")
            elif found["unit"] and not found["gap"]:
                continue
            yield (
                found.start(),
                end,
                (*self._amounts(number, unit), Meaning("number", value=number)),
            )
        for found in _HOURS.finditer(plain) if "minute" in self._units else ():
            hours = float(found[1]) if found[1][0].isdigit() else 1
            yield *found.span(), (*self._amounts(f"{hours * 60 + int(found[2] or 0):g}", "minute"),)

    def _amounts(self, number: str, unit: str) -> Iterator[Meaning]:
        for domain, slot, own_unit in self._units.get(unit, ()):
            value = self.read_number(domain, slot, number) if unit == own_unit else None
            yield Meaning("value", domain.name, slot.name, value or f"{number} {unit}s")

    def knows(self, text: str) -> bool:
        """Return whether a whole text is one of the world's values or words."""
        return bool(self._lexicon.get(key_of(text)))

    def read_number(self, domain: Domain, slot: Slot, number: str) -> str | None:
        """Return the value that a bare number stands for, such as `51 minutes` for `51`."""
        sizes = self.amounts.get((domain.name, slot.name))
        return sizes.get(float(number)) if sizes else domain.read(slot, number)

    def _codes(
        self, plain: str, words: Sequence[tuple[int, int, str]], lexicons: Iterable[Lexicon]
    ) -> Iterator[Found]:
        for found in _DIGITS.finditer(plain):
            digits = re.sub(r"\D", "", found[0].replace("(0)", ""))
            keys = self._without_prefix(digits) if found[1] else []
            known = tuple(m for key in (digits, *keys) for each in lexicons for m in each.get(key))
            yield *found.span(), known + self._like("9" * 7, digits)
        for house in _HOUSE.finditer(plain):
            parts = house[0].split(" ")
            for text in (" ".join(parts[:3]), house[0]):
                like = self._like(f"9 {key_of(text.split()[-1])}", key_of(text))
                yield house.start(), house.start() + len(text), like
        for at, (start, end, key) in enumerate(words):
            if not key.isalpha():
                yield start, end, self._like(key.translate(_SHAPE), key)
                for _, stop, rest in words[at + 1 : at + 2]:
                    if not (rest.isalpha() or key.isdigit() or rest.endswith(("am", "pm"))):
                        yield start, stop, self._like((key + rest).translate(_SHAPE), key + rest)

    def _without_prefix(self, digits: str) -> list[str]:
        """A country's prefix takes the place of a leading 0. Ten digits with none are of +1."""
        if self._country:
            own = digits.removeprefix(self._country)
            return [own, f"0{own}"] * (own != digits)
        rests = [digits[cut:] for cut in (1, 2, 3)]
        if digits[0] == "1":
            return rests[:1]
        return [f"0{rest}" for rest in rests] + [r for r in rests if len(r) != 10 or r[0] == "0"]

    def _like(self, shape: str, key: str) -> tuple[Meaning, ...]:
        known = {m[1:3] for m in self._lexicon.get(key) if m.value}
        like = self._shapes.get(shape, ())
        return tuple(m._replace(value=key) for m in like if m[1:3] not in known)


def _spellings(value: str) -> Iterator[str]:
    yield value
    if value[:4].lower() == "the ":
        yield value[4:]
    elif date := _DATE.fullmatch(value):
        month, day = calendar.month_name[int(date[2])], int(date[3])
        for name in (month, month[:3]):
            for number in (day, *(f"{day}{ending}" for ending in ("st", "nd", "rd", "th"))):
                for text in (f"{name} {number}", f"{number} {name}", f"{number} of {name}"):
                    yield from (text, f"{text} {date[1]}")


_spotters: WeakKeyDictionary[World, Spotter] = WeakKeyDictionary()


def spotter_of(world: World) -> Spotter:
    """Return a world's spotter, which is built once."""
    return _spotters.get(world) or _spotters.setdefault(world, Spotter(world))
