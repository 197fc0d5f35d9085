"""Loading agents: `load` turns a name or a path into an agent."""

import difflib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from multiwoz_agents.extras import require
from multiwoz_agents.factories import call_factory
from multiwoz_agents.loading.checkpoints import Checkpoint, read_checkpoint
from multiwoz_agents.loading.network_agent import NetworkAgent
from multiwoz_agents.runs import Run
from multiwoz_agents.scripted import SCRIPTED
from multiwoz_agents.settings import SHIPPED_OPTIONS
from multiwoz_agents.trained_in import training_options
from multiwoz_gym import InputError
from multiwoz_gym.evaluation.agent import agent_for
from multiwoz_gym.worlds import WorldSource, load_world
from multiwoz_gym.worlds.outlines import Outline

WEIGHTS_FOLDER = Path(__file__).with_name("weights")
SHIPPED = {name: WEIGHTS_FOLDER / f"{name}.safetensors" for name in SHIPPED_OPTIONS}
_ENDINGS = ".zip", ".safetensors"
_FACTORY = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")


def load(source: str | os.PathLike[str], world: WorldSource = None) -> Any:
    """Return an agent: an object with Stable-Baselines3's `predict`.

    Files are read as tensors and JSON, so loading one runs none of its code.

    :param source: A built-in agent's name, a run's folder, a checkpoint, a Stable-Baselines3 zip,
        a ConvLab `.pol.mdl`, or `module:factory`. The ending `.zip` or `.safetensors` may be left
        out, as it may in Stable-Baselines3's `save`.
    :param world: The world that it is to play. By default that is the one that it trained in, as
        its files now are or else as its run kept it. For a script it is Cambridge.
    """
    agent = _load(source)
    if world is None and isinstance(outline := getattr(agent, "outline", None), Outline):
        path = _with_ending(source)
        world = outline.find_world() or Run(path if path.is_dir() else path.parent).kept_world()
    return agent if world is None else agent_for(agent, load_world(world))


def _load(source: str | os.PathLike[str]) -> Any:
    name = _built_in_name(source)
    if name in SCRIPTED:
        return SCRIPTED[name]()
    if name in SHIPPED or (source and _with_ending(source).exists()):
        agent = load_network(source)
        own = SHIPPED_OPTIONS.get(name)
        agent.trained_in = training_options(_with_ending(source)) if own is None else dict(own)
        return agent
    if isinstance(source, str) and _FACTORY.fullmatch(source):
        return _agent_from_factory(source)
    names = [*SCRIPTED, *SHIPPED]
    guess = "".join(
        f" Did you mean {close}?" for close in difflib.get_close_matches(name, names, 1)
    )
    raise InputError(
        f"There is no agent, file or folder {os.fspath(source)!r}.{guess} "
        f"Give one of {', '.join(names)}, a run's folder, a checkpoint, or module:factory."
    )


def is_built_in(source: str | os.PathLike[str]) -> bool:
    """Return whether `load` takes this as a built-in agent's name, whatever files there are."""
    return _built_in_name(source) in {*SCRIPTED, *SHIPPED}


def load_network(source: str | os.PathLike[str]) -> NetworkAgent:
    """Return the network of a shipped agent, a run or a file."""
    path = SHIPPED.get(_built_in_name(source)) or _with_ending(source)
    if path.is_dir():
        path = Run(path).newest_checkpoint()
    if not path.exists():
        raise InputError(f"There is no network {path}. Give a run's folder or a checkpoint.")
    suffix = path.suffix.lower()
    if suffix not in (".zip", ".mdl"):
        return load_checkpoint(path).agent
    require("sb3")
    from multiwoz_agents.loading.foreign import read_convlab_policy, read_sb3_zip

    with _naming_the_file(path):
        return read_sb3_zip(path) if suffix == ".zip" else read_convlab_policy(path)


def load_checkpoint(path: Path) -> Checkpoint:
    """Return all of a checkpoint in our own format: the agent, its notes and its training state."""
    with _naming_the_file(path):
        return read_checkpoint(path)


def _with_ending(source: str | os.PathLike[str]) -> Path:
    """Find the file that `model.save("model")` wrote, unless the path names an agent as it is."""
    path = Path(source).expanduser()
    if path.is_file() or Run(path).last_checkpoint.exists():
        return path
    found = [file for ending in _ENDINGS if (file := Path(f"{path}{ending}")).is_file()]
    if len(found) > 1:
        raise InputError(f"Both {found[0]} and {found[1]} exist. Name the one that you mean.")
    return found[0] if found else path


@contextmanager
def _naming_the_file(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"Can't load {path}: {error}.") from None
    except (LookupError, TypeError, AttributeError) as error:
        raise InputError(f"Can't load {path}: a part is missing or malformed ({error}).") from None


def _built_in_name(source: str | os.PathLike[str]) -> str:
    """Only text can name a built-in agent: a `Path` is always a path."""
    return source.strip().lower().replace("_", "-") if isinstance(source, str) else ""


def _agent_from_factory(source: str) -> Any:
    agent = call_factory(source)
    if not callable(getattr(agent, "predict", None)):
        raise InputError(
            f"{source} must be a function or class that returns an agent with predict()."
        )
    return agent
