"""`transforms.json`, as nerfstudio, instant-ngp, the Blender scenes of NeRF, and D-NeRF write it.

`ns-export cameras` writes a list of the same frames under that name, with no lens.
"""

import math
import posixpath
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from splatrender.cameras.photographs import PhotoFolder
from splatrender.cameras.readers.camera_file import (
    CameraFile,
    each,
    load_json,
    opengl_pose,
    size_of,
    unapplied,
)
from splatrender.errors import SplatError
from splatrender.formats.fields import Fields, located
from splatrender.formats.scene_file import SceneFile
from splatrender.model.camera import Camera, Size, centre, default_size, focal_lengths
from splatrender.model.shot import Shot
from splatrender.settings import Projection

BLENDER_SIDE = 800
TERMS = ("k1", "k2", "k3", "k4", "p1", "p2")  # also the order of "distortion_params"
ARIA_TERMS = ("k1", "k2", "k3", "k4", "k5", "k6", "p2", "p1", "s1", "s2", "s3", "s4")  # in OpenCV's names
FOCAL_KEYS = {key.format(axis) for key in ("fl_{}", "camera_angle_{}", "{}_fov") for axis in "xy"}
NGP_KEYS = {"camera_angle_x", "camera_angle_y", "x_fov", "y_fov", "aabb_scale", "is_fisheye", "latlong"}
LENSES: dict[str, Projection] = {"FISHEYE": "fisheye", "EQUIRECT": "equirectangular", "ORTHO": "orthographic"}
# What old versions of nerfstudio did to COLMAP's world without recording it.
UNRECORDED_TRANSFORM = np.array([[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0], [0, 0, 0, 1]], float)


def read(document: dict, source: SceneFile) -> CameraFile:
    top = Fields(document)
    frames = each(top.get("frames"), "frame", lambda frame: frame)
    from_nerfstudio = "camera_angle_x" not in top and "camera_angle_x" not in frames[0]
    frame_wins = any(NGP_KEYS & fields.values.keys() for fields in (top, *frames))
    lenses = [_lens(top, frame, frame_wins) for frame in frames]
    folder, names = _photos(frames, source.path)
    sizes = _sizes(lenses, folder, names)
    usual_size = next(filter(None, sizes), None)
    shots, skipped = [], list[str]()
    for index, (frame, lens, size, name) in enumerate(zip(frames, lenses, sizes, names, strict=True)):
        with located(f"frame {index}"):
            pose = opengl_pose(frame, "transform_matrix")
            camera = _camera(pose, lens, size or usual_size or _guessed_size(lens), name, skipped)
            shots.append(Shot(camera, frame.number("time", 0.0)))
    if from_nerfstudio:
        shots.sort(key=lambda shot: shot.camera.name)
    return CameraFile(
        shots,
        "nerfstudio transforms.json" if from_nerfstudio else "Blender transforms.json",
        training=True,
        timed=all("time" in frame for frame in frames),
        fixed_side="height"
        if usual_size or "fl_x" in lenses[0] or "camera_angle_x" not in lenses[0]
        else "width",
        original_from_world=_original_from_world(top, source.path),
        photo_folder=folder,
        split_by_name=from_nerfstudio,
        notes=unapplied(skipped),
    )


def read_exported(document: list, source: SceneFile) -> CameraFile:
    """The poses of `ns-export cameras`, which are in the trained model's world already."""
    frames = each(document, "frame", lambda frame: frame)
    folder, names = _photos(frames, source.path)
    sizes = iter(_sizes(frames, folder, names))
    named = iter(names)

    def shot(frame: Fields) -> Shot:
        size = next(sizes) or default_size("perspective")
        pose = opengl_pose(frame, "transform")
        return Shot(Camera(*pose, size, focal_lengths("perspective", size), centre(size), name=next(named)))

    shots = each(document, "frame", shot)
    file = CameraFile(shots, "ns-export cameras", training=True, has_lens=False, photo_folder=folder)
    dataset = folder.parent / "transforms.json"
    if posixpath.isfile(dataset):
        with suppress(SplatError):
            other = source.other(dataset)
            return _with_lenses(file, read(load_json(other), other))
    return file


def _with_lenses(file: CameraFile, dataset: CameraFile) -> CameraFile:
    """Exported poses with the lenses of the dataset's own `transforms.json`, if that has every view."""
    lenses = {PurePosixPath(shot.camera.name).stem: shot.camera for shot in dataset.shots}
    shots = []
    for camera in (shot.camera for shot in file.shots):
        if not (lens := lenses.get(PurePosixPath(camera.name).stem)):
            return file
        pose = {"position": camera.position, "world_from_camera": camera.world_from_camera}
        shots.append(Shot(lens.unchecked_replace(**pose, name=camera.name)))
    return replace(file, shots=shots, has_lens=True, fixed_side=dataset.fixed_side)


def _lens(top: Fields, frame: Fields, frame_wins: bool) -> Fields:
    """nerfstudio lets the top level win, and instant-ngp the frame, however each spells its focal length."""
    if not frame_wins:
        return Fields(frame.values | top.values)
    overridden = FOCAL_KEYS if FOCAL_KEYS & frame.values.keys() else ()
    return Fields({key: value for key, value in top.values.items() if key not in overridden} | frame.values)


