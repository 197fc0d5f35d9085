"""Agents for MultiWOZ-v0, their training, and the command line.

Importing this package loads no torch: `PPOBC` and the policies are imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from multiwoz_agents.extras import require
from multiwoz_agents.loading import load

if TYPE_CHECKING:
    from multiwoz_agents.experiments.tasks import run_task
    from multiwoz_agents.learning.expert import ExpertPolicy
    from multiwoz_agents.learning.policy import DialoguePolicy
    from multiwoz_agents.learning.ppo_bc import PPOBC
    from multiwoz_agents.learning.slot_policy import SlotPolicy

__all__ = ["PPOBC", "DialoguePolicy", "ExpertPolicy", "SlotPolicy", "load", "run_task"]
_MODULES = {
    "PPOBC": "learning.ppo_bc",
    "DialoguePolicy": "learning.policy",
    "ExpertPolicy": "learning.expert",
    "SlotPolicy": "learning.slot_policy",
    "run_task": "experiments.tasks",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require("sb3")
    return getattr(import_module(f"multiwoz_agents.{_MODULES[name]}"), name)
