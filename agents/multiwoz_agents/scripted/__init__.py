"""Scripted agents. Like learned ones, they see the observation and the mask and nothing else."""

from collections.abc import Callable

from multiwoz_agents.scripted.base import ScriptedAgent
from multiwoz_agents.scripted.careful import CarefulAgent
from multiwoz_agents.scripted.v0 import (
    ConfirmAgent,
    InformEverythingAgent,
    NamelessAgent,
    RandomAgent,
    RulesAgent,
)
from multiwoz_agents.scripted.v1 import ServingAgent, ThresholdAgent

__all__ = [
    "SCRIPTED",
    "CarefulAgent",
    "ConfirmAgent",
    "InformEverythingAgent",
    "NamelessAgent",
    "RandomAgent",
    "RulesAgent",
    "ScriptedAgent",
    "ServingAgent",
    "ThresholdAgent",
]

SCRIPTED: dict[str, Callable[[], ScriptedAgent]] = {
    "rules": RulesAgent,
    "nameless": NamelessAgent,
    "random": RandomAgent,
    "inform-everything": InformEverythingAgent,
    "confirm": ConfirmAgent,
    "serving": ServingAgent,
    "threshold": ThresholdAgent,
    "careful": CarefulAgent,
}
