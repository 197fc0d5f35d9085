"""A handful of moves in place of every set of acts, as in PyDial (Casanueva et al., 2017)."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from multiwoz_gym.domain.acts import ActName
from multiwoz_gym.domain.spaces import Feature, to_legal_acts
from multiwoz_gym.domain.world import World
from multiwoz_gym.errors import InputError
from multiwoz_gym.worlds.outlines import SPACE_ATTRIBUTE, describe

MOVES = (
    *("offer", "answer", "book", "ask_search", "ask_booking"),
    *("read_back", "ask_again", "no_match", "anything_else"),
)
_MARK = "summary_moves"
_MOST_QUESTIONS = 3  # More in one turn annoy the user.


class Moves:
    """Works out the acts of every move in a world, from the observation and the mask."""

    def __init__(self, world: World) -> None:
        acts, features = world.system_acts, world.features
        bit_of = {feature: bit for bit, feature in enumerate(features)}

        def bits(section: str, intent: str = "") -> list[int]:
            return [bit_of.get(Feature(section, a.domain, a.slot, intent), -1) for a in acts]

        self._bits = np.array([bits("filled"), bits("user", "request"), bits("system", "request")])
        self._no_matches = [bit_of.get(Feature("matches", act.domain), -1) for act in acts]
        self._kinds = {
            kind: np.array([kind in _kinds(act, world) for act in acts])
            for kind in (*MOVES, "required", "time")
        }
        self._members = np.array([[a.domain == d for a in acts] for d in world.domains], np.float32)
        self._speech = [
            np.array(
                [[(f.section, f.domain) == (side, d) for d in world.domains] for f in features]
            )
            for side in ("user", "system")
        ]

    def __call__(self, observations: NDArray[Any], legal: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Return an action for each of `MOVES`, along the last axis but one."""
        # A feature that the world lacks reads the last entry, `final`, which is 0 during play.
        sureness, wanted, just_asked = np.moveaxis(observations[..., self._bits], -2, 0)
        user, system = ((observations > 0) @ speech for speech in self._speech)
        topics = np.where(user.any(axis=-1, keepdims=True), user, system)
        may = {kind: own & legal for kind, own in self._kinds.items()}
        in_topic, empty = topics @ self._members > 0, sureness == 0
        unasked = empty & in_topic
        # A traveller gives one of two times, and until then the search is not complete.
        has_time = (self._kinds["time"] & ~empty) @ self._members.T @ self._members > 0
        unasked &= ~(may["time"] & has_time)
        needed = unasked & (may["required"] | may["time"])
        optional = _least(unasked & may["ask_search"], just_asked)
        moves = {
            "answer": may["answer"] & (wanted > 0),
            "ask_search": np.where(needed.any(axis=-1, keepdims=True), _first(needed), optional),
            "ask_booking": _first(unasked & may["ask_booking"]),
            "read_back": _least(may["read_back"] & in_topic & ~empty, sureness),
            "ask_again": _least(may["ask_again"] & in_topic & ~empty, sureness),
            "no_match": may["no_match"] & in_topic & (observations[..., self._no_matches] > 0),
            "anything_else": may["anything_else"],
        }
        return np.stack([moves.get(move, may[move] & in_topic) for move in MOVES], axis=-2)


