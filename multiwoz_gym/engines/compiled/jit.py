"""How the rules are compiled, and when cached results stop being valid."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import overload, register_jitable

from multiwoz_gym.engines.compiled.linking import KernelCompiler, RuleCompiler
from multiwoz_gym.files import sha256

Function = TypeVar("Function", bound=Callable[..., Any])

# Nothing allocates, so reference counting can go; no divisor is ever zero.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_RULE_OPTIONS = {**_OPTIONS, "no_cfunc_wrapper": True, "pipeline_class": RuleCompiler}
_KERNEL_OPTIONS = {**_OPTIONS, "pipeline_class": KernelCompiler}

_SOURCES = (
    "_convlab/**/*",
    "cambridge/**/*",
    "domain/**/*",
    "engines/*/**/*",
    "engines/protocol.py",
    "seeds.py",
)
_SOURCE_SUFFIXES = (".py", ".json", ".pkl", ".npz", ".safetensors")


def rule(function: Function) -> Function:
    """Mark a function that the kernel calls, and so compiles into itself."""
    return register_jitable(**_RULE_OPTIONS)(function)


_replacements: dict[tuple[Callable[..., Any], Any], Callable[..., Any]] = {}


def replaceable_rule(function: Function) -> Function:
    """Mark a rule that a world can `replace`. Its first argument is the dialogue."""

    @overload(function, jit_options=_RULE_OPTIONS, strict=False)
    def choose(*argument_types: Any) -> Any:
        return _replacements.get((function, argument_types[0]), function)

    return function


def replace(dialogue: np.dtype[np.void], rules: dict[Callable[..., Any], Any]) -> None:
    """Have kernels call other rules in the place of replaceable ones, on one type of dialogue."""
    _replacements.update({(old, numba.from_dtype(dialogue)): new for old, new in rules.items()})


class _ForgivingCache(FunctionCache):
    """Numba's cache, except that a damaged or unwritable one costs only a compilation."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling damaged bytes can raise anything.
            self._forget()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:  # Saving reads the index too.
            self._forget()  # It may by now name a file that holds an older kernel.

    def _forget(self) -> None:
        with suppress(OSError):
            self.flush()


def cached_kernel(function: Function, options: dict[str, Any] = _KERNEL_OPTIONS) -> Function:
    """Compile a function on its first call, and keep the result on disk where that is possible."""
    dispatcher: Any = numba.njit(nogil=True, **options)(function)
    with suppress(RuntimeError):  # Numba found no folder that it can write to.
        dispatcher._cache = _ForgivingCache(function)
    return dispatcher


def source_files(package: Path = Path(__file__).parents[2]) -> list[Path]:
    """Return the files that the tables and the kernel are made from."""
    files = (file for pattern in _SOURCES for file in package.glob(pattern))
    return sorted(file for file in files if file.is_file() and file.suffix in _SOURCE_SUFFIXES)


@cache
def source_fingerprint() -> str:
    """Return a hash of `source_files`, which names the cached tables and kernel."""
    digests = "".join(map(sha256, source_files()))
    return hashlib.sha256(digests.encode()).hexdigest()[:16]


def kernel_version() -> tuple[int, int]:
    """Return what a cached kernel must close over.

    Numba's cache watches the kernel's own file alone, but it does key on a function's closure.
    """
    return int(source_fingerprint()[:15], 16), int(bool(numba.config.BOUNDSCHECK))
