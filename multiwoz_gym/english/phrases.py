"""The pieces of a sentence about a domain. What its world leaves unsaid is guessed from names."""

import re
from collections.abc import Iterable, Mapping
from itertools import combinations
from weakref import WeakKeyDictionary

from multiwoz_gym.domain.schema import BOUNDS, Domain, Slot
from multiwoz_gym.domain.values import UNKNOWN_SPELLINGS
from multiwoz_gym.english import grammar
from multiwoz_gym.english.grammar import listed, singular, with_article

_VALUE = "\0"  # Stands for the value in a template, since a label may hold braces.
_ORDER = ("called", "from", "to", "in", "for", "on", "at")
_ORIGIN = "origin( .*)?|from( .*)?|(departure|start) (city|town|location|station|airport)"
_DESTINATION = "destination( .*)?|to( .*)?|(arrival|end) (city|town|location|station|airport)"
_PREPOSITIONS = {
    _ORIGIN: "from",
    _DESTINATION: "to",
    "(.* )?(city|town|country|state|county|location|neighbou?rhood|colou?r)": "in",
    "year": "from",
    "brand|make|maker|manufacturer|authors?|artist|director": "by",
    "day|weekday|date": "on",
    "time": "at",
}
_PLACES = re.compile(r"(.* )?(range|area|district|region|zone|category|class|family|series)")
_ENDS_IN_PREPOSITION = re.compile(r"(.* )?(near|by|in|on|at|for|from|until)")
_EVENT = re.compile(r"(open|close|depart|leave|arrive|start|begin|end|land)s( at)?")
_DURATION = re.compile(r"(.* )?(duration|length|(run|running|travel|journey|flight) ?time)")
_LABEL_AND_UNIT = re.compile(
    r"(?i)(.+?) ?[(\[](?:in )?([$£€¥%]|usd|eur|gbp|[kcm]?m[2²]?|[km]?g|lbs?|oz|[gtm]b|kcal|kwh?|h"
    r"|sq ?ft|inches|(?:mile|min|minute|hour|day|month|year)s?)[)\]]"
)
_QUALITY = re.compile(
    r".*(ed|able|ible|less|friendly|proof|[- ]free)|(.* )?(for|to|in|on) .*"
    r"|near .*|(good|great|safe|popular|friendly|\w+(ed|able|ible)) (with|around|at|by|from) .*"
    r"|vegan|vegetarian|halal|organic|new|open|online|remote|active|electric|automatic|direct"
)
_VERB = re.compile(r"(allow|serve|offer|accept|include|support|take|need|require|come|work)s (.+)")
_COUNTABLE = re.compile(
    r".*(pool|garden|garage|gym|bar|balcony|screen|cam|camera|kitchen|view|package|plan|seat)"
)
_COUNTED = re.compile(r"(?:number of|no\.? of|total) (.+)|(.+) count")
_SAME = re.compile(r"(?:in )?(?:the )?(same\b.*)")


