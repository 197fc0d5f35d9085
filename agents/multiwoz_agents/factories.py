"""A user's own objects, named as `module:name`. The module may be in the working folder."""

import os
import pkgutil
import sys
from typing import Any

from multiwoz_gym import InputError


def call_factory(source: str) -> Any:
    """Return what a user's own function or class makes when it is called with no arguments."""
    factory = resolve_factory(source)
    if not callable(factory) or (made := factory()) is None:
        raise InputError(f"{source} must be a function or class that returns an object.")
    return made


def resolve_factory(source: str) -> Any:
    """Return a user's own function, class or object, without calling it."""
    # An installed command, unlike `python`, does not search the working folder by itself.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        return pkgutil.resolve_name(source)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"Can't find {source}: {error}. Write it as module:factory, and keep the module in "
            "the working folder or on PYTHONPATH."
        ) from None
