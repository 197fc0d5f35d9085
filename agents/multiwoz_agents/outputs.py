"""Checks of the paths that results go to, made before the work that they are to hold."""

import os
from pathlib import Path
from tempfile import TemporaryFile

from multiwoz_gym import InputError


def check_writable(folder: Path) -> None:
    """Raise an `InputError` unless files can be written in a folder. Nothing is left behind.

    :param folder: The folder, which need not exist yet.
    """
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    try:
        TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(
            f"Can't write in {nearest}: {error.strerror}. Choose another place."
        ) from None


def check_new(path: Path) -> None:
    """Raise an `InputError` unless a path is unused and can be written.

    :param path: The file or folder that is to be made.
    """
    if path.exists():
        raise InputError(f"{path} already exists. Choose a new name, or remove it first.")
    check_writable(path.parent)
