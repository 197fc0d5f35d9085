"""The Gymnasium environment for a system that reads and writes English."""

import pickle
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
from gymnasium.error import ResetNeeded

from multiwoz_gym.domain.goals import checked_goal
from multiwoz_gym.domain.outcome import reward
from multiwoz_gym.domain.world import World
from multiwoz_gym.engines.compiled.valued_turns import TextEngine
from multiwoz_gym.engines.options import (
    TEXT_ENV_ID,
    GoalSource,
    UserChoice,
    checked_reset_options,
)
from multiwoz_gym.errors import InputError
from multiwoz_gym.evaluation.transcript import Transcript
from multiwoz_gym.seeds import checked_seed, drawn_seed
from multiwoz_gym.text.calls import tool_answer
from multiwoz_gym.text.dialogue import TextDialogue
from multiwoz_gym.text.spaces import AnyText
from multiwoz_gym.text.thoughts import without_thoughts
from multiwoz_gym.text.toolbox import toolbox_of
from multiwoz_gym.text.tools import MAX_CHARACTERS, Tools
from multiwoz_gym.text.transcript import TextUtterance
from multiwoz_gym.text.worlds import Worlds
from multiwoz_gym.worlds import WorldSource, load_world

MAX_CALLS = 10
"""How many tool calls are run in one turn."""
_NO_MORE_CALLS = f"A turn has {MAX_CALLS} calls at most. Reply to the user now."
_REFUSALS = 3  # Of calls past the limit. Then the user leaves, so that every dialogue ends.

REVISION = 2
"""Raised whenever the user, the tools or the judge change so that scores move."""


