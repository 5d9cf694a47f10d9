"""What makes two runs the same job, so that one may keep the frames that the other wrote."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass, replace
from numbers import Real

import numpy as np
from isal.isal_zlib import crc32

from splatrender.model.scene import Scene
from splatrender.model.shot import Shot
from splatrender.model.timeline import Timeline
from splatrender.settings import Settings

_LABELS = {"format", "sources", "notes", "rows", "up", "clip"}  # the fields of a scene that change no pixel
_ROWS_AT_ONCE = 1 << 16


def identify(scene: Scene | Timeline, shots: Sequence[Shot], settings: Settings) -> dict[str, str]:
    """Checksums of all that decides the pixels. The variant and whether depth is kept do not."""
    cameras = 0
    for shot in shots:
        cameras = _shot_checksum(shot, cameras)
        if shot.following and settings.sampling.shutter:
            cameras = _shot_checksum(shot.following, cameras)
    chosen = settings.chosen_for(scene.background, software=False)
    checksums = {
        "scene": _checksum(scene) if isinstance(scene, Scene) else _timeline_checksum(scene),
        "size": _checksum(sorted({shot.camera.size for shot in shots})),
        "cameras": cameras,
        "settings": _checksum(replace(chosen, variant="auto", channels=())),
    }
    return {key: f"{checksum:08x}" for key, checksum in checksums.items()}


def _shot_checksum(shot: Shot, checksum: int) -> int:
    camera = shot.camera
    lens = (
        *camera.focal,
        *camera.principal,
        camera.near,
        camera.focus or 0,
        *camera.tangential,
        *camera.radial,
    )
    numbers = np.concatenate(
        (camera.position, camera.world_from_camera.ravel(), camera.size, lens, [shot.time])
    )
    # Rounded, because the last bit of a sine differs between the machines of a farm. Adding 0 makes -0 a 0.
    return crc32((numbers.round(9) + 0).tobytes() + camera.projection.encode(), checksum)


def _timeline_checksum(timeline: Timeline) -> int:
    """Reading thousands of files would take as long as rendering them, so sizes and dates stand in."""
    stamps = [(status.st_size, status.st_mtime) for status in (path.stat() for path in timeline.sources)]
    checksum = _checksum(stamps)
    for scene in timeline.samples():  # these show the options that the files were loaded with
        checksum = _checksum(scene, checksum)
    return checksum


def _checksum(value: object, checksum: int = 0) -> int:
    if isinstance(value, np.ndarray):
        for row in range(0, len(value), _ROWS_AT_ONCE):
            checksum = crc32(np.ascontiguousarray(value[row : row + _ROWS_AT_ONCE]).data, checksum)
    elif is_dataclass(value):
        for field in fields(value):
            if field.name not in _LABELS:
                checksum = _checksum(getattr(value, field.name), checksum)
    elif isinstance(value, tuple | list):
        for item in value:
            checksum = _checksum(item, checksum)
    else:
        checksum = crc32(repr(float(value) if isinstance(value, Real) else value).encode(), checksum)
    return checksum
