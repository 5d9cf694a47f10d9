"""Tell camera files apart by their content, and hand each to its reader."""

from dataclasses import replace
from pathlib import Path

from splatrender.cameras import inria
from splatrender.cameras.file import CameraFile, load_json, located


def read_cameras(path: str | Path, *, dataparser: str | Path | None = None) -> CameraFile:
    path = Path(path)
    with located(path):
        return replace(inria.read(load_json(path), path), sources=(path,))
