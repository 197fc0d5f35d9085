"""What the small network sees of an utterance: words, their letters, and the database's names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache

from multiwoz_gym.cambridge.database import TABLES, TAXIS, column_values
from multiwoz_gym.text.utterances import word_spans

WORD, LISTED = range(2)
"""The places of a word's first two features. Its trigrams of letters follow."""
FEATURES_A_TOKEN = 16

_LISTED_COLUMNS = ("name", "food", "address", "department", "departure")
_LONGEST_ENTRY = 8


def token_features(context: str, words: Sequence[str]) -> list[tuple[str, ...]]:
    """Return the features of each token: first the context as one token, and then each word."""
    speaker, topic, _, *last = context.split()
    first = (f"{speaker} on {topic}", f"by {speaker}", *(f"{speaker} after {x}" for x in last))
    spelt = zip(map(_spelling, words), _listed(words), strict=True)
    return [first[:FEATURES_A_TOKEN], *((word, entry, *rest) for (word, *rest), entry in spelt)]


@lru_cache(maxsize=2**16)
def _spelling(word: str) -> tuple[str, ...]:
    """The word and its trigrams, which a typing mistake mostly leaves. A code is only its shape."""
    if len(word) > 1 and any(map(str.isdigit, word)):
        word = re.sub(r"\d", "0", word)
        if len(word) > 5 and not word.endswith(("am", "pm")):
            word = re.sub("[a-z]", "a", word)
    marked = f"<{word}>"
    trigrams = [f"#{marked[start : start + 3]}" for start in range(len(word))]
    return (f"={word}", *trigrams[: FEATURES_A_TOKEN - 2])


def _listed(words: Sequence[str]) -> list[str]:
    """For each word, the columns of the database that hold the longest phrase around it."""
    entries, tags = _entries(), list[str]()
    while (start := len(tags)) < len(words):
        for end in range(min(start + _LONGEST_ENTRY, len(words)), start, -1):
            if columns := entries.get(tuple(words[start:end])):
                tags += [f"starts {columns}"] + [f"in {columns}"] * (end - start - 1)
                break
        else:
            tags.append("")
    return tags


@cache
def _entries() -> dict[tuple[str, ...], str]:
    cells = {f"{d} {c}": column_values(d, c) for d in TABLES for c in _LISTED_COLUMNS}
    columns = defaultdict(set)
    for column, values in {**cells, "taxi type": TAXIS["taxi_types"]}.items():
        for value in map(str.lower, values):
            for text in (value, value.removeprefix("the "), value.replace("'", "")):
                columns[tuple(text[a:b] for a, b in word_spans(text))].add(column)
    return {phrase: ", ".join(sorted(names)) for phrase, names in columns.items()}
