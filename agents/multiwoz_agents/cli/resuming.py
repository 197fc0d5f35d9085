"""The option `--resume`, which `train` and `train-lm` share."""

import argparse
from collections.abc import Sequence
from typing import Any

from multiwoz_gym import InputError


def resume_arguments(program: str, argv: list[str], files: Sequence[str]) -> dict[str, Any] | None:
    """Return the run's `folder` and the new places of its `files`, or None without `--resume`."""
    parser = argparse.ArgumentParser(program, add_help=False, allow_abbrev=False)
    parser.add_argument("--resume", dest="folder", metavar="DIR")
    if parser.parse_known_args(argv)[0].folder is None:
        return None
    for name in files:
        parser.add_argument(f"--{name}")
    given, others = parser.parse_known_args(argv)
    if others:
        raise InputError(
            "--resume takes the run's own settings, and no other option but "
            f"{' or '.join(f'--{name}' for name in files)} for a file that has moved."
        )
    return vars(given)
