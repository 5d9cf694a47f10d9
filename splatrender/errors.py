"""The errors and notes that users are meant to read."""


class SplatError(Exception):
    """A failure told in one line: where, what, and what to do next."""


class UsageError(SplatError):
    """Options that cannot work, alone or together."""


class Routine(str):
    """A note that warns of nothing, and so may be left unsaid."""
