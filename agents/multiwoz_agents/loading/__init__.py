"""Loading agents: `load` turns a name or a path into an agent."""

import difflib
import os
import pkgutil
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from multiwoz_agents.extras import require
from multiwoz_agents.runs import Run
from multiwoz_gym import InputError

if TYPE_CHECKING:
    from multiwoz_agents.loading.checkpoints import Checkpoint
    from multiwoz_agents.loading.network_agent import NetworkAgent

WEIGHTS_FOLDER = Path(__file__).with_name("weights")
SHIPPED = {name: WEIGHTS_FOLDER / f"{name}.safetensors" for name in ("ppo-bc", "bc")}
_FACTORY = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")


def load(source: str | os.PathLike[str]) -> Any:
    """Return an agent: an object with Stable-Baselines3's `predict`.

    `source` is a built-in agent's name, a run's folder, a checkpoint, a Stable-Baselines3 zip, a
    ConvLab `.pol.mdl`, or `module:factory`. Files are read as tensors and JSON, and run no code.
    """
    from multiwoz_agents.scripted import SCRIPTED

    name = _built_in_name(source)
    if name in SCRIPTED:
        return SCRIPTED[name]()
    if name in SHIPPED or (source and Path(source).expanduser().exists()):
        return load_network(source)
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


def load_network(source: str | os.PathLike[str]) -> "NetworkAgent":
    """Return the network of a shipped agent, a run's folder or a file."""
    path = SHIPPED.get(_built_in_name(source)) or Path(source).expanduser()
    if path.is_dir():
        path = Run(path).newest_checkpoint()
    if not path.exists():
        raise InputError(f"There is no network {path}. Give a run's folder or a checkpoint.")
    require("sb3")
    suffix = path.suffix.lower()
    if suffix not in (".zip", ".mdl"):
        return load_checkpoint(path).agent
    from multiwoz_agents.loading.foreign import read_convlab_policy, read_sb3_zip

    with _naming_the_file(path):
        return read_sb3_zip(path) if suffix == ".zip" else read_convlab_policy(path)


def load_checkpoint(path: Path) -> "Checkpoint":
    """Return all of a checkpoint in our own format: the agent, its notes and its training state."""
    from multiwoz_agents.loading.checkpoints import read_checkpoint

    with _naming_the_file(path):
        return read_checkpoint(path)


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


def call_factory(source: str) -> Any:
    """Return what a user's own function or class makes.

    :param source: `module:factory`, where the factory takes no arguments.
    """
    try:
        factory = pkgutil.resolve_name(source)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"Can't find {source}: {error}. Install the module, or put its folder on PYTHONPATH."
        ) from None
    return factory() if callable(factory) else None


def _agent_from_factory(source: str) -> Any:
    agent = call_factory(source)
    if not callable(getattr(agent, "predict", None)):
        raise InputError(
            f"{source} must be a function or class that returns an agent with predict()."
        )
    return agent
