"""A scene file, as the table of formats and the readers see it."""

import re
from codecs import BOM_UTF8
from functools import cached_property
from pathlib import Path

from splatrender.formats.ply import Ply
from splatrender.formats.reader import cut_off


def plain_name(path: Path) -> Path:
    """A file's name without `.gz`."""
    return Path(path.stem if path.suffix.lower() == ".gz" else path.name)


class SceneFile:
    """`path` is what the user named, and `data` holds its bytes: a temporary file if it was gzipped."""

    def __init__(self, path: Path, data: Path | None = None) -> None:
        self.path = path
        self.data = data or path
        self.size = self.data.stat().st_size
        self.plain_name = plain_name(path)
        self.suffix = self.plain_name.suffix.lower()
        with self.data.open("rb") as stream:
            self.head = stream.read(512)

    def starts(self, *magics: bytes) -> bool:
        return self.head.startswith(magics)

    def text_starts(self, *words: bytes) -> bool:
        return self.head.removeprefix(BOM_UTF8).lstrip().startswith(words)

    @property
    def is_ply(self) -> bool:
        return self.text_starts(b"ply\n", b"ply\r", b"ply ", b"ply\t")

    @property
    def is_json(self) -> bool:
        return re.match(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[ -~]{2}', self.head) is not None

    def read(self, offset: int, size: int) -> bytes:
        """Bytes that must all be there."""
        if offset + size > self.size:
            raise cut_off(f"{self.size:,} of at least {offset + size:,} bytes")
        with self.data.open("rb") as stream:
            stream.seek(offset)
            return stream.read(size)

    def has(self, *properties: str) -> bool:
        """Whether this is a PLY whose vertices have all of these."""
        return self.is_ply and set(properties) <= set(self.ply.names)

    @cached_property
    def ply(self) -> Ply:
        return Ply(self.data)
