"""Wordings with placeholders, from which training sentences are made."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from multiwoz_agents.language.nlu_training.labelling import AMENITIES
from multiwoz_gym.cambridge.database import column_values
from multiwoz_gym.text.utterances import bare_slot, tidy
from multiwoz_gym.words import MinedTemplate

# What a wording says: (intent, slot, value), the value empty where a placeholder takes it.
Key = tuple[tuple[str, str, str], ...]

PLACEHOLDER = re.compile(r"#([a-z ]+)#")
ANY_DOMAIN = ""
SENTENCE_BREAK = re.compile(r"(?<=[.?!]) ")

_NAMES_A_DOMAIN = re.compile(
    r"hotel|stay|room|night|guest|lodg|accom|restau|\beat|\bdin[ei]|food|table|serve|train|ticket"
    r"|seat|travel|taxi|\bcab|\bcar\b|pick|attraction|museum|college|\bpark\b|visit|church|theat"
    r"|entrance|admission|hospital|police|station|depart|arriv|leav|\bsee\b|\bgo\b|\bfun\b|ride",
    re.IGNORECASE,
)
_STATIONS = sorted(
    {name.split()[0] for name in column_values("train", "departure")} - {"cambridge"}
)
# The corpus leaves many acts unlabelled. A template that shows one of these words without
# one of the slots beside it would teach the model to overlook them.
_GIVEAWAYS = {
    r"\d|\bsame\b|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day|guest ?house": (),
    r"\b(?:north|south|east|west|cheap|expensive|moderate|two|three|four|five|six)": (),
    r"(?:n't|\bnot|\bnt) (?:really )?(?:care|matter|mind|picky)|no preference": (),
    r"\bcent(?:re|er)\b|\barea\b": ("area",),
    r"wi ?-? ?fi|internet": ("internet",),
    r"parking": ("parking",),
    r"phone": ("phone",),
    r"post ?(?:al )?code": ("postcode",),
    r"address": ("address",),
    r"reference": ("ref",),
    r"\bstars?\b": ("stars",),
    r"\bfee|admission": ("entrance fee", "price"),
    r"\bprice\b": ("price", "price range", "entrance fee"),
    r"travel time|duration": ("duration",),
    r"(?-i:[a-z,] (?!I\b|ID\b|Cambridge|Wi)[A-Z])": (),
    r"\b(?:to|from|leaving|departing) cambridge.*train|train.*\b(?:to|from) cambridge": (),
    rf"\b(?:{'|'.join(_STATIONS)})\b": (),
    r"\bcalled|\bnamed": ("name",),
}
_GIVEAWAY_PATTERNS = [(re.compile(words, re.I), slots) for words, slots in _GIVEAWAYS.items()]
_NEGATION = re.compile(r"n't|\b(?:no|not|nt|none|without|neither)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Pattern:
    """A wording with placeholders for its values."""

    speaker: str
    domain: str
    """The domain, or `ANY_DOMAIN` for a booking of a room or a table."""
    key: Key
    text: str
    """The words, with placeholders such as `#area#`."""


class Patterns:
    """Mined wordings, by what they say.

    `all` has those that are well labelled. `doubtful` has the templates that seem to say more than
    their labels, each with only its placeholders for a key.

    :param allowed: Says whether a wording may be trained on.
    """

    def __init__(self, templates: Iterable[MinedTemplate], allowed: Callable[[str], bool]) -> None:
        found: dict[Pattern, bool] = {}
        for template in templates:
            for pattern, is_sound in _read(template):
                found[pattern] = is_sound or found.get(pattern, False)
        kept = [pattern for pattern in found if allowed(pattern.text)]
        self.all = [pattern for pattern in kept if found[pattern]]
        self.doubtful = [pattern for pattern in kept if not found[pattern]]
        self._texts: dict[tuple[str, str, Key], list[str]] = defaultdict(list)
        for pattern in self.all:
            self._texts[pattern.speaker, pattern.domain, pattern.key].append(pattern.text)
            if _suits_any_domain(pattern):
                self._texts[pattern.speaker, ANY_DOMAIN, pattern.key].append(pattern.text)

    def find(self, speaker: str, domain: str, key: Key) -> list[list[str]]:
        """Return the domain's own wordings and those that name no domain, if any."""
        pools = (self._texts.get((speaker, owner, key)) for owner in (domain, ANY_DOMAIN))
        return [pool for pool in pools if pool]


def _suits_any_domain(pattern: Pattern) -> bool:
    # A bare "inform" says nothing but its domain.
    has_slots = all(slot for _, slot, _ in pattern.key)
    return has_slots and pattern.domain != ANY_DOMAIN and not _NAMES_A_DOMAIN.search(pattern.text)


def _read(template: MinedTemplate) -> Iterator[tuple[Pattern, bool]]:
    """Yield the template and its well-labelled sentences, each with whether it is well labelled."""
    text = PLACEHOLDER.sub(lambda found: f"#{bare_slot(found[1])}#", tidy(template.text))
    slots = [bare_slot(slot) for slot in template.slots]
    domain = ANY_DOMAIN if template.domain == "booking" else template.domain
    # Only the act `book` tells of a booking; the details beside it are informs.
    intent = "inform" if template.intent == "book" and any(slots) else template.intent
    if intent == "inform" and any(slots):
        slots = [slot for slot in slots if slot]

    candidates = [(text, slots, intent != template.intent)]
    if len(parts := SENTENCE_BREAK.split(text)) > 1 and not set(slots) & set(AMENITIES):
        candidates += [(part, PLACEHOLDER.findall(part), False) for part in parts if "#" in part]
    for wording, said, books in candidates:
        if _is_well_labelled(wording, intent, said):
            key = [(intent, slot, _fixed_value(intent, slot)) for slot in said]
            key += [("book", "", "")] * books
            yield Pattern(template.speaker, domain, tuple(sorted(key)), wording), True
        elif wording == text and "#" not in PLACEHOLDER.sub("", text):
            key = [(intent, slot, "") for slot in PLACEHOLDER.findall(text) or [""]]
            yield Pattern(template.speaker, domain, tuple(key), text), False


def _fixed_value(intent: str, slot: str) -> str:
    return "yes" if slot in AMENITIES and intent != "request" else ""


def _is_well_labelled(text: str, intent: str, slots: list[str]) -> bool:
    expected = [] if intent == "request" else [s for s in slots if s and s not in AMENITIES]
    literal = PLACEHOLDER.sub("", text)
    if not slots or "#" in literal or sorted(PLACEHOLDER.findall(text)) != sorted(expected):
        return False
    # A template keeps no value for these, so only a plain statement can be taken for "yes".
    says_yes = not _NEGATION.search(literal) and (len(slots) > 1 or "?" not in literal)
    if intent in ("inform", "recommend") and set(slots) & set(AMENITIES) and not says_yes:
        return False
    return not any(
        words.search(literal) and not set(slots) & set(owners)
        for words, owners in _GIVEAWAY_PATTERNS
    )
