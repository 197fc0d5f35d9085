"""A dialogue between a person and an agent, in which nothing is booked without a yes."""

import copy
import datetime
import re
from typing import NamedTuple

from multiwoz_agents.language.chat import lexicon, wording
from multiwoz_agents.language.chat.agent_seat import belief_of
from multiwoz_agents.language.chat.bookings import Booking
from multiwoz_agents.language.chat.consent import Answer, answer_in, says_goodbye
from multiwoz_agents.language.chat.desk import Desk
from multiwoz_agents.language.chat.quantities import with_digits
from multiwoz_agents.language.chat.reading import Reading
from multiwoz_agents.language.chat.routing import Request, route
from multiwoz_agents.language.chat.spelling import respell
from multiwoz_agents.language.chat.spotting import Clause, clauses, holds
from multiwoz_agents.language.chat.wording import Question
from multiwoz_gym import DOMAINS, Act, Agent
from multiwoz_gym.domain.world import BeliefState
from multiwoz_gym.text.nlu import NLU
from multiwoz_gym.text.small_network import SmallNetwork

MAX_LINE_LENGTH = 1000
TOO_LONG = f"Sorry, that is too long for me. Please keep to {MAX_LINE_LENGTH:,} characters."
HELP = "I can help with restaurants, hotels, attractions, trains and taxis in Cambridge."
_WHICH_DOMAIN = Question(
    "domain", "", "Is that for a restaurant, a hotel, an attraction or a train?"
)
_WORTH_KEEPING = ("area", "price range", "people", "day")
_UNITS = {
    "people|us|first|former": "{} people",
    "nights?|stay": "{} nights",
    "time|[ap]m|oclock": "at {}",
}


class Reply(NamedTuple):
    """The chat's answer to one line."""

    text: str
    """What the chat says."""
    heard: list[Act]
    """The person's acts, as the agent got them."""
    said: list[Act]
    """The acts that the agent chose. Both lists are empty if the chat answered by itself."""
    bookings: list[str]
    """The receipt of each booking that this turn made."""
    cancellations: list[str]
    """The receipt of each booking that this turn cancelled or replaced."""


