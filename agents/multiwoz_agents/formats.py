"""The version of the files that training stores: a run's folder and its checkpoints."""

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
