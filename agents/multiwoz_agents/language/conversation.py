"""A dialogue between a person, in English, and an agent, in acts."""

import re
from typing import NamedTuple

from multiwoz_gym import Act, Agent, RuleTracker, Vectorizer
from multiwoz_gym.domain.database import TABLES
from multiwoz_gym.domain.ontology import BeliefState, empty_belief
from multiwoz_gym.evaluation.agent import Speaker
from multiwoz_gym.seeds import Stream
from multiwoz_gym.text.nlu import NLU
from multiwoz_gym.text.values import ground
from multiwoz_gym.words import say

MAX_LINE_LENGTH = 1000
NOT_UNDERSTOOD = (
    "Sorry, I found no request in that. "
    "Tell me what you need, such as a cheap hotel in the north or a train to Ely on Monday."
)
TOO_LONG = f"Sorry, that is too long for me. Please keep to {MAX_LINE_LENGTH:,} characters."
# The corpus's labels mostly skip a time written as 9:15, and so the model learns to.
_SHORT_TIME = re.compile(r"(?<![\w:.])(?=\d:\d\d\b(?! ?[ap]\.?m))", re.IGNORECASE)
_TAXI_ORDERS = (("inform", "taxi", "type"), ("inform", "taxi", "phone"))
_TRAIN_COLUMNS = ("trainID", "departure", "leaveAt", "destination", "arriveBy", "day")


class Reply(NamedTuple):
    text: str
    heard: list[Act]
    """The person's acts, as the model understood them."""
    said: list[Act]
    bookings: list[str]
    """What this turn booked. An agent may book a place without ever naming it."""


class Conversation:
    """The same tracker, observation and mask as in training, with a person for the user."""

    def __init__(self, agent: Agent, model: NLU, seed: int = 0) -> None:
        self._speaker, self._model, self._seed = Speaker(agent), model, seed
        self._tracker, self._vectorizer, self._rng = RuleTracker(), Vectorizer(), Stream(seed)
        self._turns: list[list[Act]] = []
        self._booked: set[str] = set()
        self._receipts: list[str] = []
        self.belief: BeliefState = empty_belief()
        self.over = False

    def reply(self, line: str) -> Reply:
        """Answer a line. One that holds no act leaves the dialogue where it was."""
        if len(line) > MAX_LINE_LENGTH:
            return Reply(TOO_LONG, [], [], [])
        (acts,) = self._model.understand([(_SHORT_TIME.sub("0", line), self._turns)])
        heard = [ground(act) for act in acts]
        if not heard:
            return Reply(NOT_UNDERSTOOD, [], [], [])
        # The environment ends at a goodbye, so no agent has learnt to answer one.
        self.over = ["bye", "general", "", ""] in heard
        said = [["bye", "general", "none", "none"]] if self.over else self._act(heard)
        self._turns += [heard, said]
        self._booked.update(domain for intent, domain, *_ in said if intent == "book")
        # `book` adds a reference even if the agent gives one too.
        once = list(dict.fromkeys(map(tuple, said)))
        text = say(once, "system", self._rng) or say([["reqmore", "general", "", ""]], "system")
        return Reply(text, heard, said, self._new_receipts(said))

    def _act(self, heard: list[Act]) -> list[Act]:
        last_said = self._turns[-1] if self._turns else []
        self.belief = self._tracker.update(heard, last_said)
        observation, legal = self._vectorizer.observe(self.belief, heard, last_said, self._booked)
        allowed = self._speaker.choose(observation, legal) & legal
        return self._vectorizer.say(allowed, self.belief, self._seed, self._rng)

    def _new_receipts(self, said: list[Act]) -> list[str]:
        known = len(self._receipts)
        for intent, domain, slot, value in said:
            # The benchmark has no booking for a taxi: telling its car or its phone orders it.
            if intent == "book" or (intent, domain, slot) in _TAXI_ORDERS:
                receipt = self._receipt(domain, value)
                if receipt not in self._receipts:
                    self._receipts.append(receipt)
        return self._receipts[known:]

    def _receipt(self, domain: str, reference: str) -> str:
        details = [
            f"{slot.removeprefix('book ')} {value or 'not given'}"
            for slot, value in self.belief[domain].items()
            if slot.startswith("book ") or (domain == "taxi" and value)
        ]
        for row in TABLES.get(domain, ()):
            if row["Ref"] == reference:
                columns = _TRAIN_COLUMNS if domain == "train" else ("name",)
                place = " ".join(row[column] for column in columns)
                details = [place, *details, f"reference {reference}"]
        return f"{domain}: {', '.join(details)}"
