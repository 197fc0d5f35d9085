"""A system that is always right, which measures the mistakes that are the user's own."""

import json
from collections.abc import Callable, Sequence

from multiwoz_agents.text_agents.desk import Desk
from multiwoz_agents.text_agents.wording import desk_words
from multiwoz_gym import Act, MultiWOZTextEnv, Transcript
from multiwoz_gym.seeds import Stream, mix

Wording = Callable[[Sequence[Act], Desk, Stream], str]
"""Puts the desk's acts into English."""


def own_words(acts: Sequence[Act], desk: Desk, draws: Stream) -> str:
    """Return a reply in the script's own words."""
    return desk_words(acts)


def play_always_right(
    env: MultiWOZTextEnv, dialogue_seed: int, wording: Wording = own_words
) -> Transcript:
    """Play one dialogue, and return it. This is no agent: it is handed the user's true acts."""
    _, info = env.reset(options={"dialogue_seed": dialogue_seed})
    desk, draws = Desk(), Stream(mix(dialogue_seed))
    while "outcome" not in info:
        plan = desk.plan(info["user_acts"])
        try:
            call = next(plan)
            while True:
                call = plan.send(json.loads(env.step(json.dumps(call))[0]))
        except StopIteration as planned:
            *_, info = env.step(wording(planned.value, desk, draws))
    return env.transcript
