"""Make labelled sentences from acts, wordings and values."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import accumulate

from multiwoz_agents.language.nlu_training import phrases
from multiwoz_agents.language.nlu_training.labelling import AMENITIES, Example, closed_values
from multiwoz_agents.language.nlu_training.patterns import PLACEHOLDER, Key, Pattern, Patterns
from multiwoz_agents.language.nlu_training.simulated_turns import UNLABELLED_SLOTS
from multiwoz_gym import Act, words
from multiwoz_gym.cambridge.ontology import BELIEF_SLOTS
from multiwoz_gym.text.utterances import SAME, Mention, bare_slot, context_of, tidy
from multiwoz_gym.text.values import NUMBER_WORDS

_UNSPOKEN_VALUES = ("dontcare", "not available")
_COUNTS = ("people", "stay", "stars")
_CHOICE = re.compile(r"\(([^()]*)\)")
_TIME = re.compile(r"(\d\d):(\d\d)")
_MAX_ACTS_PER_WORDING = 4
_ASKED = [(domain, bare_slot(slot)) for domain, slots in BELIEF_SLOTS.items() for slot in slots]

_NEW_VALUE_RATE = 0.4
_RESPELLING_RATE = 0.15
_PHRASE_RATE = 0.12


class SentenceGenerator:
    """Sentences for simulated turns, for mined wordings, and for corpus turns with new values."""

    def __init__(
        self,
        patterns: Patterns,
        turns: Iterable[tuple[str, list[Act]]],
        corpus: Iterable[Example],
        rng: random.Random,
    ) -> None:
        self._patterns, self._rng = patterns, rng
        spoken = [(context, _mentions(acts)) for context, acts in turns]
        # A missed `nooffer` stalls a dialogue, and few turns have one.
        spoken += [turn for turn in spoken if any(act.intent == "nooffer" for act in turn[1])] * 2
        self._turns = {
            speaker: [turn for turn in spoken if turn[0].startswith(speaker)]
            for speaker in words.SPEAKERS
        }
        self._contexts: dict[tuple[str, str, str], list[str]] = defaultdict(list)
        values: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for context, mentions in (*spoken, *((turn.context, turn.mentions) for turn in corpus)):
            speaker = context.partition(" ")[0]
            for intent, domain in dict.fromkeys(mention[:2] for mention in mentions):
                self._contexts[speaker, intent, domain].append(context)
            for mention in mentions:
                if mention.value not in ("", "none", SAME, *_UNSPOKEN_VALUES):
                    values[mention.domain, mention.slot][mention.value] += 1
        self._values = {
            slot: closed_values(*slot) or _flattened(found) for slot, found in values.items()
        }
        self._by_speaker = {speaker: self._weighted(speaker) for speaker in words.SPEAKERS}

    def from_turn(self, speaker: str) -> Example:
        context, mentions = self._rng.choice(self._turns[speaker])
        by_domain: dict[str, list[Mention]] = defaultdict(list)
        for mention in self._rng.sample(mentions, len(mentions)):
            by_domain[mention.domain].append(self._maybe_new_value(mention))
        parts = [part for acts in by_domain.values() for part in self._word(speaker, acts)]
        return self._fill(context, parts)

    def from_pattern(self, speaker: str) -> Example:
        patterns, cumulative = self._by_speaker[speaker]
        return self._from(*self._rng.choices(patterns, cum_weights=cumulative))

    def from_doubtful_patterns(self) -> list[Example]:
        """Return each doubtful wording, filled with values. Only those values are labelled."""
        return [self._from(p) for p in self._patterns.doubtful if self._domains_for(p)]

    def bare_answer(self) -> Example:
        """Return a value alone, as the user's answer to a question about its slot."""
        domain, slot = self._rng.choice([pair for pair in _ASKED if pair in self._values])
        act, wording = Mention("inform", domain, slot, "dontcare"), phrases.BARE_INDIFFERENCE
        if slot in ("people", "stay", "day", "time", "destination") or self._rng.random() < 0.85:
            act = act._replace(value=self._any_value("inform", domain, slot))
            wording = (
                act.value if slot in AMENITIES else phrases.BARE_ANSWER.replace("#", f"#{slot}#")
            )
        context = context_of([[("inform", domain, "", "")], [("request", domain, slot, "")]])
        return self._fill(context, [(self._pick_alternatives(wording), [act])])

    def _pick_alternatives(self, wording: str) -> str:
        return _CHOICE.sub(lambda options: self._rng.choice(options[1].split("|")), wording)

    def _from(self, pattern: Pattern) -> Example:
        domain = self._rng.choice(self._domains_for(pattern))
        mentions = [
            Mention(intent, domain, slot, value or self._any_value(intent, domain, slot))
            for intent, slot, value in pattern.key
        ]
        context = self._rng.choice(self._contexts[pattern.speaker, pattern.key[0][0], domain])
        return self._fill(context, [(pattern.text, mentions)])

    def with_new_values(self, example: Example) -> Example:
        """Return a turn with some of its copied values exchanged, so that none is memorised."""
        text, mentions, done = "", [], 0
        for mention in sorted(example.mentions, key=lambda mention: mention.span or (0, 0)):
            if mention.span is None or closed_values(*mention[1:3]):
                mentions.append(mention._replace(span=None))
            elif mention.span[0] >= done:
                # "Hotel" and "guesthouse" stand in different sentences.
                value = (
                    mention if mention.slot == "type" else self._maybe_new_value(mention)
                ).value
                text += example.text[done : mention.span[0]]
                span = (len(text), len(text) + len(value))
                mentions.append(mention._replace(value=value, span=span))
                text, done = text + value, mention.span[1]
        return Example(example.context, text + example.text[done:], tuple(mentions))

    def _weighted(self, speaker: str) -> tuple[list[Pattern], list[float]]:
        """Cumulative weights that keep the many thanks and goodbyes from crowding out the rest."""
        patterns = [p for p in self._patterns.all if p.speaker == speaker and self._domains_for(p)]
        sizes = Counter((pattern.domain, pattern.key) for pattern in patterns)
        weights = (min(1.0, (100 / sizes[p.domain, p.key]) ** 0.5) for p in patterns)
        return patterns, list(accumulate(weights))

    def _domains_for(self, pattern: Pattern) -> list[str]:
        return [
            domain
            for domain in ([pattern.domain] if pattern.domain else ["hotel", "restaurant"])
            if (pattern.speaker, pattern.key[0][0], domain) in self._contexts
            and all(
                (domain, slot) in self._values
                for intent, slot, _ in pattern.key
                if slot and (intent != "request" or not pattern.domain)
            )
        ]

    def _any_value(self, intent: str, domain: str, slot: str) -> str:
        return self._rng.choice(self._values[domain, slot]) if slot and intent != "request" else ""

    def _maybe_new_value(self, mention: Mention) -> Mention:
        exchangeable = mention.value not in ("", SAME, *_UNSPOKEN_VALUES)
        if exchangeable and mention[1:3] in self._values and self._rng.random() < _NEW_VALUE_RATE:
            return mention._replace(value=self._any_value(*mention[:3]))
        return mention

    def _word(self, speaker: str, acts: list[Mention]) -> Iterable[tuple[str, list[Mention]]]:
        """Wordings that together say the acts of one domain."""
        while acts:
            if acts[0].intent == "select" and acts[0].slot:
                group = [act for act in acts if act[:3] == acts[0][:3]][:3]
                text = self._phrase(speaker, group[0], values=len(group))
            else:
                group = acts[: self._rng.choice((1, 1, 1, 2, _MAX_ACTS_PER_WORDING))]
                if len(group) == 1 or not (text := self._mined(speaker, group)):
                    group, text = acts[:1], self._single(speaker, acts[0])
            for act in group:
                acts.remove(act)
            if text:
                yield text, group

    def _single(self, speaker: str, act: Mention) -> str:
        # A recommendation's details are told as plain facts.
        plain = act._replace(intent="inform") if act.intent == "recommend" else act
        if self._rng.random() < _PHRASE_RATE and (text := self._phrase(speaker, plain)):
            return text
        wording = self._mined(speaker, [self._rng.choice((act, plain))])
        return wording or self._mined(speaker, [plain]) or self._phrase(speaker, plain)

    def _mined(self, speaker: str, acts: list[Mention]) -> str:
        key: Key = tuple(sorted((act.intent, act.slot, _unspoken_value(act)) for act in acts))
        pools = self._patterns.find(speaker, acts[0].domain, key)
        if not pools:
            return ""
        (pool,) = self._rng.choices(pools, [len(pool) ** 0.5 for pool in pools])
        # Shorter wordings cost less, and say less that has no label.
        return min(self._rng.choices(pool, k=2), key=len)

    def _phrase(self, speaker: str, act: Mention, values: int = 1) -> str:
        value = _unspoken_value(act)
        wordings = phrases.PHRASES.get((speaker, act.intent, act.slot, value))
        if act.slot and not wordings:
            wordings = phrases.PHRASES.get((speaker, act.intent, phrases.ANY_SLOT, value))
        if not wordings:
            return ""
        choose = self._rng.choice
        while True:
            text = self._pick_alternatives(choose(wordings))
            if text.count("#") in (0, values):
                break
        return text.replace("#", f"#{act.slot}#").format(
            slot=choose((act.slot, *phrases.SLOT_WORDS.get(act.slot, ()))),
            domain=choose(phrases.DOMAIN_WORDS[act.domain]),
        )

    def _fill(self, context: str, parts: Iterable[tuple[str, list[Mention]]]) -> Example:
        text, mentions = "", []
        for wording, acts in parts:
            waiting = list(acts)
            for index, piece in enumerate(PLACEHOLDER.split(tidy(wording))):
                if index % 2 == 0:
                    text += piece
                    continue
                act = next(act for act in waiting if act.slot == piece)
                waiting.remove(act)
                spelling = self._spell(act)
                span = (len(text), len(text) + len(spelling))
                text += spelling
                closed = closed_values(act.domain, act.slot) or act.value == SAME
                mentions.append(act._replace(value=act.value if closed else spelling, span=span))
            mentions += waiting
            text += " " if text.endswith((".", "?", "!")) else " . "
        return Example(context, text.strip(), _as_the_corpus_labels(context, mentions))

    def _spell(self, act: Mention) -> str:
        choose = self._rng.choice
        if act.value == SAME:
            other = choose(("hotel", "restaurant", "attraction"))
            return choose(phrases.SAME_WORDS[act.slot]).format(domain=other)
        if self._rng.random() >= _RESPELLING_RATE:
            return act.value
        if act.slot in _COUNTS and re.fullmatch("[0-9]", act.value):
            return NUMBER_WORDS[int(act.value)]
        if time := _TIME.fullmatch(act.value):
            minutes = "" if time[2] == "00" else f":{time[2]}"
            half = "am" if int(time[1]) % 24 < 12 else "pm"
            return f"{int(time[1]) % 12 or 12}{minutes}{choose(('', ' '))}{half}"
        return choose(phrases.VALUE_WORDS.get(act.value, (act.value,)))


