"""A person's conversation with a text agent, which has the tools of `MultiWOZText-v1`."""

import json
from typing import NamedTuple

from multiwoz_agents.language.chat import bookings
from multiwoz_agents.language.chat.consent import is_plain_yes
from multiwoz_agents.language.chat.spelling import plain
from multiwoz_agents.language.chat.tables import ChatTable
from multiwoz_agents.language.chat.topics import ChatBooking
from multiwoz_gym import InputError, World
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.english import listed
from multiwoz_gym.seeds import checked_seed
from multiwoz_gym.text.calls import checked_length, tool_answer
from multiwoz_gym.text.chats import BatchedTextAgent, TextAgent, text_agent_for
from multiwoz_gym.text.dialogue import booking_reference
from multiwoz_gym.text.env import MAX_CALLS
from multiwoz_gym.text.messages import ChatMessage, ParsedReply, Reply
from multiwoz_gym.text.toolbox import toolbox_of
from multiwoz_gym.text.tools import Tools


class DeskReply(NamedTuple):
    """What a text agent did with one line."""

    text: str
    """Its reply. It is empty if the agent said nothing, or did nothing but call tools."""
    calls: list[tuple[str, str]]
    """Each tool call that came before, with its result."""
    bookings: list[str]
    """A line for each booking that was really made, whatever the reply says."""
    cancellations: list[str]
    """The line of each booking that was really cancelled or replaced."""


class TextConversation:
    """Passes a person's lines to a text agent, and runs its tool calls.

    A call that books or cancels is held and read back, and runs only after a plain yes. As in the
    environment, a booking replaces the last one in its domain.

    :param agent: A text agent.
    :param seed: Picks the references, and the car that a ride gets.
    :param world: The world whose tools the agent has.
    """

    def __init__(
        self, agent: TextAgent | BatchedTextAgent, seed: int = 0, world: World = CAMBRIDGE
    ) -> None:
        self.world, self._toolbox = world, toolbox_of(world)
        self.messages: list[ChatMessage] = [
            {"role": "system", "content": self._toolbox.instructions}
        ]
        """The dialogue so far, as the agent is shown it."""
        self.found: dict[str, list[int]] = {}
        """The rows that searches have returned, the latest search first."""
        self.car = world.car(checked_seed(seed))
        """What can be told of the car that comes."""
        self._agent, self._seed, self._count = text_agent_for(agent, world), seed, 0
        self._standing: dict[str, tuple[ChatBooking, str]] = {}
        self._answer = DeskReply("", [], [], [])
        self._held: tuple[ParsedReply, list[ChatMessage]] | None = None
        self._proposed: list[str] = []
        self._agreed: list[str] = []

    def reply(self, line: str) -> DeskReply:
        """Return the agent's answer, or the read-back of what it wants to book or cancel.

        :param line: What the person said.
        """
        agrees = is_plain_yes(" ".join(plain(checked_length(line))))
        held, self._held, self._answer = self._held, None, DeskReply("", [], [], [])
        if held and agrees:
            # The agent goes on as if its call had just been answered.
            self._agreed = self._proposed
        else:
            self.messages += [*(held[1] if held else ()), {"role": "user", "content": line}]
            held = None
        while len(self._answer.calls) <= MAX_CALLS:
            reply, held, self._proposed = held[0] if held else ParsedReply(self._ask()), None, []
            answers = (tool_answer(Tools(self), action) for action in reply.actions)
            results, self._agreed = [answer[0] for answer in answers if answer], []
            if not results:  # The person has yet to answer.
                self.messages += reply.with_answers([("", "user")])[:1]
                return self._answer._replace(text=reply.actions[0])
            self._answer.calls.extend(zip(reply.actions, results, strict=True))
            messages = reply.with_answers([(result, "tool") for result in results])
            if self._proposed:
                question = f"Shall I {listed(self._proposed)}?"
                self._held = reply, [*messages, {"role": "assistant", "content": question}]
                return self._answer._replace(text=question)
            self.messages += messages
        self.messages.append({"role": "assistant", "content": ""})
        return self._answer

    def show(self, domain: str, rows: list[int], count: int) -> None:
        """Note the rows that a search returned.

        :param domain: The name of the domain that was searched.
        :param rows: The indices of the rows that the tool listed.
        :param count: How many rows matched in all.
        """
        self.found[domain] = [*rows, *self.found.get(domain, ())]

    def cancel(self, domain: str) -> bool:
        """Cancel a domain's booking for the tools, and return whether one stood.

        :param domain: The domain's name.
        """
        if domain not in self._standing:
            return False
        self._need_yes(f"cancel your booking of {bookings.described(self._standing[domain][0])}")
        self._answer.cancellations.append(self._standing.pop(domain)[1])
        return True

    def book(self, domain: str, row: int, details: dict[str, str]) -> str:
        """Make a booking for the tools, and return its reference.

        :param domain: The domain's name.
        :param row: The entity's place in its table.
        :param details: The value of each detail of the booking.
        """
        booking, old = (
            ChatBooking(ChatTable(self.world.domains[domain]), row, details),
            self._standing.get(domain),
        )
        instead = f", and cancel {bookings.described(old[0])}" if old else ""
        self._need_yes(f"book {bookings.described(booking)}{instead}")
        reference, self._count = booking_reference(self._seed, self._count), self._count + 1
        self._standing[domain] = booking, bookings.receipt(booking._replace(reference=reference))
        self._answer.cancellations.extend(old[1:] if old else ())
        self._answer.bookings.append(self._standing[domain][1])
        return reference

    def _need_yes(self, deed: str) -> None:
        if deed not in self._agreed:
            self._proposed.append(deed)
            raise InputError("Nothing was done, because the user has not said yes to this.")

    def _ask(self) -> Reply:
        messages = json.loads(json.dumps(self.messages))
        if isinstance(self._agent, BatchedTextAgent):
            return self._agent.reply_to_all([messages], self._toolbox.schemas())[0]
        return self._agent(messages, self._toolbox.schemas())
