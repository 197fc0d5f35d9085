"""A dialogue between a person and an agent, in which nothing is booked without a yes."""

import datetime
from dataclasses import replace
from typing import NamedTuple

from multiwoz_agents.language.chat import bookings
from multiwoz_agents.language.chat.amounts import AmountReader
from multiwoz_agents.language.chat.consent import Answer, answer_in, is_only_manners, says_goodbye
from multiwoz_agents.language.chat.lexicon import SIGNALS, has
from multiwoz_agents.language.chat.observing import observe
from multiwoz_agents.language.chat.routing import Part, candidates, route
from multiwoz_agents.language.chat.searching import Search
from multiwoz_agents.language.chat.spotting import Clause, spotter_of
from multiwoz_agents.language.chat.tables import ANY
from multiwoz_agents.language.chat.topics import Booking, Question, Request, Topic
from multiwoz_gym import Act, ActName, Agent, InputError
from multiwoz_gym.domain.world import BeliefState, World, reference_of
from multiwoz_gym.english import listed
from multiwoz_gym.english.grammar import with_article
from multiwoz_gym.evaluation.agent import Speaker
from multiwoz_gym.text.nlu import NLU
from multiwoz_gym.text.small_network import SmallNetwork
from multiwoz_gym.text.transcript import printable
from multiwoz_gym.worlds import WorldSource, load_world

