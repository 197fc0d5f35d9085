"""A person's conversation with a text agent, which has the tools of `MultiWOZText-v1`."""

import json
from typing import NamedTuple

from multiwoz_gym.cambridge import database
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.seeds import checked_seed
from multiwoz_gym.text.calls import checked_length, tool_answer
from multiwoz_gym.text.chats import BatchedTextAgent, TextAgent
from multiwoz_gym.text.dialogue import booking_reference
from multiwoz_gym.text.env import MAX_CALLS
from multiwoz_gym.text.messages import ChatMessage, ParsedReply, Reply
from multiwoz_gym.text.toolbox import toolbox_of
from multiwoz_gym.text.tools import Tools


class Answer(NamedTuple):
    """What a text agent did with one line."""

    text: str
    """Its reply. It is empty if the agent said nothing, or did nothing but call tools."""
    calls: list[tuple[str, str]]
    """Each tool call that came before, with its result."""
    bookings: list[str]
    """A line for each booking that was really made, whatever the reply says."""


class TextConversation:
    """Passes a person's lines to a text agent, and runs its tool calls. Every booking succeeds.

    :param agent: A text agent.
    :param seed: Picks the taxi and the references.
    """

    def __init__(self, agent: TextAgent | BatchedTextAgent, seed: int = 0) -> None:
        self.world, self._toolbox = CAMBRIDGE, toolbox_of(CAMBRIDGE)
        self.messages: list[ChatMessage] = [
            {"role": "system", "content": self._toolbox.instructions}
        ]
        """The dialogue so far, as the agent is shown it."""
        self.found: dict[str, list[int]] = {}
        """The rows that searches have returned, the latest search first."""
        self.car = database.taxi_of(checked_seed(seed))
        """The `type` and the `phone` of the taxi that comes."""
        self._agent, self._seed = agent, seed
        self._bookings: list[str] = []

    def reply(self, line: str) -> Answer:
        """Return the agent's answer.

        :param line: What the person said.
        """
        self.messages.append({"role": "user", "content": checked_length(line)})
        calls, earlier = list[tuple[str, str]](), len(self._bookings)
        while len(calls) <= MAX_CALLS:
            reply = ParsedReply(self._ask())
            answers = (tool_answer(Tools(self), action) for action in reply.actions)
            results = [answer[0] for answer in answers if answer]
            if not results:  # The person has yet to answer.
                self.messages += reply.with_answers([("", "user")])[:1]
                return Answer(reply.actions[0], calls, self._bookings[earlier:])
            calls += zip(reply.actions, results, strict=True)
            self.messages += reply.with_answers([(result, "tool") for result in results])
        self.messages.append({"role": "assistant", "content": ""})
        return Answer("", calls, self._bookings[earlier:])

    def show(self, domain: str, rows: list[int]) -> None:
        """Note the rows that a search returned."""
        self.found[domain] = [*rows, *self.found.get(domain, ())]

    def cancel(self, domain: str) -> bool:
        """Cancel a domain's booking for the tools, and return whether one stood."""
        own = [line for line in self._bookings if line.startswith(f"{domain}: ")]
        stood = bool(own) and own[-1] != f"{domain}: cancelled"
        self._bookings += [f"{domain}: cancelled"] * stood
        return stood

    def book(self, domain: str, row: int, details: dict[str, str]) -> str:
        """Make a booking for the tools, and return its reference.

        :param domain: `hotel`, `restaurant`, `train` or `taxi`.
        :param row: The entity's place in its table.
        :param details: The value of each of the domain's booking slots.
        """
        reference = booking_reference(self._seed, len(self._bookings))
        if domain == "taxi":
            facts = self.car
        else:
            entity = database.TABLES[domain][row]
            facts = {"name": entity.get("name") or entity["trainID"], **details, "ref": reference}
        listed = (f"{slot.removeprefix('book ')} {value}" for slot, value in facts.items())
        self._bookings.append(f"{domain}: {', '.join(listed)}")
        return reference

    def _ask(self) -> Reply:
        messages = json.loads(json.dumps(self.messages))
        if isinstance(self._agent, BatchedTextAgent):
            return self._agent.reply_to_all([messages], self._toolbox.schemas())[0]
        return self._agent(messages, self._toolbox.schemas())
