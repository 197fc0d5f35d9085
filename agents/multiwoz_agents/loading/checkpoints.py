"""The checkpoint format: one safetensors file, with versioned JSON in its header."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from multiwoz_agents.loading.network_agent import NetworkAgent, Tensors
from multiwoz_agents.loading.slot_agent import network_agent
from multiwoz_agents.runs import FORMAT_VERSION, check_format_version
from multiwoz_gym import World
from multiwoz_gym.files import write_atomically
from multiwoz_gym.worlds.outlines import describe, read_outline

ENVIRONMENT_ID = "MultiWOZ-v0"
_HEADER_KEY = "multiwoz_gym"


def strip_prefix(prefix: str, tensors: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name.removeprefix(prefix): tensor
        for name, tensor in tensors.items()
        if name.startswith(prefix)
    }


@dataclass(frozen=True)
class Checkpoint:
    """An agent, notes on where it came from, and the tensors that training needs to go on."""

    agent: NetworkAgent
    notes: dict[str, Any]
    """Plain JSON values: the run's progress, or the command that made a shipped agent."""
    training_state: Tensors
    """The critic, the optimisers' moments and the counts. It is empty for an agent alone."""


def _acts_hash(world: World) -> str:
    acts = world.system_acts + world.user_acts
    return hashlib.sha256("\n".join(map(str, acts)).encode()).hexdigest()


def _architecture(agent: NetworkAgent) -> dict[str, Any]:
    return agent.architecture | {"activation": agent.activation, "temperature": agent.temperature}


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    """Write a checkpoint whole or not at all."""
    header = {
        "format_version": FORMAT_VERSION,
        "environment": ENVIRONMENT_ID,
        "acts_hash": _acts_hash(checkpoint.agent.outline),
        "world": describe(checkpoint.agent.outline),
        "architecture": _architecture(checkpoint.agent),
        "notes": checkpoint.notes,
    }
    groups = {"actor": checkpoint.agent.tensors, "training": checkpoint.training_state}
    tensors = {
        f"{group}.{name}": np.asarray(tensor, order="C")
        for group, members in groups.items()
        for name, tensor in members.items()
    }
    write_atomically(path, safetensors.numpy.save(tensors, {_HEADER_KEY: json.dumps(header)}))


def read_checkpoint(path: Path) -> Checkpoint:
    """Read a checkpoint. A ValueError says why a file is not a usable one."""
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except safetensors.SafetensorError as error:
        raise ValueError(f"it is cut off, or no checkpoint at all ({error})") from None
    if _HEADER_KEY not in metadata:
        raise ValueError("it holds tensors, but multiwoz-gym did not write it")
    header = json.loads(metadata[_HEADER_KEY])
    check_format_version(header["format_version"], "it")
    outline = read_outline(header.get("world"))
    if (header["environment"], header["acts_hash"]) != (ENVIRONMENT_ID, _acts_hash(outline)):
        raise ValueError(f"it was trained with other acts than those of {outline.name}")
    described = {"memory": 1} | header["architecture"]  # The first release had no memory.
    agent = network_agent(
        strip_prefix("actor.", tensors), described["activation"], described["temperature"], outline
    )
    if _architecture(agent) != described:
        raise ValueError("its tensors don't match the architecture in its header")
    return Checkpoint(agent, header["notes"], strip_prefix("training.", tensors))