class SlotWords:
    """How one slot is spoken of. Values are given as acts spell them."""

    def __init__(self, domain: Domain, slot: Slot, is_labelled: bool = False) -> None:
        self.slot = slot
        self.label = slot.label or _label(slot)
        """What it is called, as in "the {label}"."""
        self.unit = slot.unit
        if slot.kind == "number" and (titled := _LABEL_AND_UNIT.fullmatch(self.label)):
            self.label, self.unit = titled[1], slot.unit or grammar.words_in(titled[2])
        event = _EVENT.fullmatch(self.label) if slot.kind == "time" else None
        self._verb = event[1] if event else ""  # As `open` is of a column called "Opens at".
        counted = _COUNTED.fullmatch(self.label)
        self._is_tally = False
        if slot.kind in ("number", "count"):
            things = grammar.plural(counted[1] or counted[2]) if counted else self.label
            if not self.unit and singular(things) != things and not re.search(r"\W\W", things):
                self.unit, self.label = things, f"number of {things}"
            self._is_tally = self.unit.endswith(("s", "people")) and (
                self.label.startswith("number of ") or singular(self.unit) in self.label
            )
        self._unit_of_one = singular(self.unit) if len(self.unit) > 3 else self.unit
        self._titles = {v for v in domain.values(slot) if v[:4] == "the "} if slot.capitals else ()
        self._phrase = slot.phrase.replace("{}", _VALUE) or (
            self._whose() if is_labelled else self._usual_phrase()
        )
        self._fact = slot.fact.replace("{}", _VALUE)
        self._yes_no = _yes_and_no(self.label) if slot.kind == "yes-no" else {}
        if self._yes_no:
            self.label = re.sub("^(is|has) ", "", self.label)
        elif not self._fact and self._is_tally:
            self._fact = f"has {_VALUE}"
        elif self._verb:
            self._fact = self._fact or f"{self._verb}s at {_VALUE}"
            self.label = f"time that it {self._verb}s"
        self.place = {f"{_VALUE} {{noun}}": "before", f"a {_VALUE}": "noun"}.get(self._phrase, "")
        """`before` if its value is an adjective, `noun` if it is a noun, and otherwise empty."""
        self.preposition = self._phrase.partition(f" {_VALUE}")[0]
        """The words that come before its value in a wish, such as `from`."""
        self.rank = _rank(self._phrase)
        """Where it comes in a sentence."""
        self.describes = slot.role == "search" and not (
            self._fact or self._yes_no or self._phrase.startswith(("whose ", "with "))
        )
        """Whether an entity's value is best told in a description, and not as a fact."""

    def _usual_phrase(self) -> str:
        label, role, kind = self.label, self.slot.role, self.slot.kind
        amount = _VALUE
        if role == "name":
            is_code = label.endswith(("ID", "number", "code"))
            return self._whose() if is_code else f"called {_VALUE}"
        is_moment = kind == "time" and not _DURATION.fullmatch(label)
        if role in BOUNDS and (is_moment or re.search(r"\byear$", label)):
            amount = f"{_VALUE} or {'earlier' if role == 'at_most' else 'later'}"
        elif role in BOUNDS:
            amount = f"{role.replace('_', ' ')} {_VALUE}"
        if self._verb:
            return f"that {self._verb}s at {amount}"
        if self._is_tally:
            return f"{'for' if role == 'booking' else 'with'} {amount}"
        for labels, preposition in _PREPOSITIONS.items():
            if re.fullmatch(labels, label) and (kind != "time" or preposition == "at"):
                return f"{preposition} {amount}"
        if _ENDS_IN_PREPOSITION.fullmatch(label):
            return f"{label} {amount}"
        if kind == "weekday" and role == "booking":
            return f"with {label.removesuffix(' day')} on {_VALUE}"
        if kind not in ("text", "weekday"):
            return f"with {with_article(label)} of {amount}"
        if role == "booking":
            return f"with {'the ' * bool(_COUNTABLE.fullmatch(label))}{_VALUE} {label}"
        return f"in the {_VALUE} {label}" if _PLACES.fullmatch(label) else self._whose()

    def _whose(self) -> str:
        return f"whose {self.label} {_be(self.label)} {_VALUE}"

    def value(self, value: str) -> str:
        """Return a value alone, such as `Monday`."""
        slot = self.slot
        if value in slot.spoken:
            return slot.spoken[value]
        # "The restaurant" may be a place that was spoken of, and no name.
        if value.startswith("the ") and value not in self._titles:
            return value
        if slot.capitals == "all":
            return value.upper()
        return grammar.capitalised(value) if slot.capitals or slot.kind == "weekday" else value

    def amount(self, value: str) -> str:
        """Return a value with its unit, such as `3 nights`."""
        words, unit = self.value(value), self._unit_of_one if value == "1" else self.unit
        if unit in ("$", "£", "€", "¥"):
            return unit + words
        return f"{words}{' ' * (unit != '%')}{unit}" if unit else words

    def wish(self, value: str) -> str:
        """Return a wish as it follows a noun, or the bare value if it has another `place`."""
        if value in self._yes_no:
            return self._yes_no[value][0]
        if (self.slot.phrase or self.slot.kind != "text") and (same := _SAME.fullmatch(value)):
            what = f"same {self.label}" if same[1] == "same" else same[1]
            return f"{'in' if self.place else self._phrase.split()[0]} the {what}"
        return self.amount(value) if self.place else self._filled(self._phrase, value)

    def fact(self, value: str) -> str:
        """Return what follows "it" to tell a value, or nothing if only `statement` can tell it."""
        if value in self._yes_no:
            return self._yes_no[value][1]
        return self._filled(self._fact, value) if self._fact and is_definite(value) else ""

    def statement(self, value: str, owner: str = "") -> str:
        """Return a clause such as `the address is ...`, or `the address of {owner} is ...`."""
        if self._yes_no:
            return f"whether {owner or 'it'} {self._yes_no['yes'][1]} is {self._told(value)}"
        if self._verb:
            return f"the time that {owner or 'it'} {self._verb}s is {self._told(value)}"
        if _ENDS_IN_PREPOSITION.fullmatch(self.label):
            verb = "is " if self.slot.kind == "text" else "is listed "
            return f"{owner or 'it'} {verb}{self.label} {self._told(value)}"
        of = owner and f" {'for' if ' of ' in self.label else 'of'} {owner}"
        return f"the {self.label}{of} {_be(self.label)} {self._told(value)}"

    def _told(self, value: str) -> str:
        if is_definite(value):
            return self.amount(value)
        return "up to you" if value == "dontcare" else "unknown"

    def topic(self) -> str:
        """Return the slot as an object, such as `the area` or `whether it has parking`."""
        if self._yes_no:
            return f"whether it {self._yes_no['yes'][1]}"
        if _ENDS_IN_PREPOSITION.fullmatch(self.label):
            is_when = self.slot.kind == "time" or self.label.startswith("available")
            return f"{'when' if is_when else 'what'} it is {self.label}"
        return f"the {self.label}"

    def question(self) -> str:
        """Return the system's question for the user's wish."""
        slot = self.slot
        if slot.question:
            return slot.question
        if self._yes_no:
            one = "it" if slot.role == "booking" else "one"
            return f"Do you want {one} {self._yes_no['yes'][0]}?"
        if slot.role == "name":
            return f"Do you know the {self.label} of the one that you want?"
        if self._verb:
            return f"When should it {self._verb}?"
        if slot.role in BOUNDS:
            ends = ("latest", "earliest") if " or " in self._phrase else ("highest", "lowest")
            return f"What is the {ends[slot.role == 'at_least']} {self.label} that would suit you?"
        if self._is_tally:
            return f"How many {self.unit}?"
        if _ENDS_IN_PREPOSITION.fullmatch(self.label):
            return f"What {'time ' * (slot.kind == 'time')}should it be {self.label}?"
        if slot.kind == "text" and re.fullmatch(f"{_ORIGIN}|{_DESTINATION}", self.label):
            return f"Where {'from' if re.fullmatch(_ORIGIN, self.label) else 'to'}?"
        return f"What {self.label} would you like?"

    def _filled(self, template: str, value: str) -> str:
        before, _, after = template.partition(_VALUE)
        # A template that has its own unit, as "with {} stars" has, gets no second one.
        words = self.value(value) if self.unit and self.unit in template else self.amount(value)
        if before.endswith(" a "):
            return before[:-2] + with_article(words) + after
        if before.endswith(" the ") and words[:4].lower() == "the ":
            return before[:-4] + words + after
        # Not "in the mid weight weight range".
        if f"{after} ".startswith(last := f" {words.rpartition(' ')[2].lower()} "):
            after = after[len(last) - 1 :]
        return before + words + after


