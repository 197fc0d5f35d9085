"""How the rules are compiled, and when cached results stop being valid."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Nothing allocates, so reference counting can go; no divisor is ever zero.
OPTIONS = {"_nrt": False, "error_model": "numpy"}


def rule(function: Function) -> Function:
    """Marks a function that the kernel calls, and so compiles into itself."""
    return register_jitable(**OPTIONS, no_cfunc_wrapper=True)(function)


def source_fingerprint() -> str:
    """A hash of all that the tables and the kernel are made from."""
    package = Path(__file__).parents[2]
    patterns = (
        "domain/*.py",
        "domain/*.json",
        "engines/*/**/*.py",
        "engines/protocol.py",
        "seeds.py",
    )
    files = sorted(file for pattern in patterns for file in package.glob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]
