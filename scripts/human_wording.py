"""People's replies from a corpus, refilled with true values, to test how well the user hears."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from multiwoz_agents.demonstrations.corpus import turn_acts
from multiwoz_agents.text_agents.rule_policy import RulePolicy
from multiwoz_gym import DOMAINS, Act
from multiwoz_gym.cambridge.database import column_values
from multiwoz_gym.cambridge.ontology import BELIEF_SLOTS, goal_name
from multiwoz_gym.domain.values import DAYS
from multiwoz_gym.seeds import Stream

Point = tuple[str, str]
"""One thing that a reply does: an intent and a slot. The slot has its value if no blank can."""

_TELLING = ("inform", "recommend", "offerbook", "book")
_NEGATION = re.compile(r"n't|\b(?:no|not|neither|nor|without|unfortunately|sorry)\b", re.I)
_UNKNOWN_FEE = re.compile(r"n't|\bnot\b|unknown|\?|unavailable|unsure|information", re.I)
_CLAIM = re.compile(r"(?:\bhave|'ve|\bgot|\bis) (?:\w+ )?(?:booked|reserved)", re.I)
_FACILITIES = {"parking": "parking", "internet": "internet|wi.?fi"}
_COUNTS = "two three four five six seven eight nine ten several few many"
_MOST_EXTRAS = 3


class HumanWording:
    """Words the policy's replies as people did.

    A corpus turn becomes a template if each of its labelled values can be blanked out, and no
    other value is left in it, since that could be false here. A reply is one template with all
    its points, or else several. A template may add a few true traits of the entity.
    """

    def __init__(self, dialogues: Iterable[Mapping[str, Any]]) -> None:
        self._templates: dict[str, dict[frozenset[Point], list[str]]] = defaultdict(dict)
        self.counts: Counter[str] = Counter()
        """How many points were said in `human` words, and how many in the policy's `own`."""
        stray = _stray_values()
        for turn in (turn for dialogue in dialogues for turn in dialogue["turns"][1::2]):
            if found := _template(turn["utterance"], turn_acts(turn), stray):
                domain, points, text = found
                self._templates[domain].setdefault(points, []).append(text)

    def __len__(self) -> int:
        return sum(len(texts) for own in self._templates.values() for texts in own.values())

    def words(self, acts: Sequence[Act], policy: RulePolicy, draws: Stream) -> str:
        """Return a reply in English."""
        by_domain = groupby(acts, lambda act: act[1])
        parts = [(d, self._about(d, list(own), policy, draws)) for d, own in by_domain]
        return " ".join(f"About the {d}: {text}" if len(parts) > 1 else text for d, text in parts)

    def _about(self, domain: str, acts: list[Act], policy: RulePolicy, draws: Stream) -> str:
        needed = {
            _point(intent, slot, value): [intent, domain, slot, value]
            for intent, _, slot, value in acts
        }
        extras = _true_extras(domain, acts, policy)
        values = {**extras, **{slot: value for _, _, slot, value in acts}}
        allowed = {_point("inform", slot, value) for slot, value in extras.items()}
        sentences: list[str] = []
        while needed:
            first = next(iter(needed))
            fitting = [
                (len(points & needed.keys()), texts, points)
                for points, texts in self._templates[domain].items()
                if first in points
                and points <= allowed | needed.keys()
                and len(points - needed.keys()) <= (0 if sentences else _MOST_EXTRAS)
            ]
            if not fitting:
                sentences.append(policy.words([needed.pop(first)]))
                self.counts["own"] += 1
                continue
            most = max(count for count, *_ in fitting)
            best = [(text, points) for n, texts, points in fitting if n == most for text in texts]
            text, points = draws.choice(best)
            sentences.append(re.sub(r"<([a-z ]+)>", lambda blank: values[blank[1]], text))
            needed = {point: act for point, act in needed.items() if point not in points}
            self.counts["human"] += most
        return " ".join(sentences)


def _point(intent: str, slot: str, value: str) -> Point:
    is_worded = slot in _FACILITIES or (slot == "entrance fee" and value in ("free", "unknown"))
    return intent, f"{slot}={value}" if intent == "inform" and is_worded else slot


