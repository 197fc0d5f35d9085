"""The Gymnasium environment."""

from itertools import zip_longest
from typing import Any, Unpack, cast

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike, NDArray

from multiwoz_gym.domain import spaces
from multiwoz_gym.domain.acts import checked_action, thawed
from multiwoz_gym.domain.goals import checked_goal
from multiwoz_gym.domain.outcome import outcome_dict
from multiwoz_gym.domain.state import DialogueState
from multiwoz_gym.engines import make_engine
from multiwoz_gym.engines.options import EnvOptions, checked_options, checked_reset_options
from multiwoz_gym.engines.protocol import Exchange, Order, StepResult
from multiwoz_gym.errors import InputError
from multiwoz_gym.evaluation.transcript import Transcript
from multiwoz_gym.seeds import SeedSequences, checked_seed
from multiwoz_gym.worlds.outlines import outlined_action_space

Observation = NDArray[np.float32]

_START = np.array([Order.START], np.uint8)
_STEP = np.array([Order.STEP], np.uint8)


class MultiWOZEnv(gym.Env[Observation, Any]):
    """Play the system in a task-oriented dialogue with a simulated user.

    ## Description
    The user has a goal in up to three of seven domains of Cambridge: things to find, to ask about
    and to book. Both sides speak in dialogue acts, and the system never sees the goal.
    v0 is ConvLab's benchmark as it is. v1 has a user fitted to people, who has limited patience,
    bookings that can fail, and a judge that asks whether the user was served. It also plays any
    other world, given `world=`, and then the spaces have that world's sizes and names.

    ## Action Space
    `MultiBinary(208)`: which of `ACTION_NAMES` to say. Forbidden acts are dropped. The mask is
    `action_masks()` for sb3-contrib, `info["legal_acts"]`, and `info["sample_mask"]` for `sample`.

    ## Observation Space
    `Box(0, 1, (361,))`, named by `OBSERVATION_NAMES`: the user's acts, the system's last acts, the
    slots filled, the domains booked and the number of matches in each. With noise, v1 gives the
    user's acts and the filled slots a confidence above 0.5 in place of a 1.

    ## Rewards
    -1 a turn, and on the last instead +80 for success or else -40; always less `act_penalty`
    for each act said. Success is ConvLab's `strict_success` on v0, and `served` on v1.

    ## Starting State
    The user opens. `reset` takes the options `goal` and `dialogue_seed`.

    ## Episode End
    The user says goodbye, after 20 system turns at the latest. Nothing is truncated.

    ## Arguments
    :param render_mode: `"ansi"` returns the transcript from `render`, and `"human"` prints it.
    :param words: Whether to render English beside the acts.
    :param options: Any of [`EnvOptions`][multiwoz_gym.EnvOptions], such as `env_id` or `domains`.
    """

    metadata = {"render_modes": ["ansi", "human"], "render_fps": 1}  # noqa: RUF012

    def __init__(
        self, render_mode: str | None = None, words: bool = False, **options: Unpack[EnvOptions]
    ) -> None:
        # An unknown mode is refused only by `render`: SB3 asks every environment for "rgb_array".
        self.render_mode = render_mode
        self.words = words
        self.options = checked_options(**options)
        self.options.warn_of_left_out()
        self.world = world = self.options.world
        """The world in which the dialogues take place."""
        self.observation_space = world.observation_space()
        self.action_space = outlined_action_space(world)
        self._engine = make_engine(self.options, size=1)
        self._seeds = SeedSequences(1)
        self._dialogue_seed = np.zeros(1, np.uint64)
        self._legal_acts = np.zeros(len(world.system_acts), np.bool_)
        self._no_action = self._legal_acts[None].copy()
        self._exchanges: list[Exchange] = []
        self._graded: list[Observation] = []
        self._outcome: dict[str, Any] | None = None
        self._result = StepResult.allocate(world, 1)  # Each step fills it, and callers get copies.
        self._lines_shown = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start a dialogue, and return the observation of the user's first turn with its info.

        :param seed: Starts a new sequence of dialogues, which later resets continue.
        :param options: May hold a `goal` to play, a `dialogue_seed` to replay, or both. The goal
            is played even if a quirk of the benchmark makes it impossible to win.
        """
        goal, dialogue_seed = checked_reset_options(options)
        goals = None if goal is None else {0: checked_goal(goal, self.world)}
        if dialogue_seed is not None:
            dialogue_seed = checked_seed(dialogue_seed, "dialogue_seed")
        if seed is not None:
            super().reset(seed=checked_seed(seed))
            self._seeds.restart(0, int(seed))
        if dialogue_seed is None:
            if not self._seeds.states.item():
                self._seeds.restart(0, int(self.np_random.integers(2**63)))
            dialogue_seed = self._seeds.take(0)
        seeds = np.array([dialogue_seed], np.uint64)
        result = self._engine.play(_START, self._no_action, seeds, goals, out=self._result)
        self._dialogue_seed, self._exchanges, self._outcome = seeds, [], None
        self._lines_shown, self._graded = 0, []
        info = self._record(result, dropped_acts=0)
        info.update(goal=self._engine.goal(0), dialogue_seed=dialogue_seed)
        return result.observations[0].copy(), info

    def step(self, action: ArrayLike) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Say the chosen acts, and return the user's reply as Gymnasium's five values.

        :param action: A 0 or a 1 for each of `action_names`. Forbidden acts are dropped.
        """
        self._require_reset()
        if self._outcome is not None:
            raise ResetNeeded("The dialogue has ended. Call reset() to start the next.")
        chosen = checked_action(action, self._legal_acts.shape)[None]
        result = self._engine.play(_STEP, chosen, self._dialogue_seed, out=self._result)
        status: Any = result.status.item(0)  # As one tuple: reading field by field is slow.
        _, _, dropped_acts, terminated, *_, outcome = status
        self._outcome = outcome_dict(outcome, self.world.is_cambridge) if terminated else None
        info = self._record(result, dropped_acts)
        if self._outcome is not None:
            info.update(is_success=self._outcome[self.options.success], outcome=dict(self._outcome))
        return result.observations[0].copy(), result.rewards.item(), terminated, False, info

    def action_masks(self) -> NDArray[np.bool_]:
        """Return the mask as sb3-contrib wants it: for each act, whether it may be off, then on."""
        self._require_reset()
        return spaces.to_action_masks(self._legal_acts)

    def set_patience(self, patience: float | None) -> None:
        """Change the option `patience` from the next turn on, as a curriculum does.

        :param patience: A whole number, `math.inf`, or None for the user's own.
        """
        self.options = self.options.with_patience(patience)
        cast(Any, self._engine).follow(self.options)  # v1 has only the compiled engine.

    @property
    def action_names(self) -> tuple[str, ...]:
        """A name for each entry of an action. In Cambridge these are `ACTION_NAMES`."""
        return self.world.action_names

    @property
    def observation_names(self) -> tuple[str, ...]:
        """A name for each entry of an observation. In Cambridge these are `OBSERVATION_NAMES`."""
        return self.world.observation_names

    @property
    def dialogue_state(self) -> DialogueState:
        """The belief state and the database's matches."""
        self._require_reset()
        said = (act for exchange in self._exchanges for act in exchange.system_acts)
        booked = {domain for intent, domain, _, _ in said if intent == "book"}
        return DialogueState(
            self._engine.belief(0), tuple(sorted(booked)), self.options.is_v1, self.world
        )

    @property
    def transcript(self) -> Transcript:
        """The dialogue so far, with the user's goal: for people to read, not for agents."""
        self._require_reset()
        transcript = Transcript(
            int(self._dialogue_seed[0]), self._engine.goal(0), self.options.env_id, world=self.world
        )
        for exchange, graded in zip_longest(self._exchanges, self._graded):
            transcript.add(exchange, graded)
        if self._outcome is not None:
            transcript.finish(self._result.status[0].copy())
        return transcript

    def render(self) -> Any:
        """Return the transcript as text in `ansi` mode, or print its new lines in `human`."""
        if self.render_mode is None:
            gym.logger.warn("Nothing to render: pass render_mode='ansi' or 'human' to gym.make.")
            return None
        if self.render_mode not in self.metadata["render_modes"]:
            raise InputError(f"Cannot render as {self.render_mode!r}; use 'ansi' or 'human'.")
        text = str(self.transcript.in_words() if self.words else self.transcript)
        if self.render_mode == "ansi":
            return text
        lines = text.splitlines()
        for line in lines[self._lines_shown :]:
            print(line)
        self._lines_shown = len(lines)
        return None

    def _require_reset(self) -> None:
        if not self._exchanges:
            raise ResetNeeded("No dialogue has begun. Call reset() first.")

    def _record(self, result: StepResult, dropped_acts: int) -> dict[str, Any]:
        exchange = self._engine.exchange(0)
        self._exchanges.append(exchange)
        if self.options.has_confidences:
            self._graded.append(result.observations[0].copy())
        self._legal_acts = legal_acts = result.legal_acts[0]
        allowed = legal_acts.view(np.int8)
        info = {
            "user_acts": thawed(exchange.user_acts),
            "system_acts": thawed(exchange.system_acts),
            "legal_acts": legal_acts.copy(),
            "sample_mask": allowed + allowed,  # To `MultiBinary.sample`, 2 means either value.
            "dropped_acts": dropped_acts,
        }
        if self.options.error_rate or self.options.channel is not None:
            info["heard_acts"] = thawed(exchange.heard_acts)
        if self.render_mode == "human":
            self.render()
        return info
