"""Writing files whole or not at all, hashing them, and caching what can be computed again."""

import hashlib
import io
import os
import secrets
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

Arrays = dict[str, Any]


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that a kill or a full disk leaves the old one intact."""
    # A name of its own, since several processes may be writing the same file.
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"Can't write {path}: {error.strerror}") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cache_folder() -> Path:
    """Return the user's cache for this package. It may not exist yet."""
    return user_cache_path("multiwoz-gym")


def cached_arrays(name: str, make: Callable[[], Arrays]) -> Arrays:
    """Return the arrays that the cache holds as `name`, or else make them and try to keep them."""
    path = cache_folder() / f"{name}.npz"
    unreadable = suppress(OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error)
    with unreadable, path.open("rb") as file, np.load(file) as stored:
        return dict(stored)
    arrays, archive = make(), io.BytesIO()
    np.savez_compressed(archive, **arrays)
    with suppress(OSError):
        write_atomically(path, archive.getvalue())
    return arrays