def _true_extras(domain: str, acts: list[Act], policy: RulePolicy) -> dict[str, str]:
    """What a reply may add without a lie or a repeated detail: the entity's name and traits."""
    if domain == "taxi" or not any(intent == "inform" for intent, *_ in acts):
        return {}
    row, slots = policy.offers[domain], ("train id", *BELIEF_SLOTS.get(domain, ()))
    extras = {slot: row[slot] for slot in slots if slot in row}
    if any(slot == "ref" for _, _, slot, _ in acts):
        extras |= {s: v for s, v in policy.beliefs[domain].items() if s.startswith("book ")}
    return extras | ({"choice": str(policy.counts[domain])} if policy.counts[domain] > 1 else {})


def _template(
    text: str, acts: list[Act], stray: re.Pattern[str]
) -> tuple[str, frozenset[Point], str] | None:
    domains = {domain for _, domain, _, _ in acts if domain in DOMAINS}
    if not domains and ["reqmore", "general"] in (act[:2] for act in acts):
        is_false = stray.search(text) or _CLAIM.search(text)
        return None if is_false else ("general", frozenset({("reqmore", "")}), text)
    if len(domains) != 1 or "<" in text:
        return None
    domain, points = domains.pop(), list[Point]()
    unworded = text = " ".join(text.split())
    own = sorted((act for act in acts if act[1] == domain), key=lambda act: -len(act[3]))
    for intent, _, slot, value in own:
        if intent not in _TELLING:
            points.append((intent, slot))
        elif slot in _FACILITIES:
            is_denied = _NEGATION.search(text)
            if is_denied and all(re.search(word, text, re.I) for word in _FACILITIES.values()):
                return None  # The labels don't say which of the two is denied.
            points.append(_point("inform", slot, "no" if is_denied else "yes"))
            unworded = re.sub(f"(?:free )?(?:{_FACILITIES[slot]})", "", unworded, flags=re.I)
        elif slot == "entrance fee" and not re.search(r"\d|pound", value):
            is_unknown = _UNKNOWN_FEE.search(value) or _UNKNOWN_FEE.search(text)
            if is_unknown and re.search(r"\bfree\b", text, re.I):
                return None
            if not is_unknown and not re.search(r"free|\bno\b", value, re.I):
                return None
            points.append(_point("inform", slot, "unknown" if is_unknown else "free"))
            unworded = re.sub(r"\bfree\b", "", unworded, flags=re.I)
        elif slot:
            said = _as_a_blank(domain, slot, value)
            if not said or len(said.findall(text)) != 1:
                return None
            text, unworded = said.sub(f"<{slot}>", text), said.sub("_", unworded)
            points.append(("inform", slot))
    is_booking = any(intent == "book" for intent, *_ in own) and domain != "taxi"
    if (is_booking or _CLAIM.search(text)) and domain != "taxi" and ("inform", "ref") not in points:
        return None  # It would claim a booking that the policy has not made.
    if stray.search(unworded) or len(set(points)) < len(points) or not points:
        return None
    return domain, frozenset(points), text


def _as_a_blank(domain: str, slot: str, value: str) -> re.Pattern[str] | None:
    """The words that the true value replaces. "The centre of town" keeps its "of town"."""
    column = column_values(domain, goal_name(domain, slot))
    if slot in ("area", "price range", "stars", "type", "food"):
        value = next((known for known in column if known in value.lower()), value)
    if slot in ("price", "duration", "entrance fee") and not re.search("[a-z]", value, re.I):
        return None  # Its unit stands outside the label, and would be said twice.
    return re.compile(rf"(?<![\w<]){re.escape(value)}(?![\w>])", re.I) if value else None


def _stray_values() -> re.Pattern[str]:
    """Whatever looks like a value. It is not the user's own spotting, which is what is tested."""
    columns = ("name", "food", "area", "pricerange", "type", "departure", "department")
    words = {
        v.lower().removeprefix("the ")
        for d in DOMAINS
        for c in columns
        for v in column_values(d, c)
    }
    words -= {"?", "hotel", "restaurant", "cambridge", "place"}
    words |= {
        *DAYS,
        *_COUNTS.split(),
        "one ticket",
        "one seat",
        "center",
        "guest house",
        "parking",
        "wifi",
        "internet",
        "free",
    }
    either = "|".join(map(re.escape, sorted(words)))
    return re.compile(rf"\d|\b(?:{either}|moderately|stars?(?<!_ star)(?<!_ stars))s?\b", re.I)
