"""Tell camera files apart by their content, and hand each to its reader."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from splatrender.cameras.readers import (
    camera_path,
    chan,
    colmap,
    gltf_camera,
    inria,
    llff,
    shot_file,
    supersplat,
    transforms,
)
from splatrender.cameras.readers import dataparser as dataparser_file
from splatrender.cameras.readers.camera_file import CameraFile, errors_in, load_json
from splatrender.errors import SplatError
from splatrender.formats import gltf_document
from splatrender.formats.file_names import natural_key
from splatrender.formats.scene_file import SceneFile

# A JSON object is known by one of its keys; the first that it has decides.
JSON_READERS: dict[str, Callable[[Any, SceneFile], CameraFile]] = {
    "splatrender": shot_file.read,
    "asset": lambda _, source: gltf_camera.read(source),
    "keys": shot_file.read,
    "camera_path": camera_path.read,
    "frames": transforms.read,
    "animTracks": supersplat.read,
    "camera": supersplat.read,
    "cameras": supersplat.read,
}
# What a folder may hold, best first.
USUAL_NAMES = (
    "cameras.json",
    "settings.json",
    *(f"transforms{split}.json" for split in ("", "_train", "_val", "_test")),
    *(
        f"{model}images.{form}"
        for model in ("", "0/", "sparse/0/", "sparse/", "colmap/sparse/0/")
        for form in ("bin", "txt")
    ),
    "poses_bounds.npy",
)
KNOWN = (
    "use a shot file, cameras.json, transforms.json, camera_path.json, SuperSplat's settings.json, a COLMAP "
    "model, poses_bounds.npy, a glTF camera or a .chan"
)


def read_cameras(
    path: str | Path, *, dataparser: str | Path | None = None, rotation_order: str | None = None
) -> CameraFile:
    """The views in a camera file, or in a folder that holds one.

    `dataparser` is the `dataparser_transforms.json` of the nerfstudio run that trained on these cameras.
    `rotation_order` is that of a `.chan` file.
    """
    path = Path(path)
    with errors_in(path):
        if path.is_dir() and not camera_files_in(path):
            raise SplatError(f"no camera file in this folder; {KNOWN}")
        source = SceneFile(camera_files_in(path)[0] if path.is_dir() else path)
    with errors_in(source.path):
        file = _in_natural_order(_read(source, rotation_order))
    notes = tuple(type(note)(f"{source.path}: {note}") for note in file.notes)
    file = replace(file, sources=tuple(dict.fromkeys(source.sources)), notes=notes)
    return dataparser_file.applied(file, Path(dataparser)) if dataparser else file


def camera_files_in(folder: Path) -> list[Path]:
    """Best first. A folder that may not be read has none."""
    return [folder / name for name in USUAL_NAMES if os.path.isfile(folder / name)]  # noqa: PTH113


def _read(source: SceneFile, rotation_order: str | None) -> CameraFile:
    """A reader reaches other files through `source`, which records them so that no output replaces one."""
    if source.starts(b"version https://git-lfs"):
        raise SplatError("is a Git LFS pointer, not the file itself; run `git lfs pull`")
    if source.starts(llff.MAGIC):
        return llff.read(source)
    if colmap.recognises(source.path):
        return colmap.read(source)
    if not source.head:
        raise SplatError("is empty; export it again")
    if source.starts(gltf_document.MAGIC):
        return gltf_camera.read(source)
    if source.suffix == ".chan":
        return chan.read(source, rotation_order)
    # Skip white space, a byte order mark, and the zero bytes of UTF-16.
    start = source.head.lstrip(b" \t\r\n\0\xef\xbb\xbf\xfe\xff")[:1]
    if start not in b"[{" and source.suffix != ".json":
        raise SplatError(f"is not a camera file; {KNOWN}")
    document = load_json(source)
    if isinstance(document, list):
        exported = document and isinstance(document[0], dict) and "transform" in document[0]
        return (transforms.read_exported if exported else inria.read)(document, source)
    keys = document if isinstance(document, dict) else {}
    for key, reader in JSON_READERS.items():
        if key in keys:
            return reader(document, source)
    if "transform" in keys:
        raise SplatError("holds no cameras; give it as `dataparser`, with the capture's poses as `cameras`")
    raise SplatError(f"holds no cameras that we know; {KNOWN}")


def _in_natural_order(file: CameraFile) -> CameraFile:
    """Photographs that are sorted as text, f1, f10, f2, are put in the order in which they were taken."""
    names = [shot.camera.name for shot in file.shots] if file.training and not file.track else []
    if not names or names != sorted(names) or (file.timed and not file.split_by_name):
        return file
    shots = sorted(file.shots, key=lambda shot: natural_key(shot.camera.name[:1000]))
    return replace(file, shots=shots, split_by_name=True)
