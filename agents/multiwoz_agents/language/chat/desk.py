"""Carrying out one request: a search, a question, or a step towards a booking."""

from collections.abc import Callable
from itertools import count

from multiwoz_agents.language.chat import bookings
from multiwoz_agents.language.chat.consent import Consent
from multiwoz_agents.language.chat.searching import CHANGE, WHICH, Search
from multiwoz_agents.language.chat.spotting import ClauseSpotter
from multiwoz_agents.language.chat.tables import ANY
from multiwoz_agents.language.chat.topics import ChatBooking, ChatTopic, Question, Request
from multiwoz_gym import ActName
from multiwoz_gym.domain.world import reference_of
from multiwoz_gym.english import listed

MORE = Question("more", "Can I help with anything else?")
OPEN = Question("domain", "What are you looking for?")
Consulting = Callable[[ChatTopic, Request], list[ActName]]


class Desk:
    """Holds the topics and the bookings. Only `commit` makes or cancels one."""

    def __init__(self, spotter: ClauseSpotter, car: dict[str, str], consult: Consulting) -> None:
        self._world, self._car, self._consult = spotter.world, car, consult
        self.topics = {name: ChatTopic(table) for name, table in spotter.tables.items()}
        self.standing: list[ChatBooking] = []
        self.sentences: list[str] = []
        self._references: set[str] = set()

    def say(self, sentence: str, then: Question = MORE) -> Question:
        """Add a sentence to the reply, and return the question that is to follow it."""
        self.sentences.append(sentence)
        return then

    def commit(self, agreed: Question) -> Question:
        """Make or cancel what was read back."""
        for booking in agreed.cancels:
            self.standing.remove(booking)
        table = (agreed.books or agreed.cancels[0]).table
        self.topics[table.name].end_booking(None if agreed.books else False)
        if not agreed.books:
            return self.say("That is cancelled.")
        references = map(reference_of, count(agreed.books.row))
        unused = (each for each in references if each not in self._references)
        reference = agreed.cancels[0].reference if agreed.cancels else next(unused)
        self._references.add(reference)
        self.standing.append(agreed.books._replace(reference=reference))
        done = "changed" if agreed.cancels else "booked"
        return self.say(f"That is {done}. {self._proof(self.standing[-1])}")

    def _leave(self, then: Question = MORE) -> Question:
        """Say how things stand when a request is given up."""
        kept = "What you have booked stands unless you cancel it."
        return self.say(f"All right. {kept if self.standing else 'Nothing is booked.'}", then)

    def _proof(self, booking: ChatBooking) -> str:
        if not booking.table.ride:
            return f"The reference is {booking.reference}."
        text = listed(booking.table.words.slots[s].statement(v) for s, v in self._car.items())
        return f"{text[0].upper()}{text[1:]}."

    def summarise(self, some: list[ChatBooking]) -> Question:
        """Say what is booked."""
        said = [f"You have booked {bookings.described(b)}. {self._proof(b)}" for b in some]
        return self.say(" ".join(said) or "You have no booking in this chat.")

    def serve(
        self, name: str, request: Request, answer: Consent, asked: Question | None
    ) -> Question:
        """Return the next question. `answer` is to `asked`, which was about the same domain."""
        topic, signals, table = self.topics[name], request.signals, self.topics[name].table
        says_more = request.searches or request.details or signals & {"count", "list"}
        if "restart" in signals or ("drop" in signals and not says_more):
            topic = self.topics[name] = ChatTopic(table)
            if not says_more:
                return self._leave()
        standing = bookings.meant([b for b in self.standing if b.table is table], request)
        if standing and request.entities and {"cancel", "book"} <= signals:
            signals.remove("cancel")  # "Cancel that and book the Swan" is a change.
            signals.add("amend")
        is_another = answer is Consent.NO and (request.mentioned or signals & {"first", "other"})
        if "cancel" in signals or (is_another and asked and asked.cancels and not asked.books):
            return self._cancel(topic, request, standing)
        if "summary" in signals and not ("book" in signals or request.details):
            self.summarise(self.standing)
            if not request.asks or table.ride:
                return asked or MORE
        if asked and (question := self._take_answer(topic, request, answer, asked)):
            return question
        if "decline" in signals:
            self._leave() if topic.wants_booking or self.standing else self.say("All right.")
        bookings.take_details(topic, request, standing)
        if "book" in signals and not table.is_bookable:
            self.say(f"I can't book {table.words.nouns}.")
        is_lost = request.unknown and not (request.searches or signals & {"recommend", "list"})
        search = Search(self._world, topic, request, self.sentences)
        search.update()
        acts = self._consult(topic, request)
        if request.unknown:
            words = listed((f'"{word}"' for word in dict.fromkeys(request.unknown)), "or")
            rest = ", so I have left that out" * (request.searches and "question" not in signals)
            self.say(f"I didn't understand {words}{rest}.")
            is_open = "question" in signals and not (topic.wants_booking and "yes or no" in signals)
            signals |= {"describe"} if is_open else set()  # The answer may be there in other words.
        if table.ride and request.asks and "question" in signals:
            self.summarise(standing[:1]) if standing else self.say("That is not booked yet.")
        if request.doubt or table.ride:
            return request.doubt or self._book(search)
        if is_lost and table.searched and topic.focus is None:
            return self.say(table.menu(), OPEN._replace(kind="search"))
        focus, question = topic.focus, search.run(acts)
        if search.is_aside and focus is not None:
            topic.focus, question = focus, None
        return question or (WHICH if topic.focus is None else self._book(search))

    def _take_answer(
        self, topic: ChatTopic, request: Request, answer: Consent, asked: Question
    ) -> Question | None:
        """Apply a yes, a no or "any" to the last question. Return the next, if that is all."""
        table, signals = topic.table, request.signals
        says_more = request.searches or request.details or request.asks or request.doubt
        says_no = answer is Consent.NO and not (says_more or request.unknown)
        says_no &= not signals & {"list", "more", "reverse", "book" * (asked.kind != "offer")}
        says_yes = answer in (Consent.YES, Consent.OK)
        column = table.columns[asked.slots[0]] if asked.kind == "slot" else None
        if column and column in table.searched and not table.ride:
            if column.is_yes_no and says_yes:
                request.wishes.setdefault(column.name, column.wish(["yes"]))
            elif (says_no or "indifferent" in signals) and column.name not in table.required:
                request.wishes.setdefault(column.name, ANY)
        goes_on = says_yes or bool(request.details) or request.searches
        goes_on |= bool(signals & {"book", "list", "indifferent", "count"})
        is_mended = request.entities or request.wishes.keys() & {*topic.unmet}
        is_unmet = topic.unmet and not (is_mended or table.matches(topic.wishes | request.wishes))
        if is_unmet and goes_on:
            dropped = listed(table.columns[slot].words.topic() for slot in topic.unmet)
            self.say(f"I have dropped your wish about {dropped}.")
            topic.wishes = {s: wish for s, wish in topic.wishes.items() if s not in topic.unmet}
            topic.unmet = []
        elif asked.kind == "offer" and says_yes and not (request.asks or request.wishes):
            signals |= set() if request.order or "other" in signals else {"book"}
        is_inquiry = any(not table.columns[slot].is_booking for slot in request.asks)
        is_inquiry &= asked.kind in ("offer", "confirm") and not request.details
        if answer is Consent.NO and is_inquiry and "book" not in signals:
            topic.end_booking(False)  # "No. Is the Swan nearby?" still says no.
        if not says_no or request.wishes:
            return None
        if asked.kind in ("confirm", "closest") and not (asked.cancels or "decline" in signals):
            topic.focus = None if topic.unmet else topic.focus
            topic.wants_booking, topic.unmet = None, []
            return self._leave(CHANGE) if asked.kind == "confirm" else CHANGE
        topic.end_booking(False)
        if asked.cancels and asked.cancels[0].table is table:
            topic.focus, topic.details = asked.cancels[0].row, dict(asked.cancels[0].details)
        return self.say("Your booking stays as it was." if asked.cancels else "All right.")

    def _book(self, search: Search) -> Question:
        """Take the next step towards a booking of the focus."""
        topic, table, request = search.topic, search.table, search.request
        if topic.unmet:
            return Question("closest", "Would that do?", tuple(topic.unmet))
        if not (table.is_bookable and topic.wants_booking):
            is_booked = any(b.table is table and b.row == topic.focus for b in self.standing)
            if is_booked or topic.wants_booking is False or not table.details:
                return MORE
            party = (table.party.name,) if table.party else ()
            return Question("offer", f"Would you like to book {table.words.books or 'it'}?", party)
        # "Change the time" names a detail without giving it.
        is_unsaid = "question" not in request.signals and not request.details
        unsaid = [slot for slot in request.asks if slot in topic.details and is_unsaid]
        if slots := bookings.missing(topic) or unsaid:
            return search.ask(slots[0])._replace(slots=tuple(slots))
        if len({topic.details[slot] for slot in table.ride}) == 1:
            return self.say("That would start and end at one place.", search.ask(table.ride[1]))
        changes, question = bookings.read_back(topic)
        same = [each for each in self.standing if each._replace(reference="") == question.books]
        if same and "more" not in request.signals:
            topic.end_booking(None)
            self.say("Nothing has changed.")
            return self.summarise(self.standing)
        return self.say(" ".join(changes), question)

    def _cancel(self, topic: ChatTopic, request: Request, standing: list[ChatBooking]) -> Question:
        if "everything" in request.signals and self.standing:
            return bookings.cancelling(self.standing)
        if topic.wants_booking and not topic.replaces and not (standing and request.mentioned):
            self.topics[topic.table.name] = ChatTopic(topic.table)
            return self._leave(bookings.cancelling(standing[:1]) if standing else MORE)
        if request.entities:
            standing = [b for b in standing if any(b.row in rows for rows in request.entities)]
        elif "named" not in request.signals:
            standing = standing or self.standing[-1:]
        return bookings.cancelling(standing[:1]) if standing else self.summarise(self.standing)
