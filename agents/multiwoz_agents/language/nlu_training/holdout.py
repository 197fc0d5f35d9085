"""Keep what the model is tested on out of its training."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from multiwoz_agents.language.nlu_training.labelling import Example
from multiwoz_agents.language.nlu_training.patterns import PLACEHOLDER, SENTENCE_BREAK
from multiwoz_gym import SYSTEM_ACTS, USER_ACTS, words
from multiwoz_gym.seeds import Stream
from multiwoz_gym.text.utterances import tidy

_VALUE = "#"
# The values for which ConvLab's generator has sentences in its code, besides its templates.
_SPECIAL_VALUES = ("dontcare", "no", "not available")
_DRAWS = 12
_MAX_VALUE_LETTERS = 60


class ChannelWordings:
    """Every wording that the text channel can utter, to be recognised in other text."""

    def __init__(self) -> None:
        self._by_first_sentence: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        for text in (*words.manual_templates(), *_sentences_in_code()):
            # A value alone is nobody's wording.
            if (outline := _outline(text)) and outline != (_VALUE,):
                self._by_first_sentence[outline[0]].add(outline)

    def absent_from(self, text: str) -> bool:
        """Return whether no run of a text's sentences is one of the wordings."""
        outline = _outline(text)
        return not any(
            outline[start : start + len(wording)] == wording
            for start, sentence in enumerate(outline)
            for wording in self._by_first_sentence.get(sentence, ())
        )

    def absent_from_example(self, example: Example) -> bool:
        """Return whether an utterance holds none of the wordings, with any values."""
        text = example.text
        spans = {mention.span for mention in example.mentions if mention.span}
        for start, end in sorted(spans, reverse=True):
            text = text[:start] + _VALUE + text[end:]
        for mention in example.mentions:
            if mention.value and not mention.span:
                text = re.sub(rf"\b{re.escape(mention.value)}\b", _VALUE, text, flags=re.I)
        return self.absent_from(text) and self.absent_from(example.text)


class ScoredTurns:
    """Corpus turns, to recognise the templates that were mined from them."""

    def __init__(self, utterances: Iterable[str]) -> None:
        self._with_word: dict[str, set[str]] = defaultdict(set)
        for utterance in utterances:
            letters = _letters(utterance)
            for word in _long_words(utterance):
                self._with_word[word].add(letters)
            self._with_word[""].add(letters)

    def could_yield(self, template: str) -> bool:
        """Return whether a template, with any values, spells a turn, case and punctuation apart."""
        literals = PLACEHOLDER.split(template)[::2]
        keys = _long_words(" ".join(literals)) or [""]
        candidates = min((self._with_word.get(word, set()) for word in keys), key=len)
        pieces = [_letters(literal) for literal in literals]
        if len(pieces) == 1:
            return pieces[0] in candidates
        return any(_spells(pieces, turn) for turn in candidates)


def _spells(pieces: list[str], turn: str) -> bool:
    """Whether the turn is the pieces in order, with a value's worth of letters between each two."""
    room = len(turn) - sum(map(len, pieces))
    fits = 0 <= room <= _MAX_VALUE_LETTERS * (len(pieces) - 1) and turn.startswith(pieces[0])
    return fits and turn.endswith(pieces[-1]) and fnmatchcase(turn, "*".join(pieces))


def _letters(text: str) -> str:
    return re.sub(r"[^a-z0-9#]", "", text.lower())


def _long_words(text: str) -> list[str]:
    return re.findall(r"[a-z]{4,}", tidy(text).lower())


def _outline(text: str) -> tuple[str, ...]:
    parts = SENTENCE_BREAK.split(tidy(PLACEHOLDER.sub(_VALUE, text)))
    return tuple(filter(None, map(_letters, parts)))


def _sentences_in_code() -> Iterator[str]:
    """Found by having the generator say every act in every way."""
    rng = Stream(0)
    for speaker, names in (("user", USER_ACTS), ("system", SYSTEM_ACTS)):
        for domain, intent, slot in sorted({name[:3] for name in names}):
            for value in (_VALUE, *_SPECIAL_VALUES):
                for count in (1, 2, 3) if intent == "select" else (1,) * _DRAWS:
                    yield words.say([[intent, domain, slot, value]] * count, speaker, rng)
    same_price = "in the same price range"
    for slot, value in (("choice", "any"), ("NotBook", "none"), ("price range", same_price)):
        for _ in range(_DRAWS * 4):
            sentence = words.say([["inform", "hotel", slot, value]], "user", rng)
            yield sentence.replace(same_price, _VALUE)
