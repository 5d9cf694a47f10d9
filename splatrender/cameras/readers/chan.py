"""Nuke's `.chan`: a line of text for each frame, with a position, three angles and a field of view."""

from bisect import bisect_right

import numpy as np

from splatrender.cameras.paths import LazySequence
from splatrender.cameras.readers.camera_file import (
    CameraFile,
    check_frame_count,
    text_lines,
)
from splatrender.errors import InfoNote, SplatError
from splatrender.formats.fields import located
from splatrender.formats.scene_file import SceneFile
from splatrender.model.camera import Camera, centre, check_fov, default_size, focal_lengths
from splatrender.model.checks import LARGEST
from splatrender.model.pose import turn
from splatrender.model.shot import Shot

SIZE = default_size("perspective")
NUKE_ORDER, NUKE_FPS = "zxy", 24.0


def read(source: SceneFile, rotation_order: str | None) -> CameraFile:
    """`rotation_order` names the fixed axes about which the camera turns, first to last."""
    rows: list[list[float]] = []
    for where, line in text_lines(source):
        with located(where):
            rows.append(_row(line, rows[-1] if rows else None))
            check_frame_count(rows[-1][0] - rows[0][0] + 1)
    if not rows:
        raise SplatError("has no frames; export it again with an animated camera")
    table = np.array(rows)
    frames = table[:, 0].tolist()
    table[:, 4:7] = np.unwrap(np.radians(table[:, 4:7]), axis=0)

    def shot(frame: int) -> Shot:
        before = bisect_right(frames, frame) - 1
        row = table[before]
        if frame > row[0]:  # a frame that the file skips
            row = row + (table[before + 1] - row) * (frame - row[0]) / (frames[before + 1] - row[0])
        axes = np.diag([1.0, -1, -1])
        for axis in map("xyz".index, rotation_order or NUKE_ORDER):
            axes = turn(np.eye(3)[axis], row[4 + axis]) @ axes
        focal = focal_lengths("perspective", SIZE, row[7] if len(row) > 7 else None)
        return Shot(Camera(row[1:4], axes, SIZE, focal, centre(SIZE)))

    notes = []
    if not rotation_order and abs(table[:, 6]).max() > 1e-4:  # with no turn about Z, the two orders agree
        notes.append(InfoNote("read in Nuke's rotation order, zxy; Blender's needs `rotation_order` xyz"))
    shots = LazySequence(range(int(frames[0]), int(frames[-1]) + 1), shot)
    return CameraFile(shots, "Nuke .chan", has_lens=table.shape[1] > 7, fps=NUKE_FPS, notes=tuple(notes))


def _row(line: str, previous: list[float] | None) -> list[float]:
    try:
        row = [float(word) for word in line.split(maxsplit=9)]
    except ValueError:
        row = []
    if len(row) not in ((len(previous),) if previous else (7, 8)) or not all(abs(x) < LARGEST for x in row):
        raise SplatError(
            "expected FRAME TX TY TZ RX RY RZ, and the vertical angle of view on all lines or none"
        )
    if not row[0].is_integer() or abs(row[0]) > 1e9 or (previous and row[0] <= previous[0]):
        raise SplatError(f"frame {row[0]:g} must be a whole number, and later than the one before it")
    if len(row) > 7:
        check_fov(row[7], "perspective")
    return row
