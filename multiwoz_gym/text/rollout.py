"""`MultiWOZText-v1` as one object of tools, which is how TRL's trainers take an environment."""

from collections.abc import Sequence
from typing import Any

from multiwoz_gym.engines.compiled.valued_turns import TextEngine
from multiwoz_gym.engines.options import GoalSource, UserChoice, checked_options
from multiwoz_gym.errors import InputError
from multiwoz_gym.seeds import checked_seed, drawn_seed
from multiwoz_gym.text.calls import checked_length
from multiwoz_gym.text.dialogue import TextDialogue
from multiwoz_gym.text.env import INSTRUCTIONS
from multiwoz_gym.text.thoughts import without_thoughts
from multiwoz_gym.text.tools import Tools

_ENDED = "The dialogue has ended. Call no more tools."


class ToolRollout(Tools):
    """Pass this class to TRL as `GRPOTrainer(environment_factory=ToolRollout)`.

    TRL ends a rollout at the first message without a tool call, so here the model speaks through
    one more tool, `say_to_user`. The trainer's `max_completion_length` bounds the calls.

    :param user: `"corpus"` (the default), `"agenda"`, `"both"`, or the JSON file of a fitted user.
    :param domains: If given, only goals within these domains are drawn.
    :param goals: If given, goals are drawn from this list or file, less those that cannot be won.
    """

    _dialogue: TextDialogue

    INSTRUCTIONS = (
        f"{INSTRUCTIONS} The user hears only what you pass to say_to_user, and you get the answer "
        "from it. Go on until the user says goodbye."
    )
    """A system prompt for these tools."""

    def __init__(
        self,
        *,
        user: UserChoice | None = None,
        domains: str | Sequence[str] | None = None,
        goals: GoalSource | None = None,
    ) -> None:
        options = checked_options(env_id="MultiWOZ-v1", user=user, domains=domains, goals=goals)
        options.warn_of_left_out()
        self._engine, self._unseeded_resets = TextEngine(options, 1), 0
        super().__init__(TextDialogue(self._engine, drawn_seed(0, 0)))

    def reset(self, seed: int | None = None, **row: Any) -> str:
        """Start a dialogue, and return the user's first words, which TRL appends to the prompt.

        :param seed: Plays the dialogue of `env.reset(seed=seed)`. Without it, every instance
            goes through one sequence of dialogues, so that a group's rollouts share theirs.
        :param row: The other columns of the data set's row, which are ignored.
        """
        if seed is None:
            dialogue_seed = drawn_seed(0, self._unseeded_resets)
            self._unseeded_resets += 1
        else:
            dialogue_seed = drawn_seed(checked_seed(seed), 0)
        self._dialogue = TextDialogue(self._engine, dialogue_seed)
        return self._dialogue.user_text

    def say_to_user(self, message: str) -> str:
        """Say something to the user, and get the answer.

        Args:
            message: The words to say.
        """
        if self._dialogue.outcome is not None:
            raise InputError(_ENDED)
        if not isinstance(message, str):
            raise InputError("The message must be text.")
        self._dialogue.say(checked_length(without_thoughts(message)))
        answer = self._dialogue.user_text
        return answer if self._dialogue.outcome is None else f"{answer} ({_ENDED})"

    def get_reward(self) -> float:
        """Return 1 if the dialogue has ended with its user served, and otherwise 0.

        The environment's return would pay a model that can't yet serve anyone for stopping early.
        """
        return float(bool(self._dialogue.outcome and self._dialogue.outcome["served"]))
