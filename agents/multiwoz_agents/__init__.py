"""Agents for MultiWOZ-v0, their training, and the command line.

Importing this package loads no torch: `PPOBC` is imported when it is first used.
"""

from typing import TYPE_CHECKING, Any

from multiwoz_agents.loading import load

if TYPE_CHECKING:
    from multiwoz_agents.learning.ppo_bc import PPOBC

__all__ = ["PPOBC", "load"]


def __getattr__(name: str) -> Any:
    if name != "PPOBC":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from multiwoz_agents.extras import require

    require("sb3")
    from multiwoz_agents.learning.ppo_bc import PPOBC

    return PPOBC