class MultiWOZTextEnv(gym.Env[str, str]):
    """Serve the users of `MultiWOZ-v1` in English, with tools to search and to book.

    ## Action Space
    Any text of up to 4,000 characters, not counting thoughts such as `<think>...</think>`, which
    are dropped. A text with `{"name": ..., "arguments": {...}}` in it calls a tool, and any other
    is said to the user. A bad call or a longer text gets `{"error": ...}` back.

    ## Observation Space
    Text: the tool's result as JSON after a call, and otherwise the user's words.
    `info["role"]` says which, as `"tool"` or `"user"`.

    ## Rewards
    0 for a call, -1 for a turn, and on the last turn instead +80 if the user was served, or -40.
    The last `info` has `domain_rewards`: 1 for each domain that was served, and 0 for the others.

    ## Starting State
    The user opens. `reset` takes the options `goal`, `dialogue_seed` and `world`. Its `info` has
    the `tools` as JSON schemas, and `instructions` for a system prompt. No `info` holds the goal.

    ## Episode End
    The user says goodbye, after 20 system turns at the latest. A turn may have 10 calls. The next
    three are refused, and at one more the user leaves. Nothing is truncated.

    ## Arguments
    :param render_mode: With `"ansi"`, `render` returns the transcript.
    :param world: A world file, a bare table, `"generated:N"` or a `World`; by default Cambridge.
        With a range such as `"generated:0-9999"`, each dialogue's seed picks its world.
    :param user: `"corpus"` (the default), `"agenda"`, `"both"` for either at random, or the JSON
        file of a fitted user.
    :param domains: If given, only goals within these domains are drawn.
    :param goals: If given, goals are drawn from this list or file, less those that cannot be won.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 1}  # noqa: RUF012

    def __init__(
        self,
        render_mode: str | None = None,
        *,
        world: WorldSource = None,
        user: UserChoice | None = None,
        domains: str | Sequence[str] | None = None,
        goals: GoalSource | None = None,
    ) -> None:
        self.render_mode = render_mode
        self._worlds = Worlds(world, user=user, domains=domains, goals=goals)
        self.options = self._worlds.options
        self.options.warn_of_left_out()
        self._engine, self._toolbox = TextEngine(self.options, 1), toolbox_of(self.world)
        self.observation_space = AnyText(max(MAX_CHARACTERS, self._toolbox.longest_result))
        self.action_space = AnyText(MAX_CHARACTERS)
        self._sequence: int | None = None
        self._position = 0
        self._dialogue: TextDialogue | None = None
        self._turns: list[TextUtterance] = []
        self._calls: list[list[str]] = []

    @property
    def world(self) -> World:
        """The world of the current dialogue."""
        return self.options.world

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Start a dialogue, and return the user's first words with their info.

        :param seed: Starts a new sequence of dialogues, which later resets continue. They are
            those that `MultiWOZ-v1` plays after the same seed.
        :param options: May hold a `goal` to play and a `dialogue_seed` to replay. With a range of
            worlds it may hold the `world` to play, which a goal needs.
        """
        options = dict(options or {})
        named = options.pop("world", None)
        goal, dialogue_seed = checked_reset_options(options)
        if goal is not None and named is None and self._worlds.seeds:
            raise InputError(
                "In a range of worlds, a goal needs its world: add the option 'world'."
            )
        chosen = None if named is None else self._worlds.options_in(load_world(named))
        goal = None if goal is None else checked_goal(goal, (chosen or self.options).world)
        if seed is not None:
            super().reset(seed=checked_seed(seed))
            self._sequence, self._position = int(seed), 0
        given = dialogue_seed is not None
        dialogue_seed = checked_seed(dialogue_seed, "dialogue_seed") if given else self._next_seed()
        chosen = chosen or self._worlds.options_in(self._worlds.of(dialogue_seed))
        if chosen.world is not self.world:
            self.options = chosen
            self._engine, self._toolbox = TextEngine(chosen, 1), toolbox_of(chosen.world)
        self._dialogue = dialogue = TextDialogue(self._engine, dialogue_seed, goal)
        self._turns, self._calls = [], []
        info = {"tools": self._toolbox.schemas(), "instructions": self._toolbox.instructions}
        return dialogue.user_text, {**self._user_turn(), **info, "dialogue_seed": dialogue_seed}

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Call a tool or speak to the user, and return the answer as Gymnasium's five values.

        :param action: A tool call as JSON, or words for the user.
        """
        dialogue = self._current()
        if dialogue.outcome is not None:
            raise ResetNeeded("The dialogue has ended. Call reset() to start the next.")
        if not isinstance(action, str):
            raise InputError(
                f"An action is text, not a {type(action).__name__}. Write a call with json.dumps."
            )
        action = without_thoughts(str(action))  # NumPy's strings would not survive being copied.
        refusal = _NO_MORE_CALLS if len(self._calls) >= MAX_CALLS else ""
        if (answer := tool_answer(Tools(dialogue, self._toolbox), action, refusal)) is None:
            return self._say(action)
        result, is_error = answer
        if len(self._calls) == MAX_CALLS + _REFUSALS:
            return self.give_up()
        self._calls.append([action[:MAX_CHARACTERS], result])
        info = {"role": "tool", "tool_error": is_error, "user_acts": [], "system_acts": []}
        return result, 0.0, False, False, info

    def give_up(self) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """End the dialogue unserved, for a system that can't go on. It returns what `step` does."""
        return self._say("", exhausts_patience=True)

    def _next_seed(self) -> int:
        if self._sequence is None:
            self._sequence = int(self.np_random.integers(2**63))
        self._position += 1
        return drawn_seed(self._sequence, self._position - 1)

    def _say(
        self, reply: str, exhausts_patience: bool = False
    ) -> tuple[str, float, bool, bool, dict[str, Any]]:
        dialogue = self._current()
        dialogue.say(reply, exhausts_patience)
        acts, false_statements = dialogue.turns[-2], dialogue.false_statements
        self._turns.append(
            TextUtterance("system", acts, None, reply, self._calls, false_statements)
        )
        self._calls = []
        info = {**self._user_turn(), "false_statements": list(false_statements)}
        if outcome := dialogue.outcome:
            info.update(is_success=outcome["served"], outcome=dict(outcome))
            info["domain_rewards"] = {d: float(won) for d, won in dialogue.served_by_domain.items()}
        earned = float(reward(bool(outcome), info.get("is_success", False), 0, 0.0))
        return dialogue.user_text, earned, bool(outcome), False, info

    def _user_turn(self) -> dict[str, Any]:
        dialogue = self._current()
        self._turns.append(TextUtterance("user", dialogue.turns[-1], text=dialogue.user_text))
        heard, said = ([act.copy() for act in acts] for acts in ([], *dialogue.turns)[-2:])
        return {"role": "user", "user_acts": said, "system_acts": heard}

    @property
    def transcript(self) -> Transcript:
        """The dialogue so far, with the user's goal: for people to read, not for agents."""
        dialogue = self._current()
        parts = dialogue.goal, TEXT_ENV_ID, self._turns, dialogue.outcome, dialogue.faults
        # This copies several times faster than `deepcopy`.
        transcript = Transcript(dialogue.dialogue_seed, *pickle.loads(pickle.dumps(parts)))
        transcript.world = self.world
        return transcript

    def render(self) -> Any:
        """Return the transcript as text, if `render_mode` is `"ansi"`."""
        if self.render_mode not in (None, "ansi"):
            raise InputError(f"Cannot render as {self.render_mode!r}; use 'ansi'.")
        return str(self.transcript) if self.render_mode else None

    def _current(self) -> TextDialogue:
        if self._dialogue is None:
            raise ResetNeeded("No dialogue has begun. Call reset() first.")
        return self._dialogue
