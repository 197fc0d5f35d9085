"""The script's policy: from the user's acts to tool calls and the acts of a reply."""

from collections import defaultdict
from collections.abc import Generator, Sequence
from typing import Any

from multiwoz_gym import DOMAINS, Act
from multiwoz_gym.cambridge.ontology import BELIEF_SLOTS

Result = dict[str, Any]
Plan = Generator[dict[str, Any], Result, list[Act]]
"""Yields tool calls, is sent their results, and returns the acts to say."""

_ROUTE = ("departure", "destination", "day")
_TIMES = ("leave at", "arrive by")


class RulePolicy:
    """Keeps the state of one dialogue, and says only what the tools have returned."""

    def __init__(self) -> None:
        self.beliefs: dict[str, dict[str, str]] = defaultdict(dict)
        self.offers: dict[str, dict[str, str]] = {}
        """The row that was offered in each domain, by slot."""
        self.counts: dict[str, int] = {}
        """How many rows each domain's last search matched."""
        self._searched: dict[str, dict[str, str]] = {}
        self._booked: dict[str, tuple[dict[str, str], Result]] = {}
        self._last_turn: Sequence[Act] = ()

    def plan(self, user_acts: Sequence[Act]) -> Plan:
        """Work out the reply to a turn."""
        raised = list(dict.fromkeys(act[1] for act in user_acts if act[1] in DOMAINS))
        reply: list[Act] = []
        for domain in raised:
            own = [act for act in user_acts if act[1] == domain]
            informs = {slot: value for intent, _, slot, value in own if intent == "inform"}
            asked = [slot for intent, _, slot, _ in own if intent == "request"]
            if "name" in informs and informs["name"] == self.offers.get(domain, {}).get("name"):
                del informs["name"]  # It takes up the offer, and is no new constraint.
                if len(own) == 1 and domain != raised[0]:
                    continue
            tracked = BELIEF_SLOTS.get(domain, ())
            self.beliefs[domain].update({s: v for s, v in informs.items() if s in tracked})
            is_repeated = all(act in self._last_turn for act in own)
            if domain == "taxi":
                acts = yield from self._send_taxi()
            else:
                acts = yield from self._serve(domain, informs, asked, is_repeated)
            reply += [[intent, domain, slot, value] for intent, slot, value in acts]
        self._last_turn = user_acts
        return reply or [["reqmore", "general", "", ""]]

    def _given(self, domain: str, slots: Sequence[str]) -> dict[str, str]:
        belief = self.beliefs[domain]
        return {slot: belief[slot] for slot in slots if belief.get(slot, "dontcare") != "dontcare"}

    def _send_taxi(self) -> Plan:
        if not self._given("taxi", _TIMES):
            return [["request", slot, ""] for slot in _TIMES]
        car = yield from self._book("taxi", self._given("taxi", BELIEF_SLOTS["taxi"]))
        if "error" in car:
            return [["request", slot, ""] for slot in _TIMES]
        return [["inform", slot, car[slot]] for slot in ("type", "phone")]

    def _serve(
        self, domain: str, informs: dict[str, str], asked: list[str], is_repeated: bool
    ) -> Plan:
        slots = BELIEF_SLOTS.get(domain, ())
        details = [slot for slot in slots if slot.startswith("book ")]
        wanted = self._given(domain, [slot for slot in slots if slot not in details])
        if domain == "train" and not asked:
            missing = [slot for slot in _ROUTE if slot not in self.beliefs[domain]]
            has_time = self._given(domain, _TIMES) or self.beliefs[domain].keys() >= set(_TIMES)
            if missing := missing + ([] if has_time or is_repeated else list(_TIMES)):
                return [["request", slot, ""] for slot in missing]
        if wanted != self._searched.get(domain):
            yield from self._search(domain, wanted)
        if not (row := self.offers.get(domain)):
            return [["nooffer", "", ""]]
        books = "ref" in asked or any(slot in details for slot in informs)
        is_offer = is_repeated or not (asked or books) or any(slot in wanted for slot in informs)
        names = ("train id", *_TIMES) if domain == "train" else ("name", "department")
        # A wish that the user repeats was misheard, or was met without its knowing.
        told = [*(names if is_offer else ()), *(informs if is_repeated else ()), *asked]
        acts = [["inform", slot, row[slot]] for slot in dict.fromkeys(told) if slot in row]
        if books:
            acts += yield from self._take_booking(domain, row, details)
        return acts

    def _search(self, domain: str, wanted: dict[str, str]) -> Generator[Any, Result, None]:
        found = yield tool_call(f"find_{domain}", wanted)
        rows = rows_of(found)
        self._searched[domain], self.counts[domain] = wanted, found.get("count", 0)
        if domain == "train" or self.offers.get(domain) not in rows:
            self.offers[domain] = rows[0] if rows else {}

    def _take_booking(self, domain: str, row: dict[str, str], details: list[str]) -> Plan:
        given = self._given(domain, details)
        if missing := [slot for slot in details if slot not in given]:
            return [["request", slot, ""] for slot in missing]
        slot = "train id" if domain == "train" else "name"
        result = yield from self._book(domain, {slot: row[slot], **given})
        return [["inform", "ref", result["ref"]] if result.get("booked") else ["nobook", "", ""]]

    def _book(self, domain: str, values: dict[str, str]) -> Generator[Any, Result, Result]:
        if domain not in self._booked or self._booked[domain][0] != values:
            self._booked[domain] = values, (yield tool_call(f"book_{domain}", values))
        return self._booked[domain][1]


def rows_of(found: Result) -> list[dict[str, str]]:
    """Return the rows of a search's result, with their slots named as in acts."""
    return [{k.replace("_", " "): v for k, v in row.items()} for row in found.get("results", ())]


def tool_call(name: str, values: dict[str, str]) -> dict[str, Any]:
    """Return a call of a tool."""
    arguments = {s.replace(" ", "_"): int(v) if v.isdecimal() else v for s, v in values.items()}
    return {"name": name, "arguments": arguments}