def _flattened(counts: Counter[str]) -> tuple[str, ...]:
    """Values to draw from, in which rare ones and misspellings come up, but less than the rest."""
    return tuple(value for value, count in counts.items() for _ in range(round(count**0.5)))


def _unspoken_value(act: Mention) -> str:
    """The value, if it picks the wording instead of standing in it."""
    picks = act.value in _UNSPOKEN_VALUES or act.slot in AMENITIES
    return act.value if picks or (act.slot, act.value) == ("choice", "any") else ""


def _mentions(acts: list[Act]) -> tuple[Mention, ...]:
    mentions = []
    for intent, domain, slot, value in acts:
        slot = bare_slot(slot)
        if intent == "request" or slot in ("", "NotBook"):
            value = ""
        elif value == "none" or (domain, slot) == ("taxi", "ref"):
            continue
        elif "same" in value.split() and slot in phrases.SAME_WORDS:
            value = SAME
        mentions.append(Mention(intent, domain, slot, value.replace("mutliple", "multiple")))
    return tuple(mentions)


def _as_the_corpus_labels(context: str, mentions: list[Mention]) -> tuple[Mention, ...]:
    """It labels "I need a hotel" only where nothing else is said of the hotel."""
    if context.startswith("user"):
        mentions = [mention for mention in mentions if mention.slot not in UNLABELLED_SLOTS]
    detailed = {mention[:2] for mention in mentions if mention.slot}
    return tuple(mention for mention in mentions if mention.slot or mention[:2] not in detailed)
