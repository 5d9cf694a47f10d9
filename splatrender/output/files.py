"""Files that appear whole or not at all.

Each is written under a hidden name beside its own, and renamed when it is complete.
"""

import errno
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from splatrender.errors import SplatError, UsageError
from splatrender.output.names import folded

_ABANDONED_SECONDS = 24 * 3600


def check_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a path that is a folder, cannot be written, or is one of the `inputs`. Creates nothing."""
    with write_errors(path):
        folder = next(parent for parent in real(path).parents if parent.exists())
        # Permission bits do not tell of read-only mounts, quotas or access lists, so try it.
        tempfile.TemporaryFile(dir=folder).close()
    check_replaceable([path], inputs)


def check_replaceable(paths: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse paths under which something already lies that an output must not take the place of."""
    protected = {_inode(path) for path in inputs if path.exists()}
    for path in paths:
        with write_errors(path):
            if not path.exists():
                continue
            if path.is_dir():
                raise UsageError(f"{path} is a folder; name a file in it, such as {path / '%04d.png'}")
            if _inode(path) in protected:
                raise UsageError(f"{path} is an input of this command; choose another name for the output")
            if not path.is_file() or not os.access(path, os.W_OK):
                raise SplatError(f"{path} is read-only or not a plain file; choose another name")


def check_distinct(paths: Iterable[Path]) -> None:
    """Refuse two outputs that would land in one file."""
    taken = set()
    for path in paths:
        place = folded(str(real(path)))
        if place in taken:
            raise UsageError(f"{path} is named for two outputs; give each a name of its own")
        taken.add(place)


def write_file(path: Path, data: bytes) -> None:
    """Write a small file whole or not at all, creating its folder."""
    remove_leftovers([path])
    with whole(path) as draft, write_errors(path):
        draft.write_bytes(data)


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """An empty draft that becomes `path` when the block ends, and is removed if the block fails."""
    final = real(path)
    draft = final.with_name(f".splatrender-{_tag(final)}-{os.urandom(4).hex()}.part")
    try:
        with write_errors(path):
            final.parent.mkdir(parents=True, exist_ok=True)
            draft.touch(exist_ok=False)
            with suppress(OSError):  # there is no earlier file, or this file system has no modes
                shutil.copymode(final, draft)
        yield draft
        with write_errors(path):
            draft.replace(final)
    finally:
        with suppress(OSError):
            draft.unlink()


def remove_leftovers(paths: list[Path]) -> None:
    """Remove killed runs' drafts of these files, which share a folder, and any other abandoned draft there.

    A fresh draft of another file may belong to a job that is still running.
    """
    drafts = list(real(paths[0]).parent.glob(".splatrender-*-*.part"))
    tags = {_tag(real(path)) for path in paths} if drafts else set()
    for draft in drafts:
        with suppress(OSError):  # another job has just renamed or removed it
            if draft.name.split("-")[1] in tags or time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                draft.unlink()


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    """Turn a failure to write `path` into one line."""
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        advice = "free some space or write to another disk" if full else "choose another name or folder"
        raise SplatError(f"cannot write {path}: {error.strerror or error}; {advice}") from error


def real(path: Path) -> Path:
    """Where a path leads, so that an output is written through a link instead of replacing it."""
    return Path(os.path.realpath(path))  # unlike Path.resolve, this does not raise on a loop of links


def _tag(path: Path) -> str:
    return f"{zlib.crc32(os.fsencode(path.name)):08x}"


def _inode(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
