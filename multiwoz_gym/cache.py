"""Where results that can be computed again are kept."""

from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """The user's cache for this package. It may not exist yet."""
    return user_cache_path("multiwoz-gym")
