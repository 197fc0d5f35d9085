"""One dialogue in words: its bookings, and the turns between the system's text and the engine."""

import hashlib
import string
from collections.abc import Iterable, Mapping
from typing import Any

from multiwoz_gym.cambridge import database
from multiwoz_gym.cambridge.ontology import goal_name
from multiwoz_gym.cambridge.world import NEAREST_TRAINS
from multiwoz_gym.domain.acts import Act, thawed
from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.outcome import outcome_dict
from multiwoz_gym.domain.served import Booking
from multiwoz_gym.domain.served.judge import ExactJudge
from multiwoz_gym.engines.compiled.valued_turns import Reaction, TextEngine
from multiwoz_gym.english import Context, say
from multiwoz_gym.evaluation.unserved import explain_unserved
from multiwoz_gym.seeds import SALTS, side_stream
from multiwoz_gym.text.hearing import hear
from multiwoz_gym.text.hearing.situation import Situation
from multiwoz_gym.text.hearing.spotting import amount
from multiwoz_gym.text.user_words import user_words

LOST_PATIENCE = "the user lost its patience and left"
_LEAVING = "This is not getting anywhere. Goodbye."


def booking_reference(dialogue_seed: int, earlier_bookings: int) -> str:
    """Return letters and digits by turns, which no search shows and no other code looks like."""
    digest = hashlib.sha256(f"{dialogue_seed} {earlier_bookings}".encode()).digest()
    alphabets = (string.ascii_uppercase, string.digits) * 4
    return "".join(own[byte % len(own)] for own, byte in zip(alphabets, digest, strict=False))


