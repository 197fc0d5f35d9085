"""What human and simulated dialogues share on their way into the notation."""

from collections.abc import Iterable, Sequence

from multiwoz_agents.end_to_end import notation
from multiwoz_agents.end_to_end.beliefs import Beliefs
from multiwoz_agents.end_to_end.notation import BareAct, Changes, WrittenDialogue, WrittenTurn
from multiwoz_gym import DOMAINS, Act, Goal
from multiwoz_gym.cambridge import database
from multiwoz_gym.cambridge.ontology import BELIEF_SLOTS
from multiwoz_gym.domain.served.judge import ExactJudge


class DialogueWriter:
    """Writes one dialogue down, turn by turn.

    :param goal: The user's goal, which decides the rewards and is never written.
    """

    def __init__(self, goal: Goal) -> None:
        self.beliefs = Beliefs()
        self._wanted = set(goal["domain_ordering"])
        self._turns: list[WrittenTurn] = []
        self._score = 0.0

    def add(
        self,
        words: str,
        changes: Changes,
        user_acts: Sequence[Act],
        acts: Sequence[Act],
        reply: str,
        judge: ExactJudge,
    ) -> None:
        """Append an exchange.

        :param user_acts: The user's acts, which tell what domains the turn is about.
        :param judge: The judge, after it has followed the dialogue up to here.
        """
        raised = (act[1] for act in (*user_acts, *acts) if act[1] in DOMAINS)
        # In one order of slots, so that a model has none to guess.
        changes = {
            domain: {s: own[s] for s in BELIEF_SLOTS.get(domain, ()) if s in own}
            for domain in (*raised, *changes)
            for own in [changes.get(domain, {})]
        }
        self.beliefs.update(changes)
        counts = {
            domain: len(database.search(domain, self.beliefs.constraints(domain)))
            for domain in changes
            if domain in database.TABLES
        }
        context = notation.write_user(words) + notation.write_changes(changes)
        context += notation.write_matches(counts)
        booked = _bookings(acts)
        response = notation.write_acts(_chosen(acts, booked))
        response += notation.write_result([*booked.values()]) + notation.write_reply(reply)
        faults = judge.faults.keys()
        score = len(self._wanted - faults) / max(len(self._wanted | faults), 1)
        self._turns.append(WrittenTurn(context, response, score - self._score))
        self._score = score

    def dialogue(self) -> WrittenDialogue:
        return WrittenDialogue(self._turns, served=self._score == 1)


def _bookings(acts: Iterable[Act]) -> dict[str, bool]:
    """Whether each booking was made. Only a booking gives a reference, or a taxi's car."""
    booked = {}
    for intent, domain, slot, _ in acts:
        tells_the_car = domain == "taxi" and slot in ("type", "phone") and intent != "request"
        if domain in ("hotel", "restaurant", "taxi", "train"):
            if intent == "book" or tells_the_car:
                booked[domain] = True
            elif intent == "nobook":
                booked.setdefault(domain, False)
    return dict(sorted(booked.items()))


def _chosen(acts: Iterable[Act], booked: dict[str, bool]) -> list[BareAct]:
    """The acts are written before the booking is tried, so they must not give its result away."""
    chosen = [("book", domain, "") for domain in booked]
    chosen += [
        (intent, domain, slot)
        for intent, domain, slot, _ in acts
        if intent not in ("book", "nobook") and not (slot == "ref" and domain in booked)
    ]
    return sorted(chosen, key=lambda act: (act[1] == "general", act[1], act[0]))
