"""Where a SOG keeps its `meta.json` and its images: in a folder, or in a ZIP."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import PurePosixPath
from typing import Any, NamedTuple
from zipfile import ZipInfo

import numpy as np

from splatrender.formats.reader import Unreadable, damaged
from splatrender.formats.scene_file import SceneFile, inside
from splatrender.formats.unpack import check_size, open_zip, read_member
from splatrender.limits import MAX_JSON_BYTES


class Stored(NamedTuple):
    """An image that has been found, but not yet read."""

    size: int  # on disk
    read: Callable[[], bytes]


class Folder:
    def __init__(self, file: SceneFile) -> None:
        self.meta = file.read_all(MAX_JSON_BYTES)
        self._file = file

    def find(self, name: str, limit: int) -> Stored:
        image = self._file.neighbour(name)
        return Stored(image.size, partial(image.read_all, limit))


class Bundle:
    def __init__(self, file: SceneFile) -> None:
        self._file = file
        with file.open() as stream, open_zip(stream) as archive:
            self._members = {PurePosixPath(member.filename): member for member in archive.infolist()}
        names = {path.name for path in self._members}
        metas = [path for path in self._members if path.name == "meta.json"]
        if len(metas) != 1 or "lod-meta.json" in names:
            raise Unreadable("this ZIP archive is not one SOG scene; unzip it and open the scene inside")
        self._folder = metas[0].parent  # zipping a folder puts its files one level down
        self.meta = self.find("meta.json", MAX_JSON_BYTES).read()

    def find(self, name: str, limit: int) -> Stored:
        member = self._members.get(self._folder / inside(name))
        if member is None:
            raise damaged(f"its image {name!r} is missing")
        check_size(repr(member.filename), member.file_size, limit)
        return Stored(min(member.compress_size, self._file.size), partial(self._read, member))

    def _read(self, member: ZipInfo) -> bytes:
        with self._file.open() as stream, open_zip(stream) as archive:
            return read_member(archive, member)


def image_width(name: str, data: bytes) -> int:
    with _opened(name, data) as image:
        return image.width


def decode_image(name: str, data: bytes, max_pixels: int) -> np.ndarray:
    """A WebP as (height, width, 4) bytes, just as they are stored."""
    with _opened(name, data) as image:
        if image.width * image.height > max_pixels:
            raise damaged(f"{name!r} is {image.width}x{image.height}, far larger than its splats need")
        return np.asarray(image if image.mode == "RGBA" else image.convert("RGBA"))


@contextmanager
def _opened(name: str, data: bytes) -> Iterator[Any]:
    from PIL import Image, WebPImagePlugin

    try:
        yield WebPImagePlugin.WebPImageFile(io.BytesIO(data))
    except Image.DecompressionBombError:
        raise Unreadable(f"{name!r} is too large an image to unpack; export the scene as a PLY") from None
    except (OSError, SyntaxError, EOFError, ValueError):
        raise damaged(f"{name!r} is not a whole WebP image") from None
