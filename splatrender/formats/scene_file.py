"""A reader's one way to the disk, which records each file that is reached through it."""

import re
from codecs import BOM_UTF8
from functools import cached_property
from io import BufferedReader, BytesIO
from pathlib import Path, PurePosixPath

import numpy as np

from splatrender.formats.ply import Ply
from splatrender.formats.reader import Unreadable, cut_off
from splatrender.formats.unpack import check_size
from splatrender.limits import MAX_JSON_BYTES


def plain_name(path: Path) -> Path:
    """A file's name without `.gz`."""
    return Path(path.stem if path.suffix.lower() == ".gz" else path.name)


class SceneFile:
    """`path` is what the user named. Its bytes are in `unpacked` instead, if it is gzipped or embedded.

    `sources` lists this file and all that are reached from it. `unused` lists files that belong to the scene
    but change no pixel, such as its other levels of detail.
    """

    def __init__(self, path: Path, unpacked: Path | bytes | None = None) -> None:
        self.path = path
        self.sources = [path]
        self.unused: list[Path] = []
        self._data = path if unpacked is None else unpacked

    def other(self, path: Path, used: bool = True) -> "SceneFile":
        """Another file of the same scene."""
        file = SceneFile(path)
        file.sources, file.unused = self.sources if used else self.unused, self.unused
        file.sources.append(path)
        return file

    def holding(self, data: bytes) -> "SceneFile":
        """Bytes that this file embeds, as a file of their own."""
        file = SceneFile(self.path, data)
        file.sources, file.unused = self.sources, self.unused
        return file

    def neighbour(self, name: str, used: bool = True) -> "SceneFile":
        """A file that this one names. It must lie in the same folder, or below it."""
        path = self.path.parent / inside(name)
        if not path.is_file():
            raise Unreadable(f"it needs {name[:200]!r}, which is missing; copy the scene's whole folder")
        if not any(map(path.resolve().is_relative_to, self._homes)):
            raise _outside(name)
        return self.other(path, used)

    @cached_property
    def _homes(self) -> tuple[Path, Path]:
        """Some download caches make each file a link into one store."""
        return self.path.parent.resolve(), self.path.resolve().parent

    @cached_property
    def size(self) -> int:
        return len(self._data) if isinstance(self._data, bytes) else self._data.stat().st_size

    @property
    def stored_bytes(self) -> int:
        """The size on disk of this file and of all that were reached from it."""
        return sum(path.stat().st_size for path in set(self.sources))

    @cached_property
    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(512)

    @property
    def suffix(self) -> str:
        return plain_name(self.path).suffix.lower()

    def starts(self, *magics: bytes) -> bool:
        return self.head.startswith(magics)

    def text_starts(self, *words: bytes) -> bool:
        return self.head.removeprefix(BOM_UTF8).lstrip().startswith(words)

    @property
    def is_ply(self) -> bool:
        return self.text_starts(b"ply\n", b"ply\r", b"ply ", b"ply\t")

    @property
    def is_json(self) -> bool:
        return self.suffix == ".json" or bool(
            re.match(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[ -~]{2}', self.head)
        )

    def has(self, *properties: str) -> bool:
        """Whether this is a PLY whose vertices have all of these."""
        return self.is_ply and set(properties) <= set(self.ply.names)

    @cached_property
    def ply(self) -> Ply:
        return Ply(self)

    @cached_property
    def text(self) -> bytes:
        """The file, up to the limit, if it is JSON. Without its zeros, the keys of UTF-16 read as ASCII."""
        return self.read(0, min(self.size, MAX_JSON_BYTES)).replace(b"\0", b"") if self.is_json else b""

    @cached_property
    def keys(self) -> set[bytes]:
        """The JSON keys at any depth, even of invalid JSON, so that its reader can say what is wrong."""
        return set(re.findall(rb'"(\w+)"\s*:', self.text))

    def open(self) -> BufferedReader | BytesIO:
        return BytesIO(self._data) if isinstance(self._data, bytes) else self._data.open("rb")

    def read(self, offset: int, size: int) -> bytes:
        """Bytes that must all be there."""
        self.check_holds(offset + size)
        with self.open() as stream:
            stream.seek(offset)
            return stream.read(size)

    def read_all(self, limit: int) -> bytes:
        check_size(repr(self.path.name), self.size, limit)
        return self.read(0, self.size)

    def records(self, offset: int, dtype: np.dtype, rows: slice) -> np.ndarray:
        """Some rows of the array at `offset`. They are read, not mapped, so their memory is soon freed."""
        records = np.empty(rows.stop - rows.start, dtype)
        with self.open() as stream:
            stream.seek(offset + rows.start * dtype.itemsize)
            if stream.readinto(records.reshape(-1).view(np.uint8).data) < records.nbytes:
                raise cut_off("it shrank while it was read")
        return records

    def check_holds(self, size: int) -> None:
        if size > self.size:
            raise cut_off(f"{self.size:,} of at least {size:,} bytes")


def inside(name: str) -> PurePosixPath:
    """A relative path that a file names, which may not lead out of its folder."""
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or ":" in name or not name.isprintable():
        raise _outside(name)
    return path


def _outside(name: str) -> Unreadable:
    return Unreadable(f"it names {name[:200]!r}, which is outside its own folder; keep its files beside it")
