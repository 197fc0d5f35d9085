"""`MultiWOZText-v1` as one object of tools, which is how TRL's trainers take an environment."""

import keyword
from collections.abc import Callable, Sequence
from functools import cache
from inspect import Parameter, Signature
from typing import Any, Literal, cast

from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.world import World
from multiwoz_gym.engines.compiled.valued_turns import TextEngine
from multiwoz_gym.engines.options import GoalSource, UserChoice
from multiwoz_gym.errors import InputError
from multiwoz_gym.seeds import checked_seed, drawn_seed
from multiwoz_gym.text.calls import checked_length
from multiwoz_gym.text.dialogue import TextDialogue
from multiwoz_gym.text.thoughts import without_thoughts
from multiwoz_gym.text.toolbox import Toolbox, distinct_names, toolbox_of
from multiwoz_gym.text.tools import Tools
from multiwoz_gym.text.worlds import Worlds
from multiwoz_gym.worlds import WorldSource

_ENDED = "The dialogue has ended. Call no more tools."
_TYPES = {"string": str, "integer": int, "number": float}


def _instructions(toolbox: Toolbox) -> str:
    return (
        f"{toolbox.instructions} The user hears only what you pass to say_to_user, and you get the "
        "answer from it. Go on until the user says goodbye."
    )


class ToolRollout:
    """Pass this class to TRL as `GRPOTrainer(environment_factory=ToolRollout)`.

    TRL ends a rollout at the first message without a tool call, so here the model speaks through
    one more tool, `say_to_user`. The trainer's `max_completion_length` bounds the calls.

    :param world: A world file, a bare table, `"generated:N"` or a `World`; by default Cambridge.
        TRL reads a factory's tools once, so give it a dictionary of factories for several worlds.
    :param user: `"corpus"` (the default), `"agenda"`, `"both"`, or the JSON file of a fitted user.
    :param domains: If given, only goals within these domains are drawn.
    :param goals: If given, goals are drawn from this list or file, less those that cannot be won.
    """

    INSTRUCTIONS = _instructions(toolbox_of(CAMBRIDGE))
    """A system prompt for Cambridge's tools. An instance has the one for its own world."""

    def __init__(
        self,
        *,
        world: WorldSource = None,
        user: UserChoice | None = None,
        domains: str | Sequence[str] | None = None,
        goals: GoalSource | None = None,
    ) -> None:
        worlds = Worlds(world, user=user, domains=domains, goals=goals)
        if worlds.seeds:
            raise InputError(
                "TRL reads a factory's tools once, so a ToolRollout plays one world. Give TRL a "
                "dictionary with a factory for each, and the data set an `environment` column."
            )
        options = worlds.options
        options.warn_of_left_out()
        self._engine, self._unseeded_resets = TextEngine(options, 1), 0
        self._dialogue = TextDialogue(self._engine, drawn_seed(0, 0))
        self._toolbox = toolbox_of(options.world)
        self.__class__ = _with_tools(cast(Any, type(self)), options.world)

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


@cache
def _with_tools(base: type, world: World) -> Any:
    """TRL looks for tools among a class's functions. A subclass's own go before these."""
    toolbox = toolbox_of(world)
    functions = [schema["function"] for schema in toolbox.schemas()]
    names = distinct_names(toolbox.tools, _identifier)
    tools = type("Tools", (), dict(zip(names, map(_method, names, functions), strict=True)))
    own = {"INSTRUCTIONS": _instructions(toolbox)} if not world.is_cambridge else {}
    return type(base.__name__, (base, tools), own)


def _identifier(name: str) -> str:
    name = name.replace("-", "_")
    return f"_{name}" if name[0].isdigit() or keyword.iskeyword(name) or name == "self" else name


def _method(name: str, function: dict[str, Any]) -> Callable[..., str]:
    """A tool with the signature and the docstring from which `transformers` makes its schema."""
    properties, required = (function["parameters"][key] for key in ("properties", "required"))
    arguments = dict(zip(distinct_names(properties, _identifier), properties, strict=True))
    parameters, lines = [], []
    for own, argument in arguments.items():
        schema = properties[argument]
        hint: Any = Literal[*schema["enum"]] if "enum" in schema else _TYPES[schema["type"]]
        parameter = Parameter(own, Parameter.POSITIONAL_OR_KEYWORD, annotation=hint)
        optional = parameter.replace(annotation=hint | None, default=None)
        parameters.append(parameter if argument in required else optional)
        lines.append(f"    {own}: {' '.join(schema['description'].split())}")
    signature = Signature([Parameter("self", Parameter.POSITIONAL_OR_KEYWORD), *parameters])

    def method(self: ToolRollout, /, *values: Any, **named: Any) -> str:
        if self._dialogue.outcome is not None:
            raise InputError(_ENDED)
        given = dict(zip(arguments, values, strict=False)) | named
        call = {arguments.get(own, own): value for own, value in given.items()}
        return Tools(self._dialogue, self._toolbox).run(function["name"], call)

    method.__name__, method.__dict__["__signature__"] = name, signature
    method.__doc__ = "\n".join([function["description"], *["", "Args:"] * bool(lines), *lines])
    method.__annotations__ = {p.name: p.annotation for p in parameters} | {"return": str}
    return method
