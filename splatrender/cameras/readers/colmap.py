"""A COLMAP model: `cameras` and `images`, as text or binary."""

import os
import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from splatrender.cameras.readers.camera_file import (
    CameraFile,
    check_frame_count,
    text_lines,
    unapplied,
)
from splatrender.errors import SplatError
from splatrender.formats.fields import located
from splatrender.formats.scene_file import SceneFile
from splatrender.model.camera import Camera, centre, focal_lengths
from splatrender.model.checks import LARGEST
from splatrender.model.pose import matrix_from_quaternion
from splatrender.model.shot import Shot
from splatrender.settings import Projection


class Model(NamedTuple):
    name: str
    projection: Projection
    parameters: str  # by OpenCV's names; those that start with "_" are terms that we do not apply


MODELS = (  # in the order of their ids
    Model("SIMPLE_PINHOLE", "perspective", "f cx cy"),
    Model("PINHOLE", "perspective", "fx fy cx cy"),
    Model("SIMPLE_RADIAL", "perspective", "f cx cy k1"),
    Model("RADIAL", "perspective", "f cx cy k1 k2"),
    Model("OPENCV", "perspective", "fx fy cx cy k1 k2 p1 p2"),
    Model("OPENCV_FISHEYE", "fisheye", "fx fy cx cy k1 k2 k3 k4"),
    Model("FULL_OPENCV", "perspective", "fx fy cx cy k1 k2 p1 p2 k3 k4 k5 k6"),
    Model("FOV", "perspective", "fx fy cx cy _omega"),
    Model("SIMPLE_RADIAL_FISHEYE", "fisheye", "f cx cy k1"),
    Model("RADIAL_FISHEYE", "fisheye", "f cx cy k1 k2"),
    Model("THIN_PRISM_FISHEYE", "fisheye", "fx fy cx cy k1 k2 _p1 _p2 k3 k4 _sx1 _sy1"),
    Model("RAD_TAN_THIN_PRISM_FISHEYE", "fisheye", "fx fy cx cy k1 k2 k3 k4 k5 k6 p2 p1 s1 s2 s3 s4"),
    Model("SIMPLE_DIVISION", "perspective", "f cx cy _k"),
    Model("DIVISION", "perspective", "fx fy cx cy _k"),
    Model("SIMPLE_FISHEYE", "fisheye", "f cx cy"),
    Model("FISHEYE", "fisheye", "fx fy cx cy"),
    Model("EUCM", "perspective", "fx fy cx cy _alpha _beta"),
    Model("EQUIRECTANGULAR", "equirectangular", "w h"),
)
LONGEST_NAME = 4096
KEYPOINTS = re.compile(r"([-+.\deE]+ [-+.\deE]+ -?\d+ )+")


class Lens(NamedTuple):
    id: int
    model: Model
    size: tuple[int, int]
    values: tuple[float, ...]


class Image(NamedTuple):
    name: str
    lens_id: int
    pose: tuple[float, ...]  # world to camera: a (w, x, y, z) quaternion and a translation


def recognises(path: Path) -> bool:
    return path.stem.lower() in ("cameras", "images", "points3d") and path.suffix.lower() in (".bin", ".txt")


def files_beside(path: Path) -> list[Path]:
    """All the files of the model that `path` is one file of, in both forms."""
    return sorted(filter(recognises, path.parent.iterdir()))


def read(source: SceneFile) -> CameraFile:
    """The model that `source` is one file of."""
    lenses, listing = _part(source, "cameras"), _part(source, "images")
    binary = source.suffix == ".bin"
    cameras, skipped = {}, []
    with located(lenses.path.name if lenses.path != source.path else ""):
        for lens in _binary_lenses(lenses) if binary else _text_lenses(lenses):
            with located(f"camera {lens.id}"):
                cameras[lens.id], terms = _camera(lens)
            skipped += terms
    with located(listing.path.name if listing.path != source.path else ""):
        images = sorted(_binary_images(listing) if binary else _text_images(listing))
        if not images:
            raise SplatError("has no images; use a model that COLMAP could reconstruct")
        shots = [_shot(image, cameras) for image in images]
    return CameraFile(
        shots,
        "COLMAP",
        training=True,
        original_from_world=np.eye(4),
        split_by_name=True,
        notes=unapplied(skipped),
    )


def read_points(source: SceneFile) -> np.ndarray:
    """The (N, 3) sparse points of the model that `source` is one file of."""
    file = _part(source, "points3D")
    with located(file.path.name):
        points = np.array(list(_binary_points(file) if file.suffix == ".bin" else _text_points(file)))
        if not (abs(points) < LARGEST).all():
            raise SplatError("holds a point that is not finite; export it again")
    return points.reshape(-1, 3)


def _part(source: SceneFile, stem: str) -> SceneFile:
    name = stem + source.suffix
    for path in files_beside(source.path):
        if path.name.lower() == name.lower():
            return source.other(path)
    raise SplatError(f"a COLMAP model needs {name} in the same folder; copy it there")


