"""Carrying out one request: a search, a question, or a step towards a booking."""

from collections.abc import Callable

from multiwoz_agents.language.chat import bookings
from multiwoz_agents.language.chat.consent import Answer
from multiwoz_agents.language.chat.searching import CHANGE, WHICH, Search
from multiwoz_agents.language.chat.spotting import Spotter
from multiwoz_agents.language.chat.tables import ANY
from multiwoz_agents.language.chat.topics import Booking, Question, Request, Topic
from multiwoz_gym import ActName
from multiwoz_gym.domain.world import reference_of
from multiwoz_gym.english import listed

MORE = Question("more", "Can I help with anything else?")
OPEN = Question("domain", "What are you looking for?")
Consulting = Callable[[Topic, Request], list[ActName]]


class Desk:
    """Holds the topics and the bookings. Only `commit` makes or cancels one."""

    def __init__(self, spotter: Spotter, car: dict[str, str], consult: Consulting) -> None:
        self._world, self._car, self._consult = spotter.world, car, consult
        self.topics = {name: Topic(table) for name, table in spotter.tables.items()}
        self.standing: list[Booking] = []
        self.sentences: list[str] = []

    def say(self, sentence: str, then: Question = MORE) -> Question:
        """Add a sentence to the reply, and return the question that is to follow it."""
        self.sentences.append(sentence)
        return then

    def commit(self, agreed: Question) -> None:
        """Make or cancel what was read back."""
        for booking in agreed.cancels:
            self.standing.remove(booking)
        table = (agreed.books or agreed.cancels[0]).table
        self.topics[table.name].end_booking(None if agreed.books else False)
        if agreed.books:
            self.standing.append(agreed.books)
            done = "changed" if agreed.cancels else "booked"
            self.say(f"That is {done}. {self._proof(agreed.books)}")
        else:
            self.say("That is cancelled.")

    def _proof(self, booking: Booking) -> str:
        if not booking.table.ride:
            return f"The reference is {reference_of(booking.row)}."
        text = listed(booking.table.words.slots[s].statement(v) for s, v in self._car.items())
        return f"{text[0].upper()}{text[1:]}."

    def summarise(self, some: list[Booking]) -> Question:
        """Say what is booked."""
        said = [f"You have booked {bookings.described(b)}. {self._proof(b)}" for b in some]
        return self.say(" ".join(said) or "Nothing is booked in this chat.")

    def serve(
        self, name: str, request: Request, answer: Answer, asked: Question | None
    ) -> Question:
        """Return the next question. `answer` is to `asked`, which was about the same domain."""
        topic, signals = self.topics[name], request.signals
        if "restart" in signals or ("drop" in signals and not request.searches):
            topic = self.topics[name] = topic if topic.replaces else Topic(topic.table)
            topic.end_booking(False if topic.replaces else None)
            if not request.searches:
                still = " Your bookings still stand." * bool(self.standing)
                return self.say(f"All right.{still}", OPEN if "restart" in signals else MORE)
        standing = bookings.meant([b for b in self.standing if b.table is topic.table], request)
        if "cancel" in signals:
            return self._cancel(topic, request, standing)
        if signals & {"summary", "reference"} and not ("book" in signals or request.details):
            self.summarise(standing[:1] if standing and "summary" not in signals else self.standing)
            if not request.inquires or topic.table.ride:
                return asked or MORE
        if asked and (question := self._take_answer(topic, request, answer, asked)):
            return question
        if "decline" in signals and topic.wants_booking:
            self.say("All right, I have not booked that.")
        bookings.take_details(topic, request, standing)
        if request.unknown:
            words = listed((f'"{word}"' for word in dict.fromkeys(request.unknown)), "or")
            self.say(f"I can't find anything about {words} in my records.")
        if "book" in signals and not topic.table.is_bookable:
            self.say(f"I can't book {topic.table.words.nouns}.")
        search = Search(self._world, topic, request, self.sentences)
        if not topic.table.ride:
            return self._search(search, answer, asked)
        self._consult(topic, request)
        if request.asks and not request.details:
            self.say(self._proof(standing[0]) if standing else "I will know once it is booked.")
        return request.doubt or self._book(search)

    def _search(self, search: Search, answer: Answer, asked: Question | None) -> Question:
        topic, table, request = search.topic, search.table, search.request
        search.update()
        acts, signals = self._consult(topic, request), request.signals
        if request.doubt:
            return request.doubt
        has_entity = topic.focus is not None or bool(topic.listed)
        goes_on = request.searches or "recommend" in signals or (has_entity and request.details)
        if request.unknown and not goes_on:
            is_open = signals & {"question", "yes or no"} == {"question"}
            signals |= {"describe"} if is_open else set()  # The answer may be there in other words.
            search.answer()
            if has_entity or (asked and asked.slots):
                return asked or MORE
            labels = listed([*(column.label for column in table.searched[:6]), "name"], "or")
            return self.say(f"I can search by {labels}.", OPEN._replace(kind="search"))
        if request.unknown and request.searches and "question" not in signals:
            self.say("I have left that out of the search.")
        is_fact = has_entity and (request.inquires or signals & {"describe", "name"})
        if is_fact and not (request.searches or signals & {"list", "values", "count"}):
            signals |= {"several"} if topic.focus is None else set()
            search.answer()
            books = request.details or "book" in signals or answer is Answer.YES
            if asked and not (books or any(table.columns[s].is_booking for s in request.asks)):
                return asked
        elif question := search.run(acts):
            return question
        else:
            search.answer()
        return WHICH if topic.focus is None else self._book(search)

    def _take_answer(
        self, topic: Topic, request: Request, answer: Answer, asked: Question
    ) -> Question | None:
        """Apply a yes, a no or "any" to the last question. Return the next, if that is all."""
        table, signals = topic.table, request.signals
        says_more = request.searches or request.details or request.asks or request.doubt
        says_no = answer is Answer.NO and not (says_more or request.unknown)
        says_no &= not signals & {"list", "more", "reverse", "book"}
        says_yes = answer in (Answer.YES, Answer.OK)
        is_open = (says_no or "indifferent" in signals) and not table.ride
        column = table.columns[asked.slots[0]] if asked.kind == "slot" else None
        if column and column.slot.kind == "yes-no" and says_yes:
            request.wishes.setdefault(column.name, column.wish(["yes"]))
        elif column and column in table.searched and is_open and column.name not in table.required:
            request.wishes.setdefault(column.name, ANY)
        goes_on = bool(says_yes or request.details or request.order)
        goes_on |= bool(signals & {"book", "list", "other", "indifferent", "count"})
        if topic.unmet and goes_on and not (request.wishes or request.names_entity):
            dropped = listed(table.columns[slot].words.topic() for slot in topic.unmet)
            self.say(f"I have dropped your wish about {dropped}.")
            topic.wishes = {s: wish for s, wish in topic.wishes.items() if s not in topic.unmet}
            topic.unmet = []
        elif asked.kind == "offer" and says_yes and not request.inquires:
            signals |= {"book"} if request.names or not request.searches else set()
        if not says_no or request.wishes:
            return None
        if asked.kind in ("confirm", "closest") and not (asked.cancels or "decline" in signals):
            topic.wants_booking, topic.focus = None, None if topic.unmet else topic.focus
            return self.say("I have not booked that." * (asked.kind == "confirm"), CHANGE)
        topic.end_booking(False)
        if asked.cancels and asked.cancels[0].table is table:
            topic.focus, topic.details = asked.cancels[0].row, dict(asked.cancels[0].details)
        return self.say("Your booking stays as it was." if asked.cancels else "All right.")

    def _book(self, search: Search) -> Question:
        """Take the next step towards a booking of the focus."""
        topic, table, request = search.topic, search.table, search.request
        if topic.unmet:
            return Question("closest", "Would that do?")
        if not (table.is_bookable and topic.wants_booking):
            is_booked = any(b.table is table and b.row == topic.focus for b in self.standing)
            if is_booked or topic.wants_booking is False or not table.details:
                return MORE
            party = (table.party.name,) if table.party else ()
            return Question("offer", f"Would you like to book {table.words.books or 'it'}?", party)
        # "Change the time" names a detail without giving it.
        is_unsaid = "amend" in request.signals and not request.details
        unsaid = [slot for slot in request.asks if slot in topic.details and is_unsaid]
        if slots := unsaid or bookings.missing(topic):
            return search.ask(slots[0])._replace(slots=tuple(slots))
        if len({topic.details[slot] for slot in table.ride}) == 1:
            return self.say("That would start and end at one place.", search.ask(table.ride[1]))
        changes, question = bookings.read_back(topic)
        if question.books and question.books in self.standing and "more" not in request.signals:
            topic.end_booking(None)
            return self.summarise([question.books])
        return self.say(" ".join(changes), question)

    def _cancel(self, topic: Topic, request: Request, standing: list[Booking]) -> Question:
        table = topic.table
        if "everything" in request.signals and self.standing:
            return bookings.cancelling(self.standing)
        if topic.wants_booking and not topic.replaces and not (standing and request.mentioned):
            self.topics[table.name] = Topic(table)
            self.say("All right, I have not booked that.")
            return bookings.cancelling(standing[:1]) if standing else MORE
        if request.names:
            names = request.mentioned
            standing = [b for b in standing if table.cell(b.row, table.name_slot) in names]
        elif "named" not in request.signals:
            standing = standing or self.standing[-1:]
        if standing:
            return bookings.cancelling(standing[:1])
        return self.say("I have no such booking from this chat.")
