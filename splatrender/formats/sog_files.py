"""Where a SOG keeps its `meta.json` and its images: in a folder, or in a ZIP."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import numpy as np

from splatrender.formats.reader import Unreadable, damaged
from splatrender.formats.scene_file import SceneFile
from splatrender.formats.unpack import open_zip, read_member, read_small
from splatrender.limits import MAX_JSON_BYTES


class Folder:
    def __init__(self, file: SceneFile) -> None:
        self.meta = read_small(file.data, MAX_JSON_BYTES)
        self.sources: list[Path] = []
        self._folder = file.path.parent
        # Some download caches make each file a link into one store.
        self._homes = (self._folder.resolve(), file.path.resolve().parent)

    def read(self, name: str, limit: int) -> tuple[bytes, int]:
        """A file's bytes, and how many it takes up as stored."""
        path = self._folder / _inside(name)
        if not path.is_file():
            raise Unreadable(f"its image {name!r} is missing; keep all the files of a SOG in one folder")
        if not any(map(path.resolve().is_relative_to, self._homes)):
            raise _outside(name)
        self.sources.append(path)
        data = read_small(path, limit)
        return data, len(data)


class Bundle:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.sources: list[Path] = []
        self._archive = archive
        self._members = {PurePosixPath(member.filename): member for member in archive.infolist()}
        names = {path.name for path in self._members}
        metas = [path for path in self._members if path.name == "meta.json"]
        if len(metas) != 1 or "lod-meta.json" in names:
            raise Unreadable("this ZIP archive is not one SOG scene; unzip it and open the scene inside")
        self._folder = metas[0].parent  # zipping a folder puts its files one level down
        self.meta, _ = self.read("meta.json", MAX_JSON_BYTES)

    def read(self, name: str, limit: int) -> tuple[bytes, int]:
        member = self._members.get(self._folder / _inside(name))
        if member is None:
            raise damaged(f"its image {name!r} is missing")
        return read_member(self._archive, member, limit), member.compress_size


@contextmanager
def open_files(file: SceneFile) -> Iterator[Folder | Bundle]:
    if file.starts(b"PK"):
        with open_zip(file.data) as archive:
            yield Bundle(archive)
    else:
        yield Folder(file)


def decode_image(name: str, data: bytes, max_pixels: int) -> np.ndarray:
    """A WebP as (height, width, 4) bytes, just as they are stored."""
    from PIL import Image, WebPImagePlugin

    try:
        image = WebPImagePlugin.WebPImageFile(io.BytesIO(data))
        if image.width * image.height > max_pixels:
            raise damaged(f"{name!r} is {image.width}x{image.height}, far larger than its splats need")
        return np.asarray(image if image.mode == "RGBA" else image.convert("RGBA"))
    except Image.DecompressionBombError:
        raise Unreadable(f"{name!r} is too large an image to unpack; convert the scene to a PLY") from None
    except (OSError, SyntaxError, EOFError, ValueError):
        raise damaged(f"{name!r} is not a whole WebP image") from None


def _inside(name: str) -> PurePosixPath:
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or ":" in name or not name.isprintable():
        raise _outside(name)
    return path


def _outside(name: str) -> Unreadable:
    return Unreadable(f"it names {name[:200]!r}, which is outside its own folder; keep its images beside it")
