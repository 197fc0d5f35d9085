"""The scripted text agent, which is the baseline of `MultiWOZText-v1`."""

import json
import re
from functools import lru_cache
from pathlib import Path

from multiwoz_agents.text_agents.rule_policy import RulePolicy
from multiwoz_gym import Act
from multiwoz_gym.cambridge.ontology import SLOTS
from multiwoz_gym.files import sha256
from multiwoz_gym.text.chats import ChatMessage
from multiwoz_gym.text.hearing.spotting import spot
from multiwoz_gym.text.hearing.traits import named_values
from multiwoz_gym.text.nlu import NLU
from multiwoz_gym.text.small_network import SmallNetwork
from multiwoz_gym.text.toolbox import Schema
from multiwoz_gym.text.user_words import SLOT_WORDS
from multiwoz_gym.text.utterances import bare_slot
from multiwoz_gym.text.values import ground

_DOMAIN_WORDS = re.compile(
    r"\b(?:(?P<taxi>taxi)|(?P<train>train)|(?P<hotel>hotel|guesthouse|to stay|accommodation)"
    r"|(?P<restaurant>restaurant|to eat)|(?P<hospital>hospital)|(?P<police>police)"
    r"|(?P<attraction>attraction|to visit|museum|college|park|theatre|cinema|nightclub"
    r"|pool|hall))\b"
)
_ASKING = re.compile(r"(?:can i get|could you tell me|please give me|does it have|do they offer) ")
_PICK = re.compile(r"recommend|pick one")


class ScriptedTextAgent:
    """Reads the user's words with the shipped NLU and a few keywords, and serves it by rules.

    It sees the messages and nothing else, as a language model would. Its keywords were chosen for
    the simulated user's wordings, so it would do worse with people.
    """

    fingerprint = tuple(map(sha256, sorted(Path(__file__).parent.glob("*.py"))))
    concurrency = 1
    """Threads would only take turns."""

    def __init__(self) -> None:
        self._nlu = NLU(SmallNetwork())
        # Each call goes through the whole dialogue, and reading is the slow part of that.
        self._remembered = lru_cache(4096)(
            lambda words, turns: json.dumps(self._read(words, json.loads(turns)))
        )

    def __call__(self, messages: list[ChatMessage], tools: list[Schema]) -> str:
        """Return the next tool call or reply, by going through the dialogue from its start."""
        policy, turns = RulePolicy(), list[list[Act]]()
        results = (json.loads(each["content"]) for each in messages if each["role"] == "tool")
        for words in (each["content"] for each in messages if each["role"] == "user"):
            turns.append(json.loads(self._remembered(words, json.dumps(turns))))
            plan = policy.plan(turns[-1])
            try:
                call = next(plan)
                while result := next(results, None):
                    call = plan.send(result)
                return json.dumps(call)
            except StopIteration as planned:
                turns.append(planned.value)
        return policy.words(turns[-1])

    def _read(self, words: str, turns: list[list[Act]]) -> list[Act]:
        """The NLU often takes the wrong domain, so that is the one that the user last named."""
        earlier = [act[1] for turn in turns[::2] for act in turn if act[1] in SLOTS]
        domain, acts = earlier[-1] if earlier else "", []
        for sentence in re.split(r"(?<=[.?]) ", words):
            names = [each for each in spot(sentence, {}) if each.kind in ("name", "department")]
            plain = sentence[: names[0].start if names else None].lower()
            if named := _DOMAIN_WORDS.search(plain):
                domain = str(named.lastgroup)
            own = self._read_sentence(sentence, plain, domain, turns)
            own += [
                ["inform", domain, s.kind, s.values[domain]] for s in names if domain in s.values
            ]
            raises_it = bool(named or _PICK.search(plain)) and not plain.startswith("now about")
            acts += own or [["inform", domain, "", ""]] * raises_it
        return acts

    def _read_sentence(
        self, sentence: str, plain: str, domain: str, turns: list[list[Act]]
    ) -> list[Act]:
        slots = {bare_slot(slot): slot for slot in SLOTS.get(domain, ())}
        if _ASKING.match(plain):
            asked = (slot for slot in slots.values() if SLOT_WORDS.get(slot, slot).lower() in plain)
            return [["request", domain, slot, ""] for slot in asked]
        acts = [
            ground([intent, domain, slots[bare_slot(slot)], value])
            for intent, _, slot, value in self._nlu.understand([(sentence, turns)])[0]
            if bare_slot(slot) in slots and slot not in ("name", "department", "type")
        ]
        kinds = (
            value for _, slot, value in named_values(plain) if slot == "type" and slot in slots
        )
        return acts + [
            ["inform", domain, "type", kind] for kind in kinds if "now about" not in plain
        ]
