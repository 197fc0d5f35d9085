"""A batch of ConvLab dialogues, joined to the system by a channel."""

import copy
from collections.abc import Mapping
from typing import cast

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.cambridge.noise import NoisyChannel
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.acts import Act
from multiwoz_gym.domain.goals import Goal
from multiwoz_gym.domain.outcome import reward
from multiwoz_gym.domain.spaces import to_action_masks
from multiwoz_gym.domain.world import BeliefState
from multiwoz_gym.engines.convlab.checked_parts import CheckedTracker, CheckedUser, carry
from multiwoz_gym.engines.convlab.dialogue import ConvLabDialogue
from multiwoz_gym.engines.convlab.loader import plain_deepcopy
from multiwoz_gym.engines.convlab.tracker import RuleTracker
from multiwoz_gym.engines.convlab.user import AgendaUser, draw_goal
from multiwoz_gym.engines.convlab.vectorizer import Vectorizer
from multiwoz_gym.engines.options import Options
from multiwoz_gym.engines.protocol import Exchange, Order, StepResult
from multiwoz_gym.errors import InputError
from multiwoz_gym.parts import Tracker, User
from multiwoz_gym.seeds import SALTS, SeedSequences, side_stream


class ConvLabEngine:
    """The `Engine` that runs ConvLab's own code, and so defines the benchmark."""

    threads = 1

    def __init__(self, options: Options, size: int) -> None:
        self._options = options
        self._channel = NoisyChannel(options.error_rate) if options.error_rate else options.channel
        self._vectorizer = Vectorizer()
        user = cast(User | None, options.user)  # The other kinds are v1's.
        self._dialogues = [
            ConvLabDialogue(*self._own_parts(user, options.tracker)) for _ in range(size)
        ]

    @staticmethod
    def _own_parts(user: User | None, tracker: Tracker | None) -> tuple[User, Tracker]:
        """A user and a tracker that no other dialogue has, in this environment or another."""
        try:
            user, tracker = copy.deepcopy((user, tracker))
        except (TypeError, copy.Error) as error:
            raise InputError(
                f"Each dialogue needs its own copy of user= and tracker=, but copying failed: "
                f"{error}. Give the class a __deepcopy__ that shares what cannot be copied."
            ) from error
        return (
            AgendaUser() if user is None else CheckedUser(user),
            RuleTracker() if tracker is None else CheckedTracker(tracker),
        )

    def play(
        self,
        orders: NDArray[np.uint8],
        actions: NDArray[np.bool_],
        dialogue_seeds: NDArray[np.uint64],
        goals: Mapping[int, Goal] | None = None,
        sequences: SeedSequences | None = None,
        out: StepResult | None = None,
    ) -> StepResult:
        result = out or StepResult.allocate(CAMBRIDGE, len(orders))
        for array in (result.status.view(np.uint8), result.rewards, result.terminated):
            array.fill(0)
        ordered = list(enumerate(orders.tolist()))
        if stepping := [index for index, order in ordered if order >= Order.STEP]:
            self._step(stepping, actions, result)
        starting = [index for index, order in ordered if order == Order.START]
        for index, order in ordered:
            if order == Order.STEP_AND_RESTART and self._dialogues[index].terminated:
                result.final_bytes[index] = result.observations[index]
                starting.append(index)
            elif order == Order.OBSERVE:
                self._write_observation(index, result)
        for index in starting:
            if sequences is not None:
                dialogue_seeds[index] = sequences.take(index)
            seed = int(dialogue_seeds[index])
            self._dialogues[index].start(seed, (goals or {}).get(index) or self._draw_goal(seed))
        if starting:
            self._observe(starting, result)
        if len(result.action_masks):
            result.action_masks[:] = to_action_masks(result.legal_acts)
        return result

    def legal_acts(self) -> NDArray[np.bool_]:
        return np.array([dialogue.legal_acts for dialogue in self._dialogues])

    def goal(self, index: int) -> Goal:
        return plain_deepcopy(self._dialogues[index].user_side.goal)

    def exchange(self, index: int) -> Exchange:
        dialogue = self._dialogues[index]
        return Exchange(
            tuple(map(tuple, dialogue.system_acts)),
            tuple(map(tuple, dialogue.user_side.said)),
            tuple(map(tuple, dialogue.heard_acts)),
        )

    def belief(self, index: int) -> BeliefState:
        return plain_deepcopy(self._dialogues[index].belief)

    def _draw_goal(self, dialogue_seed: int) -> Goal:
        stream = side_stream(dialogue_seed, SALTS.goal)
        if self._options.goals:
            return plain_deepcopy(stream.choice(self._options.goals))
        return draw_goal(stream, self._options.domains)

    def _step(self, indices: list[int], actions: NDArray[np.bool_], result: StepResult) -> None:
        dialogues = [self._dialogues[index] for index in indices]
        for index, dialogue in zip(indices, dialogues, strict=True):
            allowed = actions[index] & dialogue.legal_acts
            result.status["dropped_acts"][index] = np.count_nonzero(actions[index] ^ allowed)
            rng = dialogue.user_side.rng
            dialogue.system_says(self._vectorizer.say(allowed, dialogue.belief, dialogue.seed, rng))
        heard = self._carry(dialogues, "to_user")
        for index, dialogue, acts in zip(indices, dialogues, heard, strict=True):
            dialogue.user_hears(acts)
            status = result.status[index]
            status["turn"] = dialogue.user_side.turn
            status["acts_said"] = said = len(dialogue.system_acts)
            ended, succeeded = dialogue.terminated, False
            if ended:
                status["terminated"] = result.terminated[index] = True
                dialogue.fill_in(status)
                succeeded = status["outcome"][self._options.success]
            result.rewards[index] = reward(ended, succeeded, said, self._options.act_penalty)
        self._observe(indices, result)

    def _observe(self, indices: list[int], result: StepResult) -> None:
        dialogues = [self._dialogues[index] for index in indices]
        heard = self._carry(dialogues, "to_system")
        for index, dialogue, acts in zip(indices, dialogues, heard, strict=True):
            dialogue.system_hears(acts)
            self._write_observation(index, result)

    def _write_observation(self, index: int, result: StepResult) -> None:
        dialogue = self._dialogues[index]
        result.observations[index], dialogue.legal_acts = self._vectorizer.observe(
            dialogue.belief, dialogue.heard_acts, dialogue.system_acts, dialogue.booked
        )
        result.legal_acts[index] = dialogue.legal_acts

    def _carry(self, dialogues: list[ConvLabDialogue], direction: str) -> list[list[Act]]:
        """The last acts of each dialogue, as they come out of one of the channel's methods."""
        if self._channel is None:
            return [dialogue.history[-1] for dialogue in dialogues]
        messages = [dialogue.last_message(getattr(SALTS, direction)) for dialogue in dialogues]
        return carry(self._channel, direction, messages)
