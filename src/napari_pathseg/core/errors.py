"""The exceptions that callers are meant to catch."""


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the cure."""


class Cancelled(Exception):  # noqa: N818
    """The user stopped the run."""
