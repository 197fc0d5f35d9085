"""English that knows of no world: articles, plurals, lists, and the words in a column's name."""

import re
from collections.abc import Iterable

import inflection

_VOWEL_SOUND = re.compile(
    r"(?!(?i:eu|uni[^nm]|u[bkrst][aeiou]|one\b)|U[A-Z]*\b)"
    r"((?i:[aeiou]|hour|honest)|8|1[18](\d{3})*(?!\d)|[FHLMNRSX][A-Z]{0,2}(?![A-Za-z])"
    r"|[fhlmnrsx][^\W\daeiouy]{0,2}\b)"
)
_SMALL_WORDS = {"a", "and", "at", "by", "for", "from", "in", "of", "off", "on", "the", "to"}
_SHORT_WORDS = _SMALL_WORDS - {"a"} | {"is", "has", "per", "age", "fee", "day", "max", "min"}
_ABBREVIATIONS = {"addr": "address", "id": "ID", "num": "number of", "qty": "quantity"}
_ABBREVIATIONS |= {"sys": "system", "phone": "phone number"}
_RUN_TOGETHER = re.compile("[a-z]{9,40}|(?:is|has)[a-z]{4,6}")
# The library would make "drife" of "drives", and "cooky" of "cookies".
_ONLY_LOSES_AN_S = re.compile(r"(dri|o|ee|\bca|val|er|ur)ves$|(cook|calor|smooth|hood|\b\w)ies$")
_HEAD_AND_REST = re.compile(r"\A(.*?)( (?:of|to|for) .*|)\Z", re.DOTALL)


def with_article(words: str) -> str:
    """Return words after `a` or `an`."""
    return f"{'an' if _VOWEL_SOUND.match(words) else 'a'} {words}"


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    """Return `a, b and c`. Items that hold a comma or the conjunction are set further apart."""
    *others, last = items
    if not others:
        return last
    is_crowded = any("," in item or f" {conjunction} " in item for item in others)
    return f"{', '.join(others)}{',' * is_crowded} {conjunction} {last}"


def singular(noun: str) -> str:
    """Return `place to stay` for `places to stay`, and a singular as it is."""
    head, rest = _HEAD_AND_REST.findall(noun)[0]
    # The library would also shorten "campus", and take "police" for a plural like "lice".
    is_plural = re.search("([^u]s|people|children)$", head)
    if _ONLY_LOSES_AN_S.search(head):
        return head[:-1] + rest
    return inflection.singularize(head) + rest if is_plural else noun


def plural(noun: str) -> str:
    """Return `places to stay` for `place to stay`."""
    head, rest = _HEAD_AND_REST.findall(noun)[0]
    # The library would make "caves" of a "cafe", and leave "campus" as it is.
    if head.endswith(("afe", "us")):
        return f"{head}{'e' * head.endswith('us')}s{rest}"
    return inflection.pluralize(head) + rest


def capitalised(name: str) -> str:
    """Return a name with a capital for each word but the small ones."""
    return " ".join(
        word if place and word in _SMALL_WORDS else word[:1].upper() + word[1:]
        for place, word in enumerate(name.split(" "))
    )


def words_in(name: str) -> str:
    """Return `has pool` for `hasPool`, `has_pool` or `haspool`."""
    parts = re.sub("_|(?<=[a-z]{2})(?=[A-Z])", " ", name).split()
    words = [w for part in parts for w in _split(part.lower() if part.istitle() else part)]
    text = " ".join(_ABBREVIATIONS.get(word, word) for word in words)
    return re.sub(r"\b(number|of) \1\b", r"\1", text) or name


def _split(word: str) -> list[str]:
    if not _RUN_TOGETHER.fullmatch(word):
        return [word]
    if word[:3] in _ABBREVIATIONS and len(rest := _pieces(word[3:])) == 1:
        return [word[:3], *rest]
    pieces = _pieces(word)
    # An invented or foreign word falls into scraps, and is better left whole.
    return pieces if all(len(p) > 3 or p in _SHORT_WORDS for p in pieces) else [word]


def _pieces(word: str) -> list[str]:
    import wordninja  # It loads a dictionary, which a world with labels never needs.

    return list(wordninja.split(word))
