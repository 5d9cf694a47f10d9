"""Files that appear whole or not at all."""

from collections.abc import Iterable
from pathlib import Path


def check_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a path that is a folder, cannot be written, or is one of the `inputs`. Creates nothing."""
    raise NotImplementedError


def write_file(path: Path, data: bytes) -> None:
    """Write a small file whole or not at all, creating its folder."""
    raise NotImplementedError
