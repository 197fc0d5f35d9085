"""All that the compiled engine looks up about a world."""

from functools import lru_cache

from multiwoz_gym.domain.world import World
from multiwoz_gym.engines.compiled.tables.base import Tables
from multiwoz_gym.engines.compiled.tables.values import TablesFromRows


@lru_cache(maxsize=8)
def tables_of(world: World) -> Tables:
    if not world.is_cambridge:
        return TablesFromRows(world)
    from multiwoz_gym.cambridge.compiled.tables import CambridgeTables

    return CambridgeTables()
