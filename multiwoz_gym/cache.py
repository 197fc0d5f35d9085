"""Where results that can be computed again are kept."""

import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from platformdirs import user_cache_path

Arrays = dict[str, Any]


def cache_folder() -> Path:
    """The user's cache for this package. It may not exist yet."""
    return user_cache_path("multiwoz-gym")


def cached_arrays(name: str, make: Callable[[], Arrays]) -> Arrays:
    """Arrays from the cache. They are made if absent or damaged, and kept if it can be written."""
    path = cache_folder() / f"{name}.npz"
    unreadable = suppress(OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error)
    with unreadable, path.open("rb") as file, np.load(file) as stored:
        return dict(stored)
    arrays = make()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        # Renamed into place, since several processes may be writing.
        with TemporaryDirectory(dir=path.parent) as scratch:
            np.savez_compressed(written := Path(scratch, path.name), **arrays)
            written.replace(path)
    return arrays
