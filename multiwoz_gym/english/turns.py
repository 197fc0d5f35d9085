"""Whole turns of either speaker."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from multiwoz_gym.domain.schema import Domain
from multiwoz_gym.domain.world import World
from multiwoz_gym.english.grammar import listed
from multiwoz_gym.english.phrases import is_definite, words_of
from multiwoz_gym.errors import InputError
from multiwoz_gym.seeds import Stream

_GENERAL = {
    ("user", "greet"): ("Hello.",),
    ("user", "thank"): ("Thank you.", "Great, thanks.", "Thanks, that helps."),
    ("user", "bye"): ("That's all. Goodbye.", "That's all I need. Bye.", "Goodbye."),
    ("system", "greet"): ("Glad to help.",),
    ("system", "welcome"): ("You're welcome.",),
    ("system", "reqmore"): ("Can I help with anything else?", "Do you need anything else?"),
    ("system", "bye"): ("Goodbye.",),
}
_OPENINGS = ("I'm looking for", "I need", "I'd like to find")
_NEXT_OPENINGS = ("I'm also looking for", "I also need")
_ASKING = ("could you tell me", "can you tell me", "may I know")

Values = dict[str, str]


@dataclass
class Context:
    """What a dialogue's earlier turns have said. `say` reads it and keeps it up to date."""

    topic: str = ""
    """The domain that was last spoken of."""
    wishes: dict[str, Values] = field(default_factory=dict)
    """For each domain that the user has spoken of, its last value for each slot."""
    names: Values = field(default_factory=dict)
    """For each domain, the entity that was last named."""
    system_acts: Sequence[Sequence[str]] = ()
    """The system's last turn."""


def say(
    world: World,
    speaker: str,
    acts: Sequence[Sequence[str]],
    draws: Stream | None = None,
    context: Context | None = None,
) -> str:
    """Return one turn in English.

    :param world: The world that the acts are about.
    :param speaker: Either `user` or `system`.
    :param acts: The turn's acts, each as `[intent, domain, slot, value]`.
    :param draws: Chooses among the wordings. Without it, the same ones are always chosen.
    :param context: One for the whole dialogue. Without it, the turn is said as a first one.
    """
    if speaker not in ("user", "system"):
        raise InputError(f"There is no speaker {speaker!r}; choose 'user' or 'system'.")
    draws, context = draws or Stream(0), context or Context()
    by_domain: dict[str, list[Sequence[str]]] = {}
    for act in sorted(acts, key=lambda act: act[1] != context.topic):
        by_domain.setdefault(act[1], []).append(act)
    general = {act[0] for act in by_domain.pop("general", ())}
    sentences = []
    for name, own in by_domain.items():
        if name not in world.domains:
            raise InputError(f"There is no domain {name!r}; there are {', '.join(world.domains)}.")
        domain = world.domains[name]
        is_aside = name != context.topic and (
            name in context.wishes if speaker == "user" else bool(context.topic or by_domain)
        )
        part = (_UserPart if speaker == "user" else _SystemPart)(domain, own, draws, context)
        said = [s if s.endswith((".", "?")) else f"{s}." for s in part.sentences()]
        if said and is_aside and part.words.noun not in said[0]:
            said[0] = f"as for the {part.words.noun}, {said[0]}"
        sentences += [sentence[0].upper() + sentence[1:] for sentence in said]
        context.topic = name
    for (own_speaker, intent), wordings in _GENERAL.items():
        if intent in general and own_speaker == speaker:
            opens = intent in ("greet", "thank", "welcome")
            sentences.insert(0 if opens else len(sentences), draws.choice(wordings))
    if speaker == "system":
        context.system_acts = acts
    return " ".join(sentences)


