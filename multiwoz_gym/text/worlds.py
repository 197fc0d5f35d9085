"""The world of each dialogue in words: always the same one, or one of a range of generated ones."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from multiwoz_gym.domain.world import World
from multiwoz_gym.engines.options import Options, checked_options
from multiwoz_gym.errors import InputError
from multiwoz_gym.seeds import side_stream
from multiwoz_gym.worlds import WorldSource, load_world

FIRST_TEST_WORLD = 1_000_000
_SALT = 7 << 56  # It follows those of `seeds.SALTS`.


def world_range(source: WorldSource) -> range | None:
    """Return the seeds that `generated:A-B` stands for, or None for any other source."""
    if not (ends := re.fullmatch(r"generated:([0-9]{1,18})-([0-9]{1,18})", str(source))):
        return None
    first, last = int(ends[1]), int(ends[2])
    if first > last:
        raise InputError(f"{source} holds no world. Put the lower seed first.")
    if first < FIRST_TEST_WORLD <= last:
        raise InputError(
            f"{source} mixes worlds for training with those from {FIRST_TEST_WORLD:,} on, which "
            "are kept for testing. Keep to one side."
        )
    return range(first, last + 1)


class Worlds:
    """The options of the text environment, where `world` may be a range.

    :param splits: The splits to take a corpus's goals from.
    """

    def __init__(
        self, world: WorldSource, splits: Sequence[str] = ("train", "validation"), **options: Any
    ) -> None:
        self.seeds = seeds = world_range(world)
        if seeds and any(options.get(name) is not None for name in ("domains", "goals")):
            raise InputError(
                f"The worlds of {world} differ in their domains and their goals, so neither can "
                "be given."
            )
        first = f"generated:{seeds[0]}" if seeds else world
        self.options = checked_options(splits, env_id="MultiWOZ-v1", world=first, **options)
        """Those of the one world, or of a range's first."""
        self.name = f"generated:{seeds[0]}-{seeds[-1]}" if seeds else self.options.world.name
        self.hash = self.options.world.hash
        """The world's hash. A range's is that of its name and its first world."""
        if seeds:
            self.hash = hashlib.sha256(f"{self.name} {self.hash}".encode()).hexdigest()[:16]

    def of(self, dialogue_seed: int) -> World:
        if not self.seeds:
            return self.options.world
        return load_world(f"generated:{side_stream(dialogue_seed, _SALT).choice(self.seeds)}")

    def options_in(self, world: World) -> Options:
        """Return the options for a dialogue in some world, or refuse one that is not played."""
        if self.seeds:
            return replace(self.options, world=world, domains=tuple(world.domains))
        if world != self.options.world:
            raise InputError(f"This environment plays only {self.name}, and not {world.name}.")
        return self.options
