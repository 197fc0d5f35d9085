"""What an agent is, and the one way in which this package asks it for actions."""

import inspect
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.acts import checked_action
from multiwoz_gym.domain.spaces import to_action_masks
from multiwoz_gym.domain.world import World
from multiwoz_gym.engines.options import is_v1, is_v1_user
from multiwoz_gym.errors import InputError
from multiwoz_gym.evaluation.observations import ObservationView
from multiwoz_gym.summary_actions import MovingAgent, takes_moves
from multiwoz_gym.worlds import load_world
from multiwoz_gym.worlds.outlines import Outline, check_same_acts, outline_of, warn_if_edited


class Agent(Protocol):
    """Anything with Stable-Baselines3's `predict`, on one observation or a batch.

    An agent whose likeliest acts depend on the observation and the mask alone may set the attribute
    `is_memoryless`. It is then not asked about dialogues that have ended, which is much quicker.

    An agent that was loaded from a run has the attribute `trained_in`, a dict of the `EnvOptions`
    that `evaluate` plays it under unless it is told otherwise.

    An agent may have the attribute `world`, the `World` that it plays. One that can play others has
    a method `for_world(world)`, which returns the agent for another.
    """

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """Return the chosen acts, and the state to pass on the next turn.

        :param observation: One observation, or a batch of them.
        :param state: What the call on the turn before returned, or None at the start.
        :param episode_start: For each dialogue, whether it begins on this turn.
        :param deterministic: Whether to say the most likely acts instead of sampling.
        :param action_masks: The environment's `action_masks()`.
        """


def own_world(agent: object) -> World:
    """Return the world that an agent plays unless it is told another."""
    if isinstance(world := getattr(agent, "world", None), World):
        return world
    outline = getattr(agent, "outline", None) or outline_of(getattr(agent, "action_space", None))
    if not isinstance(outline, Outline):
        return CAMBRIDGE
    world, env = outline.find_world(), getattr(agent, "env", None)
    if world is None and env is not None and env.has_attr("world"):
        world = env.get_attr("world", 0)[0]  # One that was made in Python has no file.
    if world is None:
        raise InputError(
            f"The agent trained in the world {outline.source or outline.name}, which can't be "
            "found. Say where it is now, as the option world."
        )
    return world


def inherited_options(agent: object, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options of an agent's training that fill in for those that were not given.

    There are none if the given ones name an environment, or something that the agent's lacks.
    """
    named = {name for name, value in given.items() if value is not None}
    trained, own = dict(getattr(agent, "trained_in", {})), {}
    if "world" not in named:
        if (world := own_world(agent)).is_cambridge:
            return _as_trained(trained, given, named)
        own = {"world": world}
    elif load_world(given["world"]) != (getattr(agent, "world", None) or CAMBRIDGE):
        # Only the noise carries over from Cambridge, or from one world to another.
        trained = {name: trained[name] for name in ("env_id", "error_rate") if name in trained}
    on_v1 = trained and is_v1(trained["env_id"])
    return _as_trained(trained, given, named) | own if on_v1 else own


def _as_trained(
    trained: dict[str, Any], given: Mapping[str, Any], named: set[str]
) -> dict[str, Any]:
    if not trained or named & {"env_id", "channel"}:
        return {}
    on_v1 = is_v1(trained["env_id"])
    needs_v0 = "tracker" in named or given.get("engine") == "convlab"
    if (on_v1 and needs_v0) or ("user" in named and is_v1_user(given["user"]) != on_v1):
        return {}
    replaced = named | {"domains"} if "goals" in named else named
    inherited = {name: value for name, value in trained.items() if name not in replaced}
    if "user" in inherited and not on_v1:
        raise InputError(
            f"The run trained with the user {trained['user']}, and no code that a run names is "
            "run unasked. Give that user yourself, or name an environment."
        )
    return inherited


def agent_for(agent: Any, world: World) -> Agent:
    """Return the agent as it plays a world, or refuse it if it was made for another."""
    if callable(getattr(agent, "for_world", None)):
        return agent.for_world(world)
    space = getattr(agent, "action_space", None)
    shape, outline = getattr(space, "shape", None), outline_of(space)
    if shape == (len(outline.system_acts),) or takes_moves(agent):
        check_same_acts(outline, world)
        warn_if_edited(outline, world)
    elif shape not in (None, (len(world.system_acts),)):
        raise InputError(
            f"The agent's actions have the shape {shape}, but {world.name} has "
            f"{len(world.system_acts)} acts. Give the world that it was trained in, as world=."
        )
    return agent


class AsTrained:
    """An agent that stacks and normalises observations as its model's training environment did."""

    def __init__(self, agent: Agent, world: World = CAMBRIDGE) -> None:
        if not callable(getattr(agent, "predict", None)):
            raise InputError(f"An agent needs a predict method, and {agent!r} has none.")
        self._agent, self._view = agent, ObservationView.of_model(agent, len(world.features))
        # Stock PPO and A2C take no masks; the environment drops what they may not say.
        self._takes_masks = any(
            parameter.name == "action_masks" or parameter.kind is parameter.VAR_KEYWORD
            for parameter in inspect.signature(agent.predict).parameters.values()
        )

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        stack, own_state = state or (None, None)
        shown, stack = self._view.of_turn(observation, stack, episode_start)
        masks = {"action_masks": action_masks} if self._takes_masks else {}
        actions, own_state = self._agent.predict(
            shown,
            state=own_state,
            episode_start=episode_start,
            deterministic=deterministic,
            **masks,
        )
        return actions, None if stack is None and own_state is None else (stack, own_state)


class Speaker:
    """An agent in a dialogue, or in a batch of them, with its memory from turn to turn."""

    def __init__(
        self, agent: Agent, deterministic: bool = True, world: World | None = None
    ) -> None:
        world = world or own_world(agent)
        agent = agent_for(agent, world)
        self._agent: Any = AsTrained(agent, world)
        self.takes_moves, self._deterministic = takes_moves(agent), deterministic
        if self.takes_moves:
            self._agent = MovingAgent(self._agent, world)
        self._is_memoryless = deterministic and getattr(agent, "is_memoryless", False)
        self.restart()

    def restart(self) -> None:
        self.memory: Any = None
        self._starting = True

    def choose(
        self, observations: NDArray[np.float32], legal_acts: NDArray[np.bool_]
    ) -> NDArray[np.bool_]:
        """Return the chosen acts, forbidden ones included. A dialogue keeps its row of a batch."""
        actions, self.memory = self._agent.predict(
            observations,
            state=self.memory,
            episode_start=np.full(observations.shape[:-1] or 1, self._starting),
            deterministic=self._deterministic,
            action_masks=to_action_masks(legal_acts),
        )
        self._starting = False
        return checked_action(actions, legal_acts.shape)

    def choose_for(
        self, rows: NDArray[np.intp], observations: NDArray[np.float32], legal: NDArray[np.bool_]
    ) -> NDArray[np.bool_]:
        """Return the chosen acts for some rows of a batch. The agent gets copies to keep."""
        if self._is_memoryless:
            return self.choose(observations[rows], legal[rows])
        return self.choose(observations.copy(), legal.copy())[rows]
