"""The environment that a run trained in, which is where it is scored by default."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from multiwoz_agents.runs import Run
from multiwoz_agents.settings import V0, V1, EnvironmentSettings
from multiwoz_gym import InputError, load_world
from multiwoz_gym.engines.options import ERROR_RATES, is_v1
from multiwoz_gym.evaluation.agent import inherited_options, own_world

Command = TypeVar("Command", bound=EnvironmentSettings)


def trains_on_both(settings: EnvironmentSettings, dialogues: int | None, num_envs: int) -> bool:
    """Return whether a run plays v1 beside v0. It then belongs to v1, which it plays most."""
    return (1 if dialogues else num_envs) >= len(settings.training_envs()) > 1


def training_options(path: Path) -> dict[str, Any]:
    """Return the `EnvOptions` of a run's folder or of a file in it, and none for other paths.

    A run's own goals are left out, so that it is never scored on what it learned from.
    """
    run = Run(path if path.is_dir() else path.parent)
    if not (run.started and run.last_checkpoint.exists()):
        return {}
    try:
        # `Run.settings` needs the training extra, and scoring doesn't.
        stored = json.loads(run.settings_file.read_bytes())
        user, domains = stored.get("user"), tuple(stored.get("domains", ()))
        env, world = stored.get("env", V0), stored.get("world")
        own = EnvironmentSettings(env, stored["error_rate"], domains, user=user, world=world)
        on_both = trains_on_both(own, stored["dialogues"], int(stored["num_envs"]))
        options = replace(own, env=own.env_id, user=None).options()
        options |= {"user": user, "engine": None, "world": None}  # The agent knows its world.
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(
            f"{run.settings_file} is damaged, so nothing says where the run trained. Restore it, "
            "or copy the checkpoint out of the folder and name the environment."
        ) from None
    if on_both:
        options["env_id"] = V1
    return {name: value for name, value in options.items() if value is not None}


def where_trained(command: Command, agents: Iterable[object]) -> Command:
    """Return a command's options, with the runs' environment wherever they name none."""
    given = {
        **vars(command),
        "env_id": command.env,
        "domains": command.domains or None,
        "channel": getattr(command, "nlu", None),
    }
    # A checkpoint outside its run still knows its world.
    runs = (
        agent
        for agent in agents
        if getattr(agent, "trained_in", None)
        or not (command.world or own_world(agent).is_cambridge)
    )
    choices = [_filled_in(command, inherited_options(run, given)) for run in runs] or [command]
    first, *others = (load_world(choice.world) for choice in choices)
    if other := next((world for world in others if world != first), None):
        raise InputError(
            f"The runs trained in two worlds, {first.name} ({first.hash}) and {other.name} "
            f"({other.hash}), whose scores can't be compared. Choose one with --world."
        )
    if any(_environment(choice) != _environment(choices[0]) for choice in choices):
        raise InputError("The runs trained in different environments. Choose one with --env.")
    return choices[0]


def _filled_in(command: Command, inherited: dict[str, Any]) -> Command:
    return replace(
        command,
        env=inherited.get("env_id", command.env),
        world=inherited.get("world", command.world),
        error_rate=inherited.get("error_rate", command.error_rate),
        domains=tuple(inherited.get("domains", command.domains)),
        user=inherited.get("user", command.user),
    )


def _environment(settings: EnvironmentSettings) -> tuple[object, ...]:
    """Equal for settings that differ only in how they spell the same environment."""
    rate = ERROR_RATES.get(settings.env_id) if settings.error_rate is None else settings.error_rate
    return is_v1(settings.env_id), rate, set(settings.domains), settings.user or "corpus"
