"""Keeping long work from being lost to a path that can't be written, or to a closed pipe."""

import os
import textwrap
from pathlib import Path
from tempfile import TemporaryFile

from rich.console import Console

from multiwoz_gym import InputError
from multiwoz_gym.evaluation.summaries import WIDTH, printable


def print_wrapped(*paragraphs: str) -> None:
    """Print the sentences around a table at its width. Paths and ids stay whole."""
    for paragraph in map(printable, paragraphs):
        print(textwrap.fill(paragraph, WIDTH, break_long_words=False, break_on_hyphens=False))


def check_writable(folder: Path) -> None:
    """Raise an `InputError` unless a folder, which need not exist yet, can be written in."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    try:
        TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(
            f"Can't write in {nearest}: {error.strerror}. Choose another place."
        ) from None


def check_new(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} already exists. Choose a new name, or remove it first.")
    check_writable(path.parent)


class ProgressConsole(Console):
    """A console for the progress of work that must outlive its reader."""

    def on_broken_pipe(self) -> None:
        """Go on in silence when the reader has left, as `head` does. Rich would exit."""
        self.quiet = True
