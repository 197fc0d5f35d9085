"""The options that the environment, the vector environment and `evaluate` share."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from os import PathLike
from typing import Any, TypedDict

from multiwoz_gym.cambridge.winnable import why_unwinnable
from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.goal_files import load_goals
from multiwoz_gym.domain.goals import Goal, checked_goal, why_unservable
from multiwoz_gym.domain.user_model import UserModel, load_user_model
from multiwoz_gym.domain.world import World
from multiwoz_gym.errors import InputError
from multiwoz_gym.parts import Channel, Tracker, User
from multiwoz_gym.worlds import WorldSource, load_world

ENGINES = ("convlab", "compiled")
ERROR_RATES = {
    "MultiWOZ-v0": 0.0,
    "MultiWOZNoisy-v0": 0.15,
    "MultiWOZ-v1": 0.0,
    "MultiWOZNoisy-v1": 0.15,
}
"""Every id at the level of acts, with its default error rate."""
TEXT_ENV_ID = "MultiWOZText-v1"
V1_USERS = ("corpus", "agenda", "both")
MAX_PATIENCE = 9_999
_PARTS = {"user": User, "tracker": Tracker, "channel": Channel}


GoalSource = Iterable[Goal] | str | PathLike[str]
"""A list of goals, or the path of a file that `load_goals` reads."""
UserChoice = User | UserModel | str | PathLike[str]
"""On v0 a `User`. On v1 one of `V1_USERS`, or a fitted user or its JSON file."""


class EnvOptions(TypedDict, total=False):
    """The keyword arguments of every environment and of `evaluate`. None means the default."""

    env_id: str | None
    """`MultiWOZ-v0` (the default), `MultiWOZNoisy-v0`, `MultiWOZ-v1` or `MultiWOZNoisy-v1`."""
    world: WorldSource
    """A world file, a bare table, `"generated:N"` or a `World`; by default Cambridge. It needs v1,
    and makes `MultiWOZ-v1` the default id."""
    engine: str | None
    """`"convlab"`, which defines v0, or `"compiled"`, which plays the same episodes faster.
    The default is `"compiled"` in the vector environments and on v1, which has no other."""
    act_penalty: float | None
    """The cost of each act that the system says; by default 0."""
    error_rate: float | None
    """The probability that each of the user's acts is misheard; by default 0.15 on the noisy ids,
    and 0 on the others."""
    domains: str | Sequence[str] | None
    """If given, only goals within these domains are drawn."""
    goals: GoalSource | None
    """If given, goals come from this list or file, less those that no system can win."""
    user: UserChoice | None
    """On v1, `"corpus"` (the default), `"agenda"`, `"both"` for either at random, or the JSON file
    of a fitted user. On v0, a `User` of your own for the `convlab` engine."""
    patience: float | None
    """On v1, the most annoyance that the user puts up with: a whole number, or `math.inf`. By
    default it is the user's own, which is 8. `set_patience` changes it during training."""
    tracker: Tracker | None
    """A `Tracker` of your own, on the `convlab` engine. It is copied."""
    channel: Channel | None
    """A `Channel` between the two sides, on the `convlab` engine. It is shared."""


