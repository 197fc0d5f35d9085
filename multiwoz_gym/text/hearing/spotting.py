"""Finding names, numbers and codes in a reply, exactly as they were written or by their shape."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from multiwoz_gym.cambridge.database import TAXIS, column_values

PLACES = ("attraction", "hotel", "restaurant")
"""The domains whose entities are told apart by their names."""


class Spot(NamedTuple):
    """A stretch of a reply that holds a value."""

    start: int
    """Where it begins."""
    end: int
    """Where it ends."""
    kind: str
    """A slot, or `time`, `money` or `station`, whose slot depends on the words around it."""
    values: Mapping[str, str]
    """The value as each domain's table spells it. The key is empty if it belongs to no domain."""


_GAP = r"[ \-.()]{0,2}"
_HOUR = r"(?<![\d.:£])(\d{1,2})"
_HALF_DAY = r" ?([ap])\.? ?m\b"
_SHAPES = {
    "train id": r"\btr[ -]?\d{2,6}\b",
    "postcode": r"\b(?:cb ?\d{1,2}|[a-z]{1,2}\d{1,2}) ?\d ?(?!am\b|pm\b)[a-z]{2}\b|\bcb ?\d\w*",
    "money": r"(?:£|\$|\bgbp) ?\d+(?:\.\d+)?|\b\d+(?:\.\d+)? ?(?:pounds?|gbp|quid)\b"
    r"|(?:(?<=is )|(?<=costs ))\d{1,3}\.\d\d\b",
    "time": rf"{_HOUR} ?: ?(\d\d)(?!\d)(?:{_HALF_DAY})?|{_HOUR}(?:\.(\d\d))?{_HALF_DAY}",
    "duration": r"\b(?:(\d+) ?(?:hours?|hrs?|h)\b(?:,| and)? ?)?(\d+)[ -]?min(?:ute)?s?\b"
    r"|\b(?<![.])(\d|an|one) hours?\b",
    "phone": rf"(?<![\w.:])\+?\d(?:{_GAP}\d){{8,14}}(?!\w)",
    "ref": r"\b(?=[a-z]*\d)[a-z\d]{7,12}\b",
}
_PATTERNS = {kind: re.compile(shape) for kind, shape in _SHAPES.items()}
_POSTCODE = re.compile(r"\bc ?b ?\d ?\d(?: ?\d)? ?[a-z] ?[a-z]\b")
_AFTER_REFERENCE = re.compile(
    r"\b(?i:ref(?:erence)?|confirmation)(?i: number| code| no\.?| #)?(?i: is)?[ :#*]+"
    r"((?=[A-Za-z-]*\d)[A-Za-z\d-]{3,}|[A-Z]{5,})\b"
)
_WORD = re.compile(r"[^\W_]+|&")
_SAME_WORD = {"&": "and", "st": "saint", "rd": "road", "center": "centre", "theater": "theatre"}
_KIND_OF_PLACE = re.compile(
    r" (?:hotel|restaurant(?: and bar| bar)?|guest ?house|bed and breakfast|b and b)$|^restaurant "
)
_DISTRICT = re.compile(
    r" (?:city centre|cherry hinton|fen ditton|chesterton|newnham)$|, cambridge$"
)
# What is left of these names without "the" or "restaurant" is an everyday word.
_NO_SHORT_FORM = (
    *("the place", "ask restaurant", "j restaurant", "a and b guest house"),
    *("bridge guest house", "city centre north b and b", "restaurant two two"),
)
_HOUSE_NUMBER = re.compile(r"(?<![\w:.])\d{1,5}[a-z]? $")


def spot(text: str, references: Mapping[str, str]) -> list[Spot]:
    """Return the values that a text holds, in order. Where two overlap, the longer one counts.

    :param text: A tidy reply.
    :param references: The domain of each reference that the tools have given out.
    """
    lower = lowered(text)
    found = [*_references(text, lower, references), *_entries(lower), *_shapes(lower)]
    taken, kept = bytearray(len(text)), []
    for each in sorted(found, key=lambda each: each.start - each.end):
        if not any(taken[each.start : each.end]):
            taken[each.start : each.end] = b"\1" * (each.end - each.start)
            kept.append(each)
    return sorted(kept, key=lambda each: each.start)


def lowered(text: str) -> str:
    """Return a text in lower case, with each character in its place.

    :param text: Any text.
    """
    return text.replace("\u0130", "I").lower()  # The one capital that becomes two characters.


