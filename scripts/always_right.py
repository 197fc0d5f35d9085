"""A system that is always right, which measures the mistakes that are the user's own."""

import json
from collections.abc import Callable, Sequence

from multiwoz_agents.text_agents.rule_policy import RulePolicy
from multiwoz_gym import Act, MultiWOZTextEnv, Transcript
from multiwoz_gym.seeds import Stream, mix

Wording = Callable[[Sequence[Act], RulePolicy, Stream], str]
"""Puts the policy's acts into English."""


def own_words(acts: Sequence[Act], policy: RulePolicy, draws: Stream) -> str:
    """Return a reply in the script's own words."""
    return policy.words(acts)


def play_always_right(
    env: MultiWOZTextEnv, dialogue_seed: int, wording: Wording = own_words
) -> Transcript:
    """Play one dialogue, and return it. This is no agent: it is handed the user's true acts."""
    _, info = env.reset(options={"dialogue_seed": dialogue_seed})
    policy, draws = RulePolicy(env.world), Stream(mix(dialogue_seed))
    while "outcome" not in info:
        plan = policy.plan(info["user_acts"])
        try:
            call = next(plan)
            while True:
                call = plan.send(json.loads(env.step(json.dumps(call))[0]))
        except StopIteration as planned:
            *_, info = env.step(wording(planned.value, policy, draws))
    return env.transcript
