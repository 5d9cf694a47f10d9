"""The errors that users are meant to read."""


class SplatError(Exception):
    """A failure told in one line: where, what, and what to do next."""


class UsageError(SplatError):
    """Options that cannot work, alone or together."""