def _references(text: str, lower: str, references: Mapping[str, str]) -> Iterator[Spot]:
    for reference, domain in references.items():
        for found in re.finditer(rf"\b{'[ -]?'.join(reference.lower())}\b", lower):
            yield Spot(*found.span(), "ref", {domain: reference})
    for found in _AFTER_REFERENCE.finditer(text):
        if not _PATTERNS["train id"].fullmatch(found[1].lower()):
            yield Spot(*found.span(1), "ref", {"": found[1].upper()})


def _shapes(lower: str) -> Iterator[Spot]:
    for kind, pattern in (*_PATTERNS.items(), ("postcode", _POSTCODE)):
        for found in pattern.finditer(lower):
            yield Spot(*found.span(), kind, {"": _spelling(kind, found)})


def _spelling(kind: str, found: re.Match[str]) -> str:
    if kind == "time":
        hour, minute, half = found.groups()[:3] if found[1] else found.groups()[3:]
        hours = int(hour) % 12 + 12 * (half == "p") if half and int(hour) <= 12 else int(hour)
        return f"{hours:02}:{minute or '00'}"
    if kind == "duration" and found[3]:
        return f"{60 * int(found[3]) if found[3].isdecimal() else 60} minutes"
    if kind == "duration":
        return f"{int((found[1] or '0')[:9]) * 60 + int(found[2][:9])} minutes"
    if kind == "money":
        return _amounts().get(amount(found[0]), found[0])
    letters = "".join(filter(str.isalnum, found[0].replace("+44", "0")))
    return letters if kind == "postcode" else letters.upper()


def amount(money: str) -> float:
    """Return the number in a sum of money.

    :param money: A text with one number, such as `£4.40`.
    """
    return float(re.sub(r"[^\d.]", "", money))


@cache
def _amounts() -> dict[float, str]:
    prices = column_values("train", "price") + column_values("attraction", "entrance fee")
    return {amount(price): price for price in prices if price[0].isdigit()}


def _entries(lower: str) -> Iterator[Spot]:
    """The database's own strings, whatever their case, spacing and punctuation."""
    entries, beginnings = _index()
    words = list(_WORD.finditer(lower))
    for first, opening in enumerate(words):
        key = ""
        for word in words[first : first + 16]:
            key += _SAME_WORD.get(word[0], word[0])
            if key not in beginnings:
                break
            if key in entries:
                start, (kind, values) = opening.start(), entries[key]
                number = _HOUSE_NUMBER.search(lower, max(start - 8, 0), start)
                if kind == "address" and number:  # It is another house in that street.
                    start, values = number.start(), {"": lower[number.start() : word.end()]}
                yield Spot(start, word.end(), kind, values)


def letters_of(text: str) -> str:
    """Return what is left of a text without its case, spacing and punctuation.

    :param text: A name or another value.
    """
    return "".join(_SAME_WORD.get(word, word) for word in _WORD.findall(text.lower()))


@cache
def _index() -> tuple[dict[str, tuple[str, dict[str, str]]], set[str]]:
    with_contacts = (*PLACES, "police", "hospital")
    whole = [("name", d, value) for d in with_contacts for value in column_values(d, "name")]
    whole += [("address", d, value) for d in with_contacts for value in column_values(d, "address")]
    whole += [("department", "hospital", v) for v in column_values("hospital", "department")]
    whole += [("station", "train", value) for value in column_values("train", "departure")]
    whole += [("type", "taxi", value) for value in TAXIS["taxi_types"]]
    written = [(value, kind, domain, value) for kind, domain, value in whole]
    written += [(short, *each) for each in whole for short in _short_forms(each[0], each[2])]
    entries: dict[str, tuple[str, dict[str, str]]] = {}
    for text, kind, domain, value in written:
        known_kind, values = entries.setdefault(letters_of(text), (kind, {}))
        if known_kind == kind:
            values.setdefault(domain, value)
    return entries, {key[:end] for key in entries for end in range(1, len(key) + 1)}


def _short_forms(kind: str, value: str) -> list[str]:
    value = value.lower()
    if kind == "address":
        short = _DISTRICT.sub("", value)
        return [short] if " " in short else []
    if kind != "name" or value in _NO_SHORT_FORM:
        return []
    bare = value.removeprefix("the ")
    short = _KIND_OF_PLACE.sub("", bare)
    return [bare, short, f"{short} hotel", f"{short} guest house"][: 2 if short == bare else 4]
