"""The error that bad input raises."""


class InputError(ValueError):
    """An argument or a file is wrong; the message names the cause and the mend."""
