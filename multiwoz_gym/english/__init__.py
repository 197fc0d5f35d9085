"""Acts in English, in any world. Every value is said in a form that `Domain.read` takes back."""

from multiwoz_gym.english.grammar import listed
from multiwoz_gym.english.lexicon import Meaning
from multiwoz_gym.english.phrases import DomainWords, SlotWords, words_of
from multiwoz_gym.english.spotting import Span, spotter_of
from multiwoz_gym.english.turns import Context, say

__all__ = [
    "Context",
    "DomainWords",
    "Meaning",
    "SlotWords",
    "Span",
    "listed",
    "say",
    "spotter_of",
    "words_of",
]
