"""A world without its rows, which is all that a network needs and all that its files hold.

An environment's action space carries the outline. So it reaches a policy through any wrapper, and
Stable-Baselines3 saves it with any model.
"""

import os
import warnings
from collections.abc import Mapping
from typing import Any

from gymnasium import spaces

from multiwoz_gym.cambridge.world import CAMBRIDGE
from multiwoz_gym.domain.schema import Domain, Slot
from multiwoz_gym.domain.world import World
from multiwoz_gym.errors import InputError
from multiwoz_gym.worlds.loading import load_world

SPACE_ATTRIBUTE = "world_outline"
_RULES = "required", "searched_by_name", "needs_name", "also_named_by", "journey", "match_levels"


class Outline(World):
    """A world's slots, spaces and source. Its one row is a placeholder, so it can't be played.

    :param description: What `describe` returned.
    """

    def __init__(self, description: Mapping[str, Any]) -> None:
        super().__init__(map(_domain, description["domains"]), description["source"])
        self.description = dict(description)
        self.world_hash: str = description["hash"]
        """The hash that the whole world had."""

    def __reduce__(self) -> Any:
        return Outline, (self.description,)

    def find_world(self) -> World | None:
        """Return the world that its source holds now, or None if that is gone."""
        exists = self.source.startswith("generated:") or os.path.isfile(self.source)
        return load_world(self.source) if exists else None


def _domain(described: Mapping[str, Any]) -> Domain:
    slots = tuple(Slot(**slot, options=("-",)) for slot in described["slots"])
    cells = {slot.key: ["-"] for slot in slots if slot.role != "booking"}
    given = {rule: described[rule] for rule in _RULES}
    rules: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in given.items()}
    return Domain(described["name"], slots, cells, **rules)


def describe(world: World) -> dict[str, Any] | None:
    """Return a world's outline as plain JSON values. Cambridge needs none."""
    if world.is_cambridge or isinstance(world, Outline):
        return getattr(world, "description", None)
    domains = [
        {
            "name": domain.name,
            "slots": [
                {"key": slot.key, "role": slot.role, "kind": slot.kind, "name": slot.name}
                for slot in domain.slots
            ],
            **{rule: getattr(domain, rule) for rule in _RULES},
        }
        for domain in world.domains.values()
    ]
    return {"source": world.source, "hash": world.hash, "domains": domains}


def read_outline(description: Mapping[str, Any] | None) -> World:
    """Return the outline that `describe` described, or Cambridge."""
    return Outline(description) if description else CAMBRIDGE


def outlined_action_space(world: World) -> spaces.MultiBinary:
    """Return a world's action space, with the outline that `outline_of` reads."""
    space = world.action_space()
    if description := describe(world):
        setattr(space, SPACE_ATTRIBUTE, description)
    return space


def outline_of(action_space: object) -> World:
    """Return the outline of the world whose environment has this action space, or Cambridge."""
    return read_outline(getattr(action_space, SPACE_ATTRIBUTE, None))


def warn_if_edited(trained: World, world: World) -> None:
    """Say so if a world's files have changed since an agent trained in it."""
    is_own = isinstance(trained, Outline) and trained.source and trained.source == world.source
    if is_own and (before := getattr(trained, "world_hash", None)) != world.hash:
        warnings.warn(
            f"{world.name} has been edited since the agent trained in it: its hash was {before}, "
            f"and is now {world.hash}. The agent plays the edited world.",
            stacklevel=1,
        )


def check_same_acts(trained: World, world: World) -> None:
    """Refuse a world whose bits mean other things than they did in a network's training."""
    if trained is world or trained.observation_names == world.observation_names:
        return
    ours, theirs = (dict.fromkeys(each.action_names) for each in (trained, world))
    lacking = [f"never had the act {name}" for name in theirs if name not in ours]
    lacking += [
        f"has the act {name}, which this world lacks" for name in ours if name not in theirs
    ]
    edited = " as it was before an edit" if trained.source == world.source else ""
    kept = "" if trained.is_cambridge else " (a run keeps a copy in its folder world/)"
    raise InputError(
        f"The network was made for the world {trained.name}{edited}, and can't play {world.name}: "
        f"it {lacking[0] if lacking else 'has its acts in another order'}. Give the world that it "
        f"trained in{kept}, or train one in this world."
    )
