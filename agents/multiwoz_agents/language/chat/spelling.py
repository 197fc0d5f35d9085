"""One plain spelling for lines and values: no shorthand or typos, and numbers in digits."""

import datetime
import re
import unicodedata
from collections.abc import Collection
from functools import partial

import wordninja
from rapidfuzz import process
from rapidfuzz.distance import OSA

from multiwoz_agents.language.chat.lexicon import (
    ADJECTIVES,
    COMMON_WORDS,
    KEYWORDS,
    PATTERNS,
    REWRITES,
    SCALES,
    SHORTHAND,
    degrees,
    has,
    whole,
)
from multiwoz_gym.domain.values import DAYS
from multiwoz_gym.english.grammar import singular

_TOKEN = re.compile(r"\d+(?:[:.]\d+)+|[^\W_]+|[£$€%?!.,;+*<>👍]")
_GLUED_UNIT = re.compile(rf"(?<![^\W\d])(\d+)({PATTERNS['glued_unit']})\b")
_SHORTHAND = whole("|".join(f"({short})" for short in SHORTHAND.values()))
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_SMALL += " fifteen sixteen seventeen eighteen nineteen"
_NUMBERS = {word: number for number, word in enumerate(_SMALL.split())}
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_NUMBERS |= {word: 10 * tens for tens, word in enumerate(_TENS, start=2)}
_DIGIT, _TEN = "|".join(list(_NUMBERS)[1:10]), "|".join(_TENS)
_UNDER_100 = rf"(?:{_TEN})(?: (?:{_DIGIT}))?|{'|'.join(list(_NUMBERS)[2:20])}|zero"
_NUMBER = whole(
    rf"(?:(?:a|one|\d+|{_UNDER_100}) (?:hundred|thousand|grand)(?: and(?= (?:{_UNDER_100})))? ?)+"
    rf"(?:{_UNDER_100})?|{_UNDER_100}"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"({'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_NTH = r"(\d\d?)(?:st|nd|rd|th)"
_DATE = whole(
    rf"(?:the )?{_NTH}?(?: of)? {_MONTH}(?! (?:i|we|be)\b)|{_MONTH} (?:the )?{_NTH}?"
    rf"|(?:(?<=on )|(?<=from )|(?<=until )|(?<=day )|(?=the (?:[6-9]|\d\d)))the {_NTH}(?! one)"
)
_COMPARATIVES = [word for word in ADJECTIVES if ADJECTIVES[word][0] == 1 and word.endswith("er")]
_HOW_MUCH_MORE = whole(rf"how much(?= (?:{'|'.join(_COMPARATIVES)})\b)")
_ENDING = re.compile(r"(?<=\w{3})(?:(?<!s)s|es|ed|ing|ible|ists?|ians?)$|(?<=\w{3})ans?$")


def plain(text: str) -> list[str]:
    """Return the words and marks of a text, without capitals, accents or apostrophes."""
    text = text.lower().replace("&", " and ").replace("@", " at ").replace("->", " to ")
    if not text.isascii():
        text = re.sub(r"[\u0300-\u036f\u2018\u2019]", "", unicodedata.normalize("NFKD", text))
    text = re.sub(r"(?<=\d),(?=\d{3}\b)|['`]|(?<=\b[ap])\.(?=m\b)", "", text)
    text = " ".join(_TOKEN.findall(_GLUED_UNIT.sub(r"\1 \2", text)))
    text = _SHORTHAND.sub(lambda found: list(SHORTHAND)[(found.lastindex or 1) - 1], text)
    return _NUMBER.sub(_in_digits, text).split()


def _in_digits(found: re.Match[str]) -> str:
    total = part = 0
    for word in found[0].split():
        if word in ("thousand", "grand"):
            total, part = total + part * 1000, 0
        elif word == "hundred":
            part *= 100
        else:
            part += int(word) if word.isdecimal() else _NUMBERS.get(word, word == "a")
    return f"{total + part} "


def is_english(word: str) -> bool:
    """Return whether a word is in the dictionary."""
    return word.isalpha() and wordninja.split(word) == [word]


class Speller:
    """Mends a typed word into one of a world's general words, a part of a name, or a keyword."""

    def __init__(self, general: Collection[str], names: Collection[str]) -> None:
        self._ordinary = {*general, *KEYWORDS, *ADJECTIVES}
        self._known = self._ordinary | {*names}
        self._general = sorted(general, key=lambda word: (len(word), word))

    def mended(self, word: str) -> str:
        """Return the known word that a typo stands for, or that has the same stem."""
        if len(word) < 4 or not word.isalpha() or word in COMMON_WORDS or word in self._known:
            return word
        if word.startswith("un") and word[2:] in self._general:
            return f"not {word[2:]}"
        reach, is_real = 1 + (len(word) > 6), is_english(word)
        near = process.extract(word, self._known, scorer=OSA.distance, score_cutoff=reach, limit=50)
        for other, slips, _ in sorted(near, key=lambda each: (each[1], -len(each[0]), each[0])):
            # A real word is a typo only if it sounds the same, as "cheep" does and "mouth" doesn't.
            sounds_same = slips == 1 and other in self._ordinary and _sound(word) == _sound(other)
            is_typo = not is_real or (word[4:] and sounds_same) or (word[8:] and slips == 1)
            if other[0] == word[0] and is_typo:
                return str(other)
        stem = word[: max(len(_ENDING.sub("", word)), 4)]
        akin = [other for other in self._general if other.startswith(stem)]
        return akin[0] if akin and singular(word) not in self._known else word


def _sound(word: str) -> str:
    return re.sub("[aeiou]", "_", re.sub(r"([^aeiou])\1", r"\1", word) if word[5:] else word)


def simplified(text: str) -> str:
    """Return a plain line with a party as its size, and "too dear" as `cheaper`."""
    text = whole(r"(?:with )?<member>(?: (?:, )?(?:and |plus |\+ )?<member>)*").sub(_party, text)
    text = whole(r"(\d+(?:\.\d)?)k").sub(lambda found: f"{float(found[1]) * 1000:.0f}", text)
    text = _rewritten(text, "counts")
    for scale in SCALES.values():
        for end, opposite in ((scale.low, scale.high), (scale.high, scale.low)):
            pattern = whole(f"(<degree>) (?:{'|'.join(end)})")
            text = pattern.sub(partial(_compared, end[0], opposite[0]), text)
    return _HOW_MUCH_MORE.sub("which is", text)  # "How much heavier" is not about the price.


def _compared(adjective: str, opposite: str, found: re.Match[str]) -> str:
    """`cheaper` for "too expensive", but "not too expensive" stays as it is."""
    if has("<negation>$", found.string[: found.start()].strip()):
        return found[0]
    forms = degrees(adjective if found[1] in ("more", "most") else opposite)
    return forms[2 if found[1] in ("most", "least") else 1]


def with_weekdays(text: str, today: datetime.date) -> str:
    """Return a plain line with "tomorrow" and dates as days of the week."""
    soon = "(?:the )?day after tomorrow", "tomorrow", "today|this(?= morning| afternoon| evening)"
    text = whole("weekends?").sub("saturday or sunday", text.replace("tonight", "this evening"))
    for ahead, words in zip((2, 1, 0), soon, strict=True):
        text = whole(words).sub(DAYS[(today.weekday() + ahead) % 7], text)
    return _DATE.sub(partial(_weekday, today), text)


def _weekday(today: datetime.date, found: re.Match[str]) -> str:
    day, month = int(found[1] or found[4] or found[5]), found[2] or found[3]
    if found.string[: found.start()].strip().endswith(DAYS):
        return ""  # A weekday that was typed beside the date counts for more.
    for date in (today + datetime.timedelta(ahead) for ahead in range(367)):
        if date.day == day and month in (None, _MONTHS[date.month - 1]):
            return DAYS[date.weekday()]
    return found[0]


def _party(found: re.Match[str]) -> str:
    """Add a party up, if the words say who all of it are."""
    members = whole("<member>").findall(found[0])
    others = [member for member in members if member not in ("me", "myself", "i")]
    has_me = len(others) < len(members) and has(r"and|plus|\+", found[0])
    is_with = found[0].startswith("with my") and not re.search("kid|child", found[0])
    if not others or not (has_me or is_with or "adult" in found[0]):
        return found[0]
    sizes = [int(re.sub(r"\D", "", other) or 1 + ("parents" in other)) for other in others]
    return f"{sum(sizes) + (has_me or is_with)} people"


def _rewritten(text: str, rules: str) -> str:
    for pattern, replacement in REWRITES[rules]:
        text = whole(pattern).sub(replacement, text)
    return " ".join(text.split())


def with_times(text: str) -> str:
    """Return a plain text with "half past 7" as `7:30`."""
    to = whole(r"(?<!from )(15|20|25|(?<=at )(?:5|10)) (?:minutes )?(?:to|till) (\d\d?)(?::00)?")
    return to.sub(lambda t: f"{int(t[2]) - 1 or 12}:{60 - int(t[1])}", _rewritten(text, "times"))
