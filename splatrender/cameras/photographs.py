"""Find the photographs of a camera file's views, however they were renamed or reduced."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from splatrender.cameras.readers.camera_file import CameraFile
    from splatrender.formats.side_files import Training

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp")  # the lossless one is preferred
MODEL_FOLDERS = re.compile(r"\d+|sparse|colmap|distorted")  # those between a dataset and its COLMAP model


def folders(file: "CameraFile", training: "Training") -> list[Path]:
    """The existing folders that may hold the photographs, best first. Reduced copies are among them."""
    roots = [training.data_folder] if training.data_folder else []
    if file.sources:
        own = [file.sources[0].absolute().parent]
        while MODEL_FOLDERS.fullmatch(own[-1].name):
            own.append(own[-1].parent)
        roots = [*roots, *own] if file.format == "cameras.json" else [*own, *roots]
    full = [file.photo_folder] if file.photo_folder else [root / "images" for root in roots]
    trained_on = [folder.parent / name for folder in full for name in _trainers_folders(training)]
    copies = [
        copy
        for folder in full
        for copy in sorted(_entries(folder.parent), key=lambda copy: (len(copy.name), copy.name))
        if re.fullmatch(rf"{re.escape(folder.name)}(_\d+(_png)?)?|input", copy.name, re.IGNORECASE)
    ]
    copies.sort(key=lambda copy: copy.name == "input")  # Inria's photographs before they were undistorted
    return [folder for folder in dict.fromkeys([*trained_on, *full, *copies]) if os.path.isdir(folder)]  # noqa: PTH112


def _trainers_folders(training: "Training") -> list[str]:
    factor, name = training.values.get("data_factor"), training.values.get("images")
    if training.gsplat and isinstance(factor, int) and factor > 1:
        return [f"images_{factor}_png", f"images_{factor}"]  # gsplat reduces JPEGs again, into the first
    return [name] if isinstance(name, str) and name[:1] not in "/\\" else []


def matches(file: "CameraFile", folder: Path) -> list[list[Path]]:
    """For each view, the files in `folder` that may be its photograph, best first."""
    names = [shot.camera.name for shot in file.shots]
    if any(names):
        return list(map(PhotoFolder(folder).matches, names))
    # LLFF's views have no names: they follow the sorted files.
    photos = sorted(path for path in _entries(folder) if path.suffix.lower() in SUFFIXES)
    return [[photo] for photo in photos] if len(photos) == len(names) else [[] for _ in names]


class PhotoFolder:
    """Looks names up in any letter case and with any extension. Each folder is listed once."""

    def __init__(self, folder: Path) -> None:
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._inner: dict[Path, PhotoFolder] = {}
        for path in _entries(folder):
            stem, dot, suffix = path.name.casefold().rpartition(".")
            self._by_name[path.name.casefold()].append(path)
            if dot + suffix in SUFFIXES:
                self._by_stem[stem].append(path)

    def matches(self, name: str) -> list[Path]:
        first, slash, rest = name.replace("\\", "/").partition("/")
        named = self._by_name.get(first.casefold(), [])
        named = [path for path in named if path.name == first] or named
        if slash:
            if named and named[0] not in self._inner:
                self._inner[named[0]] = PhotoFolder(named[0])
            return self._inner[named[0]].matches(rest) if named else []
        key = first.casefold()
        if PurePosixPath(key).suffix in SUFFIXES and named:
            return named
        stems = [key, key.rpartition(".")[0]] if "." in key and not key[-1].isdigit() else [key]
        alike = next(filter(None, map(self._by_stem.get, stems)), [])
        return sorted(alike, key=lambda path: (SUFFIXES.index(path.suffix.lower()), path.name))


def _entries(folder: Path) -> list[Path]:
    with suppress(OSError, ValueError):
        return list(folder.iterdir())
    return []