class DomainWords:
    """How one domain is spoken of. Values are given by the names that acts give their slots."""

    def __init__(self, domain: Domain) -> None:
        slots = sorted(_told_apart(domain), key=lambda words: words.rank)
        self.slots = {words.slot.name: words for words in slots}
        """Each slot's words, in the order in which a sentence has them."""
        name = re.sub(r"(?<=\w)[-_ ]\d+$", "", domain.name)
        self.noun = domain.noun or singular(grammar.words_in(name))
        """What one entity is called."""
        self.nouns = grammar.plural(self.noun)
        """What several are called."""
        self.books = domain.books
        """What a booking gets, if that is not the entity."""
        self._is_unique = domain.size == 1 and not domain.ride

    def count(self, number: str) -> str:
        """Return `1 train` or `5 trains`."""
        return f"{number} {self.noun if number == '1' else self.nouns}"

    def description(self, wishes: Mapping[str, str], noun: str = "") -> str:
        """Return what meets some wishes: `a cheap laptop with a webcam`. `noun` may be `one`."""
        noun, adjectives, phrases = noun or self.noun, [], []
        for name, words in reversed(self.slots.items()):
            if name in wishes:
                wish = words.wish(wishes[name])
                if not words.place or wish.startswith("in the same"):
                    phrases.append(wish)
                elif words.place == "noun":
                    noun = wish
                else:
                    adjectives.append(wish)
        head = " ".join([*adjectives, noun])
        if head != "one":
            head = f"the {head}" if self._is_unique else with_article(head)
        return f"{head} {_joined(reversed(phrases))}" if phrases else head

    def details(self, values: Mapping[str, str]) -> str:
        """Return a booking's details, such as `for 2 people on Monday`."""
        return _joined(self.slots[name].wish(value) for name, value in values.items())


