"""OpenEXR: linear premultiplied colour, passes as layers, and the camera in the header."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import OpenEXR

from splatrender.model.camera import Camera
from splatrender.model.srgb import to_linear
from splatrender.output.encoders.bands import converted
from splatrender.output.names import distinct
from splatrender.output.picture import Picture, as_floats
from splatrender.output.target import Layer
from splatrender.parallel import CORES

_LONGEST_MATTE_NAME = 48  # Blender keeps 63 bytes of a channel's name

OpenEXR.set_global_thread_count(CORES)


def write(file: BinaryIO, picture: Picture) -> None:
    channels: dict[str, np.ndarray] = {}
    for layer in picture.target.layers:
        channels |= _channels(picture, layer)
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
    OpenEXR.File(header | (_attributes(picture.camera) if picture.camera else {}), channels).write(file)


def _channels(picture: Picture, layer: Layer) -> dict[str, np.ndarray]:
    """Passes are always 32-bit floats."""
    values = picture.values(layer)
    if layer == "colour":
        linear = converted(picture.pool, partial(_linear, f"float{picture.target.bits}"), values)
        return {"RGBA"[: linear.shape[2]]: linear}
    names = {
        "normals": ["normal.X", "normal.Y", "normal.Z"],
        "mattes": _matte_names(picture.frame.mattes or ()),
    }.get(layer, ["Z"])
    planes = np.atleast_3d(values).transpose(2, 0, 1)
    return {name: np.ascontiguousarray(plane, np.float32) for name, plane in zip(names, planes, strict=True)}


def _matte_names(scenes: Iterable[str]) -> list[str]:
    """A layer for each scene. Nuke takes only letters, digits and underscores in a layer's name."""
    plain = (re.sub(r"\W", "_", scene, flags=re.ASCII)[:_LONGEST_MATTE_NAME] for scene in scenes)
    return [f"matte_{name}.A" for name in distinct(plain)]


def _linear(dtype: str, pixels: np.ndarray) -> np.ndarray:
    pixels = as_floats(pixels)
    light = to_linear(pixels)
    if pixels.shape[2] == 4:
        light *= pixels[:, :, 3:]
        light[:, :, 3] = pixels[:, :, 3]
    return light.astype(dtype, copy=False)


def _attributes(camera: Camera) -> dict[str, Any]:
    """OpenEXR's matrices multiply row vectors. Its camera looks along +Z with +Y up, and its NDC run from
    (0, 0) at the top left to (1, 1) at the bottom right.
    """
    camera_from_world = np.eye(4)
    camera_from_world[:3] = camera.world_from_camera.T @ np.column_stack([np.eye(3), -camera.position])
    matrices = {"worldToCamera": np.diag([1, -1, 1, 1]) @ camera_from_world}
    if camera.projection in ("perspective", "orthographic"):
        (fx, fy), (cx, cy) = np.divide(camera.focal, camera.size), np.divide(camera.principal, camera.size)
        ndc_from_camera = (
            [[fx, 0, cx, 0], [0, fy, cy, 0], [0, 0, 1, -camera.near], [0, 0, 1, 0]]
            if camera.projection == "perspective"
            else [[fx, 0, 0, cx], [0, fy, 0, cy], [0, 0, 1, 0], [0, 0, 0, 1]]
        )
        matrices["worldToNDC"] = np.array(ndc_from_camera) @ camera_from_world
    return {
        **{name: np.ascontiguousarray(matrix.T, np.float32) for name, matrix in matrices.items()},
        "cameraProjection": camera.projection,
        "cameraFocalPixels": np.array(camera.focal, np.float32),
        "cameraPrincipalPixels": np.array(camera.principal, np.float32),
    }
