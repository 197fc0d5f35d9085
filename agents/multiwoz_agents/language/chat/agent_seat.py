"""The agent's place in a chat: it gets the observation and the mask that it was trained on."""

from collections.abc import Iterable

from multiwoz_agents.language.chat.search import Search, cell
from multiwoz_gym import Act, ActName, Agent, action_to_acts
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.world import BeliefState
from multiwoz_gym.engines.convlab.vectorizer import Vectorizer
from multiwoz_gym.evaluation.agent import Speaker


class AgentSeat:
    """Asks an agent what it would say next.

    :param agent: Anything with Stable-Baselines3's `predict`.
    """

    def __init__(self, agent: Agent) -> None:
        self._speaker, self._vectorizer = Speaker(agent), Vectorizer()
        self.said: list[Act] = []

    def choose(
        self, heard: list[Act], search: Search, belief: BeliefState, booked: Iterable[str]
    ) -> list[ActName]:
        """Return the allowed acts that the agent chooses about a domain, and keep all in `said`.

        :param heard: The person's acts.
        :param search: The state of the domain that they are about.
        :param belief: The belief state of all domains.
        :param booked: The domains in which a booking stands.
        """
        observation, legal = self._vectorizer.observe(belief, heard, self.said, booked)
        chosen = action_to_acts(self._speaker.choose(observation, legal) & legal)
        self.said = [[act.intent, act.domain, act.slot, _value(act, search)] for act in chosen]
        return [act for act in chosen if act.domain == search.domain]


def belief_of(searches: Iterable[Search]) -> BeliefState:
    """Return the belief state, which has room for one value a slot.

    :param searches: The state of each domain that was talked about.
    """
    belief = CAMBRIDGE.empty_belief()
    for search in searches:
        slots = belief.get(search.domain, {})
        for slot in slots.keys() & search.wishes.keys():
            slots[slot] = search.value(slot) or "dontcare"
            if len(search.wishes[slot]) > 1 and (rows := search.matches()):
                slots[slot] = cell(search.domain, search.focus or rows[0], slot)
    return belief


def _value(act: ActName, search: Search) -> str:
    if not act.number.isdigit() or act.domain != search.domain:
        return act.number.replace("1", "none")
    rows = search.matches()
    if act.slot == "choice":
        return str(len(rows))
    rows.sort(key=lambda row: row != search.focus)
    row = rows[int(act.number) - 1 :][:1]
    return (cell(act.domain, row[0], act.slot) if row else "") or search.value(act.slot) or "none"
