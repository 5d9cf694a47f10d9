"""The errors and notes that users are meant to read.

They name a setting as Python spells it, in backticks: `crop_box`. The command line shows that as a flag.
"""


class SplatError(Exception):
    """A failure told in one line: where, what, and what to do next."""


class UsageError(SplatError):
    """Options that cannot work, alone or together."""


class DeviceLostError(SplatError):
    """The device is of no more use to this process."""

    def __str__(self) -> str:
        return (
            "the graphics device was lost, as when its driver resets or its memory runs out; "
            "run the command again, with `resume` for a sequence"
        )


class InfoNote(str):
    """A note that only informs, so `quiet` hides it. A plain string is a warning."""
