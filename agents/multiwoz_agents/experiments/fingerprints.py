"""Telling whether the inputs and the code of a job are those that made a stored result."""

import hashlib
import json
import platform
from functools import cache, lru_cache
from pathlib import Path

import multiwoz_agents
import multiwoz_gym
from multiwoz_agents.demonstrations import SCRIPTED_SOURCE, corpus
from multiwoz_agents.loading import SHIPPED, is_built_in
from multiwoz_agents.runs import Run, library_versions
from multiwoz_gym.domain.goal_files import SPLITS
from multiwoz_gym.engines.options import V1_USERS
from multiwoz_gym.files import sha256

_HASHED = "sha256:"


def fingerprint(source: str | Path | None) -> str | None:
    """Return how a recipe names an input: a file or a run by its hash, and all else as it is."""
    if source is None:
        return None
    file, _, split = str(source).rpartition(":")
    if file and split in SPLITS:
        return f"{fingerprint(file)}:{split}"
    if source == corpus.HUB_NAME:
        source = corpus.locate(source)
    path = SHIPPED.get(str(source), Path(source).expanduser())
    if path.is_dir():
        path = Run(path).last_checkpoint
    return _HASHED + _file_digest(path, path.stat().st_mtime_ns) if path.is_file() else str(source)


def is_opaque(source: str) -> bool:
    """Tell whether an input can change while its fingerprint stays, as `module:factory` can."""
    is_ours = is_built_in(source) or source in (SCRIPTED_SOURCE, *V1_USERS)
    return not is_ours and not str(fingerprint(source)).startswith(_HASHED)


@cache
def code_fingerprint() -> str:
    """Return a hash of every file of both packages, and of the versions of their libraries."""
    files = {
        f"{package.__name__}/{file.relative_to(folder).as_posix()}": sha256(file)
        for package in (multiwoz_gym, multiwoz_agents)
        for folder in package.__path__
        for file in Path(folder).rglob("[!.]*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    libraries = library_versions("transformers", "tokenizers")
    return digest([files, libraries, platform.python_version()])


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


@lru_cache
def _file_digest(path: Path, modified: int) -> str:
    return sha256(path)[:16]
