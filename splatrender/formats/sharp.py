"""The PLY of Apple's SHARP: splats predicted from one photograph, followed by that photograph's camera."""

from dataclasses import replace

import numpy as np

from splatrender.errors import SplatError
from splatrender.formats import gaussian_ply
from splatrender.formats.ply import Ply
from splatrender.formats.reader import Options, Rows, damaged
from splatrender.formats.scene_file import SceneFile
from splatrender.model import srgb
from splatrender.model.camera import Camera, centre
from splatrender.model.scene import Scene

_SRGB, _LINEAR = 0, 1


def matches(file: SceneFile) -> bool:
    return file.has("scale_0") and all(
        file.ply.properties(name) == (name,) for name in ("intrinsic", "extrinsic")
    )


def read(file: SceneFile, options: Options) -> Rows:
    """Apple's renderer blends linear light, with no low-pass."""
    splats, notes, camera = gaussian_ply.read(file, options), [], None
    encoded = _numbers(file.ply, "color_space", _LINEAR)[0] == _SRGB
    try:
        camera = _camera(file.ply)
    except SplatError as error:
        notes.append(f"its camera is not used: {error}")

    def decode(rows: slice) -> Scene:
        scene = splats.decode(rows)
        colours = srgb.to_linear(scene.colours) if encoded else scene.colours
        stated = {"linear": True, "low_pass": 0.0, "camera": camera, "format": "SHARP PLY"}
        return replace(scene, colours=colours, notes=(*scene.notes, *notes), **stated)  # type: ignore[arg-type]

    return replace(splats, decode=decode)


def _camera(ply: Ply) -> Camera:
    lens, pose, size = (_numbers(ply, name, 0) for name in ("intrinsic", "extrinsic", "image_size"))
    if (len(lens) != 4 and (len(lens), len(size)) != (9, 2)) or len(pose) not in (12, 16):
        raise damaged("its intrinsic, extrinsic or image_size has the wrong length")
    if not np.isfinite([*lens, *pose, *size]).all():
        raise damaged("its camera is not finite")
    width, height = map(round, lens[2:] if len(lens) == 4 else size)
    # Older files hold fx, fy, width and height, and a 3x4 pose whose rotation is transposed.
    focal, principal = (lens[:2], centre((width, height))) if len(lens) == 4 else (lens[0:5:4], lens[2:6:3])
    rotation, shift = np.split(np.reshape(pose[:12], (3, 4)), [3], axis=1)
    axes = rotation if len(pose) == 12 else rotation.T
    return Camera(
        -axes @ shift[:, 0], axes, (width, height), (focal[0], focal[1]), (principal[0], principal[1])
    )


def _numbers(ply: Ply, name: str, default: float) -> list[float]:
    """The start of an element whose one property has its own name."""
    if name not in ply.properties(name) or not ply.counts[name]:
        return [default]
    return list(map(float, ply.records(name)(slice(0, min(ply.counts[name], 17)))[name]))
