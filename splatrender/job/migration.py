"""Resume a sequence whose record is of version 1, as splatrender 0.1.0 wrote it.

That version's checksums cover the fields that it had, so these are listed here, and never change.
"""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from splatrender.deflate import zlib
from splatrender.model.drawable import Drawable
from splatrender.model.scene import Scene
from splatrender.model.shot import Shot
from splatrender.model.timeline import Timeline
from splatrender.output import false_colour, kinds
from splatrender.output.destination import Destination
from splatrender.output.record import Record
from splatrender.settings import Sampling, Settings

_ARRAYS = ("means", "scales", "rotations", "opacities", "colours", "sh", "motion", "decoder")
_SCENE = (*_ARRAYS, "clamp_colours", "low_pass", "antialias", "background")
_SAMPLING = ("samples", "shutter", "aperture", "focus", "supersample")
_INSPECTED_FRAMES = 8


def migrate(
    destination: Destination, scene: Drawable, shots: Sequence[Shot], settings: Settings, held_out: bool
) -> str | None:
    """If this is the job of the folder's version 1 record, adopt its frames, or return a note on why not."""
    target = destination.target
    if destination.other_job != "version" or Record(target.path, {}, version=1).difference():
        return None
    record = Record(target.path, {**_identity(scene, shots, settings), "bits": target.bits}, version=1)
    if difference := record.difference():
        destination.other_job = difference
        return None
    frames = [(number, path) for number, path in enumerate(destination.paths) if record.holds(number, path)]
    # Version 1 did not tell colour from depth.
    inspected = {_layer_in(path) for _, path in frames[:: len(frames) // _INSPECTED_FRAMES + 1]} - {None}
    if target.start_frame or target.layers not in {("colour",), ("depth",)} or inspected - {*target.layers}:
        destination.other_job = "file"
        return None
    destination.other_job = None
    if not held_out and _drawn_alike(scene, shots, settings):
        destination.adopted = dict(frames)
        return None
    return f"{target.path}: splatrender 0.1.0 may have drawn these frames differently, so all are drawn again"


def _identity(scene: Drawable, shots: Sequence[Shot], settings: Settings) -> dict[str, str]:
    """A timeline's checksum missed some of the cleaning, and is not compared."""
    cameras = 0
    for shot in shots:
        cameras = _shot_checksum(shot, cameras)
        if shot.following and settings.sampling.shutter:
            cameras = _shot_checksum(shot.following, cameras)
    chosen = settings.chosen_for(scene.background, software=False)
    sampling = [getattr(chosen.sampling, name) for name in _SAMPLING]
    checksums = {
        "scene": _checksum([getattr(scene, name, None) for name in _SCENE]),
        "size": _checksum(sorted({shot.camera.size for shot in shots})),
        "cameras": cameras,
        "settings": _checksum(
            ["auto", chosen.rasterizer, chosen.background, chosen.pixel_format, 0, sampling]
        ),
    }
    if isinstance(scene, Timeline):
        del checksums["scene"]
    return {key: f"{checksum:08x}" for key, checksum in checksums.items()}


def _drawn_alike(scene: Drawable, shots: Sequence[Shot], settings: Settings) -> bool:
    """Whether the job uses nothing that has been added or corrected since, such as a kernel or distortion."""

    def has_only(value: Scene | Sampling, names: Sequence[str]) -> bool:
        newer = (field for field in fields(value) if field.compare and field.name not in names)
        return all(np.array_equal(getattr(value, field.name), field.default) for field in newer)  # type: ignore[arg-type]

    def is_plain(shot: Shot) -> bool:
        lens = shot.camera.distorted, shot.camera.aperture
        return not any(lens) and not shot.poses and shot.holdout is None

    return (
        isinstance(scene, Scene)
        and has_only(scene, (*_SCENE, "clip"))
        and has_only(settings.sampling, _SAMPLING)
        and all(map(is_plain, shots))
    )


def _layer_in(path: Path) -> str | None:
    """Whether a file shows colour or depth. A black picture could be either."""
    kind = kinds.IMAGES[path.suffix.lower()]
    if kind is kinds.NPY:
        return "depth"
    if kind is kinds.EXR:
        import OpenEXR

        channels = OpenEXR.File(str(path), header_only=True).header()["channels"]
        return "depth" if channels[0].name == "Z" else "colour"
    from PIL import Image

    with Image.open(path) as image:
        pixels = np.array(image.resize((64, 64), Image.Resampling.NEAREST).convert("RGB")).reshape(-1, 3)
    if not len(pixels := pixels[pixels.max(axis=1) > 16]):
        return None
    return "depth" if false_colour.looks_like_depth(pixels) else "colour"


def _shot_checksum(shot: Shot, checksum: int) -> int:
    camera = shot.camera
    pose = (*camera.position, *camera.world_from_camera.ravel(), *camera.size)
    lens = (
        *camera.focal,
        *camera.principal,
        camera.near,
        camera.focus or 0,
        *camera.tangential,
        *camera.radial,
    )
    numbers = np.array([*pose, *lens, shot.time], float).round(9) + 0
    return zlib.crc32(numbers.tobytes() + camera.projection.encode(), checksum)


def _checksum(value: Any, checksum: int = 0) -> int:
    if isinstance(value, np.ndarray):
        return zlib.crc32(np.ascontiguousarray(value).data, checksum)
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, tuple | list):
        for item in value:
            checksum = _checksum(item, checksum)
        return checksum
    return zlib.crc32(repr(float(value) if isinstance(value, Real) else value).encode(), checksum)
