"""Worlds from a world file, a bare table or a seed."""

from multiwoz_gym.worlds.loading import WorldSource, load_world
from multiwoz_gym.worlds.saving import save_world

__all__ = ["WorldSource", "load_world", "save_world"]
