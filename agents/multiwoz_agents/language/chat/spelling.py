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
    COMMON_WORDS,
    REWRITES,
    SCALES,
    SHORTHAND,
    degrees,
    has,
    whole,
)
from multiwoz_gym.domain.values import DAYS

_TOKEN = re.compile(r"\d+(?:[:.]\d+)+|[^\W_]+|[£$€?!.,;+*<>👍]")
_GLUED_UNIT = re.compile(
    r"(?<![^\W\d])(\d+)([ap]m|[gtm]b|kgs?|km|gigs?|ppl|pax|people|nights?|nts?|stars?|tix|ish)\b"
)
_SHORTHAND = whole("|".join(f"({short})" for short in SHORTHAND.values()))
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_NUMBERS = {
    word: number
    for number, word in enumerate(f"{_SMALL} fifteen sixteen seventeen eighteen nineteen".split())
}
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
_COMPANION = (
    r"(?:wife|husband|partner|girlfriend|boyfriend|gf|bf|friend|mate|colleague|sister|brother|mum"
    r"|mom|mother|dad|father|daughter|son|fiancee?|boss|niece|nephew|child|kid|baby|toddler|adult)"
)
_MEMBER = (
    rf"(?:(?:my |our |the )?\d+ (?:{_COMPANION}s?|children|others|boys|girls|teens)"
    rf"|(?:my|our|a|one) {_COMPANION}|(?:my|our|her|his) parents|the (?:missus|wife)|me|myself|i)"
)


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


def mended(word: str, known: Collection[str], ordinary: Collection[str]) -> str:
    """Return the known word that a typo stands for. A real word becomes only an ordinary one."""
    if len(word) < 4 or not word.isalpha() or word in COMMON_WORDS or word in known:
        return word
    reach = 1 + (len(word) > 6)
    near = process.extract(word, known, scorer=OSA.distance, score_cutoff=reach, limit=None)
    for other, slips, _ in sorted(near, key=lambda each: (each[1], -len(each[0]), each[0])):
        # A real word is a typo only if it sounds the same, as "cheep" does and "mouth" doesn't.
        sounds_same = slips == 1 and len(word) > 4 and other in ordinary
        sounds_same &= _sound(word) == _sound(other)
        is_plural = other == f"{word}s" and len(word) > 4
        if other[0] == word[0] and (sounds_same or is_plural or not is_english(word)):
            return str(other)
    longer = [other for other in known if other.startswith(word)] if len(word) > 5 else []
    return min(longer, key=len) if longer and not is_english(word) else word


def _sound(word: str) -> str:
    return re.sub("[aeiou]", "_", re.sub(r"([^aeiou])\1", r"\1", word) if word[5:] else word)


def simplified(text: str, today: datetime.date) -> str:
    """Return a plain line without its manners, with dates as weekdays and a party as its size."""
    text = " ".join(whole("<manners>").sub("", text).split())
    text = text.replace("tonight", "this evening")
    soon = "(?:the )?day after tomorrow", "tomorrow", "today|this(?= morning| afternoon| evening)"
    for ahead, words in zip((2, 1, 0), soon, strict=True):
        text = whole(words).sub(DAYS[(today.weekday() + ahead) % 7], text)
    text = _DATE.sub(partial(_weekday, today), text)
    text = whole(rf"(?:with )?{_MEMBER}(?: (?:, )?(?:and |plus |\+ )?{_MEMBER})*").sub(_party, text)
    text = whole(r"(\d+(?:\.\d)?)k").sub(lambda found: f"{float(found[1]) * 1000:.0f}", text)
    text = _rewritten(text, "counts")
    for scale in SCALES.values():
        for end, opposite in ((scale.low, scale.high), (scale.high, scale.low)):
            pattern = whole(f"(<degree>) (?:{'|'.join(end)})")
            text = pattern.sub(partial(_compared, end[0], opposite[0]), text)
    return text


def _compared(adjective: str, opposite: str, found: re.Match[str]) -> str:
    """`cheaper` for "too expensive", but "not too expensive" stays as it is."""
    if has("<negation>$", found.string[: found.start()].strip()):
        return found[0]
    forms = degrees(adjective if found[1] in ("more", "most") else opposite)
    return forms[2 if found[1] in ("most", "least") else 1]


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
    members = whole(_MEMBER).findall(found[0])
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
