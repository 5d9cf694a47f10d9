"""What the user reads on stderr: notes, progress and errors. And tables, for stdout."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import click

from splatrender.cli.groups import FLAGS
from splatrender.errors import InfoNote


def one_line(text: str) -> str:
    """A name from a file or the shell can neither start a line nor steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def for_terminal(message: str) -> str:
    """One line, in which each setting that is also an option is spelt as its flag."""
    return one_line(re.sub(r"`(\w+)`", lambda name: FLAGS.get(name[1], name[0]), message))


def complain(message: str) -> None:
    click.echo(f"error: {for_terminal(message)}", err=True)


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first column to the left, and the rest to the right."""
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows)
    return "\n".join(line.rstrip() for line in lines)


class Console:
    """Being `quiet` hides progress and the notes that only inform, but no warning.

    In a batch, each scene is the `subject` of a console of its own, whose notes wait for the scene's turn.
    """

    def __init__(self, quiet: bool = False, subject: str | None = None) -> None:
        self._quiet, self._subject = quiet, subject
        self._held: list[str] | None = None if subject is None else []
        self._bar: Any = None

    def note(self, *lines: str) -> None:
        if self._held is not None:
            self._held += lines
            return
        for line in lines:
            if self._quiet and isinstance(line, InfoNote):
                continue
            if self._bar is not None:
                self._bar.clear()
            click.echo(for_terminal(line if isinstance(line, InfoNote) else self.about(line)), err=True)

    def about(self, message: str) -> str:
        """The message, made to name the subject."""
        named = self._subject is None or message.startswith(str(Path(self._subject)))
        return message if named else f"{self._subject}: {message}"

    def release(self) -> None:
        held, self._held = self._held or [], None
        self.note(*held)

    def progress(self, done: int, total: int) -> None:
        if self._quiet or total < 2:
            return
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(total=total, unit="frame", mininterval=0.1 if sys.stderr.isatty() else 10)
        self._bar.update(done - self._bar.n)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
