"""Telling whether a text agent is the one that wrote a journal."""

import copyreg
import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

_MAX_PIECES, _MAX_BYTES = 200_000, 2**26
"""An agent that holds more, such as a large model, would take too long to go through."""
_PLAIN = (type(None), type(...), bool, int, float, complex, str)
_READERS = {"open", "read_text", "read_bytes", "load", "from_pretrained", "environ", "getenv"}


def fingerprint(agent: Any) -> str | None:
    """Return a digest of an agent's code and values, or None if that can't be had.

    An object with the attribute `fingerprint` is known by that alone.
    """
    declared = getattr(agent, "fingerprint", None)  # Its errors, such as an outage, are the run's.
    digest, size = hashlib.sha256(), 0
    try:
        for count, piece in enumerate(_pieces(agent if declared is None else declared, {})):
            encoded = piece if isinstance(piece, bytes) else ascii(piece).encode()
            digest.update(b"%d:%b" % (len(encoded), encoded))
            if (size := size + len(encoded)) > _MAX_BYTES or count > _MAX_PIECES:
                return None
    except Exception:  # Objects refuse to show their state with errors of every kind.
        return None
    return digest.hexdigest()


def _pieces(value: Any, seen: dict[int, tuple[int, Any]]) -> Iterator[Any]:
    if type(value) in (bytes, *_PLAIN):
        yield value
    elif id(value) in seen:
        yield "seen", seen[id(value)][0]
    else:
        if type(value) not in (tuple, frozenset):  # Python shares equal constants, or doesn't.
            seen[id(value)] = len(seen), value  # The value is kept so that its id isn't reused.
        parts = _parts(value)
        yield type(value).__name__, len(parts)
        for part in parts:
            yield from _pieces(part, seen)


def _parts(value: Any) -> list[Any]:
    """What decides a value's behaviour. A library's names stand for themselves and their file."""
    if type(value) in (list, tuple, dict):
        return list(value.items() if isinstance(value, dict) else value)
    if type(value) in (set, frozenset):
        return sorted(value, key=repr)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, FunctionType):
        held = [cell.cell_contents for cell in value.__closure__ or ()]
        used = _library(value) or _globals_used(value.__code__, value.__globals__)
        return [value.__code__, value.__defaults__, value.__kwdefaults__, vars(value), held, used]
    if isinstance(value, type | ModuleType):
        own = {name: each for name, each in vars(value).items() if _is_behaviour(name, each)}
        return [value.__name__, _library(value) or (own, getattr(value, "__bases__", ()))]
    if isinstance(value, property):
        return [value.fget]
    if inspect.ismethod(value):
        return [value.__func__, value.__self__]
    if (declared := getattr(value, "fingerprint", None)) is not None:
        return [type(value), declared]
    if hasattr(value, "__wrapped__"):  # A static method, a class method, or a cache.
        return [value.__wrapped__]
    reduce = copyreg.dispatch_table.get(type(value))
    state = reduce(value) if reduce else value.__reduce_ex__(4)  # What pickle would save.
    return [list(each) if isinstance(each, Iterator) else each for each in state]


def _is_behaviour(name: str, value: Any) -> bool:
    return isinstance(value, FunctionType) or not name.startswith(("__", "_abc_"))


def _globals_used(code: CodeType, scope: dict[str, Any]) -> dict[str, Any]:
    imports = (op.argval for op in dis.get_instructions(code) if op.opname == "IMPORT_NAME")
    if _READERS.intersection(code.co_names) or set(imports) - sys.stdlib_module_names:
        raise LookupError("What it will load while it plays can't be known beforehand.")
    used = {name: scope[name] for name in code.co_names if name in scope}
    for inner in code.co_consts:
        used |= _globals_used(inner, scope) if isinstance(inner, CodeType) else {}
    return used


def _library(value: Any) -> str | None:
    """The digest of the installed file that a function, class or module comes from, if any."""
    if isinstance(value, FunctionType):
        name = value.__globals__.get("__name__", "")
    else:
        name = value.__name__ if isinstance(value, ModuleType) else value.__module__
    package, file = name.partition(".")[0], getattr(sys.modules.get(name), "__file__", None) or ""
    if package in sys.stdlib_module_names:
        return name
    return _file_digest(file) if "-packages" in file or package.startswith("multiwoz_") else None


@cache
def _file_digest(file: str) -> str:
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()