def _told_apart(domain: Domain) -> list[SlotWords]:
    """Where two slots would both be "in Leeds", each is said with its label."""
    guesses = {slot: SlotWords(domain, slot) for slot in domain.slots}
    searched = [words for slot, words in guesses.items() if slot.role == "search"]
    for one, other in combinations(searched, 2):
        is_alike = one.wish(_VALUE) == other.wish(_VALUE)
        if is_alike and set(domain.values(one.slot)) & set(domain.values(other.slot)):
            guesses |= {w.slot: SlotWords(domain, w.slot, is_labelled=True) for w in (one, other)}
    return list(guesses.values())


_words_of: WeakKeyDictionary[Domain, DomainWords] = WeakKeyDictionary()


def words_of(domain: Domain) -> DomainWords:
    """Return a domain's words, which are worked out once."""
    if domain not in _words_of:
        _words_of[domain] = DomainWords(domain)
    return _words_of[domain]


def is_definite(value: str) -> bool:
    """Return whether a value is neither unknown nor `dontcare`."""
    return value not in ("", "dontcare", *UNKNOWN_SPELLINGS)


def _label(slot: Slot) -> str:
    label = grammar.words_in(slot.key)
    if slot.kind == "yes-no":
        return re.sub(r"^(\w+) allowed$", r"allows \1", label)
    if label in ("from", "to"):
        ends = ("start time", "end time") if slot.kind == "time" else ("origin", "destination")
        return ends[label == "to"]
    return re.sub(r"^((?:good|best|suitable|ideal) for) \w+$", r"\1", label)


def _be(label: str) -> str:
    return "is" if label[-1] != "s" or " of " in label or singular(label) == label else "are"


def _yes_and_no(label: str) -> dict[str, tuple[str, str]]:
    """For each value of a yes-or-no slot, a wish and a fact."""
    if verb := _VERB.fullmatch(label):
        yes, no = label, f"does not {verb[1]} {verb[2]}"
    elif label.startswith("is ") or (
        _QUALITY.fullmatch(label) and not re.match(r"has |\w+s \w+ed$", label)
    ):
        yes, no = (f"{be} {label.removeprefix('is ')}" for be in ("is", "is not"))
    else:
        thing = label.removeprefix("has ")
        one = with_article(thing) if _COUNTABLE.fullmatch(thing) else thing
        return {"yes": (f"with {one}", f"has {one}"), "no": (f"without {one}", f"has no {thing}")}
    return {"yes": (f"that {yes}", yes), "no": (f"that {no}", no)}


def _joined(phrases: Iterable[str]) -> str:
    """Phrases in their natural order, with one "with" for all, and relative clauses last."""
    groups: dict[str, list[str]] = {"with ": [], "without ": [], "in the ": [], "": []}
    clauses = []
    for phrase in phrases:
        if phrase.startswith(("that ", "whose ")):
            clauses.append(phrase)
        else:
            start = next(filter(phrase.startswith, groups))
            groups[start].append(phrase.removeprefix(start))
    had, lacked, places, others = groups.values()
    others += [f"in {listed(f'the {place}' for place in places)}"] if places else []
    parts = sorted(others, key=_rank)
    features = [f"with {listed(had)}"] if had else []
    features += [f"without {listed(lacked, 'or')}"] if lacked else []
    words = " ".join([*parts, " and ".join(features)]).strip()
    if words and clauses:
        words += " " if clauses[0].startswith("that ") else ", "
    return words + listed(clauses) if clauses else words


def _rank(phrase: str) -> int:
    first = phrase.partition(" ")[0]
    return _ORDER.index(first) if first in _ORDER else len(_ORDER)