def _first(acts: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return acts & (acts.cumsum(axis=-1) <= _MOST_QUESTIONS)


def _least(acts: NDArray[np.bool_], amounts: NDArray[Any]) -> NDArray[np.bool_]:
    least = np.where(acts, amounts, np.inf).argmin(axis=-1, keepdims=True)
    return np.asarray(acts & (np.arange(acts.shape[-1]) == least))


def _kinds(act: ActName, world: World) -> list[str]:
    """The moves that an act can be part of, and whether a search needs its answer."""
    if act.domain not in world.domains:
        return ["anything_else"] * (act.intent == "reqmore")
    domain = world.domains[act.domain]
    if (slot := domain.by_name.get(act.slot)) is None:
        kinds = {
            "book": act.intent == "book",
            "no_match": act.intent == "nooffer",
            "answer": (act.intent, act.slot) == ("inform", domain.reference_slot),
        }
    else:
        tells, asks = (act.intent, act.number) == ("inform", "1"), act.intent == "request"
        is_name = slot.role == "name" or slot.key == domain.also_named_by
        is_time = slot.kind == "time" and (domain.ride or slot.key in (domain.journey or ()))
        kinds = {
            "offer": tells and (slot.role == "detail" if domain.ride else is_name),
            "answer": tells,
            "read_back": tells,
            "ask_again": asks,
            "ask_search": asks and slot.role not in ("booking", "name"),
            "ask_booking": asks and slot.role == "booking",
            "required": asks and slot.key in domain.required,
            "time": asks and bool(is_time),
        }
    return [kind for kind, holds in kinds.items() if holds]


class SummaryActions(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Give an environment a `Discrete` action space, of moves about the domain under discussion.

    `offer` names the first match, or sends a taxi. `answer` tells what was just asked for.
    `ask_search` asks for the missing required slots, or else for one empty slot, and `ask_booking`
    for up to three missing details. `read_back` tells the least sure slot, and `ask_again` asks
    for it. `book`, `no_match` and `anything_else` are one act each.

    The domain is the one that the user just spoke of, or else the system's last. A move
    becomes acts by the observation and the mask alone, and one with nothing to say asks whether
    there is anything else. `evaluate` plays an agent through these moves if it has this wrapper's
    `action_space` as an attribute, as Stable-Baselines3's models do, and its report says so.

    :param env: A MultiWOZ environment of any world, before any wrapper that changes observations.
    """

    moves = MOVES
    """The name of each action."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        if not isinstance(getattr(env, "action_space", None), gym.spaces.MultiBinary):
            raise InputError(f"SummaryActions wraps one environment that takes acts, not {env}.")
        gym.Wrapper.__init__(self, env)
        world = env.get_wrapper_attr("world")
        if env.observation_space != world.observation_space():
            raise InputError("Apply SummaryActions before any wrapper that changes observations.")
        self.action_space = gym.spaces.Discrete(len(MOVES))
        vars(self.action_space).update({_MARK: MOVES, SPACE_ATTRIBUTE: describe(world)})
        self._moves = Moves(world)
        self._actions = np.zeros((len(MOVES), len(world.system_acts)), np.bool_)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Reset the environment.

        :param seed: Passed on to the environment.
        :param options: Passed on to the environment.
        """
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, self._follow(observation, info)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """Make a move.

        :param action: The place of one of `moves`.
        """
        observation, reward, ended, cut, info = self.env.step(self._actions[_checked(action, ())])
        return observation, reward, ended, cut, self._follow(observation, info)

    def action_masks(self) -> NDArray[np.bool_]:
        """Return whether each move has something to say. `info["sample_mask"]` holds it too."""
        return np.asarray(self._actions.any(axis=-1))

    def _follow(self, observation: Any, info: dict[str, Any]) -> dict[str, Any]:
        self._actions = self._moves(observation, info["legal_acts"])
        return info | {"sample_mask": self.action_masks().astype(np.int8)}


def _checked(moves: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    given = np.asarray(moves)
    if given.shape != shape or given.dtype.kind not in "iu" or (given // len(MOVES)).any():
        raise InputError(f"Give each dialogue a move from 0 to {len(MOVES) - 1}, not {moves!r}.")
    return given


def takes_moves(agent: object) -> bool:
    """Return whether an agent was made for `SummaryActions`."""
    return hasattr(getattr(agent, "action_space", None), _MARK)


class MovingAgent:
    """An agent that chooses moves, as one that chooses acts."""

    def __init__(self, agent: Any, world: World) -> None:
        self._agent, self._moves, self._acts = agent, Moves(world), len(world.system_acts)

    def predict(self, observation: Any, *, action_masks: Any, **others: Any) -> tuple[Any, Any]:
        """Do as `Agent.predict` does."""
        actions = self._moves(observation, to_legal_acts(action_masks, self._acts))
        moves, state = self._agent.predict(observation, action_masks=actions.any(-1), **others)
        chosen = _checked(moves, actions.shape[:-2])[..., None, None]
        return np.take_along_axis(actions, chosen, axis=-2)[..., 0, :], state
