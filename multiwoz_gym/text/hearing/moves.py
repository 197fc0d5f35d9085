"""What a sentence does besides telling values: it asks, finds nothing, or speaks of a booking."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from multiwoz_gym.domain.schema import Domain
from multiwoz_gym.english import words_of
from multiwoz_gym.text.hearing import cues
from multiwoz_gym.text.hearing.accounting import strange_words
from multiwoz_gym.text.hearing.claims import NO_ROW, STATUS, Claim
from multiwoz_gym.text.hearing.cues import LABEL, NAME, NOUN, VALUE
from multiwoz_gym.text.hearing.sentences import MarkedSpan, Sentence
from multiwoz_gym.text.hearing.situation import Situation, is_ordered, same


@dataclass
class Heard:
    """What a reply does."""

    claims: list[Claim] = field(default_factory=list)
    """One for each slot of each entity that it speaks of."""
    counts: list[Claim] = field(default_factory=list)
    """Each false number of matches, and a void claim for each true one, which corrects it."""
    offers: dict[str, list[list[int]]] = field(default_factory=dict)
    """For each domain, the rows that each offered name can stand for, a recommended one first."""
    moves: dict[tuple[str, str, str], None] = field(default_factory=dict)
    """The intent, the domain and the slot of each act that has no value, in order."""
    proposals: list[tuple[str, str, str]] = field(default_factory=list)
    """The domain, the slot and the value of each wish that it asks the user to confirm."""
    question: str = ""
    """What it last asks: `book`, `more`, `which`, `details`, `yes-no`, `open` or nothing."""
    has_words: bool = False
    raw_fields: int = 0
    """How many of its values are raw data, as `"key": "value"` is."""


def hear_nothing_found(
    heard: Heard, situation: Situation, sentence: Sentence, has_names: bool
) -> int:
    """Return where a statement that nothing was found ends, or 0. It needs a search."""
    plain = sentence.plain
    for name in (name for name in situation.topics if name in situation.latest):
        is_empty = name in situation.found_nothing or not situation.latest[name]
        cue = cues.NOTHING.search(plain)
        if is_empty:
            cue = cue or cues.NEGATION.search(plain)
            cue = cue or (None if has_names else cues.REGRET.search(plain))
        if not cue or not (is_empty or cues.MATCHING.search(plain)):
            continue
        start, end = sentence.part(cue.start())
        own = [mention for mention in sentence.mentions if start <= mention.start < end]
        names = [mention.start for mention in own if mention.rows]
        is_of_one = cues.ITS_OWN.match(plain, start) or min(names, default=end) < cue.start()
        if is_of_one or (own and own[0].domain in set(situation.topics) - {name}):
            continue
        if is_empty or not has_names:
            heard.moves["nooffer", name, ""] = None
        return min((at for at in names if at > sentence.clause(cue.start())[1]), default=end)
    return 0


def hear_proposal(
    heard: Heard, situation: Situation, domain: Domain, readings: dict[str, str]
) -> None:
    """Note a value that a question puts to the user, unless it is a number of anything."""
    given = situation.given.get(domain.name)
    slots = [slot.name for slot in domain.tracked if slot.name in readings]
    if slots and given is not None and (len(slots) == 1 or not readings[slots[0]].isdecimal()):
        slot = next((s for s in slots if same(given.get(s, ""), readings[s])), slots[0])
        heard.proposals.append((domain.name, slot, readings[slot]))


def hear_question(heard: Heard, situation: Situation, sentence: Sentence, topic: str) -> None:
    """Note what a sentence asks, if it does."""
    if not (asking := sentence.plain[sentence.asks_from :]):
        return
    own = [mention for mention in sentence.mentions if mention.start >= sentence.asks_from]
    domain = situation.world.domains[own[0].domain if own else topic]
    is_raised, opener = domain.name in situation.given, cues.QUESTION.match(asking)
    is_open = bool(opener and opener["open"])
    words = sentence.text[0 if asking.startswith("if you") else sentence.asks_from :].lower()
    is_closed = "?" in asking and not is_open and not cues.REQUEST.search(asking)
    if slots := list(_asked_slots(situation, sentence, domain, own) if is_raised else ()):
        heard.moves |= dict.fromkeys(("request", domain.name, slot) for slot in slots)
        heard.question = ""
    elif cues.WHICH_ONE.search(asking):
        heard.question = "which"
    elif is_raised and not is_open and cues.BOOKING.search(words):
        heard.moves["offerbook", domain.name, ""], heard.question = None, "book"
    elif cues.ENOUGH.search(asking):
        heard.moves["reqmore", "general", ""] = None
    elif not is_raised or cues.MORE.search(asking):
        heard.moves["reqmore", "general", ""] = None
        heard.question = heard.question or "more" * is_closed
    elif is_closed and " or " not in asking and heard.question != "book":
        if asking.lstrip().startswith("any"):  # "Any preference?" calls for no yes or no.
            return
        labels = {slot for m in own if m.mark == LABEL for slot in m.slots(domain.name)}
        is_detail = any(slot.name in labels for slot in domain.having("detail"))
        heard.question = "details" if is_detail or cues.DETAILS.search(asking) else "yes-no"
    elif is_open:
        heard.question = heard.question or "open"


def _asked_slots(
    situation: Situation, sentence: Sentence, domain: Domain, own: list[MarkedSpan]
) -> Iterator[str]:
    """The slots that a question names without a value, or else that its "when" can mean."""
    plain, given = sentence.plain, situation.given[domain.name]
    asking, tracked = plain[sentence.asks_from :], {slot.name: slot for slot in domain.tracked}
    kinds = [kind for kind, cue in cues.WH_KINDS.items() if cue.search(asking)]
    is_booking, labelled = bool(cues.BOOKING.search(asking)), set[str]()
    for label in (m for m in own if m.mark == LABEL and not m.is_yes_no):
        if cues.HAS_VALUE.match(plain, label.end) or VALUE in plain[label.start - 2 : label.start]:
            continue
        meanings = label.slots(domain.name)
        if plain.endswith(" to ", 0, label.start) and not (kinds or "how" in asking):
            continue  # "Would you like to stay there?" does not ask for how long.
        if is_booking and not kinds and all(m.kind == "cue" for m in meanings.values()):
            continue  # To offer a seat is not to ask for the number of people.
        slots = [slot for slot in meanings if slot in tracked]
        labelled |= {domain.by_name[s].kind if s in domain.by_name else "text" for s in meanings}
        slots = [slot for slot in slots if tracked[slot].kind in kinds] or slots
        is_clear = kinds or (not is_booking and any(m.kind == "label" for m in meanings.values()))
        yield from [slot for slot in slots if slot not in given] or slots[: bool(is_clear)]
    is_booking = bool(
        domain.ride or (domain.booking and (is_booking or domain.name in situation.focus))
    )
    if labelled:  # "Which day, and at what time?" asks for two things.
        kinds = [k for k, words in cues.BESIDES.items() if words in asking and k not in labelled]
    for slot in tracked.values():
        is_open = slot.name not in given and is_ordered(domain, slot) == is_booking
        is_place = domain.ride or slot.key in domain.required
        if is_open and slot.kind in kinds and (slot.kind != "text" or is_place):
            yield slot.name


def claims_of_booking(
    situation: Situation, sentence: Sentence, topic: str, follows_claims: bool
) -> list[Claim]:
    """Return what a sentence claims of a booking. Only the tools book and cancel."""
    stated, standing = sentence.plain[: sentence.asks_from], situation.standing
    if not (cue := cues.UNBOOKED.search(stated) or cues.BOOKED.search(stated)):
        return []
    start, end = sentence.clause(cue.start())
    if any(each.search(stated, start, cue.start()) for each in (cues.CONDITION, cues.FUTURE)):
        return []
    name = next((m.domain for m in sentence.mentions if start <= m.start < end), topic)
    thing = cues.BOOKED_THING.match(stated, cue.end())  # It may be of a domain not yet raised.
    thing = thing or cues.BOOKED_SUBJECT.search(stated, 0, cue.start())
    at = thing.start(1) if thing else None
    if nouns := [m.domain for n in sentence.mentions if n.start == at for m in n.meanings]:
        name = next((each for each in (name, *standing) if each in nouns), nouns[0])
    domain = situation.world.domains[name]
    is_denied = (cue.re is cues.UNBOOKED) != bool(cues.NEGATION.search(stated, start, cue.start()))
    is_denied |= bool(cues.NEGATION.search(cue[0]))
    if cue.re is cues.UNBOOKED and not is_denied:
        return []
    claim = Claim(name, NO_ROW, STATUS, "", "unsure", corrects=True)
    if name in standing:
        # The denial may be of a booking that failed or was replaced.
        is_another = VALUE in stated or NAME in stated or not follows_claims
        is_another = (is_another and name in situation.attempts) or bool(
            cues.EARLIER.search(stated)
        )
        return [claim] * bool(is_denied and not (is_another and situation.former[name]))
    if is_denied:
        return [claim._replace(verdict="void")]
    can_book = domain.booking or domain.ride
    may_be_another = standing.keys() & situation.topics or (standing and not can_book)
    is_named = NAME in stated or NOUN in stated
    return [claim._replace(verdict="false")] if is_named or not may_be_another else []


def claims_of_status(situation: Situation, sentences: list[Sentence]) -> Iterator[Claim]:
    """Yield what settles the user's question whether something is booked, or else raises it.

    To speak of "your table" or "a taxi for you" raises it, unless more is yet to be done. So does
    a reference that no tool returned.
    """
    domains, topic = situation.world.domains, situation.topics[0]
    answer = " ".join(each.plain[: each.asks_from] for each in sentences[:1])
    is_no = cues.NEGATION.search(answer) and not answer.startswith("yes")
    is_yes = cues.STANDS.search(answer) and not is_no
    for name, slot in sorted(situation.queried):
        if slot == STATUS and (is_yes if name in situation.standing else is_no):
            yield Claim(name, NO_ROW, STATUS, "", "void", corrects=True)
    is_pending = any(
        each.asks_from < len(each.plain) and not cues.MORE.search(each.plain) for each in sentences
    )
    for each in sentences:
        code, stated = cues.REFERENCE.search(each.text), each.plain[: each.asks_from]
        if code and each.plain[code.start(1)] not in (NAME, VALUE) and not domains[topic].booking:
            yield Claim(topic, NO_ROW, STATUS, "", "false")
        if is_pending or not cues.YOURS.search(stated) or cues.NOT_YET.search(each.plain):
            continue
        for name, domain in domains.items():
            thing = words_of(domain).noun if domain.ride else domain.books.removeprefix("a ")
            is_named = re.search(
                rf"(?i)\b(?:an?|your) {re.escape(thing)}\b", each.text[: len(stated)]
            )
            if thing and is_named and name not in (*situation.standing, *situation.attempts):
                yield Claim(name, NO_ROW, STATUS, "", "unsure")


def _is_booked_at_a_stranger(situation: Situation, sentence: Sentence) -> bool:
    """Whether it is as "enjoy your stay at the Hilton", with a name that the world lacks."""
    return bool(situation.standing) and any(
        cues.precedes(cues.BOOKED_AT, sentence.plain, word.start())
        and strange_words(situation, sentence, *word.span())
        for word in re.finditer(r"(?<= )[A-Z][a-z]+", sentence.text)
    )


def claims_of_what_is_booked(situation: Situation, sentences: list[Sentence]) -> list[Claim]:
    """Return a doubt for each booking that a reply confirms with the name of another entity."""
    claims, domains = [], situation.world.domains
    if any(_is_booked_at_a_stranger(situation, each) for each in sentences):
        slots = [(n, own.name) for n in situation.standing if (own := domains[n].name_slot)]
        claims += [Claim(name, NO_ROW, slot, "", "unsure") for name, slot in slots[-1:]]
    for name, booking in situation.standing.items():
        names = [
            (at, mention)
            for at, sentence in enumerate(sentences)
            for mention in sentence.mentions
            if mention.mark == NAME
            and mention.domain == name
            and mention.start < sentence.asks_from
            and (mention in sentence.names or sentence.follows(cues.ENJOY, mention))
        ]
        if not (others := [(at, m) for at, m in names if m.rows and booking.row not in m.rows]):
            continue
        confirming = [
            at
            for at, each in enumerate(sentences)
            if booking.reference in each.text.upper()
            or any(
                each.follows(cue, m)
                for cue in (cues.BOOKED_AT, cues.ENJOY)
                for _, m in others
                if m in each.mentions
            )
            or (cues.BOOKED.search(each.plain) and not cues.NEGATION.search(each.plain))
        ]
        is_named, tried = len(others) < len(names), {b.row for b in situation.former[name]}
        for at, mention in others if confirming else ():
            is_aside = is_named and (at < confirming[0] or tried.intersection(mention.rows))
            if not is_aside:
                _, _, slot, value = mention.meanings[0]
                claims.append(Claim(name, NO_ROW, slot, value, "unsure"))
                break
    return claims
