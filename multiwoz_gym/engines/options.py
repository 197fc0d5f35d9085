"""The options that the environment, the vector environment and `evaluate` share."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from os import PathLike
from typing import Any

from multiwoz_gym.domain.goals import Goal, checked_goal, load_goals
from multiwoz_gym.domain.ontology import DOMAINS
from multiwoz_gym.errors import InputError
from multiwoz_gym.parts import Channel, Tracker, User

ENGINES = ("convlab", "compiled")
_PARTS = {"user": User, "tracker": Tracker, "channel": Channel}


@dataclass(frozen=True)
class Options:
    """See `MultiWOZEnv` for what each means."""

    engine: str = "convlab"
    act_penalty: float = 0.0
    error_rate: float = 0.0
    domains: tuple[str, ...] = DOMAINS
    goals: tuple[Goal, ...] = ()
    user: User | None = None
    tracker: Tracker | None = None
    channel: Channel | None = None


def checked_options(**given: Any) -> Options:
    known = [field.name for field in fields(Options)]
    if unknown := given.keys() - known:
        raise InputError(f"Unknown option {min(unknown)!r}; the options are {', '.join(known)}.")
    given = {name: value for name, value in given.items() if value is not None}
    if "domains" in given and "goals" in given:
        raise InputError("Give domains=, to limit the goals that are drawn, or goals=, not both.")
    if "domains" in given:
        given["domains"] = _checked_domains(given["domains"])
    if "goals" in given:
        given["goals"] = _checked_goals(given["goals"])
    options = Options(**given)
    if options.engine not in ENGINES:
        raise InputError(f"There is no engine {options.engine!r}; choose 'convlab' or 'compiled'.")
    if not (isinstance(options.act_penalty, Real) and math.isfinite(options.act_penalty)):
        raise InputError(f"act_penalty must be a finite number, not {options.act_penalty!r}.")
    if not (isinstance(options.error_rate, Real) and 0 <= options.error_rate <= 1):
        raise InputError(f"error_rate must be from 0 to 1, not {options.error_rate!r}.")
    _check_parts(options)
    return options


def _checked_domains(domains: str | Sequence[str]) -> tuple[str, ...]:
    chosen = [domains] if isinstance(domains, str) else list(domains)
    if not chosen or not set(chosen) <= set(DOMAINS):
        raise InputError(f"domains= takes some of {', '.join(DOMAINS)}, not {domains!r}.")
    return tuple(domain for domain in DOMAINS if domain in chosen)


def _checked_goals(goals: Any) -> tuple[Goal, ...]:
    if isinstance(goals, str | PathLike):
        return tuple(load_goals(goals))
    checked = () if isinstance(goals, Mapping) else tuple(map(checked_goal, goals))
    if not checked:
        raise InputError("goals= takes a list of at least one goal, or the path of a file of them.")
    return checked


def _check_parts(options: Options) -> None:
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
    """The `goal` and the `dialogue_seed` that were passed to `reset`, or None for each."""
    if not options:
        return None, None
    if unknown := options.keys() - {"goal", "dialogue_seed"}:
        raise InputError(
            f"reset has no option {min(unknown)!r}; it has 'goal' and 'dialogue_seed'."
        )
    return options.get("goal"), options.get("dialogue_seed")


def checked_count(count: Any, name: str, limit: int) -> int:
    if not isinstance(count, Integral) or not 1 <= int(count) <= limit:
        raise InputError(f"{name} must be a whole number from 1 to {limit:,}, not {count!r}.")
    return int(count)