class Conversation:
    """One chat, driven a line at a time.

    The agent decides what to ask and what to tell unasked. The chat around it names and lists
    what was found, answers questions, and reads each booking back before it makes, changes or
    cancels it.

    :param agent: Anything with Stable-Baselines3's `predict`.
    :param model: The NLU. The default is the shipped one.
    :param seed: Picks the taxis.
    :param today: The date that "today" and "tomorrow" count from. The default is the real one.
    """

    def __init__(
        self,
        agent: Agent,
        model: NLU | None = None,
        seed: int = 0,
        today: datetime.date | None = None,
    ) -> None:
        self._desk, self._model = Desk(agent, seed, today), model or NLU(SmallNetwork())
        self._question: Question | None = None
        self._postponed: list[Request] = []
        # What was said before its domain was known, such as "something cheap".
        self._unplaced: list[Clause] = []
        self._was_answered = False
        self._warned_of: Question | None = None
        self.over = False
        """Whether the person's last line ended the chat."""

    @property
    def bookings(self) -> list[str]:
        """The receipts of the bookings that stand."""
        return [booking.receipt for booking in self._desk.ledger.standing]

    @property
    def belief(self) -> BeliefState:
        """The belief state that the agent's observation is made from."""
        return belief_of(self._desk.searches.values())

    def reply(self, line: str) -> Reply:
        """Answer a line. One that asks for nothing leaves the dialogue where it was.

        :param line: What the person typed.
        """
        if len(line) > MAX_LINE_LENGTH:
            return Reply(TOO_LONG, [], [], [], [])
        desk, asked, before = self._desk, self._question, self.bookings
        text = _with_unit(with_digits(respell(line)), asked)
        history = [[["inform", topic, "", ""]] for topic in list(desk.searches)[-1:]]
        (acts,) = self._model.understand(
            [(text, [*history, asked.acts] if history and asked else [])]
        )
        desk.start_turn(acts, asked)
        self._question = self._respond(text, acts)
        self.over = self._question is None
        self._was_answered = "?" in text and self._question == asked
        self._was_answered |= any(holds(words, text) for words in lexicon.UNKNOWNS.values())
        self._was_answered |= any(intent == "request" for intent, *_ in desk.heard)
        sentences = [*desk.said, self._question.text if self._question else "Goodbye."]
        return Reply(
            " ".join(dict.fromkeys(sentences)),
            desk.heard,
            desk.seat.said if desk.heard else [],
            [receipt for receipt in self.bookings if receipt not in before],
            [receipt for receipt in before if receipt not in self.bookings],
        )

    def _respond(self, text: str, acts: list[Act]) -> Question | None:
        """Act on a line, and return the next question, or None at a goodbye."""
        desk, asked, parts = self._desk, self._question, clauses(text)
        answer, requests = answer_in(parts), self._route(parts, acts)
        if answer is Answer.OK:
            # After "It has parking. Shall I book it?", "good" may be about the parking.
            is_clear = not (self._was_answered and asked and asked.kind == "book")
            answer = Answer.YES if is_clear else Answer.APPROVAL
        wants_more = bool(asked and asked.kind == "more")
        is_busy = any(request.is_firm for request in requests)
        if asked and asked.kind in ("book", "cancel"):
            is_busy |= answer is Answer.YES
            settle = self._settle_booking if asked.kind == "book" else self._settle_cancellation
            asked = settle(asked, answer, requests)
        elif asked and asked.domain and answer is not Answer.NONE:
            asked = self._take_answer(asked, answer, requests)
        if any(part.has(lexicon.SIGNALS["summary"]) for part in parts):
            desk.said.append(desk.ledger.summary())
        if any(part.of_kind("unknown") for part in parts):
            desk.said.append(_unknown(parts))

        question = self._serve(requests, asked, holds_on=answer is Answer.APPROVAL)
        if self._unplaced and not requests and not (question and question.is_about_booking):
            question = _WHICH_DOMAIN
        if says_goodbye(text, answer, wants_more, is_busy) and self._may_leave(
            question, bool(requests)
        ):
            return None
        while question is None and self._postponed:
            request = self._postponed.pop(0)
            desk.said.append(f"Now for the {_name(request)}.")
            question = desk.serve(request)
        if not (desk.said or self._unplaced) and question in (None, self._question):
            desk.said += _small_talk(parts, answer, question, was_heard=bool(desk.heard))
        more = "Can I help with anything else?" if desk.searches else "What do you need?"
        return question or Question("more", "", more)

    def _route(self, parts: list[Clause], acts: list[Act]) -> list[Request]:
        """Return the line's requests, less those that say nothing."""
        topics = list(reversed(self._desk.searches))
        guess = next((domain for _, domain, *_ in acts if domain in DOMAINS), "")
        repeatable = [
            domain
            for domain, search in self._desk.searches.items()
            if search.way_back() or Booking.of(search) in self._desk.ledger.standing
        ]
        routed = route(
            parts, topics, repeatable, bool(self._question and self._question.domain), guess
        )
        requests = [request for request in routed if request.domain]
        for request in requests[:1]:
            request.clauses[:0] = self._unplaced
        requests = [request for request in requests if self._asks_for_something(request)]
        if any(request.has(lexicon.SIGNALS["cancel"] + "|drop") for request in requests):
            # In "drop the dinner, but keep the room" the room needs nothing done.
            requests = [
                r for r in requests if len(requests) == 1 or not r.has("^(?:but |and )?keep")
            ]
        # What was only mentioned, as in "we come by train, and need a hotel", goes last.
        requests.sort(key=lambda request: not (request.is_firm or request.domain in topics))
        unplaced = [part for request in routed if not request.domain for part in request.clauses]
        unplaced = [part for part in unplaced if part.of_kind(*_WORTH_KEEPING)]
        self._unplaced = [] if requests or not unplaced else self._unplaced + unplaced
        return requests

    def _asks_for_something(self, request: Request) -> bool:
        # "Now the hotel" says nothing, and yet changes the topic.
        is_new_topic = request.domain not in list(self._desk.searches)[-1:]
        is_named = request.is_firm or (is_new_topic and bool(request.of_kind("domain")))
        return is_named or not self._desk.read(request).is_empty

    def _own(self, asked: Question, requests: list[Request]) -> tuple[Request | None, Reading]:
        """Return the request that is about a question's own subject, if any, and what it says."""
        own = next((r for r in requests if r.domain == asked.domain and not r.is_further), None)
        return own, self._desk.read(own) if own else Reading(asked.domain)

    def _settle_booking(
        self, asked: Question, answer: Answer, requests: list[Request]
    ) -> Question | None:
        """Book on a yes that changes nothing. Return the question that is then open."""
        desk, (own, reading) = self._desk, self._own(asked, requests)
        search = desk.searches[asked.domain]
        trial = copy.deepcopy(search)
        trial.update(reading.wishes, reading.bounds)
        if (
            reading.steers("book", "recommend")
            or (Booking.of(trial),) != asked.bookings
            or self._unplaced
        ):
            return asked
        if answer is Answer.YES:
            desk.said += desk.ledger.book(search)
            if own and (asked.domain == "taxi" or set(reading.questions) <= {"ref"}):
                requests.remove(own)
            return None
        if answer is Answer.NO and not (reading.questions or reading.wishes):
            desk.said.append(desk.ledger.left_as_it_was(asked.domain))
            requests[:] = [request for request in requests if request is not own]
            if not requests:
                return wording.what_to_change(asked.domain)
            desk.abandon(asked.domain)
            return None
        return asked

    def _settle_cancellation(
        self, asked: Question, answer: Answer, requests: list[Request]
    ) -> Question | None:
        """Cancel on a yes. Return the question that is then open."""
        desk, (own, reading) = self._desk, self._own(asked, requests)
        repeats = (
            own
            and "cancel" in reading.signals
            and tuple(desk.ledger.meant(reading, own)) == asked.bookings
        )
        if answer is Answer.NO or "keep" in reading.signals:
            desk.said.append("I have cancelled nothing.")
        elif answer is Answer.YES or (repeats and own and not own.has(f"{lexicon.HEDGE}|what|how")):
            desk.said.append(desk.ledger.cancel(asked.bookings))
            for booking in asked.bookings:
                desk.abandon(booking.domain)
        else:
            return asked
        if own and (repeats or not (reading.wishes or "cancel" in reading.signals)):
            requests.remove(own)
        return None

    def _take_answer(
        self, asked: Question, answer: Answer, requests: list[Request]
    ) -> Question | None:
        """Act on a yes or a no to any other question. Return the question that is then open."""
        desk, (own, reading) = self._desk, self._own(asked, requests)
        search = desk.searches[asked.domain]
        if reading.wishes or reading.steers("book"):
            return asked
        agrees = answer is Answer.YES or (answer is Answer.APPROVAL and not requests)
        refuses, is_amenity = answer is Answer.NO, set(asked.slots) <= {"parking", "internet"}
        is_optional = asked.kind == "slots" and set(asked.slots) <= set(wording.SEARCH_SLOTS)
        if asked.kind == "offer" and (agrees or refuses):
            search.wants_booking = agrees
        elif asked.kind in ("closest", "which") and refuses and not requests:
            search.focus = None
            return wording.what_to_change(asked.domain)
        elif asked.kind == "closest" and agrees:
            search.settle_for_focus()
        elif is_optional and (refuses or (agrees and is_amenity)) and len(requests) == bool(own):
            search.update(dict.fromkeys(asked.slots, ("yes",) * agrees), {})
        elif refuses and (asked.kind == "change" or asked.is_about_booking):
            desk.said.append(desk.ledger.left_as_it_was(asked.domain))
            desk.abandon(asked.domain)
        else:
            return asked
        if not own and (agrees or is_optional):
            requests.insert(0, Request(asked.domain))
        return None

    def _serve(
        self, requests: list[Request], asked: Question | None, holds_on: bool
    ) -> Question | None:
        """Answer each question, take up one request, and put the others off until it is done.

        "Good, and I need a taxi" neither agrees to a booking nor gives it up, so `holds_on` keeps
        a read-back open.
        """
        desk, put_off, has_moved = self._desk, [], False
        asked = asked if asked and asked.domain else None
        topic, kind = (asked.domain, asked.kind) if asked else ("", "")
        is_answered = any(r.domain == topic and not r.is_further for r in requests)
        question = asked if holds_on and kind in ("book", "cancel") and not is_answered else None
        for request in requests:
            is_own = request.domain == topic and not request.is_further
            is_aside = request.domain in desk.searches and desk.read(request).only_asks
            follows_own = request.domain == topic and request.is_further and kind != "offer"
            is_taken = question and not (question.kind == "offer" and is_answered)
            if is_aside and (len(requests) > 1 or (topic and not is_own)):
                desk.serve_aside(request)
            elif follows_own or is_taken:
                put_off.append(request)
            else:
                question, has_moved = desk.serve(self._with_postponed(request)), True
                asked = None if is_own else asked
        if put_off:
            desk.said.append(f"We will come to the {wording.joined(map(_name, put_off))} next.")
            merged = [self._with_postponed(request) for request in put_off]
            self._postponed += merged
        if asked is None or question == asked:
            return question
        if question is None and (asked.is_about_booking or not has_moved):
            desk.take_up(desk.searches[asked.domain])
            return asked
        if asked.is_about_booking and asked.kind != "cancel":
            desk.said.insert(
                0, f"The {asked.domain} is not booked yet, so we will come back to it."
            )
            self._postponed.append(Request(asked.domain))
        return question

    def _with_postponed(self, request: Request) -> Request:
        """Return a request with what was said of the same thing earlier, and put off."""
        for earlier in self._postponed:
            if (earlier.domain, earlier.is_further) == (request.domain, request.is_further):
                self._postponed.remove(earlier)
                return Request(
                    request.domain, earlier.clauses + request.clauses, True, request.is_further
                )
        return request

    def _may_leave(self, question: Question | None, asked_something: bool) -> bool:
        """Return whether a goodbye ends the chat. The first doesn't in mid-booking."""
        if question and question.is_about_booking and question != self._warned_of:
            self._warned_of = question
            state = "cancelled" if question.kind == "cancel" else "booked"
            self._desk.said.append(f"Before you go, that is not {state} yet.")
            return False
        return not (asked_something and question and question.kind != "offer")