class _Part:
    """What a turn says of one domain. `say` gives its sentences their capitals and full stops."""

    def __init__(
        self, domain: Domain, acts: list[Sequence[str]], draws: Stream, context: Context
    ) -> None:
        self.domain, self.draws, self.context = domain, draws, context
        self.acts = [self._without_placeholder(act) for act in acts]
        self.words = words_of(domain)
        self.slots = self.words.slots
        self.name = domain.name_slot.name if domain.name_slot else ""

    def _without_placeholder(self, act: Sequence[str]) -> Sequence[str]:
        """v0 fills a slot with `none` when it has no value for it. A table may mean that word."""
        intent, name, slot, value = act
        own = self.domain.by_name.get(slot) if value == "none" and intent != "request" else None
        return (intent, name, "", "") if own and not self.domain.read(own, value) else act

    def values(self, *intents: str) -> Values:
        return {slot: value for intent, _, slot, value in self.acts if intent in intents}

    def has_no_slot(self) -> bool:
        blanks = ("", self.domain.no_slot)
        return all(act[0] in ("inform", "recommend") and act[2] in blanks for act in self.acts)

    def split(self, values: Values) -> tuple[Values, Values]:
        """The values that are about an entity, and those that are about its booking."""
        parts: tuple[Values, Values] = {}, {}
        for slot, value in values.items():
            if slot in self.slots:
                parts[self.slots[slot].slot.role == "booking"][slot] = value
        return parts

    def topics(self, slots: Iterable[str], conjunction: str = "and") -> str:
        # Anything else is a slot that only this world's acts have, as the reference is.
        names = {self.domain.reference_slot: "reference number"}
        topics = [
            self.slots[s].topic() if s in self.slots else f"the {names.get(s, s)}" for s in slots
        ]
        return listed(sorted(topics, key=lambda topic: topic[:3] != "the"), conjunction)


class _UserPart(_Part):
    def sentences(self) -> Iterator[str]:
        context, informed = self.context, self.values("inform")
        is_first, is_new = not context.wishes, self.domain.name not in context.wishes
        self.earlier = context.wishes.setdefault(self.domain.name, {})
        self.heard = {(i, s): v for i, d, s, v in context.system_acts if d == self.domain.name}
        open_slots = [s for s, v in informed.items() if s in self.slots and not is_definite(v)]
        wishes, details = self.split({s: v for s, v in informed.items() if s not in open_slots})
        if is_new:
            opening = self.draws.choice(_OPENINGS if is_first else _NEXT_OPENINGS)
            yield f"{opening} {self.words.description(wishes)}"
        elif wishes:
            yield self._wish(wishes)
        elif self.has_no_slot():
            yield f"I still need {self.words.description({})}"
        if details:
            yield self._booking(details, follows=bool(wishes))
        if open_slots:
            topics = self.topics(open_slots, "or")
            yield f"I don't care {'about ' * topics.startswith('the ')}{topics}"
        if self.domain.count_slot in informed:
            yield "any of them will do, so please pick one"
        if "NotBook" in informed and "NotBook" not in self.slots:
            yield f"{'no, ' * self._is_offered_a_booking()}I don't need a booking"
        if requested := self.values("request"):
            yield f"{self.draws.choice(_ASKING)} {self.topics(requested)}?"
        self.earlier.update(informed)
        if self.name in wishes:
            context.names[self.domain.name] = wishes[self.name]

    def _is_offered_a_booking(self) -> bool:
        return any(intent == "offerbook" for intent, _ in self.heard)

    def _manner(self, values: Values) -> str:
        """How some values follow from what was said before."""
        earlier = [self.earlier.get(slot, "") for slot in values]
        if any(
            is_definite(old) and old != new
            for old, new in zip(earlier, values.values(), strict=True)
        ):
            return "change"
        if any(("request", slot) in self.heard for slot in values):
            return "answer"
        if earlier != list(values.values()):
            return "addition"
        # An entity's own value differs from a bound that it meets.
        exact = [slot for slot in values if not self.slots[slot].slot.role.startswith("at_")]
        told = [(self.heard.get((i, s)), values[s]) for s in exact for i in ("inform", "nooffer")]
        return "correction" if any(theirs not in (None, own) for theirs, own in told) else "repeat"

    def _wish(self, wishes: Values) -> str:
        manner, wanted = self._manner(wishes), self.words.description(wishes, "one")
        if list(wishes) == [self.name] and wanted.startswith("one called "):
            wanted = wanted.removeprefix("one called ")
        elif manner == "answer" and not {"that", "whose", "called"} & set(wanted.split()):
            return f"{wanted.removeprefix('one ')}, please"
        if manner == "change":
            return f"{self.draws.choice(('how about', 'could you try'))} {wanted} instead?"
        lead = {"correction": "no, I asked for", "repeat": "as I said, I need"}.get(manner)
        return f"{lead or self.draws.choice(('I would like', 'I need'))} {wanted}"

    def _booking(self, details: Values, follows: bool) -> str:
        manner, said = self._manner(details), self.words.details(details)
        if manner == "change":
            return f"could you book it {said} instead?"
        if manner == "answer" and not follows:
            return f"{said}, please"
        if any(self.split(self.earlier)[1]):
            lead = {"correction": "no, ", "repeat": "as I said, "}.get(manner, "") * (not follows)
            return f"{lead}{'it is' if lead else 'please make it'} {said}"
        agrees = not follows and self._is_offered_a_booking()
        return f"{'yes, ' * agrees}please book {self.words.books or 'it'} {said}"