def _photos(frames: list[Fields], path: Path) -> tuple[Path, list[str]]:
    """The folder that all the photographs are in, and their names within it."""
    photos = [posixpath.normpath(frame.text("file_path").replace("\\", "/")) for frame in frames]
    common = posixpath.commonprefix([posixpath.dirname(photo) + "/" for photo in photos]).rpartition("/")[0]
    names = ["" if photo == "." else photo.removeprefix(f"{common}/") for photo in photos]
    # The path may be relative to where its writer ran, or come from another machine.
    common = common.lstrip("/") if common.startswith("//") else common  # never contact a network share
    parts = PurePosixPath(common).parts[-32:]
    here = path.absolute().parent
    places = [here.joinpath(*parts[start:]) for start in range(len(parts))] or [here]
    places += [parent / common for parent in here.parents[:3]] if parts else []
    return next(filter(posixpath.isdir, places), places[0]), names


def _sizes(lenses: list[Fields], folder: Path, names: list[str]) -> list[Size | None]:
    """Each view's stated size, or else that of its photograph where that is at hand."""
    photos = PhotoFolder(folder)

    def size(index: int) -> Size | None:
        with located(f"frame {index}"):
            if "w" in lenses[index] or "h" in lenses[index]:
                return size_of(lenses[index], "w", "h")
            return next(map(_image_size, photos.matches(names[index])), None)

    return list(map(size, range(len(names))))


def _image_size(photo: Path) -> Size:
    from PIL import Image

    try:
        with Image.open(photo) as image:
            return image.size
    except (OSError, ValueError, Image.DecompressionBombError):
        raise SplatError(f'cannot take the image size from {photo.name!r}; add "w" and "h"') from None


def _guessed_size(lens: Fields) -> Size:
    """With no size and no photograph: twice the principal point, or the size of NeRF's Blender scenes."""
    if "cx" in lens and "cy" in lens:
        return round(2 * lens.number("cx")), round(2 * lens.number("cy"))
    if _projection(lens) == "equirectangular":
        return default_size("equirectangular")
    if "fl_x" in lens or "fl_y" in lens:
        raise SplatError('its photograph was not found, so its size is unknown; add "w" and "h"')
    across, down = _focal(lens, "x", 1), _focal(lens, "y", 1)
    return BLENDER_SIDE, round(BLENDER_SIDE * across / down) if across and down else BLENDER_SIDE


def _projection(lens: Fields) -> Projection:
    if lens.get("latlong", False):
        return "equirectangular"
    model = "FISHEYE" if lens.get("is_fisheye", False) else lens.text("camera_model").upper()
    return next((LENSES[word] for word in LENSES if word in model), "perspective")


def _camera(
    pose: tuple[np.ndarray, np.ndarray], lens: Fields, size: Size, name: str, skipped: list[str]
) -> Camera:
    projection = _projection(lens)
    if projection == "equirectangular":
        return Camera(
            *pose, size, focal_lengths(projection, size), centre(size), projection=projection, name=name
        )
    across, down = _focal(lens, "x", size[0]), _focal(lens, "y", size[1])
    fx = across or down or lens.positive("fl_x")
    focal = fx, down or fx
    if "distortion_params" in lens:
        values = lens.numbers("distortion_params", len(TERMS), len(ARIA_TERMS)).tolist()
        terms = dict(zip(TERMS if len(values) == len(TERMS) else ARIA_TERMS, values, strict=True))
        projection = "fisheye" if "s1" in terms else projection
    else:
        terms = {term: lens.number(term, 0.0) for term in TERMS}
    radial: tuple[float, ...] = ()
    tangential = 0.0, 0.0
    prism = tuple(terms.pop(f"s{index}", 0.0) for index in range(1, 5))
    if projection == "fisheye":
        radial = tuple(terms.pop(term) for term in list(terms) if term.startswith("k"))
        if len(radial) == 6:  # nerfstudio's other fisheye has no tangential terms
            tangential = terms.pop("p1"), terms.pop("p2")
    elif projection == "perspective":  # its k4 multiplies r^8, which OpenCV's model lacks
        radial = terms.pop("k1"), terms.pop("k2"), terms.pop("k3"), 0.0
        tangential = terms.pop("p1"), terms.pop("p2")
    skipped += [term for term, value in terms.items() if value]
    principal = lens.number("cx", centre(size)[0]), lens.number("cy", centre(size)[1])
    radial = radial if any(radial) else ()
    return Camera(*pose, size, focal, principal, projection=projection, radial=radial, tangential=tangential,
                  prism=prism, name=name)  # fmt: skip


def _focal(lens: Fields, axis: str, pixels: int) -> float | None:
    if f"fl_{axis}" in lens:
        return lens.positive(f"fl_{axis}")
    for key, units, half_turn in (
        (f"camera_angle_{axis}", "radians", math.pi),
        (f"{axis}_fov", "degrees", 180),
    ):
        if key in lens:
            if (angle := lens.positive(key)) >= half_turn:
                raise SplatError(f'"{key}" is in {units}, so it must be under {half_turn:.3g}, not {angle:g}')
            return pixels / 2 / math.tan(angle * (math.pi / half_turn) / 2)
    return None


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