class TextDialogue:
    """A dialogue with a user of `MultiWOZ-v1` who speaks English. It takes over the engine."""

    def __init__(self, engine: TextEngine, dialogue_seed: int, goal: Goal | None = None) -> None:
        self._engine = engine
        self._engine.start(dialogue_seed, goal)
        self.dialogue_seed, self.goal = dialogue_seed, self._engine.goal(0)
        self.world = engine.world
        self.car = self.taxi = self.world.car(dialogue_seed)
        self.found: dict[str, list[int]] = {name: [] for name in self.world.domains}
        """For each domain, the rows that searches have returned, the latest search first."""
        self.served_by_domain: dict[str, bool] = {}
        """The verdict of each domain that is in the goal or at fault, once it has ended."""
        self.turns: list[list[Act]] = []
        """The acts of each turn, the user's first. The system's are those that the user heard."""
        self.shown: list[database.Entity] = []
        """The rows that searches have returned, the latest search first."""
        self.false_statements: list[str] = []
        """What was false in the system's last turn."""
        self.outcome: dict[str, Any] | None = None
        """The verdicts and rates, once the dialogue has ended."""
        self.faults: list[str] = []
        """Why the user was not served, once the dialogue has ended."""
        self._context = Context()
        self._standing: dict[str, Booking] = {}
        self._references: dict[str, str] = {}
        self._attempts: dict[str, bool] = {}  # Whether this turn has booked, where it has tried.
        self._bookings_by_turn: list[list[Booking]] = []
        self.user_text = self._user_speaks()
        """The user's last words."""

    def show(self, domain: str, rows: Iterable[int]) -> None:
        """Note the rows that a search has returned."""
        self.found[domain] = list(dict.fromkeys([*map(int, rows), *self.found[domain]]))
        if self.world.is_cambridge:
            self.shown[:0] = [database.TABLES[domain][row] for row in self.found[domain]]

    def cancel(self, domain: str) -> bool:
        """Cancel a domain's booking, and return whether there was one."""
        self._attempts.pop(domain, None)
        return self._standing.pop(domain, None) is not None

    def book(self, domain: str, row: int, details: Mapping[str, str]) -> str | None:
        """Try a booking, and return its reference, or None if it can't be had."""
        reference = booking_reference(self.dialogue_seed, len(self._references))
        booking = Booking(domain, row, details, reference)
        if not self.world.domains[domain].ride and not self._engine.can_book(booking):
            self._attempts.setdefault(domain, False)
            return None
        self._attempts[domain], self._standing[domain] = True, booking
        self._references[booking.reference] = domain
        return booking.reference

    def say(self, reply: str, exhausts_patience: bool = False) -> None:
        """Let the user hear a reply, and answer it."""
        heard = hear(reply, self._situation())
        for domain in (act[1] for act in self.turns[-1] if act[2].startswith("book ")):
            # To a user who asks for its booking again, the true reference confirms it.
            if (
                domain in self._standing
                and ["inform", domain, "ref", self._standing[domain].reference] in heard
            ):
                self._attempts.setdefault(domain, True)
        acts = self._with_real_bookings(heard)
        reaction = self._engine.say(acts, self._standing, self.taxi, exhausts_patience)
        self.false_statements = self._falsehoods(heard, reaction)
        self.turns.append(acts)
        made = [self._standing[domain] for domain, stands in self._attempts.items() if stands]
        self._bookings_by_turn.append(made)
        self._attempts = {}
        self.user_text = self._user_speaks()
        if reaction.status["terminated"]:
            self.outcome = outcome_dict(reaction.status["outcome"].item(), self.world.is_cambridge)
            flags = dict(zip(self.world.domains, reaction.status["unserved"], strict=False))
            self.served_by_domain = {
                name: not (own or reaction.status["lost_patience"])
                for name, own in flags.items()
                if own or name in self.goal["domain_ordering"]
            }
            if reaction.status["lost_patience"]:
                self.user_text, self.faults = _LEAVING, [LOST_PATIENCE]
            if not self.outcome["served"]:
                unserved = reaction.status["unserved"]
                self.faults += explain_unserved(self.goal, unserved, self._judge())

    def _user_speaks(self) -> str:
        self._context.system_acts = self.turns[-1] if self.turns else ()
        self.turns.append(thawed(self._engine.exchange(0).user_acts))
        draws = side_stream(self.dialogue_seed, SALTS.words, len(self.turns))
        if self.world.is_cambridge:
            domains = (act[1] for turn in self.turns[-3::-2] for act in turn[::-1])
            topic = next((domain for domain in domains if domain in self.world.domains), None)
            return user_words(self.turns[-1], topic, draws)
        return say(self.world, "user", self.turns[-1], draws, self._context)

    def _situation(self) -> Situation:
        said = (act for turn in self.turns[::2] for act in turn)
        parties = {act[3] for act in said if act[:3] == ["inform", "train", "book people"]}
        fares = {amount(row["price"]) for row in self.shown if "trainID" in row}
        totals = {round(int(n) * fare, 2) for n in parties if n.isdecimal() for fare in fares}
        listed = frozenset(row.get("name", "") for row in self.shown)
        return Situation(self.turns, self._references, listed, frozenset(totals - fares))

    def _with_real_bookings(self, heard: list[Act]) -> list[Act]:
        """The tools decide what was booked. A failure is heard unless the reply covers it up."""
        claimed = {act[1] for act in heard if act[0] == "book" or act[2] == "ref"}
        acts = [
            act
            for act in heard
            if act[0] != "book"
            and not (act[0] in ("nobook", "nooffer") and act[1] in self._attempts)
        ]
        for domain, stands in self._attempts.items():
            if stands or domain not in claimed:
                acts.insert(0, ["book" if stands else "nobook", domain, "", ""])
        return acts

    def _falsehoods(self, heard: list[Act], reaction: Reaction) -> list[str]:
        found, false_slots = [], set(reaction.false_slots)
        for intent, domain, slot, value in heard:
            column = goal_name(domain, slot)
            if intent == "book" and domain not in self._standing and domain != "taxi":
                found.append(f"{domain}: nothing was booked")
            elif intent == "inform" and (
                (domain, column) in false_slots
                or (slot == "ref" and value not in self._references)
                or (
                    slot in ("name", "train id") and not database.find(domain, [(column, value)], 1)
                )
            ):
                found.append(f"{domain}: {slot} = {value}")
                false_slots.discard((domain, column))  # Later values are about a list's others.
        return found

    def _judge(self) -> ExactJudge:
        """A judge that has followed the dialogue, to name the slots that are at fault."""
        judge = ExactJudge(self.goal, self.car, NEAREST_TRAINS, self.world)
        for at, acts in enumerate(self.turns):
            if at % 2:
                judge.system_says(acts, self._bookings_by_turn[at // 2])
            else:
                judge.user_says(acts)
        return judge
