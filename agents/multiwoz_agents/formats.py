"""The version of the files that training stores: a run's folder and its checkpoints."""

import json
from pathlib import Path
from typing import Any

from multiwoz_gym import InputError

FORMAT_VERSION = 1


def check_format_version(found: object, subject: str) -> None:
    """Refuse what a later release wrote.

    :param found: The version that the file states.
    :param subject: How the error names the file.
    """
    if found != FORMAT_VERSION:
        raise InputError(
            f"{subject} has format version {found}, and this release reads version "
            f"{FORMAT_VERSION}; upgrade multiwoz-gym"
        )


def read_run_record(file: Path, mend: str) -> dict[str, Any]:
    """Return the JSON record in which a run states its format, unless a later release wrote it.

    :param file: The record, in the run's folder.
    :param mend: What to do if it is damaged, as a sentence.
    """
    try:
        record: dict[str, Any] = json.loads(file.read_bytes())
        version = record["format_version"]
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{file} is damaged. {mend}") from None
    check_format_version(version, str(file.parent))
    return record
