"""The script's policy: from the user's acts to tool calls and the acts of a reply."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence
from typing import Any

from multiwoz_gym import Act, World
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.schema import BOUNDS, Domain, Slot
from multiwoz_gym.english import Context, say
from multiwoz_gym.text.toolbox import toolbox_of

Result = dict[str, Any]
Values = dict[str, str]
Plan = Generator[dict[str, Any], Result, list[Act]]
"""Yields tool calls, is sent their results, and returns the acts to say."""


class RulePolicy:
    """Keeps the state of one dialogue, and says only what the tools have returned."""

    def __init__(self, world: World = CAMBRIDGE) -> None:
        self.world, self._toolbox = world, toolbox_of(world)
        self.beliefs: dict[str, Values] = defaultdict(dict)
        self.offers: dict[str, Values] = {}
        """The row that was offered in each domain, by slot."""
        self.counts: dict[str, int] = {}
        """How many rows each domain's last search matched."""
        self._searched: dict[str, Values] = {}
        self._booked: dict[str, tuple[Values, Result]] = {}
        self._last_turn: Sequence[Act] = ()
        self.topic = ""
        """The domain that was last spoken of."""

    def plan(self, user_acts: Sequence[Act]) -> Plan:
        raised = list(dict.fromkeys(act[1] for act in user_acts if act[1] in self.world.domains))
        reply: list[Act] = []
        for domain in map(self.world.domains.__getitem__, raised):
            own = [act for act in user_acts if act[1] == domain.name]
            informs = {slot: value for intent, _, slot, value in own if intent == "inform"}
            asked = [slot for intent, _, slot, _ in own if intent == "request"]
            name = domain.name_slot.name if domain.name_slot else ""
            if name in informs and informs[name] == self.offers.get(domain.name, {}).get(name):
                del informs[name]  # It takes up the offer, and is no new constraint.
                if len(own) == 1 and domain.name != raised[0]:
                    continue
            tracked = [slot.name for slot in domain.tracked]
            self.beliefs[domain.name].update({s: v for s, v in informs.items() if s in tracked})
            is_repeated = all(act in self._last_turn for act in own)
            if domain.ride:
                acts = yield from self._send_ride(domain, asked)
            else:
                acts = yield from self._serve(domain, informs, asked, is_repeated)
            reply += [[intent, domain.name, slot, value] for intent, slot, value in acts]
        self._last_turn, self.topic = user_acts, raised[-1] if raised else self.topic
        return reply or [["reqmore", "general", "", ""]]

    def words(self, acts: Sequence[Act]) -> str:
        said = []
        for intent, name, slot, value in acts:
            domain = self.world.domains.get(name)
            if domain and slot == domain.reference_slot:
                said.append(["book", name, "", ""])
            is_name = domain and domain.name_slot and slot == domain.name_slot.name
            said.append(["recommend" if is_name else intent, name, slot, value])
        # Without a topic, a reply about several domains names each of them.
        topic = self.topic if len({act[1] for act in acts}) == 1 else ""
        return say(self.world, "system", said, None, Context(topic))

    def _given(self, domain: Domain, slots: Iterable[Slot]) -> Values:
        belief = self.beliefs[domain.name]
        return {
            s.name: belief[s.name] for s in slots if belief.get(s.name, "dontcare") != "dontcare"
        }

    def _send_ride(self, domain: Domain, asked: list[str]) -> Plan:
        given = self._given(domain, domain.tracked)
        times = [slot.name for slot in domain.tracked if slot.kind == "time"]
        missing = [end for end in domain.ride or () if end not in given]
        if missing := missing + ([] if given.keys() & times else times):
            return [["request", slot, ""] for slot in missing]
        car = yield from self._book(domain, given)
        told = {slot: given[slot] for slot in asked if slot in given}
        told |= {slot.name: car[slot.name] for slot in domain.having("detail") if slot.name in car}
        return [["inform", *pair] for pair in told.items()]

    def _serve(self, domain: Domain, informs: Values, asked: list[str], is_repeated: bool) -> Plan:
        belief = self.beliefs[domain.name]
        wanted = self._given(domain, (slot for slot in domain.tracked if slot.role != "booking"))
        missing = [
            s.name for key in domain.required if (s := domain.columns[key]).name not in belief
        ]
        bounds = [slot.name for slot in domain.slots if slot.role in BOUNDS and domain.journey]
        if not (wanted.keys() & bounds or belief.keys() >= set(bounds) or is_repeated):
            missing += bounds
        if missing and not asked:
            return [["request", slot, ""] for slot in missing]
        earlier = self.offers.get(domain.name)
        if wanted != self._searched.get(domain.name):
            yield from self._search(domain, wanted)
        if not (row := self.offers.get(domain.name)):
            return [["nooffer", "", ""]]
        details = [slot.name for slot in domain.booking.values()]
        books = bool(details) and bool(domain.reference_slot in asked or informs.keys() & details)
        is_offer = is_repeated or row != earlier or not (asked or books) or informs.keys() & wanted
        naming = [*domain.having("name"), *map(domain.columns.__getitem__, domain.journey or ())]
        # A wish that the user repeats was misheard, or was met without its knowing.
        told = [*(s.name for s in naming if is_offer), *(informs if is_repeated else ()), *asked]
        acts = [["inform", slot, row[slot]] for slot in dict.fromkeys(told) if slot in row]
        if domain.name in self._booked:
            acts += [["inform", s, belief[s]] for s in asked if s in details and s in belief]
        if books:
            acts += yield from self._take_booking(domain, row[naming[0].name], details)
        return acts

    def _search(self, domain: Domain, wanted: Values) -> Generator[Any, Result, None]:
        found = yield self._toolbox.call("find", domain.name, wanted)
        rows = self._toolbox.rows(domain.name, found)
        self._searched[domain.name], self.counts[domain.name] = wanted, found.get("count", 0)
        # A name that several rows share stands for the first of them.
        is_ranked = domain.nearest or self._toolbox.indexes[domain.name].names_repeat
        if is_ranked or self.offers.get(domain.name) not in rows:
            self.offers[domain.name] = rows[0] if rows else {}

    def _take_booking(self, domain: Domain, name: str, details: list[str]) -> Plan:
        given = self._given(domain, domain.booking.values())
        if missing := [slot for slot in details if slot not in given]:
            return [["request", slot, ""] for slot in missing]
        result = yield from self._book(domain, {domain.having("name")[0].name: name, **given})
        if not result.get("booked"):
            return [["nobook", "", ""]]
        return [["inform", domain.reference_slot, result["ref"]]]

    def _book(self, domain: Domain, values: Values) -> Generator[Any, Result, Result]:
        booking = {**self.offers.get(domain.name, {}), **values}
        if domain.name not in self._booked or self._booked[domain.name][0] != booking:
            result = yield self._toolbox.call("book", domain.name, values)
            self._booked[domain.name] = booking, result
        return self._booked[domain.name][1]
