"""A dialogue between a person and an agent, in which nothing is booked without a yes."""

import datetime
from typing import NamedTuple

import numpy as np

from multiwoz_agents.language.chat import bookings, wishes
from multiwoz_agents.language.chat.consent import Consent, answer_in, is_only_manners, says_goodbye
from multiwoz_agents.language.chat.desk import CHANGE, MORE, OPEN, Desk
from multiwoz_agents.language.chat.lexicon import SIGNALS, has
from multiwoz_agents.language.chat.observing import observe
from multiwoz_agents.language.chat.reading import Reader
from multiwoz_agents.language.chat.routing import Part, candidates, route
from multiwoz_agents.language.chat.spotting import Clause, spotter_of
from multiwoz_agents.language.chat.topics import ChatTopic, Question, Request
from multiwoz_gym import Act, ActName, Agent, InputError
from multiwoz_gym.domain.world import BeliefState, World
from multiwoz_gym.english import listed
from multiwoz_gym.english.grammar import with_article
from multiwoz_gym.evaluation.agent import Speaker
from multiwoz_gym.text.nlu import NLU
from multiwoz_gym.text.small_network import SmallNetwork
from multiwoz_gym.text.transcript import printable
from multiwoz_gym.worlds import WorldSource, load_world

MAX_LINE_LENGTH = 1000
TOO_LONG = f"Sorry, that is too long for me. Please keep to {MAX_LINE_LENGTH:,} characters."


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
        self._tables, self._today = self._spotter.tables, today or datetime.date.today()
        self._desk = Desk(self._spotter, self.world.car(seed), self._consult)
        self._recent = list(self._tables) if len(self._tables) == 1 else []
        self._question = OPEN
        self._postponed: list[Part] = []
        self._unplaced: list[Clause] = []  # Such as "something cheap", before its domain is known.
        self._said = np.zeros(len(self.world.system_acts), np.bool_)
        self._was_answered = self._was_warned = False
        self._turn = Reply("", [], [], [], [])
        self.over = False
        """Whether the person's last line ended the chat."""

    @property
    def bookings(self) -> list[str]:
        """The receipts of the bookings that stand."""
        return [printable(bookings.receipt(booking)) for booking in self._desk.standing]

    @property
    def belief(self) -> BeliefState:
        """The belief state that the agent's observation is made from."""
        belief = self.world.empty_belief()
        for name, slots in belief.items():
            slots |= {s: v for s, v in self._desk.topics[name].belief().items() if s in slots}
        return belief

    def reply(self, line: str) -> Reply:
        """Answer a line. One that asks for nothing leaves the dialogue where it was.

        :param line: What the person typed.
        """
        self._desk.sentences, self._turn = [], Reply("", [], [], [], [])
        if len(line) > MAX_LINE_LENGTH:
            return self._turn._replace(text=TOO_LONG)
        text, clauses = self._spotter.clauses(line, self._today)
        options = zip(("first", "second", "third"), self._question.options, strict=False)
        chosen = [own for place, (words, own) in options if has(f"{place}|{words or place}", text)]
        if len(chosen) == 1 and len(text.split()) < 6:
            text, clauses = self._spotter.clauses(chosen[0], self._today)
        question = self._respond(text, [*self._unplaced, *clauses])
        self.over, self._question = question is None, question or MORE
        sentences = [*self._desk.sentences, question.text if question else "Goodbye."]
        return self._turn._replace(text=printable(" ".join(dict.fromkeys(filter(None, sentences)))))

    def _respond(self, text: str, clauses: list[Clause]) -> Question | None:
        desk, asked, answer, self._unplaced = self._desk, self._question, answer_in(text), []
        is_asked, is_read_back = asked.kind not in ("more", "domain"), asked.kind == "confirm"
        part, *later = route(clauses, self._tables, self._recent, is_asked)
        part = Part(part.domain or self._guessed(text, clauses), part.clauses)
        if not part.domain:
            return None if says_goodbye(text, False, False) else self._ask_domain(text, clauses)
        is_own = [part.domain] == self._recent[:1]
        request = self._read(part, text, asked if is_own else None)
        is_idle = is_own and request.is_idle
        is_busy = is_read_back or not is_idle or bool(later)
        # The word may be in a name.
        leaves = says_goodbye(text, asked.kind == "more", is_busy) and not request.entities
        was_warned, self._was_warned = self._was_warned, leaves
        if leaves and not (is_read_back and answer is Consent.YES):
            is_sure = was_warned or answer is Consent.NO or not is_read_back
            return None if is_sure else desk.say("Before you go, that is not done yet.", asked)
        agrees = answer in (Consent.YES, Consent.OK) and asked.kind in ("offer", "closest", "slot")
        refuses = answer is Consent.NO and asked.kind != "more"
        if is_read_back and is_own and self._consents(answer, request):
            self._turn.cancellations.extend(printable(bookings.receipt(b)) for b in asked.cancels)
            question = desk.commit(asked)
            self._turn.bookings.extend(self.bookings[-1:] if asked.books else ())
            if request.asks:
                question = desk.serve(part.domain, Request(asks=request.asks), Consent.NONE, None)
        elif is_idle and not (later or agrees or refuses):
            question = self._small_talk(text, request, answer)
        else:
            question = desk.serve(part.domain, request, answer, asked if is_own else None)
            is_passed = not is_own or (answer is Consent.YES and question.kind != "confirm")
            if is_read_back and is_passed:
                desk.sentences.insert(0, "What I read back is not done yet.")
        self._was_answered = "question" in request.signals or bool(request.unknown)
        is_stuck = question.kind in (asked.kind, "offer", "more") and not any(desk.sentences)
        desk.say("Sorry, I can't answer that." * (is_stuck and "question" in request.signals))
        # A later request waits until this one is settled, or until the person moves on.
        self._postponed[:0] = later
        is_content = question.kind == "offer" and is_only_manners(text)
        moves_on = is_idle and not is_read_back and (bool(later) or is_content)
        while self._postponed and (moves_on or question.kind == "more"):
            part, moves_on, later = self._postponed.pop(0), False, []
            question = desk.serve(part.domain, self._read(part, text, None), Consent.NONE, None)
        for other in later[:1]:
            noun = "other " * (other.domain == part.domain) + self._tables[other.domain].words.noun
            desk.sentences.insert(0, f"I will come to the {noun} after this.")
        return question

    def _consents(self, answer: Consent, request: Request) -> bool:
        if answer is Consent.YES or (answer is Consent.OK and not self._was_answered):
            return bookings.agrees(self._question, request)
        # "Cancel it" is a yes to a cancellation.
        is_plain = request.signals == {"cancel"} and not (request.mentioned or request.unknown)
        return is_plain and answer is Consent.NONE and not self._question.books

    def _guessed(self, text: str, clauses: list[Clause]) -> str:
        """The domain that the NLU hears in a line that names none."""
        if not self._model or len(text.split()) < 4 or candidates(clauses, self._tables)[1:]:
            return ""
        domains = {act[1] for act in self._model.understand([(text, [])])[0]} & {*self._tables}
        return domains.pop() if len(domains) == 1 else ""

    def _ask_domain(self, text: str, clauses: list[Clause]) -> Question:
        if able := candidates(clauses, self._tables):
            self._unplaced = clauses
            nouns = (with_article(self._tables[name].words.noun) for name in able)
            return Question("domain", f"Is that for {listed(nouns, 'or')}?")
        self._unplaced = [clause for clause in clauses if has("<day>", clause.text())]
        if has(f"{SIGNALS['cancel']}|{SIGNALS['summary']}", text):
            self._desk.summarise([])
        return self._desk.say(introduction(self.world), OPEN)

    def _read(self, part: Part, text: str, asked: Question | None) -> Request:
        """Read a part, after any postponed one that the person now takes up."""
        request, topics, name = Request(), self._desk.topics, part.domain
        is_new = [name] != self._recent[:1]
        earlier = [each for each in self._postponed if each.domain == name and is_new][:1]
        self._postponed = [each for each in self._postponed if each not in earlier]
        self._recent = list(dict.fromkeys([name, *self._recent]))
        latest = [topics[each] for each in dict.fromkeys([*self._recent, *topics])]
        for clause in [clause for each in (*earlier, part) for clause in each.clauses]:
            wishes.read(Reader(clause, request, latest, asked), self.world.name, text)
        if self._model and "question" in request.signals and request.is_idle:
            (acts,) = self._model.understand([(text, [[["inform", name, "", ""]], []])])
            slots = topics[name].table.columns if topics[name].focus is not None else ()
            request.asks = [act[2] for act in acts if act[0] == "request" and act[2] in slots]
        return request

    def _small_talk(self, text: str, request: Request, answer: Consent) -> Question:
        asked, signals, say = self._question, request.signals, self._desk.say
        if "amend" in signals and asked.kind in ("confirm", "more"):
            return CHANGE
        if signals & {"help", "waiting", "question"}:
            return say(introduction(self.world) * ("help" in signals), asked)
        if asked.kind == "which" and "everything" in signals:
            return say("I can take only one at a time.", asked)
        if asked.kind == "confirm":
            return say("That is not done yet, since I need a plain yes.", asked)
        if has("thanks", text):
            return say("You're welcome.", MORE if asked.kind == "offer" else asked)
        if asked.kind == "more" and answer is Consent.YES:
            return OPEN
        hint = f" {introduction(self.world)}" * (asked.kind in ("domain", "search"))
        return say(f"Sorry, I didn't understand that.{hint}" * (answer is Consent.NONE), asked)

    def _consult(self, topic: ChatTopic, request: Request) -> list[ActName]:
        """Return the allowed acts that the agent chooses about a topic."""
        table, name, belief = topic.table, topic.table.name, self.belief
        domain, own = self.world.domains[name], belief.get(name, {})
        told = [*request.wishes, *request.details, *[table.name_slot] * bool(request.entities)]
        heard = [["inform", name, slot, own[slot]] for slot in told if own.get(slot)]
        heard += [["request", name, slot, ""] for slot in request.asks if slot in domain.by_name]
        heard = heard or [["inform", name, domain.no_slot, ""]]
        counts = {each: len(t.table.matches(t.wishes)) for each, t in self._desk.topics.items()}
        booked = {booking.table.name for booking in self._desk.standing}
        observation, legal = observe(self.world, heard, self._said, belief, counts, booked)
        self._said = self._speaker.choose(observation, legal) & legal
        chosen, rows = self.world.action_to_acts(self._said), topic.matches()[:3]
        rows = list(dict.fromkeys(rows if topic.focus not in rows else [topic.focus or 0, *rows]))
        self._turn.heard.extend(heard)
        for act in chosen:
            value = "?" if act.intent == "request" else "none"
            if act.domain == name and act.slot == domain.count_slot:
                value = str(counts[name])
            elif act.domain == name and act.number.isdigit() and act.slot in table.columns:
                cells = [table.cell(row, act.slot) for row in rows[int(act.number) - 1 :]]
                value = "".join(cells[:1]) or own.get(act.slot) or "unknown"
            self._turn.said.append([act.intent, act.domain, act.slot, value])
        return [act for act in chosen if act.domain == name]
