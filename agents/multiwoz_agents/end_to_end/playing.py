"""One dialogue in play: from what the model writes to tool calls, and to a filled-in reply."""

import re
from collections import Counter
from collections.abc import Generator, Mapping, Sequence
from typing import Any

from multiwoz_agents.end_to_end import notation
from multiwoz_agents.end_to_end.beliefs import Beliefs
from multiwoz_agents.end_to_end.notation import END, REPLY, RESULT, BareAct
from multiwoz_gym.cambridge.database import TABLES
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.text.toolbox import toolbox_of

ToolCalls = list[dict[str, Any]]
Steps = Generator[str | ToolCalls, Any, str]
"""Yields a prompt and is sent its continuation, or yields calls and is sent their results."""

_TOOLS = toolbox_of(CAMBRIDGE)
_BOOKABLE = {tool.domain.name for tool in _TOOLS.tools.values() if tool.verb == "book"}
_MARK = re.compile(r"<[a-z]+>")
_SENTENCE_END = re.compile(r"(?<=[.?!]) ")
_FACILITIES = {"parking": "parking", "internet": "wifi"}


class ToolRunner:
    """Runs the tools for a model. It decides nothing: the model writes, and this looks up.

    :param opening: A token to put before each turn, or nothing.
    """

    def __init__(self, opening: str = "") -> None:
        self.sequence = ""
        """The dialogue so far, in the notation."""
        self._opening, self._beliefs = opening, Beliefs()
        self._searched: dict[str, dict[str, str]] = {}
        self._found: dict[str, dict[str, Any]] = {}
        self._booked: dict[str, dict[str, str]] = {}

    def turn(self, words: str) -> Steps:
        self.sequence += self._opening + notation.write_user(words)
        belief = _up_to_a_mark((yield self.sequence))
        changes = notation.read_changes(belief)
        self._beliefs.update(changes)
        tabled = [domain for domain in changes if domain in TABLES]
        yield from self._search(tabled)
        counts = {domain: self._found[domain].get("count", 0) for domain in tabled}
        self.sequence += belief + notation.write_matches(counts)

        response = yield self.sequence
        written_acts = _up_to_a_mark(response)
        acts = list(notation.read_acts(written_acts))
        # The acts may speak of a domain that the belief left out, and a value needs a source.
        yield from self._search([domain for _, domain, _ in acts if domain in TABLES])
        booked = yield from self._book([d for i, d, _ in acts if i == "book" and d in _BOOKABLE])
        self.sequence += written_acts + notation.write_result(booked)
        if booked or response.endswith(RESULT):
            response = REPLY + (yield self.sequence)
        reply = _up_to_a_mark(response.partition(REPLY)[2])
        self.sequence += reply + END
        return self._filled(reply, acts, [*changes])

    def _search(self, domains: Sequence[str]) -> Generator[ToolCalls, Any, None]:
        wanted = {domain: self._beliefs.constraints(domain) for domain in domains}
        if new := {d: own for d, own in wanted.items() if own != self._searched.get(d)}:
            results = yield [_TOOLS.call("find", domain, own) for domain, own in new.items()]
            self._searched |= new
            self._found |= zip(new, results, strict=True)

    def _book(self, domains: Sequence[str]) -> Generator[ToolCalls, Any, list[bool]]:
        calls = {}
        for domain in domains:
            slot = "train id" if domain == "train" else "name"
            first = (self._rows(domain) or [{}])[0]
            named = {slot: first[slot]} if slot in first else {}
            values = self._beliefs.constraints(domain) if domain == "taxi" else named
            calls[domain] = _TOOLS.call("book", domain, values | self._beliefs.details(domain))
        results = (yield [*calls.values()]) if calls else []
        for domain, result in zip(calls, results, strict=True):
            if result.get("booked"):
                self._booked[domain] = result
        return [bool(result.get("booked")) for result in results]

    def _rows(self, domain: str) -> list[dict[str, str]]:
        return _TOOLS.rows(domain, self._found[domain]) if domain in self._found else []

    def _filled(self, reply: str, acts: Sequence[BareAct], domains: Sequence[str]) -> str:
        """A sentence whose placeholder has no value is left out, since nothing may be invented."""
        told = [(domain, slot) for intent, domain, slot in acts if intent != "request"]
        domains = [*(domain for domain, _ in told), *domains]
        mentions: Counter[tuple[str, str]] = Counter()

        def value(found: re.Match[str]) -> str:
            """A slot's placeholders go to its acts in order. The second is of the second row."""
            slot = found[1]
            owners = [domain for domain, own in told if own == slot][:1]
            if owners:
                told.remove((owners[0], slot))
            for domain in owners or domains:
                if known := self._values(domain, slot, mentions[domain, slot]):
                    mentions[domain, slot] += 1
                    return f" {known}"
            return found[0]

        sentences = (notation.NAME.sub(value, each) for each in _sentences(reply))
        kept = (each.strip() for each in sentences if not notation.NAME.search(each))
        return re.sub(r"\bi\b", "I", " ".join(each[:1].upper() + each[1:] for each in kept))

    def _values(self, domain: str, slot: str, match: int) -> str | None:
        rows = self._rows(domain)
        known: Mapping[str, Any] = {
            **self._beliefs.constraints(domain),
            **self._beliefs.details(domain),
            **(rows[match % len(rows)] if rows else {}),
            **self._booked.get(domain, {}),
            "choice": self._found.get(domain, {}).get("count"),
        }
        if (value := known.get(slot)) is None:
            return None
        if slot in _FACILITIES:
            return f"{'no' if value == 'no' else 'free'} {_FACILITIES[slot]}"
        return str(value)


def _up_to_a_mark(text: str) -> str:
    return _MARK.split(text)[0]


def _sentences(reply: str) -> list[str]:
    return _SENTENCE_END.split(re.sub(r"(?<=[.?!])\[", " [", reply).strip())
