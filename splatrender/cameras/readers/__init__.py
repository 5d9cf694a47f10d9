"""Tell camera files apart by their content, and hand each to its reader."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from splatrender.cameras.readers import camera_path, colmap, inria, llff, supersplat, transforms
from splatrender.cameras.readers import dataparser as dataparser_file
from splatrender.cameras.readers.camera_file import CameraFile, load_json, located
from splatrender.errors import SplatError

# A JSON object is known by one of its keys; the first that it has decides. A JSON list is Inria's.
JSON_READERS: dict[str, Callable[[Any, Path], CameraFile]] = {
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
    "use cameras.json, transforms.json, camera_path.json, SuperSplat's settings.json, poses_bounds.npy "
    "or a COLMAP model"
)


def read_cameras(path: str | Path, *, dataparser: str | Path | None = None) -> CameraFile:
    """The views in a camera file, or in a folder that holds one.

    `dataparser` is the `dataparser_transforms.json` of the nerfstudio run that trained on these cameras.
    """
    path = Path(path)
    try:
        if path.is_dir():
            found = camera_files_in(path)
            if not found:
                raise SplatError(f"{path}: no camera file in this folder; {KNOWN}")
            path = found[0]
        with located(path):
            file = _read(path)
        file = replace(file, sources=file.sources or (path,), notes=tuple(f"{path}: {n}" for n in file.notes))
        return dataparser_file.applied(file, Path(dataparser)) if dataparser else file
    except OSError as error:
        raise SplatError(f"{error.filename or path}: {error.strerror}; check the path") from None


def camera_files_in(folder: Path) -> list[Path]:
    return [folder / name for name in USUAL_NAMES if (folder / name).is_file()]


def _read(path: Path) -> CameraFile:
    with path.open("rb") as file:
        head = file.read(4096)
    if head.startswith(b"version https://git-lfs"):
        raise SplatError("is a Git LFS pointer, not the file itself; run `git lfs pull`")
    if head.startswith(llff.MAGIC):
        return llff.read(path)
    if colmap.recognises(path):
        return colmap.read(path)
    # Skip white space, a byte order mark, and the zero bytes of UTF-16.
    start = head.lstrip(b" \t\r\n\0\xef\xbb\xbf\xfe\xff")[:1]
    if not head:
        raise SplatError("is empty; export it again")
    if start not in b"[{" and path.suffix.lower() != ".json":
        raise SplatError(f"is not a camera file; {KNOWN}")
    document = load_json(path)
    if isinstance(document, list):
        return inria.read(document, path)
    keys = document if isinstance(document, dict) else {}
    for key, reader in JSON_READERS.items():
        if key in keys:
            return reader(document, path)
    if "transform" in keys:
        raise SplatError("holds no cameras; give it as `dataparser`, with the capture's poses as `cameras`")
    raise SplatError(f"holds no cameras that we know; {KNOWN}")