@dataclass(frozen=True)
class Options:
    """`EnvOptions` as `checked_options` leaves them, with the defaults filled in."""

    env_id: str = "MultiWOZ-v0"
    world: World = CAMBRIDGE
    engine: str = "convlab"
    act_penalty: float = 0.0
    error_rate: float = 0.0
    domains: tuple[str, ...] = tuple(CAMBRIDGE.domains)
    goals: tuple[Goal, ...] = ()
    """The given goals that can be won."""
    user: User | UserModel | str | None = None
    patience: float | None = None
    tracker: Tracker | None = None
    channel: Channel | None = None
    left_out: Mapping[str, int] = field(default_factory=dict)
    """How many of the given goals cannot be won, for each reason."""

    @property
    def is_v1(self) -> bool:
        """Whether the id is one of v1's."""
        return is_v1(self.env_id)

    @property
    def has_confidences(self) -> bool:
        """Whether observations hold confidences in the place of some 1s."""
        return bool(self.error_rate) and self.is_v1

    @property
    def success(self) -> str:
        """The verdict that `is_success` and the last reward go by."""
        return "served" if self.is_v1 else "strict_success"

    def describe(self) -> str:
        """Return the id, followed by whatever sets this environment apart from the id's own."""
        own_parts = [name for name in _PARTS if getattr(self, name) and not self.is_v1]
        user = "fitted" if isinstance(self.user, UserModel) else self.user
        differences = {
            f"the world {self.world.name}": not self.world.is_cambridge,
            "both users" if user == "both" else f"the {user} user": self.is_v1 and user != "corpus",
            f"patience {self.patience or 0:g}": self.patience is not None,
            f"another {' and '.join(own_parts)}": own_parts,
            f"error rate {self.error_rate:g}": self.error_rate != ERROR_RATES[self.env_id],
            f"only {' and '.join(self.domains)}": len(self.domains) < len(self.world.domains),
            "given goals": self.goals,
        }
        return ", ".join([self.env_id, *(text for text, holds in differences.items() if holds)])

    def with_patience(self, patience: Any) -> "Options":
        """Return the same options with another patience, or refuse it."""
        if not self.is_v1:
            raise InputError(f"The user of {self.env_id} never loses patience; v1's does.")
        is_number = isinstance(patience, Real) and not isinstance(patience, bool)
        is_whole = is_number and 0 <= patience <= MAX_PATIENCE and patience % 1 == 0
        if not (is_whole or patience is None or (is_number and patience == math.inf)):
            raise InputError(
                f"patience is a whole number from 0 to {MAX_PATIENCE:,}, or math.inf, "
                f"not {patience!r}."
            )
        return replace(self, patience=patience)

    def warn_of_left_out(self) -> None:
        """Warn if goals were left out, where there is no report to say so."""
        if self.left_out:
            warnings.warn(describe_left_out(self.left_out), stacklevel=3)


def is_v1(env_id: str) -> bool:
    """Return whether an id is one of v1's, or refuse it if it is unknown."""
    if env_id == TEXT_ENV_ID:
        raise InputError(
            f"{env_id} is played in words, and this needs an id at the level of acts, such as "
            "MultiWOZ-v1. A text agent is scored by multiwoz_gym.evaluate_text."
        )
    if not isinstance(env_id, str) or env_id not in ERROR_RATES:
        raise InputError(f"There is no environment {env_id!r}; use {', '.join(ERROR_RATES)}.")
    return env_id.endswith("-v1")


def is_v1_user(user: object) -> bool:
    """Return whether something names a user of v1: one of `V1_USERS`, or a fitted user."""
    if isinstance(user, str | PathLike):
        return user in V1_USERS or str(user).lower().endswith(".json")
    return isinstance(user, UserModel)


def checked_options(splits: Sequence[str] = ("train", "validation"), /, **given: Any) -> Options:
    """Check `EnvOptions`, read the goals, and leave out those that cannot be won.

    :param splits: The splits to take a corpus's goals from, in order of preference. The default
        keeps the test split out of training.
    """
    known = EnvOptions.__annotations__
    if unknown := given.keys() - known:
        raise InputError(f"Unknown option {min(unknown)!r}; the options are {', '.join(known)}.")
    given = {name: value for name, value in given.items() if value is not None}
    on_v1 = is_v1(given.setdefault("env_id", "MultiWOZ-v1" if "world" in given else Options.env_id))
    world = given["world"] = load_world(given.get("world"))
    if not world.is_cambridge and not (on_v1 and given.get("user") not in ("agenda", "both")):
        part = "The agenda user" if on_v1 else given["env_id"]
        raise InputError(
            f"{part} is ConvLab's, and knows only Cambridge. Another world needs MultiWOZ-v1 or "
            "MultiWOZNoisy-v1, with the corpus user or a fitted one."
        )
    given.setdefault("error_rate", ERROR_RATES[given["env_id"]])
    given.setdefault("engine", "compiled" if on_v1 else "convlab")
    if on_v1:
        given["user"] = _checked_v1_user(given)
    if "domains" in given and "goals" in given:
        raise InputError("Give domains=, to limit the goals that are drawn, or goals=, not both.")
    given["domains"] = _checked_domains(given.get("domains", world.domains), world)
    if "goals" in given:
        goals = _checked_goals(given["goals"], splits, world)
        given["goals"], given["left_out"] = _winnable(goals, on_v1, world)
    options = Options(**given)
    if options.engine not in ENGINES:
        raise InputError(f"There is no engine {options.engine!r}; choose 'convlab' or 'compiled'.")
    if not (isinstance(options.act_penalty, Real) and math.isfinite(options.act_penalty)):
        raise InputError(f"act_penalty must be a finite number, not {options.act_penalty!r}.")
    if not (isinstance(options.error_rate, Real) and 0 <= options.error_rate <= 1):
        raise InputError(f"error_rate must be from 0 to 1, not {options.error_rate!r}.")
    if not on_v1:
        _check_parts(options)
    return options.with_patience(given["patience"]) if "patience" in given else options