def _camera(lens: Lens) -> tuple[Camera, list[str]]:
    """A camera with this lens, and the terms that it leaves out."""
    model, names = lens.model, lens.model.parameters.split()
    if len(lens.values) != len(names):
        raise SplatError(f"{model.name} has {len(names)} parameters, not {len(lens.values)}")
    given = dict(zip(names, lens.values, strict=True))
    if model.projection == "equirectangular":
        focal, principal = focal_lengths(model.projection, lens.size), centre(lens.size)
    else:
        focal = (given["f"], given["f"]) if "f" in given else (given["fx"], given["fy"])
        principal = given["cx"], given["cy"]
    radial = tuple(value for name, value in given.items() if name.startswith("k"))
    camera = Camera(
        np.zeros(3),
        np.eye(3),
        lens.size,
        focal,
        principal,
        projection=model.projection,
        radial=radial if any(radial) else (),
        tangential=(given.get("p1", 0.0), given.get("p2", 0.0)),
        prism=tuple(given.get(f"s{index}", 0.0) for index in range(1, 5)),
    )
    return camera, [f"{model.name} {name[1:]}" for name in names if name.startswith("_") and given[name]]


def _shot(image: Image, cameras: dict[int, Camera]) -> Shot:
    with located(f"image {image.name!r}"):
        if image.lens_id not in cameras:
            raise SplatError(f"its camera {image.lens_id} is not in the model; export both files together")
        if not all(abs(value) < LARGEST for value in image.pose) or not any(image.pose[:4]):
            raise SplatError("its pose must be finite numbers, with a quaternion that is not zero")
        axes = matrix_from_quaternion(np.array(image.pose[:4])).T
        position = -axes @ image.pose[4:]
        return Shot(
            replace(cameras[image.lens_id], position=position, world_from_camera=axes, name=image.name)
        )


def _text_lenses(source: SceneFile) -> Iterator[Lens]:
    models = {model.name: model for model in MODELS}
    for count, (where, line) in enumerate(text_lines(source), 1):
        check_frame_count(count)
        try:
            number, name, width, height, *values = line.split(maxsplit=32)
            yield Lens(
                int(number), models[name.upper()], (int(width), int(height)), tuple(map(float, values))
            )
        except ValueError:
            raise SplatError(f"{where}: expected CAMERA_ID MODEL WIDTH HEIGHT PARAMS...") from None
        except KeyError:
            raise SplatError(f"{where}: unknown camera model {name[:40]!r}; undistort the model") from None


def _text_images(source: SceneFile) -> Iterator[Image]:
    # Editors add and drop blank lines, so the keypoints that follow an image are told by their form.
    count, after_image = 0, False
    for where, line in text_lines(source):
        if after_image and KEYPOINTS.fullmatch(" ".join(line.split(maxsplit=12)[:12]) + " "):
            after_image = False
            continue
        count, after_image = count + 1, True
        check_frame_count(count)
        try:
            _, *pose, lens_id, name = fields = line.split(maxsplit=9)
            if len(fields) < 10:
                raise ValueError
            yield Image(name, int(lens_id), tuple(map(float, pose)))
        except ValueError:
            raise SplatError(f"{where}: expected IMAGE_ID QW QX QY QZ TX TY TZ CAMERA_ID NAME") from None


def _binary_lenses(source: SceneFile) -> Iterator[Lens]:
    with source.open() as file:
        for _ in _records(file):
            number, model_id, width, height = _unpack(file, "<IiQQ")
            if not 0 <= model_id < len(MODELS):
                raise SplatError(f"camera {number}: unknown camera model {model_id}; undistort the model")
            model = MODELS[model_id]
            yield Lens(number, model, (width, height), _unpack(file, f"<{len(model.parameters.split())}d"))


def _binary_images(source: SceneFile) -> Iterator[Image]:
    with source.open() as file:
        for _ in _records(file):
            _, *pose, lens_id = _unpack(file, "<I7dI")
            start = file.tell()
            name = file.read(LONGEST_NAME).partition(b"\0")[0]
            file.seek(start + len(name) + 1)
            keypoint_bytes = 24 * _unpack(file, "<Q")[0]
            if file.tell() + keypoint_bytes > source.size:
                raise _cut_off()
            file.seek(keypoint_bytes, os.SEEK_CUR)
            yield Image(name.decode(errors="replace"), lens_id, tuple(pose))


def _text_points(source: SceneFile) -> Iterator[tuple[float, ...]]:
    for where, line in text_lines(source):
        try:
            x, y, z = map(float, line.split(maxsplit=4)[1:4])
        except ValueError:
            raise SplatError(f"{where}: expected POINT3D_ID X Y Z ...") from None
        yield x, y, z


def _binary_points(source: SceneFile) -> Iterator[tuple[float, ...]]:
    with source.open() as file:
        for _ in range(_unpack(file, "<Q")[0]):
            *point, track_length = _unpack(file, "<8x3d11xQ")  # past the id, and the colour and error
            file.seek(min(8 * track_length, source.size), os.SEEK_CUR)
            yield tuple(point)


def _records(file: BinaryIO) -> range:
    (count,) = _unpack(file, "<Q")
    check_frame_count(count)
    return range(count)


def _unpack(file: BinaryIO, layout: str) -> tuple:
    try:
        return struct.unpack(layout, file.read(struct.calcsize(layout)))
    except struct.error:
        raise _cut_off() from None


def _cut_off() -> SplatError:
    return SplatError("is cut off; copy or export it again")