MAX_LINE_LENGTH = 1000
TOO_LONG = f"Sorry, that is too long for me. Please keep to {MAX_LINE_LENGTH:,} characters."
_MORE = Question("more", "Can I help with anything else?")
_OPEN = Question("domain", "What are you looking for?")
_IDLE = {
    "greeting",
    "waiting",
    "repeat",
    "question",
    "several",
    "plural",
    "yes or no",
    "everything",
    "more",
    "amend",
    "help",
    "first",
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


def introduction(world: World) -> str:
    """Return a sentence that says what the chat can find."""
    first, *others = tables = spotter_of(world).tables.values()
    labels = [column.label for column in first.searched if not others][:8]
    by = f", by {listed(labels, 'or')}" if labels else ""
    return printable(f"I can help you find {listed(table.words.nouns for table in tables)}{by}.")


class Conversation:
    """One chat, driven a line at a time.

    The agent decides what to ask and what to tell unasked. The chat around it names and lists
    what was found, answers questions, and reads each booking back before it makes, changes or
    cancels it.

    :param agent: Anything with Stable-Baselines3's `predict`.
    :param model: The NLU, which knows only Cambridge. The default is the shipped one.
    :param seed: Picks the car that a ride gets.
    :param today: The date that "today" and "tomorrow" count from. The default is the real one.
    :param world: The world to talk about. By default that is the agent's own, or else Cambridge.
    """

    def __init__(
        self,
        agent: Agent,
        model: NLU | None = None,
        seed: int = 0,
        today: datetime.date | None = None,
        world: WorldSource = None,
    ) -> None:
        self.world = load_world(world or getattr(agent, "world", None))
        """The world that the chat is about."""
        if model and not self.world.is_cambridge:
            raise InputError(f"An NLU knows only Cambridge, so give none for {self.world.name}.")
        self._model = model or (NLU(SmallNetwork()) if self.world.is_cambridge else None)
        self._speaker, self._spotter = Speaker(agent, world=self.world), spotter_of(self.world)
        self._car, self._today = self.world.car(seed), today or datetime.date.today()
        self._tables = self._spotter.tables
        self._topics = {name: Topic(table) for name, table in self._tables.items()}
        self._recent = list(self._tables) if len(self._tables) == 1 else []
        self._standing: list[Booking] = []
        self._question: Question | None = None
        self._postponed: list[Part] = []
        self._unplaced: list[Clause] = []  # Such as "something cheap", before its domain is known.
        self._said: list[Act] = []
        self._was_answered = self._was_warned = False
        self._sentences: list[str] = []
        self._turn = Reply("", [], [], [], [])
        self.over = False
        """Whether the person's last line ended the chat."""

    @property
    def bookings(self) -> list[str]:
        """The receipts of the bookings that stand."""
        return [printable(bookings.receipt(booking)) for booking in self._standing]

    @property
    def belief(self) -> BeliefState:
        """The belief state that the agent's observation is made from."""
        belief = self.world.empty_belief()
        for name, slots in belief.items():
            slots |= {s: v for s, v in self._topics[name].belief().items() if s in slots}
        return belief

    def reply(self, line: str) -> Reply:
        """Answer a line. One that asks for nothing leaves the dialogue where it was.

        :param line: What the person typed.
        """
        if len(line) > MAX_LINE_LENGTH:
            return Reply(TOO_LONG, [], [], [], [])
        asked, self._sentences, self._turn = self._question, [], Reply("", [], [], [], [])
        text, clauses = self._spotter.clauses(line, self._today)
        if asked and len(text.split()) < 6:
            options = [
                own
                for place, (p, own) in enumerate(asked.options)
                if has(f"{p or '0^'}|{('first', 'second', 'third')[place]}", text)
            ]
            text, clauses = (
                self._spotter.clauses(options[0], self._today)
                if len(options) == 1
                else (text, clauses)
            )
        self._question = self._respond(text, clauses, asked)
        self.over = self._question is None
        self._was_answered = has(r"<question>|\?", text) and not has(
            SIGNALS["book"] + r"(?: \w+)* \?", text
        )
        sentences = [*self._sentences, self._question.text if self._question else "Goodbye."]
        return self._turn._replace(text=printable(" ".join(dict.fromkeys(filter(None, sentences)))))

    def _respond(self, text: str, clauses: list[Clause], asked: Question | None) -> Question | None:
        answer, kind = answer_in(text), asked.kind if asked else ""
        is_asked = kind not in ("", "more", "domain")
        clauses, self._unplaced = [*self._unplaced, *clauses], []
        parts = route(clauses, self._tables, self._recent, is_asked)
        if not parts[0].domain:
            parts[0] = parts[0]._replace(domain=self._guessed(text))
        if not parts[0].domain:
            return None if says_goodbye(text, False, False) else self._without_domain(text, clauses)
        request = self._read(parts[0], text, asked)
        is_own = [parts[0].domain] == self._recent[:1]
        is_idle = is_own and not (
            request.searches
            or request.details
            or request.asks
            or request.checks
            or request.unknown
            or request.doubt
            or request.signals - _IDLE
        )
        if says_goodbye(
            text, kind == "more", kind == "confirm" or not is_idle or len(parts) > 1
        ) and not (kind == "confirm" and answer is Answer.YES):
            if kind != "confirm" or self._was_warned or answer is Answer.NO:
                return None
            self._was_warned = True
            self._sentences.append("Before you go, that has not been done yet.")
            return asked
        self._was_warned = False
        is_other = request.mentioned or request.signals & {"first", "other", "back", "named"}
        if (
            asked
            and asked.cancels
            and not asked.books
            and answer is Answer.NO
            and is_other
            and len(text.split()) < 7
            and not has("keep|want|need", text)
        ):
            request.signals.add("cancel")  # "No, the Friday one."
        if asked and kind == "confirm" and is_own and self._agrees(asked, answer, request):
            self._commit(asked)
            rest = Request(
                asks=request.asks,
                checks=request.checks,
                signals=request.signals & {"summary", "describe"},
            )
            question = (
                self._serve(parts[0].domain, rest, Answer.NONE, None)
                if rest != Request()
                else _MORE
            )
        elif (
            is_idle
            and len(parts) == 1
            and (
                answer in (Answer.NONE, Answer.APPROVAL)
                or kind == "more"
                or (kind in ("search", "domain", "which", "") and answer is not Answer.NO)
                or (kind == "confirm" and answer is Answer.OK)
            )
        ):
            question = self._small_talk(text, request, answer, asked or _OPEN)
        else:
            question = self._serve(
                parts[0].domain,
                request,
                answer if is_own else Answer.NONE,
                asked if is_own else None,
            )
        if "question" in request.signals and not self._sentences and question.kind != "slot":
            self._sentences.append(
                "Sorry, I can't answer that." * (question == asked or question.kind != "confirm")
            )
        is_done = is_idle and answer is not Answer.YES
        self._postponed[:0] = parts[1:]
        while self._postponed and (
            question.kind == "more"
            or (is_done and len(parts) > 1)
            or (
                question.kind == "offer"
                and (
                    (len(parts) > 1 and self._tables[parts[1].domain].ride)
                    or (is_only_manners(text) and is_done)
                )
            )
        ):
            part, is_done, parts = self._postponed.pop(0), False, parts[:1]
            self._sentences += ["That is not booked."] * (question.kind == "confirm")
            question = self._serve(part.domain, self._read(part, text, None), Answer.NONE, None)
        if len(parts) > 1:
            noun = (
                "other " * (parts[1].domain == parts[0].domain)
                + self._tables[parts[1].domain].words.noun
            )
            self._sentences.insert(0, f"I will come to the {noun} after this.")
        return question

    def _guessed(self, text: str) -> str:
        """The domain that the NLU hears in a line that names none."""
        acts = (
            self._model.understand([(text, [])])[0] if self._model and len(text.split()) > 3 else []
        )
        domains = {domain for _, domain, _, value in acts if domain in self._tables}
        is_vague = len(candidates(self._spotter.clauses(text, self._today)[1], self._tables)) > 1
        return domains.pop() if len(domains) == 1 and not is_vague else ""

    def _without_domain(self, text: str, clauses: list[Clause]) -> Question:
        if able := candidates(clauses, self._tables):
            self._unplaced = clauses
            nouns = (with_article(self._tables[name].words.noun) for name in able)
            return Question("domain", f"Is that for {listed(nouns, 'or')}?")
        if has(f"{SIGNALS['cancel']}|{SIGNALS['summary']}", text):
            self._sentences.append("Nothing is booked in this chat.")
        self._sentences.append(introduction(self.world))
        return _OPEN

    def _read(self, part: Part, text: str, asked: Question | None) -> Request:
        request, topic = Request(), self._topics[part.domain]
        names = dict.fromkeys([*self._recent, *self._topics])
        others = [self._topics[name] for name in names if name != part.domain]
        earlier = [
            p
            for p in self._postponed
            if p.domain == part.domain and [part.domain] != self._recent[:1]
        ][:1]
        self._postponed = [p for p in self._postponed if p not in earlier]
        asked = asked if [part.domain] == self._recent[:1] else None
        for clause in [c for each in (*earlier, part) for c in each.clauses]:
            AmountReader(clause, request, topic, others, asked).read(self.world.name, text)
        is_lost = "question" in request.signals and not (
            request.searches
            or request.asks
            or request.checks
            or request.unknown
            or request.signals - _IDLE - {"named"}
        )
        if self._model and is_lost and topic.focus is not None:
            (acts,) = self._model.understand([(text, [[["inform", part.domain, "", ""]], []])])
            request.asks = [
                s for intent, _, s, _ in acts if intent == "request" and s in topic.table.columns
            ]
        return request

    def _agrees(self, asked: Question, answer: Answer, request: Request) -> bool:
        """Whether a line says yes to a read-back, and changes nothing of it."""
        if answer is not Answer.YES and (answer is not Answer.OK or self._was_answered):
            return bool(
                not asked.books
                and "cancel" in request.signals
                and answer is Answer.NONE
                and not (request.names or request.mentioned or "everything" in request.signals)
            )
        table, row, details = asked.books or asked.cancels[0]
        wishes = [*request.wishes.items(), *((table.name_slot, name) for name in request.names)]
        refusals = {
            "other",
            "decline",
            "drop",
            "reverse",
            "restart",
            "list",
            *["cancel"] * bool(asked.books),
            *["more"] * bool(asked.cancels),
        }
        return (
            request.details.items() <= details.items()
            and all(wish is ANY or table.cell(row, slot) in wish.values for slot, wish in wishes)
            and not (
                request.order or request.picks or request.rows or request.doubt or request.checks
            )
            and not (request.unknown or request.signals & refusals)
        )

    def _commit(self, asked: Question) -> None:
        for booking in asked.cancels:
            self._standing.remove(booking)
            self._turn.cancellations.append(printable(bookings.receipt(booking)))
        table = (asked.books or asked.cancels[0]).table
        self._end_booking(self._topics[table.name], None if asked.books else False)
        if asked.books:
            self._standing.append(asked.books)
            self._turn.bookings.append(self.bookings[-1])
            self._sentences += [
                f"That is {'changed' if asked.cancels else 'booked'}.",
                self._proof(asked.books),
            ]
        else:
            self._sentences.append("That is cancelled.")

    def _proof(self, booking: Booking) -> str:
        if not booking.table.ride:
            return f"The reference is {reference_of(booking.row)}."
        columns = booking.table.columns
        text = listed(columns[slot].words.statement(value) for slot, value in self._car.items())
        return f"{text[0].upper()}{text[1:]}."

    def _end_booking(self, topic: Topic, wants_booking: bool | None) -> None:
        topic.wants_booking, topic.replaces, topic.read_back = wants_booking, None, None

    def _small_talk(self, text: str, request: Request, answer: Answer, asked: Question) -> Question:
        signals = request.signals
        if "amend" in signals and asked.kind in ("confirm", "more"):
            return Question("search", "What would you like to change?")
        if signals & {"help", "greeting"}:
            self._sentences.append(introduction(self.world))
        elif has("thanks", text) and asked.kind != "confirm":
            self._sentences.append("You're welcome.")
            return _MORE if asked.kind == "offer" else asked
        elif asked.kind == "more" and answer in (Answer.YES, Answer.OK):
            return _MORE if answer is Answer.OK else Question("more", "What else can I do for you?")
        elif (asked.kind == "confirm" and answer is not Answer.NONE) or (
            is_only_manners(text) and asked.kind == "confirm"
        ):
            self._sentences.append("That has not been done yet, since I need a plain yes.")
        elif "repeat" not in signals and "question" in signals:
            self._sentences.append("Sorry, I can't answer that.")
        elif not (signals & {"waiting", "repeat"} or answer is not Answer.NONE):
            self._sentences.append("Sorry, I didn't understand that.")
        return asked

    def _serve(
        self, domain: str, request: Request, answer: Answer, asked: Question | None
    ) -> Question:
        """Carry out one request, and return the next question."""
        if "restart" in request.signals or ("drop" in request.signals and not request.searches):
            old = self._topics[domain]
            self._topics[domain] = (
                replace(old, wants_booking=False, replaces=None, read_back=None)
                if old.replaces
                else Topic(old.table)
            )
            if not request.searches:
                self._sentences.append(
                    "All right. Any bookings that you made still stand."
                    if self._standing
                    else "All right."
                )
                return _OPEN if "restart" in request.signals else _MORE
        topic, signals = self._topics[domain], request.signals
        table, was_current = topic.table, [domain] == self._recent[:1]
        self._recent = list(dict.fromkeys([domain, *self._recent]))
        standing = bookings.meant([b for b in self._standing if b.table is table], request)
        if "cancel" in signals:
            return self._cancel(topic, request, standing, was_current)
        if signals & {"summary", "reference"} and not ("book" in signals or request.details):
            self._summarise(
                standing[:1] if standing and "summary" not in signals else self._standing
            )
            if not (request.asks or request.checks) or table.ride:
                return asked or _MORE
        if asked and (question := self._take_answer(topic, request, answer, asked)):
            return question
        self._choose_booking(topic, request, standing)
        if request.unknown:
            words = listed((f'"{word}"' for word in dict.fromkeys(request.unknown)), "or")
            self._sentences.append(f"I can't find anything about {words} in my records.")
        if "book" in signals and not table.is_bookable:
            self._sentences.append(f"I can't book {table.words.nouns}.")
        search = Search(self._spotter.world, topic, request, self._sentences)
        if table.ride:
            self._consult(topic, request)
            if request.asks and not request.details:
                self._sentences.append(
                    self._proof(standing[0]) if standing else "I will know more once it is booked."
                )
            return request.doubt or self._book(search, asked)
        search.update()
        acts = self._consult(topic, request)
        if request.doubt:
            return request.doubt
        if (
            request.unknown
            and not (request.searches or "recommend" in signals)
            and (topic.focus is None or not request.details)
        ):
            search.answer()
            if topic.focus is None and not topic.listed and not (asked and asked.slots):
                labels = [column.label for column in table.searched][:6]
                self._sentences.append(f"I can search by {listed([*labels, 'name'], 'or')}.")
            return asked or (
                _MORE if topic.focus is not None else Question("search", "What would you like?")
            )
        self._sentences += ["I have left that out of the search."] * bool(
            request.unknown and request.searches and "question" not in signals
        )
        is_aside = (
            not request.searches
            and (request.asks or request.checks)
            and not signals & {"list", "values", "count"}
            and (topic.focus is not None or topic.listed)
        )
        if is_aside and topic.focus is None:
            signals.add("several")
        question = None if is_aside else search.run(acts)
        if not question:
            search.answer()
        if (
            is_aside
            and asked
            and not (request.details or "book" in signals or answer is Answer.YES)
            and not any(table.columns[s].is_booking for s in request.asks)
        ):
            return asked
        return question or (
            Question("which", "Which one would you like?")
            if topic.focus is None
            else self._book(search, asked)
        )

    def _take_answer(
        self, topic: Topic, request: Request, answer: Answer, asked: Question
    ) -> Question | None:
        """Apply a yes, a no or "any" to the last question. Return the next, if that is all."""
        table, signals = topic.table, request.signals
        is_bare = not (
            request.searches
            or request.details
            or request.asks
            or request.doubt
            or signals & {"list", "more", "reverse", "book"}
        )
        says_yes = answer in (Answer.YES, Answer.OK) or (
            asked.kind == "closest" and "indifferent" in signals
        )
        is_open = ("indifferent" in signals or (answer is Answer.NO and is_bare)) and not table.ride
        for column in (table.columns[slot] for slot in asked.slots[:1] if asked.kind == "slot"):
            if column.slot.kind == "yes-no" and says_yes and column.name not in request.wishes:
                request.wishes[column.name] = column.wish(["yes"])
            elif is_open and column in table.searched and column.name not in table.required:
                request.wishes.setdefault(column.name, ANY)
        if (
            topic.unmet
            and not (request.wishes or request.names or request.picks or request.rows)
            and (
                says_yes or request.details or request.order or signals & {"book", "list", "other"}
            )
        ):
            topic.wishes = {s: wish for s, wish in topic.wishes.items() if s not in topic.unmet}
            labels, topic.unmet = (
                listed(table.columns[slot].words.topic() for slot in topic.unmet),
                [],
            )
            self._sentences.append(f"I have dropped your wish about {labels}.")
        elif (
            asked.kind == "offer"
            and says_yes
            and not (request.asks or request.checks or (request.searches and not request.names))
        ):
            signals.add("book")
        if answer is not Answer.NO or not is_bare or request.wishes or request.unknown:
            return None
        if asked.kind == "confirm" and asked.cancels:
            self._end_booking(topic, False)
            topic.focus, topic.details = asked.cancels[0].row, dict(asked.cancels[0].details)
            self._sentences.append("All right, your booking stays as it was.")
            return _MORE
        if asked.kind in ("confirm", "closest") and "decline" not in signals:
            topic.wants_booking, topic.focus = None, None if topic.unmet else topic.focus
            self._sentences += ["I have not booked that."] * (asked.kind == "confirm")
            return Question("search", "What would you like to change?")
        self._end_booking(topic, False)
        self._sentences.append("All right.")
        return _MORE

    def _choose_booking(self, topic: Topic, request: Request, standing: list[Booking]) -> None:
        """Take a line's details, for a change to a booking that stands or for a new one."""
        table, signals = topic.table, request.signals
        ends = [column.name for column in table.route]
        signals -= set() if ends else {"back"}
        if ends and signals & {"back", "reverse"}:
            cells = {
                s: table.columns[s].wish([table.cell(topic.focus, s)])
                for s in ends
                if topic.focus is not None and not table.ride
            }
            for own, new in (
                (topic.wishes | cells, request.wishes),
                (topic.details, request.details),
            ):
                if not new.keys() & {*ends} or "back" in signals:
                    new |= {a: own[b] for a, b in (ends, ends[::-1]) if b in own and a not in new}  # type: ignore[misc]
        has_route = bool(ends) and {*ends} <= {*request.wishes, *request.details}
        is_another = bool(signals & {"more", "back"}) or (
            has_route and not signals & {"amend", "reverse"} and not topic.wants_booking
        )
        if is_another and (standing or "back" in signals):
            is_kept = topic.replaces is not None and "more" in signals
            self._end_booking(
                topic, True if "back" in signals or request.names or is_kept else None
            )
            if ends and not is_kept:
                topic.wishes = {
                    s: w
                    for s, w in topic.wishes.items()
                    if s in table.required and s not in ends and "back" in signals
                }
                topic.order, topic.details = None, {} if table.ride else topic.details
                topic.asked.clear()
        elif standing and not topic.wants_booking and "question" not in signals:
            old = standing[0]
            is_same = not request.searches and (topic.focus or 0) in [b.row for b in standing]
            is_same |= any(
                table.cell(old.row, table.name_slot) in name.values for name in request.names
            )
            changes = not request.details.items() <= old.details.items()
            is_moved = (
                bool(table.journey) and request.searches and not request.wishes.keys() & {*ends}
            )
            if (
                (is_same and changes)
                or is_moved
                or ("amend" in signals and (changes or request.searches or request.asks))
            ):
                topic.replaces, topic.wants_booking = old, True
                topic.focus, topic.details = old.row, dict(old.details)
                topic.wishes |= {
                    s: table.columns[s].wish([table.cell(old.row, s)]) for s in table.required
                }
        if table.ride and request.details.keys() & (times := {c.name for c in table.times}):
            topic.details = {s: value for s, value in topic.details.items() if s not in times}
        topic.details |= request.details
        if "decline" in signals:
            self._sentences += ["All right, I have not booked that."] * bool(topic.wants_booking)
            self._end_booking(topic, False)
        elif request.details or "book" in signals or (table.ride and not standing):
            topic.wants_booking = True

    def _book(self, search: Search, asked: Question | None) -> Question:
        """Take the next step towards a booking of the focus."""
        topic, table, request = search.topic, search.table, search.request
        if not table.is_bookable:
            return _MORE
        if topic.unmet:
            return Question("closest", "Would that do?")
        is_booked = any(b.table is table and b.row == (topic.focus or 0) for b in self._standing)
        if not topic.wants_booking:
            if is_booked or topic.wants_booking is False or table.ride:
                return _MORE
            party = (table.party.name,) if table.party else ()
            return Question("offer", f"Would you like to book {table.words.books or 'it'}?", party)
        # "Change the time" names a detail without giving it.
        unsaid = [
            s
            for s in request.asks
            if s in topic.details and "amend" in request.signals and not request.details
        ]
        if slots := unsaid or bookings.missing(topic):
            return search.ask(slots[0])._replace(slots=tuple(slots))
        if len({topic.details[slot] for slot in table.ride}) == 1:
            self._sentences.append("That would start and end at the same place.")
            return search.ask(table.ride[1])
        changes, question = bookings.read_back(topic)
        if question.books in self._standing and "more" not in request.signals:
            self._end_booking(topic, None)
            self._summarise([question.books])  # type: ignore[list-item]
            return _MORE
        self._sentences += changes
        return question

    def _cancel(
        self, topic: Topic, request: Request, standing: list[Booking], was_current: bool
    ) -> Question:
        if "everything" in request.signals and self._standing:
            return bookings.cancelling(self._standing)
        if topic.wants_booking and not topic.replaces and not (standing and request.mentioned):
            self._topics[topic.table.name] = Topic(topic.table)
            self._sentences.append("All right, I have not booked that.")
            return bookings.cancelling(standing[:1]) if standing else _MORE
        if request.names:
            standing = [
                b
                for b in standing
                if topic.table.cell(b.row, topic.table.name_slot) in request.mentioned
            ]
        elif was_current and "named" not in request.signals:
            standing = standing or self._standing[-1:]
        if standing:
            return bookings.cancelling(standing[:1])
        self._sentences.append("I have no such booking from this chat.")
        return _MORE

    def _summarise(self, some: list[Booking]) -> None:
        said = [f"You have booked {bookings.described(b)}. {self._proof(b)}" for b in some]
        self._sentences += said or ["Nothing is booked in this chat."]

    def _consult(self, topic: Topic, request: Request) -> list[ActName]:
        """Return the allowed acts that the agent chooses about a topic."""
        table, belief, domain = topic.table, self.belief, self.world.domains[topic.table.name]
        told = [*request.wishes, *request.details, *[table.name_slot] * bool(request.names)]
        values = {slot: belief.get(table.name, {}).get(slot, "") for slot in told}
        heard = [["inform", table.name, slot, value] for slot, value in values.items() if value]
        heard += [
            ["request", table.name, s, ""]
            for s in dict.fromkeys([*request.asks, *request.checks])
            if s in domain.by_name
        ]
        heard = heard or [["inform", table.name, domain.no_slot, ""]]
        counts = {name: len(own.table.matches(own.wishes)) for name, own in self._topics.items()}
        booked = {booking.table.name for booking in self._standing}
        observation, legal = observe(self.world, heard, self._said, belief, counts, booked)
        chosen = self.world.action_to_acts(self._speaker.choose(observation, legal) & legal)
        rows, self._said = sorted(topic.matches()[:3], key=lambda row: row != topic.focus), []
        for act in chosen:
            value = "?" if act.intent == "request" else "none"
            if act.domain == table.name and act.number.isdigit():
                cells = [
                    table.cell(row, act.slot)
                    for row in rows[int(act.number) - 1 :]
                    if act.slot in table.columns
                ]
                value = (
                    str(counts[table.name])
                    if act.slot == domain.count_slot
                    else "".join(cells[:1]) or topic.belief().get(act.slot, value)
                )
            self._said.append([act.intent, act.domain, act.slot, value])
        self._turn.heard.extend(heard)
        self._turn.said.extend(self._said)
        return [act for act in chosen if act.domain == table.name]