def _checked_v1_user(given: Mapping[str, Any]) -> UserModel | str:
    env_id, user = given["env_id"], given.get("user", "corpus")
    for name in ("tracker", "channel"):
        if name in given:
            raise InputError(f"{env_id} cannot run {name}=; parts of your own need MultiWOZ-v0.")
    if given["engine"] == "convlab":
        raise InputError(f"{env_id} cannot run on engine='convlab'; it has only 'compiled'.")
    if is_v1_user(user):
        return user if isinstance(user, UserModel) or user in V1_USERS else load_user_model(user)
    raise InputError(
        f"user= of {env_id} is 'corpus', 'agenda', 'both' or the JSON file of a fitted user, not "
        f"{user!r}. A `User` of your own needs MultiWOZ-v0."
    )


def _checked_domains(domains: str | Iterable[str], world: World) -> tuple[str, ...]:
    chosen = [domains] if isinstance(domains, str) else list(domains)
    if not chosen or not set(chosen) <= set(world.domains):
        raise InputError(f"domains= takes some of {', '.join(world.domains)}, not {domains!r}.")
    return tuple(domain for domain in world.domains if domain in chosen)


def _checked_goals(goals: Any, splits: Sequence[str], world: World) -> list[Goal]:
    if isinstance(goals, str | PathLike):
        goals = load_goals(goals, splits, world)
    listed = list(goals) if isinstance(goals, Iterable) and not isinstance(goals, Mapping) else []
    if not listed:
        raise InputError("goals= takes a list of at least one goal, or the path of a file of them.")
    for at, goal in enumerate(listed):
        try:
            listed[at] = checked_goal(goal, world)
        except InputError as error:
            raise InputError(f"Goal {at + 1}: {error}") from None
    return listed


def _winnable(
    goals: list[Goal], on_v1: bool, world: World
) -> tuple[tuple[Goal, ...], dict[str, int]]:
    reasons = [why_unservable(goal, world) if on_v1 else why_unwinnable(goal) for goal in goals]
    left_out = dict(Counter(filter(None, reasons)).most_common())
    if all(reasons):
        raise InputError(f"No goal remains to be played. {describe_left_out(left_out)}")
    return tuple(goal for goal, reason in zip(goals, reasons, strict=True) if not reason), left_out


def describe_left_out(left_out: Mapping[str, int]) -> str:
    reasons = "; ".join(f"{count:,} because {reason}" for reason, count in left_out.items())
    return f"Left out {sum(left_out.values()):,} of the goals, which no system can win: {reasons}."


def _check_parts(options: Options) -> None:
    if isinstance(options.user, str | PathLike | UserModel):
        raise InputError(f"{options.env_id} has only ConvLab's user; MultiWOZ-v1 has a choice.")
    for name, protocol in _PARTS.items():
        part = getattr(options, name)
        if part is not None and options.engine == "compiled":
            raise InputError(f"The compiled engine cannot run {name}=; use engine='convlab'.")
        if part is not None and (isinstance(part, type) or not isinstance(part, protocol)):
            methods = " and ".join(method for method in vars(protocol) if method[0] != "_")
            raise InputError(f"{name}= takes an object with the methods {methods}, not {part!r}.")
    if options.channel is not None and options.error_rate:
        raise InputError("Give channel= or error_rate=, not both: the noise is itself a channel.")


def checked_reset_options(options: Mapping[str, Any] | None) -> tuple[Any, Any]:
    """Return the `goal` and the `dialogue_seed` that were passed to `reset`, or None for each."""
    if not options:
        return None, None
    if unknown := options.keys() - {"goal", "dialogue_seed"}:
        raise InputError(
            f"reset has no option {min(unknown)!r}; it has 'goal' and 'dialogue_seed'."
        )
    return options.get("goal"), options.get("dialogue_seed")


def checked_count(count: Any, name: str, limit: int) -> int:
    """Return a count from 1 to `limit` as an `int`, or refuse the argument called `name`."""
    if not isinstance(count, Integral) or not 1 <= int(count) <= limit:
        raise InputError(f"{name} must be a whole number from 1 to {limit:,}, not {count!r}.")
    return int(count)