class _SystemPart(_Part):
    def sentences(self) -> Iterator[str]:
        domain, words, informed = self.domain, self.words, self.values("inform")
        intents = {act[0] for act in self.acts}
        if "nooffer" in intents:
            yield self._no_offer()
        counts = {v: None for _, _, slot, v in self.acts if slot == domain.count_slot}
        if counts:
            yield f"I found {listed(map(words.count, counts), 'or')}"
        entities = self._entities()
        details = self.split(self.values("inform", "offerbook"))[1]
        refused = self.split(self.values("nobook"))[1]
        # The sentence about a booking can name the entity, if nothing else is said of it.
        it = words.books or "it"
        is_about_booking = intents & {"book", "offerbook"} and "recommend" not in intents
        if domain.ride and entities:
            route = {s: v for s, v in entities[0].items() if self._is_wish(s) and is_definite(v)}
            entities[0] = {s: v for s, v in entities[0].items() if s not in route}
            it = words.description(route)
            if route or "book" in intents:
                yield f"I have {'booked' if 'book' in intents else 'found'} {it}"
                intents.discard("book")
        elif [*map(list, entities)] == [[self.name]] and is_about_booking:
            link = " for " if words.books.endswith("s") else " at " * bool(words.books)
            it = words.books + link + self._named(entities.pop()[self.name])
        yield from self._entity_sentences(entities, "recommend" in intents)
        if "nobook" in intents:
            tried = refused or ({} if intents & {"book", "offerbook"} else details)
            details = {} if tried is details else details
            yield f"sorry, I couldn't book {words.books or 'it'} {self._details(tried)}".rstrip()
        if "book" in intents:
            it = words.description({}) if domain.ride else it
            yield f"I have booked {it} {self._details(details)}".rstrip()
        elif details and "offerbook" not in intents:
            yield f"the booking is {self._details(details)}"
        references = [v for v in self.values("book").values() if v not in ("", "none")]
        references += [v for slot, v in informed.items() if slot == domain.reference_slot]
        for reference in dict.fromkeys(references if domain.booking else ()):
            yield f"your reference number is {reference if is_definite(reference) else 'unknown'}"
        if "select" in intents:
            yield from self._choices()
        if "offerbook" in intents:
            offered = "another" if "book" in intents else f"{it} {self._details(details)}".rstrip()
            yield f"{self.draws.choice(('shall I', 'would you like me to'))} book {offered}?"
        yield from self._questions()
        if self.has_no_slot():
            yield f"I can help you with {words.description({})}"

    def _questions(self) -> Iterator[str]:
        requested = self.values("request")
        asked = [words for slot, words in self.slots.items() if slot in requested]
        together = [words.slot.name for words in asked if words.slot.kind != "yes-no"]
        if len(together) > 2:
            yield f"could you tell me {self.topics(together)}?"
            asked = [words for words in asked if words.slot.name not in together]
        for words in asked:
            question = words.question()
            yield question if question[:2] in ("I ", "I'") else question[0].lower() + question[1:]

    def _is_wish(self, slot: str) -> bool:
        return self.slots[slot].slot.role != "detail"

    def _details(self, details: Values) -> str:
        known = {slot: value for slot, value in details.items() if is_definite(value)}
        said = [self.words.details(known)] if known else []
        open_slots = [f"with any {self.slots[s].label}" for s in details if s not in known]
        return " ".join(said + open_slots)

    def _no_offer(self) -> str:
        given = self.split(self.values("nooffer"))[0]
        wishes = {slot: value for slot, value in given.items() if is_definite(value)}
        missing = self.words.description(wishes)
        others = self.split(self.context.wishes.get(self.domain.name, {}))[0]
        if not wishes:
            missing += " like that"
        elif any(is_definite(value) for slot, value in others.items() if slot not in given):
            missing += ", given your other wishes"
        if open_slots := [slot for slot in given if slot not in wishes]:
            missing += f", regardless of {self.topics(open_slots, 'or')}"
        return f"sorry, I {self.draws.choice(('could not find', 'do not have'))} {missing}"

    def _entities(self) -> list[Values]:
        """A slot's second value under one intent is about the second entity."""
        entities: list[Values] = []
        mentions: Counter[tuple[str, str]] = Counter()
        for intent, _, slot, value in sorted(self.acts, key=lambda act: act[0] == "inform"):
            is_told = intent in ("inform", "recommend", "offerbook") and slot in self.slots
            if is_told and self.slots[slot].slot.role != "booking":
                place = mentions[intent, slot]
                while place < len(entities) and entities[place].get(slot, value) != value:
                    place += 1
                if place == len(entities):
                    entities.append({})
                entities[place][slot], mentions[intent, slot] = value, place + 1
        return entities

    def _named(self, name: str) -> str:
        words = self.slots[self.name]
        self.context.names[self.domain.name] = name
        if words.slot.phrase.startswith("with "):
            return words.wish(name).removeprefix("with ")
        return words.value(name) if is_definite(name) else "one whose name is unknown"

    def _entity_sentences(self, entities: list[Values], recommends: bool) -> Iterator[str]:
        bare = [e for e in entities[recommends:] if list(e) == [self.name] and len(entities) > 1]
        told = [entity for entity in entities if entity and entity not in bare]
        for place, entity in enumerate(told):
            yield from self._entity(entity, place > 0, recommends and not place)
        if bare:
            names = listed(self._named(entity[self.name]) for entity in bare)
            yield f"I {'also ' * bool(told)}have {names}"

    def _entity(self, entity: Values, is_another: bool, recommends: bool) -> Iterator[str]:
        """Introduce an entity once, and then tell its facts."""
        told = [(w, entity[s]) for s, w in self.slots.items() if s in entity and s != self.name]
        traits = {w.slot.name: value for w, value in told if w.describes and is_definite(value)}
        description = self.words.description(traits, "one" * is_another)
        subject = "another" if is_another else "it"
        if self.name in entity:
            is_known = entity[self.name] == self.context.names.get(self.domain.name)
            subject = self._named(entity[self.name])
            # A name in lower case can't open a sentence, since it must keep its spelling.
            if recommends or not (is_known or is_another) or not told or subject[0].islower():
                lead = "that is" if is_known else self.draws.choice(("there is", "I can offer"))
                lead = "I recommend" if recommends else "there is also" if is_another else lead
                yield f"{lead} {subject}" + f", {description}" * bool(traits)
                subject, description = "it", ""
        elif recommends and traits:
            yield f"I recommend {description}"
            description = ""
        if traits and description:
            place = self.words.description(traits, "one").removeprefix("one ")
            yield f"{subject} is {place if place.startswith('in ') else description}"
            subject = "it"
        facts = [(w, value, w.fact(value)) for w, value in told if w.slot.name not in traits]
        for some in _in_sentences([fact for _, _, fact in facts if fact]):
            yield f"{subject} {_merged(some)}"
            subject = "it"
        owners = iter([subject] * (subject != "it"))
        clauses = [w.statement(value, next(owners, "")) for w, value, fact in facts if not fact]
        yield from map(listed, _in_sentences(clauses))

    def _choices(self) -> Iterator[str]:
        options: dict[str, dict[str, None]] = {}
        for intent, _, slot, value in self.acts:
            if intent == "select" and slot in self.slots:
                options.setdefault(slot, {})[self._option(slot, value)] = None
        for own in options.values():
            yield f"would you {'prefer' if len(own) > 1 else 'like'} {listed(own, 'or')}?"
        if not options:
            yield "which one would you prefer?"

    def _option(self, slot: str, value: str) -> str:
        words = self.slots[slot]
        if slot == self.name:
            return self._named(value)
        if fact := words.fact(value):
            return f"one that {fact}"
        if words.slot.role == "search" and is_definite(value):
            return self.words.description({slot: value}, "one")
        return f"one where {words.statement(value)}"


def _in_sentences(clauses: list[str]) -> Iterator[list[str]]:
    """A few clauses at a time. One with a comma ends its sentence, so that its value is clear."""
    some: list[str] = []
    for left, clause in zip(range(len(clauses), 0, -1), clauses, strict=True):
        some.append(clause)
        if left == 1 or "," in clause or len(some) >= (2 if left == 3 else 3):
            yield some
            some = []


def _merged(predicates: list[str]) -> str:
    """`has 4 stars and a pool`, for `has 4 stars` and `has a pool`."""
    predicates = sorted(predicates, key=lambda predicate: predicate.startswith("has no "))
    verbs = ["", *(predicate.partition(" ")[0] for predicate in predicates)]
    shares_verb = len(set(verbs)) == 2
    return listed(
        [predicates[0], *(p.partition(" ")[2] if shares_verb else p for p in predicates[1:])]
    )
