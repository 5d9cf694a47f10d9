"""`transforms.json`, as nerfstudio, the Blender scenes of NeRF, and D-NeRF write it."""

import math
import posixpath
from pathlib import Path

import numpy as np

from splatrender.cameras.readers.camera_file import CameraFile, Fields, each, unapplied
from splatrender.errors import SplatError
from splatrender.model.camera import Camera, Size, centre, focal_lengths
from splatrender.model.shot import Shot
from splatrender.settings import Projection

BLENDER_SIZE = (800, 800)
TERMS = ("k1", "k2", "k3", "k4", "p1", "p2")  # also the order of "distortion_params"
LENSES: dict[str, Projection] = {"FISHEYE": "fisheye", "EQUIRECT": "equirectangular", "ORTHO": "orthographic"}
# What old versions of nerfstudio did to COLMAP's world without recording it.
UNRECORDED_TRANSFORM = np.array([[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0], [0, 0, 0, 1]], float)


def read(document: dict, path: Path) -> CameraFile:
    top = Fields(document)
    frames = each(top.get("frames"), "frame", lambda frame: frame)
    from_nerfstudio = "camera_angle_x" not in top and "camera_angle_x" not in frames[0]
    size = BLENDER_SIZE if "w" in top or "w" in frames[0] else _image_size(path.parent, frames[0])
    photos = [posixpath.normpath(frame.text("file_path").replace("\\", "/")) for frame in frames]
    folder = posixpath.commonprefix([posixpath.dirname(photo) + "/" for photo in photos]).rpartition("/")[0]
    names = iter("" if photo == "." else photo.removeprefix(f"{folder}/") for photo in photos)
    skipped: list[str] = []

    def shot(frame: Fields) -> Shot:
        lens = Fields(frame.values | top.values)  # as in nerfstudio, the top level wins
        pose = frame.opengl_pose("transform_matrix")
        return Shot(_camera(pose, lens, size, next(names), skipped), frame.number("time", 0.0))

    shots = each(top.get("frames"), "frame", shot)
    if from_nerfstudio:
        shots.sort(key=lambda shot: shot.camera.name)
    return CameraFile(
        shots,
        "nerfstudio transforms.json" if from_nerfstudio else "Blender transforms.json",
        training=True,
        timed=all("time" in frame for frame in frames),
        original_from_world=_original_from_world(top, path),
        notes=unapplied(skipped),
    )


def _camera(
    pose: tuple[np.ndarray, np.ndarray], lens: Fields, size: Size, name: str, skipped: list[str]
) -> Camera:
    size = lens.size("w", "h") if "w" in lens or "fl_x" in lens else size
    model = "FISHEYE" if lens.get("is_fisheye", False) else lens.text("camera_model").upper()
    projection: Projection = next((LENSES[word] for word in LENSES if word in model), "perspective")
    if projection == "equirectangular":
        return Camera(
            *pose, size, focal_lengths(projection, size), centre(size), projection=projection, name=name
        )
    fx = _focal(lens, "x", size[0])
    fy = _focal(lens, "y", size[1]) if "fl_y" in lens or "camera_angle_y" in lens else fx
    if "distortion_params" in lens:
        terms = lens.numbers("distortion_params", len(TERMS)).tolist()
    else:
        terms = [lens.number(term, 0.0) for term in TERMS]
    # This k4 multiplies r^8, which only the fisheye model has.
    for index in {"perspective": [3], "fisheye": [4, 5], "orthographic": [0, 1, 2, 3, 4, 5]}[projection]:
        skipped += [TERMS[index]] if terms[index] else []
        terms[index] = 0.0
    principal = lens.number("cx", centre(size)[0]), lens.number("cy", centre(size)[1])
    radial, tangential = tuple(terms[:4]) if any(terms[:4]) else (), (terms[4], terms[5])
    return Camera(
        *pose,
        size,
        (fx, fy),
        principal,
        projection=projection,
        radial=radial,
        tangential=tangential,
        name=name,
    )


def _focal(lens: Fields, axis: str, pixels: int) -> float:
    key = f"camera_angle_{axis}"
    if f"fl_{axis}" in lens or key not in lens:
        return lens.number(f"fl_{axis}")
    angle = lens.positive(key)
    if angle >= math.pi:
        raise SplatError(f'"{key}" is in radians, so it must be under 3.14, not {angle:g}')
    return pixels / 2 / math.tan(angle / 2)


def _image_size(folder: Path, frame: Fields) -> Size:
    """Blender files give no size, so take that of the first picture where it is at hand."""
    name = frame.text("file_path")
    try:
        photo = folder / (name if name.lower().endswith((".png", ".jpg", ".jpeg")) else f"{name}.png")
        if not photo.is_file():
            return BLENDER_SIZE
    except OSError:
        return BLENDER_SIZE
    from PIL import Image

    try:
        with Image.open(photo, formats=("PNG", "JPEG")) as image:
            return image.size
    except (OSError, ValueError, Image.DecompressionBombError):
        raise SplatError(f'cannot take the image size from {photo.name!r}; add "w" and "h"') from None


def _original_from_world(top: Fields, path: Path) -> np.ndarray:
    """Undo what nerfstudio did to COLMAP's poses when it wrote this file."""
    if "applied_transform" in top:
        applied = top.matrix("applied_transform")
    else:
        applied = UNRECORDED_TRANSFORM if (path.parent / "colmap/sparse/0").is_dir() else np.eye(4)
    if not 1e-6 < abs(np.linalg.det(applied)) < 1e6:
        raise SplatError('"applied_transform" must be a rotation and a shift')
    shrink = 1 / top.positive("applied_scale", 1.0)
    return np.linalg.inv(applied) @ np.diag([shrink, shrink, shrink, 1])
