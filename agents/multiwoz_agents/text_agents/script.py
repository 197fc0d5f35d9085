"""The scripted text agent, which is the baseline of `MultiWOZText-v1`."""

import json
from functools import lru_cache, partial
from pathlib import Path

from multiwoz_agents.text_agents.reading import read_turn
from multiwoz_agents.text_agents.rule_policy import RulePolicy
from multiwoz_gym import Act, World
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.files import sha256
from multiwoz_gym.text.chats import ChatMessage
from multiwoz_gym.text.toolbox import Schema


class ScriptedTextAgent:
    """Spots its world's values in the user's words, and serves it by rules.

    It knows the words of its world, sees the messages, and learns every fact from the tools. It
    reads the simulated user's wordings, so it would do worse with people.

    :param world: The world that it plays.
    """

    fingerprint = tuple(map(sha256, sorted(Path(__file__).parent.glob("*.py"))))
    concurrency = 1
    """Threads would only take turns."""

    def __init__(self, world: World = CAMBRIDGE) -> None:
        self.world = world
        # Each call goes through the whole dialogue, and reading is the slow part of that.
        self._read = lru_cache(4096)(partial(read_turn, world))

    def for_world(self, world: World) -> "ScriptedTextAgent":
        """Return the script for a world."""
        return self if world is self.world else ScriptedTextAgent(world)

    def __call__(self, messages: list[ChatMessage], tools: list[Schema]) -> str:
        """Return the next tool call or reply, by going through the dialogue from its start."""
        policy, reply = RulePolicy(self.world), list[Act]()
        results = (json.loads(each["content"]) for each in messages if each["role"] == "tool")
        for words in (each["content"] for each in messages if each["role"] == "user"):
            asked = frozenset(slot for intent, _, slot, _ in reply if intent == "request")
            plan = policy.plan(self._read(words, policy.topic, asked))
            try:
                call = next(plan)
                while result := next(results, None):
                    call = plan.send(result)
                return json.dumps(call)
            except StopIteration as planned:
                reply = planned.value
        return policy.words(reply)
