"""Files that appear whole or not at all, and never in place of an input.

Each is written as a draft, under a hidden name beside its own, and renamed when it is complete.
"""

import errno
import os
import platform
import re
import shutil
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from splatrender.errors import SplatError, UsageError
from splatrender.output.names import folded

_ABANDONED_SECONDS = 24 * 3600
_DESCRIPTORS = re.compile(r"/dev/fd|/proc/.+/fd")
_MOST_LINKS = 40


class NotReplacedError(SplatError):
    """A finished file has been given another name, because the earlier one could not be replaced."""


class Inputs:
    """Files that no output may replace. A folder stands for every file in it.

    Each is looked up once, when it is added, so one `Inputs` can serve a batch of many scenes.
    """

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self._inodes: set[object] = set()
        self.add(paths)

    def add(self, paths: Iterable[Path]) -> None:
        self._inodes.update([_inode(path) for path in paths if os.path.exists(path)])  # noqa: PTH110

    def __contains__(self, path: Path) -> bool:
        folders = (*real(path).parents, *Path(os.path.abspath(path)).parents)  # noqa: PTH100 (keeps links)
        return not self._inodes.isdisjoint(map(_inode, (path, *filter(Path.exists, folders))))


def check_writable(path: Path, inputs: Inputs | Iterable[Path] = ()) -> None:
    """Refuse a path that is a folder, cannot be written, or is one of the `inputs`. Creates nothing."""
    check_replaceable([path], inputs)
    with write_errors(path):
        folder = next(filter(Path.exists, real(path).parents), path.parent)  # a drive may be missing
        # Permission bits do not tell of read-only mounts, quotas or access lists, so try it.
        probe = _draft_of(folder / path.name)
        probe.open("xb").close()
        probe.unlink()


def check_replaceable(paths: Iterable[Path], *inputs: Inputs | Iterable[Path]) -> None:
    """Refuse paths under which something already lies that an output must not take the place of."""
    protected = [each if isinstance(each, Inputs) else Inputs(each) for each in inputs]
    for path in paths:
        with write_errors(path):
            try:
                path.stat()  # unlike `exists`, this tells of a name that the system does not allow
            except FileNotFoundError:
                continue
            if path.is_dir():
                raise UsageError(f"{path} is a folder; name a file in it, such as {path / '%04d.png'}")
            if _is_stream(path):
                raise UsageError(f"{path} is an open stream, and outputs are written whole; name a file")
            if any(path in each for each in protected):
                raise UsageError(f"{path} is an input of this command; choose another name for the output")
            if not path.is_file() or not os.access(path, os.W_OK):
                raise SplatError(f"{path} is read-only or not a plain file; choose another name")


def check_distinct(paths: Iterable[Path]) -> None:
    """Refuse two outputs that would land in one file."""
    taken = set()
    for path in paths:
        if (key := place(path)) in taken:
            raise UsageError(f"{path} is named for two outputs; give each a name of its own")
        taken.add(key)


def write_file(path: Path, data: bytes) -> None:
    """Write a small file whole or not at all, creating its folder."""
    check_replaceable([path])
    remove_leftovers([path])
    with whole(path) as draft, write_errors(path):
        draft.write_bytes(data)


@contextmanager
def whole(path: Path, keep: bool = True) -> Iterator[Path]:
    """An empty draft that becomes `path` when the block ends, and is removed if the block fails.

    If the earlier file cannot be replaced, `keep` gives the draft a visible name of its own.
    """
    final = real(path)
    draft = _draft_of(final)
    try:
        with write_errors(path):
            final.parent.mkdir(parents=True, exist_ok=True)
            held = draft.open("xb")  # on Windows, this keeps other runs from removing it
            with suppress(OSError):  # there is no earlier file, or this file system has no modes
                shutil.copymode(final, draft)
        with held:
            yield draft
    except NotReplacedError:  # that is another output's trouble, and this one is finished too
        _publish(draft, final, path, keep)
        raise
    else:
        _publish(draft, final, path, keep)
    finally:
        with suppress(OSError):
            draft.unlink()


def remove_leftovers(paths: list[Path]) -> None:
    """Remove killed runs' drafts of these files, which share a folder, and any there that is a day old."""
    drafts = list(real(paths[0]).parent.glob(".splatrender-*-*.part"))
    tags = {_tag(real(path)) for path in paths} if drafts else set()
    for draft in drafts:
        _, tag, process, *_ = draft.stem.split("-")
        with suppress(OSError):  # another job has just renamed it, or has it open on Windows
            if (
                tag in tags and not _is_alive(process)
            ) or time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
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


def place(path: Path) -> str:
    """The same for all names of one file, also where the file system ignores case."""
    return folded(str(real(path)))


def _publish(draft: Path, final: Path, path: Path, keep: bool) -> None:
    with write_errors(path):
        try:
            draft.replace(final)
        except PermissionError as error:  # Windows does not replace a file that a player has open
            if not keep:
                raise
            others = (final.with_stem(f"{final.stem} ({number})") for number in count(2))
            kept = draft.rename(next(other for other in others if not os.path.lexists(other)))
            raise NotReplacedError(
                f"cannot replace {path}, which another program may have open; the new file is {kept}"
            ) from error


def _draft_of(final: Path) -> Path:
    return final.with_name(f".splatrender-{_tag(final)}-{os.getpid()}-{os.urandom(4).hex()}.part")


def _tag(path: Path) -> str:
    """Of a file's name and of this machine, since a process's number means nothing on another."""
    return f"{zlib.crc32(os.fsencode(platform.node() + path.name)):08x}"


def _is_alive(process: str) -> bool:
    """Whether that process still runs. Windows is not asked, as it refuses to remove a draft in use."""
    if os.name == "posix":
        with suppress(ProcessLookupError, ValueError, OverflowError):
            os.kill(int(process), 0)
            return True
    return False


def _is_stream(path: Path) -> bool:
    """Whether it leads through a file descriptor, as /dev/stdout does, to whatever the shell has opened."""
    for _ in range(_MOST_LINKS):
        if _DESCRIPTORS.fullmatch(str(real(path.parent))):
            return True
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return False


def _inode(path: Path) -> object:
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else place(path)  # some network drives have none
