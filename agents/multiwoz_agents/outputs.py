"""Keeping long work from being lost to a path that can't be written, or to a closed pipe."""

import os
from pathlib import Path
from tempfile import TemporaryFile

from rich.console import Console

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


class ProgressConsole(Console):
    """A console for the progress of work that must outlive its reader."""

    def on_broken_pipe(self) -> None:
        """Go on in silence when the reader has left, as `head` does. Rich would exit."""
        self.quiet = True