def _name(request: Request) -> str:
    if request.is_further and request.has(lexicon.SIGNALS["return"]):
        return "return journey"
    return f"second {request.domain}" if request.is_further else request.domain


def _unknown(parts: list[Clause]) -> str:
    topics = dict.fromkeys(spot.value for part in parts for spot in part.of_kind("unknown"))
    return f"I have no details of {', or of '.join(topics)}."


def _with_unit(text: str, asked: Question | None) -> str:
    """Join the answer to "Is 4 the number of people?" to its number."""
    if asked and asked.kind == "doubt" and not re.search(r"\d", text):
        for words, unit in _UNITS.items():
            if holds(words, text):
                return f"make it {unit.format(asked.number)}"
    return text


def _small_talk(
    parts: list[Clause], answer: Answer, question: Question | None, was_heard: bool
) -> list[str]:
    """Return what to say to a line that changed nothing."""
    text = " ".join(part.text for part in parts)
    is_question = any(
        part.is_question or part.has("^(?:is|are|does|what|why|how)") for part in parts
    )
    if holds(lexicon.WHO_ARE_YOU, text):
        return ["I am a computer program.", HELP]
    if holds(lexicon.WAITING, text):
        return ["Take your time."]
    if is_question and not (was_heard or holds(lexicon.GREETING, text)):
        return ["Sorry, I can't answer that.", *[HELP] * (question is None)]
    if question and question.kind in ("book", "cancel"):
        return [] if was_heard else ["Please say yes or no, or tell me what to change."]
    if holds("thanks?", text):
        return ["You are welcome."]
    if holds(lexicon.GREETING, text) or not text:
        return ["Hello.", HELP]
    if answer is not Answer.NONE or was_heard:
        return [] if question else ["All right."]
    if question and question.domain == "taxi" and "leave at" not in question.slots:
        return ["Sorry, I need the name or the address of the place."]
    if question and question.slots in (("leave at",), ("book time",)):
        return ["Sorry, I need a time, such as 2:30 pm."]
    if question and {"day", "book day"} & set(question.slots) and re.search(r"\d|week", text):
        return ["Sorry, I need a day of the week, such as Friday."]
    return ["Sorry, I did not follow that.", *[HELP] * (question is None)]
